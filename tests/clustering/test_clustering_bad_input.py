import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from genoml_fast.clustering import (
    CLARA,
    DIANA,
    FANNY,
    BaggedClustering,
    CShell,
    FuzzyCMeans,
    KernelKMeans,
    StabilizedLDA,
)
from genoml_fast.errors import InputError, InputWarning
from genoml_fast.kernels import Spectrum

CLUSTERERS = [CLARA, DIANA, FANNY, FuzzyCMeans, CShell, BaggedClustering, KernelKMeans]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (CLARA(0), "n_clusters must be a whole number from 1"),
        (DIANA(2.5), "n_clusters must be a whole number"),
        (FANNY(31), "at least 31 samples, not 30"),
        (CLARA(5, subsample_size=4), "subsample_size must be a whole number from 5"),
        (CLARA(n_subsamples=0), "n_subsamples"),
        (CLARA(metric="precomputed"), "metric must be one of"),
        (CLARA(random_state="seed"), "cannot be used to seed"),
        (DIANA(metric="pearson"), "metric must be one of .*correlation.*precomputed"),
        (FuzzyCMeans(m=1), "m must be a number above 1"),
        (FuzzyCMeans(tol=-1), "tol"),
        (FuzzyCMeans(init="k-means++"), r"init must be None or have the shape \(2, 3\)"),
        (FuzzyCMeans(init=np.full((2, 3), np.nan)), "init contains NaN"),
        (FANNY(max_iter=0), "max_iter"),
        (CShell(init_radii=[1, -1]), "init_radii must be a number from 0"),
        (CShell(init="nested"), "must be one of concentric"),
        (CShell(n_init=0), "n_init"),
        (BaggedClustering(linkage="mean"), "linkage must be one of"),
        (BaggedClustering(5, n_resamples=2, n_base_centers=1), "2 base centres are too few"),
        (KernelKMeans(kernel="gaussian"), "must be one of .*rbf"),
        (KernelKMeans(kernel=Spectrum), "add parentheses"),
        (KernelKMeans(gamma="scale"), "gamma must be a number"),
        (KernelKMeans(kernel="chi2"), "[Nn]egative"),
        (KernelKMeans(kernel="poly", degree=1000), "not finite"),
        (KernelKMeans(kernel="precomputed"), "must be square"),
        (StabilizedLDA(4), "n_components must be a whole number from 1 up to 3"),
        (StabilizedLDA(priors=[0.5, 0.5]), "priors must be 3 numbers"),
    ],
)
def test_bad_parameters(model, message, blobs):
    with pytest.raises(InputError, match=message):
        model.fit(*blobs(30))


@pytest.mark.parametrize("kind", [*CLUSTERERS, StabilizedLDA])
@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, 2], [3, np.nan]], "NaN"),
        ([1, 2], "Expected 2D"),
        (np.empty((0, 2)), "0 sample"),
        (["ACGT", "TTGA"], "string kernel"),
    ],
)
def test_bad_samples(kind, X, message):
    with pytest.raises(InputError, match=message):
        kind().fit(X, [0, 1])


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[0, 1, 2], [1, 0, 2]], "square"),
        ([[0, 1], [2, 0]], "symmetric"),
        ([[0, -1], [-1, 0]], "below 0"),
        ([[1, 0.5], [0.5, 1]], "similarity"),
    ],
)
def test_bad_distances(matrix, message):
    with pytest.raises(InputError, match=message):
        DIANA(metric="precomputed").fit(matrix)


@pytest.mark.parametrize("kind", [CLARA, DIANA, FANNY])
def test_a_flat_sample_has_no_correlation(kind):
    with pytest.raises(InputError, match="correlation distances are undefined"):
        kind(metric="correlation").fit([[1, 2, 3], [2, 2, 2], [3, 1, 0]])


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[1], [2], [3]], "aaa", "one class"),
        ([[1], [2], [3]], "ab", "inconsistent numbers"),
        ([[1], [1], [1]], "aab", "every feature is constant"),
        ([[1], [1], [2]], "aab", "do not vary within any class"),
    ],
)
def test_what_slda_cannot_learn_from(X, y, message):
    with pytest.raises(InputError, match=message):
        StabilizedLDA().fit(X, list(y))


@pytest.mark.parametrize(
    "model",
    [
        DIANA(),
        FANNY(),
        KernelKMeans(),
        CLARA(subsample_size=2000),
        BaggedClustering(n_base_centers=200),
    ],
)
def test_a_matrix_too_large_for_memory_is_refused(model, monkeypatch, rng):
    monkeypatch.setattr("genoml_fast.memory.usable_bytes", lambda: 10**7)
    with pytest.raises(InputError, match="matrix of 2,000 x 2,000 needs"):
        model.fit(rng.normal(size=(2000, 2)))


@pytest.mark.parametrize("kind", [FuzzyCMeans, FANNY, CShell, KernelKMeans])
def test_stopping_early_warns(kind, rng):
    with pytest.warns(ConvergenceWarning, match="raise max_iter") as caught:
        assert kind(5, max_iter=1).fit(rng.normal(size=(300, 2))).n_iter_ == 1
    assert caught[0].filename == __file__


@pytest.mark.parametrize("kind", [FuzzyCMeans, FANNY])
def test_memberships_that_say_nothing_warn(kind, rng):
    with pytest.warns(InputWarning, match="close to 1/3; try an m nearer to 1"):
        kind(3).fit(rng.normal(size=(40, 200)))


@pytest.mark.parametrize("kind", [own for own in CLUSTERERS if own is not DIANA])
def test_identical_samples_warn(kind):
    with pytest.warns(InputWarning, match="only 1 of the 2 clusters|close to 1/2"):
        assert kind().fit_predict(np.ones((9, 2))).tolist() == [0] * 9
