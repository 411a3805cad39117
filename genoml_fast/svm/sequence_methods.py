"""What an SVM with a string kernel and one score can do beyond predicting."""

from __future__ import annotations

from typing import TYPE_CHECKING

from genoml_fast.io.columns import to_frame
from genoml_fast.io.files import FilePath
from genoml_fast.parallel import thread_count
from genoml_fast.sequences.source import SequencesLike, read_sequences
from genoml_fast.svm import attributions, lsgkm
from genoml_fast.svm.attributions import Attributions
from genoml_fast.svm.kmers import kmer_columns
from genoml_fast.svm.machine import Machine
from genoml_fast.svm.scoring_methods import ScoringMethods
from genoml_fast.svm.sequence_model import SequenceModel

if TYPE_CHECKING:
    import polars as pl


class SequenceMethods(ScoringMethods):
    n_jobs: int | None
    _machine: Machine

    def _fitted(self) -> Machine:
        return self._machine

    def _model_and_threads(self) -> tuple[SequenceModel, int]:
        return self._fitted().sequence_model, thread_count(self.n_jobs)

    def explain(self, sequences: SequencesLike, method: str = "gkmexplain") -> Attributions:
        """The importance and hypothetical importance of each letter at each position.

        The method "mutagenesis" takes any kernel: a letter's score less that of the average letter.
        """
        model, threads = self._model_and_threads()
        read = read_sequences(sequences)
        text = attributions.checked_text(model, read, threads)
        return attributions.explain(model, read.names, text, method, threads)

    def kmer_weights(self, top: int | None = None, *, length: int | None = None) -> pl.DataFrame:
        """Each k-mer's score as a sequence of its own, which is its deltaSVM weight, highest first.

        A weighted-degree model gives the weights of words of `length` letters at each position.
        """
        model, threads = self._model_and_threads()
        return to_frame(kmer_columns(model, top, length, threads), threads)

    def write_lsgkm(self, path: FilePath) -> None:
        """Write a model with a `GappedKmer` kernel as a file that LS-GKM reads."""
        lsgkm.write_machine(self._fitted(), path)
