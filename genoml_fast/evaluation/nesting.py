"""Passing what `compare` and `Search` know down to the estimators inside them."""

from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter


def parts_of(estimator: Any) -> list[Any]:
    return [estimator, *estimator.get_params().values()]


def with_defaults(estimator: Any, **settings: Any) -> Any:
    """A clone in which our estimators have these settings wherever theirs are None."""
    estimator = clone(estimator)
    for part in parts_of(estimator):
        if type(part).__module__.startswith("genoml_fast"):
            unset = (name for name in settings if getattr(part, name, True) is None)
            vars(part).update({name: settings[name] for name in unset})
    return estimator


def group_arguments(estimator: Any, groups: Any) -> dict[str, Any]:
    """The arguments of `fit` that bring the groups to every step that makes folds of its own."""
    if groups is None or not hasattr(estimator, "fit"):
        return {}
    if isinstance(estimator, Pipeline):
        return {
            f"{name}__{key}": groups
            for name, step in estimator.steps
            for key in group_arguments(step, groups)
        }
    has_group_splitter = hasattr(estimator, "refit") and "Group" in type(estimator.cv).__name__
    return (
        {"groups": groups} if has_group_splitter or has_fit_parameter(estimator, "groups") else {}
    )


def is_thread_safe(estimator: Any) -> bool:
    """LIBLINEAR, and LIBSVM for probabilities, draw from one random generator for the process."""
    return not any(
        getattr(part, "solver", None) == "liblinear"
        or type(part).__name__ in ("LinearSVC", "LinearSVR")
        or (type(part).__module__.startswith("sklearn") and getattr(part, "probability", 0) is True)
        for part in parts_of(estimator)
    )
