"""Predicts which yeast proteins share a complex, after Qiu and Noble (2008) and MAGIC.

Usage: python examples/protein_complexes.py FOLDER

FOLDER is that of yeast_function.py, with yeast_complexes.tsv.gz. The complexes were partly curated
from these experiments, which flatters every method. Test pairs are of two genes that training has
not seen, though it has seen other members of their complexes.
"""

import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score
from yeast_function import read_yeast

from genoml_fast.integration import (
    MLPK,
    TPPK,
    EvidenceNetwork,
    GeneKernel,
    align,
    gene_folds,
    read_annotations,
)
from genoml_fast.svm import SVC

# The average precision of ranking all pairs without training, as stored with the data.
REFERENCE = {"edge": 0.348, "physical": 0.648, "genetic": 0.484, "expression": 0.167, "mean": 0.730}
KINDS = {"physical": ["edge", "physical"], "genetic": ["genetic"], "expression": ["expression"]}
NEGATIVES = 4000  # for an SVM, whose Gram matrix grows with the square of the pairs

folder = Path(sys.argv[1])
yeast, _ = read_yeast(folder)
complexes = read_annotations(folder / "yeast_complexes.tsv.gz")
genes = sorted(set(complexes.genes) & set(yeast.genes))
membership = complexes.take(genes).values
pairs = np.array(list(combinations(genes, 2)))
y = (membership @ membership.T)[np.triu_indices(len(genes), 1)] > 0

stack = yeast.kernels(genes)
kernels = {name: GeneKernel(genes, stack[:, :, at]) for at, name in enumerate(yeast.sources)}
kernels["mean"] = GeneKernel(genes, stack.mean(axis=2))
evidence = align({"edge": yeast.sources["physical"], **kernels}, genes).evidence(pairs)

rng, tested = np.random.default_rng(0), []
for train, test in gene_folds(pairs, 3):
    network = EvidenceNetwork(KINDS).fit(evidence[train], y[train])
    scores = {"Bayesian network": network.decision_function(evidence[test])}
    negatives = rng.permutation(train[~y[train]])[:NEGATIVES]
    sample = np.concatenate([train[y[train]], negatives])
    for lift in (TPPK, MLPK):
        svm = SVC(lift(kernels["mean"])).fit(pairs[sample], y[sample])
        scores[lift.__name__] = svm.decision_function(pairs[test])
    tested.append(evidence[test].with_columns(y=y[test], **scores))
held_out = pl.concat(tested)

print("method\treference\tall pairs\theld-out genes")
for method in held_out.drop("y").columns:
    untrained = ["", ""]
    if method in REFERENCE:
        untrained = [
            f"{REFERENCE[method]:.3f}",
            f"{average_precision_score(y, evidence[method]):.3f}",
        ]
    precision = average_precision_score(held_out["y"], held_out[method])
    print(method, *untrained, f"{precision:.3f}", sep="\t")
