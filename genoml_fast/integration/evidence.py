"""A Bayesian network for whether two genes share a function, after MAGIC (Troyanskaya 2003).

The network is a tree: related -> a hidden yes or no for each kind of evidence -> its assays.
Assays of one kind agree for reasons of their own, which the hidden node absorbs, so that they are
not counted as independent witnesses. A missing assay sums to one over its levels, and drops out.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from genoml_fast.arrays import Floats, Rows
from genoml_fast.errors import InputError, check_number, warn
from genoml_fast.expression.names import repeated
from genoml_fast.integration.sources import as_matrix, as_names
from genoml_fast.labels import as_targets, classes_of, named
from genoml_fast.svm.calibration import sigmoid

_MISSING = -1
_FIRST_GUESS = np.array([[0.9, 0.1], [0.3, 0.7]])  # so that a hidden 1 goes with being related


class EvidenceNetwork(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The probability that a pair of genes is related, from assays that may be missing.

    X has a column for each assay, with NaN where it is missing. `kinds` lists the columns of each
    kind of evidence; by default each is a kind of its own. An assay with more than `n_levels`
    values is cut into that many ranges. `prior` is the share of related pairs, by default that of
    training. `fit` learns the tables by EM, and `from_tables` takes them as given.
    """

    def __init__(
        self,
        kinds: Mapping[str, Sequence[Any]] | None = None,
        *,
        n_levels: int = 8,
        prior: float | None = None,
        pseudocount: float = 1.0,
        max_iter: int = 2000,
        tol: float = 1e-7,
    ) -> None:
        self.kinds = kinds
        self.n_levels = n_levels
        self.prior = prior
        self.pseudocount = pseudocount
        self.max_iter = max_iter
        self.tol = tol

    @classmethod
    def from_tables(
        cls,
        prior: float,
        kinds: Mapping[str, Sequence[Any]],
        kind_tables: Mapping[str, Any],
        assay_tables: Mapping[Any, Any],
        cuts: Mapping[Any, Any] | None = None,
    ) -> Self:
        """A network that predicts without training.

        A kind's table is P(hidden | related), 2 x 2, and an assay's is P(level | hidden), 2 x
        levels; the first row is for no. An assay's values are its levels from 0, unless it has
        `cuts`: the values from which each further level begins.
        """
        network = cls(kinds, prior=prior)
        network.prior_, network.classes_ = _checked_prior(prior), np.array([False, True])
        network.kinds_ = _checked_kinds(kinds)
        assays = {str(assay): table for assay, table in assay_tables.items()}
        network.kind_tables_ = {kind: _checked_table(kind_tables, kind, 2) for kind in kinds}
        network.assay_tables_ = {own: _checked_table(assays, own) for own in network._assays()}
        network.cuts_ = {str(assay): np.asarray(own, float) for assay, own in (cuts or {}).items()}
        for assay, own in network.cuts_.items():
            levels = _checked_table(assays, assay).shape[1]
            if own.shape != (levels - 1,) or not (np.diff(own, prepend=-np.inf) > 0).all():
                raise InputError(
                    f"{assay!r} has {levels} levels, so needs {levels - 1} rising cuts"
                )
        return network

    def fit(self, X: Any, y: Any) -> Self:
        check_number("n_levels", self.n_levels, 2, whole=True)
        check_number("pseudocount", self.pseudocount, 0, above=True)
        check_number("max_iter", self.max_iter, 1, whole=True)
        check_number("tol", self.tol, 0)
        columns = _columns_of(X)
        kinds = {assay: [assay] for assay in columns} if self.kinds is None else self.kinds
        self.kinds_ = _checked_kinds(kinds)
        values = self._values(columns)
        self.classes_, related = classes_of(as_targets(y, X, len(next(iter(values.values())))))
        if len(self.classes_) != 2:
            raise InputError(f"a pair is related or not, but y has {named(self.classes_)}")
        self.prior_ = float(related.mean()) if self.prior is None else _checked_prior(self.prior)
        self.cuts_ = {assay: _cuts(own, related, self.n_levels) for assay, own in values.items()}
        self.kind_tables_: dict[str, Floats] = {}
        self.assay_tables_: dict[str, Floats] = {}
        for kind, assays in self.kinds_.items():
            levels = [self._levels(assay, values[assay]) for assay in assays]
            self._learn(kind, np.column_stack([related, *levels]))
        return self

    def contributions(self, X: Any) -> Floats:
        """Pairs x kinds: what each kind of evidence adds to the log-odds of being related."""
        check_is_fitted(self, "assay_tables_")
        values, columns = self._values(_columns_of(X)), []
        for kind, assays in self.kinds_.items():
            levels = [self._levels(assay, values[assay]) for assay in assays]
            given_related = self._given_hidden(kind, levels)[0] @ self.kind_tables_[kind].T
            columns.append(np.log(given_related[:, 1] / given_related[:, 0]))
        return np.stack(columns, axis=1)

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of `classes_[1]`."""
        evidence: Floats = self.contributions(X).sum(axis=1)
        return evidence + float(np.log(self.prior_ / (1 - self.prior_)))

    def predict_proba(self, X: Any) -> Floats:
        return sigmoid(np.outer(self.decision_function(X), [-1.0, 1.0]))

    def predict(self, X: Any) -> NDArray[Any]:
        is_related = self.decision_function(X) > 0
        return np.asarray(self.classes_[is_related.astype(int)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.classifier_tags.multi_class = True, False
        return tags

    def _assays(self) -> list[str]:
        return [assay for assays in self.kinds_.values() for assay in assays]

    def _values(self, columns: dict[str, Any]) -> dict[str, Floats]:
        assays = self._assays()
        if absent := [assay for assay in assays if assay not in columns]:
            raise InputError(
                f"X lacks the assays {named(absent)}, and has {named(columns)}; give NaN for an "
                "assay that was not done"
            )
        matrix = as_matrix([np.asarray(columns[assay]) for assay in assays], "the evidence")
        if np.isinf(matrix).any():
            raise InputError("the evidence must be finite, or NaN where it is missing")
        return dict(zip(assays, matrix, strict=True))

    def _levels(self, assay: str, values: Floats) -> Rows:
        is_missing = np.isnan(values)
        if assay in self.cuts_:
            return np.where(is_missing, _MISSING, np.digitize(values, self.cuts_[assay]))
        count = self.assay_tables_[assay].shape[1]
        if not np.isin(values[~is_missing], range(count)).all():
            raise InputError(f"{assay!r} has no cuts, so must be a level from 0 to {count - 1}")
        return np.where(is_missing, _MISSING, values).astype(np.intp)

    def _given_hidden(self, kind: str, levels: Sequence[Rows]) -> tuple[Floats, Floats]:
        """P(assays | hidden), pairs x 2, as a multiple of a factor whose logarithm comes second."""
        logarithms = np.zeros((len(levels[0]), 2))
        for assay, own in zip(self.kinds_[kind], levels, strict=True):
            is_known = own != _MISSING
            logarithms[is_known] += np.log(self.assay_tables_[assay]).T[own[is_known]]
        largest = logarithms.max(axis=1)
        return np.exp(logarithms - largest[:, None]), largest

    def _learn(self, kind: str, observed: Rows) -> None:
        """Given the labels the kinds are independent, and pairs that look alike count as one."""
        patterns, counts = np.unique(observed, axis=0, return_counts=True)
        related, *levels = patterns.T
        hidden, previous = _FIRST_GUESS[related], -np.inf
        for _ in range(self.max_iter):
            expected = hidden * counts[:, None]
            tables = [self._shares(_tally(related, expected, 2).T)]
            self.kind_tables_[kind] = tables[0]
            for assay, own in zip(self.kinds_[kind], levels, strict=True):
                tables.append(self._shares(_tally(own, expected, len(self.cuts_[assay]) + 1)))
                self.assay_tables_[assay] = tables[-1]
            likelihoods, log_factors = self._given_hidden(kind, levels)
            joint = likelihoods * self.kind_tables_[kind][related]
            hidden = joint / joint.sum(axis=1, keepdims=True)
            log_prior = self.pseudocount * sum(np.log(table).sum() for table in tables)
            objective = counts @ (np.log(joint.sum(axis=1)) + log_factors) + log_prior
            if objective - previous <= self.tol * len(observed):
                return
            previous = objective
        warn(f"the tables of {kind!r} have not converged; raise max_iter", ConvergenceWarning)

    def _shares(self, counts: Floats) -> Floats:
        smoothed = counts + self.pseudocount
        shares: Floats = smoothed / smoothed.sum(axis=1, keepdims=True)
        return shares


def _tally(levels: Rows, expected: Floats, count: int) -> Floats:
    """Hidden states x levels."""
    is_known = levels != _MISSING
    return np.array([np.bincount(levels[is_known], own, count) for own in expected[is_known].T])


def _cuts(values: Floats, related: Rows, most_levels: int) -> Floats:
    """Quantiles with the classes weighted equally, since related pairs are few and in one tail."""
    is_known = ~np.isnan(values)
    values, related = values[is_known], related[is_known]
    distinct = np.unique(values)
    if len(distinct) <= most_levels:
        return (distinct[:-1] + distinct[1:]) / 2
    shares, weights = np.arange(1, most_levels) / most_levels, 1 / np.bincount(related)[related]
    quantiles = np.quantile(values, shares, weights=weights, method="inverted_cdf")
    # Cutting just above a quantile keeps a common value, such as no edge, apart from larger ones.
    above = np.unique(np.searchsorted(distinct, quantiles, "right").clip(max=len(distinct) - 1))
    return np.asarray((distinct[above - 1] + distinct[above]) / 2)


def _columns_of(X: Any) -> dict[str, Any]:
    if hasattr(X, "columns") or isinstance(X, Mapping):
        return {str(name): X[name] for name in getattr(X, "columns", X)}
    return {str(place): own for place, own in enumerate(as_matrix(X, "the evidence").T)}


def _checked_prior(prior: float) -> float:
    check_number("prior", prior, 0, 1, above=True)
    if prior == 1:
        raise InputError("prior must be below 1")
    return float(prior)


def _checked_kinds(kinds: Mapping[str, Sequence[Any]]) -> dict[str, list[str]]:
    listed = {kind: as_names(own) for kind, own in kinds.items()} if hasattr(kinds, "items") else {}
    if not listed or not all(listed.values()):
        raise InputError("kinds must be a dict from each kind of evidence to a list of its assays")
    if twice := repeated(assay for assays in listed.values() for assay in assays):
        raise InputError(f"an assay belongs to one kind, but {named(twice)} is listed twice")
    return listed


def _checked_table(tables: Mapping[str, Any], name: str, width: int | None = None) -> Floats:
    if name not in tables:
        raise InputError(f"there is no table for {name!r}")
    table = as_matrix(tables[name], f"the table of {name!r}")
    is_shares = (table > 0).all() and np.allclose(table.sum(axis=1), 1)
    if table.shape != (2, width or table.shape[1]) or not is_shares:
        raise InputError(
            f"the table of {name!r} must be 2 x {width or 'levels'}, with probabilities above 0 "
            "that sum to 1 in each row"
        )
    return table
