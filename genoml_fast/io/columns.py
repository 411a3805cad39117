"""Tables as plain arrays, between the kernels and a polars frame or a file."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache, reduce
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.errors import InputError

if TYPE_CHECKING:
    import polars as pl

Escape = Callable[[str], str]


class Labels:
    """The strings of a coded column, converted once however many tables use them."""

    def __init__(self, values: Sequence[str]) -> None:
        self.values = values
        self._converted: dict[Escape | None, _native.Labels] = {}

    def native(self, escape: Escape | None = None) -> _native.Labels:
        if escape not in self._converted:
            values = self.values if escape is None else list(map(escape, self.values))
            self._converted[escape] = _native.Labels(values)
        return self._converted[escape]


class Column(NamedTuple):
    """Numbers or fixed-width bytes; or, with labels, uint32 codes into them."""

    values: NDArray[Any]
    labels: Labels | None = None


Columns = dict[str, Column]


def text_column(strings: Sequence[str]) -> Column:
    return Column(np.arange(len(strings), dtype=np.uint32), Labels(strings))


def columns_of(rows: Sequence[dict[str, Any]]) -> Columns:
    """From at least one row of text and numbers."""
    lists = {name: [row[name] for row in rows] for name in rows[0]}
    return {
        name: text_column(own) if isinstance(own[0], str) else Column(np.array(own))
        for name, own in lists.items()
    }


def row_count(columns: Columns) -> int:
    return len(next(iter(columns.values())).values)


def take_rows(columns: Columns, rows: slice | NDArray[Any]) -> Columns:
    return {name: Column(values[rows], labels) for name, (values, labels) in columns.items()}


def native_columns(columns: Columns) -> list[tuple[str, NDArray[Any], _native.Labels | None]]:
    return [
        (name, values, labels.native() if labels else None)
        for name, (values, labels) in columns.items()
    ]


@cache
def _polars() -> ModuleType:
    """Imported late: it takes longer than the command needs to scan a small file."""
    import polars

    return polars


class _ArrowBatch:
    def __init__(self, capsules: tuple[object, object]) -> None:
        self._capsules = capsules

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._capsules


def to_frame(columns: Columns, threads: int = 1) -> pl.DataFrame:
    # Through Arrow, polars copies nothing and leaves its thread pool alone, which a fork breaks.
    capsules = _native.arrow_capsules(native_columns(columns), row_count(columns), threads)
    frame: pl.DataFrame = _polars().DataFrame(_ArrowBatch(capsules))
    return frame


def stack_frames(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """`polars.concat` without the thread pool."""
    return reduce(lambda above, below: above.vstack(below, in_place=True), frames)


def as_polars(frame: Any) -> pl.DataFrame:
    """A polars frame from that or a pandas one."""
    if not hasattr(frame, "columns"):
        raise InputError(f"expected a polars or pandas frame, not {type(frame).__name__}")
    if not isinstance(frame, _polars().DataFrame):
        plain = frame.astype(object).where(frame.notna(), None)
        frame = _polars().DataFrame({str(name): plain[name].tolist() for name in frame.columns})
    return cast("pl.DataFrame", frame)


def from_frame(frame: pl.DataFrame) -> Columns:
    """For writing as text. Whole numbers keep every digit, and what is no number becomes text."""
    pl = _polars()
    columns = {}
    for series in frame:
        if series.dtype.is_float():
            values = series.to_numpy().astype(float)
            known = values[~np.isnan(values)]
            if not ((known == known.round()) & (abs(known) < 2**53)).all() or not known.size:
                columns[series.name] = Column(values)
                continue
            series = series.fill_nan(None).cast(pl.Int64)
        if series.dtype.is_integer() and series.dtype != pl.UInt64 and not series.has_nulls():
            columns[series.name] = Column(series.to_numpy().astype(np.int64))
        elif series.dtype.is_nested():
            raise InputError(f"the column {series.name!r} is nested, which text cannot hold")
        else:
            strings = series.cast(pl.String).fill_null("")
            labels = strings.unique()
            codes = strings.cast(pl.Enum(labels)).to_physical().to_numpy()
            columns[series.name] = Column(codes.astype(np.uint32), Labels(labels.to_list()))
    return columns
