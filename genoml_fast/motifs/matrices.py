"""Matrices of sequences by motifs."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genoml_fast._overlaps import count_hits
from genoml_fast.errors import InputError, check_choice
from genoml_fast.io.columns import Column, Columns, text_column
from genoml_fast.motifs.search import Search
from genoml_fast.motifs.thinning import thinned_steps
from genoml_fast.parallel import Progress
from genoml_fast.sequences.source import Batch, Source

MATRIX_VALUES = ("count", "presence", "best")
CELLS_AT_ONCE = 1 << 22
_ROW_NAMES = "sequence"
_COUNTED = frozenset(("sequence", "motif"))


class Rows(NamedTuple):
    """The final rows for the first sequences of a batch."""

    batch: Batch
    values: NDArray[Any]


def matrix_rows(
    search: Search, source: Source, value: str, progress: Progress | None = None
) -> Iterator[Rows]:
    """At least one block of rows, in the order of the input and in bounded memory."""
    most_rows = max(2, CELLS_AT_ONCE // len(search.motifs))
    batches = (part for batch in search.batches(source) for part in batch.split(most_rows))
    return _rows(search, batches, value, progress)


def matrix(search: Search, source: Source, value: str, progress: Progress | None) -> NDArray[Any]:
    blocks = [rows.values for rows in _rows(search, search.batches(source), value, progress)]
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)


def matrix_columns(
    search: Search, source: Source, value: str, progress: Progress | None
) -> Iterator[Columns]:
    if _ROW_NAMES in search.ids.values:
        raise InputError(f"a motif's id is {_ROW_NAMES!r}, like the table's first column")
    for batch, values in matrix_rows(search, source, value, progress):
        names = text_column(batch.sequences.names[: len(values)])
        yield {
            _ROW_NAMES: names,
            **dict(zip(search.ids.values, map(Column, values.T), strict=True)),
        }


def _rows(
    search: Search, batches: Iterable[Batch], value: str, progress: Progress | None
) -> Iterator[Rows]:
    check_choice("value", value, MATRIX_VALUES)
    parts, combine = (_best, np.fmax) if value == "best" else (_counts, np.add)
    unfinished = None  # the row of a sequence that goes on in the next batch
    for batch, values in parts(search, batches, progress):
        if unfinished is not None:
            combine(values[0], unfinished, out=values[0])
        values, unfinished = (values, None) if batch.repeated is None else (values[:-1], values[-1])
        yield Rows(batch, np.minimum(values, 1) if value == "presence" else values)


def _counts(search: Search, batches: Iterable[Batch], progress: Progress | None) -> Iterator[Rows]:
    for step in thinned_steps(search, batches, _COUNTED, progress):
        if step.begin == 0:
            counts = np.zeros((len(step.batch.sequences), len(search.motifs)), np.int32)
        count_hits(step.hits["sequence"], step.hits["motif"], counts)
        if step.ends_batch:
            yield Rows(step.batch, counts)


def _best(search: Search, batches: Iterable[Batch], progress: Progress | None) -> Iterator[Rows]:
    for batch, values in search.best_of_each(batches):
        yield Rows(batch, values)
        if progress:
            batch.reporter(progress)(1)
