"""The distribution of a track's signal over a genome, exactly and in bounded memory."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genoml_fast.io.tracks import Runs, Track

_BASES_AT_ONCE = 1 << 20
_MOST_VALUES_KEPT = 1 << 22
_HALF = 1 << 16  # the values of half a float's bits


class Summary(NamedTuple):
    """Bases without data count as having the median of the others."""

    lowest: float
    highest: float
    median: float
    mean: float
    shares: NDArray[np.float64]  # nearest to each of some even steps from lowest to highest


def summarize(track: Track, lengths: Mapping[str, int], steps: int) -> Summary | None:
    """None if there is no data. Only the bounds are right unless the signal is finite and >= 0."""
    # Such floats sort as their bits do, so a histogram of each half of the bits finds the median.
    lowest, highest, total, by_high = np.inf, -np.inf, 0.0, np.zeros(_HALF)
    kept: list[Runs] = []  # most tracks have few distinct values, and need not be read again
    value_count = 0
    for values, bases in _tallies(track, lengths):
        lowest, highest = min(lowest, float(values[0])), max(highest, float(values[-1]))
        total += float((values * bases).sum()) if lowest >= 0 else 0
        by_high += np.bincount(values.view(np.uint32) // _HALF, bases, _HALF)
        if (value_count := value_count + len(values)) <= _MOST_VALUES_KEPT:
            kept.append((values, bases))
    if not value_count:
        return None
    if not np.isfinite(highest - lowest):
        return Summary(lowest, highest, np.nan, np.nan, np.zeros(steps))

    def nearest_step(values: NDArray[np.float32]) -> NDArray[np.int64]:
        step = (highest - lowest) / (steps - 1) or 1
        return np.asarray((values.astype(float) - lowest) / step + 0.5, np.int64)

    covered, size = by_high.sum(), sum(lengths.values())
    high = by_high.cumsum().searchsorted(covered / 2)
    by_low, by_step = np.zeros(_HALF), np.zeros(steps)
    for values, bases in kept if value_count <= _MOST_VALUES_KEPT else _tallies(track, lengths):
        highs, lows = np.divmod(values.view(np.uint32), _HALF)
        by_low += np.bincount(lows[highs == high], bases[highs == high], _HALF)
        by_step += np.bincount(nearest_step(values), bases, steps)
    low = by_low.cumsum().searchsorted(covered / 2 - by_high[:high].sum())
    median = np.array([high * _HALF + low], np.uint32).view(np.float32)
    by_step[nearest_step(median)] += size - covered
    mean = (total + (size - covered) * float(median[0])) / size
    return Summary(lowest, highest, float(median[0]), float(mean), by_step / size)


def _tallies(track: Track, lengths: Mapping[str, int]) -> Iterator[Runs]:
    """For each stretch with data, its distinct values in ascending order and their bases."""
    for chrom, length in lengths.items():
        for start in range(0, length if chrom in track.chroms else 0, _BASES_AT_ONCE):
            values, bases = track.runs(chrom, start, min(length, start + _BASES_AT_ONCE))
            if (known := ~np.isnan(values)).any():
                distinct, which = np.unique(values[known] + 0, return_inverse=True)  # -0 becomes 0
                yield distinct, np.bincount(which, bases[known]).astype(np.int64)
