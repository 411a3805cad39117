"""The enhancer simulation of Libbrecht and Noble (2015, section 7), on simulated data.

Usage: python examples/enhancer_skew.py [NEGATIVES]

A genome has 1,711 enhancers and 3,000,000 other positions, with 93 noisy assays. Four logistic
models each learn from 50,000 positions, and are tested on a second genome. The paper does not give
its Gaussians, so the pattern is the paper's and the figures are not.
"""

import sys

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, precision_score, recall_score

from genoml_fast.evaluation import Subsampled

ASSAYS, SEPARATION, TRAINED_ON = 93, 4.5, 50_000
negatives = int(sys.argv[1]) if len(sys.argv) > 1 else 3_000_000
y = np.arange(negatives + 1711) < 1711
rng = np.random.default_rng(0)


def genome() -> np.ndarray:
    X = rng.standard_normal((len(y), ASSAYS), np.float32)
    X[y] += SEPARATION / np.sqrt(ASSAYS)
    return X


X, others = genome(), TRAINED_ON - y.sum()
at_random, enriched = rng.choice(len(y), TRAINED_ON, replace=False), slice(TRAINED_ON)
models = {
    "a random sample": LogisticRegression().fit(X[at_random], y[at_random]),
    "every enhancer": LogisticRegression().fit(X[enriched], y[enriched]),
    "every enhancer, weighted": Subsampled(LogisticRegression(), others, by="weights").fit(X, y),
    "every enhancer, odds corrected": Subsampled(LogisticRegression(), others).fit(X, y),
}
del X
test = genome()
print("trained on\taccuracy\tsensitivity\tprecision")
print(f"nothing\t{1 - y.mean():.4f}\t0\t0")
for name, model in models.items():
    called = model.predict(test)
    measures = (measure(y, called) for measure in (accuracy_score, recall_score, precision_score))
    print(name, *(f"{value:.4f}" for value in measures), sep="\t")
