import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import genoml_fast as gf
from genoml_fast._expression import class_moments
from genoml_fast.errors import InputWarning
from genoml_fast.expression import (
    LVQ,
    GeneFilter,
    SelectModeratedT,
    ShrunkenCentroids,
    classify_distributions,
    moderated_t,
)


@parametrize_with_checks(
    [LVQ(), LVQ("lvq3"), GeneFilter(), SelectModeratedT(2), ShrunkenCentroids(0.1)]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_class_moments(rng):
    X, labels = 1e8 + rng.normal(size=(40, 9)), rng.permutation(40) % 3
    X[:, 4:][rng.random((40, 5)) < 0.3] = np.nan
    for label, (counts, means, squares) in enumerate(
        zip(*class_moments(X, labels, 3), strict=True)
    ):
        own = X[labels == label]
        assert (counts == (~np.isnan(own)).sum(axis=0)).all()
        np.testing.assert_allclose(means, np.nanmean(own, axis=0), rtol=1e-14)
        np.testing.assert_allclose(squares, counts * np.nanvar(own, axis=0), rtol=1e-9)


@pytest.mark.parametrize("column", ["status", "kind"])
def test_the_selector_agrees_with_the_table(column, study, rng):
    study.X[rng.random(study.shape) < 0.1] = np.nan
    study.X[:, 20], study.X[:, 21], study.X[::3, 22], study.X[2::3, 22] = (
        0.1,
        np.nan,
        np.nan,
        np.nan,
    )
    with pytest.warns(InputWarning) as caught:
        pvalues = moderated_t(study, column)["pvalue"].to_numpy()
    assert [str(own.message).split(": ")[1] for own in caught] == ["'g21', 'g22'", "'g20'"]
    selector = SelectModeratedT(12).fit(study, study.labels(column))
    np.testing.assert_allclose(selector.pvalues_, pvalues, rtol=1e-7)
    assert set(selector.get_support(indices=True)) == set(pvalues.argsort()[:12])


def test_constant_genes_change_nothing_for_the_others(study):
    y = study.labels("status")
    with pytest.warns(InputWarning, match="200 of the genes are constant.*'80'"):
        found = moderated_t(np.c_[study.X, np.full((30, 200), 0.1)], y).drop("gene")
    np.testing.assert_allclose(found[:80], moderated_t(study.X, y).drop("gene"))
    assert found["log_fc", "t", "pvalue", "qvalue"].row(80) == (0, 0, 1, 1)


def test_a_gene_that_is_constant_only_within_classes_is_the_best(study):
    y = study.labels("status")
    study.X[:, 40] = 50 * (y == "case")
    assert moderated_t(study, y)["pvalue"].arg_min() == 40
    assert SelectModeratedT(1).fit(study, y).get_support(indices=True) == [40]


def test_ways_to_state_the_model(study):
    study.notes["dose"] = [str(at**2) for at in range(30)]
    dose, is_case = np.arange(30.0) ** 2, study.labels("status") == "case"
    slope = moderated_t(study, "dose", slope=True)["log_fc"]
    np.testing.assert_allclose(slope, np.polyfit(dose, study.X, 1)[0])
    frame = pd.DataFrame({"one": 1, "case": is_case, "dose": dose}, study.sample_names)[::-1]
    expected = moderated_t(study, "status", reference="control", covariates=["dose"])
    assert expected["log_fc"][0] > 2
    np.testing.assert_allclose(moderated_t(study, frame, contrast="case")["B"], expected["B"])
    with pytest.raises(gf.InputError, match="slope"):
        moderated_t(study, "dose")
    with pytest.raises(gf.InputError, match="'patient' is constant, or confounded"):
        moderated_t(study, "status", factors="patient")
    with pytest.warns(InputWarning, match="class 'True' has one sample"):
        moderated_t(study, np.arange(30) == 4)


def test_ranks_survive_p_values_that_underflow(rng):
    y = np.arange(2000) % 2
    X = rng.normal(size=(2000, 8)) + np.arange(3, 11) * y[:, None]
    X[0, 0] = np.nan
    assert SelectModeratedT(2).fit(X, y).get_support(indices=True).tolist() == [6, 7]


def test_estimators_go_by_the_names_of_genes_and_samples(study):
    y = pd.Series(study.labels("status"), study.sample_names)
    assert set(SelectModeratedT(5).fit(study, y).get_feature_names_out()) == set(study.genes[:5])
    pipeline = make_pipeline(GeneFilter(), GaussianNB())
    for model in (ShrunkenCentroids(), LVQ(), pipeline, gf.evaluation.Search(GaussianNB())):
        assert model.fit(study, y).score(study, y if model is pipeline else y[::-1]) > 0.9
        with pytest.raises(gf.InputError, match="in their order"):
            model.predict(study.take_genes(study.genes[::-1]))
    assert gf.evaluation.compare(pipeline, study, "status", groups="patient").value("auroc") > 0.9


def test_linear_values_are_not_tested_in_silence(study):
    with pytest.warns(InputWarning, match="logarithms"):
        moderated_t(2**study.X, study.labels("status"))


def test_gene_filter():
    X = np.array([[1, 9, 9, 0, 7], [1, 9, 1, 5, np.nan], [1, 9, 1, 6, 3], [2, 9, 1, 9, 7]])
    for settings, kept in (
        ({}, [0, 2, 3, 4]),
        ({"level": 4, "share": 0.5}, [3, 4]),
        ({"variance": 10}, [2, 3]),
        ({"level": 4, "share": 0.5, "most_variable": 1}, [3]),
    ):
        assert GeneFilter(**settings).fit(X).get_support(indices=True).tolist() == kept
    with pytest.raises(gf.InputError, match="the largest value is 9"):
        GeneFilter(level=100).fit(X)


def test_centroids_choose_their_threshold(study):
    model = ShrunkenCentroids().fit(study, study.labels("kind"))
    assert 2 <= model.get_support()[:10].sum() == model.get_support().sum()
    assert model.path().filter(threshold=model.threshold_)["cv_errors"].item() == 0


@pytest.mark.parametrize("method", ["lvq1", "olvq1", "lvq2", "lvq3"])
def test_lvq_learns_what_is_not_linear(method, rng):
    corners = rng.integers(2, size=(600, 2))
    X, y = 5 * corners + rng.normal(size=(600, 2)), corners[:, 0] ^ corners[:, 1]
    assert LVQ(method, n_codes=24).fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.9


@pytest.mark.parametrize("method", ["knn", "ks"])
def test_distributions_are_recognised(method, rng):
    size = 1500, 20
    mixture = rng.normal(size=size) + 4 * (rng.random(size) < 0.25)
    shapes = {
        "normal": rng.normal(5, 3, size),
        "t3": rng.standard_t(3, size),
        "lognormal": rng.lognormal(size=size),
        "chi2": rng.chisquare(1, size),
        "beta_left": rng.beta(8, 2, size),
        "beta_right": rng.beta(2, 8, size),
        "uniform": rng.random(size),
        "mixture_high": mixture,
        "mixture_low": -mixture,
        "constant": np.ones(size),
        "missing": np.full(size, np.nan),
    }
    if method == "ks":
        del shapes["chi2"]  # its density has a pole, where the least shift fails the test
    found = classify_distributions(np.hstack(list(shapes.values())), method)["distribution"]
    is_right = found.to_numpy().reshape(-1, 20) == np.array(list(shapes))[:, None]
    assert is_right.mean(axis=1).min() >= 0.7
    if method == "ks":
        twins = rng.normal(size=(1500, 1)) + 30 * (np.arange(1500)[:, None] % 2)
        assert classify_distributions(twins, method)["distribution"][0] == "outlier"
