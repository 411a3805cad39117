"""The files of results that the command writes."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from genoml_fast.io.columns import Column, text_column
from genoml_fast.io.regions import Regions
from genoml_fast.io.table_writer import TABLE_FORMATS, write_table, write_tsv
from genoml_fast.segmentation.annotation import Annotation
from genoml_fast.segmentation.binary_files import file_names
from genoml_fast.segmentation.model import StateModel
from genoml_fast.segmentation.report import Enrichments, write_page
from genoml_fast.segmentation.selection import Selection
from genoml_fast.segmentation.tracks import Tracks

MOST_COMPARED = 20  # samples whose every pair is in the table of changes; with more, the first's


def write_model_files(folder: Path, model: StateModel) -> None:
    count = len(model.names)
    model.save(folder / f"model_{count}.npz")
    if all(own.NAME == "bernoulli" for own in model.hmm.emissions_):
        model.write_chromhmm(folder / f"model_{count}.txt")
    write_tsv(model.columns_for(model.marks, model.hmm.means_), folder / f"emissions_{count}.tsv")
    write_tsv(
        model.columns_for(model.names, model.hmm.transmat_), folder / f"transitions_{count}.tsv"
    )
    legend = {
        "state": text_column([str(state) for state in range(1, count + 1)]),
        "name": text_column(model.suggest_names() if model.names[0] == "E1" else model.names),
        "color": text_column(["#" + bytes(own).hex() for own in model.colors]),
    }
    write_tsv(legend, folder / f"states_{count}.tsv")


def write_annotation_files(
    folder: Path,
    model: StateModel,
    annotation: Annotation,
    tracks: Tracks,
    sets: Mapping[str, Regions],
    anchors: Regions | None,
    selection: Selection | None,
) -> None:
    count, samples = len(model.names), annotation.samples
    stems = dict(zip(samples, (f"{name}_{count}" for name in file_names(samples)), strict=True))
    for sample, stem in stems.items():
        annotation.write_bed(folder / f"{stem}_segments.bed", sample)
        annotation.write_bed(folder / f"{stem}_dense.bed", sample, dense=True)
    enrichments = Enrichments.of(annotation, sets, anchors)
    for kind, tables in zip(("overlap", "neighborhood"), enrichments, strict=True):
        for sample, columns in tables.items():
            write_tsv(columns, folder / f"{stems[sample]}_{kind}.tsv")
    if len(samples) > 1:
        pairs = (
            [(samples[0], other) for other in samples[1:]] if len(samples) > MOST_COMPARED else None
        )
        write_tsv(annotation.change_columns(pairs), folder / f"changes_{count}.tsv")
    if tracks.notes:
        write_tsv(tracks.summary_columns(), folder / f"tracks_{count}.tsv")
    if selection:
        write_tsv(selection.columns, folder / f"selection_{count}.tsv")
    write_page(folder / f"report_{count}.html", model, annotation, enrichments, tracks, selection)


def write_posteriors(folder: Path, model: StateModel, tracks: Tracks) -> None:
    names = file_names(
        f"{chain.sample}_{len(model.names)}_{chain.chrom}" for chain in tracks.chains
    )
    for name, (_, _, values) in zip(names, model.posteriors(tracks), strict=True):
        columns = dict(zip(model.names, map(Column, values.T.astype("f4", order="C")), strict=True))
        write_table(
            [columns], folder / f"{name}_posterior.parquet", TABLE_FORMATS["parquet"], {}, 1
        )
