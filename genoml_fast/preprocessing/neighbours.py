"""What the nearest rows say: of gaps, and of classes. It needs no scikit-learn."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.arrays import Floats, Rows
from genoml_fast.errors import check_choice, check_number

Weights = str | Callable[[Floats], Floats]

_NEIGHBOURS_AT_ONCE = 1 << 22


def check_settings(n_neighbors: int, weights: Weights) -> None:
    check_number("the number of neighbours", n_neighbors, 1, whole=True)
    if not callable(weights):
        check_choice("weights", weights, ("uniform", "distance"))


def fill_gaps(
    X: NDArray[Any], donors: NDArray[Any], n_neighbors: int, weights: Weights, threads: int
) -> None:
    """Replace the NaNs of X, which must not be `donors` itself, in the columns that donors have."""
    check_settings(n_neighbors, weights)
    is_known = ~np.isnan(donors)
    counts = is_known.sum(axis=0)
    gaps = np.isnan(X)
    rows = np.flatnonzero((gaps & (counts > 0)).any(axis=1))
    if not len(rows):
        return
    means = np.sum(donors, axis=0, where=is_known, dtype=float) / np.where(counts, counts, np.nan)
    search, k = _native.Donors(donors), min(n_neighbors, int(counts.max()))
    batches = np.cumsum(gaps.sum(axis=1)[rows]) * k // _NEIGHBOURS_AT_ONCE
    for own in np.split(rows, np.flatnonzero(np.diff(batches)) + 1):
        values, squares = search.find(X[own], k, threads)
        shares = _shares(np.sqrt(squares * X.shape[1]), weights)
        totals = shares.sum(axis=1)
        places, columns = np.nonzero(gaps[own])
        sums = np.sum(values * shares, axis=1, where=shares != 0)
        X[own[places], columns] = np.divide(sums, totals, out=means[columns], where=totals != 0)


def _shares(distances: Floats, weights: Weights) -> Floats:
    if callable(weights):
        shares = weights(distances)
    elif weights == "uniform":
        shares = np.ones_like(distances)
    else:
        with np.errstate(divide="ignore"):
            shares = np.where(distances[:, :1] == 0, distances == 0, 1 / distances)
    return np.where(np.isnan(distances) | np.isnan(shares), 0, shares)


def votes(queries: Floats, examples: Floats, labels: Rows, counts: Sequence[int]) -> list[Floats]:
    """For each count of nearest examples, each query's share of them in each class."""
    centre = examples.mean(axis=0, dtype=float)
    examples = examples - centre
    distances = np.einsum("ij,ij->i", examples, examples) - 2 * (queries - centre) @ examples.T
    nearest = labels[distances.argsort(axis=1, kind="stable")[:, : max(counts)]]
    tallies = (nearest[..., None] == np.arange(labels.max() + 1)).cumsum(axis=1)
    return [tallies[:, count - 1] / count for count in counts]
