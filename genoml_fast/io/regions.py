"""Regions of a genome, from BED, narrowPeak or a table."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genoml_fast.errors import InputError, quoted
from genoml_fast.io.files import FilePath, format_error, name_of, read_rows

# R writes 100000 as 1e+05, which is exact. A spreadsheet's 1.23457E+08 has lost digits.
_WHOLE_NUMBER = re.compile(r"\d{1,15}(\.0*)?|\d(\.\d{1,2})?e\+0[4-9]", re.ASCII)
_MOST_TITLE_LINES = 20
_BED_COLUMNS = ("chrom", "start", "end", "name", "score", "strand")


@dataclass(frozen=True, eq=False, repr=False)
class Regions:
    """Intervals, 0-based and half-open. Make them with `read_regions`."""

    chroms: list[str]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    names: list[str]
    minus: NDArray[np.bool_]
    origin: str = "regions"
    clip: bool = False

    def __len__(self) -> int:
        return len(self.chroms)

    def __repr__(self) -> str:
        return f"<Regions: {len(self)} from {self.origin}>"


RegionsLike = Regions | FilePath | Iterable[Any]


def read_regions(regions: RegionsLike, *, clip: bool = False) -> Regions:
    """Read BED or narrowPeak, a table with chrom, start and end, or rows in BED's order.

    A region that does not fit the genome is an error. With `clip` it is cut to what does fit,
    which may be nothing, and keeps its row.
    """
    if isinstance(regions, Regions):
        return Regions(**{**vars(regions), "clip": clip or regions.clip})
    if isinstance(regions, str | os.PathLike):
        origin, unit, rows = name_of(regions), "line", _bed_rows(regions)
    else:
        origin, unit, rows = "regions", "row", _table_rows(regions)

    chroms, starts, ends, names, minus = [], [], [], [], []
    for number, fields in rows:
        try:
            chrom, start, end = parse_interval(fields)
            strand = fields[5] if len(fields) > 5 else "."
            if strand not in ("+", "-", ".", "*", "") and not is_number(strand):
                raise ValueError(f"expected the strand as +, - or ., but found {quoted(strand)}")
        except ValueError as error:
            raise InputError(f"{origin}, {unit} {number}: {error}") from None
        has_name = len(fields) > 3 and fields[3] not in (".", "")
        chroms.append(chrom)
        starts.append(start)
        ends.append(end)
        names.append(fields[3] if has_name else f"{chrom}:{start}-{end}")
        minus.append(strand == "-")
    coordinates = np.array([starts, ends], np.int64)
    return Regions(
        chroms, coordinates[0], coordinates[1], names, np.array(minus, bool), origin, clip
    )


def parse_coordinate(text: str) -> int:
    if text.isdecimal() and len(text) <= 15:
        return int(text)
    if not _WHOLE_NUMBER.fullmatch(text):
        raise ValueError(f"expected a coordinate in plain digits, but found {quoted(text)}")
    return int(float(text))


def parse_interval(fields: Sequence[str]) -> tuple[str, int, int]:
    if len(fields) < 3:
        raise ValueError(f"expected chrom, start and end, but found {quoted(' '.join(fields))}")
    start, end = parse_coordinate(fields[1]), parse_coordinate(fields[2])
    if start > end:
        raise ValueError(f"the start {start} is after the end {end}")
    return fields[0], start, end


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def is_remark(fields: Sequence[str]) -> bool:
    """Whether a row of one of UCSC's formats is a comment or a display setting."""
    return fields[0].startswith("#") or fields[0].partition(" ")[0] in ("track", "browser")


def is_title(fields: Sequence[str], number: int) -> bool:
    """Whether a row before the first interval is a title or header, and not a damaged interval."""
    has_coordinate = any(field.lstrip("-")[:1].isdecimal() for field in fields[1:3])
    has_words = any(field.isalpha() for field in fields[1:3])
    return number <= _MOST_TITLE_LINES and (
        not has_coordinate or (has_words and fields[0].isalpha())
    )


def _bed_rows(path: FilePath) -> Iterator[tuple[int, Sequence[str]]]:
    order: list[int | None] | None = None
    width = titles = 0
    for number, fields in read_rows(path):
        if is_remark(fields):
            continue
        if not width and is_title(fields, titles := titles + 1):
            header = [field.lower() for field in fields]
            if header[1:3] == ["start", "end"]:
                order = [header.index(c) if c in header else None for c in _BED_COLUMNS[3:]]
            continue
        if len(fields) < width:
            problem = f"expected {width} columns as above, but found {len(fields)}"
            raise format_error(path, f"{problem}; is the file truncated?", number)
        width = width or min(len(fields), len(_BED_COLUMNS))
        if order:
            fields[3:] = ["." if at is None or at >= len(fields) else fields[at] for at in order]
        yield number, fields
    if not width:
        raise format_error(path, "expected BED (chrom, start, end), but found no region")


def _table_rows(table: Any) -> Iterator[tuple[int, Sequence[str]]]:
    if hasattr(table, "columns") or isinstance(table, dict):
        present = list(getattr(table, "columns", table))
        if not set(_BED_COLUMNS[:3]) <= set(present):
            raise InputError(f"regions need the columns chrom, start and end, but have {present}")
        absent = ["."] * len(table["chrom"])
        table = zip(*(table[c] if c in present else absent for c in _BED_COLUMNS), strict=True)
    for number, row in enumerate(table):
        fields = [row] if isinstance(row, str | int) else row
        yield number, ["" if field is None or field != field else str(field) for field in fields]
