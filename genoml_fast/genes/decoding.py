"""Whole chromosomes through the decoder, in chunks that are joined between genes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from genoml_fast import _native
from genoml_fast.genes.structure import Gene
from genoml_fast.sequences.collection import Sequences

CHUNK = 2_000_000
MARGIN = 100_000  # on either side of a chunk
_LEFT_UTR, _FRAMES, _RIGHT_UTR, _INTRON = 0, (1, 2, 3), 4, 5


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
        decoded = zip(pieces, self._decode(sequences, pieces), strict=True)
        for _, own in groupby(decoded, lambda pair: pair[0].sequence):
            yield [found.gene for found in self._joined(sequences, list(own)) if found.gene]

    def _joined(
        self, sequences: Sequences, chunks: list[tuple[_Piece, list[_Found]]]
    ) -> list[_Found]:
        done: list[_Found] = []
        (piece, current), settled = chunks[0], 0
        for following, others in chunks[1:]:
            if (border := _shared_gap([*current, *others], following.start, piece.end)) is None:
                # A gene spans the overlap, so both chunks are decoded as one.
                piece = piece._replace(start=settled, end=following.end)
                (current,) = self._decode(sequences, [piece], begins_between=settled > 0)
                continue
            done += [found for found in current if found.end <= border]
            current = [found for found in others if found.start >= border]
            piece, settled = following, border
        return done + current

    def _decode(
        self, sequences: Sequences, pieces: Sequence[_Piece], begins_between: bool = False
    ) -> list[list[_Found]]:
        letters = [sequences.letters[index][start:end] for index, start, end in pieces]
        at_ends = self.cut_cost if self.allows_partial else np.inf
        costs = [
            (
                np.inf if begins_between else at_ends if start == 0 else self.cut_cost,
                at_ends if end == len(sequences.letters[index]) else self.cut_cost,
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
    """The place nearest the middle of an overlap that is intergenic in both chunks."""
    middle, reach = (begin + end) // 2, (end - begin) // 3
    near = [own for own in found if own.end > begin and own.start < end]
    places = [middle, *(own.start for own in near), *(own.end for own in near)]
    free = (at for at in places if not any(own.start < at < own.end for own in near))
    return min(
        (at for at in free if abs(at - middle) <= reach),
        key=lambda at: abs(at - middle),
        default=None,
    )


def _as_gene(rows: list[list[Any]], piece: _Piece) -> _Found:
    *_, is_reverse, score = rows[0]
    segments = [(piece.start + row[2], piece.start + row[3], row[4]) for row in rows]
    start, end = segments[0][0], segments[-1][1]
    coding = [own for own in segments if own[2] in _FRAMES]
    if not coding:
        return _Found(start, end, None)
    # A CDS is whole at an end where a UTR or intergenic sequence is next to it.
    is_whole_left = coding[0][0] > piece.start and (coding[0][0], _INTRON) not in [
        (b, track) for _, b, track in segments
    ]
    is_whole_right = coding[-1][1] < piece.end and (coding[-1][1], _INTRON) not in [
        (a, track) for a, _, track in segments
    ]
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
