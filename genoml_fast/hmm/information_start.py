"""ChromHMM's start for expectation-maximisation on binary tracks."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.errors import warn
from genoml_fast.hmm.chains import Matrix
from genoml_fast.hmm.families import Bernoulli, normalised
from genoml_fast.hmm.observations import Distributions, Observations

MOST_SPLIT_TRACKS = 64

_SMOOTHING = 0.02


def information_start(data: Observations, states: int) -> Distributions | None:
    """It needs no randomness, and is None if it runs out of splits.

    A mark counts where two adjacent bins have it. The group and mark whose split adds most entropy
    are split, until there are enough groups.
    """
    rows, counts, steps, firsts = _adjacent_marks(data)
    groups, frequencies = np.zeros(len(rows), int), [np.zeros(rows.shape[1])]

    def gains(group: int) -> Floats:
        own = groups == group
        total, present = counts[own].sum(), counts[own] @ rows[own]
        entropy: Floats = _x_log_x(total) - _x_log_x(present) - _x_log_x(total - present)
        return np.where((present > 0) & (present < total), entropy, 0)

    table = [gains(0)]
    for new in range(1, states):
        group, mark = np.unravel_index(np.argmax(table), (new, rows.shape[1]))
        if table[group][mark] <= 0:
            warn(
                f"the marks split into only {new} groups, so {states} states start from a seeded "
                "perturbation instead"
            )
            return None
        moved = (groups == group) & (rows[:, mark] == 1)
        groups[moved] = new
        frequencies.append(counts[moved] @ rows[moved] / counts[moved].sum())
        table[group] = gains(int(group))
        table.append(gains(new))

    def smoothed(shares: Floats, choices: int) -> Floats:
        return _SMOOTHING / choices + (1 - _SMOOTHING) * shares

    transitions = np.zeros((states, states))
    np.add.at(transitions, (groups[steps[0]], groups[steps[1]]), steps[2])
    start = np.bincount(groups[firsts], minlength=states).astype(float)
    return Distributions(
        smoothed(normalised(start), states),
        smoothed(normalised(transitions), states),
        [Bernoulli(smoothed(own, 2)) for own in np.transpose(frequencies)],
    )


def _adjacent_marks(
    data: Observations,
) -> tuple[Floats, Floats, NDArray[np.int64], NDArray[np.int64]]:
    """The distinct rows, their counts, each (row, next row, count), and each chain's first."""
    coder = _native.RowCoder(range(len(data.names)), 2**32 - 2)
    steps, firsts = [np.zeros((3, 0), np.int64)], []
    for matrix in data.chains.matrices():
        present: Matrix = (matrix == 1).view(np.uint8)
        codes = coder.code(present[:-1] & present[1:])
        if codes is None or not len(codes):
            continue
        begins = np.flatnonzero(np.r_[True, codes[1:] != codes[:-1]])
        heads = codes[begins].astype(np.int64)
        pairs, times = np.unique(heads[:-1] << 32 | heads[1:], return_counts=True)
        staying = np.bincount(heads, np.diff(begins, append=len(codes)) - 1).astype(np.int64)
        same = np.flatnonzero(staying)
        steps += [
            np.array([pairs >> 32, pairs & 0xFFFFFFFF, times]),
            np.array([same, same, staying[same]]),
        ]
        firsts.append(codes[0])
    return coder.rows(), coder.counts().astype(float), np.hstack(steps), np.array(firsts, np.int64)


def _x_log_x(x: Floats) -> Floats:
    return x * np.log(np.maximum(x, 1))
