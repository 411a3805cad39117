"""The recursions against their plain versions, and against hmmlearn."""

import numpy as np
import plain_hmm as plain
import pytest
from hmmlearn import hmm as hmmlearn
from numpy.testing import assert_allclose, assert_array_equal

import genoml_fast as gf
from genoml_fast.hmm import HMM, Bernoulli, Gaussian, Poisson

ONE_STEP = {
    "warm_start": True,
    "max_iter": 1,
    "tol": None,
    **dict.fromkeys(("start_prior", "transition_prior", "emission_prior"), 0),
}
EVERY_KIND = [
    "gaussian",
    "bernoulli",
    "mixture",
    "categorical",
    "poisson",
    "gaussian",
    "negative_binomial",
]


def check_against_plain(model, chains, atol=1e-8):
    emitted = [plain.emission_logs(model, X) for X in chains]
    totals, posteriors, counts = zip(
        *(plain.forward_backward(model, own) for own in emitted), strict=True
    )
    assert_allclose(model.score(chains), sum(totals), rtol=1e-10)
    posterior = np.concatenate(posteriors)
    assert_allclose(np.concatenate(model.predict_proba(chains)), posterior, atol=atol)
    chosen = np.concatenate(model.predict(chains, algorithm="posterior"))
    assert_allclose(posterior[np.arange(len(chosen)), chosen], posterior.max(axis=1), atol=atol)
    best, paths = model.decode(chains)
    assert_allclose(best, sum(plain.viterbi_log(model, own) for own in emitted), rtol=1e-10)
    assert_allclose(
        best, sum(map(plain.path_log, [model] * len(paths), emitted, paths)), rtol=1e-10
    )

    before = model.emissions_
    model.set_params(**ONE_STEP).fit(chains)
    assert_allclose(model.startprob_, np.mean([own[0] for own in posteriors], axis=0), atol=atol)
    leaving = sum(counts).sum(axis=1, keepdims=True)
    assert_allclose(model.transmat_ * leaving, sum(counts), atol=100 * atol, rtol=100 * atol)
    for old, new, x in zip(before, model.emissions_, np.concatenate(chains).T, strict=True):
        weights, x = posterior[~np.isnan(x)], x[~np.isnan(x)]
        is_used = weights.sum(axis=0) > 1e-3
        means = x @ weights[:, is_used] / weights[:, is_used].sum(axis=0)
        assert_allclose(new.expected_values()[is_used], means, rtol=1e-6, atol=1e-8)
        if isinstance(old, Gaussian) and is_used.all():
            shares = np.exp(
                (logs := plain.component_logs(old, x)) - logs.max(axis=2, keepdims=True)
            )
            own = weights[:, :, None] * shares / shares.sum(axis=2, keepdims=True)
            variances = (own * (x[:, None, None] - new.means) ** 2).sum(axis=0) / own.sum(axis=0)
            is_free = variances > 0.1  # above any floor
            assert_allclose(new.variances[is_free], variances[is_free], rtol=1e-6)
            assert_allclose(new.weights, own.sum(axis=0) / weights.sum(axis=0)[:, None], atol=1e-8)


def draw(model, rng, lengths, missing=0.0):
    chains = [model.sample(length, rng)[0] for length in lengths]
    for X in chains:
        X[rng.random(X.shape) < missing] = np.nan
    return chains


@pytest.mark.parametrize("states", [1, 2, 3, 7, 10, 15, 20, 23, 25, 33, 50, 100])
def test_any_number_of_states(states, instruction_set, rng):
    model = plain.random_model(rng, states, ["gaussian"] * 9 + ["bernoulli"])
    check_against_plain(model, draw(model, rng, [300, 1, 2]))


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize(
    "kinds", [EVERY_KIND, ["mixture"], ["poisson"] * 6, ["gaussian"] * 2], ids=str
)
def test_every_emission_across_chunks(kinds, missing, instruction_set, rng):
    model = plain.random_model(rng, 5, kinds)
    check_against_plain(model, draw(model, rng, [4500, 30], missing))


@pytest.mark.parametrize("states", [2, 9])
def test_jumps_over_runs_are_exact(states, instruction_set, rng):
    model = plain.random_model(rng, states, ["rare"] * 3)
    chains = [*draw(model, rng, [14_000]), np.zeros((1000, 3)), np.zeros((1, 3))]
    chains[0][2000:9000:2, 0] = 1  # so that the steps fill several chunks
    check_against_plain(model, chains)


def test_single_precision_and_strided_input(rng):
    model = plain.random_model(rng, 4, ["gaussian"] * 9 + ["bernoulli"])
    X = draw(model, rng, [500])[0].astype(np.float32)
    assert model.score(X) == model.score(X.astype(float)) == model.score(np.asfortranarray(X))


@pytest.mark.filterwarnings("ignore::genoml_fast.errors.InputWarning")
@pytest.mark.parametrize(
    "transitions",
    [np.eye(3), [[0.9999, 1e-4, 0], [0, 0.9999, 1e-4], [0, 0, 1]], np.roll(np.eye(3), 1, 1)],
)
def test_chains_that_never_forget(transitions, instruction_set, rng):
    emissions = [Gaussian([0, 0.02, 0.05], [1, 1, 1])]
    model = HMM.from_parameters([0.5, 0.3, 0.2], transitions, emissions)
    check_against_plain(model, draw(model, rng, [13_000]), atol=1e-7)


@pytest.mark.parametrize("at", [0, 4095, 4096, 8999])
def test_an_outlier_that_a_forbidden_transition_cannot_follow(at, instruction_set, rng):
    emissions = [Gaussian([0, 3, 60], [1, 1, 1])]
    model = HMM.from_parameters([1, 0, 0], [[0.9, 0.1, 0], [0.1, 0.9, 0], [0, 0.5, 0.5]], emissions)
    X = draw(model, rng, [9000])[0]
    X[at] = 60
    check_against_plain(model, [X], atol=1e-7)


def test_a_state_that_underflows_and_is_needed_much_later():
    emissions = [Bernoulli([0.01, 0.99]), Bernoulli([0, 0.5])]
    model = HMM.from_parameters([0.5, 0.5], np.eye(2), emissions)
    X = np.zeros((9000, 2))
    X[::2, 0], X[-1, 1] = np.nan, 1
    assert_allclose(model.score(X), plain.forward_backward(model, plain.emission_logs(model, X))[0])
    assert_allclose(model.predict_proba(X)[:, 1], 1)


def test_impossible_data_are_named():
    model = HMM.from_parameters([1, 0], np.eye(2), [Bernoulli([0, 0.5])])
    X = np.zeros(9000)
    X[5000] = 1
    assert model.score(X) == -np.inf
    for method in (model.predict, model.predict_proba):
        with pytest.raises(gf.InputError, match="no path reaches bin 5000 of chain 1"):
            method([X[:10], X])


@pytest.mark.parametrize("lengths", [(2, 2, 2), (1, 3, 2), (4, 1, 9)])
def test_least_lengths(lengths, instruction_set, rng):
    for staying in (0, 3):
        model = plain.random_model(rng, 3, ["gaussian"], staying, min_length=lengths)
        X, allowed = draw(model, rng, [8])[0], np.ones((8, 3), bool)
        allowed[rng.integers(8), 1] = False
        emitted = plain.emission_logs(model, X) + np.where(allowed, 0, -np.inf)
        best, path = model.decode(X, allowed)
        assert_allclose(best, plain.best_log_with_lengths(model, emitted, lengths))
        assert_allclose(best, plain.path_log(model, emitted, path))


@pytest.mark.parametrize("kind", ["gaussian", "poisson"])
def test_fits_are_hmmlearns(kind, instruction_set, rng):
    truth, model = (plain.random_model(rng, 4, [kind] * 3) for _ in range(2))
    chains = draw(truth, rng, [3000, 500])
    X = np.concatenate(chains).astype(int if kind == "poisson" else float)
    common = {"n_components": 4, "n_iter": 10, "tol": -np.inf, "init_params": ""}
    if kind == "gaussian":
        theirs = hmmlearn.GaussianHMM(covars_prior=0, **common)
        theirs.means_, theirs.covars_ = (
            model.means_,
            np.hstack([own.variances for own in model.emissions_]),
        )
    else:
        theirs = hmmlearn.PoissonHMM(**common)
        theirs.lambdas_ = model.means_
    theirs.startprob_, theirs.transmat_ = model.startprob_, model.transmat_
    theirs.fit(X, [3000, 500])
    model.set_params(**ONE_STEP | {"max_iter": 10, "accelerate": False}).fit(chains)
    assert_allclose(model.history_, theirs.monitor_.history, rtol=1e-9)
    assert_allclose(
        model.means_, theirs.means_ if kind == "gaussian" else theirs.lambdas_, rtol=1e-7
    )
    assert_allclose(model.transmat_, theirs.transmat_, atol=1e-8)
    assert_allclose(model.predict_proba(chains[0]), theirs.predict_proba(X[:3000]), atol=1e-7)
    assert_array_equal(model.predict(chains[0]), theirs.predict(X[:3000]))


@pytest.mark.parametrize("kinds", [["rare"] * 4, EVERY_KIND], ids=["jumps", "mixed"])
def test_threads_change_no_bit(kinds, rng):
    model = plain.random_model(rng, 6, kinds)
    chains = draw(model, rng, [60_000, 100])
    fits = [HMM(6, model.emission, max_iter=12, tol=None, n_jobs=n).fit(chains) for n in (1, 2, 5)]
    for other in fits[1:]:
        assert other.history_ == fits[0].history_
        assert_array_equal(other.transmat_, fits[0].transmat_)
        assert_array_equal(other.predict_proba(chains[0]), fits[0].predict_proba(chains[0]))


def test_counts_in_the_thousands(rng):
    model = HMM.from_parameters([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], [Poisson([2, 50_000])])
    check_against_plain(model, draw(model, rng, [400]), atol=1e-7)


@pytest.mark.parametrize("repeats", [1, 20])
@pytest.mark.parametrize("emission", [Gaussian([0, 3], [1, 1]), Bernoulli([1e-4, 0.9])])
def test_a_state_that_both_directions_lose(emission, repeats, instruction_set):
    model = HMM.from_parameters([0.5, 0.5], np.eye(2), [emission])
    X = np.repeat(
        [0, emission.expected_values()[1].round(), 0], np.array([400, 900, 400]) * repeats
    )
    total, posteriors, _ = plain.forward_backward(model, plain.emission_logs(model, X[:, None]))
    assert_allclose(model.score(X), total)
    assert_allclose(model.predict_proba(X), posteriors, atol=1e-6)


@pytest.mark.parametrize("least", [1, 3])
@pytest.mark.parametrize("at", [0, 500])
def test_a_huge_value_does_not_disturb_the_rest_of_a_path(at, least, rng):
    emissions = [Gaussian([0, 4, 2], [1, 1, 1e4])]
    model = HMM.from_parameters([1 / 3] * 3, 0.97 * np.eye(3) + 0.01, emissions, min_length=least)
    X, paths = draw(model, rng, [3000])[0], []
    for X[at] in (1e3, 1e30):
        paths.append(model.predict(X))
    assert_array_equal(*paths)


def test_a_chain_shorter_than_the_least_length_is_one_segment():
    model = HMM.from_parameters(
        [0.5, 0.5], np.full((2, 2), 0.5), [Gaussian([0, 4], [1, 1])], min_length=9
    )
    assert model.predict([4, 0, 4]).tolist() == [1, 1, 1]
