"""A trained network's scores, in the form that scans, variants and mutagenesis take."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.errors import warn
from genoml_fast.executors import Blueprint
from genoml_fast.kernels.inputs import Needs, looks_like_dna
from genoml_fast.neural.backend import using_threads
from genoml_fast.neural.network import Network
from genoml_fast.sequences.source import SequencesLike, read_sequences
from genoml_fast.svm import attributions
from genoml_fast.svm.attributions import Attributions
from genoml_fast.svm.scorer import Integers, Scorer
from genoml_fast.svm.scoring_methods import ScoringMethods


@dataclass(eq=False)
class NetworkScorer(Scorer):
    """Outputs are scaled and shifted to the targets' units. `column` keeps only one of them."""

    network: Network
    median_length: int
    has_exclusive_classes: bool
    scales: Floats
    shifts: Floats
    column: int | None = None

    def __post_init__(self) -> None:
        self.needs = Needs(self.network.architecture.alphabet)
        self.reads_both_strands = self.network.architecture.both_strands

    @property
    def usual_length(self) -> int:
        return self.median_length

    def sums(self, text: _native.Text, threads: int) -> Floats:
        with using_threads(threads):
            scores: Floats = self.network.outputs(text).numpy() * self.scales + self.shifts
        columns = range(scores.shape[1]) if self.column is None else [self.column]
        if self.has_exclusive_classes:
            return np.column_stack([_log_odds(scores, column) for column in columns])
        return scores[:, columns]

    def window_sums(
        self, text: _native.Text, sequences: Integers, offsets: Integers, width: int, threads: int
    ) -> Floats:
        # A, C, G and T are amino acids too, so nothing else stops a scan of a genome.
        if self.needs.alphabet == "protein":
            windows = text.windows(sequences, offsets, width).letters()
            if looks_like_dna(b"".join(windows)):
                warn("the scanned sequences look like DNA, but the model is for protein")
        return super().window_sums(text, sequences, offsets, width, threads)

    def blueprint(self) -> Blueprint[Scorer]:
        return Blueprint(replace, self)


class NetworkMethods(ScoringMethods):
    def explain(self, sequences: SequencesLike) -> Attributions:
        """Each letter's score less that of the average letter at its position, by mutagenesis."""
        model, threads = self._model_and_threads()
        read = read_sequences(sequences)
        text = attributions.checked_text(model, read, threads)
        values = attributions.centred(model.mutagenesis(text, threads))
        return attributions.attributions_of(read.names, text, model.needs.alphabet, values)


class Output(NetworkMethods):
    """One output of a network, for scans, variants and mutagenesis."""

    def __init__(self, scorer: NetworkScorer, column: int, threads: int) -> None:
        self._scorer, self._threads = replace(scorer, column=column), threads

    def _model_and_threads(self) -> tuple[Scorer, int]:
        return self._scorer, self._threads


def _log_odds(logits: Floats, column: int) -> Floats:
    """Of one class against the rest. Its logit alone could rise as its probability falls."""
    odds: Floats = logits[:, column] - logsumexp(np.delete(logits, column, axis=1), axis=1)
    return odds
