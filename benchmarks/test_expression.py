"""Imputation and nested cross-validation on ALL, or without the data on a seeded matrix like it."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import plain
import pytest
from sklearn import impute
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

from genoml_fast import evaluation
from genoml_fast.expression import Expression, SelectModeratedT, read_expression
from genoml_fast.preprocessing import KNNImputer

GRID = [{"select__k": [k], "knn__n_neighbors": [1, 3, 5]} for k in (10, 50, 100, 500)]
# Genes are ranked once in each fold, and by t alone, without topTable's sorting and adjusting.
NESTED_IN_R = """
library(limma); library(class)
y <- factor(readLines("y")); X <- matrix(readBin("X", "double", 1e8), ncol = length(y))
folds <- function(y, count) ave(seq_along(y), y, FUN = seq_along) %% count
grid <- expand.grid(k = c(1, 3, 5), genes = c(10, 50, 100, 500))
calls <- function(train, test, rows) {
  top <- order(-abs(eBayes(lmFit(X[, train], model.matrix(~y[train])))$t[, 2]))
  lapply(rows, function(row) {
    own <- t(X[top[1:grid$genes[row]], ])
    knn(own[train, ], own[test, ], y[train], grid$k[row]) == y[test]
  })
}
nested <- function() sum(sapply(0:9, function(outer) {
  train <- which(folds(y, 10) != outer); inner <- folds(y[train], 5)
  right <- sapply(0:4, function(n) sapply(calls(train[inner != n], train[inner == n], 1:12), sum))
  sum(calls(train, which(folds(y, 10) == outer), which.max(rowSums(right)))[[1]])
}))
cat(min(replicate(3, system.time(nested())[["elapsed"]])), nested())
"""


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="module")
def study():
    if "GENOML_FAST_DATA" in os.environ:
        folder = Path(os.environ["GENOML_FAST_DATA"], "expression")
        return read_expression(folder / "all_expression.tsv.gz", folder / "all_phenotype.tsv.gz")
    rng, names = np.random.default_rng(0), np.arange(128)
    X = rng.uniform(3, 11, 12_625) + rng.normal(0, 0.5, (128, 12_625))
    X[::2, :50] += 0.4
    notes = {"mol.biol": ["BCR/ABL", "NEG"] * 64, "BT": ["B"] * 79 + ["T"] * 49}
    return Expression(X, names, range(12_625), notes)


@pytest.mark.parametrize("by", ["probes", "samples"])
def test_imputation(by, study, seconds, our_seconds, compare):
    X = np.where(np.random.RandomState(0).rand(12_625, 128) < 0.05, np.nan, study.X.T)
    X, results = np.ascontiguousarray(X if by == "probes" else X.T), []
    theirs = seconds(lambda: results.append(impute.KNNImputer(n_neighbors=10).fit_transform(X)))
    ours = KNNImputer(n_neighbors=10, n_jobs=1)
    np.testing.assert_allclose(ours.fit_transform(X), results[0], rtol=1e-12)
    compare(
        f"KNN imputation by {by}",
        our_seconds(lambda: ours.fit_transform(X)),
        {"scikit-learn": theirs},
    )


def test_nested_cross_validation(study, seconds, our_seconds, compare, tmp_path):
    lab = study.take_samples([own[0] == "B" for own in study.cells("BT")]).where(
        "mol.biol", ["BCR/ABL", "NEG"]
    )
    X, y, inner, outer = lab.X, lab.labels("mol.biol"), plain.ByRank(5), plain.ByRank(10)

    def pipeline(selector):
        return Pipeline([("select", selector), ("knn", KNeighborsClassifier())])

    def ours():
        search = evaluation.Search(pipeline(SelectModeratedT()), GRID, cv=inner)
        result = evaluation.compare(search, X, y, cv=outer, n_jobs=1)
        return result.confusion().trace(), result.metrics

    search = GridSearchCV(pipeline(SelectKBest()), GRID, cv=inner)
    others = {"scikit-learn": seconds(lambda: cross_val_predict(search, X, y, cv=outer))}
    if shutil.which("Rscript"):
        X.tofile(tmp_path / "X")
        (tmp_path / "y").write_text("\n".join([*y, ""]))
        (tmp_path / "nested.R").write_text(NESTED_IN_R)
        others["R"], right = map(
            float, subprocess.check_output(["Rscript", "nested.R"], cwd=tmp_path).split()
        )
        assert ours()[0] == right
    compare("Nested cross-validation", our_seconds(ours), others)
