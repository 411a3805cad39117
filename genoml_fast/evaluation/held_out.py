"""One estimator's predictions over all folds, with their measures and intervals."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from genoml_fast.arrays import Floats, Rows
from genoml_fast.evaluation.metrics import Question, Scoreboard
from genoml_fast.evaluation.predictions import Predicted
from genoml_fast.evaluation.samples import Samples

_MOST_DRAWS, _LEAST_DRAWS = 2000, 200
_WEIGHTS_IN_ALL, _WEIGHTS_AT_ONCE = 20_000_000, 1 << 18


@dataclass
class HeldOut:
    samples: Samples
    question: Question
    rows: Rows  # the sample of each prediction
    predicted: Predicted
    apparent: Predicted | None = None  # for the bootstrap: of all samples, by a fit to all

    @cached_property
    def weights(self) -> Floats:
        """A sample counts once, however many folds tested it."""
        return np.asarray(1 / np.bincount(self.rows)[self.rows])[None]

    @cached_property
    def board(self) -> Scoreboard:
        return Scoreboard(self.samples.truth[self.rows], self.predicted, self.question)

    def values(self) -> dict[str, float]:
        values = self._with_632_plus(self.board.values(self.weights))
        return {name: float(own[0]) for name, own in values.items()}

    def draws(self, seed: int) -> dict[str, Floats]:
        """The measures under the Bayesian bootstrap of the samples, or of their groups."""
        rng, units = np.random.default_rng(seed), self.samples.units[self.rows]
        board, priors = self._with_prior()
        unit_size = self.weights.sum() / len(np.unique(units))
        count = np.clip(_WEIGHTS_IN_ALL // len(units), _LEAST_DRAWS, _MOST_DRAWS)
        step, parts = max(1, _WEIGHTS_AT_ONCE // len(units)), []
        for begin in range(0, count, step):
            size = min(step, count - begin)
            weights = rng.standard_exponential((size, units.max() + 1))[:, units] * self.weights
            extra = rng.gamma(priors, size=(size, len(priors))) * unit_size
            parts.append(board.values(np.hstack([weights, extra])))
        return self._with_632_plus(
            {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        )

    def _with_prior(self) -> tuple[Scoreboard, Floats]:
        """Adds a part of a sample to each cell of the confusion matrix, as Jeffreys's prior does.

        Otherwise ten right out of ten would have an interval from 1 to 1.
        """
        count, own = self.question.class_count, self.predicted
        if not count:
            return self.board, np.zeros(0)
        truth, called = np.array(list(product(range(count), repeat=2))).T
        scores = np.where(called[:, None] == np.arange(count), np.inf, -np.inf)
        predicted = Predicted.joined([own, Predicted(called, scores, own.are_probabilities)])
        board = Scoreboard(np.r_[self.board.truth, truth], predicted, self.question)
        return board, np.where(truth == called, 1, 1 / (count - 1)) / count

    def _with_632_plus(self, values: dict[str, Floats]) -> dict[str, Floats]:
        """Efron and Tibshirani's (1997) blend of the out-of-bag and the apparent error."""
        if self.apparent is None:
            return values
        truth, fitted = self.samples.truth, self.apparent.values
        if self.question.class_count:
            board = Scoreboard(truth, self.apparent, self.question)
            table = board.confusions(board.at_prevalence(np.ones((1, len(truth)))))[0]
            table /= table.sum()
            error, apparent = 1 - values["accuracy"], 1 - table.trace()
            uninformed = 1 - table.sum(axis=0) @ table.sum(axis=1)
        else:
            error, apparent = values["rmse"] ** 2, np.mean((truth - fitted) ** 2)
            uninformed = truth.var() + fitted.var() + (truth.mean() - fitted.mean()) ** 2
        capped = np.minimum(error, uninformed)
        overfit = np.maximum(capped - apparent, 0) / max(uninformed - apparent, 1e-300)
        extra = (capped - apparent) * 0.368 * 0.632 * overfit / (1 - 0.368 * overfit)
        blend = 0.368 * apparent + 0.632 * error + extra
        if self.question.class_count:
            return {"accuracy_632plus": 1 - blend} | values
        return {"rmse_632plus": np.sqrt(blend)} | values
