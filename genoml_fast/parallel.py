"""How many threads to use, and reading and writing beside the work."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from numbers import Integral
from pathlib import Path
from typing import TypeVar

from genoml_fast.errors import InputError

Item = TypeVar("Item")

Progress = Callable[[int, int | None], None]
"""Called with the letters done and an estimate of their total, or None if there is none."""

CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")


def thread_count(n_jobs: int | None) -> int:
    """Threads for `n_jobs`. None and -1 mean all usable cores, -2 all but one, and so on."""
    if n_jobs is None:
        return usable_cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")
    return min(int(n_jobs), 1024) if n_jobs > 0 else max(1, usable_cores() + 1 + int(n_jobs))


def usable_cores() -> int:
    """The least of what affinity, cgroup quotas and OMP_NUM_THREADS allow."""
    has_affinity = hasattr(os, "sched_getaffinity")
    limits = [len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1]
    limits += map(math.ceil, _cgroup_quotas())
    with suppress(KeyError, ValueError):
        limits.append(int(os.environ["OMP_NUM_THREADS"].split(",")[0]))
    return min(limit for limit in limits if limit > 0)


def _cgroup_quotas() -> Iterator[float]:
    # A missing file, "max" and a negative number all mean that there is no quota.
    with suppress(OSError, ValueError):
        quota, period = (CGROUPS / f"cpu/cpu.cfs_{name}_us" for name in ("quota", "period"))
        yield int(quota.read_text()) / int(period.read_text())
    for group in own_cgroups():
        with suppress(OSError, ValueError):
            allowed, out_of = (group / "cpu.max").read_text().split()
            yield int(allowed) / int(out_of)


def own_cgroups() -> list[Path]:
    """The folders of this process's cgroup and of those above it."""
    with suppress(OSError):
        own = Path(_OWN_CGROUPS.read_text().rpartition("0::/")[2].partition("\n")[0])
        return [CGROUPS / group for group in (own, *own.parents)]
    return []


def in_two_passes(progress: Progress | None) -> tuple[Progress | None, Progress | None]:
    """A callback for each of two passes over the same letters, which report as one job."""
    if progress is None:
        return None, None
    first_size = 0

    def first(done: int, total: int | None) -> None:
        nonlocal first_size
        first_size = done
        progress(done, total and 2 * total)

    return first, lambda done, _: progress(first_size + done, 2 * first_size)


def read_ahead(items: Iterator[Item], threads: int) -> Iterator[Item]:
    """With more than one thread, produce each item while the one before it is in use."""
    if threads == 1:
        yield from items
        return
    with ThreadPoolExecutor(1) as reader:
        pending = reader.submit(next, items, None)
        while (item := pending.result()) is not None:
            pending = reader.submit(next, items, None)
            yield item


def write_behind(write: Callable[[Item], object], items: Iterator[Item], threads: int) -> None:
    """With more than one thread, write each item while the one after it is produced."""
    if threads == 1:
        for item in items:
            write(item)
        return
    with ThreadPoolExecutor(1) as writer:
        pending: Future[object] | None = None
        for item in items:
            if pending:
                pending.result()
            pending = writer.submit(write, item)
        if pending:
            pending.result()
