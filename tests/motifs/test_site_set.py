"""The core's part of discovery, against the model written out in NumPy."""

import itertools

import numpy as np
import plain
import pytest

from genoml_fast import _native
from genoml_fast.sequences.alphabet import encode, encoding_of, letters_of

FLANK, SHARE, LEAST_WEIGHT = 3, 0.4, 1e-3
KINDS = [("dna", True), ("dna", False), ("protein", False)]


def site_set(sequences, alphabet, both_strands):
    return _native.SiteSet(_native.Text(sequences), encoding_of(alphabet), both_strands)


def windows(codes, motif, surprises, both_strands):
    """The score, start and strand of each known window, against a first-order background."""
    width, size = motif.shape
    for start in range(len(codes) - width + 1):
        if (own := codes[start : start + width]).max() < size:
            surprise = sum(
                surprises[1][codes[at - 1] * size + codes[at]]
                if at and codes[at - 1] < size
                else surprises[0][codes[at]]
                for at in range(start, start + width)
            )
            for is_reverse, matrix in enumerate([motif, motif[::-1, ::-1]][: 1 + both_strands]):
                yield np.log(matrix[np.arange(width), own]).sum() + surprise, start, is_reverse


def expected(sequences, motif, surprises, alphabet, both_strands):
    width, size = motif.shape
    counts, shares, best = np.zeros((width + 2 * FLANK, size)), [], []
    for sequence in sequences:
        codes = encode(sequence, encoding_of(alphabet)).astype(int)
        found = list(windows(codes, motif, surprises, both_strands))
        best.append(max((score for score, *_ in found), default=-np.inf))
        if found:
            odds = np.exp([score for score, *_ in found]) * SHARE / len(found)
            weights = odds / (odds.sum() + 1 - SHARE)
            shares.append(weights.sum())
            one_hot = np.pad(codes[:, None] == np.arange(size), [(FLANK, FLANK), (0, 0)])
            for weight, (_, start, is_reverse) in zip(weights, found, strict=True):
                site = one_hot[start : start + len(counts)]
                counts += weight * (weight > LEAST_WEIGHT) * (np.flip(site) if is_reverse else site)
    return counts, shares, best


@pytest.mark.parametrize(("alphabet", "both_strands"), KINDS)
@pytest.mark.parametrize("width", [1, 7, 40])
def test_the_e_step(alphabet, both_strands, width, instruction_set, rng):
    letters = letters_of(alphabet)
    size = len(letters)
    motif = rng.dirichlet(np.full(size, 0.4), width) + 1e-3
    consensus = "".join(letters[code] for code in motif.argmax(axis=1))
    sequences = ["", "X" * 50, consensus, consensus[1:], f"{consensus}X{consensus.lower()}"]
    for length in (5, 15, 16, 17, 33, 70):
        sequences.append("".join(rng.choice(list(letters * (60 // size) + "X"), length + width)))
    surprises = [np.log(size) + rng.normal(0, 0.3, size**length) for length in (1, 2)]
    own = site_set(sequences, alphabet, both_strands)
    own.set_background(surprises)

    counts, shares, best = expected(sequences, motif, surprises, alphabet, both_strands)
    found_counts, sites, with_room = own.expect(motif, SHARE, FLANK, len(sequences), 1)
    np.testing.assert_allclose(found_counts, counts, atol=2 * LEAST_WEIGHT)
    assert (sites, with_room) == (pytest.approx(sum(shares), rel=1e-4), len(shares))
    np.testing.assert_allclose(own.best_scores(motif, 1), best, atol=1e-4)


def test_threads_change_no_bit(instruction_set, rng):
    own = site_set([plain.random_letters(rng, 90) for _ in range(500)], "dna", True)
    motif = rng.dirichlet(np.ones(4), 8)
    one, three = (own.expect(motif, SHARE, FLANK, 450, threads) for threads in (1, 3))
    assert np.array_equal(one[0], three[0])
    assert one[1:] == three[1:]
    assert one[2] == 450


@pytest.mark.parametrize(("alphabet", "both_strands"), KINDS)
def test_words_are_counted(alphabet, both_strands, rng):
    sequences = ["".join(rng.choice(list("ACGTACGTX"), length)) for length in (0, 2, 3, 40, 200)]
    read = [[own, plain.reverse_complement(own)][: 1 + both_strands] for own in sequences]
    triples = [[own[at : at + 3] for own in pair for at in range(len(own))] for pair in read]
    words = map("".join, itertools.product(letters_of(alphabet), repeat=3))
    counts = np.array([[own.count(word) for own in triples] for word in words])
    own = site_set(sequences, alphabet, both_strands)
    assert np.array_equal(own.count_words(3, False), counts.sum(axis=1))
    assert np.array_equal(own.count_words(3, True), (counts > 0).sum(axis=1))


def test_erasing_takes_sites_on_both_strands(instruction_set):
    own = site_set(["CCAAGTCCCCACTTC", "GGGG"], "dna", True)
    own.erase(np.eye(4)[[0, 0, 2, 3]] * 0.96 + 0.01, 4, 1)
    left = site_set(["CCNNNNCCCCNNNNC", "GGGG"], "dna", True)
    assert np.array_equal(own.count_words(2, False), left.count_words(2, False))
