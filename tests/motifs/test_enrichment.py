import numpy as np
import plain
import pytest
from scipy.stats import fisher_exact

import genoml_fast as gf
from genoml_fast.motifs.comparison import KnownRuns
from genoml_fast.sequences.alphabet import encoding_of


def test_planted_motif_ranks_first(rng, example_motifs):
    motifs = gf.read_motifs(example_motifs)
    sites = next(motif for motif in motifs if motif.name == "SRF").sample(100, rng)
    peaks = [plain.random_letters(rng, 100) + site for site in sites]
    table = gf.enrichment(motifs, peaks)
    assert table["motif_name"][0] == "SRF"
    assert table["qvalue"][0] < 1e-20
    assert (table["qvalue"][1:] > 0.05).all()
    assert table.equals(gf.enrichment(motifs, peaks, n_jobs=1))


def test_counts_and_fisher(rng, example_motifs):
    sets = [[plain.random_letters(rng, 150) for _ in range(size)] for size in (80, 120)]
    table = gf.enrichment(example_motifs, *sets, pvalue=1e-3)
    scanner = gf.Scanner(example_motifs, 1e-3)
    present = [(scanner.count(sequences) > 0).sum(axis=0) for sequences in sets]
    for motif, ours, theirs in zip(scanner.motifs, *present, strict=True):
        row = table.filter(motif=motif.id).row(0, named=True)
        assert (row["with_hit"], row["controls_with_hit"]) == (ours, theirs)
        expected = fisher_exact([[ours, 80 - ours], [theirs, 120 - theirs]], "greater").pvalue
        assert row["pvalue"] == pytest.approx(expected)
    assert table["pvalue"].is_sorted()


def test_longer_sequences_alone_are_not_enrichment(rng, example_motifs):
    long = [plain.random_letters(rng, size) for size in rng.integers(300, 2000, 400)]
    short = [plain.random_letters(rng, size) for size in rng.integers(100, 500, 700)]
    assert gf.enrichment(example_motifs, long, short)["qvalue"].min() > 0.01


@pytest.mark.parametrize("step", [1, 15])
def test_unknown_letters_in_the_controls_are_not_enrichment(step, rng, example_motifs):
    sequences, controls = ([plain.random_letters(rng, 200) for _ in range(1500)] for _ in "ab")
    hidden = {*range(100, 200, step), *range(0, 100, 15)}
    controls = ["".join("N" if at in hidden else c for at, c in enumerate(own)) for own in controls]
    assert gf.enrichment(example_motifs, sequences, controls, pvalue=1e-3)["qvalue"].min() > 1e-3


def test_sequences_without_a_window_are_not_counted():
    motifs = [gf.PSFM.from_sites([site] * 9, site) for site in ("GATAAG", "GATAAGCCGT")]
    table = gf.enrichment(motifs, ["CGATAAGC", "NNNNNNNN"], ["CCCCCCCC", "CCC"], pvalue=1e-3)
    counts = table.select("with_hit", "total", "controls_with_hit", "controls_total", "pvalue")
    assert counts.rows() == [(1, 1, 0, 1, pytest.approx(0.5)), (0, 0, 0, 0, 1)]


def test_an_unreachable_threshold_is_said_once(rng):
    motifs = [gf.PSFM.from_sites([site] * 9, site) for site in ("GAT", "GATAAGCCGT")]
    with pytest.warns(UserWarning, match="1 of 2 motifs cannot reach") as caught:
        gf.enrichment(motifs, ["N" + plain.random_letters(rng, 50) for _ in range(9)])
    assert len(caught) == 1


def test_cuts_keep_the_middle_windows():
    own, others = (
        KnownRuns(gf.Sequences(rows), encoding_of("dna"))
        for rows in (["ACGTNNCANGGTCA", "NN"], ["AC", "TTTTT"])
    )
    assert own.windows(3).tolist() == [5, 0]
    assert list(own.cut_to_match(others, 3)) == ["CGTNNCANGGTC"]


def test_nanog_peaks_hold_the_oct4_sox2_motif(data):
    folder = data / "sequences"
    sets = folder / "nanog_train_pos.fa.gz", folder / "nanog_train_neg.fa.gz"
    table = gf.enrichment(data / "motifs/jaspar2024_vertebrates.meme", *sets)
    assert table["motif_name"][0] == "Pou5f1::Sox2"
    assert np.isfinite(table["fold"].to_numpy()).all()
