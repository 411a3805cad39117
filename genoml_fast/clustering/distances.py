"""Distances between samples, by the name of a metric."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist, pdist, squareform

from genoml_fast.arrays import Floats, Rows
from genoml_fast.clustering.base import Clusterer, check_square_fits, check_symmetric
from genoml_fast.errors import InputError, check_choice

# SciPy's metrics that depend on a pair alone, and so mean the same in every subsample.
METRICS = (
    "euclidean",
    "sqeuclidean",
    "manhattan",
    "cityblock",
    "chebyshev",
    "canberra",
    "braycurtis",
    "correlation",
    "cosine",
    "hamming",
    "jaccard",
)


def between(X: Floats, Y: Floats, metric: str) -> Floats:
    return _checked(cdist(X, Y, _scipy_name(metric)), metric)


def nearest_center(X: Floats, centers: Floats) -> Rows:
    return np.asarray(between(X, centers, "sqeuclidean").argmin(axis=1))


def among(X: Floats, metric: str) -> Floats:
    check_square_fits(len(X), 1.5, "distance")
    square: Floats = squareform(_checked(pdist(X, _scipy_name(metric)), metric))
    return square


class DistanceClusterer(Clusterer):
    """A method that sees only the distances between samples, which the user may give."""

    metric: str

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def _distances(self, X: Any) -> Floats:
        check_choice("metric", self.metric, (*METRICS, "precomputed"))
        X = self._samples(X)
        if self.metric != "precomputed":
            return among(X, self.metric)
        rounding = 1e-6 * X.max()
        if X.min() < -rounding:
            raise InputError("Negative values in data: a precomputed distance cannot be below 0")
        check_symmetric(X, "distance")
        if X.diagonal().max() > rounding:
            raise InputError("a distance matrix has zeros on its diagonal; is this a similarity?")
        return np.asarray(X)


def _scipy_name(metric: str) -> str:
    check_choice("metric", metric, METRICS)
    return "cityblock" if metric == "manhattan" else metric


def _checked(distances: Floats, metric: str) -> Floats:
    if not np.isfinite(distances.sum()):
        raise InputError(
            f"some {metric} distances are undefined; drop the samples whose values are all the "
            "same, or scale values that are huge"
        )
    return distances
