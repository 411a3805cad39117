import gzip

import numpy as np
import pytest
from scipy.stats import dirichlet_multinomial

import genoml_fast as gf
from genoml_fast import DirichletMixture
from genoml_fast.errors import ConvergenceWarning

TWO = DirichletMixture([0.7, 0.3], [[6, 0.5, 1, 0.5], [1, 4, 1, 4]])
TABLE = "weight\tA\tC\tG\tT\n0.7\t6\t0.5\t1\t0.5\n0.3\t1\t4\t1\t4\n"


def test_posterior_means_follow_the_formula(rng):
    for counts in rng.integers(1, 9, (5, 4)):
        joint = TWO.weights * dirichlet_multinomial.pmf(counts, TWO.alphas, counts.sum())
        means = (TWO.alphas + counts) / (TWO.alphas + counts).sum(axis=1, keepdims=True)
        np.testing.assert_allclose(TWO.posterior_mean(counts), joint @ means / joint.sum())
    np.testing.assert_allclose(np.exp(TWO.log_likelihood(np.eye(4))), TWO.mean)
    np.testing.assert_allclose(TWO.posterior_mean([3e9, 1e9, 0, 0]), [0.75, 0.25, 0, 0], atol=1e-8)


def test_blocks9_agrees_with_hmmbuild(data):
    """The values are those of `hmmbuild --wnone --enone`, to five places."""
    expected = [
        {"L": 0.89551, "I": 0.02328, "V": 0.01640, "M": 0.01455},
        {"I": 0.49671, "V": 0.38216, "L": 0.04246, "A": 0.01574},
        {"D": 0.34285, "E": 0.33938, "N": 0.17197, "S": 0.01986},
    ]
    sites, prior = ["LID", "LIE", "LID", "LVE", "LVN"], data / "proteins/blocks9.tsv"
    motif = gf.PSFM.from_sites(sites, alphabet="protein", prior=prior)
    for row, largest in zip(motif.probabilities(), expected, strict=True):
        found = {letter: row[motif.letters.index(letter)] for letter in largest}
        assert found == pytest.approx(largest, abs=1e-5)
    assert np.array_equal(gf.profile(sites, prior, weighting="none").frequencies, motif.frequencies)


def test_a_flat_prior_is_a_pseudocount():
    counts = [[3, 0, 1, 0], [0, 0, 0, 4]]
    smoothed = gf.PSFM.from_counts(counts, prior=DirichletMixture.flat(2))
    expected = gf.PSFM.from_counts(counts).probabilities(pseudocount=2)
    np.testing.assert_allclose(smoothed.probabilities(), expected)


def test_the_generic_prior_expects_valine_beside_leucine():
    motif = gf.profile(["L", "I", "L", "M"])
    odds = dict(zip(motif.letters, motif.log_odds("motif")[0], strict=True))
    assert odds["V"] > 0 > odds["D"]


def test_fit_recovers_the_mixture(rng):
    components = rng.choice(2, 1500, p=TWO.weights)
    counts = rng.multinomial(40, [rng.dirichlet(TWO.alphas[own]) for own in components])
    fitted = DirichletMixture.fit(counts, 2)
    np.testing.assert_allclose(fitted.weights, TWO.weights, atol=0.05)
    np.testing.assert_allclose(fitted.alphas, TWO.alphas, rtol=0.25)
    with pytest.warns(ConvergenceWarning):
        early = DirichletMixture.fit(counts, 2, max_iter=2)
    assert early.log_likelihood(counts).sum() < fitted.log_likelihood(counts).sum()


def test_fit_takes_identical_columns():
    assert DirichletMixture.fit([[5, 0, 0, 0]] * 4 + [[0] * 4], 3).mean[0] > 0.99


@pytest.mark.parametrize("name", ["own.tsv", "own.pri", "own.tsv.gz"])
def test_files_keep_every_digit(name, tmp_path):
    mixture = DirichletMixture.generic("protein")
    mixture.write(tmp_path / name)
    assert np.array_equal(gf.read_dirichlet(tmp_path / name).alphas, mixture.alphas)


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        "\ufeffMy prior\r\n\r\n" + TABLE.replace("\t", ";").replace("\n", "\r\n"),
        TABLE.replace("\t", "  "),
        ',"t","g","c","a","Weight"\nfirst,0.5,1,0.5,6,0.7\nsecond,4,1,4,1,0.3\n',
        gzip.compress(TABLE.encode()),
        "4 2\n0.7 6 0.5 1 0.5 \n0.3 1 4 1 4 \n",
        "# A C G T\n4 # letters\n2\n0.7\n6 0.5 1 0.5\n\n0.3\n1\t4 1 4",
    ],
)
def test_files_as_people_save_them(content, write):
    read = gf.read_dirichlet(write("prior", content))
    assert np.array_equal(read.alphas, TWO.alphas)
    assert np.array_equal(read.weights, TWO.weights)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "expected a Dirichlet mixture"),
        (TABLE.replace("weight", "x1"), "headed 'weight'"),
        (TABLE.replace("\t6", ""), "line 2: expected 5 fields"),
        (TABLE.replace("6", "six"), "line 2: expected a number"),
        (TABLE.replace("0.3", "#N/A"), "line 3: expected a number"),
        (TABLE.replace("\tT", ""), "a column for each nucleotide"),
        (TABLE.replace("6", "0"), "alphas must be at least"),
        (TABLE.replace("0.7", "0.2"), "add up to 0.5"),
        ("4 2\n1 1 1 1 1\n", "found 5 numbers"),
        ("3 1\n1 1 1 1\n", "4 letters for DNA"),
    ],
)
def test_bad_files(content, message, write):
    with pytest.raises(gf.FormatError, match=message):
        gf.read_dirichlet(write("prior", content))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: TWO.posterior_mean([1, 2, 3]), "expected counts of ACGT"),
        (lambda: TWO.posterior_mean([1, 2, 3, np.nan]), "from 0 to"),
        (lambda: DirichletMixture([1], [1, 1, 1, 1]), "a row of alphas"),
        (lambda: DirichletMixture.fit(np.ones((2, 4)), 3), "too few"),
        (lambda: DirichletMixture.fit([]), "columns x letters"),
        (lambda: gf.PSFM.from_sites(["AC"], prior=0.5), "a prior is a DirichletMixture"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(gf.InputError, match=message):
        call()
