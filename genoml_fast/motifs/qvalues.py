"""Benjamini-Hochberg q-values from a count of hits per score, so that no hit need be stored."""

import numpy as np
from numpy.typing import NDArray

from genoml_fast.motifs.search import Search
from genoml_fast.parallel import Progress
from genoml_fast.sequences.source import Source


def qvalues_by_level(
    search: Search, source: Source, progress: Progress | None
) -> NDArray[np.float64]:
    """Scan once. Each motif is a family of tests: its usable windows times the strands read."""
    pvalues, level_counts = search.library.level_pvalues(), search.library.level_counts()
    hits = np.zeros(len(pvalues), np.int64)
    tests = np.zeros(len(level_counts), np.int64)
    for step in search.steps(search.batches(source), frozenset(["level"]), progress):
        np.add.at(hits, step.hits["level"], 1)
        tests += search.library.count_windows(step.text, step.begin, step.end, search.threads)
    tests *= 2 if search.both_strands else 1

    qvalues = np.empty_like(pvalues)
    for end, count, family in zip(level_counts.cumsum(), level_counts, tests, strict=True):
        levels = slice(end - count, end)  # from the best score down
        ranks = np.maximum(hits[levels].cumsum(), 1)
        rates = np.where(hits[levels] > 0, pvalues[levels] * family / ranks, 1)
        qvalues[levels] = np.minimum.accumulate(np.minimum(rates, 1)[::-1])[::-1]
    return qvalues
