"""Aligned reads from BED or BAM, as the points at which they are counted."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genoml_fast.errors import quoted, warn
from genoml_fast.io.bam import open_bam
from genoml_fast.io.files import FilePath
from genoml_fast.io.intervals import Interval, read_intervals
from genoml_fast.io.rows import is_title, parse_interval

# SAM's flags.
_PAIRED, _PROPER, _UNMAPPED, _REVERSE, _FIRST = 0x1, 0x2, 0x4, 0x10, 0x40
_NOT_PRIMARY = 0x100 | 0x800

_MOST_IMPROPER = 0.2


class Points(NamedTuple):
    chroms: list[str]
    codes: NDArray[np.int64]
    positions: NDArray[np.int64]


def read_bed_points(path: FilePath, shift: int) -> Iterator[Points]:
    """`shift` bases into each read from its 5' end."""
    for chroms, codes, starts, ends, minus in read_intervals(path, _parse_read, has_strands=True):
        yield Points(chroms, codes, _shifted(starts, ends, minus != 0, shift))


def read_bam_points(path: FilePath, shift: int) -> Iterator[Points]:
    """Single reads as in BED, and each proper pair once, at its fragment's middle."""
    pairs = improper = 0
    with open_bam(path) as (lengths, batches):
        chroms = np.array(list(lengths), object)
        for flags, codes, starts, ends, spans in batches:
            is_mapped, is_single = (flags & _UNMAPPED == 0) & (codes >= 0), flags & _PAIRED == 0
            is_first = is_mapped & (flags & (_PAIRED | _FIRST | _NOT_PRIMARY) == _PAIRED | _FIRST)
            is_proper = is_first & (flags & _PROPER != 0)
            pairs, improper = pairs + is_first.sum(), improper + (is_first & ~is_proper).sum()
            shifts = np.where(is_single, shift, abs(spans) // 2)
            counts = is_proper | (is_mapped & is_single)
            positions = _shifted(starts, ends, flags & _REVERSE != 0, shifts)[counts]
            is_used = np.bincount(codes := codes[counts], minlength=len(chroms)) > 0
            yield Points(chroms[is_used].tolist(), (np.cumsum(is_used) - 1)[codes], positions)
    if improper > _MOST_IMPROPER * pairs:
        warn(f"{path}: left out {improper:,} of {pairs:,} pairs, as they are not flagged proper")


def _shifted(
    starts: NDArray[Any], ends: NDArray[Any], minus: NDArray[Any], shift: Any
) -> NDArray[Any]:
    # Strands are random, so a product is much quicker than a choice.
    positions: NDArray[Any] = starts + shift + minus * (ends - starts - (1 + 2 * shift))
    return positions


def _parse_read(fields: list[str], may_be_title: bool) -> Interval | None:
    if may_be_title and is_title(fields):
        return None
    chrom, start, end = parse_interval(fields)
    # As for ChromHMM, the strand is in the sixth column or else the last.
    if (strand := [*filter(None, fields[:6])][-1]) not in ("+", "-"):
        raise ValueError(f"a read needs the strand + or -, but found {quoted(strand)}")
    return chrom, start, end, strand == "-"
