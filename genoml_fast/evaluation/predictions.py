"""What any estimator says of samples, in one form."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError


class Predicted(NamedTuple):
    values: NDArray[Any]  # indices of classes, or the values of a regression
    scores: Floats | None = None  # samples x classes
    are_probabilities: bool = False

    @staticmethod
    def by(model: Any, X: Any, classes: NDArray[Any] | None) -> Predicted:
        values = np.asarray(model.predict(X))
        if classes is None:
            return Predicted(values.astype(float).reshape(len(values)))
        indices = np.searchsorted(classes, values)
        if hasattr(model, "predict_proba"):
            return Predicted(indices, _checked(model, model.predict_proba(X)), True)
        if not hasattr(model, "decision_function"):
            return Predicted(indices)
        scores = _checked(model, model.decision_function(X))
        if scores.ndim == 1:
            return Predicted(indices, np.stack([-scores, scores], axis=1))
        is_by_pair = getattr(model, "decision_function_shape", None) == "ovo"
        return Predicted(indices, None if is_by_pair else scores)

    @staticmethod
    def joined(parts: Sequence[Predicted]) -> Predicted:
        """Without scores unless all parts have one kind, since others cannot be ranked together."""
        values = np.concatenate([part.values for part in parts])
        scores = [part.scores for part in parts if part.scores is not None]
        if len(scores) < len(parts) or len({part.are_probabilities for part in parts}) > 1:
            return Predicted(values)
        return Predicted(values, np.concatenate(scores), parts[0].are_probabilities)

    def losses(self, truth: NDArray[Any]) -> Floats:
        """The squared error; for classes Brier's, which without probabilities is 1 for an error."""
        if self.values.dtype.kind == "f":
            return np.asarray((self.values - truth) ** 2)
        if self.scores is None or not self.are_probabilities:
            return np.asarray(self.values != truth, float)
        errors = self.scores.clip(0, 1) - (truth[:, None] == np.arange(self.scores.shape[1]))
        return np.asarray((errors**2).sum(axis=1) / 2)


def _checked(model: Any, scores: Any) -> Floats:
    if np.isnan(scores := np.asarray(scores, float)).any():
        raise InputError(f"{type(model).__name__} gave NaN as a score")
    return np.asarray(scores)
