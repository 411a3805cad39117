import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.special import gammaln
from scipy.stats import dirichlet_multinomial
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV

from genoml_fast.clustering import AssociativeClustering, log_bayes_factor
from genoml_fast.clustering.associative import _loss_and_gradient, _View
from genoml_fast.errors import InputError


def planted(seed):
    """The views share a class in their first feature, and vary more in a feature of their own."""
    random, classes = np.random.RandomState(seed), np.arange(600) % 2
    X, y = random.normal(size=(2, 600, 2)) * [0.3, 2]
    X[:, 0] += 2 * classes
    y[:, 0] += 2 * classes
    return X, y, classes


@pytest.fixture
def views():
    return planted(0)


def test_the_bayes_factor_against_scipy(rng):
    def log_evidence(counts):
        # Under a uniform prior, every way to share out the total is equally likely.
        shared_out = dirichlet_multinomial.logpmf(counts, np.ones(len(counts)), counts.sum())
        orders = gammaln(counts.sum() + 1) - gammaln(counts + 1).sum()
        return shared_out - orders

    table = rng.integers(20, size=(3, 4))
    independent = log_evidence(table.sum(axis=0)) + log_evidence(table.sum(axis=1))
    assert log_bayes_factor(table) == pytest.approx(log_evidence(table.ravel()) - independent)
    assert log_bayes_factor([[20, 0], [0, 20]]) > 0 > log_bayes_factor([[10, 10], [10, 10]])


@pytest.mark.parametrize("margin_weight", [1, 1.2])
def test_the_gradient_against_finite_differences(margin_weight, rng):
    X, y = rng.normal(size=(50, 3)), rng.normal(size=(50, 2))
    first, second = _View(X, X[:4], 0.7), _View(y, y[:3], 0.7)
    centers, others = np.append(first.start, second.start), (first, second, margin_weight)
    expected = approx_fprime(centers, lambda at: _loss_and_gradient(at, *others)[0], 1e-7)
    assert abs(expected).max() > 0.1
    assert_allclose(_loss_and_gradient(centers, *others)[1], expected, atol=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_it_finds_the_shared_classes_that_kmeans_misses(seed):
    X, y, classes = planted(seed)
    model = AssociativeClustering().fit(X[:400], y[:400])
    assert adjusted_rand_score(classes[400:], model.predict(X[400:])) > 0.9
    assert adjusted_rand_score(classes[400:], model.predict_y(y[400:])) > 0.9
    assert adjusted_rand_score(classes, KMeans(2, random_state=0).fit_predict(X)) < 0.1


def test_unrelated_views_have_no_held_out_evidence(rng):
    X, y = rng.normal(size=(2, 1000, 3))
    assert AssociativeClustering(4).fit(X[:300], y[:300]).score(X[300:], y[300:]) < 0


def test_units_and_origins_do_not_matter(views):
    X, y, _ = views
    moved = AssociativeClustering().fit_predict(X * 1000, y + 1e6)
    assert_array_equal(moved, AssociativeClustering().fit_predict(X, y))


def test_search_and_pickle(blobs):
    y = blobs(120)[0]
    X = y[:, :2]
    search = GridSearchCV(AssociativeClustering(2, 3), {"width": [0.25, 0.5]}, cv=2).fit(X, y)
    model = pickle.loads(pickle.dumps(search.best_estimator_))
    assert model.contingency_.shape == (2, 3)
    assert_array_equal(model.predict_y(y), model.labels_y_)
    assert model.score(X, y) == log_bayes_factor(model.contingency_)


@pytest.mark.parametrize(
    "name", ["n_clusters", "n_clusters_y", "width", "margin_weight", "max_iter"]
)
def test_bad_parameters(name, views):
    with pytest.raises(InputError, match=f"{name} must be"):
        AssociativeClustering(**{name: 0}).fit(*views[:2])


def test_bad_views(views):
    X, y, _ = views
    for second, message in ((None, "second view"), (y[1:], "600 and 599"), (y * np.nan, "NaN")):
        with pytest.raises(InputError, match=message):
            AssociativeClustering().fit(X, second)
    with pytest.raises(InputError, match="y has 1 features, but had 2"):
        AssociativeClustering().fit(X, y).predict_y(y[:, 0])
    with pytest.raises(NotFittedError):
        AssociativeClustering().predict_y(y)
    with pytest.raises(InputError, match="Negative"):
        log_bayes_factor([[1, -1]])


def test_stopping_early_warns(views):
    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        AssociativeClustering(max_iter=1).fit(*views[:2])


def test_views_are_matched_by_their_names(rng):
    pd = pytest.importorskip("pandas")
    views = rng.normal(size=(2, 60, 2))
    views[:, ::2, 0] += 8
    X, y = (pd.DataFrame(own, [f"g{row}" for row in range(60)], ["a", "b"]) for own in views)
    shuffled = y.sample(frac=1, random_state=0)
    model = AssociativeClustering().fit(X, shuffled)
    assert sorted(model.contingency_.ravel()) == [0, 0, 30, 30]
    expected = pytest.approx(log_bayes_factor([[30, 0], [0, 30]]))
    assert model.score(X, shuffled) == expected
    assert model.score(X, y.rename(index=str.upper)) == expected
    with pytest.raises(ValueError, match="y must have the features of the fit"):
        model.predict_y(y[["b", "a"]])
    with pytest.raises(ValueError, match="one to one"):
        model.fit(X, shuffled.rename(index={"g0": "other"}))
