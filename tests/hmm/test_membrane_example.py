"""examples/membrane_segments.py, on simulated proteins and on some of the real ones."""

import runpy
from pathlib import Path

import numpy as np
import polars as pl
import pytest

SCRIPT = Path(__file__).parents[2] / "examples/membrane_segments.py"
RESIDUES = {"1": "KRKRSGA", "2": "DENTYPQ", "H": "LLIVFAMWC", "U": "H"}


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(SCRIPT))


@pytest.fixture
def run(example, tmp_path, capsys):
    def run_on(table):
        """For each method: helix accuracy, 3-class accuracy, mean and median offset, helices."""
        table.write_csv(tmp_path / "proteins.tsv", separator="\t")
        example["main"](str(tmp_path / "proteins.tsv"))
        rows = [line.split("\t")[1:] for line in capsys.readouterr().out.splitlines()[2:]]
        return np.array([[np.nan if cell == "-" else float(cell) for cell in row] for row in rows])

    return run_on


def simulated(rng, count, folds):
    rows = []
    for number in range(count):
        sides = ("1212", "2121")[number % 2]
        loops = [side * rng.integers(15, 40) for side in sides]
        labels = "UUU" + ("H" * rng.integers(19, 25)).join(loops)
        sequence = "".join(rng.choice(list(RESIDUES[label])) for label in labels)
        rows.append((number % folds, "helical", sequence, labels))
    return pl.DataFrame(rows, ["fold", "kind", "sequence", "labels"], orient="row")


def test_plain_segments_are_found(run, rng):
    results = run(simulated(rng, 30, folds=3))
    assert (results[:, 0] > 0.93).all()
    assert (results[:2, 1] > 0.93).all()
    assert (results[:, 2] < 2).all()
    assert results[0, 4] == 90


def test_only_the_ngram_method_sees_the_test_labels(example, rng, tmp_path):
    simulated(rng, 12, folds=3).write_csv(tmp_path / "proteins.tsv", separator="\t")
    *train, test = example["read_proteins"](tmp_path / "proteins.tsv")
    hidden = test._replace(classes=None, helices=None)
    for name in ("by_hmm", "by_logistic"):
        assert len(example[name](train, [hidden])[0]) == len(test.chain)
    # The n-gram method gets their order, but not their places.
    moved = test._replace(classes=test.classes[3:], helices=[(50, 51)] * 3)
    first, second = example["by_ngrams"](train, [test, moved])
    assert (first == second).all()


def test_boundary_offsets(example):
    protein = example["Protein"](0, None, None, [(2, 6), (10, 14)])
    path = np.zeros(20, int)
    assert example["boundary_offsets"](protein, path).tolist() == [20] * 4
    path[3:6] = example["HELIX"]
    assert example["boundary_offsets"](protein, path).tolist() == [1, 0, 7, 8]


def test_two_folds_are_too_few(run, rng):
    with pytest.raises(SystemExit, match="three folds"):
        run(simulated(rng, 4, folds=2))


def test_real_proteins(run, data):
    path = data / "proteins/membrane_topology.tsv.gz"
    table = pl.read_csv(path, separator="\t", infer_schema=False).filter(kind="helical")
    results = run(table.filter(pl.col("fold") < "3").group_by("fold", maintain_order=True).head(25))
    assert (results[:, 0] > 0.75).all()
    assert results[1, 3] <= 4
