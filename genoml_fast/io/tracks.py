"""Signal along a genome, from bigWig, bedGraph or wiggle."""

import os
import threading
import weakref
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from genoml_fast.errors import quoted
from genoml_fast.io.files import FilePath, first_bytes, format_error, last_bytes
from genoml_fast.io.intervals import Interval, read_intervals
from genoml_fast.io.rows import is_number, is_title, parse_coordinate, parse_interval

Runs = tuple[NDArray[np.float32], NDArray[np.int64]]
"""Values and how many consecutive bases have each. NaN stands for no data."""

BIGWIG_MAGIC = (b"\x26\xfc\x8f\x88", b"\x88\x8f\xfc\x26")


class Track(Protocol):
    @property
    def chroms(self) -> Collection[str]: ...

    def fits(self, chrom: str, length: int) -> bool:
        """Whether nothing says that the chromosome has another length."""

    def runs(self, chrom: str, start: int, end: int) -> Runs:
        """The signal over [start, end) of one of `chroms`."""

    def bin_sums(self, chrom: str, start: int, count: int, size: int) -> NDArray[np.float64]:
        """For `count` bins from `start`: the sum of the known bases' values, and their number."""


def open_track(path: FilePath) -> Track:
    return _BigWig(path) if first_bytes(path, 4) in BIGWIG_MAGIC else _TextTrack(path)


class _Owner:
    """Dies with the thread that it was stored for."""


class _BigWig:
    def __init__(self, path: FilePath) -> None:
        # Kent et al. 2010 repeat the magic number at the end, where truncation removes it.
        if last_bytes(path, 4) not in BIGWIG_MAGIC:
            raise format_error(path, "the bigWig file is truncated")
        self._path, self._readers = os.path.abspath(path), threading.local()
        with self._reading() as reader:
            self.chroms: dict[str, int] = reader.chroms()

    def fits(self, chrom: str, length: int) -> bool:
        return self.chroms.get(chrom, length) == length

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return _BigWig, (self._path,)

    @contextmanager
    def _reading(self) -> Iterator[Any]:
        """A reader has a place in its file, so no two threads or forks may share one."""
        import pybigtools

        own = vars(self._readers)
        try:
            if own.get("process") != os.getpid():
                # Given a path, pybigtools would go by its extension.
                stream = open(self._path, "rb")  # noqa: SIM115
                own.update(reader=pybigtools.open(stream), process=os.getpid(), owner=_Owner())
                weakref.finalize(own["owner"], stream.close)
            yield own["reader"]
        except (KeyboardInterrupt, SystemExit, MemoryError):
            raise
        except BaseException as error:  # which a panic in Rust is
            raise format_error(self._path, f"the bigWig file is damaged ({error})") from None

    def bin_sums(self, chrom: str, start: int, count: int, size: int) -> NDArray[np.float64]:
        with self._reading() as reader:
            bounds = chrom, start, start + count * size
            options = {"bins": count, "exact": True, "fillna": 0.0, "oob": 0.0}
            return np.array(
                [reader.values(*bounds, summary=own, **options) for own in ("sum", "bases_covered")]
            )

    def runs(self, chrom: str, start: int, end: int) -> Runs:
        with self._reading() as reader:
            values = reader.values(chrom, start, end, fillna=None).astype(np.float32)
        bits = values.view(np.uint32)  # compared as bits, NaN equals itself
        firsts = np.flatnonzero(np.r_[True, bits[1:] != bits[:-1]])
        return values[firsts], np.diff(firsts, append=len(values))


class _TextTrack:
    def __init__(self, path: FilePath) -> None:
        parts: dict[str, list[tuple[NDArray[np.int64], NDArray[np.float32]]]] = defaultdict(list)
        for batch in read_intervals(path, _Wiggle().parse, has_strands=False):
            order = np.argsort(batch.codes, kind="stable")
            groups = np.split(order, np.cumsum(np.bincount(batch.codes)))
            for chrom, rows in zip(batch.chroms, groups, strict=False):
                pairs = np.stack([batch.starts[rows], batch.ends[rows]], axis=1)
                parts[chrom].append((pairs, batch.values[rows]))
        if not parts:
            raise format_error(path, "expected bigWig, bedGraph or wiggle, but found no signal")

        # Edges alternate start and end, so the values between them alternate signal and gap.
        self.chroms: dict[str, tuple[NDArray[np.int64], NDArray[np.float32]]] = {}
        for chrom in list(parts):
            pairs, values = map(np.concatenate, zip(*parts.pop(chrom), strict=True))
            if (np.diff(pairs.ravel()) < 0).any():
                order = np.lexsort(pairs.T[::-1])
                pairs, values = pairs[order], values[order]
            edges = pairs.ravel()
            if (overlaps := np.flatnonzero(np.diff(edges) < 0)).size:
                raise format_error(path, f"intervals overlap at {chrom}:{edges[overlaps[0] + 1]}")
            between = np.full(len(edges) + 1, np.nan, np.float32)
            between[1::2] = values
            self.chroms[chrom] = edges, between

    def fits(self, chrom: str, length: int) -> bool:
        return chrom not in self.chroms or bool(self.chroms[chrom][0][-2] <= 1.01 * length)

    def bin_sums(self, chrom: str, start: int, count: int, size: int) -> NDArray[np.float64]:
        values, lengths = self.runs(chrom, start, start + count * size)
        ends = np.cumsum(lengths)
        edges = np.sort(np.r_[ends, np.arange(count) * size], kind="stable")  # two sorted runs
        edges = edges[np.diff(edges, prepend=-1) > 0]
        own, widths = values[np.searchsorted(ends, edges[:-1], "right")], np.diff(edges)
        known = ~np.isnan(own)
        bins = edges[:-1][known] // size
        return np.array([np.bincount(bins, w[known], count) for w in (own * widths, widths)], float)

    def runs(self, chrom: str, start: int, end: int) -> Runs:
        edges, between = self.chroms[chrom]
        first, last = np.searchsorted(edges, [start, end], "right")
        lengths = np.diff(np.concatenate([[start], edges[first:last], [end]]))
        return between[first : last + 1][lengths > 0], lengths[lengths > 0]


class _Wiggle:
    """Rows of wiggle, which counts from 1. Those above any declaration are bedGraph."""

    def __init__(self) -> None:
        self._columns, self._chrom, self._position, self._step, self._span = 4, "", 0, 1, 1

    def parse(self, fields: list[str], may_be_title: bool) -> Interval | None:
        if fields[0].lower().startswith(("fixedstep", "variablestep")):
            self._declare(*" ".join(fields).split())
            return None
        if may_be_title and not self._chrom and is_title(fields):
            return None
        while not fields[-1]:
            fields.pop()
        if len(fields) != self._columns or not is_number(fields[-1]):
            found = quoted(" ".join(fields))
            raise ValueError(f"expected {self._columns} columns ending in a number, found {found}")
        if self._columns == 4:
            return *parse_interval(fields), float(fields[3])
        first = parse_coordinate(fields[0]) if self._columns == 2 else self._position
        if first == 0:
            raise ValueError("wiggle positions count from 1, but this one is 0")
        self._position += self._step
        return self._chrom, first - 1, first - 1 + self._span, float(fields[-1])

    def _declare(self, kind: str, *pairs: str) -> None:
        settings = {key.lower(): text for key, _, text in (own.partition("=") for own in pairs)}
        is_fixed = kind.lower() == "fixedstep"
        for key in ("chrom", "start")[: 1 + is_fixed]:
            if key not in settings:
                raise ValueError(f"the declaration lacks {key}=")
        self._columns, self._chrom = 1 if is_fixed else 2, settings["chrom"]
        self._position, self._step, self._span = (
            parse_coordinate(settings.get(key, "1")) for key in ("start", "step", "span")
        )
