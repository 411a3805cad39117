"""The measures of held-out predictions, for many weightings of them at once.

They equal scikit-learn's, which would take seconds over the thousands of weightings that intervals
need. Arrays here have a first axis of weightings.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genoml_fast.arrays import Floats, Rows
from genoml_fast.errors import InputError, check_number
from genoml_fast.evaluation.predictions import Predicted
from genoml_fast.evaluation.samples import Samples
from genoml_fast.labels import class_index, named

LOWER_IS_BETTER = ("brier", "rmse", "rmse_632plus", "nrmse_range", "nrmse_sd", "cv_rmse")
_CONTROLS = (
    "neg",
    "negative",
    "control",
    "ctrl",
    "normal",
    "healthy",
    "no",
    "false",
    "0",
    "background",
    "untreated",
    "wt",
)


@dataclass(frozen=True)
class Question:
    """What the measures need to know besides the predictions."""

    class_count: int  # 0 for a regression
    positive: int = 1
    ranks: Floats | None = None  # of the classes, if they have an order
    top: int = 10
    precision: float = 0.95
    prevalence: float | None = None

    @staticmethod
    def about(samples: Samples, positive: Any, order: Any = None, **settings: Any) -> Question:
        if (classes := samples.classes) is None:
            return Question(0)
        if len(classes) > 2 and (positive is not None or settings.get("prevalence") is not None):
            raise InputError(f"positive and prevalence are for two classes, not {named(classes)}")
        ranks = (
            np.arange(len(classes), dtype=float)
            if classes.dtype.kind in "iuf" and len(classes) > 2
            else None
        )
        if order is not None:
            if sorted(order) != classes.tolist():
                raise InputError(f"order must list each class once: {named(classes)}")
            ranks = np.argsort(list(order)).astype(float)
        if positive is None:
            positive = classes[likely_positive(classes, samples.truth)]
        return Question(len(classes), class_index(classes, positive, "positive"), ranks, **settings)

    def defaults(self, samples: Samples) -> dict[str, Any]:
        """What the estimators inside must agree on."""
        if self.class_count != 2:
            return {}
        return {
            "positive": np.asarray(samples.classes)[self.positive].item(),
            "prevalence": self.prevalence,
        }

    def __post_init__(self) -> None:
        check_number("top", self.top, 1, whole=True)
        check_number("precision", self.precision, 0, 1, above=True)
        if self.prevalence is not None:
            check_number("prevalence", self.prevalence, 0, 0.999999, above=True)


def likely_positive(classes: NDArray[Any], labels: Rows) -> int:
    """The larger number; of names, the one that is no control's, or else the rarer."""
    if classes.dtype.kind not in "US":
        return len(classes) - 1
    is_control = np.isin(np.char.lower(classes.astype(str)), _CONTROLS)
    return int(np.lexsort([-np.arange(len(classes)), np.bincount(labels), is_control])[0])


def ratio(above: Any, below: Any) -> Floats:
    """0 where there is nothing to divide by, as in scikit-learn."""
    return np.asarray(
        np.divide(above, below, out=np.zeros(np.broadcast(above, below).shape), where=below != 0)
    )


def totals(codes: Rows, size: int, weights: Floats) -> Floats:
    places = codes if len(weights) == 1 else codes + size * np.arange(len(weights))[:, None]
    sums = np.bincount(places.ravel(), weights.ravel(), size * len(weights))
    return np.asarray(sums, float).reshape(-1, size)


def confusion_measures(tables: Floats, question: Question) -> dict[str, Callable[[], Floats]]:
    """`tables` have the truth in their rows."""
    shares = tables / tables.sum(axis=(1, 2), keepdims=True)
    right, true, called = shares.diagonal(0, 1, 2), shares.sum(axis=2), shares.sum(axis=1)
    accuracy, by_chance = right.sum(axis=1), (true * called).sum(axis=1)
    positive, is_binary = question.positive, question.class_count == 2

    def mcc() -> Floats:
        spreads = (1 - (true**2).sum(axis=1)) * (1 - (called**2).sum(axis=1))
        return ratio(accuracy - by_chance, np.sqrt(spreads * (spreads > 1e-15)))

    def kappa(costs: Floats) -> Floats:
        expected = np.einsum("wi,ij,wj->w", true, costs, called)
        return ratio(expected - (shares * costs).sum(axis=(1, 2)), expected)

    def f1() -> Floats:
        each = ratio(2 * right, true + called)
        return each[:, positive] if is_binary else each.mean(axis=1)

    measures = {
        "accuracy": lambda: accuracy,
        "balanced_accuracy": lambda: ratio(right, true).sum(axis=1) / (true > 0).sum(axis=1),
        "f1": f1,
        "mcc": mcc,
        "kappa": lambda: kappa(1 - np.eye(question.class_count)),
    }
    if (ranks := question.ranks) is not None:
        measures["weighted_kappa"] = lambda: kappa((ranks[:, None] - ranks) ** 2)
    if is_binary:
        measures["sensitivity"] = lambda: ratio(right, true)[:, positive]
        measures["specificity"] = lambda: ratio(right, true)[:, 1 - positive]
        measures["precision"] = lambda: ratio(right, called)[:, positive]
    return measures


class Ranking:
    """Samples by falling score, in steps: equal scores, or a run of negatives."""

    def __init__(self, scores: Floats, is_positive: NDArray[np.bool_]) -> None:
        distinct, places = np.unique(-scores, return_inverse=True)
        has_positive = np.bincount(places, is_positive, len(distinct)) > 0
        begins = has_positive | np.r_[True, has_positive[:-1]]
        self.highest, self.lowest = -distinct[begins], -distinct[np.r_[begins[1:], True]]
        self._codes = 2 * (np.cumsum(begins) - 1)[places] + is_positive

    def counts(self, weights: Floats) -> tuple[Floats, Floats]:
        """The false and true positives before any step, and after each."""
        steps = totals(self._codes + 2, 2 * len(self.lowest) + 2, weights).reshape(
            len(weights), -1, 2
        )
        return steps[..., 0].cumsum(axis=1), steps[..., 1].cumsum(axis=1)


def _auroc(false: Floats, true: Floats) -> Floats:
    return np.asarray(np.trapezoid(true, false) / (true[:, -1] * false[:, -1]))


def _auprc(false: Floats, true: Floats) -> Floats:
    return np.asarray((np.diff(true) * ratio(true, true + false)[:, 1:]).sum(axis=1) / true[:, -1])


def _precision_at_top(false: Floats, true: Floats, top: int) -> Floats:
    called = false + true
    taken = ratio(top - called[:, :-1], np.diff(called)).clip(0, 1)  # a tie counts in proportion
    return np.asarray((taken * np.diff(true)).sum(axis=1) / np.minimum(top, called[:, -1]))


def is_precise(false: Floats, true: Floats, precision: float) -> NDArray[np.bool_]:
    return np.asarray(true >= (precision - 1e-12) * (true + false))


class Scoreboard:
    def __init__(self, truth: NDArray[Any], predicted: Predicted, question: Question) -> None:
        self.truth, self.predicted, self.question = truth, predicted, question

    def at_prevalence(self, weights: Floats) -> Floats:
        """Each negative then stands for as many as there are for these positives."""
        if (prevalence := self.question.prevalence) is None:
            return weights
        is_positive = self.truth == self.question.positive
        odds = (weights @ is_positive) / (weights @ ~is_positive)
        return weights * np.where(is_positive, 1, odds[:, None] * (1 - prevalence) / prevalence)

    def confusions(self, weights: Floats) -> Floats:
        count = self.question.class_count
        cells = totals(self.truth * count + self.predicted.values, count**2, weights)
        return cells.reshape(-1, count, count)

    @cached_property
    def rankings(self) -> dict[int, Ranking]:
        """Of the positive class, or of each against the rest."""
        count, scores = self.question.class_count, self.predicted.scores
        own = [self.question.positive] if count == 2 else range(count)
        return {} if scores is None else {k: Ranking(scores[:, k], self.truth == k) for k in own}

    @cached_property
    def losses(self) -> Floats:
        return self.predicted.losses(self.truth)

    def measures(self, weights: Floats) -> dict[str, Callable[[], Floats]]:
        """Each is computed when it is called."""
        question, weights = self.question, self.at_prevalence(weights)

        def mean(values: Floats) -> Floats:
            return np.asarray(weights @ values / weights.sum(axis=1))

        if not question.class_count:
            rmse, centred = np.sqrt(mean(self.losses)), self.truth - self.truth.mean()
            spread = np.sqrt(mean(centred**2) - mean(centred) ** 2)
            return {
                "rmse": lambda: rmse,
                "nrmse_range": lambda: rmse / np.ptp(self.truth),
                "nrmse_sd": lambda: rmse / spread,
                "cv_rmse": lambda: rmse / abs(mean(self.truth)),
                "r2": lambda: 1 - (rmse / spread) ** 2,
            }
        measures = confusion_measures(self.confusions(weights), question)
        if self.predicted.are_probabilities:
            measures["brier"] = lambda: mean(self.losses)
        if self.predicted.scores is None:
            return measures

        @cache
        def curves() -> list[tuple[Floats, Floats]]:
            return [ranking.counts(weights) for ranking in self.rankings.values()]

        def sensitivity_at_precision() -> Floats:
            false, true = curves()[0]
            return np.asarray(
                (true * is_precise(false, true, question.precision)).max(axis=1) / true[:, -1]
            )

        measures["auroc"] = lambda: np.mean([_auroc(*own) for own in curves()], axis=0)
        measures["auprc"] = lambda: np.mean([_auprc(*own) for own in curves()], axis=0)
        if question.class_count == 2:
            measures["precision_at_top"] = lambda: _precision_at_top(*curves()[0], question.top)
            measures["sensitivity_at_precision"] = sensitivity_at_precision
        return measures

    def values(self, weights: Floats) -> dict[str, Floats]:
        """NaN for what the samples leave undefined, such as AUROC with one class."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return {name: measure() for name, measure in self.measures(weights).items()}
