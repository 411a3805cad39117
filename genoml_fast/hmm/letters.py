"""Sequences as chains of one categorical track."""

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.sequences.alphabet import encode, encoding_of
from genoml_fast.sequences.source import SequencesLike, read_sequences


def letter_chains(sequences: SequencesLike, alphabet: str = "dna") -> list[NDArray[np.float32]]:
    """A chain for each sequence: each letter's place in the alphabet, or NaN if it is unknown."""
    read = read_sequences(sequences)
    with read.checking(alphabet):
        _native.count_letters(_native.Text(read.letters), encoding_of(alphabet))
    return [letter_chain(letters, alphabet) for letters in read.stranded_letters()]


def letter_chain(letters: str | bytes, alphabet: str) -> NDArray[np.float32]:
    encoding = encoding_of(alphabet)
    chain = encode(letters, encoding).astype(np.float32)
    chain[chain >= encoding.size] = np.nan
    return chain
