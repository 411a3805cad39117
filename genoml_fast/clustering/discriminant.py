"""Läuter's stabilised linear discriminant analysis.

With W the matrix of centred sums of products, the scores are X D for the leading solutions of
W D = diag(W) D L. Those are the principal components of the standardised features, so a thin
singular value decomposition finds them without a matrix of features x features.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import check_X_y
from sklearn.utils.multiclass import check_classification_targets

from genoml_fast.arrays import Floats, Rows
from genoml_fast.clustering.base import Estimator, input_errors
from genoml_fast.errors import InputError, check_number
from genoml_fast.labels import classes_of


class StabilizedLDA(ClassifierMixin, Estimator):  # type: ignore[misc]
    """Linear discriminant analysis on a few scores, for many correlated features and few samples.

    By default the scores are those with an eigenvalue above the mean, which is 1 if there are more
    samples than features. `priors` are by default the shares of the classes.
    """

    n_components: int | None
    priors: ArrayLike | None

    def __init__(self, n_components: int | None = None, *, priors: ArrayLike | None = None) -> None:
        self._store(locals())

    def fit(self, X: Any, y: ArrayLike) -> Self:
        X = self._numbers(X, reset=True)
        with input_errors():
            X, y = check_X_y(X, y, estimator=self)
            check_classification_targets(y)
        self.classes_, labels = classes_of(np.asarray(y))
        priors = self._priors(labels)
        if not (varies := np.ptp(X, axis=0) > 0).any():
            raise InputError("every feature is constant")

        mean = X.mean(axis=0)
        scales = np.where(varies, X.std(axis=0), np.inf)
        # LAPACK is quicker on the tall form, and genes usually outnumber samples.
        axes, lengths, _ = np.linalg.svd(((X - mean) / scales).T, full_matrices=False)
        eigenvalues = lengths[lengths > 1e-8 * lengths[0]] ** 2
        if self.n_components is None:
            average = eigenvalues.sum() / min(varies.sum(), len(X) - 1)
            self.n_components_ = max(1, int((eigenvalues > average * (1 + 1e-12)).sum()))
        else:
            check_number("n_components", self.n_components, 1, len(eigenvalues), whole=True)
            self.n_components_ = self.n_components
        self.components_ = axes[:, : self.n_components_].T / scales

        scores = (X - mean) @ self.components_.T
        weights, offsets = _discriminants(scores, labels)
        self.coef_ = weights @ self.components_
        self.intercept_ = offsets + np.log(priors) - self.coef_ @ mean
        return self

    def decision_function(self, X: Any) -> Floats:
        """With two classes, the log odds of `classes_[1]`."""
        logits = self._logits(X)
        return logits[:, 1] - logits[:, 0] if len(self.classes_) == 2 else logits

    def predict_proba(self, X: Any) -> Floats:
        return np.asarray(softmax(self._logits(X), axis=1))

    def predict(self, X: Any) -> NDArray[Any]:
        winners = self._logits(X).argmax(axis=1)
        return np.asarray(self.classes_[winners])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # two features always give a single score
        return tags

    def _logits(self, X: Any) -> Floats:
        return np.asarray(self._numbers(X) @ self.coef_.T + self.intercept_)

    def _priors(self, labels: Rows) -> Floats:
        if self.priors is None:
            return np.bincount(labels) / len(labels)
        with input_errors():
            priors = np.asarray(self.priors, float)
        is_distribution = (priors > 0).all() and np.isclose(priors.sum(), 1)
        if priors.shape != self.classes_.shape or not is_distribution:
            raise InputError(
                f"priors must be {len(self.classes_)} numbers above 0 that sum to 1, not "
                f"{self.priors!r}"
            )
        return priors


def _discriminants(scores: Floats, labels: Rows) -> tuple[Floats, Floats]:
    """Each class's weights and offset, from the unbiased covariance within the classes.

    scikit-learn's divisor of that covariance depends on its solver and version.
    """
    means = np.array([scores[labels == own].mean(axis=0) for own in range(labels.max() + 1)])
    residuals = scores - means[labels]
    if np.linalg.norm(residuals) <= 1e-10 * np.linalg.norm(scores):
        raise InputError("the samples do not vary within any class")
    covariance = residuals.T @ residuals / (len(scores) - len(means))
    weights = means @ np.linalg.pinv(covariance, rtol=1e-12, hermitian=True)
    return weights, -(weights * means).sum(axis=1) / 2
