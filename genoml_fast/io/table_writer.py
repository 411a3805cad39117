"""The one table writer: a stream of column chunks to delimited text or Parquet."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, BinaryIO, NamedTuple

from genoml_fast import _native
from genoml_fast.errors import InputError, check_choice
from genoml_fast.io.columns import Column, Columns, Escape, row_count, take_rows
from genoml_fast.io.files import FilePath, open_output, without_compression
from genoml_fast.io.parquet import write_parquet

Settings = Mapping[str, Any]

_VALUES_AT_ONCE = 1 << 22
_FORMULA = re.compile(r"[=@\t\r]|[-+].", re.DOTALL)
_BREAKS = re.compile(r"[\t\r\n]")


class Field(NamedTuple):
    """One value in a row, and the text that follows it."""

    column: Column
    suffix: str = "\t"
    addend: int = 0
    digits: int = 6
    as_bed_score: bool = False
    escape: Escape | None = None  # in place of the layout's


class Layout:
    """A text format, as a header and the fields of each row."""

    def header(self, names: list[str], settings: Settings) -> str:
        return ""

    def fields(self, columns: Columns) -> list[Field]:
        raise NotImplementedError

    def escape(self, text: str) -> str:
        return _BREAKS.sub(" ", text)


@dataclass(frozen=True)
class Delimited(Layout):
    separator: str

    def header(self, names: list[str], settings: Settings) -> str:
        return self.separator.join(map(self.escape, names)) + "\n"

    def fields(self, columns: Columns) -> list[Field]:
        *inner, last = columns.values()
        return [*(Field(column, self.separator) for column in inner), Field(last, "\n")]

    def escape(self, text: str) -> str:
        # CSV opens in a spreadsheet, which would run a name that looks like a formula.
        if self.separator == "," and _FORMULA.match(text):
            text = "'" + text
        if self.separator in text or '"' in text or "\n" in text or "\r" in text:
            return '"' + text.replace('"', '""') + '"'
        return text


TABLE_FORMATS: dict[str, Layout | None] = {
    "tsv": Delimited("\t"),
    "csv": Delimited(","),
    "parquet": None,
}
_SUFFIX_FORMATS = {"": "tsv", "txt": "tsv", "tab": "tsv", "gff": "gff3", "pq": "parquet"}


def choose_format(path: FilePath, name: str | None, formats: Mapping[str, object]) -> str:
    """The format that `name` gives, or else the path's extension."""
    if name is not None:
        check_choice("the format", name, formats)
        return name
    suffix = without_compression(path).suffix.lower().lstrip(".")
    name = _SUFFIX_FORMATS.get(suffix, suffix)
    if name not in formats:
        raise InputError(
            f"{os.fspath(path)}: cannot tell the format from .{suffix}; "
            f"use one of {', '.join(formats)} as the extension or as the format"
        )
    return name


def write_table(
    chunks: Iterable[Columns],
    path: FilePath,
    layout: Layout | None,
    settings: Settings,
    threads: int,
) -> int:
    """Write text in a layout, or Parquet for none, and return the number of rows.

    There must be at least one chunk, even if it has no rows, to give the columns.
    """
    rows = 0

    def in_slices() -> Iterator[Columns]:
        nonlocal rows
        for chunk in chunks:
            rows += row_count(chunk)
            step = max(1, _VALUES_AT_ONCE // len(chunk))
            for begin in range(0, max(1, row_count(chunk)), step):
                yield take_rows(chunk, slice(begin, begin + step))

    with open_output(path) as file:
        if layout is None:
            write_parquet(in_slices(), file, settings, threads)
        else:
            _write_text(in_slices(), file, layout, settings, threads)
    return rows


def _write_text(
    chunks: Iterator[Columns], file: BinaryIO, layout: Layout, settings: Settings, threads: int
) -> None:
    # One text is written while the other is filled.
    filling, writing = _native.RowText(), _native.RowText()
    written: Future[None] | None = None
    with ThreadPoolExecutor(1) as writer:
        for index, columns in enumerate(chunks):
            if index == 0:
                file.write(layout.header(list(columns), settings).encode())
            fields = [
                (values, labels and labels.native(escape or layout.escape), *options)
                for (values, labels), *options, escape in layout.fields(columns)
            ]
            filling.format(fields, row_count(columns), threads)  # type: ignore[arg-type]
            if threads == 1:
                filling.write_to(file.write)
                continue
            if written:
                written.result()
            filling, writing = writing, filling
            written = writer.submit(writing.write_to, file.write)
        if written:
            written.result()
