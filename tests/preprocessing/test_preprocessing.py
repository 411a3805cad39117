import numpy as np
import pandas as pd
import pytest
from sklearn import impute
from sklearn.utils.estimator_checks import parametrize_with_checks

import genoml_fast as gf
from genoml_fast.preprocessing import KNNImputer, Sphering, missingness_indicators


def plain_fill(X, donors, k):
    filled = X.copy()
    for row, column in np.argwhere(np.isnan(X)):
        squares = (donors - X[row]) ** 2
        shared = (~np.isnan(squares)).sum(axis=1)
        usable = np.flatnonzero((shared > 0) & ~np.isnan(donors[:, column]))
        distances = np.nansum(squares, axis=1)[usable] / shared[usable]
        nearest = usable[distances.argsort(kind="stable")[:k]] if len(usable) else slice(None)
        filled[row, column] = np.nanmean(donors[nearest, column])
    return filled


def with_gaps(X, share, rng):
    gaps = rng.random(X.shape) < share
    gaps[0] = False
    return np.where(gaps, np.nan, X)


KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "ties": lambda rng, shape: rng.integers(3, size=shape).astype(float),
    "far from 0": lambda rng, shape: 1e9 + rng.normal(size=shape),
    "two tight clusters": lambda rng, shape: (
        1e6 * rng.integers(2, size=(shape[0], 1)) + rng.normal(size=shape)
    ),
    "tiny beside huge": lambda rng, shape: (
        rng.normal(size=shape) * 10.0 ** rng.choice([-25, 25], (shape[0], 1), p=[0.9, 0.1])
    ),
    "zeros": lambda rng, shape: -np.zeros(shape),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("shape", "share"), [((130, 11), 0.1), ((70, 3), 0.6), ((7, 150), 0.3), ((2, 1), 1)]
)
def test_imputation_is_exact(kind, shape, share, instruction_set, rng):
    X = with_gaps(KINDS[kind](rng, shape), share, rng)
    filled = [KNNImputer(n_neighbors=4, n_jobs=threads).fit_transform(X) for threads in (1, 3)]
    np.testing.assert_array_equal(*filled)
    if kind == "tiny beside huge":  # to a huge row the tiny ones are all equally far
        is_tiny = ~(abs(X) > 1).any(axis=1) & (shape[1] > 3)
        filled, expected = filled[0][is_tiny], plain_fill(X[is_tiny], X, 4)
    else:
        filled, expected = filled[0], plain_fill(X, X, 4)
    np.testing.assert_allclose(filled, expected, rtol=1e-13)


def test_queries_beyond_single_precision(instruction_set, rng):
    donors, X = rng.normal(size=(60, 4)) * 1e-30, np.array([[1e20, np.nan, 0, 0]])
    np.testing.assert_allclose(KNNImputer().fit(donors).transform(X), plain_fill(X, donors, 5))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"weights": "distance", "n_neighbors": 500},
        {"weights": lambda distances: np.exp(-distances), "add_indicator": True},
        {"keep_empty_features": True, "missing_values": -9},
        {"metric": lambda a, b, missing_values: np.nansum(abs(a - b)) + b[0]},
    ],
)
def test_imputer_means_what_scikit_learns_does(settings, rng, monkeypatch):
    monkeypatch.setattr("genoml_fast.preprocessing.neighbours._NEIGHBOURS_AT_ONCE", 50)
    X = with_gaps(rng.random((60, 6)), 0.2, rng)
    X[:, 0], X[:40, 2] = rng.random(60), np.nan
    X = pd.DataFrame(
        np.nan_to_num(X, nan=settings.get("missing_values", np.nan)), columns=list("abcdef")
    )
    ours, theirs = (kind(**settings).fit(X[:40]) for kind in (KNNImputer, impute.KNNImputer))
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-6)
    names = list("abcdef") if ours.keep_empty_features else list(theirs.get_feature_names_out())
    assert list(ours.get_feature_names_out()) == names


def test_imputation_of_all(data):
    X = gf.expression.read_expression(data / "expression/all_expression.tsv.gz").X.T
    hidden = np.random.RandomState(0).rand(*X.shape) < 0.05
    filled = KNNImputer(n_neighbors=10).fit_transform(np.where(hidden, np.nan, X))
    assert np.sqrt(np.mean((filled - X)[hidden] ** 2)) == pytest.approx(0.38008, abs=1e-5)


@parametrize_with_checks([KNNImputer(), Sphering(), Sphering(0.2)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_sphering(rng):
    X = rng.normal(size=(200, 4)) @ rng.normal(size=(4, 4)) + 50
    sphering = Sphering().fit(X)
    sphered = sphering.transform(X)
    np.testing.assert_allclose(np.cov(sphered.T), np.eye(4), atol=1e-9)
    np.testing.assert_allclose(sphering.inverse_transform(sphered), X)


def test_sphering_of_more_features_than_samples(rng):
    X, other = rng.normal(size=(2, 6, 20))
    assert np.linalg.matrix_rank(Sphering().fit(X).transform(other)) == 5
    covariance = 0.7 * np.cov(X.T) + 0.3 * X.var(axis=0, ddof=1).mean() * np.eye(20)
    values, vectors = np.linalg.eigh(covariance)
    expected = (other - X.mean(axis=0)) @ (vectors / np.sqrt(values)) @ vectors.T
    np.testing.assert_allclose(Sphering(0.3).fit(X).transform(other), expected, atol=1e-10)


def test_indicators_flag_gaps_that_training_lacked():
    indicators = missingness_indicators().fit([[1, np.nan], [2, np.nan]])
    assert indicators.transform([[np.nan, 3]]).tolist() == [[0, 3, 1, 0]]
