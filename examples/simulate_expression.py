"""Writes an invented study: 60 samples of 30 patients, and 2,000 genes of which 40 differ.

Usage: python examples/simulate_expression.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

from genoml_fast.expression import Expression

GENES, CHANGED = 2000, 40

folder, rng = Path(sys.argv[1]), np.random.default_rng(0)
folder.mkdir(parents=True, exist_ok=True)
patients = np.arange(70) // 2
is_case, batches = patients % 2 == 0, np.arange(70) % 2
noise = 0.6 * rng.normal(size=(35, GENES))[patients] + rng.normal(size=(70, GENES))
X = rng.uniform(4, 12, GENES) + noise * np.sqrt(1 / rng.gamma(4, 1, GENES))
X += batches[:, None] * rng.normal(0, 0.2, GENES)
X[:, :CHANGED] += is_case[:, None] * rng.normal(0, 0.5, CHANGED)

names = [f"{number:03}" for number in range(1, 71)]
study = Expression(X.round(3), names, [f"gene{number}" for number in range(1, GENES + 1)])
study.take_samples(range(60)).write(folder / "matrix.tsv")
study.take_samples(range(60, 70)).write(folder / "new.tsv")
study.X[rng.random(study.shape) < 0.03] = np.nan
study.take_samples(range(60)).write(folder / "gaps.tsv")
table = {
    "sample": names,
    "status": np.where(is_case, "case", "control"),
    "patient": [f"p{number}" for number in patients],
    "batch": batches + 1,
    "age": rng.integers(30, 80, 35)[patients],
}
pl.DataFrame(table)[:60].write_csv(folder / "samples.csv")
