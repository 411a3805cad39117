"""A whole fit: checks of the data, restarts and checkpoints."""

from __future__ import annotations

import json
import zlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from genoml_fast import __version__
from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_choice, check_number, some_of, warn
from genoml_fast.hmm.clustered_start import clustered_start
from genoml_fast.hmm.em import Climber, Run
from genoml_fast.hmm.families import Bernoulli
from genoml_fast.hmm.information_start import MOST_SPLIT_TRACKS, information_start
from genoml_fast.hmm.observations import Distributions, Observations
from genoml_fast.hmm.saving import Checkpoint, to_arrays
from genoml_fast.io.files import FilePath
from genoml_fast.parallel import thread_count

if TYPE_CHECKING:
    from genoml_fast.hmm.model import HMM

FitProgress = Callable[[int, int, float], None]
"""Called with the restart and the iteration, both from 1, and the log-likelihood."""


def fit_runs(
    hmm: HMM,
    data: Observations,
    given_start: Distributions | None,
    checkpoint_path: FilePath | None,
    progress: FitProgress | None,
) -> list[Run]:
    check_number("max_iter", hmm.max_iter, 0, whole=True)
    check_number("n_init", hmm.n_init, 1, whole=True)
    check_number("n_mix", hmm.n_mix, 1, 100, whole=True)
    check_number("emission_prior", hmm.emission_prior, 0)
    check_choice("init", hmm.init, ("auto", "information", "clusters"))
    if hmm.tol is not None:
        check_number("tol", hmm.tol, 0)
    _check_tracks(data, given_start is not None)

    runs: list[Run] = []
    iterations = 0

    def report(likelihood: float) -> None:
        nonlocal iterations
        iterations += 1
        if progress:
            progress(len(runs), iterations, likelihood)

    states = hmm.n_states
    climber = Climber(
        data,
        _allowed_transitions(hmm.forbidden, states),
        _prior("start_prior", hmm.start_prior, (states,)),
        _prior("transition_prior", hmm.transition_prior, (states, states)),
        hmm.emission_prior,
        hmm.max_iter,
        hmm.tol,
        hmm.accelerate,
        thread_count(hmm.n_jobs),
        report,
    )
    checkpoint = None
    if checkpoint_path is not None:
        checkpoint = Checkpoint(checkpoint_path, _job(hmm, data, given_start))
    resumed = checkpoint.read() if checkpoint else []
    for first, _, emissions in (run.model for run in resumed):
        if len(first) != states or list(map(type, emissions)) != list(data.families):
            raise InputError(f"{checkpoint_path}: the checkpoint is damaged; remove it")
    if any(len(run.history) > hmm.max_iter for run in resumed):
        resumed = []
    seeds = np.random.default_rng(hmm.random_state).integers(2**63, size=hmm.n_init)
    try:
        for index, seed in enumerate(seeds):
            if index < len(resumed):
                runs.append(resumed[index])
            else:
                start = (
                    given_start if index == 0 and given_start else _start(hmm, climber, index, seed)
                )
                runs.append(climber.begin(start))
            iterations = len(runs[-1].history)
            while not climber.is_finished(runs[-1]):
                runs[-1] = climber.advance(runs[-1])
                if checkpoint:
                    checkpoint.write(runs, only_if_due=True)
    finally:
        if checkpoint and runs:
            checkpoint.write(runs + resumed[len(runs) :])
    return runs


def _start(hmm: HMM, climber: Climber, index: int, seed: int) -> Distributions:
    data = climber.data
    is_binary = all(family is Bernoulli for family in data.families)
    if hmm.init == "information" and not is_binary:
        raise InputError('init="information" is for Bernoulli tracks only')
    suits = is_binary and data.label_logs is None and len(data.names) <= MOST_SPLIT_TRACKS
    splits = hmm.init == "information" or (hmm.init == "auto" and suits)
    if index == 0 and splits and (start := information_start(data, hmm.n_states)):
        return start
    return clustered_start(climber, hmm.n_states, hmm.n_mix, np.random.default_rng(seed))


def _check_tracks(data: Observations, has_start: bool) -> None:
    if not data.bins:
        raise InputError("there are no bins to fit")
    kinds = {track: int(np.count_nonzero(totals)) for track, totals in data.totals.items()}
    kinds |= {track: 1 + (own.variance > 0) if own else 0 for track, own in data.spreads.items()}
    empty, constant = ([data.names[t] for t, own in kinds.items() if own == n] for n in (0, 1))
    if empty and not has_start:
        raise InputError(f"every value is missing in the track {some_of(empty, 9)}; leave it out")
    if constant:
        warn(f"the track {some_of(constant, 9)} is constant, and so says nothing about the states")


def _allowed_transitions(forbidden: Any, states: int) -> NDArray[np.bool_]:
    allowed = np.ones((states, states), bool)
    given = np.asarray([] if forbidden is None else forbidden)
    if given.dtype == bool and given.shape == allowed.shape:
        allowed = ~given
    elif given.size:
        is_pairs = given.dtype.kind in "iu" and given.ndim == 2 and given.shape[1] == 2
        if not is_pairs or given.min() < 0 or given.max() >= states:
            raise InputError(
                f"forbidden must be pairs of states from 0 to {states - 1}, or a matrix of booleans"
            )
        allowed[given[:, 0], given[:, 1]] = False
    if not allowed.any(axis=1).all():
        raise InputError(f"every transition from state {allowed.any(axis=1).argmin()} is forbidden")
    return allowed


def _prior(name: str, value: Any, shape: tuple[int, ...]) -> Floats:
    counts = np.asarray(value, float)
    if counts.shape not in ((), shape) or not (np.isfinite(counts) & (counts >= 0)).all():
        raise InputError(f"{name} must be a count from 0, or an array of them of shape {shape}")
    return counts


def _job(hmm: HMM, data: Observations, start: Distributions | None) -> str:
    """All that decides the course of the fit. It may be given more iterations or restarts."""
    free = ("max_iter", "n_init", "n_jobs", "min_length", "warm_start")
    settings = {key: own for key, own in hmm.saved_parameters().items() if key not in free}
    text = json.dumps(
        [__version__, settings, start and to_arrays(start)], default=lambda own: own.tolist()
    )
    return f"{data.fingerprint():08x}{zlib.crc32(text.encode()):08x}"
