"""Signal along a genome, from bigWig, bedGraph or wiggle."""

import os
import threading
import weakref
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from genoml_fast.errors import quoted
from genoml_fast.io.files import FilePath, first_bytes, format_error, last_bytes
from genoml_fast.io.rows import (
    MOST_TITLE_LINES,
    is_number,
    is_remark,
    is_title,
    parse_coordinate,
    parse_interval,
    read_rows,
)

Runs = tuple[NDArray[np.float32], NDArray[np.int64]]
"""Values and how many consecutive bases have each. NaN stands for no data."""

_BIGWIG_MAGIC = (b"\x26\xfc\x8f\x88", b"\x88\x8f\xfc\x26")


class Track(Protocol):
    @property
    def chroms(self) -> Collection[str]: ...

    def runs(self, chrom: str, start: int, end: int) -> Runs:
        """The signal over [start, end) of one of `chroms`."""


def open_track(path: FilePath) -> Track:
    return _BigWig(path) if first_bytes(path, 4) in _BIGWIG_MAGIC else _TextTrack(path)


class _Owner:
    """Dies with the thread that it was stored for."""


class _BigWig:
    def __init__(self, path: FilePath) -> None:
        # Kent et al. 2010 repeat the magic number at the end, where truncation removes it.
        if last_bytes(path, 4) not in _BIGWIG_MAGIC:
            raise format_error(path, "the bigWig file is truncated")
        self._path, self._readers = os.path.abspath(path), threading.local()
        with self._reading() as reader:
            self.chroms: dict[str, int] = reader.chroms()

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

    def runs(self, chrom: str, start: int, end: int) -> Runs:
        with self._reading() as reader:
            values = reader.values(chrom, start, end, fillna=None).astype(np.float32)
        bits = values.view(np.uint32)  # compared as bits, NaN equals itself
        firsts = np.flatnonzero(np.r_[True, bits[1:] != bits[:-1]])
        return values[firsts], np.diff(firsts, append=len(values))


class _TextTrack:
    def __init__(self, path: FilePath) -> None:
        bounds: dict[str, array[int]] = defaultdict(lambda: array("q"))
        values: dict[str, array[float]] = defaultdict(lambda: array("f"))
        for chrom, start, end, value in _intervals(path):
            bounds[chrom].extend((start, end))
            values[chrom].append(value)
        if not bounds:
            raise format_error(path, "expected bigWig, bedGraph or wiggle, but found no signal")

        # Edges alternate start and end, so the values between them alternate signal and gap.
        self.chroms: dict[str, tuple[NDArray[np.int64], NDArray[np.float32]]] = {}
        for chrom in list(bounds):
            pairs = np.frombuffer(bounds.pop(chrom), np.int64).reshape(-1, 2)
            order = np.lexsort(pairs.T[::-1])
            edges = pairs[order].ravel()
            if (overlaps := np.flatnonzero(np.diff(edges) < 0)).size:
                raise format_error(path, f"intervals overlap at {chrom}:{edges[overlaps[0] + 1]}")
            between = np.full(len(edges) + 1, np.nan, np.float32)
            between[1::2] = np.frombuffer(values.pop(chrom), np.float32)[order]
            self.chroms[chrom] = edges, between

    def runs(self, chrom: str, start: int, end: int) -> Runs:
        edges, between = self.chroms[chrom]
        first, last = np.searchsorted(edges, [start, end], "right")
        lengths = np.diff(np.concatenate([[start], edges[first:last], [end]]))
        return between[first : last + 1][lengths > 0], lengths[lengths > 0]


def _intervals(path: FilePath) -> Iterator[tuple[str, int, int, float]]:
    """BedGraph and wiggle lines as 0-based intervals. Wiggle counts from 1."""
    kind, chrom, position, step, span = "", "", 0, 1, 1
    titles = 0
    for number, fields in read_rows(path):
        if is_remark(fields):
            continue
        try:
            if fields[0].lower().startswith(("fixedstep", "variablestep")):
                kind, *pairs = " ".join(fields).split()
                kind = kind.lower()
                settings = {key.lower(): text for key, _, text in (p.partition("=") for p in pairs)}
                chrom = settings["chrom"]
                position = parse_coordinate(settings["start"]) if kind == "fixedstep" else 0
                step, span = (parse_coordinate(settings.get(key, "1")) for key in ("step", "span"))
                continue
            if not kind and is_title(fields) and (titles := titles + 1) <= MOST_TITLE_LINES:
                continue
            while not fields[-1]:
                fields.pop()
            kind = kind or "bedgraph"
            expected = {"fixedstep": 1, "variablestep": 2}.get(kind, 4)
            if len(fields) != expected or not is_number(fields[-1]):
                found = quoted(" ".join(fields))
                raise ValueError(f"expected {expected} columns ending in a number, found {found}")
            if kind == "bedgraph":
                yield *parse_interval(fields), float(fields[3])
                continue
            position = parse_coordinate(fields[0]) if kind == "variablestep" else position
            if position == 0:
                raise ValueError("wiggle positions count from 1, but this one is 0")
            yield chrom, position - 1, position - 1 + span, float(fields[-1])
            position += step
        except KeyError as error:
            raise format_error(path, f"the declaration lacks {error.args[0]}=", number) from None
        except ValueError as error:
            raise format_error(path, str(error), number) from None
