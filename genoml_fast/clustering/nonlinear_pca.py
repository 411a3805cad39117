"""Principal components of a matrix with gaps and outliers.

A robust PCA network learns from the tanh of its errors. Here that is done in batches: each value
is replaced by its reconstruction plus the tanh of its error, a gap by its reconstruction alone, and
the components are those of this cleaned matrix, until it settles.
"""

import numpy as np

from genoml_fast.arrays import Floats
from genoml_fast.clustering.base import warn_stopped_early
from genoml_fast.errors import InputError

_TOLERANCE = 1e-3  # of the last change in a cleaned value, in standard deviations
_WIDE_DAMPING = 5  # standard deviations


class NonlinearPCA:
    def __init__(self, X: Floats, n_components: int, max_iter: int) -> None:
        _check_observed(X.T, "feature")
        self.max_iter = max_iter
        self.mean = np.nanmean(X, axis=0)
        self.scale = float(np.sqrt(np.nanvar(X, axis=0).mean())) or 1.0
        # With many features a component can fit one sample, which then escapes the damping of the
        # others and looks like a cluster. So there, ordinary errors must pass almost unchanged.
        self.limit = self.scale * float(np.clip(2 * X.shape[1] / len(X), 1, _WIDE_DAMPING))
        self.n_components = n_components
        _, self.n_iter = self._clean(X, learn=True)

    def transform(self, X: Floats) -> Floats:
        cleaned, _ = self._clean(X, learn=False)
        return np.asarray((cleaned - self.mean) @ self.components.T)

    def _clean(self, X: Floats, learn: bool) -> tuple[Floats, int]:
        _check_observed(X, "sample")
        cleaned = np.where(np.isnan(X), self.mean, X)
        moving = np.ones(len(X), bool)
        for iteration in range(1, self.max_iter + 1):
            if learn:
                self._learn(cleaned)
            before = cleaned[moving]
            cleaned[moving] = self._step(X[moving], before)
            unsettled = abs(cleaned[moving] - before).max(axis=1) > _TOLERANCE * self.scale
            if not unsettled.any():
                return cleaned, iteration
            if not learn:  # each sample stops by itself, so that the others do not affect it
                moving[moving] = unsettled
        warn_stopped_early(self.max_iter)
        return cleaned, self.max_iter

    def _step(self, X: Floats, cleaned: Floats) -> Floats:
        scores = (cleaned - self.mean) @ self.components.T
        expected = (scores * self.signal_shares) @ self.components + self.mean
        errors = np.nan_to_num(X - expected)
        return np.asarray(expected + self.limit * np.tanh(errors / self.limit))

    def _learn(self, cleaned: Floats) -> None:
        self.mean = cleaned.mean(axis=0)
        _, lengths, axes = np.linalg.svd(cleaned - self.mean, full_matrices=False)
        self.components = axes[: self.n_components]
        kept, dropped = np.split(lengths**2, [self.n_components])
        # Without shrinking, a sample of few values could fill its gaps with anything.
        noise = dropped.mean() if len(dropped) else kept[-1]
        self.signal_shares = 1 - noise / np.maximum(kept, np.finfo(float).tiny)


def _check_observed(rows: Floats, what: str) -> None:
    empty = np.flatnonzero(np.isnan(rows).all(axis=1))
    if len(empty):
        raise InputError(f"{what} {empty[0]} has only missing values; drop it")
