"""Naive Bayes on hairpin features pooled over species, after Yousef et al. (2006).

Usage: python examples/mirna_naive_bayes.py FOLDER

FOLDER has triplet_svm.tsv.gz (Xue et al. 2005), with a dot-bracket fold for each hairpin. Its test
split is only ever scored. The number of features is chosen by cross-validation on training rows.
"""

import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

SHARED_WORD = 16  # most of a mature microRNA, which homologues keep


def words(text: str, length: int) -> list[str]:
    return [text[start : start + length] for start in range(len(text) - length + 1)]


def shares(items: list[str]) -> dict[str, float]:
    return {item: count / len(items) for item, count in Counter(items).items()}


def triplets(sequence: str, fold: str) -> dict[str, float]:
    """Each base of the stem, with whether it and its two neighbours are paired."""
    patterns = words(f".{fold}.".replace(")", "("), 3)
    left = range(fold.index("("), fold.rindex("(") + 1)
    right = range(fold.index(")"), fold.rindex(")") + 1)
    return shares([sequence[at] + patterns[at] for at in (*left, *right)])


def hairpin_features(sequence: str, fold: str) -> dict[str, float]:
    """The shape of a hairpin with one loop, its kinds of base pair, and its words."""
    left = [at for at, mark in enumerate(fold) if mark == "("]
    right = [at for at, mark in enumerate(fold) if mark == ")"][::-1]
    left_gaps, right_gaps = np.diff(left) - 1, -np.diff(right) - 1
    shape = {
        "pairs": len(left),
        "paired share": 2 * len(left) / len(fold),
        "loop": right[-1] - left[-1] - 1,
        "longest helix": max(map(len, re.findall(r"\(+|\)+", fold))),
        "bulges per pair": np.mean((left_gaps > 0) != (right_gaps > 0)),
        "inner loops per pair": np.mean((left_gaps > 0) & (right_gaps > 0)),
        "asymmetry per pair": np.mean(abs(left_gaps - right_gaps)),
        "largest inner loop": max(left_gaps + right_gaps),
    }
    pairs = ["-".join(sorted(sequence[a] + sequence[b])) for a, b in zip(left, right, strict=True)]
    return shape | shares(pairs) | shares(words(sequence, 2)) | shares(words(sequence, 3))


def unlike(rows: pl.DataFrame, test: pl.DataFrame) -> pl.DataFrame:
    """Without copies and near homologues of the test hairpins."""
    seen = {word for sequence in test["sequence"] for word in words(sequence, SHARED_WORD)}
    return rows.filter([seen.isdisjoint(words(own, SHARED_WORD)) for own in rows["sequence"]])


def main(folder: Path) -> None:
    rows = pl.read_csv(folder / "triplet_svm.tsv.gz", separator="\t")
    test = rows.filter(split="test")
    pooled = unlike(rows.filter(pl.col("split").is_in(["train", "cross_species", "updated"])), test)
    human = pooled.filter(split="train")
    real = test["label"].to_numpy() == 1

    print("model", "trained on", "features", "AUROC", "sensitivity", "specificity", sep="\t")
    for name, train, describe, sizes in (
        ("pooled", pooled, hairpin_features, [5, 10, 20, 40, "all"]),
        ("human only", human, hairpin_features, [5, 10, 20, 40, "all"]),
        ("human triplets", human, triplets, ["all"]),
    ):
        vectorizer = DictVectorizer(sparse=False)
        X = vectorizer.fit_transform(map(describe, train["sequence"], train["structure"]))
        X_test = vectorizer.transform(map(describe, test["sequence"], test["structure"]))
        # Even priors, because the training set's shares say nothing about a genome's.
        model = make_pipeline(SelectKBest(), GaussianNB(priors=[0.5, 0.5]))
        folds = StratifiedKFold(5, shuffle=True, random_state=0)
        search = GridSearchCV(model, {"selectkbest__k": sizes}, scoring="roc_auc", cv=folds)
        search.fit(X, train["label"])

        log_odds = np.diff(search.predict_log_proba(X_test)).ravel()
        correct = (log_odds > 0) == real
        scores = roc_auc_score(real, log_odds), correct[real].mean(), correct[~real].mean()
        n_features = search.best_estimator_[-1].n_features_in_
        print(name, len(train), n_features, *(f"{score:.3f}" for score in scores), sep="\t")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
