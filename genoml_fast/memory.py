"""How much memory a job may use."""

import os
from contextlib import suppress
from functools import cache

from genoml_fast.errors import InputError
from genoml_fast.parallel import CGROUPS, own_cgroups


@cache
def usable_bytes() -> int:
    """The machine's memory, or less if a cgroup limits it."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    files = [group / "memory.max" for group in own_cgroups()]
    for file in [*files, CGROUPS / "memory/memory.limit_in_bytes"]:
        with suppress(OSError, ValueError):  # no file, or "max"
            limits.append(int(file.read_text()))
    return min(limits)


def check_fits(size: float, what: str, advice: str) -> None:
    """Refuse at once what the system would otherwise kill the process for, much later."""
    if size > 0.8 * usable_bytes():
        raise InputError(
            f"{what} needs {size / 1e9:,.1f} GB, and there are {usable_bytes() / 1e9:,.1f} GB of "
            f"memory; {advice}"
        )
