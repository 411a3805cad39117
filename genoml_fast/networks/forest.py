"""Each gene predicted from the others by a random forest, as in GENIE3 (Huynh-Thu et al. 2010)."""

from typing import Any

import numpy as np

from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_number, warn
from genoml_fast.labels import named
from genoml_fast.networks.job import Job

MOST_SAMPLES_PER_TREE = 2000
FEW_INPUTS = 10
_LEAST_GAIN = 15  # of a split, in samples' variances; about the most that chance gives


def importances(job: Job, n_trees: int = 300, regulators: Any = None) -> Floats:
    """The share of a target's variance that the splits on each regulator explain."""
    from sklearn import config_context
    from sklearn.tree import DecisionTreeRegressor

    from genoml_fast.evaluation.tasks import side_by_side

    check_number("n_trees", n_trees, 1, whole=True)
    X, is_regulator = job.standardised, _regulators(job, regulators)

    def explaining(target: int) -> Floats:
        inputs = np.flatnonzero(is_regulator & (np.arange(X.shape[1]) != target))
        values, shares = np.asfortranarray(X[:, inputs], np.float32), np.zeros(X.shape[1])
        # One tree, refitted: a forest's own bookkeeping takes longer than trees this small.
        rng = np.random.RandomState([job.seed, target])
        tree = DecisionTreeRegressor(**_shape(len(inputs), len(X)), random_state=rng)
        with config_context(skip_parameter_validation=True, assume_finite=True):
            for _ in range(n_trees if len(inputs) else 0):
                drawn = rng.randint(len(X), size=min(len(X), MOST_SAMPLES_PER_TREE))
                tree.fit(
                    values, X[:, target], np.bincount(drawn, minlength=len(X)), check_input=False
                )
                shares[inputs] += tree.tree_.compute_feature_importances(normalize=False)
        return shares / n_trees

    scores = np.empty((X.shape[1], X.shape[1]))
    for target, shares in enumerate(side_by_side(explaining, range(X.shape[1]), job.threads)):
        scores[:, target] = shares
        job.progress(target + 1, X.shape[1])
    return scores.clip(0) if job.directed else (scores + scores.T).clip(0)


def _shape(inputs: int, samples: int) -> dict[str, Any]:
    """GENIE3's trees explain all the variance, so a few inputs would share it whatever they are."""
    if inputs >= FEW_INPUTS:
        return {"max_features": "sqrt"}
    return {
        "max_features": None,
        "min_impurity_decrease": _LEAST_GAIN / min(samples, MOST_SAMPLES_PER_TREE),
        "min_samples_leaf": max(1, min(samples, MOST_SAMPLES_PER_TREE) // 20),
    }


def _regulators(job: Job, given: Any) -> Any:
    names = (
        job.genes if given is None else list(map(str, [given] if isinstance(given, str) else given))
    )
    absent = sorted(set(names) - set(job.genes))
    if len(absent) == len(set(names)):
        raise InputError(
            f"none of the regulators, {named(absent)}, is among the genes, {named(job.genes)}"
        )
    if absent:
        warn(f"{len(absent)} of the regulators are not among the genes: {named(absent)}")
    return np.isin(job.genes, names)[job.varies]
