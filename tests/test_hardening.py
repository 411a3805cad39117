"""Every engine in awkward company: odd arrays, threads, forks, signals, pipes and full disks."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import plain
import pytest
from numpy.testing import assert_array_equal

import genoml_fast as gf
from genoml_fast import segmentation as seg
from genoml_fast.hmm import HMM, Gaussian
from genoml_fast.kernels import GappedKmer, LocalAlignment, Spectrum, WeightedDegree
from genoml_fast.svm import SVC, SVR


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"-" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


ODD_ARRAYS = {
    "strided": lambda own: np.repeat(np.repeat(own, 2, 0), 2, -1)[::2, ..., ::2],
    "backwards": lambda own: own[::-1].copy()[::-1],
    "fortran": np.asfortranarray,
    "read-only": read_only,
    "unaligned": unaligned,
    "big-endian": lambda own: own.astype(">f8"),
    "half": lambda own: own.astype(np.float16),
    "int8": lambda own: own.astype(np.int8),
    "object": lambda own: own.astype(object),
}
TAKERS = {
    "PSFM": lambda X: gf.scan(gf.PSFM.from_counts(X[:6]), ["ACGTTGCAAGGCTA"], 0.5)["score"],
    "SVC": lambda X: SVC().fit(X, np.arange(len(X)) % 2).decision_function(X),
    "SVR": lambda X: SVR("precomputed").fit(X[:4], [0, 1, 2, 3]).predict(X),
    "HMM": lambda X: (
        HMM(2, ["gaussian", "poisson"] * 2, max_iter=3, tol=None).fit(X).predict_proba(X)
    ),
    "Tracks": lambda X: seg.Tracks.from_arrays({("a", "1"): X}, "abcd", 9, "gaussian")["a", "1"],
}


@pytest.mark.parametrize("take", TAKERS.values(), ids=TAKERS)
def test_odd_arrays(take, rng):
    X = rng.integers(1, 9, (40, 4)).astype(float)
    X[:4] = 8 * np.eye(4) + 1
    for name, change in ODD_ARRAYS.items():
        assert_array_equal(take(change(X)), take(X), name)
    for unusable in (X[:, :0], X.astype(complex) + 1j, np.full(X.shape, "x"), X[None, None]):
        with pytest.raises(ValueError):  # noqa: PT011
            take(unusable)


def random_dna(rng, count, length):
    return list(map("".join, rng.choice(list("ACGT"), (count, length))))


@pytest.fixture
def jobs(rng, tmp_path):
    """Each shares one object, whose tables are made on first use."""
    X, bins = random_dna(rng, 60, 200), rng.normal(size=(20_000, 2))
    scanner = gf.Scanner(plain.random_motifs(rng, [8, 12, 20]), 1e-2, n_jobs=2)
    words, vectors = SVC(GappedKmer(8, 5, 3), n_jobs=2), SVC(n_jobs=2)
    words.fit(X, np.arange(60) % 2), vectors.fit(bins[:500], np.arange(500) % 2)
    hmm = HMM(3, "gaussian", max_iter=2, tol=None, n_jobs=2).fit(bins)

    def written(write):  # rather than a frame: polars does not load under ThreadSanitizer
        write(path := tmp_path / f"{threading.get_ident()}.tsv")
        return path.read_text()

    return [
        lambda: np.concatenate([scanner.count(X), scanner.best(X)]),
        lambda: written(lambda path: scanner.write(X, output=path)),
        lambda: WeightedDegree(5)(X, n_jobs=2) + Spectrum(4)(X, n_jobs=2),
        lambda: np.concatenate([words.explain(X).importance, words.mutagenesis(X)]),
        lambda: written(lambda path: words.write_scan(X, path, window=50)),
        lambda: vectors.decision_function(bins),
        lambda: SVC(n_jobs=2).fit(bins[:1500], np.arange(1500) % 2).dual_coef_,
        lambda: np.c_[hmm.predict_proba(bins), hmm.predict(bins)],
    ]


def test_threads_share_one_object(jobs):
    with ThreadPoolExecutor(4) as pool:
        for job in jobs:
            for found in list(pool.map(lambda work: work(), [job] * 4)):
                assert_array_equal(found, job())


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fork_after_use(jobs, example_motifs):
    jobs.append(lambda: gf.scan(example_motifs, ["TTGCCACCAGGGGGCGCTA"])["start"].to_list())
    expected = [job() for job in jobs]

    def repeat():
        for job, own in zip(jobs, expected, strict=True):
            assert_array_equal(job(), own)

    child = get_context("fork").Process(target=repeat, daemon=True)
    child.start()
    child.join(100)
    assert child.exitcode == 0


def endless(name, rng):
    """Work that would take minutes."""
    letters = plain.random_letters(rng, 30_000)
    if name == "scan":
        scanner = gf.Scanner(plain.random_motifs(rng, [30] * 300), n_jobs=2)
        return lambda: scanner.best([letters * 300] * 100)
    if name == "kernel":
        return lambda: LocalAlignment(alphabet="dna")([letters] * 40, n_jobs=2)
    if name == "svm":
        X = rng.normal(size=(20_000, 30))
        return lambda: SVC("linear", C=1e6, max_iter=10**12, n_jobs=2).fit(X, np.arange(len(X)) % 2)
    emissions = [Gaussian(np.arange(1000), np.ones(1000))]
    hmm = HMM.from_parameters(np.full(1000, 1e-3), np.full((1000, 1000), 1e-3), emissions, n_jobs=2)
    return lambda: (hmm.predict if name == "viterbi" else hmm.score)(np.zeros(10**7))


@pytest.mark.parametrize("name", ["scan", "kernel", "svm", "viterbi", "forward"])
def test_ctrl_c(name, rng, request):
    work = endless(name, rng)
    timer = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))
    request.addfinalizer(timer.cancel)
    timer.start()
    began = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        work()
    assert time.monotonic() - began < 10  # so it did not just run to its end


@pytest.fixture
def svm_scan(rng, tmp_path, example_genome):
    SVC(Spectrum(3)).fit(random_dna(rng, 4, 50), [0, 1] * 2).save(tmp_path / "model")
    return "svm", "scan", tmp_path / "model", example_genome, "--step", "1"


def test_a_closed_pipe(svm_scan):
    line = [sys.executable, "-m", "genoml_fast", *svm_scan]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"chrom")
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize("output", ["own.tsv", "own.bw", "out"])
def test_a_full_disk_leaves_earlier_results(output, svm_scan, command, rng, tmp_path):
    X = np.repeat(rng.random((5000, 2)) < 0.5, 4, axis=0)
    seg.write_binary(seg.Tracks.from_arrays({("a", "1"): X}, "xy", 200), tmp_path / "in")
    arguments = [
        *(("segment", "train", "in", "-s", "2") if output == "out" else svm_scan),
        "-o",
        output,
    ]
    command(*arguments)

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before, limited = (
        contents(),
        ["bash", "-c", 'ulimit -f 20; exec "$@"', "-", sys.executable, "-m", "genoml_fast"],
    )
    result = subprocess.run([*limited, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1
    *noise, last = result.stderr.splitlines()
    assert "File too large" in last or "disk full" in last
    assert not noise or output == "own.bw"  # where Rust prints its panic
    assert contents() == before


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda: gf.PSFM(np.full((1025, 4), 0.25)), "1 to 1024 positions, not 1025"),
        (lambda: Spectrum(33)(["A" * 40]), "up to 32, not 33"),
        (lambda: HMM(1025).fit([0, 1]), "up to 1024, not 1025"),
        (lambda: Spectrum(1)(["A"] * 10**6), "needs 8,000.0 GB"),
    ],
)
def test_limits_give_the_size_needed(work, message):
    with pytest.raises(gf.InputError, match=message):
        work()


@pytest.mark.slow
def test_a_sequence_past_two_to_the_31(rng):
    site, far = b"TGACGTCATTGACGTCA", 2**31 + 1000
    sequences = [site.rjust(far + len(site), b"N") + b"ACG" * 20]
    scanner = gf.Scanner(gf.PSFM.from_sites([site.decode()] * 9), 1e-9)
    assert scanner.scan(sequences)["start"].to_list() == [far]
    assert scanner.best(sequences) == scanner.best([site])
    model = SVC(Spectrum(3)).fit(random_dna(rng, 4, 50), [0, 1] * 2)
    start, score = model.scan(sequences, window=20, step=1)["start", "score"].row(0)
    assert (start, score) == (far, pytest.approx(model.decision_function([site + b"ACG"])[0]))
