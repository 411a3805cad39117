"""Kohonen's learning vector quantisation."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_random_state

from genoml_fast._expression import move_codes
from genoml_fast.arrays import Floats, Rows
from genoml_fast.errors import InputError, check_choice, check_number
from genoml_fast.expression.estimators import GeneClassifier

_VOTERS = 5


class LVQ(GeneClassifier, BaseEstimator):  # type: ignore[misc]
    """The class of the nearest of a few codes, which training pulls to their class's samples.

    `method` is "olvq1", "lvq1", "lvq2" or "lvq3", with the defaults of R's class package. `init`
    gives the rows of X that the codes start at, and otherwise `n_codes` are drawn from those that
    their neighbours classify rightly. Without `shuffle`, samples are shown in order, over and over.
    """

    def __init__(
        self,
        method: str = "olvq1",
        *,
        n_codes: int | None = None,
        n_steps: int | None = None,
        rate: float | None = None,
        window: float = 0.3,
        epsilon: float = 0.1,
        init: Any = None,
        shuffle: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.n_codes = n_codes
        self.n_steps = n_steps
        self.rate = rate
        self.window = window
        self.epsilon = epsilon
        self.init = init
        self.shuffle = shuffle
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        check_choice("method", self.method, ("olvq1", "lvq1", "lvq2", "lvq3"))
        is_optimised = self.method == "olvq1"
        rate = (0.3 if is_optimised else 0.03) if self.rate is None else self.rate
        for name, value in (("rate", rate), ("window", self.window), ("epsilon", self.epsilon)):
            check_number(name, value, 0, 0.999)
        X, self.classes_, labels = self._labelled(X, y)
        rng = check_random_state(self.random_state)
        starts = self._drawn(X, labels, rng) if self.init is None else np.asarray(self.init)
        if (
            starts.ndim != 1
            or starts.dtype.kind not in "iu"
            or not np.isin(starts, range(len(X))).all()
            or len({*labels[starts]}) < len(self.classes_)
        ):
            raise InputError("init must be indices of rows of X, with every class among them")
        steps = (
            (40 if is_optimised else 100) * len(starts) if self.n_steps is None else self.n_steps
        )
        check_number("n_steps", steps, 0, 1e8, whole=True)
        shown = rng.randint(len(X), size=steps) if self.shuffle else np.arange(steps) % len(X)
        rates = np.linspace(rate, rate * is_optimised, steps, endpoint=False)
        self.codes_, self._labels, code_rates = (
            X[starts],
            labels[starts],
            np.full(len(starts), float(rate)),
        )
        batch = max(1, (1 << 27) // self.codes_.size)  # a tenth of a second, for Ctrl-C
        for begin in range(0, steps, batch):
            own = slice(begin, begin + batch)
            move_codes(
                X,
                labels,
                self.codes_,
                self._labels,
                shown[own],
                rates[own],
                code_rates,
                self.method,
                self.window,
                self.epsilon,
            )
        self.code_classes_ = self.classes_[self._labels]
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        nearest = pairwise_distances_argmin(self._queries(X), self.codes_)
        return np.asarray(self.code_classes_[nearest])

    def _drawn(self, X: Floats, labels: Rows, rng: np.random.RandomState) -> Rows:
        sizes = np.bincount(labels)
        usual = min(round(0.4 * len(sizes) * (len(sizes) - 1 + X.shape[1] / 2)), len(X) // 2)
        count = max(usual, 2 * len(sizes)) if self.n_codes is None else self.n_codes
        check_number("n_codes", count, len(sizes), whole=True)
        neighbours = (
            NearestNeighbors(n_neighbors=min(_VOTERS, len(X) - 1))
            .fit(X)
            .kneighbors(return_distance=False)
        )
        votes = (labels[neighbours][..., None] == np.arange(len(sizes))).sum(axis=1)
        order = np.lexsort([rng.random(len(X)), votes.argmax(axis=1) != labels])
        shares = np.maximum(1, (count * sizes / len(X)).round().astype(int))
        return np.concatenate(
            [order[labels[order] == label][:share] for label, share in enumerate(shares)]
        )
