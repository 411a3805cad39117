"""Regions of a genome, from BED, narrowPeak or a table."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genoml_fast.errors import InputError, quoted
from genoml_fast.io.files import FilePath, format_error, name_of
from genoml_fast.io.rows import (
    MOST_TITLE_LINES,
    is_interval,
    is_number,
    is_remark,
    is_title,
    parse_interval,
    read_blocks,
)

_Rows = Iterator[tuple[int, Sequence[str]]]

# BED's six columns, and the length of a region, with what headers call them.
_SPELLINGS = (
    ("chrom", "chr", "chromosome", "contig", "seqnames"),
    ("start", "chromstart"),
    ("end", "chromend", "stop"),
    ("name",),
    ("score",),
    ("strand",),
    ("width", "length"),
)
_MINUS = ("-", "-1", "-1.0")


@dataclass(frozen=True, eq=False, repr=False)
class Regions:
    """Intervals, 0-based and half-open. Make them with `read_regions`."""

    chroms: list[str]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    given_names: list[str]  # empty or a dot where there is none
    minus: NDArray[np.bool_]
    origin: str = "regions"
    clip: bool = False

    @cached_property
    def names(self) -> list[str]:
        """As given, or else the place."""
        rows = zip(
            self.given_names, self.chroms, self.starts.tolist(), self.ends.tolist(), strict=True
        )
        return [f"{c}:{start}-{end}" if name in (".", "") else name for name, c, start, end in rows]

    def __len__(self) -> int:
        return len(self.chroms)

    def __repr__(self) -> str:
        return f"<Regions: {len(self)} from {self.origin}>"

    def take(self, chosen: NDArray[np.bool_]) -> "Regions":
        chroms, names = (list(compress(own, chosen)) for own in (self.chroms, self.given_names))
        arrays = {name: getattr(self, name)[chosen] for name in ("starts", "ends", "minus")}
        return replace(self, chroms=chroms, given_names=names, **arrays)

    def merged(self) -> "Regions":
        """What the regions cover, sorted within each chromosome, without names or strands."""
        ranks = {chrom: rank for rank, chrom in enumerate(dict.fromkeys(self.chroms))}
        rows = zip(self.chroms, self.starts.tolist(), self.ends.tolist(), strict=True)
        joined: list[list[Any]] = []
        for chrom, start, end in sorted(rows, key=lambda row: (ranks[row[0]], row[1])):
            if joined and joined[-1][0] == chrom and start <= joined[-1][2]:
                joined[-1][2] = max(joined[-1][2], end)
            else:
                joined.append([chrom, start, end])
        return replace(read_regions(joined, clip=self.clip), origin=self.origin)


RegionsLike = Regions | FilePath | Iterable[Any]


def read_regions(regions: RegionsLike, *, clip: bool = False) -> Regions:
    """Read BED or narrowPeak, a table with chrom, start and end, or rows in BED's order.

    A region that does not fit the genome is an error. With `clip` it is cut to what does fit,
    which may be nothing, and keeps its row.
    """
    if isinstance(regions, Regions):
        return replace(regions, clip=clip or regions.clip)
    if not isinstance(regions, str | os.PathLike):
        return _parsed(*_table_rows(regions), "regions", "row", clip)
    blocks, origin = read_blocks(regions), name_of(regions)
    # Rows are drawn from further blocks only until the first region is found.
    current: _Rows = iter(())

    def leading_rows() -> _Rows:
        nonlocal current
        for block in blocks:
            current = block.rows()
            for row in current:  # noqa: UP028 (`yield from` would close it)
                yield row

    header, above = _file_rows(regions, leading_rows())
    width = min(len(above[0][1]), 6)
    rows = _complete_rows(regions, chain(above, current), width)
    parts = [_parsed(header, rows, origin, "line", clip)]
    for block in blocks:
        plain = None if header else _plain_regions(block.columns(), width)
        rows = _complete_rows(regions, block.rows(), width)
        parts.append(plain or _parsed(header, rows, origin, "line", clip))
    chroms, names = (
        list(chain.from_iterable(getattr(part, name) for part in parts))
        for name in ("chroms", "given_names")
    )
    starts, ends, minus = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("starts", "ends", "minus")
    )
    return Regions(chroms, starts, ends, names, minus, origin, clip)


def _plain_regions(columns: list[list[str]], width: int) -> Regions | None:
    """None unless there is nothing for `_parsed` to tidy or refuse."""
    if len(columns) < max(3, width):
        return None
    chroms, firsts, lasts, *rest = columns
    numbers, strands = firsts + lasts, rest[2] if len(rest) > 2 else ["."] * len(chroms)
    is_plain = "".join(numbers).encode().isdigit() and all(numbers) and max(map(len, numbers)) <= 15
    if not is_plain or not {*strands} <= {"+", "-", "."}:
        return None
    starts, ends = np.fromstring(" ".join(numbers), np.int64, sep=" ").reshape(2, -1)
    chroms, names = list(map(sys.intern, chroms)), rest[0] if rest else [""] * len(chroms)
    minus = np.frombuffer("".join(strands).encode(), "S1") == b"-"
    return Regions(chroms, starts, ends, names, minus) if (starts <= ends).all() else None


def _parsed(header: "_Header | None", rows: _Rows, origin: str, unit: str, clip: bool) -> Regions:
    chroms, starts, ends, names, minus = [], [], [], [], []
    for number, fields in rows:
        try:
            fields = header.as_bed(fields) if header else fields
            chrom, start, end = parse_interval(fields, signed_start=clip)
            strand = fields[5] if len(fields) > 5 else "."
            if strand not in ("+", "-", ".", "*", "") and not is_number(strand):
                raise ValueError(f"expected the strand as +, - or ., but found {quoted(strand)}")
        except ValueError as error:
            raise InputError(f"{origin}, {unit} {number}: {error}") from None
        chroms.append(chrom)
        starts.append(start)
        ends.append(end)
        names.append(fields[3] if len(fields) > 3 else "")
        minus.append(strand in _MINUS)
    bounds = np.array([starts, ends], np.int64)
    return Regions(chroms, bounds[0], bounds[1], names, np.array(minus, bool), origin, clip)


class _Header:
    """Finds BED's columns by name, in any order."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = [name.lower().lstrip("# ") for name in names]
        self._places = [
            next((self.names.index(name) for name in spellings if name in self.names), None)
            for spellings in _SPELLINGS
        ]
        if self._places[:3] == [None, 1, 2]:
            self._places[0] = 0
        self.has_bounds = None not in self._places[1:3]
        self.is_complete = None not in self._places[:3]

    def as_bed(self, row: Sequence[str]) -> Sequence[str]:
        # One more than the header has are R's row names, which shift every column.
        if len(row) < len(self.names) or len(row) == len(self.names) + 1:
            raise ValueError(
                f"the header has {len(self.names)} columns, but this row has {len(row)}"
            )
        if len(row) > len(self.names) and self._places[:3] == [0, 1, 2] and len(self.names) == 3:
            return row  # BED under a header that names only its first columns
        *fields, length = ("." if place is None else row[place] for place in self._places)
        # Bioconductor and MACS count from 1, which shows in a length that includes both ends.
        if length != "." and is_interval(fields):
            _, start, end = parse_interval(fields)
            if is_number(length) and float(length) == end - start + 1 and start > 0:
                fields[1] = str(start - 1)
        elif length == "." and "seqnames" in self.names:
            raise ValueError(
                "a table with seqnames may count from 1; keep its width column, or save it as BED"
            )
        return fields


def _file_rows(
    path: FilePath, rows: _Rows
) -> tuple[_Header | None, list[tuple[int, Sequence[str]]]]:
    """The header, and the rows of regions that were drawn to find it."""
    header = None
    above: list[tuple[int, Sequence[str]]] = []  # since the header
    for number, fields in rows:
        if (candidate := _Header(fields)).has_bounds and (
            candidate.is_complete or not is_remark(fields)
        ):
            if not candidate.is_complete:
                raise format_error(path, "the header has start and end, but no chrom", number)
            header, above = candidate, []
        elif not is_remark(fields):
            above.append((number, fields))
            if header or is_interval(fields) or len(above) > MOST_TITLE_LINES:
                break
    # Without a header below it, a row that may be a damaged interval must not pass for a title.
    while above and not header and is_title(above[0][1]):
        del above[0]
    if not above:
        raise format_error(path, "expected BED (chrom, start, end), but found no region")
    return header, above


def _complete_rows(path: FilePath, rows: _Rows, width: int) -> _Rows:
    for number, fields in rows:
        if not is_remark(fields):
            if len(fields) < width:
                problem = f"expected {width} columns as above, but found {len(fields)}"
                raise format_error(path, f"{problem}; is the file truncated?", number)
            yield number, fields


def _table_rows(table: Any) -> tuple[_Header | None, _Rows]:
    header = None
    if hasattr(table, "columns") or isinstance(table, dict):
        names = list(getattr(table, "columns", table))
        header = _Header(list(map(str, names)))
        if not header.is_complete:
            raise InputError(f"regions need the columns chrom, start and end, but have {names}")
        table = zip(*(table[name] for name in names), strict=True)
    if not isinstance(table, Iterable):
        raise InputError(f"expected regions as a path, table or list, not {type(table).__name__}")
    return header, enumerate(map(_as_text, table))


def _as_text(row: Any) -> list[str]:
    if isinstance(row, str) or not isinstance(row, Iterable):
        raise InputError(f"expected each region as (chrom, start, end), but found {row!r}")
    return ["" if text in ("None", "nan", "<NA>") else text for text in map(str, row)]
