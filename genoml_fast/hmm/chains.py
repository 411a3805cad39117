"""Whatever a user passes as chains of bins, as matrices that the core takes."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genoml_fast.errors import InputError, some_of, warn

Matrix = NDArray[Any]

BLOCK_BINS = 1 << 15

_AS_GIVEN = frozenset(map(np.dtype, (np.uint8, np.float32, np.float64)))


class LazyChains:
    """Chains that are made one at a time, so that they need not all be in memory as matrices."""

    @abstractmethod
    def track_names(self) -> list[str]: ...

    @abstractmethod
    def lengths(self) -> list[int]: ...

    @abstractmethod
    def matrices(self) -> Iterator[Matrix]: ...

    def blocks(self, tracks: list[int]) -> Iterator[Matrix]:
        """The rows of all the chains in order, with only these columns, in blocks of any size."""
        for matrix in self.matrices():
            if len(tracks) == matrix.shape[1]:
                yield matrix
                continue
            for begin in range(0, len(matrix), BLOCK_BINS):
                yield matrix[begin : begin + BLOCK_BINS].take(tracks, axis=1)

    def describe(self, chain: int, bin: int) -> str:
        return f"bin {bin} of chain {chain}"


class Chains(LazyChains):
    def __init__(self, matrices: list[Matrix], names: list[str]) -> None:
        self._matrices, self._names = matrices, names

    def track_names(self) -> list[str]:
        return self._names

    def lengths(self) -> list[int]:
        return list(map(len, self._matrices))

    def matrices(self) -> Iterator[Matrix]:
        return iter(self._matrices)


class _Rearranged(LazyChains):
    def __init__(self, chains: LazyChains, names: list[str]) -> None:
        self._chains, self._names = chains, names

    def track_names(self) -> list[str]:
        return self._names

    def lengths(self) -> list[int]:
        return self._chains.lengths()

    def describe(self, chain: int, bin: int) -> str:
        return self._chains.describe(chain, bin)

    def matrices(self) -> Iterator[Matrix]:
        own = self._chains.track_names()
        return (_by_name(matrix, own, self._names) for matrix in self._chains.matrices())


class Given(NamedTuple):
    chains: LazyChains
    is_single: bool
    has_names: bool


def read_chains(X: Any, names: list[str] | None = None, by_name: bool = False) -> Given:
    """`names` are a fitted model's tracks. Where both sides have real names, those match."""
    is_single = not isinstance(X, LazyChains) and not _is_several(X)
    if isinstance(X, LazyChains):
        chains, has_names = X, True
    else:
        parts = [X] if is_single else list(X)
        if not parts:
            raise InputError("there are no chains")
        matrices = list(map(as_matrix, parts))
        columns = [_column_names(part) for part in parts]
        if has_names := all(columns):
            own = list(dict.fromkeys(name for part in columns for name in part))
            matrices = [_by_name(*pair, own) for pair in zip(matrices, columns, strict=True)]
        else:
            own = [str(track) for track in range(matrices[0].shape[1])]
            if others := {matrix.shape[1] for matrix in matrices} - {len(own)}:
                raise InputError(
                    f"the chains differ in their tracks: {len(own)} and {others.pop()}"
                )
        chains = Chains(matrices, own)

    own = chains.track_names()
    if names is None or own == names:
        return Given(chains, is_single, has_names)
    if not (by_name and has_names):
        if len(own) != len(names):
            raise InputError(f"X has {len(own)} tracks, but the model has {len(names)}")
        return Given(chains, is_single, has_names)
    absent, extra = [name for name in names if name not in own], set(own) - set(names)
    if len(absent) == len(names):
        raise InputError(f"the data have {some_of(own)}, but the model has {some_of(names)}")
    if absent or extra:
        parts = [f"the data lack {some_of(absent, 9)}, taken as missing"] if absent else []
        parts += [f"the model lacks {some_of(sorted(extra), 9)}, left out"] if extra else []
        warn("; ".join(parts))
    return Given(_Rearranged(chains, names), is_single, has_names)


def as_matrix(chain: Any) -> Matrix:
    if not (type(chain) is np.ndarray and chain.dtype in _AS_GIVEN):
        try:
            if isinstance(chain, np.ma.MaskedArray):
                chain = np.where(np.ma.getmaskarray(chain), np.nan, chain.data)
            elif hasattr(chain, "iloc"):
                chain = chain.to_numpy(float, na_value=np.nan)
            chain = np.asarray(chain)
            if chain.dtype.kind in "USc":
                raise TypeError(f"it holds {chain.dtype}")
            if chain.dtype not in _AS_GIVEN:
                chain = chain.astype(np.uint8 if chain.dtype == bool else float)
        except (TypeError, ValueError) as error:
            raise InputError(f"a chain must be numbers, as bins x tracks ({error})") from None
    chain = chain if chain.flags.aligned else chain.copy()
    if chain.ndim == 1:
        return np.ascontiguousarray(chain[:, None])
    if chain.ndim != 2 or chain.shape[1] == 0:
        raise InputError(f"a chain must be bins x tracks, not of shape {chain.shape}")
    return np.ascontiguousarray(chain)


def _is_several(X: Any) -> bool:
    """A list of arrays is several chains, and so is anything with three dimensions."""
    if isinstance(X, Sequence) and not isinstance(X, str):
        return not len(X) or (hasattr(X[0], "shape") and np.ndim(X[0]) > 0) or np.ndim(X[0]) > 1
    return isinstance(X, np.ndarray) and X.ndim == 3


def _column_names(chain: Any) -> list[str]:
    names = list(getattr(chain, "columns", ()))
    if not all(isinstance(name, str) for name in names):
        return []
    if len(set(names)) < len(names):
        raise InputError(f"two tracks have one name, among {some_of(names, 9)}")
    return names


def _by_name(matrix: Matrix, own: list[str], names: list[str]) -> Matrix:
    if own == names:
        return matrix
    arranged = np.full((len(matrix), len(names)), np.nan, np.result_type(matrix, np.float32))
    for column, name in enumerate(names):
        if name in own:
            arranged[:, column] = matrix[:, own.index(name)]
    return arranged
