"""From scores to probabilities."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from genoml_fast.arrays import Floats

LEAST_SLOPE = 1e-3


def sigmoid(log_odds: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -log_odds))


def fit_sigmoid(scores: Floats, is_positive: NDArray[np.bool_], weights: Floats) -> Floats:
    """The slope and offset of the log-odds, for held-out scores (Platt 1999).

    The slope stays positive, so that a higher score is never less probable.
    """
    weights = weights / weights.mean()
    positives, negatives = weights[is_positive].sum(), weights[~is_positive].sum()
    targets = np.where(is_positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    design = np.stack([scores, np.ones_like(scores)])

    def loss(parameters: Floats) -> float:
        log_odds = parameters[0] * scores + parameters[1]
        return float((weights * (np.logaddexp(0, log_odds) - targets * log_odds)).sum())

    def minimise(parameters: Floats, free: slice) -> Floats:
        for _ in range(100):
            probabilities = sigmoid(parameters[0] * scores + parameters[1])
            gradient = (design[free] * (weights * (probabilities - targets))).sum(axis=1)
            spread = weights * probabilities * (1 - probabilities)
            hessian = np.einsum("in,jn,n->ij", design[free], design[free], spread)
            step = np.zeros(2)
            step[free] = np.linalg.solve(hessian + 1e-12 * np.eye(len(gradient)), gradient)
            while loss(parameters - step) > loss(parameters):
                step /= 2
            parameters = parameters - step
            if abs(step).max() < 1e-10:
                break
        return parameters

    prior = np.log((positives + 1) / (negatives + 1))
    fitted = minimise(np.array([0, prior]), slice(None))
    return (
        fitted
        if fitted[0] >= LEAST_SLOPE
        else minimise(np.array([LEAST_SLOPE, prior]), slice(1, 2))
    )


def class_probabilities(scores: Floats, sigmoids: Floats, classes: int) -> Floats:
    """With several classes, the pairs are coupled by Wu, Lin and Weng's second method (2004)."""
    log_odds = scores * sigmoids[:, 0] + sigmoids[:, 1]
    if classes == 2:
        return sigmoid(np.hstack([-log_odds, log_odds]))
    wins = sigmoid(log_odds).clip(1e-7, 1 - 1e-7)
    system = np.zeros((len(scores), classes + 1, classes + 1))
    system[:, -1, :-1] = system[:, :-1, -1] = 1
    for win, (first, second) in zip(wins.T, combinations(range(classes), 2), strict=True):
        system[:, first, first] += (1 - win) ** 2
        system[:, second, second] += win**2
        system[:, first, second] = system[:, second, first] = -win * (1 - win)
    return np.linalg.solve(system, np.eye(classes + 1)[-1])[:, :-1].clip(0, 1)
