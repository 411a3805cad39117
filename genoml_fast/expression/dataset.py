"""A matrix of samples by genes, with what is known of the samples."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from genoml_fast.errors import InputError, check_choice, check_number, quoted, warn
from genoml_fast.expression.formats import Notes
from genoml_fast.expression.names import likely_cause, repeated
from genoml_fast.io.files import FilePath
from genoml_fast.io.matrices import Matrix
from genoml_fast.io.matrix_writer import write_matrix
from genoml_fast.labels import named
from genoml_fast.parallel import thread_count
from genoml_fast.preprocessing.neighbours import fill_gaps

if TYPE_CHECKING:
    import polars as pl

Floats = NDArray[np.float64]

TRANSFORMS = {
    "none": "values as given",
    "log": "log2(value + 1)",
    "cpm": "log2(counts per million + 1)",
}

_UNKNOWN = (
    "",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "<na>",
    "nat",
    "null",
    ".",
    "?",
)  # "none" may be a treatment
_QUANTITY = re.compile(
    r"[-+]?((0|[1-9]\d{0,14})([.,]\d*)?|\.\d+)(e[-+]?\d\d?)?", re.IGNORECASE | re.ASCII
)
_LARGEST_LOGARITHM = 100


@dataclass(eq=False, repr=False)
class Expression:
    """`X` is samples x genes, with NaN where a value is missing. Estimators take it as their X."""

    X: Floats
    sample_names: Sequence[str]
    genes: Sequence[str]
    notes: Notes = field(default_factory=dict)
    gene_notes: Notes = field(default_factory=dict)
    layout: tuple[str, bool] = ("gene", True)  # the file's first cell, and whether genes were rows

    def __post_init__(self) -> None:
        self.X = np.ascontiguousarray(self.X, float)
        self.sample_names, self.genes = (
            list(map(str, self.sample_names)),
            list(map(str, self.genes)),
        )
        if self.X.shape != (len(self.sample_names), len(self.genes)) or not self.X.size:
            raise InputError(
                f"X has the shape {self.X.shape}, for {len(self.sample_names)} samples and "
                f"{len(self.genes)} genes"
            )
        if twice := repeated(self.sample_names):
            raise InputError(f"more than one sample is named {named(twice)}")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.X, dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.X)

    def __repr__(self) -> str:
        return f"<Expression: {len(self)} samples x {len(self.genes)} genes>"

    # As pandas calls them, for the functions that take either.
    @property
    def index(self) -> Sequence[str]:
        return self.sample_names

    @property
    def columns(self) -> Sequence[str]:
        return self.genes

    @property
    def shape(self) -> tuple[int, ...]:
        return self.X.shape

    @property
    def samples(self) -> pl.DataFrame:
        """The sample table in the order of X. Names stay text, and numbers become floats."""
        import polars as pl

        columns = {"sample": pl.Series(self.sample_names)}
        for name in self.notes:
            own = (
                pl.Series(self.numbers(name), nan_to_null=True)
                if self.is_numeric(name)
                else pl.Series([cell or None for cell in self.cells(name)], dtype=pl.String)
            )
            columns[name + "_" * (name == "sample")] = own
        return pl.DataFrame(columns)

    def cells(self, column: str) -> list[str]:
        """A column of the sample table, with "" where it is not known."""
        if column not in self.notes:
            alike = [name for name in self.notes if name.lower() == str(column).strip().lower()]
            if len(alike) != 1:
                known = f"it has {named(self.notes, 30)}" if self.notes else "none was given"
                raise InputError(f"the sample table has no column {quoted(str(column))}; {known}")
            (column,) = alike
        return ["" if cell.lower() in _UNKNOWN else cell for cell in self.notes[column]]

    def labels(self, column: str) -> NDArray[np.str_]:
        """Each sample's class, as text."""
        cells = self.cells(column)
        if unknown := [
            name for name, cell in zip(self.sample_names, cells, strict=True) if not cell
        ]:
            raise InputError(
                f"{quoted(column)} is unknown for {named(unknown)}; leave them out with "
                f"where({column!r})"
            )
        spellings: dict[str, str] = {}
        for cell in dict.fromkeys(cells):
            if (other := spellings.setdefault(" ".join(cell.lower().split()), cell)) != cell:
                raise InputError(
                    f"{quoted(column)} has both {quoted(other)} and {quoted(cell)}; spell them "
                    "alike, or clearly apart"
                )
        return np.array(cells)

    def is_numeric(self, column: str) -> bool:
        return all(map(_QUANTITY.fullmatch, filter(None, self.cells(column))))

    def numbers(self, column: str) -> Floats:
        """A column of numbers, with NaN where it is not known."""
        cells = self.cells(column)
        if words := [
            cell
            for cell in cells
            if cell
            and (not _QUANTITY.fullmatch(cell) or re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell))
        ]:
            raise InputError(
                f"expected numbers as in 1234.5 in {quoted(column)}, not {named(words)}"
            )
        return np.array([float(cell.replace(",", ".") or "nan") for cell in cells])

    def where(self, column: str, values: Iterable[Any] | None = None) -> Expression:
        """The samples that have one of `values` in a column, or without `values`, any value."""
        cells = self.cells(column)
        present = set(filter(None, cells))
        wanted = (
            present
            if values is None
            else {
                str(own)
                for own in (
                    [values] if isinstance(values, str) or not np.iterable(values) else values
                )
            }
        )
        if absent := sorted(wanted - present):
            raise InputError(
                f"no sample has {named(absent)} in {quoted(column)}, only "
                f"{named(sorted(present), 20)}"
            )
        return self.take_samples([cell in wanted for cell in cells])

    def with_known(self, columns: Iterable[str]) -> Expression:
        """As `where`, but it says which samples it leaves out."""
        data = self
        for column in columns:
            if unknown := [
                name
                for name, cell in zip(data.sample_names, data.cells(column), strict=True)
                if not cell
            ]:
                warn(f"left out {len(unknown)} samples without {quoted(column)}: {named(unknown)}")
                data = data.where(column)
        return data

    def take_samples(self, chosen: Any) -> Expression:
        """Samples by name, by index or by a mask."""
        rows = _places(chosen, self.sample_names, "sample")
        names, notes = _taken(self.sample_names, self.notes, rows)
        return replace(self, X=self.X[rows], sample_names=names, notes=notes)

    def take_genes(self, chosen: Any) -> Expression:
        """Genes by name, by index or by a mask. Absent names are skipped, with a warning."""
        places = _places(chosen, self.genes, "gene")
        genes, notes = _taken(self.genes, self.gene_notes, places)
        return replace(self, X=self.X.take(places, 1), genes=genes, gene_notes=notes)

    def averaged(self) -> Expression:
        """With the rows of one gene replaced by their mean."""
        if not repeated(self.genes):
            return self
        numbers = {gene: number for number, gene in enumerate(dict.fromkeys(self.genes))}
        codes = np.array([numbers[gene] for gene in self.genes])
        order, begins = codes.argsort(kind="stable"), np.r_[0, np.bincount(codes).cumsum()[:-1]]
        values = self.X[:, order]
        sums, counts = (
            np.add.reduceat(own, begins, 1, float)
            for own in (np.nan_to_num(values), ~np.isnan(values))
        )
        return replace(self.take_genes(order[begins]), X=sums / np.where(counts, counts, np.nan))

    def usual_transform(self) -> str:
        """For logarithms "none", for counts "cpm", and for the rest "log"."""
        known = self.X[~np.isnan(self.X)]
        if np.count_nonzero(known > _LARGEST_LOGARITHM) * 100 <= len(known):
            return "none"
        return "cpm" if known.min() >= 0 and np.mean(known == known.round()) > 0.5 else "log"

    def transformed(self, transform: str = "auto") -> Expression:
        """By "log", "cpm" or "none", or as the values suggest. Each sample is done by itself."""
        check_choice("transform", transform, ["auto", *TRANSFORMS])
        transform = self.usual_transform() if transform == "auto" else transform
        if transform == "none":
            return self
        X = np.maximum(self.X, 0)
        if transform == "cpm":
            totals = np.nansum(X, axis=1, keepdims=True)
            if not totals.all():
                raise InputError(
                    f"the samples {named(compress(self.sample_names, totals[:, 0] == 0))} have no "
                    "counts"
                )
            X *= 1e6 / totals
        return replace(self, X=np.log2(X + 1, out=X))

    def imputed(
        self,
        n_neighbors: int = 10,
        *,
        by: str = "genes",
        weights: str = "uniform",
        n_jobs: int | None = None,
    ) -> Expression:
        """With gaps filled from the nearest "genes" or "samples". One without values stays NaN."""
        check_choice("by", by, ("genes", "samples"))
        donors = np.ascontiguousarray(self.X.T if by == "genes" else self.X)
        filled, gaps = donors.copy(), np.isnan(self.X)
        fill_gaps(filled, donors, n_neighbors, weights, thread_count(n_jobs))
        X = filled.T if by == "genes" else filled
        X[gaps.all(axis=1)] = X[:, gaps.all(axis=0)] = np.nan
        for what, names, axis in (("samples", self.sample_names, 1), ("genes", self.genes, 0)):
            if empty := list(compress(names, np.ravel(gaps.all(axis=axis)))):
                warn(
                    f"{len(empty)} {what} have no value at all, and are not filled: {named(empty)}"
                )
        return replace(self, X=X)

    def write(self, path: FilePath, format: str | None = None) -> None:
        """The matrix as TSV, CSV or Parquet, with every digit and laid out as it was read."""
        corner, is_turned = self.layout
        if is_turned:
            matrix = Matrix(
                self.X.T, [*self.genes], [*self.sample_names], corner or "gene", self.gene_notes, {}
            )
        else:
            matrix = Matrix(
                self.X, [*self.sample_names], [*self.genes], corner or "sample", self.notes, {}
            )
        write_matrix(matrix, path, format)


def is_expressed(X: Floats, level: float, share: float = 0.25) -> NDArray[np.bool_]:
    check_number("level", level)
    return np.asarray(np.count_nonzero(level < X, axis=0) >= max(1, share * len(X) - 1e-9))


def _places(chosen: Any, names: Sequence[str], what: str) -> NDArray[np.intp]:
    given = np.asarray(
        [chosen]
        if isinstance(chosen, str)
        else sorted(chosen)
        if isinstance(chosen, set | frozenset)
        else chosen
    )
    if given.dtype.kind in "UO":
        places: dict[str, list[int]] = {}
        for place, name in enumerate(names):
            places.setdefault(name, []).append(place)
        wanted = list(dict.fromkeys(map(str, given)))
        if absent := [name for name in wanted if name not in places]:
            problem = (
                f"the matrix lacks {len(absent)} of the {len(wanted)} {what}s: "
                f"{named(absent)}{likely_cause(absent, names)}"
            )
            if what == "sample" or len(absent) == len(wanted):
                raise InputError(problem)
            warn(problem)
        given = np.array([place for name in wanted for place in places.get(name, [])], np.intp)
    if not given.size or (given.dtype == bool and not given.any()):
        raise InputError(f"no {what} is left")
    try:
        return np.ravel(np.arange(len(names))[given])
    except IndexError as error:
        raise InputError(
            f"expected names, indices or a mask of the {len(names)} {what}s ({error})"
        ) from None


def _taken(names: Sequence[str], notes: Notes, places: NDArray[np.intp]) -> tuple[list[str], Notes]:
    listed = places.tolist()
    return [names[at] for at in listed], {
        key: [own[at] for at in listed] for key, own in notes.items()
    }
