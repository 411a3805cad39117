"""Which words a model has learned."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_number
from genoml_fast.io.columns import Column, Columns, take_rows
from genoml_fast.kernels.features import find_words, word_numbers, words_in
from genoml_fast.kernels.positional import WeightedDegree
from genoml_fast.sequences.alphabet import letters_of
from genoml_fast.svm.sequence_model import SequenceModel

MOST_WORDS = 4**12

_Codes = NDArray[np.uint8]


def kmer_columns(
    model: SequenceModel, top: int | None, length: int | None, threads: int
) -> Columns:
    """From the highest weight down."""
    if top is not None:
        check_number("top", top, 1, whole=True)
    kernel = model.kernel
    if isinstance(kernel, WeightedDegree):
        columns = _by_position(model, kernel, min(kernel.degree, 6) if length is None else length)
    elif model.is_of_words:
        if length not in (None, own := model.needs.word_length):
            raise InputError(f"this model's words have {own} letters, not {length}")
        words = _spelled(_candidates(model), model.needs.alphabet)
        columns = {"kmer": Column(words), "weight": Column(_scores(model, words, threads))}
    else:
        raise InputError(
            "k-mer weights need Spectrum, Mismatch or GappedKmer kernels, or one WeightedDegree"
        )
    weights = columns["weight"].values
    rows = np.arange(len(weights))
    if top is not None and top < len(weights):
        rows = np.flatnonzero(weights >= np.partition(weights, -top)[-top])
    return take_rows(columns, rows[np.argsort(-weights[rows], kind="stable")][:top])


def _candidates(model: SequenceModel) -> _Codes:
    """All words, or if they are too many, those of the support vectors. One of each strand pair."""
    size, length = len(letters_of(model.needs.alphabet)), int(model.needs.word_length)
    if size**length <= MOST_WORDS:
        codes = np.indices([size] * length, np.uint8).reshape(length, -1).T
    else:
        both_strands = any(leaf.reads_both_strands() for leaf in model.kernel.leaves())
        words = words_in(model.support, length, model.needs.alphabet, both_strands)
        codes = _distinct(words.codes)[0]
    if not model.reads_both_strands:
        return codes
    # The first letter at which a word differs from its reverse complement decides their order.
    is_first = np.ones(len(codes), bool)
    for at in reversed(range((length + 1) // 2)):
        own, other = codes[:, at], 3 - codes[:, -1 - at]
        is_first = (own < other) | ((own == other) & is_first)
    return codes[is_first]


def _scores(model: SequenceModel, words: NDArray[np.bytes_], threads: int) -> Floats:
    length, rows = words.itemsize, np.zeros(len(words), np.int64)
    text, offsets = _native.Text([words.tobytes()]), np.arange(len(words)) * length
    return model.window_sums(text, rows, offsets, length, threads) + model.bias


def _by_position(model: SequenceModel, kernel: WeightedDegree, length: int) -> Columns:
    """What a word at a position adds to the score before normalising, apart from its parts."""
    check_number("length", length, 1, min(kernel.degree, model.usual_length), whole=True)
    rows, offsets, codes = find_words(kernel, model.support, length)
    weights = (model.coefficients[0] * kernel.scales(model.support, 1))[rows] * kernel.worth(length)
    words, numbers = _distinct(codes)
    positions = model.usual_length - length + 1
    cells, sums = _summed(numbers * positions + offsets, weights)
    reach = min(kernel.shift, positions - 1)
    shifts = np.arange(-reach, reach + 1)[:, None]
    inside = (0 <= (moved := cells % positions + shifts)) & (moved < positions)  # noqa: SIM300
    shares = np.where(shifts == 0, 1, 1 / (2 * (abs(shifts) + 1)))
    cells, sums = _summed((cells + shifts)[inside], (sums * shares)[inside])
    return {
        "position": Column(cells % positions),
        "kmer": Column(_spelled(words, kernel.alphabet)[cells // positions]),
        "weight": Column(sums),
    }


def _summed(keys: NDArray[np.int64], values: Floats) -> tuple[NDArray[np.int64], Floats]:
    distinct, places = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(places, values, len(distinct)).astype(float)


def _distinct(codes: _Codes) -> tuple[_Codes, NDArray[np.int64]]:
    """The distinct rows in order, and each row's place among them."""
    length = codes.shape[1]
    is_short = length <= 12  # numbers sort far sooner than bytes
    keys = (
        word_numbers(codes, 32)
        if is_short
        else np.ascontiguousarray(codes).view(f"V{length}")[:, 0]
    )
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return codes[firsts], places


def _spelled(codes: _Codes, alphabet: str) -> NDArray[np.bytes_]:
    letters = letters_of(alphabet).encode().ljust(256)
    return np.frombuffer(codes.tobytes().translate(letters), f"S{codes.shape[1]}")
