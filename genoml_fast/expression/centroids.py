"""Nearest shrunken centroids (Tibshirani, Hastie, Narasimhan and Chu 2002)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from genoml_fast._expression import class_moments
from genoml_fast.arrays import Floats, Rows
from genoml_fast.errors import InputError, check_number
from genoml_fast.expression.estimators import GeneClassifier
from genoml_fast.folds import make_folds, usual_folds
from genoml_fast.io.columns import Column, to_frame
from genoml_fast.labels import as_targets, classes_of

if TYPE_CHECKING:
    import polars as pl

PATH_LENGTH = 30


class _Centroids:
    def __init__(self, X: Floats, labels: Rows, count: int) -> None:
        if len(X) <= count:
            raise InputError("there are no replicates, so the variances cannot be estimated")
        sizes = np.bincount(labels, minlength=count)
        _, means, squares = class_moments(X, labels, count)
        spreads = np.sqrt(squares.sum(axis=0) / (len(X) - count))
        self.offset = float(np.median(spreads[spreads > 0])) if spreads.any() else 1.0
        self.spreads, self.priors = spreads + self.offset, sizes / len(X)
        self.mean = means[0] + self.priors @ (means - means[0])
        self.errors = np.sqrt(1 / sizes - 1 / len(X))[:, None]
        self.distances = (means - self.mean) / (self.errors * self.spreads)
        self.sizes = abs(self.distances).max(axis=0)

    def thresholds(self) -> Floats:
        return np.linspace(0, self.sizes.max(), PATH_LENGTH)

    def linear(self, threshold: float) -> tuple[Floats, Floats]:
        """The weights and intercepts of the classes' scores."""
        shrunk = (self.distances - self.distances.clip(-threshold, threshold)) * self.errors
        weights = shrunk / self.spreads
        return weights, np.log(self.priors) - (shrunk**2).sum(axis=1) / 2 - weights @ self.mean

    def called(self, X: Floats, thresholds: Floats) -> Rows:
        lines = map(self.linear, thresholds)
        return np.array(
            [(X @ weights.T + intercepts).argmax(axis=1) for weights, intercepts in lines]
        )


class ShrunkenCentroids(GeneClassifier, BaseEstimator):  # type: ignore[misc]
    """pamr's classifier, which drops genes whose class means are within `threshold` of the mean.

    Give `threshold`, or `n_genes` to keep. With neither, it is the largest threshold of the path
    that makes the fewest errors in cross-validation.
    """

    def __init__(
        self, threshold: float | None = None, *, n_genes: int | None = None, random_state: Any = 0
    ) -> None:
        self.threshold = threshold
        self.n_genes = n_genes
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        if self.threshold is not None and self.n_genes is not None:
            raise InputError("give threshold or n_genes, not both")
        X, self.classes_, labels = self._labelled(X, y)
        self._centroids = centroids = _Centroids(X, labels, len(self.classes_))
        self._validation_errors = None
        if self.threshold is not None:
            check_number("threshold", self.threshold, 0)
            self.threshold_ = float(self.threshold)
        elif self.n_genes is not None:
            check_number("n_genes", self.n_genes, 1, whole=True)
            dropped = X.shape[1] - self.n_genes
            self.threshold_ = (
                float(np.partition(centroids.sizes, dropped - 1)[dropped - 1])
                if dropped > 0
                else 0.0
            )
        else:
            self._validation_errors = errors = self._cross_validate(X, labels, groups)
            self.threshold_ = float(centroids.thresholds()[errors == errors.min()][-1])
        self.offset_ = centroids.offset
        self.coef_, self.intercept_ = centroids.linear(self.threshold_)
        return self

    def predict_proba(self, X: Any) -> Floats:
        return np.asarray(softmax(self._scores(X), axis=1))

    def predict(self, X: Any) -> NDArray[Any]:
        best = self._scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def get_support(self) -> NDArray[np.bool_]:
        """A mask of the genes that are left."""
        check_is_fitted(self)
        return np.asarray(self.coef_.any(axis=0))

    def path(self, X: Any = None, y: Any = None, thresholds: Any = None) -> pl.DataFrame:
        """For 30 thresholds, or those given: the genes left, and the errors on X and y if given.

        If cross-validation chose the threshold, the 30 also have its errors as cv_errors.
        """
        check_is_fitted(self)
        own = (
            self._centroids.thresholds()
            if thresholds is None
            else np.array(thresholds, float, ndmin=1)
        )
        columns = {"threshold": own, "genes": (self._centroids.sizes > own[:, None]).sum(axis=1)}
        if thresholds is None and self._validation_errors is not None:
            columns["cv_errors"] = self._validation_errors
        if X is not None:
            called = self._centroids.called(self._queries(X), own)
            columns["errors"] = (self.classes_[called] != as_targets(y, X, called.shape[1])).sum(
                axis=1
            )
        return to_frame({name: Column(values) for name, values in columns.items()})

    def _scores(self, X: Any) -> Floats:
        return np.asarray(self._queries(X) @ self.coef_.T + self.intercept_)

    def _cross_validate(self, X: Floats, labels: Rows, groups: Any) -> Rows:
        classes_of(self.classes_[labels], 3, " to choose a threshold")
        errors, thresholds = np.zeros(PATH_LENGTH, np.intp), self._centroids.thresholds()
        folds = make_folds(usual_folds(10, labels, groups), labels, groups, self.random_state)
        for train, test in folds.values():
            if len(np.unique(labels[train])) < len(self.classes_):
                raise InputError("each class needs two groups to choose a threshold")
            centroids = _Centroids(X[train], labels[train], len(self.classes_))
            errors += (centroids.called(X[test], thresholds) != labels[test]).sum(axis=1)
        return errors
