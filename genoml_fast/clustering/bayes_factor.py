"""The evidence that two partitions of the same samples depend on each other."""

from numpy.typing import ArrayLike
from scipy.special import gammaln
from sklearn.utils import check_array

from genoml_fast.arrays import Floats
from genoml_fast.clustering.base import input_errors


def log_bayes_factor(table: ArrayLike) -> float:
    """The natural logarithm of the odds of dependent against independent rows and columns.

    `table` holds counts. The cells, the rows and the columns each have a uniform Dirichlet prior.
    """
    with input_errors():
        counts = check_array(table, dtype=float, ensure_non_negative=True, input_name="table")
    independent = _log_evidence(counts.sum(axis=0)) + _log_evidence(counts.sum(axis=1))
    return _log_evidence(counts) - independent


def _log_evidence(counts: Floats) -> float:
    normalizer = gammaln(counts.size + counts.sum()) - gammaln(counts.size)
    return float(gammaln(counts + 1).sum() - normalizer)
