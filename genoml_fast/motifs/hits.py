"""Hits as chunks of named columns."""

from collections.abc import Iterator

from genoml_fast.errors import InputError
from genoml_fast.io.columns import Column, Columns, Labels
from genoml_fast.io.files import FilePath
from genoml_fast.io.table_writer import choose_format, write_table
from genoml_fast.motifs.hit_files import HIT_FORMATS
from genoml_fast.motifs.qvalues import qvalues_by_level
from genoml_fast.motifs.search import Search
from genoml_fast.motifs.thinning import thinned_steps
from genoml_fast.parallel import Progress, in_two_passes
from genoml_fast.sequences.source import Source

STRANDS = Labels(["+", "-"])
_ALWAYS = frozenset(("sequence", "start", "end", "motif", "minus", "score", "pvalue"))


def hit_columns(
    search: Search, source: Source, matches: bool, progress: Progress | None
) -> Iterator[Columns]:
    """At least one chunk, which may be empty."""
    qvalues = None
    if search.options.qvalues:
        first_pass, progress = in_two_passes(progress)
        qvalues = qvalues_by_level(search, source, first_pass)
    wanted = _ALWAYS | {"match"} if matches else _ALWAYS
    wanted = wanted if qvalues is None else wanted | {"level"}
    for batch, _, begin, _, hits in thinned_steps(search, search.batches(source), wanted, progress):
        sequences = batch.sequences
        if begin == 0:
            names = Labels(sequences.names)
            chroms = names if sequences.chroms is None else Labels(sequences.chroms)
        columns = {
            "chrom": Column(hits["sequence"], chroms),
            "start": Column(hits["start"]),
            "end": Column(hits["end"]),
            "motif": Column(hits["motif"], search.ids),
            "score": Column(hits["score"]),
            "strand": Column(hits["minus"], STRANDS),
            "pvalue": Column(hits["pvalue"]),
            "motif_name": Column(hits["motif"], search.names),
        }
        if qvalues is not None:
            columns["qvalue"] = Column(qvalues[hits["level"]])
        if matches:
            columns["match"] = Column(hits["match"])
        if sequences.chroms is not None:
            columns["region"] = Column(hits["sequence"], names)
        yield columns


def stream_hits(
    search: Search, source: Source, path: FilePath, format: str | None, progress: Progress | None
) -> int:
    """Scan into a file, and return the number of hits."""
    format = choose_format(path, format, HIT_FORMATS)
    if format == "bed" and (search.options.qvalues or search.options.matches):
        raise InputError("BED has no column for q-values or matches; write TSV or GFF3")
    chunks = hit_columns(search, source, search.options.matches or format == "fimo", progress)
    return write_table(chunks, path, HIT_FORMATS[format], search.settings, search.threads)
