import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from genoml_fast.clustering import NegentropyClustering
from genoml_fast.clustering.negentropy import _negentropy
from genoml_fast.errors import InputError, InputWarning


def planted(n_clusters, seed, distance=8):
    """100 samples a cluster, of unit variance in 20 features, with 10% of the values missing."""
    random, classes = np.random.RandomState(seed), np.arange(100 * n_clusters) % n_clusters
    axes = np.linalg.qr(random.normal(size=(20, n_clusters)))[0].T
    X = axes[classes] * distance / np.sqrt(2) + random.normal(size=(len(classes), 20))
    X[random.random(X.shape) < 0.1] = np.nan
    return X, classes


@pytest.mark.parametrize("n_clusters", [1, 2, 3, 4, 6])
def test_the_planted_number_is_found(n_clusters):
    for seed in range(100, 103):
        X, classes = planted(n_clusters, seed)
        model = NegentropyClustering().fit(X)
        assert model.n_clusters_ == n_clusters
        assert adjusted_rand_score(classes, model.labels_) > 0.95


@pytest.mark.slow
def test_how_often_the_number_is_found():
    rates = {}
    for distance in (8, 6, 4):
        rates[distance] = [
            sum(
                NegentropyClustering().fit(planted(count, seed, distance)[0]).n_clusters_ == count
                for seed in range(100, 120)
            )
            for count in (1, 2, 3, 4, 6)
        ]
        print(distance, rates[distance])
    assert min(rates[8]) >= 18


def test_one_long_gaussian_stays_whole(rng):
    assert NegentropyClustering().fit(rng.normal(size=(900, 3)) * [10, 2, 1]).n_clusters_ == 1


def test_new_samples_with_gaps():
    X, classes = planted(3, 100)
    model = NegentropyClustering().fit(X[:240])
    assert adjusted_rand_score(classes[240:], model.predict(X[240:])) > 0.9
    assert_array_equal(model.predict(X[:7]), model.labels_[:7])


def test_units_and_origins_do_not_matter():
    X = planted(3, 100)[0]
    moved = NegentropyClustering().fit_predict(X * 1000 + 1e6)
    assert adjusted_rand_score(moved, NegentropyClustering().fit_predict(X)) == 1


def test_wild_values_turn_plain_components_but_not_these(rng):
    axis = np.ones(10) / np.sqrt(10)
    X = rng.normal(0, 3, (300, 1)) * axis + rng.normal(0, 0.3, (300, 10))
    X[:4, 0] = [30, -30, 30, -30]
    assert abs(NegentropyClustering(n_components=1).fit(X).components_[0] @ axis) > 0.99
    assert abs(PCA(1).fit(X).components_[0] @ axis) < 0.9


def test_negentropy_of_known_shapes(rng):
    assert _negentropy(rng.normal(size=100_000)) < 0.001
    assert_allclose(_negentropy(np.array([-1.0, 1.0])), 0.4527, atol=1e-3)


def test_identical_samples():
    assert NegentropyClustering().fit_predict(np.ones((9, 2))).tolist() == [0] * 9
    assert NegentropyClustering().fit(np.repeat(np.eye(2), 10, axis=0)).n_clusters_ == 2


@pytest.mark.parametrize("name", ["threshold", "n_components", "n_base_centers", "max_iter"])
def test_bad_parameters(name):
    with pytest.raises(InputError, match=f"{name} must be"):
        NegentropyClustering(**{name: -1}).fit(np.eye(3))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, 2], [np.nan, np.nan]], "sample 1 has only missing values"),
        ([[np.nan, 2], [np.nan, 3]], "feature 0 has only missing values"),
        ([[1, 2], [3, np.inf]], "infinity"),
        ([[1, 2]], "at least 2 samples"),
    ],
)
def test_bad_samples(X, message):
    with pytest.raises(InputError, match=message):
        NegentropyClustering().fit(X)


def test_stopping_early_warns():
    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        NegentropyClustering(max_iter=1).fit(planted(2, 100)[0])


def test_more_base_centers_find_more_clusters(rng):
    classes = np.arange(100) % 5
    X = 30 * np.eye(10)[classes] + rng.normal(size=(100, 10))
    with pytest.warns(InputWarning, match="none of the 3 base clusters merged"):
        assert NegentropyClustering().fit(X).n_clusters_ == 3
    model = NegentropyClustering(n_base_centers=10).fit(X)
    assert len(model.base_centers_) == 10
    assert adjusted_rand_score(classes, model.labels_) == 1


@pytest.mark.filterwarnings("ignore:.*base clusters merged")
@pytest.mark.parametrize("shape", [(20, 50), (38, 2000)])
def test_few_samples_of_noise_are_nearly_always_one_cluster(shape):
    noises = (np.random.RandomState(seed).normal(size=shape) for seed in range(100, 150))
    assert sum(NegentropyClustering().fit(X).n_clusters_ == 1 for X in noises) >= 45


@pytest.mark.parametrize("shape", [(20, 50), (38, 2000)])
def test_few_samples_still_show_real_clusters(shape):
    X, classes = np.random.RandomState(100).normal(size=shape), np.arange(shape[0]) % 2
    X[classes == 1, : shape[1] // 5] += 4
    assert adjusted_rand_score(classes, NegentropyClustering().fit_predict(X)) == 1


def test_clusters_of_very_few_samples_warn():
    with pytest.warns(InputWarning, match="8 samples are too few"):
        NegentropyClustering().fit(np.repeat(np.eye(2), 4, axis=0))


def test_parameters_are_given_by_name():
    with pytest.raises(TypeError):
        NegentropyClustering(3)
