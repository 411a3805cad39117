"""The text in a column of a sample table, as classes or as numbers."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, quoted
from genoml_fast.labels import named

# "none" is not among them, as it may be a treatment.
_UNKNOWN = ("na", "n/a", "#n/a", "nan", "<na>", "nat", "null", ".", "?")
# With a leading zero it is an id, and 1,234 could be either of two numbers.
_QUANTITY = re.compile(
    r"(?!-?[1-9]\d{0,2},\d{3}$)[-+]?((0|[1-9]\d{0,14})([.,]\d*)?|\.\d+)(e[-+]?\d\d?)?",
    re.IGNORECASE | re.ASCII,
)


def as_text(values: Iterable[Any]) -> list[str]:
    def text(value: Any) -> str:
        is_whole = isinstance(value, float) and value.is_integer()
        return "" if value is None else str(int(value) if is_whole else value).strip()

    return list(map(text, values))


def known(cells: list[str]) -> list[str]:
    return ["" if cell.lower() in _UNKNOWN else cell for cell in cells]


def words_among(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell and not _QUANTITY.fullmatch(cell)]


def as_numbers(cells: list[str], column: str) -> Floats:
    if words := words_among(cells):
        raise InputError(f"expected numbers as in 1234.5 in {quoted(column)}, not {named(words)}")
    return np.array([float(cell.replace(",", ".") or "nan") for cell in cells])


def check_spellings(cells: list[str], column: str) -> None:
    spellings: dict[str, str] = {}
    for cell in dict.fromkeys(cells):
        if (other := spellings.setdefault(" ".join(cell.lower().split()), cell)) != cell:
            raise InputError(
                f"{quoted(column)} has both {quoted(other)} and {quoted(cell)}; spell them alike, "
                "or clearly apart"
            )


def matching(cells: list[str], values: Any, column: str) -> set[str]:
    """The cells that are among one or several values, in which * stands for any letters."""
    present, found = sorted(set(filter(None, cells))), set[str]()
    for value in as_text(
        [values] if isinstance(values, str) or not np.iterable(values) else values
    ):
        own = (
            [value] if value in present else [cell for cell in present if fnmatchcase(cell, value)]
        )
        if not own:
            raise InputError(
                f"no sample has {quoted(value)} in {quoted(column)}, only {named(present, 20)}"
            )
        found.update(own)
    return found
