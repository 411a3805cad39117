"""The shape of each gene's distribution over the samples, after Carey's edd."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import stats
from sklearn.neighbors import KNeighborsClassifier

from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_choice
from genoml_fast.expression.differential import as_values, gene_names
from genoml_fast.io.columns import Column, Labels, text_column, to_frame

if TYPE_CHECKING:
    import polars as pl

LEAST_SAMPLES = 10
_SIMULATIONS = 100
_VOTERS = 15
_OUTLIER_PVALUE = 0.1
_MAD_TO_SD = 1.4826
_LEVELS = (np.arange(20_000) + 0.5) / 20_000


def _references() -> dict[str, Floats]:
    """Each shape as its quantiles at `_LEVELS`, in units of its own median and MAD."""
    grid = np.linspace(-6, 10, len(_LEVELS))
    mixture = np.interp(_LEVELS, 0.75 * stats.norm.cdf(grid) + 0.25 * stats.norm.cdf(grid, 4), grid)
    skewed = stats.beta.ppf(_LEVELS, 2, 8)
    quantiles = {
        "normal": stats.norm.ppf(_LEVELS),
        "t3": stats.t.ppf(_LEVELS, 3),
        "lognormal": stats.lognorm.ppf(_LEVELS, 1),
        "chi2": stats.norm.ppf((1 + _LEVELS) / 2) ** 2,
        "beta_left": -skewed[::-1],
        "uniform": _LEVELS,
        "beta_right": skewed,
        "mixture_high": mixture,
        "mixture_low": -mixture[::-1],
    }
    return dict(zip(quantiles, _standardised(np.array(list(quantiles.values()))), strict=True))


def classify_distributions(X: Any, method: str = "knn", *, random_state: Any = 0) -> pl.DataFrame:
    """Which of nine shapes each gene's values have: gene, distribution and support.

    With "knn", the nearest of simulated samples vote, and support is the winner's share. With "ks",
    it is the best Kolmogorov-Smirnov p-value, and below 0.1 the gene is an "outlier". A gene that
    has one value in most samples is "constant", and one with a gap "missing".
    """
    check_choice("method", method, ("knn", "ks"))
    values = as_values(X).T
    if values.shape[1] < LEAST_SAMPLES:
        raise InputError(f"a shape needs {LEAST_SAMPLES} samples, and there are {values.shape[1]}")
    references, shapes = _references(), np.sort(_standardised(values))
    names = [*references, "outlier", "constant", "missing"]
    codes = np.where(np.isnan(values).any(axis=1), names.index("missing"), names.index("constant"))
    support, is_shaped = np.full(len(values), np.nan), np.isfinite(shapes).all(axis=1)
    if is_shaped.any():
        quantiles = np.array(list(references.values()))
        found = (
            _by_neighbours(shapes[is_shaped], quantiles, random_state)
            if method == "knn"
            else _by_test(shapes[is_shaped], quantiles)
        )
        codes[is_shaped], support[is_shaped] = found
    return to_frame(
        {
            "gene": text_column(gene_names(X)),
            "distribution": Column(codes.astype(np.uint32), Labels(names)),
            "support": Column(support),
        }
    )


def _standardised(rows: Floats) -> Floats:
    centred = rows - np.median(rows, axis=1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(centred / (_MAD_TO_SD * np.median(abs(centred), axis=1, keepdims=True)))


def _by_neighbours(shapes: Floats, quantiles: Floats, random_state: Any) -> tuple[Any, Floats]:
    labels = np.repeat(np.arange(len(quantiles)), _SIMULATIONS)
    drawn = np.random.default_rng(random_state).integers(
        len(_LEVELS), size=(len(labels), shapes.shape[1])
    )
    simulated = np.sort(_standardised(quantiles[labels[:, None], drawn]))
    shares = KNeighborsClassifier(_VOTERS).fit(simulated, labels).predict_proba(shapes)
    return shares.argmax(axis=1), shares.max(axis=1)


def _by_test(shapes: Floats, quantiles: Floats) -> tuple[Any, Floats]:
    count = shapes.shape[1]
    middles = (np.arange(count) + 0.5) / count
    gaps = np.array(
        [abs(np.interp(shapes, own, _LEVELS) - middles).max(axis=1) for own in quantiles]
    )
    # The exact distribution is slow to compute, and smooth.
    grid = np.linspace(0, 1, 201) ** 2
    pvalues = np.interp(gaps.min(axis=0) + 0.5 / count, grid, stats.kstwo.sf(grid, count))
    return np.where(pvalues < _OUTLIER_PVALUE, len(quantiles), gaps.argmin(axis=0)), pvalues
