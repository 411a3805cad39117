import pickle

import numpy as np
import plain_kernels as plain
import pytest
from Bio.Align import substitution_matrices
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.base import clone
from sklearn.decomposition import KernelPCA

import genoml_fast as gf
from genoml_fast import _native
from genoml_fast.kernels import (
    GappedKmer,
    LocalAlignment,
    Mismatch,
    Normalized,
    Spectrum,
    WeightedDegree,
)

pytestmark = pytest.mark.filterwarnings("ignore::genoml_fast.errors.InputWarning")

WORD_KERNELS = [
    Spectrum(1, normalize=False),
    Spectrum(4, both_strands=True),
    Spectrum(32, both_strands=True),
    Spectrum(3, alphabet="protein"),
    Spectrum(12, alphabet="protein", normalize=False),
    Mismatch(2, 1),
    Mismatch(6, 2, both_strands=True, normalize=False),
    Mismatch(3, 1, alphabet="protein"),
    Mismatch(5, 1, alphabet="protein"),
    GappedKmer(),
    GappedKmer(8, 5, 3, kernel_type=0),
    GappedKmer(10, 6, 2, kernel_type=1, both_strands=False),
    GappedKmer(7, 4, 3, kernel_type=5, gamma=2, M=20, H=7),
    GappedKmer(18, 15, 2),
    GappedKmer(6, 4, 2, alphabet="protein", both_strands=False),
]


def with_unknown(sequences, letter="X"):
    return [
        sequences[0] + letter + sequences[1],
        letter + sequences[1] + 3 * letter,
        *sequences[2:],
    ]


@pytest.mark.parametrize("kernel", WORD_KERNELS, ids=repr)
def test_each_method_gives_the_word_kernel(kernel, instruction_set, rng):
    xs = with_unknown(plain.random_sequences(rng, 5, 33, 70, plain.letters_of(kernel)))
    xs += [xs[2][: kernel.word_length], "A" * 300]
    expected = plain.gram(plain.word_similarity, kernel, xs, xs)
    x, y = _native.Text(xs * 5), _native.Text(xs[::-1])
    for method in _native.GramMethod.__members__.values():
        native = kernel.native(method)
        square = native.gram(x, x, 1)
        assert_allclose(square, np.tile(expected, (5, 5)), rtol=1e-10, atol=1e-12)
        assert_array_equal(square, square.T)
        assert_array_equal(square, native.gram(x, x, 3))
        oblong = np.tile(expected[:, ::-1], (5, 1))
        assert_allclose(native.gram(x, y, 2), oblong, rtol=1e-10, atol=1e-12)
        assert_allclose(native.gram(y, x, 2), oblong.T, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize(
    ("length", "k", "kernel_type", "worths"),
    [
        (11, 7, 0, [330, 120, 36, 8]),
        (11, 7, 1, [0.286695480347, 0.0625705718994, 0.00417137145996, -0.00231742858887]),
        (11, 7, 2, [0.220004990118, 0.0604118795309, 0.013319240119, 0.00177483466541]),
        (10, 6, 2, [0.169598306005, 0.0557348082075, 0.0149504978908, 0.00277889872086]),
    ],
)
def test_worths_are_lsgkms(length, k, kernel_type, worths):
    assert_allclose(GappedKmer(length, k, kernel_type=kernel_type).worths(), worths, rtol=1e-10)


def test_gram_is_lsgkms(data, instruction_set):
    folder = data / "sequences/lsgkm_reference"
    parts = (
        list(gf.read_sequences(folder / f"train_{side}.fa.gz"))[:10] for side in ("pos", "neg")
    )
    gram = GappedKmer()([sequence for part in parts for sequence in part])
    expected = np.array((folder / "t2_kernel_20.txt").read_text().split(), float)
    assert_allclose(gram[np.tril_indices(20)], expected, atol=1e-6)


@pytest.mark.parametrize(("k", "m", "alphabet"), [(4, 1, "dna"), (4, 2, "dna"), (2, 1, "protein")])
def test_mismatch_counts_neighbourhoods(k, m, alphabet, rng):
    kernel = Mismatch(k, m, alphabet=alphabet, normalize=False)
    xs = plain.random_sequences(rng, 4, 5, 20, plain.letters_of(kernel))
    features = np.array([plain.mismatch_features(x, k, m, plain.letters_of(kernel)) for x in xs])
    assert_array_equal(kernel(xs), features @ features.T)
    assert_array_equal(kernel.features(xs).toarray(), features)


@pytest.mark.parametrize("kernel", [Spectrum(5), Mismatch(7, 1, both_strands=True)], ids=repr)
def test_long_sequences_are_normalised_alike(kernel, rng):
    xs = ["".join(rng.choice(list("ACGT"), length)) for length in (30_000, 100)]
    raw = clone(kernel).set_params(normalize=False).features(xs)
    expected = (raw @ raw.T).toarray()
    assert_allclose(kernel(xs), expected / np.sqrt(np.outer(*[expected.diagonal()] * 2)))


@pytest.mark.parametrize(
    "kernel",
    [
        WeightedDegree(1, normalize=False),
        WeightedDegree(20),
        WeightedDegree(4, 3, both_strands=True),
        WeightedDegree(255, 100, normalize=False),
        WeightedDegree(3, 1, alphabet="protein"),
    ],
    ids=repr,
)
def test_weighted_degree(kernel, instruction_set, rng):
    letters = plain.letters_of(kernel)
    first = plain.random_sequences(rng, 1, 30, 30, letters)[0]
    xs = [first, first[:9] + "X" + first[10:], first[2:] + "AC", first[:20] + letters[0] * 10]
    expected = plain.gram(plain.on_strands(plain.weighted_degree), kernel, xs, xs)
    assert_allclose(kernel(xs * 9, n_jobs=2), np.tile(expected, (9, 9)))
    assert_allclose(kernel(xs[1:3], xs * 9), np.tile(expected[1:3], (1, 9)))


def test_weighted_degree_of_long_identical_sequences():
    expected = sum((5000 - k + 1) * 2 * (21 - k) / 420 for k in range(1, 21))
    assert_allclose(WeightedDegree(20, normalize=False)(["A" * 5000]), [[expected]])


@pytest.mark.parametrize("beta", [0.5, 30], ids=["plain", "overflowing"])
def test_local_alignment(beta, instruction_set, rng):
    blosum = substitution_matrices.load("BLOSUM62")
    kernel = LocalAlignment(beta, 3, 1)
    xs = with_unknown([*plain.random_sequences(rng, 4, 1, 8, plain.PROTEIN), plain.PROTEIN[10:]])

    def similarity(kernel, x, y):
        return plain.local_alignment(
            kernel, x, y, lambda a, b: -1 if "X" in a + b else blosum[a][b]
        )

    expected = plain.gram(similarity, kernel, xs, xs)
    assert_allclose(kernel(xs * 8), np.tile(expected, (8, 8)), rtol=1e-9, atol=1e-12)


def test_local_alignment_of_both_strands_with_given_scores(rng):
    kernel = LocalAlignment(alphabet="dna", scores=3 * np.eye(4) - 2, both_strands=True)
    xs = plain.random_sequences(rng, 3, 4, 9)

    def similarity(kernel, x, y):
        return plain.local_alignment(kernel, x, y, lambda a, b: 1 if a == b else -2)

    assert_allclose(kernel(xs), plain.gram(plain.on_strands(similarity), kernel, xs, xs))


def test_kernels_combine(rng):
    xs = plain.random_sequences(rng, 6, 30, 30)
    first, second = Spectrum(3, normalize=False), WeightedDegree(4)
    combined = np.float64(0.5) * first + first * second * 2
    expected = 0.5 * first(xs) + 2 * first(xs) * second(xs)
    assert_allclose(combined(xs), expected)
    assert_allclose(sum([first, second])(xs), first(xs) + second(xs))
    normalised = expected / np.sqrt(np.outer(*[expected.diagonal()] * 2))
    assert_allclose(Normalized(combined)(xs[:2], xs), normalised[:2])
    assert pickle.loads(pickle.dumps(combined)) == clone(combined) == combined
    assert clone(combined).set_params(first__kernel__k=2).first.kernel.k == 2


@pytest.mark.parametrize(
    "kernel",
    [
        Spectrum(3, both_strands=True),
        Spectrum(4, alphabet="protein"),
        Mismatch(5, 1, both_strands=True),
        GappedKmer(6, 4, 2, kernel_type=0),
        WeightedDegree(3, both_strands=True),
        Normalized(Spectrum(2, normalize=False) + 3 * WeightedDegree(1)),
    ],
    ids=repr,
)
def test_features_give_the_gram_matrix(kernel, rng):
    xs = plain.random_sequences(rng, 6, 30, 30)
    xs[0] = xs[0][:12] + "X" + xs[0][13:]
    features = kernel.features(xs)
    assert_allclose((features @ features.T).toarray(), kernel(xs), atol=1e-12)


@pytest.mark.parametrize(
    "kernel",
    [GappedKmer(), WeightedDegree(20), WeightedDegree(2, 1), LocalAlignment(), Spectrum(20)],
)
def test_missing_feature_maps_are_refused(kernel):
    with pytest.raises(gf.InputError, match="feature"):
        kernel.features(["ACGT" * 10])


def test_gram_feeds_kernel_pca_and_clustering(rng):
    families = [plain.random_sequences(rng, 1, 80, 80)[0] for _ in range(2)]
    xs = [family[start:] for family in families for start in range(5)]
    gram = Mismatch(8, 1)(xs)
    component = KernelPCA(1, kernel="precomputed").fit_transform(gram)[:, 0]
    clusters = fcluster(linkage(squareform(1 - gram), "average"), 2, "maxclust")
    assert len(set(np.sign(component[:5]))) == len(set(clusters[:5])) == 1
    assert component[0] * component[5] < 0
    assert clusters[0] != clusters[5]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Spectrum(0), "k must be a whole number from 1 up to 32"),
        (lambda: Spectrum(13, alphabet="protein"), "up to 12"),
        (lambda: Spectrum(2.5), "whole"),
        (lambda: Mismatch(3, 3), "m must"),
        (lambda: GappedKmer(8, 7), "d, with l = 8 and k = 7"),
        (lambda: GappedKmer(alphabet="protein"), "one strand"),
        (lambda: Spectrum(alphabet="amino"), "alphabet must be one of"),
        (lambda: Spectrum() + Spectrum(3, alphabet="protein"), "cannot be combined"),
        (lambda: -1 * Spectrum(), "weight"),
        (lambda: Spectrum() + 1, "expected a kernel"),
        (lambda: WeightedDegree()(["ACGT", "ACG"]), "sequence '1' has 3 letters"),
        (lambda: Spectrum(2)({"p": "MKVLQ"}), "'p' has 'L' at position 4, which is not DNA"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(gf.InputError, match=message):
        make()


@pytest.mark.parametrize("kernel", [GappedKmer(), WeightedDegree(), LocalAlignment()])
def test_no_sequences(kernel):
    assert kernel([]).shape == (0, 0)
    assert kernel(["ACGT" * 5], []).shape == (1, 0)
