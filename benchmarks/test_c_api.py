"""The C API beside the core's own calls on prepared input. A ratio of 0.95 is 5% more time."""

import ctypes as c

import c_api
import numpy as np
import plain_hmm
import pytest
from c_api import SIZE, call

import genoml_fast as gf
from genoml_fast import _native
from genoml_fast.kernels import GappedKmer
from genoml_fast.svm import SVC


@pytest.fixture
def beside(seconds, compare):
    def alternate(work, api, core):
        pairs = [(seconds(api, 1), seconds(core, 1)) for _ in range(15)]
        ours, theirs = np.min(pairs, axis=0)
        compare(f"C API, {work}", ours, {"the core": theirs})

    return alternate


def test_scan(beside, motif_file, chromosome):
    motifs, letters = gf.read_motifs(motif_file), [chromosome.replace("N", "")[:3_000_000]]
    given = c_api.scanner(motifs), *c_api.sequences(letters), 1, c_api.Callback(lambda *_: 0), None
    scanner, text = gf.Scanner(motifs)._search.scanner(True), _native.Text(letters)

    def core():
        for begin in range(0, text.length, 10**6):
            end = min(text.length, begin + 10**6)
            scanner.scan(text, begin, end, None, None, 1 << 30, frozenset(c_api.HIT_COLUMNS), 1)

    beside("scan", lambda: call("scan", *given), core)


def test_kernel_and_svm(beside, chromosome):
    known = chromosome.replace("N", "")
    X, kernel = [known[at : at + 200] for at in range(0, 4_000_000, 200)], GappedKmer()
    few, text, native, handle = (
        c_api.sequences(X[:200]),
        _native.Text(X[:200]),
        kernel.native(),
        c_api.kernel(kernel),
    )
    values = np.empty((200, 200))
    beside(
        "Gram",
        lambda: call("gram", handle, *few, *few, 1, values),
        lambda: native.gram(text, text, 1),
    )

    model = SVC(kernel).fit(X[:500], np.arange(500) % 2)
    table = _native.score_table(
        native, _native.Text(list(model.support_vectors_)), model.dual_coef_[0], 1
    )
    given, text = (c_api.svm(model), *c_api.sequences(X), 1, np.empty(len(X))), _native.Text(X)
    beside(
        "SVM scores",
        lambda: call("svm_score", *given),
        lambda: _native.score_by_table(native, table, text, 1),
    )


def sampled(family):
    """Bins, and the arguments that the core and the C API take for them."""
    model = plain_hmm.random_model(np.random.default_rng(0), 15, [family] * 10)
    X, _ = model.sample(1_000_000, 0)
    data = model._observe(X, None)[1]
    core = _native.HmmModel(*data._laid_out(model.distributions())), data._whole.native
    return X, core, (c_api.hmm(model), X, SIZE(len(X)))


def test_hmm(beside):
    X, core, given = sampled("gaussian")
    beside(
        "Viterbi",
        lambda: call("hmm_viterbi", *given, np.empty(len(X), np.uint16), None),
        lambda: _native.viterbi(*core, [1] * 15, 1),
    )
    beside(
        "posteriors",
        lambda: call("hmm_posteriors", *given, 1, np.empty((len(X), 15)), c.byref(c.c_double())),
        lambda: _native.forward_backward(*core, "posteriors", 1),
    )


def test_binary_hmm(beside):
    """The core's time includes coding the rows, as Python's does."""
    X, core, given = sampled("rare")
    beside(
        "binary Viterbi",
        lambda: call("hmm_viterbi", *given, np.empty(len(X), np.uint16), None),
        lambda: (_native.RowCoder(range(10), 65_535).code(X), _native.viterbi(*core, [1] * 15, 1)),
    )
