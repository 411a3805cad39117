"""The scripts of docs/gene-selection-and-rules.md, on reduced settings."""

import importlib
import re

import numpy as np
import pytest
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel, sigmoid_kernel
from test_examples import EXAMPLES, run


def tables(script, *arguments):
    """The rows of each table that a script prints, without its header."""
    blocks = "\n".join(run(script, *arguments)).split("\n\n")
    return [[line.split("\t") for line in block.splitlines()[1:]] for block in blocks]


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return importlib.import_module


def test_golub_gates(data):
    planted, golub = tables("golub_gates.py", data, "--seeds=3")
    assert int(planted[-1][1]) >= 14
    right = {row[0]: float(row[1]) for row in golub}
    assert right["F-test, linear SVM"] == 24  # as with scikit-learn's SVC
    assert right["gates, mean"] > 24
    assert {len(genes.split()) for _, _, genes in golub[:-1]} == {5}


def test_svm_rules(data):
    models, _, (*rules, _) = tables("svm_rules.py", data, "--residues=2000")
    assert [float(row[2]) > 0.8 for row in models] == [True] * 3
    assert sum(float(row[2]) for row in rules) == pytest.approx(1, abs=0.01)
    assert sum(float(row[2]) * float(row[3]) for row in rules if row[3] != "-") > 0.8


def test_printed_rules_are_the_trees_leaves(example, rng):
    script = example("svm_rules")
    X = rng.integers(0, 8, (500, len(script.FEATURES)))
    tree = script.new_tree().fit(X, X[:, 0] + X[:, 3] > 7)
    rules = dict(script.leaves(tree, 0, {}))
    assert len(rules) == script.RULES
    for leaf, conditions in rules.items():
        meets = np.ones(len(X), bool)
        for least, most, width, kind in re.findall(r"(\d+)-?(\d*) of (\d+) (\w+)", conditions):
            column = X[:, script.FEATURES.index((kind, int(width)))]
            meets &= (int(least) <= column) & (column <= int(most or least))
        np.testing.assert_array_equal(meets, tree.apply(X) == leaf)


def test_evolved_kernel(data):
    settings = "--generations=1", "--folds=2", "--repeats=1"
    golub, _, alon, _ = tables("evolved_kernel.py", data, *settings)
    accuracy = {(study, model): float(value) for study, model, _, value, *_ in golub + alon}
    for model in ("evolved kernel", "best single kernel"):
        assert accuracy["Golub", model] > 0.85
        assert accuracy["Alon", model] > 0.75


def test_the_evolved_kernel_is_a_sum_of_three_on_its_genes(example, rng):
    script = example("evolved_kernel")
    candidate = script.Candidate.of(rng.uniform(-1, 1, script.SETTINGS + 10))
    X, Y = rng.normal(size=(6, 10)), rng.normal(size=(4, 10))
    pair = X[:, candidate.genes], Y[:, candidate.genes]
    parts = [
        rbf_kernel(*pair, gamma=candidate.gammas[0]),
        polynomial_kernel(*pair, degree=2, gamma=candidate.gammas[1], coef0=1),
        sigmoid_kernel(*pair, gamma=candidate.gammas[2], coef0=0),
    ]
    np.testing.assert_allclose(candidate.gram(X, Y), np.average(parts, 0, candidate.weights))
