"""The scale of a matrix of samples x genes: which it is on, and the way to logarithms."""

from typing import NamedTuple

import numpy as np

from genoml_fast.arrays import Floats, Mask
from genoml_fast.errors import check_number

TRANSFORMS = {
    "none": "values as given",
    "log": "log2(value + 1)",
    "cpm": "log2(counts per million + 1)",
}

_LARGEST_LOGARITHM = 100
_LEAST_FLOOR = 10  # that arrays are clipped to
_UNEVEN_DEPTHS = 1.5


def is_linear(X: Floats) -> bool:
    """A rare stray value does not make it so."""
    return bool(np.count_nonzero(X > _LARGEST_LOGARITHM) * 10_000 > X.size)


def usual_transform(X: Floats) -> str:
    if not is_linear(X):
        return "none"
    least = np.nanmin(X)
    is_floored = least >= _LEAST_FLOOR and np.mean(least == X) > 0.01
    if least < 0 or is_floored:
        return "log"
    found, totals = X[X > 0], np.nansum(X, axis=1)
    is_uneven = least < 1 and totals.max() > _UNEVEN_DEPTHS * totals.min()
    return "cpm" if is_uneven or np.mean(found == found.round()) > 0.5 else "log"


def logarithms(X: Floats, per_million: bool) -> Floats:
    values = np.maximum(X, 0)
    if per_million:
        values *= 1e6 / np.nansum(values, axis=1, keepdims=True)
    return np.asarray(np.log2(values + 1, out=values))


def is_expressed(X: Floats, level: float, share: float = 0.25) -> Mask:
    check_number("level", level)
    return np.asarray(np.count_nonzero(level < X, axis=0) >= max(1, share * len(X) - 1e-9))


class Scale(NamedTuple):
    """Enough of a whole matrix to tell whether another is on its scale."""

    genes: int
    was_linear: bool
    mean: float  # after the transform
    spread: float

    @staticmethod
    def of(given: Floats, transformed: Floats, genes: int) -> "Scale":
        return Scale(
            genes, is_linear(given), float(np.nanmean(transformed)), float(np.nanstd(transformed))
        )

    def is_like(self, other: "Scale") -> bool:
        is_level = abs(self.mean - other.mean) <= self.spread / 2
        is_spread = self.spread / 2 <= other.spread <= 2 * self.spread
        return self.was_linear == other.was_linear and is_level and is_spread
