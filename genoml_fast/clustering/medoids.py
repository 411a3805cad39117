"""k-medoids of many samples (Kaufman and Rousseeuw's CLARA)."""

from typing import Any, Self

import numpy as np

from genoml_fast.arrays import Floats, Rows
from genoml_fast.clustering.base import Clusterer, check_square_fits, warn_if_fewer
from genoml_fast.clustering.distances import among, between
from genoml_fast.errors import check_number


class CLARA(Clusterer):
    """Medoids found by PAM on small subsamples, of which those best for all samples are kept.

    `subsample_size` is by default 40 + 2 `n_clusters`. With all samples in it, this is PAM.
    """

    metric: str
    n_subsamples: int
    subsample_size: int | None

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        metric: str = "euclidean",
        n_subsamples: int = 5,
        subsample_size: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: object = None) -> Self:
        X, random = self._samples(X), self._random()
        self._check_counts("n_subsamples")
        size = 40 + 2 * self.n_clusters if self.subsample_size is None else self.subsample_size
        check_number("subsample_size", size, self.n_clusters, whole=True)
        size = min(size, len(X))
        check_square_fits(size, 3, "distance")

        best, least = np.empty(0, np.intp), np.inf
        for _ in range(self.n_subsamples if size < len(X) else 1):
            drawn = random.choice(len(X), size, replace=False)
            # The best medoids so far compete in each later subsample.
            rows = np.sort(np.append(best, drawn[~np.isin(drawn, best)])[:size])
            medoids = np.sort(rows[pam(among(X[rows], self.metric), self.n_clusters)])
            distances = between(X[medoids], X, self.metric)
            if (total := distances.min(axis=0).sum()) < least:
                best, least, to_best = medoids, total, distances
        self.medoid_indices_, self.cluster_centers_ = best, X[best]
        self.labels_, self.inertia_ = to_best.argmin(axis=0), float(least)
        warn_if_fewer(self.labels_, self.n_clusters)
        return self

    def predict(self, X: Any) -> Rows:
        """The nearest medoid."""
        X = self._numbers(X)
        return np.asarray(between(self.cluster_centers_, X, self.metric).argmin(axis=0))


def pam(distances: Floats, count: int) -> Rows:
    """Greedy medoids, then the best swap of one for another sample until none helps."""
    medoids, nearest = np.empty(count, np.intp), np.full(len(distances), np.inf)
    for chosen in range(count):
        totals = np.minimum(distances, nearest).sum(axis=1)
        totals[medoids[:chosen]] = np.inf
        medoids[chosen] = totals.argmin()
        nearest = np.minimum(nearest, distances[medoids[chosen]])

    while count > 1:
        to_medoids = distances[medoids]
        nearest, second = np.partition(to_medoids, 1, axis=0)[:2]
        # All swaps at once: the cost with the newcomer added, plus what the samples of the
        # medoid that leaves lose by falling back on their second choice.
        with_newcomer, loss = np.minimum(distances, nearest), np.minimum(distances, second)
        loss -= with_newcomer
        totals = with_newcomer.sum(axis=1)[:, None] + loss @ np.eye(count)[to_medoids.argmin(0)]
        del with_newcomer, loss
        newcomer, leaver = divmod(totals.argmin(), count)
        if totals[newcomer, leaver] >= nearest.sum() * (1 - 1e-12):  # rounding must not cycle
            break
        medoids[leaver] = newcomer
    return medoids
