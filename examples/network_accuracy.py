"""The average precision of each method's undirected edges, on DREAM4's five sets and on Sachs's.

Usage: python examples/network_accuracy.py FOLDER [METHOD...]

FOLDER has dream4_expression, dream4_edges, sachs_cells and sachs_edges as .tsv.gz. DREAM4 (Marbach
et al. 2010) is simulated, and Sachs et al. (2005) measured 11 molecules in single cells.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

from genoml_fast.networks import infer_network


def table(name: str) -> pl.DataFrame:
    return pl.read_csv(
        Path(sys.argv[1], f"{name}.tsv.gz"), separator="\t", infer_schema_length=None
    )


def precision(X: pl.DataFrame, edges: pl.DataFrame, method: str) -> float:
    known, (first, second) = set(map(frozenset, edges.rows())), np.triu_indices(X.width, 1)
    genes = X.columns
    truth = [frozenset((genes[a], genes[b])) in known for a, b in zip(first, second, strict=True)]
    return average_precision_score(truth, infer_network(X, method)[first, second])


dream, dream_edges = (
    table(name).partition_by("network", include_key=False)
    for name in ("dream4_expression", "dream4_edges")
)
cells = table("sachs_cells").drop("condition").select(pl.all().log())
print("method", *(f"DREAM4 {number}" for number in range(1, 6)), "mean", "Sachs", sep="\t")
for method in sys.argv[2:] or ["correlation", "partial", "glasso", "bayesian", "forest"]:
    found = [precision(X, edges, method) for X, edges in zip(dream, dream_edges, strict=True)]
    found += [np.mean(found), precision(cells, table("sachs_edges"), method)]
    print(method, *(f"{value:.3f}" for value in found), sep="\t", flush=True)
