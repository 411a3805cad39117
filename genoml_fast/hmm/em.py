"""Expectation-maximisation, with SQUAREM's extrapolation (Varadhan and Roland 2008).

After two steps of EM, the parameters jump along the curve through the three points. The jump is
kept only if its likelihood is no lower than the last, so the likelihood still never falls.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from genoml_fast.arrays import Floats
from genoml_fast.hmm.families import SHARES, Discrete, Emission, Scale, normalised
from genoml_fast.hmm.gaussian import Gaussian
from genoml_fast.hmm.observations import Distributions, Observations, Statistics

_REACH_FACTOR = 2
_PLAIN_STEPS = 8  # early jumps would change which optimum is reached


@dataclass
class Run:
    """One climb from one start. Between calls of `advance`, this is all there is to resume from."""

    model: Distributions
    history: list[float] = field(default_factory=list)  # the log-likelihood entering each iteration
    reach: float = 2.0
    converged: bool = False


@dataclass(frozen=True)
class Climber:
    data: Observations
    allowed_transitions: NDArray[np.bool_]
    start_prior: Floats
    transition_prior: Floats
    emission_prior: float
    max_iter: int
    tol: float | None
    accelerate: bool
    threads: int
    report: Callable[[float], None]

    def begin(self, model: Distributions) -> Run:
        if self.allowed_transitions.all():
            return Run(model)
        allowed = self.allowed_transitions.astype(float)
        transitions = normalised(model.transitions * allowed, normalised(allowed))
        return Run(model._replace(transitions=transitions))

    def is_finished(self, run: Run) -> bool:
        return run.converged or len(run.history) >= self.max_iter

    def advance(self, run: Run) -> Run:
        """Up to three iterations."""
        run = Run(run.model, list(run.history), run.reach)
        points = [run.model]
        for _ in range(2):
            likelihoods, result = self.data.run(run.model, "statistics", self.threads)
            if likelihoods is None:
                raise result
            gain = likelihoods.sum() - run.history[-1] if run.history else np.inf
            self._note(run, likelihoods.sum())
            run.model = self.maximise(run.model, result)
            run.converged = self.tol is not None and bool(abs(gain) < self.tol)
            if self.is_finished(run) or not self.accelerate or len(run.history) < _PLAIN_STEPS:
                return run
            points.append(run.model)

        jumped, length = self._extrapolate(points, run.reach)
        if length <= 1:
            return run
        likelihoods, result = self.data.run(jumped, "statistics", self.threads)
        if likelihoods is not None and likelihoods.sum() >= run.history[-1]:
            self._note(run, likelihoods.sum())
            run.model = self.maximise(jumped, result)
            run.reach *= _REACH_FACTOR if length == run.reach else 1
        else:
            self._note(run, run.history[-1])
            run.reach = max(2, length / _REACH_FACTOR)
        return run

    def maximise(self, model: Distributions, statistics: Statistics) -> Distributions:
        emissions: list[Emission] = []
        for track, (old, sums) in enumerate(zip(model.emissions, statistics.tracks, strict=True)):
            if isinstance(old, Gaussian):
                spread = self.data.spreads[track]
                emissions.append(old.estimate(sums, spread, self.emission_prior) if spread else old)
            elif len(totals := self.data.totals[track]):
                assert isinstance(old, Discrete)
                # An empty state gets the whole track's distribution, however small the prior.
                prior = max(self.emission_prior, 1e-100) * normalised(np.maximum(totals, 0.5))
                emissions.append(old.estimate(self.data.values[track], sums + prior[:, None], old))
            else:
                emissions.append(old)
        transitions = (statistics.transitions + self.transition_prior) * self.allowed_transitions
        return Distributions(
            normalised(statistics.starts + self.start_prior, model.start),
            normalised(transitions, model.transitions),
            emissions,
        )

    def _note(self, run: Run, likelihood: float) -> None:
        run.history.append(float(likelihood))
        self.report(run.history[-1])

    def _extrapolate(
        self, points: list[Distributions], reach: float
    ) -> tuple[Distributions, float]:
        scales = [SHARES, SHARES, *(scale for own in points[0].emissions for scale in own.SCALES)]
        first, second, third = (_flattened(point, scales) for point in points)
        velocity, bend = second - first, third - 2 * second + first
        # The start, which few chains decide, and the units of real tracks would swamp the rest.
        weights = self._weights(points[2])
        length = np.sqrt(
            ((weights * velocity) ** 2).sum() / (((weights * bend) ** 2).sum() + 1e-300)
        )
        length = min(float(length), reach)
        numbers = first + 2 * length * velocity + length**2 * bend

        arrays, used = [], 0
        for like, scale in zip(_arrays(points[2]), scales, strict=True):
            arrays.append(
                scale.back(numbers[used : (used := used + like.size)].reshape(like.shape))
            )
        rest = iter(arrays[2:])
        emissions = [type(own)(*(next(rest) for _ in own.SCALES)) for own in points[2].emissions]
        for track, own in enumerate(emissions):
            if isinstance(own, Gaussian) and (spread := self.data.spreads[track]):
                own.variances = np.maximum(own.variances, spread.least_variance)
        return Distributions(points[2].start, arrays[1], emissions), length

    def _weights(self, model: Distributions) -> Floats:
        weights = [np.zeros(model.start.size), np.ones(model.transitions.size)]
        for own in model.emissions:
            parts = [np.ones(array.size) for array in own.arrays()]
            if isinstance(own, Gaussian):
                parts[0] = own.variances.ravel() ** -0.5
            weights += parts
        return np.concatenate(weights)


def _arrays(model: Distributions) -> list[Floats]:
    return [model.start, model.transitions, *(a for own in model.emissions for a in own.arrays())]


def _flattened(model: Distributions, scales: list[Scale]) -> Floats:
    pairs = zip(_arrays(model), scales, strict=True)
    return np.concatenate([scale.to(array).ravel() for array, scale in pairs])
