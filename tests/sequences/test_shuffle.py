import itertools
from collections import Counter

import plain
import pytest
from scipy.stats import chisquare

import genoml_fast as gf


def doublets(sequence):
    return Counter(itertools.pairwise(sequence))


@pytest.mark.parametrize(("alphabet", "letters"), [("dna", "ACGTN"), ("protein", "ACDEWYX")])
def test_doublets_and_ends_are_kept(rng, alphabet, letters):
    sequences = [plain.random_letters(rng, size, letters) for size in range(80)]
    shuffled = list(gf.shuffle(sequences, alphabet=alphabet, random_state=1, n_jobs=3))
    assert shuffled == list(gf.shuffle(sequences, alphabet=alphabet, random_state=1, n_jobs=1))
    assert shuffled[-1] != sequences[-1]
    for before, after in zip(sequences, shuffled, strict=True):
        assert (doublets(after), after[:1]) == (doublets(before), before[:1])


def test_every_arrangement_is_equally_likely():
    sequence = "AACGACAGCA"
    words = ("A" + "".join(word) + "A" for word in itertools.product("ACG", repeat=8))
    possible = {word for word in words if doublets(word) == doublets(sequence)}
    drawn = Counter(gf.shuffle([sequence] * 20_000, random_state=0))
    assert set(drawn) == possible
    assert chisquare(list(drawn.values())).pvalue > 1e-3
