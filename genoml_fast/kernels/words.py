"""Kernels that sum, over all pairs of words, a worth that depends on their Hamming distance."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, field
from itertools import combinations, product
from math import comb
from typing import TYPE_CHECKING

import numpy as np

from genoml_fast import _native
from genoml_fast.errors import InputError, check_number
from genoml_fast.kernels import features
from genoml_fast.kernels.base import CoreKernel
from genoml_fast.kernels.inputs import Needs
from genoml_fast.memory import check_fits
from genoml_fast.sequences.alphabet import LETTERS

if TYPE_CHECKING:
    from scipy.sparse import csr_array

RBF_TYPES = tuple(filter(_native.is_rbf_type, range(7)))
CENTRED_TYPES = tuple(filter(_native.is_centred_type, range(7)))
_CHEAPEST = _native.GramMethod.__members__["cheapest"]


class WordKernel(CoreKernel):
    @property
    @abstractmethod
    def word_length(self) -> int: ...

    @abstractmethod
    def worths(self) -> list[float]:
        """The worth of two words that differ in 0, 1, ... letters. Any further is worth 0."""

    def centre_weights(self) -> tuple[int, float]:
        """The weight of a sequence's central word, and the distance at which it has halved."""
        return 1, 1.0

    def native(self, method: _native.GramMethod = _CHEAPEST) -> _native.WordKernel:
        return _native.WordKernel(
            self._settings(), self.word_length, self.worths(), *self.centre_weights(), method
        )

    def _check_length(self, name: str) -> Needs:
        needs = super().needs()
        longest = 12 if self.alphabet == "protein" else 32  # a word is packed into 64 bits
        check_number(name, self.word_length, 1, longest, whole=True)
        return needs._replace(word_length=self.word_length)


@dataclass
class Spectrum(WordKernel):
    """The inner product of the counts of words of exactly `k` letters (Leslie et al. 2002)."""

    k: int = 6

    @property
    def word_length(self) -> int:
        return self.k

    def needs(self) -> Needs:
        return self._check_length("k")

    def worths(self) -> list[float]:
        return [1.0]

    def feature_map(self, x: _native.Text) -> csr_array:
        return features.finish(self, x, [_word_counts(self, x)])


@dataclass
class Mismatch(WordKernel):
    """As `Spectrum`, but a word counts for all words within `m` mismatches (Leslie et al. 2004)."""

    k: int = 5
    m: int = 1

    @property
    def word_length(self) -> int:
        return self.k

    def needs(self) -> Needs:
        needs = self._check_length("k")
        check_number("m", self.m, 0, self.k - 1, whole=True)
        return needs

    def worths(self) -> list[float]:
        return _native.mismatch_worths(self.k, self.m, len(LETTERS[self.alphabet]))

    def feature_map(self, x: _native.Text) -> csr_array:
        counts, size = _word_counts(self, x), len(LETTERS[self.alphabet])
        most = min(counts.nnz * self.worths()[0], len(x) * counts.shape[1])
        check_fits(30 * most, "this feature map", "use the Gram matrix")
        words, places = np.unique(counts.indices, return_inverse=True)
        neighbours = []
        for changed in (c for n in range(self.m + 1) for c in combinations(range(self.k), n)):
            for steps in product(range(1, size), repeat=len(changed)):
                neighbour = words.astype(np.int64)
                for position, step in zip(changed, steps, strict=True):
                    letter = neighbour // size**position % size
                    neighbour += ((letter + step) % size - letter) * size**position
                neighbours.append(neighbour)
        rows = np.tile(np.arange(len(words)), len(neighbours))
        shape = len(words), counts.shape[1]
        spread = features.count_matrix(rows, np.concatenate(neighbours), shape)
        present = type(counts)(
            (counts.data, places.astype(np.int32), counts.indptr), shape=(len(x), len(words))
        )
        return features.finish(self, x, [present @ spread])


@dataclass
class GappedKmer(WordKernel):
    """LS-GKM's kernels (Ghandi et al. 2014; Lee 2016), with its options' letters and defaults.

    Words have `l` letters, `k` of them informative, and count within `d` mismatches.
    `kernel_type` is 0 (gapped k-mer counts), 1 (estimated l-mers), 2 (the same, truncated), 3 (RBF
    on 2, with `gamma`), 4 (2 with a centre weight `M` that halves every `H` letters), 5 (RBF on 4)
    or 6 (RBF on 0). With `compatible`, any letter but A, C, G and T is read as A and only the first
    2,047 are used, as LS-GKM does.
    """

    l: int = 11  # noqa: E741
    k: int = 7
    d: int = 3
    kernel_type: int = field(default=2, kw_only=True)
    gamma: float = field(default=1.0, kw_only=True)
    M: int = field(default=50, kw_only=True)
    H: float = field(default=50.0, kw_only=True)
    compatible: bool = field(default=False, kw_only=True)
    both_strands: bool = field(default=True, kw_only=True)

    @property
    def word_length(self) -> int:
        return self.l

    def needs(self) -> Needs:
        needs = self._check_length("l")
        check_number("k", self.k, 1, self.l, whole=True)
        check_number(
            f"d, with l = {self.l} and k = {self.k},", self.d, 0, self.l - self.k, whole=True
        )
        check_number("kernel_type", self.kernel_type, 0, 6, whole=True)
        check_number("gamma", self.gamma, 0, above=True)
        check_number("M", self.M, 1, 255, whole=True)
        check_number("H", self.H, 0, 1e6, above=True)
        if self.rbf_gamma() and not self.normalize:
            raise InputError(f"kernel_type {self.kernel_type} is defined only with normalize=True")
        if self.compatible and self.alphabet != "dna":
            raise InputError("compatible=True is for DNA, as LS-GKM is")
        return needs._replace(compatible=bool(self.compatible))

    def worths(self) -> list[float]:
        size = len(LETTERS[self.alphabet])
        return _native.gapped_worths(self.l, self.k, self.d, self.kernel_type, size)

    def centre_weights(self) -> tuple[int, float]:
        return (self.M, self.H) if self.kernel_type in CENTRED_TYPES else (1, 1.0)

    def rbf_gamma(self) -> float:
        return self.gamma if self.kernel_type in RBF_TYPES else 0.0

    def feature_map(self, x: _native.Text) -> csr_array:
        if self.kernel_type != 0 or self.d != self.l - self.k:
            raise InputError(
                "GappedKmer has a sparse feature map only with kernel_type=0 and d = l - k"
            )
        size = len(LETTERS[self.alphabet])
        features.check_width(self, comb(self.l, self.k) * size**self.k)
        rows, _, codes = features.find_words(self, x, self.l)
        check_fits(30 * len(rows) * comb(self.l, self.k), "this feature map", "use the Gram matrix")
        blocks = (
            features.count_matrix(
                rows, features.word_numbers(codes[:, list(kept)], size), (len(x), size**self.k)
            )
            for kept in combinations(range(self.l), self.k)
        )
        return features.finish(self, x, blocks)


def _word_counts(kernel: WordKernel, text: _native.Text) -> csr_array:
    size = len(LETTERS[kernel.alphabet])
    width = size ** int(kernel.word_length)
    features.check_width(kernel, width)
    rows, _, codes = features.find_words(kernel, text, kernel.word_length)
    return features.count_matrix(rows, features.word_numbers(codes, size), (len(text), width))
