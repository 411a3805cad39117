"""Morgan's (2006) lab on the ALL data of Chiaretti et al. (2004): as printed, and without its leak.

Usage: python examples/all_lab.py MATRIX PHENOTYPES

Both files come from Bioconductor's ALL package, as write.csv(exprs(ALL)) and write.csv(pData(ALL)).
"""

import sys

import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from genoml_fast.evaluation import compare
from genoml_fast.expression import SelectModeratedT, moderated_t, read_expression

everyone = read_expression(*sys.argv[1:3])
print(f"mean age\t{everyone.samples['age'].mean()}")
data = everyone.where("BT", ["B", "B1", "B2", "B3", "B4"]).where("mol.biol", ["BCR/ABL", "NEG"])
y = data.labels("mol.biol")
print("top genes", *moderated_t(data, y).sort("pvalue")["gene"][:5], sep="\t")


def as_printed(labels: np.ndarray, cv: object) -> np.ndarray:
    """The 500 genes are chosen on all samples, the test samples among them."""
    chosen = SelectModeratedT(500).fit_transform(data, labels)
    return compare(KNeighborsClassifier(1), chosen, labels, cv=cv).confusion()


def without_the_leak(labels: np.ndarray, cv: object) -> np.ndarray:
    model = make_pipeline(SelectModeratedT(500), KNeighborsClassifier(1))
    return compare(model, data, labels, cv=cv).confusion()


rng = np.random.default_rng(0)
shuffles = [rng.permutation(y) for _ in range(20)]
for protocol in (as_printed, without_the_leak):
    print(protocol.__name__.replace("_", " "))
    print(
        "  train on the first 50", protocol(y, [(range(50), range(50, len(y)))]).tolist(), sep="\t"
    )
    print("  leave one out", protocol(y, "loo").tolist(), sep="\t")
    right = np.mean([protocol(labels, 10).trace() for labels in shuffles])
    print(f"  accuracy on shuffled labels\t{right / len(y):.2f}")
