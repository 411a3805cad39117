"""What any model with one score for a sequence can do: scans, variants and mutagenesis."""

from __future__ import annotations

from concurrent.futures import Executor
from typing import TYPE_CHECKING

from genoml_fast.arrays import Floats
from genoml_fast.io.columns import stack_frames, to_frame
from genoml_fast.io.files import FilePath
from genoml_fast.io.regions import RegionsLike
from genoml_fast.parallel import Progress
from genoml_fast.sequences.source import SequencesLike, read_sequences
from genoml_fast.svm import attributions
from genoml_fast.svm.scanning import Scan, write_scan
from genoml_fast.svm.scorer import Scorer
from genoml_fast.svm.variants import effect_columns, model_effects

if TYPE_CHECKING:
    import polars as pl


class ScoringMethods:
    def _model_and_threads(self) -> tuple[Scorer, int]:
        raise NotImplementedError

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

        The window defaults to the median length of the support vectors, or of a network's training
        sequences, and the step to a quarter of it (1 for a weighted-degree kernel). Windows with
        an unknown letter are left out. With `threshold`, overlapping windows above it are joined
        into peaks, which have the best window's score and, as summit, its centre. With an
        `executor`, its workers do the scoring.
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

    def mutagenesis(self, sequences: SequencesLike) -> Floats:
        """The change of the score for every substitution, as sequences x letters x positions."""
        model, threads = self._model_and_threads()
        text = attributions.checked_text(model, read_sequences(sequences), threads)
        return model.mutagenesis(text, threads)
