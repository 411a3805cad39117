import pickle

import numpy as np
import pandas as pd
import plain_hmm as plain
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV

import genoml_fast as gf
from genoml_fast.errors import InputWarning
from genoml_fast.hmm import HMM, Bernoulli, Gaussian, NegativeBinomial

STICKY = [[0.95, 0.05], [0.05, 0.95]]


@pytest.mark.parametrize(
    "kinds",
    [
        ["bernoulli"] * 8,
        ["categorical"] * 4,
        ["gaussian"] * 3,
        ["poisson"] * 3,
        ["negative_binomial"] * 4,
        ["mixture"] * 3,
        ["bernoulli", "gaussian", "poisson", "categorical"],
    ],
    ids=lambda kinds: "+".join(dict.fromkeys(kinds)),
)
def test_a_fit_finds_the_model_that_made_the_data(kinds, rng):
    truth = plain.random_model(rng, 3, kinds, staying=10)
    X, states = truth.sample(6000, rng)
    model = HMM(
        3,
        truth.emission,
        n_mix=3 if "mixture" in kinds else 1,
        n_init=3,
        tol=0.01,
        max_iter=900,
    ).fit(X)
    assert model.log_likelihood_ == model.score(X) > truth.score(X)
    assert np.diff(model.history_).min() > -1e-6
    achievable = adjusted_rand_score(states, truth.predict(X))
    assert adjusted_rand_score(states, model.predict(X)) > achievable - 0.05


def test_negative_binomial_sizes_are_recovered(rng):
    truth = HMM.from_parameters([1, 0], STICKY, [NegativeBinomial([2, 60], [0.8, 6])])
    fitted = HMM(2, "negative_binomial").fit(truth.sample(30_000, rng)[0]).emissions_[0]
    assert_allclose(np.sort(fitted.sizes), [0.8, 6], rtol=0.1)


def test_extrapolation_saves_iterations(rng):
    truth = HMM.from_parameters([1, 0], STICKY, [Gaussian([0, 0.6], [1, 1])])
    X, _ = truth.sample(20_000, rng)
    quick, slow = (
        HMM(2, "gaussian", accelerate=on, max_iter=5000, tol=1e-5).fit(X) for on in (True, False)
    )
    assert quick.n_iter_ < slow.n_iter_ / 2
    assert quick.log_likelihood_ > slow.log_likelihood_ - 0.01


def test_without_a_tolerance_every_iteration_runs(rng):
    X = rng.random((200, 3)) < 0.5
    assert [HMM(2, max_iter=n, tol=None).fit(X).n_iter_ for n in range(15)] == list(range(15))


def test_labels_on_every_bin_give_the_counts():
    X, y = np.array([[1, 1, 0, 0, 0, 1, 0, 0]]).T, np.array([0, 0, 0, 1, 1, 1, 1, 0])
    model = HMM(2).fit(X, y)
    assert_allclose(model.means_[:, 0], [0.5, 0.25], atol=1e-5)
    assert_allclose(model.transmat_, [[2 / 3, 1 / 3], [1 / 4, 3 / 4]], atol=1e-5)
    smoothed = HMM(2, start_prior=1, transition_prior=[[0, 1], [3, 1]], emission_prior=8).fit(X, y)
    assert_allclose(smoothed.startprob_, [2 / 3, 1 / 3])
    assert_allclose(smoothed.transmat_, [[0.5, 0.5], [0.5, 0.5]])
    assert_allclose(smoothed.means_[:, 0], [5 / 12, 4 / 12])


def test_a_few_labels_decide_which_state_is_which(rng):
    truth = plain.random_model(rng, 4, ["gaussian"] * 4, staying=10)
    X, states = truth.sample(5000, rng)
    for order in ([0, 1, 2, 3], [2, 0, 3, 1]):
        wanted = np.array(order)[states]
        labels = np.ma.array(wanted, mask=rng.random(5000) > 0.01)
        assert (HMM(4, "gaussian").fit(X, labels).predict(X) == wanted).mean() > 0.95


def test_forbidden_transitions_stay_zero(rng):
    X = rng.normal(size=(2000, 1))
    model = HMM(3, "gaussian", forbidden=[(0, 2), (2, 0)], max_iter=30, tol=None).fit(X)
    assert model.transmat_[0, 2] == model.transmat_[2, 0] == 0
    assert abs(np.diff(model.predict(X))).max() <= 1
    moved = model.reordered([1, 2, 0])
    assert sorted(moved.forbidden) == [[1, 2], [2, 1]]
    assert_allclose(moved.score(X), model.score(X))


@pytest.mark.parametrize("stop", [1, 11, 12, 25])
def test_an_interrupted_fit_resumes_to_the_same_bits(stop, rng, tmp_path):
    X, _ = plain.random_model(rng, 3, ["gaussian", "poisson"]).sample(1000, rng)
    model, path = HMM(3, ["gaussian", "poisson"], max_iter=20, tol=None, n_init=2), tmp_path / "fit"
    expected, calls = clone(model).fit(X), []

    def progress(*given):
        calls.append(given)
        if len(calls) == stop:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model.fit(X, checkpoint=path, progress=progress)
    model.fit(X, checkpoint=path, progress=progress)
    assert len(calls) <= 43
    assert model.history_ == expected.history_
    with pytest.raises(gf.FormatError, match="not a checkpoint of the same data"):
        model.fit(X[1:], checkpoint=path)


def test_tracks_are_matched_by_name(rng):
    X = rng.random((300, 3)) < [0.1, 0.5, 0.9]
    frame = pd.DataFrame(X, columns=list("abc"))
    model = HMM(2, max_iter=5, tol=None).fit(
        [frame, pl.DataFrame({n: frame[n].to_numpy() for n in "cab"})]
    )
    assert model.history_ == clone(model).fit([X, X]).history_
    assert model.score(frame[list("cba")]) == model.score(X) == model.score(X.tolist())
    with pytest.warns(InputWarning, match="the data lack b, taken as missing"):
        fewer = model.score(frame[list("ca")])
    assert fewer == model.score(np.ma.array(X, mask=np.tile([0, 1, 0], (300, 1))))


def test_it_is_an_estimator(rng, tmp_path):
    truth = plain.random_model(
        rng, 3, ["mixture", "poisson", "categorical", "bernoulli", "negative_binomial"]
    )
    chains = [truth.sample(400, rng)[0] for _ in range(6)]
    search = GridSearchCV(
        HMM(1, truth.emission, max_iter=15, tol=None, n_mix=2), {"n_states": [1, 3]}, cv=2
    )
    model = search.fit(chains).best_estimator_
    assert model.n_states == 3
    model.save(tmp_path / "model")
    for copy in (gf.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert vars(copy).keys() == vars(model).keys()
        assert_array_equal(copy.predict_proba(chains[0]), model.predict_proba(chains[0]))


def test_empty_chains(rng):
    model = HMM.from_parameters([1, 0], STICKY, [Bernoulli([0.1, 0.9])])
    chains = [np.zeros((0, 1)), np.ones((3, 1)), np.zeros((0, 1))]
    assert [len(own) for own in model.predict(chains) + model.predict_proba(chains)] == [
        0,
        3,
        0,
    ] * 2
    assert model.score(chains[0]) == 0


@pytest.mark.parametrize(
    ("settings", "X", "message"),
    [
        ({}, [[0], [2]], "track 0 has the value 2, but bernoulli takes 0 and 1"),
        ({"emission": "poisson"}, [[0.5], [1]], "takes whole numbers from 0"),
        ({"emission": "gaussian"}, [[0.5], [np.inf]], "infinite"),
        ({"emission": "normal"}, [[0], [1]], "emission must be one of"),
        ({"emission": ["poisson"] * 2}, [[0], [1]], "2 emissions for 1 tracks"),
        ({"n_states": 5000}, [[0], [1]], "up to 1024"),
        ({"forbidden": [(0, 0), (0, 1)]}, [[0], [1]], "every transition from state 0"),
        ({}, [np.zeros((2, 1)), np.zeros((2, 2))], "differ in their tracks"),
        ({}, [["a"]], "must be numbers"),
        ({}, np.zeros((0, 2)), "no bins"),
    ],
)
def test_mistakes_are_named(settings, X, message):
    with pytest.raises(gf.InputError, match=message):
        HMM(**settings).fit(X)


def test_a_distant_state_does_not_widen_the_others(rng):
    truth = HMM.from_parameters(
        [1, 0, 0], 0.94 * np.eye(3) + 0.02, [Gaussian([0, 4, 1e3], [1, 1, 1])]
    )
    X, _ = truth.sample(10_000, rng)
    model = HMM(3, "gaussian", n_init=3).fit(X)
    assert model.log_likelihood_ > truth.score(X)


@pytest.mark.parametrize(
    ("emission", "seen", "unseen"),
    [("bernoulli", 0, 1), ("bernoulli", 1, 0), ("poisson", 0, 3), ("categorical", 2, 1)],
)
def test_a_value_not_seen_in_training_is_possible(emission, seen, unseen):
    with pytest.warns(InputWarning, match="constant"):
        model = HMM(1, emission).fit(np.full(100_000, seen))
    assert -200 < model.score([unseen]) < -5
