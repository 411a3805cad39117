"""Predicts yeast GO terms from two networks and expression, after Lanckriet et al. (2004).

Usage: python examples/yeast_function.py FOLDER

FOLDER has spellman_expression, yeast_networks and yeast_go_slim, each as .tsv.gz. The labels were
partly curated from these experiments, which flatters every method.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from genoml_fast.arrays import Floats, Mask
from genoml_fast.integration import (
    Aligned,
    Features,
    MultipleKernelSVC,
    align,
    read_annotations,
    read_graph,
)
from genoml_fast.svm import SVC

# The AUROC of scikit-learn's SVC on the average kernel, as stored with the data.
REFERENCE = {
    "membrane": 0.735,
    "mitochondrion": 0.746,
    "nucleolus": 0.927,
    "endoplasmic reticulum": 0.795,
    "chromatin organization": 0.874,
    "DNA repair": 0.837,
}
FOLDS = 5


def read_yeast(folder: Path) -> tuple[Aligned, Features]:
    """The three sources and the GO terms, for the genes that all four have."""
    table = pl.read_csv(folder / "spellman_expression.tsv.gz", separator="\t", null_values="NA")
    ratios = table.drop("orf", "cell_cycle").fill_null(0)  # a log ratio of 0 is no change
    terms = read_annotations(folder / "yeast_go_slim.tsv.gz", ("orf", "term"))
    edges = pl.read_csv(folder / "yeast_networks.tsv.gz", separator="\t")
    sources = {
        "physical": read_graph(edges, where={"network": "physical"}),
        "genetic": read_graph(edges, where={"network": "genetic"}),
        "expression": Features(table["orf"], ratios),
    }
    genes = align({**sources, "terms": terms}, "intersection").genes
    return align({name: own.take(genes) for name, own in sources.items()}), terms.take(genes)


def noise_kernels(count: int) -> list[Floats]:
    """Correlations between random profiles. The longer those are, the nearer to diagonal."""
    rng = np.random.default_rng(0)
    return [np.corrcoef(rng.normal(size=(count, length))) for length in (10, 30, 100, 300, 1000)]


def cross_validate(kernels: list[Floats], labels: Mask) -> tuple[Floats, Floats, Floats]:
    """For each term: the AUROC of the average kernel, that of learned weights, and the weights."""
    fold_of_gene = np.arange(labels.shape[1]) % FOLDS
    plain, learned = np.empty((2, *labels.shape))
    weights = np.zeros((len(labels), len(kernels)))
    for fold in range(FOLDS):
        train, test = fold_of_gene != fold, fold_of_gene == fold
        known = [kernel[train].compress(train, axis=1) for kernel in kernels]
        new = [kernel[test].compress(train, axis=1) for kernel in kernels]
        known_average, new_average = sum(known) / len(known), sum(new) / len(new)
        for term, y in enumerate(labels[:, train]):
            svm = SVC("precomputed").fit(known_average, y)
            plain[term, test] = svm.decision_function(new_average)
            model = MultipleKernelSVC().fit(known, y)
            learned[term, test] = model.decision_function(new)
            weights[term] += model.weights_ / FOLDS
    areas = [np.array(list(map(roc_auc_score, labels, scores))) for scores in (plain, learned)]
    return areas[0], areas[1], weights


def main(folder: Path) -> None:
    yeast, terms = read_yeast(folder)
    labels = terms.values.T[[terms.columns.index(term) for term in REFERENCE]] > 0
    kernels = list(np.moveaxis(yeast.kernels(), 2, 0))
    average, learned, weights = cross_validate(kernels, labels)
    noisy = cross_validate(kernels + noise_kernels(len(yeast)), labels)
    columns = {
        "reference": list(REFERENCE.values()),
        "average": average,
        "learned": learned,
        "noisy average": noisy[0],
        "noisy learned": noisy[1],
        **{f"{name} weight": own for name, own in zip(yeast.sources, weights.T, strict=True)},
        "noise weight": noisy[2][:, len(kernels) :].sum(axis=1),
    }
    table = np.column_stack(list(columns.values()))
    print("term", *columns, sep="\t")
    for name, row in zip([*REFERENCE, "mean"], [*table, table.mean(axis=0)], strict=True):
        print(name, *(f"{value:.4f}" for value in row), sep="\t")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
