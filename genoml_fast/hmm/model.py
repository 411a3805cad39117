"""The estimator."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.errors import ConvergenceWarning, InputError, check_choice, check_number, warn
from genoml_fast.executors import Workers
from genoml_fast.hmm import saving
from genoml_fast.hmm.chains import Given, Matrix, read_chains
from genoml_fast.hmm.families import Emission
from genoml_fast.hmm.fisher import fisher_scores
from genoml_fast.hmm.fitting import FitProgress, fit_runs
from genoml_fast.hmm.observations import Distributions, Observations
from genoml_fast.io.files import FilePath
from genoml_fast.memory import check_fits
from genoml_fast.model_files import SavedModel, write_model
from genoml_fast.parallel import thread_count
from genoml_fast.parameters import Parameters

_LEARNED: dict[str, Callable[[Any], Any]] = {
    "track_names_": lambda names: list(map(str, names)),
    "has_track_names_": bool,
    "n_iter_": int,
    "converged_": bool,
    "log_likelihood_": float,
    "history_": lambda values: list(map(float, values)),
}


@dataclass(eq=False)
class HMM(Parameters):
    """A hidden Markov model whose tracks are independent given the state.

    X is bins x tracks, with NaN or a mask where a value is missing, or a list of such chains.
    `emission` names a family, or one for each track. Fitting stops when an iteration gains less
    than `tol`, and with `tol=None` runs `max_iter` of them. Priors are counts added to the expected
    ones.
    """

    n_states: int = 2
    emission: str | Sequence[str] = "bernoulli"
    _: KW_ONLY
    n_mix: int = 1
    max_iter: int = 200
    tol: float | None = 1e-3
    n_init: int = 1
    init: str = "auto"
    accelerate: bool = True
    warm_start: bool = False
    start_prior: ArrayLike = 1e-6
    transition_prior: ArrayLike = 1e-6
    emission_prior: float = 1e-6
    forbidden: ArrayLike | None = None
    min_length: int | Sequence[int] = 1
    random_state: Any = 0
    n_jobs: int | None = None

    @classmethod
    def from_parameters(
        cls,
        start: ArrayLike,
        transitions: ArrayLike,
        emissions: Sequence[Emission],
        track_names: Sequence[str] | None = None,
        **settings: Any,
    ) -> Self:
        """A model that is ready for use. With `warm_start=True`, `fit` begins from it."""
        model = saving.checked(start, transitions, emissions)
        check_states(len(model.start))
        names = list(map(str, range(len(emissions)) if track_names is None else track_names))
        if len(set(names)) != len(emissions) or len(names) != len(emissions):
            raise InputError(f"{len(emissions)} tracks need as many different names")
        families = [own.NAME for own in emissions]
        hmm = cls(
            len(model.start), families[0] if len(set(families)) == 1 else families, **settings
        )
        hmm._set(model, names, track_names is not None)
        return hmm

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        checkpoint: FilePath | None = None,
        progress: FitProgress | None = None,
        executor: Executor | None = None,
    ) -> Self:
        """Learn from X. `y` labels bins: a state or -1 for each, or a mask of bins x states.

        The fit is saved to `checkpoint` now and then, and goes on from it if it exists. A folder
        keeps a file for each different fit. With an `executor`, its workers share the chains.
        """
        check_states(self.n_states)
        self._least_lengths(self.n_states)
        start = self.distributions() if self.warm_start and self.__sklearn_is_fitted__() else None
        if start:
            if len(start.start) != self.n_states:
                raise InputError(f"warm_start has {len(start.start)} states, not {self.n_states}")
            given, data = self._observe(X, y)
            names, has_names = self.track_names_, self.has_track_names_
        else:
            given = read_chains(X)
            names, has_names = given.chains.track_names(), given.has_names
            kinds = (
                [self.emission] * len(names) if isinstance(self.emission, str) else self.emission
            )
            if len(kinds) != len(names):
                raise InputError(f"there are {len(kinds)} emissions for {len(names)} tracks")
            families = list(map(saving.family_named, kinds))
            data = Observations(given.chains, families, _allowed(y, given, self.n_states))

        if executor is not None:
            data.spread_over(Workers(executor))
        runs = fit_runs(self, data, start, checkpoint, progress)
        scores = [self._total(data, run.model) for run in runs]
        best = runs[int(np.argmax(scores))]
        self._set(best.model, names, has_names)
        self.log_likelihood_, self.history_ = max(scores), best.history
        self.n_iter_, self.converged_ = len(best.history), best.converged
        if self.tol is not None and not best.converged and self.n_iter_:
            gain = max(0, self.log_likelihood_ - best.history[-1])
            warn(
                f"stopped at the limit of {self.n_iter_} iterations, still gaining {gain:.2g} in "
                "each; more may find a better model",
                ConvergenceWarning,
            )
        return self

    def score(self, X: Any, y: Any = None) -> float:
        """The natural logarithm of the likelihood of all the chains, and of the labels if given."""
        data = self._observe(X, y)[1]
        return self._total(data, self.distributions())

    def bic(self, X: Any) -> float:
        """The Bayesian information criterion; lower is better."""
        bins = sum(read_chains(X).chains.lengths())
        return float(self.free_parameters() * np.log(bins) - 2 * self.score(X))

    def predict(self, X: Any, y: Any = None, *, algorithm: str = "viterbi") -> Any:
        """Each bin's state: on the likeliest path, or with "posterior" the likeliest by itself."""
        return self.decode(X, y, algorithm=algorithm)[1]

    def decode(self, X: Any, y: Any = None, *, algorithm: str = "viterbi") -> tuple[float, Any]:
        """The log-probability of the Viterbi paths (or else of the data), and the states."""
        check_choice("algorithm", algorithm, ("viterbi", "posterior"))
        least_lengths = self._least_lengths(len(self.distributions().start))
        if algorithm == "posterior" and max(least_lengths) > 1:
            raise InputError('min_length needs algorithm="viterbi"')
        given, data = self._observe(X, y)
        if algorithm == "viterbi":
            logs, states = data.best_paths(
                self.distributions(), least_lengths, thread_count(self.n_jobs)
            )
        else:
            logs, states = self._run(data, "likeliest")
        return float(logs.sum()), _by_chain(states.view(np.int16).astype(np.int32), given)

    def predict_proba(self, X: Any, y: Any = None) -> Any:
        """Bins x states: the posterior probabilities."""
        given, data = self._observe(X, y)
        size = 8 * data.bins * len(self.startprob_)
        check_fits(size, "a posterior for each bin and state", "pass a chain at a time")
        return _by_chain(self._run(data, "posteriors")[1], given)

    def fisher_scores(self, X: Any, *, scale: bool = True, ridge: float = 0.01) -> Floats:
        """Chains x parameters: the gradient of each chain's log-likelihood, as vectors for an SVM.

        With `scale`, each is divided by the root of its Fisher information plus `ridge`.
        """
        check_number("ridge", ridge, 0, above=True)
        data = self._observe(X, None)[1]
        return fisher_scores(self.distributions(), data, scale, ridge, thread_count(self.n_jobs))

    def sample(self, n_bins: int, random_state: Any = None) -> tuple[Floats, NDArray[np.intp]]:
        """A chain drawn from the model, and its states."""
        check_number("n_bins", n_bins, 0, whole=True)
        start, transitions, emissions = self.distributions()
        random = np.random.default_rng(random_state)
        bounds = np.cumsum(np.vstack([transitions, start]), axis=1)
        rows, state, path = (bounds / bounds[:, -1:]).tolist(), len(start), []
        for draw in random.random(n_bins).tolist():
            path.append(state := bisect(rows[state], draw))
        states = np.array(path, np.intp)
        return np.stack([own.sample(states, random) for own in emissions], 1).astype(float), states

    @property
    def means_(self) -> Floats:
        """States x tracks: the expected values."""
        means = np.transpose([own.expected_values() for own in self.distributions().emissions])
        means.flags.writeable = False  # it is a copy, so writing would do nothing
        return means

    def free_parameters(self) -> int:
        _, transitions, emissions = self.distributions()
        moves = (
            int(np.count_nonzero(transitions)) if self.forbidden is not None else transitions.size
        )
        return moves - 1 + sum(own.free_parameters() for own in emissions)

    def reordered(self, order: ArrayLike) -> Self:
        """A copy whose state i is this model's state `order[i]`."""
        states, count = np.asarray(order), len(self.startprob_)
        if states.dtype.kind not in "iu" or sorted(states.tolist()) != list(range(count)):
            raise InputError(f"the order must hold each of the {count} states once")
        copy = type(self).from_saved(self.to_saved()).set_params(n_jobs=self.n_jobs)
        copy._set(self.distributions().take(states), self.track_names_, self.has_track_names_)
        for name in ("min_length", "start_prior", "transition_prior", "forbidden"):
            own = np.asarray(getattr(self, name))
            if name == "forbidden" and own.dtype != bool and own.ndim:
                setattr(copy, name, np.argsort(states)[own.astype(int)].tolist())
            elif own.ndim:
                setattr(copy, name, own[np.ix_(*[states] * own.ndim)].tolist())
        return copy

    def save(self, path: FilePath) -> None:
        """Write a file that `genoml_fast.load` opens."""
        write_model(self.to_saved(), path)

    def distributions(self) -> Distributions:
        if not self.__sklearn_is_fitted__():
            from sklearn.exceptions import NotFittedError

            raise NotFittedError("this HMM is not fitted; call fit, or make it by from_parameters")
        return saving.checked(self.startprob_, self.transmat_, self.emissions_)

    def saved_parameters(self) -> dict[str, Any]:
        parameters = self.get_params()
        del parameters["n_jobs"]
        return parameters | (
            {} if isinstance(self.random_state, Integral) else {"random_state": None}
        )

    def to_saved(self) -> SavedModel:
        arrays = saving.to_arrays(self.distributions())
        learned = {name: getattr(self, name) for name in _LEARNED if hasattr(self, name)}
        return SavedModel(
            "hmm", {"parameters": self.saved_parameters(), "learned": learned}, arrays
        )

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        hmm, learned = cls(**saved.description["parameters"]), saved.description["learned"]
        hmm._set(
            saving.from_arrays(saved.arrays), learned["track_names_"], learned["has_track_names_"]
        )
        vars(hmm).update(
            {name: _LEARNED[name](learned[name]) for name in _LEARNED.keys() & learned}
        )
        hmm._least_lengths(len(hmm.startprob_))
        if len(set(hmm.track_names_)) != len(hmm.track_names_) or len(hmm.track_names_) != len(
            hmm.emissions_
        ):
            raise ValueError("its tracks and their names differ in number")
        return hmm

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "emissions_")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(None, TargetTags(required=False), input_tags=InputTags(allow_nan=True))

    def _set(self, model: Distributions, names: list[str], has_names: bool) -> None:
        self.startprob_, self.transmat_, self.emissions_ = model
        self.track_names_, self.has_track_names_ = names, has_names

    def _observe(self, X: Any, y: Any) -> tuple[Given, Observations]:
        start, _, emissions = self.distributions()
        given = read_chains(X, self.track_names_, self.has_track_names_)
        families = [type(own) for own in emissions]
        return given, Observations(given.chains, families, _allowed(y, given, len(start)))

    def _run(self, data: Observations, wanted: str) -> tuple[Floats, Any]:
        logs, result = data.run(self.distributions(), wanted, thread_count(self.n_jobs))
        if logs is None:
            raise result
        return logs, result

    def _total(self, data: Observations, model: Distributions) -> float:
        logs, _ = data.run(model, "likelihoods", thread_count(self.n_jobs))
        return -np.inf if logs is None else float(logs.sum())

    def _least_lengths(self, states: int) -> list[int]:
        lengths = np.atleast_1d(self.min_length).tolist()
        for length in lengths:
            check_number("min_length", length, 1, 1e7, whole=True)
        if len(lengths) not in (1, states):
            raise InputError(f"min_length must be one number, or one for each of {states} states")
        return list(lengths * (states // len(lengths)))


def check_states(count: int) -> None:
    check_number("the number of states", count, 1, _native.MAX_STATES, whole=True)


def _by_chain(values: NDArray[Any], given: Given) -> Any:
    if given.is_single:
        return values
    ends = np.cumsum(given.chains.lengths()).tolist()
    return [values[begin:end] for begin, end in zip([0, *ends], ends, strict=False)]


def _allowed(y: Any, given: Given, states: int) -> Callable[[], Iterator[Matrix]] | None:
    """For each chain in turn, bins x states."""
    if y is None:
        return None
    parts, lengths = [y] if given.is_single else y, given.chains.lengths()
    if len(parts) != len(lengths):
        raise InputError(f"there are labels for {len(parts)} chains, but {len(lengths)} chains")
    table = np.vstack([np.eye(states, dtype=np.uint8), np.ones(states, np.uint8)])

    def matrices() -> Iterator[Matrix]:
        for index, (part, length) in enumerate(zip(parts, lengths, strict=True)):
            labels = np.full(length, -1) if part is None else np.asarray(part)
            if labels.shape == (length, states):
                yield np.ascontiguousarray(labels != 0).view(np.uint8)
                continue
            if labels.shape != (length,) or labels.dtype.kind not in "biuf":
                raise InputError(
                    f"chain {index} needs {length} labels, or {length} x {states} booleans; "
                    "several chains are passed as a list"
                )
            labels = np.where(
                np.isnan(labels)
                | np.ma.getmaskarray(np.ma.array(labels if part is None else part)),
                -1,
                labels,
            )
            if (wrong := labels[~np.isin(labels, range(-1, states))]).size:
                raise InputError(
                    f"a label is a state from 0 to {states - 1} or -1, not {wrong[0]:g}"
                )
            yield table[labels.astype(np.intp)]

    return matrices
