"""How a table is laid out in a file, and the layouts that are text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any, NamedTuple

from genoml_fast import _native
from genoml_fast.io.columns import Column, Columns, Escape, row_count

Settings = Mapping[str, Any]
Pieces = Iterator[Sequence[bytes | memoryview]]
"""A file's bytes in groups. A group stays valid until the one after the next is asked for."""

_FORMULA = re.compile(r"[=@\t\r]|[-+].", re.DOTALL)
_BREAKS = re.compile(r"[\t\r\n]")


class Layout:
    def pieces(self, chunks: Iterator[Columns], settings: Settings, threads: int) -> Pieces:
        raise NotImplementedError


class Field(NamedTuple):
    """One value in a row, and the text that follows it."""

    column: Column
    suffix: str = "\t"
    addend: int = 0
    digits: int = 6
    as_bed_score: bool = False
    escape: Escape | None = None  # in place of the layout's


class TextLayout(Layout):
    """A header, and the fields of each row."""

    def header(self, names: list[str], settings: Settings) -> str:
        return ""

    def fields(self, columns: Columns) -> list[Field]:
        raise NotImplementedError

    def escape(self, text: str) -> str:
        return _BREAKS.sub(" ", text)

    def pieces(self, chunks: Iterator[Columns], settings: Settings, threads: int) -> Pieces:
        texts = cycle([_native.RowText(), _native.RowText()])
        for index, columns in enumerate(chunks):
            if index == 0:
                yield [self.header(list(columns), settings).encode()]
            fields = list(map(self._for_core, self.fields(columns)))
            yield next(texts).format(fields, row_count(columns), threads)

    def _for_core(self, field: Field) -> tuple[Any, _native.Labels | None, str, int, int, bool]:
        values, labels = field.column
        escaped = labels.native(field.escape or self.escape) if labels else None
        return values, escaped, field.suffix, field.addend, field.digits, field.as_bed_score


@dataclass(frozen=True)
class Delimited(TextLayout):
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
