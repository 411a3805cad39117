"""Whole chromosomes through the decoder, in chunks that are joined between genes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from genoml_fast import _native
from genoml_fast.genes.structure import LONGEST_GENE, Gene, gaps_between, merged
from genoml_fast.sequences.collection import Sequences

CHUNK = 2_000_000
MARGIN = 100_000  # on either side of a chunk
_FRAMES, _INTRON = (1, 2, 3), 5  # among the core's tracks


class _Piece(NamedTuple):
    sequence: int
    start: int
    end: int


class _Found(NamedTuple):
    """A stretch that is not intergenic. It may hold no gene, such as a lone cut-off intron."""

    start: int
    end: int
    gene: Gene | None


@dataclass
class Decoding:
    decoder: _native.GeneDecoder
    encoding: _native.Encoding
    cut_cost: float
    allows_partial: bool
    threads: int

    def genes(self, sequences: Sequences) -> Iterator[list[Gene]]:
        """For each sequence, in its own coordinates."""
        lengths = sequences.lengths.tolist()
        pieces = [
            _Piece(index, max(0, begin - MARGIN), min(length, begin + CHUNK + MARGIN))
            for index, length in enumerate(lengths)
            for begin in range(0, max(1, length - MARGIN), CHUNK)
        ]
        decoded = zip(pieces, chain.from_iterable(self._in_waves(sequences, pieces)), strict=True)
        for _, own in groupby(decoded, lambda pair: pair[0].sequence):
            yield [found.gene for found in self._joined(sequences, list(own)) if found.gene]

    def _in_waves(self, sequences: Sequences, pieces: list[_Piece]) -> Iterator[list[list[_Found]]]:
        """A few chunks for each thread, as their letters are copied."""
        waves = np.cumsum([own.end - own.start for own in pieces]) // (8 * CHUNK * self.threads)
        for _, own in groupby(zip(waves, pieces, strict=True), itemgetter(0)):
            yield self._decode(sequences, [piece for _, piece in own])

    def _joined(
        self, sequences: Sequences, chunks: list[tuple[_Piece, list[_Found]]]
    ) -> list[_Found]:
        """Chunks with a gene across their whole overlap are decoded again as one."""
        done: list[_Found] = []
        first, begin = 0, 0
        for at, (piece, found) in enumerate(chunks):
            border: int | None = piece.end
            if at + 1 < len(chunks):
                following, others = chunks[at + 1]
                border = _shared_gap([*found, *others], following.start, piece.end)
                if border is None and piece.end - begin > LONGEST_GENE:
                    border = (following.start + piece.end) // 2  # a repeat, to be cut anywhere
            if border is None:
                continue
            if at > first:
                (found,) = self._decode(sequences, [piece._replace(start=begin, end=border)], True)
            done += [own for own in found if begin <= own.start and own.end <= border]
            first, begin = at + 1, border
        return done

    def _decode(
        self, sequences: Sequences, pieces: Sequence[_Piece], is_between_genes: bool = False
    ) -> list[list[_Found]]:
        letters = [sequences.letters[index][start:end] for index, start, end in pieces]
        at_ends = self.cut_cost if self.allows_partial else np.inf
        inside = np.inf if is_between_genes else self.cut_cost
        costs = [
            (
                inside if start else at_ends,
                inside if end < len(sequences.letters[index]) else at_ends,
            )
            for index, start, end in pieces
        ]
        cut = Sequences(letters, [sequences.place(piece.sequence)[0] for piece in pieces])
        cut.origin, cut.starts = (
            sequences.origin,
            np.array([sequences.place(own.sequence)[1] + own.start for own in pieces]),
        )
        with cut.checking("dna"):
            rows, scores = self.decoder.decode(
                _native.Text(letters), self.encoding, costs, self.threads
            )
        found: list[list[_Found]] = [[] for _ in pieces]
        listed = ([*row, score] for row, score in zip(rows.tolist(), scores.tolist(), strict=True))
        for (index, _), segments in groupby(listed, itemgetter(0, 1)):
            found[index].append(_as_gene(list(segments), pieces[index]))
        return found


def _shared_gap(found: list[_Found], begin: int, end: int) -> int | None:
    """The middle of the widest stretch, well inside an overlap, with no gene in either chunk."""
    edge = (end - begin) // 6
    low, high = begin + edge, end - edge
    taken = [(own.start, own.end) for own in found if own.end > low and own.start < high]
    gaps = gaps_between(merged([(low - 1, low), *taken, (high, high + 1)]))
    widest = max(gaps, key=lambda gap: gap[1] - gap[0], default=(0, 0))
    return sum(widest) // 2 if widest[1] - widest[0] > 1 else None


def _as_gene(rows: list[list[Any]], piece: _Piece) -> _Found:
    *_, is_reverse, score = rows[0]
    segments = [(piece.start + row[2], piece.start + row[3], row[4]) for row in rows]
    start, end = segments[0][0], segments[-1][1]
    coding = [own for own in segments if own[2] in _FRAMES]
    if not coding:
        return _Found(start, end, None)
    # A CDS is whole at an end where a UTR or intergenic sequence is next to it.
    kinds = [own[2] for own in segments]
    first_at, last_at = segments.index(coding[0]), segments.index(coding[-1])
    is_whole_left = coding[0][0] > piece.start and kinds[:first_at][-1:] != [_INTRON]
    is_whole_right = coding[-1][1] < piece.end and kinds[last_at + 1 :][:1] != [_INTRON]
    first, last, track = coding[-1 if is_reverse else 0]
    border = piece.start + track - _FRAMES[0]  # of codons, modulo 3
    gene = Gene(
        "",
        "",
        "-" if is_reverse else "+",
        tuple((a, b) for a, b, _ in coding),
        tuple((a, b) for a, b, track in segments if track != _INTRON),
        (last - border) % 3 if is_reverse else (border - first) % 3,
        score=score,
        has_start=is_whole_right if is_reverse else is_whole_left,
        has_stop=is_whole_left if is_reverse else is_whole_right,
    )
    return _Found(start, end, gene)
