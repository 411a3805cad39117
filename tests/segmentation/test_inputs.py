"""Reads, signal, tables and binary files, clean and as people save them."""

import gzip
from itertools import pairwise

import numpy as np
import pybigtools
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import genoml_fast as gf
from genoml_fast import segmentation as seg
from genoml_fast.errors import InputWarning
from genoml_fast.io.gff import read_gene_sets
from genoml_fast.segmentation.binarization import poisson_threshold
from genoml_fast.segmentation.binning import read_sizes
from genoml_fast.segmentation.enrichment import read_anchors

SIZES = {"chr1": 4100, "chr10": 3000}
AS_SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "BOM": lambda text: "\ufeff" + text,
    "spaces": lambda text: text.replace("\t", " "),
    "commas": lambda text: text.replace("\t", ","),
    "semicolons": lambda text: text.replace("\t", ";"),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n"),
    "trailing tabs": lambda text: text.replace("\n", "\t\n"),
    "no last newline": lambda text: text[:-1],
    "title": lambda text: "Results of the second run\n" + text,
    "gzip": lambda text: gzip.compress(text.encode()),
}
as_saved = pytest.mark.parametrize("change", AS_SAVED.values(), ids=AS_SAVED)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr("genoml_fast.io.intervals.CHUNK_BYTES", 301)
    monkeypatch.setattr("genoml_fast.io.bam.CHUNK_BYTES", 301)


def as_text(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def random_reads(rng, count=400):
    chroms, starts = rng.choice(list(SIZES), count), rng.integers(0, 2960, count)
    return [
        (c, at, at + 40, "read", 0, rng.choice(list("+-")))
        for c, at in zip(chroms, starts, strict=True)
    ]


def assert_counts(tracks, reads):
    for chrom, length in SIZES.items():
        expected = np.zeros(length // 200)
        for own, start, end, _, _, strand in reads:
            place = (start + 100 if strand == "+" else end - 101) // 200
            if own == chrom and 0 <= place < len(expected):
                expected[place] += 1
        assert_array_equal(tracks["cell", chrom][:, 0], expected)


@as_saved
def test_bed_reads(change, rng, write, read_one):
    reads = random_reads(rng)
    assert_counts(read_one(write("reads.bed", change(as_text(reads))), SIZES, counts=True), reads)


def test_bam_reads(rng, bam_file, read_one):
    reads = random_reads(rng)
    cigars = rng.choice(["40M", "5S20M3I20M", "10M10D20M2H", "5=1X14N20M"], len(reads))
    records = [
        (16 * (strand == "-") + 1024 * (start % 2), list(SIZES).index(chrom), start, cigar, 0)
        for (chrom, start, _, _, _, strand), cigar in zip(reads, cigars, strict=True)
    ]
    unmapped = [(4, 0, 500, None, 0), (4, -1, -1, None, 0)]
    path = bam_file("reads.bam", SIZES, records + unmapped)
    assert_counts(read_one(path, counts=True), reads)


def test_damaged_bam(rng, bam_file, read_one, write):
    whole = bam_file("reads.bam", SIZES, [(0, 0, at, "40M", 0) for at in range(50)]).read_bytes()
    content = gzip.decompress(whole)
    with pytest.raises(gf.FormatError, match="truncated"):
        read_one(write("cut.bam", whole[:-40]))
    for end in (6, 30, 70, len(content) - 3):
        with pytest.raises(gf.FormatError, match="damaged or truncated"):
            read_one(write("cut.bam", gzip.compress(content[:end])))
    refused = 0
    for _ in range(200):
        damaged = bytearray(content)
        damaged[rng.integers(4, len(content))] = 255
        try:
            assert (
                read_one(write("own.bam", bytes(damaged)), SIZES, counts=True)["cell", "chr1"].sum()
                <= 50
            )
        except (gf.InputError, InputWarning):
            refused += 1
    assert 0 < refused < 200


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("chr1\t5\t45\t.\t0\t.\n", "line 401: a read needs the strand"),
        ("chr1\t50\t45\t.\t0\t+\n", "line 401: the start 50 is after the end"),
        ("chr1\t5", "line 401: expected chrom, start and end"),
        ("chr1\t9000\t9040\t.\t0\t+\n" * 9, "9 of 409 records lie past a chromosome's end"),
    ],
)
def test_bad_reads_are_named(line, message, rng, write, read_one):
    with pytest.raises(gf.FormatError, match=message):
        read_one(write("reads.bed", as_text(random_reads(rng)) + line), SIZES)


def random_signal(rng):
    edges = np.sort(rng.choice(3000, 120, replace=False)).tolist()
    spans = [span for span in pairwise(edges) if rng.random() < 0.7]
    texts = rng.choice(["0", "12", "-3.25", "0.001", "1e-3", "2.5E2", ".5", "7."], len(spans))
    return [("chr10", *span, text) for span, text in zip(spans, texts, strict=True)]


def assert_means(tracks, rows):
    bases = np.ma.masked_all(3000)
    for _, start, end, value in rows:
        bases[start:end] = float(value)
    expected = bases.reshape(-1, 200).mean(axis=1).filled(np.nan)
    assert_allclose(tracks["cell", "chr10"][:, 0], expected, rtol=1e-6)


@as_saved
def test_bedgraph(change, rng, write, read_one):
    rows = random_signal(rng)
    assert_means(
        read_one(write("signal.txt", change(as_text(rows))), SIZES, transform="none"), rows
    )


def test_bigwig(rng, tmp_path, read_one):
    rows = [(*place, float(text)) for *place, text in random_signal(rng)]
    pybigtools.open(str(tmp_path / "signal.bw"), "w").write(SIZES, iter(rows))
    assert_means(read_one(tmp_path / "signal.bw", transform="none"), rows)


@as_saved
@pytest.mark.parametrize("header", ["", "Cell\tMark\tFile\n"])
def test_sample_tables_and_sizes(header, change, rng, write):
    first, second = random_reads(rng), random_reads(rng)
    write("first.bed", as_text(first)), write("second.bed", as_text(second))
    table = write("table.txt", change(header + "cell\tm\tfirst.bed\ncell\tm\tsecond.bed\n"))
    sizes = write("sizes.txt", change(as_text(SIZES.items())))
    assert_counts(seg.read_tracks(table, sizes, counts=True), first + second)


@as_saved
def test_binary_files(change, rng, write):
    rows = rng.integers(0, 3, (50, 3))
    path = write("own_binary.txt", change(as_text([("cell", "chr1"), "abc", *rows])))
    assert_array_equal(seg.read_tracks(path)["cell", "chr1"], np.where(rows == 2, np.nan, rows))


@as_saved
def test_chromhmm_models(change, demo_model, write, tmp_path):
    demo_model.write_chromhmm(tmp_path / "model.txt")
    model = seg.read_model(write("saved.txt", change((tmp_path / "model.txt").read_text())))
    assert model.emissions().equals(demo_model.emissions())
    assert model.transitions().equals(demo_model.transitions())


def test_binary_files_come_back_the_same(demo_tracks, tmp_path):
    tracks = demo_tracks.without([("chr2", 1000, 5000)])
    for name, own in (("apart", tracks), ("stacked", tracks.stacked())):
        seg.write_binary(own, tmp_path / name, compress=True)
        again = seg.read_tracks(tmp_path / name)
        assert again.marks == own.marks
        for chain in own.chains:
            assert_array_equal(again[chain.sample, chain.chrom], own[chain.sample, chain.chrom])
    column = again.marks.index("treated_H3K4me1")
    expected = tracks["treated", "chr2"][:, tracks.marks.index("H3K4me1")]
    assert_array_equal(again["genome", "chr2"][:, column], expected)
    with pytest.raises(gf.InputError, match="would be mixed with the new files"):
        seg.write_binary(tracks, tmp_path / "stacked")


@pytest.mark.parametrize("mean", [1e-6, 0.2, 3, 70, 20_000])
def test_poisson_thresholds(mean):
    least = int(stats.poisson.ppf(1 - 1e-4, mean))
    assert poisson_threshold(mean, 1e-4, strict=False)[0] == max(1, least)
    threshold, tail = poisson_threshold(mean, 1e-4, strict=True)
    assert threshold == least + 1
    assert_allclose(tail, stats.poisson.sf(least, mean), rtol=1e-6)


def test_gene_sets(write):
    rows = [
        ("##gff-version 3",),
        ("chr1", ".", "gene", 3001, 5000, ".", "-", ".", "ID=g"),
        ("chr1", ".", "mRNA", 3001, 4500, ".", "-", ".", "ID=t;Parent=g"),
        ("chr1", ".", "exon", 3001, 3100, ".", "-", ".", "Parent=t"),
    ]
    sets = read_gene_sets(write("genes.gff3", as_text(rows)))
    assert {name: (*own.starts, *own.ends) for name, own in sets.items()} == {
        "TSS": (4499, 4500),
        "TSS2kb": (2499, 6500),
        "exon": (3000, 3100),
        "gene": (3000, 5000),
        "TES": (3000, 3001),
    }


@pytest.mark.parametrize("first", ["chr1\tNA", "chr1\t", "scaffold\t20,000"])
def test_a_damaged_first_row_is_no_title(first, write):
    path = write("own.txt", f"{first}\nchr2\t500\n")
    for read in (read_sizes, read_anchors):
        with pytest.raises(gf.FormatError, match="line 1"):
            read(path)
