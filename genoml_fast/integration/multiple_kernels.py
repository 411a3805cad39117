"""An SVM that learns how much each source counts, after Lanckriet et al. (2004)."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from genoml_fast.arrays import Floats, Rows
from genoml_fast.errors import InputError, check_number
from genoml_fast.folds import make_folds, usual_folds
from genoml_fast.integration.sources import (
    GeneKernel,
    as_matrix,
    check_finite,
    check_gram,
    check_square_fits,
)
from genoml_fast.integration.weights import (
    add_up,
    alignment_score,
    held_out_parts,
    rescaling,
    screened_weights,
)
from genoml_fast.labels import as_targets, check_columns, classes_of, feature_names, named
from genoml_fast.memory import check_fits
from genoml_fast.svm.solvers import SolverSettings, matrix_solver
from genoml_fast.svm.training import two_class_dual, warn_if_stopped_early

_INNER_FOLDS = 3
_INNER_TOL = 0.05  # held-out scores only set a few weights, so need not be exact


class MultipleKernelSVC(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A two-class SVM on a weighted sum of kernels, whose `weights_` it learns.

    X is a list of Gram matrices, or an array of examples x examples x kernels; in prediction they
    are test x training. Each is divided by its mean diagonal in training (`scales_`), and the
    weights sum to 1. A kernel whose `alignments_`, a z-score, is below `min_alignment` gets no
    weight. The others are weighed on held-out examples, and `shrinkage` pulls them together.
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
        min_alignment: float = 3.0,
        shrinkage: float = 30.0,
        class_weight: Any = None,
        tol: float = 1e-3,
        max_iter: int = -1,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.min_alignment = min_alignment
        self.shrinkage = shrinkage
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """The inner folds keep each of the `groups` together."""
        check_number("C", self.C, 0, above=True)
        check_number("min_alignment", self.min_alignment, 0, above=True)
        check_number("shrinkage", self.shrinkage, 0)
        settings = SolverSettings(self.tol, self.max_iter, n_jobs=self.n_jobs)
        kernels = _training_kernels(X)
        count = len(kernels[0])
        first = X[0] if isinstance(X, list | tuple) else None
        classes, labels = classes_of(as_targets(y, first, count), 2, " to weigh the kernels")
        if len(classes) != 2:
            raise InputError(f"y must have two classes, not {named(classes)}; fit one for each")
        dual = two_class_dual(np.arange(count), labels == 1, self._costs(classes, labels))
        scales = np.array([kernel.diagonal().mean() or 1.0 for kernel in kernels])
        alignments = np.array([alignment_score(kernel, dual.targets) for kernel in kernels])
        weights = screened_weights(alignments, self.min_alignment)

        total = np.empty((count, count))
        add_up(kernels, weights / scales, total)
        start = np.zeros(count)
        if len(kept := np.flatnonzero(weights)) > 1:
            inner_folds = usual_folds(_INNER_FOLDS, labels, groups)
            folds = make_folds(inner_folds, labels, groups, self.random_state)
            tests = [test for _, test in folds.values()]
            solver = matrix_solver(total, replace(settings, tol=max(self.tol, _INNER_TOL)))
            start = solver(dual, start).coefficients
            parts = held_out_parts([kernels[at] for at in kept], solver, dual, start, tests)
            parts *= (weights / scales)[kept]
            weights[kept] *= rescaling(parts, dual.targets, self.shrinkage)
            weights /= weights.sum()
            add_up(kernels, weights / scales, total)
        solution = matrix_solver(total, settings)(dual, start)
        warn_if_stopped_early([solution])

        self.classes_, self.scales_, self.alignments_ = classes, scales, alignments
        self.weights_, self._genes = weights, feature_names(first)
        self.coefficients_, self.intercept_ = solution.coefficients, solution.bias
        return self

    def decision_function(self, X: Any) -> Floats:
        """Positive for `classes_[1]`."""
        check_is_fitted(self)
        check_columns(self._genes, X[0] if isinstance(X, list | tuple) and X else None)
        trained, count = len(self.coefficients_), len(self.weights_)
        kernels = _as_kernels(X, are_last=getattr(X, "shape", ())[1:] == (trained, count))
        if len(kernels) != count or kernels[0].shape[1] != trained:
            raise InputError(
                f"expected {count} kernels of test x {trained} training examples, not "
                f"{len(kernels)} of the shape {kernels[0].shape}; see Aligned.kernels(new, known)"
            )
        scores = np.full(len(kernels[0]), self.intercept_)
        for at in np.flatnonzero(self.weights_):
            with np.errstate(invalid="ignore"):
                sums = np.vecdot(kernels[at], self.coefficients_)
            check_finite(sums, f"kernel {at}")
            scores += sums * self.weights_[at] / self.scales_[at]
        return scores

    def predict(self, X: Any) -> NDArray[Any]:
        is_positive = self.decision_function(X) > 0
        return np.asarray(self.classes_[is_positive.astype(int)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.three_d_array = True
        tags.input_tags.two_d_array = tags.classifier_tags.multi_class = False
        return tags

    def _costs(self, classes: NDArray[Any], labels: Rows) -> Floats:
        if self.class_weight is None:
            return np.full(len(labels), float(self.C))
        weights = compute_class_weight(self.class_weight, classes=classes, y=classes[labels])
        for weight in weights:
            check_number("a class weight", weight, 0, above=True)
        return np.asarray(self.C * weights[labels], float)


def _training_kernels(X: Any) -> list[Floats]:
    shape: tuple[int, ...] = getattr(X, "shape", ())
    kernels = _as_kernels(X, are_last=len(shape) == 3 and shape[0] == shape[1])
    rows, columns = kernels[0].shape
    if rows != columns:
        raise InputError(f"kernels for training must be square, not {rows} x {columns}")
    check_square_fits(rows, len(kernels) + 1, "adding up the kernels")
    for at, kernel in enumerate(kernels):
        check_gram(kernel, f"kernel {at}")
        if kernel.diagonal().min() < -1e-8 * kernel.diagonal().max():
            raise InputError(f"kernel {at} has negative values on its diagonal")
    return kernels


def _as_kernels(X: Any, are_last: bool) -> list[Floats]:
    if isinstance(X, np.ndarray) and X.ndim == 3 and X.size:
        check_fits(X.nbytes + 8 * X.size, "separating the kernels", "pass them as a list")
        X = list(np.moveaxis(X, 2, 0) if are_last else X)
    if not isinstance(X, list | tuple) or not X:
        raise InputError(
            "X must be a list of Gram matrices, or an array of examples x examples x kernels"
        )
    if any(isinstance(own, GeneKernel) for own in X):
        raise InputError("pass align(sources).kernels(), which puts the genes in one order")
    frames = [own for own in X if hasattr(own, "iloc")]
    for frame in frames[1:]:
        if not (frame.index.equals(frames[0].index) and frame.columns.equals(frames[0].columns)):
            raise InputError("the kernels name different genes, or in another order; use align()")
    kernels = [as_matrix(own, f"kernel {at}") for at, own in enumerate(X)]
    if len(shapes := {kernel.shape for kernel in kernels}) > 1:
        raise InputError(f"the kernels must have one shape, not {sorted(shapes)}; use align()")
    return kernels
