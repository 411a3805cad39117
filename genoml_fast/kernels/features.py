"""Sparse feature maps, from the words of sequences."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.errors import InputError
from genoml_fast.sequences.alphabet import encode, encoding_of, reverse_complement

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from genoml_fast.kernels.base import CoreKernel

MOST_FEATURES = 2**31 - 1

Integers = NDArray[np.int64]


class Occurrences(NamedTuple):
    """Words without an unknown letter. On the other strand, offsets count along that strand."""

    sequences: Integers
    offsets: Integers
    codes: NDArray[np.uint8]  # occurrences x letters


def find_words(kernel: CoreKernel, text: _native.Text, length: int) -> Occurrences:
    """On every strand that the kernel reads."""
    return words_in(text, length, kernel.alphabet, kernel.both_strands)


def words_in(text: _native.Text, length: int, alphabet: str, both_strands: bool) -> Occurrences:
    letters, encoding = text.letters(), encoding_of(alphabet)
    if both_strands:
        letters += map(reverse_complement, text.letters())
    strands = _native.Text(letters)
    firsts = np.zeros(len(strands), np.int64)
    rows, offsets = _native.find_known_windows(
        strands, encoding, firsts, length, 1, 0, strands.length
    )
    lengths = strands.lengths()
    codes = encode(b"".join([*letters, b"-" * length]), encoding)
    windows = np.lib.stride_tricks.sliding_window_view(codes, length)
    begins = np.cumsum(lengths) - lengths
    return Occurrences(rows % max(1, len(text)), offsets, windows[begins[rows] + offsets])


def word_numbers(codes: NDArray[np.uint8], size: int) -> Integers:
    """Each word's place in alphabetical order."""
    numbers = np.zeros(len(codes), np.int64)
    for column in codes.T:
        numbers = numbers * size + column
    return numbers


def check_width(kernel: CoreKernel, width: int) -> None:
    if width > MOST_FEATURES:
        raise InputError(
            f"{kernel!r} has {width:.3g} features, and a matrix takes 2^31; use its Gram matrix"
        )


def count_matrix(rows: Integers, columns: Integers, shape: tuple[int, int]) -> csr_array:
    from scipy.sparse import csr_array

    # scikit-learn's linear models take only 32-bit indices.
    places = rows.astype(np.int32), columns.astype(np.int32)
    return csr_array((np.ones(len(rows)), places), shape=shape)


def finish(kernel: CoreKernel, text: _native.Text, blocks: Iterable[csr_array]) -> csr_array:
    """Joins blocks of columns and normalises. With both strands counted, each pair came twice."""
    from scipy.sparse import hstack

    features = hstack(list(blocks), format="csr")
    scales = kernel.scales(text, 1) * (0.5**0.5 if kernel.both_strands else 1)
    features.data *= np.repeat(scales, np.diff(features.indptr))
    return features
