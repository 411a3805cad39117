"""From files of reads, peaks or signal to values in bins."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from genoml_fast.errors import InputError, quoted, warn
from genoml_fast.io.bam import BAM_MAGIC, open_bam
from genoml_fast.io.files import FilePath, format_error, open_input
from genoml_fast.io.reads import read_bam_points, read_bed_points
from genoml_fast.io.regions import read_regions
from genoml_fast.io.rows import MOST_TITLE_LINES, may_be_heading, parse_coordinate, read_rows
from genoml_fast.io.tracks import BIGWIG_MAGIC, open_track
from genoml_fast.io.two_bit import is_two_bit
from genoml_fast.segmentation.binarization import Counts
from genoml_fast.segmentation.sample_table import Source
from genoml_fast.segmentation.tracks import bins_touched, check_names, spans_by_chromosome
from genoml_fast.sequences.genome import open_genome

Sizes = FilePath | Mapping[str, int]

_BASES_AT_ONCE = 1 << 22
_UNLISTED = (0, 0, 2**62)  # the first bin, bins and length of a chromosome that has no bins
_MOST_OUTSIDE = 0.01  # as a share of a file's reads or peaks


def read_sizes(sizes: Sizes) -> dict[str, int]:
    """From chrom.sizes, .fai, FASTA, 2bit, BAM or bigWig."""
    if isinstance(sizes, Mapping):
        return {str(name): int(length) for name, length in sizes.items()}
    with open_input(sizes) as file:
        beginning = file.stream.read(64)
    if beginning.startswith(BAM_MAGIC):
        with open_bam(sizes) as (in_header, _):
            return in_header
    if beginning[:4] in BIGWIG_MAGIC:
        return dict(open_track(sizes).chroms)  # type: ignore[arg-type]
    if is_two_bit(sizes) or beginning.lstrip(b"\xef\xbb\xbf \r\n").startswith(b">"):
        with open_genome(sizes, ()) as genome:
            return genome.lengths
    lengths: dict[str, int] = {}
    for number, fields in read_rows(sizes):
        name, *rest = fields
        is_title = (
            not lengths and number <= MOST_TITLE_LINES and may_be_heading(fields, slice(1, 2))
        )
        if name.startswith("#") or is_title:
            continue
        try:
            # A BED file of whole chromosomes has its 0 first.
            length = parse_coordinate(
                (rest[1:] if rest[:1] == ["0"] and rest[1:] else rest or [""])[0]
            )
            if lengths.setdefault(name, length) != length:
                raise ValueError(f"{quoted(name)} has two lengths")
        except ValueError as error:
            raise format_error(sizes, str(error), number) from None
    if not lengths:
        raise format_error(sizes, "expected rows of a chromosome and its length, but found none")
    return lengths


class Bins:
    """The whole bins of a genome. What is left at the end of a chromosome is dropped."""

    def __init__(self, lengths: Mapping[str, int], size: int) -> None:
        self.lengths, self.size = lengths, size
        self.counts = {chrom: own // size for chrom, own in lengths.items() if own >= size}
        if not self.counts:
            raise InputError(f"no chromosome is as long as a bin of {size}")
        self._ends = np.cumsum(list(self.counts.values()))
        self._places = {
            chrom: (end - count, count, lengths[chrom])
            for (chrom, count), end in zip(self.counts.items(), self._ends.tolist(), strict=True)
        }

    def count_reads(self, sources: Iterable[Source], shift: int) -> Counts:
        """For the chromosomes that the files have a read on."""
        spare = int(self._ends[-1])  # takes the reads that fall in no bin
        totals, seen = np.zeros(spare + 1, np.int32), set[str]()
        for path, kind in sources:
            found: dict[str, None] = {}
            reads = outside = 0
            read = read_bam_points if kind == "bam" else read_bed_points
            for chroms, codes, positions in read(path, shift):
                places = [self._places.get(chrom, _UNLISTED) for chrom in chroms]
                firsts, counts, lengths = np.array(places, np.int64).reshape(-1, 3).T
                bins = positions // self.size
                strays = np.flatnonzero((bins < 0) | (bins >= counts[codes]))
                bins += firsts[codes]
                bins[strays] = spare
                np.add.at(totals, bins, np.int32(1))
                outside += int((positions[strays] > lengths[codes[strays]] + shift).sum())
                found |= dict.fromkeys(chroms)
                reads += len(codes)
            if not found:
                raise format_error(path, "there are no mapped reads, or no proper pairs")
            self._check_fit(path, found, outside, reads)
            seen.update(found)
        parts = zip(self.counts, np.split(totals, self._ends), strict=False)
        return {chrom: own for chrom, own in parts if chrom in seen}

    def mark_peaks(self, sources: Iterable[Source]) -> dict[str, NDArray[np.bool_]]:
        marked: dict[str, NDArray[np.bool_]] = {}
        for path, _ in sources:
            spans = spans_by_chromosome(peaks := read_regions(path))
            outside = sum(
                int((own[0] >= self.lengths.get(c, 2**62)).sum()) for c, own in spans.items()
            )
            self._check_fit(path, spans, outside, len(peaks))
            for chrom in filter(spans.__contains__, self.counts):
                marked[chrom] = marked.get(chrom, False) | bins_touched(
                    spans[chrom], self.counts[chrom], self.size
                )
        return marked

    def average_signal(
        self, sources: list[Source], gaps_are_zero: bool
    ) -> dict[str, NDArray[np.float32]]:
        """Each bin's mean over the bases and files that have a value."""
        tracks = [open_track(path) for path, _ in sources]
        for (path, _), track in zip(sources, tracks, strict=True):
            self._check_fit(path, track.chroms, 0, 1)
            for chrom, length in self.lengths.items():
                if not track.fits(chrom, length):
                    raise format_error(
                        path, f"{chrom} is not {length:,} long here; another assembly?"
                    )
        step, means = max(1, _BASES_AT_ONCE // self.size), {}
        for chrom, count in self.counts.items():
            if not (present := [track for track in tracks if chrom in track.chroms]):
                continue
            sums, bases = np.zeros((2, count))
            for track in present:
                for begin in range(0, count, step):
                    own = track.bin_sums(
                        chrom, begin * self.size, min(step, count - begin), self.size
                    )
                    sums[begin : begin + step] += own[0]
                    bases[begin : begin + step] += own[1]
            if not np.isfinite(sums).all():
                raise format_error(sources[0].path, f"{chrom} has an infinite value")
            if bases.any():
                bases = (
                    np.full(count, self.size * len(tracks))
                    if gaps_are_zero
                    else np.where(bases, bases, np.nan)
                )
                means[chrom] = (sums / bases).astype(np.float32)
        return means

    def _check_fit(self, path: FilePath, chroms: Iterable[str], outside: int, total: int) -> None:
        check_names(str(path), chroms, self.lengths)
        if outside > _MOST_OUTSIDE * total:
            raise format_error(
                path,
                f"{outside:,} of {total:,} records lie past a chromosome's end; another assembly?",
            )
        if outside:
            warn(f"{path}: left out {outside:,} records that lie past a chromosome's end")
