import csv
import gzip
import re

import numpy as np
import plain
import pytest
from Bio import motifs as bio_motifs

import genoml_fast as gf
from genoml_fast.errors import InputWarning

COUNTS = np.array([[7, 1, 1, 1], [0, 8, 2, 0], [1, 0, 9, 0], [2, 2, 0, 6], [5, 0, 1, 4]])


def rows(matrix, labels=None, form="{}"):
    lines = ["\t".join(f"{value:g}" for value in row) for row in matrix]
    labels = labels or [""] * len(lines)
    return "".join(f"{a}{form.format(b)}\n" for a, b in zip(labels, lines, strict=True))


NUMBERED = [f"0{n}\t" for n in range(1, 6)]
MEME = "MEME version 4\n\nALPHABET= ACGT\n\nMOTIF M1 Foo\nletter-probability matrix: w= 5\n"
XML_LETTERS = "".join(f'<letter id="{x}" symbol="{x}"/>' for x in "ACGT")
XML_ROWS = "".join('<pos A="{}" C="{}" G="{}" T="{}"/>'.format(*row) for row in COUNTS / 10)
LAYOUTS = {
    "meme": MEME + rows(COUNTS / 10),
    "meme, spelled-out alphabet": MEME.replace(
        "= ACGT", ' "DNA" DNA-LIKE\nA "Adenine" CC0000\nEND ALPHABET'
    )
    + rows(COUNTS / 10),
    "streme xml": f"<STREME><model><alphabet>{XML_LETTERS}</alphabet></model><motifs>"
    f'<motif id="M1" alt="Foo" nsites="10">{XML_ROWS}</motif></motifs></STREME>',
    "jaspar": ">M1\tFoo\n" + rows(COUNTS.T, "ACGT", " [ {} ]"),
    "bare rows": ">M1 Foo\n" + rows(COUNTS.T),
    "rows in another order": ">M1 Foo\n" + rows(COUNTS.T[[0, 3, 2, 1]], "atgc", " | {}"),
    "bare columns": "> M1 Foo\n" + rows(COUNTS),
    "commented header": ">M1 Foo\n# A T G C\n" + rows(COUNTS[:, [0, 3, 2, 1]]),
    "from R": '>M1 Foo\n"","A","C","G","T"\n'
    + rows(COUNTS, [f'"{n}",' for n in "12345"]).replace("\t", ","),
    "numbered columns": ">M1 Foo\n\t1\t2\t3\t4\t5\n" + rows(COUNTS.T, "ACGT", "\t{}"),
    "pasted from the web": MEME.replace(" ", "\xa0") + rows(COUNTS / 10),
    "log-odds": "M1\n" + rows(np.log(np.maximum(COUNTS, 1e-12) / 2.5)),
    "homer": ">ACGTA\tM1\t5.2\n" + rows(COUNTS / 10),
    "cis-bp": "TF Name\tFoo\nMotif\tM1\nPos\tA\tC\tG\tT\n" + rows(COUNTS / 10, NUMBERED),
    "transfac": "AC  M1\nXX\nID  Foo\nXX\nP0\tT\tG\tC\tA\n"
    + rows(COUNTS[:, ::-1], NUMBERED, "{}\tN")
    + "XX\n//\n",
    "uniprobe": "M1\n1\tAC.TA\t0.49\nEnrichment score matrix\n\n"
    + rows(-COUNTS.T, "ACGT", ":\t{}")
    + "\nEnergy matrix for enoLOGOS\n\nPO\t1\t2\t3\t4\t5\n"
    + rows(-COUNTS.T, "ACGT", ":\t{}")
    + "\nProbability matrix\n\n"
    + rows(COUNTS.T / 10, "ACGT", ":\t{}"),
}
SAVINGS = {
    "clean": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "spaces": lambda text: text.replace("\t", "   ").replace("\n", "  \n").encode(),
    "double spaced": lambda text: text.replace("\n", "\n\n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_however_saved(write, layout, saving):
    (motif,) = gf.read_motifs(write("file", SAVINGS[saving](LAYOUTS[layout])))
    assert (motif.id, motif.name) in (("M1", "Foo"), ("M1", "M1" * ("Foo" not in LAYOUTS[layout])))
    np.testing.assert_allclose(motif.frequencies, COUNTS / 10, atol=1e-5)


@pytest.mark.parametrize("separator", [",", ";", ", "])
def test_spreadsheet_with_a_title(write, separator):
    text = "My matrix\n\nPos\tA\tC\tG\tT\n" + rows(COUNTS, NUMBERED)
    (motif,) = gf.read_motifs(write("m.csv", text.replace("\t", separator)))
    np.testing.assert_allclose(motif.frequencies * motif.sites, COUNTS)


@pytest.mark.parametrize("layout", ["meme", "jaspar", "transfac", "streme xml"])
def test_a_cut_file_never_gives_another_motif(write, layout):
    text = LAYOUTS[layout]
    for size in range(len(text)):
        try:
            (motif,) = gf.read_motifs(write("cut", text[:size]))
        except gf.FormatError as error:
            message = str(error)
        else:
            message = "cut"
            np.testing.assert_allclose(motif.frequencies, COUNTS / 10, err_msg=text[:size])
        assert "cut" in message


def test_every_reference_file(data):
    folder = data / "motifs/formats"
    with open(folder / "expected.tsv") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            motifs = gf.read_motifs(folder / row["file"])
            first = motifs[0]
            found = len(motifs), first.width, first.consensus, first.letters
            expected = int(row["motif_count"]), int(row["width"]), row["consensus"], row["alphabet"]
            assert found == expected, row["file"]
            assert row["first_id"] in ("-", first.id), row["file"]


@pytest.mark.parametrize(
    ("name", "layout"), [("columns", "pfm-four-columns"), ("rows", "pfm-four-rows")]
)
def test_mixed_layouts_each_on_its_own(data, write, name, layout):
    path = data / f"motifs/formats/mixed_four_{name}.txt"
    parts = re.split(r"^(?=# )", path.read_text(), flags=re.MULTILINE)[1:]
    ours = [motif for part in parts for motif in gf.read_motifs(write("part", part))]
    with open(path) as file:
        theirs = bio_motifs.parse(file, layout)
    for our, their in zip(ours, theirs, strict=True):
        expected = np.array([their.pwm[letter] for letter in "ACGT"]).T
        np.testing.assert_allclose(our.frequencies, expected, atol=2e-5)


def test_log_odds_give_the_frequencies_of_their_counts(data):
    counts, scores = (
        gf.read_motifs(data / f"motifs/formats/hocomoco_KLF4.{x}") for x in ("pcm", "pwm")
    )
    np.testing.assert_allclose(scores[0].frequencies, counts[0].frequencies, atol=2e-3)


def test_sites(write):
    (jaspar,) = gf.read_motifs(write("a.sites", ">M1 Foo 1\nccACGt\n>M1 Foo 2\nATGaaa\n"))
    (listed,) = gf.read_motifs(write("mine.txt", "acg\nATG\n"))
    assert (jaspar.id, jaspar.name, listed.id) == ("M1", "Foo", "mine")
    assert jaspar.frequencies[1].tolist() == listed.frequencies[1].tolist() == [0, 0.5, 0, 0.5]


def test_ambiguous_matrices_are_asked_about(write):
    square = write("square.pfm", rows(COUNTS[:4]))
    with pytest.raises(gf.FormatError, match="give the orientation"):
        gf.read_motifs(square)
    assert gf.read_motifs(square, orientation="positions")[0].frequencies[0, 0] == 7 / 10
    assert gf.read_motifs(square, orientation="letters")[0].frequencies[0, 3] == 2 / 10
    assert len(gf.read_motifs(write("two", f">a\n{rows(COUNTS[:4])}>b\n{rows(COUNTS)}"))) == 2

    scores = write("scores.pwm", rows(COUNTS - 3))
    with pytest.raises(gf.FormatError, match="base is unclear"):
        gf.read_motifs(scores)
    assert gf.read_motifs(scores, log_base=2)[0].frequencies[0, 0] == pytest.approx(64 / 67)
    with pytest.raises(gf.FormatError, match="empty line may or may not"):
        gf.read_motifs(write("bare", rows(COUNTS) + "\n" + rows(COUNTS)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found no matrix"),
        (">chr1\n" + ("ACGT" * 15 + "\n") * 50, "are the files swapped"),
        ("chr1\t100\t200\nchr1\t300\t400\n", "found no matrix"),
        (">peak1\nACGTACGT\n>peak2\nTTGACGAA\n", "are the files swapped"),
        (rows(COUNTS) + "NA NA NA NA\n" + rows(COUNTS), "line 6: expected a number"),
        (rows(COUNTS / 10).replace("0.8", "8"), "position 2 add up to 8.2"),
        (rows(COUNTS[:4], NUMBERED[:4]), "give the orientation"),
        (">a\n" + rows(np.ones((5, 16))), "dinucleotide"),
        (">a\n" + rows(COUNTS).replace("9", "x"), "line 4: expected a number, but found 'x'"),
        (">a\n" + rows(COUNTS).replace("5", "x"), "line 6"),
        (">a\n" + rows(COUNTS / 10).replace(".", ","), "found '0,7'"),
        (">a\n" + rows(COUNTS) + ">b\n", "line 7: a title has no matrix"),
        (MEME + rows(COUNTS), "are they counts"),
        (MEME.replace("ACGT", "ACGTM") + rows(COUNTS), "only the DNA, RNA and protein"),
        (b"\x89PNG\r\n\x1a\n", "UTF-8"),
    ],
)
def test_bad_files(write, text, message):
    with pytest.raises(gf.FormatError, match=f"bad.txt.*{message}"):
        gf.read_motifs(write("bad.txt", text))


def test_folder(write, tmp_path):
    for name in ("M2_2.00.txt", "M1_2.00.txt"):
        write(name, "Pos\tA\tC\tG\tT\n" + rows(COUNTS / 10, NUMBERED))
    write("M3_2.00.txt", "Pos\tA\tC\tG\tT\n")
    with pytest.warns(InputWarning, match="skipped 1 files"):
        assert [motif.id for motif in gf.read_motifs(tmp_path)] == ["M1_2.00", "M2_2.00"]


@pytest.mark.parametrize("alphabet", ["dna", "rna", "protein"])
@pytest.mark.parametrize("name", ["out.meme", "out.jaspar.gz"])
def test_round_trip(rng, tmp_path, alphabet, name):
    motifs = plain.random_motifs(rng, [1, 4, 20, 33], alphabet)
    gf.write_motifs(motifs, tmp_path / name)
    for before, after in zip(motifs, gf.read_motifs(tmp_path / name), strict=True):
        assert (after.id, after.alphabet) == (before.id, alphabet)
        np.testing.assert_allclose(after.log_odds(), before.log_odds(), atol=1e-4)


@pytest.mark.parametrize(("name", "reader"), [("o.meme", "minimal"), ("o.jaspar", "jaspar")])
def test_biopython_reads_what_we_write(example_motifs, tmp_path, name, reader):
    motifs = gf.read_motifs(example_motifs)
    gf.write_motifs(motifs, tmp_path / name)
    with open(tmp_path / name) as file:
        theirs = bio_motifs.parse(file, reader)
    assert [str(motif.consensus) for motif in theirs] == [motif.consensus for motif in motifs]


def test_select(example_motifs):
    chosen = gf.read_motifs(example_motifs, select=["gata1", "MA0139"])
    assert [motif.id for motif in chosen] == ["MA0035.5", "MA0139.2"]
    assert len(gf.read_motifs(example_motifs, select="CTCF")) == 3
