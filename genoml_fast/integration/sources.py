"""The three forms of a source of data. Each knows its genes by name."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from genoml_fast.arrays import Floats, Rows
from genoml_fast.errors import InputError
from genoml_fast.expression.names import repeated
from genoml_fast.labels import named
from genoml_fast.memory import check_fits

ABSENT = -1


class Genes:
    """Distinct names in an order."""

    def __init__(self, genes: Iterable[Any]) -> None:
        self.genes = as_names(genes)
        if not self.genes:
            raise InputError("there are no genes")
        if twice := repeated(self.genes):
            raise InputError(f"more than one gene is named {named(twice)}")

    def __len__(self) -> int:
        return len(self.genes)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} genes>"

    def find(self, genes: Iterable[Any]) -> Rows:
        """Each gene's place, or `ABSENT`."""
        return np.array([self._places.get(gene, ABSENT) for gene in as_names(genes)], np.intp)

    def places(self, genes: Iterable[Any]) -> Rows:
        """Each gene's place; all must be present."""
        names = as_names(genes)
        places = self.find(names)
        if (places == ABSENT).any():
            absent = dict.fromkeys(np.array(names)[places == ABSENT])
            raise InputError(f"{self!r} lacks {named(absent)}; align the sources with those genes")
        return places

    @cached_property
    def _places(self) -> dict[str, int]:
        return {gene: place for place, gene in enumerate(self.genes)}


class Graph(Genes):
    """An undirected graph. `adjacency` is a sparse symmetric matrix of the edges' weights."""

    def __init__(self, genes: Iterable[Any], adjacency: Any) -> None:
        super().__init__(genes)
        self.adjacency = csr_array(adjacency, dtype=float)
        _check_shape(self.adjacency.shape, (len(self), len(self)))
        weights = self.adjacency.data
        if not (np.isfinite(weights) & (weights >= 0)).all():
            raise InputError("the weights of edges must be finite and not negative")
        if (self.adjacency != self.adjacency.T).nnz:
            raise InputError("the adjacency matrix must be symmetric")

    def take(self, genes: Iterable[Any]) -> Graph:
        """These genes and the edges among them."""
        names = as_names(genes)
        places = self.places(names)
        return Graph(names, self.adjacency[places][:, places])


class Features(Genes):
    """`values` is genes x features, with NaN where one is missing."""

    def __init__(
        self, genes: Iterable[Any], values: Any, columns: Iterable[Any] | None = None
    ) -> None:
        super().__init__(genes)
        self.values = as_matrix(_in_order(values, self.genes), "features")
        self.columns = as_names(range(self.values.shape[1]) if columns is None else columns)
        _check_shape(self.values.shape, (len(self), len(self.columns)))
        if np.isinf(self.values).any():
            raise InputError("features must be finite, or NaN where they are missing")

    def take(self, genes: Iterable[Any]) -> Features:
        names = as_names(genes)
        return Features(names, self.values[self.places(names)], self.columns)


class GeneKernel(Genes):
    """`values` is a Gram matrix, genes x genes."""

    def __init__(self, genes: Iterable[Any], values: Any) -> None:
        super().__init__(genes)
        if hasattr(values, "iloc"):
            values = _in_order(_in_order(values, self.genes).T, self.genes).T
        self.values = as_matrix(values, "a kernel")
        _check_shape(self.values.shape, (len(self), len(self)))
        check_gram(self.values, "the kernel")

    def take(self, genes: Iterable[Any]) -> GeneKernel:
        names = as_names(genes)
        places = self.places(names)
        return GeneKernel(names, self.values[np.ix_(places, places)])

    def centred(self) -> GeneKernel:
        """With the mean of the genes at the origin of the feature space."""
        means = self.values.mean(axis=0)
        return GeneKernel(self.genes, self.values - means - means[:, None] + means.mean())

    def normalized(self) -> GeneKernel:
        """With ones on the diagonal. A gene at the origin stays there."""
        squares = self.values.diagonal()
        is_away = squares > 1e-14 * squares.max()
        scales = np.zeros(len(self))
        scales[is_away] = squares[is_away] ** -0.5
        return GeneKernel(self.genes, self.values * scales * scales[:, None])


Source = Graph | Features | GeneKernel


def _in_order(values: Any, genes: list[str]) -> Any:
    """A pandas frame whose index has these genes is matched to them by name."""
    if not hasattr(values, "iloc") or sorted(names := as_names(values.index)) != sorted(genes):
        return values
    return values.iloc[Genes(names).places(genes)]


def as_names(genes: Iterable[Any]) -> list[str]:
    if isinstance(genes, str) or not np.iterable(genes):
        raise InputError(f"expected a list of names, not {genes!r}")
    return list(map(str, genes))


def as_pairs(pairs: Any) -> Any:
    """An array of pairs x 2."""
    try:
        array = np.asarray(pairs)
    except ValueError:
        raise InputError("each pair must be two genes") from None
    if array.ndim != 2 or array.shape[1] != 2:
        raise InputError(f"pairs must have the shape (pairs, 2), not {array.shape}")
    return array


def as_matrix(values: Any, role: str) -> Floats:
    try:
        matrix = np.ascontiguousarray(
            values.toarray() if hasattr(values, "toarray") else values, float
        )
    except (TypeError, ValueError):
        raise InputError(f"{role} must be a matrix of numbers") from None
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"{role} must be a matrix, not of the shape {matrix.shape}")
    return matrix


def check_finite(sums: Floats, role: str) -> None:
    if not np.isfinite(sums).all():
        raise InputError(f"{role} has missing or infinite values; align() fills in absent genes")


def check_gram(matrix: Floats, role: str) -> None:
    """Products with a random vector show asymmetry far sooner than a transposed copy does."""
    probe = np.random.default_rng(0).normal(size=len(matrix))
    with np.errstate(invalid="ignore", over="ignore"):
        forwards, backwards = np.vecdot(matrix, probe), np.einsum("i,ij", probe, matrix)
    check_finite(forwards, role)
    if abs(forwards - backwards).max() > 1e-4 * abs(forwards).max():
        raise InputError(f"{role} must be symmetric, with rows and columns in one order")


def check_square_fits(genes: int, matrices: int, what: str) -> None:
    check_fits(8 * matrices * genes**2, f"{what} of {genes:,} genes", "keep fewer genes")


def _check_shape(shape: tuple[int, ...], expected: tuple[int, int]) -> None:
    if shape != expected:
        raise InputError(f"the matrix has the shape {shape}, but its names call for {expected}")
