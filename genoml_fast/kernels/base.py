"""What every kernel can do, and kernels made of others."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_choice, check_number
from genoml_fast.kernels.inputs import Checker, Needs
from genoml_fast.memory import check_fits
from genoml_fast.parallel import thread_count
from genoml_fast.parameters import Parameters
from genoml_fast.sequences.alphabet import LETTERS, encoding_of
from genoml_fast.sequences.source import SequencesLike, read_sequences

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Blocks = Callable[[NDArray[np.uint32], NDArray[np.uint32]], Floats]
"""Gives some rows and columns of a Gram matrix."""


@dataclass
class Kernel(Parameters, ABC):
    """A similarity between sequences. Kernels can be added, multiplied and weighted by numbers."""

    _CLASSES: ClassVar[dict[str, type[Kernel]]] = {}
    __array_ufunc__ = None  # so that a NumPy number times a kernel is a kernel

    def __init_subclass__(cls) -> None:
        Kernel._CLASSES.setdefault(cls.__name__, cls)

    def __post_init__(self) -> None:
        self.needs()

    def __call__(
        self, X: SequencesLike, Y: SequencesLike | None = None, n_jobs: int | None = None
    ) -> Floats:
        """The Gram matrix, with a row for each of X and a column for each of Y (by default, X)."""
        threads = thread_count(n_jobs)
        with Checker(self.needs(), threads) as checker:
            x = checker.text_of(read_sequences(X))
            y = x if Y is None or Y is X else checker.text_of(read_sequences(Y))
        check_fits(
            8 * len(x) * len(y) * self.matrices_needed(),
            f"a Gram matrix of {len(x):,} x {len(y):,}",
            "compute it in parts, or give the kernel itself to the SVM",
        )
        return self.gram(x, y, threads)

    def features(self, X: SequencesLike) -> csr_array:
        """A sparse matrix F with a row for each sequence, such that F @ F.T is the Gram matrix."""
        with Checker(self.needs(), 1) as checker:
            text = checker.text_of(read_sequences(X))
        return self.feature_map(text)

    def __add__(self, other: Kernel) -> Kernel:
        return Sum(self, other)

    def __radd__(self, other: int) -> Kernel:
        return self if other == 0 else NotImplemented  # for `sum`

    def __mul__(self, other: Kernel | float) -> Kernel:
        return Product(self, other) if isinstance(other, Kernel) else Weighted(self, other)

    def __rmul__(self, weight: float) -> Kernel:
        return Weighted(self, weight)

    # The rest serves the package's own engines, on sequences that a `Checker` has passed.

    @abstractmethod
    def needs(self) -> Needs:
        """What the kernel needs of sequences. Raises if a parameter is out of range."""

    @abstractmethod
    def gram(self, x: _native.Text, y: _native.Text, threads: int) -> Floats: ...

    @abstractmethod
    def diagonal(self, x: _native.Text, threads: int) -> Floats: ...

    def feature_map(self, x: _native.Text) -> csr_array:
        raise InputError(f"{self!r} has no sparse feature map; use its Gram matrix")

    def blocks(self, x: _native.Text, threads: int) -> Blocks:
        """For a Gram matrix that is too large to hold. What the blocks share is computed once."""
        return lambda rows, columns: self.gram(x.take(rows), x.take(columns), threads)

    def leaves(self) -> list[Kernel]:
        """The kernels that this one is made of, or itself."""
        parts = [own for own in self.get_params(False).values() if isinstance(own, Kernel)]
        return [leaf for own in parts for leaf in own.leaves()] or [self]

    def reads_both_strands(self) -> bool:
        return all(leaf.reads_both_strands() for leaf in self.leaves())

    def matrices_needed(self) -> int:
        """How many matrices of its result's size `gram` holds at once."""
        return 1

    def describe(self) -> dict[str, Any]:
        """For a model file."""
        return {"class": type(self).__name__} | {
            name: value.describe() if isinstance(value, Kernel) else value
            for name, value in self.get_params(False).items()
        }

    @staticmethod
    def from_description(description: dict[str, Any]) -> Kernel:
        parameters = dict(description)
        return Kernel._CLASSES[parameters.pop("class")].from_described(parameters)

    @classmethod
    def from_described(cls, parameters: dict[str, Any]) -> Kernel:
        for name, value in parameters.items():
            if isinstance(value, dict):
                parameters[name] = Kernel.from_description(value)
        return cls(**parameters)


@dataclass(kw_only=True)
class CoreKernel(Kernel):
    """A kernel that the core computes."""

    alphabet: str = "dna"
    both_strands: bool = False
    normalize: bool = True

    @abstractmethod
    def native(self) -> _native.StringKernel: ...

    def rbf_gamma(self) -> float:
        """If not 0, the normalised kernel K becomes exp(gamma (K - 1))."""
        return 0.0

    def needs(self) -> Needs:
        check_choice("alphabet", self.alphabet, LETTERS)
        check_flag("normalize", self.normalize)
        check_strands(self.alphabet, self.both_strands)
        return Needs(self.alphabet)

    def reads_both_strands(self) -> bool:
        return self.both_strands

    def gram(self, x: _native.Text, y: _native.Text, threads: int) -> Floats:
        return self.native().gram(x, y, threads)

    def diagonal(self, x: _native.Text, threads: int) -> Floats:
        return np.ones(len(x)) if self.normalize else self.native().self_similarities(x, threads)

    def scales(self, x: _native.Text, threads: int) -> Floats:
        """The factor that normalises each sequence."""
        return self.native().scales(x, threads)

    def _settings(self) -> _native.KernelSettings:
        encoding = encoding_of(self.alphabet)
        return _native.KernelSettings(encoding, self.both_strands, self.normalize, self.rbf_gamma())


@dataclass
class _Pair(Kernel):
    first: Kernel
    second: Kernel
    _combine: ClassVar[np.ufunc]

    def needs(self) -> Needs:
        first, second = _needs_of(self.first), _needs_of(self.second)
        if (first.alphabet == "protein") != (second.alphabet == "protein"):
            raise InputError("a protein kernel cannot be combined with one for DNA or RNA")
        if first.compatible != second.compatible:
            raise InputError("a kernel with compatible=True combines only with another such")
        return first._replace(
            word_length=max(first.word_length, second.word_length),
            one_length=first.one_length or second.one_length,
        )

    def gram(self, x: _native.Text, y: _native.Text, threads: int) -> Floats:
        values = self.first.gram(x, y, threads)
        self._combine(values, self.second.gram(x, y, threads), out=values)
        return values

    def diagonal(self, x: _native.Text, threads: int) -> Floats:
        values = self.first.diagonal(x, threads)
        self._combine(values, self.second.diagonal(x, threads), out=values)
        return values

    def blocks(self, x: _native.Text, threads: int) -> Blocks:
        first, second = self.first.blocks(x, threads), self.second.blocks(x, threads)
        return lambda rows, columns: self._combine(first(rows, columns), second(rows, columns))

    def matrices_needed(self) -> int:
        return max(self.first.matrices_needed(), 1 + self.second.matrices_needed())


class Sum(_Pair):
    """`first + second`."""

    _combine = np.add

    def feature_map(self, x: _native.Text) -> csr_array:
        from scipy.sparse import hstack

        return hstack([self.first.feature_map(x), self.second.feature_map(x)], format="csr")


class Product(_Pair):
    """`first * second`, entry by entry."""

    _combine = np.multiply


@dataclass
class _Wrapper(Kernel):
    kernel: Kernel

    def needs(self) -> Needs:
        return _needs_of(self.kernel)

    def matrices_needed(self) -> int:
        return self.kernel.matrices_needed()


@dataclass
class Weighted(_Wrapper):
    """`weight * kernel`."""

    weight: float

    def needs(self) -> Needs:
        check_number("a kernel's weight", self.weight, 0)
        return super().needs()

    def gram(self, x: _native.Text, y: _native.Text, threads: int) -> Floats:
        values = self.kernel.gram(x, y, threads)
        values *= self.weight
        return values

    def diagonal(self, x: _native.Text, threads: int) -> Floats:
        return self.weight * self.kernel.diagonal(x, threads)

    def blocks(self, x: _native.Text, threads: int) -> Blocks:
        unweighted = self.kernel.blocks(x, threads)
        return lambda rows, columns: self.weight * unweighted(rows, columns)

    def feature_map(self, x: _native.Text) -> csr_array:
        return self.kernel.feature_map(x) * self.weight**0.5


class Normalized(_Wrapper):
    """K(x, y) / sqrt(K(x, x) K(y, y)), for a sum or product. The others have `normalize`."""

    def gram(self, x: _native.Text, y: _native.Text, threads: int) -> Floats:
        values, columns = self.kernel.gram(x, y, threads), self.scales(y, threads)
        for row, scale in zip(values, columns if x is y else self.scales(x, threads), strict=True):
            row *= scale * columns  # in this order, a symmetric matrix stays so to the bit
        return values

    def diagonal(self, x: _native.Text, threads: int) -> Floats:
        return np.ones(len(x))

    def blocks(self, x: _native.Text, threads: int) -> Blocks:
        plain, scales = self.kernel.blocks(x, threads), self.scales(x, threads)
        return lambda rows, columns: plain(rows, columns) * np.outer(scales[rows], scales[columns])

    def feature_map(self, x: _native.Text) -> csr_array:
        return (self.kernel.feature_map(x) * self.scales(x, 1)[:, None]).tocsr()

    def scales(self, x: _native.Text, threads: int) -> Floats:
        diagonal = self.kernel.diagonal(x, threads)
        if not (diagonal > 0).all():
            raise InputError("a sequence's similarity to itself is not positive")
        return diagonal**-0.5


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}")


def check_strands(alphabet: str, both_strands: object) -> None:
    check_flag("both_strands", both_strands)
    if both_strands and alphabet == "protein":
        raise InputError("a protein has one strand; pass both_strands=False")


def _needs_of(part: object) -> Needs:
    if not isinstance(part, Kernel):
        hint = "; a number can only multiply one" if isinstance(part, Real) else ""
        raise InputError(f"expected a kernel, not {part!r}{hint}")
    return part.needs()
