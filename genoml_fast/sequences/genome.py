"""Random access to a genome, whatever holds it."""

import os
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import islice

from genoml_fast.errors import InputError, some_of
from genoml_fast.io.fasta import read_fasta
from genoml_fast.io.files import FilePath, first_bytes, format_error, is_bgzip, name_of
from genoml_fast.io.two_bit import TwoBit, is_two_bit
from genoml_fast.sequences.collection import Sequences


@dataclass(frozen=True)
class Genome:
    name: str
    lengths: dict[str, int]
    fetch: Callable[[str, int, int], bytes]  # a range that is inside a chromosome and not empty

    def lacks(self, chrom: str) -> str:
        """Why `chrom` cannot be used, for a message."""
        return lacks_sequence(self.name, chrom, self.lengths)


def lacks_sequence(owner: str, chrom: str, names: Collection[str]) -> str:
    lacks = f"{owner} has no sequence {chrom!r}"
    other = chrom[3:] if chrom.startswith("chr") else f"chr{chrom}"
    if other in names:
        return f"{lacks}, but it has {other!r}: the 'chr' prefixes differ"
    return f"{lacks}; its names are {some_of(list(map(repr, islice(names, 4))))}"


def open_genome(
    source: FilePath | Sequences, needed: Collection[str]
) -> AbstractContextManager[Genome]:
    """Only the `needed` chromosomes can be fetched."""
    if isinstance(source, Sequences):
        return nullcontext(_in_memory(source))
    if is_two_bit(source):
        return _two_bit(source)
    return _indexed(source) if _has_current_index(source) else _spooled(source, set(needed))


def _lengths_by_name(origin: str, names: list[str], lengths: list[int]) -> dict[str, int]:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{origin}: a genome needs distinct names, but repeats {some_of(repeated)}"
        )
    return dict(zip(names, lengths, strict=True))


def _in_memory(sequences: Sequences) -> Genome:
    by_name = dict(zip(sequences.names, sequences.letters, strict=True))

    def fetch(chrom: str, start: int, end: int) -> bytes:
        letters = by_name[chrom][start:end]
        return letters.encode() if isinstance(letters, str) else letters

    name = sequences.origin or "the genome"
    return Genome(name, _lengths_by_name(name, sequences.names, sequences.lengths.tolist()), fetch)


@contextmanager
def _two_bit(path: FilePath) -> Iterator[Genome]:
    with open(path, "rb") as file:
        packed = TwoBit(path, file)
        lengths = _lengths_by_name(
            name_of(path), packed.names, list(map(packed.length, packed.names))
        )
        yield Genome(name_of(path), lengths, packed.fetch)


def _has_current_index(path: FilePath) -> bool:
    """An index older than its FASTA would fetch the wrong letters without any sign."""
    if is_bgzip(path):
        suffixes = [".fai", ".gzi"]
    elif first_bytes(path, 1) == b">":
        suffixes = [".fai"]
    else:
        return False
    indexes = [os.fspath(path) + suffix for suffix in suffixes]
    written = os.path.getmtime(path)
    return all(os.path.isfile(index) and os.path.getmtime(index) >= written for index in indexes)


@contextmanager
def _indexed(path: FilePath) -> Iterator[Genome]:
    import pysam

    damaged = format_error(path, "the file is truncated or does not match its .fai index")

    def fetch(chrom: str, start: int, end: int) -> bytes:
        try:
            letters = file.fetch(chrom, start, end).encode()
        except (OSError, ValueError):
            raise damaged from None
        if len(letters) != end - start:
            raise damaged
        return letters

    verbosity = pysam.set_verbosity(0)  # htslib would print its own account of a failure
    try:
        with pysam.FastaFile(os.path.abspath(path)) as file:
            lengths = _lengths_by_name(name_of(path), list(file.references), list(file.lengths))
            yield Genome(name_of(path), lengths, fetch)
    finally:
        pysam.set_verbosity(verbosity)


@contextmanager
def _spooled(path: FilePath, needed: set[str]) -> Iterator[Genome]:
    """Copies the needed letters to a temporary file, and writes nothing beside the user's."""
    names: list[str] = []
    lengths: list[int] = []
    offsets: dict[str, int] = {}
    with tempfile.TemporaryFile() as spool:
        for fragment in read_fasta(path):
            records = zip(fragment.names, fragment.letters, strict=True)
            for name, letters in [(None, fragment.head), *records]:
                if name is not None:
                    names.append(name)
                    lengths.append(0)
                    offsets[name] = spool.tell()
                if letters:
                    lengths[-1] += len(letters)
                    if names[-1] in needed:
                        spool.write(letters)
        spool.flush()

        def fetch(chrom: str, start: int, end: int) -> bytes:
            return os.pread(spool.fileno(), end - start, offsets[chrom] + start)

        yield Genome(name_of(path), _lengths_by_name(name_of(path), names, lengths), fetch)
