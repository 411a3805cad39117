"""Many settings of one pipeline on one fold, with the work that they share done once.

A step is fitted once for all settings that agree up to it. Beyond that, one ranking of the features
serves every `k` of a selector, and one Gram matrix every `n_neighbors` and every linear SVM's `C`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import svm
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from genoml_fast.evaluation.predictions import Predicted
from genoml_fast.preprocessing.neighbours import votes
from genoml_fast.svm import SVC

_LARGEST_GRAM = 1 << 24  # entries


class Fold(NamedTuple):
    train: Any
    test: Any
    y: NDArray[Any]
    labels: NDArray[Any]
    classes: NDArray[Any] | None


class _Variant(NamedTuple):
    """One setting of a step, and what follows it: families of the next step, or candidates."""

    estimator: Any
    families: list[list[_Variant]]
    candidates: list[int]


class SharedWork:
    def __init__(self, estimator: Any, candidates: Sequence[dict[str, Any]]) -> None:
        self._candidates = candidates
        self._steps = estimator.steps if type(estimator) is Pipeline else []
        named = {key.partition("__")[0] for own in candidates for key in own}
        if not self._steps or not named <= dict(self._steps).keys():
            self._steps = [("all", estimator)]
            self._candidates = [{f"all__{key}": own[key] for key in own} for own in candidates]
        self._families = self._grow(0, list(range(len(candidates))))

    def predict(self, fold: Fold) -> list[Predicted]:
        """For each candidate."""
        found = dict(_descend(self._families, fold))
        return [found[number] for number in range(len(self._candidates))]

    def _grow(self, depth: int, members: list[int]) -> list[list[_Variant]]:
        name, default = self._steps[depth]
        alike, families = defaultdict(list), defaultdict(list)
        for member in members:
            own = self._candidates[member].items()
            alike[
                tuple((key, id(value)) for key, value in own if key.partition("__")[0] == name)
            ].append(member)
        for keys, own_members in alike.items():
            settings = self._candidates[own_members[0]]
            estimator = clone(settings.get(name, default), safe=False)
            if inner := {key.partition("__")[2]: settings[key] for key, _ in keys if key != name}:
                estimator.set_params(**clone(inner, safe=False))
            is_last = depth == len(self._steps) - 1
            later = [] if is_last else self._grow(depth + 1, own_members)
            free = f"{name}__{_free_parameter(estimator)}"
            family = tuple(own for own in keys if own[0] != free)
            families[family].append(_Variant(estimator, later, own_members))
        return list(families.values())


def _free_parameter(estimator: Any) -> str | None:
    """The one whose values can share a fit."""
    if isinstance(estimator, SelectKBest):
        return "k"
    if type(estimator) is KNeighborsClassifier:
        is_euclidean = estimator.metric == "euclidean" or (estimator.metric, estimator.p) == (
            "minkowski",
            2,
        )
        is_plain = is_euclidean and estimator.weights == "uniform" and not estimator.metric_params
        return "n_neighbors" if is_plain else None
    is_svm = isinstance(estimator, SVC | svm.SVC)
    return (
        "C"
        if is_svm and isinstance(estimator.kernel, str) and estimator.kernel == "linear"
        else None
    )


def _descend(families: list[list[_Variant]], fold: Fold) -> Iterator[tuple[int, Predicted]]:
    for family in families:
        estimators = [variant.estimator for variant in family]
        if family[0].families:
            for variant, own in zip(family, _transformed(estimators, fold), strict=True):
                yield from _descend(variant.families, own)
        else:
            for variant, predicted in zip(family, _predicted(estimators, fold), strict=True):
                yield from ((candidate, predicted) for candidate in variant.candidates)


def _transformed(estimators: list[Any], fold: Fold) -> Iterator[Fold]:
    first = estimators[0]
    if first is None or isinstance(first, str):  # "passthrough"
        yield fold
    elif isinstance(first, SelectKBest) and isinstance(fold.train, np.ndarray):
        for own in estimators:
            own._validate_params()
        selector = clone(first).fit(fold.train, fold.y)
        for own in estimators:
            selector.k = own.k
            kept = selector.get_support(indices=True)
            yield fold._replace(train=fold.train.take(kept, 1), test=fold.test.take(kept, 1))
    else:
        for own in map(clone, estimators):
            train, test = _unshared(own, fold)
            train = (
                own.fit_transform(train, fold.y)
                if hasattr(own, "fit_transform")
                else own.fit(train, fold.y).transform(train)
            )
            yield fold._replace(train=train, test=own.transform(test))


def _unshared(estimator: Any, fold: Fold) -> tuple[Any, Any]:
    """A step that may write to its input must not change what the other candidates see."""
    may_write = not all(getattr(estimator, name, True) for name in ("copy", "copy_X"))
    return (deepcopy(fold.train), deepcopy(fold.test)) if may_write else (fold.train, fold.test)


def _predicted(estimators: list[Any], fold: Fold) -> Iterator[Predicted]:
    free = _free_parameter(estimators[0]) if _suits_gram(fold) else None
    if free == "n_neighbors" and all(
        own.n_neighbors in range(1, len(fold.y) + 1) for own in estimators
    ):
        counts = [own.n_neighbors for own in estimators]
        for shares in votes(fold.test, fold.train, fold.labels, counts):
            yield Predicted(shares.argmax(axis=1), shares, True)
        return
    if free == "C" and len(estimators) > 1 and len(fold.y) < 4 * fold.train.shape[1]:
        train = fold.train.astype(float, copy=False)
        fold = fold._replace(train=train @ train.T, test=fold.test @ train.T)
        estimators = [clone(own).set_params(kernel="precomputed") for own in estimators]
    for own in estimators:
        train, test = _unshared(own, fold)
        yield Predicted.by(clone(own).fit(train, fold.y), test, fold.classes)


def _suits_gram(fold: Fold) -> bool:
    """Anything else is left to the estimator, which also has the right words to refuse it."""
    parts = fold.train, fold.test
    return len(fold.y) ** 2 <= _LARGEST_GRAM and all(
        isinstance(own, np.ndarray)
        and own.dtype.kind in "fiu"
        and own.ndim == 2
        and own.size
        and np.isfinite(own.sum())
        for own in parts
    )
