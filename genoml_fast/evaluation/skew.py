"""Learning from all of a rare class and a sample of the common one."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_choice, check_number
from genoml_fast.evaluation.metrics import Question
from genoml_fast.evaluation.nesting import group_arguments
from genoml_fast.evaluation.samples import Samples
from genoml_fast.evaluation.wrapping import Wrapper, inner_has
from genoml_fast.labels import named


class Subsampled(Wrapper):
    """Trains on every positive and at most `negatives` others, yet predicts for the true mixture.

    That is the training data's, or `prevalence` if those were already subsampled. With `by="odds"`
    the probabilities are corrected afterwards, and with "weights" each negative is weighted by how
    many it stands for. "auto" takes odds if the estimator gives probabilities.
    """

    def __init__(
        self,
        estimator: Any,
        negatives: int = 50_000,
        *,
        prevalence: float | None = None,
        positive: Any = None,
        by: str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.negatives = negatives
        self.prevalence = prevalence
        self.positive = positive
        self.by = by
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        check_number("negatives", self.negatives, 1, whole=True)
        check_choice("by", self.by, ("auto", "odds", "weights"))
        if get_tags(self).input_tags.pairwise:
            raise InputError("Subsampled takes the examples themselves, not a precomputed kernel")
        samples = Samples.of(X, y, groups, is_classification=True)
        self._features = samples.features
        self.classes_ = classes = np.asarray(samples.classes)
        if len(classes) != 2:
            raise InputError(f"Subsampled is for two classes, not {named(classes)}")
        self._positive = Question.about(samples, self.positive, prevalence=self.prevalence).positive
        is_positive = samples.truth == self._positive
        others = check_random_state(self.random_state).permutation(np.flatnonzero(~is_positive))[
            : self.negatives
        ]
        rows = np.sort(np.r_[np.flatnonzero(is_positive), others])
        self.prevalence_ = self.prevalence or float(is_positive.mean())
        self.negative_weight_ = (
            is_positive.sum() / len(others) * (1 - self.prevalence_) / self.prevalence_
        )

        self.estimator_ = clone(self.estimator)
        has_probabilities = hasattr(self.estimator_, "predict_proba")
        if self.by == "odds" and not has_probabilities:
            raise InputError('by="odds" needs an estimator with predict_proba')
        self._corrects_odds = has_probabilities and self.by != "weights"
        weights = np.where(is_positive[rows], 1, self.negative_weight_)
        given = {} if self._corrects_odds else {_weight_parameter(self.estimator_): weights}
        if samples.groups is not None:
            given |= group_arguments(self.estimator_, samples.groups[rows])
        self.estimator_.fit(samples.rows(rows, rows, False), samples.y[rows], **given)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        self._check(X)
        if self._corrects_odds:
            return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])
        return np.asarray(self.estimator_.predict(X))

    @available_if(inner_has("estimator_", "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        self._check(X)
        shares = np.array(self.estimator_.predict_proba(X), float)
        if self._corrects_odds:
            shares[:, 1 - self._positive] *= self.negative_weight_
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    @available_if(lambda self: not hasattr(self, "predict_proba"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        self._check(X)
        return np.asarray(self.estimator_.decision_function(X))


def _weight_parameter(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_parameter(last)}"
    if not has_fit_parameter(estimator, "sample_weight"):
        raise InputError(f"{type(estimator).__name__} takes no sample weights")
    return "sample_weight"
