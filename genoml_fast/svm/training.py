"""Each kind of SVM as dual problems, and their solutions as a `Machine`.

`costs` is each example's C. An example with a cost of 0 is left out. `previous` is a machine to
start from, which was trained on as many examples.
"""

from __future__ import annotations

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genoml_fast.arrays import Floats, Rows
from genoml_fast.errors import warn
from genoml_fast.svm.calibration import fit_sigmoid
from genoml_fast.svm.examples import Examples
from genoml_fast.svm.machine import Machine
from genoml_fast.svm.solvers import Dual, Solution, Solver, SolverSettings

CALIBRATION_FOLDS = 5


def two_class_dual(rows: Rows, is_positive: NDArray[np.bool_], costs: Floats) -> Dual:
    signs = np.where(is_positive, 1.0, -1.0)
    return Dual(rows, signs, np.minimum(signs * costs, 0), np.maximum(signs * costs, 0))


def scores_of(dual: Dual, solution: Solution) -> Floats:
    """Of every variable's example, those held out by a cost of 0 among them."""
    return dual.targets - solution.residuals + solution.bias


def train_classifier(
    examples: Examples,
    labels: Rows,
    classes: NDArray[Any],
    costs: Floats,
    settings: SolverSettings,
    previous: Machine | None = None,
    calibration: tuple[Floats, int] | None = None,
) -> Machine:
    """`labels` index `classes`. `calibration` is the examples' weights and the folds' seed."""
    pairs = list(combinations(range(len(classes)), 2))
    solver = examples.solver(settings, len(pairs) * (1 + CALIBRATION_FOLDS * bool(calibration)))
    coefficients = _starting_point(previous, (len(classes) - 1, len(examples)))
    solutions, sigmoids = [], []
    for first, second in pairs:
        rows = np.flatnonzero(((labels == first) | (labels == second)) & (costs > 0))
        is_first = labels[rows] == first
        is_positive = is_first if len(classes) > 2 else ~is_first
        dual = two_class_dual(rows, is_positive, costs[rows])
        places = np.where(is_first, second - 1, first), rows
        solutions.append(solver(dual, coefficients[places]))
        if calibration:
            weights, seed = calibration
            scores = _held_out_scores(solver, dual, solutions[-1].coefficients, seed)
            sigmoids.append(fit_sigmoid(scores, is_positive, weights[rows]))
        coefficients[places] = solutions[-1].coefficients

    kept = np.flatnonzero(coefficients.any(axis=0) & (costs > 0))
    kept = kept[np.argsort(labels[kept], kind="stable")]
    machine = _machine("SVC", examples, kept, coefficients, solutions)
    machine.classes, machine.sigmoids = classes, np.array(sigmoids) if calibration else None
    machine.counts = np.bincount(labels[kept], minlength=len(classes)).astype(np.int32)
    return machine


def train_regressor(
    examples: Examples,
    targets: Floats,
    epsilon: float,
    costs: Floats,
    settings: SolverSettings,
    previous: Machine | None = None,
) -> Machine:
    rows = np.flatnonzero(costs)
    own, none = costs[rows], np.zeros(len(rows))
    dual = Dual(
        np.tile(rows, 2),
        np.concatenate([targets[rows] - epsilon, targets[rows] + epsilon]),
        np.concatenate([none, -own]),
        np.concatenate([own, none]),
    )
    start = np.tile(_starting_point(previous, (1, len(examples)))[0, rows], 2)
    solution = examples.solver(settings, 1)(dual, start.clip(dual.lower, dual.upper))
    coefficients = _by_example(dual, solution, len(examples))
    return _machine("SVR", examples, np.flatnonzero(coefficients), coefficients[None], [solution])


def train_one_class(
    examples: Examples,
    nu: float,
    costs: Floats,
    settings: SolverSettings,
    previous: Machine | None = None,
) -> Machine:
    rows = np.flatnonzero(costs)
    own, none = costs[rows], np.zeros(len(rows))
    dual = Dual(rows, none, none, own, nu * own.sum())
    start = _starting_point(previous, (1, len(examples)))[0, rows]
    if not start.any():
        # As few examples as can carry the total, since each costs a row of the kernel.
        start = (dual.total - (np.cumsum(own) - own)).clip(0, own)
    solution = examples.solver(settings, 1)(dual, start)
    coefficients = _by_example(dual, solution, len(examples))
    kept = np.flatnonzero(coefficients)
    return _machine("OneClassSVM", examples, kept, coefficients[None], [solution])


def warn_if_stopped_early(solutions: list[Solution]) -> None:
    if stopped := [solution for solution in solutions if not solution.converged]:
        from sklearn.exceptions import ConvergenceWarning

        warn(
            f"the solver stopped after {stopped[0].iterations:,} iterations, short of its "
            "tolerance; normalise the kernel or scale the data, lower C, or raise max_iter or tol",
            ConvergenceWarning,
        )


def _by_example(dual: Dual, solution: Solution, count: int) -> Floats:
    return np.bincount(dual.items, solution.coefficients, count).astype(float)


def _starting_point(previous: Machine | None, shape: tuple[int, int]) -> Floats:
    start = np.zeros(shape)
    if previous and len(previous.coefficients) == shape[0]:
        fits = previous.indices < shape[1]
        start[:, previous.indices[fits]] = previous.coefficients[:, fits]
    return start


def _held_out_scores(solver: Solver, dual: Dual, start: Floats, seed: int) -> Floats:
    shuffled = np.random.default_rng(seed).permutation(len(start))
    by_class = shuffled[np.argsort(dual.targets[shuffled], kind="stable")]
    scores = np.empty(len(start))
    for fold in range(min(CALIBRATION_FOLDS, len(start))):
        held_out = by_class[fold::CALIBRATION_FOLDS]
        own = dual._replace(lower=dual.lower.copy(), upper=dual.upper.copy())
        own.lower[held_out] = own.upper[held_out] = 0
        scores[held_out] = scores_of(own, solver(own, start))[held_out]
    return scores


def _machine(
    estimator: str, examples: Examples, kept: Rows, coefficients: Floats, solutions: list[Solution]
) -> Machine:
    warn_if_stopped_early(solutions)
    return Machine(
        estimator,
        examples.take(kept),
        kept.astype(np.int32),
        np.ascontiguousarray(coefficients[:, kept]),
        intercepts=np.array([solution.bias for solution in solutions]),
        counts=np.array([len(kept)], np.int32),
        iterations=np.array([solution.iterations for solution in solutions]),
        converged=all(solution.converged for solution in solutions),
    )
