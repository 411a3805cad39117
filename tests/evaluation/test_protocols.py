import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn import svm
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, ParameterGrid, StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import genoml_fast as gf
from genoml_fast.evaluation import Search, Subsampled, compare, split
from genoml_fast.expression import GeneFilter, SelectModeratedT, ShrunkenCentroids
from genoml_fast.kernels import Spectrum
from genoml_fast.preprocessing import KNNImputer
from genoml_fast.svm import SVC

FOLDS = StratifiedKFold(4)


@pytest.fixture
def study(rng):
    y = np.arange(48) % 2
    X = rng.normal(size=(48, 60))
    X[:, [3, 7]] += 1.5 * y[:, None]
    return X, y


class Spy(ClassifierMixin, BaseEstimator):
    """Fails if it is tested on a value of the first feature that it was trained on."""

    def __init__(self, setting=0):
        self.setting = setting

    def fit(self, X, y):
        self.seen_, self.classes_ = X[:, 0], np.unique(y)
        return self

    def predict(self, X):
        is_apparent = np.array_equal(X[:, 0], self.seen_)
        assert is_apparent or not np.isin(X[:, 0], self.seen_).any()
        return self.classes_[np.zeros(len(X), int)]

    def predict_proba(self, X):
        return np.full((len(X), 2), 0.5)


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("cv", [None, 3, "loo", "bootstrap"])
@pytest.mark.parametrize("wrap", [lambda own: own, lambda own: make_pipeline("passthrough", own)])
def test_no_fold_inner_or_outer_tests_what_it_trained_on(cv, copies, wrap):
    patients = np.arange(24).repeat(copies)
    result = compare(
        wrap(Search(Spy(), {"setting": [0, 1]})),
        patients[:, None],
        patients % 2,
        cv=cv,
        groups=patients if copies > 1 else None,
        repeats=3 if cv in (3, "bootstrap") else None,
        permutations=2,
    )
    assert result.value("balanced_accuracy") == 0.5
    assert result.metrics["pvalue"][2:].min() == 1  # accuracy depends on who is out of the bag


@pytest.mark.parametrize(
    "grid",
    [
        {"select__k": [2, 10, "all"], "model__n_neighbors": [1, 3, 4]},
        {"select__k": [2, 30], "model__weights": ["uniform", "distance"], "model__p": [1, 2]},
        {
            "select": [SelectKBest(), "passthrough"],
            "model": [svm.SVC(kernel="linear", tol=1e-9)],
            "model__C": [0.01, 1],
        },
        {"select__k": [3, 40], "model": [SVC("linear", tol=1e-9), SVC()], "model__C": [0.01, 1]},
        [
            {"select": [PCA(2), PCA(9)], "model": [GaussianNB()]},
            {"scale__copy": [False], "select__k": [1, 5]},
        ],
        {"memory": [None], "select__k": [2, 9]},
    ],
)
@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame])
def test_shared_work_gives_what_separate_fits_give(grid, kind, study):
    X, y = kind(study[0]), study[1]
    steps = {
        "scale": StandardScaler(),
        "select": SelectModeratedT(),
        "model": KNeighborsClassifier(),
    }
    pipeline = Pipeline(list(steps.items()))
    search = Search(pipeline, grid, cv=FOLDS).fit(X.copy(), y)
    expected = [
        np.mean(
            cross_val_predict(clone(pipeline).set_params(**clone(own, safe=False)), X, y, cv=FOLDS)
            == y
        )
        for own in ParameterGrid(grid)
    ]
    assert search.results_["accuracy"].to_list() == pytest.approx(expected)
    assert search.best_params_ == list(ParameterGrid(grid))[np.argmax(expected)]
    assert (pickle.loads(pickle.dumps(search)).predict(X.copy()) == search.predict(X)).all()


def test_search_for_a_regression(study):
    X, _ = study
    search = Search(Ridge(), {"alpha": [1e6, 1e-3]}).fit(X[:, :3], X[:, 0])
    assert search.best_params_ == {"alpha": 1e-3}
    assert search.score(X[:, :3], X[:, 0]) > 0.99


@pytest.mark.parametrize("positive", [0, 1])
def test_thresholds_are_learned(positive, rng):
    is_rare = rng.random(8000) < 0.1
    X, y = rng.normal(size=(8000, 1)) + 2 * is_rare[:, None], (is_rare == positive).astype(int)
    models = {
        str(own): Search(LogisticRegression(), threshold=own)
        for own in (None, "balanced_accuracy", 0.9)
    }
    result = compare(models, X, y, cv=3, positive=positive)
    assert result.value("balanced_accuracy", "None") < 0.76
    assert result.value("balanced_accuracy", "balanced_accuracy") == pytest.approx(0.84, abs=0.02)
    assert result.value("precision", "0.9") == pytest.approx(0.9, abs=0.05)
    assert result.folds["settings"][-1].startswith("threshold=")


@pytest.mark.parametrize(
    "model", [LogisticRegression(), make_pipeline(StandardScaler(), LogisticRegression())]
)
@pytest.mark.parametrize("by", ["odds", "weights"])
def test_subsampling_keeps_probabilities_true(by, model, rng):
    y = rng.random(40_000) < 0.01
    X = rng.normal(size=(40_000, 1)) + 2 * y[:, None]
    fitted = Subsampled(model, 2000, by=by).fit(X, y)
    assert fitted.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.15)
    rows = y | (np.arange(len(y)) < 1000)
    told = Subsampled(model, prevalence=0.01, by=by).fit(X[rows], y[rows])
    assert told.predict_proba(X)[:, 1].mean() == pytest.approx(0.01, rel=0.2)


def test_subsampling_weights_an_svm(rng):
    y = rng.random(4000) < 0.05
    X = rng.normal(size=(4000, 1)) + 3 * y[:, None]
    result = compare(Subsampled(SVC("linear"), 300), X, y, cv=3)
    assert result.value("precision") > 0.7 < result.value("auprc")


@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    "last", [[SelectModeratedT(5), LogisticRegression()], [ShrunkenCentroids(n_genes=5)]]
)
def test_importance_and_selection_find_the_planted_genes(kind, last, study, rng):
    X, y = study
    X[:, 0], X[:, 1], X[rng.random(X.shape) < 0.02] = np.nan, 5, np.nan
    model = make_pipeline(KNNImputer(), GeneFilter(), StandardScaler(), *last)
    table = compare(model, kind(X), y, cv=4, importance=True).features()
    assert table["selected"].sum() == 5
    assert table["selected"][[3, 7]].to_list() == [1, 1]
    assert set(table["importance"].arg_sort()[-2:]) == {3, 7}


def test_importance_without_selection_by_leave_one_out(study):
    X = pd.DataFrame(study[0][:, 2:5], columns=list("abc"))
    table = compare(GaussianNB(), X, study[1], cv="loo", importance=True).features()
    assert table.sort("importance")["feature"][-1] == "b"


def test_threads_change_nothing(study):
    models = [
        Search(KNeighborsClassifier(), {"n_neighbors": [1, 5]}),
        GridSearchCV(GaussianNB(), {}, cv=2),
    ]
    one, three = (
        compare(models, *study, cv=3, permutations=3, importance=True, n_jobs=own) for own in (1, 3)
    )
    assert one.metrics.equals(three.metrics)
    assert one.features("GaussianNB").equals(three.features("GaussianNB"))
    gap = one.difference("GaussianNB", "KNeighborsClassifier").row(0, named=True)
    assert gap["low"] < gap["difference"] < gap["high"]
    assert gap["difference"] == one.value("accuracy", "GaussianNB") - one.value(
        "accuracy", "KNeighborsClassifier"
    )


def test_a_generator_that_threads_would_share(study):
    model = svm.LinearSVC(dual=True, tol=0.1, random_state=0)
    one, many = (compare(model, *study, repeats=5, n_jobs=own).predictions() for own in (1, 4))
    assert one.equals(many)


def test_selection_and_groups_inside_subsampled(study):
    model = Subsampled(make_pipeline(SelectModeratedT(5), LogisticRegression()), 15)
    table = compare(model, *study, cv=4, importance=True).features()
    assert table["selected"].sum() == 5
    assert table["importance"].arg_max() in (3, 7)
    patients = np.arange(20).repeat(3)
    spy = Subsampled(Search(Spy()))
    result = compare(spy, patients[:, None], patients % 2, groups=patients, cv=2)
    assert result.value("accuracy") == 0.5


def test_default_folds_of_few_groups_have_both_classes(rng):
    patients = np.arange(12).repeat(4)
    X, y = rng.normal(size=(48, 5)), patients % 2
    result = compare(LogisticRegression(C=1e-9), X, y, groups=patients)
    assert result.folds["samples"].to_list() == [8] * 6
    assert result.value("auroc") > 0.25


def test_any_form_of_x(study):
    X, y = study
    expected = compare(SVC("linear", tol=1e-8), X, y).predictions()["score_1"]
    for model, own in (
        (SVC("precomputed", tol=1e-8), X @ X.T),
        (SVC("linear", tol=1e-8), csr_array(X)),
        (SVC("linear", tol=1e-8), X.tolist()),
    ):
        found = compare(Search(model), own, y).predictions()["score_1"]
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_folds_by_chromosome(rng):
    y = np.arange(60) % 2
    words = [
        "".join(rng.choice(list("ACGT"), 30)) + ("GATAAGATAA" if own else "CCCCCTTTTT") for own in y
    ]
    genome = {f"chr{n}": "".join(words[20 * n : 20 * n + 20]) for n in range(3)}
    X = gf.read_sequences(
        genome, [(f"chr{at // 20}", at % 20 * 40, at % 20 * 40 + 40) for at in range(60)]
    )
    result = compare(SVC(Spectrum(4)), X, y, cv="loo", groups="chromosome")
    assert result.folds["fold"].to_list() == list(genome)
    assert result.value("auroc") == 1


def test_labels_are_matched_by_name(study):
    names = [f"s{n}" for n in range(48)]
    X, y = pd.DataFrame(study[0], names), pd.Series(study[1], names)
    assert compare(GaussianNB(), X, y[::-1]).metrics.equals(compare(GaussianNB(), X, y).metrics)
    folds = pd.Series(np.arange(48) // 16, names)
    found = compare(GaussianNB(), X, y.to_frame(), cv=folds[::-1]).predictions()["fold"]
    assert found.to_list() == list(map(str, folds))
    with pytest.raises(gf.InputError, match="lacks the samples 's0'"):
        compare(GaussianNB(), X, y[1:])
    with pytest.raises(gf.InputError, match="another order"):
        compare(GaussianNB(), X.reset_index(drop=True), y.reset_index(drop=True)[::-1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": ["a", "b"] * 23 + ["a", "odd"]}, "'odd' has 1"),
        ({"y": ["a", None] * 24}, "missing for the samples '1'"),
        ({"y": [0, 1]}, "48 samples"),
        ({"cv": "tenfold"}, "cv must be"),
        ({"cv": 30}, "30 folds cannot"),
        ({"cv": "loo", "repeats": 2}, "can be repeated"),
        ({"cv": [(range(30), range(29, 48))]}, "trains and tests on the example 29"),
        ({"cv": np.arange(48) % 2}, "no training sample of the class"),
        ({"positive": "yes"}, "'yes' is not one of"),
        ({"estimators": PCA()}, "PCA is neither"),
        ({"estimators": [GaussianNB(), Ridge()]}, "not both"),
        ({"estimators": Search(GaussianNB(), metric="auc")}, "must be one of accuracy"),
    ],
)
def test_mistakes_are_named(change, message, study):
    with pytest.raises(gf.InputError, match=message):
        compare(**{"estimators": GaussianNB(), "X": study[0], "y": study[1]} | change)


@pytest.mark.parametrize("size", [None, 5])
def test_split(size, rng):
    y = (np.arange(500) < 100).astype(int)
    groups = size and np.arange(500) // size
    sets = split(y, groups=groups)
    assert sorted(np.concatenate(sets)) == list(range(500))
    assert [np.bincount(y[rows]).tolist() for rows in sets] == [[240, 60], [80, 20], [80, 20]]
    assert not size or sum(len({*groups[rows]}) for rows in sets) == 100
    assert [sorted(np.array(list("aaabbb"))[rows]) for rows in split(list("aaabbb"))] == [
        ["a", "b"]
    ] * 3
    assert list(map(len, split(np.arange(500)))) == [300, 100, 100]
    values = rng.exponential(size=500)
    assert np.ptp([np.median(values[rows]) for rows in split(values, (0.5, 0.5))]) < 0.15
