"""Alignment files: Stockholm, and aligned FASTA with its A2M and A3M forms."""

import os
import re
import string
from collections.abc import Iterable, Iterator
from typing import Any

from genoml_fast.errors import InputError, quoted, some_of
from genoml_fast.io.files import (
    FilePath,
    check_path,
    format_error,
    name_of,
    read_lines,
    rereadable,
    without_compression,
)
from genoml_fast.motifs.alignments import Alignment
from genoml_fast.motifs.parsing import blaming
from genoml_fast.sequences.collection import Sequences
from genoml_fast.sequences.source import read_sequences

AlignmentLike = FilePath | Alignment | Iterable[Any]

_STOCKHOLM = re.compile(r"#\s*STOCKHOLM", re.IGNORECASE)
_INSERTED = string.ascii_lowercase + "."
_WITHOUT_INSERTIONS = str.maketrans("", "", _INSERTED)
_STATES = str.maketrans(
    dict.fromkeys(_INSERTED, "i") | dict.fromkeys(string.ascii_uppercase + "-", "m")
)


def read_alignments(path: FilePath, *, alphabet: str | None = None) -> list[Alignment]:
    """Read each alignment of a Stockholm file, or the one of aligned FASTA, A2M or A3M."""
    check_path(path, "an alignment")
    default_id = "profile" if os.fspath(path) == "-" else without_compression(path).stem
    with rereadable(path) as file:
        if _is_stockholm(file):
            return list(_read_stockholm(file, default_id, alphabet))
        records = read_sequences(file)
        with blaming(file, None):
            return [Alignment(_without_insertions(records), default_id, alphabet=alphabet)]


def read_alignment(
    path: FilePath, *, select: str | None = None, alphabet: str | None = None
) -> Alignment:
    """Read one alignment. If the file has several, `select` gives the id or name of one."""
    alignments = read_alignments(path, alphabet=alphabet)
    chosen = [own for own in alignments if select is None or _is_called(own, select)]
    if len(chosen) != 1:
        called = "" if select is None else f" called {select!r}"
        raise InputError(
            f"{name_of(path)}: expected one alignment{called}, but found {len(chosen)}; select "
            f"one of {some_of([own.id for own in alignments])}, or use read_alignments"
        )
    return chosen[0]


def as_alignment(given: AlignmentLike) -> Alignment:
    if isinstance(given, Alignment):
        return given
    return read_alignment(given) if isinstance(given, str | os.PathLike) else Alignment(given)


def _is_called(alignment: Alignment, wanted: str) -> bool:
    names = alignment.id, alignment.id.rsplit(".", 1)[0], alignment.name
    return str(wanted).lower() in map(str.lower, names)


def _is_stockholm(path: FilePath) -> bool:
    for number, line in read_lines(path):
        if _STOCKHOLM.match(text := line.strip()):
            return True
        if text.startswith(">"):
            return False
        if text and not text.startswith(("#", ";")):
            problem = f"expected '# STOCKHOLM 1.0' or aligned FASTA, but found {quoted(text)}"
            raise format_error(path, problem, number)
    raise format_error(path, "expected an alignment, but the file holds none")


def _read_stockholm(path: FilePath, default_id: str, alphabet: str | None) -> Iterator[Alignment]:
    pieces: dict[str, list[str]] = {}
    titles: dict[str, str] = {}
    in_block: set[str] = set()
    count, is_open = 0, True
    for number, line in read_lines(path):
        words = line.lstrip("\ufeff").split()  # joined files may each bring a byte order mark
        if not words:
            in_block = set()
        elif words == ["//"]:
            count += 1
            unnamed = default_id if count == 1 else f"{default_id}_{count}"
            rows = {name: "".join(parts) for name, parts in pieces.items()}
            id, name = titles.get("AC") or titles.get("ID", unnamed), titles.get("ID", "")
            with blaming(path, number):
                alignment = Alignment(rows, id, name, alphabet=alphabet)
            yield alignment
            pieces, titles, in_block, is_open = {}, {}, set(), False
        elif _STOCKHOLM.match(" ".join(words[:2])):
            if pieces:
                raise format_error(path, "expected '//' before another alignment begins", number)
            is_open = True
        elif words[0] == "#=GF" and len(words) > 2:
            titles.setdefault(words[1], words[2])
        elif not words[0].startswith("#"):
            if len(words) != 2:
                problem = f"expected a name and its aligned letters, but found {quoted(line)}"
                raise format_error(path, problem, number)
            if words[0] in in_block:
                if len(in_block) < len(pieces) or not _opens_block(words[0], pieces):
                    raise format_error(path, f"{quoted(words[0])} is twice in one block", number)
                in_block = set()
            in_block.add(words[0])
            pieces.setdefault(words[0], []).append(words[1])
            is_open = True
    if is_open:
        raise format_error(path, "the last alignment does not end in '//'; is the file truncated?")


def _opens_block(name: str, pieces: dict[str, list[str]]) -> bool:
    """A block may lack the empty line before it, but then starts again at the first sequence."""
    return name == next(iter(pieces))


def _without_insertions(records: Sequences) -> Sequences:
    """In A2M and A3M, lower case and dots are insertions. Elsewhere, case means nothing."""
    rows = [row if isinstance(row, str) else row.decode("latin-1") for row in records.letters]
    matches = [row.translate(_WITHOUT_INSERTIONS) for row in rows]
    states_agree = len({row.translate(_STATES) for row in rows}) == 1
    is_a2m = states_agree and any("." in row for row in rows)
    is_a3m = len(set(map(len, rows))) > 1
    matches_align = len(set(map(len, matches))) == 1 and bool(matches[0])
    if (is_a2m or is_a3m) and matches_align:
        return Sequences(matches, records.names)
    return records
