"""A matrix, turned so that samples are its rows, with its sample table."""

import os
import re
from collections.abc import Collection
from typing import Any

import numpy as np

from genoml_fast.errors import InputError, check_choice, warn
from genoml_fast.expression.dataset import Expression
from genoml_fast.expression.formats import Notes, as_matrix, as_notes
from genoml_fast.expression.joining import SAMPLE_HEADING, joined, key_columns
from genoml_fast.expression.names import check_genes, repeated
from genoml_fast.io.files import name_of
from genoml_fast.io.matrices import Matrix
from genoml_fast.labels import named

_GENE_CORNER = re.compile(
    r"gene.*|orf|probe.*|id_ref|.*symbol|feature.*|transcript.*|ensembl.*", re.IGNORECASE
)
_GENES_OF_A_GENOME = 2000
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
    is_turned = (samples_in or _side_of_samples(given, table, {*expected_genes}, origin)) != "rows"
    X, names, genes, corner, notes, gene_notes = given.turned() if is_turned else given
    if twice := repeated(names):
        raise InputError(f"{origin} has more than one sample named {named(twice)}")
    check_genes(origin, genes)
    data = Expression(X, names, genes, notes, gene_notes, layout=(corner, is_turned))
    if sums := list(filter(_SUMMARY.fullmatch, [*names, *genes])):
        warn(f"{origin}: left out {named(sums)}, which sum up other rows or columns")
        data = data.take_samples(~np.isin(names, sums)).take_genes(~np.isin(genes, sums))
    return joined(data, table, origin, table_origin, drop_unmatched) if table else data


def _origin(source: Any, otherwise: str) -> str:
    return name_of(source) if isinstance(source, str | os.PathLike) else otherwise


def _side_of_samples(matrix: Matrix, table: Notes, genes: set[str], origin: str) -> str:
    sides = {"rows": matrix.rows, "columns": matrix.columns}
    evidence = dict.fromkeys(sides, 0.0)
    if table:
        # A row number or an age may happen to be a gene's id, but not most genes'.
        evidence = {side: key_columns(table, own)[1] / len(own) for side, own in sides.items()}
    elif genes:
        evidence = {side: -len(genes.intersection(own)) for side, own in sides.items()}
    if evidence["rows"] != evidence["columns"]:
        return max(evidence, key=evidence.__getitem__)
    if SAMPLE_HEADING.fullmatch(matrix.corner):
        return "rows"
    if matrix.column_notes or _GENE_CORNER.fullmatch(matrix.corner):
        return "columns"
    if evidence["rows"] or len(matrix.rows) == len(matrix.columns):
        raise InputError(
            f"{origin}: the samples could be its rows or its columns; say which with samples_in "
            "(--samples-in)"
        )
    shorter, longer = sorted(sides, key=lambda side: len(sides[side]))
    if not table and len(sides[longer]) < _GENES_OF_A_GENOME:
        warn(
            f"{origin}: its {len(sides[shorter])} {shorter} are taken for the samples; if they "
            "are genes, set samples_in (--samples-in)"
        )
    return shorter
