"""Five genes chosen by gates, after Pal and colleagues, beside five chosen by the F-test.

The first table is of simulated data with planted genes. The second is of the leukaemias of Golub et
al. (1999), where all that is learned comes from the 38 training samples. DATA/expression holds
golub_expression.tsv.gz (raw values) and golub_samples.tsv.gz (columns split and label).
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from genoml_fast.evaluation import compare
from genoml_fast.expression import Expression, read_expression
from genoml_fast.neural.gated import GatedMLP
from genoml_fast.svm import SVC

GENES = 5


def read_study(folder: Path, name: str) -> Expression:
    stem = folder / "expression" / name
    return read_expression(f"{stem}_expression.tsv.gz", f"{stem}_samples.tsv.gz")


def golub_logs(golub: Expression) -> np.ndarray:
    """The arrays are noise below 100, and saturated above 16,000."""
    return np.log10(golub.X.clip(100, 16_000))


def report_planted(seeds: int) -> None:
    print(f"shift in SDs\tplanted genes found by gates\tby the F-test\t(of {GENES * seeds})")
    labels = np.arange(100) % 2
    for shift in (0.5, 1.0, 1.5):
        found = np.zeros(2, int)
        for seed in range(seeds):
            X = np.random.default_rng(seed).normal(size=(len(labels), 2000))
            X[labels == 1, :GENES] += shift
            selectors = GatedMLP(GENES, random_state=seed), SelectKBest(k=GENES)
            found += [own.fit(X, labels).get_support()[:GENES].sum() for own in selectors]
        print(shift, *found, sep="\t")


def report_golub(golub: Expression, seeds: int) -> None:
    gated = {f"gates, seed {seed}": GatedMLP(GENES, random_state=seed) for seed in range(seeds)}
    f_test = VarianceThreshold(), SelectKBest(k=GENES), StandardScaler()
    # Given only five genes, it keeps them all, so just the selection differs.
    plain = {
        f"F-test, seed {seed}": make_pipeline(*f_test, GatedMLP(GENES, random_state=seed))
        for seed in range(seeds)
    }
    models = gated | plain | {"F-test, linear SVM": make_pipeline(*f_test, SVC(kernel="linear"))}
    is_test = golub.labels("split") == "test"
    folds = [(np.flatnonzero(~is_test), np.flatnonzero(is_test))]
    result = compare(models, golub_logs(golub), golub.labels("label"), cv=folds)

    print(f"model\tright of {is_test.sum()}\tgenes")
    right = {name: result.confusion(name).trace() for name in models}
    for name in models:
        chosen = result.features(name)["selected"].to_numpy() > 0
        print(name, right[name], " ".join(np.array(golub.genes)[chosen]), sep="\t")
    for selection, names in (("gates", gated), ("F-test", plain)):
        print(f"{selection}, mean\t{np.mean([right[name] for name in names]):.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    if arguments.seeds < 1:
        parser.error("--seeds must be at least 1")
    study = read_study(arguments.data, "golub")
    report_planted(arguments.seeds)
    print()
    report_golub(study, arguments.seeds)
