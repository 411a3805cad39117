"""Fitting and testing estimators on every fold."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from genoml_fast.arrays import Floats, Rows
from genoml_fast.errors import InputError, check_number
from genoml_fast.evaluation.comparison import Comparison, Record
from genoml_fast.evaluation.held_out import HeldOut
from genoml_fast.evaluation.importance import Selection
from genoml_fast.evaluation.metrics import Question
from genoml_fast.evaluation.nesting import group_arguments, is_thread_safe, parts_of, with_defaults
from genoml_fast.evaluation.predictions import Predicted
from genoml_fast.evaluation.samples import Samples
from genoml_fast.evaluation.search import Search, describe
from genoml_fast.evaluation.tasks import Result, side_by_side
from genoml_fast.folds import Folds
from genoml_fast.labels import aligned
from genoml_fast.parallel import thread_count

USUAL_FOLDS = 10
USUAL_BOOTSTRAPS = 100


def compare(
    estimators: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    groups: Any = None,
    repeats: int | None = None,
    positive: Any = None,
    order: Any = None,
    top: int = 10,
    precision: float = 0.95,
    prevalence: float | None = None,
    permutations: int = 0,
    importance: bool = False,
    confidence: float = 0.95,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Comparison:
    """Test an estimator, or a list or dict of them, on samples that no step of it has seen.

    `cv` is a number of stratified folds (by default ten), "loo", "bootstrap", each sample's fold, a
    scikit-learn splitter, or pairs of training and test rows. No fold splits one of the `groups`.
    `repeats` counts reshuffled rounds of the folds, or bootstrap draws (100). `permutations` reruns
    all of it on shuffled labels, for p-values. `top` and `precision` set the two measures at a
    fixed budget, `order` ranks classes for the weighted kappa, and `prevalence` is the positives'
    true share if the negatives are a sample.
    """
    models = _named(estimators)
    check_number("permutations", permutations, 0, 1e6, whole=True)
    check_number("confidence", confidence, 0, 0.999, above=True)
    check_number("random_state", random_state, 0, 2**31, whole=True)
    samples = Samples.of(X, y, groups, is_classifier(next(iter(models.values()))))
    question = Question.about(
        samples, positive, order, top=top, precision=precision, prevalence=prevalence
    )
    # A kernel between pairs knows which samples share a gene.
    parts = (part for model in models.values() for part in parts_of(model))
    pairing = next((part for part in parts if hasattr(part, "folds_for")), None)
    if pairing and isinstance(cv, Integral | None) and groups is None:
        cv = pairing.folds_for(X, cv, random_state)
    protocol = _Protocol(
        list(cv) if isinstance(cv, Iterator) else aligned(cv, X, "cv"),
        repeats,
        random_state,
        question,
    )
    folds = protocol.folds(samples)
    if pairing:
        pairing.check_folds(X, folds.values())
    done, total = 0, len(models) * len(folds) * (1 + permutations)

    def watched(results: Iterator[Result], each: int) -> Iterator[Result]:
        nonlocal done
        for result in results:
            done += each
            if progress:
                progress(done, total)
            yield result

    records = {}
    for name, given in models.items():
        model = with_defaults(given, **question.defaults(samples))
        threads = thread_count(n_jobs) if is_thread_safe(model) else 1
        trial = _Trial(
            with_defaults(model, n_jobs=max(1, threads // len(folds))), samples, protocol, folds
        )
        examine = partial(trial.examine, importance=importance)
        record = trial.record(list(watched(side_by_side(examine, list(folds), threads), 1)))
        if permutations:
            by_chance = partial(_by_chance, with_defaults(model, n_jobs=1), samples, protocol)
            record.by_chance = list(
                watched(side_by_side(by_chance, range(permutations), threads), len(folds))
            )
        records[name] = record
    return Comparison(records, folds, confidence, random_state)


def _named(estimators: Any) -> dict[str, Any]:
    if isinstance(estimators, Mapping):
        models = {str(name): own for name, own in estimators.items()}
    else:
        models = {}
        for own in estimators if isinstance(estimators, list | tuple) else [estimators]:
            name = _name_of(own)
            models[f"{name} {len(models) + 1}" if name in models else name] = own
    for name, own in models.items():
        is_estimator = hasattr(own, "get_params") and not isinstance(own, type)
        if not is_estimator or not (is_classifier(own) or is_regressor(own)):
            raise InputError(f"expected classifiers or regressors first, but {name} is neither")
    if len({is_classifier(own) for own in models.values()}) != 1:
        raise InputError("expected one or more classifiers, or regressors, but not both")
    return models


def _name_of(model: Any) -> str:
    if isinstance(model, Pipeline):
        return _name_of(model[-1])
    return (
        _name_of(model.estimator)
        if hasattr(model, "param_grid") or isinstance(model, Search)
        else type(model).__name__
    )


@dataclass
class _Protocol:
    cv: Any
    repeats: int | None
    seed: int
    question: Question

    @property
    def is_bootstrap(self) -> bool:
        return isinstance(self.cv, str) and self.cv == "bootstrap"

    def folds(self, samples: Samples) -> Folds:
        if self.repeats is not None:
            check_number("repeats", self.repeats, 1, 1e5, whole=True)
        if self.is_bootstrap:
            return samples.bootstraps(
                self.repeats or USUAL_BOOTSTRAPS, np.random.default_rng(self.seed)
            )
        if self.repeats in (None, 1):
            return samples.folds(self.cv, USUAL_FOLDS, self.seed)
        if not isinstance(self.cv, Integral | None):
            raise InputError("only a number of folds, or the bootstrap, can be repeated")
        return {
            f"{repeat}/{name}": fold
            for repeat in range(self.repeats or 1)
            for name, fold in samples.folds(self.cv, USUAL_FOLDS, self.seed + repeat).items()
        }


class _Outcome(NamedTuple):
    """Of one fold."""

    predicted: Predicted
    choice: str
    features: Rows | None
    added_losses: Floats | None


@dataclass
class _Trial:
    model: Any
    samples: Samples
    protocol: _Protocol
    folds: Folds

    def examine(self, fold: str, importance: bool) -> _Outcome:
        train, test = self.folds[fold]
        model, predicted = self.fit_and_predict(train, test)
        settings = dict(getattr(model, "best_params_", {}))
        if (threshold := getattr(model, "threshold_", None)) is not None and isinstance(
            model, Search
        ):
            settings["threshold"] = f"{threshold:.4g}"
        shape: Any = getattr(self.samples.X, "shape", ())
        if len(shape) != 2 or get_tags(model).input_tags.pairwise:
            if importance:
                raise InputError("importance needs a matrix of features")
            return _Outcome(predicted, describe(settings), None, None)
        selection, losses = Selection.of(model, shape[1]), None
        if importance:
            seed = [self.protocol.seed, list(self.folds).index(fold)]
            losses = selection.added_losses(self.samples, test, self._weights[test], seed)
        return _Outcome(predicted, describe(settings), selection.features, losses)

    def fit_and_predict(self, train: Rows, test: Rows) -> tuple[Any, Predicted]:
        samples, model = self.samples, clone(self.model)
        is_pairwise = get_tags(model).input_tags.pairwise
        # Inner folds must keep a group together too, and a bootstrap's copies of one sample.
        is_grouped = samples.groups is not None or self.protocol.is_bootstrap
        given = group_arguments(model, samples.units[train] if is_grouped else None)
        try:
            model.fit(samples.rows(train, train, is_pairwise), samples.y[train], **given)
        except InputError as error:
            copies = ", whose copies form groups" * self.protocol.is_bootstrap
            raise InputError(
                f"training on a fold of {len(train)} samples{copies}: {error}"
            ) from None
        return model, Predicted.by(model, samples.rows(test, train, is_pairwise), samples.classes)

    def held_out(self, parts: list[Predicted]) -> HeldOut:
        everyone = np.arange(len(self.samples))
        apparent = (
            self.fit_and_predict(everyone, everyone)[1] if self.protocol.is_bootstrap else None
        )
        return HeldOut(
            self.samples, self.protocol.question, self._tested, Predicted.joined(parts), apparent
        )

    def record(self, outcomes: list[_Outcome]) -> Record:
        record = Record(
            self.held_out([own.predicted for own in outcomes]), [own.choice for own in outcomes]
        )
        if outcomes[0].features is not None:
            features, width = (
                np.concatenate([np.asarray(own.features) for own in outcomes]),
                self.samples.X.shape[1],
            )
            record.selected = np.bincount(features, minlength=width) / len(outcomes)
            if outcomes[0].added_losses is not None:
                losses = np.concatenate([np.asarray(own.added_losses) for own in outcomes])
                record.importance = np.bincount(features, losses, width).astype(float)
        return record

    @cached_property
    def _tested(self) -> Rows:
        return np.concatenate([test for _, test in self.folds.values()])

    @cached_property
    def _weights(self) -> Floats:
        """Of each test of a sample, so that all sum to 1."""
        tests = np.bincount(self._tested, minlength=len(self.samples))
        return np.asarray(1 / np.maximum(tests, 1) / np.count_nonzero(tests))


def _by_chance(model: Any, samples: Samples, protocol: _Protocol, number: int) -> dict[str, float]:
    shuffled = samples.shuffled(np.random.default_rng([protocol.seed, number]))
    trial = _Trial(model, shuffled, protocol, protocol.folds(shuffled))
    return trial.held_out(
        [trial.fit_and_predict(*fold)[1] for fold in trial.folds.values()]
    ).values()
