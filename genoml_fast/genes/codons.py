"""Words of DNA as numbers, and the genetic codes by NCBI's numbers."""

from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from genoml_fast.arrays import Rows
from genoml_fast.errors import InputError

Codes = NDArray[np.uint8]

UNKNOWN = 4
CODONS = ["".join(letters) for letters in product("ACGT", repeat=3)]

_STANDARD = "KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLF"
# Codes 27, 28 and 31, whose stops depend on their context, are left out.
_CHANGES = {
    1: "",
    2: "AGA* AGG* ATAM TGAW",
    3: "ATAM CTAT CTCT CTGT CTTT TGAW",
    4: "TGAW",
    5: "AGAS AGGS ATAM TGAW",
    6: "TAAQ TAGQ",
    9: "AAAN AGAS AGGS TGAW",
    10: "TGAC",
    11: "",
    12: "CTGS",
    13: "AGAG AGGG ATAM TGAW",
    14: "AAAN AGAS AGGS TAAY TGAW",
    15: "TAGQ",
    16: "TAGL",
    21: "AAAN AGAS AGGS ATAM TGAW",
    22: "TAGL TCA*",
    23: "TTA*",
    24: "AGAS AGGK TGAW",
    25: "TGAG",
    26: "CTGA",
    29: "TAAY TAGY",
    30: "TAAE TAGE",
    32: "TAGW",
    33: "AGAS AGGK TAAY TGAW",
}
_BACTERIAL = (4, 11, 25)


class GeneticCode:
    def __init__(self, number: int) -> None:
        if isinstance(number, bool) or number not in list(_CHANGES):
            raise InputError(
                f"the genetic code must be one of NCBI's {', '.join(map(str, _CHANGES))}, not "
                f"{number!r}"
            )
        meanings = dict(zip(CODONS, _STANDARD, strict=True))
        meanings |= {change[:3]: change[3] for change in _CHANGES[number].split()}
        self.number = int(number)
        self.starts = ["ATG", "GTG", "TTG"] if number in _BACTERIAL else ["ATG"]
        self.stops = [codon for codon, meaning in meanings.items() if meaning == "*"]
        self._letters = np.frombuffer("".join([*meanings.values(), "X"]).encode(), np.uint8)

    def translate(self, codes: Codes) -> str:
        """The whole codons, with * for a stop and X where a letter is unknown."""
        codons = codes[: len(codes) // 3 * 3].reshape(-1, 3)
        numbers = np.where((codons >= UNKNOWN).any(axis=1), 64, codons @ [16, 4, 1])
        return self._letters[numbers].tobytes().decode()


def as_text(codes: Codes) -> str:
    return codes.tobytes().translate(b"ACGT".ljust(256, b"N")).decode()


def reverse_complement(codes: Codes) -> Codes:
    return np.where(codes < UNKNOWN, 3 - codes, codes)[::-1]


def words_in(codes: Codes, length: int) -> Rows:
    """The number of the word that begins at each place of the last axis, or -1 if it is unknown."""
    count = max(0, codes.shape[-1] - length + 1)
    numbers = np.zeros((*codes.shape[:-1], count), np.int32)
    for offset in range(length):
        letters = codes[..., offset : offset + count]
        numbers = 4 * numbers + np.where(letters < UNKNOWN, letters, np.int32(-(4**length)))
    return np.maximum(numbers, -1).astype(np.intp)


def number_of(word: str) -> int:
    return int(word.translate(str.maketrans("ACGT", "0123")), 4)


@cache
def reversed_words(length: int) -> Rows:
    """For each word, the number of its reverse complement."""
    return np.arange(4**length)[::-1].reshape([4] * length).T.ravel()
