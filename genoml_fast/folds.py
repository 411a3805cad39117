"""Folds for cross-validation, from any way of asking for them."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import model_selection

from genoml_fast.arrays import Rows
from genoml_fast.errors import InputError
from genoml_fast.memory import check_fits

Folds = dict[str, tuple[Rows, Rows]]
"""Training and test rows, by the fold's name."""


def make_folds(cv: Any, labels: Rows, groups: Any, random_state: Any) -> Folds:
    """`cv` is a number of folds, "loo", each example's fold, a splitter, or pairs of indices.

    `labels` number the strata. No fold splits one of the `groups`.
    """
    everyone = np.arange(len(labels))
    if groups is not None and np.shape(groups) != labels.shape:
        raise InputError(f"there are {len(groups)} groups for {len(labels)} examples")
    units = everyone if groups is None else np.asarray(groups)
    if isinstance(cv, Integral):
        return _numbered(_splitter(int(cv), labels, groups, random_state), labels, groups)
    if isinstance(cv, str) and cv == "loo":
        return _leaving_out(units)
    if hasattr(cv, "get_n_splits"):
        folds = _numbered(cv, labels, groups)
    elif isinstance(cv, str) or not np.iterable(cv):
        raise InputError(f'cv must be a number of folds, "loo", a splitter or folds, not {cv!r}')
    elif (given := list(cv)) and not isinstance(given[0], tuple | list):
        if len(given) != len(labels):
            raise InputError(f"there are {len(given)} folds given for {len(labels)} examples")
        folds = _leaving_out(np.asarray(given))
    else:
        folds = {str(n): (everyone[train], everyone[test]) for n, (train, test) in enumerate(given)}
    if not folds:
        raise InputError("cv gives no folds")
    for name, (train, test) in folds.items():
        if (shared := np.intersect1d(units[train], units[test])).size:
            what = "example" if groups is None else "group"
            raise InputError(f"fold {name} both trains and tests on the {what} {shared[0]}")
    return folds


def usual_folds(wanted: int, labels: Rows, groups: Any) -> int:
    """Fewer than `wanted` if folds would lack a class, which biases their pooled scores."""
    units = np.arange(len(labels)) if groups is None else np.asarray(groups)
    return max(2, min(wanted, *(len(np.unique(units[labels == own])) for own in np.unique(labels))))


def most_folds(labels: Rows, groups: Any) -> int:
    return int(min(np.bincount(labels)) if groups is None else len(np.unique(groups)))


def _splitter(count: int, labels: Rows, groups: Any, random_state: Any) -> Any:
    if not 2 <= count <= (most := most_folds(labels, groups)):
        unit = "examples" + " in the smaller class" * bool(labels.any())
        raise InputError(
            f"{count} folds cannot be made: two are the least, and there are {most} "
            + (unit if groups is None else "groups")
        )
    kind = (
        model_selection.StratifiedKFold if groups is None else model_selection.StratifiedGroupKFold
    )
    return kind(count, shuffle=True, random_state=random_state)


def _numbered(splitter: Any, labels: Rows, groups: Any) -> Folds:
    pairs = splitter.split(np.arange(len(labels)), labels, groups)
    return {str(number): pair for number, pair in enumerate(pairs)}


def _leaving_out(units: NDArray[Any]) -> Folds:
    names, own = np.unique(units, return_inverse=True)
    check_fits(8 * len(names) * len(units), f"leaving out each of {len(names):,}", "use k folds")
    return {
        str(name): (np.flatnonzero(own != number), np.flatnonzero(own == number))
        for number, name in enumerate(names)
    }
