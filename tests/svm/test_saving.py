import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import genoml_fast as gf
from genoml_fast.kernels import GappedKmer, LocalAlignment, Normalized, Spectrum, WeightedDegree
from genoml_fast.svm import SVC, SVR, OneClassSVM

RELEASED = Path(__file__).parent / "released"


def cases(planted, rng):
    X, y = planted(30, 20)
    vectors = rng.normal(size=(30, 40)) * (rng.random((30, 40)) < 0.08)
    names = pd.Series(list("abc") * 10, dtype=object)
    combined = Normalized(Spectrum(np.int64(3)) + 0.5 * WeightedDegree(2))
    return [
        (SVC(GappedKmer(8, 5, 3), class_weight={1: 2}, probability=True), X, y),
        (SVC(combined, class_weight="balanced", probability=True), X, names),
        (SVR(LocalAlignment(alphabet="dna", scores=np.eye(4) - 0.5)), X, y),
        (SVR(Spectrum(3), epsilon=9), X, y),
        (OneClassSVM(nu=0.2), pd.DataFrame(vectors).add_prefix("gene"), None),
        (SVC("poly", degree=2), sparse.csr_matrix(vectors), y == 1),
        (SVC("precomputed"), vectors @ vectors.T, names),
    ]


def outputs(model, X):
    methods = ("predict", "decision_function", "predict_proba")
    return [getattr(model, name)(X) for name in methods if hasattr(model, name)]


def test_models_come_back_whole(planted, rng, tmp_path):
    for model, X, y in cases(planted, rng):
        expected = outputs(model.fit(X, y), X)
        model.save(tmp_path / "model")
        for copy in (gf.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
            assert type(copy) is type(model)
            assert copy.kernel == model.kernel
            assert vars(copy).keys() == vars(model).keys()
            assert_array_equal(copy.support_, model.support_)
            for found, wanted in zip(outputs(copy, X), expected, strict=True):
                assert_array_equal(found, wanted)
            assert_array_equal(copy.fit(X, y).dual_coef_, model.dual_coef_)


def test_format_1_still_opens():
    model = gf.load(RELEASED / "format_1.model")
    assert model.kernel == GappedKmer(6, 4, 2)
    assert model.classes_.tolist() == ["bound", "free"]
    assert_allclose(
        model.decision_function(["TTGACTCAGG", "CCCCGGGGAA"]), [-0.804569, 0.434779], atol=1e-6
    )


def test_damage_anywhere_is_reported(write):
    content = (RELEASED / "format_1.model").read_bytes()
    expected = gf.load(RELEASED / "format_1.model").decision_function(["TTGACTCAGG"])
    for at in range(0, len(content), 7):
        with pytest.raises(gf.FormatError):
            gf.load(write("cut", content[:at]))
        flipped = write("flipped", content[:at] + bytes([content[at] ^ 4]) + content[at + 1 :])
        try:
            model = gf.load(flipped)
        except gf.FormatError:
            continue
        assert model.decision_function(["TTGACTCAGG"]) == expected


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    description = np.frombuffer(json.dumps({"format": 2, "kind": "svm"}).encode(), np.uint8)
    np.savez(tmp_path / "later.npz", description=description)
    with pytest.raises(gf.FormatError, match="format 2; upgrade"):
        gf.load(tmp_path / "later.npz")


def test_a_kernel_function_is_not_saved(tmp_path):
    with pytest.raises(gf.InputError, match="holds no code"):
        SVC(lambda a, b: a @ b.T).fit(np.eye(2), [0, 1]).save(tmp_path / "model")
