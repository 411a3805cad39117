"""Inputs and requests that have tripped up other SVM programs."""

import gzip
import os
import pickle
import signal
import threading
import time

import numpy as np
import plain_kernels as plain
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from plain import fasta
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import genoml_fast as gf
from genoml_fast.errors import InputWarning
from genoml_fast.kernels import GappedKmer, LocalAlignment, Mismatch, Spectrum, WeightedDegree
from genoml_fast.svm import SVC, SVR, cross_validate, read_kmer_weights, read_lsgkm

SMALL = GappedKmer(8, 5, 3)


@pytest.fixture
def model(planted):
    return SVC(SMALL).fit(*planted())


def test_01_a_short_sequence_is_named(planted, model):
    X, y = planted()
    with pytest.raises(gf.InputError, match="sequence '3' has 7 letters, and the kernel needs 8"):
        SVC(SMALL).fit([*X[:3], "ACGTACG", *X[4:]], y)
    with pytest.raises(gf.InputError, match="'empty' has 0 letters"):
        model.predict({"fine": X[0], "empty": ""})


def test_02_long_sequences_are_used_whole(planted):
    X, _ = planted(2, 2100)
    cut = [own[:2047] for own in X]
    assert_allclose(SMALL(X), plain.gram(plain.word_similarity, SMALL, X, X))
    assert SMALL(X)[0, 1] != SMALL(cut)[0, 1] == GappedKmer(8, 5, 3, compatible=True)(X)[0, 1]


def test_03_unknown_letters_are_skipped_with_one_warning(planted):
    X, _ = planted(3)
    gapped = [X[0][:20] + letter * 5 + X[0][20:] for letter in "NRA"]
    with pytest.warns(InputWarning, match="skipped 24 8-mers .* in 2 of 5 sequences") as caught:
        values = SMALL(gapped, X[1:])
    assert len(caught) == 1
    assert_allclose(values, plain.gram(plain.word_similarity, SMALL, gapped, X[1:]))
    compatible = GappedKmer(8, 5, 3, compatible=True)(gapped, X[1:])
    assert_allclose(compatible, values[[2, 2, 2]])
    with pytest.raises(gf.InputError, match="'0' has no 8 known letters in a row"):
        SMALL(["ACGTACGNACGTACG"])


def test_04_rna_and_odd_protein_letters(planted):
    X, _ = planted(4)
    rna = [own.replace("T", "U").lower() for own in X]
    assert_array_equal(SMALL(rna), SMALL(X))
    one_strand = GappedKmer(8, 5, 3, alphabet="rna", both_strands=False)
    assert one_strand([rna[0]], [plain.other_strand(X[0])]) < 0.5
    with pytest.warns(InputWarning, match="skipped 6 2-mers"):
        values = Spectrum(2, alphabet="protein", normalize=False)(["MKBLVzQQxWW"], ["mklvqqww"])
    assert values == 4


def test_05_gzip_is_read_and_other_bytes_are_refused(planted, model, write):
    X, _ = planted(3)
    packed = write("x.fa.gz", gzip.compress(fasta(dict(zip("abc", X, strict=True))).encode()))
    assert_array_equal(model.decision_function(packed), model.decision_function(X))
    with pytest.raises(gf.FormatError):
        model.decision_function(write("x.fa", bytes(range(256))))


@pytest.mark.parametrize("solver", ["smo", "gradient"])
def test_06_long_repeats_with_centre_weights(solver, planted):
    kernel = GappedKmer(kernel_type=4, M=255, H=500)
    X = ["A" * 1000, "A" * 900 + "C" * 100, *planted(2)[0]]
    expected = plain.gram(plain.word_similarity, kernel, X, X)
    assert_allclose(kernel(X), expected, atol=1e-12)
    fitted = SVC(kernel, solver=solver).fit(X, [1, 1, 0, 0])
    rebuilt = expected[:, fitted.support_] @ fitted.dual_coef_[0] + fitted.intercept_
    assert_allclose(fitted.decision_function(X), rebuilt)


@pytest.mark.parametrize("solver", ["smo", "gradient"])
def test_07_folds_by_group_share_one_gram(solver, planted, monkeypatch):
    X, y = planted(80, motif="TGACT")
    groups, model = (
        np.arange(80) // 20,
        SVC(Spectrum(5), solver=solver, tol=1e-7, class_weight="balanced"),
    )
    expected = {
        (metric, C): cross_val_score(
            model.set_params(C=C), X, y, groups=groups, cv=LeaveOneGroupOut(), scoring=metric
        )
        for metric in ("roc_auc", "average_precision")
        for C in (0.1, 10)
    }
    calls, gram = [], Spectrum.gram
    monkeypatch.setattr(Spectrum, "gram", lambda *given: calls.append(1) or gram(*given))
    found = cross_validate(model, X, y, C=[10, 0.1], cv=LeaveOneGroupOut(), groups=groups)
    assert len(calls) == (solver == "smo")
    for column, metric in (("auroc", "roc_auc"), ("auprc", "average_precision")):
        assert_allclose(found[column], np.r_[expected[metric, 0.1], expected[metric, 10]])
    assert cross_validate(model, X, y, C=[0.1, 10], cv=groups).equals(found)
    with pytest.raises(gf.InputError, match="both trains and tests on the group"):
        cross_validate(model, X, y, cv=np.arange(80) % 3, groups=groups)


def test_08_cross_validation_names_its_columns(planted):
    found = cross_validate(SVC(SMALL), *planted(), cv=3)
    assert found.columns == ["C", "fold", "positives", "negatives", "auroc", "auprc"]
    assert found[:, :4].rows() == [(1.0, fold, 10, 10) for fold in "012"]
    assert found["auroc"].min() > 0.8


def test_09_too_many_sequences_for_a_gram_matrix(planted, monkeypatch):
    X, y = planted(1500, 20)
    kernel = WeightedDegree(3)
    expected = SVC(kernel).fit(X, y).decision_function(X)
    sizes, gram = [], WeightedDegree.gram
    monkeypatch.setattr(
        WeightedDegree, "gram", lambda k, a, b, t: sizes.append(len(a) * len(b)) or gram(k, a, b, t)
    )
    bounded = SVC(kernel, cache_size=1).fit(X, y)
    assert max(sizes) * 4 <= 2**20
    assert_allclose(bounded.decision_function(X), expected, atol=5e-3)
    with pytest.raises(gf.InputError, match="1,000,000 x 1,000,000 needs 8,000"):
        kernel(["ACGT"] * 10**6)


def test_10_the_cache_size_changes_nothing():
    X, y = make_classification(2500, random_state=0)
    models = [SVC(cache_size=size).fit(X, y) for size in (None, 0.01, 2, 1e9)]
    for other in models[1:]:
        assert_array_equal(other.dual_coef_, models[0].dual_coef_)


@pytest.mark.parametrize(
    "kernel",
    [
        SMALL,
        Spectrum(8),
        Mismatch(8, 1),
        Spectrum(8, alphabet="protein"),
        2 * Spectrum(8) + Spectrum(5),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore:.*looks like DNA")
def test_11_the_top_kmer_is_the_motif(kernel, planted):
    top = SVC(kernel).fit(*planted(200)).kmer_weights(1)["kmer"][0]
    assert top in ("TGACTCAG", plain.other_strand("TGACTCAG"))


def test_12_regression_on_a_continuous_signal(planted):
    X, _ = planted(300)
    signal = np.array([own.count("GC") + 0.5 * own.count("AT") for own in X])
    assert SVR(Spectrum(2), C=100).fit(X[:200], signal[:200]).score(X[200:], signal[200:]) > 0.9


def test_13_indels_leave_the_bias_out_and_a_wrong_ref_is_reported(planted, write):
    X, y = planted()
    genome = {"one": X[0] + X[2]}
    vcf = write("v.vcf", f"one\t40\t.\t{X[0][39]}\t{X[0][39]}GATTACA\n")
    models = [SVR(SMALL, C=100, tol=1e-8).fit(X, y + offset) for offset in (0, 50)]
    assert_allclose(*(own.variants(genome, vcf)["delta_svm"] for own in models), atol=1e-5)
    with pytest.raises(gf.InputError, match="line 1: REF is 'AAAAAAAAAA'"):
        models[0].variants(genome, write("wrong.vcf", "one\t5\t.\tAAAAAAAAAA\tA\n"))


def test_14_quantiles_against_background_variants(model, planted, write):
    flanks, _ = planted(2, 100)
    letters = flanks[0] + "TGACTCAG" + flanks[0][::-1]
    lines = [f"one\t{at + 1}\t.\t{letters[at]}\t{'AC'[letters[at] == 'A']}\n" for at in range(104)]
    background = write("background.vcf", "".join(lines[20:70]))
    found = model.variants({"one": letters}, write("v.vcf", "".join(lines)), background=background)
    for name in ("delta_svm", "difference"):
        sizes = found[name].abs().to_numpy()
        assert_allclose(found[f"{name}_quantile"], (sizes[20:70] <= sizes[:, None]).mean(axis=1))
    assert found["delta_svm_quantile"][103] == 1


def test_15_a_weight_file_without_a_header_keeps_its_first_line(write):
    weights = read_kmer_weights(write("weights.txt", "A\t5\nC\t1\n"))
    found = weights.variants({"one": "GGAGG"}, write("v.vcf", "one\t3\t.\tA\tC\n"))
    assert found["delta_svm"].to_list() == [-4]


def test_16_drawn_negatives_match_and_keep_clear(rng):
    blocks = []
    for gc, is_repeat in zip(rng.uniform(0.3, 0.7, 600), rng.random(600) < 0.4, strict=True):
        block = "".join(rng.choice(list("GCAT"), 500, p=np.repeat([gc, 1 - gc], 2) / 2))
        blocks.append(block.lower() if is_repeat else block)
    letters = "".join(blocks[:300]) + "N" * 30_000 + "".join(blocks[300:])
    starts = rng.integers(149_000, size=40)
    peaks = [("one", start, start + rng.integers(100, 300)) for start in starts]
    drawn = gf.matched_regions(peaks, {"one": letters}, ratio=2, random_state=1)

    def composition(start, end):
        own = letters[start:end]
        return len(own), *(sum(map(own.count, kind)) / len(own) for kind in ("GCgc", "acgt", "N"))

    found = np.array(list(map(composition, drawn.starts, drawn.ends)))
    wanted = np.repeat([composition(start, end) for _, start, end in peaks], 2, axis=0)
    assert_allclose(found, wanted, atol=0.02 + 1e-12, rtol=0)
    assert not found[:, 3].any()
    covered = np.zeros(len(letters), int)
    for _, start, end in peaks:
        covered[start:end] = 1
    for start, end in zip(drawn.starts, drawn.ends, strict=True):
        covered[start:end] += 1
    assert covered.max() == 1
    again, other = (
        gf.matched_regions(peaks, {"one": letters}, ratio=2, random_state=n) for n in (1, 2)
    )
    assert again.names == drawn.names != other.names
    with pytest.warns(InputWarning, match="for 1 there was no room"):
        assert len(gf.matched_regions([("one", 10, 90)], {"one": letters[:100]})) == 0


def test_17_attributions_are_laid_out_for_modisco(model):
    found = model.explain(["ACGTTGACTCAGACGT", "acgtacgtac"])
    assert found.one_hot.shape == found.hypothetical.shape == (2, 4, 16)
    assert_array_equal(found.one_hot[0, :, :4], np.eye(4))
    assert_array_equal(found.one_hot.sum(axis=(1, 2)), [16, 10])
    assert_array_equal(found.importance, found.hypothetical * found.one_hot)


def test_18_old_and_new_headers_load(model, planted, write, tmp_path):
    model.write_lsgkm(tmp_path / "old.txt")
    old = (tmp_path / "old.txt").read_text()
    assert "norc" not in old
    new = old.replace("nr_class", "norc 0\nnr_class").replace("label 1 -1", "label 1 2")
    X, _ = planted()
    for path in (tmp_path / "old.txt", write("new.txt", new)):
        assert_array_equal(read_lsgkm(path).decision_function(X), model.decision_function(X))


def test_19_a_list_of_strings_works_throughout_scikit_learn(planted):
    X, y = planted()
    pipeline = make_pipeline(FunctionTransformer(), SVC(Spectrum(1)))
    search = GridSearchCV(pipeline, {"svc__kernel__k": [1, 6], "svc__C": [1, 10]}, cv=3).fit(X, y)
    assert search.best_params_["svc__kernel__k"] == 6
    copy = pickle.loads(pickle.dumps(search))
    assert_array_equal(copy.decision_function(np.array(X)), search.decision_function(X))


@pytest.mark.parametrize("is_noise", [False, True])
def test_20_probabilities_rise_with_the_score(is_noise, planted):
    (X, y), (others, truth) = (
        planted(200, motif="" if is_noise else "TGACT"),
        planted(400, motif="TGACT"),
    )
    fitted = SVC(Spectrum(5), probability=True).fit(X, y)
    probabilities = fitted.predict_proba(others)
    assert (np.diff(probabilities[np.argsort(fitted.decision_function(others)), 1]) > 0).all()
    assert_allclose(probabilities.sum(axis=1), 1)
    confidence = probabilities.max(axis=1).mean()
    assert abs(confidence - (probabilities.argmax(axis=1) == truth).mean()) < 0.12


def test_21_the_score_follows_the_classes_and_can_be_rebuilt(planted):
    X, y = planted()
    for names in (["bound", "free"], ["free", "bound"]):
        fitted = SVC(SMALL).fit(X, np.array(names)[y])
        scores = fitted.decision_function(X)
        assert_array_equal(scores > 0, np.array(names)[y] == fitted.classes_[1])
        assert_allclose(
            scores, SMALL(X, fitted.support_vectors_) @ fitted.dual_coef_[0] + fitted.intercept_
        )


@pytest.mark.parametrize("kind", [SVC, SVR])
def test_22_zero_weights_drop_rows(kind, planted, rng):
    sequences, y = planted()
    kept = np.flatnonzero(np.arange(60) % 3)
    for kernel, X in ((SMALL, np.array(sequences)), ("rbf", rng.normal(size=(60, 5)))):
        weighted = kind(kernel).fit(X, y, sample_weight=np.arange(60) % 3 > 0)
        dropped = kind(kernel).fit(X[kept], y[kept])
        assert_array_equal(weighted.support_, kept[dropped.support_])
        assert_allclose(weighted.dual_coef_, dropped.dual_coef_, atol=1e-6)


def test_23_a_stalled_solver_warns_and_can_be_interrupted(planted):
    for solver in ("smo", "gradient"):
        with pytest.warns(ConvergenceWarning, match="after 3 iterations"):
            assert SVC(SMALL, max_iter=3, solver=solver).fit(*planted()).fit_status_ == 1
    X, y = make_classification(1000, flip_y=0.5, random_state=0)
    threading.Thread(target=lambda: time.sleep(0.2) or os.kill(os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        SVC("linear", C=1e12, max_iter=10**15).fit(X, y)


def test_24_the_definitions_are_as_stated():
    assert Spectrum(3, normalize=False)(["ACGA"], ["ACGC"]) == 1  # and not the shorter words
    assert_allclose(WeightedDegree(2, normalize=False)(["ACGA"], ["ACGC"]), 3 * 2 / 3 + 2 * 1 / 3)
    assert WeightedDegree(1, normalize=False)(["ACGA"], ["ACGC"]) == 3


def test_25_any_number_of_threads_gives_the_same_bits(planted):
    X, y = planted(1200)
    vectors = make_classification(3000, random_state=0)
    for options, examples in (
        ({"kernel": SMALL, "solver": "gradient"}, (X, y)),
        ({"kernel": SMALL, "solver": "smo"}, (X[:300], y[:300])),
        ({"kernel": "rbf"}, vectors),
    ):
        scores = [
            SVC(**options, n_jobs=n).fit(*examples).decision_function(examples[0])
            for n in (1, 3, 7)
        ]
        assert_array_equal(scores[0], scores[1])
        assert_array_equal(scores[0], scores[2])


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("work", ["alignment", "mutagenesis"])
def test_one_long_task_can_be_interrupted(work, threads, model):
    long = "ACGTTGCA" * 500_000
    model.set_params(n_jobs=threads).predict(["ACGTTGCA"])
    threading.Thread(target=lambda: time.sleep(0.5) or os.kill(os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):  # either would run for hours
        model.mutagenesis([long[:20], long]) if work == "mutagenesis" else LocalAlignment(
            alphabet="dna"
        )([long[:20], long[:200_000]], n_jobs=threads)


def test_negatives_in_the_place_of_labels_are_refused(planted):
    X, _ = planted()
    for negatives in (X[30:], gf.Sequences(X[30:]), "negatives.fa"):
        with pytest.raises(gf.InputError, match="y must be a label"):
            SVC(SMALL).fit(X[:30], negatives)
    with pytest.raises(gf.InputError, match="add parentheses"):
        SVC(GappedKmer).fit(X, X)
