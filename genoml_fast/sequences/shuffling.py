"""Shuffled sequences, as controls."""

import numpy as np

from genoml_fast import _native
from genoml_fast.parallel import thread_count
from genoml_fast.sequences.alphabet import as_bytes, encode, encoding_of
from genoml_fast.sequences.collection import Sequences
from genoml_fast.sequences.source import SequencesLike, read_sequences


def shuffle(
    sequences: SequencesLike,
    *,
    alphabet: str = "dna",
    mask_lowercase: bool = False,
    random_state: int | np.random.Generator | None = None,
    n_jobs: int | None = None,
) -> Sequences:
    """Shuffle each sequence, keeping its counts of adjacent pairs (dinucleotides).

    The result is in upper case. Unknown and masked letters become N (X in proteins).
    """
    original = read_sequences(sequences)
    seed = int(np.random.default_rng(random_state).integers(2**63))
    encoding = encoding_of(alphabet, mask_lowercase)
    with original.checking(alphabet):
        text = _native.Text(original.letters)
        letters = _native.shuffle_doublets(text, encoding, seed, thread_count(n_jobs))
    shuffled = Sequences(letters, original.names)
    shuffled.minus = original.minus
    return shuffled


def shuffle_letters(
    sequences: Sequences, encoding: _native.Encoding, rng: np.random.Generator
) -> Sequences:
    """Each sequence's known letters in a random order. The others stay in their places."""
    shuffled = []
    for own in sequences.letters:
        letters = np.frombuffer(as_bytes(own), np.uint8).copy()
        is_known = encode(own, encoding) < encoding.size
        letters[is_known] = rng.permutation(letters[is_known])
        shuffled.append(letters.tobytes())
    return Sequences(shuffled, sequences.names)
