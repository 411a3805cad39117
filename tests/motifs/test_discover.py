import subprocess
import sys

import click
import numpy as np
import plain
import polars as pl
import pytest
from scipy.stats import hypergeom

import genoml_fast as gf
from genoml_fast.cli.discovery import discover
from genoml_fast.errors import InputWarning
from genoml_fast.motifs import discovery_sets
from genoml_fast.motifs.exact_test import log_fisher_pvalue

LONG, SHORT = "TGCTGACTCAGCGT", "AGATAAGG"
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"


def planted(rng, shares, count=300, length=80, letters="ACGT", flip=True):
    """Each word has a part of the sequence to itself."""
    room, sequences = length // max(1, len(shares)), []
    for _ in range(count):
        own = rng.choice(list(letters), length)
        for part, (word, share) in enumerate(shares.items()):
            if rng.random() < share:
                at = part * room + rng.integers(room - len(word) + 1)
                is_reverse = flip and rng.random() < 0.5
                own[at : at + len(word)] = list(
                    plain.reverse_complement(word) if is_reverse else word
                )
        sequences.append("".join(own))
    return sequences


def strands(motif):
    return {motif.consensus, motif.reverse_complement().consensus}


def likeness(motif, known):
    """The best correlation with `known`, over both strands and overlaps of most of its length."""
    padded = np.pad(motif.frequencies - 0.25, [(3, 3), (0, 0)])
    return max(
        np.corrcoef(own[at : at + known.width].ravel(), known.frequencies.ravel())[0, 1]
        for own in (padded, np.flip(padded))
        for at in range(len(own) - known.width + 1)
    )


def test_finds_each_motif_with_its_width(instruction_set, rng):
    sequences = planted(rng, {LONG: 0.7, SHORT: 0.4})
    found = gf.discover(sequences, n_motifs=3, evalue=1e-3)
    assert (len(found), len(found.candidates)) == (2, 3)
    assert LONG in strands(found[0])
    assert SHORT in strands(found[1])
    table = found.table
    assert table["total"].to_list() == [90] * 3
    assert table["with_hit"][0] / 90 == pytest.approx(0.7, abs=0.15)
    np.testing.assert_allclose(table["evalue"], 3 * table["pvalue"])
    assert gf.scan(found, [LONG], pvalue=1e-6)["motif"].to_list() == ["motif_1"]


def test_threads_change_nothing(rng):
    sequences = planted(rng, {SHORT: 0.5})
    one, three = (gf.discover(sequences, n_motifs=2, n_jobs=jobs) for jobs in (1, 3))
    assert one.table.equals(three.table)
    assert np.array_equal(one.candidates[1].frequencies, three.candidates[1].frequencies)


def test_held_out_sequences_do_not_shape_the_motifs(rng, monkeypatch):
    sequences, others = planted(rng, {SHORT: 0.6}, 200), planted(rng, {LONG: 1}, 60)
    before, split = gf.discover(sequences, n_motifs=2), discovery_sets._split
    monkeypatch.setattr(
        discovery_sets, "_split", lambda *given: [split(*given)[0], gf.Sequences(others)]
    )
    after = gf.discover(sequences, n_motifs=2)
    for one, other in zip(before.candidates, after.candidates, strict=True):
        assert np.array_equal(one.frequencies, other.frequencies)
    assert before.candidates[0].evalue < 1e-6 < after.candidates[0].evalue


def test_what_the_controls_have_too_is_no_discovery(rng):
    sequences, controls = planted(rng, {LONG: 0.5, SHORT: 0.5}), planted(rng, {LONG: 0.5, "A": 0})
    found = gf.discover(sequences, controls, n_motifs=2, evalue=1e-3)
    assert [SHORT in strands(motif) for motif in found] == [True]


def test_longer_sequences_are_no_discovery(rng):
    with pytest.warns(InputWarning, match=r"left out \d+% of the held-out"):
        found = gf.discover(planted(rng, {}, length=600), planted(rng, {}, length=30), n_motifs=1)
    assert found.table["pvalue"][0] > 1e-3


@pytest.mark.parametrize(
    "hide",
    [
        lambda own, _: own[:40] + "N" * 40,
        lambda own, _: own[:40] + own[40:].lower(),
        lambda own, _: "N".join(own[at : at + 15] for at in range(0, 80, 16)),
        lambda own, index: own.lower() if index % 2 else own,
    ],
    ids=["half N", "half masked", "scattered N", "every other masked"],
)
def test_unknown_letters_in_the_controls_are_no_discovery(hide):
    pvalues = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        sequences, controls = (
            ["".join(row) for row in rng.choice(list("ACGT"), (400, 80)).tolist()] for _ in "ab"
        )
        controls = [hide(own, index) for index, own in enumerate(controls)]
        found = gf.discover(sequences, controls, n_motifs=1, mask_lowercase=True, n_jobs=1)
        pvalues.append(found.candidates[0].evalue)
    assert np.count_nonzero(np.array(pvalues) <= 0.05) <= 5
    assert min(pvalues) > 1e-4


def test_short_controls_do_not_hide_a_motif_off_the_centre(rng):
    sequences = [LONG + own for own in planted(rng, {}, length=186)]
    (found,) = gf.discover(sequences, planted(rng, {}, length=50), n_motifs=1, evalue=1e-6)
    assert LONG in strands(found)


def test_a_motif_in_short_peptides(rng):
    peptides = planted(rng, {"HRDLKP": 0.6}, length=12, letters=AMINO_ACIDS, flip=False)
    found = gf.discover(peptides, alphabet="protein", n_motifs=1)
    assert found[0].consensus == "HRDLKP"
    assert found.table["controls_with_hit"][0] < 10


@pytest.mark.parametrize("length", [7, 9, 14])
def test_the_bare_prior_is_no_candidate(length, rng):
    peptides = planted(rng, {}, 100, length, letters=AMINO_ACIDS)
    for motif in gf.discover(peptides, alphabet="protein").candidates:
        assert motif.width <= length
        assert np.ptp(motif.frequencies, axis=0).max() > 0.01
        assert motif.consensus != "LLLLLL"


def test_the_table_has_the_threshold_in_bits(rng):
    sequences, controls = planted(rng, {SHORT: 1}), planted(rng, {SHORT[:-1] + "T": 1})
    found = gf.discover(sequences, controls, n_motifs=1, min_width=8, max_width=8)
    assert 0 <= found.table["threshold"][0] < found[0].log_odds().max(axis=1).sum() + 2


def test_files_keep_the_strands_and_evalue_and_follow_their_extension(rng, tmp_path):
    found = gf.discover(planted(rng, {SHORT: 0.8}, 100, flip=False), strands="forward", n_motifs=1)
    found.write(tmp_path / "a.meme")
    assert "strands: +\n" in (tmp_path / "a.meme").read_text()
    (read,) = gf.read_motifs(tmp_path / "a.meme")
    assert read.evalue == pytest.approx(found[0].evalue, rel=0.01, abs=0)
    found.write(tmp_path / "a.jaspar")
    assert (tmp_path / "a.jaspar").read_text().startswith(f">motif_1 {SHORT}\nA  [")


def test_an_empty_result_says_so_when_used(rng, tmp_path):
    found = gf.discover(planted(rng, {}), n_motifs=1, evalue=1e-6)
    assert repr(found) == "<Discovery: 0 significant of 1 motif tried>"
    found.write(tmp_path / "none.meme")
    for motifs in (found, tmp_path / "none.meme"):
        with pytest.raises(gf.InputError, match="holds no motifs"):
            gf.scan(motifs, ["ACGT"])


def test_copies_are_no_discovery(rng):
    distinct = planted(rng, {}, 40)
    with pytest.warns(InputWarning, match="left out 360 of 400"):
        found = gf.discover([*distinct, *map(plain.reverse_complement, distinct)] * 5, n_motifs=1)
    assert found.table["total"][0] == 12
    assert not found


def test_regions_follow_their_strand_and_may_not_overlap(rng):
    sequences = planted(rng, {SHORT: 0.8}, 100, flip=False)
    genome = {"chr": plain.reverse_complement("".join(sequences))}
    starts = np.append(np.arange(100) * 80, 40)
    regions = pl.DataFrame({"chrom": "chr", "start": starts, "end": starts + 80, "strand": "-"})
    with pytest.warns(InputWarning, match="left out 1 of 101"):
        found = gf.discover(genome, regions=regions, strands="forward", n_motifs=1)
    assert found[0].consensus == SHORT


@pytest.mark.parametrize(
    ("alphabet", "letters", "word"),
    [("protein", AMINO_ACIDS, "HRDLKPEN"), ("rna", "ACGU", "UGUACAUA")],
)
def test_other_alphabets(alphabet, letters, word, rng):
    sequences = planted(rng, {word: 0.7}, 100, letters=letters, flip=False)
    assert gf.discover(sequences, alphabet=alphabet, n_motifs=1)[0].consensus == word


def test_widths_stay_within_their_bounds_and_the_sequences(rng):
    sequences = planted(rng, {LONG: 0.8}, 100)
    assert gf.discover(sequences, n_motifs=1, max_width=7)[0].width == 7
    assert gf.discover(sequences, n_motifs=1, min_width=20)[0].width == 20
    with pytest.warns(InputWarning, match="repeat"):
        found = gf.discover(planted(rng, {SHORT: 0.7}, 400, length=11), n_motifs=1)
    assert SHORT in strands(found[0])


def test_the_prior_and_the_mask_are_used(rng):
    sequences = planted(rng, {SHORT.lower(): 1}, 100, flip=False)
    sharp, blunt = (
        gf.discover(sequences, n_motifs=1, prior=gf.DirichletMixture.flat(strength))[0]
        for strength in (1, 20)
    )
    assert sharp.frequencies.max() > 0.95 > 0.9 > blunt.frequencies.max()
    assert not gf.discover(sequences, n_motifs=1, mask_lowercase=True, evalue=1e-3)


def test_too_few_to_test_is_said(rng):
    with pytest.warns(InputWarning, match="no motif can be significant"):
        assert not gf.discover(planted(rng, {LONG: 1}, 6))


@pytest.mark.parametrize(
    ("sequences", "options", "message"),
    [
        ([], {}, "at least 4 distinct"),
        (["ACGTACGTA"] * 9, {}, "at least 4 distinct"),
        (["ACG", "AAA", "CCA", "ATA"], {}, "6 known letters.*regions too short"),
        (["N" * length for length in range(9, 19)], {}, "6 known letters"),
        (["ANCN" * length for length in range(3, 40)], {}, "in a row.*masked with N"),
        (["acgtacgt" + "a" * n for n in range(9)], {"mask_lowercase": True}, "lower case"),
        (["A" * 100_001], {}, "give regions"),
        (["MKLEQ"], {}, "for proteins"),
        (["ACGT"], {"max_width": 5}, "min_width is 6.*--min-width"),
        (["ACGT"], {"held_out": 0}, "held_out"),
        (["ACGT"], {"n_motifs": 0}, "n_motifs"),
        (["ACGT"], {"alphabet": "protein", "strands": "both"}, "one strand"),
        (["ACGT"], {"prior": gf.DirichletMixture.generic("protein")}, "the prior is for protein"),
    ],
)
def test_bad_input(sequences, options, message):
    with pytest.raises(gf.InputError, match=message):
        gf.discover(sequences, **options)


def test_the_exact_test_agrees_with_scipy(rng):
    for size, control_size in rng.integers(1, [5, 5, 3000, 900], (40, 4)).reshape(-1, 2).tolist():
        found, others = int(rng.integers(size + 1)), int(rng.integers(control_size + 1))
        own = np.arange(found, size + 1)
        terms = hypergeom.logpmf(own, size + control_size, found + others, size)
        expected = pytest.approx(np.logaddexp.reduce(terms), abs=1e-8)
        assert log_fisher_pvalue(found, size, others, control_size) == expected


def test_the_command(command, write, rng, tmp_path):
    sequences = planted(rng, {LONG: 0.7}, 100)
    path = write("peaks.fa", plain.fasta(dict(enumerate(sequences))))
    done = command(
        "discover", path, "-n", 1, "-o", "a.meme", "--table", "a.tsv", "--logos", "a.svg"
    )
    (expected,), (read,) = gf.discover(path, n_motifs=1), gf.read_motifs(tmp_path / "a.meme")
    np.testing.assert_allclose(read.frequencies, expected.frequencies, atol=1e-8)
    assert f"E= {expected.evalue:.3g}" in (tmp_path / "a.meme").read_text()
    assert expected.consensus in (tmp_path / "a.tsv").read_text()
    assert "1 motif in a.meme" in done.stderr
    assert f"{expected.consensus} with E = {expected.evalue:.2g}" in done.stderr
    assert "<svg" in (tmp_path / "a.svg").read_text()
    nothing = command("discover", path, "--controls", path, "-n", 1, "--evalue", 1e-3)
    assert nothing.stdout.startswith("MEME version 4")
    assert "MOTIF" not in nothing.stdout
    assert "no motif is significant; of 1 tried, the best is" in nothing.stderr


def test_regions_given_as_controls_point_to_their_option():
    with pytest.raises(click.UsageError, match="--control-regions"):
        discover.main(["peaks.fa", "--controls", "b.bed"], standalone_mode=False)


def test_discovery_loads_neither_scipy_nor_scikit_learn(write, rng):
    path = write("peaks.fa", plain.fasta(dict(enumerate(planted(rng, {}, 30)))))
    code = "import sys, genoml_fast as gf; gf.discover(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, path], text=True).split()
    assert not {"scipy", "sklearn"} & set(loaded)


@pytest.mark.parametrize("seed", range(3))
def test_oct4_sox2_in_nanog_peaks(seed, data, example_motifs):
    (known,) = gf.read_motifs(example_motifs, select="Pou5f1::Sox2")
    (found,) = gf.discover(data / "sequences/nanog_train_pos.fa.gz", n_motifs=1, random_state=seed)
    assert likeness(found, known) > 0.9
    assert found.evalue < 1e-50


def test_the_e_box_in_nfe2_peaks(data):
    """These peaks hold USF's E-box, and none has the consensus of NFE2 itself."""
    peaks = gf.read_sequences(data / "sequences/nfe2_train_pos.fa.gz")
    (known,) = gf.read_motifs(data / "motifs/jaspar2024_vertebrates.meme", select="USF2")
    (found,) = gf.discover(peaks, n_motifs=1)
    assert likeness(found, known) > 0.9
    assert found.evalue < 1e-50


def test_nfe2_sites_planted_in_genomic_sequence(data, rng):
    (known,) = gf.read_motifs(data / "motifs/jaspar2024_vertebrates.meme", select="MAF::NFE2")
    sequences = list(gf.read_sequences(data / "sequences/nfe2_train_neg.fa.gz"))
    for index, site in enumerate(known.sample(len(sequences) // 4, rng)):
        at = rng.integers(len(sequences[index]))
        sequences[index] = sequences[index][:at] + site + sequences[index][at:]
    assert likeness(gf.discover(sequences, n_motifs=1)[0], known) > 0.9


def test_shuffled_peaks_have_nothing(data):
    peaks = gf.read_sequences(data / "sequences/nfe2_train_pos.fa.gz")
    shuffles = (gf.shuffle(peaks, random_state=seed) for seed in range(1, 5))
    assert [len(gf.discover(own, n_motifs=2)) for own in shuffles] == [0] * 4
