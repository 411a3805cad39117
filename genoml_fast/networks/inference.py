"""One call for every method."""

from collections.abc import Callable
from inspect import signature
from itertools import compress
from typing import Any

import numpy as np

from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_choice, check_number, warn
from genoml_fast.expression.differential import as_values, gene_names
from genoml_fast.expression.scales import is_linear
from genoml_fast.labels import named
from genoml_fast.memory import check_fits
from genoml_fast.networks import bayesian, forest, gaussian
from genoml_fast.networks.job import Job
from genoml_fast.parallel import thread_count

LEAST_SAMPLES = 5
_METHODS: dict[str, Callable[..., Floats]] = {
    "forest": forest.importances,
    "correlation": gaussian.correlations,
    "partial": gaussian.shrunk_partial_correlations,
    "glasso": gaussian.sparse_partial_correlations,
    "bayesian": bayesian.confidences,
}


def infer_network(
    X: Any,
    method: str = "forest",
    *,
    directed: bool = False,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> Floats:
    """Genes x genes scores from 0 up, for X of samples x genes: the higher, the likelier an edge.

    `method` is "forest", "correlation", "partial", "glasso" or "bayesian". The scores are symmetric
    unless `directed`, which "forest" and "bayesian" can be, from a row's gene to a column's.

    "forest" takes `n_trees` and `regulators`; "glasso" `alpha`; and "bayesian" `n_bootstraps`,
    `feature`, `model`, `max_parents` and `n_candidates`.
    """
    check_choice("method", method, _METHODS)
    check_number("random_state", random_state, 0, 2**32 - 1, whole=True)
    accepted = list(signature(_METHODS[method]).parameters)[1:]
    if unknown := [name for name in options if name not in accepted]:
        raise InputError(
            f"{method} takes no {unknown[0]}; its options are: {', '.join(accepted) or 'none'}"
        )
    if directed and method not in ("forest", "bayesian"):
        raise InputError(f"{method} gives no directions; forest and bayesian do")
    values, genes = as_values(X), gene_names(X)
    check_fits(32 * len(genes) ** 2, f"a network of {len(genes):,} genes", "keep the most variable")
    is_known = 2 * np.isnan(values).sum(axis=0) <= len(values)
    varies = is_known & (np.fmax.reduce(values) > np.fmin.reduce(values))
    if len(values) < LEAST_SAMPLES or varies.sum() < 2:
        raise InputError(
            f"a network needs {LEAST_SAMPLES} samples (rows) and two genes that vary, and there "
            f"are {len(values)} and {varies.sum()}"
        )
    if not varies.all():
        warn(
            f"{np.sum(~varies)} of the genes are constant or mostly missing, and get no edges: "
            f"{named(compress(genes, ~varies))}"
        )
    if is_linear(values):
        warn("the values do not look like logarithms; see Expression.transformed")
    # Filling gaps from neighbouring genes would invent the very links that are sought.
    centred = np.nan_to_num(values[:, varies] - np.nanmean(values[:, varies], axis=0))
    job = Job(
        centred,
        genes,
        varies,
        directed,
        random_state,
        thread_count(n_jobs),
        progress or (lambda *_: None),
    )
    scores = np.zeros((len(genes), len(genes)))
    scores[np.ix_(varies, varies)] = _METHODS[method](job, **options)
    np.fill_diagonal(scores, 0)
    return scores
