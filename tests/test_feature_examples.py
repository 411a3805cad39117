import runpy

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from test_examples import EXAMPLES

import genoml_fast as gf


def names_in(script):
    return runpy.run_path(str(EXAMPLES / script))


@pytest.fixture
def printed_rows(data, capsys):
    def run(script, folder):
        names_in(script)["main"](data / folder)
        return [line.split("\t") for line in capsys.readouterr().out.splitlines()[1:]]

    return run


def test_paired_and_gappy_clusters(printed_rows):
    rows = {name: own for name, *own in printed_rows("paired_and_gappy_clusters.py", "function")}
    lowest, highest = float(rows["associative"][1]), float(rows["two k-means"][2])
    assert lowest > highest > 0
    assert 1 <= int(rows["negentropy 0.15"][0]) < int(rows["negentropy 0.075"][0])


def test_mirna_naive_bayes(printed_rows):
    rows = printed_rows("mirna_naive_bayes.py", "mirna")
    auroc = {row[0]: float(row[3]) for row in rows}
    assert auroc["pooled"] >= 0.95
    assert auroc["pooled"] > auroc["human triplets"] > 0.9


def test_hairpin_features():
    features = names_in("mirna_naive_bayes.py")["hairpin_features"](
        "GGAACAGUUUUAGCUCCA", "((..(.(....).))).."
    )
    assert (features["pairs"], features["loop"], features["largest inner loop"]) == (4, 4, 2)
    assert features["bulges per pair"] == features["inner loops per pair"] == pytest.approx(1 / 3)


def test_relatives_of_test_hairpins_are_not_trained_on(rng):
    tested, other = ("".join(row) for row in rng.choice(list("ACGU"), (2, 60)))
    rows = pl.DataFrame({"sequence": [tested, other[:30] + tested[10:32], other]})
    kept = names_in("mirna_naive_bayes.py")["unlike"](rows, rows[:1])
    assert kept["sequence"].to_list() == [other]


def test_structure_content(printed_rows):
    rows = printed_rows("structure_content.py", "proteins")
    errors = {(row[0], row[1]): np.array(row[3:], float) for row in rows}
    assert_allclose(errors["CB513", "own"], [0.128, 0.108], atol=0.002)
    assert_allclose(errors["CB513", "none"], [0.181, 0.135], atol=0.002)
    assert all(errors["Pfam", "homologues"] < errors["Pfam", "none"])


def test_homologues_count_only_where_the_query_has_a_residue():
    script = names_in("structure_content.py")
    alignment = gf.Alignment(["L--E", "IW-E"], alphabet="protein")
    weights = alignment.weights() / alignment.weights().sum()
    expected = weights @ [script["composition"](row) for row in ("LE", "IE")]
    assert_allclose(script["homologue_composition"](alignment, "L--E"), expected)
