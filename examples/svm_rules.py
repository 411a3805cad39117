"""Readable rules for membrane helices, from an SVM through a decision tree, after He et al. (2006).

The tree learns only from the residues that a cross-validated SVM gets right, and each of its leaves
is a rule. DATA/proteins holds membrane_topology.tsv.gz, as membrane_segments.py reads it.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np
from membrane_segments import HELIX, UNSCORED, Protein, all_classes, read_proteins
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from genoml_fast.evaluation import compare
from genoml_fast.hmm import letter_chains
from genoml_fast.svm import SVC

KINDS = {
    "hydrophobic": "ACFILMV",
    "aromatic": "FWY",
    "charged": "DEKR",
    "polar": "HNQST",
    "glycine": "G",
    "proline": "P",
}
WIDTHS = (7, 19)  # two turns of a helix, and about a crossing of the membrane
FEATURES = [(kind, width) for kind in KINDS for width in WIDTHS]
RULES = 12
CONFIDENT = 0.9


def new_svm() -> Pipeline:
    return make_pipeline(StandardScaler(), SVC(kernel="rbf"))


def new_tree() -> DecisionTreeClassifier:
    return DecisionTreeClassifier(max_leaf_nodes=RULES, random_state=0)


class SVMRules(ClassifierMixin, BaseEstimator):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        # Unshuffled folds keep a protein's overlapping windows together.
        is_right = cross_val_predict(new_svm(), X, y, cv=KFold(5)) == y
        self.tree_ = new_tree().fit(X[is_right], y[is_right])
        self.classes_ = self.tree_.classes_
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.tree_.predict(X)


def window_counts(proteins: list[Protein]) -> np.ndarray:
    """Residues x FEATURES: how many of a kind are in the window around each."""
    codes = dict(zip(KINDS, letter_chains(list(KINDS.values()), "protein"), strict=True))
    columns = []
    for kind, width in FEATURES:
        windows = np.vstack([protein.windows(width // 2, width // 2) for protein in proteins])
        columns.append(np.isin(windows, codes[kind]).sum(axis=1))
    return np.column_stack(columns)


def leaves(
    tree: DecisionTreeClassifier, node: int, ranges: dict[int, tuple[int, int]]
) -> Iterator[tuple[int, str]]:
    """Each leaf under a node, with the range that the path to it leaves each feature."""
    nodes = tree.tree_
    if nodes.children_left[node] < 0:
        conditions = []
        for feature, (least, most) in sorted(ranges.items()):
            kind, width = FEATURES[feature]
            span = least if least == most else f"{least}-{most}"
            conditions.append(f"{span} of {width} {kind}")
        yield node, ", ".join(conditions)
        return
    feature, cut = nodes.feature[node], int(nodes.threshold[node])
    _, width = FEATURES[feature]
    least, most = ranges.get(feature, (0, width))
    yield from leaves(tree, nodes.children_left[node], ranges | {feature: (least, cut)})
    yield from leaves(tree, nodes.children_right[node], ranges | {feature: (cut + 1, most)})


def report_rules(X: np.ndarray, y: np.ndarray, is_test: np.ndarray) -> None:
    tree = SVMRules().fit(X[~is_test], y[~is_test]).tree_
    leaf_of, calls = tree.apply(X), tree.predict(X)
    is_right, is_confident = calls == y, np.zeros(len(y), bool)
    print(f"if\tthen\tsupport in {is_test.sum()} held-out residues\tconfidence")
    for leaf, conditions in leaves(tree, 0, {}):
        meets = leaf_of == leaf
        # Judged on all training residues, as those that the SVM got right would flatter it.
        is_confident[meets] = is_right[meets & ~is_test].mean() > CONFIDENT
        print(conditions, calls[meets][0], *measures(meets[is_test], is_right[is_test]), sep="\t")
    together = measures(is_confident[is_test], is_right[is_test])
    print(f"any rule over {CONFIDENT:.0%} right in training", "its call", *together, sep="\t")


def measures(meets: np.ndarray, is_right: np.ndarray) -> tuple[str, str]:
    """Support is the share of residues that meet a rule, and confidence its accuracy on those."""
    return f"{meets.mean():.3f}", f"{is_right[meets].mean():.3f}" if meets.any() else "-"


def main(folder: Path, residues: int) -> None:
    proteins = read_proteins(str(folder / "proteins" / "membrane_topology.tsv.gz"))
    classes = all_classes(proteins)
    scored = np.flatnonzero(classes != UNSCORED)
    rows = np.sort(np.random.default_rng(0).permutation(scored)[:residues])
    X, y = window_counts(proteins)[rows], np.where(classes[rows] == HELIX, "helix", "loop")
    folds = np.concatenate([np.full(len(own.chain), own.fold) for own in proteins])[rows]
    owners = np.repeat(np.arange(len(proteins)), [len(own.chain) for own in proteins])[rows]

    models = {"SVM": new_svm(), "rules from the SVM": SVMRules(), "plain tree": new_tree()}
    result = compare(models, X, y, cv=folds, groups=owners)
    gaps = result.difference("rules from the SVM", "plain tree")
    for table in (result.metrics, gaps):
        print(table.filter(metric="accuracy").write_csv(separator="\t", float_precision=3))
    report_rules(X, y, is_test=folds == folds.max())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--residues", type=int, default=20_000, help="how many to draw at random")
    arguments = parser.parse_args()
    if arguments.residues < 100:
        parser.error("--residues must be at least 100")
    main(arguments.data, arguments.residues)
