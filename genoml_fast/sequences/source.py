"""Whatever a user passes as sequences, turned into a stream of batches in bounded memory."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from genoml_fast.errors import InputError, quoted, warn
from genoml_fast.io.fasta import FRAGMENT_BYTES, Fragment, read_fasta
from genoml_fast.io.files import FilePath, is_regular, name_of, rereadable
from genoml_fast.io.regions import Regions, RegionsLike, read_regions
from genoml_fast.io.two_bit import is_two_bit
from genoml_fast.parallel import Progress, read_ahead
from genoml_fast.sequences.collection import Sequences
from genoml_fast.sequences.genome import Genome, open_genome

SequencesLike = Sequences | FilePath | Iterable[Any]

_LOOKS_LIKE_LETTERS = re.compile(r"[ACGTUNacgtun]{3,}|[A-Za-z\s]{256,}")


class Batch(NamedTuple):
    """Consecutive sequences. Where one is split, it ends this batch and begins the next."""

    sequences: Sequences
    first_row: int = 0
    repeated: int | None = None  # letters that the next batch repeats; None if nothing goes on
    letters_before: int = 0
    fraction_read: float | None = 1.0  # of the source, by the end of this batch

    def reporter(self, progress: Progress) -> Callable[[float], None]:
        """A function to call with the share of this batch that is done."""
        size = self._new_letters()
        reached, fraction = self.letters_before + size, self.fraction_read
        total = round(reached / fraction) if fraction else None
        return lambda share: progress(self.letters_before + int(share * size), total)

    def split(self, most_rows: int) -> Iterator[Batch]:
        """The same sequences in batches of at most so many."""
        count, before = len(self.sequences), self.letters_before
        per_letter = (self.fraction_read or 0) / max(1, before + self._new_letters())
        for begin in range(0, max(1, count), most_rows):
            sequences = self.sequences.take(slice(begin, begin + most_rows))
            repeated = self.repeated if begin + most_rows >= count else None
            part = Batch(sequences, self.first_row + begin, repeated, before)
            before += part._new_letters()
            yield part._replace(fraction_read=before * per_letter)

    def _new_letters(self) -> int:
        return sum(map(len, self.sequences.letters)) - (self.repeated or 0)


def resolve(sequences: SequencesLike) -> FilePath | Sequences:
    if isinstance(sequences, Sequences):
        return sequences
    if type(sequences) is list or not isinstance(sequences, str | os.PathLike):
        return Sequences(sequences)
    is_letters = isinstance(sequences, str) and _LOOKS_LIKE_LETTERS.fullmatch(sequences)
    if is_letters and not os.path.exists(sequences):
        shown = quoted(str(sequences), 12)
        raise InputError(f"a bare string is a path; for a sequence, add brackets: [{shown}]")
    return sequences


class Source:
    """Sequences, or regions of them, that can be read in batches. Use it in a `with` block.

    `reread` prepares even a stream for more than one pass.
    """

    def __init__(
        self,
        sequences: SequencesLike,
        regions: RegionsLike | None = None,
        *,
        reread: bool = False,
    ) -> None:
        self._content = resolve(sequences)
        self._regions = None if regions is None else read_regions(regions)
        self._reread = reread
        self._genome: Genome | None = None
        self._stack: ExitStack | None = None

    def __enter__(self) -> Source:
        content, regions = self._content, self._regions
        if isinstance(content, Sequences) and regions is None:
            return self
        with ExitStack() as stack:
            if regions is not None:
                self._genome = stack.enter_context(open_genome(content, regions.chroms))
                self._regions = fit_regions(regions, self._genome)
            elif not isinstance(content, Sequences) and is_two_bit(content):
                self._genome = stack.enter_context(open_genome(content, ()))
            elif not isinstance(content, Sequences) and self._reread:
                self._content = stack.enter_context(rereadable(content))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        if self._stack:
            self._stack.close()

    def genome_lengths(self) -> dict[str, int]:
        """The whole sequences' lengths by name, whatever the regions."""
        if self._genome:
            return self._genome.lengths
        with open_genome(self._content, ()) as genome:
            return genome.lengths

    def longest_region(self) -> int | None:
        """None unless the sequences are regions of a genome, and there are some."""
        if self._regions is not None and len(self._regions):
            return int((self._regions.ends - self._regions.starts).max())
        if isinstance(self._content, Sequences) and self._content.chroms:
            return int(self._content.lengths.max())
        return None

    def rough_size(self) -> float:
        """About how many letters there are, without reading them; infinite for a stream."""
        if self._regions is not None:
            return float((self._regions.ends - self._regions.starts).sum())
        if isinstance(self._content, Sequences):
            return float(self._content.lengths.sum())
        letters_per_byte = 3  # as compressed
        is_file = is_regular(self._content)
        return letters_per_byte * os.path.getsize(self._content) if is_file else np.inf

    def batches(self, overlap: int = 0, threads: int = 1) -> Iterable[Batch]:
        """At least one batch. A split sequence has `overlap` letters in both of its batches."""
        if self._genome:
            fragments = _fetch(self._regions, self._genome)
            return read_ahead(self._join(fragments, overlap, self._genome.name), threads)
        if isinstance(self._content, Sequences):
            return (Batch(self._content),)
        fragments = read_fasta(self._content)
        # Waiting for a stream in another thread would make Ctrl-C wait too.
        readers = threads if is_regular(self._content) else 1
        return read_ahead(self._join(fragments, overlap, name_of(self._content)), readers)

    def whole_batches(self, threads: int = 1) -> Iterator[Sequences]:
        """At least one batch, in which no sequence is split."""
        if isinstance(self._content, Sequences) and self._regions is None:
            yield self._content
            return
        pieces: list[Any] = []  # of the sequence that goes on
        for batch in self.batches(threads=threads):
            letters, names = list(batch.sequences.letters), batch.sequences.names
            pieces += letters[:1]
            whole = len(letters) - (batch.repeated is not None)
            if whole > 0 or batch.repeated is None:
                letters[:1] = [b"".join(pieces)] if letters else []
                pieces = letters[whole:]
                sequences = Sequences(letters[:whole], names[:whole])
                yield self._placed(sequences, batch.first_row, 0, batch.sequences.origin)

    def read(self) -> Sequences:
        batches = list(self.whole_batches())
        if len(batches) == 1:
            return batches[0]
        letters = [letters for batch in batches for letters in batch.letters]
        names = [name for batch in batches for name in batch.names]
        return self._placed(Sequences(letters, names), 0, 0, batches[0].origin)

    def _join(self, fragments: Iterator[Fragment], overlap: int, origin: str) -> Iterator[Batch]:
        names: list[str] = []  # with `letters`, the end of the record that may go on
        letters: list[bytes] = []
        row = offset = done = 0
        for fragment in fragments:
            names = names + fragment.names
            letters = [tail + fragment.head for tail in letters] + fragment.letters
            if not names:
                continue
            repeated = min(overlap, len(letters[-1]))
            sequences = self._placed(Sequences(letters, names), row, offset, origin)
            yield Batch(sequences, row, repeated, done, fragment.fraction_read)
            done += sum(map(len, letters)) - repeated
            passed = len(letters[-1]) - repeated
            offset = passed + (offset if len(names) == 1 else 0)
            row += len(names) - 1
            names, letters = names[-1:], [letters[-1][passed:]]
        yield Batch(self._placed(Sequences(letters, names), row, offset, origin), row, None, done)

    def _placed(self, sequences: Sequences, row: int, offset: int, origin: str | None) -> Sequences:
        """Adds where the sequences from `row` on lie; the first begins `offset` letters in."""
        sequences.origin = origin
        sequences.starts = np.zeros(len(sequences), np.int64)
        sequences.starts[:1] = offset
        if self._regions is not None:
            rows = slice(row, row + len(sequences))
            sequences.chroms = self._regions.chroms[rows]
            sequences.starts += self._regions.starts[rows]
            sequences.minus = self._regions.minus[rows]
        return sequences


def read_sequences(sequences: SequencesLike, regions: RegionsLike | None = None) -> Sequences:
    """Read FASTA or 2bit into memory: all of it, or the given regions.

    Regions keep their genomic coordinates and hold the forward strand's letters.
    """
    with Source(sequences, regions) as source:
        return source.read()


def read_from_genome(genome: Genome, regions: Regions) -> Sequences:
    """As `read_sequences`, from a genome that is open and that the regions fit."""
    source = Source([], regions)
    source._genome = genome
    return source.read()


def fit_regions(regions: Regions, genome: Genome) -> Regions:
    limits = np.array([genome.lengths.get(chrom, -1) for chrom in regions.chroms], np.int64)
    outside = np.flatnonzero((regions.ends > limits) | (regions.starts < 0))
    if not outside.size:
        return regions
    first = outside[0]
    chrom, limit = regions.chroms[first], limits[first]
    region = f"{chrom}:{regions.starts[first]}-{regions.ends[first]}"
    cause = (
        genome.lacks(chrom) if limit < 0 else f"{region} runs past an end of {chrom} (0-{limit})"
    )
    if (limits < 0).all():
        raise InputError(f"{regions.origin}: {cause}")
    counted = f"{outside.size} of {len(regions)} regions"
    if not regions.clip:
        raise InputError(
            f"{regions.origin}: {cause} ({counted} do not fit; the clip option cuts them)"
        )
    warn(f"{regions.origin}: cut {counted} to fit the genome; the first: {cause}")
    ends = np.clip(limits, 0, regions.ends)
    return replace(regions, starts=np.clip(regions.starts, 0, ends), ends=ends)


def _fetch(regions: Regions | None, genome: Genome) -> Iterator[Fragment]:
    """The regions, or else every chromosome, in fragments like those of a FASTA file."""
    if regions is None:
        spans = [(chrom, chrom, 0, length) for chrom, length in genome.lengths.items()]
    else:
        bounds = regions.starts.tolist(), regions.ends.tolist()
        spans = list(zip(regions.names, regions.chroms, *bounds, strict=True))
    total = sum(end - start for *_, start, end in spans)

    names: list[str] = []
    letters, room, done = [b""], FRAGMENT_BYTES, 0
    for name, chrom, start, end in spans:
        names.append(name)
        letters.append(b"")
        while start < end:
            size = min(room, end - start)
            letters[-1] = genome.fetch(chrom, start, start + size)
            start, room, done = start + size, room - size, done + size
            if room == 0:
                yield Fragment(letters[0], names, letters[1:], done / total)
                names, letters, room = [], [b""], FRAGMENT_BYTES
    yield Fragment(letters[0], names, letters[1:], 1.0)
