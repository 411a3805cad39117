"""Which features a fitted model uses, and how much worse it does when each is scrambled."""

from __future__ import annotations

from copy import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from genoml_fast.arrays import Floats, Rows
from genoml_fast.errors import InputError
from genoml_fast.evaluation.predictions import Predicted
from genoml_fast.evaluation.samples import Samples
from genoml_fast.evaluation.skew import Subsampled

SCRAMBLES = 5
_VALUES_AT_ONCE = 1 << 22
_MOST_SOURCES = 200


class Selection(NamedTuple):
    """A model, cut after its last step that keeps features apart and chooses among them."""

    front: list[Any]
    rest: Any
    passed: Rows  # the features that reach `rest`
    used: NDArray[np.bool_]  # of those

    @staticmethod
    def of(model: Any, width: int) -> Selection:
        if isinstance(model, Subsampled):  # which corrects the probabilities of what it holds
            inner, outer = Selection.of(model.estimator_, width), copy(model)
            outer.estimator_, outer._features = inner.rest, None
            return inner._replace(rest=outer)
        steps = _steps(model)
        passed, cut = np.arange(width), 0
        for depth, step in enumerate(steps[:-1]):
            if hasattr(step, "get_support"):
                if (own := _columns_after(steps[cut:depth], passed)) is None:
                    break
                passed, cut = own[step.get_support()], depth + 1
        used = np.ones(len(passed), bool)
        if (
            hasattr(steps[-1], "get_support")
            and (own := _columns_after(steps[cut:-1], passed)) is not None
        ):
            used = np.isin(passed, own[steps[-1].get_support()])
        if not cut:
            return Selection([], model, passed, used)
        return Selection(
            steps[:cut],
            Pipeline([(str(n), own) for n, own in enumerate(steps[cut:])]),
            passed,
            used,
        )

    @property
    def features(self) -> Rows:
        return self.passed[self.used]

    def added_losses(self, samples: Samples, test: Rows, weights: Floats, seed: Any) -> Floats:
        """For each of `features`, the weighted sum over the test samples.

        The wrong values come from all samples, so that this works for a test set of one.
        """
        rng, truth = np.random.default_rng(seed), samples.truth[test]
        sources = rng.permutation(len(samples))[:_MOST_SOURCES]
        tested, pool = (
            self._through_front(samples.rows(own, own, False)) for own in (test, sources)
        )
        own, others = np.asarray(tested), np.asarray(pool)

        def losses(X: NDArray[Any]) -> Floats:
            copies = len(X) // len(test)
            given = _like(tested, X)
            predicted = Predicted.by(self.rest, given, samples.classes)
            return np.asarray(
                predicted.losses(np.tile(truth, copies)).reshape(copies, -1) @ weights
            )

        columns = np.repeat(np.flatnonzero(self.used), SCRAMBLES)
        step, sums = max(1, _VALUES_AT_ONCE // max(1, own.size)), [np.zeros(0)]
        for begin in range(0, len(columns), step):
            chosen = columns[begin : begin + step]
            X = np.tile(own, (len(chosen), 1, 1))
            drawn = rng.integers(len(others), size=(len(chosen), len(test)))
            X[np.arange(len(chosen)), :, chosen] = others[drawn, chosen[:, None]]
            sums.append(losses(X.reshape(-1, own.shape[1])))
        return np.asarray(np.concatenate(sums).reshape(-1, SCRAMBLES).mean(axis=1) - losses(own))

    def _through_front(self, X: Any) -> Any:
        for step in self.front:
            X = step.transform(X)
        if issparse(X) or np.ndim(X) != 2:
            raise InputError("importance needs a dense matrix of features")
        return X


def _like(model: Any, values: NDArray[Any]) -> Any:
    """A step that was fitted on a frame expects one."""
    if hasattr(model, "iloc"):
        return type(model)(values, columns=model.columns).astype(model.dtypes)
    return (
        type(model)(values.tolist(), model.schema, orient="row")
        if hasattr(model, "schema")
        else values
    )


def _steps(model: Any) -> list[Any]:
    if hasattr(model, "best_estimator_"):
        return _steps(model.best_estimator_)
    if isinstance(model, Pipeline):
        return [
            inner
            for _, step in model.steps
            if step not in (None, "passthrough")
            for inner in _steps(step)
        ]
    return [model]


def _columns_after(steps: list[Any], columns: Rows) -> Rows | None:
    """Which features come out of transformers, or None if these make new ones."""
    for step in steps:
        if isinstance(step, FunctionTransformer) and isinstance(step.func, np.ufunc):
            continue
        if not hasattr(step, "get_feature_names_out"):
            return None
        names = getattr(step, "feature_names_in_", np.arange(len(columns)).astype(str))
        places = {name: place for place, name in enumerate(names)}
        kept = [places.get(name) for name in step.get_feature_names_out(names)]
        if None in kept:
            return None
        columns = columns[np.array(kept, np.intp)]
    return columns
