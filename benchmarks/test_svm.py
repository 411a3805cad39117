"""String kernels and SVMs beside their fastest peers. One thread, unless a row says otherwise.

With GENOML_FAST_DATA the inputs are the real sets; without it, seeded ones of the same sizes.
"""

import os
from functools import cache
from pathlib import Path

import gkmsvm
import numpy as np
import pytest
from gkmsvm.gram import compute_gram
from sklearn import svm as libsvm
from sklearn.datasets import make_classification
from strkernels import WeightedDegreeStringKernel
from threadpoolctl import threadpool_limits

import genoml_fast as gf
from genoml_fast.kernels import GappedKmer, Mismatch, Spectrum, WeightedDegree
from genoml_fast.parallel import usable_cores
from genoml_fast.svm import SVC, read_lsgkm

needs_two_cores = pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")

# The size of each class, the length and the letters of a set's seeded stand-in.
STAND_INS = {
    "nanog_train": (4852, 200, "ACGT"),
    "nanog_test": (962, 200, "ACGT"),
    "scop_1.1_train": (1170, 170, "ACDEFGHIKLMNPQRSTVWY"),
    "worm_acceptor_train": (1000, 141, "ACGT"),
}


@cache
def classes_of(name):
    if data := os.environ.get("GENOML_FAST_DATA"):
        paths = (Path(data, f"sequences/{name}_{side}.fa.gz") for side in ("pos", "neg"))
        return [[own.upper() for own in gf.read_sequences(path)] for path in paths]
    count, length, letters = STAND_INS[name]
    rows = np.random.default_rng(count).choice(list(letters), (2, count, length))
    rows[0, ::2, 50:58] = list("ATGCAAAT")
    return [list(map("".join, side)) for side in rows]


def labelled(name, count=None):
    positives, negatives = (side[: count and count // 2] for side in classes_of(name))
    return positives + negatives, np.repeat([1, 0], [len(positives), len(negatives)])


def one_hot(sequences):
    return np.stack([gkmsvm.one_hot_encode(own) for own in sequences])


def train(threads=1):
    return SVC(GappedKmer(), n_jobs=threads).fit(*labelled("nanog_train"))


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "model.txt"
    train().write_lsgkm(path)
    return path


@pytest.fixture(scope="module")
def ours(model_file):
    return read_lsgkm(model_file, n_jobs=1)


@pytest.fixture(scope="module")
def theirs(model_file):
    return gkmsvm.load_lsgkm_model(str(model_file))


@pytest.fixture(scope="module")
def peer_training_seconds(seconds):
    positives, negatives = classes_of("nanog_train")
    gkmsvm.train_gkmsvm(positives[:700], negatives[:700])  # compiles
    return seconds(lambda: gkmsvm.train_gkmsvm(positives, negatives), rounds=1)


def test_training(our_seconds, peer_training_seconds, compare):
    compare("Train on 9,704", our_seconds(train, 1), {"gkmsvm-lite": peer_training_seconds})


@pytest.fixture(scope="module")
def fasta_files(tmp_path_factory):
    def write(positives, negatives):
        paths = [tmp_path_factory.mktemp("inputs") / name for name in ("pos.fa", "neg.fa")]
        for path, side in zip(paths, (positives, negatives), strict=True):
            path.write_text("".join(f">{number}\n{own}\n" for number, own in enumerate(side)))
        return paths

    return write


def test_training_command(
    our_seconds, peer_training_seconds, command, fasta_files, compare, tmp_path
):
    files = fasta_files(*classes_of("nanog_train"))
    taken = our_seconds(
        lambda: command("svm", "train", *files, "--threads", 1, "-o", tmp_path / "model"), 1
    )
    compare("Command, train on 9,704", taken, {"gkmsvm-lite": peer_training_seconds})


def test_training_on_100000(
    our_seconds, peer_training_seconds, peak_megabytes, fasta_files, chromosome, compare, tmp_path
):
    known, random = chromosome.replace("N", ""), np.random.default_rng(0)
    starts = random.choice(len(known) - 300, 100_000, replace=False)
    if len(known) >= 300 * len(starts):
        starts = 300 * random.choice(len(known) // 300, len(starts), replace=False)
    pieces = np.array([known[start : start + 300] for start in starts], object)
    has_site = [
        any(site in own for site in ("GATAAG", "CTTATC", "TGACTCA", "TGAGTCA")) for own in pieces
    ]
    is_positive = has_site ^ (random.random(len(pieces)) < 0.15)
    line = "svm", "train", *fasta_files(pieces[is_positive], pieces[~is_positive]), "--threads", 1
    peaks = []
    taken = our_seconds(lambda: peaks.append(peak_megabytes(*line, "-o", tmp_path / "model")), 1)
    assert gf.load(tmp_path / "model").fit_status_ == 0
    compare("Train on 100,000", taken, {"gkmsvm-lite on 9,704": peer_training_seconds})
    compare("Memory, train on 100,000", peaks[0], {"the limit": 2000}, "MB")


def test_prediction(our_seconds, seconds, ours, theirs, compare):
    X, _ = labelled("nanog_test")
    encoded = one_hot(X)
    np.testing.assert_allclose(ours.decision_function(X), theirs(X)[:, 0], atol=1e-5)
    peer = min(seconds(lambda given=given: theirs(given), 5) for given in (X, encoded))
    compare(
        "Predict 1,924", our_seconds(lambda: ours.decision_function(X), 5), {"gkmsvm-lite": peer}
    )


@pytest.mark.parametrize("step", [200, 50])
def test_sliding(step, our_seconds, seconds, ours, theirs, chromosome, compare):
    windows = (chromosome[start : start + 200] for start in range(0, len(chromosome) - 199, step))
    known = [window for window in windows if "N" not in window]
    parts = [known[begin : begin + 20_000] for begin in range(0, len(known), 20_000)]
    theirs(parts[0]), ours.decision_function(parts[0])
    peer = seconds(lambda: [theirs(part) for part in parts], 1)
    taken = our_seconds(lambda: ours.scan([chromosome], window=200, step=step), 1)
    compare(f"Slide 200 bp, step {step}", taken, {"gkmsvm-lite": peer})


def test_explaining(our_seconds, seconds, model_file, theirs, compare):
    X, fresh = labelled("nanog_test")[0], {}
    encoded = one_hot(X)
    gkmsvm.gkmexplain(theirs, encoded, mode=1)  # compiles
    peer = seconds(lambda: gkmsvm.gkmexplain(theirs, encoded, mode=1), setup=theirs.clear_caches)
    taken = our_seconds(
        lambda: fresh["model"].explain(X),
        setup=lambda: fresh.update(model=read_lsgkm(model_file, n_jobs=1)),
    )
    compare("Explain 1,924, with set-up", taken, {"gkmsvm-lite": peer})


def test_mutagenesis(our_seconds, seconds, ours, theirs, compare):
    X, _ = labelled("nanog_test")
    encoded = one_hot(X)
    np.testing.assert_allclose(ours.mutagenesis(X), gkmsvm.ism(theirs, encoded), atol=1e-5)
    peer = seconds(lambda: gkmsvm.ism(theirs, encoded), 2)
    compare(
        "Mutagenesis of 1,924", our_seconds(lambda: ours.mutagenesis(X), 2), {"gkmsvm-lite": peer}
    )


@pytest.mark.parametrize(
    ("work", "kernel", "name", "count"),
    [
        ("Gram, spectrum 6", Spectrum(6), "nanog_train", 5000),
        ("Gram, mismatch (8, 1)", Mismatch(8, 1), "nanog_train", 2000),
        ("Gram, gapped (11, 7)", GappedKmer(), "nanog_train", 2000),
        ("Gram, gapped counts (11, 7)", GappedKmer(d=4, kernel_type=0), "nanog_train", 1000),
        (
            "Gram, protein mismatch (5, 1)",
            Mismatch(5, 1, alphabet="protein"),
            "scop_1.1_train",
            None,
        ),
    ],
    ids=lambda value: value if str(value).startswith("Gram") else "",
)
def test_word_grams(work, kernel, name, count, our_seconds, seconds, compare):
    """SciPy and BLAS get the feature matrix for nothing."""
    X, peers = labelled(name, count)[0], {}
    if isinstance(kernel, GappedKmer):
        tiny = gkmsvm.train_gkmsvm(X[:5], X[-5:], kernel_type=kernel.kernel_type, d=kernel.d)
        encoded = one_hot(X)
        compute_gram(tiny.kernel, encoded[:1000])  # compiles
        peers["gkmsvm-lite"] = seconds(lambda: compute_gram(tiny.kernel, encoded))
    if kernel != GappedKmer():
        features = kernel.features(X).astype(np.float32)
        peers["SciPy"] = seconds(lambda: features @ features.T)
        if features.shape[1] <= 4**8:
            dense = features.toarray()
            peers["BLAS"] = seconds(lambda: dense @ dense.T)
    compare(work, our_seconds(lambda: kernel(X, n_jobs=1)), peers)


def test_weighted_degree_gram(our_seconds, seconds, compare):
    X, _ = labelled("worm_acceptor_train", 1000)
    strings, peer = np.array(X), WeightedDegreeStringKernel(degree=20)
    taken = our_seconds(lambda: WeightedDegree(20)(X, n_jobs=1), 2)
    with threadpool_limits(1):
        peers = {"strkernels": seconds(lambda: peer(strings, strings), 2)}
    compare("Gram, weighted degree 20", taken, peers)


@pytest.fixture(scope="module")
def vectors():
    X, y = make_classification(25_000, 100, n_informative=30, flip_y=0.02, random_state=0)
    return X[:20_000], y[:20_000], X[20_000:]


@pytest.fixture(scope="module")
def vector_peers():
    intelex = pytest.importorskip("sklearnex.svm")
    return {
        "scikit-learn": libsvm.SVC(cache_size=2000),
        "intelex": intelex.SVC(cache_size=2000, n_jobs=1),
    }


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_rbf(dtype, our_seconds, seconds, vectors, vector_peers, compare):
    X, y, others = (part.astype(dtype) for part in vectors)
    model = SVC(cache_size=2000, n_jobs=1)
    fits = {
        name: seconds(lambda peer=peer: peer.fit(X, y), 2) for name, peer in vector_peers.items()
    }
    compare(f"RBF fit, 20,000 x 100, {dtype}", our_seconds(lambda: model.fit(X, y), 2), fits)
    scoring = {
        name: seconds(lambda own=own: own.decision_function(others))
        for name, own in {**vector_peers, "ours": model}.items()
    }
    compare(f"RBF prediction of 5,000, {dtype}", scoring.pop("ours"), scoring)


def test_small_fit(our_seconds, seconds, compare):
    X, y = make_classification(80, 500, random_state=0)
    peer = seconds(lambda: libsvm.SVC().fit(X, y), 100)
    compare(
        "RBF fit, 80 x 500",
        our_seconds(lambda: SVC(n_jobs=1).fit(X, y), 100),
        {"scikit-learn": peer},
    )


@needs_two_cores
@pytest.mark.parametrize("work", ["train", "RBF fit", "gapped Gram", "slide"])
def test_two_threads(work, our_seconds, seconds, vectors, model_file, chromosome, compare):
    model = read_lsgkm(model_file)
    run = {
        "train": train,
        "RBF fit": lambda threads: SVC(n_jobs=threads).fit(*vectors[:2]),
        "gapped Gram": lambda threads: GappedKmer()(labelled("nanog_test")[0], n_jobs=threads),
        "slide": lambda threads: model.set_params(n_jobs=threads).scan([chromosome]),
    }[work]
    compare(f"Two threads, {work}", our_seconds(lambda: run(2)), {"one": seconds(lambda: run(1))})
