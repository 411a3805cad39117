"""Joining a matrix to its sample table by name."""

import os
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np

from genoml_fast.errors import InputError, check_choice, warn
from genoml_fast.expression.dataset import Expression
from genoml_fast.expression.formats import Notes, as_matrix, as_notes
from genoml_fast.expression.names import check_genes, likely_cause, repeated
from genoml_fast.io.files import name_of
from genoml_fast.io.matrices import Matrix
from genoml_fast.labels import named

_SAMPLE_CORNER = re.compile(
    r"(sample|patient|subject|cell|array|obs)s?([\W_]?(id|name))?", re.IGNORECASE
)
_GENE_CORNER = re.compile(
    r"gene.*|probe.*|id_ref|.*symbol|feature.*|transcript.*|ensembl.*", re.IGNORECASE
)
# A spreadsheet's, HTSeq's and STAR's
_SUMMARY = re.compile(
    r"(grand )?total|sum|mean|average|__\w+|N_(unmapped|multimapping|noFeature|ambiguous)",
    re.IGNORECASE,
)


def read_expression(
    matrix: Any,
    samples: Any = None,
    *,
    samples_in: str | None = None,
    drop_unmatched: bool = False,
    expected_genes: Collection[str] = (),
) -> Expression:
    """Read CSV, TSV, GCT, a GEO series matrix, h5ad or Parquet, or take a frame or AnnData.

    `samples` is a table with a row for each sample, which is joined by name. The names there, or
    `expected_genes`, show whether the samples are in "rows" or "columns"; `samples_in` overrides
    that. If both matrix and table have samples that the other lacks, that is an error unless
    `drop_unmatched` is set.
    """
    if samples_in is not None:
        check_choice("samples_in", samples_in, ("rows", "columns"))
    origin, table_origin = _origin(matrix, "the matrix"), _origin(samples, "the sample table")
    given, table = as_matrix(matrix), {} if samples is None else as_notes(samples)
    if np.isinf(given.values).any():
        row, column = np.argwhere(np.isinf(given.values))[0]
        raise InputError(
            f"{origin} is infinite at {named([given.rows[row], given.columns[column]])}"
        )
    if (samples_in or _side_of_samples(given, table, {*expected_genes}, origin)) == "rows":
        X, names, genes, notes, gene_notes = (
            given.values,
            given.rows,
            given.columns,
            given.row_notes,
            given.column_notes,
        )
        is_turned = False
    else:
        X, names, genes, notes, gene_notes = (
            given.values.T,
            given.columns,
            given.rows,
            given.column_notes,
            given.row_notes,
        )
        is_turned = True
    if twice := repeated(names):
        raise InputError(f"{origin} has more than one sample named {named(twice)}")
    check_genes(origin, genes)
    data = Expression(X, names, genes, notes, gene_notes, layout=(given.corner, is_turned))
    if sums := list(filter(_SUMMARY.fullmatch, [*names, *genes])):
        warn(f"{origin}: left out {named(sums)}, which sum up other rows or columns")
        data = data.take_samples(~np.isin(names, sums)).take_genes(~np.isin(genes, sums))
    return _joined(data, table, origin, table_origin, drop_unmatched) if table else data


def _origin(source: Any, otherwise: str) -> str:
    return name_of(source) if isinstance(source, str | os.PathLike) else otherwise


def _matcher(names: Collection[str]) -> Callable[[str], str]:
    """Gives the one of `names` that a name is, in any case of letters if that leaves no doubt."""
    spellings = {name.lower(): name for name in names}
    return (lambda name: spellings.get(name.lower(), name)) if len(spellings) == len(names) else str


def _best_key(table: Notes, names: Collection[str]) -> tuple[str, int]:
    """The table's first column with the most of these names, and how many it has."""
    known, matched = set(names), _matcher(names)
    counts = {key: len(known.intersection(map(matched, own))) for key, own in table.items()}
    return max(counts.items(), key=lambda own: own[1])


def _side_of_samples(matrix: Matrix, table: Notes, genes: set[str], origin: str) -> str:
    sides = {"rows": matrix.rows, "columns": matrix.columns}
    evidence = dict.fromkeys(sides, 0.0)
    if table:
        # A row number or an age may happen to be a gene's id, but not most genes'.
        evidence = {side: _best_key(table, own)[1] / len(own) for side, own in sides.items()}
    elif genes:
        evidence = {side: -len(genes.intersection(own)) for side, own in sides.items()}
    if evidence["rows"] != evidence["columns"]:
        return max(evidence, key=evidence.__getitem__)
    if _SAMPLE_CORNER.fullmatch(matrix.corner):
        return "rows"
    if matrix.column_notes or _GENE_CORNER.fullmatch(matrix.corner):
        return "columns"
    if evidence["rows"] or len(matrix.rows) == len(matrix.columns):
        raise InputError(
            f"{origin}: the samples could be its rows or its columns; say which with samples_in "
            "(--samples-in)"
        )
    return min(sides, key=lambda side: len(sides[side]))


def _joined(
    data: Expression, table: Notes, origin: str, table_origin: str, drop: bool
) -> Expression:
    key, matches = _best_key(table, data.sample_names)
    listed = list(map(_matcher(data.sample_names), table[key]))
    if matches and (twice := repeated(filter(None, listed))):
        raise InputError(f"{table_origin} has more than one row for the samples {named(twice)}")
    rows = {name: row for row, name in enumerate(listed)}
    is_listed = np.array([name in rows for name in data.sample_names])
    known = set(data.sample_names)
    extra = [name for name in data.sample_names if name not in rows]
    absent = [name for name in listed if name not in known]
    lacks = [
        f"{place} lacks {len(own)} of the samples in {other}: {named(own)}"
        for place, other, own in ((table_origin, origin, extra), (origin, table_origin, absent))
        if own
    ]
    if not matches or (extra and absent and not drop):
        advice = (
            "; correct the names"
            + ", or leave these out with drop_unmatched (--drop-unmatched)" * bool(matches)
        )
        raise InputError("; ".join(lacks) + likely_cause(extra, absent) + advice)
    for problem in lacks:
        warn(f"{problem}. They are left out")
    data = data.take_samples(is_listed)
    joined = {
        name: [own[rows[sample]] for sample in data.sample_names]
        for name, own in table.items()
        if name != key
    }
    return replace(data, notes=data.notes | joined)
