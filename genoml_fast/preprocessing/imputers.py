"""Two ways with missing values: guess them, or tell the model where they are."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import impute
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.pipeline import FeatureUnion
from sklearn.utils.validation import check_is_fitted, validate_data

from genoml_fast.errors import check_choice
from genoml_fast.parallel import thread_count
from genoml_fast.preprocessing.neighbours import Weights, check_settings, fill_gaps


class KNNImputer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fills each gap from the nearest rows that have a value there, as scikit-learn's does.

    To take neighbouring genes instead of samples, pass the transposed matrix. Among rows at one
    distance, the earlier ones are used. A callable `metric` is left to scikit-learn.
    """

    def __init__(
        self,
        *,
        missing_values: Any = np.nan,
        n_neighbors: int = 5,
        weights: Weights = "uniform",
        metric: Any = "nan_euclidean",
        copy: bool = True,
        add_indicator: bool = False,
        keep_empty_features: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.missing_values = missing_values
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.metric = metric
        self.copy = copy
        self.add_indicator = add_indicator
        self.keep_empty_features = keep_empty_features
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: object = None) -> Self:
        check_settings(self.n_neighbors, self.weights)
        if not callable(self.metric):
            check_choice("metric, if not a function,", self.metric, ["nan_euclidean"])
        self._donors = self._with_nans(X, reset=True, copy=True)
        self._kept = ~np.isnan(self._donors).all(axis=0) | self.keep_empty_features
        self.indicator_ = None
        if self.add_indicator:
            indicator = impute.MissingIndicator(error_on_new=False)
            self.indicator_ = indicator.set_output(transform="default").fit(self._donors)
        return self

    def transform(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        filled = self._with_nans(X, reset=False, copy=self.copy)
        indicators = [self.indicator_.transform(filled)] if self.indicator_ else []
        if callable(self.metric):
            settings = {name: getattr(self, name) for name in ("n_neighbors", "weights", "metric")}
            plain = impute.KNNImputer(**settings, keep_empty_features=True)
            filled = np.array(plain.fit(self._donors).transform(filled))
        else:
            threads = thread_count(self.n_jobs)
            fill_gaps(filled, self._donors, self.n_neighbors, self.weights, threads)
        filled[:, np.isnan(self._donors).all(axis=0)] = 0
        filled = filled if self._kept.all() else filled[:, self._kept]
        return np.hstack([filled, *indicators]) if indicators else filled

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        indicators = [self.indicator_.get_feature_names_out(names)] if self.indicator_ else []
        return np.concatenate([names[self._kept], *indicators])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._marks_with_nan()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _marks_with_nan(self) -> bool:
        return isinstance(self.missing_values, float) and math.isnan(self.missing_values)

    def _with_nans(self, X: Any, reset: bool, copy: bool) -> NDArray[Any]:
        values: NDArray[Any] = validate_data(
            self,
            X,
            reset=reset,
            dtype=[np.float64, np.float32],
            order="C",
            copy=copy,
            force_writeable=True,
            ensure_all_finite="allow-nan" if self._marks_with_nan() else True,
        )
        if not self._marks_with_nan():
            values[values == self.missing_values] = np.nan
        return values


def missingness_indicators() -> FeatureUnion:
    """A transformer that fills gaps with 0, and adds for every feature a column that is 1 at them.

    Unlike `add_indicator=True`, it also flags a feature that had no gap in training.
    """
    zeros = impute.SimpleImputer(strategy="constant", fill_value=0, keep_empty_features=True)
    steps = [("values", zeros), ("missing", impute.MissingIndicator(features="all"))]
    return FeatureUnion(steps, verbose_feature_names_out=False)
