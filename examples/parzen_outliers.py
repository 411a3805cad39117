"""Finds outlying samples by a Parzen density whose width is cross-validated, after Moerland.

Usage: python examples/parzen_outliers.py MATRIX
"""

import sys

import numpy as np
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KernelDensity
from sklearn.pipeline import make_pipeline

from genoml_fast.expression import GeneFilter, read_expression
from genoml_fast.preprocessing import Sphering

data = read_expression(sys.argv[1]).transformed().imputed()
# One width suits every direction only once the data are sphered.
reduction = make_pipeline(GeneFilter(most_variable=500), PCA(3, random_state=0), Sphering())
points = reduction.fit_transform(data)

# On its own training points the narrowest kernel would always win.
widths = {"bandwidth": np.geomspace(0.1, 3, 25)}
search = GridSearchCV(KernelDensity(), widths, cv=KFold(10, shuffle=True, random_state=0))
density = search.fit(points).best_estimator_
print(f"width\t{density.bandwidth:.2f}")

# Each sample is scored by the others, since it would vouch for itself.
scores = np.array(
    [density.fit(np.delete(points, at, 0)).score(points[[at]]) for at in range(len(points))]
)
lower, upper = np.percentile(scores, [25, 75])
for at in scores.argsort():
    if scores[at] < lower - 3 * (upper - lower):
        print(f"outlier\t{data.sample_names[at]}\t{scores[at]:.1f}")
