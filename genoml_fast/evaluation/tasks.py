"""Running fits side by side."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

Item = TypeVar("Item")
Result = TypeVar("Result")


def side_by_side(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Result]:
    """In threads, unless `joblib.parallel_config` chooses otherwise. Results come in order."""
    if min(threads, len(items)) == 1:
        return map(work, items)
    parallel = Parallel(min(threads, len(items)), prefer="threads", return_as="generator")
    results: Iterator[Result] = parallel(delayed(work)(item) for item in items)
    return results


def with_threads(estimator: Any, threads: int) -> Any:
    """A clone in which those of our estimators that would take every core take `threads`."""
    estimator = clone(estimator)
    for part in [estimator, *estimator.get_params().values()]:
        if type(part).__module__.startswith("genoml_fast") and getattr(part, "n_jobs", 1) is None:
            part.n_jobs = threads
    return estimator
