"""A sum of kernels and a subset of genes, evolved on inner folds, after Nguyen et al. (2005).

It is compared with the single kernel that as many inner folds choose, on outer folds that neither
has seen. DATA/expression holds NAME_expression.tsv.gz (raw values) and NAME_samples.tsv.gz (column
label) for golub and alon.
"""

import argparse
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from golub_gates import golub_logs, read_study
from scipy.optimize import differential_evolution
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from genoml_fast.evaluation import Search, compare
from genoml_fast.expression import SelectModeratedT
from genoml_fast.svm import SVC

GENES = 50  # kept by the moderated t in each outer fold, for every model
INNER_FOLDS, POPULATION = 5, 20
SETTINGS = 7  # a genome's numbers before those of the genes


class Candidate(NamedTuple):
    weights: np.ndarray  # of the radial, polynomial and sigmoid kernels
    gammas: np.ndarray
    C: float
    genes: np.ndarray

    @classmethod
    def of(cls, genome: np.ndarray) -> Self:
        """From numbers between -1 and 1."""
        weights, gammas, cost, votes = np.split(genome, [3, 6, SETTINGS])
        genes = (votes > 0) | (votes == votes.max())  # never none
        return cls(softmax(3 * weights), 10**gammas / genes.sum(), 10 ** cost.item(), genes)

    def gram(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        X, Y = X[:, self.genes], Y[:, self.genes]
        products = X @ Y.T
        distances = (X**2).sum(axis=1)[:, None] - 2 * products + (Y**2).sum(axis=1)
        radial = np.exp(-self.gammas[0] * distances)
        polynomial = (self.gammas[1] * products + 1) ** 2
        sigmoid = np.tanh(self.gammas[2] * products)  # indefinite, so a fit may be a local optimum
        return np.tensordot(self.weights, [radial, polynomial, sigmoid], axes=1)

    def svm(self) -> SVC:
        return SVC(kernel="precomputed", C=self.C)


def inner_errors(genome: np.ndarray, X: np.ndarray, y: np.ndarray, folds: list) -> float:
    """The number of misses, plus less than 1 for narrow margins, because many candidates tie."""
    candidate = Candidate.of(genome)
    gram, margins = candidate.gram(X, X), np.empty(len(y))
    for train, test in folds:
        svm = candidate.svm().fit(gram[np.ix_(train, train)], y[train])
        signs = np.where(y[test] == svm.classes_[1], 1, -1)
        margins[test] = signs * svm.decision_function(gram[np.ix_(test, train)])
    return np.count_nonzero(margins <= 0) + expit(-margins).mean()


class EvolvedSVC(ClassifierMixin, BaseEstimator):
    """For two classes."""

    def __init__(self, generations: int) -> None:
        self.generations = generations

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        folds = list(StratifiedKFold(INNER_FOLDS, shuffle=True, random_state=0).split(X, y))
        rng, length = np.random.default_rng(0), SETTINGS + X.shape[1]
        fittest = differential_evolution(
            inner_errors,
            [(-1, 1)] * length,
            args=(X, y, folds),
            init=rng.uniform(-1, 1, (POPULATION, length)),
            maxiter=self.generations,
            polish=False,  # a count of misses has no gradient
            seed=rng,
        )
        self.best_, self.samples_ = Candidate.of(fittest.x), X
        self.svm_ = self.best_.svm().fit(self.best_.gram(X, X), y)
        self.classes_ = self.svm_.classes_
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.svm_.predict(self.best_.gram(X, self.samples_))


def single_kernel() -> Search:
    costs = {"C": [0.1, 1, 10]}
    shared = costs | {"gamma": [factor / GENES for factor in (0.1, 1, 10)]}
    grids = [
        costs | {"kernel": ["linear"]},
        shared | {"kernel": ["rbf", "sigmoid"]},
        shared | {"kernel": ["poly"], "degree": [2], "coef0": [1]},
    ]
    return Search(SVC(), grids, cv=INNER_FOLDS)


def main(folder: Path, generations: int, folds: int, repeats: int) -> None:
    golub, alon = read_study(folder, "golub"), read_study(folder, "alon")
    studies = {
        "Golub": (golub_logs(golub), golub.labels("label")),
        "Alon": (scale(np.log10(alon.X), axis=1), alon.labels("label")),
    }
    classifiers = {
        "evolved kernel": EvolvedSVC(generations),
        "best single kernel": single_kernel(),
        "linear kernel, untuned": SVC(kernel="linear"),
    }
    models = {
        name: make_pipeline(SelectModeratedT(GENES), StandardScaler(), classifier)
        for name, classifier in classifiers.items()
    }
    for study, (X, y) in studies.items():
        # The search is mostly Python, which threads would only slow.
        result = compare(models, X, y, cv=folds, repeats=repeats, n_jobs=1)
        gaps = result.difference("evolved kernel", "best single kernel")
        for table in (result.metrics, gaps):
            accuracy = table.filter(metric="accuracy").select(pl.lit(study).alias("data"), pl.all())
            print(accuracy.write_csv(separator="\t", float_precision=3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--generations", type=int, default=20)
    parser.add_argument("--folds", type=int, default=10, help="outer folds")
    parser.add_argument("--repeats", type=int, default=3, help="reshuffles of the outer folds")
    arguments = parser.parse_args()
    if arguments.generations < 1:
        parser.error("--generations must be at least 1")
    main(arguments.data, arguments.generations, arguments.folds, arguments.repeats)
