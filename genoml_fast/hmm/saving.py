"""Distributions as the arrays of a model file, and checkpoints of a fit."""

from __future__ import annotations

import os
import time
from typing import Any

import numpy as np

from genoml_fast.errors import InputError, check_choice
from genoml_fast.hmm.counts import NegativeBinomial, Poisson
from genoml_fast.hmm.em import Run
from genoml_fast.hmm.families import Bernoulli, Categorical, Emission, are_shares
from genoml_fast.hmm.gaussian import Gaussian
from genoml_fast.hmm.observations import Distributions
from genoml_fast.io.files import FilePath, check_writable, format_error
from genoml_fast.model_files import Arrays, SavedModel, reading_model, write_model

FAMILIES: dict[str, type[Emission]] = {
    family.NAME: family for family in (Bernoulli, Categorical, Gaussian, Poisson, NegativeBinomial)
}
CHECKPOINT_SECONDS = 10.0


def family_named(name: Any) -> type[Emission]:
    check_choice("emission", name, FAMILIES)
    return FAMILIES[name]


def checked(start: Any, transitions: Any, emissions: Any) -> Distributions:
    model = Distributions(np.array(start, float), np.array(transitions, float), list(emissions))
    states = model.start.size
    if model.start.ndim != 1 or not are_shares(model.start):
        raise InputError("the start probabilities must be a vector that sums to 1")
    if model.transitions.shape != (states, states) or not are_shares(model.transitions):
        raise InputError(f"the transitions must be {states} x {states}, with rows that sum to 1")
    if not model.emissions:
        raise InputError("a model needs a track")
    for track, own in enumerate(model.emissions):
        arrays = own.arrays() if isinstance(own, Emission) else []
        is_sound = all(len(array) == states and (abs(array) < 1e150).all() for array in arrays)
        if not (arrays and is_sound and own.is_valid()):
            raise InputError(f"emission {track} is not a valid distribution for {states} states")
    return model


def to_arrays(model: Distributions, prefix: str = "") -> Arrays:
    arrays = {"start": model.start, "transitions": model.transitions}
    arrays["families"] = np.array([own.NAME for own in model.emissions])
    for track, own in enumerate(model.emissions):
        arrays |= {f"track{track}_{index}": array for index, array in enumerate(own.arrays())}
    return {prefix + name: array for name, array in arrays.items()}


def from_arrays(arrays: Arrays, prefix: str = "") -> Distributions:
    emissions = [
        family(*(arrays[f"{prefix}track{track}_{index}"] for index in range(len(family.SCALES))))
        for track, family in enumerate(map(family_named, arrays[f"{prefix}families"].tolist()))
    ]
    return checked(arrays[f"{prefix}start"], arrays[f"{prefix}transitions"], emissions)


class Checkpoint:
    """The runs of a fit so far. `job` tells it from one with other data or settings."""

    def __init__(self, path: FilePath, job: str) -> None:
        if os.path.isdir(path):
            path = os.path.join(path, f"{job}.npz")
        check_writable(path)
        self._path, self._job, self._written = path, job, time.monotonic()

    def read(self) -> list[Run]:
        if not os.path.exists(self._path):
            return []
        with reading_model(self._path) as (kind, description, arrays):
            if kind != "hmm checkpoint" or description["job"] != self._job:
                problem = "not a checkpoint of the same data and settings; remove it to start anew"
                raise format_error(self._path, problem)
            return [
                Run(
                    from_arrays(arrays, f"run{index}_"),
                    list(map(float, own["history"])),
                    float(own["reach"]),
                    bool(own["converged"]),
                )
                for index, own in enumerate(description["runs"])
            ]

    def write(self, runs: list[Run], only_if_due: bool = False) -> None:
        if only_if_due and time.monotonic() - self._written < CHECKPOINT_SECONDS:
            return
        described = [{key: own for key, own in vars(run).items() if key != "model"} for run in runs]
        arrays: dict[str, Any] = {}
        for index, run in enumerate(runs):
            arrays |= to_arrays(run.model, f"run{index}_")
        write_model(
            SavedModel("hmm checkpoint", {"job": self._job, "runs": described}, arrays), self._path
        )
        self._written = time.monotonic()
