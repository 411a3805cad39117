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


class Wrapper(MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    estimator: Any

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), deepcopy(get_tags(self.estimator))
        for name in ("estimator_type", "classifier_tags", "regressor_tags", "input_tags"):
            setattr(tags, name, getattr(inner, name))
        tags.target_tags.required = True
        return tags

    def score(self, X: Any, y: Any) -> float:
        """Accuracy, or R squared."""
        mixin = ClassifierMixin if is_classifier(self) else RegressorMixin
        return float(mixin.score(self, X, y))


def inner_has(fitted: str, method: str) -> Callable[[Any], bool]:
    """For `available_if`: whether the estimator in the attribute `fitted` has a method."""
    return lambda self: hasattr(getattr(self, fitted, self.estimator), method)
