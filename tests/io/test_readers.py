"""BED, VCF and signal tracks."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pybigtools
import pytest

import genoml_fast as gf
from genoml_fast.errors import InputWarning
from genoml_fast.io.tracks import open_track
from genoml_fast.io.vcf import read_vcf

BED = "chr1\t5\t100000\tfirst\t0\t-\nchr2\t0\t7\t.\t0\t.\n"
REGIONS = [("chr1", 5, 100_000, "first", True), ("chr2", 0, 7, "chr2:0-7", False)]
VCF = (
    "##fileformat=VCFv4.3\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    "chr1\t5\trs1\tA\tG,at\t.\t.\tAF=0.1,0.2;DB\n"
)
SAVINGS = {
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "spaces": lambda text: text.replace("\t", "  "),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\t\t\n"),
    "comments": lambda text: "# made today\n" + text.rstrip(),
}
SPREADSHEETS = {
    "commas": lambda text: text.replace("\t", ","),
    "semicolons": lambda text: text.replace("\t", ";"),
    "spaced commas": lambda text: text.replace("\t", " , "),
    "quotes": lambda text: text.replace("chr1", '"chr1"'),
    "track line": lambda text: 'browser hide all\ntrack name="my peaks" 1 2\n' + text,
    "title and header": lambda text: "Peaks of day 3\n\nChrom\tchromStart\tchromEnd\n" + text,
    "from R": lambda text: text.replace("100000", "1e+05"),
}


def listed(regions):
    return list(
        zip(regions.chroms, regions.starts, regions.ends, regions.names, regions.minus, strict=True)
    )


def per_base(track, chrom, start, end):
    return np.repeat(*track.runs(chrom, start, end))


@pytest.mark.parametrize("saving", SAVINGS | SPREADSHEETS)
def test_bed_however_saved(write, saving):
    assert listed(gf.read_regions(write("a.bed", (SAVINGS | SPREADSHEETS)[saving](BED)))) == REGIONS


def test_regions_from_other_shapes(write):
    table = {"strand": ["-", "."], "chrom": ["chr1", "chr2"], "start": [5, 0], "end": [100_000, 7]}
    table["name"] = ["first", None]
    narrow = write("a.narrowPeak", BED.replace("\n", "\t8.5\t-1\t3.1\t50\n"))
    headed = write("a.csv", "chr,start,end,strand,name\nchr1,5,100000,-,first\nchr2,0,7,+,\n")
    from_r = '"","seqnames","start","end","width","strand","name"\n'
    from_r += '"1","chr1",6,1e+05,99995,"-","first"\n'
    from_r = write("r.csv", from_r + '"2","chr2",1,7,7,"*",""\n')
    shuffled = "Saved on 2 1 2027\n#name\tend\tstrand\tchromStart\tchrom\n"
    shuffled = write("b.txt", shuffled + "first\t100000\t-1\t5\tchr1\n.\t7\t1\t0\tchr2\n")
    for given in (
        from_r,
        shuffled,
        table,
        pl.DataFrame(table),
        pd.DataFrame(table),
        narrow,
        headed,
    ):
        assert listed(gf.read_regions(given)) == REGIONS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found no region"),
        (">chr1\nACGT\n", "found no region"),
        ("chr1\t9\t5\n", "line 1: the start 9 is after the end 5"),
        ("chr1\tNA\tNA\nchr1\t1\t5\n", "line 1: expected a coordinate"),
        ("chr1:5-90\nchr1\t1\t5\n", "line 1: expected chrom, start and end"),
        ("chrom start end\n1 1 5 9\n", "line 2: the header has 3 columns"),
        ("seqnames,start,end\nchr1,1,5\n", "may count from 1"),
        ("chr1\t-1\t5\n", "line 1: expected a coordinate"),
        ("chr1\tx\t5\nchr1\t1\t5\n", "line 1: expected a coordinate"),
        ("chr1\t1,000\t2,000\nchr1\t1\t5\n", "line 1: expected a coordinate"),
        ("chr1\t1\t1.23457E+08\n", "plain digits"),
        (BED + "chr1\t5\t9", "line 3: expected 6 columns.*truncated"),
        (VCF, "line 3: expected a coordinate"),
    ],
)
def test_bad_bed(write, text, message):
    with pytest.raises(gf.InputError, match=f"a.bed.*{message}"):
        gf.read_regions(write("a.bed", text))


@pytest.mark.parametrize("saving", SAVINGS)
def test_vcf_however_saved(write, saving):
    variants = [variant[:5] for variant in read_vcf(write("a.vcf", SAVINGS[saving](VCF)))]
    assert variants == [("chr1", 4, "rs1", "A", "G"), ("chr1", 4, "rs1", "A", "AT")]


def test_alleles_without_a_sequence_are_counted(write):
    with pytest.warns(InputWarning, match="skipped 5 alleles"):
        assert len(read_vcf(write("a.vcf", VCF.replace("G,at", "<DEL>,*,G,.,A[2:5[,.A")))) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "expected VCF"), (BED, "line 1"), (VCF[:-22], "line 3: expected 8 columns")],
)
def test_bad_vcf(write, text, message):
    with pytest.raises(gf.FormatError, match=message):
        read_vcf(write("a.vcf", text))


def test_track_formats_agree(write, tmp_path):
    intervals = [("chr1", 2, 4, 1.5), ("chr1", 4, 6, 3.0), ("chr1", 8, 10, 0.0)]
    bedgraph = "".join("\t".join(map(str, row)) + "\n" for row in intervals[::-1])
    wiggle = (
        "fixedStep chrom=chr1 start=3 step=2 span=2\n1.5\n3\nvariableStep chrom=chr1\n9 0\n10 0\n"
    )
    pybigtools.open(str(tmp_path / "a.bw"), "w").write({"chr1": 11}, iter(intervals))
    paths = [(tmp_path / "a.bw").rename(tmp_path / "no_extension"), write("a.wig", wiggle)]
    savings = SAVINGS | SPREADSHEETS
    paths += [write(name, save(bedgraph)) for name, save in savings.items()]
    expected = np.array([np.nan, np.nan, 1.5, 1.5, 3, 3, np.nan, np.nan, 0, 0, np.nan, np.nan])
    for path in paths:
        track = pickle.loads(pickle.dumps(open_track(path)))
        for start, end in ((0, 12), (3, 9), (4, 6), (7, 8)):
            np.testing.assert_array_equal(per_base(track, "chr1", start, end), expected[start:end])
    with pytest.raises(gf.FormatError, match="truncated"):
        open_track(write("cut.bw", paths[0].read_bytes()[:-30]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found no signal"),
        ("a\t0\t5\t1\na\t4\t9\t1\n", "overlap at a:4"),
        ("a\t0\t5\t1\na\t5\t9", "line 2: expected 4 columns"),
        ("a\t0\t5\t1,5\n", "line 1: expected 4 columns ending in a number"),
        ("fixedStep chrom=a\n1\n", "lacks start="),
        ("variableStep chrom=a\n0 1\n", "count from 1"),
    ],
)
def test_bad_track(write, text, message):
    with pytest.raises(gf.FormatError, match=message):
        open_track(write("a.wig", text))


@pytest.mark.parametrize("width", [3, 4, 6, 10])
def test_long_bed_is_read_as_short_bed_is(width, rng, write):
    starts = rng.integers(10**6, size=9000).tolist()
    rows = [
        [f"chr{at % 3}", at, at + 9, "." if at % 2 else f"p{at}", 0, "+-."[at % 3], *"1234"][:width]
        for at in starts
    ]
    lines = ["\t".join(map(str, row)) + "\n" for row in rows]
    lines[5000] = "# a remark\n\n" + lines[5000]
    found, expected = gf.read_regions(write("own.bed", "".join(lines))), gf.read_regions(rows)
    for name in ("chroms", "starts", "ends", "names", "minus"):
        assert list(getattr(found, name)) == list(getattr(expected, name))
    for damaged in ("chr1\t9\t5", "chr1\t\t5", "chr1\t1,000\t5000"):
        lines[8000] = damaged + "\t." * (width - 3) + "\n"
        with pytest.raises(gf.InputError, match="line 8003"):
            gf.read_regions(write("own.bed", "".join(lines)))
