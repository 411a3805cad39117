"""Checking sequences against what a kernel needs, and naming the record that fails."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.errors import InputError, quoted, warn
from genoml_fast.sequences.alphabet import as_bytes, encoding_of
from genoml_fast.sequences.collection import Sequences

Letters = list[str | bytes]

LSGKM_LONGEST = 2047
_LSGKM_LETTERS = bytes(byte & ~0x20 if byte in b"ACGTacgt" else ord("A") for byte in range(256))
_NUCLEOTIDES = re.compile(rb"[ACGTUN]{50,}", re.IGNORECASE)


class Needs(NamedTuple):
    alphabet: str
    word_length: int = 1
    one_length: bool = False
    compatible: bool = False

    def read(self, letters: Letters, longest: int | None = LSGKM_LONGEST) -> Letters:
        """The letters themselves or, to be compatible, those that LS-GKM would see."""
        return as_lsgkm_reads(letters, longest) if self.compatible else letters


def as_lsgkm_reads(letters: Letters, longest: int | None = LSGKM_LONGEST) -> Letters:
    return [as_bytes(own)[:longest].translate(_LSGKM_LETTERS) for own in letters]


def looks_like_dna(letters: str | bytes) -> bool:
    return _NUCLEOTIDES.fullmatch(as_bytes(letters)) is not None


class Checker:
    """Takes batches of sequences. Use it in a `with` block, at whose end it warns once."""

    def __init__(self, needs: Needs, threads: int, length: int | None = None) -> None:
        self._needs, self._threads, self._length = needs, threads, length
        self._seen = self._affected = self._skipped = 0
        self._first_affected = ""

    @staticmethod
    def against(needs: Needs, support: _native.Text, threads: int) -> "Checker":
        """For sequences that will be compared with others, whose length they may have to share."""
        has_length = needs.one_length and len(support)
        return Checker(needs, threads, int(support.lengths()[0]) if has_length else None)

    def __enter__(self) -> "Checker":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self._affected and not failure:
            count, length = f"{self._skipped:,}", self._needs.word_length
            effect = f"skipped {count} {length}-mers that hold an unknown letter"
            warn(
                f"{effect if length > 1 else f'{count} unknown letters match nothing'}, in "
                f"{self._affected:,} of {self._seen:,} sequences; the first is "
                f"{self._first_affected}"
            )

    def usable(self, sequences: Sequences) -> NDArray[np.bool_]:
        """Which sequences have a word that the kernel can read."""
        return self._count_windows(sequences, _native.Text(self._needs.read(sequences.letters))) > 0

    def text_of(self, sequences: Sequences) -> _native.Text:
        """The sequences as the kernel reads them: a region is read along its own strand."""
        alphabet, word_length, one_length, _ = self._needs
        text = _native.Text(sequences.letters)
        windows = self._count_windows(sequences, text)
        letters = self._needs.read(sequences.stranded_letters())
        if letters is not sequences.letters:
            text = _native.Text(letters)
            windows = self._count_windows(sequences, text)
        lengths = text.lengths()

        if not windows.all():
            index = int(windows.argmin())
            cause = _shortfall(int(lengths[index]), word_length)
            count = np.count_nonzero(windows == 0)
            raise InputError(
                f"{_record(sequences, index)} {cause}"
                + (f" ({count:,} sequences fall short)" if count > 1 else "")
            )
        if one_length and len(text):
            self._length = self._length or int(lengths[0])
            if (others := np.flatnonzero(lengths != self._length)).size:
                raise InputError(
                    f"{_record(sequences, others[0])} has {lengths[others[0]]} letters, but the "
                    f"weighted-degree kernel compares positions and needs {self._length} in each"
                )
        if (skipped := lengths - (word_length - 1) - windows).any():
            first = int(np.flatnonzero(skipped)[0])
            self._first_affected = self._first_affected or _record(sequences, first)
            self._affected += int(np.count_nonzero(skipped))
            self._skipped += int(skipped.sum())
        is_first_protein = alphabet == "protein" and not self._seen and letters
        if is_first_protein and all(map(looks_like_dna, letters[:10])):
            warn(f"{_record(sequences, 0)} looks like DNA, but the alphabet is protein")
        self._seen += len(text)
        return text

    def _count_windows(self, sequences: Sequences, text: _native.Text) -> NDArray[np.int64]:
        alphabet, word_length, *_ = self._needs
        advice = "; for proteins, train with that alphabet" if alphabet != "protein" else ""
        with sequences.checking(alphabet, advice):
            return _native.count_known_windows(
                text, encoding_of(alphabet), word_length, self._threads
            )


def _shortfall(length: int, word_length: int) -> str:
    if word_length == 1:  # networks ask no more, and have no kernel
        return "has only unknown letters" if length else "is empty"
    if length < word_length:
        return f"has {length} letters, and the kernel needs {word_length}"
    return f"has no {word_length} known letters in a row, and the kernel needs {word_length}"


def _record(sequences: Sequences, index: int) -> str:
    origin = f"{sequences.origin}: " if sequences.origin else ""
    return f"{origin}sequence {quoted(sequences.names[index])}"
