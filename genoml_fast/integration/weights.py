"""How much each kernel should count.

The SVM's own objective favours any kernel that is nearly diagonal, since that separates every
labelling of the training set. Neither step here lets an example vouch for itself:

1. A kernel's centred alignment with the labels, without the diagonal, is
   put in units of its spread under shuffled labels. Kernels that chance explains are dropped.
2. An SVM on the sum of the others scores held-out examples. Each score is a sum of one part for
   each kernel, and a logistic regression on those parts rescales the weights.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg.blas import daxpy
from scipy.optimize import minimize

from genoml_fast.arrays import Floats, Rows
from genoml_fast.svm.calibration import sigmoid
from genoml_fast.svm.solvers import Dual, Solver

_ENTRIES_AT_ONCE = 1 << 15  # so that a part of the sum stays in the cache


def alignment_score(kernel: Floats, signs: Floats) -> float:
    """About standard normal for a kernel that has nothing to do with the labels."""
    count, labels = len(signs), (signs - signs.mean()) / signs.std()
    # The centred kernel is never formed: its sums follow from the means of the rows.
    means = kernel @ np.full(count, 1 / count)
    diagonal = kernel.diagonal() - 2 * means + means.mean()
    squares = np.vdot(kernel, kernel)
    centred_squares = squares - 2 * count * (means @ means) + means.sum() ** 2
    off_diagonal_squares = centred_squares - diagonal @ diagonal
    if off_diagonal_squares <= 1e-12 * squares:
        return 0.0
    agreement = labels @ (kernel @ labels) - diagonal @ labels**2
    return float(agreement / np.sqrt(2 * off_diagonal_squares))


def screened_weights(scores: Floats, threshold: float) -> Floats:
    """They rise smoothly from 0 at the threshold. If no kernel passes, all stay in."""
    weights = 1 - (threshold / scores.clip(threshold)) ** 2
    return weights / weights.sum() if weights.any() else np.full(len(scores), 1 / len(scores))


def add_up(kernels: Sequence[Floats], weights: Floats, total: Floats) -> None:
    """Write the weighted sum into `total`, without a temporary matrix."""
    entries = total.ravel()
    first, *others = ((own.ravel(), w) for own, w in zip(kernels, weights, strict=True) if w)
    for begin in range(0, len(entries), _ENTRIES_AT_ONCE):
        part = slice(begin, begin + _ENTRIES_AT_ONCE)
        np.multiply(first[0][part], first[1], out=entries[part])
        for kernel, weight in others:
            daxpy(kernel[part], entries[part], a=weight)


def held_out_parts(
    kernels: Sequence[Floats], solver: Solver, dual: Dual, start: Floats, tests: Sequence[Rows]
) -> Floats:
    """Examples x kernels: each kernel's part in the score of a held-out example."""
    parts = np.zeros((len(start), len(kernels)))
    for test in tests:
        own = dual._replace(lower=dual.lower.copy(), upper=dual.upper.copy())
        own.lower[test] = own.upper[test] = 0
        coefficients = solver(own, start).coefficients
        for column, kernel in zip(parts.T, kernels, strict=True):
            scores = kernel @ coefficients
            column[test] = scores[test] - scores.mean()  # the folds' biases differ
    return parts


def rescaling(parts: Floats, signs: Floats, shrinkage: float) -> Floats:
    """Factors from 0 for the parts, by logistic regression with a penalty on their differences."""
    if not (spread := parts.sum(axis=1).std()):
        return np.ones(parts.shape[1])
    design = np.column_stack([parts / spread, np.ones(len(parts))]) * signs[:, None]

    def loss(parameters: Floats) -> tuple[float, Floats]:
        margins = design @ parameters
        differences = np.append(parameters[:-1] - parameters[:-1].mean(), 0)
        value = np.logaddexp(0, -margins).sum() + shrinkage * (differences @ differences) / 2
        return value, shrinkage * differences - sigmoid(-margins) @ design

    start = np.append(np.ones(parts.shape[1]), np.log((signs > 0).sum() / (signs < 0).sum()))
    bounds = [(0, None)] * parts.shape[1] + [(None, None)]
    fitted = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7)
    factors: Floats = fitted.x[:-1]
    return factors if factors.any() else np.ones(len(factors))
