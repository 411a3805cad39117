"""The share of bootstrap samples whose Bayesian network has a feature (Friedman et al. 2000)."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_choice, check_number
from genoml_fast.memory import check_fits
from genoml_fast.networks.job import Job

Parents = dict[int, list[int]]
"""Of each gene, in topological order."""

LEVEL_CHANGE = 0.5  # from a gene's mean, for the discrete model
PRIOR_SAMPLES = 10
_MOST_ROUNDS = 20


def confidences(
    job: Job,
    n_bootstraps: int = 200,
    feature: str = "edge",
    model: str = "gaussian",
    max_parents: int = 5,
    n_candidates: int = 15,
) -> Floats:
    check_choice("feature", feature, ("edge", "markov", "order"))
    if feature == "markov" and job.directed:
        raise InputError("Markov neighbours have no direction")
    count = job.centred.shape[1]
    totals = np.zeros((count, count))
    settings = n_bootstraps, model, max_parents, n_candidates, job.seed, job.threads
    for done, parents in enumerate(networks(job.centred, *settings), 1):
        job.progress(done, max(1, n_bootstraps))
        if feature == "edge":
            _add_edges(parents, totals)
        elif feature == "markov":
            totals += _markov_neighbours(parents) / 2
        else:
            totals += _ancestors(parents)
    return (totals if job.directed else totals + totals.T) / max(1, n_bootstraps)


def networks(
    centred: Floats,
    n_bootstraps: int,
    model: str,
    max_parents: int,
    n_candidates: int,
    seed: int = 0,
    threads: int = 1,
) -> Iterator[Parents]:
    """With no bootstraps, the one network of the samples as they are."""
    check_number("n_bootstraps", n_bootstraps, 0, 1e6, whole=True)
    check_number("max_parents", max_parents, 1, _native.MOST_PARENTS, whole=True)
    check_number("n_candidates", n_candidates, 1, whole=True)
    check_choice("model", model, ("gaussian", "discrete"))
    values, prior, (samples, genes) = centred, 0, centred.shape
    if model == "discrete":
        values, prior = 1.0 + (values > LEVEL_CHANGE) - (values < -LEVEL_CHANGE), PRIOR_SAMPLES
        if (values == 1).all():
            raise InputError(f"no value is {LEVEL_CHANGE} from its gene's mean; are they log2?")
    check_fits(8 * genes**2 * (threads + 3), f"{genes:,} genes on {threads} threads", "use fewer")
    limits = n_candidates, min(max_parents, max(1, samples // 5)), _MOST_ROUNDS
    total, step = max(1, n_bootstraps), 8 * threads
    for begin in range(0, total, step):
        rngs = [np.random.default_rng([seed, at]) for at in range(begin, min(total, begin + step))]
        rows = [
            own.integers(samples, size=samples) if n_bootstraps else np.arange(samples)
            for own in rngs
        ]
        seeds = [own.integers(2**63) for own in rngs]
        for families in _native.search_networks(values, rows, seeds, prior, *limits, threads):
            yield {gene: [own for own in others if own >= 0] for gene, *others in families.tolist()}


def compelled_parents(parents: Parents) -> dict[int, set[int]]:
    """The edges that point the same way in every network of equal score (Chickering 1995)."""
    ranks, compelled = {gene: rank for rank, gene in enumerate(parents)}, dict[int, set[int]]()
    for gene, own in parents.items():
        if not own:
            compelled[gene] = set()
            continue
        last = max(own, key=ranks.__getitem__)
        is_shielded = compelled[last] <= {*own} <= {*parents[last], last}
        compelled[gene] = compelled[last] if is_shielded else {*own}
    return compelled


def _add_edges(parents: Parents, totals: Floats) -> None:
    """An edge whose direction is open counts half each way."""
    for gene, compelled in compelled_parents(parents).items():
        for parent in parents[gene]:
            share = 1 if parent in compelled else 0.5
            totals[parent, gene] += share
            totals[gene, parent] += 1 - share


def _markov_neighbours(parents: Parents) -> Floats:
    """Genes with an edge or a child in common."""
    near = np.zeros((len(parents), len(parents)))
    for gene, own in parents.items():
        for pair in permutations([gene, *own], 2):
            near[pair] = 1
    return near


def _ancestors(parents: Parents) -> Floats:
    ancestors = np.zeros((len(parents), len(parents)), bool)  # of each row's gene
    for gene, own in compelled_parents(parents).items():
        ancestors[gene] = ancestors[[*own]].any(axis=0)
        ancestors[gene, [*own]] = True
    return ancestors.T.astype(float)
