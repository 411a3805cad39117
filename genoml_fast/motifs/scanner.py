"""Scanning sequences with motifs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from genoml_fast.io.columns import Columns, row_count, stack_frames, to_frame
from genoml_fast.io.files import FilePath
from genoml_fast.io.regions import RegionsLike
from genoml_fast.motifs.formats import MotifsLike
from genoml_fast.motifs.hits import hit_columns, stream_hits
from genoml_fast.motifs.matrices import matrix, matrix_columns
from genoml_fast.motifs.options import Keywords, Options
from genoml_fast.motifs.preparation import single_use, source_for
from genoml_fast.motifs.psfm import PSFM
from genoml_fast.motifs.search import Search
from genoml_fast.parallel import Progress
from genoml_fast.sequences.source import SequencesLike, Source

if TYPE_CHECKING:
    import polars as pl

_empty_frames: dict[tuple[str, ...], pl.DataFrame] = {}


class Scanner:
    """Motifs compiled once, for scanning often. Threads may share a scanner, and it can be pickled.

    Args:
        motifs: A motif file's path, a PSFM or a list of them.
        pvalue: Hits have at most this p-value. It is 1e-4 if no threshold is given.

    Keyword Args:
        bits: Instead of `pvalue`: hits score at least this many bits.
        fraction: Instead of `pvalue`: hits score at least this fraction of their motif's best.
        background: "uniform" (the default), "motif" (the motif file's), "fimo" (FIMO's default),
            letter frequencies, or a MEME background file.
        pseudocount: Sites drawn from the background that are added to each motif's own; 0.1.
        strands: "both" (the default for DNA), "best" (both, but one hit per window and motif), or
            "forward" (the default otherwise), which follows a region's strand.
        unknown: "skip" windows with an unknown letter (the default), or "average" over it.
        mask_lowercase: Treat lower-case letters as unknown.
        priors: `Priors`, whose log-odds are added to the scores.
        merge: Join each motif's overlapping hits into one row, with the best one's score.
        best_only: Keep only each motif's best hit in each sequence.
        qvalues: Add the column `qvalue`. This scans twice.
        matches: Add the column `match`, with the letters as read on the hit's strand.
        n_jobs: Threads; by default, the cores that the process may use.
        executor: An `Executor` or a Dask client to scan on. A pickled scanner has none.
    """

    def __init__(
        self, motifs: MotifsLike, pvalue: float | None = None, **options: Unpack[Keywords]
    ) -> None:
        self._compile(motifs, Options.of(pvalue, options))

    def _compile(self, motifs: MotifsLike, options: Options) -> None:
        self._search = Search(motifs, options)
        self._search.scanner(self._search.both_strands)

    def __getstate__(self) -> tuple[list[PSFM], Options]:
        return self._search.motifs, replace(self._search.options, executor=None)

    def __setstate__(self, state: tuple[list[PSFM], Options]) -> None:
        self._compile(*state)

    def __repr__(self) -> str:
        kind, threshold = self._search.options.threshold
        return f"<Scanner: {len(self.motifs)} motifs, {kind}={threshold:g}>"

    @property
    def motifs(self) -> list[PSFM]:
        """In the order of the columns of `count` and `best`."""
        return list(self._search.motifs)

    @property
    def settings(self) -> dict[str, Any]:
        """The threshold, background, pseudocount and other options that results depend on."""
        return dict(self._search.settings)

    @property
    def unreachable(self) -> dict[str, float]:
        """The ids of the motifs that cannot reach the threshold, with their smallest p-values."""
        return dict(self._search.unreachable)

    def scan(
        self,
        sequences: SequencesLike,
        regions: RegionsLike | None = None,
        *,
        progress: Progress | None = None,
    ) -> pl.DataFrame:
        """All hits, in the order of the input, then by start, motif and strand."""
        with source_for(self._search.options, sequences, regions) as source:
            return stack_frames(_hit_frames(self._search, source, progress))

    def iter_scan(
        self,
        sequences: SequencesLike,
        regions: RegionsLike | None = None,
        *,
        progress: Progress | None = None,
    ) -> Iterator[pl.DataFrame]:
        """The rows of `scan` as one or more tables, in bounded memory."""
        with source_for(self._search.options, sequences, regions) as source:
            yield from _hit_frames(self._search, source, progress)

    def write(
        self,
        sequences: SequencesLike,
        regions: RegionsLike | None = None,
        *,
        output: FilePath,
        format: str | None = None,
        progress: Progress | None = None,
    ) -> int:
        """Stream the hits to a file in a format of `write_hits`, and return their number."""
        with source_for(self._search.options, sequences, regions) as source:
            return stream_hits(self._search, source, output, format, progress)

    def count(
        self,
        sequences: SequencesLike,
        regions: RegionsLike | None = None,
        *,
        progress: Progress | None = None,
    ) -> NDArray[np.int32]:
        """Sequences x motifs: how many rows `scan` would give."""
        with source_for(self._search.options, sequences, regions) as source:
            return matrix(self._search, source, "count", progress)

    def best(
        self,
        sequences: SequencesLike,
        regions: RegionsLike | None = None,
        *,
        progress: Progress | None = None,
    ) -> NDArray[np.float32]:
        """Sequences x motifs: the best score, whatever the threshold; NaN if no window fits."""
        with source_for(self._search.options, sequences, regions) as source:
            return matrix(self._search, source, "best", progress)

    def table(
        self,
        sequences: SequencesLike,
        regions: RegionsLike | None = None,
        *,
        value: str = "count",
        progress: Progress | None = None,
    ) -> pl.DataFrame:
        """The "count", "presence" or "best" matrix with names: a column for each motif."""
        with source_for(self._search.options, sequences, regions) as source:
            return table_of(self._search, matrix_columns(self._search, source, value, progress))


def scan(
    motifs: MotifsLike,
    sequences: SequencesLike,
    pvalue: float | None = None,
    *,
    regions: RegionsLike | None = None,
    progress: Progress | None = None,
    **options: Unpack[Keywords],
) -> pl.DataFrame:
    """Find every hit of the motifs in the sequences, or in regions of them.

    Returns a table with chrom, start, end, motif, score, strand, pvalue and motif_name, and with
    regions also region. It takes the options of `Scanner`, and two more that need the sequences:
    `background="sequences"`, and `priors` as a track's path, with `expected_sites`.
    """
    with single_use(motifs, Options.of(pvalue, options), sequences, regions) as (search, source):
        return stack_frames(_hit_frames(search, source, progress))


def table_of(search: Search, chunks: Iterable[Columns]) -> pl.DataFrame:
    """One frame of all the chunks, with the search's settings."""
    return _with_settings(stack_frames(to_frame(c, search.threads) for c in chunks), search)


def _hit_frames(
    search: Search, source: Source, progress: Progress | None
) -> Iterator[pl.DataFrame]:
    found_any = False
    for columns in hit_columns(search, source, search.options.matches, progress):
        if row_count(columns):
            found_any = True
            yield _with_settings(to_frame(columns, search.threads), search)
    if not found_any:
        # A short sequence often has no hit, and a frame takes longer to make than it does to scan.
        if (names := tuple(columns)) not in _empty_frames:
            _empty_frames[names] = to_frame(columns)
        yield _with_settings(_empty_frames[names].clone(), search)


def _with_settings(frame: pl.DataFrame, search: Search) -> pl.DataFrame:
    vars(frame)["settings"] = dict(search.settings)
    return frame
