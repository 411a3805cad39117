"""Background regions like given ones in length, GC content and repeats."""

from bisect import bisect
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from genoml_fast.errors import check_number, warn
from genoml_fast.io.regions import Regions, RegionsLike, read_regions
from genoml_fast.sequences.genome import Genome, open_genome
from genoml_fast.sequences.source import SequencesLike, fit_regions, resolve

TOLERANCE = 0.02

_Integers = NDArray[np.int64]
_DRAWS = (32, 128, 512, 2048, 8192, 8192, 8192)  # for each region still unmatched, round by round
_DRAWS_AT_ONCE = 1 << 20
_LETTERS_AT_ONCE = 1 << 22
_GC, _REPEAT, _UNKNOWN = range(3)
_CLASSES = bytes(
    (byte in b"GCgc") << _GC
    | (byte in b"acgtu") << _REPEAT
    | (byte not in b"ACGTUacgtu") << _UNKNOWN
    for byte in range(256)
)


def matched_regions(
    regions: RegionsLike,
    genome: SequencesLike,
    *,
    ratio: int = 1,
    random_state: int | np.random.Generator | None = 0,
) -> Regions:
    """Draw `ratio` regions for each given one, of its length and strand, on its chromosome.

    Their shares of GC and of repeats (lower case) are within 0.02 of the given region's. They hold
    no unknown letter, and overlap neither a given region nor each other. Where no such region is
    found, the closest is taken, or none, and a warning counts these.
    """
    given = read_regions(regions)
    with open_genome(resolve(genome), given.chroms) as opened:
        return draw_matches(fit_regions(given, opened), opened, ratio, random_state)


def draw_matches(
    given: Regions, genome: Genome, ratio: int, random_state: int | np.random.Generator | None
) -> Regions:
    check_number("ratio", ratio, 1, 1000, whole=True)
    random = np.random.default_rng(random_state)
    rows_on = defaultdict(list)
    for row, chrom in enumerate(given.chroms):
        rows_on[chrom].append(row)
    starts = np.full((len(given), ratio), -1)
    distances = np.full(starts.shape, np.inf)
    for chrom, rows in rows_on.items():
        if chrom in genome.lengths:
            found = _draw(_Composition(genome, chrom), given, rows, ratio, random)
            starts[rows], distances[rows] = (part.reshape(-1, ratio) for part in found)

    missing, loose = np.count_nonzero(starts < 0), np.count_nonzero(distances > TOLERANCE)
    if loose:
        warn(
            f"of {starts.size:,} matched regions, {loose - missing:,} differ from their model by "
            f"over {TOLERANCE} in GC or repeats, and for {missing:,} there was no room"
        )
    models, begins = np.nonzero(starts >= 0)[0], starts[starts >= 0]
    ends = begins + (given.ends - given.starts)[models]
    chroms = [given.chroms[row] for row in models]
    names = list(map("{}:{}-{}".format, chroms, begins.tolist(), ends.tolist()))
    return Regions(chroms, begins, ends, names, given.minus[models], "matched regions")


class _Composition:
    """Counts in any stretch of a chromosome, from a bit for each letter and running totals."""

    def __init__(self, genome: Genome, chrom: str) -> None:
        self.length = genome.lengths[chrom]
        bits = np.zeros((3, 8 * (self.length // 64 + 1)), np.uint8)
        for begin in range(0, self.length, _LETTERS_AT_ONCE):
            letters = genome.fetch(chrom, begin, min(self.length, begin + _LETTERS_AT_ONCE))
            classes = np.frombuffer(letters.translate(_CLASSES), np.uint8)
            for kind in range(3):
                packed = np.packbits(classes & 1 << kind, bitorder="little")
                bits[kind, begin // 8 :][: len(packed)] = packed
        self._words = bits.view("<u8")
        counts = np.bitwise_count(self._words)
        self._before = np.cumsum(counts, axis=1, dtype=np.int64) - counts

    def count(self, kind: int, starts: _Integers, ends: _Integers) -> _Integers:
        return self._until(kind, ends) - self._until(kind, starts)

    def _until(self, kind: int, positions: _Integers) -> _Integers:
        words = positions >> 6
        below = (np.uint64(1) << (positions & 63).astype(np.uint64)) - np.uint64(1)
        counts: _Integers = self._before[kind][words] + np.bitwise_count(
            self._words[kind][words] & below
        )
        return counts


class _Taken:
    """Intervals that do not overlap, in order."""

    def __init__(self, starts: _Integers, ends: _Integers) -> None:
        order = np.argsort(starts)
        starts, ends = starts[order], np.maximum.accumulate(ends[order])
        begins_group = np.r_[True, starts[1:] > ends[:-1]]
        self._starts = starts[begins_group].tolist()
        self._ends = ends[np.r_[begins_group[1:], True]].tolist()

    def are_free(self, starts: _Integers, ends: _Integers) -> NDArray[np.bool_]:
        following = np.searchsorted(self._ends, starts, "right")
        free: NDArray[np.bool_] = np.r_[self._starts, np.inf][following] >= ends
        return free

    def take(self, start: int, end: int) -> bool:
        following = bisect(self._ends, start)
        if following < len(self._starts) and self._starts[following] < end:
            return False
        self._starts.insert(following, start)
        self._ends.insert(following, end)
        return True


def _draw(
    chromosome: _Composition,
    given: Regions,
    rows: list[int],
    ratio: int,
    random: np.random.Generator,
) -> tuple[_Integers, NDArray[np.float64]]:
    """For each copy of each region: the start of its match or -1, and how unlike it that is."""
    taken = _Taken(given.starts[rows], given.ends[rows])
    starts, ends = np.repeat(given.starts[rows], ratio), np.repeat(given.ends[rows], ratio)
    lengths = ends - starts
    known = np.maximum(1, lengths - chromosome.count(_UNKNOWN, starts, ends))
    gc, repeats = (chromosome.count(kind, starts, ends) / known for kind in (_GC, _REPEAT))
    best, distances = np.full(len(starts), -1), np.full(len(starts), np.inf)
    # No more are sought than could fit, first copies first.
    by_copy = np.cumsum(lengths.reshape(-1, ratio).T).reshape(ratio, -1).T.ravel()
    is_open = (lengths > 0) & (by_copy <= chromosome.length)

    for number, draws in enumerate(_DRAWS, 1):
        waiting = np.flatnonzero(is_open)
        for part in np.array_split(waiting, 1 + len(waiting) * draws // _DRAWS_AT_ONCE):
            own = np.repeat(part, draws)
            begins = random.integers(chromosome.length - lengths[own] + 1)
            # Most candidates fail on GC alone, and are not looked at further.
            apart = abs(
                chromosome.count(_GC, begins, begins + lengths[own]) / lengths[own] - gc[own]
            )
            may_be_better = apart < distances[own]
            own, begins, apart = own[may_be_better], begins[may_be_better], apart[may_be_better]
            stops = begins + lengths[own]
            unlike = abs(chromosome.count(_REPEAT, begins, stops) / lengths[own] - repeats[own])
            is_usable = taken.are_free(begins, stops) & (
                chromosome.count(_UNKNOWN, begins, stops) == 0
            )
            apart = np.where(is_usable, np.maximum(apart, unlike), np.inf)
            np.minimum.at(distances, own, apart)
            is_best = is_usable & (apart == distances[own])
            best[own[is_best]] = begins[is_best]

        # The last two rounds settle for the closest; the second serves those that lost their place.
        enough = np.inf if number >= len(_DRAWS) - 1 else TOLERANCE
        for index in np.flatnonzero(is_open & (best >= 0) & (distances <= enough)).tolist():
            if taken.take(int(best[index]), int(best[index] + lengths[index])):
                is_open[index] = False
            else:
                best[index], distances[index] = -1, np.inf
    return best, distances
