"""Running fits side by side."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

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
