import io
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from plain import fasta

import genoml_fast as gf
from genoml_fast.kernels import GappedKmer, Mismatch
from genoml_fast.svm import SVC, read_lsgkm

SMALL = ("-l", 8, "-k", 5)


def table(result):
    return pl.read_csv(io.StringIO(result.stdout), separator="\t")


@pytest.fixture
def peaks(rng, write):
    """genome.fa with a motif in each of peaks.bed, which pos.fa holds too; and neg.fa."""
    genome = {name: rng.choice(list("ACGT"), 20_000) for name in ("chr1", "chr2", "chr3")}
    places = [(name, start) for name in genome for start in range(100, 3000, 200)]
    for name, start in places:
        genome[name][start + 20 : start + 28] = list("TGACTCAG")
    genome = {name: "".join(letters) for name, letters in genome.items()}
    write("genome.fa", fasta(genome))
    write("peaks.bed", "".join(f"{name}\t{start}\t{start + 50}\n" for name, start in places))
    sides = []
    for side, shift in (("pos", 0), ("neg", 100)):
        own = {f"{c}:{s + shift}-{s + shift + 50}": genome[c][s + shift :][:50] for c, s in places}
        write(f"{side}.fa", fasta(own))
        sides += own.values()
    return sides, np.repeat([1, -1], len(places))


@pytest.fixture
def model(peaks, tmp_path):
    fitted = SVC(GappedKmer(8, 5, 3)).fit(*peaks)
    fitted.save(tmp_path / "model")
    return fitted


@pytest.mark.parametrize(
    ("options", "estimator"),
    [
        ((*SMALL, "-w", 2, "-C", 0.5), SVC(GappedKmer(8, 5, 3), C=0.5, class_weight={1: 2})),
        (("--kernel", "mismatch", "-k", 6, "--both-strands"), SVC(Mismatch(6, both_strands=True))),
    ],
)
def test_train_and_predict_give_pythons_scores(options, estimator, peaks, command, tmp_path):
    command("svm", "train", "pos.fa", "neg.fa", "-o", "model", *options)
    expected = estimator.fit(*peaks).decision_function(tmp_path / "pos.fa")
    found = table(command("svm", "predict", "model", "pos.fa"))
    assert found.columns == ["name", "score"]
    assert_allclose(found["score"], expected, atol=1e-5)
    assert found.equals(
        table(command("svm", "predict", "model", "genome.fa", "--regions", "peaks.bed"))
    )
    assert gf.load(tmp_path / "model").get_params() == estimator.get_params()


def test_lsgkm_files_go_both_ways(peaks, model, command, tmp_path):
    command("svm", "train", "pos.fa", "neg.fa", *SMALL, "--lsgkm", "-o", "model.txt.gz")
    assert_allclose(read_lsgkm(tmp_path / "model.txt.gz").dual_coef_, model.dual_coef_)
    piped = command("svm", "predict", "-", "neg.fa", stdin=(tmp_path / "model.txt.gz").read_bytes())
    assert piped.stdout == command("svm", "predict", "model", "neg.fa").stdout


@pytest.mark.parametrize(
    "source",
    [
        ("peaks.bed", "--genome", "genome.fa"),
        ("pos.fa", "--genome", "genome.fa", "--ratio", 2),
        ("peaks.bed", "--genome", "genome.fa", "--shuffle"),
    ],
)
def test_negatives_are_made_and_folds_keep_chromosomes(source, peaks, command, tmp_path):
    result = command(
        "svm", "train", *source, *SMALL, "--by-chromosome", "-C", "0.01,1", "-o", "model"
    )
    report = table(result)
    assert report["positives"].to_list() == [15] * 6
    assert report["negatives"].to_list() == [30 if "--ratio" in source else 15] * 6
    best = (
        report.group_by("C", maintain_order=True)
        .mean()
        .sort("auroc", descending=True, maintain_order=True)
    )
    assert best["auroc"][0] > 0.9
    assert best["C"][0] == gf.load(tmp_path / "model").C


def test_saved_negatives_give_the_same_model(peaks, command, tmp_path):
    line = "svm", "train", *SMALL, "--genome", "genome.fa", "peaks.bed"
    command(*line, "--save-negatives", "drawn.fa", "-o", "first")
    command(*line, "drawn.fa", "-o", "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


def test_predict_gives_classes_and_probabilities(peaks, command, write, tmp_path):
    X, y = peaks
    write("some.fa", fasta({"a": X[0], "short": "ACG", "b": X[-1]}))
    for labels in (np.where(y > 0, "bound", "free"), np.array(list("xyz") * 30)):
        model = SVC(GappedKmer(8, 5, 3), probability=True).fit(X, labels)
        model.save(tmp_path / "model")
        result = command("svm", "predict", "model", "some.fa", "--skip-short")
        found, ends = table(result), [X[0], X[-1]]
        assert found["name"].to_list() == ["a", "b"]
        assert_allclose(found[:, -1], model.predict_proba(ends)[:, -1], rtol=1e-5)
        assert ("means the class 'free'" in result.stderr) == ("score" in found.columns)
    assert found["class"].to_list() == model.predict(ends).tolist()


def test_given_folds(peaks, command, write):
    write("folds.csv", "Folds\r\nchrom,fold\r\nchr1,a\r\nchr2,b\r\nchr3,b\r\nchr3:100-150,a\r\n")
    report = table(command("svm", "train", "pos.fa", "neg.fa", *SMALL, "--folds", "folds.csv"))
    assert report.select("fold", "positives", "negatives").rows() == [("a", 16, 15), ("b", 29, 30)]


def test_scan_variants_and_kmers(model, command, write, tmp_path):
    genome = tmp_path / "genome.fa"
    found = table(command("svm", "scan", "model", "genome.fa", "--step", 25))
    assert_allclose(found["score"], model.scan(genome, step=25)["score"], atol=1e-5)
    command("svm", "scan", "model", "-", "-o", "track.bw", stdin=genome.read_bytes())
    assert (tmp_path / "track.bw").stat().st_size > 10_000

    vcf = write("v.vcf", "chr1\t124\tsite\tC\tA\n")
    expected = model.variants(genome, vcf)
    found = table(command("svm", "variants", "model", "genome.fa", "v.vcf"))
    assert found.columns == expected.columns
    assert found["delta_svm"][0] < 0
    command("svm", "kmers", "model", "-o", "weights.txt")
    from_weights = table(command("svm", "variants", "weights.txt", "genome.fa", "v.vcf"))
    assert_allclose(from_weights["delta_svm"], expected["delta_svm"], atol=1e-4)


def test_explain(model, command, write, tmp_path):
    sequences = write("two.fa", ">a\nACGTTGACTCAGACGT\n>b\nacgtacgtac\n")
    expected = model.explain(sequences)
    command(
        "svm", "explain", "model", "two.fa", "-o", "h.npz", "--one-hot", "x.npz", "--logo", "l.svg"
    )
    assert_array_equal(np.load(tmp_path / "h.npz")["arr_0"], expected.hypothetical)
    assert_array_equal(np.load(tmp_path / "x.npz")["arr_0"], expected.one_hot)
    assert "<svg" in (tmp_path / "l.svg").read_text()
    found = table(command("svm", "explain", "model", "two.fa", "--value", "mutagenesis"))
    assert found.row(16)[:3] == ("b", 0, "A")
    assert_allclose(found[:16, 3:].to_numpy().T, model.mutagenesis(sequences)[0], atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train pos.fa -o out", "give NEG, or --genome"),
        ("train pos.fa neg.fa", "Missing option '-o'"),
        ("train pos.fa neg.fa -o pos.fa", "would overwrite an input"),
        ("train pos.fa neg.fa -o missing/out", "missing/out: No such file"),
        ("train pos.fa neg.fa -o out --degree 3", "--degree does not apply to --kernel gkm"),
        ("train pos.fa neg.fa -o out -g 2", "--gamma does not apply to this --type"),
        ("train pos.fa short.fa -o out", "short.fa: sequence 'tiny' has 4 letters"),
        ("train short.fa --genome genome.fa -o out", "the place of 'tiny' is needed"),
        ("train peaks.bed neg.fa -o out", "peaks.bed"),
        ("train pos.fa neg.fa -o out -t 4", "use --type or --threads"),
        ("predict pos.fa model -o out", "are the files swapped?"),
        ("scan model genome.fa --window 5 -o out", "window must be a whole number from 8"),
    ],
)
def test_mistakes_are_one_line(arguments, message, model, command, write, tmp_path):
    write("short.fa", ">tiny\nACGT\n")
    result = command("svm", *arguments.split(), check=False)
    assert result.returncode != 0
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("line", ["train pos.fa neg.fa -o new", "predict model pos.fa -o out"])
def test_commands_do_not_wait_for_scikit_learn(line, model, tmp_path):
    arguments = [sys.executable, "-X", "importtime", "-m", "genoml_fast", "svm", *line.split()]
    result = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "numpy" in result.stderr
    assert "sklearn" not in result.stderr
