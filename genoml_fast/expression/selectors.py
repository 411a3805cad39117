"""Steps of a pipeline that choose genes."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectKBest
from sklearn.utils.validation import check_is_fitted, validate_data

from genoml_fast._expression import class_moments
from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_number
from genoml_fast.expression.estimators import GeneSelector
from genoml_fast.expression.linear_models import Fit
from genoml_fast.expression.scales import is_expressed
from genoml_fast.labels import feature_names


def largest(scores: Floats, count: int) -> NDArray[np.bool_]:
    """A mask of the `count` highest. Among equals the earlier win, and NaN loses."""
    if count >= len(scores):
        return np.ones(len(scores), bool)
    scores = np.fmax(scores, -np.inf)
    least = np.partition(scores, -count)[-count]
    mask = scores > least
    mask[np.flatnonzero(scores == least)[: count - np.count_nonzero(mask)]] = True
    return np.asarray(mask)


class SelectModeratedT(GeneSelector, SelectKBest):  # type: ignore[misc]
    """Keeps the `k` genes that differ most between classes, by the moderated t or F. Takes NaN."""

    def __init__(self, k: int | str = 100) -> None:
        self.k = k

    def fit(self, X: Any, y: Any) -> Self:
        self._validate_params()
        X, classes, labels = self._labelled(X, y, ensure_all_finite="allow-nan")
        self._fit = Fit.of_classes(X, labels, len(classes))
        self.scores_ = self._fit.f
        return self

    @property
    def pvalues_(self) -> Floats:
        return self._fit.pvalues

    def _validate_params(self) -> None:
        if self.k != "all":
            check_number('k, if not "all",', self.k, 1, whole=True)

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self, "scores_")
        scores = self.scores_
        if np.ptp(self._fit.degrees):  # with gaps, equal statistics have unequal p-values
            scores = -np.lexsort([-scores, self.pvalues_]).argsort().astype(float)
        return largest(scores, len(scores) if self.k == "all" else int(self.k))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.input_tags.sparse = True, False
        return tags


class GeneFilter(GeneSelector, BaseEstimator):  # type: ignore[misc]
    """Keeps genes by their level and variance, without looking at the classes. Takes NaN.

    A gene must be above `level` in a `share` of the samples, and have a variance above `variance`.
    Of those, `most_variable` keeps that many.
    """

    def __init__(
        self,
        *,
        level: float | None = None,
        share: float = 0.25,
        variance: float = 0.0,
        most_variable: int | None = None,
    ) -> None:
        self.level = level
        self.share = share
        self.variance = variance
        self.most_variable = most_variable

    def fit(self, X: Any, y: object = None) -> Self:
        check_number("share", self.share, 0, 1)
        check_number("variance", self.variance, 0)
        self._genes = feature_names(X)
        X = validate_data(
            self, X, dtype=float, order="C", ensure_all_finite="allow-nan", ensure_min_samples=2
        )
        (counts,), _, (squares,) = class_moments(X, np.zeros(len(X), np.intp), 1)
        self.variances_ = squares / np.maximum(counts - 1, 1)
        self._kept = self.variances_ > self.variance
        if self.level is not None:
            self._kept &= is_expressed(X, self.level, self.share)
        if self.most_variable is not None:
            check_number("most_variable", self.most_variable, 1, whole=True)
            self._kept &= largest(self.variances_ * self._kept, self.most_variable)
        if not self._kept.any():
            raise InputError(
                f"no gene passes {self}; the largest value is {np.nanmax(X, initial=-np.inf):g}, "
                f"and the largest variance {self.variances_.max():g}"
            )
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.array(self._kept)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
