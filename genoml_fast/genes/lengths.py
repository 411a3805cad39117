"""The lengths of exons and introns, in the core's form: a table, then geometric tails."""

from collections.abc import Sequence

import numpy as np

from genoml_fast._native import TABLED_LENGTHS, TAIL_SLOPES
from genoml_fast.arrays import Floats, Rows
from genoml_fast.genes.loci import Locus

SIZE = TABLED_LENGTHS + 1 + len(TAIL_SLOPES) + 1  # the last is one over the mean
IMPOSSIBLE = -1e30

_UNSEEN = 2  # as many examples are spread over all tabled lengths
_USUAL_TAILS = np.array([0.5, 0.4, 0.09, 0.01])


def learn_lengths(loci: Sequence[Locus]) -> tuple[Floats, Floats]:
    """Of exons and of introns, as logarithms of probabilities.

    Exons are by region (5' UTR, coding, 3' UTR), by whether an intron is before, and by whether one
    is after; the probability of that last is included.
    """
    seen: list[list[list[list[int]]]] = [[[[], []], [[], []]] for _ in range(3)]
    introns = [end - start for locus in loci for start, end in locus.gene.introns]
    for locus in loci:
        five, three = locus.gene.utrs
        for region, pieces in zip(seen, (five, locus.gene.cds, three), strict=True):
            for at, (start, end) in enumerate(pieces):
                region[at > 0][at < len(pieces) - 1].append(end - start)
    exons = np.empty((3, 2, 2, SIZE))
    for region, before, after in np.ndindex(3, 2, 2):
        own, other = seen[region][before][after], seen[region][before][1 - after]
        exons[region, before, after] = _distribution(own, 3 if region == 1 else 1)
        exons[region, before, after, :-1] += np.log((len(own) + 1) / (len(own) + len(other) + 2))
    shortest = min(TABLED_LENGTHS, int(0.8 * np.percentile(introns or [50], 0.5)))
    return exons, _distribution(introns, shortest)


def _distribution(seen: list[int], shortest: int) -> Floats:
    lengths, tabled = np.array(seen, float), np.arange(shortest, TABLED_LENGTHS + 1)
    short, excess = (
        lengths[lengths <= TABLED_LENGTHS],
        lengths[lengths > TABLED_LENGTHS] - TABLED_LENGTHS,
    )
    total = len(lengths) + _UNSEEN + 1
    table = np.full(TABLED_LENGTHS + 1, IMPOSSIBLE)
    table[shortest:] = np.log((_smooth_counts(short, tabled) + _UNSEEN / len(tabled)) / total)
    slopes = np.array(TAIL_SLOPES)
    intercepts = np.log(_tail_counts(excess, slopes) / total * slopes) + slopes * TABLED_LENGTHS
    return np.concatenate([table, intercepts, [(len(lengths) + 1) / (lengths.sum() + 500)]])


def _smooth_counts(seen: Floats, lengths: Rows) -> Floats:
    """By Gaussian kernels on the logarithms, with Silverman's width."""
    if not len(seen):
        return np.zeros(len(lengths))
    values, counts = np.unique(np.log(seen), return_counts=True)
    spread = np.subtract(*np.percentile(np.log(seen), [75, 25])) / 1.34
    width = max(0.9 * spread * len(seen) ** -0.2, 0.03, 1 / len(seen))
    kernels = np.exp(-(((np.log(lengths) - values[:, None]) / width) ** 2) / 2) / lengths + 1e-300
    return np.asarray(counts @ (kernels / kernels.sum(axis=1, keepdims=True)))


def _tail_counts(excess: Floats, slopes: Floats) -> Floats:
    """How many lengths each tail accounts for, by EM."""
    densities = slopes * np.exp(-(slopes - slopes.min()) * excess[:, None])
    counts = _USUAL_TAILS
    for _ in range(50):
        shares = densities * counts
        counts = (shares / shares.sum(axis=1, keepdims=True)).sum(axis=0) + _USUAL_TAILS
    return np.asarray(counts)
