"""Files of Dirichlet mixtures: a table with a header, and that of HMMER's library Easel."""

import os
from itertools import islice

import numpy as np

from genoml_fast.errors import InputError, check_choice, quoted
from genoml_fast.io.files import (
    FilePath,
    check_path,
    format_error,
    open_output,
    read_lines,
    without_compression,
)
from genoml_fast.io.rows import is_number, split_row
from genoml_fast.motifs.dirichlet import DirichletMixture
from genoml_fast.motifs.formats.common import blaming, parse_numbers
from genoml_fast.sequences.alphabet import alphabet_with, letters_of

PriorLike = DirichletMixture | FilePath
_Line = tuple[int, str]

MIXTURE_FORMATS = ("easel", "tsv")
_MOST_LINES = 100_000


def read_dirichlet(path: FilePath) -> DirichletMixture:
    """Read a mixture, telling its format from the content.

    A table has a row per component, and columns headed `weight` and by the letters, in any order.
    Easel's format has the numbers of letters and of components, then each weight and its alphas.
    """
    check_path(path, "a Dirichlet mixture")
    lines = list(islice(read_lines(path), _MOST_LINES + 1))
    if len(lines) > _MOST_LINES:
        raise format_error(path, f"a mixture has at most {_MOST_LINES:,} lines")
    for at, (_, line) in enumerate(lines):
        fields = split_row(line.partition("#")[0].lower())
        if sum(map(_is_letter, fields)) > 2 and not any(map(is_number, fields)):
            return _read_table(path, lines[at], lines[at + 1 :])
    return _read_easel(path, lines)


def as_prior(prior: PriorLike | None, alphabet: str) -> DirichletMixture:
    """Without one, the generic mixture. DNA and RNA can share a prior."""
    if prior is None:
        return DirichletMixture.generic(alphabet)
    mixture = read_dirichlet(prior) if isinstance(prior, str | os.PathLike) else prior
    if not isinstance(mixture, DirichletMixture):
        raise InputError(f"a prior is a DirichletMixture or a path, not {type(prior).__name__}")
    if len(mixture.letters) != len(letters_of(alphabet)):
        raise InputError(f"the prior is for {mixture.alphabet}, but the alphabet is {alphabet}")
    return mixture


def write_dirichlet(mixture: DirichletMixture, path: FilePath, format: str | None) -> None:
    check_path(path, "the file to write")
    format = format or ("tsv" if without_compression(path).suffix.lower() == ".tsv" else "easel")
    check_choice("the mixture's format", format, MIXTURE_FORMATS)
    if format == "tsv":
        separator, header = "\t", ["weight", *mixture.letters]
    else:
        separator, header = " ", [str(len(mixture.letters)), str(len(mixture.weights))]
    rows = [header, *np.column_stack([mixture.weights, mixture.alphas]).tolist()]
    with open_output(path) as file:
        file.write("".join(separator.join(map(str, row)) + "\n" for row in rows).encode())


def _is_letter(field: str) -> bool:
    return len(field) == 1 and field.isalpha()


def _read_table(path: FilePath, header: _Line, lines: list[_Line]) -> DirichletMixture:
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
    with blaming(path, None):
        return DirichletMixture(np.array(table)[:, 0], np.array(table)[:, 1:], alphabet=alphabet)


def _read_easel(path: FilePath, lines: list[_Line]) -> DirichletMixture:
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
    table = np.reshape(values, (components, -1))
    with blaming(path, None):
        return DirichletMixture(table[:, 0], table[:, 1:])
