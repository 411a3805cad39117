"""The arrays of some chains as the core takes them, and the E-step over such shares on workers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.executors import Workers
from genoml_fast.hmm.chains import Matrix

LEAST_SHARE_BINS = 1 << 16

_MOST_SHARES = 128
_SMALL_TABLE = 64

Layout = tuple[Floats, Floats, Floats, list[list[Floats]]]
"""The arguments of the core's model."""
Outcome = tuple[Floats, tuple[int, int] | None, Any]
"""The chains' log-likelihoods, the first chain and bin that no path reaches, and the result."""


@dataclass(eq=False)
class Share:
    lengths: list[int]
    codes: list[NDArray[np.uint16]]
    members: list[NDArray[np.intp]]
    reals: list[Matrix]
    real_tracks: list[int]

    @cached_property
    def native(self) -> _native.Observations:
        return _native.Observations(*self.__getstate__().values())

    @cached_property
    def with_jumps(self) -> _native.Observations:
        native = _native.Observations(*self.__getstate__().values())
        native.find_jumps()
        return native

    def run(self, layout: Layout, wanted: str, threads: int) -> Outcome:
        native = self.with_jumps if wanted in ("likelihoods", "statistics") else self.native
        return _native.forward_backward(_native.HmmModel(*layout), native, wanted, threads)

    def split(self) -> Iterator[Share]:
        """Whole chains. The cuts depend on the data alone, so no result depends on the workers."""
        least = max(LEAST_SHARE_BINS, sum(self.lengths) // _MOST_SHARES)
        first = begin = end = 0
        for after, length in enumerate(self.lengths, 1):
            if (end := end + length) - begin >= least or after == len(self.lengths):
                codes = [column[begin:end] for column in self.codes]
                own = slice(first, after)
                yield replace(self, lengths=self.lengths[own], codes=codes, reals=self.reals[own])
                first, begin = after, end

    def each_chain(self) -> Iterator[Share]:
        begin = 0
        for chain, length in enumerate(self.lengths):
            codes, members = [], []
            for column, table in zip(self.codes, self.members, strict=True):
                own = column[begin : begin + length]
                if len(table) > max(length, _SMALL_TABLE) and length:  # a run pays for every row
                    used, places = np.unique(own, return_inverse=True)
                    own, table = places.astype(np.uint16), table[used]
                codes.append(own)
                members.append(table)
            yield Share([length], codes, members, self.reals[chain : chain + 1], self.real_tracks)
            begin += length

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Dask's arrays look into the message that brought them, at any offset.
        vars(self).update(
            state, reals=[np.require(own, requirements="A") for own in state["reals"]]
        )

    def __sizeof__(self) -> int:
        """By this, Dask knows to move the task rather than the data."""
        return sum(array.nbytes for array in (*self.codes, *self.reals))


class SpreadShares:
    """Runs as a `Share` does, for likelihoods and statistics."""

    def __init__(self, whole: Share, workers: Workers) -> None:
        self._workers, self._shares = workers, list(whole.split())
        self._kept: list[Any] = []
        self._holders: set[str] = set()

    def run(self, layout: Layout, wanted: str, threads: int) -> Outcome:
        # On a batch system, workers arrive long after the fit has begun.
        addresses = self._workers.addresses()
        has_room = len(self._holders.intersection(addresses)) < len(self._shares)
        if not self._kept or (has_room and not self._holders.issuperset(addresses)):
            self._kept, self._holders = self._workers.keep(self._shares, addresses), set(addresses)
        task = partial(Share.run, layout=layout, wanted=wanted, threads=1)
        likelihoods, results = list[Floats](), []
        for _, (own, impossible, result) in self._workers.map((0, task, (k,)) for k in self._kept):
            if impossible:
                return own, (sum(map(len, likelihoods)) + impossible[0], impossible[1]), None
            likelihoods.append(own)
            results.append(result)
        return np.concatenate(likelihoods), None, reduce(_added, results)


def _added(first: Any, second: Any) -> Any:
    if isinstance(first, tuple | list):
        return list(map(_added, first, second))
    return None if first is None else first + second
