"""The pipelines that `classify` searches, and the `Signature` of a fitted one."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from genoml_fast.errors import InputError
from genoml_fast.expression.centroids import ShrunkenCentroids
from genoml_fast.expression.dataset import Expression
from genoml_fast.expression.selectors import SelectModeratedT
from genoml_fast.expression.signature import Signature
from genoml_fast.svm import SVC


class LikeliestSVC(SVC):
    """Predicts the class that it gives the highest probability, as a `Signature` does."""

    def predict(self, X: Any) -> NDArray[Any]:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])


def pipeline_for(data: Expression) -> Pipeline:
    fill = SimpleImputer(keep_empty_features=True) if np.isnan(data.X).any() else "passthrough"
    steps = {"select": SelectModeratedT(), "fill": fill, "scale": StandardScaler()}
    return Pipeline([*steps.items(), ("model", LogisticRegression(max_iter=1000))])


def grid_for(method: str, counts: Sequence[int], samples: int) -> list[dict[str, Any]]:
    """Fewer genes come first, so that they win ties."""
    if method == "centroids":
        plain = {
            "select": ["passthrough"],
            "scale": ["passthrough"],
            "model": [ShrunkenCentroids()],
        }
        return [plain | {"model__n_genes": counts}]
    settings: dict[str, dict[str, Any]] = {
        "logistic": {"model__C": [0.1, 1]},
        "svm": {
            "model": [LikeliestSVC("linear", probability=True, n_jobs=1)],
            "model__C": [0.01, 0.1, 1],
        },
        "knn": {
            "model": [KNeighborsClassifier()],
            "model__n_neighbors": [k for k in (1, 3, 5, 9) if 4 * k <= samples],
        },
    }
    return [settings[method] | {"select__k": [count]} for count in counts]


def signature_of(
    fitted: Pipeline, data: Expression, y: NDArray[Any], transform: str, measured: int
) -> Signature:
    model = fitted["model"]
    kept = (model if isinstance(model, ShrunkenCentroids) else fitted["select"]).get_support()
    if not kept.any():
        raise InputError("no gene differs between the classes at all")
    raw = data.X[:, kept]
    scaler = StandardScaler().fit(SimpleImputer(keep_empty_features=True).fit_transform(raw))
    sigmoids, neighbours = np.zeros((0, 2)), 0
    if isinstance(model, ShrunkenCentroids):
        method, weights = "centroids", model.coef_[:, kept] * scaler.scale_
        intercepts = model.intercept_ + model.coef_[:, kept] @ scaler.mean_
    elif isinstance(model, KNeighborsClassifier):
        method, weights, neighbours = "knn", np.nan_to_num(scaler.transform(raw)), model.n_neighbors
        intercepts = np.searchsorted(model.classes_, y).astype(float)
    elif isinstance(model, SVC):
        method, weights, intercepts = "svm", model.coef_, model.intercept_
        sigmoids = np.asarray(model._fitted().sigmoids)
    else:
        method, weights, intercepts = "logistic", model.coef_, model.intercept_
        if len(weights) == 1:  # the second class's log-odds
            weights, intercepts = np.r_[0 * weights, weights], np.r_[0, intercepts]
    classes, genes = model.classes_.tolist(), list(compress(data.genes, kept))
    arrays = scaler.mean_, scaler.scale_, weights, intercepts, sigmoids
    return Signature(method, classes, genes, transform, measured, *arrays, neighbours)
