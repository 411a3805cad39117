"""Against R 4.2.2 with limma 3.54.1, class 7.3-21 and pamr 1.57, and Morgan's lab."""

from dataclasses import replace

import numpy as np
import plain
import polars as pl
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from genoml_fast.evaluation import Search, compare
from genoml_fast.expression import (
    LVQ,
    SelectModeratedT,
    ShrunkenCentroids,
    classify,
    moderated_t,
    read_expression,
)

FIRST_FIFTY = [(range(50), range(50, 79))]


@pytest.fixture
def table(data):
    def read(name):
        text = dict.fromkeys(["sample", "start"], pl.String)
        path = data / f"expression/{name}.tsv.gz"
        columns = pl.read_csv(path, separator="\t", infer_schema=False).columns
        types = {name: own for name, own in text.items() if name in columns}
        return pl.read_csv(path, separator="\t", schema_overrides=types, null_values="NA")

    return read


def honest(k=500):
    return make_pipeline(SelectModeratedT(k), KNeighborsClassifier(1))


def test_limma_on_all(lab, table):
    found, expected = moderated_t(lab, "mol.biol"), table("all_limma")
    assert found["gene"].equals(expected["probe"])
    for ours, theirs in {
        "log_fc": "logFC",
        "t": "t",
        "pvalue": "p",
        "qvalue": "adj_p",
        "B": "B",
    }.items():
        np.testing.assert_allclose(found[ours], expected[theirs], rtol=1e-5, atol=1e-14)
    np.testing.assert_allclose(
        SelectModeratedT().fit(lab, lab.labels("mol.biol")).pvalues_, expected["p"], rtol=1e-5
    )


@pytest.fixture
def gappy():
    rng = np.random.RandomState(6)
    X = rng.normal(size=(12, 300)) * np.sqrt(1 / rng.gamma(3, 1, 300))
    X[6:, :10] += 2
    return np.where(rng.rand(12, 300) < 0.08, np.nan, X)


def test_limma_with_gaps_and_covariates(gappy):
    # eBayes(lmFit(X, model.matrix(~y + age + batch))), second coefficient
    expected = [
        [2.302896007, 7.986843682, 2.93400409e-06, 0.000533239247, 5.018604442],
        [1.823434205, 4.857559190, 3.49608838e-04, 0.016916342855, 0.308755039],
        [0.970903699, 1.914706920, 7.69569191e-02, 0.736411032738, -4.995879099],
        [0.244665813, 0.524817417, 6.08890008e-01, 0.946943271495, -6.128664425],
        [-0.396550287, -1.334265425, 2.04182153e-01, 0.946943271495, -5.823109166],
    ]
    y, batch = np.arange(12) // 6, np.arange(12) % 3
    age = [31, 45, 52, 38, 60, 47, 55, 29, 41, 63, 36, 50]
    design = np.c_[y == 0, y == 1, age, batch == 1, batch == 2]
    for found in (
        moderated_t(gappy, y, covariates={"age": age}, factors={"batch": batch}),
        moderated_t(gappy, design, contrast=[-1, 1, 0, 0, 0]),
    ):
        np.testing.assert_allclose(
            found.drop("gene", "mean")[[0, 1, 2, 49, 299]], expected, rtol=1e-6
        )


def test_limma_f(gappy):
    # eBayes(contrasts.fit(lmFit(X, model.matrix(~class)), coefficients = 2:3))
    expected = [
        [3.800079546, 0.0427845857],
        [0.311037381, 0.7366873216],
        [1.040937832, 0.3741581124],
    ]
    found = moderated_t(gappy[:, ~np.isnan(gappy).any(axis=0)], np.arange(12) // 4)
    np.testing.assert_allclose(found["F", "pvalue"][:3], expected, rtol=1e-6)


def test_the_lab_as_printed(lab):
    y = lab.labels("mol.biol")
    leaked = SelectModeratedT(500).fit_transform(lab, y)
    for cv, expected in ((FIRST_FIFTY, [[12, 0], [4, 13]]), ("loo", [[35, 2], [5, 37]])):
        assert compare(KNeighborsClassifier(1), leaked, y, cv=cv).confusion().tolist() == expected


def test_the_lab_without_its_leak(lab, table):
    y, expected = lab.labels("mol.biol"), table("all_lab_predictions")
    assert compare(honest(), lab, y, cv=FIRST_FIFTY).confusion().tolist() == [[12, 0], [3, 14]]
    result = compare(honest(), lab, y, cv="loo")
    assert result.confusion().trace() == 70
    assert (
        result.predictions()["sample", "predicted"].rows()
        == expected["sample", "loo_honest"].rows()
    )


def test_nested_search_as_in_r(lab):
    grid = [
        {"selectmoderatedt__k": [k], "kneighborsclassifier__n_neighbors": [1, 3, 5]}
        for k in (10, 50, 100, 500)
    ]
    result = compare(
        Search(honest(), grid, cv=plain.ByRank(5)), lab, lab.labels("mol.biol"), cv=plain.ByRank(10)
    )
    assert result.confusion().trace() == 71


def test_shuffled_labels_score_a_half(lab, table):
    shuffles = table("all_permuted_labels").drop("sample")
    right = [compare(honest(), lab, y, cv="loo").confusion().trace() for y in shuffles[:, :3]]
    assert right == [39, 43, 42]
    assert np.mean(
        [compare(honest(), lab, y).value("accuracy") for y in shuffles]
    ) == pytest.approx(0.5, abs=0.03)


@pytest.mark.slow
def test_classify_scores_a_half_on_shuffled_labels(lab, table):
    accuracies = []
    for y in table("all_permuted_labels").drop("sample"):
        shuffled = replace(lab, notes={"y": y.to_list()})
        accuracies.append(classify(shuffled, "y").comparison.value("accuracy"))
    assert np.mean(accuracies) == pytest.approx(0.5, abs=0.03)


def test_pamr(data, table):
    golub = read_expression(
        data / "expression/golub_expression.tsv.gz", data / "expression/golub_samples.tsv.gz"
    )
    train, expected = golub.where("split", "train"), table("golub_nsc")
    test, thresholds = golub.take_samples(expected["sample"]), [0, 1, 2, 3, 4, 4.06, 5]
    for threshold in thresholds:
        model = ShrunkenCentroids(threshold).fit(train, train.labels("label"))
        np.testing.assert_allclose(
            model.predict_proba(test)[:, 1],
            expected[f"p_AML_delta{threshold}"],
            rtol=1e-6,
            atol=1e-200,
        )
    path = model.path(test, test.labels("label"), thresholds)
    assert path["genes"].to_list() == [7129, 1830, 476, 142, 41, 39, 21]
    assert path["errors"].to_list() == [4, 1, 1, 1, 2, 2, 2]
    assert model.offset_ == pytest.approx(174.0259)


@pytest.mark.parametrize("method", ["lvq1", "olvq1", "lvq2", "lvq3"])
def test_lvq_codebooks(method, lab, table):
    expected = table("all_lvq").filter(method=method)
    starts = [lab.sample_names.index(name) for name in expected["start"]]
    model = LVQ(method, init=starts, n_steps=790, shuffle=False)
    model.fit(lab.take_genes(expected.columns[3:]), lab.labels("mol.biol"))
    np.testing.assert_allclose(model.codes_, expected[:, 3:], rtol=1e-8)
