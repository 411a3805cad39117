"""What `compare` returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_choice
from genoml_fast.evaluation.held_out import HeldOut
from genoml_fast.evaluation.metrics import LOWER_IS_BETTER, Scoreboard, ratio
from genoml_fast.evaluation.predictions import Predicted
from genoml_fast.folds import Folds
from genoml_fast.io.columns import (
    Column,
    Columns,
    Labels,
    columns_of,
    row_count,
    stack_frames,
    text_column,
    to_frame,
)

if TYPE_CHECKING:
    import polars as pl


@dataclass
class Record:
    """Of one estimator."""

    held_out: HeldOut
    choices: list[str]  # by fold
    selected: Floats | None = None  # by feature
    importance: Floats | None = None
    by_chance: list[dict[str, float]] = field(default_factory=list)


class Comparison:
    """The held-out predictions of one or more estimators on the same folds, and their measures.

    Where a method takes `model`, that is an estimator's name, and may be left out if there is one.
    """

    def __init__(
        self, records: dict[str, Record], folds: Folds, confidence: float, seed: int
    ) -> None:
        self.records, self._folds, self.confidence, self._seed = records, folds, confidence, seed
        self._first = next(iter(records.values())).held_out
        self._draws: dict[str, dict[str, Floats]] = {}

    @property
    def classes(self) -> NDArray[Any] | None:
        """Sorted, as in the confusion matrix. None for a regression."""
        return self._first.samples.classes

    @property
    def positive(self) -> Any:
        """The class that sensitivity, precision and the curves are about, if there are two."""
        question = self._first.question
        return (
            np.asarray(self.classes)[question.positive].item()
            if question.class_count == 2
            else None
        )

    @cached_property
    def metrics(self) -> pl.DataFrame:
        """model, metric, value, the interval as low and high, and with permutations, pvalue."""
        return to_frame(columns_of(self.metric_rows()))

    @cached_property
    def folds(self) -> pl.DataFrame:
        """Each model's measures on each fold alone, and the settings that a search chose there."""
        rows: list[dict[str, Any]] = []
        for name, record in self.records.items():
            held, end = record.held_out, 0
            for (fold, (_, test)), choice in zip(self._folds.items(), record.choices, strict=True):
                own, end = slice(end, end + len(test)), end + len(test)
                values, scores, are_probabilities = held.predicted
                part = Predicted(
                    values[own], None if scores is None else scores[own], are_probabilities
                )
                found = Scoreboard(held.board.truth[own], part, held.question).values(
                    np.ones((1, len(test)))
                )
                row = {"model": name, "fold": fold, "samples": len(test), "settings": choice}
                rows.append(row | {metric: value[0] for metric, value in found.items()})
        names = dict.fromkeys(name for row in rows for name in row)
        return to_frame(
            columns_of([{name: row.get(name, np.nan) for name in names} for row in rows])
        )

    def value(self, metric: str, model: str | None = None) -> float:
        """One measure."""
        values = self._record(model).held_out.values()
        check_choice("metric", metric, values)
        return values[metric]

    def difference(self, first: str, second: str) -> pl.DataFrame:
        """Each measure of `first` minus `second`, with an interval that pairs the samples."""
        values = [self._record(name).held_out.values() for name in (first, second)]
        rows = []
        for metric in (own for own in values[0] if own in values[1]):
            value = values[0][metric] - values[1][metric]
            draws = self._drawn(first)[metric] - self._drawn(second)[metric]
            rows.append({"metric": metric, "difference": value, **self._interval(value, draws)})
        return to_frame(columns_of(rows))

    def confusion(self, model: str | None = None) -> NDArray[Any]:
        """True classes in rows, and predicted ones in columns. With repeats, the mean counts."""
        held = self._record(model).held_out
        if self.classes is None:
            raise InputError("a regression has no confusion matrix")
        counts = held.board.confusions(held.weights)[0]
        return np.asarray(counts, np.int64 if (held.weights == 1).all() else float)

    def predictions(self, model: str | None = None) -> pl.DataFrame:
        """sample, fold, truth, predicted, and each class's probability or score."""
        return to_frame(self.prediction_columns(model))

    def features(self, model: str | None = None) -> pl.DataFrame:
        """Each feature in the order of X, the share of folds that selected it, and its importance.

        That is the rise in Brier's score, the error rate or the squared error when it is scrambled.
        """
        record = self._record(model)
        if record.selected is None:
            raise InputError("X is not a matrix of features")
        names = self._first.samples.features
        columns = {
            "feature": text_column(names) if names else Column(np.arange(len(record.selected))),
            "selected": Column(record.selected),
        }
        return to_frame(
            columns
            | ({} if record.importance is None else {"importance": Column(record.importance)})
        )

    def curves(self, model: str | None = None) -> pl.DataFrame:
        """The corners of the ROC and precision-recall curves, for each class against the rest."""
        frames = []
        for index, curve in self.curve_arrays(model).items():
            columns = {name: Column(values) for name, values in curve.items()}
            frames.append(
                to_frame({"class": self._targets(np.full(row_count(columns), index))} | columns)
            )
        return stack_frames(frames)

    def __repr__(self) -> str:
        lines = [] if self.positive is None else [f"positive class: {self.positive}"]
        for model, rows in groupby(self.metric_rows(), itemgetter("model")):
            lines.append(model)
            for row in rows:
                line = "  {metric:<25}{value:6.3f}  ({low:.3f} to {high:.3f})".format_map(row)
                lines.append(f"{line}  p = {row['pvalue']:.2g}" if "pvalue" in row else line)
        return "\n".join(lines)

    def metric_rows(self) -> list[dict[str, Any]]:
        rows = []
        for name, record in self.records.items():
            for metric, value in record.held_out.values().items():
                row = {"model": name, "metric": metric, "value": value}
                row |= self._interval(value, self._drawn(name)[metric])
                if record.by_chance:
                    sign = -1 if metric in LOWER_IS_BETTER else 1
                    others = np.array([own.get(metric, np.nan) for own in record.by_chance])
                    beaten = np.count_nonzero(sign * (value - others) > 1e-12)
                    row["pvalue"] = 1 - beaten / (len(others) + 1)
                rows.append(row)
        return rows

    def prediction_columns(self, model: str | None = None) -> Columns:
        held = self._record(model).held_out
        order, predicted = held.rows.argsort(kind="stable"), held.predicted
        rows, sizes = held.rows[order], [len(test) for _, test in self._folds.values()]
        folds = np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes)[order]
        names = held.samples.names
        columns = {
            "sample": Column(rows.astype(np.uint32), Labels(names)) if names else Column(rows),
            "fold": Column(folds, Labels(list(self._folds))),
            "truth": self._targets(held.samples.truth[rows]),
            "predicted": self._targets(predicted.values[order]),
        }
        if predicted.scores is not None:
            prefix = "p" if predicted.are_probabilities else "score"
            for name, scores in zip(np.asarray(self.classes), predicted.scores.T, strict=True):
                columns[f"{prefix}_{name}"] = Column(scores[order])
        return columns

    def curve_arrays(self, model: str | None = None) -> dict[int, dict[str, Floats]]:
        held = self._record(model).held_out
        if not held.question.class_count or not held.board.rankings:
            raise InputError("curves need a classifier that gives scores")
        curves = {}
        for index, ranking in held.board.rankings.items():
            (false,), (true,) = ranking.counts(held.board.at_prevalence(held.weights))
            curves[index] = {
                "threshold": np.r_[np.inf, ranking.lowest],
                "false_positive_rate": ratio(false, false[-1]),
                "sensitivity": ratio(true, true[-1]),
                "precision": np.r_[1, ratio(true, true + false)[1:]],
            }
        return curves

    def _targets(self, values: NDArray[Any]) -> Column:
        if self.classes is None:
            return Column(values)
        if self.classes.dtype.kind in "biuf":
            return Column(
                self.classes[values].astype(float if self.classes.dtype.kind == "f" else np.int64)
            )
        return Column(values.astype(np.uint32), Labels(list(map(str, self.classes))))

    def _record(self, model: str | None) -> Record:
        if model is None and len(self.records) == 1:
            return next(iter(self.records.values()))
        check_choice("model", model, self.records)
        return self.records[str(model)]

    def _drawn(self, model: str) -> dict[str, Floats]:
        if model not in self._draws:
            self._draws[model] = self.records[model].held_out.draws(self._seed)
        return self._draws[model]

    def _interval(self, value: float, draws: Floats) -> dict[str, float]:
        low, high = np.quantile(draws, [(1 - self.confidence) / 2, (1 + self.confidence) / 2])
        return {"low": np.minimum(low, value), "high": np.maximum(high, value)}
