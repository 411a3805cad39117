import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import svm as libsvm
from sklearn.base import clone

from genoml_fast.errors import InputError
from genoml_fast.evaluation import Search, compare
from genoml_fast.integration import MultipleKernelSVC
from genoml_fast.integration.weights import alignment_score, rescaling

Y = np.arange(240) % 3 == 0


@pytest.fixture
def kernels(rng):
    """A strong source, a weaker one, nearly diagonal noise, the identity and a constant."""
    shifts_and_widths = (1, 6), (0.4, 6), (0, 1000)
    points = [rng.normal(size=(240, width)) + by * Y[:, None] for by, width in shifts_and_widths]
    return [*(own @ own.T for own in points), np.eye(240), np.ones((240, 240))]


def test_alignment_against_the_plain_version(kernels):
    centring, labels = np.eye(240) - 1 / 240, (Y - Y.mean()) / Y.std()
    centred = centring @ kernels[1] @ centring
    np.fill_diagonal(centred, 0)
    expected = labels @ centred @ labels / np.sqrt(2 * (centred**2).sum())
    assert alignment_score(kernels[1], 2.0 * Y - 1) == pytest.approx(expected)


def test_alignment_is_standard_under_shuffling(kernels, rng):
    scores = [alignment_score(kernels[2], rng.permutation(2.0 * Y - 1)) for _ in range(400)]
    assert (np.mean(scores), np.std(scores)) == pytest.approx((0, 1), abs=0.2)


def test_rescaling_favours_the_part_that_predicts(rng):
    parts = rng.normal(size=(240, 2)) + np.outer(Y, [2, 0])
    useful, useless = rescaling(parts, 2.0 * Y - 1, shrinkage=0)
    assert useless < useful / 4
    assert np.ptp(rescaling(parts, 2.0 * Y - 1, shrinkage=1e5)) < 0.01


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_it_is_the_svm_of_its_weights(kernels, class_weight):
    known, new = [own[:200, :200] for own in kernels], [own[200:, :200] for own in kernels]
    model = MultipleKernelSVC(2, class_weight=class_weight, tol=1e-6).fit(known, Y[:200])
    assert model.weights_.sum() == pytest.approx(1)
    assert model.weights_[0] > model.weights_[1] > 0.1 > model.weights_[2:].sum()
    total = np.tensordot(model.weights_ / model.scales_, kernels, 1)
    judge = libsvm.SVC(kernel="precomputed", C=2, class_weight=class_weight, tol=1e-6)
    expected = judge.fit(total[:200, :200], Y[:200]).decision_function(total[200:, :200])
    assert model.decision_function(new) == pytest.approx(expected, abs=1e-3)


def test_neither_scale_nor_layout_matters(kernels):
    model = MultipleKernelSVC().fit(kernels, Y)
    for X in [1024 * kernels[0], *kernels[1:]], np.stack(kernels), np.dstack(kernels):
        other = pickle.loads(pickle.dumps(clone(model).fit(X, np.where(Y, "yes", "no"))))
        assert other.weights_ == pytest.approx(model.weights_)
        assert ((other.predict(X) == "yes") == model.predict(kernels)).all()


def test_in_compare(kernels):
    models = {"fixed": MultipleKernelSVC(), "tuned": Search(MultipleKernelSVC(), {"C": [0.1, 1]})}
    result = compare(models, np.dstack(kernels), Y, cv=3, groups=np.arange(240) // 2)
    assert min(result.value("auroc", name) for name in models) > 0.9


def test_bad_kernels(kernels):
    first, frame = kernels[0], pd.DataFrame(kernels[0])
    for X, y, message in [
        (first, Y, "list of Gram matrices"),
        ([first, first[1:, 1:]], Y, "one shape"),
        ([first[1:]], Y, "square"),
        ([first, first * np.nan], Y, "kernel 1 has missing"),
        ([first[::-1]], Y, "symmetric"),
        ([-first], Y, "negative"),
        ([frame, frame.iloc[::-1, ::-1]], Y, "another order"),
        ([first], Y[1:], "240 samples"),
        ([first], np.arange(240) % 3, "two classes"),
    ]:
        with pytest.raises(InputError, match=message):
            MultipleKernelSVC().fit(X, y)
    with pytest.raises(InputError, match="expected 5 kernels"):
        MultipleKernelSVC().fit(kernels, Y).predict(kernels[:2])
