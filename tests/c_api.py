"""The C API through ctypes, for tests and benchmarks."""

import ctypes as c
import weakref
from pathlib import Path

import numpy as np

import genoml_fast as gf
from genoml_fast.hmm import Gaussian
from genoml_fast.kernels import GappedKmer, WeightedDegree

LIBRARY = c.CDLL(str(next(Path(gf.get_library_dir()).glob("libgenoml.*"))))
LIBRARY.genoml_error_message.restype = c.c_char_p
ALPHABETS = ["dna", "rna", "protein"]
SIZE, REAL, INT, POINTER = c.c_size_t, c.c_double, c.c_int, c.c_void_p
HIT_COLUMNS = dict(
    zip(["sequence", "start", "end", "motif", "minus", "score", "pvalue"], "IqqIIdd", strict=True)
)


def struct(*types):
    fields = [(f"field{at}", own) for at, own in enumerate(types)]
    return type("Struct", (c.Structure,), {"_fields_": fields})


Sequence, Motif = struct(c.c_char_p, SIZE), struct(POINTER, SIZE, REAL)
ScanOptions, KernelOptions = struct(INT, INT, INT, REAL, REAL, POINTER), struct(INT, INT, INT)
Gapped, Track = struct(INT, INT, INT, INT, REAL, INT, REAL), struct(SIZE, *[POINTER] * 3)
Callback = c.CFUNCTYPE(INT, c.POINTER(SIZE * 8), POINTER)


class Failure(Exception):
    pass


def call(name, *arguments):
    given = (own.ctypes if isinstance(own, np.ndarray) else own for own in arguments)
    if status := getattr(LIBRARY, f"genoml_{name}")(*given):
        raise Failure(status, LIBRARY.genoml_error_message().decode())


def new(name, *arguments):
    call(name, *arguments, c.byref(handle := POINTER()))
    weakref.finalize(
        handle, getattr(LIBRARY, f"genoml_{name.split('_')[0]}_free"), POINTER(handle.value)
    )
    return handle


def array(kind, rows):
    return (kind * len(rows))(*rows), SIZE(len(rows))


def sequences(strings):
    return array(Sequence, [(own.encode(), len(own)) for own in strings])


def scanner(motifs, pvalue=1e-4, pseudocount=0.1, background=None, both_strands=True):
    listed = array(Motif, [(own.frequencies.ctypes.data, own.width, own.sites) for own in motifs])
    shares = None if background is None else background.ctypes.data
    options = ScanOptions(
        ALPHABETS.index(motifs[0].alphabet), both_strands, 0, pvalue, pseudocount, shares
    )
    return new("scanner_new", *listed, c.byref(options), 1)


def hits(handle, strings, threads=1):
    columns = {name: [np.empty(0, kind)] for name, kind in HIT_COLUMNS.items()}

    def collect(batch, _):
        count, *places = batch.contents
        for place, own in zip(places, columns.values(), strict=True):
            own.append(np.frombuffer(c.string_at(place, count * own[0].itemsize), own[0].dtype))
        return 0

    call("scan", handle, *sequences(strings), threads, Callback(collect), None)
    return {name: np.concatenate(own) for name, own in columns.items()}


def kernel(own):
    options = c.byref(KernelOptions(ALPHABETS.index(own.alphabet), own.both_strands, own.normalize))
    if isinstance(own, GappedKmer):
        parameters = Gapped(own.l, own.k, own.d, own.kernel_type, own.gamma, own.M, own.H)
        return new("kernel_new_gapped_kmer", c.byref(parameters), options)
    if isinstance(own, WeightedDegree):
        return new("kernel_new_weighted_degree", own.degree, own.shift, options)
    return new("kernel_new_mismatch", own.k, getattr(own, "m", 0), options)


def svm(model):
    support, count = sequences(list(model.support_vectors_))
    coefficients = np.ascontiguousarray(model.dual_coef_)
    return new(
        "svm_new", kernel(model.kernel), support, coefficients, count, REAL(model.intercept_[0]), 1
    )


def hmm(model):
    def arrays_of(own):
        if isinstance(own, Gaussian):
            return own.weights, own.means, own.variances
        shares = own.probabilities
        return (shares if shares.ndim == 2 else np.c_[1 - shares, shares],)

    kept = [list(map(np.ascontiguousarray, arrays_of(own))) for own in model.emissions_]
    tracks = array(Track, [(own[0].shape[1], *(a.ctypes.data for a in own)) for own in kept])
    return new("hmm_new", SIZE(len(model.startprob_)), model.startprob_, model.transmat_, *tracks)
