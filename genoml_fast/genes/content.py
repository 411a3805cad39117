"""Markov chains of order five for coding and untranslated sequence. Introns are background."""

from collections.abc import Iterable, Sequence

import numpy as np

from genoml_fast.arrays import Floats, Rows
from genoml_fast.genes.codons import reversed_words, words_in
from genoml_fast.genes.loci import Locus
from genoml_fast.genes.structure import Span

ORDER = 5
WORDS = 4 ** (ORDER + 1)
CHAINS = ("codon 1", "codon 2", "codon 3", "5' UTR", "3' UTR")

# Pseudocounts that pull a context towards a shorter one, and a UTR's chain to the background.
_TO_SHORTER, _TO_BACKGROUND = 150, 300


def learn_content(loci: Sequence[Locus]) -> tuple[Floats, Floats]:
    """Each chain's log-odds of a hexamer's last letter; and the background's share of each word."""
    found: list[list[Rows]] = [[] for _ in range(len(CHAINS) + 1)]
    for locus in loci:
        gene, words = locus.gene, words_in(locus.codes, ORDER + 1)
        coding = words_in(np.concatenate([locus.codes[a:b] for a, b in gene.cds]), ORDER + 1)
        for place in range(3):
            found[place].append(coding[(place - ORDER) % 3 :: 3])
        words[locus.is_coding[ORDER:] | locus.is_coding[: len(words)]] = -1
        for own, spans in zip(found[3:], (*gene.utrs, [(0, len(words))]), strict=True):
            own += _inside(words, spans)
    counts = np.array(
        [np.bincount(np.concatenate([[-1], *own]) + 1, minlength=WORDS + 1)[1:] for own in found]
    )
    both_strands = counts[-1] + counts[-1][reversed_words(ORDER + 1)]
    background = _interpolated(both_strands)
    chains = [_interpolated(own) for own in counts[:3]]
    chains += [_smoothed(own, background, _TO_BACKGROUND) for own in counts[3:-1]]
    return np.log(np.array(chains) / background), (both_strands + 1) / (both_strands + 1).sum()


def _inside(words: Rows, spans: Iterable[Span]) -> list[Rows]:
    return [words[start : max(start, end - ORDER)] for start, end in spans]


def _smoothed(counts: Floats, prior: Floats, strength: float) -> Floats:
    by_context = counts.reshape(-1, 4) + strength * prior.reshape(-1, 4)
    return np.ravel(by_context / by_context.sum(axis=1, keepdims=True))


def _interpolated(counts: Floats) -> Floats:
    if len(counts) == 4:
        return _smoothed(counts, np.full(4, 0.25), 4)
    shorter = _interpolated(counts.reshape(4, -1).sum(axis=0))
    return _smoothed(counts, np.tile(shorter, 4), _TO_SHORTER)
