"""The scripts after the papers that Purvis (2006) covers, some on reduced settings."""

import importlib
import re

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel, sigmoid_kernel
from test_examples import EXAMPLES, run

import genoml_fast as gf


def tables(script, *arguments):
    """The rows of each table that a script prints, without its header."""
    blocks = "\n".join(run(script, *arguments)).split("\n\n")
    return [[line.split("\t") for line in block.splitlines()[1:]] for block in blocks]


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return importlib.import_module


def test_golub_gates(data):
    planted, golub = tables("golub_gates.py", data)
    assert int(planted[-1][1]) >= 48
    right = {row[0]: float(row[1]) for row in golub}
    assert right["F-test, linear SVM"] == 24  # as with scikit-learn's SVC
    assert right["gates, mean"] == pytest.approx(30.6, abs=1)
    assert right["F-test, mean"] == pytest.approx(28.9, abs=0.5)
    assert {len(genes.split()) for _, _, genes in golub[:-2]} == {5}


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
    assert_allclose(candidate.gram(X, Y), np.average(parts, 0, candidate.weights))


@pytest.fixture
def printed_rows(data, capsys, example):
    def rows(script, folder):
        example(script).main(data / folder)
        return [line.split("\t") for line in capsys.readouterr().out.splitlines()[1:]]

    return rows


def test_paired_and_gappy_clusters(printed_rows):
    rows = {name: own for name, *own in printed_rows("paired_and_gappy_clusters", "function")}
    lowest, highest = float(rows["associative"][1]), float(rows["two k-means"][2])
    assert lowest > highest > 0
    assert 1 <= int(rows["negentropy 0.15"][0]) < int(rows["negentropy 0.075"][0])


def test_mirna_naive_bayes(printed_rows):
    rows = printed_rows("mirna_naive_bayes", "mirna")
    auroc = {row[0]: float(row[3]) for row in rows}
    assert auroc["pooled"] >= 0.95
    assert auroc["pooled"] > auroc["human triplets"] > 0.9


def test_hairpin_features(example):
    features = example("mirna_naive_bayes").hairpin_features(
        "GGAACAGUUUUAGCUCCA", "((..(.(....).))).."
    )
    assert (features["pairs"], features["loop"], features["largest inner loop"]) == (4, 4, 2)
    assert features["bulges per pair"] == features["inner loops per pair"] == pytest.approx(1 / 3)


def test_relatives_of_test_hairpins_are_not_trained_on(example, rng):
    tested, other = ("".join(row) for row in rng.choice(list("ACGU"), (2, 60)))
    rows = pl.DataFrame({"sequence": [tested, other[:30] + tested[10:32], other]})
    kept = example("mirna_naive_bayes").unlike(rows, rows[:1])
    assert kept["sequence"].to_list() == [other]


def test_structure_content(printed_rows):
    rows = printed_rows("structure_content", "proteins")
    errors = {(row[0], row[1]): np.array(row[3:], float) for row in rows}
    assert_allclose(errors["CB513", "own"], [0.128, 0.108], atol=0.002)
    assert_allclose(errors["CB513", "none"], [0.181, 0.135], atol=0.002)
    assert all(errors["Pfam", "homologues"] < errors["Pfam", "own"])


def test_homologues_count_only_where_the_query_has_a_residue(example):
    script = example("structure_content")
    alignment = gf.Alignment(["L--E", "IW-E"], alphabet="protein")
    weights = alignment.weights() / alignment.weights().sum()
    expected = weights @ [script.composition(row) for row in ("LE", "IE")]
    assert_allclose(script.homologue_composition(alignment, "L--E"), expected)
