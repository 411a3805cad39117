"""What the estimators on genes share: samples and genes are matched by name where they have one."""

from typing import Any

from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from genoml_fast.arrays import Floats, Rows
from genoml_fast.labels import aligned, check_columns, classes_of, feature_names


class OnGenes:
    """scikit-learn checks a frame's names, but sees only the numbers of an `Expression`."""

    def _labelled(self, X: Any, y: Any, **checks: Any) -> tuple[Floats, NDArray[Any], Rows]:
        """The training matrix, the classes, and each sample's index among them."""
        self._genes = feature_names(X)
        X, y = validate_data(self, X, aligned(y, X, "y"), dtype=float, order="C", **checks)
        if y.dtype.kind not in "biuU":
            check_classification_targets(y)
        return X, *classes_of(y)

    def _queries(self, X: Any) -> Floats:
        check_is_fitted(self)
        values: Floats = validate_data(self, X, dtype=float, reset=False)
        check_columns(self._genes, X)
        return values


class GeneClassifier(OnGenes, ClassifierMixin):  # type: ignore[misc]
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return float(super().score(X, aligned(y, X, "y"), sample_weight))


class GeneSelector(OnGenes, SelectorMixin):  # type: ignore[misc]
    def transform(self, X: Any) -> Any:
        chosen = super().transform(X)
        check_columns(self._genes, X)
        return chosen

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        check_is_fitted(self)
        is_told = input_features is not None or hasattr(self, "feature_names_in_")
        return super().get_feature_names_out(input_features if is_told else self._genes)
