"""The scan and best-score kernels against the plain versions, on every instruction set."""

import numpy as np
import plain
import pytest

import genoml_fast as gf

pytestmark = pytest.mark.usefixtures("instruction_set")
WIDTHS = [1, 2, 5, 8, 9, 10, 11, 13, 16, 17, 19, 20, 21, 26, 33, 45]


def has_index(scanner):
    return scanner._search.scanner(scanner._search.both_strands).has_index


@pytest.mark.parametrize("pvalue", [0.3, 3e-3, 1e-5])
def test_filter(rng, pvalue):
    motifs = plain.random_motifs(rng, [*WIDTHS, 70, 140])
    sequences = plain.awkward_sequences(rng, motifs, 2000 if pvalue > 0.1 else 9000)
    plain.assert_same_hits(
        gf.scan(motifs, sequences, pvalue), plain.scan(motifs, sequences, pvalue)
    )


# At 1e-3, AVX-512's filter is cheaper than the index.
@pytest.mark.parametrize("pvalue", [3e-4, 1e-4, 1e-6])
def test_index_finds_what_the_filter_finds(rng, pvalue):
    motifs = plain.random_motifs(rng, [*WIDTHS, 70, *rng.integers(9, 22, 400)])
    sequences = plain.awkward_sequences(rng, motifs, 60_000)
    scanner = gf.Scanner(motifs, pvalue, n_jobs=3)
    assert has_index(scanner)
    hits = scanner.scan(sequences)

    # One motif at a time is never worth an index.
    by_motif = hits.partition_by("motif", as_dict=True)
    for motif in motifs:
        alone = gf.scan(motif, sequences, pvalue)
        assert by_motif.get((motif.id,), hits.clear()).equals(alone), motif
    few = motifs[: len(WIDTHS)]
    planted = {"planted": sequences["planted"][:3000]}
    found = scanner.scan(planted)
    expected = plain.scan(few, planted, pvalue)
    plain.assert_same_hits(found.filter(found["motif"].is_in([m.id for m in few])), expected)


@pytest.mark.parametrize(
    ("alphabet", "strands"), [("dna", "+-"), ("rna", "+"), ("protein", "+")], ids=str
)
@pytest.mark.parametrize("unknown", ["skip", "average"])
def test_alphabets_and_unknown_letters(rng, alphabet, strands, unknown):
    motifs = plain.random_motifs(rng, [3, 6, 12, 18, 70], alphabet)
    sequences = plain.awkward_sequences(rng, motifs)
    scanner = gf.Scanner(motifs, 2.1e-3, unknown=unknown)
    options = {"strands": strands, "average": unknown == "average"}
    plain.assert_same_hits(
        scanner.scan(sequences), plain.scan(motifs, sequences, 2.1e-3, **options)
    )
    expected = plain.best(motifs, sequences.values(), **options)
    np.testing.assert_allclose(scanner.best(sequences), expected, rtol=1e-6)


def test_best_with_more_strands_than_lanes(rng):
    motifs = plain.random_motifs(rng, [*WIDTHS, *[7] * 21, *[66] * 9])
    sequences = [plain.random_letters(rng, size) for size in [*rng.integers(0, 120, 60), 4096, 0]]
    found = gf.Scanner(motifs, n_jobs=3).best(sequences)
    np.testing.assert_allclose(found, plain.best(motifs, sequences), rtol=1e-6)


def test_skewed_background(rng):
    motifs = plain.random_motifs(rng, [6, 11, 24])
    sequences, background = plain.awkward_sequences(rng, motifs), [0.4, 0.1, 0.1, 0.4]
    expected = plain.scan(motifs, sequences, 1e-3, background)
    plain.assert_same_hits(gf.scan(motifs, sequences, 1e-3, background=background), expected)


def test_widest_motif(rng):
    (motif,) = plain.random_motifs(rng, [1024])
    sequence = plain.random_letters(rng, 3500) + motif.consensus + plain.random_letters(rng, 900)
    hits = gf.scan(motif, [sequence], fraction=0.9)
    assert hits.select("start", "end").rows() == [(3500, 4524)]


def test_every_byte_is_a_letter_unknown_or_refused():
    motif = gf.PSFM.from_sites(["A"])
    scanner = gf.Scanner(motif, 1, strands="forward")
    for byte in range(256):
        sequence = b"A" * 70 + bytes([byte]) + b"A" * 70
        if byte in b"ACGTUacgtu":
            assert scanner.count([sequence]) == 141
        elif byte in b"BDHKMNRSVWXYbdhkmnrsvwxy-.":
            assert scanner.count([sequence]) == 140
        else:
            with pytest.raises(gf.InputError, match="at position 71, which is not DNA"):
                scanner.count([sequence])
