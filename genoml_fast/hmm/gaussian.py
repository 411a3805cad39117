"""The family for real values."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.hmm.families import (
    PLAIN,
    POSITIVE,
    SHARES,
    Emission,
    are_shares,
    choose,
    normalised,
    share_gradient,
    share_information,
)

_LEAST_VARIANCE = 1e-3  # as a share of a usual squared step between neighbours
_KEPT_DIGITS = 1e-10  # of a mean's squared distance from the origin


class Spread(NamedTuple):
    """Of a whole track, without its outliers."""

    mean: float
    variance: float
    least_variance: float

    @staticmethod
    def of(pairs: Floats, mean: float, variance: float) -> Spread:
        """From a sample of adjacent bins. The moments of all bins stand in where it is flat."""
        if (known := np.sort(pairs[~np.isnan(pairs)])).size:
            known = known.clip(known[len(known) // 1000], known[-1 - len(known) // 1000])
            mean, variance = (known.mean(), known.var()) if np.ptp(known) else (mean, variance)
        steps = np.sort((pairs[:, 1] - pairs[:, 0]) ** 2)
        steps = steps[steps > 0]
        usual = steps[len(steps) // 2] if len(steps) else variance or 1
        return Spread(mean, variance, _LEAST_VARIANCE * usual)


@dataclass(eq=False)
class Gaussian(Emission):
    """A mean and a variance for each state; for a mixture, arrays of states x components."""

    NAME, SCALES = "gaussian", (PLAIN, POSITIVE, SHARES)
    means: Floats
    variances: Floats
    weights: Floats = field(default_factory=lambda: np.ones(0))

    def __post_init__(self) -> None:
        super().__post_init__()
        self.means, self.variances = (a.reshape(len(a), -1) for a in (self.means, self.variances))
        if not self.weights.size:
            self.weights = normalised(np.ones_like(self.means))

    def is_valid(self) -> bool:
        is_shaped = self.means.shape == self.variances.shape == self.weights.shape
        return is_shaped and bool((self.variances > 0).all()) and are_shares(self.weights)

    @property
    def origin(self) -> float:
        return _native.gaussian_origin(self.means, self.variances)

    def estimate(self, sums: Floats, spread: Spread, prior: float) -> Self:
        """From sums of 1, x and x^2, by component, and `prior` more bins like the whole track."""
        counts, firsts, seconds = sums.reshape(-1, 3, len(self.means)).transpose(1, 2, 0)
        origin = self.origin
        prior, centre = max(prior, 1e-100) / counts.shape[1], spread.mean - origin
        counts = counts + prior
        means = (firsts + prior * centre) / counts
        variances = (seconds + prior * (spread.variance + centre**2)) / counts - means**2
        variances = np.maximum(
            variances, np.maximum(spread.least_variance, _KEPT_DIGITS * means**2)
        )
        return type(self)(means + origin, variances, normalised(counts))

    def expected_values(self) -> Floats:
        values: Floats = (self.weights * self.means).sum(axis=1)
        return values

    def sample(self, states: NDArray[Any], random: np.random.Generator) -> NDArray[Any]:
        own = states, choose(self.weights, states, random)
        return np.asarray(random.normal(self.means[own], np.sqrt(self.variances[own])))

    def gradient(self, sums: Floats) -> Floats:
        """Chains x states x parameters, from each chain's sums as `estimate` takes them.

        A mean moves in standard deviations, so that a track's units do not matter.
        """
        by_component = sums.reshape(len(sums), -1, 3, len(self.means))
        counts, firsts, seconds = by_component.transpose(2, 0, 3, 1)
        means = self.means - self.origin
        squares = seconds - 2 * means * firsts + means**2 * counts
        by_mean = (firsts - means * counts) / np.sqrt(self.variances)
        by_variance = (squares / self.variances - counts) / 2
        return self._joined(by_mean, by_variance, share_gradient(counts, self.weights))

    def information(self) -> Floats:
        return self._joined(self.weights, self.weights / 2, share_information(self.weights))

    def _joined(self, means: Floats, variances: Floats, weights: Floats) -> Floats:
        is_mixture = self.weights.shape[1] > 1
        return np.concatenate([means, variances, weights] if is_mixture else [means, variances], -1)

    def free_parameters(self) -> int:
        return 3 * self.means.size - len(self.means)
