"""Each method against a slow statement of it, and on data whose answer is known."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import cophenet, is_monotonic, is_valid_linkage, to_tree
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from genoml_fast.clustering import (
    CLARA,
    DIANA,
    FANNY,
    BaggedClustering,
    CShell,
    FuzzyCMeans,
    KernelKMeans,
    NegentropyClustering,
    StabilizedLDA,
)
from genoml_fast.kernels import Spectrum

FOR_BLOBS = [CLARA, DIANA, FANNY, FuzzyCMeans, BaggedClustering, KernelKMeans]


# The checks fit noise, which has no clusters to settle on.
@pytest.mark.filterwarnings("ignore:every membership", "ignore:the clusters were still changing")
@pytest.mark.filterwarnings("ignore:.*clusters from noise", "ignore:.*base clusters merged")
@parametrize_with_checks(
    [
        *(kind() for kind in (CLARA, DIANA, FuzzyCMeans, StabilizedLDA)),
        FANNY(max_iter=50),
        CShell(max_iter=50),
        BaggedClustering(n_resamples=3),
        KernelKMeans(n_init=2),
        NegentropyClustering(),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", FOR_BLOBS)
def test_planted_classes_are_found_wherever_the_origin_is(kind, blobs):
    X, classes = blobs(90, spread=0.5)
    pipeline = pickle.loads(pickle.dumps(make_pipeline(StandardScaler(), kind(3))))
    assert adjusted_rand_score(classes, pipeline.fit_predict(X)) == 1
    assert adjusted_rand_score(classes, kind(3).fit_predict(X + 1e6)) == 1


@pytest.mark.parametrize("kind", [CLARA, FuzzyCMeans, CShell, BaggedClustering, KernelKMeans])
def test_predict_repeats_the_labels(kind, rings, monkeypatch):
    monkeypatch.setattr("genoml_fast.clustering.base.CELLS_AT_ONCE", 1000)
    X = rings(80, ((0, 0), (5, 0)))[0]
    model = kind().fit(X)
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("kind", [*FOR_BLOBS, CShell])
def test_one_cluster_and_one_for_each_sample(kind):
    X = np.array([[0.0], [1], [3], [7]])
    assert kind(1).fit_predict(X).tolist() == [0] * 4
    if kind is not CShell:  # a shell on a line is two points
        assert sorted(kind(4).fit_predict(X)) == [0, 1, 2, 3]


@pytest.mark.parametrize("kind", [DIANA, FANNY])
def test_precomputed_distances(kind, blobs):
    X = blobs(30, 9)[0]
    given = kind(3, metric="precomputed").fit_predict(1 - np.corrcoef(X))
    assert_array_equal(given, kind(3, metric="correlation").fit_predict(X))


@pytest.mark.parametrize("count", [1, 2, 5])
def test_no_swap_improves_the_medoids(count, rng):
    X = rng.integers(6, size=(30, 3))
    model, distances = CLARA(count, metric="manhattan").fit(X), cdist(X, X, "cityblock")
    medoids = model.medoid_indices_
    assert model.inertia_ == min(
        distances[[*np.delete(medoids, leaver), newcomer]].min(axis=0).sum()
        for leaver in range(count)
        for newcomer in range(len(X))
    )


def test_more_subsamples_never_give_worse_medoids(rng):
    X = rng.normal(size=(500, 4))
    totals = [CLARA(4, n_subsamples=count).fit(X).inertia_ for count in (1, 3, 9, 27)]
    assert totals == sorted(totals, reverse=True)
    assert totals[-1] < totals[0]


def plain_diana(distances, members):
    """The diameter of each cluster in the tree."""
    if len(members) == 1:
        return {}
    stay, left = list(members), []
    while len(stay) > 1:
        pulls = [
            distances[i, stay].sum() / (len(stay) - 1) - (distances[i, left].mean() if left else 0)
            for i in stay
        ]
        if max(pulls) <= 0:
            break
        left.append(stay.pop(np.argmax(pulls)))
    own = {frozenset(members): distances[np.ix_(members, members)].max()}
    return own | plain_diana(distances, stay) | plain_diana(distances, left)


@pytest.mark.parametrize("count", [2, 3, 10, 60])
def test_diana_builds_the_tree_of_its_definition(count, rng):
    X = rng.standard_t(2, size=(count, 4))
    tree = DIANA().fit(X).linkage_
    assert is_valid_linkage(tree)
    assert is_monotonic(tree)
    found = {frozenset(node.pre_order()): node.dist for node in to_tree(tree, rd=True)[1][count:]}
    assert found == plain_diana(squareform(pdist(X)), range(count))


def test_diana_with_ties_and_duplicates(rng):
    X = rng.integers(3, size=(40, 2))
    for count in (2, 7, 20):
        model = DIANA(count).fit(X)
        assert len(set(model.labels_)) == count
    assert_array_equal(cophenet(model.linkage_) == 0, pdist(X) == 0)
    assert DIANA().fit(np.ones((5, 2))).divisive_coefficient_ == 0


def test_diana_on_a_tree_deeper_than_the_recursion_limit():
    assert DIANA(metric="precomputed").fit(1 - np.eye(1100)).linkage_[:, 3].tolist() == list(
        range(2, 1101)
    )


def test_fanny_on_squared_distances_is_cmeans(blobs):
    X = blobs(45)[0]
    fanny, cmeans = FANNY(3, metric="sqeuclidean", tol=1e-10), FuzzyCMeans(3, tol=1e-10)
    assert_allclose(fanny.fit(X).memberships_, cmeans.fit(X).memberships_, atol=1e-8)
    assert_allclose(cmeans.predict_proba(X), cmeans.memberships_, atol=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_fanny_settles_on_dissimilarities_that_are_no_metric(seed):
    distances = squareform(np.random.RandomState(seed).random(435) ** 3)
    model = FANNY(3, metric="precomputed").fit(distances)
    objective = sum(own @ distances @ own / (2 * own.sum()) for own in model.memberships_.T**2)
    assert_allclose(model.objective_, objective, 1e-4)


def test_an_exponent_near_one_gives_hard_clusters(blobs):
    X, classes = blobs(60, spread=0.5)
    model = FuzzyCMeans(3, m=1.0001).fit(X * 1e-6)
    assert model.partition_coefficient_ == 1
    assert adjusted_rand_score(classes, model.labels_) == 1


@pytest.mark.parametrize(
    ("other", "init"), [((0, 0), "concentric"), ((3, 0), None), ((9, 9), None)]
)
def test_shells_are_found_nested_crossing_and_apart(other, init, rings):
    centers = (0, 0), other
    model = CShell(init=init).fit(rings(200, centers)[0])
    order = model.radii_.argsort()
    assert_allclose(model.radii_[order], [1, 3], atol=0.05)
    assert_allclose(model.cluster_centers_[order], centers, atol=0.05)


@pytest.mark.parametrize("count", [1, 2])
def test_shells_are_found_from_quarter_circles(count):
    angles, shifts = np.linspace(0, np.pi / 2, 60), 4 * (np.arange(60) % count)
    model = CShell(count).fit(np.column_stack([np.cos(angles) + shifts, np.sin(angles)]))
    assert_allclose(model.radii_, 1, 1e-6)


def test_a_shell_on_a_straight_line_keeps_its_distance_from_other_samples(rings):
    line = np.column_stack([np.linspace(-4, 4, 40), np.full(40, 4)])
    model = CShell().fit(np.vstack([rings(40, radii=(1, 1))[0], line]))
    assert adjusted_rand_score(np.arange(80) // 40, model.labels_) == 1


def test_a_kernel_is_kmeans_on_its_features(rng):
    X = rng.normal(size=(80, 3))
    model = KernelKMeans(4, kernel="poly", degree=2, gamma=1, coef0=0).fit(X)
    features = (X[:, :, None] * X[:, None, :]).reshape(len(X), -1)
    means = [features[model.labels_ == label].mean(axis=0) for label in range(4)]
    costs = cdist(features, means, "sqeuclidean")
    assert_array_equal(model.labels_, costs.argmin(axis=1))
    assert_allclose(model.inertia_, costs.min(axis=1).sum())


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "chi2", "cosine", np.dot])
def test_a_precomputed_kernel(kernel, blobs):
    X = abs(blobs(45)[0])
    gram = pairwise_kernels(X, X[:30], metric=kernel)
    named = KernelKMeans(3, kernel=kernel).fit(X[:30])
    given = KernelKMeans(3, kernel="precomputed").fit(gram[:30])
    assert_allclose(named.inertia_, given.inertia_)
    assert adjusted_rand_score(named.predict(X), given.predict(gram)) == 1


def test_sequences_cluster_by_their_motif(rng, write, monkeypatch):
    monkeypatch.setattr("genoml_fast.clustering.base.CELLS_AT_ONCE", 100)
    motifs = ["TGACTCAGCATTGC", "CCGCGGAGGTGGCA"] * 20
    sequences = [motif + "".join(rng.choice(list("ACGT"), 20)) for motif in motifs]
    path = write("train.fa", "".join(f">{i}\n{own}\n" for i, own in enumerate(sequences[:30])))
    model = clone(make_pipeline(KernelKMeans(kernel=Spectrum(3))))
    model.set_params(kernelkmeans__kernel__k=5)
    for training in (sequences[:30], path):
        restored = pickle.loads(pickle.dumps(model.fit(training)))
        assert adjusted_rand_score(motifs, restored.predict(sequences)) == 1


def test_slda_ignores_units_and_constant_features(blobs, rng):
    X, classes = blobs(40, 12, 3)
    changed = np.column_stack([X * rng.uniform(0.01, 100, 12) + 50, np.full(40, 0.1)])
    assert_allclose(
        StabilizedLDA().fit(changed, classes).predict_proba(changed),
        StabilizedLDA().fit(X, classes).predict_proba(X),
    )


def test_slda_does_better_on_wide_data_than_with_every_score(blobs):
    X, classes = blobs(260, 1000, 20)
    default, every = (
        StabilizedLDA(q).fit(X[:60], classes[:60]).score(X[60:], classes[60:]) for q in (None, 59)
    )
    assert default > every + 0.1


def test_priors_shift_the_log_odds(blobs):
    X, classes = blobs(60, 9, 3)
    even, skewed = (
        StabilizedLDA(priors=priors).fit(X, classes == 0).decision_function(X)
        for priors in ([0.5, 0.5], [0.1, 0.9])
    )
    assert_allclose(skewed - even, np.log(9))
