"""Two columns of names, such as a graph's edges or genes' annotations, from a file or a frame."""

import re
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from genoml_fast.errors import InputError, quoted
from genoml_fast.io.files import format_error, read_lines
from genoml_fast.io.matrices import GAPS, Table
from genoml_fast.labels import named

Column = str | int
Headings = tuple[re.Pattern[str], re.Pattern[str]]

_GENE_HEADING = re.compile(
    r"a|b|u|v|from|to|source|target|bait|prey|tf|regulator"
    r"|(gene|protein|orf|node|interactor)[ _.]?(id|name|symbol)?[ _.]?[ab12]?",
    re.IGNORECASE,
)
_TERM_HEADING = re.compile(
    r"(go|term|go.term|complex|domain|pfam|pathway|annotation|function)([ _.]?(id|name))?",
    re.IGNORECASE,
)
EDGE_HEADINGS = _GENE_HEADING, _GENE_HEADING
ANNOTATION_HEADINGS = _GENE_HEADING, _TERM_HEADING


class Links:
    """The rows of a table that meet `where`, and the two names that each of them links.

    `columns` are headings, or positions, which mean that a file has no header. Without them, the
    first headings that look like the `usual` ones are taken.
    """

    def __init__(
        self,
        source: Any,
        columns: Sequence[Column] | None,
        where: Mapping[Column, Any] | None,
        usual: Headings,
    ) -> None:
        if columns is not None and (isinstance(columns, str) or len(columns) != 2):
            raise InputError(f"columns must be two headings or positions, not {columns!r}")
        if where is not None and not isinstance(where, Mapping):
            raise InputError(
                f'where must be a dict, as in {{"network": "physical"}}, not {where!r}'
            )
        self._path = source if isinstance(source, str | PathLike) else None
        if self._path is None:
            self._header, self._rows = _rows_in_memory(source)
            columns = columns or self._usual_columns(usual)
        else:
            table = Table(self._path, read_lines(self._path))
            self._header = table.header
            self._rows = {line[0]: row for line in table.lines if (row := table.cells(*line))}
            columns = columns or self._usual_columns(usual)
            is_heading = all(any(own.fullmatch(name) for own in usual) for name in self._header[:2])
            if all(isinstance(column, int) for column in columns) and not (
                is_heading and self._is_unique(self._header[:2])
            ):
                self._rows = {table.header_line: table.header, **self._rows}
        for column, value in (where or {}).items():
            self._keep(column, str(value))
        self.first, self.second = map(self._names, columns)

    def cells(self, column: Column) -> dict[int, str]:
        """By the number of the line or row."""
        if isinstance(column, int) and 0 <= column < len(self._header):
            place = column
        elif column in self._header:
            place = self._header.index(str(column))
        else:
            raise self.error(f"there is no column {column!r} among {named(self._header, 8)}")
        return {number: row[place] for number, row in self._rows.items()}

    def error(self, problem: str, number: int | None = None) -> InputError:
        if self._path:
            return format_error(self._path, problem, number)
        return InputError(f"row {number}: {problem}" if number else problem)

    def _is_unique(self, first_row: list[str]) -> bool:
        """A name that recurs below the first line shows that this line is data too."""
        return {name for row in self._rows.values() for name in row[:2]}.isdisjoint(first_row)

    def _usual_columns(self, usual: Headings) -> Sequence[Column]:
        found: list[str] = []
        for pattern in usual:
            fitting = [own for own in self._header if pattern.fullmatch(own) and own not in found]
            found += fitting[:1]
        if len(found) == 2:
            return found
        if len(self._header) == 2 and not (self._path and self._is_unique(self._header)):
            return 0, 1
        raise self.error(
            f"cannot tell which two of {named(self._header, 8)} hold the names; give their "
            "headings as columns=, or their positions, such as (0, 1), if there is no header"
        )

    def _keep(self, column: Column, value: str) -> None:
        cells = self.cells(column)
        self._rows = {at: row for at, row in self._rows.items() if cells[at] == value}
        if not self._rows:
            present = named(dict.fromkeys(cells.values()))
            raise self.error(f"no row has {quoted(value)} under {column!r}, which has {present}")

    def _names(self, column: Column) -> list[str]:
        cells = self.cells(column)
        for number, name in cells.items():
            if name.lower() in GAPS:
                raise self.error(f"expected a name under {column!r}, not {quoted(name)}", number)
        return list(cells.values())


def _rows_in_memory(source: Any) -> tuple[list[str], dict[int, list[str]]]:
    if hasattr(source, "columns"):
        header = list(map(str, source.columns))
        rows = list(zip(*(source[column] for column in source.columns), strict=True))
    elif hasattr(source, "__iter__") and not isinstance(source, Mapping):
        rows = list(source)
        if any(isinstance(row, str) or not hasattr(row, "__len__") for row in rows):
            raise InputError("each row must be a pair of names")
        header = list(map(str, range(len(rows[0])))) if rows else []
    else:
        raise InputError(f"expected a path, a frame or pairs of names, not {type(source).__name__}")
    if len({len(row) for row in rows}) != 1:
        raise InputError("expected at least one row, and rows of one length")
    texts = (["" if cell is None else str(cell).strip() for cell in row] for row in rows)
    return header, dict(enumerate(texts, 1))
