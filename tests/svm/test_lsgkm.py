"""Against LS-GKM's and gkmexplain's saved output."""

import gzip

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

import genoml_fast as gf
from genoml_fast.kernels import GappedKmer, Spectrum
from genoml_fast.svm import SVC, SVR, read_lsgkm

MODELS = {
    **{f"t{kind}": SVC(GappedKmer(kernel_type=kind)) for kind in (0, 1, 2, 4)},
    **{f"t{kind}": SVC(GappedKmer(kernel_type=kind, gamma=2), C=10) for kind in (3, 5)},
    "t2_l10k6": SVC(GappedKmer(10, 6)),
    "t2_norc": SVC(GappedKmer(both_strands=False)),
    "t2_w3": SVC(GappedKmer(), class_weight={1: 3}),
}
HABITS = ("edge_N20", "edge_2500")


@pytest.fixture(scope="module")
def folder(data):
    return data / "sequences/lsgkm_reference"


@pytest.fixture(scope="module")
def expected(folder):
    return pl.read_csv(folder / "decision_values.tsv", separator="\t")


@pytest.fixture(scope="module")
def usual(folder):
    """The test records that do not show LS-GKM's habits, and their rows."""
    records = gf.read_sequences(folder / "test.fa.gz")
    rows = [row for row, name in enumerate(records.names) if name not in HABITS]
    return [records[row] for row in rows], rows


@pytest.mark.parametrize("name", MODELS)
def test_loaded_models_score_alike(name, instruction_set, folder, expected, usual):
    path = folder / f"{name}.model.txt.gz"
    scores = read_lsgkm(path, compatible=True).decision_function(folder / "test.fa.gz")
    assert_allclose(scores, expected[name], atol=1e-5, rtol=0)
    assert_allclose(read_lsgkm(path).decision_function(usual[0]), scores[usual[1]], atol=1e-12)


@pytest.mark.parametrize("name", MODELS)
def test_trained_models_score_alike(name, labelled, expected, usual):
    for solver in ("smo", "gradient")[: 1 + (name not in ("t3", "t5"))]:
        model = MODELS[name].set_params(solver=solver).fit(*labelled("lsgkm_reference/train"))
        assert_allclose(
            model.decision_function(usual[0]), expected[name][usual[1]], atol=2e-3, rtol=0
        )


def test_nanog(data, labelled):
    X, y = labelled("nanog_test")
    published = np.loadtxt(data / "sequences/nanog_lsgkm_t2.scores.tsv", usecols=1)
    loaded = read_lsgkm(data / "sequences/nanog_lsgkm_t2.model.txt.gz")
    assert_allclose(loaded.decision_function(X[:201]), published, atol=1e-5, rtol=0)
    model = SVC(GappedKmer()).fit(*labelled("nanog_train"))
    assert model.n_iter_ < 200  # products, so the Gram matrix was never made
    assert_allclose(model.decision_function(X[:201]), published, atol=2e-3, rtol=0)
    assert round(roc_auc_score(y, model.decision_function(X)), 4) == 0.8306


@pytest.mark.parametrize("name", ["t2", "t3"])
def test_explanations_are_gkmexplains(name, instruction_set, folder, usual):
    found = read_lsgkm(folder / f"{name}.model.txt.gz").explain(usual[0][:3])
    for mode, values in enumerate([found.importance, found.hypothetical]):
        with gzip.open(folder / f"{name}.explain_mode{mode}.txt.gz", "rt") as lines:
            for own, line in zip(values, lines, strict=True):
                rows = np.array([row.split(",") for row in line.split()[2].split(";")], float)
                assert_allclose(own.T[: len(rows)], rows, atol=2e-7, rtol=1e-5)


@pytest.mark.parametrize("name", MODELS)
def test_written_models_have_lsgkms_header(name, folder, tmp_path):
    def fields(path):
        with gzip.open(path, "rt") as lines:
            rows = [line.split() for line in lines if line != "norc 0\n"]
        return [
            [float(text) if text[-1].isdigit() else text.upper() for text in row] for row in rows
        ]

    original = folder / f"{name}.model.txt.gz"
    read_lsgkm(original).write_lsgkm(tmp_path / "model.txt.gz")
    assert fields(tmp_path / "model.txt.gz") == fields(original)


@pytest.mark.parametrize("kind", [SVC, SVR])
def test_round_trip(kind, planted, tmp_path):
    X, y = planted()
    model = kind(GappedKmer(8, 5, 3, kernel_type=6, gamma=0.5)).fit(X, y)
    model.write_lsgkm(tmp_path / "model.txt")
    read = read_lsgkm(tmp_path / "model.txt")
    assert type(read) is kind
    assert_array_equal(read.dual_coef_, model.dual_coef_)
    assert_array_equal(read._scores(X), model._scores(X))


@pytest.mark.filterwarnings("ignore::genoml_fast.errors.InputWarning")
def test_what_lsgkm_would_misread_is_not_written(planted, tmp_path):
    X, y = planted()
    with pytest.raises(gf.InputError, match="GappedKmer"):
        SVC(Spectrum()).fit(X, y).write_lsgkm(tmp_path / "model.txt")
    with pytest.raises(gf.InputError, match="score differently"):
        SVC(GappedKmer()).fit([own + "N" for own in X], y).write_lsgkm(tmp_path / "model.txt")
    assert not list(tmp_path.iterdir())


MODEL = """svm_type c_svc
kernel_type gkm_esttrunc
L 6
k 4
d 2
nr_class 2
total_sv 2
rho 0.25
label 1 -1
nr_sv 1 1
SV
1 ACGTTGCAAC
-1 GGGGNGGGTT
"""


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace(" ", "\t"),
        str.lower,
        lambda text: "My model\n" + text.replace("N", "A"),
    ],
)
def test_model_files_as_saved(change, write):
    scores = [
        read_lsgkm(write("model.txt", text)).decision_function(["ACGTTGGGAGGG"])
        for text in (MODEL, change(MODEL))
    ]
    assert scores[0] == scores[1] != -0.25


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-1 GGGGNGGGTT\n", "", "promises 2 support vectors, but there are 1"),
        ("GGGTT\n", "GGG", "truncated"),
        ("rho 0.25", "rho nan", "line 8: rho cannot be 'nan'"),
        ("rho 0.25\n", "", "lacks rho"),
        ("gkm_esttrunc", "rbf", "kernel_type cannot be 'rbf'"),
        ("d 2", "d 3", "d, with l = 6"),
        ("1 ACGTTGCAAC", "1 ACG", "line 12: expected at least 6 bases"),
        ("nr_class 2", "nr_class 3", "two classes"),
        (MODEL, ">name\nACGT\n", "expected an LS-GKM model"),
    ],
)
def test_damaged_model_files(old, new, message, write):
    with pytest.raises(gf.FormatError, match=message):
        read_lsgkm(write("model.txt", MODEL.replace(old, new)))
