"""Fisher scores: the gradient of each chain's log-likelihood (Jaakkola and Haussler 1999).

The gradient is the expectation, given the chain, of what it would be if the states were known, so
it follows from the statistics of forward-backward. The Fisher information has no closed form. That
with the states known has one, and depends on nothing but the model and the chain's length.
"""

import numpy as np

from genoml_fast.arrays import Floats, Rows
from genoml_fast.hmm.families import Discrete, share_gradient, share_information
from genoml_fast.hmm.gaussian import Gaussian
from genoml_fast.hmm.observations import Distributions, Observations, Statistics
from genoml_fast.memory import check_fits


def scaled(scores: Floats, information: Floats, ridge: float) -> Floats:
    """The ridge keeps an event that the model all but rules out from swamping the rest."""
    return scores / np.sqrt(information + ridge)


def fisher_scores(
    model: Distributions, data: Observations, scale: bool, ridge: float, threads: int
) -> Floats:
    """Chains x parameters: the start, the transitions, then each track by state."""
    per_visit = [own.information() for own in model.emissions]
    width = model.start.size + model.transitions.size + sum(own.size for own in per_visit)
    lengths = np.array(data.lengths, np.intp)
    check_fits(8 * len(lengths) * width, "a score for each chain and parameter", "pass fewer")
    scores = np.empty((len(lengths), width))
    for rows, statistics in data.statistics_by_chain(model, threads):
        scores[rows] = _gradients(model, data, statistics)
        if scale:
            information = _information(model, per_visit, lengths[rows])
            scores[rows] = scaled(scores[rows], information, ridge)
    return scores


def _gradients(model: Distributions, data: Observations, statistics: Statistics) -> Floats:
    blocks = [
        share_gradient(statistics.starts, model.start),
        share_gradient(statistics.transitions, model.transitions),
    ]
    for track, (emission, sums) in enumerate(zip(model.emissions, statistics.tracks, strict=True)):
        if isinstance(emission, Gaussian):
            blocks.append(emission.gradient(sums))
        else:
            assert isinstance(emission, Discrete)
            blocks.append(emission.gradient(data.values[track], sums))
    return _side_by_side(blocks)


def _information(model: Distributions, per_visit: list[Floats], lengths: Rows) -> Floats:
    visits = _expected_visits(model, lengths)[:, :, None]
    departures = _expected_visits(model, np.maximum(lengths - 1, 0))[:, :, None]
    blocks = [
        np.tile(share_information(model.start), (len(lengths), 1)),
        departures * share_information(model.transitions),
        *(visits * own for own in per_visit),
    ]
    return _side_by_side(blocks)


def _expected_visits(model: Distributions, lengths: Rows) -> Floats:
    """Chains x states: the sum of start T^t for t below the length, one binary digit at a time."""
    visits = np.zeros((len(lengths), len(model.start)))
    power, span_visits = model.transitions, model.start
    for digit in range(int(lengths.max()).bit_length()):
        has_digit = (lengths >> digit) % 2 == 1
        # The span goes in front. Not by BLAS, whose sums depend on the other rows.
        visits[has_digit] = span_visits + np.einsum("cs,st->ct", visits[has_digit], power)
        span_visits = span_visits + np.einsum("s,st->t", span_visits, power)
        power = np.einsum("rs,st->rt", power, power)
    return visits


def _side_by_side(blocks: list[Floats]) -> Floats:
    return np.hstack([block.reshape(len(block), -1) for block in blocks])
