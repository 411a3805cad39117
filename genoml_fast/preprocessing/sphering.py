"""Sphering, or whitening."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from genoml_fast.errors import check_number


class Sphering(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Makes the covariance the identity, and keeps each output as near its input as can be (ZCA).

    Directions in which the training data do not vary are dropped. With more features than samples
    those are most, and every training sample ends up equally far from every other: then set
    `shrinkage`, which moves the covariance that share of the way to a multiple of the identity.
    """

    def __init__(self, shrinkage: float = 0.0) -> None:
        self.shrinkage = shrinkage

    def fit(self, X: Any, y: object = None) -> Self:
        check_number("shrinkage", self.shrinkage, 0, 1)
        X = validate_data(self, X, dtype=float, ensure_min_samples=2)
        self.mean_ = X.mean(axis=0)
        _, lengths, axes = np.linalg.svd(X - self.mean_, full_matrices=False)
        # Centring leaves errors in proportion to the values, not to their spread.
        varies = lengths > max(lengths[0], abs(X).max()) * max(X.shape) * np.finfo(float).eps
        self.components_, self.variances_ = axes[varies], lengths[varies] ** 2 / (len(X) - 1)
        floor = self.shrinkage * self.variances_.sum() / X.shape[1]
        self._spreads = np.sqrt((1 - self.shrinkage) * self.variances_ + floor)
        self._spread_elsewhere = np.sqrt(floor)
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        centred = validate_data(self, X, dtype=float, reset=False) - self.mean_
        elsewhere = 1 / self._spread_elsewhere if self._spread_elsewhere else 0
        return self._stretch(centred, 1 / self._spreads, elsewhere)

    def inverse_transform(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        stretched = self._stretch(check_array(X), self._spreads, self._spread_elsewhere)
        return np.asarray(stretched + self.mean_)

    def _stretch(self, X: Any, along_axes: Any, elsewhere: float) -> NDArray[np.float64]:
        extra = (X @ self.components_.T) * (along_axes - elsewhere)
        return np.asarray(X * elsewhere + extra @ self.components_)
