"""Where each state lies against known features, by ChromHMM's definitions."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from genoml_fast.arrays import Floats
from genoml_fast.errors import check_number
from genoml_fast.io.columns import Column, Columns, text_column, to_frame
from genoml_fast.io.files import FilePath, format_error, without_compression
from genoml_fast.io.gff import read_gene_sets
from genoml_fast.io.regions import Regions, RegionsLike, read_regions
from genoml_fast.io.rows import is_interval, is_remark, may_be_heading, parse_coordinate, read_rows
from genoml_fast.segmentation.annotation import Annotation
from genoml_fast.segmentation.tracks import check_chromosomes, spans_by_chromosome

if TYPE_CHECKING:
    import polars as pl

Features = FilePath | Iterable[FilePath] | Mapping[str, RegionsLike]


def overlap_enrichment(
    annotation: Annotation, features: Features, sample: str | None = None
) -> pl.DataFrame:
    """For each state, its percentage of the genome and its enrichment in each set of features.

    That is the share of the set's bases that lie in the state, over the state's share of all.
    `features` are BED files, folders of them, GFF3 or GTF files, or a dict of name to regions.
    """
    return to_frame(overlap_columns(annotation, read_features(features), sample))


def neighborhood_enrichment(
    annotation: Annotation,
    anchors: RegionsLike,
    sample: str | None = None,
    *,
    reach: int = 10,
    spacing: int | None = None,
) -> pl.DataFrame:
    """Each state's enrichment at `reach` offsets on either side of anchors, along their strands.

    `anchors` is ChromHMM's file of chrom, position and strand; a GFF3 or GTF file, for its
    transcription starts; or regions, for their centres. `spacing` defaults to the bin size.
    """
    return to_frame(neighborhood_columns(annotation, read_anchors(anchors), sample, reach, spacing))


def is_gff(path: Any) -> bool:
    is_path = isinstance(path, str | os.PathLike)
    return is_path and without_compression(path).suffix.lower() in (".gff", ".gff3", ".gtf")


def read_features(features: Features) -> dict[str, Regions]:
    if isinstance(features, Mapping):
        return {str(name): read_regions(own) for name, own in features.items()}
    sets: dict[str, Regions] = {}
    for given in [features] if isinstance(features, str | os.PathLike) else features:
        inside = (
            sorted(p for p in Path(given).iterdir() if p.is_file() and p.name[0] != ".")
            if os.path.isdir(given)
            else [given]
        )
        for path in inside:
            found = (
                read_gene_sets(path)
                if is_gff(path)
                else {without_compression(path).stem: read_regions(path)}
            )
            for name, regions in found.items():
                while name in sets or name in ("state", "genome_percent"):
                    name += "_"
                sets[name] = regions
    return sets


def read_anchors(anchors: RegionsLike) -> Regions:
    if not isinstance(anchors, str | os.PathLike):
        return read_regions(anchors)
    if is_gff(anchors):
        return read_gene_sets(anchors)["TSS"]
    rows: list[tuple[Any, ...]] = []
    for number, fields in read_rows(anchors):
        if is_remark(fields) or (not rows and may_be_heading(fields, slice(1, 2))):
            continue
        if is_interval(fields):
            return read_regions(anchors)
        try:
            chrom, position, strand, *_ = [*filter(None, fields), "+", "+"]
            if strand not in ("+", "-", "."):
                raise ValueError("expected a chromosome, a position and a strand")
            rows.append((chrom, at := parse_coordinate(position), at + 1, ".", 0, strand))
        except ValueError as error:
            raise format_error(anchors, str(error), number) from None
    if not rows:
        raise format_error(anchors, "expected anchors, but found none")
    return replace(read_regions(rows), origin=os.fspath(anchors))


def overlap_columns(
    annotation: Annotation, sets: Mapping[str, Regions], sample: str | None
) -> Columns:
    chromosomes, bases = annotation.sample(sample), annotation.bases(sample)
    columns = {
        "state": text_column(annotation.legend.names),
        "genome_percent": Column(100 * bases / bases.sum()),
    }
    for name, regions in sets.items():
        check_chromosomes(regions, chromosomes)
        shared = np.zeros(len(bases))
        for chrom, (starts, ends, _) in spans_by_chromosome(regions).items():
            if own := chromosomes.get(chrom):
                order = np.argsort(starts)
                ends = np.maximum.accumulate(ends[order])
                starts = np.maximum(starts[order], np.r_[0, ends[:-1]])  # so none overlap
                covered = np.cumsum(ends - starts)
                edges, totals = (
                    np.c_[starts, ends].ravel(),
                    np.c_[covered - (ends - starts), covered].ravel(),
                )
                within = np.interp(own.ends, edges, totals) - np.interp(own.starts, edges, totals)
                shared += np.bincount(own.states, within, len(bases))
        columns[name] = Column(_fold(shared, shared.sum(), bases))
    return columns


def neighborhood_columns(
    annotation: Annotation,
    anchors: Regions,
    sample: str | None,
    reach: int = 10,
    spacing: int | None = None,
) -> Columns:
    spacing = annotation.bin_size if spacing is None else spacing
    check_number("reach", reach, 0, 1000, whole=True)
    check_number("spacing", spacing, 1, whole=True)
    chromosomes, bases = annotation.sample(sample), annotation.bases(sample)
    check_chromosomes(anchors, chromosomes)
    offsets = np.arange(-reach, reach + 1) * spacing
    counts = np.zeros((len(offsets), len(bases) + 1))
    for chrom, (starts, ends, minus) in spans_by_chromosome(anchors).items():
        if own := chromosomes.get(chrom):
            for row, offset in zip(counts, offsets, strict=True):
                states = own.states_at((starts + ends) // 2 + np.where(minus, -offset, offset))
                row += np.bincount(states + 1, minlength=len(row))
    folds = (Column(_fold(row[1:], row[1:].sum(), bases)) for row in counts)
    return {"state": text_column(annotation.legend.names)} | dict(
        zip(map(str, offsets), folds, strict=True)
    )


def _fold(found: Floats, total: float, bases: Floats) -> Floats:
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(found / total / (bases / bases.sum()))
