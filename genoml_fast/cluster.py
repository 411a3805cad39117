"""Spreading tasks over an `Executor`, and on Dask, keeping data with the workers."""

from __future__ import annotations

import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from functools import lru_cache, partial
from typing import Any, Generic, TypeVar

from genoml_fast.errors import InputError
from genoml_fast.parallel import usable_cores

Item = TypeVar("Item")
Note = TypeVar("Note")

_TASKS_PER_THREAD = 2


class Recipe(Generic[Item]):
    """How to build what every task needs. It travels with each, but a process builds it once."""

    def __init__(self, build: Callable[..., Item], *arguments: Any) -> None:
        self._pickled = pickle.dumps(partial(build, *arguments))

    def built(self) -> Item:
        item: Item = _built(self._pickled)
        return item


@lru_cache(2)
def _built(pickled: bytes) -> Any:
    return pickle.loads(pickled)()


class Workers:
    """Any `Executor`, or a Dask client."""

    def __init__(self, executor: Executor) -> None:
        if not hasattr(executor, "submit"):
            raise InputError(f"expected an Executor or a Dask client, not {executor!r}")
        client = getattr(executor, "_client", executor)  # of `Client.get_executor()`
        self._dask: Any = client if hasattr(client, "scheduler_info") else None
        self._executor = executor

    @staticmethod
    def of(executor: Executor | None) -> Workers | None:
        return None if executor is None else Workers(executor)

    def keep(self, data: Any) -> Any:
        """What to pass to tasks in place of the data.

        Dask sends such tasks to the worker that has the data, and sends them again if it dies.
        """
        return self._submit(partial(_same, data)) if self._dask else data

    def map(
        self, tasks: Iterable[tuple[Note, Callable[..., Item], tuple[Any, ...]]]
    ) -> Iterator[tuple[Note, Item]]:
        """Each note, which stays here, with its function's result on what `keep` returned.

        Results come in order, and only a few tasks for each thread are under way at once.
        """
        pending: deque[tuple[Note, Any]] = deque()
        most = self._most_pending()
        try:
            for count, (note, function, kept) in enumerate(tasks, 1):
                pending.append((note, self._submit(function, *kept)))
                if count % most == 0:  # workers may have joined
                    most = self._most_pending()
                while len(pending) > most:
                    yield pending[0][0], pending[0][1].result()
                    pending.popleft()
            while pending:
                yield pending[0][0], pending[0][1].result()
                pending.popleft()
        finally:
            for _, future in pending:
                future.cancel()

    def _submit(self, function: Callable[..., Any], *kept: Any) -> Any:
        if not self._dask:
            return self._executor.submit(function, *kept)
        with warnings.catch_warnings():
            # The scheduler's copy of the data is what lets a fit outlive a worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._dask.submit(function, *kept, pure=False)

    def _most_pending(self) -> int:
        if self._dask:
            return _TASKS_PER_THREAD * max(2, sum(self._dask.nthreads().values()))
        return _TASKS_PER_THREAD * int(getattr(self._executor, "_max_workers", usable_cores()))


def _same(data: Item) -> Item:
    return data
