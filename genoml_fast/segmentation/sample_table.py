"""The table that says which file holds which sample's mark, and what kind of file each is."""

from __future__ import annotations

import os
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from genoml_fast.errors import quoted, warn
from genoml_fast.io.bam import BAM_MAGIC
from genoml_fast.io.files import FilePath, format_error, open_input, without_compression
from genoml_fast.io.rows import (
    MISSING,
    is_interval,
    is_number,
    is_remark,
    read_rows,
)
from genoml_fast.io.tracks import BIGWIG_MAGIC

KINDS = ("reads", "peaks", "signal")

_SPELLINGS = {
    "sample": ("sample", "cell", "celltype", "cell_type", "cell type"),
    "mark": ("mark", "track", "assay", "target"),
    "file": ("file", "path"),
    "control": ("control", "input"),
    "kind": ("kind", "type"),
}
_LONGEST_READ = 400
_ROWS_LOOKED_AT = 2000
_OTHER_FORMATS = {b"CRAM": "CRAM", b"\xeb\xf2\x89\x87": "bigBed", b"@HD\t": "SAM", b"@SQ\t": "SAM"}


class Source(NamedTuple):
    path: Path
    kind: str  # "bam", "bigwig", or one of KINDS for a text file

    @property
    def holds(self) -> str:
        return {"bam": "reads", "bigwig": "signal"}.get(self.kind, self.kind)


class Entry(NamedTuple):
    """All the files of one sample's mark."""

    files: list[Source]
    controls: list[Source]


def read_sample_table(path: FilePath, folder: FilePath | None) -> dict[tuple[str, str], Entry]:
    """Rows of sample, mark, file and perhaps control, or those columns and kind under a header."""
    base = Path(os.path.dirname(path) if folder is None else folder)
    columns, entries = list(_SPELLINGS), dict[tuple[str, str], Entry]()
    for number, fields in read_rows(path):
        named = [
            next((key for key, own in _SPELLINGS.items() if f.lower().lstrip("# ") in own), "")
            for f in fields
        ]
        if {"sample", "mark", "file"} <= set(named):
            columns = named
            continue
        if fields[0].startswith("#") or (not entries and _is_title(fields, columns)):
            continue
        if is_interval(fields) or fields[0].startswith(">"):
            raise format_error(
                path, "expected a sample table (sample, mark, file), but this is data", number
            )
        row = {
            key: own
            for key, own in zip(columns, fields, strict=False)
            if own.lower() not in ("", "-", *MISSING)
        }
        if not {"sample", "mark", "file"} <= set(row):
            problem = f"expected a sample, a mark and a file, but found {quoted(' '.join(fields))}"
            raise format_error(path, problem, number)
        if (kind := row.get("kind", "").lower()) not in ("", *KINDS):
            raise format_error(
                path, f"the kind must be one of {', '.join(KINDS)}, not {quoted(kind)}", number
            )

        entry = entries.setdefault((row["sample"], row["mark"]), Entry([], []))
        for key, sources in (("file", entry.files), ("control", entry.controls)):
            if key not in row:
                continue
            if not (own := base / os.path.expanduser(row[key])).is_file():
                raise format_error(path, f"there is no file {own}", number)
            if key == "file" and own in [source.path for source in sources]:
                raise format_error(path, f"{own} is listed twice for this sample and mark", number)
            if own not in [source.path for source in sources]:
                sources.append(Source(own, kind_of(own, kind)))
        holds = {source.holds for source in entry.files + entry.controls}
        if len(holds) > 1 or (kind and holds != {kind}) or (entry.controls and holds != {"reads"}):
            problem = "the files of a mark must be of one kind, and only reads take a control"
            raise format_error(path, f"{problem}; these are {' and '.join(sorted(holds))}", number)
    if not entries:
        raise format_error(path, "expected rows of a sample, a mark and a file, but found none")
    for index, what in enumerate(("samples", "marks")):
        spellings: dict[str, str] = {}
        for name in (key[index] for key in entries):
            if (other := spellings.setdefault(name.lower(), name)) != name:
                raise format_error(path, f"the {what} {other} and {name} differ only in case")
    return entries


def _is_title(fields: list[str], columns: list[str]) -> bool:
    """Words, where a row would have the name of a file."""
    return not is_interval(fields) and not any(
        "." in own.strip(".") or "/" in own for own in fields
    )


def kind_of(path: Path, stated: str) -> str:
    with open_input(path) as file:
        magic = file.stream.read(4)
    if magic == BAM_MAGIC or magic in BIGWIG_MAGIC:
        return "bam" if magic == BAM_MAGIC else "bigwig"
    if magic in _OTHER_FORMATS or magic[:1] in (b">", b"@"):
        found = _OTHER_FORMATS.get(magic, "FASTA or FASTQ")
        raise format_error(path, f"this is {found}; expected BAM, BED, bigWig, bedGraph or wiggle")
    suffix = without_compression(path).suffix.lower()
    if stated or suffix in (".narrowpeak", ".broadpeak", ".gappedpeak"):
        return stated or "peaks"
    if suffix in (".bedgraph", ".bdg", ".bg", ".wig"):
        return "signal"

    rows = [own for _, own in islice(read_rows(path), _ROWS_LOOKED_AT) if not is_remark(own)]
    if any(own[0].lower().startswith(("fixedstep", "variablestep")) for own in rows):
        return "signal"
    rows = [
        own[: max(i for i, text in enumerate(own) if text) + 1] for own in rows if is_interval(own)
    ]
    if not rows:
        raise format_error(
            path, "expected BAM, BED, bigWig, bedGraph or wiggle, but found no interval"
        )
    width = np.median([float(own[2]) - float(own[1]) for own in rows])
    has_strands = np.mean([own[min(5, len(own) - 1)] in ("+", "-") for own in rows]) > 0.5
    if has_strands and width <= _LONGEST_READ:
        return "reads"
    if all(len(own) == 4 and (is_number(own[3]) or own[3].lower() in MISSING[:-1]) for own in rows):
        if len(rows) > 2 and [own[3] for own in rows] == list(map(str, range(1, len(rows) + 1))):
            problem = "its fourth column counts the rows, so it may be peaks or signal"
            raise format_error(path, f"{problem}; say which in a column 'kind'")
        return "signal"
    wide = f"about {width:.0f} bp wide"
    if has_strands or width < 100:
        strands = "have strands" if has_strands else "have no strands"
        problem = f"its intervals {strands} and are {wide}, so they may be reads or peaks"
        raise format_error(path, f"{problem}; say which in a column 'kind' (reads need strands)")
    warn(f"{path}: taken as peaks, since its intervals have no strands and are {wide}")
    return "peaks"
