"""UCSC's 2bit format, read here because py2bit returns wrong letters from a truncated file."""

import itertools
import os
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genoml_fast.io.files import FilePath, first_bytes, format_error

_BYTE_ORDERS = {b"\x43\x27\x41\x1a": "<", b"\x1a\x41\x27\x43": ">"}
_QUADS = np.array(list(map(bytes, itertools.product(b"TCAG", repeat=4))), "S4").view(np.uint32)
_LOWER_CASE = 0x20


class _Record(NamedTuple):
    length: int
    unknown: tuple[int, int]  # where the list of blocks is, and how many it has
    masked: tuple[int, int]
    letters: int


def is_two_bit(path: FilePath) -> bool:
    return first_bytes(path, 4) in _BYTE_ORDERS


class TwoBit:
    def __init__(self, path: FilePath, file: BinaryIO) -> None:
        self._path, self._descriptor = path, file.fileno()
        self._size = os.path.getsize(path)
        self._order = _BYTE_ORDERS[self._read(0, 4)]
        version, count = self._numbers(4, 2).tolist()
        if version > 1:
            raise format_error(path, f"expected 2bit of version 0 or 1, not {version}")
        self.names: list[str] = []
        self._records: dict[str, _Record] = {}
        self._edges: dict[tuple[int, int], NDArray[np.int64]] = {}
        at, offset_size = 16, 8 if version else 4
        for _ in range(count):
            name = self._read(at + 1, self._read(at, 1)[0])
            at += 1 + len(name) + offset_size
            offset = int(self._numbers(at - offset_size, 1, offset_size)[0])
            self.names.append(name.decode("latin-1"))
            self._records[self.names[-1]] = self._read_record(offset)

    def length(self, name: str) -> int:
        return self._records[name].length

    def fetch(self, name: str, start: int, end: int) -> bytes:
        record = self._records[name]
        packed = self._read(record.letters + start // 4, (end + 3) // 4 - start // 4)
        letters = _QUADS.take(np.frombuffer(packed, np.uint8)).view(np.uint8)
        letters = letters[start % 4 :][: end - start]
        if (unknown := self._inside(record.unknown, start, end)) is not None:
            letters[unknown] = ord("N")
        if (masked := self._inside(record.masked, start, end)) is not None:
            letters |= masked.view(np.uint8) * _LOWER_CASE
        return letters.tobytes()

    def _read_record(self, at: int) -> _Record:
        length, unknown = self._numbers(at, 2).tolist()
        masked_at = at + 8 + 8 * unknown + 4
        masked = int(self._numbers(masked_at - 4, 1)[0])
        letters = masked_at + 8 * masked + 4
        self._read(letters + (length + 3) // 4, 0)
        return _Record(length, (at + 8, unknown), (masked_at, masked), letters)

    def _inside(self, blocks: tuple[int, int], start: int, end: int) -> NDArray[np.bool_] | None:
        """Which positions the blocks cover; None if they cover none."""
        if blocks not in self._edges:
            starts, sizes = self._numbers(blocks[0], 2 * blocks[1]).astype(np.int64).reshape(2, -1)
            self._edges[blocks] = np.stack([starts, starts + sizes], axis=1).ravel()
            if (np.diff(self._edges[blocks]) < 0).any():
                raise format_error(self._path, "the 2bit file is damaged: its blocks overlap")
        edges = self._edges[blocks]
        first, last = edges.searchsorted((start, end - 1), "right").tolist()
        if first == last and first % 2 == 0:
            return None
        bounds = np.concatenate(((start,), edges[first:last], (end,)))
        return np.repeat(np.arange(first, last + 1) % 2 == 1, bounds[1:] - bounds[:-1])

    def _numbers(self, at: int, count: int, size: int = 4) -> NDArray[np.uint64]:
        return np.frombuffer(self._read(at, count * size), f"{self._order}u{size}")

    def _read(self, at: int, size: int) -> bytes:
        if at + size > self._size:
            raise format_error(self._path, "the 2bit file is truncated")
        return os.pread(self._descriptor, size, at)
