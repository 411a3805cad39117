"""Text files of very many intervals. Plain lines are parsed in bulk, and the rest one by one."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genoml_fast._intervals import split_intervals
from genoml_fast.io.files import FilePath, format_error, open_text, plain_spaces
from genoml_fast.io.rows import MOST_TITLE_LINES, is_remark, split_row

CHUNK_BYTES = 1 << 20

Interval = tuple[str, int, int, float]
RowParser = Callable[[list[str], bool], Interval | None]
"""Takes a row's fields and whether it stands where a title may. Raises ValueError for a bad row."""


class Intervals(NamedTuple):
    chroms: list[str]
    codes: NDArray[np.int64]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    values: NDArray[np.float32]


def read_intervals(path: FilePath, parse: RowParser, *, has_strands: bool) -> Iterator[Intervals]:
    """Batches of bedGraph; or of BED, whose value is 1 on the minus strand. The order is lost."""
    lines_before, has_begun = 0, False
    with open_text(path) as text:
        while chunk := text.read(CHUNK_BYTES) + text.readline():
            names, bounds, values, others, lines = split_intervals(chunk, has_strands)
            codes = {name.decode(): code for code, name in enumerate(names)}
            other_bounds, other_values = [], []
            for rank, (index, line) in enumerate(others):
                fields, number = split_row(plain_spaces(line.decode())), lines_before + index + 1
                if not any(fields) or is_remark(fields):
                    continue
                is_above = not has_begun and index == rank and number <= MOST_TITLE_LINES
                try:
                    found = parse(fields, is_above)
                except ValueError as error:
                    raise format_error(path, str(error), number) from None
                if found:
                    other_bounds.append((codes.setdefault(found[0], len(codes)), *found[1:3]))
                    other_values.append(found[3])
                    has_begun = True
            if other_bounds:
                bounds = np.hstack([bounds, np.array(other_bounds, np.int64).T])
                with np.errstate(over="ignore"):
                    values = np.concatenate([values, other_values], dtype=np.float32)
            lines_before, has_begun = lines_before + lines, has_begun or bool(codes)
            yield Intervals(list(codes), bounds[0], bounds[1], bounds[2], values)
