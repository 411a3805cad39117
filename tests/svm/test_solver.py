"""The solvers against LIBSVM, as scikit-learn has it, and against each other."""

import numpy as np
import plain_kernels as plain
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm as libsvm
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.utils.estimator_checks import parametrize_with_checks

from genoml_fast.kernels import GappedKmer, Mismatch, Normalized, Spectrum, WeightedDegree
from genoml_fast.svm import SVC, SVR, OneClassSVM


@pytest.fixture
def vectors(rng):
    def make(count=200, classes=2, width=10):
        seed = rng.integers(1000)
        return make_classification(
            count, width, n_informative=5, n_classes=classes, flip_y=0.05, random_state=seed
        )

    return make


def all_coefficients(model, count):
    coefficients = np.zeros(count)
    coefficients[model.support_] = model.dual_coef_[0]
    return coefficients


def objective(model, matrix, targets, epsilon=0):
    own = all_coefficients(model, len(matrix))
    return own @ matrix @ own / 2 - targets @ own + epsilon * abs(own).sum()


KERNELS = [
    {"kernel": "linear"},
    {"kernel": "rbf", "gamma": 0.1},
    {"kernel": "poly", "gamma": 0.05, "degree": 3, "coef0": 1},
    {"kernel": "sigmoid", "gamma": 0.002, "coef0": -0.5},
]


@pytest.mark.parametrize("count", [150, 1500])
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel["kernel"])
def test_objectives_are_libsvms(kernel, count, instruction_set, vectors, rng):
    X, y = vectors(count)
    weights, values = rng.uniform(0.5, 2, count), X[:, 0] + y
    options = {key: value for key, value in kernel.items() if key != "kernel"}
    cases = [(SVC, y, 2.0 * y - 1, 0), (SVR, values, values, 0.1), (OneClassSVM, None, 0 * y, 0)]
    for kind, given, targets, epsilon in cases:
        data = X + 1 if kind is OneClassSVM else X  # about the origin, the optimum would be 0
        matrix = pairwise_kernels(data, metric=kernel["kernel"], **options)
        ours = kind(**kernel).fit(data, given, weights)
        theirs = getattr(libsvm, kind.__name__)(**kernel).fit(data, given, weights)
        objectives = [objective(model, matrix, targets, epsilon) for model in (ours, theirs)]
        assert_allclose(*objectives, rtol=1e-4)
        scores = ours.predict(data) if kind is SVR else ours.decision_function(data)
        rebuilt = matrix[:, ours.support_] @ ours.dual_coef_[0] + ours.intercept_
        assert_allclose(scores, rebuilt, atol=1e-9)
        assert_allclose(ours.intercept_, theirs.intercept_, atol=0.05, rtol=0.01)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_several_classes_are_laid_out_as_in_scikit_learn(kernel, vectors):
    X, y = vectors(240, classes=4)
    y = np.array(list("dacb"))[y]
    options = {"kernel": kernel, "tol": 1e-6, "class_weight": {"a": 2.0}}
    for shape in ("ovo", "ovr"):
        ours = SVC(**options, decision_function_shape=shape).fit(X, y)
        theirs = libsvm.SVC(**options, decision_function_shape=shape).fit(X, y)
        assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_array_equal(ours.support_, theirs.support_)
    assert_array_equal(ours.n_support_, theirs.n_support_)
    assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-2)
    if kernel == "linear":
        assert_allclose(ours.coef_, theirs.coef_, atol=1e-3)


@pytest.mark.parametrize("width", [12, 400, 10**7])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_sparse_vectors_give_the_dense_model(kernel, width, instruction_set, rng):
    used = rng.choice(width, min(width, 200), replace=False)
    dense = np.zeros((90, len(used)))
    dense[np.arange(90).repeat(6), rng.integers(len(used), size=540)] = rng.normal(size=540)
    rows, columns = dense.nonzero()
    X = sparse.csr_array((dense[rows, columns], (rows, used[columns])), shape=(90, width))
    y = dense.sum(axis=1) > 0
    options = {"kernel": kernel, "gamma": 0.2, "tol": 1e-8}
    expected = SVC(**options).fit(dense, y).decision_function(dense)
    assert_allclose(SVC(**options).fit(X, y).decision_function(X), expected, atol=1e-5)


def test_precomputed_and_callable_kernels(vectors):
    X, y = vectors()
    expected = SVC(gamma=0.1, tol=1e-7).fit(X[:150], y[:150]).decision_function(X[150:])
    matrix = rbf_kernel(X, gamma=0.1)
    model = SVC("precomputed", tol=1e-7).fit(matrix[:150, :150], y[:150])
    assert_allclose(model.decision_function(matrix[150:, :150]), expected, atol=1e-5)
    assert_allclose(
        SVC(rbf_kernel, tol=1e-7).fit(X[:150], y[:150]).decision_function(X[150:]),
        expected,
        atol=1e-5,
    )


@pytest.mark.parametrize(("offset", "gamma"), [(1e6, 0.1), (0, 30.0), (0, 1e-7)])
def test_awkward_scales_keep_their_digits(offset, gamma, vectors):
    X, y = vectors(1200)
    model = SVC(gamma=gamma).fit(X + offset, y)
    coefficients = all_coefficients(model, len(y))
    assert plain.largest_violation(rbf_kernel(X, gamma=gamma), 2 * y - 1, 1, coefficients) < 1.1e-3


def test_shrinking_reaches_the_same_optimum_in_a_hard_problem(vectors):
    X, y = vectors(2000)
    models = [SVC("linear", C=30, shrinking=on).fit(X, y) for on in (True, False)]
    assert models[0].n_iter_ != models[1].n_iter_
    for model in models:
        coefficients = all_coefficients(model, len(y))
        matrix = (X @ X.T).astype(np.float32).astype(float)
        assert plain.largest_violation(matrix, 2 * y - 1, 30, coefficients) < 1.1e-3


def test_warm_start_needs_fewer_steps(vectors):
    X, y = vectors(600)
    warm = SVC(C=1, warm_start=True).fit(X, y).set_params(C=0.9).fit(X, y)
    cold = SVC(C=0.9).fit(X, y)
    assert warm.n_iter_ < cold.n_iter_
    assert_allclose(warm.decision_function(X), cold.decision_function(X), atol=5e-3)
    other, labels = vectors(100, classes=3)
    assert_array_equal(
        warm.fit(other, labels).predict(other), cold.fit(other, labels).predict(other)
    )


@pytest.mark.parametrize(
    "kernel",
    [
        Spectrum(2),
        Spectrum(5, normalize=False),
        Mismatch(8, 1, both_strands=True),
        GappedKmer(9, 6, 3, kernel_type=4, H=10),
        GappedKmer(10, 6, 3, kernel_type=1, both_strands=False),
    ],
    ids=repr,
)
def test_gradients_meet_smos_stopping_rule(kernel, instruction_set, planted, rng):
    X, y = planted(120)
    weights, matrix = rng.uniform(0, 2, len(y)).round(1), kernel(X)
    models = [SVC(kernel, solver=name).fit(X, y, weights) for name in ("smo", "gradient")]
    for model in models:
        coefficients = all_coefficients(model, len(y))
        assert plain.largest_violation(matrix, 2 * y - 1, weights, coefficients) < 1.01e-3
        assert abs(coefficients.sum()) < 1e-9
    assert_allclose(*(objective(model, matrix, 2 * y - 1) for model in models), rtol=1e-4)


@pytest.mark.parametrize("kind", [SVC, SVR, OneClassSVM])
def test_every_estimator_takes_either_solver(kind, planted):
    X, y = planted(90)
    y = y + np.arange(90) % 3 // 2  # three classes
    models = [kind(Mismatch(6, 1), solver=name, tol=1e-6).fit(X, y) for name in ("smo", "gradient")]
    scores = [getattr(model, "decision_function", model.predict)(X[:30]) for model in models]
    assert_allclose(*scores, atol=1e-4)


@pytest.mark.parametrize(
    "kernel",
    [
        Spectrum(14),
        Mismatch(3, 1, alphabet="protein"),
        GappedKmer(8, 5, 3, kernel_type=3),
        Normalized(2 * Spectrum(3, normalize=False) + WeightedDegree(3) * Spectrum(2)),
    ],
    ids=repr,
)
def test_string_kernels_give_libsvms_model_of_their_gram(kernel, planted):
    (X, y), (others, _) = planted(80), planted(300)
    theirs = libsvm.SVC(kernel="precomputed", tol=1e-7).fit(kernel(X), y)
    expected = theirs.decision_function(kernel(others, X))
    for cache_size in (None, 0.001):
        model = SVC(kernel, tol=1e-7, cache_size=cache_size).fit(X, y)
        assert_allclose(model.decision_function(others), expected, atol=1e-5)
        assert_allclose(model.decision_function(others[:1]), expected[:1], atol=1e-5)


def test_gradients_are_refused_where_they_do_not_apply(planted, vectors):
    for kernel, examples in ((WeightedDegree(), planted()), ("rbf", vectors())):
        with pytest.raises(ValueError, match="needs a linear Spectrum"):
            SVC(kernel, solver="gradient").fit(*examples)


def test_overflow_is_an_error(vectors):
    X, y = vectors()
    with pytest.raises(ValueError, match="too large"):
        SVC("poly", gamma=1e9, degree=9).fit(X, y)


def known_differences(estimator):
    # gamma="scale" and the tolerance make a weight of 2 differ from a repeated row, as they do in
    # scikit-learn's own SVMs, which are excused these two checks as well.
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(names, "as in scikit-learn")


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [SVC(), SVC(probability=True), SVC("precomputed"), SVR(), OneClassSVM()],
    expected_failed_checks=known_differences,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
