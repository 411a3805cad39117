"""Files of Dirichlet mixtures: a table with a header, and that of HMMER's library Easel."""

from itertools import islice

import numpy as np

from genoml_fast.arrays import Floats
from genoml_fast.errors import check_choice, quoted
from genoml_fast.io.files import (
    FilePath,
    check_path,
    format_error,
    open_output,
    read_lines,
    without_compression,
)
from genoml_fast.io.rows import is_number, split_row
from genoml_fast.motifs.parsing import parse_numbers
from genoml_fast.sequences.alphabet import alphabet_with, letters_of

_Line = tuple[int, str]

MIXTURE_FORMATS = ("easel", "tsv")
_MOST_LINES = 100_000


def read_components(path: FilePath) -> tuple[Floats, str]:
    """A row for each component, of its weight and its alphas; and the alphabet, if stated."""
    check_path(path, "a Dirichlet mixture")
    lines = list(islice(read_lines(path), _MOST_LINES + 1))
    if len(lines) > _MOST_LINES:
        raise format_error(path, f"a mixture has at most {_MOST_LINES:,} lines")
    for at, (_, line) in enumerate(lines):
        fields = split_row(line.partition("#")[0].lower())
        if sum(map(_is_letter, fields)) > 2 and not any(map(is_number, fields)):
            return _read_table(path, lines[at], lines[at + 1 :])
    return _read_easel(path, lines)


def write_components(table: Floats, letters: str, path: FilePath, format: str | None) -> None:
    check_path(path, "the file to write")
    format = format or ("tsv" if without_compression(path).suffix.lower() == ".tsv" else "easel")
    check_choice("the mixture's format", format, MIXTURE_FORMATS)
    if format == "tsv":
        separator, header = "\t", ["weight", *letters]
    else:
        separator, header = " ", [str(len(letters)), str(len(table))]
    rows = [header, *table.tolist()]
    with open_output(path) as file:
        file.write("".join(separator.join(map(str, row)) + "\n" for row in rows).encode())


def _is_letter(field: str) -> bool:
    return len(field) == 1 and field.isalpha()


def _read_table(path: FilePath, header: _Line, lines: list[_Line]) -> tuple[Floats, str]:
    headings = split_row(header[1].lower())
    letters = "".join(filter(_is_letter, headings))
    if (alphabet := alphabet_with(letters)) is None:
        problem = f"expected a column for each nucleotide or amino acid, not {letters.upper()}"
        raise format_error(path, problem, header[0])
    if headings.count("weight") != 1:
        raise format_error(path, "expected one column headed 'weight'", header[0])
    wanted = list(map(headings.index, ["weight", *letters_of(alphabet).lower()]))
    table = []
    for number, line in lines:
        fields = split_row(line)
        # A spreadsheet's #N/A in the first column must not pass for a comment.
        if not any(fields) or (line.startswith("#") and len(fields) != len(headings)):
            continue
        if len(fields) <= max(wanted) or any(fields[len(headings) :]):
            problem = f"expected {len(headings)} fields, but found {quoted(line)}"
            raise format_error(path, problem, number)
        table.append(parse_numbers(path, number, [fields[at] for at in wanted]))
    if not table:
        raise format_error(path, "the table has no component; is the file truncated?")
    return np.array(table), alphabet


def _read_easel(path: FilePath, lines: list[_Line]) -> tuple[Floats, str]:
    words = [(number, word) for number, line in lines for word in line.partition("#")[0].split()]
    sizes = [word for _, word in words[:2]]
    if len(sizes) < 2 or not all(is_number(own) and float(own).is_integer() for own in sizes):
        raise format_error(
            path,
            "expected a Dirichlet mixture: a header with 'weight' and the letters, or the numbers "
            f"of letters and components; but found {quoted(' '.join(sizes))}",
        )
    letters, components = (int(float(own)) for own in sizes)
    values = [parse_numbers(path, number, [word])[0] for number, word in words[2:]]
    if min(letters, components) < 1 or len(values) != components * (1 + letters):
        raise format_error(
            path,
            f"expected a weight and {letters:g} alphas for each of {components:g} components, "
            f"but found {len(values)} numbers",
        )
    return np.reshape(values, (components, -1)), ""
