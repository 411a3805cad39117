"""k-means in the feature space of a kernel.

The squared distance from x to the mean of a cluster is K(x, x) - 2 mean K(x, member) + mean
K(member, member'). The sums of K over each cluster are kept, and only the rows of the samples that
change cluster are read again.
"""

from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels
from sklearn.utils.validation import check_is_fitted

from genoml_fast.arrays import Floats, Rows
from genoml_fast.clustering.base import (
    Clusterer,
    batches,
    check_square_fits,
    check_symmetric,
    input_errors,
    spread_seeds,
    warn_if_fewer,
    warn_stopped_early,
)
from genoml_fast.errors import InputError, check_choice, check_number
from genoml_fast.kernels.base import Kernel
from genoml_fast.sequences.source import read_sequences


class _Solution(NamedTuple):
    inertia: float
    labels: Rows
    norms: Floats
    """The squared length of each cluster's mean, which is infinite for an empty cluster."""
    iterations: int
    converged: bool


class KernelKMeans(Clusterer):
    """k-means with a kernel in place of the dot product. The best of `n_init` starts is kept.

    `kernel` is a name or function for scikit-learn's `pairwise_kernels`, "precomputed", or one of
    `genoml_fast.kernels`. X then is sequences, and `n_jobs` threads compare them.
    """

    kernel: Any
    gamma: float | None
    degree: int
    coef0: float
    n_init: int
    max_iter: int
    n_jobs: int | None

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        kernel: Any = "rbf",
        gamma: float | None = None,
        degree: int = 3,
        coef0: float = 1.0,
        n_init: int = 10,
        max_iter: int = 300,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: object = None) -> Self:
        self._check_counts("n_init", "max_iter")
        random = self._random()
        self._compare = self._kernel_function()
        if isinstance(self.kernel, Kernel):
            for name in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(name, None)
            self._training: Any = read_sequences(X)
            self._check_enough(len(self._training))
            gram = self._gram(self._training)
        elif self.kernel == "precomputed":
            self._training, gram = None, self._samples(X)
            check_symmetric(gram, "Gram")
        else:
            self._training = self._samples(X).copy()
            check_square_fits(len(self._training), 2, "Gram")
            gram = self._gram(self._training)

        solutions = (self._solve(gram, random) for _ in range(self.n_init))
        best = min(solutions, key=lambda solution: solution.inertia)
        self.inertia_, self.labels_, self._norms, self.n_iter_, converged = best
        if not converged:
            warn_stopped_early(self.max_iter)
        warn_if_fewer(self.labels_, self.n_clusters)
        return self

    def predict(self, X: Any) -> Rows:
        """The nearest cluster. A precomputed X has a column for each training sample."""
        check_is_fitted(self, "labels_")
        members = self.labels_[:, None] == np.arange(len(self._norms))
        weights = members / members.sum(axis=0).clip(1)
        X = read_sequences(X) if isinstance(self.kernel, Kernel) else self._numbers(X)
        take = X.take if isinstance(self.kernel, Kernel) else X.__getitem__
        labels = np.empty(len(X), np.intp)
        for rows in batches(len(X), len(weights)):
            gram = X[rows] if self._training is None else self._gram(take(rows))
            labels[rows] = (self._norms - 2 * (gram @ weights)).argmin(axis=1)
        return labels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = isinstance(self.kernel, str) and self.kernel == "precomputed"
        tags.input_tags.string = isinstance(self.kernel, Kernel)
        tags.input_tags.two_d_array = not tags.input_tags.string
        return tags

    def _kernel_function(self) -> Any:
        if isinstance(self.kernel, type):
            raise InputError(f"kernel is a class; add parentheses: {self.kernel.__name__}()")
        if isinstance(self.kernel, Kernel):
            return partial(deepcopy(self.kernel), n_jobs=self.n_jobs)
        if callable(self.kernel):
            return partial(pairwise_kernels, metric=self.kernel)
        names = [*kernel_metrics(), "precomputed"]
        check_choice("kernel, if not a string kernel,", self.kernel, names)
        check_number("degree", self.degree, 1, whole=True)
        check_number("coef0", self.coef0)
        options = {"degree": self.degree, "coef0": self.coef0}
        if self.gamma is not None:
            check_number("gamma", self.gamma, 0, above=True)
            options["gamma"] = self.gamma
        return partial(pairwise_kernels, metric=self.kernel, filter_params=True, **options)

    def _gram(self, X: Any) -> Floats:
        with input_errors(), np.errstate(over="ignore", invalid="ignore"):
            gram: Floats = self._compare(X, self._training)
            if not np.isfinite(gram.sum()):
                raise InputError("the kernel's values are not finite; scale the data")
        return gram

    def _solve(self, gram: Floats, random: np.random.Generator) -> _Solution:
        diagonal, clusters = gram.diagonal().copy(), np.arange(self.n_clusters)[:, None]

        def costs_from(rows: Rows) -> Floats:
            return np.asarray(np.maximum(diagonal[rows, None] - 2 * gram[rows] + diagonal, 0))

        nearest = costs_from(spread_seeds(costs_from, len(gram), self.n_clusters, random)).argmin(0)
        members, sums = np.zeros((2, self.n_clusters, len(gram)))
        iterations, converged = 0, False
        while iterations < self.max_iter and not converged:
            labels, previous, members = nearest, members, (nearest == clusters).astype(float)
            sums += csr_array(members - previous) @ gram
            sizes = members.sum(axis=1)
            means = sums / sizes.clip(1)[:, None]
            norms = np.where(sizes > 0, (members * means).sum(axis=1) / sizes.clip(1), np.inf)
            costs = norms[:, None] - 2 * means
            nearest = costs.argmin(axis=0)
            iterations, converged = iterations + 1, np.array_equal(nearest, labels)
        inertia = diagonal.sum() + costs[labels, np.arange(len(gram))].sum()
        return _Solution(float(inertia), labels, norms, iterations, converged)
