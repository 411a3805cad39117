"""Scans, variants, attributions, mutagenesis and k-mers, each against plain scoring."""

import copy
from itertools import product

import numpy as np
import plain_kernels as plain
import polars as pl
import pybigtools
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from plain import fasta

import genoml_fast as gf
from genoml_fast.kernels import GappedKmer, LocalAlignment, Mismatch, Spectrum, WeightedDegree
from genoml_fast.svm import SVC, SVR, read_kmer_weights

pytestmark = pytest.mark.filterwarnings("ignore::genoml_fast.errors.InputWarning")

SMALL = GappedKmer(8, 5, 3)
WORD_KERNELS = [
    SMALL,
    GappedKmer(7, 5, 2, kernel_type=1, both_strands=False),
    GappedKmer(7, 4, 3, kernel_type=4, H=5),
    GappedKmer(7, 4, 2, kernel_type=5, H=5),
    GappedKmer(13, 9, 3, kernel_type=0),
    Spectrum(1, both_strands=True),
    Spectrum(4, normalize=False),
    Mismatch(3, 1, both_strands=True),
    Mismatch(3, 1, alphabet="protein"),
]
OTHER_KERNELS = [WeightedDegree(4, 1), LocalAlignment(alphabet="dna"), Spectrum(3) + SMALL]


@pytest.fixture
def fitted(rng):
    def fit(kernel, length=30):
        letters = plain.PROTEIN if kernel.needs().alphabet == "protein" else plain.DNA
        X = plain.random_sequences(rng, 16, length, length, letters)
        return SVC(kernel, n_jobs=2).fit(X[:12], np.arange(12) % 2), X[12:], letters

    return fit


@pytest.fixture
def genome(rng):
    long, short = plain.random_sequences(rng, 2, 400, 400)
    return {"one": long[:150] + "NNN" + long[153:], "tiny": "ACGT", "two": short[:90].lower()}


@pytest.mark.parametrize("kernel", WORD_KERNELS, ids=repr)
def test_attributions(kernel, instruction_set, fitted):
    model, X, _ = fitted(kernel)
    X = [X[0], X[1][:14] + "X" + X[2][:20]]
    found = model.explain(X)
    for own, x in zip(found.hypothetical, X, strict=True):
        expected = plain.hypothetical_importance(
            kernel, model.support_vectors_, model.dual_coef_[0], x
        )
        assert_allclose(own[:, : len(x)], expected, atol=2e-5 * abs(expected).max())
        assert not own[:, len(x) :].any()
    offset = np.exp(-kernel.rbf_gamma()) * model.dual_coef_.sum() + model.intercept_
    assert_allclose(
        found.importance.sum(axis=(1, 2)) + offset, model.decision_function(X), atol=1e-4
    )


@pytest.mark.parametrize("kernel", WORD_KERNELS + OTHER_KERNELS, ids=repr)
def test_mutagenesis(kernel, instruction_set, fitted):
    model, X, letters = fitted(kernel)
    X = [X[0], X[1][:14] + "X" + X[2][:15], "ACGT" * 4 + "A" * 14, "AT" * 8 + "GAATTC" * 2 + "GC"]
    for own, x in zip(model.mutagenesis(X), X, strict=True):
        assert_allclose(own, plain.mutagenesis(model.decision_function, x, letters), atol=1e-10)


@pytest.mark.parametrize("step", [1, 7, 25, 45])
@pytest.mark.parametrize("kernel", WORD_KERNELS[:-1] + OTHER_KERNELS[::2], ids=repr)
def test_scan_scores_each_window(kernel, step, instruction_set, fitted, genome):
    model, *_ = fitted(kernel)
    places = [
        (name, start, letters[start : start + 30].upper())
        for name, letters in genome.items()
        for start in range(0, len(letters) - 29, step)
        if "N" not in letters[start : start + 30]
    ]
    for strand, read in (("+", str), ("-", plain.other_strand)):
        found = model.scan(genome, step=step, strand=strand)
        assert found[:, :3].rows() == [(name, start, start + 30) for name, start, _ in places]
        expected = model.decision_function([read(letters) for *_, letters in places])
        assert_allclose(found["score"], expected, atol=1e-10)


def test_scan_of_a_long_sequence(fitted, rng):
    model, *_ = fitted(SMALL)
    letters = "".join(rng.choice(list("ACGT"), 20_000)) + "CA" * 500
    windows = [letters[start : start + 600] for start in range(0, len(letters) - 599, 90)]
    found = model.scan([letters], window=600, step=90)
    assert_allclose(found["score"], model.decision_function(windows), atol=1e-10)


@pytest.mark.parametrize("threshold", [None, -9, 0.0, 9])
def test_batches_do_not_show(threshold, fitted, genome, write, request, monkeypatch):
    model, *_ = fitted(SMALL)
    path, regions = (
        write("genome.fa", fasta(genome)),
        [("one", 200, 390), ("one", 3, 120), ("two", 5, 70)],
    )
    whole = [
        model.scan(genome, step=7, threshold=threshold, regions=own) for own in (None, regions)
    ]
    request.getfixturevalue("small_batches")
    monkeypatch.setattr("genoml_fast.svm.scanning.WINDOWS_AT_ONCE", 3)
    for expected, own in zip(whole, (None, regions), strict=True):
        found = model.scan(path, step=7, threshold=threshold, regions=own)
        assert found.drop("score").equals(expected.drop("score"))
        assert_allclose(found["score"], expected["score"], atol=1e-10)


def test_peaks_join_the_windows_above_the_threshold(fitted, genome, tmp_path):
    model, *_ = fitted(SMALL)
    windows = model.scan(genome, step=11)
    threshold, peaks = windows["score"].quantile(0.7), []
    for chrom, start, end, score in windows.filter(pl.col("score") > threshold).rows():
        if not peaks or peaks[-1][0] != chrom or peaks[-1][2] <= start:
            peaks.append([chrom, start, end, score, start + 15])
        peaks[-1][2:] = end, *max(peaks[-1][3:], [score, start + 15])
    assert len(peaks) > 1
    assert list(map(list, model.scan(genome, step=11, threshold=threshold).rows())) == peaks
    assert model.write_scan(genome, tmp_path / "peaks.bed", step=11, threshold=threshold) == len(
        peaks
    )
    chrom, start, end, score, summit = peaks[0]
    first = f"{chrom} {start} {end} . 0 . {score:.6g} -1 -1 {summit - start}"
    assert (tmp_path / "peaks.bed").read_text().split()[:10] == first.split()


def test_tracks_put_a_score_at_its_windows_centre(fitted, genome, tmp_path):
    model, *_ = fitted(SMALL)
    genome = dict(reversed(genome.items()))
    regions = [("two", 0, 90), ("one", 160, 300), ("one", 0, 200)]
    windows = model.scan(genome, step=10, regions=regions)
    expected = [(chrom, start + 10, start + 20) for chrom, start, *_ in windows.rows()]
    for name in ("track.bedGraph", "track.bw"):
        assert model.write_scan(genome, tmp_path / name, step=10, regions=regions) == len(windows)
    text = pl.read_csv(tmp_path / "track.bedGraph", separator="\t", has_header=False).rows()
    track = pybigtools.open(str(tmp_path / "track.bw"))
    binary = [(chrom, *row) for chrom in ("two", "one") for row in track.records(chrom)]
    assert track.chroms()["one"] == 400
    for rows in (text, binary):
        assert [row[:3] for row in rows] == expected
        assert_allclose([row[3] for row in rows], windows["score"], rtol=1e-5)


def test_a_failed_scan_leaves_no_bigwig(fitted, genome, tmp_path, monkeypatch):
    model, *_ = fitted(SMALL)
    monkeypatch.setattr("genoml_fast.svm.scanning.WINDOWS_AT_ONCE", 3)
    with pytest.raises(gf.InputError, match="'bad' has 'E'"):
        model.write_scan(genome | {"bad": "ACGT" * 20 + "E"}, tmp_path / "track.bw")
    assert not list(tmp_path.iterdir())


@pytest.fixture
def variants(genome, write):
    """A file, and each variant's offset, REF and ALT on the first chromosome."""
    letters = genome["one"]
    other = {"A": "C", "C": "G", "G": "T", "T": "A"}
    rows = [(at, letters[at], other[letters[at]]) for at in (3, 60, 146, 397)]
    rows += [(200, letters[200:204], letters[200]), (250, letters[250], letters[250] + "GATTACA")]
    lines = [f"one\t{at + 1}\t.\t{ref}\t{alt}\n" for at, ref, alt in rows]
    return write("variants.vcf", "".join(lines)), rows


def alleles(letters, at, ref, alt):
    """Each allele's chromosome, and the span that covers every way to write the variant."""
    mutated = letters[:at] + alt + letters[at + len(ref) :]
    shorter = min(len(letters), len(mutated))
    prefix, suffix = (
        next(n for n in range(shorter) if letters[::way][n] != mutated[::way][n]) for way in (1, -1)
    )
    begin, after = min(prefix, shorter - suffix), min(suffix, shorter - prefix)
    return [(own, begin, len(own) - after) for own in (letters, mutated)]


@pytest.mark.parametrize("kernel", WORD_KERNELS[:5], ids=repr)
def test_variants(kernel, fitted, genome, variants):
    (model, *_), (path, rows), letters = fitted(kernel), variants, genome["one"]
    found, length = model.variants(genome, path), kernel.word_length

    def word_total(sequence):
        words = [sequence[at : at + length] for at in range(len(sequence) - length + 1)]
        return (
            model.decision_function([w for w in words if "N" not in w]) - model.intercept_
        ).sum()

    for row, (at, ref, alt) in zip(found.iter_rows(named=True), rows, strict=True):
        windows = [
            own[max(0, begin - 15) : end + 14] for own, begin, end in alleles(letters, at, ref, alt)
        ]
        scores = model.decision_function(windows)
        assert (row["start"], row["ref"], row["alt"]) == (at, ref, alt)
        assert_allclose([row["ref_score"], row["alt_score"]], scores)
        assert_allclose(row["difference"], scores[1] - scores[0], atol=1e-12)
        assert_allclose(
            row["delta_svm"], word_total(windows[1]) - word_total(windows[0]), atol=1e-10
        )


def test_variants_keep_one_length_for_weighted_degree(fitted, genome, variants):
    (model, *_), (path, rows), letters = fitted(WeightedDegree(3)), variants, genome["one"]
    found = model.variants(genome, path)
    assert "delta_svm" not in found.columns
    assert found["difference"].is_nan().to_list() == [True, False, False, True, False, False]
    for score, (at, ref, alt) in zip(found["alt_score"][4:], rows[4:], strict=True):
        mutated, begin, _ = alleles(letters, at, ref, alt)[1]
        window = mutated[begin - 15 :][:30]
        assert_allclose(score, model.decision_function([window]))


@pytest.mark.parametrize(
    "kernel", [Mismatch(4, 1), GappedKmer(5, 3, 2), Spectrum(2, alphabet="protein")], ids=repr
)
def test_kmer_weights_are_scores(kernel, fitted):
    model, _, letters = fitted(kernel)
    found = model.kmer_weights()
    words = ["".join(word) for word in product(letters, repeat=kernel.word_length)]
    words = [word for word in words if not kernel.both_strands or word <= plain.other_strand(word)]
    assert sorted(found["kmer"]) == words
    assert_allclose(found["weight"], model.decision_function(found["kmer"]), atol=1e-12)
    assert found["weight"].is_sorted(descending=True)
    assert model.kmer_weights(5).equals(found[:5])


def test_positional_weights_add_up_to_the_score(planted):
    X, y = planted(20, 12)
    model = SVR(WeightedDegree(3, 2, both_strands=True, normalize=False)).fit(X[:16], y[:16])
    rows = [row for length in (1, 2, 3) for row in model.kmer_weights(length=length).rows()]
    totals = [sum(weight for at, word, weight in rows if x.startswith(word, at)) for x in X]
    assert_allclose(totals + model.intercept_, model.predict(X))


@pytest.mark.parametrize(
    "change",
    [
        str,
        lambda text: text.split("\n", 1)[1],
        lambda text: (
            "\ufeffWeights\r\n" + text.lower().replace("\t", ",").replace("\n", "\r\n\r\n")
        ),
    ],
    ids=["header", "none", "spreadsheet"],
)
def test_weight_files_give_the_models_deltas(change, fitted, genome, variants, write):
    model, *_ = fitted(GappedKmer(5, 3, 2))
    text = change(model.kmer_weights().write_csv(separator="\t"))
    found = read_kmer_weights(write("weights.txt", text)).variants(genome, variants[0])
    expected = model.variants(genome, variants[0])["delta_svm"]
    assert_allclose(found["delta_svm"][:4], expected[:4], atol=1e-12)
    assert_allclose(found["delta_svm"][4:], expected[4:], atol=0.1)  # the bias is estimated


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A\t1\n", "2 of the 4 1-mers have no weight"),
        ("A\t1\nC\tx\n", "line 2: expected a k-mer and its weight"),
        ("A\t1\nCC\t1\n", "line 2: k-mers must have one length"),
        ("A\t1\nC\t1\nA\t2\n", "A is listed with two different weights"),
        ("A\t1\nC\t2\nG\t3\n", "1 of the 4 1-mers have no weight"),
        ("0.5\tA\n", "line 1: expected a k-mer"),
        ("", "found none"),
    ],
)
def test_damaged_weight_files(text, message, write):
    with pytest.raises(gf.FormatError, match=message):
        read_kmer_weights(write("weights.txt", text))


def test_uses_need_one_score_on_sequences(planted):
    X, y = planted()
    with pytest.raises(gf.InputError, match="3 classes"):
        SVC(SMALL).fit(X, np.arange(60) % 3).scan(X)
    with pytest.raises(gf.InputError, match="trained on sequences"):
        SVC().fit(np.eye(60), y).kmer_weights()
    with pytest.raises(gf.InputError, match="mutagenesis takes any"):
        SVC(WeightedDegree()).fit(X, y).explain(X)


def test_a_region_is_read_along_its_strand(fitted, genome):
    model, *_ = fitted(WeightedDegree(3))
    regions = gf.read_sequences(genome, [("one", 10, 40, ".", 0, strand) for strand in "+-"])
    letters = genome["one"][10:40]
    expected = model.decision_function([letters, plain.other_strand(letters)])
    assert_array_equal(model.decision_function(regions), expected)


def test_a_scan_follows_the_strands_of_regions(fitted, genome, tmp_path):
    model, *_ = fitted(WeightedDegree(3))
    regions = [("one", 10, 40, ".", 0, "-"), ("one", 20, 50, ".", 0, "+")]
    found = model.scan(genome, regions=regions)
    assert found.select("start", "strand").rows() == [(20, "+"), (10, "-")]
    assert_allclose(
        found["score"][::-1], model.decision_function(gf.read_sequences(genome, regions))
    )
    model.write_scan(genome, tmp_path / "p.narrowPeak", regions=regions, threshold=-9)
    assert (tmp_path / "p.narrowPeak").read_text().split()[5::10] == ["+", "-"]
    with pytest.raises(gf.InputError, match="choose the strand"):
        model.write_scan(genome, tmp_path / "track.bw", regions=regions)


def test_sequences_without_a_window_are_counted(fitted, genome, small_batches, write):
    with pytest.warns(gf.errors.InputWarning, match="1 of 3 sequences or regions got no score"):
        fitted(SMALL)[0].scan(write("genome.fa", fasta(genome)))


def test_a_compatible_model_reads_n_as_a_everywhere(fitted, genome, variants):
    model, *_ = fitted(GappedKmer(8, 5, 3, compatible=True))
    filled = {name: letters.replace("N", "A") for name, letters in genome.items()}
    assert model.scan(genome).equals(model.scan(filled))
    assert model.variants(genome, variants[0]).equals(model.variants(filled, variants[0]))


@pytest.mark.parametrize("kernel", [SMALL, WeightedDegree(3)], ids=repr)
def test_padding_in_a_vcf_changes_no_score(kernel, fitted, genome, variants, write):
    (model, *_), (path, rows), letters = fitted(kernel), variants, genome["one"]
    lines = []
    for at, ref, alt in [rows[1], *rows[4:]]:
        before, after = letters[at - 5 : at], letters[at + len(ref) :][:4]
        lines.append(f"one\t{at - 4}\t.\t{before}{ref}{after}\t{before}{alt}{after}\n")
    found = model.variants(genome, write("padded.vcf", "".join(lines)))
    assert_allclose(found[:, 6:], model.variants(genome, path)[[1, 4, 5], 6:], atol=1e-12)


def test_sums_of_word_kernels_are_explained(fitted):
    model, X, _ = fitted(2 * Spectrum(3) + SMALL)
    total = model.explain(X).importance.sum(axis=(1, 2))
    assert_allclose(total + model.intercept_, model.decision_function(X), atol=1e-4)
    found = model.explain(X, method="mutagenesis")
    assert_allclose(found.importance.sum(axis=1), -model.mutagenesis(X).mean(axis=1))


def test_many_classes_score_alike_with_and_without_tables(planted, monkeypatch):
    X, _ = planted(600)
    model = SVC(Spectrum(5), decision_function_shape="ovo").fit(X, np.arange(600) % 4)
    expected = model.decision_function(X)
    monkeypatch.setattr("genoml_fast.svm.sequence_model._MOST_TABLE_BYTES", 0)
    for is_preferred in (True, False):
        monkeypatch.setattr(
            "genoml_fast.svm.sequence_model.SequenceModel._prefers_new_tables",
            lambda *_, own=is_preferred: own,
        )
        assert_allclose(copy.deepcopy(model).decision_function(X), expected, atol=1e-10)


@pytest.mark.parametrize("k", [1, 2, 3])
def test_tables_of_very_short_words(k, instruction_set, rng):
    X = list(map("".join, rng.choice(list("ACGT"), (20, 30))))
    for count in range(4, 20):  # which moves the allocations about
        model = SVC(Spectrum(k)).fit(X[:count], np.arange(count) % 2)
        expected = model.kernel(X, model.support_vectors_) @ model.dual_coef_[0] + model.intercept_
        assert_allclose(model.decision_function(X), expected, atol=1e-9)
