"""From a matrix and a column of labels to a classifier, an honest test of it, and its genes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from genoml_fast.errors import InputError, check_choice, check_number, warn
from genoml_fast.evaluation import Comparison, Search, compare
from genoml_fast.expression.dataset import Expression, means_by
from genoml_fast.expression.designs import Design
from genoml_fast.expression.differential import differential_columns
from genoml_fast.expression.methods import grid_for, pipeline_for, signature_of
from genoml_fast.expression.report import Report
from genoml_fast.expression.scales import Scale, usual_transform
from genoml_fast.expression.selectors import GeneFilter
from genoml_fast.expression.signature import METHODS, Signature
from genoml_fast.io.columns import Column, Columns, columns_of, take_rows, to_frame
from genoml_fast.io.files import FilePath
from genoml_fast.io.results import Results
from genoml_fast.io.table_writer import write_tsv
from genoml_fast.labels import classes_of, named

if TYPE_CHECKING:
    import polars as pl

GENE_COUNTS = (5, 10, 20, 50, 100, 200)
LEAST_PER_CLASS = 4  # so that an inner fold still trains on two
_GENES_TO_IDENTIFY = 50  # with fewer, two samples may be equal by chance


@dataclass(repr=False)
class Classification:
    """`signature` is trained on all samples, and `comparison` tests the way it was made."""

    signature: Signature
    comparison: Comparison
    data: Expression
    column: str
    differences: Columns  # for every gene
    meaning: str  # of log_fc

    def __repr__(self) -> str:
        return f"{self.signature!r}\n{self.comparison!r}"

    @property
    def genes(self) -> pl.DataFrame:
        """The genes that the signature or any fold uses, with importance and the moderated test."""
        return to_frame(self.gene_columns())

    def gene_columns(self) -> Columns:
        (record,) = self.comparison.records.values()
        in_model, selected = (
            np.isin(self.data.genes, self.signature.genes),
            np.asarray(record.selected),
        )
        columns = {
            "gene": self.differences["gene"],
            "in_model": Column(in_model.astype(np.int64)),
            "selected": Column(selected),
            "importance": Column(np.asarray(record.importance)),
        }
        order = np.lexsort([self.differences["pvalue"].values, -selected, ~in_model])
        columns |= {name: own for name, own in self.differences.items() if name not in columns}
        return take_rows(columns, order[(in_model | (selected > 0))[order]])

    def write(self, folder: FilePath) -> None:
        """Write model.npz, genes.tsv, metrics.tsv, predictions.tsv and report.html."""
        genes = self.gene_columns()
        with results_in(folder).replacing() as staging:
            self.signature.save(staging / "model.npz")
            write_tsv(genes, staging / "genes.tsv")
            write_tsv(columns_of(self.comparison.metric_rows()), staging / "metrics.tsv")
            write_tsv(self.comparison.prediction_columns(), staging / "predictions.tsv")
            parts = (
                self.signature,
                self.comparison,
                self.data,
                self.column,
                self.differences,
                self.meaning,
            )
            Report(*parts, genes).write(staging / "report.html")


def results_in(folder: FilePath) -> Results:
    return Results(Path(folder), ".classification.json")


def classify(
    data: Expression,
    column: Any,
    *,
    method: str | Sequence[str] = "logistic",
    n_genes: int | Sequence[int] = GENE_COUNTS,
    genes: Any = None,
    gene_filter: GeneFilter | None = None,
    transform: str = "auto",
    groups: str | None = None,
    cv: Any = None,
    repeats: int | None = None,
    positive: str | None = None,
    permutations: int = 0,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Classification:
    """Learn to predict a column of the sample table, or labels, with nested cross-validation.

    `method` is "logistic", "svm", "centroids" or "knn", or several. Inner folds choose among them,
    among `n_genes` and among each method's settings. `genes` and `gene_filter` limit the
    candidates. `groups` is a column, such as the patient, whose samples stay in one fold. The other
    arguments are those of `evaluation.compare`.
    """
    if not isinstance(data, Expression):
        raise InputError(f"expected what read_expression returns, not {type(data).__name__}")
    methods = list(dict.fromkeys([method] if isinstance(method, str) else method))
    for own in methods or [""]:
        check_choice("method", own, METHODS)
    for count in (counts := np.atleast_1d(n_genes).tolist()) or [0]:
        check_number("n_genes", count, 1, whole=True)
    if not isinstance(column, str):
        data, column = data.with_column("class", column), "class"
    given = data.with_known([column, *filter(None, [groups])])
    transform = usual_transform(given.X) if transform == "auto" else transform
    y, data = given.labels(column), given.transformed(transform)
    scale = Scale.of(given.X, data.X, len(set(data.genes)))
    units = _units(data, groups)
    data = (data if genes is None else data.take_genes(genes)).averaged()
    classes = classes_of(y, LEAST_PER_CLASS, " here (merge small ones, or leave them out)")[0]

    counts = sorted({min(count, len(data.genes)) for count in counts})
    grid = [part for own in methods for part in grid_for(own, counts, len(y))]
    search = Search(
        pipeline_for(data, gene_filter), grid, metric="brier", random_state=random_state
    )
    comparison = compare(
        {", ".join(methods): search},
        data,
        y,
        cv=cv,
        groups=units,
        repeats=repeats,
        positive=positive,
        permutations=permutations,
        importance=True,
        random_state=random_state,
        n_jobs=n_jobs,
        progress=progress,
    )
    fitted = search.set_params(n_jobs=n_jobs).fit(data, y, units).best_estimator_
    reference = next(own for own in classes.tolist() if own != comparison.positive)
    signature = signature_of(fitted, data, y, transform, scale)
    return Classification(signature, comparison, data, column, *_tested(data, y, reference, units))


def _units(data: Expression, groups: str | None) -> NDArray[np.str_] | None:
    """What must stay in one fold: a group, and one sample that is there under two names."""
    units = np.array(data.sample_names) if groups is None else data.labels(groups)
    firsts, twins = dict[int, int](), []
    for row, values in enumerate(data.X if len(data.genes) >= _GENES_TO_IDENTIFY else []):
        if (first := firsts.setdefault(hash(values.tobytes()), row)) != row:
            units[units == units[row]] = units[first]
            twins.append(f"{data.sample_names[row]} = {data.sample_names[first]}")
    if twins:
        warn(f"these samples have the same values, and are kept in one fold: {named(twins)}")
    return units if groups or twins else None


def _tested(data: Expression, y: Any, reference: str, units: Any) -> tuple[Columns, str]:
    """A group's samples of one class are averaged, as they are no independent replicates."""
    pairing = {}
    if units is not None:
        firsts, means = means_by(list(zip(units, y, strict=True)), data.X)
        data, y, units = replace(data.take_samples(firsts), X=means), y[firsts], units[firsts]
        if len(np.unique(units)) < len(units):
            pairing = {"the group": units}
    try:
        design = Design.of(y, reference, pairing)
    except InputError:  # too few groups have two classes
        design = Design.of(y, reference, {})
    return differential_columns(data, design), design.meaning
