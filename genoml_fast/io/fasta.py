"""FASTA as a stream of fragments, so that no chromosome is ever in memory whole."""

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple

from genoml_fast._fasta import split_records
from genoml_fast.errors import InputError, quoted
from genoml_fast.io.files import FilePath, format_error, open_input

FRAGMENT_BYTES = 1 << 20
_NEWLINE = ord("\n")
_BED = re.compile(rb"\S+\s+\d+\s+\d+\s")
_COMMENTS = re.compile(rb"(?:\s+|[;#][^\r\n]*)*+")


class Fragment(NamedTuple):
    head: bytes  # continues the last record of the fragment before
    names: list[str]
    letters: list[bytes]
    fraction_read: float | None


def read_fasta(path: FilePath) -> Iterator[Fragment]:
    with open_input(path) as file:
        chunk = file.stream.read(FRAGMENT_BYTES).removeprefix(codecs.BOM_UTF8)
        chunk = _from_first_header(path, chunk)
        records, previous = 0, _NEWLINE
        while chunk:
            try:
                names, letters, unfinished = split_records(chunk, previous)
            except InputError as error:
                raise format_error(path, str(error)) from None
            previous = _NEWLINE if unfinished else chunk[-1]
            if "" in names:
                raise format_error(path, f"record {records + names.index('') + 1} has no name")
            if len(unfinished) > FRAGMENT_BYTES:
                raise format_error(path, f"a header line is longer than {FRAGMENT_BYTES} bytes")
            records += len(names)
            yield Fragment(letters[0], names, letters[1:], file.fraction_read())
            chunk = file.stream.read(FRAGMENT_BYTES)
            if unfinished and not chunk:
                raise format_error(path, "the file is truncated inside its last header line")
            chunk = unfinished + chunk


def _from_first_header(path: FilePath, chunk: bytes) -> bytes:
    chunk = _COMMENTS.sub(b"", chunk, count=1)
    if not chunk:
        raise format_error(path, "expected FASTA, but the file holds no sequence")
    if not chunk.startswith(b">"):
        found = quoted(chunk[:200].splitlines()[0].decode())
        hint = "; BED goes with a genome, as its regions" if _BED.match(chunk) else ""
        raise format_error(path, f"expected FASTA, which begins with '>', but found {found}{hint}")
    return chunk
