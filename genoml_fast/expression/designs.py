"""A design matrix and what to test in it, from labels, numbers and covariates."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_choice, check_number, quoted, warn
from genoml_fast.labels import class_index, classes_of, named


class Design(NamedTuple):
    matrix: Floats
    contrasts: Floats  # tests x columns
    meaning: str

    @staticmethod
    def given(y: Any, contrast: Any, count: int) -> "Design":
        matrix = np.asarray(y, float)
        if len(matrix) != count or not np.isfinite(matrix).all():
            raise InputError(
                f"the design matrix needs a row of numbers for each of {count} samples"
            )
        width, names = matrix.shape[1], list(map(str, getattr(y, "columns", [])))
        if contrast is None and (width != 2 or np.ptp(matrix[:, 0]) > 0):
            raise InputError("say with contrast= which column of the design matrix to test")
        if isinstance(contrast, str):
            check_choice("contrast, as a column's name,", contrast, names)
            contrast = names.index(contrast)
        if contrast is None or np.ndim(contrast) == 0:
            check_number(
                "contrast, as a column,",
                1 if contrast is None else contrast,
                -width,
                width - 1,
                whole=True,
            )
            contrast = np.eye(width)[1 if contrast is None else contrast]
        contrasts = np.atleast_2d(np.asarray(contrast, float))
        if (
            contrasts.shape[1:] != (width,)
            or not np.isfinite(contrasts).all()
            or np.linalg.matrix_rank(contrasts) < len(contrasts)
        ):
            raise InputError(
                f"contrast must be independent rows of {width} weights, one for each column"
            )
        _independent(
            [(name, matrix[:, [at]]) for at, name in enumerate(names or map(str, range(width)))]
        )
        return Design(matrix, contrasts, "the contrast")

    @staticmethod
    def of(y: Any, reference: Any, adjusted: Mapping[str, Any]) -> "Design":
        """Floats are numbers, and anything else is categories."""
        if y.dtype.kind == "f":
            if reference is not None:
                raise InputError("reference is for classes, but y is numbers with a slope")
            tested, meaning = y[:, None], "the slope"
        else:
            classes, labels = classes_of(y)
            if len(classes) > 2:
                classes_of(y, 2, " (for a slope, set slope=True or --slope)")
            elif np.bincount(labels).min() == 1:
                warn(
                    f"the class {named(classes[np.bincount(labels) == 1])} has one sample, so the "
                    "test assumes that it varies as the other does"
                )
            base = 0 if reference is None else class_index(classes, reference, "reference")
            tested = np.delete(np.eye(len(classes)), base, axis=1)[labels]
            meaning = (
                f"{classes[1 - base]} minus {classes[base]}"
                if len(classes) == 2
                else f"any difference among {len(classes)} classes"
            )
        terms = [("the mean", np.ones((len(y), 1))), ("y", tested)]
        for name, own in adjusted.items():
            is_number = own.dtype.kind == "f"
            terms.append((name, own[:, None] if is_number else own[:, None] == np.unique(own)[1:]))
        matrix = _independent(terms)
        return Design(matrix, np.eye(matrix.shape[1])[1 : 1 + tested.shape[1]], meaning)


def _independent(terms: list[tuple[str, Any]]) -> Floats:
    """The named blocks of columns, side by side."""
    matrix = np.hstack([own for _, own in terms], dtype=float)
    if matrix.shape[1] >= len(matrix):
        raise InputError(
            f"the model has {matrix.shape[1]} coefficients for {len(matrix)} samples, which "
            "leaves no replicates"
        )
    # QR's diagonal is what each column adds to those before it.
    adds = abs(np.diagonal(np.linalg.qr(matrix, "r"))) > 1e-9 * np.linalg.norm(matrix, axis=0)
    if not adds.all():
        owners = [name for name, own in terms for _ in range(own.shape[1])]
        raise InputError(
            f"{quoted(owners[adds.argmin()])} is constant, or confounded with the terms "
            "before it, so their effects cannot be told apart"
        )
    return matrix
