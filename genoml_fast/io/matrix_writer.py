"""Writing a matrix so that it reads back the same, which takes more digits than a table gets."""

from genoml_fast.errors import InputError
from genoml_fast.io.files import FilePath, open_output
from genoml_fast.io.layout import Delimited
from genoml_fast.io.matrices import Matrix
from genoml_fast.io.table_writer import TABLE_FORMATS, choose_format

_VALUES_AT_ONCE = 1 << 20


def write_matrix(matrix: Matrix, path: FilePath, format: str | None) -> None:
    import polars as pl

    layout = TABLE_FORMATS[choose_format(path, format, TABLE_FORMATS)]
    header, texts = (
        [matrix.corner, *matrix.row_notes, *matrix.columns],
        [matrix.rows, *matrix.row_notes.values()],
    )
    with open_output(path) as file:
        if not isinstance(layout, Delimited):
            if len(set(header)) < len(header):
                raise InputError("Parquet cannot hold two columns of one name; write TSV")
            pl.DataFrame(dict(zip(header, [*texts, *matrix.values.T], strict=True))).write_parquet(
                file
            )
            return
        file.write(layout.header(header, {}).encode())
        step, separator = max(1, _VALUES_AT_ONCE // len(header)), layout.separator
        for begin in range(0, len(matrix.rows), step):
            frame = pl.DataFrame(matrix.values[begin : begin + step], orient="row")
            numbers = frame.write_csv(include_header=False, separator=separator).splitlines(True)
            cells = (map(layout.escape, own[begin : begin + step]) for own in texts)
            file.write("".join(map(separator.join, zip(*cells, numbers, strict=True))).encode())
