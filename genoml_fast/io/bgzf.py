"""Blocked gzip (SAM specification, section 4.1): any gzip reader takes it, and tabix needs it."""

import io
import struct
from typing import Any, BinaryIO

from isal import isal_zlib

END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")  # an empty block
HEADER_SIZE = 16
_BLOCK_BYTES = 60_000  # leaves room for data that compression expands
_RAW_DEFLATE = -15


def is_header(head: bytes) -> bool:
    return head[:4] == END[:4] and head[12:14] == b"BC"


class Writer(io.BufferedIOBase):
    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def write(self, data: Any) -> int:
        for begin in range(0, len(data), _BLOCK_BYTES):
            block = data[begin : begin + _BLOCK_BYTES]
            packed = isal_zlib.compress(block, 1, _RAW_DEFLATE)
            size = struct.pack("<H", HEADER_SIZE + len(packed) + 9)
            check = struct.pack("<II", isal_zlib.crc32(block), len(block))
            self._file.write(END[:HEADER_SIZE] + size + packed + check)
        return len(data)

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is None:
            self._file.write(END)
