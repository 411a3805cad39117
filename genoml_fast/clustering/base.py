"""What the estimators share: checks of their input, and where their iterations start."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from genoml_fast.arrays import Floats, Rows
from genoml_fast.errors import InputError, check_number, warn
from genoml_fast.memory import check_fits

CELLS_AT_ONCE = 2**22


@contextmanager
def input_errors() -> Iterator[None]:
    """Around a call in which scikit-learn or SciPy checks what the user gave."""
    try:
        yield
    except InputError:
        raise
    except ValueError as error:
        raise InputError(str(error)) from error


class Estimator(BaseEstimator):  # type: ignore[misc]
    def _store(self, parameters: dict[str, Any]) -> None:
        for name in self._get_param_names():
            setattr(self, name, parameters[name])

    def _numbers(self, X: Any, reset: bool = False) -> Floats:
        if not reset:
            check_is_fitted(self)
        first = next(iter(X), None) if isinstance(X, list) else X
        if isinstance(first, str | bytes | PathLike):
            raise InputError(
                "X must be a matrix of numbers; sequences need a string kernel, as in "
                "KernelKMeans(kernel=Spectrum())"
            )
        finite = "allow-nan" if get_tags(self).input_tags.allow_nan else True
        with input_errors():
            numbers: Floats = validate_data(
                self, X, reset=reset, dtype=float, order="C", ensure_all_finite=finite
            )
        return numbers


class Clusterer(ClusterMixin, Estimator):  # type: ignore[misc]
    n_clusters: int
    random_state: Any

    def _samples(self, X: Any) -> Floats:
        samples = self._numbers(X, reset=True)
        self._check_enough(len(samples))
        return samples

    def _check_enough(self, n_samples: int) -> None:
        self._check_counts("n_clusters")
        if n_samples < (least := max(2, self.n_clusters)):
            raise InputError(
                f"n_clusters={self.n_clusters} needs at least {least} samples, not {n_samples} "
                f"sample{'s' * (n_samples != 1)}"
            )

    def _check_counts(self, *names: str) -> None:
        for name in names:
            check_number(name, getattr(self, name), 1, whole=True)

    def _random(self) -> np.random.Generator:
        """Unlike a `RandomState`, it draws a few of many samples without shuffling them all."""
        with input_errors():
            return np.random.default_rng(check_random_state(self.random_state).randint(2**31))


def check_square_fits(n_samples: int, copies: float, what: str) -> None:
    check_fits(
        8 * copies * n_samples**2,
        f"a {what} matrix of {n_samples:,} x {n_samples:,}",
        "cluster fewer samples, or use CLARA or FuzzyCMeans, which need no such matrix",
    )


def check_symmetric(matrix: Floats, what: str) -> None:
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"a precomputed {what} matrix must be square, not {matrix.shape}")
    rounding = 1e-6 * max(matrix.max(), -matrix.min())
    if any(abs(matrix[rows] - matrix.T[rows]).max() > rounding for rows in batches(*matrix.shape)):
        raise InputError(f"a precomputed {what} matrix must be symmetric")


def batches(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Slices of rows that keep a temporary matrix small."""
    step = max(1, CELLS_AT_ONCE // n_columns)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def spread_seeds(
    costs_from: Callable[[Rows], Floats], n_samples: int, count: int, random: np.random.Generator
) -> Rows:
    """Greedy k-means++. `costs_from` gives a row of costs, none negative, for each given sample."""
    seeds = random.integers(n_samples, size=1)
    nearest = costs_from(seeds)[0]
    while len(seeds) < count:
        cumulative = nearest.cumsum()
        candidates = cumulative.searchsorted(random.random(4) * cumulative[-1])
        costs = np.minimum(costs_from(candidates), nearest)
        best = costs.sum(axis=1).argmin()
        seeds, nearest = np.append(seeds, candidates[best]), costs[best]
    return seeds


def kmeans_centers(X: Floats, count: int, n_init: int, random: np.random.Generator) -> Floats:
    model = KMeans(count, n_init=n_init, random_state=random.integers(2**31))
    return np.asarray(model.fit(X).cluster_centers_)


def warn_stopped_early(max_iter: int) -> None:
    warn(
        f"the clusters were still changing after {max_iter:,} iterations; raise max_iter",
        ConvergenceWarning,
    )


def warn_if_fewer(labels: Rows, n_clusters: int) -> None:
    if (found := np.count_nonzero(np.bincount(labels))) < n_clusters:
        warn(f"only {found} of the {n_clusters} clusters hold a sample; lower n_clusters")
