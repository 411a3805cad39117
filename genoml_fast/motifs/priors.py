"""Position-specific priors from an accessibility track (Cuellar-Partida et al. 2012)."""

from collections.abc import Mapping
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genoml_fast.errors import InputError, some_of
from genoml_fast.io.files import FilePath, name_of
from genoml_fast.io.tracks import Runs, open_track
from genoml_fast.sequences.source import SequencesLike, Source

DEFAULT_EXPECTED_SITES = 10_000
_BINS = 100
_BASES_AT_ONCE = 1 << 22


class Priors:
    """The prior probability that a site starts at each base, in proportion to a signal.

    Args:
        track: A bigWig, bedGraph or wiggle file of DNase or ATAC signal, nowhere negative.
            Bases without data take its median.
        genome: The sequences that will be scanned, or a dict of their lengths.
        expected_sites: How many sites of all factors the genome holds; the priors add up to this.
        share: The share of those that belong to each motif.
    """

    def __init__(
        self,
        track: FilePath,
        genome: SequencesLike | Mapping[str, int],
        *,
        expected_sites: float = DEFAULT_EXPECTED_SITES,
        share: float = 1,
    ) -> None:
        if not (1 < expected_sites < np.inf and 0 < share <= 1):
            raise InputError("expected_sites must be above 1, and share above 0 and at most 1")
        self.track, self.expected_sites, self.share = name_of(track), expected_sites, share
        self._track = open_track(track)
        self._lengths = _lengths_of(genome)
        if not any(chrom in self._track.chroms for chrom in self._lengths):
            raise InputError(
                f"{self.track}: the track has {some_of(self._track.chroms)}, "
                f"but the sequences are {some_of(self._lengths)}"
            )
        signals, bases = self._count_signals()
        self._median = signals[np.searchsorted(bases.cumsum(), bases.sum() / 2)]
        size = sum(self._lengths.values())
        bases[signals == self._median] += size - bases.sum()

        # The prior is linear in the signal: intercept + slope * signal.
        floor = (expected_sites - 1) / max(1, size - 1)
        slope = (1 - floor) / signals[-1]
        scale = expected_sites / ((floor + slope * signals) @ bases)
        self._intercept, self._slope = floor * scale, slope * scale

        # As in FIMO, a prior goes to the nearest of 100 steps and counts as half a step higher.
        step = (signals[-1] - signals[0]) / (_BINS - 1)
        bins = ((signals - signals[0]) / (step or 1) + 0.5).astype(int)
        centres = signals[0] + (np.arange(_BINS) + 0.5) * step
        if floor >= 1 or (highest := share * (self._intercept + self._slope * centres[-1])) >= 1:
            found = "" if floor >= 1 else f" (the highest prior would be {highest:.3g})"
            raise InputError(
                f"{expected_sites:g} expected sites are too many for {size} bases{found}"
            )
        self.distribution = (
            self._log_odds_of(centres).tolist(),
            (np.bincount(bins, bases, _BINS) / size).tolist(),
            float(self._log_odds_of(signals[0])),
            float(self._log_odds_of(signals[-1])),
        )

    @property
    def settings(self) -> dict[str, str | float]:
        return {"track": self.track, "expected_sites": self.expected_sites, "share": self.share}

    def log_odds(self, chrom: str, start: int, end: int) -> NDArray[np.float64]:
        """The bits that are added to the score of a window starting at each base."""
        if end > self._lengths.get(chrom, -1):
            raise InputError(f"{chrom}:{start}-{end} is outside the genome that the priors are for")
        signals, lengths = self._runs(chrom, start, end)
        known = np.where(np.isnan(signals), self._median, signals)
        return np.repeat(self._log_odds_of(known), lengths)

    def _runs(self, chrom: str, start: int, end: int) -> Runs:
        if chrom in self._track.chroms and start < end:
            return self._track.runs(chrom, start, end)
        return np.array([np.nan], np.float32), np.array([end - start])

    def _log_odds_of(self, signals: ArrayLike) -> NDArray[np.float64]:
        priors = self.share * (self._intercept + self._slope * np.asarray(signals, float))
        return np.asarray(np.log2(priors / (1 - priors)))

    def _count_signals(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The distinct values in ascending order, and how many bases have each."""
        tallies = []
        for chrom, length in self._lengths.items():
            for start in range(0, length if chrom in self._track.chroms else 0, _BASES_AT_ONCE):
                signals, bases = self._runs(chrom, start, min(length, start + _BASES_AT_ONCE))
                tallies.append(_tally(signals[~np.isnan(signals)], bases[~np.isnan(signals)]))
        values, bases = _tally(*np.concatenate([np.empty((2, 0)), *tallies], axis=1))
        if not values.size or values[0] < 0 or not 0 < values[-1] < np.inf:
            found = f"runs from {values[0]:g} to {values[-1]:g}" if values.size else "is missing"
            raise InputError(
                f"{self.track}: priors need a signal that is nowhere negative and somewhere "
                f"positive, but on these sequences it {found}"
            )
        return values, bases


def _tally(values: ArrayLike, weights: ArrayLike) -> NDArray[np.float64]:
    distinct, which = np.unique(values, return_inverse=True)
    return np.array([distinct, np.bincount(which, weights, len(distinct))], float)


def _lengths_of(genome: SequencesLike | Mapping[str, int]) -> dict[str, int]:
    if isinstance(genome, Mapping) and all(isinstance(size, Integral) for size in genome.values()):
        return {str(chrom): int(size) for chrom, size in genome.items()}
    with Source(genome) as source:
        return source.genome_lengths()
