"""Runs each call in the tables of docs/algorithms.md on data with a planted answer."""

import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestCentroid

PAGE = (Path(__file__).parent.parent / "docs/algorithms.md").read_text()
IMPORTS = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]
SECTIONS = {
    section.partition("\n")[0]: dict(re.findall(r"^\| (.+?) \|.*\| `(.+)` \|$", section, re.M))
    for section in PAGE.split("\n## ")[1:]
}
OTHERS = SECTIONS["Others"]


def each_call(section):
    calls = SECTIONS[section]
    return pytest.mark.parametrize("call", calls.values(), ids=list(calls))


def run(call, **names):
    *steps, result = call.split("; ")
    exec("\n".join([IMPORTS, *steps]), names)
    return eval(result, names)


@pytest.fixture(autouse=True)
def seeded():
    """The page leaves out `random_state`, and scikit-learn then draws from NumPy's own."""
    np.random.seed(0)  # noqa: NPY002


@pytest.fixture
def random():
    return np.random.RandomState(0)


@pytest.fixture
def classes(random):
    """Each class has four features of its own, which are high in it and low in the rest."""
    y = np.arange(150) % 3
    return random.normal(4 * np.eye(3)[y].repeat(4, axis=1) - 2), y


def test_every_row_is_run():
    tested = ["Classification", "Regression", "Clustering", "Fewer dimensions", "Others"]
    assert list(SECTIONS) == tested
    assert sum(map(len, SECTIONS.values())) == len(re.findall(r"^\| (?!Method)", PAGE, re.M))
    assert all(f'"{name}"' in Path(__file__).read_text() for name in OTHERS)


def test_morgans_table_is_covered():
    functions = """knn1 knn.cv lvq1 lvq2 lvq3 olvq1 som SOM agnes clara diana fanny silhouette
        bclust cmeans cshell hclust lca naiveBayes svm gbm bagging ipredknn lda slda isoMDS qda nnet
        cv knn pam pamr randomForest rpart kmeans"""
    assert [name for name in functions.split() if f"`{name}`" not in PAGE] == []


@each_call("Classification")
def test_classifiers_predict_new_samples(call, classes):
    X, y = classes
    assert np.mean(run(call).fit(X[:90], y[:90]).predict(X[90:]) == y[90:]) >= 0.9


@each_call("Regression")
def test_regressors_predict_new_samples(call, random):
    X = random.uniform(-1, 1, (150, 2))
    y = random.normal(X @ [2, -1], 0.1)
    assert run(call).fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.9


@each_call("Clustering")
def test_clusterings_find_the_classes(call, classes, random):
    X, y = classes
    if "CShell" in call:
        angles = random.uniform(0, 2 * np.pi, len(y))
        X = random.normal(np.column_stack([np.cos(angles) + 3 * y, np.sin(angles)]), 0.05)
    assert adjusted_rand_score(y, run(call, X=X)) > 0.95


@each_call("Fewer dimensions")
def test_fewer_dimensions_keep_the_classes_apart(call, classes):
    X, y = classes
    coordinates = np.array(run(call, X=X))
    assert coordinates.shape[1] < X.shape[1]
    assert NearestCentroid().fit(coordinates, y).score(coordinates, y) > 0.9


@pytest.mark.parametrize(
    "name", ["Leave-one-out nearest neighbours", "Cross-validation of any estimator"]
)
def test_cross_validation_tells_classes_from_chance(name, classes, random):
    X, y = (own[:60] for own in classes)
    assert run(OTHERS[name], X=X, y=y) > 0.95
    assert run(OTHERS[name], X=X, y=random.permutation(y)) < 0.55


def test_silhouettes_show_a_mislabelled_sample(classes):
    X, y = classes
    y[0] = 1
    assert np.flatnonzero(run(OTHERS["Silhouette widths"], X=X, y=y) < 0).tolist() == [0]


def test_a_spline_follows_a_curve(random):
    X = random.uniform(-3, 3, (200, 1))
    curve = np.sin(X[:, 0])
    fitted = run(
        OTHERS["Natural cubic spline in the first feature"], X=X, y=random.normal(curve, 0.1)
    )
    assert abs(fitted - curve).mean() < 0.05


def test_moderated_t_finds_the_shifted_genes(random):
    X, y = random.normal(size=(20, 200)), np.arange(20) % 2
    X[y == 1, :5] += 4
    table = run(OTHERS["Moderated t of each gene"], X=X, y=y)
    assert (table["pvalue"] < 1e-5).sum() == (table["t"] > 5).sum() == 5


def test_genes_of_two_shapes_get_two_names(random):
    X = np.hstack([random.normal(size=(300, 10)), random.lognormal(size=(300, 10))])
    names = run(OTHERS["Shape of each gene's distribution"], X=X)["distribution"].to_list()
    assert len(names) == 20
    assert set(names[:10]).isdisjoint(names[10:])
