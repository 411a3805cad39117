"""How many states to take."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_number
from genoml_fast.hmm.chromhmm import correlations
from genoml_fast.io.columns import Columns, columns_of, to_frame
from genoml_fast.io.files import FilePath
from genoml_fast.segmentation.model import StateModel, levels_of, read_model, train
from genoml_fast.segmentation.tracks import Tracks

if TYPE_CHECKING:
    import polars as pl

HELD_OUT_EVERY = 5
_LONGEST_PIECE = 50_000
_AS_GOOD = 1e-3


class Selection(NamedTuple):
    columns: Columns
    models: dict[int, StateModel]  # fitted without the held-out pieces
    best: int  # the fewest states within 0.1% of the best held-out log-likelihood

    @property
    def table(self) -> pl.DataFrame:
        """states, log_likelihood, held_out (per bin), bic, and mean_ and least_correlation."""
        return to_frame(self.columns)


def select_states(tracks: Tracks, n_states: Iterable[int], **settings: Any) -> Selection:
    """Fit each number of states, holding out every fifth piece of the genome in all samples alike.

    The correlations are each state of the largest model's with its best match.
    """
    counts = sorted(set(n_states))
    for count in counts or [0]:
        check_number("a number of states", count, 1, whole=True)
    lengths = {chain.chrom: chain.bins for chain in tracks.chains}
    pieces = tracks.pieces(8 * int(np.clip(sum(lengths.values()) // 400, 1, _LONGEST_PIECE // 8)))
    ranks = {
        place: rank
        for rank, place in enumerate(dict.fromkeys((p.chrom, p.first_bin) for p in pieces))
    }
    training, held_out = (
        replace(
            tracks,
            chains=[
                p for p in pieces if (ranks[p.chrom, p.first_bin] % HELD_OUT_EVERY == 2) == side
            ],
        )
        for side in (False, True)
    )
    if not held_out.chains:
        raise InputError("there are too few bins to hold any out")
    models = {count: train(training, count, **settings) for count in counts}
    rows = []
    for count, model in models.items():
        matches, hmm = best_matches(models[counts[-1]], model), model.hmm
        rows.append(
            {
                "states": count,
                "log_likelihood": hmm.log_likelihood_,
                "held_out": hmm.score(held_out) / sum(held_out.lengths()),
                "bic": hmm.bic(training),
                "mean_correlation": matches.mean(),
                "least_correlation": matches.min(),
            }
        )
    if not np.isfinite(highest := max(row["held_out"] for row in rows)):
        raise InputError("the held-out data are impossible under every model")
    best = next(row for row in rows if row["held_out"] >= highest - _AS_GOOD * abs(highest))
    return Selection(columns_of(rows), models, best["states"])


def best_matches(reference: StateModel, other: StateModel) -> Floats:
    if not (shared := [mark for mark in reference.marks if mark in other.marks]):
        raise InputError("the models share no mark")
    first, second = (
        levels_of(own.hmm)[:, list(map(own.marks.index, shared))] for own in (reference, other)
    )
    return np.asarray(correlations(first, second).max(axis=1))


def compare_models(
    reference: StateModel | FilePath, others: Iterable[StateModel | FilePath]
) -> pl.DataFrame:
    """Each reference state's best correlation with a state of each other model, on shared marks."""
    first, *listed = (
        own if isinstance(own, StateModel) else read_model(own) for own in (reference, *others)
    )
    headings = [f"model_{number}_{len(own.names)}_states" for number, own in enumerate(listed, 1)]
    matches = np.array([best_matches(first, own) for own in listed]).reshape(len(listed), -1)
    return to_frame(first.columns_for(headings, matches.T))
