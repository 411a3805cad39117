"""Position-specific priors from an accessibility track (Cuellar-Partida et al. 2012)."""

from collections.abc import Mapping
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genoml_fast import _native
from genoml_fast.errors import InputError, some_of
from genoml_fast.io.files import FilePath, check_path, name_of
from genoml_fast.io.track_summary import summarize
from genoml_fast.io.tracks import Runs, open_track
from genoml_fast.sequences.collection import Sequences
from genoml_fast.sequences.source import SequencesLike, Source

DEFAULT_EXPECTED_SITES = 10_000
_BINS = 100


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
        check_path(track, "a signal track")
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
        signal = summarize(self._track, self._lengths, _BINS)
        if signal is None or signal.lowest < 0 or not 0 < signal.highest < np.inf:
            found = f"runs from {signal.lowest:g} to {signal.highest:g}" if signal else "is missing"
            raise InputError(
                f"{self.track}: priors need a signal that is nowhere negative and somewhere "
                f"positive, but on these sequences it {found}"
            )
        self._median, size = signal.median, sum(self._lengths.values())

        # The prior is linear in the signal: intercept + slope * signal.
        floor = (expected_sites - 1) / max(1, size - 1)
        slope = (1 - floor) / signal.highest
        scale = expected_sites / (size * (floor + slope * signal.mean))
        self._intercept, self._slope = floor * scale, slope * scale

        # As in FIMO, a prior goes to the nearest of 100 steps and counts as half a step higher.
        step = (signal.highest - signal.lowest) / (_BINS - 1)
        centres = signal.lowest + (np.arange(_BINS) + 0.5) * step
        if floor >= 1 or share * (self._intercept + self._slope * centres[-1]) >= 1:
            raise InputError(f"{expected_sites:g} expected sites are too many for {size} bases")
        self.distribution = (
            self._log_odds_of(centres).tolist(),
            signal.shares.tolist(),
            float(self._log_odds_of(signal.lowest)),
            float(self._log_odds_of(signal.highest)),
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

    def along(
        self, sequences: Sequences, text: _native.Text, begin: int, end: int
    ) -> NDArray[np.float64]:
        """`log_odds` for the positions [begin, end) of the sequences' text."""
        log_odds = np.full(end - begin, self.distribution[2])  # the lowest stays at boundaries
        for index in range(text.sequence_at(begin), text.sequence_at(end - 1) + 1 if end else 0):
            chrom, start = sequences.place(index)
            shift = start - text.begin(index)
            first, last = max(begin, text.begin(index)), min(end, text.begin(index + 1) - 1)
            log_odds[first - begin : last - begin] = self.log_odds(
                chrom, first + shift, last + shift
            )
        return log_odds

    def _runs(self, chrom: str, start: int, end: int) -> Runs:
        if chrom in self._track.chroms and start < end:
            return self._track.runs(chrom, start, end)
        return np.array([np.nan], np.float32), np.array([end - start])

    def _log_odds_of(self, signals: ArrayLike) -> NDArray[np.float64]:
        priors = self.share * (self._intercept + self._slope * np.asarray(signals, float))
        return np.asarray(np.log2(priors / (1 - priors)))


def _lengths_of(genome: SequencesLike | Mapping[str, int]) -> dict[str, int]:
    if isinstance(genome, Mapping) and all(isinstance(size, Integral) for size in genome.values()):
        return {str(chrom): int(size) for chrom, size in genome.items()}
    with Source(genome) as source:
        return source.genome_lengths()
