"""What scans, variants and mutagenesis ask of a model, be it an SVM or a neural network."""

from __future__ import annotations

from abc import ABC, abstractmethod
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.executors import Blueprint
from genoml_fast.kernels.inputs import Checker, Needs
from genoml_fast.sequences.alphabet import encode, encoding_of, letters_of

Integers = NDArray[np.int64]

MUTANT_LETTERS_AT_ONCE = 1 << 22  # all of a sequence's mutants take the square of its length


class Scorer(ABC):
    """Gives a sequence one score. A subclass may know quicker ways than scoring each in turn."""

    needs: Needs
    reads_both_strands: bool
    bias = 0.0
    is_of_words = False
    is_linear_in_words = False
    has_table = False

    @property
    @abstractmethod
    def usual_length(self) -> int:
        """Of the sequences that it learned from."""

    @abstractmethod
    def sums(self, text: _native.Text, threads: int) -> Floats:
        """Sequences x outputs, without the bias."""

    @abstractmethod
    def blueprint(self) -> Blueprint[Scorer]:
        """How a worker gets a model with the same sums."""

    def checker(self, threads: int) -> Checker:
        return Checker(self.needs, threads)

    def window_sums(
        self, text: _native.Text, sequences: Integers, offsets: Integers, width: int, threads: int
    ) -> Floats:
        """For windows without unknown letters, each as a sequence of its own, without the bias."""
        return self.sums(text.windows(sequences, offsets, width), threads)[:, 0]

    def mutagenesis(self, text: _native.Text, threads: int) -> Floats:
        alphabet = letters_of(self.needs.alphabet).encode()
        changes = np.zeros((len(text), len(alphabet), text.lengths().max(initial=0)))
        for own, letters in zip(changes, text.letters(), strict=True):
            codes = encode(letters, encoding_of(self.needs.alphabet))
            is_new = (np.arange(len(alphabet))[:, None] != codes) & (codes < len(alphabet))
            new, positions = np.nonzero(is_new)
            mutants = (
                letters[:at] + alphabet[code : code + 1] + letters[at + 1 :]
                for code, at in zip(new.tolist(), positions.tolist(), strict=True)
            )
            remaining, parts = chain([letters], mutants), []
            at_once = max(threads, MUTANT_LETTERS_AT_ONCE // max(1, len(letters)))
            while some := list(islice(remaining, at_once)):
                parts.append(self.sums(_native.Text(some), threads)[:, 0])
            scores = np.concatenate(parts)
            own[new, positions] = scores[1:] - scores[0]
        return changes
