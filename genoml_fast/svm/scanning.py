"""Scores of windows that slide along sequences: as a table, a track or peaks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from genoml_fast import _native
from genoml_fast.errors import InputError, check_choice, check_number, warn
from genoml_fast.io.columns import Column, Columns, Labels
from genoml_fast.io.files import FilePath
from genoml_fast.io.layout import Field, TextLayout
from genoml_fast.io.regions import RegionsLike, read_regions
from genoml_fast.io.table_writer import TABLE_FORMATS, choose_format, write_table
from genoml_fast.io.track_writer import Headless, write_bigwig
from genoml_fast.kernels.base import Floats
from genoml_fast.kernels.words import LSGKM_LONGEST
from genoml_fast.parallel import Progress, read_ahead
from genoml_fast.sequences.alphabet import encoding_of, reverse_complement
from genoml_fast.sequences.source import SequencesLike, Source
from genoml_fast.svm.sequence_model import Integers, SequenceModel

SCAN_FORMATS = dict.fromkeys([*TABLE_FORMATS, "bedgraph", "bigwig", "bed"])
WIDEST_WINDOW = 100_000
WINDOWS_AT_ONCE = 1 << 17


@dataclass(frozen=True)
class Scan:
    model: SequenceModel
    window: int
    step: int
    strand: str
    threads: int

    @staticmethod
    def of(
        model: SequenceModel, window: int | None, step: int | None, strand: str, threads: int
    ) -> Scan:
        window = checked_window(model, window)
        if step is None:
            step = 1 if model.needs.one_length else max(1, window // 4)
        check_number("step", step, 1, 1e9, whole=True)
        check_choice("strand", strand, "+" if model.needs.alphabet == "protein" else ("+", "-"))
        return Scan(model, window, int(step), strand, threads)

    @property
    def settings(self) -> dict[str, object]:
        return {"window": self.window, "step": self.step, "strand": self.strand}

    def windows(self, source: Source, progress: Progress | None) -> Iterator[Columns]:
        """At least one chunk of chrom, start, end and score."""
        encoding, found = encoding_of(self.model.needs.alphabet), 0
        last_origin = None  # where the sequence began that the last batch left unfinished
        for batch in source.batches(self.window - 1, self.threads):
            sequences = batch.sequences
            starts = (
                np.zeros(len(sequences), np.int64) if sequences.starts is None else sequences.starts
            )
            origins = starts.copy()
            if last_origin is not None and len(origins):
                origins[0] = last_origin
            last_origin = origins[-1] if batch.repeated is not None else None

            text, chroms = (
                _native.Text(sequences.letters),
                Labels(sequences.chroms or sequences.names),
            )
            other = None
            if self.strand == "-":
                other = _native.Text(list(map(reverse_complement, sequences.letters)))
            report = batch.reporter(progress) if progress else None
            firsts, stride = (
                (origins - starts) % self.step,
                min(WINDOWS_AT_ONCE * self.step, 1 << 23),
            )
            for begin in range(0, max(1, text.length), stride):
                with sequences.checking(self.model.needs.alphabet):
                    rows, offsets = _native.find_known_windows(
                        text, encoding, firsts, self.window, self.step, begin, begin + stride
                    )
                found += len(rows)
                yield {
                    "chrom": Column(rows.astype(np.uint32), chroms),
                    "start": Column(starts[rows] + offsets),
                    "end": Column(starts[rows] + offsets + self.window),
                    "score": Column(self._scores(text, other, rows, offsets)),
                }
                if report:
                    report(min(1, (begin + stride) / max(1, text.length)))
        if not found:
            warn(f"no sequence or region holds a window of {self.window} known letters")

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

    def _scores(
        self, text: _native.Text, other: _native.Text | None, rows: Integers, offsets: Integers
    ) -> Floats:
        if other is None:
            sums = self.model.window_sums(text, rows, offsets, self.window, self.threads)
        else:
            mirrored = (text.lengths()[rows] - offsets - self.window)[::-1]
            sums = self.model.window_sums(other, rows[::-1], mirrored, self.window, self.threads)[
                ::-1
            ]
        return sums + self.model.bias


def checked_window(model: SequenceModel, window: int | None) -> int:
    if window is None:
        return min(model.usual_length, WIDEST_WINDOW)
    widest = LSGKM_LONGEST if model.needs.rewrite else WIDEST_WINDOW
    check_number("window", window, model.needs.word_length, widest, whole=True)
    if model.needs.one_length and window != model.usual_length:
        raise InputError(f"this model compares positions, so its window is {model.usual_length}")
    return int(window)


def open_source(
    sequences: SequencesLike, regions: RegionsLike | None, reread: bool = False
) -> Source:
    """Regions are sorted and joined, since a track has one value at a place."""
    return Source(
        sequences, None if regions is None else read_regions(regions).merged(), reread=reread
    )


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
    if format in ("bedgraph", "bigwig") and threshold is not None:
        raise InputError("a threshold gives peaks, which go to BED or a table, not to a track")
    with open_source(sequences, regions, reread=format == "bigwig") as source:
        chunks = scan.windows(source, progress)
        if format == "bigwig":
            lengths = source.genome_lengths()
            return write_bigwig(read_ahead(scan.track(chunks), scan.threads), lengths, path)
        if format == "bedgraph":
            return write_table(scan.track(chunks), path, Headless(), {}, scan.threads)
        if format == "bed" or threshold is not None:
            chunks = scan.peaks(chunks, threshold or 0.0)
        layout = TABLE_FORMATS.get(format) or _NarrowPeak(
            scan.strand if scan.strand == "-" else "."
        )
        return write_table(chunks, path, layout, scan.settings, scan.threads)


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
            Field(columns["end"], f"\t.\t0\t{self.strand}\t"),
            Field(columns["score"], "\t-1\t-1\t"),
            Field(offsets, "\n"),
        ]
