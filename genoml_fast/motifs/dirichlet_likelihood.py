"""The likelihood of counts under a Dirichlet mixture, and its maximisation."""

import numpy as np

from genoml_fast._native import log_gamma
from genoml_fast.arrays import Floats
from genoml_fast.errors import ConvergenceWarning, warn

# A letter that a component never sees would get an alpha of 0, and identical columns infinity.
_FITTED_ALPHAS = 1e-4, 1e4
_CELLS_AT_ONCE = 1 << 20


def posterior_of_components(
    weights: Floats, alphas: Floats, counts: Floats
) -> tuple[Floats, Floats]:
    """Each component's probability given each column, and the column's log-likelihood."""
    # In blocks, since columns x components x letters would take kilobytes for each column.
    columns, step = counts.reshape(-1, 1, counts.shape[-1]), max(1, _CELLS_AT_ONCE // alphas.size)
    log_betas = np.empty((len(columns), len(alphas)))
    for at in range(0, len(columns), step):
        log_betas[at : at + step] = _log_beta(columns[at : at + step] + alphas)
    log_ratios = log_betas.reshape(*counts.shape[:-1], len(alphas)) - _log_beta(alphas)
    with np.errstate(divide="ignore"):
        joint = np.log(weights) + log_ratios
    total = np.logaddexp.reduce(joint, axis=-1)
    shares = np.exp(joint - total[..., None])
    return shares / shares.sum(axis=-1, keepdims=True), total


def fit_components(
    counts: Floats, components: int, max_iter: int, tol: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Weights and alphas by EM, the heaviest component first."""
    weights, alphas = np.full(components, 1 / components), _first_alphas(counts, components, rng)
    previous = -np.inf
    for _ in range(max_iter):
        shares, log_likelihoods = posterior_of_components(weights, alphas, counts)
        if log_likelihoods.mean() - previous < tol:
            break
        previous, weights = log_likelihoods.mean(), shares.mean(axis=0)
        alphas = np.array(
            [_improved(own, counts, share) for own, share in zip(alphas, shares.T, strict=True)]
        )
    else:
        warn(f"the mixture was still improving after {max_iter} rounds", ConvergenceWarning)
    order = np.argsort(-weights, kind="stable")
    return weights[order], alphas[order]


def _log_beta(values: Floats) -> Floats:
    return np.asarray(log_gamma(values).sum(axis=-1) - log_gamma(values.sum(axis=-1)))


def _first_alphas(counts: Floats, components: int, rng: np.random.Generator) -> Floats:
    """Around columns that are drawn far from each other, as k-means++ draws its centres."""
    frequencies = counts / counts.sum(axis=1, keepdims=True)
    distances, centres = np.ones(len(counts)), []
    for _ in range(components):
        centres.append(frequencies[rng.choice(len(counts), p=distances / distances.sum())])
        distances = np.minimum(distances, np.square(frequencies - centres[-1]).sum(axis=1) + 1e-9)
    return np.asarray(np.clip(2 * (np.array(centres) + frequencies.mean(axis=0)), *_FITTED_ALPHAS))


def _improved(alphas: Floats, counts: Floats, shares: Floats) -> Floats:
    """One step of the fixed-point iteration, which cannot lower the likelihood."""
    from scipy.special import digamma

    gains = shares @ (digamma(counts + alphas) - digamma(alphas))
    cost = shares @ (digamma(counts.sum(axis=1) + alphas.sum()) - digamma(alphas.sum()))
    return np.asarray(np.clip(alphas * gains / cost, *_FITTED_ALPHAS)) if cost > 0 else alphas
