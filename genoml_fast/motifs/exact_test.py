"""Whether more sequences than controls have something."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from genoml_fast._native import log_gamma
from genoml_fast.arrays import Floats


def log_fisher_pvalue(found: int, size: int, found_in_controls: int, control_size: int) -> float:
    """Fisher's exact test, one-sided. The logarithm still ranks p-values that underflow."""
    hits = found + found_in_controls
    if found == max(0, hits - control_size):
        return 0.0
    first = _log_choose(size, found) + _log_choose(control_size, found_in_controls)
    first -= _log_choose(size + control_size, hits)
    own = np.arange(found, min(hits, size), dtype=float)
    ratios = (size - own) * (hits - own) / ((own + 1) * (control_size - hits + own + 1))
    terms = np.append(0, np.log(ratios).cumsum())
    largest = terms.max()
    return min(0.0, float(first + largest + np.log(np.exp(terms - largest).sum())))


def fold_enrichment(found: Any, size: Any, found_in_controls: Any, control_size: Any) -> Any:
    # Two more hits, shared out by the sizes of the sets, keep the ratio finite, and 1 without hits.
    extra = 2 / (size + control_size)
    return (found / size + extra) / (found_in_controls / control_size + extra)


def separation(
    found: NDArray[Any], size: int, found_in_controls: NDArray[Any], control_size: int
) -> Floats:
    """The log-likelihood ratio of two rates against one; negative if the controls' is higher.

    It ranks as the exact test does, nearly, and is quick enough to try every word or threshold.
    """
    apart = _log_likelihood(found, size) + _log_likelihood(found_in_controls, control_size)
    together = _log_likelihood(found + found_in_controls, size + control_size)
    direction = np.sign(found / size - found_in_controls / control_size)
    return np.asarray(direction * (apart - together))


def _log_likelihood(found: NDArray[Any], size: int) -> Floats:
    cells = np.array([found, size - found], float)
    return np.asarray((cells * np.log(cells.clip(1) / size)).sum(axis=0))


def _log_choose(size: int, chosen: int) -> float:
    return float(log_gamma(size + 1) - log_gamma(chosen + 1) - log_gamma(size - chosen + 1))
