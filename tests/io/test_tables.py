import csv
import gc

import numpy as np
import polars as pl
import pytest

from genoml_fast.io.columns import Column, Labels, text_column, to_frame
from genoml_fast.io.layout import Field, TextLayout
from genoml_fast.io.table_writer import TABLE_FORMATS, write_table

NAMES = ["", "short", "exactly12345", "thirteen chars", "é" * 40, 'a\t"b",\nc', "=1+1", "-", "-2+3"]


def lines_of(values, path, **options):
    class OneField(TextLayout):
        def fields(self, columns):
            return [Field(columns["x"], "\n", **options)]

    write_table([{"x": Column(values)}], path, OneField(), {}, threads=2)
    return path.read_text().splitlines()


@pytest.mark.parametrize("digits", [1, 3, 6, 8])
def test_reals_print_as_printf_prints_them(rng, tmp_path, digits):
    values = np.r_[
        rng.normal(size=20_000) * 10.0 ** rng.integers(-60, 60, 20_000),
        rng.integers(-4000, 4000, 20_000) / rng.choice([8, 64, 160, 1000, 97], 20_000),
        np.outer(10.0 ** np.arange(-45, 45), [1, 1 - 1e-16, 1 + 3e-16, 0.9999995, 0.95]).ravel(),
        [5e-324, 1.7e308, np.inf, -np.inf],
    ]
    assert lines_of(values, tmp_path / "x", digits=digits) == [f"{x:.{digits}g}" for x in values]


def test_integers(rng, tmp_path):
    edges = [10**power + step for power in range(19) for step in (-1, 0)]
    values = np.r_[rng.integers(-(2**63), 2**63, 999) >> rng.integers(0, 63, 999), edges, -(2**63)]
    assert lines_of(values, tmp_path / "x") == list(map(str, values))


def test_bed_scores(tmp_path):
    pvalues = np.array([1, 1e-4, 3e-7, 1e-10, 1e-30, 0])
    assert (
        lines_of(pvalues, tmp_path / "x", as_bed_score=True) == ["0", "400", "652"] + ["1000"] * 3
    )


@pytest.mark.parametrize("format", ["tsv", "csv"])
def test_names_stay_text(tmp_path, format):
    columns = {"a,b": text_column(NAMES), "x": Column(np.full(len(NAMES), np.nan))}
    write_table([columns], tmp_path / "t", TABLE_FORMATS[format], {}, threads=1)
    with open(tmp_path / "t", newline="") as file:
        rows = list(csv.reader(file, delimiter="\t" if format == "tsv" else ","))
    guard = "'" * (format == "csv")
    expected = [guard + name if name in ("=1+1", "-2+3") else name for name in NAMES]
    assert rows == [["a,b", "x"], *([name, "NaN"] for name in expected)]


def test_a_frame_outlives_its_columns():
    matrix = np.arange(2 * len(NAMES), dtype=np.int32).reshape(-1, 2)
    fixed = np.array([name.encode() for name in NAMES])
    frame = to_frame({"n": text_column(NAMES), "s": Column(fixed), "i": Column(matrix[:, 1])})
    matrix[:], fixed[:] = 0, b""
    gc.collect()
    assert frame.rows() == [(name, name, 2 * at + 1) for at, name in enumerate(NAMES)]


@pytest.mark.parametrize("rows", [1, 2, 33, 129, 130, 150_000])
def test_parquet_reads_back(rng, tmp_path, rows):
    def chunk():
        longs = rng.integers(-(2**63), 2**63, rows)
        return {
            "few": Column(rng.integers(len(NAMES), size=rows, dtype=np.uint32), Labels(NAMES)),
            "many": text_column([f"n{at}" for at in range(rows)]),
            "text": Column(rng.choice([name.encode() for name in NAMES], rows)),
            "int32": Column(longs.astype(np.int32)),
            "int64": Column(longs),
            "any width": Column(longs >> (np.arange(rows) // 128 % 64)),
            "constant": Column(np.full(rows, 7)),
            "float32": Column(rng.normal(size=(rows, 2)).astype(np.float32)[:, 0]),
            "float64": Column(np.where(longs > 0, np.nan, longs)),
        }

    chunks = [chunk() for _ in range(2 if rows > 999 else 16)]
    write_table(chunks, tmp_path / "t", TABLE_FORMATS["parquet"], {}, threads=2)
    expected = pl.concat(map(to_frame, chunks))
    assert pl.read_parquet(tmp_path / "t").equals(expected)
    # These skip row groups by their recorded bounds.
    for name in ("few", "many", "int32", "any width"):
        for value in (expected[name].min(), expected[name].max()):
            found = pl.scan_parquet(tmp_path / "t").filter(pl.col(name) == value).collect()
            assert found.equals(expected.filter(pl.col(name) == value))
