"""Choosing settings and a decision threshold on inner folds."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier
from sklearn.model_selection import ParameterGrid
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from genoml_fast.arrays import Floats, Rows
from genoml_fast.errors import InputError, check_choice, check_number
from genoml_fast.evaluation.held_out import HeldOut
from genoml_fast.evaluation.metrics import LOWER_IS_BETTER, Question, confusion_measures, is_precise
from genoml_fast.evaluation.nesting import group_arguments, is_thread_safe, with_defaults
from genoml_fast.evaluation.predictions import Predicted
from genoml_fast.evaluation.samples import Samples
from genoml_fast.evaluation.sharing import Fold, SharedWork
from genoml_fast.evaluation.tasks import side_by_side
from genoml_fast.evaluation.wrapping import Wrapper, inner_has
from genoml_fast.io.columns import Column, text_column, to_frame
from genoml_fast.labels import aligned
from genoml_fast.parallel import thread_count

if TYPE_CHECKING:
    import polars as pl

USUAL_FOLDS = 5


class Search(Wrapper):
    """An estimator that tunes itself by cross-validation. In `compare`, that is nested search.

    `grid` is as for `GridSearchCV`. The best `metric` over the pooled folds wins, and the first of
    equals. With two classes, `threshold` also chooses where `predict` turns positive: for the best
    value of a metric such as "f1" or "mcc", or for the most positives at a precision such as 0.95.
    """

    def __init__(
        self,
        estimator: Any,
        grid: Any = None,
        *,
        cv: Any = None,
        metric: str | None = None,
        threshold: str | float | None = None,
        positive: Any = None,
        prevalence: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.grid = grid
        self.cv = cv
        self.metric = metric
        self.threshold = threshold
        self.positive = positive
        self.prevalence = prevalence
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        samples = Samples.of(X, y, groups, is_classifier(self.estimator))
        question = Question.about(samples, self.positive, prevalence=self.prevalence)
        self._candidates = list(ParameterGrid({} if self.grid is None else self.grid))
        self._metric = self.metric or ("accuracy" if question.class_count else "rmse")
        self._features = samples.features
        estimator = with_defaults(self.estimator, **question.defaults(samples))
        folds = samples.folds(aligned(self.cv, X, "cv"), USUAL_FOLDS, self.random_state)
        held_out = self._held_out(estimator, samples, question, list(folds.values()))
        self._scores = np.array([self._score(own) for own in held_out])
        signed = -self._scores if self._metric in LOWER_IS_BETTER else self._scores
        best = int(np.argmax(np.nan_to_num(signed, nan=-np.inf).round(12)))
        self.best_params_, self.best_score_ = self._candidates[best], float(self._scores[best])
        self.threshold_ = None if self.threshold is None else self._threshold(held_out[best])
        self.best_estimator_ = estimator.set_params(**clone(self.best_params_, safe=False))
        self.best_estimator_.fit(samples.X, samples.y, **group_arguments(estimator, samples.groups))
        if samples.classes is not None:
            self.classes_, self._positive = samples.classes, question.positive
        return self

    @property
    def results_(self) -> pl.DataFrame:
        """Each candidate's settings and inner score. The best is optimistic; `compare` is not."""
        settings = text_column(list(map(describe, self._candidates)))
        return to_frame({"settings": settings, self._metric: Column(self._scores)})

    @property
    def n_features_in_(self) -> int:
        return int(self.best_estimator_.n_features_in_)

    def predict(self, X: Any) -> NDArray[Any]:
        self._check(X)
        if self.threshold_ is None:
            return np.asarray(self.best_estimator_.predict(X))
        scores = np.asarray(Predicted.by(self.best_estimator_, X, self.classes_).scores)
        is_positive = scores[:, self._positive] >= self.threshold_
        return self.classes_[np.where(is_positive, self._positive, 1 - self._positive)]

    @available_if(inner_has("best_estimator_", "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        self._check(X)
        return np.asarray(self.best_estimator_.predict_proba(X))

    @available_if(inner_has("best_estimator_", "decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        self._check(X)
        return np.asarray(self.best_estimator_.decision_function(X))

    def _held_out(
        self, estimator: Any, samples: Samples, question: Question, folds: list[tuple[Rows, Rows]]
    ) -> list[HeldOut]:
        threads = thread_count(self.n_jobs) if is_thread_safe(estimator) else 1
        is_pairwise = get_tags(self).input_tags.pairwise
        estimator = with_defaults(estimator, n_jobs=max(1, threads // len(folds)))
        work = SharedWork(estimator, self._candidates)

        def predict(fold: tuple[Rows, Rows]) -> list[Predicted]:
            train, test = (samples.rows(rows, fold[0], is_pairwise) for rows in fold)
            return work.predict(
                Fold(train, test, samples.y[fold[0]], samples.truth[fold[0]], samples.classes)
            )

        rows = np.concatenate([test for _, test in folds])
        by_candidate = zip(*side_by_side(predict, folds, threads), strict=True)
        return [HeldOut(samples, question, rows, Predicted.joined(own)) for own in by_candidate]

    def _score(self, held_out: HeldOut) -> float:
        with np.errstate(divide="ignore", invalid="ignore"):
            measures = held_out.board.measures(held_out.weights)
            check_choice("for this estimator, metric", self._metric, measures)
            return float(measures[self._metric]()[0])

    def _threshold(self, held_out: HeldOut) -> float:
        board = held_out.board
        if len(board.rankings) != 1:
            raise InputError("a threshold needs two classes, and an estimator that gives scores")
        (ranking,) = board.rankings.values()
        (false,), (true,) = ranking.counts(board.at_prevalence(held_out.weights))
        if isinstance(self.threshold, str):
            tables = np.array([[false[-1] - false, false], [true[-1] - true, true]]).transpose(
                2, 0, 1
            )
            measures = confusion_measures(tables, replace(board.question, positive=1))
            check_choice("threshold, if not a precision,", self.threshold, measures)
            merits = measures[self.threshold]()
        else:
            check_number("threshold, as a precision,", self.threshold, 0, 1, above=True)
            merits = true * is_precise(false, true, float(self.threshold or 0))
        between = (ranking.lowest[:-1] + ranking.highest[1:]) / 2
        return float(np.r_[np.inf, between, -np.inf][merits.argmax()])


def describe(settings: dict[str, Any]) -> str:
    return ", ".join(f"{name}={' '.join(str(value).split())}" for name, value in settings.items())
