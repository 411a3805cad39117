"""ChromHMM's binary files: a sample and chromosome, the marks, then 0, 1 or 2 for each in a bin."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genoml_fast.errors import InputError, check_number, quoted
from genoml_fast.io.files import (
    FilePath,
    format_error,
    open_output,
    open_text,
    plain_spaces,
)
from genoml_fast.io.rows import MOST_TITLE_LINES, read_rows, split_row
from genoml_fast.segmentation.recipe import Recipe
from genoml_fast.segmentation.tracks import Bits, Chain, Tracks

SETTINGS_FILE = "settings.json"  # the format has no place for them

_SEPARATORS = b'\t ,;"'
_MISSING = 2


def binary_files_in(folder: FilePath) -> list[Path]:
    paths = sorted(Path(folder).glob("*_binary*"))
    return [path for path in paths if path.is_file() and not path.name.startswith(".")]


def stated_settings(folder: FilePath) -> tuple[int | None, dict[str, Any]]:
    """The bin size and the recipe, if `write_binary` noted them."""
    if not (path := Path(folder, SETTINGS_FILE)).exists():
        return None, {}
    try:
        recipe = json.loads(path.read_bytes())
        check_number("bin_size", size := recipe.pop("bin_size"), 1, 1e9, whole=True)
        return size, recipe and vars(Recipe(**recipe))
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise format_error(path, f"expected the settings of binary files ({error})") from None


def read_binary(path: FilePath) -> Chain:
    with open_text(path) as text:
        header: list[list[str]] = []
        for line in islice(iter(text.readline, ""), MOST_TITLE_LINES):
            if fields := list(filter(None, split_row(plain_spaces(line.rstrip("\n"))))):
                if all(map(str.isdecimal, fields)):
                    break
                header.append(fields)
        else:
            line = ""
        # The newlines at the end are made one, in case there are none.
        content = (plain_spaces(line + text.read()).rstrip() + "\n").encode()
    if len(header) < 2 or len(header[-2]) != 2:
        problem = "expected a ChromHMM binary file: a sample and chromosome, then the marks"
        raise format_error(path, problem)
    (sample, chrom), marks = header[-2:]
    if len(set(marks)) < len(marks):
        raise format_error(path, "a mark is named twice")
    if (rows := _rows(content, len(marks))) is None:
        raise _first_fault(path, len(header), len(marks))
    values = (Bits.of(own == 1, own == _MISSING) for own in np.ascontiguousarray(rows.T))
    return Chain(sample, chrom, len(rows), dict(zip(marks, values, strict=True)))


def _row_of_zeros(width: int) -> NDArray[np.uint16]:
    """Each digit and the tab or newline after it, as one number."""
    return np.frombuffer(b"0\t" * (width - 1) + b"0\n", "<u2")


def _rows(content: bytes, width: int) -> NDArray[np.uint8] | None:
    """Bins x marks, or None if something is amiss."""
    if len(content) % (2 * width) == 0:  # as ChromHMM writes it
        values = np.frombuffer(content, "<u2").reshape(-1, width) - _row_of_zeros(width)
        if values.max() <= _MISSING:
            return np.asarray(values, np.uint8)
    is_digit = np.frombuffer(content, np.uint8) - ord("0") <= _MISSING
    text = np.frombuffer(content.translate(None, _SEPARATORS), np.uint8)
    is_end = text == ord("\n")
    lengths, digits = np.diff(np.flatnonzero(is_end), prepend=-1) - 1, text[~is_end] - ord("0")
    has_numbers = (is_digit[1:] & is_digit[:-1]).any()
    if has_numbers or not np.isin(lengths, (0, width)).all() or (digits > _MISSING).any():
        return None
    return np.asarray(digits.reshape(-1, width))


def _first_fault(path: FilePath, header_rows: int, width: int) -> InputError:
    for number, row in islice(read_rows(path), header_rows, None):
        if len(fields := list(filter(None, row))) != width or not set(fields) <= {"0", "1", "2"}:
            problem = f"expected {width} values of 0, 1 or 2, but found {quoted(' '.join(fields))}"
            return format_error(path, problem, number)
    return format_error(path, f"expected rows of {width} values of 0, 1 or 2")


def write_binary(tracks: Tracks, folder: FilePath, *, compress: bool = False) -> list[Path]:
    """Write a file for each sample and chromosome, and return their paths."""
    if others := [mark for mark, family in tracks.emissions.items() if family != "bernoulli"]:
        raise InputError(
            f"{others[0]} is not binary; give a threshold for signal, or train on the table"
        )
    names = file_names(f"{chain.sample}_{chain.chrom}" for chain in tracks.chains)
    paths = [Path(folder, f"{name}_binary.txt{'.gz' if compress else ''}") for name in names]
    Path(folder).mkdir(parents=True, exist_ok=True)
    # Training takes every binary file of a folder, so none from other data may stay among these.
    if stale := set(binary_files_in(folder)) - set(paths):
        raise InputError(f"{min(stale)} would be mixed with the new files; choose an empty folder")
    for path, chain, matrix in zip(paths, tracks.chains, tracks.matrices(), strict=True):
        digits = matrix if matrix.dtype == np.uint8 else np.nan_to_num(matrix, nan=_MISSING)
        text = digits.astype("<u2") + _row_of_zeros(len(tracks.marks))
        header = [[chain.sample, chain.chrom], tracks.marks]
        with open_output(path) as file:
            file.write("".join("\t".join(map(one_line, row)) + "\n" for row in header).encode())
            file.write(text.data.cast("B"))
    with open_output(Path(folder, SETTINGS_FILE)) as file:
        settings = {"bin_size": tracks.bin_size, **tracks.recipe}
        file.write(json.dumps(settings, default=lambda own: own.item()).encode())
    return paths


def one_line(text: str) -> str:
    return " ".join(text.split())


def file_names(names: Iterable[str]) -> list[str]:
    """Names that stay inside their folder, and differ even where case does not count."""
    safe: dict[str, str] = {}
    for name in names:
        own = stem = re.sub(r"^[.-]|[^\w.+-]", "_", name)[:150]
        number = 1
        while own.lower() in safe:
            own = f"{stem}_{(number := number + 1)}"
        safe[own.lower()] = own
    return list(safe.values())
