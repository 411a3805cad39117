"""A table of predictions for a stream of sequences."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from genoml_fast.arrays import Floats
from genoml_fast.errors import warn
from genoml_fast.io.columns import Column, Columns, Labels, text_column
from genoml_fast.sequences.collection import Sequences
from genoml_fast.sequences.source import Source
from genoml_fast.svm.calibration import class_probabilities
from genoml_fast.svm.examples import SequenceExamples
from genoml_fast.svm.machine import Machine


def prediction_columns(
    machine: Machine, source: Source, skip_short: bool, threads: int
) -> Iterator[Columns]:
    """name, and score or with several classes class; then any probabilities."""
    assert isinstance(machine.support, SequenceExamples)
    skipped = 0
    with machine.support.checker(threads) as checker:
        for batch in source.whole_batches(threads):
            if skip_short and not (usable := checker.usable(batch)).all():
                skipped += int(np.count_nonzero(~usable))
                kept = (
                    list(compress(own, usable)) for own in (batch.stranded_letters(), batch.names)
                )
                batch = Sequences(*kept)  # type: ignore[arg-type]
            scores = machine.scores(checker.text_of(batch), threads)
            yield {"name": text_column(batch.names), **_outcomes(machine, scores)}
    if skipped:
        warn(f"left out {skipped:,} sequences with no usable word")


def _outcomes(machine: Machine, scores: Floats) -> Columns:
    names = [] if machine.classes is None else list(map(str, machine.classes))
    if len(names) > 2:
        columns = {"class": Column(machine.winners(scores).astype(np.uint32), Labels(names))}
    else:
        columns = {"score": Column(scores[:, 0].copy())}
    if machine.sigmoids is not None:
        probabilities = class_probabilities(scores, machine.sigmoids, len(names)).T.copy()
        headings = [f"probability_{name}" for name in names] if len(names) > 2 else ["probability"]
        columns |= zip(headings, map(Column, probabilities[-len(headings) :]), strict=True)
    return columns
