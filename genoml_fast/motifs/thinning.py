"""Keeping fewer hits: one strand of a site, one row per cluster, or one per sequence."""

from collections.abc import Iterator

import numpy as np

from genoml_fast._overlaps import group_hits
from genoml_fast.motifs.search import Hits, Search, Step, take
from genoml_fast.parallel import Progress
from genoml_fast.sequences.source import Source

_NEEDED = frozenset(("sequence", "motif", "start", "end", "score"))


def thinned_steps(
    search: Search, source: Source, wanted: frozenset[str], progress: Progress | None
) -> Iterator[Step]:
    """The search's steps, with the hits that its options keep."""
    best_only, merge = search.options.best_only, search.options.merge
    if best_only or merge:
        steps = search.steps(source, wanted | _NEEDED, progress)
        return _grouped(steps, len(search.motifs), best_only)
    if search.strands == "best":
        return _better_strand(search.steps(source, wanted | _NEEDED, progress))
    return search.steps(source, wanted, progress)


def _better_strand(steps: Iterator[Step]) -> Iterator[Step]:
    """Where a motif hits both strands of a window, keep the higher score, and plus in a tie."""
    for step in steps:
        hits = step.hits
        is_pair = np.logical_and.reduce(
            [hits[name][1:] == hits[name][:-1] for name in ("sequence", "start", "motif")]
        )
        plus = np.flatnonzero(is_pair)
        kept = np.ones(len(hits["score"]), bool)
        kept[plus + (hits["score"][plus] >= hits["score"][plus + 1])] = False
        yield step._replace(hits=take(hits, kept))


def _grouped(steps: Iterator[Step], motif_count: int, whole_sequence: bool) -> Iterator[Step]:
    """Merge each motif's overlapping hits, or keep its best hit in each sequence.

    Rows that a later step could still change are held back and grouped again with that step's.
    """
    held: Hits | None = None
    for step in steps:
        hits = step.hits
        if held is not None:
            if step.begin == 0:  # a new batch, which begins with the sequence that was left open
                held["sequence"] = np.zeros_like(held["sequence"])
            hits = {name: np.concatenate([held[name], hits[name]]) for name in hits}
        hits = _group(hits, motif_count, whole_sequence)
        final = _count_final(hits, step, whole_sequence)
        held = take(hits, slice(final, None))
        yield step._replace(hits=take(hits, slice(final)))


def _group(hits: Hits, motif_count: int, whole_sequence: bool) -> Hits:
    columns = hits["sequence"], hits["motif"], hits["start"], hits["end"], hits["score"]
    first, best, end = group_hits(*columns, motif_count, whole_sequence)
    if whole_sequence:
        return take(hits, np.sort(best))
    return {**take(hits, best), "start": hits["start"][first], "end": end}


def _count_final(hits: Hits, step: Step, whole_sequence: bool) -> int:
    if step.end == step.text.length:
        return len(hits["end"])
    current = step.text.sequence_at(step.end)
    is_open = hits["sequence"] == current
    if not whole_sequence:
        reached = step.batch.sequences.place(current)[1] + step.end - step.text.begin(current)
        is_open &= hits["end"] > reached
    return int(is_open.argmax()) if is_open.any() else len(is_open)
