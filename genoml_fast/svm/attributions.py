"""A value for each letter at each position: attributions and saturation mutagenesis."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.errors import check_choice
from genoml_fast.io.columns import Column, Columns, Labels
from genoml_fast.memory import check_fits
from genoml_fast.sequences.alphabet import encode, encoding_of, letters_of
from genoml_fast.sequences.collection import Sequences
from genoml_fast.svm.scorer import Scorer
from genoml_fast.svm.sequence_model import SequenceModel


@dataclass(frozen=True, eq=False)
class Attributions:
    """Arrays of sequences x letters x positions, with zeros past the end of a shorter sequence."""

    names: list[str] = field(repr=False)
    alphabet: str
    lengths: NDArray[np.int64] = field(repr=False)
    one_hot: NDArray[np.int8] = field(repr=False)
    hypothetical: Floats = field(repr=False)

    @cached_property
    def importance(self) -> Floats:
        """The values of each sequence's own letters."""
        return self.hypothetical * self.one_hot + 0.0  # which turns -0 into 0


def checked_text(model: Scorer, sequences: Sequences, threads: int) -> _native.Text:
    with model.checker(threads) as checker:
        text = checker.text_of(sequences)
    shape = len(text), len(letters_of(model.needs.alphabet)), int(text.lengths().max(initial=0))
    check_fits(
        17 * float(np.prod(shape, dtype=float)),
        "a value for {:,} sequences x {} letters x {:,} positions".format(*shape),
        "pass fewer sequences at a time, or leave out the longest",
    )
    return text


def explain(
    model: SequenceModel, names: list[str], text: _native.Text, method: str, threads: int
) -> Attributions:
    check_choice("method", method, ("gkmexplain", "mutagenesis"))
    if method == "gkmexplain":
        values = model.hypothetical_importance(text, threads)
    else:
        values = centred(model.mutagenesis(text, threads))
    return attributions_of(names, text, model.needs.alphabet, values)


def centred(changes: Floats) -> Floats:
    """How much better each letter is than the average letter at its position."""
    values: Floats = changes - changes.mean(axis=1, keepdims=True)
    return values


def attributions_of(
    names: list[str], text: _native.Text, alphabet: str, values: Floats
) -> Attributions:
    return Attributions(names, alphabet, text.lengths(), one_hot(text, alphabet), values)


def one_hot(text: _native.Text, alphabet: str) -> NDArray[np.int8]:
    width, encoding = int(text.lengths().max(initial=0)), encoding_of(alphabet)
    padded = b"".join(letters.ljust(width, b"-") for letters in text.letters())
    codes = encode(padded, encoding).reshape(len(text), 1, width)
    is_letter: NDArray[np.bool_] = codes == np.arange(encoding.size, dtype=np.uint8)[:, None]
    return is_letter.view(np.int8)


def letter_columns(names: list[str], text: _native.Text, alphabet: str, values: Floats) -> Columns:
    """A row for each position: name, position, letter, and a column for each letter."""
    letters = letters_of(alphabet)
    rows, positions = np.nonzero(np.arange(values.shape[2]) < text.lengths()[:, None])
    return {
        "name": Column(rows.astype(np.uint32), Labels(names)),
        "position": Column(np.ascontiguousarray(positions)),
        "letter": Column(np.frombuffer(b"".join(text.letters()).upper(), "S1")),
        **{letter: Column(values[rows, code, positions]) for code, letter in enumerate(letters)},
    }
