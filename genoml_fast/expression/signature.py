"""A trained classifier of samples, as it is saved and applied. It needs no scikit-learn."""

from __future__ import annotations

from dataclasses import dataclass, fields
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from genoml_fast.arrays import Floats, Rows
from genoml_fast.errors import InputError, check_choice, check_number, warn
from genoml_fast.expression.dataset import Expression
from genoml_fast.expression.names import likely_cause, spreadsheet_dates
from genoml_fast.expression.reading import read_expression
from genoml_fast.expression.scales import TRANSFORMS, Scale
from genoml_fast.io.columns import Column, Columns, Labels, text_column, to_frame
from genoml_fast.io.files import FilePath
from genoml_fast.labels import named
from genoml_fast.model_files import SavedModel, check_array, write_model
from genoml_fast.preprocessing.neighbours import votes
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
    scale: Scale  # of the whole training matrix
    means: Floats
    spreads: Floats
    # The rest is on standardised values, and only some of it is set for one method.
    weights: Floats | None = None  # classes, or for "svm" their pairs, x genes
    intercepts: Floats | None = None
    sigmoids: Floats | None = None
    examples: Floats | None = None
    labels: Rows | None = None
    n_neighbors: int = 0

    def __repr__(self) -> str:
        return f"<Signature: {self.method} on {len(self.genes)} genes, for {named(self.classes)}>"

    def predict(self, matrix: Any) -> pl.DataFrame:
        """sample, predicted and each class's probability, for a matrix's path or an `Expression`.

        Genes are found by name, and the values must be on the scale of the training matrix.
        """
        if not isinstance(matrix, Expression):
            matrix = read_expression(matrix, expected_genes=self.genes)
        return to_frame(self.prediction_columns(matrix))

    def save(self, path: FilePath) -> None:
        """Write a file that `genoml_fast.load` and the command open."""
        parts = {own.name: getattr(self, own.name) for own in fields(self)}
        arrays = {name: own for name, own in parts.items() if isinstance(own, np.ndarray)}
        description = {
            name: own for name, own in parts.items() if name not in arrays and own is not None
        }
        write_model(SavedModel("signature", description, arrays), path)

    @staticmethod
    def from_saved(saved: SavedModel) -> Signature:
        parts: dict[str, Any] = {**saved.description, **saved.arrays}
        parts["scale"] = Scale(*parts["scale"])
        model = Signature(**parts)
        check_choice("the method", model.method, METHODS)
        check_choice("the transform", model.transform, TRANSFORMS)
        check_array(np.array(model.scale, float), "f", (4,))
        check_number("its genes", model.scale.genes, 1)
        for names in (model.classes, model.genes):
            if [str(name) for name in dict.fromkeys(names)] != names:
                raise ValueError("its names are not distinct text")
        count, width = len(model.classes), len(model.genes)
        check_number("its classes", count, 2)
        scores = count * (count - 1) // 2 if model.method == "svm" else count
        shapes = {
            "means": (width,),
            "spreads": (width,),
            "weights": (scores, width),
            "intercepts": (scores,),
        }
        if model.method == "svm":
            shapes["sigmoids"] = scores, 2
        if model.method == "knn":
            labels = check_array(parts["labels"], "i", (parts["labels"].size,))
            check_number("its neighbours", model.n_neighbors, 1, len(labels), whole=True)
            if set(labels.tolist()) != set(range(count)):
                raise ValueError("its samples do not have its classes")
            shapes = {"means": (width,), "spreads": (width,), "examples": (len(labels), width)}
        for name, shape in shapes.items():
            check_array(parts[name], "f", shape)
        check_number("its least spread", model.spreads.min(), 1e-100)
        return model

    def prediction_columns(self, data: Expression) -> Columns:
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
        is_whole, advice = (
            len(present) >= 0.9 * self.scale.genes,
            "is it on another scale, or from another platform?",
        )
        if self.transform == "cpm" and not is_whole:
            raise InputError(
                "counts per million need all the genes: the training matrix had "
                f"{self.scale.genes}, and this has {len(present)}"
            )
        transformed = data.transformed(self.transform)
        if is_whole and not self.scale.is_like(Scale.of(data.X, transformed.X, len(present))):
            kind = "linear values" if self.scale.was_linear else "logarithms"
            raise InputError(f"the matrix is not like that of training, which had {kind}; {advice}")
        values = transformed.take_genes(self.genes).averaged().X
        scaled = (values - self.means) / self.spreads
        gaps = np.isnan(scaled)
        if sparse := list(compress(data.sample_names, gaps.mean(axis=1) > MOST_GAPS)):
            raise InputError(
                f"most of the model's genes are missing in the samples {named(sparse)}"
            )
        is_foreign = np.nanmedian(abs(scaled), axis=1) > USUAL_DEVIATION
        if foreign := list(compress(data.sample_names, is_foreign)):
            problem = (
                f"the model's genes are far from their usual values in {named(foreign)}; {advice}"
            )
            if len(foreign) > len(data) / 2 and (len(data) > 2 or not is_whole):
                raise InputError(problem)
            warn(problem)
        return np.where(gaps, 0, scaled)

    def probabilities(self, X: Floats) -> Floats:
        if self.method == "knn":
            return votes(X, np.asarray(self.examples), np.asarray(self.labels), [self.n_neighbors])[
                0
            ]
        scores = X @ np.asarray(self.weights).T + self.intercepts
        if self.method == "svm":
            return class_probabilities(scores, np.asarray(self.sigmoids), len(self.classes))
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))
