"""The pipelines that `classify` searches, and the `Signature` of a fitted one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from genoml_fast.errors import InputError
from genoml_fast.evaluation.importance import Selection
from genoml_fast.expression.centroids import ShrunkenCentroids
from genoml_fast.expression.dataset import Expression
from genoml_fast.expression.scales import Scale
from genoml_fast.expression.selectors import GeneFilter, SelectModeratedT
from genoml_fast.expression.signature import Signature
from genoml_fast.svm import SVC


class LikeliestSVC(SVC):
    """Predicts the class that it gives the highest probability, as a `Signature` does."""

    def predict(self, X: Any) -> NDArray[Any]:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])


def pipeline_for(data: Expression, gene_filter: GeneFilter | None = None) -> Pipeline:
    steps = {
        "filter": gene_filter or "passthrough",
        "select": SelectModeratedT(),
        "fill": SimpleImputer(keep_empty_features=True)
        if np.isnan(data.X).any()
        else "passthrough",
        "scale": StandardScaler(),
        "model": LogisticRegression(max_iter=1000),
    }
    return Pipeline(list(steps.items()))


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
    fitted: Pipeline, data: Expression, y: NDArray[Any], transform: str, scale: Scale
) -> Signature:
    model, selection = fitted["model"], Selection.of(fitted, len(data.genes))
    if not len(kept := selection.features):
        raise InputError("no gene differs between the classes at all")
    filled = SimpleImputer(keep_empty_features=True).fit_transform(data.X[:, kept])
    scaler, genes = StandardScaler().fit(filled), [data.genes[at] for at in kept.tolist()]
    common = model.classes_.tolist(), genes, transform, scale, scaler.mean_, scaler.scale_
    if isinstance(model, ShrunkenCentroids):
        weights = model.coef_[:, model.get_support()]
        return Signature(
            "centroids", *common, weights * scaler.scale_, model.intercept_ + weights @ scaler.mean_
        )
    if isinstance(model, KNeighborsClassifier):
        examples, labels = scaler.transform(filled), np.searchsorted(model.classes_, y)
        return Signature(
            "knn", *common, examples=examples, labels=labels, n_neighbors=model.n_neighbors
        )
    if isinstance(model, SVC):
        return Signature("svm", *common, model.coef_, model.intercept_, model._fitted().sigmoids)
    if len(model.coef_) == 1:  # the second class's log-odds
        return Signature(
            "logistic", *common, np.r_[0 * model.coef_, model.coef_], np.r_[0, model.intercept_]
        )
    return Signature("logistic", *common, model.coef_, model.intercept_)
