"""One split into training, validation and test sets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genoml_fast.arrays import Rows
from genoml_fast.errors import InputError, check_number, quoted
from genoml_fast.evaluation.samples import strata_of
from genoml_fast.labels import as_targets, classes_of


def split(
    y: Any, shares: Sequence[float] = (0.6, 0.2, 0.2), *, groups: Any = None, random_state: Any = 0
) -> list[Rows]:
    """The rows of the training, validation and test sets, or of as many sets as `shares`.

    Each set has every class in proportion, or for a continuous `y` every range of it. No one of
    the `groups` is split.
    """
    for share in shares:
        check_number("each share", share, 0, 1, above=True)
    if len(shares) < 2 or abs(sum(shares) - 1) > 1e-6:
        raise InputError(f"shares must be two or more that sum to 1, not {list(shares)}")
    y, rng = as_targets(y, None, len(y)), np.random.default_rng(random_state)
    if (
        y.dtype.kind in "iuf"
        and len(sizes := np.unique(y, return_counts=True)[1]) > 10
        and sizes.min() < len(shares)
    ):
        classes, strata = None, strata_of(y)
    else:
        classes, strata = classes_of(y, len(shares), ", one for each set")
    if groups is None:
        parts = _by_sample(strata, np.array(shares), rng)
    else:
        units = np.unique(as_targets(groups, None, len(y), "groups"), return_inverse=True)[1]
        parts = _by_group(strata, units, np.array(shares), rng)
    sets = [np.flatnonzero(parts == part) for part in range(len(shares))]
    for rows in sets:
        counts = np.bincount(strata[rows], minlength=strata.max() + 1)
        if not len(rows) or (classes is not None and not counts.all()):
            what = (
                "a sample"
                if classes is None
                else f"the class {quoted(str(classes[counts.argmin()]))}"
            )
            raise InputError(f"there are too few groups for every set to have {what}")
    return sets


def _by_sample(strata: Rows, shares: NDArray[Any], rng: np.random.Generator) -> Rows:
    parts = np.empty(len(strata), np.intp)
    for stratum in range(strata.max() + 1):
        rows = rng.permutation(np.flatnonzero(strata == stratum))
        sizes = np.maximum(1, np.diff((np.r_[0, shares.cumsum()] * len(rows)).round().astype(int)))
        while sizes.sum() > len(rows):
            sizes[sizes.argmax()] -= 1
        parts[rows] = np.repeat(np.arange(len(shares)), sizes)
    return parts


def _by_group(strata: Rows, units: Rows, shares: NDArray[Any], rng: np.random.Generator) -> Rows:
    """The largest groups go first, each to the set that most lacks what it holds."""
    contents = np.zeros((units.max() + 1, strata.max() + 1))
    np.add.at(contents, (units, strata), 1 / np.bincount(strata)[strata])
    filled, parts = np.zeros((len(shares), contents.shape[1])), np.empty(len(contents), np.intp)
    for unit in np.lexsort([rng.random(len(contents)), -contents.max(axis=1)]):
        parts[unit] = np.argmin(filled @ contents[unit] / shares - 1e-9 * shares)
        filled[parts[unit]] += contents[unit]
    return parts[units]
