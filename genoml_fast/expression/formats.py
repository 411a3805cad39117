"""A matrix or a sample table from whichever file or object holds it."""

import os
import re
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from typing import Any

import numpy as np

from genoml_fast.errors import InputError
from genoml_fast.expression.cells import as_text
from genoml_fast.io.files import FilePath, first_bytes, format_error, read_lines
from genoml_fast.io.matrices import Lines, Matrix, Table, read_matrix
from genoml_fast.memory import check_fits
from genoml_fast.model_files import ZIP_MAGIC

UNNAMED = "Unnamed"

Notes = dict[str, list[str]]
"""Columns of text, by name."""


def as_matrix(source: Any) -> Matrix:
    if hasattr(source, "obs_names"):
        return _from_anndata(source)
    if hasattr(source, "columns"):
        return _from_frame(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"expected a path, a frame or AnnData as the matrix, not {type(source).__name__}; for "
            "an array, use Expression(X, sample_names, genes)"
        )
    if first_bytes(source, 4) == b"\x89HDF":
        return _from_anndata(_read_h5ad(source))
    if first_bytes(source, 4) == b"PAR1":
        return _from_frame(_read_parquet(source))
    lines = _lines(source)
    leading = list(islice((own for own in lines if own[1].strip()), 2))
    first, lines = leading[0][1].strip('"') if leading else "", chain(leading, lines)
    if re.match(r"#1\.[23]\b", first):
        return _read_gct(source, lines)
    return _read_geo(source, lines) if first.startswith("!") else read_matrix(source, lines)


def as_notes(source: Any) -> Notes:
    """A sample table. A pandas index becomes the first column."""
    if isinstance(source, str | os.PathLike):
        if first_bytes(source, 4) == b"PAR1":
            return as_notes(_read_parquet(source))
        table = Table(source, _lines(source))
        rows = list(filter(None, (table.cells(*line) for line in table.lines)))
        return _named_columns(zip(table.header, map(list, zip(*rows, strict=True)), strict=False))
    if not hasattr(source, "columns") and not isinstance(source, Mapping):
        raise InputError(
            f"expected a path, a frame or a dict as the sample table, not {type(source).__name__}"
        )
    columns = [(str(name), as_text(source[name])) for name in getattr(source, "columns", source)]
    if _has_index(source):
        columns.insert(0, (str(source.index.name or ""), as_text(source.index)))
    if len({len(own) for _, own in columns}) != 1:
        raise InputError("the sample table needs columns of one length")
    return _named_columns(columns)


def _named_columns(columns: Iterable[tuple[str, list[str]]]) -> Notes:
    notes = Notes()
    for name, values in columns:
        name = name or UNNAMED
        while name in notes:
            name += "_"
        notes[name] = values
    return notes


def _has_index(frame: Any) -> bool:
    return hasattr(frame, "iloc") and type(frame.index).__name__ != "RangeIndex"


def _lines(path: FilePath) -> Lines:
    if first_bytes(path, 4) in (ZIP_MAGIC, b"\xd0\xcf\x11\xe0"):
        raise format_error(
            path, "expected a table as text, not a workbook or a model; save it as CSV or TSV"
        )
    return read_lines(path)


def _read_parquet(path: FilePath) -> Any:
    import polars as pl

    try:
        return pl.read_parquet(os.fspath(path), glob=False)
    except pl.exceptions.PolarsError as error:
        raise format_error(path, f"the Parquet file is damaged ({error})") from None


def _read_h5ad(path: FilePath) -> Any:
    try:
        import anndata
    except ModuleNotFoundError:
        raise ModuleNotFoundError("h5ad needs the extra: pip install '.[anndata]'") from None
    try:
        return anndata.read_h5ad(path)
    except (OSError, LookupError, TypeError, ValueError) as error:
        raise format_error(path, f"expected AnnData ({error})") from None


def _from_anndata(data: Any) -> Matrix:
    if data.X is None:
        raise InputError("the AnnData has no X")
    check_fits(16 * data.n_obs * data.n_vars, "the dense matrix", "keep fewer cells or genes")
    values = data.X[:]
    values = np.array(values.toarray() if hasattr(values, "toarray") else values, float)
    obs, var = ({str(name): as_text(own[name]) for name in own} for own in (data.obs, data.var))
    return Matrix(values, as_text(data.obs_names), as_text(data.var_names), "obs", obs, var)


def _from_frame(frame: Any) -> Matrix:
    is_pandas, names = hasattr(frame, "iloc"), list(map(str, frame.columns))
    is_number = np.array(
        [own.kind in "fiu" if is_pandas else own.is_numeric() for own in frame.dtypes], bool
    )
    cells = frame.iloc if is_pandas else frame
    if names and not _has_index(frame) and "float" not in str(next(iter(frame.dtypes))).lower():
        is_number[0] = False  # ids, though they may be whole numbers
    texts = [(names[at], as_text(cells[:, int(at)])) for at in np.flatnonzero(~is_number)]
    if _has_index(frame) and (not texts or frame.index.name or frame.index.dtype.kind not in "iu"):
        texts.insert(0, (str(frame.index.name or ""), as_text(frame.index)))
    if not texts or not is_number.any():
        raise InputError("the matrix needs numbers, and names in its index or its first column")
    places = np.flatnonzero(is_number).tolist()
    numbers = cells[:, places].to_numpy(
        **({"dtype": float, "na_value": np.nan} if is_pandas else {})
    )
    (corner, rows), *others = texts
    return Matrix(
        np.array(numbers, float), rows, [names[at] for at in places], corner, dict(others), {}
    )


def _read_gct(path: FilePath, lines: Lines) -> Matrix:
    _, (number, text) = [*islice(lines, 2), (0, ""), (0, "")][:2]
    if not re.fullmatch(r'"?\d{1,9}([\s,;"]+\d{1,9}){1,3}[\s,;"]*', text.strip(), re.ASCII):
        raise format_error(path, "expected the numbers of rows and columns of GCT", number)
    rows, columns, *notes = map(int, re.findall(r"\d+", text))
    row_notes, column_notes = notes if len(notes) == 2 else (1, 0)
    matrix = read_matrix(path, lines, 1 + row_notes, column_notes)
    if matrix.values.shape != (rows, columns):
        found = " x ".join(map(str, matrix.values.shape))
        raise format_error(path, f"expected {rows} x {columns} values, but found {found}", number)
    return matrix


def _read_geo(path: FilePath, lines: Lines) -> Matrix:
    """A series matrix, whose characteristics of the form "key: value" become columns."""
    described: list[list[str]] = []

    def table_lines() -> Lines:
        for number, line in lines:
            if line.strip('"').lower().startswith("!series_matrix_table_end"):
                return
            if line.strip('"').lower().startswith("!sample_"):
                described.append([cell.strip('" ') for cell in line.split("\t")])
            elif not line.strip('"').startswith("!"):
                yield number, line
        raise format_error(path, "the series matrix is truncated: its closing line is missing")

    body = table_lines()
    if len(leading := list(islice((own for own in body if own[1].strip()), 2))) < 2:
        raise format_error(
            path,
            "this series matrix has no values; GEO keeps those of sequencing among its "
            "supplementary files",
        )
    matrix = read_matrix(path, chain(leading, body))
    count, notes = len(matrix.columns), Notes()
    for key, *cells in described:
        if len(cells) < count or any(cells[count:]):
            raise format_error(path, f"{key} has {len(cells)} values for {count} samples")
        key = key[len("!Sample_") :]
        for at, cell in enumerate(cells[:count]):
            # A sample that lacks one characteristic has its later ones a line higher.
            is_pair = key.startswith("characteristics") and ":" in cell
            name, value = map(str.strip, cell.split(":", 1)) if is_pair else (key, cell)
            if value:
                column = notes.setdefault(name, [""] * count)
                column[at] = f"{column[at]}; {value}" if column[at] else value
    if notes.get("geo_accession", matrix.columns) != matrix.columns:
        raise format_error(path, "the samples of the table are not those described above it")
    return matrix._replace(column_notes=notes)
