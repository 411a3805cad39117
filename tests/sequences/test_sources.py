import bz2
import gzip
import os

import numpy as np
import pandas as pd
import plain
import polars as pl
import py2bit
import pysam
import pytest
from Bio import SeqIO
from Bio.Seq import Seq

import genoml_fast as gf


@pytest.fixture
def genome(rng):
    sizes = {"chr1": 1500, "tiny": 3, "chr2": 701}
    return {name: plain.random_letters(rng, size, "ACGTACGTacgtN") for name, size in sizes.items()}


@pytest.fixture
def files(genome, write, tmp_path):
    text = plain.fasta(genome).encode()
    indexed = write("indexed.fa", text)
    for name in ("blocks.fa.gz", "indexed.fa.gz"):
        pysam.tabix_compress(str(indexed), str(tmp_path / name))
    for name in ("indexed.fa", "indexed.fa.gz"):
        pysam.faidx(str(tmp_path / name))
    return {
        "plain": write("plain.fa", text),
        "gzip": write("gzip.fa.gz", gzip.compress(text)),
        "gzip without its extension": write("hidden.fa", gzip.compress(text)),
        "plain named as gzip": write("unpacked.fa.gz", text),
        "bzip2": write("a.fa.bz2", bz2.compress(text)),
        "bgzip": tmp_path / "blocks.fa.gz",
        "indexed": indexed,
        "indexed bgzip": tmp_path / "indexed.fa.gz",
        "2bit": write("genome.2bit", plain.two_bit(genome)),
    }


def as_dict(sequences):
    return dict(zip(sequences.names, sequences, strict=True))


def test_every_kind_of_file(genome, files, small_batches, tmp_path):
    regions = [("chr2", 600, 701), ("chr1", 0, 1400), ("tiny", 1, 1), ("chr1", 59, 61)]
    before = set(tmp_path.iterdir())
    for kind, path in files.items():
        assert as_dict(gf.read_sequences(path)) == genome, kind
        cut = gf.read_sequences(path, regions)
        assert list(cut) == [genome[chrom][start:end] for chrom, start, end in regions], kind
        assert list(zip(cut.chroms, cut.starts, strict=True)) == [row[:2] for row in regions]
    assert set(tmp_path.iterdir()) == before


def test_two_bit_against_py2bit(files, rng):
    regions = [("chr1", *sorted(rng.choice(1501, 2, replace=False).tolist())) for _ in range(50)]
    with py2bit.open(str(files["2bit"]), True) as theirs:
        expected = [theirs.sequence(*region) for region in regions]
    assert list(gf.read_sequences(files["2bit"], regions)) == expected


def test_truncated_files_are_refused(files, write):
    for kind in ("gzip", "bzip2", "bgzip", "2bit"):
        whole = files[kind].read_bytes()
        for size in (20, len(whole) // 2, len(whole) - 28):
            with pytest.raises(gf.FormatError, match=r"cut: .*truncated"):
                gf.read_sequences(write("cut", whole[:size]))
    damaged = bytearray(files["gzip"].read_bytes())
    damaged[-6] ^= 1
    with pytest.raises(gf.FormatError, match="damaged"):
        gf.read_sequences(write("damaged", damaged))


def test_a_stale_index_is_not_used(files, genome):
    path = files["indexed"]
    path.write_text(plain.fasta(genome, width=50))
    os.utime(f"{path}.fai", (0, 0))
    assert gf.read_sequences(path, [("chr2", 100, 200)])[0] == genome["chr2"][100:200]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n\n" + text.replace("\n", " \n\n"),
        lambda text: text.replace("GT", "G T").replace(">", "> "),
        lambda text: "; a comment\n# another\n" + text.rstrip(),
    ],
)
def test_fasta_however_saved(genome, write, small_batches, save):
    assert as_dict(gf.read_sequences(write("a.fa", save(plain.fasta(genome))))) == genome


def test_headers_across_fragments(rng, write, small_batches):
    records = {f"read{at}": plain.random_letters(rng, rng.integers(9)) for at in range(500)}
    assert as_dict(gf.read_sequences(write("a.fa", plain.fasta(records)))) == records


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no sequence"),
        ("ACGT\n", "begins with '>', but found 'ACGT'"),
        ("@read\nACGT\n+\nIIII\n", "found '@read'"),
        (">a\nAC\n>\nAC\n", "record 2 has no name"),
        (">a\nAC\n>b", "truncated"),
        (">a\nAC>b\nGT\n", "inside a line"),
        (">a\nAC\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_fasta(write, content, message):
    with pytest.raises(gf.FormatError, match=f"a.fa: .*{message}"):
        gf.read_sequences(write("a.fa", content))


def test_foreign_letter_is_located(write, small_batches):
    path = write("a.fa", plain.fasta({"a": "ACGT", "b": "A" * 999 + "E"}))
    with pytest.raises(gf.InputError, match=r"a.fa: sequence 'b' has 'E' at position 1000"):
        gf.scan(gf.PSFM.from_sites(["ACGT"]), path)


def test_python_objects(genome, files):
    with open(files["plain"]) as file:
        records = list(SeqIO.parse(file, "fasta"))
    for named in (genome, records, iter(records), {record.id: record for record in records}):
        assert as_dict(gf.read_sequences(named)) == genome
    assert as_dict(gf.read_sequences(records[1])) == {"tiny": genome["tiny"]}
    letters = list(genome.values())
    for kind in (tuple, np.array, pl.Series, pd.Series, iter):
        assert list(gf.read_sequences(kind(letters))) == letters
    mixed = [letters[0].encode(), Seq(letters[1]), bytearray(letters[2].encode())]
    assert as_dict(gf.read_sequences(mixed)) == dict(zip("012", letters, strict=True))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("ACGTACGT", r"add brackets: \['ACGTACGT'\]"),
        ("acgt" * 5000, "add brackets"),
        (["ACGT", None], "sequence 1 is NoneType"),
        (pl.DataFrame({"a": ["ACGT"]}), "one of its columns"),
        (7, "not int"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_objects(given, message):
    with pytest.raises(gf.InputError, match=message):
        gf.read_sequences(given)


def test_regions_need_distinct_names(write):
    with pytest.raises(gf.InputError, match="repeats a"):
        gf.read_sequences(write("a.fa", ">a\nAC\n>a\nGT\n"), [("a", 0, 1)])
