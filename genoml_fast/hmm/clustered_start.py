"""A start for expectation-maximisation on any tracks, from clusters in a sample of the bins.

Averages of neighbours are less noisy than single bins, but blur short segments. So several widths
are tried, and a few iterations on the sample choose between them.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from genoml_fast.arrays import Floats, Rows
from genoml_fast.errors import InputError
from genoml_fast.hmm.chains import Chains
from genoml_fast.hmm.em import Climber
from genoml_fast.hmm.families import Categorical, Discrete, Emission, normalised
from genoml_fast.hmm.gaussian import Gaussian
from genoml_fast.hmm.observations import Distributions, Observations

_SAMPLED_BINS, _BINS_PER_STATE, _WINDOW = 4000, 100, 20
_WIDTHS = (1, 3, 7)
_TRIAL_ITERATIONS = 5
_LLOYD_ITERATIONS = 4
_STAYING = 0.9


def clustered_start(
    climber: Climber, states: int, components: int, random: np.random.Generator
) -> Distributions:
    """Bins with a label lead their state's cluster."""
    data = climber.data
    bins = _sampled_bins(data, states, random)
    rows, allowed = data.excerpt(bins)
    labels = np.full(len(bins), -1) if allowed is None else _only_states(allowed)
    points = _as_points(data, rows, components)
    starts = []
    for width in _WIDTHS:
        clusters = _cluster(_averaged(points, width), labels, states, random)
        starts.append(_estimate(data, rows, np.eye(states)[clusters], components, random))

    is_apart = (np.diff(bins) != 1) | np.isin(bins[1:], np.cumsum(data.lengths))
    cuts = np.flatnonzero(is_apart) + 1
    sample = Observations(
        Chains(np.split(rows, cuts), data.names),
        data.families,
        None if allowed is None else lambda: np.split(allowed, cuts),
    )
    trial = replace(
        climber, data=sample, max_iter=_TRIAL_ITERATIONS, threads=1, report=lambda _: None
    )
    return max(starts, key=lambda start: _reached(trial, start))


def _reached(trial: Climber, start: Distributions) -> float:
    run = trial.begin(start)
    try:
        while not trial.is_finished(run):
            run = trial.advance(run)
    except InputError:  # the fit itself says where no path is possible
        return -np.inf
    return run.history[-1]


def _sampled_bins(data: Observations, states: int, random: np.random.Generator) -> Rows:
    """Windows at random, and some for each state that has labels."""
    wanted = max(_SAMPLED_BINS, _BINS_PER_STATE * states)
    if data.bins <= wanted:
        return np.arange(data.bins)
    firsts = [random.integers(data.bins, size=wanted // _WINDOW)]
    if data.label_logs is not None:
        labels = data.columns[-1]
        for code in np.flatnonzero(_only_states(labels.rows) >= 0):
            firsts.append(random.choice(np.flatnonzero(labels.codes == code), 20))
    bins = np.sort(np.add.outer(np.concatenate(firsts), np.arange(_WINDOW)), axis=None)
    return np.asarray(bins[(bins < data.bins) & (np.diff(bins, prepend=-1) > 0)])


def _only_states(allowed: Floats) -> Rows:
    """Each row's state if it allows only one, or else -1."""
    return np.where(allowed.sum(axis=1) == 1, allowed.argmax(axis=1), -1)


def _as_points(data: Observations, rows: Floats, components: int) -> Floats:
    columns = []
    for family, values in zip(data.families, rows.T, strict=True):
        if not (is_known := ~np.isnan(values)).any():
            continue
        if family is Categorical:
            seen, counts = np.unique(values[is_known], return_counts=True)
            columns += [1.0 * (values == own) for own in seen[np.argsort(-counts)[:50]]]
            continue
        own = values if family is Gaussian else np.sqrt(values)
        own = np.where(is_known, own - own[is_known].mean(), 0)
        columns.append(own := own / (own.std() or 1))
        if family is Gaussian and components > 1:  # mixtures can differ in shape alone
            columns += [wave(pitch * own) for wave in (np.cos, np.sin) for pitch in (1.5, 3)]
    return np.transpose(columns or [np.zeros(len(rows))])


def _averaged(points: Floats, width: int) -> Floats:
    padded = np.pad(points, ((width // 2, width // 2), (0, 0)), "edge")
    return np.asarray(sum(padded[at : at + len(points)] for at in range(width)) / width)


def _cluster(points: Floats, labels: Rows, states: int, random: np.random.Generator) -> Rows:
    """k-means into twice too many clusters and then merging, so that rare states are found."""
    norms, labelled = (points**2).sum(axis=1), np.unique(labels[labels >= 0])
    count = len(labelled) + 2 * (states - len(labelled))

    def distances(centres: Floats) -> Floats:
        squares: Floats = -2 * centres @ points.T + norms + (centres**2).sum(axis=1)[:, None]
        return np.maximum(0, squares)

    def assigned(centres: Floats) -> Rows:
        nearest = (points @ (-2 * centres.T) + (centres**2).sum(axis=1)).argmin(axis=1)
        return np.where(labels >= 0, np.searchsorted(labelled, labels), nearest)

    def refined(centres: Floats) -> tuple[Floats, Floats]:
        for _ in range(_LLOYD_ITERATIONS):
            clusters = assigned(centres)
            sizes = np.bincount(clusters, minlength=len(centres)) + 1e-9
            sums = [np.bincount(clusters, column, len(centres)) for column in points.T]
            centres = (np.transpose(sums) + 1e-9 * centres) / sizes[:, None]
        return centres, np.asarray(sizes)

    centres = np.zeros((count, points.shape[1]))
    for index, state in enumerate(labelled):
        centres[index] = points[labels == state].mean(axis=0)
    nearest = distances(centres[: len(labelled)]).min(axis=0, initial=norms.max() * 4 + 1)
    # Greedy k-means++: of a few far points, the one that brings the rest nearest.
    for index in range(len(labelled), count):
        candidates = points[random.choice(len(points), 3, p=normalised(nearest))]
        nearer = np.minimum(nearest, distances(candidates))
        best = nearer.sum(axis=1).argmin()
        centres[index], nearest = candidates[best], nearer[best]
    centres, _ = refined(_merged(*refined(centres), states, len(labelled)))
    order = np.r_[labelled, np.setdiff1d(range(states), labelled)]
    return np.asarray(order[assigned(centres)])


def _merged(centres: Floats, sizes: Floats, wanted: int, kept: int) -> Floats:
    """By Ward's rule. No two of the first `kept` are merged, and they keep their places."""

    def costs_from(index: int) -> Floats:
        squares = ((centres - centres[index]) ** 2).sum(axis=1)
        own = np.where(is_left, squares * sizes * sizes[index] / (sizes + sizes[index]), np.inf)
        own[: kept if index < kept else 0] = own[index] = np.inf
        return own

    is_left = np.ones(len(centres), bool)
    costs = np.array([costs_from(index) for index in range(len(centres))])
    for _ in range(len(centres) - wanted):
        pair = first, second = sorted(divmod(int(costs.argmin()), len(centres)))
        centres[first] = np.average(centres[pair], axis=0, weights=sizes[pair])
        sizes[first], is_left[second] = sizes[pair].sum(), False
        costs[first] = costs[:, first] = costs_from(first)
        costs[second] = costs[:, second] = np.inf
    return centres[is_left]


def _estimate(
    data: Observations, rows: Floats, members: Floats, components: int, random: np.random.Generator
) -> Distributions:
    states = members.shape[1]
    # A state with few bins gets a little of every one, unevenly, so that no two start alike.
    is_small = members.sum(axis=0) < 5
    weights = members + is_small * random.exponential(2 / len(rows), members.shape)
    emissions: list[Emission] = []
    for track, family in enumerate(data.families):
        is_known = ~np.isnan(rows[:, track])
        values, own = rows[is_known, track], weights if is_known.all() else weights[is_known]
        if issubclass(family, Discrete):
            known, totals = data.values[track], data.totals[track]
            counts = np.outer(normalised(np.maximum(totals, 0.5)), random.exponential(size=states))
            places = np.searchsorted(known, values)
            counts += np.transpose([np.bincount(places, column, len(known)) for column in own.T])
            emissions.append(family.estimate(known, counts, None))
            continue
        spread = data.spreads[track]
        assert spread is not None
        overall = Gaussian(np.full(states, spread.mean), np.ones(states))
        powers = np.vander(values - overall.origin, 3, increasing=True)
        single = overall.estimate(np.einsum("np,ns->ps", powers, own), spread, 1e-3)
        offsets = np.linspace(-1, 1, components + 2)[1:-1] * np.sqrt(single.variances)
        emissions.append(Gaussian(single.means + offsets, single.variances.repeat(components, 1)))
    transitions = _STAYING * np.eye(states) + (1 - _STAYING) / states
    return Distributions(np.full(states, 1 / states), transitions, emissions)
