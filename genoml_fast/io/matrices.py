"""Matrices of numbers with named rows and columns, as R, Python or a spreadsheet saved them."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, compress, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genoml_fast._numbers import split_numbers
from genoml_fast.errors import quoted
from genoml_fast.io.files import FilePath, format_error, name_of
from genoml_fast.io.rows import MISSING, MOST_TITLE_LINES
from genoml_fast.memory import check_fits

Lines = Iterator[tuple[int, str]]

GAPS = {*MISSING, "", "#n/a", "<na>", "-", "?"}

_SAMPLED_ROWS = 200
_VALUES_PER_BLOCK = 1 << 20
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_BLANK = re.compile(r'[\s,;"]*')
_OPEN_QUOTE = re.compile(r'(^|[\t,;])"([^"]|"")*+$')
_ID_HEADING = re.compile(
    r"^$|gene|orf|probe|sample|name|symbol|entrez|unnamed|(\b|_)id(\b|_)", re.IGNORECASE
)
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
# Columns of featureCounts, cBioPortal and GCT that describe a gene, though they may be numbers.
_NOT_VALUES = re.compile(
    r"chr|start|end|(gene.?)?length|strand|entrez.*|gene.?id|description", re.IGNORECASE
)


class Matrix(NamedTuple):
    values: NDArray[np.float64]
    rows: list[str]
    columns: list[str]
    corner: str  # what the header calls the rows
    row_notes: dict[str, list[str]]  # the columns of text
    column_notes: dict[str, list[str]]

    def turned(self) -> "Matrix":
        notes = self.column_notes, self.row_notes
        return Matrix(self.values.T, self.columns, self.rows, self.corner, *notes)


class Table:
    """The separator and header of delimited lines, below any titles; and the lines that follow."""

    def __init__(self, path: FilePath, lines: Lines) -> None:
        self.path = path
        filled = (line for line in _records(lines) if not _BLANK.fullmatch(line[1]))
        leading = list(islice(filled, MOST_TITLE_LINES + _SAMPLED_ROWS))
        if leading and leading[0][1].lower().startswith("sep="):
            del leading[0]
        if len(leading) < 2:
            raise format_error(path, "expected a header and at least one row below it")
        usual = slice(-max(2, len(leading) // 2), None)  # below any titles
        self.separator = _separator([text for _, text in leading[usual]])
        rows = [self.split(*line) for line in leading]
        width = Counter(map(len, reversed(rows[usual]))).most_common(1)[0][0]
        used = max(_used(row) for row in rows if len(row) <= width)  # without empty columns
        # R's write.table leaves out the cell above the names of the rows. Over a single column,
        # only its quotes tell that header from a title.
        is_quoted = leading[0][1][0] == leading[1][1][0] == '"' and self.separator in " \t"
        first = 0 if is_quoted and (len(rows[0]), width) == (1, 2) else _header_row(rows, used)
        if first is None:
            raise format_error(
                path, "expected a header with a name for each column, and rows below it"
            )
        header = ["", *rows[first]] if len(rows[first]) == width - 1 else rows[first]
        self.header_line = leading[first][0]
        self.header = [header[0].lstrip("# "), *header[1 : max(used, _used(header))]]
        self.leading_rows = [row for row in rows[first + 1 :] if not _is_comment(row)]
        self.lines: Lines = chain(leading[first + 1 :], filled)

    def split(self, number: int, line: str) -> list[str]:
        is_spaced = self.separator == " "
        if '"' not in line:
            return line.split() if is_spaced else list(map(str.strip, line.split(self.separator)))
        try:
            reader = csv.reader([line.strip(" ")], delimiter=self.separator, skipinitialspace=True)
            return list(map(str.strip, next(reader)))
        except csv.Error as error:
            raise format_error(self.path, str(error), number) from None

    def cells(self, number: int, line: str) -> list[str] | None:
        """One for each column, or None for a comment."""
        cells, width = self.split(number, line), len(self.header)
        if _is_comment(cells):
            return None
        if len(cells) < width or any(cells[width:]):
            problem = (
                f"the header has {width} columns, but the row of {quoted(cells[0])} has "
                f"{len(cells)}"
            )
            raise format_error(self.path, problem, number)
        return cells[:width]


def _records(lines: Lines) -> Lines:
    """A spreadsheet's cell may hold line breaks, inside quotes."""
    for number, line in lines:
        joined = [(number, line)]
        is_open = line.count('"') % 2 and _OPEN_QUOTE.search(line) and line[0] != "#"
        while is_open and len(joined) < MOST_TITLE_LINES and (more := next(lines, None)):
            joined.append(more)
            is_open = not more[1].count('"') % 2
        yield from joined if is_open else [(number, " ".join(text for _, text in joined))]


def _separator(lines: list[str]) -> str:
    plain = [re.sub(r'"[^"]*"', "", line) for line in lines]
    return next(
        (mark for mark in "\t;,|" if 2 * sum(mark in own for own in plain) > len(plain)), " "
    )


def _used(row: Sequence[str]) -> int:
    return next((len(row) - at for at, cell in enumerate(reversed(row)) if cell), 0)


def _is_comment(row: Sequence[str]) -> bool:
    return row[0].startswith("#") and (row[0][1:2] in " #" or not any(row[1:]))


def _header_row(rows: list[list[str]], width: int) -> int | None:
    places = range(min(MOST_TITLE_LINES, len(rows) - 1))
    return next((at for at in places if _may_be_header(rows[at], rows[at + 1 :], width)), None)


def _may_be_header(row: list[str], below: list[list[str]], width: int) -> bool:
    if below and 2 * len(below[0]) <= width:
        return False
    if len(row) < width and len(below) > 1 and _heads(below[0], below[1]):
        return False
    named = sum(map(bool, row))
    return len(row) >= width - 1 and (2 * named > width or (width == 2 and _used(row) == 2))


def _heads(row: list[str], below: list[str]) -> bool:
    """Whether it has words wherever the row below has numbers."""
    above = [cell for cell, own in zip(row, below, strict=False) if _NUMBER.fullmatch(own)]
    return bool(above) and not any(
        _NUMBER.fullmatch(cell) or cell.lower() in GAPS for cell in above
    )


def read_matrix(path: FilePath, lines: Lines, text_columns: int = 1, text_rows: int = 0) -> Matrix:
    """The first `text_columns` and `text_rows` are notes, as is any column that is mostly words."""
    table = Table(path, lines)
    header, (is_text, key) = table.header, _text_columns(table, text_columns, text_rows)
    if is_text.all():
        raise format_error(
            path, "expected a matrix of numbers, but found only text; are the files swapped?"
        )
    names = np.array(header, object)
    if "" in names[~is_text]:
        raise format_error(
            path, f"column {np.argmax((names == '') & ~is_text) + 1} has no name", table.header_line
        )
    if _is_measured(names[~is_text].tolist()):
        raise format_error(path, "expected a header of names, but found numbers", table.header_line)
    notes = (table.cells(*line) or header for line in islice(table.lines, text_rows))
    column_notes = {cells[0]: list(compress(cells, ~is_text)) for cells in notes}
    values, texts = _Body(table, is_text, key is not None).read()
    titles = names[is_text].tolist()
    if key is None:  # rows without names are observations
        key, titles, texts = (
            0,
            ["sample", *titles],
            [list(map(str, range(1, len(values) + 1))), *texts],
        )
    corner, rows, others = titles.pop(key), texts.pop(key), texts
    if others and _numbers_rows(corner, rows, others[0]):
        corner, rows = titles.pop(0), others.pop(0)
    return Matrix(
        values,
        rows,
        names[~is_text].tolist(),
        corner,
        dict(zip(titles, others, strict=True)),
        column_notes,
    )


def _text_columns(
    table: Table, leading: int, skipped_rows: int
) -> tuple[NDArray[np.bool_], int | None]:
    """Which columns are text, and which of those names the rows: the first, unless it is values."""
    header, sampled = table.header, table.leading_rows[skipped_rows:]
    is_text = np.array([bool(_NOT_VALUES.fullmatch(name)) for name in header])
    for at in range(len(header)):
        is_text[at] |= _is_words([row[at] for row in sampled if at < len(row)])
    naming = [at for at in np.flatnonzero(is_text) if _ID_HEADING.search(header[at])]
    if leading == 1 and not is_text[0] and not _ID_HEADING.search(header[0]):
        if naming:
            return is_text, int(is_text[: naming[0]].sum())
        if _is_measured([row[0] for row in sampled if row[0].lower() not in GAPS]):
            return is_text, None
    is_text[:leading] = True
    return is_text, 0


def _numbers_rows(heading: str, cells: list[str], next_cells: list[str]) -> bool:
    """pandas and R write the numbers of the rows before their names, unless told otherwise."""
    is_count = cells[0] in ("0", "1") and all(map(str.isdecimal, cells))
    return heading in ("", "Unnamed: 0") and is_count and 2 * len(set(next_cells)) > len(cells)


def _is_words(cells: list[str]) -> bool:
    known = [cell for cell in cells if cell.lower() not in GAPS]
    if not known or all(map(_NUMBER.fullmatch, known[:3])):
        return False
    return 2 * sum(
        bool(_NUMBER.fullmatch(re.sub(r"[-\u2212,.' %]|(?i:inf)", "", cell) or "0"))
        for cell in known
    ) < len(known)


def _is_measured(names: list[str]) -> bool:
    """Whole numbers may be ids, but mostly fractions are data."""
    return all(map(_NUMBER.fullmatch, names)) and 2 * sum(
        not own.isdecimal() for own in names
    ) > len(names)


class _Body:
    def __init__(self, table: Table, is_text: NDArray[np.bool_], has_names: bool) -> None:
        self._table, self._is_text, self._has_names = table, is_text, has_names
        self._names = list(compress(table.header, ~is_text))
        self._comma: tuple[int, str] | None = None  # the first number that has one
        self._has_decimal_comma = self._has_point = False

    def read(self) -> tuple[NDArray[np.float64], list[list[str]]]:
        table, blocks, texts = self._table, list[NDArray[np.float64]](), list[list[str]]()
        size, separator = max(1, _VALUES_PER_BLOCK // len(self._names)), ord(table.separator)
        is_text = self._is_text.view(np.uint8)
        for number, line in table.lines:
            if len(texts) == size * len(blocks):
                check_fits(
                    32 * len(texts) * len(self._names),
                    f"reading {name_of(table.path)}",
                    "keep fewer genes",
                )
                blocks.append(np.empty((size, len(self._names))))
            numbers = blocks[-1][len(texts) % size]
            own = (
                None
                if line[0] == "#"
                else split_numbers(line.encode(), separator, is_text, numbers)
            )
            if own is None:
                own = self._tidied(number, line, numbers)
            elif not self._has_point:
                self._has_point = line.count(".") > "".join(own).count(".")
            if own is not None:
                if self._has_names and not any(own[:2]):
                    raise format_error(table.path, "the row has no name", number)
                texts.append(own)
        if not texts:
            raise format_error(table.path, "expected rows of numbers below the header")
        if self._comma and (self._has_point or not self._has_decimal_comma):
            problem = f"the comma in {quoted(self._comma[1])} may mark decimals or thousands"
            raise format_error(
                table.path, f"{problem}; save the numbers as in 1234.5", self._comma[0]
            )
        blocks[-1] = blocks[-1][: len(texts) - size * (len(blocks) - 1)]
        return np.concatenate(blocks), [list(own) for own in zip(*texts, strict=True)]

    def _tidied(self, number: int, line: str, numbers: NDArray[np.float64]) -> list[str] | None:
        if (cells := self._table.cells(number, line)) is None:
            return None
        for at, cell in enumerate(compress(cells, ~self._is_text)):
            cell = cell.replace("\u2212", "-")
            if cell.lower() in GAPS:
                numbers[at] = np.nan
                continue
            if not _NUMBER.fullmatch(cell) or not math.isfinite(
                value := float(cell.replace(",", "."))
            ):
                problem = f"expected a finite number, as in 1234.5, under {quoted(self._names[at])}"
                raise format_error(self._table.path, f"{problem}, but found {quoted(cell)}", number)
            numbers[at] = value
            self._has_point |= "." in cell
            if "," in cell:
                self._comma = self._comma or (number, cell)
                self._has_decimal_comma |= not _THOUSANDS.fullmatch(cell)
        return list(compress(cells, self._is_text))
