"""The file formats that hits are written in."""

import io
import json
from typing import Any

from genoml_fast.errors import InputError
from genoml_fast.io import gff, parquet
from genoml_fast.io.columns import Columns, as_polars, from_frame
from genoml_fast.io.files import FilePath, open_output
from genoml_fast.io.layout import Field, Settings, TextLayout
from genoml_fast.io.table_writer import (
    TABLE_FORMATS,
    choose_format,
    write_table,
)
from genoml_fast.parallel import thread_count


class _Bed(TextLayout):
    """BED6. The format wants a whole score up to 1000, so that is made from the p-value."""

    def fields(self, columns: Columns) -> list[Field]:
        return [
            *(Field(columns[name]) for name in ("chrom", "start", "end", "motif")),
            Field(columns["pvalue"], as_bed_score=True),
            Field(columns["strand"], "\n"),
        ]


class _Gff3(TextLayout):
    def header(self, names: list[str], settings: Settings) -> str:
        remark = f"# genoml-fast {json.dumps(settings)}\n" if settings else ""
        return gff.HEADER + remark

    def fields(self, columns: Columns) -> list[Field]:
        tags = [name for name in ("pvalue", "qvalue", "match", "region") if name in columns]
        values = ["motif", "motif_name", *tags]
        suffixes = [*(f";{tag}=" for tag in ["Alias", *tags]), "\n"]
        return [
            Field(columns["chrom"], "\tgenoml-fast\tsequence_motif\t", escape=gff.escape_seqid),
            Field(columns["start"], addend=1),
            Field(columns["end"]),
            Field(columns["score"]),
            Field(columns["strand"], "\t.\tName="),
            *(Field(columns[name], suffix) for name, suffix in zip(values, suffixes, strict=True)),
        ]

    def escape(self, text: str) -> str:
        return gff.escape_value(text)


class _Fimo(TextLayout):
    def header(self, names: list[str], settings: Settings) -> str:
        return (
            "motif_id\tmotif_alt_id\tsequence_name\tstart\tstop\tstrand\tscore\tp-value\tq-value\t"
            "matched_sequence\n"
        )

    def fields(self, columns: Columns) -> list[Field]:
        qvalue = [Field(columns["qvalue"], digits=3)] if "qvalue" in columns else []
        return [
            *(Field(columns[name]) for name in ("motif", "motif_name", "chrom")),
            Field(columns["start"], addend=1),
            *(Field(columns[name]) for name in ("end", "strand", "score")),
            Field(columns["pvalue"], "\t" if qvalue else "\t\t", digits=3),
            *qvalue,
            Field(columns["match"], "\n"),
        ]


HIT_FORMATS = {**TABLE_FORMATS, "bed": _Bed(), "gff3": _Gff3(), "fimo": _Fimo()}


def write_hits(
    hits: Any, path: FilePath, format: str | None = None, *, n_jobs: int | None = None
) -> None:
    """Write a table of hits as "tsv", "csv", "parquet", "bed", "gff3" or "fimo".

    The extension gives the format by default. FIMO's table needs a scan with `matches=True`.
    """
    format = choose_format(path, format, HIT_FORMATS)
    frame, layout = as_polars(hits), HIT_FORMATS[format]
    settings = vars(hits).get("settings", {})
    if not isinstance(layout, TextLayout):
        # Polars keeps the types and the gaps of whatever columns were added.
        with open_output(path) as file:
            frame.write_parquet(content := io.BytesIO(), metadata=parquet.metadata(settings))
            file.write(content.getbuffer())
        return
    columns = from_frame(frame)
    try:
        layout.fields(columns)
    except KeyError as missing:
        hint = "; scan with matches=True" if missing.args == ("match",) else ""
        raise InputError(f"the {format} format needs the column {missing}{hint}") from None
    if format not in TABLE_FORMATS and len(frame):
        if any(columns[name].values.dtype.kind != "i" for name in ("start", "end")):
            raise InputError(f"the {format} format needs a whole start and end in every row")
        if columns["pvalue"].labels:
            raise InputError(f"the {format} format needs the p-values as numbers")
    write_table([columns], path, layout, settings, thread_count(n_jobs))
