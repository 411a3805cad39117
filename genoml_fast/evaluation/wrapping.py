"""What the estimators that hold another have in common."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    MetaEstimatorMixin,
    RegressorMixin,
    is_classifier,
)
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from genoml_fast.labels import aligned, check_columns


class Wrapper(MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    estimator: Any
    _features: list[str] | None

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), deepcopy(get_tags(self.estimator))
        for name in ("estimator_type", "classifier_tags", "regressor_tags", "input_tags"):
            setattr(tags, name, getattr(inner, name))
        tags.target_tags.required = True
        return tags

    def score(self, X: Any, y: Any) -> float:
        """Accuracy, or R squared."""
        mixin = ClassifierMixin if is_classifier(self) else RegressorMixin
        return float(mixin.score(self, X, aligned(y, X, "y")))

    def _check(self, X: Any) -> None:
        check_is_fitted(self)
        check_columns(self._features, X)


def inner_has(fitted: str, method: str) -> Callable[[Any], bool]:
    """For `available_if`: whether the estimator in the attribute `fitted` has a method."""
    return lambda self: hasattr(getattr(self, fitted, self.estimator), method)
