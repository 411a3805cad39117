"""The families for counts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from genoml_fast.arrays import Floats
from genoml_fast.hmm.families import POSITIVE, Discrete, summed_slopes

_SIZES = (1e-4, 1e6)  # at the upper end the distribution is as good as Poisson


@dataclass(eq=False)
class Poisson(Discrete):
    """The mean count in each state."""

    NAME, SCALES = "poisson", (POSITIVE,)
    rates: Floats

    def is_valid(self) -> bool:
        return self.rates.ndim == 1 and bool((self.rates >= 0).all())

    def logarithms(self, values: Floats) -> Floats:
        from scipy.special import gammaln, xlogy

        logs: Floats = (
            xlogy(values[:, None], self.rates) - self.rates - gammaln(values + 1)[:, None]
        )
        return logs

    @classmethod
    def estimate(cls, values: Floats, counts: Floats, previous: Self | None) -> Self:
        return cls(_means(values, counts))

    def expected_values(self) -> Floats:
        return self.rates

    def sample(self, states: NDArray[Any], random: np.random.Generator) -> NDArray[Any]:
        return np.asarray(random.poisson(self.rates[states]))

    def gradient(self, values: Floats, counts: Floats) -> Floats:
        return summed_slopes(counts, values[:, None] - self.rates)

    def information(self) -> Floats:
        return self.rates[:, None]


@dataclass(eq=False)
class NegativeBinomial(Discrete):
    """The variance is mean + mean^2 / size."""

    NAME, SCALES = "negative_binomial", (POSITIVE, POSITIVE)
    means: Floats
    sizes: Floats

    def is_valid(self) -> bool:
        is_shaped = self.means.ndim == 1 and self.means.shape == self.sizes.shape
        return is_shaped and bool((self.means >= 0).all() and (self.sizes > 0).all())

    def logarithms(self, values: Floats) -> Floats:
        from scipy.special import betaln, xlogy

        count, sizes = values[:, None], self.sizes
        ways = -betaln(count + 1, sizes) - np.log(count + sizes)
        logs: Floats = ways + xlogy(count, self.means / (self.means + sizes))
        return logs - sizes * np.log1p(self.means / sizes)

    @classmethod
    def estimate(cls, values: Floats, counts: Floats, previous: Self | None) -> Self:
        from scipy.special import digamma

        means, shares = _means(values, counts), counts / counts.sum(axis=0)

        def slope(log_sizes: Floats) -> Floats:
            sizes = np.exp(log_sizes)
            gains: Floats = (shares * (digamma(values[:, None] + sizes) - digamma(sizes))).sum(
                axis=0
            )
            return gains - np.log1p(means / sizes)

        # The likelihood has at most one peak in the size (Levin and Reeds 1977).
        low, high = (np.full(len(means), np.log(size)) for size in _SIZES)
        for _ in range(30):
            middle = (low + high) / 2
            rises = slope(middle) > 0
            low, high = np.where(rises, middle, low), np.where(rises, high, middle)
        return cls(means, np.exp((low + high) / 2))

    def expected_values(self) -> Floats:
        return self.means

    def sample(self, states: NDArray[Any], random: np.random.Generator) -> NDArray[Any]:
        sizes = self.sizes[states]
        return np.asarray(random.poisson(random.gamma(sizes, self.means[states] / sizes)))

    def gradient(self, values: Floats, counts: Floats) -> Floats:
        from scipy.special import digamma

        count, means, sizes = values[:, None], self.means, self.sizes
        by_mean = sizes * (count - means) / (means + sizes)
        gains = digamma(count + sizes) - digamma(sizes) - np.log1p(means / sizes)
        return summed_slopes(counts, by_mean, sizes * gains - by_mean)

    def information(self) -> Floats:
        means, sizes = self.means, self.sizes
        of_mean = means * sizes / (means + sizes)
        # The size needs E[trigamma(size) - trigamma(count + size)]. Trigamma's integral over t
        # turns that into one of the generating function at exp(-t), summed here in steps of log t.
        step = 0.25
        t = np.exp(np.arange(-60, 20, step))[:, None]
        gap = -np.expm1(-t)
        generating_gap = -np.expm1(-sizes * np.log1p(means / sizes * gap))
        drop = step * (t**2 * np.exp(-sizes * t) * generating_gap / gap).sum(axis=0)
        return np.column_stack([of_mean, np.maximum(sizes**2 * drop - of_mean, 0)])


def _means(values: Floats, counts: Floats) -> Floats:
    means: Floats = (values[:, None] * counts).sum(axis=0) / counts.sum(axis=0)
    return means
