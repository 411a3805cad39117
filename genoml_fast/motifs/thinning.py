"""Keeping fewer hits: one strand of a site, one row per cluster, or one per sequence."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from genoml_fast._overlaps import group_hits
from genoml_fast.motifs.search import Search, Step, take
from genoml_fast.motifs.stretches import Hits
from genoml_fast.parallel import Progress
from genoml_fast.sequences.source import Batch

_NEEDED = frozenset(("sequence", "motif", "start", "end", "score"))


def thinned_steps(
    search: Search, batches: Iterable[Batch], wanted: frozenset[str], progress: Progress | None
) -> Iterator[Step]:
    """The search's steps, with the hits that its options keep."""
    best_only, merge = search.options.best_only, search.options.merge
    if best_only or merge:
        steps = search.steps(batches, wanted | _NEEDED, progress)
        return _grouped(steps, len(search.motifs), best_only)
    if search.strands == "best":
        return _better_strand(search.steps(batches, wanted | _NEEDED, progress))
    return search.steps(batches, wanted, progress)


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

    A group that the next step may change is *open*, and is grouped again with that step's hits.
    Finished groups wait until no open one comes before them.
    """
    still_open: Hits | None = None
    waiting: list[Hits] = []  # all in the sequence that the last step stopped in
    hits_seen = 0
    for step in steps:
        count = len(step.hits["score"])
        hits = {**step.hits, "order": np.arange(hits_seen, hits_seen + count)}
        hits_seen += count
        # In a new batch, the sequence that goes on has another index.
        resumed = step.text.sequence_at(step.begin)
        if still_open is not None:
            hits = _joined([_in_sequence(still_open, resumed), hits])
        hits = _group(hits, motif_count, whole_sequence)
        is_open = _may_change(hits, step, whole_sequence)
        still_open, finished = take(hits, is_open), take(hits, ~is_open)

        limit = still_open["order"].min(initial=hits_seen)
        if any(part["order"][0] < limit for part in waiting):
            finished = _joined([*(_in_sequence(part, resumed) for part in waiting), finished])
            finished, waiting = take(finished, finished["order"].argsort(kind="stable")), []
        ready = int(finished["order"].searchsorted(limit))
        if ready < len(finished["order"]):
            waiting.append(take(finished, slice(ready, None)))
        yield step._replace(hits=take(finished, slice(ready)))


def _joined(parts: list[Hits]) -> Hits:
    # Whether `minus` is there can differ between batches, but only if no caller wants it.
    shared = [name for name in parts[0] if all(name in part for part in parts)]
    return {name: np.concatenate([part[name] for part in parts]) for name in shared}


def _in_sequence(hits: Hits, index: int) -> Hits:
    return {**hits, "sequence": np.full_like(hits["sequence"], index)}


def _group(hits: Hits, motif_count: int, whole_sequence: bool) -> Hits:
    columns = hits["sequence"], hits["motif"], hits["start"], hits["end"], hits["score"]
    first, best, end = group_hits(*columns, motif_count, whole_sequence)
    if whole_sequence:
        return take(hits, np.sort(best))
    spans = {"start": hits["start"][first], "end": end, "order": hits["order"][first]}
    return {**take(hits, best), **spans}


def _may_change(hits: Hits, step: Step, whole_sequence: bool) -> NDArray[np.bool_]:
    current = step.text.sequence_at(step.end)  # past the last one, if the text is finished
    is_open: NDArray[np.bool_] = hits["sequence"] == current
    if is_open.any() and not whole_sequence:
        reached = step.batch.sequences.place(current)[1] + step.end - step.text.begin(current)
        is_open &= hits["end"] > reached
    return is_open
