import numpy as np
import pytest

import genoml_fast as gf
from genoml_fast import DirichletMixture

ROWS = {"a": "LI-DKW", "b": "LVEDR-", "c": "MV-EKW"}
STOCKHOLM = """# STOCKHOLM 1.0
#=GF ID   one
#=GF AC   PF1.2
#=GS a DE anything

a LI.
b LVe
#=GR b SS HHH
c MV.

a DKW
b DR-
c EKW
#=GC RF xxx
//
"""
FAMILIES = ("fn3", "Pkinase", "RRM_1")


@pytest.mark.parametrize(
    "content",
    [
        STOCKHOLM,
        "\ufeff\n" + STOCKHOLM.replace("\n", " \r\n"),
        STOCKHOLM.replace("\n\n", "\n").replace("a ", "a\t").rstrip(),
        ">a x\nLI-\nDKW\n>b\nLVEDR-\n>c\nMV~EKW\n",
        ">a\nli.dkw\n>b\nlvedr.\n>c\nmv.ekw\n",
        ">a\nLI-..DKW\n>b\nLVEaaDR-\n>c\nMV-p.EKW\n",
        ">a\nLI-DKW\n>b\nLVEaaDR-\n>c\nMV-pEKWgg\n",
    ],
)
def test_every_form_gives_the_same_rows(content, write):
    read = gf.read_alignment(write("family", content))
    assert dict(zip(read.sequences.names, read.sequences, strict=True)) == ROWS
    assert read.alphabet == "protein"


def test_several_alignments_in_a_file(write):
    path = write("both.sto", STOCKHOLM + "# STOCKHOLM 1.0\nx ACGU\n//\n")
    read = [(own.id, own.name, own.alphabet) for own in gf.read_alignments(path)]
    assert read == [("PF1.2", "one", "protein"), ("both_2", "both_2", "rna")]
    assert gf.read_alignment(path, select="pf1").name == "one"
    with pytest.raises(gf.InputError, match="but found 2"):
        gf.profile(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds none"),
        ("CLUSTAL W\n", "line 1: expected '# STOCKHOLM 1.0'"),
        (STOCKHOLM.replace("//", ""), "truncated"),
        (STOCKHOLM.replace("//", STOCKHOLM), "expected '//'"),
        (STOCKHOLM.replace("c EKW\n", ""), "'c' has 3 columns"),
        (STOCKHOLM.replace("c MV.", "b MV."), "line 9: 'b' is twice"),
        (STOCKHOLM.replace("DKW", "D W"), "line 11: expected a name"),
        (STOCKHOLM.replace("DKW", "D1W"), "'a' has '1' at position 5"),
        ("# STOCKHOLM 1.0\n//\n", "at least one sequence"),
        (">a\nLIDK\n>b\nLID\n", "are the sequences aligned"),
    ],
)
def test_bad_files(content, message, write):
    with pytest.raises(gf.FormatError, match=message):
        gf.read_alignment(write("family", content))


def test_copies_share_their_weight():
    np.testing.assert_allclose(gf.Alignment(["ACG"] * 4 + ["TTT"]).weights(), [0.25] * 4 + [1])
    expected = np.array([1 / 4 + 1 / 3, 1 / 4 + 1 / 3, 1 / 2 + 1 / 3]) * 3 / 2
    np.testing.assert_allclose(gf.Alignment(["AA", "AC", "GT"]).weights(), expected)


def test_near_copies_count_as_one():
    row = "HRDLKPENAAGG"
    gapped = [row[:at] + "-" + row[at + 1 :] for at in range(12)]
    changed = [row[:at] + "W" + row[at + 1 :] for at in range(12)]
    assert gf.Alignment([row] * 38 + gapped).weights().sum() == pytest.approx(1)
    assert gf.Alignment([row, *changed, row[::-1]]).weights().sum() == pytest.approx(2)


def test_ambiguous_nucleotides_are_not_protein():
    motif = gf.profile(["ACGTRYACGT", "ACGTRYACGT"])
    assert (motif.alphabet, motif.consensus) == ("dna", "ACGTNNACGT")
    assert gf.profile(["HRDMKS"]).alphabet == "protein"


def test_columns_of_unknown_letters_have_no_consensus(tmp_path):
    motif = gf.profile(["HRXLKP*", "HRXLKP*"])
    gf.write_motifs(motif, tmp_path / "a.meme")
    assert motif.consensus == gf.read_motifs(tmp_path / "a.meme")[0].consensus == "HRXLKPX"


def test_many_columns_are_fitted_in_blocks(rng, monkeypatch):
    counts = rng.integers(5, size=(50, 20))
    whole = DirichletMixture.fit(counts, 3, tol=0.01)
    monkeypatch.setattr("genoml_fast.motifs.dirichlet_likelihood._CELLS_AT_ONCE", 420)
    np.testing.assert_allclose(DirichletMixture.fit(counts, 3, tol=0.01).alphas, whole.alphas)
    monkeypatch.setattr("genoml_fast.memory.usable_bytes", lambda: 10_000)
    with pytest.raises(gf.InputError, match="fewer columns"):
        DirichletMixture.fit(counts, 3)


def test_gappy_columns_are_left_out():
    aligned = gf.Alignment([row + "-" for row in ROWS.values()])
    widths = [gf.profile(aligned, max_gaps=share).width for share in (0, 0.5, 1)]
    assert widths == [4, 5, 6]
    assert aligned.columns().tolist() == [0, 1, 3, 4, 5]


def test_counts_can_be_scaled_down():
    motif = gf.profile(["A"] * 8, DirichletMixture.flat(2), weighting="none", max_sequences=2)
    np.testing.assert_allclose(motif.frequencies, [[0.625, 0.125, 0.125, 0.125]])


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (["A-", "-C"], {"max_gaps": 0.1}, "every column"),
        (["AC"], {"max_gaps": 2}, "max_gaps"),
        (["AC"], {"weighting": "tree"}, "weighting"),
        (["A" * 1025], {}, "1 to 1024 positions"),
        (["LW"], {"prior": DirichletMixture.generic()}, "the prior is for dna"),
    ],
)
def test_bad_arguments(rows, options, message):
    with pytest.raises(gf.InputError, match=message):
        gf.profile(rows, **options)


def test_the_commands(command, write, tmp_path):
    path = write("family.sto", STOCKHOLM)
    command("fit-prior", path, "-n", 1, "-o", "own.pri")
    done = command("profile", "-", "--prior", "own.pri", "-o", "own.meme", stdin=path.read_bytes())
    assert "scan with --background motif" in done.stderr
    (read,) = gf.read_motifs(tmp_path / "own.meme")
    expected = gf.profile(path, DirichletMixture.fit(path, 1))
    np.testing.assert_allclose(read.frequencies, expected.frequencies, atol=1e-8)
    hits = gf.scan(read, ["GGGLVDKWGG"], background="motif")
    assert hits.select("motif", "start").rows() == [("PF1.2", 3)]


def held_out_bits(family, priors, draws=20):
    """For each prior: bits per residue of the other sequences, under profiles from five."""
    rng, rows, bits = np.random.default_rng(0), np.array(list(family.sequences)), []
    residues = np.array([list(row) for row in rows])[..., None] == np.array(list(priors[0].letters))
    for _ in range(draws):
        chosen, others = np.split(rng.permutation(len(rows)), [5])
        five = gf.Alignment(rows[chosen].tolist())
        counts, unseen = five.counts(), residues[others].sum(axis=0)[five.columns()]
        scores = [(unseen * np.log2(prior.posterior_mean(counts))).sum() for prior in priors]
        bits.append(-np.array(scores) / unseen.sum())
    return np.mean(bits, axis=0)


def test_mixtures_beat_flat_pseudocounts_on_held_out_pfam_sequences(data):
    """`pytest -s` shows the table of docs/discovery.md."""
    families = [gf.read_alignment(data / f"proteins/pfam_{name}.sto.gz") for name in FAMILIES]
    blocks9 = gf.read_dirichlet(data / "proteins/blocks9.tsv")
    flat = [
        DirichletMixture.flat(strength, "protein", background)
        for background in ("uniform", "fimo")
        for strength in range(1, 13)
    ]
    table = []
    for family in families:
        fitted = DirichletMixture.fit([own for own in families if own is not family])
        bits = held_out_bits(family, [blocks9, DirichletMixture.generic("protein"), fitted, *flat])
        table.append([*bits[3:].reshape(2, -1).min(axis=1), *bits[:3]])
    print(np.round([*table, np.mean(table, axis=0)], 3))
    uniform, background, published, generic, fitted = np.transpose(table)
    assert (np.maximum(generic, fitted) < np.minimum(uniform, background)).all()
    assert published.mean() < min(uniform.mean(), background.mean())
