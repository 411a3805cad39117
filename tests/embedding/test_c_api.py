"""The C API gives Python's results, and a status where Python would raise."""

import ctypes as c
import re
from pathlib import Path

import c_api
import numpy as np
import plain
import plain_hmm
import pytest
from c_api import REAL, SIZE, Failure, call
from numpy.testing import assert_allclose, assert_array_equal

import genoml_fast as gf
from genoml_fast.kernels import GappedKmer, Mismatch, Spectrum, WeightedDegree
from genoml_fast.svm import SVC

INVALID, STOPPED = 1, 3


@pytest.mark.parametrize("both_strands", [True, False])
def test_scan(both_strands, rng):
    motifs = plain.random_motifs(rng, [4, 9, 15, 40])
    sequences, background = (
        list(plain.awkward_sequences(rng, motifs, 300_000).values()),
        np.array([0.4, 0.1, 0.2, 0.3]),
    )
    strands = "both" if both_strands else "forward"
    expected = gf.scan(
        motifs, sequences, 0.3, background=background, pseudocount=2, strands=strands
    )
    found = c_api.hits(
        c_api.scanner(motifs, 0.3, 2, background, both_strands), sequences, threads=2
    )
    assert len(expected) > 1 << 18  # more than one batch
    for name in ("start", "end", "score", "pvalue"):
        assert_array_equal(found[name], expected[name])
    assert_array_equal(found["sequence"], expected["chrom"].cast(int))
    assert_array_equal(found["minus"], expected["strand"] == "-")
    assert [motifs[at].id for at in found["motif"]] == expected["motif"].to_list()


@pytest.mark.parametrize(
    "kernel",
    [
        Spectrum(3, normalize=False),
        Mismatch(4, 1, alphabet="protein"),
        WeightedDegree(5, 2),
        GappedKmer(14, 10, 3),
        *(GappedKmer(8, 5, 2, kernel_type=own, gamma=2, M=9, H=7) for own in range(7)),
    ],
    ids=repr,
)
def test_kernels_and_svms(kernel, rng):
    X = list(
        map("".join, rng.choice(list("ACGT" if kernel.alphabet == "dna" else "ACDW"), (50, 60)))
    )
    handle, listed, values = c_api.kernel(kernel), c_api.sequences(X), np.empty((50, 50))
    call("gram", handle, *listed, *listed, 2, values)
    assert_array_equal(values, kernel(X))
    call("gram", handle, listed[0], SIZE(7), *listed, 2, values)
    assert_array_equal(values[:7], kernel(X[:7], X))

    model = SVC(kernel).fit(X[:30], np.arange(30) % 2)
    call("svm_score", c_api.svm(model), *listed, 2, scores := np.empty(50))
    assert_allclose(scores, model.decision_function(X), atol=1e-12)


@pytest.mark.parametrize(
    "kinds", [["rare"] * 3, ["mixture", "bernoulli", "gaussian"], ["categorical"] * 9], ids=str
)
def test_hmm(kinds, rng):
    model = plain_hmm.random_model(rng, 4, kinds)
    X, _ = model.sample(20_000, rng)
    X[rng.random(X.shape) < 0.01] = np.nan
    given, total = (c_api.hmm(model), X, SIZE(len(X))), REAL()
    call("hmm_viterbi", *given, path := np.empty(len(X), np.uint16), c.byref(total))
    assert_allclose(total.value, model.decode(X)[0])
    assert (path == model.predict(X)).mean() > 0.999  # but for ties
    for posteriors in (None, np.empty((len(X), 4))):
        call("hmm_posteriors", *given, 2, posteriors, c.byref(total))
        assert_allclose(total.value, model.score(X))
    assert_allclose(posteriors, model.predict_proba(X), atol=1e-9)


def test_failures_are_a_status_and_a_message(rng):
    motifs, model = (
        plain.random_motifs(rng, [4]),
        plain_hmm.random_model(rng, 2, ["bernoulli", "gaussian"]),
    )
    scanner, spectrum, hmm = c_api.scanner(motifs, 1), c_api.kernel(Spectrum(3)), c_api.hmm(model)
    one, out = c_api.sequences(["ACGTA"]), np.empty(9)
    stop, degree = c_api.Callback(lambda *_: 1), c_api.kernel(WeightedDegree(2))
    for status, message, work in [
        (INVALID, "another version", lambda: call("check_version", 1, 99)),
        (INVALID, "p-value", lambda: c_api.scanner(motifs, np.nan)),
        (INVALID, "background", lambda: c_api.scanner(motifs, background=np.ones(4))),
        (
            INVALID,
            "sequence 1 has '?' (byte 63) at offset 2",
            lambda: c_api.hits(scanner, ["A", "AC?"]),
        ),
        (INVALID, "threads", lambda: c_api.hits(scanner, ["A"], threads=0)),
        (STOPPED, "stopped", lambda: call("scan", scanner, *one, 1, stop, None)),
        (INVALID, "NULL", lambda: call("scan", scanner, None, SIZE(1), 1, stop, None)),
        (INVALID, "1 to 32 bases", lambda: c_api.kernel(Spectrum().set_params(k=-1))),
        (INVALID, "d from 0", lambda: c_api.kernel(GappedKmer().set_params(d=5))),
        (INVALID, "degree", lambda: c_api.kernel(WeightedDegree().set_params(degree=-1))),
        (
            INVALID,
            "no word",
            lambda: call("gram", spectrum, *c_api.sequences(["AN"]), *one, 1, out),
        ),
        (
            INVALID,
            "one length",
            lambda: call("gram", degree, *c_api.sequences(["AC"]), *one, 1, out),
        ),
        (
            INVALID,
            "(at index 1)",
            lambda: c_api.new(
                "svm_new", degree, c_api.sequences(["AC", "NN"])[0], np.ones(2), SIZE(2), REAL(), 1
            ),
        ),
        (INVALID, "NULL", lambda: call("svm_score", None, *one, 1, out)),
        (
            INVALID,
            "below its size",
            lambda: call("hmm_viterbi", hmm, np.array([2.0, 0]), SIZE(1), out, None),
        ),
        (
            INVALID,
            "bin 1:",
            lambda: call("hmm_viterbi", hmm, np.array([1, 0, 1, np.inf, 1, 0]), SIZE(3), out, None),
        ),
        (INVALID, "1 to 1024", lambda: c_api.new("hmm_new", SIZE(0), None, None, None, SIZE(0))),
    ]:
        with pytest.raises(Failure) as caught:
            work()
        assert caught.value.args[0] == status
        assert message in caught.value.args[1]


def test_nothing_at_all_is_no_failure(rng):
    assert not len(c_api.hits(c_api.scanner(plain.random_motifs(rng, [4])), [])["start"])
    hmm, total = c_api.hmm(plain_hmm.random_model(rng, 2, ["bernoulli"])), REAL(9)
    call("hmm_posteriors", hmm, None, SIZE(0), 1, None, c.byref(total))
    assert total.value == 0


def test_header_pxd_and_library_agree():
    header, pxd = (
        set(re.findall(r"\b(genoml_\w+)\(", Path(gf.get_include(), name).read_text()))
        for name in ("genoml.h", "genoml.pxd")
    )
    assert header == pxd
    assert all(hasattr(c_api.LIBRARY, name) for name in header)
