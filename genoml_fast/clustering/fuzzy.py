"""Clusters that share their samples: around points, around shells, or from distances alone.

All three minimise the sum of membership ** m times a cost, by turns over the memberships and over
the clusters. They differ in the cost. Arrays here have a row for each cluster, so that sums over
the few clusters run along whole rows.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.utils import check_array

from genoml_fast.arrays import Floats, Rows
from genoml_fast.clustering.base import (
    Clusterer,
    input_errors,
    spread_seeds,
    warn_if_fewer,
    warn_stopped_early,
)
from genoml_fast.clustering.distances import DistanceClusterer, between
from genoml_fast.errors import InputError, check_choice, check_number, warn

_TINY = np.finfo(float).tiny
_MOST_NEWTON_FEATURES = 50  # its cost grows with their cube


class _Solution(NamedTuple):
    objective: float
    memberships: Floats
    clusters: Floats
    iterations: int
    converged: bool


class _Fuzzy(Clusterer):
    m: float
    max_iter: int
    tol: float

    def _memberships(self, costs: Floats) -> Floats:
        # Ratios to the least cost cannot overflow, however near m is to 1.
        costs = np.maximum(costs, _TINY)
        shares: Floats = np.divide(costs.min(axis=0), costs, out=costs)
        shares **= 1 / (self.m - 1)
        shares /= shares.sum(axis=0)
        return shares

    def _solve(
        self,
        clusters: Floats,
        costs_of: Callable[[Floats], Floats],
        improve: Callable[[Floats, Floats], Floats],
    ) -> _Solution:
        """`improve` takes the clusters and their samples' weights, which sum to 1 in each."""
        check_number("m", self.m, 1, 100, above=True)
        check_number("tol", self.tol, 0)
        self._check_counts("max_iter")

        def assign(clusters: Floats) -> tuple[Floats, Floats, float]:
            costs = costs_of(clusters)
            memberships = self._memberships(costs)
            weights = memberships**self.m + _TINY  # a cluster may have lost every sample
            objective = float(np.vdot(weights, costs))
            return memberships, weights / weights.sum(axis=1, keepdims=True), objective

        memberships, weights, objective = assign(clusters)
        iterations, converged, rounding = 0, False, 1e-14 * objective
        while iterations < self.max_iter and not converged:
            clusters, before, objective_before = improve(clusters, weights), memberships, objective
            memberships, weights, objective = assign(clusters)
            iterations += 1
            # Memberships near 0 and 1 stand still while a shell is yet on its way.
            converged = (
                abs(objective - objective_before) <= self.tol * abs(objective) + rounding
                and abs(memberships - before).max() <= self.tol
            )
        return _Solution(objective, memberships, clusters, iterations, converged)

    def _keep(self, solution: _Solution) -> None:
        self.memberships_, self.labels_ = solution.memberships.T, solution.memberships.argmax(0)
        self.objective_, self.n_iter_ = solution.objective, solution.iterations
        self.partition_coefficient_ = float((self.memberships_**2).sum(axis=1).mean())
        if not solution.converged:
            warn_stopped_early(self.max_iter)
        elif self.n_clusters > 1 and self.partition_coefficient_ * self.n_clusters < 1.0001:
            warn(f"every membership is close to 1/{self.n_clusters}; try an m nearer to 1")
        else:
            warn_if_fewer(self.labels_, self.n_clusters)


class _Centered(_Fuzzy):
    """Clusters that have a place among the samples, and so can take new ones."""

    init: ArrayLike | None

    def predict_proba(self, X: Any) -> Floats:
        """The memberships of new samples."""
        return self._memberships(self._costs(self._numbers(X))).T

    def predict(self, X: Any) -> Rows:
        return np.asarray(self.predict_proba(X).argmax(axis=1))

    def _costs(self, X: Floats) -> Floats:
        raise NotImplementedError

    def _first_centers(self, X: Floats, random: np.random.Generator) -> Floats:
        if self.init is not None:
            return _of_shape("init", self.init, (self.n_clusters, X.shape[1]))
        return X[
            spread_seeds(
                lambda rows: between(X[rows], X, "sqeuclidean"), len(X), self.n_clusters, random
            )
        ]


class FuzzyCMeans(_Centered):
    """Fuzzy c-means: the cost is the squared distance to a centre. A greater `m` is fuzzier.

    `init` may give the first centres. `tol` bounds the last change in each membership and,
    relatively, in the objective.
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        m: float = 2.0,
        init: ArrayLike | None = None,
        max_iter: int = 1000,
        tol: float = 1e-4,
        random_state: Any = 0,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: object = None) -> Self:
        X = self._samples(X)
        first, mean = self._first_centers(X, self._random()), X.mean(axis=0)
        X = X - mean  # distances from dot products lose their digits far from the origin
        norms = np.einsum("ij,ij->i", X, X)

        def costs_of(centers: Floats) -> Floats:
            costs: Floats = -2 * centers @ X.T
            costs += norms
            costs += (centers**2).sum(axis=1, keepdims=True)
            return costs

        solution = self._solve(first - mean, costs_of, lambda _, weights: weights @ X)
        self.cluster_centers_ = solution.clusters + mean
        self._keep(solution)
        return self

    def _costs(self, X: Floats) -> Floats:
        return between(self.cluster_centers_, X, "sqeuclidean")


class CShell(_Centered):
    """Fuzzy c-shells: the cost is the squared distance to a circle or the surface of a sphere.

    The best of `n_init` random starts is kept, unless `init` gives the first centres or, for shells
    one inside another, is "concentric". `init_radii` may give the first radii. See `FuzzyCMeans`
    for the rest.
    """

    init_radii: ArrayLike | None
    n_init: int

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        m: float = 2.0,
        init: ArrayLike | None = None,
        init_radii: ArrayLike | None = None,
        n_init: int = 5,
        max_iter: int = 1000,
        tol: float = 1e-4,
        random_state: Any = 0,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: object = None) -> Self:
        X = self._samples(X)
        self._check_counts("n_init")
        # A shell that flattens without end would have every cost rounded to 0.
        better = partial(_better_shell, X, 1e3 * np.ptp(X, axis=0).max())

        def improve(shells: Floats, weights: Floats) -> Floats:
            return np.array(list(map(better, shells, weights)))

        def costs_of(shells: Floats) -> Floats:
            return _shell_costs(shells[:, :-1], shells[:, -1], X)

        solutions = (self._solve(shells, costs_of, improve) for shells in self._starts(X))
        best = min(solutions, key=lambda solution: solution.objective)
        self.cluster_centers_, self.radii_ = best.clusters[:, :-1], best.clusters[:, -1]
        self._keep(best)
        return self

    def _starts(self, X: Floats) -> Iterator[Floats]:
        """Each has a row for each shell: its centre, then its radius."""
        count, random = self.n_clusters, self._random()
        radii = np.zeros(count)
        if self.init_radii is not None:
            radii = _of_shape("init_radii", self.init_radii, radii.shape)
            check_number("each of init_radii", float(radii.min()), 0)
        if isinstance(self.init, str):
            check_choice("init, if not None or centres,", self.init, ["concentric"])
            mean = X.mean(axis=0, keepdims=True)
            if self.init_radii is None:
                radii = np.quantile(cdist(mean, X), (np.arange(count) + 0.5) / count)
            yield np.column_stack([mean.repeat(count, axis=0), radii])
        else:
            for _ in range(self.n_init if self.init is None else 1):
                yield np.column_stack([self._first_centers(X, random), radii])

    def _costs(self, X: Floats) -> Floats:
        return _shell_costs(self.cluster_centers_, self.radii_, X)


class FANNY(_Fuzzy, DistanceClusterer):
    """Fuzzy clustering from plain distances, which outliers sway less than squared ones.

    With `metric="sqeuclidean"` it is fuzzy c-means. See `FuzzyCMeans` for the parameters.
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        m: float = 2.0,
        metric: str = "euclidean",
        max_iter: int = 1000,
        tol: float = 1e-6,
        random_state: Any = 0,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: object = None) -> Self:
        distances = self._distances(X)
        seeds = spread_seeds(distances.__getitem__, len(distances), self.n_clusters, self._random())

        def improve(costs: Floats, weights: Floats) -> Floats:
            # A cluster has no centre; it is known by its costs alone.
            means: Floats = weights @ distances
            means -= (weights * means).sum(axis=1, keepdims=True) / 2
            # Only distances that no geometry has give costs below 0, and full steps cycle there.
            return means if means.min() >= 0 else (costs + means) / 2

        self._keep(self._solve(distances[seeds], lambda costs: costs, improve))
        return self


def _better_shell(X: Floats, greatest_radius: float, shell: Floats, weights: Floats) -> Floats:
    """The better of two steps from a centre and radius.

    With each sample's direction from the centre held, the best centre is the mean of the samples
    drawn in by one radius. That step never does harm, but crawls where the samples cover only an
    arc. Gauss and Newton's step is quick there, but may overshoot.
    """
    center = shell[:-1]
    distances = cdist(center[None], X)[0]
    directions = (X - center) / np.where(distances > 0, distances, np.inf)[:, None]
    radius, mean_direction = weights @ distances, weights @ directions
    steps = [weights @ X - radius * mean_direction]
    if X.shape[1] <= _MOST_NEWTON_FEATURES and shell[-1] > 0:
        slopes = directions - mean_direction
        weighted = slopes.T * weights
        steps.append(center + np.linalg.lstsq(weighted @ slopes, weighted @ distances)[0])
    distances = cdist(steps, X)
    radii = distances @ weights
    costs = (distances - radii[:, None]) ** 2 @ weights
    best = np.where(radii <= greatest_radius, costs, np.inf).argmin()
    return np.append(steps[best], radii[best])


def _shell_costs(centers: Floats, radii: Floats, X: Floats) -> Floats:
    return (between(centers, X, "euclidean") - radii[:, None]) ** 2


def _of_shape(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Floats:
    with input_errors():
        if np.shape(values) != shape:
            raise InputError(f"{name} must be None or have the shape {shape}, not {values!r:.60}")
        return np.asarray(check_array(values, dtype=float, ensure_2d=False, input_name=name))
