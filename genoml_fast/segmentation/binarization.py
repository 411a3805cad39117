"""ChromHMM's calls: whether a bin has more reads than a Poisson background would give."""

from math import lgamma
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

CONTROL_FLANK = 5

Counts = dict[str, NDArray[np.int32]]
"""Reads in each bin, by chromosome."""


Masks = dict[str, NDArray[np.bool_]]


class Calls(NamedTuple):
    ones: dict[str, NDArray[np.bool_]]
    threshold: int  # at the mean count
    tail: float  # the chance that the background reaches it


def poisson_threshold(mean: float, pvalue: float, strict: bool) -> tuple[int, float]:
    """The least count that is called, and its tail probability.

    Unless `strict`, that is the count at which the distribution passes 1 - pvalue, so its own
    tail is above `pvalue`.
    """
    if mean <= 0:
        return 1, 0.0
    spread = 40 * mean**0.5 + 200
    counts = np.arange(int(max(0, mean - spread)), int(mean + spread))
    log_factorials = lgamma(counts[0] + 1) + np.r_[0, np.cumsum(np.log(counts[1:]))]
    tails = np.cumsum(np.exp(counts * np.log(mean) - mean - log_factorials)[::-1])[::-1]
    passing = int(np.argmax(tails[1:] < pvalue)) + strict
    index = max(passing, 1 - int(counts[0]))
    return int(counts[index]), float(tails[index])


def call_bins(
    counts: Counts, controls: Counts | None, masks: Masks, pvalue: float, strict: bool
) -> Calls:
    """With a control, a bin's background follows the control's reads around it.

    The masked bins must have no reads, and do not count towards the means.
    """
    total, bins = sum(int(own.sum()) for own in counts.values()), sum(map(len, counts.values()))
    bins -= sum(int(masks[chrom].sum()) for chrom in counts.keys() & masks)
    overall = poisson_threshold(total / max(1, bins), pvalue, strict)
    if controls is None:
        return Calls({chrom: own >= overall[0] for chrom, own in counts.items()}, *overall)

    weights = {chrom: _window_sums(controls[chrom] + 1) for chrom in counts}
    weights = without(weights, masks)
    per_weight = total / max(1, sum(int(own.sum()) for own in weights.values()))
    known: dict[int, int] = {}
    ones = {}
    for chrom, own in counts.items():
        # Empty bins are never called, so their weights need no threshold.
        filled = np.flatnonzero(own)
        distinct, places = np.unique(weights[chrom][filled], return_inverse=True)
        for weight in set(distinct.tolist()) - set(known):
            known[weight] = poisson_threshold(weight * per_weight, pvalue, strict)[0]
        ones[chrom] = np.zeros(len(own), bool)
        ones[chrom][filled] = (
            own[filled] >= np.array([known[w] for w in distinct.tolist()], int)[places]
        )
    return Calls(ones, *overall)


def without(counts: Counts, masks: Masks) -> Counts:
    return {c: own * ~masks[c] if c in masks else own for c, own in counts.items()}


def _window_sums(values: NDArray[np.int32]) -> NDArray[np.int32]:
    totals = np.cumsum(np.pad(values, (CONTROL_FLANK + 1, CONTROL_FLANK)), dtype=np.int32)
    return totals[2 * CONTROL_FLANK + 1 :] - totals[: -2 * CONTROL_FLANK - 1]
