"""Regions that say which states their bins may be in."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from genoml_fast.errors import InputError, quoted
from genoml_fast.io.regions import RegionsLike, read_regions
from genoml_fast.segmentation.tracks import Tracks, check_chromosomes, rows_by_chromosome

_RANGE = re.compile(r"E?(\d+)(?:[-:]E?(\d+))?", re.IGNORECASE)


class Labels:
    """For each chain in turn, bins x states. A region labels every bin that it touches.

    A bin in which two regions meet without overlapping allows the states of both.
    """

    def __init__(self, regions: RegionsLike, tracks: Tracks, states: int) -> None:
        self._regions, self._tracks, self._states = read_regions(regions), tracks, states
        check_chromosomes(self._regions, [chain.chrom for chain in tracks.chains])
        self._allowed = {name: self._parse(name) for name in set(self._regions.names)}
        self._rows = rows_by_chromosome(self._regions)

    def __len__(self) -> int:
        return len(self._tracks.chains)

    def __iter__(self) -> Iterator[NDArray[np.bool_]]:
        regions, size = self._regions, self._tracks.bin_size
        for chain in self._tracks.chains:
            allowed = np.ones((chain.bins, self._states), bool)
            reached = 0
            for row in sorted(self._rows.get(chain.chrom, ()), key=regions.starts.__getitem__):
                start, end, own = (
                    regions.starts[row],
                    regions.ends[row],
                    self._allowed[regions.names[row]],
                )
                first, last = (
                    max(0, at - chain.first_bin) for at in (start // size, -(-end // size))
                )
                if reached <= start < -(-reached // size) * size:  # it only shares the first bin
                    allowed[first : first + 1] |= own
                    first += 1
                allowed[first:last] &= own
                if not allowed[first:last].any(axis=1).all():
                    raise InputError(
                        f"{regions.origin}: {chain.chrom}:{start}-{end} overlaps a label that "
                        "allows none of its states"
                    )
                reached = max(reached, end)
            yield allowed

    def _parse(self, name: str) -> NDArray[np.bool_]:
        allowed = np.zeros(self._states, bool)
        for part in name.split(","):
            found = _RANGE.fullmatch(part.strip())
            if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]) <= self._states:
                raise InputError(
                    f"{self._regions.origin}: a label's name gives states from 1 to "
                    f"{self._states}, such as 2, 1-3 or 1,4, but found {quoted(name)}"
                )
            allowed[int(found[1]) - 1 : int(found[2] or found[1])] = True
        return allowed
