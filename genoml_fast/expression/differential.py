"""The table of differential expression."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, warn
from genoml_fast.expression.bayes import false_discovery_rates, log_odds
from genoml_fast.expression.dataset import Expression
from genoml_fast.expression.designs import Design
from genoml_fast.expression.linear_models import Fit
from genoml_fast.expression.scales import is_linear
from genoml_fast.io.columns import Column, Columns, text_column, to_frame
from genoml_fast.labels import NOT_NUMBERS, aligned, as_targets, named

if TYPE_CHECKING:
    import polars as pl


def moderated_t(
    X: Any,
    y: Any,
    *,
    reference: Any = None,
    slope: bool = False,
    covariates: Any = (),
    factors: Any = (),
    contrast: Any = None,
) -> pl.DataFrame:
    """limma's test of each gene, in the order of X, which is samples x genes on a log scale.

    `y` is classes, floats for a slope, a column's name if X is an `Expression`, or a design matrix
    with a `contrast`. `covariates` (numbers) and `factors` (categories) are adjusted for; they are
    names of columns, or a dict or frame of values.

    Returns gene, log_fc (the other class minus `reference`, by default the first in sorted order),
    mean, t, pvalue, qvalue and B. With more than two classes F stands in for log_fc, t and B.
    """
    X, design = design_for(X, y, reference, slope, covariates, factors, contrast)
    if is_linear(as_values(X)):
        warn(
            "the values do not look like logarithms, which the test assumes; see "
            "Expression.transformed"
        )
    return to_frame(differential_columns(X, design))


def design_for(
    X: Any, y: Any, reference: Any, slope: bool, covariates: Any, factors: Any, contrast: Any = None
) -> tuple[Any, Design]:
    """The samples that can be used, and their design."""
    covariates, factors = _terms(covariates), _terms(factors)
    given = y, *covariates.values(), *factors.values()
    if columns := [own for own in given if isinstance(own, str)]:
        if not isinstance(X, Expression):
            raise InputError(
                f"the name {columns[0]!r} needs an Expression as X; see read_expression"
            )
        X = X.with_known(columns)
    count = len(as_values(X))
    if np.ndim(y) == 2 and (np.shape(y)[1] > 1 or contrast is not None):
        if covariates or factors or reference is not None or slope:
            raise InputError("a design matrix is the whole model; put covariates among its columns")
        return X, Design.given(aligned(y, X, "the design"), contrast, count)
    if contrast is not None:
        raise InputError("contrast is for a design matrix; for classes, set reference")

    target = as_targets(y, X, count, as_numbers=slope)
    if slope and target.dtype.kind not in "biuf":
        raise InputError("a slope needs numbers as y")
    adjusted = {name: as_targets(own, X, count, name).astype(str) for name, own in factors.items()}
    for name, own in covariates.items():
        values = as_targets(own, X, count, name, isinstance(own, str) and X.is_numeric(own))
        adjusted[name] = values.astype(float) if values.dtype.kind in "biu" else values
    return X, Design.of(target.astype(float) if slope else target, reference, adjusted)


def _terms(given: Any) -> dict[str, Any]:
    if hasattr(given, "columns") or isinstance(given, Mapping):
        return {str(name): given[name] for name in getattr(given, "columns", given)}
    names = [given] if isinstance(given, str) else list(given)
    if not all(isinstance(name, str) for name in names):
        raise InputError("covariates and factors are names of columns, or a dict of name to values")
    return {name: name for name in names}


def as_values(X: Any) -> Floats:
    try:
        values = np.ascontiguousarray(X, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{NOT_NUMBERS} ({error})") from None
    if values.ndim != 2 or not values.size or np.isinf(values).any():
        raise InputError(
            "expected a matrix of samples x genes, with numbers that are finite or NaN"
        )
    return values


def gene_names(X: Any) -> list[str]:
    return list(map(str, getattr(X, "columns", range(np.shape(X)[1]))))


def differential_columns(X: Any, design: Design) -> Columns:
    values, genes = as_values(X), gene_names(X)
    fit = Fit.of_design(values, design.matrix, design.contrasts)
    is_hidden = np.isnan(fit.f)
    is_tested = ~is_hidden & ~fit.is_constant
    for is_own, fate in (
        (is_hidden, "have too many gaps to be tested"),
        (fit.is_constant & ~is_hidden, "are constant, and get a p-value of 1"),
    ):
        if is_own.any():
            warn(f"{is_own.sum()} of the genes {fate}: {named(compress(genes, is_own))}")
    is_known = ~np.isnan(values)
    means = values.sum(axis=0, where=is_known) / np.where(
        is_known.any(axis=0), is_known.sum(axis=0), np.nan
    )
    qvalues = fit.pvalues.copy()
    qvalues[is_tested] = false_discovery_rates(fit.pvalues[is_tested])
    numbers = {"mean": means, "F": fit.f, "pvalue": fit.pvalues, "qvalue": qvalues}
    if fit.effects is not None and fit.unscaled is not None:
        effects = np.where(fit.is_constant & ~is_hidden, 0, fit.effects)
        t, odds = np.sign(effects) * np.sqrt(numbers.pop("F")), np.full(len(genes), np.nan)
        if is_tested.any():
            odds[is_tested] = log_odds(
                t[is_tested], fit.unscaled[is_tested], fit.total_degrees[is_tested], fit.prior
            )
        numbers = {"log_fc": effects, "mean": means, "t": t} | numbers | {"B": odds}
    columns = {"gene": text_column(genes)} | {name: Column(own) for name, own in numbers.items()}
    notes = getattr(X, "gene_notes", {})
    return columns | {name: text_column(own) for name, own in notes.items() if name not in columns}
