import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """BLAS's threads wait for each other many times over when the cores are busy."""
    for name in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS":
        monkeypatch.setenv(name, "1")


def table_of(example, data):
    """Each row by its first cell."""
    output = subprocess.check_output([sys.executable, EXAMPLES / example, data / "function"])
    table = pl.read_csv(output, separator="\t")
    return table.rows_by_key(table.columns[0], named=True, unique=True)


def test_yeast_function(data):
    rows = table_of("yeast_function.py", data)
    for row in rows.values():
        assert row["average"] == pytest.approx(row["reference"], abs=0.001)
        assert row["noise weight"] < 0.02
    assert rows["mean"]["learned"] >= rows["mean"]["average"] - 0.005
    assert rows["mean"]["noisy learned"] > rows["mean"]["noisy average"] + 0.02


def test_protein_complexes(data):
    rows = table_of("protein_complexes.py", data)
    for source in "edge", "physical", "genetic", "expression", "mean":
        assert rows[source]["all pairs"] == pytest.approx(rows[source]["reference"], abs=0.002)
    held_out = {method: row["held-out genes"] for method, row in rows.items()}
    assert min(held_out["MLPK"], held_out["Bayesian network"]) > held_out["mean"]
    assert held_out["TPPK"] > held_out["physical"]
