"""Scores of windows that slide along sequences: as a table, a track or peaks."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_choice, check_number, warn
from genoml_fast.executors import Workers
from genoml_fast.io.columns import Column, Columns, Labels, row_count
from genoml_fast.io.files import FilePath, rereadable
from genoml_fast.io.layout import Field, TextLayout
from genoml_fast.io.regions import Regions, RegionsLike, read_regions
from genoml_fast.io.table_writer import TABLE_FORMATS, choose_format, write_table
from genoml_fast.io.track_writer import Headless, write_bigwig
from genoml_fast.kernels.inputs import LSGKM_LONGEST
from genoml_fast.parallel import Progress, read_ahead
from genoml_fast.sequences.alphabet import encoding_of, reverse_complement
from genoml_fast.sequences.collection import Sequences
from genoml_fast.sequences.source import SequencesLike, Source, resolve
from genoml_fast.svm.scorer import Integers, Scorer
from genoml_fast.svm.windows import Windows

SCAN_FORMATS = dict.fromkeys([*TABLE_FORMATS, "bedgraph", "bigwig", "bed", "narrowpeak"])
WIDEST_WINDOW = 100_000
WINDOWS_AT_ONCE = 1 << 17


@dataclass(frozen=True)
class Scan:
    model: Scorer
    window: int
    step: int
    strand: str | None  # None follows each region's strand
    threads: int
    workers: Workers | None = None

    @staticmethod
    def of(
        model: Scorer,
        window: int | None,
        step: int | None,
        strand: str | None,
        threads: int,
        executor: Executor | None = None,
    ) -> Scan:
        window = checked_window(model, window)
        if step is None:
            step = 1 if model.needs.one_length else max(1, window // 4)
        check_number("step", step, 1, 1e9, whole=True)
        if strand is not None:
            check_choice("strand", strand, "+" if model.needs.alphabet == "protein" else ("+", "-"))
        return Scan(model, window, int(step), strand, threads, Workers.of(executor))

    @property
    def settings(self) -> dict[str, object]:
        return {"window": self.window, "step": self.step} | (
            {"strand": self.strand} if self.strand else {}
        )

    def follows_strands(self, regions: Regions | None) -> bool:
        is_open = self.strand is None and not self.model.reads_both_strands
        return is_open and regions is not None and bool(regions.minus.any())

    def rows(
        self,
        sequences: SequencesLike,
        regions: RegionsLike | None,
        threshold: float | None,
        progress: Progress | None,
    ) -> Iterator[Columns]:
        """Windows or peaks. Where regions' strands are followed, a column says which."""
        given = None if regions is None else read_regions(regions)
        parts: list[tuple[Scan, Regions | None]] = [(self, given)]
        if given is not None and self.follows_strands(given):
            parts = [
                (replace(self, strand=own), given.take(given.minus == (own == "-"))) for own in "+-"
            ]
            parts = [(scan, own) for scan, own in parts if own]
        content: Any = resolve(sequences)
        is_path = not isinstance(content, Sequences)
        with (
            rereadable(content) if len(parts) > 1 and is_path else nullcontext(content)
        ) as readable:
            for scan, own in parts:
                with Source(readable, None if own is None else own.merged()) as source:
                    chunks = scan.windows(source, progress)
                    for chunk in chunks if threshold is None else scan.peaks(chunks, threshold):
                        if scan is not self:
                            chunk["strand"] = Column(np.full(row_count(chunk), scan.strand, "S1"))
                        yield chunk

    def windows(self, source: Source, progress: Progress | None) -> Iterator[Columns]:
        """At least one chunk of chrom, start, end and score."""
        placed = self._placed_windows(source)
        if self.workers is None:
            sums: Iterator[tuple[Windows, Floats]] = (
                (
                    own,
                    self.model.window_sums(
                        own.text, own.rows, own.offsets, self.window, self.threads
                    ),
                )
                for own in placed
            )
        else:
            blueprint = self.model.blueprint()
            sums = self.workers.map(
                (own, own.as_task(blueprint, self.window), ()) for own in placed
            )
        for own, scores in sums:
            scores = scores[::-1] if self.strand == "-" else scores
            yield own.columns | {"score": Column(scores + self.model.bias)}
            if progress:
                own.batch.reporter(progress)(own.share_done)

    def _placed_windows(self, source: Source) -> Iterator[Windows]:
        needs = self.model.needs
        encoding, seen, scored, last_scored = encoding_of(needs.alphabet), 0, 0, -1
        last_origin = None  # where the sequence began that the last batch left unfinished
        # Without a table, each window is scored from scratch, which is far slower.
        at_once = WINDOWS_AT_ONCE // (1 if self.model.is_linear_in_words else 32)
        stride = min(max(1, at_once) * self.step, 1 << 23)
        for batch in source.batches(self.window - 1, self.threads):
            sequences = batch.sequences
            starts = (
                np.zeros(len(sequences), np.int64) if sequences.starts is None else sequences.starts
            )
            origins = starts.copy()
            if last_origin is not None and len(origins):
                origins[0] = last_origin
            last_origin = origins[-1] if batch.repeated is not None else None

            letters, seen = sequences.letters, batch.first_row + len(sequences)
            text, chroms = _native.Text(letters), Labels(sequences.chroms or sequences.names)
            if needs.compatible:
                with sequences.checking(needs.alphabet):
                    _native.count_letters(text, encoding)
                text = _native.Text(letters := needs.read(letters, None))
            scored_text, lengths = text, text.lengths()
            if self.strand == "-":
                letters = needs.read(list(map(reverse_complement, sequences.letters)), None)
                scored_text = _native.Text(letters)
            firsts = (origins - starts) % self.step
            for begin in range(0, max(1, text.length), stride):
                with sequences.checking(needs.alphabet):
                    rows, offsets = _native.find_known_windows(
                        text, encoding, firsts, self.window, self.step, begin, begin + stride
                    )
                scored += int((np.diff(rows + batch.first_row, prepend=last_scored) > 0).sum())
                last_scored = int(rows[-1]) + batch.first_row if len(rows) else last_scored
                columns = {
                    "chrom": Column(rows.astype(np.uint32), chroms),
                    "start": Column(starts[rows] + offsets),
                    "end": Column(starts[rows] + offsets + self.window),
                }
                if self.strand == "-":
                    rows, offsets = rows[::-1], (lengths[rows] - offsets - self.window)[::-1]
                done = min(1, (begin + stride) / max(1, text.length))
                yield Windows(columns, batch, done, letters, scored_text, rows, offsets)
        if scored < seen:
            warn(
                f"{seen - scored:,} of {seen:,} sequences or regions got no score, as they hold no "
                f"window of {self.window} known letters"
            )

    def track(self, windows: Iterator[Columns]) -> Iterator[Columns]:
        """Each score on the central `step` bases of its window, so that none overlap."""
        width = min(self.step, self.window)
        for chunk in windows:
            starts = chunk["start"].values + (self.window - width) // 2
            yield chunk | {"start": Column(starts), "end": Column(starts + width)}

    def peaks(self, windows: Iterator[Columns], threshold: float) -> Iterator[Columns]:
        """Overlapping windows above the threshold, joined, with the best one's score and centre."""
        check_number("threshold", threshold)
        unfinished: tuple[str, int, int, float, int] | None = None
        for chunk in windows:
            (codes, labels), *numbers = chunk.values()
            assert labels is not None
            above = chunk["score"].values > threshold
            codes, names = codes[above], list(labels.values)
            starts, ends, scores = (column.values[above] for column in numbers)
            summits = starts + self.window // 2
            if not len(codes):
                continue
            if unfinished:
                if unfinished[0] == names[codes[0]] and unfinished[1] < starts[0]:
                    code = codes[0]
                else:
                    code, names = len(names), [*names, unfinished[0]]
                codes = np.r_[code, codes]
                own = zip(unfinished[1:], (starts, ends, scores, summits), strict=True)
                starts, ends, scores, summits = (np.r_[first, rest] for first, rest in own)
            begins_peak = np.r_[True, (codes[1:] != codes[:-1]) | (starts[1:] >= ends[:-1])]
            firsts = np.flatnonzero(begins_peak)
            best = np.lexsort((-scores, np.cumsum(begins_peak)))[firsts]
            joined = starts[firsts], np.maximum.reduceat(ends, firsts), scores[best], summits[best]
            yield _peak_columns(codes[firsts][:-1], names, *(values[:-1] for values in joined))
            unfinished = names[codes[-1]], *(values[-1] for values in joined)
        count = int(unfinished is not None)
        name, *last = unfinished or ("", 0, 0, 0.0, 0)
        yield _peak_columns(
            np.zeros(count, np.int64), [name], *(np.array([value])[:count] for value in last)
        )


def checked_window(model: Scorer, window: int | None) -> int:
    if window is None:
        return min(model.usual_length, WIDEST_WINDOW)
    widest = LSGKM_LONGEST if model.needs.compatible else WIDEST_WINDOW
    check_number("window", window, model.needs.word_length, widest, whole=True)
    if model.needs.one_length and window != model.usual_length:
        raise InputError(f"this model compares positions, so its window is {model.usual_length}")
    return int(window)


def write_scan(
    scan: Scan,
    sequences: SequencesLike,
    regions: RegionsLike | None,
    path: FilePath,
    format: str | None,
    threshold: float | None,
    progress: Progress | None,
) -> int:
    """A threshold, or the format BED, gives peaks instead of windows."""
    format = choose_format(path, format, SCAN_FORMATS)
    if format not in ("bedgraph", "bigwig"):
        layout = TABLE_FORMATS.get(format)
        if layout is None:
            layout, threshold = _NarrowPeak(scan.strand or "."), threshold or 0.0
        chunks = scan.rows(sequences, regions, threshold, progress)
        return write_table(chunks, path, layout, scan.settings, scan.threads)

    given = None if regions is None else read_regions(regions)
    if threshold is not None:
        raise InputError("a threshold gives peaks, which go to BED or a table, not to a track")
    if scan.follows_strands(given):
        raise InputError("a track has one strand, and so has this model; choose the strand, + or -")
    # Regions are sorted and joined, since a track has one value at a place.
    with Source(sequences, given and given.merged(), reread=format == "bigwig") as source:
        chunks = scan.track(scan.windows(source, progress))
        if format == "bedgraph":
            return write_table(chunks, path, Headless(), {}, scan.threads)
        # Ctrl-C cannot stop another thread, so only quick scoring goes there.
        chunks = read_ahead(chunks, scan.threads if scan.model.has_table else 1)
        return write_bigwig(chunks, source.genome_lengths(), path)


def _peak_columns(
    codes: Integers,
    names: list[str],
    starts: Integers,
    ends: Integers,
    scores: Floats,
    summits: Integers,
) -> Columns:
    return {
        "chrom": Column(codes.astype(np.uint32), Labels(names)),
        "start": Column(starts),
        "end": Column(ends),
        "score": Column(scores),
        "summit": Column(summits),
    }


@dataclass(frozen=True)
class _NarrowPeak(TextLayout):
    """ENCODE's BED for peaks: the score is its signal value, and it has no p- or q-value."""

    strand: str

    def fields(self, columns: Columns) -> list[Field]:
        offsets = Column(columns["summit"].values - columns["start"].values)
        return [
            Field(columns["chrom"]),
            Field(columns["start"]),
            Field(columns["end"], "\t.\t0\t"),
            Field(columns.get("strand") or Column(np.full(len(offsets.values), self.strand, "S1"))),
            Field(columns["score"], "\t-1\t-1\t"),
            Field(offsets, "\n"),
        ]
