"""A batch of a scan's windows, to be scored here or on a worker."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.executors import Blueprint
from genoml_fast.io.columns import Columns
from genoml_fast.sequences.source import Batch
from genoml_fast.svm.scorer import Integers, Scorer


class Windows(NamedTuple):
    """Some windows' columns, and where they lie in the text that is scored."""

    columns: Columns
    batch: Batch
    share_done: float
    letters: Sequence[str | bytes]
    text: _native.Text
    rows: Integers
    offsets: Integers

    def as_task(self, model: Blueprint[Scorer], width: int) -> Callable[[], Floats]:
        """A function for their sums that holds only the letters it needs."""
        used, rows = np.unique(self.rows, return_inverse=True)
        begins, ends = np.full(len(used), 2**62), np.zeros(len(used), np.int64)
        np.minimum.at(begins, rows, self.offsets)
        np.maximum.at(ends, rows, self.offsets + width)
        letters = [
            self.letters[row][begin:end] for row, begin, end in zip(used, begins, ends, strict=True)
        ]
        return partial(_window_sums, model, letters, rows, self.offsets - begins[rows], width)


def _window_sums(
    model: Blueprint[Scorer],
    letters: list[str | bytes],
    rows: Integers,
    offsets: Integers,
    width: int,
) -> Floats:
    return model.built().window_sums(_native.Text(letters), rows, offsets, width, 1)
