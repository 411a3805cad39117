"""A matrix of samples by genes, with what is known of the samples."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from genoml_fast.arrays import Floats, Rows
from genoml_fast.errors import InputError, check_choice, quoted, warn
from genoml_fast.expression import cells, scales
from genoml_fast.expression.formats import Notes
from genoml_fast.expression.names import likely_cause, repeated
from genoml_fast.io.files import FilePath
from genoml_fast.io.matrices import Matrix
from genoml_fast.io.matrix_writer import write_matrix
from genoml_fast.labels import aligned, named
from genoml_fast.parallel import thread_count
from genoml_fast.preprocessing.neighbours import fill_gaps

if TYPE_CHECKING:
    import polars as pl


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
        return cells.known(self.notes[self._spelled(column)])

    def labels(self, column: str) -> NDArray[np.str_]:
        """Each sample's class, as text."""
        if unknown := self._without(column):
            raise InputError(
                f"{quoted(column)} is unknown for {named(unknown)}; leave them out with "
                f"where({column!r})"
            )
        cells.check_spellings(self.cells(column), column)
        return np.array(self.cells(column))

    def is_numeric(self, column: str) -> bool:
        return not cells.words_among(self.cells(column))

    def numbers(self, column: str) -> Floats:
        """A column of numbers, with NaN where it is not known."""
        return cells.as_numbers(self.cells(column), column)

    def where(self, column: str, values: Any = None) -> Expression:
        """The samples with one of `values` in a column, or with any. A * is a wildcard."""
        data = self._describing(column)
        own = data.cells(column)
        wanted = cells.matching(own, "*" if values is None else values, column)
        return data.take_samples([cell in wanted for cell in own])

    def merged(self, column: str, classes: Mapping[str, Any]) -> Expression:
        """With values renamed by a dict of each new class to old ones, as in {"B": "B*"}."""
        own, renamed = self.cells(column), dict[str, str]()
        for name, values in classes.items():
            for cell in cells.matching(own, values, column):
                if renamed.setdefault(cell, name) != name:
                    raise InputError(f"{quoted(cell)} would be both {renamed[cell]!r} and {name!r}")
        return self.with_column(self._spelled(column), [renamed.get(cell, cell) for cell in own])

    def with_column(self, column: str, values: Any) -> Expression:
        """With a new or changed column in the sample table."""
        if len(own := cells.as_text(aligned(values, self, quoted(column)))) != len(self):
            raise InputError(f"{quoted(column)} has {len(own)} values for {len(self)} samples")
        return replace(self, notes=self.notes | {column: own})

    def with_known(self, columns: Iterable[str]) -> Expression:
        """As `where`, but it says which samples it leaves out."""
        data = self
        for column in columns:
            data = data._describing(column)
            if unknown := data._without(column):
                warn(f"left out the {len(unknown)} without {quoted(column)}: {named(unknown)}")
                data = data.where(column)
        return data

    def _without(self, column: str) -> list[str]:
        return list(compress(self.sample_names, (not cell for cell in self.cells(column))))

    def _describing(self, column: str) -> Expression:
        """Labels that are numbers were read as a gene if the matrix has them; they are none."""
        if column not in self.genes:
            return self
        place = self.genes.index(column)
        values = cells.as_text(self.X[:, place].tolist())
        own = self.notes.get(column, values)
        if not len(set(values)) == len(set(own)) == len(set(zip(values, own, strict=True))):
            return self  # such as TP53's expression beside its mutations
        return self.with_column(column, own).take_genes(np.arange(len(self.genes)) != place)

    def _spelled(self, column: str) -> str:
        alike = [name for name in self.notes if name.lower() == str(column).strip().lower()]
        if column not in alike and len(alike) != 1:
            known = f"it has {named(self.notes, 30)}" if self.notes else "none was given"
            raise InputError(f"the sample table has no column {quoted(str(column))}; {known}")
        return column if column in alike else alike[0]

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
        firsts, means = means_by(self.genes, self.X.T)
        return replace(self.take_genes(firsts), X=means.T)

    def transformed(self, transform: str = "auto") -> Expression:
        """By "log", "cpm" or "none", or as the values suggest. Each sample is done by itself."""
        check_choice("transform", transform, ["auto", *scales.TRANSFORMS])
        transform = scales.usual_transform(self.X) if transform == "auto" else transform
        if transform == "none":
            return self
        if transform == "cpm" and not (has_counts := np.any(self.X > 0, axis=1)).all():
            raise InputError(
                f"the samples {named(compress(self.sample_names, ~has_counts))} have no counts"
            )
        return replace(self, X=scales.logarithms(self.X, transform == "cpm"))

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
                warn(f"the {what} without any value are not filled: {named(empty)}")
        return replace(self, X=X)

    def write(self, path: FilePath, format: str | None = None) -> None:
        """The matrix as TSV, CSV or Parquet, with every digit and laid out as it was read."""
        corner, is_turned = self.layout
        corner = corner or ("gene" if is_turned else "sample")
        matrix = Matrix(
            self.X, [*self.sample_names], [*self.genes], corner, self.notes, self.gene_notes
        )
        write_matrix(matrix.turned() if is_turned else matrix, path, format)


def means_by(keys: Sequence[Any], X: Floats) -> tuple[Rows, Floats]:
    """For each key in turn, its first row and the mean of its rows, without the gaps."""
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    codes = np.array([numbers[key] for key in keys])
    order, begins = codes.argsort(kind="stable"), np.r_[0, np.bincount(codes).cumsum()[:-1]]
    sums = np.add.reduceat(np.nan_to_num(X[order]), begins)
    counts = np.add.reduceat(~np.isnan(X[order]), begins, dtype=float)
    return order[begins], sums / np.where(counts, counts, np.nan)


def _places(chosen: Any, names: Sequence[str], what: str) -> NDArray[np.intp]:
    if isinstance(chosen, str | Set):
        chosen = [chosen] if isinstance(chosen, str) else sorted(chosen)
    given = np.asarray(chosen)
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
