"""Labels as users pass them, matched to X by name where both have names."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genoml_fast.errors import InputError, quoted, some_of
from genoml_fast.sequences.collection import Sequences

NOT_NUMBERS = "X must be numbers, samples x features; read_expression takes AnnData and named rows"


def as_targets(
    y: Any, X: Any, count: int, role: str = "y", as_numbers: bool = False
) -> NDArray[Any]:
    """One known value for each of the `count` rows of X. For an `Expression`, y may be a column."""
    if isinstance(y, str) and hasattr(X, "labels"):
        y = X.numbers(y) if as_numbers else X.labels(y)
    if isinstance(y, str) or y is None:
        raise InputError(f"{role} must have a value for each sample, not be {y!r}")
    values = np.asarray(aligned(y, X, role))
    if values.shape not in ((count,), (count, 1)):
        raise InputError(
            f"{role} has the shape {values.shape}, but X has {count} samples as its rows"
        )
    values = values.reshape(count)
    is_known = np.isfinite(values) if values.dtype.kind == "f" else np.ones(count, bool)
    if values.dtype == object:
        is_known = np.array(
            [isinstance(own, str | Real | np.bool_) and own == own for own in values]
        )
        values = np.array(values.tolist())
    if not is_known.all():
        names = np.asarray(X.index if feature_names(X) and hasattr(X, "index") else range(count))
        raise InputError(
            f"{role} is missing for the samples {named(names[~is_known])}; leave them out"
        )
    return values


def feature_names(X: Any) -> list[str] | None:
    return list(map(str, X.columns)) if hasattr(X, "columns") else None


def sample_names(X: Any) -> list[Any]:
    """Of the rows of a frame or an `Expression`, or of sequences. Empty if there are none."""
    if isinstance(X, Sequences):
        return X.names
    if isinstance(X, Mapping):
        return list(map(str, X))
    has_index = hasattr(X, "index") and (hasattr(X, "columns") or hasattr(X, "loc"))
    return list(X.index) if has_index else []


def check_columns(trained_on: list[str] | None, X: Any) -> None:
    if trained_on is not None and (own := feature_names(X)) not in (None, trained_on):
        raise InputError(
            f"X must have the features of training in their order, {named(trained_on, 3)}, not "
            f"{named(own, 3)}; see Expression.take_genes"
        )


def aligned(y: Any, X: Any, role: str) -> Any:
    """A pandas series or frame in the order of X's samples, if both have names."""
    if not hasattr(y, "loc"):
        return y
    names, own = sample_names(X), list(y.index)
    if names == own or not names or not own:
        return y
    if isinstance(names[0], str) and isinstance(own[0], str):
        # Sequences are often named by their place or their number, and y by something else.
        if not hasattr(X, "columns") and set(names) != set(own):
            return y
        if not y.index.is_unique:
            raise InputError(f"the index of {role} repeats {named(y.index[y.index.duplicated()])}")
        if absent := [name for name in names if name not in y.index]:
            raise InputError(f"the index of {role} lacks the samples {named(absent)}")
        return y.loc[names]
    if isinstance(X, Sequences | Mapping):
        return y  # unnamed sequences are numbered too
    # Numbers in an index may be ids, or left over from sorting.
    names, own = ([str(name).lstrip("0") for name in listed] for listed in (names, own))
    if names != own and set(names) == set(own):
        raise InputError(
            f"the index of {role} has X's samples in another order; reorder it, or pass its "
            "values to match by position"
        )
    return y


def classes_of(
    y: NDArray[Any], least: int = 1, why: str = ""
) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Two or more classes, each of `least` samples, and each sample's index among them."""
    classes, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
    if len(classes) < 2:
        raise InputError(f"two classes are needed, but there is one class: {named(classes)}")
    if (small := counts < least).any():
        sizes = [
            f"{quoted(str(name))} has {size}"
            for name, size in zip(classes[small], counts[small], strict=True)
        ]
        raise InputError(f"each class needs {least} samples{why}, but {some_of(sizes, 5)}")
    return classes, labels


def class_index(classes: NDArray[Any], name: Any, role: str) -> int:
    if name not in (listed := classes.tolist()):
        raise InputError(f"the {role} class {name!r} is not one of {named(classes)}")
    return int(listed.index(name))


def named(items: Any, most: int = 5) -> str:
    """The first few of some names, for a message."""
    return some_of([quoted(str(item)) for item in list(items)[: most + 1]], most)
