"""The learned parts of a gene model, weighed against each other and laid out for the core."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.genes.codons import GeneticCode, number_of, reversed_words
from genoml_fast.genes.lengths import IMPOSSIBLE

WORD = 4
# The letters before and after each kind of boundary, in the order of a gene.
WINDOWS = {
    "transcript start": (40, 20),
    "start": (20, 9),
    "donor": (6, 14),
    "acceptor": (40, 5),
    "stop": (9, 12),
    "transcript end": (45, 15),
}


class Signal(NamedTuple):
    cores: Floats  # log-odds by the hexamer around the boundary
    weights: Floats  # and by the 4-mer at each position
    before: int


class Balance(NamedTuple):
    """The parts' log-odds are not independent evidence, so each has a weight or an offset.

    benchmarks/tune_genes.py chose these by cross-validation.
    """

    coding: float = 0.44
    lengths: float = 1.0
    donor: float = 0.88
    acceptor: float = 1.12
    start: float = 1.3
    stop: float = 0.5
    per_intron: float = 0.0
    per_gene: float = -6.5
    per_coding_letter: float = 0.009
    # The rest was set by judgement.
    utr: float = 0.25
    transcript_end: float = 1.3
    per_transcript_end: float = 1.6
    least_site: float = -5.0  # below this log-odds a site is not tried
    cut: float = 8.0  # the cost of a gene that the end of its sequence cuts short


@dataclass(eq=False)
class Parts:
    """All from 5' to 3'."""

    content: Floats  # chains x hexamers
    exons: Floats
    introns: Floats
    signals: dict[str, Signal]

    def decoder(self, code: GeneticCode, balance: Balance) -> _native.GeneDecoder:
        return _native.GeneDecoder(*(self._strand(code, balance, own) for own in (False, True)))

    def _strand(
        self, code: GeneticCode, balance: Balance, is_reverse: bool
    ) -> _native.StrandGrammar:
        signals = [self._signal(kind, balance, is_reverse) for kind in WINDOWS]
        exons, introns = self.exons.copy(), self.introns.copy()
        for own in (exons, introns):
            own[..., :-1] = np.where(
                own[..., :-1] > IMPOSSIBLE / 2, balance.lengths * own[..., :-1], -np.inf
            )
        stops = np.array(list(map(number_of, code.stops)))
        if is_reverse:
            signals, exons, stops = (
                signals[::-1],
                exons[::-1].swapaxes(1, 2),
                reversed_words(3)[stops],
            )
        mask = sum(1 << stop for stop in stops.tolist())
        return _native.StrandGrammar(
            signals, exons, introns, self._tracks(balance, is_reverse), is_reverse, mask
        )

    def _signal(self, kind: str, balance: Balance, is_reverse: bool) -> _native.GeneSignal | None:
        if kind not in self.signals:
            return None
        cores, weights, before = self.signals[kind]
        weight, offset = {
            "start": (balance.start, balance.per_gene),
            "donor": (balance.donor, balance.per_intron),
            "acceptor": (balance.acceptor, 0),
            "stop": (balance.stop, 0),
        }.get(kind, (balance.transcript_end, balance.per_transcript_end))
        cores = np.where(cores > IMPOSSIBLE / 2, weight * cores + offset, -np.inf)
        if is_reverse:
            cores, weights = cores[reversed_words(6)], weights[::-1, reversed_words(WORD)]
            before = len(weights) + WORD - 1 - before
        least = weight * balance.least_site + offset
        return _native.GeneSignal(cores, weight * weights, -before, least)

    def _tracks(self, balance: Balance, is_reverse: bool) -> Floats:
        """Position modulo 3 x hexamer x (left UTR, the three frames, right UTR)."""
        chains = self.content[:, reversed_words(6)] if is_reverse else self.content
        coding = balance.coding * chains[:3] + balance.per_coding_letter
        five, three = balance.utr * chains[3:]
        left, right = (three, five) if is_reverse else (five, three)
        coding = coding[::-1] if is_reverse else coding
        rows = [[left, *coding[(phase - np.arange(3)) % 3], right] for phase in range(3)]
        return np.array(rows).swapaxes(1, 2)
