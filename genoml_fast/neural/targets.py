"""Labels and values as what a network learns: sequences x outputs, and the loss that suits them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genoml_fast.arrays import Floats, Rows
from genoml_fast.errors import InputError
from genoml_fast.labels import as_targets, classes_of, feature_names, named
from genoml_fast.neural.training import Loss, binary_loss, class_loss, squared_loss

_MOST_NUMBERED_CLASSES = 20  # more are likelier to be counts


class Targets(NamedTuple):
    """`names` has one for each output. The validation split takes a share of each stratum."""

    values: Floats
    loss: Loss
    names: list[Any]
    strata: Rows
    classes: NDArray[Any] | None = None


def class_targets(y: Any, count: int) -> Targets:
    table, names = _table(y, count)
    if len(names) > 1:
        if not np.isin(table, (0, 1)).all():
            raise InputError("with a column for each label, y must hold only 0 and 1")
        strata = np.zeros(count, np.intp)
        return Targets(table.astype(float), binary_loss, names, strata, np.arange(len(names)))
    if table.dtype.kind == "f" and (table % 1).any():
        raise InputError("y holds fractions, not classes; use ConvRegressor")
    classes, labels = classes_of(table[:, 0])
    if len(classes) == 2:
        is_named_label = feature_names(y) is not None and classes.tolist() == [0, 1]
        names = names if is_named_label else classes[1:].tolist()
        return Targets(labels[:, None].astype(float), binary_loss, names, labels, classes)
    if table.dtype.kind in "iuf" and len(classes) > _MOST_NUMBERED_CLASSES:
        raise InputError(
            f"y holds {len(classes):,} different numbers; for counts, use ConvRegressor, and for "
            "so many classes, pass them as strings"
        )
    if len(classes) > count / 2:
        raise InputError(
            f"y has {len(classes):,} classes for {count:,} sequences; give all the sequences as X "
            "and the class of each as y, or for numbers, use ConvRegressor"
        )
    return Targets(np.eye(len(classes))[labels], class_loss, classes.tolist(), labels, classes)


def number_targets(y: Any, count: int) -> Targets:
    table, names = _table(y, count)
    if table.dtype.kind not in "biuf":
        raise InputError("y must be numbers; for classes, use ConvClassifier")
    return Targets(table.astype(float), squared_loss, names, np.zeros(count, np.intp))


def in_order_of(outputs: list[Any], y: Any) -> Any:
    """The columns of y in the order of training, if they have names both then and now."""
    names = feature_names(y)
    if names is None or names == outputs or not isinstance(outputs[0], str):
        return y
    if sorted(names) != sorted(outputs):
        raise InputError(f"y must have the columns {named(outputs)}, not {named(names)}")
    return np.asarray(y)[:, [names.index(name) for name in outputs]]


def _table(y: Any, count: int) -> tuple[NDArray[Any], list[Any]]:
    """Sequences x columns, and the columns' names or numbers."""
    values = np.asarray(y)
    if values.ndim not in (1, 2) or len(values) != count or not values.size:
        raise InputError(
            f"y must have a value, or a row of them, for each of the {count:,} sequences, but has "
            f"the shape {values.shape}"
        )
    columns = [as_targets(column, None, count) for column in values.reshape(count, -1).T]
    return np.column_stack(columns), feature_names(y) or list(range(len(columns)))
