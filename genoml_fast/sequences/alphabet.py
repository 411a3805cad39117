"""The alphabets by name. The core defines their letters and codes."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.errors import check_choice

LETTERS = {name: alphabet.letters for name, alphabet in _native.Alphabet.__members__.items()}
_COMPLEMENTS = bytes.maketrans(b"ACGTUacgtu", b"TGCAAtgcaa")


def letters_of(alphabet: str) -> str:
    check_choice("alphabet", alphabet, LETTERS)
    return LETTERS[alphabet]


def alphabet_with(letters: str) -> str | None:
    """The alphabet that has exactly these letters, in any order and case."""
    ordered = "".join(sorted(letters.upper()))
    return next((name for name, known in LETTERS.items() if known == ordered), None)


@cache
def encoding_of(alphabet: str, mask_lowercase: bool = False) -> _native.Encoding:
    letters_of(alphabet)
    return _native.Encoding(_native.Alphabet.__members__[alphabet], mask_lowercase)


def reverse_complement(letters: str | bytes) -> bytes:
    """Ambiguous letters, which every engine treats as unknown, only change places."""
    return as_bytes(letters).translate(_COMPLEMENTS)[::-1]


def as_bytes(letters: str | bytes) -> bytes:
    return letters.encode() if isinstance(letters, str) else letters


def encode(letters: str | bytes, encoding: _native.Encoding) -> NDArray[np.uint8]:
    """A letter's code is its index. `encoding.size` is unknown; anything higher is foreign."""
    return np.frombuffer(as_bytes(letters).translate(encoding.codes), np.uint8)
