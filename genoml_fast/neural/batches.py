"""Sequences as padded tensors."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from genoml_fast import _native
from genoml_fast.arrays import Rows
from genoml_fast.neural.backend import Tensor, torch
from genoml_fast.sequences.alphabet import reverse_complement
from genoml_fast.svm.attributions import one_hot

LETTERS_AT_ONCE = 1 << 14  # so that a layer's activations stay in the cache


class Batch(NamedTuple):
    """`letters` is rows x letters x positions. A second strand's rows follow all of the first's."""

    letters: Tensor
    lengths: Tensor

    @staticmethod
    def of(text: _native.Text, alphabet: str, both_strands: bool) -> "Batch":
        if both_strands:
            forward = text.letters()
            text = _native.Text([*forward, *map(reverse_complement, forward)])
        letters = torch.from_numpy(one_hot(text, alphabet)).float()
        return Batch(letters, torch.from_numpy(text.lengths()))


def rows_by_length(text: _native.Text) -> Iterator[Rows]:
    """Every row once, in groups of like length and bounded size."""
    lengths = text.lengths()
    remaining = np.argsort(-lengths, kind="stable")
    while len(remaining):
        count = max(1, LETTERS_AT_ONCE // int(lengths[remaining[0]]))
        yield remaining[:count]
        remaining = remaining[count:]
