"""A trained SVM of any kind, as it is scored and saved. It needs no scikit-learn."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError
from genoml_fast.model_files import SavedModel, check_array
from genoml_fast.svm.examples import Examples, SequenceExamples, Sums
from genoml_fast.svm.sequence_model import SequenceModel

_ARRAYS = ("indices", "coefficients", "intercepts", "counts", "iterations", "classes", "sigmoids")


@dataclass(eq=False)
class Machine:
    """Laid out as in scikit-learn: several classes are one against one, and support vectors are
    grouped by class. With two classes, a positive score means the second.
    """

    estimator: str
    support: Examples
    indices: NDArray[np.int32]  # of the support vectors among the training examples
    coefficients: Floats
    intercepts: Floats
    counts: NDArray[np.int32]  # of support vectors, by class
    iterations: NDArray[np.int64]
    classes: NDArray[Any] | None = None
    sigmoids: Floats | None = None  # for each score, the slope and offset of its log-odds
    converged: bool = True
    parameters: dict[str, Any] = field(default_factory=dict)  # the estimator's, but for its kernel
    attributes: dict[str, Any] = field(default_factory=dict)  # what else the estimator learned

    def __getstate__(self) -> dict[str, Any]:
        return {own.name: getattr(self, own.name) for own in fields(self)}

    def scores(self, queries: Any, threads: int) -> Floats:
        """Queries x pairs of classes, or x 1."""
        sums = [block(queries, threads) for block in self._blocks]
        if len(sums) == 1:
            return sums[0] + self.intercepts
        pairs = combinations(range(len(sums)), 2)
        columns = [sums[first][:, second - 1] + sums[second][:, first] for first, second in pairs]
        return np.stack(columns, axis=1) + self.intercepts

    def votes(self, scores: Floats, breaking_ties: bool) -> Floats:
        """The pairs that each class wins, and if asked, less than half a vote for its margins."""
        votes, margins = np.zeros((2, len(scores), len(self.counts)))
        pairs = combinations(range(len(self.counts)), 2)
        for score, (first, second) in zip(scores.T, pairs, strict=True):
            votes[:, first] += score > 0
            votes[:, second] += score <= 0
            margins[:, first] += score
            margins[:, second] -= score
        totals: Floats = votes + margins / (3 * (abs(margins) + 1)) if breaking_ties else votes
        return totals

    def winners(self, scores: Floats, breaking_ties: bool = False) -> NDArray[np.intp]:
        """Each query's index among the classes."""
        if scores.shape[1] == 1:
            return (scores[:, 0] > 0).astype(np.intp)
        return np.asarray(self.votes(scores, breaking_ties).argmax(axis=1))

    @cached_property
    def _blocks(self) -> list[Sums]:
        if len(self.intercepts) > 1:
            blocks = np.split(np.arange(len(self.support)), np.cumsum(self.counts)[:-1])
            return [self.support.take(rows).sums(self.coefficients[:, rows]) for rows in blocks]
        if isinstance(self.support, SequenceExamples):
            return [self.sequence_model.sums]
        return [self.support.sums(self.coefficients)]

    @cached_property
    def sequence_model(self) -> SequenceModel:
        if not isinstance(self.support, SequenceExamples):
            raise InputError(
                "this needs a model that was trained on sequences, with a string kernel"
            )
        if len(self.intercepts) > 1:
            raise InputError(
                f"this needs a model with one score, and this one has {len(self.counts)} classes; "
                "train one class against the rest"
            )
        kernel, text = self.support.kernel, self.support.text
        return SequenceModel(kernel, text, self.coefficients, float(self.intercepts[0]))

    def to_saved(self) -> SavedModel:
        support, support_arrays = self.support.to_saved()
        arrays = {name: own for name in _ARRAYS if (own := getattr(self, name)) is not None}
        if self.classes is not None and self.classes.dtype == object:
            arrays["classes"] = np.array(self.classes.tolist())  # objects would need pickle
        description = {
            name: getattr(self, name)
            for name in ("estimator", "converged", "parameters", "attributes")
        }
        return SavedModel("svm", description | {"support": support}, {**arrays, **support_arrays})

    @staticmethod
    def from_saved(saved: SavedModel) -> Machine:
        description = dict(saved.description)
        support = Examples.from_saved(description.pop("support"), saved.arrays)
        description |= {name: saved.arrays[name] for name in _ARRAYS if name in saved.arrays}
        machine = Machine(support=support, **description)
        groups, size = len(machine.counts), len(support)
        scores = max(1, groups * (groups - 1) // 2)
        check_array(machine.coefficients, "f", (max(1, groups - 1), size))
        check_array(machine.intercepts, "f", (scores,))
        check_array(machine.indices, "i", (size,))
        counts = check_array(machine.counts, "i", (groups,))
        if counts.min() < 0 or counts.sum() != size or (groups > 1) != (machine.estimator == "SVC"):
            raise ValueError("its classes do not fit its support vectors")
        if groups > 1:
            check_array(np.asarray(machine.classes), "biufUS", (groups,))
        if machine.sigmoids is not None:
            check_array(machine.sigmoids, "f", (scores, 2))
        return machine
