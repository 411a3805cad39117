"""Examples together with the kernel that compares them: all that differs between kinds of data."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from genoml_fast import _native
from genoml_fast.arrays import Floats, Rows
from genoml_fast.errors import InputError
from genoml_fast.kernels.base import Kernel
from genoml_fast.kernels.inputs import Checker
from genoml_fast.model_files import Arrays, check_array
from genoml_fast.sequences.alphabet import encoding_of
from genoml_fast.sequences.collection import Sequences
from genoml_fast.svm.sequence_model import SequenceModel
from genoml_fast.svm.solvers import (
    SequenceSolver,
    Solver,
    SolverSettings,
    matrix_solver,
    smo_solver,
)

VECTOR_KERNELS = tuple(_native.VectorFunction.__members__)

Sums = Callable[[Any, int], Floats]
"""Given queries and a number of threads, gives queries x outputs."""


class Examples(ABC):
    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: Rows) -> Examples:
        """Some of the examples, as support vectors that share no memory with the caller's data."""

    @abstractmethod
    def solver(self, settings: SolverSettings, problems: int) -> Solver:
        """For about so many problems on these examples."""

    @abstractmethod
    def sums(self, coefficients: Floats) -> Sums:
        """The weighted sums of the kernel over the examples, for outputs x examples."""

    @abstractmethod
    def values(self) -> Any:
        """The examples as a user would pass them."""

    @abstractmethod
    def to_saved(self) -> tuple[dict[str, Any], Arrays]: ...

    @staticmethod
    def from_saved(description: dict[str, Any], arrays: Arrays) -> Examples:
        if description["kind"] == "sequences":
            joined, lengths = arrays["letters"].tobytes(), arrays["lengths"]
            ends = list(accumulate(check_array(lengths, "i", (len(lengths),)).tolist(), initial=0))
            if ends != sorted(ends) or ends[-1] != len(joined):
                raise ValueError("its sequences do not have their lengths")
            letters = [joined[begin:end] for begin, end in pairwise(ends)]
            own = SequenceExamples(Kernel.from_description(description["kernel"]), letters)
            own.check()
            return own
        if description["kind"] == "precomputed":
            return PrecomputedColumns(
                check_array(arrays["columns"], "i", (arrays["columns"].size,))
            )
        vectors, kernel = arrays["vectors"], VectorKernel(*description["kernel"])
        check_array(np.array(kernel[1:]), "fi", (3,))
        kernel.native()
        rows, width = description["shape"]
        if "features" not in arrays:
            return VectorExamples(kernel, check_array(vectors, "f", (rows, width)))
        from scipy.sparse import csr_array

        parts = check_array(vectors, "f", (vectors.size,)), arrays["features"], arrays["begins"]
        _native.Vectors(
            parts[0], check_array(parts[2], "i", (rows + 1,)), parts[1], width
        )  # checks
        return VectorExamples(kernel, csr_array(parts, shape=(rows, width)))


class SequenceExamples(Examples):
    def __init__(self, kernel: Kernel, text: _native.Text | list[bytes]) -> None:
        self.kernel = kernel
        self.text = _native.Text(text) if isinstance(text, list) else text

    def __reduce__(self) -> tuple[type, tuple[Kernel, list[bytes]]]:
        return SequenceExamples, (self.kernel, self.text.letters())

    def __len__(self) -> int:
        return len(self.text)

    def take(self, rows: Rows) -> Examples:
        return SequenceExamples(self.kernel, self.text.take(rows).letters())

    def solver(self, settings: SolverSettings, problems: int) -> Solver:
        return SequenceSolver(self.kernel, self.text, settings, problems)

    def sums(self, coefficients: Floats) -> Sums:
        return SequenceModel(self.kernel, self.text, coefficients).sums

    def check(self) -> None:
        needs = self.kernel.needs()
        _native.count_letters(self.text, encoding_of(needs.alphabet))
        if needs.one_length and len(set(self.text.lengths().tolist())) > 1:
            raise ValueError("its sequences differ in length")

    def checker(self, threads: int) -> Checker:
        return Checker.against(self.kernel.needs(), self.text, threads)

    def values(self) -> list[str]:
        return list(Sequences(self.text.letters()))

    def to_saved(self) -> tuple[dict[str, Any], Arrays]:
        letters = np.frombuffer(b"".join(self.text.letters()), np.uint8)
        description = {"kind": "sequences", "kernel": self.kernel.describe()}
        return description, {"letters": letters, "lengths": self.text.lengths()}


class VectorKernel(NamedTuple):
    name: str
    gamma: float
    coef0: float
    degree: int

    def native(self) -> _native.VectorKernel:
        function = _native.VectorFunction.__members__[self.name]
        return _native.VectorKernel(function, self.gamma, self.coef0, self.degree)


@dataclass
class VectorExamples(Examples):
    kernel: VectorKernel
    vectors: Any  # an array of doubles, or sparse rows of them

    def __len__(self) -> int:
        return int(self.vectors.shape[0])

    def take(self, rows: Rows) -> Examples:
        return VectorExamples(self.kernel, self.vectors[rows])

    def solver(self, settings: SolverSettings, problems: int) -> Solver:
        vectors = _native_vectors(self.vectors, self._is_dense())
        source = _native.KernelSource.from_vectors(self.kernel.native(), vectors)
        return smo_solver(source, settings, settings.cache_bytes)

    def sums(self, coefficients: Floats) -> Sums:
        if self.kernel.name == "linear":
            weights = self.vectors.T @ coefficients.T
            return lambda queries, _: np.asarray(queries @ weights)
        is_dense = self._is_dense()
        native = _native.VectorSums(self.kernel.native(), _native_vectors(self.vectors, is_dense))
        # Sparse queries against dense support vectors are made dense a part at a time.
        step = max(64, 2**24 // self.vectors.shape[1])

        def evaluate(queries: Any, threads: int) -> Floats:
            starts = range(0, queries.shape[0], step)
            parts = (_native_vectors(queries[begin : begin + step], is_dense) for begin in starts)
            return np.concatenate([native.evaluate(part, coefficients, threads) for part in parts])

        return evaluate

    def values(self) -> Any:
        return self.vectors

    def to_saved(self) -> tuple[dict[str, Any], Arrays]:
        vectors = self.vectors
        description = {"kind": "vectors", "kernel": self.kernel, "shape": vectors.shape}
        if isinstance(vectors, np.ndarray):
            return description, {"vectors": vectors}
        arrays = {"vectors": vectors.data, "features": vectors.indices, "begins": vectors.indptr}
        return description, arrays

    def _is_dense(self) -> bool:
        """From a share of values of about a tenth, a matrix product beats an index."""
        rows, width = self.vectors.shape
        return isinstance(self.vectors, np.ndarray) or 10 * self.vectors.nnz > rows * width


def _native_vectors(vectors: Any, as_dense: bool) -> _native.Vectors:
    if as_dense:
        return _native.Vectors(vectors if isinstance(vectors, np.ndarray) else vectors.toarray())
    from scipy.sparse import csr_array

    rows = csr_array(vectors)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return _native.Vectors(rows.data, rows.indptr, rows.indices, rows.shape[1])


@dataclass
class PrecomputedColumns(Examples):
    """Examples known by their columns in a kernel matrix that the user supplies."""

    columns: Rows
    matrix: Floats | None = None  # among all the training examples

    def __len__(self) -> int:
        return len(self.columns)

    def take(self, rows: Rows) -> Examples:
        return PrecomputedColumns(self.columns[rows])

    def solver(self, settings: SolverSettings, problems: int) -> Solver:
        assert self.matrix is not None
        return matrix_solver(_checked_square(self.matrix, len(self)), settings)

    def sums(self, coefficients: Floats) -> Sums:
        def evaluate(queries: Floats, _: int) -> Floats:
            weights = np.zeros((queries.shape[1], len(coefficients)))
            weights[self.columns] = coefficients.T
            return queries @ weights

        return evaluate

    def values(self) -> Floats:
        return np.empty((0, 0))

    def to_saved(self) -> tuple[dict[str, Any], Arrays]:
        return {"kind": "precomputed"}, {"columns": self.columns}


@dataclass
class FunctionExamples(Examples):
    """Examples of any kind, with a function that gives the kernel matrix between two sets."""

    function: Callable[[Any, Any], Any]
    items: Any

    def __len__(self) -> int:
        return int(self.items.shape[0]) if hasattr(self.items, "shape") else len(self.items)

    def take(self, rows: Rows) -> Examples:
        from sklearn.utils import _safe_indexing

        return FunctionExamples(self.function, _safe_indexing(self.items, rows))

    def solver(self, settings: SolverSettings, problems: int) -> Solver:
        return matrix_solver(_checked_square(self._against(self.items), len(self)), settings)

    def sums(self, coefficients: Floats) -> Sums:
        return lambda queries, _: self._against(queries) @ coefficients.T

    def values(self) -> Any:
        return self.items

    def to_saved(self) -> tuple[dict[str, Any], Arrays]:
        raise InputError(
            "a model file holds no code, so it cannot hold a kernel function; pickle it"
        )

    def _against(self, queries: Any) -> Floats:
        matrix = self.function(queries, self.items)
        return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix, float)


def _checked_square(matrix: Floats, size: int) -> Floats:
    if matrix.shape != (size, size):
        raise InputError(
            f"a kernel matrix for training must be a square matrix of {size} x {size}, not of "
            f"shape {matrix.shape}"
        )
    return matrix
