"""Associative clustering, after Kaski et al. (2005).

Each of two views of the samples is split by its nearest centres, and the centres move to raise the
Bayes factor of the two partitions' contingency table. Hard borders have no gradient, so during the
search a sample's memberships are a softmax of minus its squared distances to the centres.
"""

from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import digamma, gammaln, softmax
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from genoml_fast.arrays import Floats, Rows
from genoml_fast.clustering.base import (
    Clusterer,
    input_errors,
    kmeans_centers,
    warn_if_fewer,
    warn_stopped_early,
)
from genoml_fast.clustering.bayes_factor import log_bayes_factor
from genoml_fast.clustering.distances import nearest_center
from genoml_fast.errors import InputError, check_number
from genoml_fast.labels import aligned, feature_names, named, sample_names

_OUT_OF_ITERATIONS = 1  # a status of SciPy's


class AssociativeClustering(Clusterer):
    """Clusters of X and clusters of y, a second matrix of the same samples, that go together.

    y has `n_clusters_y` clusters, or as many as X. `width` is the softness of the borders during
    the search, as a multiple of the root mean square distance to the k-means centres that it starts
    from. A `margin_weight` above 1 favours clusters of even size.
    """

    n_clusters_y: int | None
    width: float
    margin_weight: float
    max_iter: int
    tol: float

    def __init__(
        self,
        n_clusters: int = 2,
        n_clusters_y: int | None = None,
        *,
        width: float = 0.5,
        margin_weight: float = 1.2,
        max_iter: int = 1000,
        tol: float = 1e-4,
        random_state: Any = 0,
    ) -> None:
        self._store(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        samples, random = self._samples(X), self._random()
        self._features_y = feature_names(y)
        X, y = samples, _second_view(y, len(samples))[_partners(X, y)]
        n_clusters_y = self.n_clusters if self.n_clusters_y is None else self.n_clusters_y
        check_number("n_clusters_y", n_clusters_y, 1, len(y), whole=True)
        check_number("width", self.width, 0, above=True)
        check_number("margin_weight", self.margin_weight, 1)
        check_number("tol", self.tol, 0)
        self._check_counts("max_iter")

        first = _View(X, kmeans_centers(X, self.n_clusters, 3, random), self.width)
        second = _View(y, kmeans_centers(y, n_clusters_y, 3, random), self.width)
        # From k-means alone, the search can stay with variation that only one view has.
        starts = [
            np.append(first.start, second.start),
            np.append(first.shared_start(second, random), second.shared_start(first, random)),
        ]
        results = [self._search(start, first, second) for start in starts]
        result = min(results, key=lambda own: own.fun)
        if result.status == _OUT_OF_ITERATIONS:
            warn_stopped_early(self.max_iter)
        self.n_iter_ = result.nit

        of_first, of_second = np.split(result.x, [first.start.size])
        self.cluster_centers_ = first.unscaled(of_first)
        self.cluster_centers_y_ = second.unscaled(of_second)
        self.labels_ = nearest_center(X, self.cluster_centers_)
        self.labels_y_ = nearest_center(y, self.cluster_centers_y_)
        self.contingency_ = self._table(self.labels_, self.labels_y_)
        warn_if_fewer(self.labels_, self.n_clusters)
        warn_if_fewer(self.labels_y_, n_clusters_y)
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Rows:
        return self.fit(X, y).labels_

    def predict(self, X: Any) -> Rows:
        """The clusters of new samples in the first view."""
        return nearest_center(self._numbers(X), self.cluster_centers_)

    def predict_y(self, y: Any) -> Rows:
        """The clusters of new samples in the second view."""
        check_is_fitted(self)
        if self._features_y and (own := feature_names(y)) not in (None, self._features_y):
            raise InputError(
                f"y must have the features of the fit in their order, "
                f"{named(self._features_y, 3)}, not {named(own, 3)}"
            )
        y, expected = _second_view(y), self.cluster_centers_y_.shape[1]
        if y.shape[1] != expected:
            raise InputError(f"y has {y.shape[1]} features, but had {expected} in the fit")
        return nearest_center(y, self.cluster_centers_y_)

    def score(self, X: Any, y: Any) -> float:
        """The log Bayes factor of these pairs' contingency table."""
        labels = self.predict(X)
        _second_view(y, len(labels))
        return log_bayes_factor(self._table(labels, self.predict_y(y)[_partners(X, y)]))

    def _search(self, start: Floats, first: "_View", second: "_View") -> Any:
        return minimize(
            _loss_and_gradient,
            start,
            args=(first, second, self.margin_weight),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": self.max_iter, "ftol": self.tol},
        )

    def _table(self, labels: Rows, labels_y: Rows) -> Rows:
        table = np.zeros((len(self.cluster_centers_), len(self.cluster_centers_y_)), np.intp)
        np.add.at(table, (labels, labels_y), 1)
        return table


class _View:
    """Samples and centres in units of the borders' width, so that neither view's units matter."""

    def __init__(self, samples: Floats, centers: Floats, width: float) -> None:
        residuals = samples - centers[nearest_center(samples, centers)]
        spread = np.linalg.norm(residuals) / np.sqrt(len(samples))
        self.mean, self.unit = samples.mean(axis=0), width * (spread or 1)
        self.samples = (samples - self.mean) / self.unit
        self.start = (centers - self.mean) / self.unit

    def shared_start(self, other: "_View", random: np.random.Generator) -> Floats:
        """The k-means centres of what the other view predicts of this one."""
        predicted = other.samples @ np.linalg.lstsq(other.samples, self.samples, rcond=None)[0]
        if len(np.unique(predicted.round(6), axis=0)) < len(self.start):
            return np.asarray(self.start)
        return kmeans_centers(predicted, len(self.start), 3, random)

    def memberships(self, flat_centers: Floats) -> Floats:
        centers = flat_centers.reshape(self.start.shape)
        # A sample's own squared length cancels in the softmax.
        closeness = 2 * self.samples @ centers.T - (centers**2).sum(axis=1)
        return np.asarray(softmax(closeness, axis=1))

    def gradient(self, flat_centers: Floats, memberships: Floats, slopes: Floats) -> Floats:
        """By the centres, given the `slopes` by the memberships."""
        pulls = memberships * (slopes - (memberships * slopes).sum(axis=1, keepdims=True))
        centers = flat_centers.reshape(self.start.shape)
        return np.asarray(2 * (pulls.T @ self.samples - pulls.sum(axis=0)[:, None] * centers))

    def unscaled(self, flat_centers: Floats) -> Floats:
        return np.asarray(flat_centers.reshape(self.start.shape) * self.unit + self.mean)


def _loss_and_gradient(
    centers: Floats, first: _View, second: _View, margin_weight: float
) -> tuple[float, Floats]:
    """Minus the smoothed log Bayes factor, less a penalty for uneven clusters."""
    of_first, of_second = np.split(centers, [first.start.size])
    in_first, in_second = first.memberships(of_first), second.memberships(of_second)
    table = in_first.T @ in_second
    gain, slopes = log_bayes_factor(table), digamma(table + 1)
    for margin in (table.sum(axis=1, keepdims=True), table.sum(axis=0, keepdims=True)):
        unevenness = (gammaln(margin + 1) - gammaln(margin.mean() + 1)).sum()
        gain -= (margin_weight - 1) * unevenness
        slopes -= margin_weight * digamma(margin + 1)
    gradient = np.append(
        first.gradient(of_first, in_first, in_second @ slopes.T),
        second.gradient(of_second, in_second, in_first @ slopes),
    )
    return -gain, -gradient


def _partners(X: Any, y: Any) -> Rows | slice:
    """The rows of y in X's order. Views with no name in common, as of two species, keep theirs."""
    names, own = sample_names(X), sample_names(y)
    if names == own or set(names).isdisjoint(own):
        return slice(None)
    if not isinstance(names[0], str):
        aligned(y, X, "y")  # refuses the same numbers in another order
        return slice(None)
    rows = {name: row for row, name in enumerate(own)}
    if len(rows) < len(own) or set(names) != set(own):
        raise InputError(
            "X and y share some row names, but these do not pair them one to one; give both the "
            "same names, or pass y's values to match by position"
        )
    return np.array([rows[name] for name in names])


def _second_view(y: Any, n_samples: int | None = None) -> Floats:
    if y is None:
        raise InputError("give the second view of the samples too, as in fit(X, y)")
    with input_errors():
        view: Floats = check_array(y, dtype=float, ensure_2d=False, input_name="y")
    if n_samples not in (None, len(view)):
        raise InputError(f"X and y need a row for each pair, but have {n_samples} and {len(view)}")
    return view.reshape(len(view), -1)
