"""The enriched words that EM starts from."""

import numpy as np

from genoml_fast.motifs.discovery_options import DiscoveryOptions
from genoml_fast.motifs.discovery_sets import Contrast
from genoml_fast.motifs.exact_test import separation
from genoml_fast.sequences.alphabet import letters_of

Word = tuple[int, ...]

_LENGTHS = {4: (6, 8), 20: (3, 4)}
_SEEDS_PER_LENGTH = 6
_MOST_CONSIDERED = 400


def seed_words(searched: Contrast, options: DiscoveryOptions) -> list[Word]:
    size = len(letters_of(options.alphabet))
    lengths = sorted({min(length, options.max_width) for length in _LENGTHS[size]})
    return [
        word
        for length in lengths
        for word in _unlike_each_other(_ranked(searched, size, length), options.both_strands)
    ]


def _ranked(searched: Contrast, size: int, length: int) -> list[Word]:
    found, in_controls = (own.count_words(length, True) for own in searched)
    present = np.flatnonzero(found)
    scores = separation(
        found[present], len(searched.sequences), in_controls[present], len(searched.controls)
    )
    best = present[np.argsort(-scores, kind="stable")[:_MOST_CONSIDERED]]
    # A word's index is its letters' codes, read as the digits of a number.
    codes_by_position = np.unravel_index(best, (size,) * length)
    codes_by_word = np.transpose(codes_by_position).tolist()
    return [tuple(codes) for codes in codes_by_word]


def _unlike_each_other(words: list[Word], both_strands: bool) -> list[Word]:
    """Words that share three quarters of their letters in a row would lead to the same motif."""
    chosen: list[Word] = []
    taken: set[Word] = set()
    for word in words:
        if len(chosen) < _SEEDS_PER_LENGTH and taken.isdisjoint(_cores(word)):
            chosen.append(word)
            taken |= _cores(word)
            if both_strands:
                taken |= _cores(tuple(3 - code for code in reversed(word)))
    return chosen


def _cores(word: Word) -> set[Word]:
    spare = len(word) // 4
    return {word[at : len(word) - spare + at] for at in range(spare + 1)}
