"""Rows and fields of the tabular text formats, however they were saved."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from genoml_fast.errors import quoted
from genoml_fast.io.files import FilePath, open_text, plain_spaces, read_lines

MOST_TITLE_LINES = 50
FIRST_BLOCK_LINES = 1000

_BLOCK_LETTERS = 1 << 16

# R writes 100000 as 1e+05, which is exact. A spreadsheet's 1.23457E+08 has lost digits.
_WHOLE_NUMBER = re.compile(r"\d{1,15}(\.0?)?|\d(\.\d{1,2})?e\+0[4-9]", re.ASCII)
MISSING = ("na", "n/a", "nan", "null", "none", ".")
_CHROMOSOME = re.compile(r"(chr)?(\d+[LR]?|[XYM])", re.IGNORECASE)
_TWO_NUMBERS = re.compile(r"(^|[\s,;:])\d+[\s,;-]+\d+($|[\s,;])")


def read_rows(path: FilePath) -> Iterator[tuple[int, list[str]]]:
    """Numbered rows that are not empty."""
    return _split_lines(read_lines(path))


def _split_lines(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, list[str]]]:
    for number, line in lines:
        if any(fields := split_row(line)):
            yield number, fields


class Block(NamedTuple):
    """Whole lines of a file, for readers that take plain ones a column at a time."""

    first_number: int
    text: str

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """As `read_rows`."""
        return _split_lines(enumerate(plain_spaces(self.text).split("\n"), self.first_number))

    def columns(self) -> list[list[str]]:
        """None at all, unless the lines have equally many tabs and nothing to tidy or skip."""
        width = self.text.partition("\n")[0].count("\t") + 1
        if width == 1 or any(
            mark in self.text for mark in (" ", "\xa0", '"', "#", "track", "browser")
        ):
            return []
        fields = self.text.replace("\n", "\t\n\t").split("\t")[:-1]
        if not self.text.endswith("\n") or fields[width :: width + 1] != ["\n"] * self.text.count(
            "\n"
        ):
            return []
        return [fields[at :: width + 1] for at in range(width)]


def read_blocks(path: FilePath) -> Iterator[Block]:
    """The first has room for any titles and header."""
    with open_text(path) as text:
        number, lines = 1, "".join(islice(iter(text.readline, ""), FIRST_BLOCK_LINES))
        while lines:
            yield Block(number, lines)
            number, lines = number + lines.count("\n"), text.read(_BLOCK_LETTERS) + text.readline()


def split_row(line: str) -> list[str]:
    """At tabs, commas, semicolons or else spaces."""
    if "\t" in line:
        fields = line.split("\t")
    else:
        fields = line.split()
        # In each format, a row that is separated by spaces has a number second.
        if ("," in line or ";" in line) and not (len(fields) > 1 and is_number(fields[1])):
            separator = max(";,", key=line.count)
            fields = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
    return [field.strip(' "') for field in fields] if '"' in line or " " in line else fields


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def parse_coordinate(text: str) -> int:
    if text.isdecimal() and len(text) <= 15:
        return int(text)
    if not _WHOLE_NUMBER.fullmatch(text):
        raise ValueError(f"expected a coordinate in plain digits, but found {quoted(text)}")
    return int(float(text))


def parse_interval(fields: Sequence[str], signed_start: bool = False) -> tuple[str, int, int]:
    if len(fields) < 3:
        raise ValueError(f"expected chrom, start and end, but found {quoted(' '.join(fields))}")
    is_negative = signed_start and fields[1].startswith("-")
    start = -parse_coordinate(fields[1][1:]) if is_negative else parse_coordinate(fields[1])
    end = parse_coordinate(fields[2])
    if start > end:
        raise ValueError(f"the start {start} is after the end {end}")
    return fields[0], start, end


def is_interval(fields: Sequence[str]) -> bool:
    return len(fields) >= 3 and all(map(_WHOLE_NUMBER.fullmatch, fields[1:3]))


def is_remark(fields: Sequence[str]) -> bool:
    """Whether a row of one of UCSC's formats is a comment or a display setting."""
    return fields[0].startswith("#") or fields[0].partition(" ")[0] in ("track", "browser")


def may_be_heading(fields: Sequence[str], numbers: slice) -> bool:
    """Whether a row above the first of its table cannot be that, with its numbers damaged."""
    is_number_like = (own[:1].isdecimal() or own.lower() in MISSING for own in fields[numbers])
    return not any(is_number_like) and not _CHROMOSOME.fullmatch(fields[0])


def is_title(fields: Sequence[str]) -> bool:
    """Whether a row above the first interval is only words, and cannot be a damaged interval."""
    coordinates = fields[1:3]
    return not (
        any(field.lstrip("-")[:1].isdecimal() or field.lower() in MISSING for field in coordinates)
        or _TWO_NUMBERS.search(" ".join(fields))
    )
