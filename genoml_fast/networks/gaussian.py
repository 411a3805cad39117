"""Correlations, and partial correlations from a shrunk or a sparse precision matrix."""

import warnings

import numpy as np

from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_number, warn
from genoml_fast.networks.job import Job

MOST_GLASSO_GENES = 2000
_LEAST_SHRINKAGE = 1e-6
_PENALTIES = 10


def correlations(job: Job) -> Floats:
    X = job.standardised
    return np.minimum(abs(X.T @ X) / len(X), 1)


def shrunk_partial_correlations(job: Job) -> Floats:
    """The correlations are moved towards 0 by Ledoit and Wolf's estimate of the best share."""
    from sklearn.covariance import ledoit_wolf_shrinkage

    X = job.standardised
    share = max(ledoit_wolf_shrinkage(X, assume_centered=True), _LEAST_SHRINKAGE)
    # With few samples, the inverse differs from a multiple of the identity along only as many axes.
    axes, lengths, _ = np.linalg.svd(X.T, full_matrices=False)
    changes = 1 / (share + (1 - share) * lengths**2 / len(X)) - 1 / share
    precision = (axes * changes) @ axes.T
    precision[np.diag_indices_from(precision)] += 1 / share
    return _partial(precision)


def sparse_partial_correlations(job: Job, alpha: float | None = None) -> Floats:
    from sklearn.covariance import GraphicalLasso, GraphicalLassoCV
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.model_selection import KFold

    X = job.standardised
    if X.shape[1] > MOST_GLASSO_GENES:
        raise InputError(f"glasso takes {MOST_GLASSO_GENES} genes, not {X.shape[1]}; use partial")
    settings = {"assume_centered": True, "enet_tol": 1e-7, "tol": 1e-3}
    if alpha is None:
        largest = max(1e-3, np.triu(correlations(job), 1).max())
        # Well below sqrt(log p / n), the fit is slow and unstable, and never the best.
        least = min(largest / 2, np.sqrt(np.log(X.shape[1]) / len(X)) / 3)
        folds = KFold(5, shuffle=True, random_state=job.seed)
        model = GraphicalLassoCV(
            alphas=np.geomspace(largest, least, _PENALTIES), cv=folds, **settings
        )
    else:
        check_number("alpha", alpha, 0, above=True)
        model = GraphicalLasso(alpha, **settings)
    try:
        with warnings.catch_warnings(), np.errstate(invalid="ignore"):
            warnings.simplefilter("ignore", ConvergenceWarning)  # of its inner lassos
            model.fit(X)
    except FloatingPointError:
        raise InputError("glasso is unstable on these data; raise alpha, or use partial") from None
    if model.n_iter_ == model.max_iter:
        warn("glasso stopped before it converged; raise alpha, or use partial", ConvergenceWarning)
    return _partial(model.precision_)


def _partial(precision: Floats) -> Floats:
    scales = np.sqrt(precision.diagonal())
    return np.asarray(abs(precision + precision.T) / 2 / np.outer(scales, scales))
