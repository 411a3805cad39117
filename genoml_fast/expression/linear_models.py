"""A linear model for each gene, tested with moderated variances."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from genoml_fast._expression import class_moments
from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError
from genoml_fast.expression.bayes import Prior, two_sided

_VALUES_AT_ONCE = 1 << 21


@dataclass
class Fit:
    """By gene. A gene whose gaps hide what is tested has a NaN as `explained`."""

    explained: Floats  # the sum of squares of what is tested
    residual: Floats
    degrees: Floats  # of freedom of the residual
    tested: int | Floats  # of what is tested
    is_constant: NDArray[np.bool_]
    effects: Floats | None = None  # if one is tested
    unscaled: Floats | None = None  # its variance over the gene's

    @staticmethod
    def of_classes(X: Floats, labels: NDArray[np.intp], count: int) -> Fit:
        """Whether the classes differ at all. It takes one pass over X, for use in every fold."""
        counts, means, squares = class_moments(X, labels, count)
        if not counts.all():
            means = np.where(counts > 0, means, np.nanmax(means, axis=0, initial=-1e100))
        present, total = np.count_nonzero(counts, axis=0), counts.sum(axis=0)
        offsets = means - means[0]
        offsets -= (counts * offsets).sum(axis=0) / np.maximum(total, 1)
        explained, residual = (counts * offsets**2).sum(axis=0), squares.sum(axis=0)
        is_constant = explained + residual == 0
        explained[present < 2] = np.nan
        return Fit(
            explained,
            residual,
            total - present,
            np.maximum(present - 1.0, 1),
            is_constant,
        )

    @staticmethod
    def of_design(X: Floats, design: Floats, contrasts: Floats) -> Fit:
        """`contrasts` is tests x the columns of `design`."""
        scales = np.linalg.norm(design, axis=0)
        design, contrasts = design / scales, contrasts / scales
        is_known = ~np.isnan(X)
        is_whole = is_known.all(axis=0)
        results = np.full((5, X.shape[1]), np.nan)
        whole = X if is_whole.all() else X[:, is_whole]
        results[:, is_whole] = _least_squares(design[None], whole[None], contrasts)[:, 0]
        gappy, step = np.flatnonzero(~is_whole), max(1, _VALUES_AT_ONCE // design.size)
        for begin in range(0, len(gappy), step):
            own = gappy[begin : begin + step]
            designs, values = is_known[:, own].T[..., None] * design, np.nan_to_num(X[:, own].T)
            results[:, own] = _least_squares(designs, values[..., None], contrasts)[..., 0]
        explained, residual, rank, effects, unscaled = results
        is_constant = ~(np.fmax.reduce(X) > np.fmin.reduce(X))
        one = (effects, unscaled) if len(contrasts) == 1 else (None, None)
        return Fit(
            explained, residual, is_known.sum(axis=0) - rank, len(contrasts), is_constant, *one
        )

    @cached_property
    def _informative(self) -> NDArray[np.bool_]:
        """Constant genes, such as those never expressed, would drag the prior to 0."""
        return (self.degrees > 0) & ~self.is_constant

    @cached_property
    def variances(self) -> Floats:
        return self.residual / np.maximum(self.degrees, 1)

    @cached_property
    def prior(self) -> Prior:
        if not (self.degrees > 0).any():
            raise InputError("there are no replicates, so the variances cannot be estimated")
        own = self._informative
        return Prior.fit(self.variances[own], self.degrees[own]) if own.any() else Prior(np.inf, 1)

    @cached_property
    def total_degrees(self) -> Floats:
        return np.asarray(
            np.minimum(
                self.degrees + self.prior.degrees, max(1, self.degrees[self._informative].sum())
            )
        )

    @cached_property
    def f(self) -> Floats:
        """The moderated F, which for one effect is t squared."""
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = (
                self.explained / self.tested / self.prior.posterior(self.variances, self.degrees)
            )
        return np.where(self.is_constant & ~np.isnan(self.explained), 0, ratios)

    @cached_property
    def pvalues(self) -> Floats:
        if np.all(self.tested == 1):
            return two_sided(np.sqrt(self.f), self.total_degrees)
        degrees = np.minimum(self.degrees + self.prior.degrees, 1e9)
        return np.asarray(special.fdtrc(self.tested, degrees, self.f))


def _least_squares(designs: Floats, values: Floats, contrasts: Floats) -> Floats:
    """For each design and each column of its values, the five rows that `of_design` takes apart."""
    left, lengths, right = np.linalg.svd(designs, full_matrices=False)
    counts = lengths > 1e-10
    along = (left * counts[:, None]).mT @ values
    residuals = values - left @ along
    reach = (contrasts @ right.mT) * counts[:, None]
    is_estimable = abs(reach @ right - contrasts).max(axis=(1, 2)) < 1e-7 * abs(contrasts).max()
    reach /= np.where(counts, lengths, 1)[:, None]
    effects, covariances = reach @ along, reach @ reach.mT
    effects[~is_estimable] = np.nan
    explained = (effects * (np.linalg.pinv(covariances, hermitian=True) @ effects)).sum(axis=1)
    squares = np.einsum("dsg,dsg->dg", residuals, residuals)
    rows = explained, squares, counts.sum(axis=1)[:, None], effects[:, 0], covariances[:, 0, :1]
    return np.array(np.broadcast_arrays(*rows))
