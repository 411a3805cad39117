"""The scikit-learn estimators that learn from sequences by convolution."""

from __future__ import annotations

from dataclasses import asdict, fields
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_number
from genoml_fast.io.files import FilePath
from genoml_fast.kernels.inputs import Checker, Needs
from genoml_fast.labels import aligned, named
from genoml_fast.model_files import SavedModel, check_array, write_model
from genoml_fast.motifs.psfm import PSFM
from genoml_fast.neural import training
from genoml_fast.neural.backend import using_threads
from genoml_fast.neural.filters import filter_motifs
from genoml_fast.neural.network import Architecture, Network
from genoml_fast.neural.scoring import NetworkMethods, NetworkScorer, Output
from genoml_fast.neural.targets import Targets, class_targets, in_order_of, number_targets
from genoml_fast.parallel import thread_count
from genoml_fast.sequences.collection import Sequences
from genoml_fast.sequences.source import SequencesLike, read_sequences
from genoml_fast.svm.estimators import checked_weights


class ConvEstimator(NetworkMethods, BaseEstimator):  # type: ignore[misc]
    _scorer: NetworkScorer
    classes_: NDArray[Any]

    def __init__(
        self,
        *,
        n_filters: int = 32,
        filter_width: int = 19,
        n_layers: int = 1,
        recurrent_units: int = 0,
        hidden_units: int = 32,
        alphabet: str = "dna",
        both_strands: bool | None = None,
        dropout: float = 0.1,
        learning_rate: float = 0.005,
        weight_decay: float = 0.1,
        batch_size: int = 64,
        max_epochs: int = 100,
        validation_fraction: float = 0.1,
        patience: int = 5,
        random_state: Any = 0,
        n_jobs: int | None = 1,
    ) -> None:
        self.n_filters = n_filters
        self.filter_width = filter_width
        self.n_layers = n_layers
        self.recurrent_units = recurrent_units
        self.hidden_units = hidden_units
        self.alphabet = alphabet
        self.both_strands = both_strands
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: SequencesLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        settings = {own.name: getattr(self, own.name) for own in fields(training.Schedule)}
        schedule = training.Schedule(**settings)
        sequences, y, sample_weight = _matched(X, y, sample_weight)
        text = self._text_of(sequences, self.alphabet)
        weights = checked_weights(sample_weight, len(text))
        targets = self._targets(y, len(text))
        random = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        network = Network(self._architecture(len(targets.names)))
        network.initialise(random)

        used = np.flatnonzero(weights)
        if targets.strata.any() and not np.ptp(targets.strata[used]):
            raise InputError("two classes are needed, but only one has a sample_weight above 0")
        fraction = schedule.validation_fraction
        held_out = used[training.validation_rows(targets.strata[used], fraction, random)]
        learned = np.setdiff1d(used, held_out)
        scales, shifts = self._units(targets.values[learned])
        examples = training.Examples(
            text, (targets.values - shifts) / scales, weights / weights[used].mean()
        )
        parts = examples.take(learned), examples.take(held_out)
        with using_threads(thread_count(self.n_jobs)):
            self.history_ = training.train(network, *parts, targets.loss, schedule, random)

        length, is_exclusive = np.median(text.lengths()[used]), targets.loss is training.class_loss
        self._scorer = NetworkScorer(network, int(length), is_exclusive, scales, shifts)
        self.outputs_ = targets.names
        if targets.classes is not None:
            self.classes_ = targets.classes
        return self

    def output(self, name: Any) -> Output:
        """One of `outputs_`, with `scan`, `write_scan`, `variants`, `mutagenesis` and `explain`."""
        scorer = self._fitted()
        if name not in self.outputs_:
            raise InputError(f"the output {name!r} is not one of {named(self.outputs_)}")
        return Output(scorer, self.outputs_.index(name), thread_count(self.n_jobs))

    def filters(self, sequences: SequencesLike, threshold: float = 0.7) -> list[PSFM]:
        """The first layer's filters as motifs, from the sites that excite them in `sequences`.

        A sequence gives its best site, if its activation reaches `threshold` times the filter's
        highest. A filter that no site excites is left out.
        """
        check_number("threshold", threshold, 0, 1)
        scorer = self._fitted()
        text = self._text_of(sequences, scorer.needs.alphabet)
        with using_threads(thread_count(self.n_jobs)):
            return filter_motifs(scorer.network, text, threshold)

    def save(self, path: FilePath) -> None:
        """Write a file that `genoml_fast.load` opens."""
        scorer, parameters = self._fitted(), self.get_params()
        if not isinstance(self.random_state, Integral):
            parameters["random_state"] = None
        is_classifier = isinstance(self, ConvClassifier)
        description = {
            "parameters": parameters,
            "architecture": asdict(scorer.network.architecture),
            "median_length": scorer.median_length,
            "has_exclusive_classes": scorer.has_exclusive_classes,
            "classes": self.classes_ if is_classifier else None,
            "outputs": self.outputs_,
            "history": asdict(self.history_),
        }
        arrays = {"scales": scorer.scales, "shifts": scorer.shifts, **scorer.network.to_arrays()}
        write_model(SavedModel("convolutional", description, arrays), path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.target_tags.multi_output = True
        return tags

    def _targets(self, y: Any, count: int) -> Targets:
        raise NotImplementedError

    def _units(self, values: Floats) -> tuple[Floats, Floats]:
        """The scale and the shift of each output."""
        return np.ones(values.shape[1]), np.zeros(values.shape[1])

    def _architecture(self, n_outputs: int) -> Architecture:
        both_strands = self.alphabet == "dna" if self.both_strands is None else self.both_strands
        return Architecture(
            self.alphabet,
            bool(both_strands),
            self.n_filters,
            self.filter_width,
            self.n_layers,
            self.recurrent_units,
            self.hidden_units,
            n_outputs,
        )

    def _fitted(self) -> NetworkScorer:
        check_is_fitted(self)
        return self._scorer

    def _model_and_threads(self) -> tuple[NetworkScorer, int]:
        scorer = self._fitted()
        if len(self.outputs_) > 1:
            raise InputError(
                f"this needs one score, and the model has {len(self.outputs_)}; choose one, as in "
                f"model.output({self.outputs_[0]!r})"
            )
        return scorer, thread_count(self.n_jobs)

    def _text_of(self, sequences: SequencesLike, alphabet: str) -> _native.Text:
        with Checker(Needs(alphabet), thread_count(self.n_jobs)) as checker:
            return checker.text_of(read_sequences(sequences))

    def _scores(self, X: SequencesLike) -> Floats:
        """Sequences x outputs, or with one output, a vector."""
        scorer = self._fitted()
        scores = scorer.sums(self._text_of(X, scorer.needs.alphabet), thread_count(self.n_jobs))
        return scores[:, 0] if scores.shape[1] == 1 else scores


class ConvClassifier(ClassifierMixin, ConvEstimator):  # type: ignore[misc]
    """A convolutional network that classifies sequences, after DeepBind and Basset.

    y has a class for each sequence, or a column of 0 and 1 for each of several labels. There are
    `n_layers` convolutions of `n_filters` each, then with `recurrent_units` a bidirectional LSTM,
    pooling over the sequence, and a dense layer of `hidden_units`. DNA is read on both strands
    unless `both_strands` is False. Training stops when the loss on `validation_fraction` of the
    sequences has not fallen for `patience` epochs, and keeps the best epoch's weights.
    """

    def decision_function(self, X: SequencesLike) -> Floats:
        """The log-odds of each class or label. With two classes, only those of `classes_[1]`."""
        return self._scores(X)

    def score(self, X: SequencesLike, y: Any, sample_weight: Any = None) -> float:
        """Accuracy. Sequences and labels are matched by name where both have names."""
        sequences, y, sample_weight = _matched(X, y, sample_weight)
        check_is_fitted(self)
        if self.classes_.dtype.kind != "U":  # otherwise the outputs are classes, not columns
            y = in_order_of(self.outputs_, y)
        return float(super().score(sequences, y, sample_weight))

    def predict_proba(self, X: SequencesLike) -> Floats:
        """Sequences x classes, or sequences x labels."""
        scores = self._scores(X)
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        probabilities: Floats = expit(scores)
        return probabilities

    def predict(self, X: SequencesLike) -> NDArray[Any]:
        scores = self._scores(X)
        if self._scorer.has_exclusive_classes:
            return np.asarray(self.classes_[scores.argmax(axis=1)])
        calls = (scores > 0).astype(np.int64)
        return self.classes_[calls] if scores.ndim == 1 else calls

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _targets(self, y: Any, count: int) -> Targets:
        return class_targets(y, count)


class ConvRegressor(RegressorMixin, ConvEstimator):  # type: ignore[misc]
    """A convolutional network for one or several numbers a sequence. See `ConvClassifier`.

    Each target is standardised for training, and predicted in its own units.
    """

    def predict(self, X: SequencesLike) -> Floats:
        return self._scores(X)

    def score(self, X: SequencesLike, y: Any, sample_weight: Any = None) -> float:
        """R squared. Sequences and outputs are matched by name where both have names."""
        check_is_fitted(self)
        sequences, y, sample_weight = _matched(X, y, sample_weight)
        return float(super().score(sequences, in_order_of(self.outputs_, y), sample_weight))

    def _targets(self, y: Any, count: int) -> Targets:
        return number_targets(y, count)

    def _units(self, values: Floats) -> tuple[Floats, Floats]:
        spreads = values.std(axis=0)
        return np.where(spreads > 0, spreads, 1.0), values.mean(axis=0)


def _matched(X: SequencesLike, y: Any, weights: Any) -> tuple[Sequences, Any, Any]:
    """The sequences, and y and the weights in their order."""
    sequences = read_sequences(X)
    with_names = X if hasattr(X, "loc") else sequences  # reading drops a pandas index
    return sequences, aligned(y, with_names, "y"), aligned(weights, with_names, "sample_weight")


def from_saved(saved: SavedModel) -> ConvEstimator:
    description = saved.description
    kind = ConvRegressor if description["classes"] is None else ConvClassifier
    estimator = kind(**description["parameters"])
    network = Network(Architecture(**description["architecture"]))
    network.load_arrays(saved.arrays)
    shape = (network.architecture.n_outputs,)
    scales, shifts = (check_array(saved.arrays[name], "f", shape) for name in ("scales", "shifts"))
    length, is_exclusive = description["median_length"], description["has_exclusive_classes"]
    check_number("median_length", length, 1, whole=True)
    estimator._scorer = NetworkScorer(network, length, bool(is_exclusive), scales, shifts)
    estimator.outputs_ = list(description["outputs"])
    estimator.history_ = training.History(**description["history"])
    if len(estimator.outputs_) != len(scales) or (is_exclusive and len(scales) == 1):
        raise ValueError("its outputs do not fit its layers")
    if kind is ConvClassifier:
        classes = np.array(description["classes"])
        estimator.classes_ = check_array(classes, "biufU", (max(2, len(scales)),))
    return estimator
