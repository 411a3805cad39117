"""Motif files. The format of one that is read is told from its content."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from genoml_fast.errors import FormatError, InputError, check_choice, warn
from genoml_fast.io.files import (
    FilePath,
    check_path,
    format_error,
    name_of,
    open_output,
    read_lines,
    without_compression,
)
from genoml_fast.motifs.formats.common import FOUND_SEQUENCES
from genoml_fast.motifs.formats.matrices import MatrixOptions, format_jaspar, read_matrices
from genoml_fast.motifs.formats.meme import format_meme, read_meme, read_meme_xml
from genoml_fast.motifs.formats.sites import read_sites
from genoml_fast.motifs.psfm import PSFM

MotifsLike = FilePath | PSFM | Iterable[PSFM]

_MOST_CHARACTERS = 1 << 29
_MEME_LINE = re.compile(r"^\s*(MEME version|letter-probability matrix)", re.I | re.M)
_LONG_SEQUENCE = re.compile(r"^>.*\n(?:\s*[A-Za-z]{50}.*\n){25}|^[A-Za-z]{1100}", re.M)
_WRITERS = {"meme": format_meme, "jaspar": format_jaspar}


class _NoMotifError(FormatError):
    pass


def read_motifs(
    path: FilePath,
    *,
    select: str | Iterable[str] | None = None,
    orientation: str | None = None,
    log_base: float | None = None,
) -> list[PSFM]:
    """Read the motifs of a file, or of every file in a folder.

    Args:
        select: Keep only the motifs with these ids or names, in any case. An id needs no version.
        orientation: "positions" if each row of a bare 4 x 4 matrix is a position, "letters" if it
            is a letter. Other matrices show their own.
        log_base: The base of a matrix of log-odds, where its values do not show it.
    """
    if orientation is not None:
        check_choice("orientation", orientation, ("positions", "letters"))
    options = MatrixOptions(orientation, log_base)
    check_path(path, "a motif file or folder")
    motifs = _read_folder(path, options) if os.path.isdir(path) else _read_file(path, options)
    if select is None:
        return motifs
    wanted = {name.lower(): name for name in ([select] if isinstance(select, str) else select)}
    keys = [{m.id.lower(), m.id.lower().rsplit(".", 1)[0], m.name.lower()} for m in motifs]
    if absent := [name for key, name in wanted.items() if not any(key in known for known in keys)]:
        raise InputError(f"{name_of(path)}: no motif has the id or name {absent[0]!r}")
    return [
        motif for motif, known in zip(motifs, keys, strict=True) if not known.isdisjoint(wanted)
    ]


def _read_folder(path: FilePath, options: MatrixOptions) -> list[PSFM]:
    motifs: list[PSFM] = []
    empty = []
    for file in sorted(Path(path).glob("[!.]*")):
        try:
            motifs += _read_file(file, options) if file.is_file() else []
        except _NoMotifError:
            empty.append(file.name)
    if not motifs:
        raise format_error(path, "the folder holds no motif")
    if empty:
        warn(f"{os.fspath(path)}: skipped {len(empty)} files without a motif, such as {empty[0]}")
    return motifs


def _read_file(path: FilePath, options: MatrixOptions) -> list[PSFM]:
    lines, size = [], 0
    for number, line in read_lines(path):
        lines.append(line)
        size += len(line)
        # A genome given in the motifs' place is refused before it fills the memory.
        if number == 30:
            _refuse_long_sequences(path, lines)
        if size > _MOST_CHARACTERS:
            raise format_error(path, f"a motif file holds at most {_MOST_CHARACTERS >> 20} MB")
    _refuse_long_sequences(path, lines)

    text = "\n".join(lines)
    default_id = "motif" if os.fspath(path) == "-" else without_compression(path).stem
    if text.lstrip().startswith("<"):
        motifs = read_meme_xml(path, text.lstrip())
    elif _MEME_LINE.search(text):
        motifs = read_meme(path, lines)
        if not motifs:
            raise _NoMotifError(*format_error(path, "this MEME file holds no motifs").args)
    else:
        motifs = read_matrices(path, lines, default_id, options)
        motifs = motifs or read_sites(path, lines, default_id)
    if not motifs:
        problem = "expected motifs, but found no matrix of plain numbers and no list of sites"
        raise _NoMotifError(*format_error(path, problem).args)
    return motifs


def _refuse_long_sequences(path: FilePath, lines: list[str]) -> None:
    if _LONG_SEQUENCE.search("\n".join(lines[:30])):
        raise format_error(path, FOUND_SEQUENCES)


def as_motifs(motifs: MotifsLike) -> list[PSFM]:
    """At least one motif, all of one alphabet."""
    if isinstance(motifs, str | os.PathLike):
        motifs = read_motifs(motifs)
    listed = list(motifs) if isinstance(motifs, Iterable) else [motifs]
    if not listed:
        raise InputError(f"the {type(motifs).__name__} holds no motifs; expected one or more PSFMs")
    if not all(isinstance(motif, PSFM) for motif in listed):
        raise InputError("expected a motif file's path, a PSFM, or a list of one or more PSFMs")
    if len(alphabets := sorted({motif.alphabet for motif in listed})) > 1:
        raise InputError(f"the motifs must share an alphabet, but have {' and '.join(alphabets)}")
    return listed


def motif_format(path: FilePath, format: str | None = None) -> str:
    """The format to write: as given, or as the extension says."""
    suffix = without_compression(path).suffix.lower()
    format = format or {"": "meme", ".txt": "meme"}.get(suffix, suffix[1:])
    check_choice("the motif format", format, _WRITERS)
    return format


def write_motifs(motifs: MotifsLike, path: FilePath, format: str | None = None) -> None:
    """Write "meme" (minimal format) or "jaspar" (counts); by default, as the extension says."""
    text = _WRITERS[motif_format(path, format)](as_motifs(motifs))
    with open_output(path) as file:
        file.write(text.encode())
