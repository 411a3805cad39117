"""Hidden Markov models in logarithms, one bin at a time."""

from itertools import groupby, product

import numpy as np
from scipy import stats
from scipy.special import logsumexp

from genoml_fast.hmm import HMM, Bernoulli, Categorical, Gaussian, NegativeBinomial, Poisson


def random_model(rng, states, kinds, staying=5, **settings):
    makers = {
        "bernoulli": lambda: Bernoulli(rng.beta(0.5, 1, states).clip(0.01, 0.99)),
        "rare": lambda: Bernoulli(np.r_[0.001, rng.uniform(0.05, 0.9, states - 1)]),
        "categorical": lambda: Categorical(rng.dirichlet(np.ones(4), states)),
        "gaussian": lambda: Gaussian(rng.normal(100, 2, states), rng.uniform(0.5, 2, states)),
        "mixture": lambda: Gaussian(
            rng.normal(0, 3, (states, 3)),
            rng.uniform(0.5, 2, (states, 3)),
            rng.dirichlet(np.ones(3), states),
        ),
        "poisson": lambda: Poisson(rng.uniform(0.1, 20, states)),
        "negative_binomial": lambda: NegativeBinomial(
            rng.uniform(1, 30, states), rng.uniform(1, 5, states)
        ),
    }
    transitions = rng.dirichlet(np.ones(states), states) + staying * np.eye(states)
    transitions[0, 0] += 20 * states * ("rare" in kinds)  # long runs of empty bins
    transitions /= transitions.sum(axis=1, keepdims=True)
    emissions = [makers[kind]() for kind in kinds]
    return HMM.from_parameters(rng.dirichlet(np.ones(states)), transitions, emissions, **settings)


def component_logs(emission, x):
    """Bins x states x components."""
    spreads = np.sqrt(emission.variances)
    return np.log(emission.weights) + stats.norm.logpdf(x[:, None, None], emission.means, spreads)


def emission_logs(model, X):
    total = np.zeros((len(X), len(model.startprob_)))
    for own, x in zip(model.emissions_, np.asarray(X, float).T, strict=True):
        known = ~np.isnan(x)
        column = x[known, None]
        if isinstance(own, Bernoulli):
            total[known] += stats.bernoulli.logpmf(column, own.probabilities)
        elif isinstance(own, Categorical):
            total[known] += np.log(own.probabilities.T[x[known].astype(int)])
        elif isinstance(own, Poisson):
            total[known] += stats.poisson.logpmf(column, own.rates)
        elif isinstance(own, NegativeBinomial):
            total[known] += stats.nbinom.logpmf(
                column, own.sizes, own.sizes / (own.sizes + own.means)
            )
        else:
            total[known] += logsumexp(component_logs(own, x[known]), axis=2)
    return total


def logs_of(model):
    with np.errstate(divide="ignore"):
        return np.log(model.startprob_), np.log(model.transmat_)


def forward_backward(model, emitted):
    """The log-likelihood, the posteriors and the expected transitions."""
    (start, moves), add = logs_of(model), np.logaddexp.reduce
    forward, backward = np.zeros((2, *emitted.shape))
    forward[0] = start + emitted[0]
    for at in range(1, len(emitted)):
        forward[at] = add(forward[at - 1][:, None] + moves, axis=0) + emitted[at]
        backward[-at - 1] = add(moves + emitted[-at] + backward[-at], axis=1)
    total = add(forward[-1])
    pairs = zip(forward, emitted[1:] + backward[1:], strict=False)
    counts = sum(
        (np.exp(left[:, None] + moves + right - total) for left, right in pairs),
        0 * model.transmat_,
    )
    return total, np.exp(forward + backward - total), counts


def path_log(model, emitted, path):
    start, moves = logs_of(model)
    return (
        start[path[0]]
        + moves[path[:-1], path[1:]].sum()
        + emitted[np.arange(len(path)), path].sum()
    )


def viterbi_log(model, emitted):
    start, moves = logs_of(model)
    scores = start + emitted[0]
    for row in emitted[1:]:
        scores = (scores[:, None] + moves).max(axis=0) + row
    return scores.max()


def best_log_with_lengths(model, emitted, lengths):
    paths = product(range(len(lengths)), repeat=len(emitted))
    return max(
        path_log(model, emitted, np.array(path))
        for path in paths
        if all(len(list(run)) >= lengths[state] for state, run in groupby(path))
    )
