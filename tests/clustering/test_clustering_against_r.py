"""Values from R 4.2.2 with cluster 2.1.4, e1071 1.7-13 and ipred 0.9-13.

Each docstring has the call, on the test's own X. Indices and labels here count from 0.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

from genoml_fast.clustering import (
    CLARA,
    DIANA,
    FANNY,
    BaggedClustering,
    CShell,
    FuzzyCMeans,
    StabilizedLDA,
)


def numbers(text):
    return np.array(text.split(), float)


def assert_same_partition(labels, digits):
    assert adjusted_rand_score(list(digits), labels) == 1


@pytest.fixture
def X(blobs):
    return blobs(24, spread=1.5)[0]


@pytest.mark.parametrize(
    ("metric", "medoids", "objective", "labels"),
    [
        ("euclidean", [3, 10, 18, 23], 2.15517444, "012012310012312012312312"),
        ("manhattan", [2, 10, 18, 20], 3.09172601, "012012012013013013013012"),
    ],
)
def test_clara_on_all_samples(X, metric, medoids, objective, labels):
    """clara(X, 4, metric=metric, sampsize=24, pamLike=TRUE)"""
    model = CLARA(4, metric=metric).fit(X)
    assert model.medoid_indices_.tolist() == medoids
    assert_allclose(model.inertia_ / len(X), objective, 1e-8)
    assert_same_partition(model.labels_, labels)


def test_clara_on_subsamples(blobs):
    """clara(X, 3, samples=50, pamLike=TRUE)$objective, which is also pam's. The draws differ."""
    mean_distance = CLARA(3, n_subsamples=50).fit(blobs(600)[0]).inertia_ / 600
    assert 1 - 1e-8 < mean_distance / 1.56543925 < 1.01


@pytest.mark.parametrize(
    ("metric", "heights", "coefficient", "labels"),
    [
        (
            "euclidean",
            """1.01373413 1.06736402 1.32155783 1.79525932 1.90163128 2.22446302 2.37812352
            2.44265211 2.50755665 2.68874733 2.9187617 3.11419733 3.35131377 3.53875375 3.68566281
            4.15150623 4.46999854 5.63813474 6.57160049 6.59224794 8.32347799 11.2350054
            11.2350054""",
            0.762374274,
            "012013412013013212013213",
        ),
        (
            "manhattan",
            """1.05548226 1.69584836 2.07128793 3.00007077 3.00240489 3.34399327 3.34399327
            3.43420843 3.62595639 4.05307366 4.55037945 5.02792558 5.57944317 5.84655164 6.14617444
            6.77695388 7.93253605 8.2013926 9.02535095 10.3642126 14.4973575 16.2640798 19.35618""",
            0.777143865,
            "012012312012014012012012",
        ),
    ],
    ids=["euclidean", "manhattan"],
)
def test_diana(X, metric, heights, coefficient, labels):
    """f = diana(X, metric=metric); sort(f$height); f$dc; cutree(as.hclust(f), 5)"""
    model = DIANA(5, metric=metric).fit(X)
    assert_allclose(model.linkage_[:, 2], numbers(heights), 1e-8)
    assert_allclose(model.divisive_coefficient_, coefficient, 1e-8)
    assert "".join(map(str, model.labels_)) == labels


@pytest.mark.parametrize(
    ("metric", "m", "objective", "coefficient", "memberships", "labels"),
    [
        (
            "euclidean",
            2,
            21.5532555,
            0.411644816,
            """0.560875448 0.193539692 0.24558486 0.300696436 0.457434617 0.241868946
            0.27582666 0.153256439 0.570916901""",
            "012012010012012012012012",
        ),
        (
            "manhattan",
            1.5,
            48.858906,
            0.709205128,
            """0.870596852 0.0450326118 0.0843705365 0.243494469 0.661799738 0.0947057929
            0.0807164399 0.0249785423 0.894305018""",
            "012012012012012012012012",
        ),
    ],
    ids=["euclidean", "manhattan"],
)
def test_fanny(X, metric, m, objective, coefficient, memberships, labels):
    """f = fanny(X, 3, metric=metric, memb.exp=m); f$objective; f$coeff; f$membership[1:3, ]"""
    model = FANNY(3, metric=metric, m=m, tol=1e-10).fit(X)
    assert_allclose(
        [model.objective_, model.partition_coefficient_], [objective, coefficient], 1e-6
    )
    assert_allclose(
        model.memberships_[:3, model.labels_[:3]].ravel(), numbers(memberships), 0, 1e-6
    )
    assert_same_partition(model.labels_, labels)


@pytest.mark.parametrize(
    ("m", "centers", "error", "memberships"),
    [
        (
            2,
            """4.42095194 0.473687917 0.712483771 0.0423092364 4.00135089 -0.968759326
            -0.0439885761 0.360822524 3.25048008""",
            4.36972158,
            [0.829175313, 0.0751380633, 0.095686624],
        ),
        (
            1.4,
            """4.33774606 0.220207395 0.567088441 0.0854172568 4.22917485 -1.05100754
            -0.324132224 0.448109736 3.4340094""",
            6.20427731,
            [0.9919025, 0.00317304037, 0.00492446007],
        ),
    ],
    ids=["2", "1.4"],
)
def test_cmeans(X, m, centers, error, memberships):
    """cmeans(X, X[1:3, ] + 0.1, m=m, iter.max=1000, control=list(reltol=1e-16))"""
    model = FuzzyCMeans(3, m=m, init=X[:3] + 0.1, tol=1e-10).fit(X)
    assert_allclose(model.cluster_centers_.ravel(), numbers(centers), 0, 1e-6)
    assert_allclose(model.objective_ / len(X), error, 1e-8)
    assert_allclose(model.memberships_[0], memberships, 0, 1e-6)


def test_cshell(rings):
    """set.seed(1); cshell(X, rbind(c(0.3, 0.3), c(2.5, -0.3)), radius=c(1, 1))

    R stops after three rounds, a little short of the minimum.
    """
    X, classes = rings(60, ((0, 0), (3, 0)), (1, 1.5))
    model = CShell(init=[[0.3, 0.3], [2.5, -0.3]], init_radii=[1, 1], tol=1e-10).fit(X)
    centers = [[-0.0198572775, 0.000143255611], [3.0111879, 0.0129343688]]
    memberships = [0.999452346, 0.000125373841, 0.999782505, 0.00647404252, 0.999974783]
    assert_allclose(model.cluster_centers_, centers, 0, 1e-4)
    assert_allclose(model.radii_, [0.993060597, 1.5111408], 0, 1e-4)
    assert_allclose(model.memberships_[:5, 0], memberships, 0, 1e-4)
    assert 1 - 1e-6 < model.objective_ / 0.128928605 <= 1
    assert model.labels_.tolist() == classes.tolist()


def test_bclust(blobs):
    """set.seed(1); bclust(X, 3), which misplaces 4 samples. The resamples differ."""
    X, classes = blobs(600)
    model = BaggedClustering(3).fit(X)
    centers = [[3.980, -0.076, 0.164], [0.116, 4.043, -0.062], [-0.051, 0.039, 3.904]]
    order = model.predict(centers)
    assert_allclose(model.cluster_centers_[order], centers, 0, 0.25)
    assert (model.labels_ != order[classes]).sum() <= 10


def test_bclust_with_single_linkage(rings):
    """set.seed(1); bclust(X, 2, hclust.method="single")$cluster"""
    assert_same_partition(BaggedClustering(linkage="single").fit_predict(rings(300)[0]), "10" * 150)


@pytest.mark.parametrize(
    ("shape", "q", "posteriors"),
    [
        (
            (30, 9, 3.0),
            None,
            """0.999481985 0.000509600389 8.41485132e-06 0.0058343252 0.99372191 0.000443765265
            0.10304646 4.12810613e-05 0.896912259""",
        ),
        (
            (18, 40, 5.0),
            3,
            """0.999999989 1.14942618e-08 4.75350903e-12 5.38138906e-05 0.998733705 0.00121248138
            3.86437177e-11 0.000728956887 0.999271043""",
        ),
    ],
    ids=["tall", "wide"],
)
def test_slda(blobs, shape, q, posteriors):
    """d = data.frame(scale(X), y); predict(slda(y ~ ., d, q=q), d)$posterior[1:3, ]"""
    X, classes = blobs(*shape)
    model = StabilizedLDA(q).fit(X, classes)
    assert model.n_components_ == 3
    assert_allclose(model.predict_proba(X[:3]).ravel(), numbers(posteriors), 1e-7)
