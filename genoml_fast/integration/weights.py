"""How much each kernel should count.

The SVM's own objective favours any kernel that is nearly diagonal, since that separates every
labelling of the training set. Neither step here lets an example vouch for itself:

1. A kernel's centred alignment with the labels, without the diagonal, is
   put in units of its spread under shuffled labels. Kernels that chance explains are dropped.
2. An SVM on the sum of the others scores held-out examples. Each score is a sum of one part for
   each kernel, and a logistic regression on those parts rescales the weights.

Products are taken a row at a time (`vecdot`): a row is then read once for several vectors, and
BLAS starts no threads, which stall such short work when the cores are busy.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg.blas import daxpy
from scipy.optimize import nnls

from genoml_fast.arrays import Floats, Rows
from genoml_fast.svm.calibration import sigmoid
from genoml_fast.svm.solvers import Dual, Solver

_ENTRIES_AT_ONCE = 1 << 13  # a part of the sum stays in the cache, and BLAS starts no threads
_MOST_STEPS = 25
_LOWEST_OFFSET = -100.0


def alignment_score(kernel: Floats, signs: Floats) -> float:
    """Of mean 0 and variance 1 for a kernel unrelated to the labels; up to 2% of those pass 3."""
    count, labels = len(signs), (signs - signs.mean()) / signs.std()
    # The centred kernel is never formed: its sums follow from the means of the rows.
    means, votes = np.vecdot(kernel[:, None], [np.full(count, 1 / count), labels]).T
    diagonal = kernel.diagonal() - 2 * means + means.mean()
    squares = np.vecdot(kernel, kernel).sum()
    centred_squares = squares - 2 * count * (means @ means) + means.sum() ** 2
    off_diagonal_squares = centred_squares - diagonal @ diagonal
    if off_diagonal_squares <= 1e-12 * squares:
        return 0.0
    agreement = labels @ votes - diagonal @ labels**2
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
    coefficients, fold_of = np.empty((len(tests), len(start))), np.empty(len(start), np.intp)
    for fold, test in enumerate(tests):
        own = dual._replace(lower=dual.lower.copy(), upper=dual.upper.copy())
        own.lower[test] = own.upper[test] = 0
        coefficients[fold], fold_of[test] = solver(own, start).coefficients, fold
    scores = np.stack([np.vecdot(kernel[:, None], coefficients) for kernel in kernels], axis=2)
    scores -= scores.mean(axis=0)  # the folds' biases differ
    parts: Floats = scores[np.arange(len(start)), fold_of]
    return parts


def rescaling(parts: Floats, signs: Floats, shrinkage: float) -> Floats:
    """Factors from 0 for the parts, by logistic regression with a penalty on their differences."""
    if not (spread := parts.sum(axis=1).std()):
        return np.ones(parts.shape[1])
    design = np.column_stack([parts / spread, np.ones(len(parts))]) * signs[:, None]

    count = parts.shape[1]
    penalty = shrinkage * np.pad(np.eye(count) - 1 / count, (0, 1)) + 1e-4 * np.eye(count + 1)
    lowest, fitted = np.append(np.zeros(count), _LOWEST_OFFSET), np.zeros(count + 1)

    def loss(parameters: Floats) -> float:
        misfit = np.logaddexp(0, -design @ parameters).sum()
        return float(misfit + parameters @ penalty @ parameters / 2)

    for _ in range(_MOST_STEPS):
        errors = sigmoid(-design @ fitted)
        gradient = penalty @ fitted - errors @ design
        root = np.linalg.cholesky((design.T * errors * (1 - errors)) @ design + penalty)
        # Newton's step within the bounds is a non-negative least-squares problem.
        target = root.T @ (fitted - lowest) - np.linalg.solve(root, gradient)
        step = lowest + nnls(root.T, target)[0] - fitted
        while loss(fitted + step) > loss(fitted):
            step /= 2
        fitted += step
        if abs(step).max() < 1e-3:
            break
    factors = fitted[:-1].clip(0)
    return factors if factors.any() else np.ones(len(factors))
