"""The one table writer: a stream of column chunks to delimited text or Parquet."""

import os
from collections.abc import Iterable, Iterator, Mapping

from genoml_fast.errors import InputError, check_choice
from genoml_fast.io.columns import Columns, row_count, take_rows
from genoml_fast.io.files import FilePath, check_path, open_output, without_compression
from genoml_fast.io.layout import Delimited, Layout, Settings
from genoml_fast.io.parquet import Parquet
from genoml_fast.parallel import write_behind

TABLE_FORMATS: dict[str, Layout] = {
    "tsv": Delimited("\t"),
    "csv": Delimited(","),
    "parquet": Parquet(),
}
_VALUES_AT_ONCE = 1 << 22
_SUFFIX_FORMATS = {
    **dict.fromkeys(["", "txt", "tab"], "tsv"),
    **dict.fromkeys(["bg", "bdg"], "bedgraph"),
    "bw": "bigwig",
    "gff": "gff3",
    "pq": "parquet",
}


def choose_format(path: FilePath, name: str | None, formats: Mapping[str, object]) -> str:
    """The format that `name` gives, or else the path's extension."""
    check_path(path, "the output")
    if name is not None:
        check_choice("the format", name, formats)
        return name
    suffix = without_compression(path).suffix.lower().lstrip(".")
    name = _SUFFIX_FORMATS.get(suffix, suffix)
    if name not in formats:
        raise InputError(
            f"{os.fspath(path)}: cannot tell the format from .{suffix}; "
            f"use one of {', '.join(formats)} as the extension or as the format"
        )
    return name


def write_table(
    chunks: Iterable[Columns],
    path: FilePath,
    layout: Layout,
    settings: Settings,
    threads: int,
) -> int:
    """Write the chunks and return the number of rows.

    There must be at least one chunk, even if it has no rows, to give the columns.
    """
    rows = 0

    def in_slices() -> Iterator[Columns]:
        nonlocal rows
        for chunk in chunks:
            rows += row_count(chunk)
            step = max(1, _VALUES_AT_ONCE // len(chunk))
            for begin in range(0, max(1, row_count(chunk)), step):
                yield take_rows(chunk, slice(begin, begin + step))

    with open_output(path) as file, layout.writer(file, settings, threads) as write:
        write_behind(write, in_slices(), threads)
    return rows


def write_tsv(columns: Columns, path: FilePath) -> None:
    write_table([columns], path, TABLE_FORMATS["tsv"], {}, 1)
