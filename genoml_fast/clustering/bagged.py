"""Leisch's bagged clustering."""

from typing import Any, Self

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.cluster.vq import kmeans, vq

from genoml_fast.arrays import Floats, Rows
from genoml_fast.clustering.base import Clusterer, batches, check_square_fits, warn_if_fewer
from genoml_fast.clustering.divisive import cut
from genoml_fast.errors import InputError, check_choice

LINKAGES = ("average", "single", "complete", "ward")


class BaggedClustering(Clusterer):
    """k-means on bootstrap samples, then a hierarchical clustering of all the centres found.

    A sample goes with the nearest of these centres, so a cluster can have any shape.
    """

    n_resamples: int
    n_base_centers: int
    linkage: str

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        n_resamples: int = 10,
        n_base_centers: int = 20,
        linkage: str = "average",
        random_state: Any = 0,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: object = None) -> Self:
        X, random = self._samples(X), self._random()
        self._check_counts("n_resamples", "n_base_centers")
        check_choice("linkage", self.linkage, LINKAGES)
        check_square_fits(self.n_resamples * min(self.n_base_centers, len(X)), 1, "distance")

        self._mean = X.mean(axis=0)
        centered = X - self._mean  # distances from dot products lose digits far from the origin
        # The centres only have to cover the samples, so a rough k-means will do.
        threshold = 1e-3 * np.linalg.norm(centered) / np.sqrt(len(X))
        found = []
        for _ in range(self.n_resamples):
            rows = random.integers(len(X), size=len(X))
            first = centered[random.permutation(np.unique(rows))[: self.n_base_centers]]
            found.append(_kmeans(centered[rows], first, threshold))
        self.base_centers_ = centers = np.vstack(found) + self._mean
        if len(centers) < max(2, self.n_clusters):
            raise InputError(
                f"{len(centers)} base centres are too few for n_clusters={self.n_clusters}; raise "
                "n_resamples or n_base_centers"
            )

        self.linkage_ = linkage(centers, self.linkage)
        self.base_labels_ = labels = cut(self.linkage_, self.n_clusters)
        self.cluster_centers_ = np.array(
            [centers[labels == label].mean(axis=0) for label in range(self.n_clusters)]
        )
        self.labels_ = self._assign(X)
        warn_if_fewer(self.labels_, self.n_clusters)
        return self

    def predict(self, X: Any) -> Rows:
        """The cluster of the nearest base centre."""
        return self._assign(self._numbers(X))

    def _assign(self, X: Floats) -> Rows:
        centers = self.base_centers_ - self._mean
        nearest = [vq(X[rows] - self._mean, centers)[0] for rows in batches(len(X), len(centers))]
        return np.asarray(self.base_labels_[np.concatenate(nearest)])


def _kmeans(X: Floats, first: Floats, threshold: float) -> Floats:
    if len(first) == 1:  # SciPy would take one number for a count of centres
        return np.asarray(X.mean(axis=0, keepdims=True))
    return np.asarray(kmeans(X, first, thresh=threshold, check_finite=False)[0])
