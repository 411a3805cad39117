"""The family for real values."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from genoml_fast.hmm.families import (
    PLAIN,
    POSITIVE,
    SHARES,
    Emission,
    Floats,
    are_shares,
    choose,
    normalised,
)

LEAST_VARIANCE = 1e-3  # as a share of the track's own


class Spread(NamedTuple):
    """Of a whole track."""

    mean: float
    variance: float

    @property
    def least_variance(self) -> float:
        return LEAST_VARIANCE * (self.variance or 1)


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
        """What the core measures values from, so that their squares keep their digits."""
        return float(self.means.mean())

    def estimate(self, sums: Floats, spread: Spread, prior: float) -> Self:
        """From sums of 1, x and x^2, by component, and `prior` more bins like the whole track."""
        counts, firsts, seconds = sums.reshape(-1, 3, len(self.means)).transpose(1, 2, 0)
        prior, centre = max(prior, 1e-100) / counts.shape[1], spread.mean - self.origin
        counts = counts + prior
        means = (firsts + prior * centre) / counts
        variances = (seconds + prior * (spread.variance + centre**2)) / counts - means**2
        variances = np.maximum(variances, spread.least_variance)
        return type(self)(means + self.origin, variances, normalised(counts))

    def expected_values(self) -> Floats:
        values: Floats = (self.weights * self.means).sum(axis=1)
        return values

    def sample(self, states: NDArray[Any], random: np.random.Generator) -> NDArray[Any]:
        own = states, choose(self.weights, states, random)
        return np.asarray(random.normal(self.means[own], np.sqrt(self.variances[own])))

    def free_parameters(self) -> int:
        return 3 * self.means.size - len(self.means)
