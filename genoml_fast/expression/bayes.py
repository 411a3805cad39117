"""Smyth's (2004) empirical Bayes: variances shrunk to a prior that is fitted to all genes."""

from typing import NamedTuple

import numpy as np
from scipy import special

from genoml_fast.arrays import Floats

CHANGED_SHARE = 0.01  # of the genes, a priori
_EFFECT_VARIANCES = 0.1**2, 4.0**2


class Prior(NamedTuple):
    degrees: float  # of freedom
    variance: float

    @staticmethod
    def fit(variances: Floats, degrees: Floats) -> "Prior":
        """By the moments of the logarithms. Every gene must have degrees of freedom."""
        if len(variances) < 2:
            return Prior(0.0, float(variances.sum()))
        floored = np.maximum(variances, 1e-5 * (np.median(variances) or 1))
        counts = np.bincount(degrees.astype(np.intp))
        halves, shares = np.flatnonzero(counts) / 2, counts[counts > 0] / len(degrees)
        offsets = np.zeros(len(counts))
        offsets[counts > 0] = np.log(halves) - special.digamma(halves)
        logarithms = np.log(floored) + offsets[degrees.astype(np.intp)]
        excess = logarithms.var(ddof=1) - shares @ _trigamma(halves)
        if excess <= 0:
            return Prior(np.inf, float(floored.mean()))
        half = _inverse_trigamma(excess)
        return Prior(
            2 * half, float(np.exp(logarithms.mean() + special.digamma(half) - np.log(half)))
        )

    def posterior(self, variances: Floats, degrees: Floats) -> Floats:
        if np.isinf(self.degrees):
            return np.full(len(variances), self.variance)
        return (self.degrees * self.variance + degrees * variances) / (self.degrees + degrees)


def _trigamma(x: Floats | float) -> Floats:
    return np.asarray(special.zeta(2, x))


def _inverse_trigamma(value: float) -> float:
    """Newton's method on 1 / trigamma, which is nearly straight."""
    x = 0.5 + 1 / value
    for _ in range(50):
        own = float(_trigamma(x))
        step = own * (1 - own / value) / (-2 * special.zeta(3, x))
        x += step
        if abs(step) < 1e-10 * x:
            break
    return float(x)


def two_sided(t: Floats, degrees: Floats | float) -> Floats:
    return np.asarray(2 * special.stdtr(degrees, -abs(t)))


def log_odds(t: Floats, unscaled: Floats, degrees: Floats, prior: Prior) -> Floats:
    """B, of a gene's being changed. `unscaled` is each effect's variance over the gene's."""
    growth = 1 + _effect_variance(t, unscaled, degrees, prior) / unscaled
    if prior.degrees > 1e6:
        evidence = t**2 * (1 - 1 / growth) / 2
    else:
        evidence = (degrees + 1) / 2 * np.log((t**2 + degrees) / (t**2 / growth + degrees))
    return np.asarray(special.logit(CHANGED_SHARE) - np.log(growth) / 2 + evidence)


def _effect_variance(t: Floats, unscaled: Floats, degrees: Floats, prior: Prior) -> float:
    """Matches the largest statistics to the quantiles that a mixture would give them."""
    count, most = int(np.ceil(CHANGED_SHARE / 2 * len(t))), degrees.max()
    share, pvalues = max(CHANGED_SHARE, count / len(t)), two_sided(t, degrees)
    top = np.lexsort([-abs(t), pvalues])[:count]
    sizes = np.where(degrees[top] < most, -special.stdtrit(most, pvalues[top] / 2), abs(t[top]))
    targets = ((np.arange(count) + 0.5) / len(t) - (1 - share) * pvalues[top]) / share
    quantiles = special.stdtrit(most, targets.clip(1e-300, 1 - 1e-12) / 2)
    variances = np.where(targets > pvalues[top], unscaled[top] * ((sizes / quantiles) ** 2 - 1), 0)
    return float(variances.clip(*np.divide(_EFFECT_VARIANCES, prior.variance)).mean())


def false_discovery_rates(pvalues: Floats) -> Floats:
    """Benjamini and Hochberg's."""
    order = np.argsort(pvalues)[::-1]
    rates = np.empty(len(pvalues))
    rates[order] = np.minimum.accumulate(pvalues[order] * len(order) / np.arange(len(order), 0, -1))
    return rates
