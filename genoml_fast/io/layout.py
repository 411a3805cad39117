"""How a table is laid out in a file, and the layouts that are text."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO, NamedTuple

from genoml_fast import _native
from genoml_fast.io.columns import Column, Columns, Escape, row_count

Settings = Mapping[str, Any]
Write = Callable[[Columns], None]

_FORMULA = re.compile(r"[=@\t\r]|[-+].", re.DOTALL)
_BREAKS = re.compile(r"[\t\r\n]")


class Layout:
    def writer(
        self, file: BinaryIO, settings: Settings, threads: int
    ) -> AbstractContextManager[Write]:
        """Gives a function to call with each chunk, at least once."""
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

    @contextmanager
    def writer(self, file: BinaryIO, settings: Settings, threads: int) -> Iterator[Write]:
        text, has_header = _native.RowText(), False

        def write(columns: Columns) -> None:
            nonlocal has_header
            if not has_header:
                file.write(self.header(list(columns), settings).encode())
                has_header = True
            fields = list(map(self._for_core, self.fields(columns)))
            text.write(fields, row_count(columns), threads, file.write)

        yield write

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
