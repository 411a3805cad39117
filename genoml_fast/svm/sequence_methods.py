"""What an SVM with a string kernel and one score can do beyond predicting."""

from __future__ import annotations

from concurrent.futures import Executor
from typing import TYPE_CHECKING

from genoml_fast.arrays import Floats
from genoml_fast.io.columns import stack_frames, to_frame
from genoml_fast.io.files import FilePath
from genoml_fast.io.regions import RegionsLike
from genoml_fast.parallel import Progress, thread_count
from genoml_fast.sequences.source import SequencesLike, read_sequences
from genoml_fast.svm import attributions, lsgkm
from genoml_fast.svm.attributions import Attributions
from genoml_fast.svm.kmers import kmer_columns
from genoml_fast.svm.machine import Machine
from genoml_fast.svm.scanning import Scan, write_scan
from genoml_fast.svm.sequence_model import SequenceModel
from genoml_fast.svm.variants import effect_columns, model_effects

if TYPE_CHECKING:
    import polars as pl


class SequenceMethods:
    n_jobs: int | None
    _machine: Machine

    def _fitted(self) -> Machine:
        return self._machine

    def _model_and_threads(self) -> tuple[SequenceModel, int]:
        return self._fitted().sequence_model, thread_count(self.n_jobs)

    def scan(
        self,
        sequences: SequencesLike,
        *,
        window: int | None = None,
        step: int | None = None,
        threshold: float | None = None,
        strand: str | None = None,
        regions: RegionsLike | None = None,
        progress: Progress | None = None,
        executor: Executor | None = None,
    ) -> pl.DataFrame:
        """Score a window at every step: chrom, start, end and score.

        The window defaults to the support vectors' median length, and the step to a quarter of it
        (1 for a weighted-degree kernel). Windows with an unknown letter are left out. With
        `threshold`, overlapping windows above it are joined into peaks, which have the best
        window's score and, as summit, its centre. With an `executor`, its workers do the scoring.
        """
        model, threads = self._model_and_threads()
        scan = Scan.of(model, window, step, strand, threads, executor)
        chunks = scan.rows(sequences, regions, threshold, progress)
        return stack_frames(to_frame(chunk, threads) for chunk in chunks)

    def write_scan(
        self,
        sequences: SequencesLike,
        path: FilePath,
        *,
        format: str | None = None,
        window: int | None = None,
        step: int | None = None,
        threshold: float | None = None,
        strand: str | None = None,
        regions: RegionsLike | None = None,
        progress: Progress | None = None,
        executor: Executor | None = None,
    ) -> int:
        """Stream `scan` to bigWig, bedGraph, BED peaks or a table. Returns the number of rows."""
        model, threads = self._model_and_threads()
        scan = Scan.of(model, window, step, strand, threads, executor)
        return write_scan(scan, sequences, regions, path, format, threshold, progress)

    def variants(
        self,
        genome: SequencesLike,
        vcf: FilePath,
        *,
        window: int | None = None,
        background: FilePath | None = None,
        skip_mismatches: bool = False,
    ) -> pl.DataFrame:
        """Score each alternative allele.

        After chrom, start, end, id, ref and alt come ref_score and alt_score (of a window centred
        on the variant), their difference, and for k-mer kernels delta_svm. With a VCF of
        `background` variants, difference_quantile and delta_svm_quantile give the share of those
        whose effect is no larger in size.
        """
        model, threads = self._model_and_threads()
        effects = model_effects(model, window, threads)
        chunks = effect_columns(effects, genome, vcf, background, skip_mismatches)
        return stack_frames(map(to_frame, chunks))

    def explain(self, sequences: SequencesLike, method: str = "gkmexplain") -> Attributions:
        """The importance and hypothetical importance of each letter at each position.

        The method "mutagenesis" takes any kernel: a letter's score less that of the average letter.
        """
        model, threads = self._model_and_threads()
        read = read_sequences(sequences)
        text = attributions.checked_text(model, read, threads)
        return attributions.explain(model, read.names, text, method, threads)

    def mutagenesis(self, sequences: SequencesLike) -> Floats:
        """The change of the score for every substitution, as sequences x letters x positions."""
        model, threads = self._model_and_threads()
        text = attributions.checked_text(model, read_sequences(sequences), threads)
        return model.mutagenesis(text, threads)

    def kmer_weights(self, top: int | None = None, *, length: int | None = None) -> pl.DataFrame:
        """Each k-mer's score as a sequence of its own, which is its deltaSVM weight, highest first.

        A weighted-degree model gives the weights of words of `length` letters at each position.
        """
        model, threads = self._model_and_threads()
        return to_frame(kmer_columns(model, top, length, threads), threads)

    def write_lsgkm(self, path: FilePath) -> None:
        """Write a model with a `GappedKmer` kernel as a file that LS-GKM reads."""
        lsgkm.write_machine(self._fitted(), path)
