"""Negentropy clustering, after Amato et al. (2006).

Many small clusters are merged, cheapest pair first, for as long as a pair looks like one Gaussian
along the direction that best tells its two parts apart.
"""

from itertools import combinations
from typing import Any, Self

import numpy as np

from genoml_fast.arrays import Floats, Rows
from genoml_fast.clustering.base import Clusterer, kmeans_centers
from genoml_fast.clustering.distances import nearest_center
from genoml_fast.clustering.nonlinear_pca import NonlinearPCA
from genoml_fast.errors import InputError, check_number, warn

_SAMPLES_PER_BASE_CLUSTER = 30  # fewer say too little about a distribution's shape
_MOST_BASE_CLUSTERS = 30
_FULL_PAIR = 2 * _SAMPLES_PER_BASE_CLUSTER
_FEWEST_RELIABLE = 20  # samples
_FISHER_WEIGHT = 0.005
_RIDGE = 1e-6  # of the total variance: keeps a flat pair's scatter invertible


class NegentropyClustering(Clusterer):
    """Chooses the number of clusters, and takes NaN for a missing value.

    Nonlinear PCA gives at most `n_components` features, and k-means splits these into
    `n_base_centers` small clusters: by default one for every 30 samples, from 3 to 30. No more
    clusters than that can be found. Merging stops when every pair costs more than `threshold`, so a
    lower one gives more clusters. `max_iter` bounds the PCA.
    """

    threshold: float
    n_components: int
    n_base_centers: int | None
    max_iter: int

    def __init__(
        self,
        *,
        threshold: float = 0.15,
        n_components: int = 5,
        n_base_centers: int | None = None,
        max_iter: int = 1000,
        random_state: Any = 0,
    ) -> None:
        self._store(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: object = None) -> Self:
        X, random = self._numbers(X, reset=True), self._random()
        check_number("threshold", self.threshold, 0)
        self._check_counts("n_components", "max_iter")
        count = self.n_base_centers
        if count is None:
            count = min(max(3, len(X) // _SAMPLES_PER_BASE_CLUSTER), _MOST_BASE_CLUSTERS)
        check_number("n_base_centers", count, 1, whole=True)
        if len(X) < 2:
            raise InputError("clustering needs at least 2 samples, not 1 sample")

        self._pca = NonlinearPCA(X, min(self.n_components, *X.shape), self.max_iter)
        self.components_, self.n_iter_ = self._pca.components, self._pca.n_iter
        self.embedding_ = points = self._pca.transform(X)

        distinct = len(np.unique(points, axis=0))
        centers = kmeans_centers(points, min(count, distinct), 3, random)
        used, base = np.unique(nearest_center(points, centers), return_inverse=True)
        self.base_centers_ = centers[used]
        self.base_labels_ = _merge(points, base, self.threshold)
        self.labels_ = self.base_labels_[base]
        self.n_clusters_ = int(self.base_labels_.max()) + 1
        if self.n_clusters_ > 1 and len(X) < _FEWEST_RELIABLE:
            warn(f"{len(X)} samples are too few to tell clusters from noise")
        elif self.n_clusters_ == count < distinct and count > 1:
            warn(
                f"none of the {count} base clusters merged, so there may be more clusters; raise "
                "n_base_centers, or threshold if these are too many"
            )
        return self

    def predict(self, X: Any) -> Rows:
        """The cluster of the nearest base centre."""
        X = self._numbers(X)
        return self.base_labels_[nearest_center(self._pca.transform(X), self.base_centers_)]


def _merge(points: Floats, base: Rows, threshold: float) -> Rows:
    """The final cluster of each small one."""
    owners = np.arange(base.max() + 1)

    def cost(pair: tuple[int, int]) -> float:
        labels = owners[base]
        return _merge_cost(points[labels == pair[0]], points[labels == pair[1]])

    costs = {pair: cost(pair) for pair in combinations(range(len(owners)), 2)}
    while costs and min(costs.values()) <= threshold:
        kept, absorbed = min(costs, key=costs.__getitem__)
        owners[owners == absorbed] = kept
        costs = {pair: value for pair, value in costs.items() if absorbed not in pair}
        costs |= {pair: cost(pair) for pair in costs if kept in pair}
    return np.unique(owners, return_inverse=True)[1]


def _merge_cost(first: Floats, second: Floats) -> float:
    both = np.vstack([first, second])
    both -= both.mean(axis=0)
    # A few samples of one Gaussian have a gap along some direction, and a lumpy shape along any.
    # So a small pair's direction leans to the line between its means, and its cost is discounted.
    evidence = min(1, len(both) / _FULL_PAIR)
    # The total scatter gives Fisher's direction just as the scatter within the parts does.
    scatter = both.T @ both
    scatter += (_RIDGE + 1 - evidence) * scatter.trace() * np.eye(len(scatter))
    values = both @ np.linalg.solve(scatter, first.mean(axis=0) - second.mean(axis=0))
    values /= values.std()
    one, other = np.split(values, [len(first)])
    fisher_ratio = (one.mean() - other.mean()) ** 2 / (one.var() + other.var() + _RIDGE)
    return evidence * (_negentropy(values) + _FISHER_WEIGHT * float(fisher_ratio))


def _negentropy(standardized: Floats) -> float:
    """Hyvärinen's approximation, which is 0 for a Gaussian."""
    asymmetry = np.mean(standardized * np.exp(-(standardized**2) / 2))
    bimodality = np.mean(abs(standardized)) - np.sqrt(2 / np.pi)
    return float(36 / (8 * np.sqrt(3) - 9) * asymmetry**2 + bimodality**2 / (2 - 6 / np.pi))
