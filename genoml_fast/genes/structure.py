"""A gene, as it is read, predicted and written."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

Span = tuple[int, int]

LONGEST_GENE = 10_000_000


@dataclass(frozen=True)
class Gene:
    """One protein-coding transcript. Spans are 0-based and half-open, from left to right.

    `cds` includes the stop codon. `exons` include any UTRs. `phase` is the number of letters before
    the first whole codon, in a gene that lacks its start.
    """

    name: str
    chrom: str
    strand: str
    cds: tuple[Span, ...]
    exons: tuple[Span, ...] = ()
    phase: int = 0
    locus: str = ""  # shared by the transcripts of one gene
    score: float | None = None  # its log-odds against no gene
    has_start: bool = True
    has_stop: bool = True
    protein: str = ""
    spans_gap: bool = False  # whether an intron has an N

    def __post_init__(self) -> None:
        object.__setattr__(self, "exons", merged([*self.exons, *self.cds]))

    @property
    def start(self) -> int:
        return self.exons[0][0]

    @property
    def end(self) -> int:
        return self.exons[-1][1]

    @property
    def introns(self) -> tuple[Span, ...]:
        return gaps_between(self.exons)

    @property
    def coding_length(self) -> int:
        return sum(end - start for start, end in self.cds)

    @property
    def utrs(self) -> tuple[list[Span], list[Span]]:
        """The pieces of the 5' and of the 3' UTR."""
        first, last = self.cds[0][0], self.cds[-1][1]
        left = [(start, min(end, first)) for start, end in self.exons if start < first]
        right = [(max(start, last), end) for start, end in self.exons if end > last]
        return (left, right) if self.strand == "+" else (right, left)


def merged(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Sorted, with those that touch or overlap joined."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return tuple(joined)


def gaps_between(spans: Iterable[Span]) -> tuple[Span, ...]:
    return tuple((left[1], right[0]) for left, right in pairwise(spans))
