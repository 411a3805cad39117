"""Where the records of a BAM file lie. pysam would make an object of each, which is much slower."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genoml_fast._bam import split_records
from genoml_fast.errors import FormatError
from genoml_fast.io.files import FilePath, format_error, open_input

BAM_MAGIC = b"BAM\x01"
CHUNK_BYTES = 1 << 21

_LARGEST_PART = 1 << 28  # of the header's text, or one record


class Records(NamedTuple):
    flags: NDArray[np.int64]
    codes: NDArray[np.int64]  # of the chromosomes, or -1
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    spans: NDArray[np.int64]  # of a pair's fragment, negative for the mate on the right


@contextmanager
def open_bam(path: FilePath) -> Iterator[tuple[dict[str, int], Iterator[Records]]]:
    """The chromosomes' lengths, and batches of records."""
    try:
        with open_input(path) as file:
            lengths = _read_header(file.stream)
            yield lengths, _read_records(file.stream, len(lengths))
    except FormatError:
        raise
    except ValueError as error:
        raise format_error(path, f"the BAM file is damaged or truncated ({error})") from None


def _read_header(stream: BinaryIO) -> dict[str, int]:
    def take(size: int) -> bytes:
        if size > _LARGEST_PART or len(content := stream.read(size)) < size:
            raise ValueError("the header is not whole")
        return content

    def number() -> int:
        return int.from_bytes(take(4), "little")

    take(len(BAM_MAGIC))
    take(number())
    pairs = [(take(number())[:-1].decode(), number()) for _ in range(number())]
    if len(lengths := dict(pairs)) < len(pairs):
        raise ValueError("two chromosomes have one name")
    return lengths


def _read_records(stream: BinaryIO, chroms: int) -> Iterator[Records]:
    rest = b""
    while len(rest) < _LARGEST_PART and (chunk := stream.read(CHUNK_BYTES)):
        rows, used = split_records(content := rest + chunk)
        records, rest = Records(*rows), content[used:]
        if records.codes.max(initial=-1) >= chroms:
            raise ValueError("a record is on a chromosome that the header lacks")
        yield records
    if rest:
        raise ValueError("the last record is not whole")
