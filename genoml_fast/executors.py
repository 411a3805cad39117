"""Spreading tasks over an `Executor`, and on Dask, keeping data with the workers."""

from __future__ import annotations

import pickle
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor
from functools import lru_cache, partial
from itertools import cycle
from typing import Any, Generic, TypeVar

from genoml_fast.errors import InputError
from genoml_fast.parallel import usable_cores

Item = TypeVar("Item")
Note = TypeVar("Note")

_TASKS_PER_THREAD = 2
_BUILDING = threading.Lock()


class Blueprint(Generic[Item]):
    """How to build what every task needs. It travels with each, but a process builds it once."""

    def __init__(self, build: Callable[..., Item], *arguments: Any) -> None:
        self._pickled = pickle.dumps(partial(build, *arguments))

    def built(self) -> Item:
        with _BUILDING:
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
        self._executor, self._options = executor, {"pure": False} | getattr(executor, "_kwargs", {})

    @staticmethod
    def of(executor: Executor | None) -> Workers | None:
        return None if executor is None else Workers(executor)

    def addresses(self) -> list[str]:
        """Of the Dask workers, once for each thread."""
        if self._dask and self._dask.status != "running":
            raise ConnectionError("the Dask client is closed, or has lost its scheduler")
        threads = self._dask.nthreads() if self._dask else {}
        return [
            own
            for rank in range(max(threads.values(), default=0))
            for own in threads
            if threads[own] > rank
        ]

    def keep(self, shares: Iterable[Any], addresses: list[str]) -> list[Any]:
        """What to pass to tasks in place of each share, which are dealt out to the addresses.

        Dask sends such tasks to the worker that has the share, and sends that again if it dies.
        """
        if not self._dask:
            return list(shares)
        places = cycle(
            [{"workers": [own], "allow_other_workers": True} for own in addresses] or [{}]
        )
        is_free = not self._options.keys() & {"workers", "resources"}
        return [
            self._submit(partial(_same, share), **(next(places) if is_free else {}))
            for share in shares
        ]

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
        except Exception as error:
            # Dask has several classes for this, and no common base.
            if isinstance(error, CancelledError) or type(error).__module__.startswith(
                "distributed"
            ):
                raise ConnectionError(f"the cluster failed: {error!r:.200}") from error
            raise
        finally:
            for _, future in pending:
                future.cancel()

    def _submit(self, function: Callable[..., Any], *kept: Any, **placement: Any) -> Any:
        if not self._dask:
            return self._executor.submit(function, *kept)
        with warnings.catch_warnings():
            # The scheduler's copy of the data is what lets a fit outlive a worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._dask.submit(function, *kept, **self._options | placement)

    def _most_pending(self) -> int:
        if self._dask:
            return _TASKS_PER_THREAD * max(2, len(self.addresses()))
        return _TASKS_PER_THREAD * int(getattr(self._executor, "_max_workers", usable_cores()))


def _same(data: Item) -> Item:
    return data
