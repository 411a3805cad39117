"""Annotations from ChromHMM's segments files, or dense BED."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping

import numpy as np

from genoml_fast.errors import InputError
from genoml_fast.io.files import FilePath, format_error, without_compression
from genoml_fast.io.regions import Regions, read_regions
from genoml_fast.io.rows import is_interval, read_rows
from genoml_fast.segmentation.annotation import Annotation, Segments
from genoml_fast.segmentation.states import Colour, as_colour, checked_legend
from genoml_fast.segmentation.tracks import rows_by_chromosome

_GREY = (128, 128, 128)


def read_segments(paths: FilePath | Iterable[FilePath] | Mapping[str, FilePath]) -> Annotation:
    """A file for each sample. A mapping gives the samples' names."""
    files = dict(paths) if isinstance(paths, Mapping) else _by_sample(paths)
    read = {sample: read_regions(path) for sample, path in files.items()}
    found = set[str]()
    for sample, regions in read.items():
        found.update(regions.names)
        if (regions.starts == regions.ends).any():
            raise format_error(files[sample], "a segment is empty")
        if len(found) > 65_535 or any(re.fullmatch(r".+:\d+-\d+", name) for name in found):
            raise format_error(files[sample], "expected segments, with the state as their name")
    names = sorted(set(map(_state_name, found)), key=_by_number)
    places = {name: place for place, name in enumerate(names)}
    indices = {name: places[_state_name(name)] for name in found}
    colors = {name: own for path in files.values() for name, own in _colours_in(path).items()}
    legend = checked_legend(names, [colors.get(name, _GREY) for name in names], len(names))
    size = int(np.gcd.reduce(np.concatenate([own.starts for own in read.values()]))) or 1
    return Annotation({name: _segments(own, indices) for name, own in read.items()}, legend, size)


def _by_sample(paths: FilePath | Iterable[FilePath]) -> dict[str, FilePath]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    files = {
        re.sub(r"(_\d+)?_(segments|dense)$", "", without_compression(path).stem): path
        for path in listed
    }
    if not listed or len(files) < len(listed):
        raise InputError("each sample needs a file with a name of its own; pass a dict")
    return files


def _state_name(text: str) -> str:
    return f"E{text}" if text.isdecimal() else text


def _by_number(name: str) -> tuple[float, str]:
    number = re.search(r"\d{1,9}", name)
    return int(number[0]) if number else np.inf, name


def _segments(regions: Regions, indices: dict[str, int]) -> dict[str, Segments]:
    states, segments = np.array([indices[name] for name in regions.names], np.uint16), {}
    for chrom, rows in rows_by_chromosome(regions).items():
        rows = rows[np.argsort(regions.starts[rows])]
        own = segments[chrom] = Segments(regions.starts[rows], regions.ends[rows], states[rows])
        if (overlaps := own.starts[1:][own.starts[1:] < own.ends[:-1]]).size:
            raise format_error(regions.origin, f"segments overlap at {chrom}:{overlaps[0]}")
    return segments


def _colours_in(path: FilePath) -> dict[str, Colour]:
    texts = {}
    for _, fields in read_rows(path):
        if is_interval(fields):
            if len(fields) < 9:
                break
            texts[_state_name(fields[3])] = fields[8]
    return {name: as_colour(text) for name, text in texts.items() if text.count(",") == 2}
