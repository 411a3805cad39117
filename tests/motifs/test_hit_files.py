import gzip

import pandas as pd
import polars as pl
import polars.testing
import pysam
import pytest

import genoml_fast as gf

MOTIF = gf.PSFM.from_sites(["GATTACAGGC"] * 20, "M;1", "a=b, c")
SEQUENCES = {"chr 1": "CCGCCTGTAATC"}
EXPECTED = {
    "tsv": "chrom\tstart\tend\tmotif\tscore\tstrand\tpvalue\tmotif_name\n"
    "chr 1\t2\t12\tM;1\t19.9\t-\t9.53674e-07\ta=b, c\n",
    "bed": "chr 1\t2\t12\tM;1\t602\t-\n",
    "gff3": "chr%201\tgenoml-fast\tsequence_motif\t3\t12\t19.9\t-\t.\t"
    "Name=M%3B1;Alias=a%3Db%2C c;pvalue=9.53674e-07\n",
    "fimo": "M;1\ta=b, c\tchr 1\t3\t12\t-\t19.9\t9.54e-07\t\tGATTACAGGC\n",
}


@pytest.mark.parametrize("format", EXPECTED)
def test_text_formats(tmp_path, format):
    streamed, saved = tmp_path / f"a.{format}", tmp_path / f"b.{format}.gz"
    assert gf.Scanner(MOTIF).write(SEQUENCES, output=streamed) == 1
    assert streamed.read_text().endswith(EXPECTED[format])
    gf.write_hits(gf.scan(MOTIF, SEQUENCES, matches=format == "fimo"), saved)
    assert gzip.decompress(saved.read_bytes()) == streamed.read_bytes()


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_large_tables_read_back(example_motifs, example_genome, tmp_path, n_jobs):
    scanner = gf.Scanner(example_motifs, 0.1, matches=True, n_jobs=n_jobs)
    hits = scanner.scan(example_genome)
    assert len(hits) > 600_000
    for name in ("hits.parquet", "hits.tsv"):
        scanner.write(example_genome, output=tmp_path / name)
    assert pl.read_parquet(tmp_path / "hits.parquet").equals(hits)
    text = pl.read_csv(tmp_path / "hits.tsv", separator="\t")
    pl.testing.assert_frame_equal(text, hits, rel_tol=1e-5)


def test_no_hits_still_make_a_readable_file(tmp_path):
    gf.Scanner(MOTIF).write(["A"], output=tmp_path / "none.parquet")
    assert pl.read_parquet(tmp_path / "none.parquet").schema == gf.scan(MOTIF, SEQUENCES).schema
    gf.write_hits(gf.scan(MOTIF, ["A"]), tmp_path / "none.tsv")
    assert (tmp_path / "none.tsv").read_text() == EXPECTED["tsv"].splitlines(True)[0]


@pytest.mark.parametrize("name", ["hits.tsv", "hits.parquet"])
def test_a_late_failure_keeps_the_old_file(write, tmp_path, small_batches, name):
    output = write(name, "old")
    with pytest.raises(gf.InputError, match="not DNA"):
        gf.Scanner(MOTIF).write(["GATTACAGGC" * 99, "!"], output=output)
    assert list(tmp_path.iterdir()) == [output]
    assert output.read_text() == "old"


def test_what_cannot_be_written(tmp_path):
    hits = gf.scan(MOTIF, SEQUENCES)
    with pytest.raises(gf.InputError, match="matches=True"):
        gf.write_hits(hits, tmp_path / "a", "fimo")
    with pytest.raises(gf.InputError, match=r"cannot tell the format from \.xlsx"):
        gf.write_hits(hits, tmp_path / "a.xlsx")
    with pytest.raises(gf.InputError, match="BED has no column"):
        gf.Scanner(MOTIF, qvalues=True).write(SEQUENCES, output=tmp_path / "a.bed")


def test_gzip_output_can_be_indexed(example_motifs, example_genome, tmp_path):
    scanner, path = gf.Scanner(example_motifs, 1e-2), str(tmp_path / "hits.bed.gz")
    scanner.write(example_genome, output=path)
    pysam.tabix_index(path, preset="bed")
    expected = scanner.scan(example_genome).filter(
        pl.col("end") > 150_000, pl.col("start") < 151_000
    )
    with pysam.TabixFile(path) as file:
        assert len(list(file.fetch("chr20_excerpt", 150_000, 151_000))) == len(expected) > 0


def test_a_changed_table_keeps_its_digits(tmp_path):
    hits = gf.scan(MOTIF, SEQUENCES).with_columns(pl.col("start", "end") + 123_456_789.0)
    gf.write_hits(pd.DataFrame(hits.to_dict(as_series=False)), tmp_path / "a.bed")
    assert (tmp_path / "a.bed").read_text().startswith("chr 1\t123456791\t123456801\t")
    with pytest.raises(gf.InputError, match="whole start and end"):
        gf.write_hits(hits.with_columns(start=0.5), tmp_path / "a.bed")
    gaps = pl.DataFrame({"n": [123_456_789, None], "is": [True, None]})
    for name, read in (("b.parquet", pl.read_parquet), ("b.csv", pl.read_csv)):
        gf.write_hits(gaps, tmp_path / name)
        assert read(tmp_path / name).equals(gaps)
