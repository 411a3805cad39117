"""Scanning one stretch of a batch's text, and the tasks that workers run for a search."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.executors import Blueprint
from genoml_fast.sequences.collection import Sequences

Hits = dict[str, NDArray[Any]]
"""Some of the core's columns: sequence, start, end, motif, minus, score, pvalue, level, match."""

Compile = Callable[[], _native.Library]


class Stretch(NamedTuple):
    """The windows that start in [begin, end) of the sequences' text."""

    sequences: Sequences
    alphabet: str
    begin: int
    end: int
    priors: NDArray[np.float64] | None
    columns: frozenset[str]
    most_hits: int

    def scan(
        self, scanner: _native.Scanner, text: _native.Text, threads: int
    ) -> Iterator[tuple[int, Hits]]:
        """At least once: the position reached, and a bounded number of hits before it."""
        sequences, alphabet, begin, end, priors, columns, most_hits = self
        reached = begin
        while True:
            limits = None if priors is None else priors[reached - begin :], sequences.starts
            with sequences.checking(alphabet):
                reached, hits = scanner.scan(
                    text, reached, end, *limits, most_hits, columns, threads
                )
            yield reached, hits
            if reached >= end:
                return

    def as_task(
        self, scanner: Blueprint[_native.Scanner], text: _native.Text, overlap: int
    ) -> Callable[[], list[tuple[int, Hits]]]:
        """`scan` as a function that holds only the letters it needs."""
        first, last = (text.sequence_at(at) for at in (self.begin, max(self.begin, self.end - 1)))
        part = self.sequences.take(slice(first, last + 1))
        offsets, ends = np.zeros(len(part), np.int64), part.lengths
        offsets[:1] = self.begin - text.begin(first)
        ends[-1:] = np.minimum(ends[-1:], self.end - text.begin(last) + overlap)
        own = self._replace(
            sequences=part.cut(offsets, ends - offsets), begin=0, end=self.end - self.begin
        )
        return partial(_scan_excerpt, own, scanner, first, self.begin)


def _scan_excerpt(
    stretch: Stretch, scanner: Blueprint[_native.Scanner], first_sequence: int, first_position: int
) -> list[tuple[int, Hits]]:
    steps = list(stretch.scan(scanner.built(), _native.Text(stretch.sequences.letters), 1))
    for _, hits in steps:
        if "sequence" in hits:
            hits["sequence"] += first_sequence
    return [(first_position + reached, hits) for reached, hits in steps]


def build_scanner(compile: Compile, both_strands: bool) -> _native.Scanner:
    return _native.Scanner(compile(), both_strands, math.inf, 1)


def build_scorer(compile: Compile, both_strands: bool) -> _native.BestScorer:
    return _native.BestScorer(compile(), both_strands, 1)


def best_scores(
    scorer: Blueprint[_native.BestScorer],
    sequences: Sequences,
    alphabet: str,
    minus: NDArray[np.bool_] | None,
) -> NDArray[np.float32]:
    with sequences.checking(alphabet):
        return scorer.built().score(_native.Text(sequences.letters), minus, None, 1)
