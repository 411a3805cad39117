"""The scikit-learn estimators."""

from __future__ import annotations

import re
from copy import deepcopy
from dataclasses import replace
from numbers import Integral
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, OutlierMixin, RegressorMixin
from sklearn.utils import check_array, check_random_state, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from genoml_fast.arrays import Floats, Rows
from genoml_fast.errors import InputError, check_choice, check_number
from genoml_fast.io.files import FilePath
from genoml_fast.kernels.base import Kernel
from genoml_fast.kernels.inputs import Checker
from genoml_fast.model_files import write_model
from genoml_fast.parallel import thread_count
from genoml_fast.sequences.collection import Sequences
from genoml_fast.sequences.source import read_sequences
from genoml_fast.svm import training
from genoml_fast.svm.calibration import class_probabilities
from genoml_fast.svm.examples import (
    VECTOR_KERNELS,
    Examples,
    FunctionExamples,
    PrecomputedColumns,
    SequenceExamples,
    VectorExamples,
    VectorKernel,
)
from genoml_fast.svm.machine import Machine
from genoml_fast.svm.sequence_methods import SequenceMethods
from genoml_fast.svm.solvers import SolverSettings

_SEQUENCE = re.compile("[ACGTUNacgtun]{20,}")
SAVED_ATTRIBUTES = ("n_features_in_", "feature_names_in_", "class_weight_")


class BaseSVM(SequenceMethods, BaseEstimator):  # type: ignore[misc]
    kernel: Any
    degree: int
    gamma: float | str
    coef0: float
    tol: float
    cache_size: float | None
    shrinking: bool
    max_iter: int
    solver: str
    warm_start: bool

    @property
    def support_(self) -> NDArray[np.int32]:
        return self._fitted().indices

    @property
    def support_vectors_(self) -> Any:
        return self._fitted().support.values()

    @property
    def n_support_(self) -> NDArray[np.int32]:
        return self._fitted().counts

    @property
    def dual_coef_(self) -> Floats:
        return self._fitted().coefficients

    @property
    def intercept_(self) -> Floats:
        return self._fitted().intercepts

    @property
    def n_iter_(self) -> Any:
        iterations = self._fitted().iterations
        return iterations if isinstance(self, SVC) else int(iterations[0])

    @property
    def fit_status_(self) -> int:
        return int(not self._fitted().converged)

    @property
    def coef_(self) -> Floats:
        """The weights of the features, for the linear kernel."""
        machine = self._fitted()
        support = machine.support
        if not (isinstance(support, VectorExamples) and support.kernel.name == "linear"):
            raise AttributeError("coef_ is for the linear kernel; for k-mers, call kmer_weights")
        from scipy.sparse import eye_array

        features = eye_array(support.vectors.shape[1], format="csr")
        return (machine.scores(features, 1) - machine.intercepts).T

    def save(self, path: FilePath) -> None:
        """Write a file that `genoml_fast.load` and the command open."""
        parameters = self.get_params(deep=False)
        del parameters["kernel"], parameters["n_jobs"]
        if isinstance(weights := parameters.get("class_weight"), dict):
            parameters["class_weight"] = list(weights.items())  # JSON's keys are only text
        if not isinstance(parameters.get("random_state"), Integral | None):
            parameters["random_state"] = None
        learned = {name: own for name, own in vars(self).items() if name in SAVED_ATTRIBUTES}
        machine = replace(self._fitted(), parameters=parameters, attributes=learned)
        write_model(machine.to_saved(), path)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_machine")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        takes_sequences = isinstance(self.kernel, Kernel)
        tags.input_tags.pairwise = isinstance(self.kernel, str) and self.kernel == "precomputed"
        tags.input_tags.sparse = not takes_sequences and not tags.input_tags.pairwise
        tags.input_tags.string = takes_sequences
        tags.input_tags.two_d_array = not takes_sequences
        return tags

    def _store(self, parameters: dict[str, Any]) -> None:
        for name in self._get_param_names():
            setattr(self, name, parameters[name])

    def _fitted(self) -> Machine:
        check_is_fitted(self)
        return self._machine

    def _previous(self) -> Machine | None:
        return getattr(self, "_machine", None) if self.warm_start else None

    def _settings(self) -> SolverSettings:
        return SolverSettings(
            self.tol, self.max_iter, self.cache_size, bool(self.shrinking), self.solver, self.n_jobs
        )

    def _examples(self, X: Any, sample_weight: Any, threads: int) -> tuple[Examples, Floats]:
        """The training examples and their weights."""
        examples: Examples
        if isinstance(self.kernel, type):
            raise InputError(f"kernel is a class; add parentheses: {self.kernel.__name__}()")
        if callable(self.kernel):
            for name in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(name, None)
            if isinstance(self.kernel, Kernel):
                with Checker(self.kernel.needs(), threads) as checker:
                    text = checker.text_of(read_sequences(X))
                examples = SequenceExamples(deepcopy(self.kernel), text)
            else:
                examples = FunctionExamples(self.kernel, X)
            return examples, checked_weights(sample_weight, len(examples))

        check_choice(
            "kernel, if not a string kernel,", self.kernel, [*VECTOR_KERNELS, "precomputed"]
        )
        X = self._numbers(X, self.kernel == "precomputed", reset=True)
        weights = checked_weights(sample_weight, X.shape[0])
        if self.kernel == "precomputed":
            return PrecomputedColumns(np.arange(len(X)), X), weights
        check_number("degree", self.degree, 0, 1e6, whole=True)
        check_number("coef0", self.coef0)
        gamma = self._gamma(X if weights.all() else X[weights > 0])
        return VectorExamples(VectorKernel(self.kernel, gamma, self.coef0, self.degree), X), weights

    def _numbers(self, X: Any, is_kernel: bool, reset: bool) -> Any:
        if isinstance(X, str) or (isinstance(X, list) and X and isinstance(X[0], str | bytes)):
            raise InputError("sequences need a string kernel, such as kernel=GappedKmer()")
        sparse = False if is_kernel else "csr"
        return validate_data(self, X, reset=reset, accept_sparse=sparse, dtype=float, order="C")

    def _gamma(self, X: Any) -> float:
        if not isinstance(self.gamma, str):
            check_number("gamma", self.gamma, 0)
            return self.gamma
        check_choice("gamma, if not a number,", self.gamma, ("scale", "auto"))
        if self.gamma == "auto" or self.kernel == "linear":
            return float(1 / X.shape[1])
        variance = X.var() if isinstance(X, np.ndarray) else X.multiply(X).mean() - X.mean() ** 2
        return float(1 / (X.shape[1] * variance)) if variance > 0 else 1.0

    def _scores(self, X: Any) -> Floats:
        machine, threads = self._fitted(), thread_count(self.n_jobs)
        support = machine.support
        if isinstance(support, SequenceExamples):
            with support.checker(threads) as checker:
                X = checker.text_of(read_sequences(X))
        elif not isinstance(support, FunctionExamples):
            X = self._numbers(X, isinstance(support, PrecomputedColumns), reset=False)
        return machine.scores(X, threads)


class SVC(ClassifierMixin, BaseSVM):  # type: ignore[misc]
    """A support vector classifier, with the arguments and attributes of scikit-learn's.

    `kernel` may also be one of `genoml_fast.kernels`, and X then is sequences. `cache_size` is in
    MB, and by default a quarter of the memory. `solver` is "smo", "gradient" (without the Gram
    matrix, for linear k-mer kernels on DNA) or "auto". With `warm_start`, `fit` begins from the
    last solution. With `probability`, `predict_proba` is calibrated on five folds.
    """

    C: float
    class_weight: Any
    probability: bool
    decision_function_shape: str
    break_ties: bool
    random_state: Any

    def __init__(
        self,
        kernel: Any = "rbf",
        *,
        C: float = 1.0,
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        class_weight: Any = None,
        probability: bool = False,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        tol: float = 1e-3,
        cache_size: float | None = None,
        shrinking: bool = True,
        max_iter: int = -1,
        solver: str = "auto",
        warm_start: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    @property
    def classes_(self) -> NDArray[Any]:
        return np.asarray(self._fitted().classes)

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        check_number("C", self.C, 0, above=True)
        check_choice("decision_function_shape", self.decision_function_shape, ("ovr", "ovo"))
        settings = self._settings()
        examples, weights = self._examples(X, sample_weight, settings.threads)
        classes, labels = self._labels(y, weights)
        self.class_weight_ = self._class_weights(classes, labels, weights > 0)
        costs = self.C * weights * self.class_weight_[labels]
        calibration = None
        if self.probability:
            calibration = weights, check_random_state(self.random_state).randint(2**31)
        self._machine = training.train_classifier(
            examples, labels, classes, costs, settings, self._previous(), calibration
        )
        return self

    def decision_function(self, X: Any) -> Floats:
        """With two classes, one score that is positive for `classes_[1]`."""
        scores = self._scores(X)
        if scores.shape[1] == 1:
            return scores[:, 0]
        return (
            scores if self.decision_function_shape == "ovo" else self._fitted().votes(scores, True)
        )

    def predict(self, X: Any) -> NDArray[Any]:
        scores = self._scores(X)
        return self.classes_[self._fitted().winners(scores, self.break_ties)]

    def _has_probabilities(self) -> bool:
        if not self.probability:
            raise AttributeError("probabilities need probability=True")
        return True

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """They rise with the score, but need not pass one half where `predict` changes."""
        if (sigmoids := self._fitted().sigmoids) is None:
            raise InputError("the model was fitted without probability=True; fit it again")
        return class_probabilities(self._scores(X), sigmoids, len(self.classes_))

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            logarithms: Floats = np.log(self.predict_proba(X))
        return logarithms

    def _labels(self, y: Any, weights: Floats) -> tuple[NDArray[Any], Rows]:
        """The classes that have weight, and each example's index among them."""
        y = _targets(self, y, len(weights), None)
        if y.dtype.kind not in "biuU":  # the check takes longer than a small fit
            check_classification_targets(y)
        classes = np.unique(y[weights > 0])
        if len(classes) < 2:
            raise InputError("a classifier needs two classes with weight, but there is one class")
        return classes, np.searchsorted(classes, y).clip(max=len(classes) - 1)

    def _class_weights(self, classes: NDArray[Any], labels: Rows, used: NDArray[Any]) -> Floats:
        if self.class_weight is None:
            return np.ones(len(classes))
        weights = compute_class_weight(self.class_weight, classes=classes, y=classes[labels[used]])
        if not (np.isfinite(weights) & (weights > 0)).all():
            raise InputError(f"class weights must be above 0, not {self.class_weight!r}")
        return np.asarray(weights, float)


class SVR(RegressorMixin, BaseSVM):  # type: ignore[misc]
    """Support vector regression that ignores errors below `epsilon`. See `SVC` for the rest."""

    C: float
    epsilon: float

    def __init__(
        self,
        kernel: Any = "rbf",
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        cache_size: float | None = None,
        shrinking: bool = True,
        max_iter: int = -1,
        solver: str = "auto",
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        check_number("C", self.C, 0, above=True)
        check_number("epsilon", self.epsilon, 0)
        settings = self._settings()
        examples, weights = self._examples(X, sample_weight, settings.threads)
        targets = _targets(self, y, len(weights), float)
        self._machine = training.train_regressor(
            examples, targets, self.epsilon, self.C * weights, settings, self._previous()
        )
        return self

    def predict(self, X: Any) -> Floats:
        return self._scores(X)[:, 0]


class OneClassSVM(OutlierMixin, BaseSVM):  # type: ignore[misc]
    """Novelty detection, with a share `nu` of the examples outside. See `SVC` for the rest."""

    nu: float

    def __init__(
        self,
        kernel: Any = "rbf",
        *,
        nu: float = 0.5,
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        cache_size: float | None = None,
        shrinking: bool = True,
        max_iter: int = -1,
        solver: str = "auto",
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    @property
    def offset_(self) -> Floats:
        return -self.intercept_

    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        check_number("nu", self.nu, 0, 1, above=True)
        settings = self._settings()
        examples, weights = self._examples(X, sample_weight, settings.threads)
        self._machine = training.train_one_class(
            examples, self.nu, weights, settings, self._previous()
        )
        return self

    def decision_function(self, X: Any) -> Floats:
        """Negative for an outlier."""
        return self._scores(X)[:, 0]

    def score_samples(self, X: Any) -> Floats:
        return self.decision_function(X) + self.offset_

    def predict(self, X: Any) -> NDArray[np.int64]:
        return np.where(self.decision_function(X) >= 0, 1, -1)


def checked_weights(sample_weight: Any, count: int) -> Floats:
    if count == 0:
        raise InputError("there are no examples to train on")
    if sample_weight is None:
        return np.ones(count)
    weights = np.asarray(sample_weight, float)
    if weights.shape not in ((), (count,)):
        raise InputError(
            f"sample_weight has the shape {weights.shape}, but there are {count} examples"
        )
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("sample weights must be finite and not negative")
    if not weights.any():
        raise InputError("every sample weight is zero")
    return np.full(count, weights)


def _targets(estimator: BaseSVM, y: Any, count: int, dtype: type | None) -> NDArray[Any]:
    if y is None:
        name = type(estimator).__name__
        raise InputError(f"{name} requires y to be passed, but the target y is None")
    first = next(iter(y), None) if isinstance(y, list) else None
    if isinstance(y, Sequences | str | PathLike) or _SEQUENCE.fullmatch(str(first)):
        raise InputError(
            "y must be a label or value for each sequence of X: fit(pos + neg, labels)"
        )
    if not (isinstance(y, np.ndarray) and y.ndim == 1 and y.dtype.kind in "biu" and not dtype):
        y = check_array(y, ensure_2d=False, dtype=dtype, input_name="y")
        y = column_or_1d(y, warn=True)
    if len(y) != count:
        raise InputError(f"there are {len(y)} targets for {count} examples")
    return np.asarray(y)
