import itertools
import math

import numpy as np
import pandas as pd
import plain
import pytest
from Bio import motifs as bio_motifs

import genoml_fast as gf

SITES = ["TACAA", "TACGC", "TACAC", "TACCC", "AACCC", "AATGC", "AATGC"]
MOTIF = gf.PSFM.from_sites(SITES)
BACKGROUND = {"A": 0.3, "C": 0.2, "G": 0.2, "T": 0.3}


def test_against_biopython():
    theirs = bio_motifs.create(SITES)
    theirs.background = BACKGROUND
    assert MOTIF.consensus == theirs.consensus
    np.testing.assert_allclose(MOTIF.information_content(BACKGROUND), theirs.relative_entropy, 1e-5)
    theirs.pseudocounts = {letter: 2 * share for letter, share in BACKGROUND.items()}
    scores = np.array([theirs.pssm[letter] for letter in "ACGT"]).T
    np.testing.assert_allclose(MOTIF.log_odds(BACKGROUND, 2), scores, atol=1e-5)
    ratio = MOTIF.likelihood_ratio("TACGA", BACKGROUND, 2)
    assert math.log2(ratio) == pytest.approx(theirs.pssm.calculate("TACGA"), abs=1e-4)


def test_constructors_agree():
    counts = MOTIF.frequencies * 7
    named = pd.DataFrame(counts, columns=list("ACGT"))[list("TGAC")]
    for other in (gf.PSFM.from_counts(counts), gf.PSFM.from_counts(named)):
        np.testing.assert_allclose(other.log_odds(), MOTIF.log_odds())
    rescored = gf.PSFM.from_log_odds(MOTIF.log_odds() * math.log(2), base=math.e)
    np.testing.assert_allclose(rescored.log_odds(), MOTIF.log_odds())


def test_likelihoods():
    assert MOTIF.likelihood("TACGC", pseudocount=0) == pytest.approx(4 * 7 * 5 * 3 * 6 / 7**5)
    assert MOTIF.likelihood("GGGGG", pseudocount=0) == 0 < MOTIF.likelihood("GGGGG")
    assert MOTIF.likelihood("TANGC") == pytest.approx(
        sum(MOTIF.likelihood(f"TA{x}GC") for x in "ACGT")
    )
    averaged = sum(
        w * MOTIF.likelihood_ratio(f"TA{x}GC", BACKGROUND) for x, w in BACKGROUND.items()
    )
    assert MOTIF.likelihood_ratio("TANGC", BACKGROUND) == pytest.approx(averaged, rel=1e-5)


def test_pvalues_by_counting_every_word():
    words = ["".join(word) for word in itertools.product("ACGT", repeat=5)]
    hits = gf.scan(MOTIF, words, 1, background=BACKGROUND, strands="forward")
    scores = hits["score"].to_numpy()
    chances = np.array([math.prod(map(BACKGROUND.get, word)) for word in words])
    expected = (scores >= scores[:, None]) @ chances
    np.testing.assert_allclose(hits["pvalue"], expected, rtol=1e-4)
    for at in (0, 100, 777):
        assert MOTIF.pvalue(scores[at], BACKGROUND) == pytest.approx(expected[at], rel=1e-4)
    assert ((scores >= MOTIF.threshold(0.02, BACKGROUND)) == (expected <= 0.02)).all()
    assert (MOTIF.pvalue(99), MOTIF.pvalue(-999)) == (0, pytest.approx(1))
    assert MOTIF.threshold(1e-9) == math.inf


def test_reverse_complement():
    expected = gf.PSFM.from_sites(map(plain.reverse_complement, SITES))
    np.testing.assert_array_equal(MOTIF.reverse_complement().frequencies, expected.frequencies)


def test_samples_follow_the_frequencies():
    sites = MOTIF.sample(20_000, random_state=1)
    np.testing.assert_allclose(gf.PSFM.from_sites(sites).frequencies, MOTIF.frequencies, atol=0.015)
    assert sites[:5] == MOTIF.sample(5, random_state=1)


def test_motif_without_information():
    assert len(gf.scan(gf.PSFM(np.full((3, 4), 0.25)), ["ACGTA"], 1)) == 6


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gf.PSFM([[1, 2, 3, 4]]), "are they counts"),
        (lambda: gf.PSFM([[np.nan, 0, 0, 1]]), "finite"),
        (lambda: gf.PSFM(np.full((1025, 4), 0.25)), "1 to 1024 positions"),
        (lambda: gf.PSFM([[1, 0, 0, 0]], sites=0), "positive"),
        (lambda: gf.PSFM.from_counts([[1, 0, 0, 0], [0] * 4]), "position 2 has no counts"),
        (lambda: gf.PSFM.from_sites(["ACG", "AC"]), "2 letters, not 3"),
        (lambda: gf.PSFM.from_sites(["AEG"]), "outside the dna alphabet"),
        (lambda: gf.PSFM.from_sites("ACG"), "brackets"),
        (lambda: gf.PSFM.from_sites([]), "at least one site"),
        (lambda: MOTIF.likelihood("ACG"), "3 letters, not 5"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(gf.InputError, match=message):
        make()


def test_the_unrounded_best_score_has_the_smallest_pvalue(example_motifs):
    for motif in gf.read_motifs(example_motifs):
        found = motif.pvalue(motif.log_odds().max(axis=1).sum())
        assert found >= 0.99 * 0.25**motif.width
