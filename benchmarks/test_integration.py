"""What learning the kernels' weights costs, on one thread.

With GENOML_FAST_DATA the kernels are the yeast example's; without it, seeded ones of that size.
"""

import os
import runpy
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from genoml_fast.integration import MultipleKernelSVC
from genoml_fast.svm import SVC

EXAMPLE = Path(__file__).parent.parent / "examples" / "yeast_function.py"


def training_fold():
    """Three kernels, and the labels of six terms."""
    if not (data := os.environ.get("GENOML_FAST_DATA")):
        rng = np.random.default_rng(0)
        labels = rng.random((6, 1652)) < 0.1
        signals = [labels.T @ rng.normal(0, 0.1, (6, 77)) for _ in range(3)]  # weak, as in yeast
        profiles = [signal + rng.normal(size=signal.shape) for signal in signals]
        return [np.exp(np.corrcoef(own) - 1) for own in profiles], labels
    example = runpy.run_path(EXAMPLE)
    yeast, terms = example["read_yeast"](Path(data, "function"))
    genes = [gene for row, gene in enumerate(yeast.genes) if row % example["FOLDS"]]
    columns = [terms.columns.index(term) for term in example["REFERENCE"]]
    return list(np.moveaxis(yeast.kernels(genes), 2, 0)), terms.take(genes).values.T[columns] > 0


def test_kernel_weights(compare, our_seconds, seconds):
    kernels, labels = training_fold()
    average = np.mean(kernels, axis=0)
    with threadpool_limits(1):
        ours = our_seconds(lambda: [MultipleKernelSVC(n_jobs=1).fit(kernels, y) for y in labels], 7)
        one_fit = seconds(lambda: [SVC("precomputed", n_jobs=1).fit(average, y) for y in labels], 7)
    compare("Kernel weights, against one SVM fit", ours, {"SVC on the average": one_fit})
