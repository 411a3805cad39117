"""Cross-validation over several values of C, with the kernel computed once."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.metrics import average_precision_score, roc_auc_score

from genoml_fast.errors import InputError, check_number
from genoml_fast.folds import make_folds
from genoml_fast.io.columns import Column, Columns, text_column, to_frame
from genoml_fast.svm import training
from genoml_fast.svm.estimators import SVC

if TYPE_CHECKING:
    import polars as pl


def cross_validate(
    model: SVC,
    X: Any,
    y: ArrayLike,
    *,
    C: float | Iterable[float] | None = None,
    cv: Any = 5,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> pl.DataFrame:
    """Test a classifier of two classes on held-out folds, for each `C` (by default, its own).

    `cv` is a number of stratified folds, each example's fold, a scikit-learn splitter, or pairs of
    training and test indices. No fold splits one of the `groups`, such as chromosomes.

    Returns a row for each C and fold: C, fold, positives, negatives, auroc and auprc.
    """
    return to_frame(validation_columns(model, X, y, C, cv, groups, sample_weight))


def validation_columns(
    model: SVC, X: Any, y: Any, C: Any, cv: Any, groups: Any, sample_weight: Any = None
) -> Columns:
    if not isinstance(model, SVC):
        raise InputError("cross_validate takes an SVC; scikit-learn's takes any estimator")
    model = clone(model)
    values = sorted(set(np.atleast_1d(model.C if C is None else C).tolist()))
    for value in values or [None]:
        check_number("C", value, 0, above=True)
    settings = model._settings()
    examples, weights = model._examples(X, sample_weight, settings.threads)
    classes, labels = model._labels(y, weights)
    if len(classes) != 2:
        raise InputError(f"AUROC and AUPRC need two classes, and there are {len(classes)}")
    folds = make_folds(cv, labels, groups, model.random_state)
    for name, fold in folds.items():
        for part, rows in zip(("training", "test"), fold, strict=True):
            if len(np.unique(labels[rows][weights[rows] > 0])) < 2:
                raise InputError(f"the {part} examples of fold {name} do not have both classes")

    solver = examples.solver(settings, len(folds) * len(values))
    results, solutions = [], []
    for number, (train, test) in enumerate(folds.values()):
        costs = np.bincount(train, minlength=len(labels)) * weights
        costs *= model._class_weights(classes, labels, costs > 0)[labels]
        start, truth = np.zeros(len(labels)), labels[test]
        for value in values:
            dual = training.two_class_dual(np.arange(len(labels)), labels == 1, value * costs)
            solutions.append(solver(dual, start))
            start = solutions[-1].coefficients
            scores = training.scores_of(dual, solutions[-1])[test]
            metrics = (
                metric(truth, scores, sample_weight=weights[test])
                for metric in (roc_auc_score, average_precision_score)
            )
            results.append((value, number, truth.sum(), len(truth) - truth.sum(), *metrics))
    training.warn_if_stopped_early(solutions)

    tried, numbers, positives, negatives, auroc, auprc = np.array(sorted(results)).T.copy()
    return {
        "C": Column(tried),
        "fold": Column(numbers.astype(np.uint32), text_column(list(folds)).labels),
        "positives": Column(positives.astype(np.int64)),
        "negatives": Column(negatives.astype(np.int64)),
        "auroc": Column(auroc),
        "auprc": Column(auprc),
    }
