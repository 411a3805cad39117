"""Sequences and their controls: reading them, and giving both the same room for chance hits.

Room is counted in windows of known letters, since a window with an unknown or masked letter
holds no hit. So it depends on the motif's width.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.errors import InputError
from genoml_fast.io.regions import RegionsLike
from genoml_fast.sequences.alphabet import as_bytes, encode
from genoml_fast.sequences.collection import Sequences
from genoml_fast.sequences.source import SequencesLike, read_sequences, resolve

_Counts = NDArray[np.int64]

_TOLERATED_EXCESS = 0.2  # of a control's room; cutting that little costs less than joining
_FEWEST_JOINED = 10  # fewer controls could make no result significant


def read_sets(
    sequences: SequencesLike,
    regions: RegionsLike | None,
    controls: SequencesLike | None,
    control_regions: RegionsLike | None,
) -> tuple[Sequences, Sequences | None]:
    if controls is None and control_regions is not None:
        if regions is None:
            raise InputError("control regions of the same genome need regions to compare them with")
        controls = sequences = resolve(sequences)
    primary = read_sequences(sequences, regions)
    return primary, None if controls is None else read_sequences(controls, control_regions)


class KnownRuns:
    """Sequences, with the places of their runs of known letters."""

    def __init__(self, sequences: Sequences, encoding: _native.Encoding) -> None:
        self.sequences, self.encoding = sequences, encoding
        # Line ends are not known letters, so no run spans two sequences.
        text = b"\n".join([b"", *map(as_bytes, sequences.letters), b""])
        is_known = encode(text, encoding) < encoding.size
        begins, ends = np.flatnonzero(is_known[1:] != is_known[:-1]).reshape(-1, 2).T
        spans = sequences.lengths + 1
        firsts = spans.cumsum() - spans
        self._owners = np.searchsorted(firsts, begins, "right") - 1
        self._offsets, self._lengths = begins - firsts[self._owners], ends - begins

    @property
    def longest(self) -> int:
        return int(self._lengths.max(initial=0))

    def is_unbroken(self, width: int) -> bool:
        """Whether every sequence has at least `width` letters, all of them known."""
        lengths = self.sequences.lengths
        return bool(self._lengths.sum() == lengths.sum() and (lengths >= width).all())

    def windows(self, width: int) -> _Counts:
        """How many each sequence has."""
        in_runs = (self._lengths - width + 1).clip(0)
        return np.bincount(self._owners, in_runs, len(self.sequences)).astype(np.int64)

    def cut_to_match(self, others: KnownRuns, width: int) -> Sequences:
        """Each sequence's middle windows, at most as many as the other set has at its rank.

        Sequences without a window are left out of both sets.
        """
        windows, theirs = self.windows(width), others.windows(width)
        rows, theirs = np.flatnonzero(windows), np.sort(theirs[theirs > 0])
        if not len(rows) or not len(theirs):
            return Sequences([])
        own = windows[rows]
        ranks = own.argsort(kind="stable").argsort()
        kept = np.minimum(own, theirs[(2 * ranks + 1) * len(theirs) // (2 * len(own))])
        first = own.cumsum() - own + (own - kept) // 2
        begins, ends = self._starts(first, width), self._starts(first + kept - 1, width) + width
        bounds = zip(rows.tolist(), begins.tolist(), ends.tolist(), strict=True)
        cut = Sequences([self.sequences.letters[row][begin:end] for row, begin, end in bounds])
        cut.minus = None if self.sequences.minus is None else self.sequences.minus[rows]
        return cut

    def joined_to_match(self, others: KnownRuns, width: int) -> KnownRuns:
        """Several at a time as one, if that saves the others from being cut much."""
        windows, theirs = self.windows(width), others.windows(width)
        if not windows.any() or not theirs.any():
            return self
        rows = np.flatnonzero(windows)
        ratio = np.median(theirs[theirs > 0]) / np.median(windows[rows])
        size = min(math.ceil(ratio), len(rows) // _FEWEST_JOINED)
        if size < 2 or ratio < 1 + _TOLERATED_EXCESS:
            return self
        groups = rows[: len(rows) - len(rows) % size].reshape(-1, size).tolist()
        letters = self.sequences.letters
        unknown = b"N" if self.encoding.size == 4 else b"X"
        joined = [unknown.join(as_bytes(letters[row]) for row in group) for group in groups]
        return KnownRuns(Sequences(joined), self.encoding)

    def _starts(self, numbers: _Counts, width: int) -> _Counts:
        """Where windows start in their sequences. They are numbered through the whole set."""
        in_runs = (self._lengths - width + 1).clip(0)
        totals = in_runs.cumsum()
        runs = np.searchsorted(totals, numbers, "right")
        return np.asarray(self._offsets[runs] + numbers - (totals - in_runs)[runs])
