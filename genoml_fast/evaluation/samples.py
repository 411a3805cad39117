"""X, y and groups of any kind, and the ways to resample them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import _safe_indexing

from genoml_fast.arrays import Rows
from genoml_fast.errors import InputError, quoted
from genoml_fast.folds import Folds, make_folds, most_folds, usual_folds
from genoml_fast.labels import NOT_NUMBERS, as_targets, classes_of, feature_names
from genoml_fast.sequences.collection import Sequences
from genoml_fast.sequences.source import read_sequences

_BOOTSTRAP_TRIES = 100
_REGRESSION_STRATUM = 20  # samples at least


@dataclass(frozen=True)
class Samples:
    X: Any
    y: NDArray[Any]
    truth: NDArray[Any]  # indices into `classes`, or the values of a regression
    classes: NDArray[Any] | None
    groups: NDArray[Any] | None
    names: list[str] | None
    features: list[str] | None

    @staticmethod
    def of(X: Any, y: Any, groups: Any, is_classification: bool) -> Samples:
        if isinstance(X, str | PathLike | dict):
            X = read_sequences(X)
        if isinstance(groups, str) and not hasattr(X, "labels"):
            if groups != "chromosome" or getattr(X, "chroms", None) is None:
                raise InputError('groups must be one for each sample, or "chromosome" for regions')
            groups = X.chroms
        names = X.names if isinstance(X, Sequences) else getattr(X, "index", None)
        rows = _indexable(X)
        count = rows.shape[0] if hasattr(rows, "shape") else len(rows)
        y = as_targets(y, X, count, as_numbers=not is_classification)
        classes, truth = classes_of(y, 2, " to be tested") if is_classification else (None, y)
        if not is_classification and y.dtype.kind not in "biuf":
            raise InputError("a regressor needs numbers as y")
        return Samples(
            rows,
            y,
            truth if is_classification else y.astype(float),
            classes,
            None if groups is None else as_targets(groups, X, count, "groups"),
            None if names is None or callable(names) else list(map(str, names)),
            feature_names(X),
        )

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def units(self) -> Rows:
        """Numbers the samples so that those of one group share a number."""
        if self.groups is None:
            return np.arange(len(self))
        return np.unique(self.groups, return_inverse=True)[1]

    def rows(self, rows: Rows, train: Rows, is_pairwise: bool) -> Any:
        if is_pairwise:
            return np.asarray(self.X)[np.ix_(rows, train)]
        return self.X[rows] if isinstance(self.X, np.ndarray) else _safe_indexing(self.X, rows)

    def folds(self, cv: Any, usual: int, random_state: Any) -> Folds:
        """Without `cv`, the `usual` number or as many as can be made."""
        strata = self.truth if self.classes is not None else strata_of(self.truth)
        if cv is None:
            cv = usual_folds(usual, strata, self.groups)
        elif self.classes is None and isinstance(cv, int) and cv > most_folds(strata, None):
            strata = np.zeros_like(strata)
        folds = make_folds(cv, strata, self.groups, random_state)
        for name, (train, _) in folds.items():
            if (lacking := self._lacking(train)) is not None:
                raise InputError(
                    f"fold {name} has no training sample of the class {quoted(lacking)}"
                )
        return {name: fold for name, fold in folds.items() if len(fold[1])}

    def bootstraps(self, count: int, rng: np.random.Generator) -> Folds:
        """Draws of samples within their classes, or of whole groups; the rest are the test."""
        is_stratified = self.classes is not None and self.groups is None
        strata = self.truth if is_stratified else np.zeros(len(self))
        members = [np.unique(self.units[strata == own]) for own in np.unique(strata)]
        everyone, folds = np.arange(len(self)), Folds()
        for _ in range(count * _BOOTSTRAP_TRIES):
            drawn = np.concatenate([rng.choice(own, len(own)) for own in members])
            copies = np.bincount(drawn, minlength=len(self))[self.units]
            train, test = np.repeat(everyone, copies), everyone[copies == 0]
            if len(test) and self._lacking(train) is None:
                folds[str(len(folds))] = train, test
            if len(folds) == count:
                return folds
        raise InputError("there are too few groups to leave one out and still train on every class")

    def shuffled(self, rng: np.random.Generator) -> Samples:
        """Labels move between groups if each group has one, and otherwise within groups."""
        firsts = np.unique(self.units, return_index=True)[1]
        if (self.truth == self.truth[firsts][self.units]).all():
            sources = rng.permutation(firsts)[self.units]
        else:
            sources = np.empty(len(self), np.intp)
            sources[self.units.argsort(kind="stable")] = np.lexsort(
                [rng.random(len(self)), self.units]
            )
        return replace(self, y=self.y[sources], truth=self.truth[sources])

    def _lacking(self, train: Rows) -> str | None:
        if self.classes is None:
            return None
        counts = np.bincount(self.truth[train], minlength=len(self.classes))
        return None if counts.all() else str(self.classes[counts.argmin()])


def strata_of(values: NDArray[Any]) -> Rows:
    """Up to five ranges of a continuous target with equally many samples."""
    count = np.clip(len(values) // _REGRESSION_STRATUM, 1, 5)
    return np.asarray(values.argsort(kind="stable").argsort() * count // len(values))


def _indexable(X: Any) -> Any:
    if isinstance(X, Sequences):
        return X.stranded_letters()
    if hasattr(X, "obs_names"):
        raise InputError(NOT_NUMBERS)
    if issparse(X):
        return X.tocsr()
    if hasattr(X, "dtypes") or (isinstance(X, list) and not (X and isinstance(X[0], list))):
        return X  # a frame keeps its names for the steps that use them
    return np.ascontiguousarray(X)
