"""A trained classifier of samples, as it is saved and applied. It needs no scikit-learn."""

from __future__ import annotations

from dataclasses import dataclass, fields
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from genoml_fast.errors import InputError, check_choice, check_number, warn
from genoml_fast.expression.dataset import TRANSFORMS, Expression, Floats
from genoml_fast.expression.names import likely_cause, spreadsheet_dates
from genoml_fast.expression.reading import read_expression
from genoml_fast.io.columns import Column, Columns, Labels, text_column, to_frame
from genoml_fast.io.files import FilePath
from genoml_fast.labels import named
from genoml_fast.model_files import SavedModel, check_array, write_model
from genoml_fast.svm.calibration import class_probabilities

if TYPE_CHECKING:
    import polars as pl

METHODS = ("logistic", "svm", "centroids", "knn")
MOST_GAPS = 0.5  # of a sample's genes
USUAL_DEVIATION = 4  # a sample whose median gene is more SDs than this from training is foreign


@dataclass(eq=False, repr=False)
class Signature:
    """The genes, scaling and weights that `classify` learned. `genoml_fast.load` opens one."""

    method: str
    classes: list[str]
    genes: list[str]
    transform: str
    measured: int  # genes in the training matrix
    means: Floats
    spreads: Floats
    weights: Floats  # scores x genes, on standardised values; for "knn", the training samples
    intercepts: Floats  # for "knn", their classes
    sigmoids: Floats  # for "svm"
    n_neighbors: int = 0

    def __repr__(self) -> str:
        return f"<Signature: {self.method} on {len(self.genes)} genes, for {named(self.classes)}>"

    def predict(self, matrix: Any) -> pl.DataFrame:
        """sample, predicted and each class's probability, for a matrix's path or an `Expression`.

        Genes are found by name, and the values must be on the scale of the training matrix.
        """
        return to_frame(self.prediction_columns(matrix))

    def save(self, path: FilePath) -> None:
        """Write a file that `genoml_fast.load` and the command open."""
        parts = {own.name: getattr(self, own.name) for own in fields(self)}
        arrays = {name: own for name, own in parts.items() if isinstance(own, np.ndarray)}
        description = {name: own for name, own in parts.items() if name not in arrays}
        write_model(SavedModel("signature", description, arrays), path)

    @staticmethod
    def from_saved(saved: SavedModel) -> Signature:
        parts: dict[str, Any] = {**saved.description, **saved.arrays}
        model = Signature(**parts)
        check_choice("the method", model.method, METHODS)
        check_choice("the transform", model.transform, TRANSFORMS)
        for names in (model.classes, model.genes):
            if not isinstance(names, list) or len(
                {own for own in names if isinstance(own, str)}
            ) != len(names):
                raise ValueError("its names are not distinct text")
        count, width = len(model.classes), len(model.genes)
        pairs = count * (count - 1) // 2
        scores = {"svm": pairs, "knn": len(model.weights)}.get(model.method, count)
        check_number("its classes", count, 2)
        check_number("its genes", model.measured, width, whole=True)
        check_number("its neighbours", model.n_neighbors, model.method == "knn", scores, whole=True)
        check_array(model.means, "f", (width,))
        check_array(1 / check_array(model.spreads, "f", (width,)).clip(1e-300), "f", (width,))
        check_array(model.weights, "f", (scores, width))
        check_array(model.intercepts, "f", (scores,))
        check_array(model.sigmoids, "f", (pairs * (model.method == "svm"), 2))
        if model.method == "knn" and not np.isin(model.intercepts, range(count)).all():
            raise ValueError("its samples do not have its classes")
        return model

    def prediction_columns(self, matrix: Any, samples_in: str | None = None) -> Columns:
        data = (
            matrix
            if isinstance(matrix, Expression)
            else read_expression(matrix, samples_in=samples_in, expected_genes=self.genes)
        )
        shares = self.probabilities(self.standardised(data))
        columns = {
            "sample": text_column(data.sample_names),
            "predicted": Column(shares.argmax(axis=1).astype(np.uint32), Labels(self.classes)),
        }
        return columns | {
            f"p_{name}": Column(own)
            for name, own in zip(self.classes, shares.T.copy(), strict=True)
        }

    def standardised(self, data: Expression) -> Floats:
        """The model's genes, in SDs from their training means, with gaps at the mean."""
        present = set(data.genes)
        if absent := [gene for gene in self.genes if gene not in present]:
            dates = spreadsheet_dates(data.genes)
            cause = (
                f" (a spreadsheet may have made them {named(dates)})"
                if dates
                else likely_cause(absent, data.genes)
            )
            raise InputError(
                f"the matrix lacks {len(absent)} of the model's {len(self.genes)} genes: "
                f"{named(absent, 10)}{cause}"
            )
        if self.transform == "cpm" and len(present) < 0.9 * self.measured:
            raise InputError(
                f"counts per million need all the genes: the training matrix had {self.measured}, "
                f"and this has {len(present)}"
            )
        values = data.transformed(self.transform).take_genes(self.genes).averaged().X
        scaled = (values - self.means) / self.spreads
        gaps = np.isnan(scaled)
        if sparse := list(compress(data.sample_names, gaps.mean(axis=1) > MOST_GAPS)):
            raise InputError(
                f"most of the model's genes are missing in the samples {named(sparse)}"
            )
        is_foreign = np.nanmedian(abs(scaled), axis=1) > USUAL_DEVIATION
        if foreign := list(compress(data.sample_names, is_foreign)):
            problem = (
                f"the values of {named(foreign)} are far from those of training, which took "
                f"{TRANSFORMS[self.transform]} of its matrix; are they on another scale or "
                "platform?"
            )
            if len(foreign) > max(2, len(data) / 2) or (self.transform == "none") != (
                data.usual_transform() == "none"
            ):
                raise InputError(problem)
            warn(problem)
        return np.where(gaps, 0, scaled)

    def probabilities(self, X: Floats) -> Floats:
        if self.method == "knn":
            return self._votes(X)
        scores = X @ self.weights.T + self.intercepts
        if self.method == "svm":
            return class_probabilities(scores, self.sigmoids, len(self.classes))
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def _votes(self, X: Floats) -> NDArray[Any]:
        distances = (self.weights**2).sum(axis=1) - 2 * X @ self.weights.T
        nearest = self.intercepts[distances.argsort(axis=1, kind="stable")[:, : self.n_neighbors]]
        return np.asarray((nearest[..., None] == np.arange(len(self.classes))).mean(axis=1))
