"""The letter frequencies that motifs are scored against."""

import os
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.errors import InputError, quoted
from genoml_fast.io.files import FilePath, format_error, name_of
from genoml_fast.io.regions import RegionsLike
from genoml_fast.io.rows import is_number, read_rows
from genoml_fast.sequences.alphabet import encoding_of, letters_of
from genoml_fast.sequences.source import SequencesLike, Source

BackgroundLike = FilePath | Mapping[str, float] | Sequence[float] | NDArray[Any]

# FIMO's default: the frequencies in the non-redundant database, as the MEME Suite states them.
_FIMO = {
    "dna": (0.281774, 0.222020, 0.228876, 0.267330),
    "protein": (
        *(0.073164, 0.018163, 0.051739, 0.062340, 0.040283, 0.069328, 0.022428),
        *(0.056282, 0.058493, 0.091712, 0.023067, 0.046077, 0.050674, 0.040755),
        *(0.051897, 0.073802, 0.059411, 0.064362, 0.013341, 0.032682),
    ),
}


def resolve_background(
    background: BackgroundLike,
    alphabet: str,
    of_motifs: Sequence[NDArray[np.float64] | None],
    both_strands: bool = False,
) -> NDArray[np.float64]:
    """The frequencies to score with. `of_motifs` has what each motif's file stated."""
    frequencies = stated_background(background, alphabet, of_motifs)
    return np.array(_native.scoring_background(frequencies.tolist(), both_strands))


def stated_background(
    background: BackgroundLike, alphabet: str, of_motifs: Sequence[NDArray[np.float64] | None]
) -> NDArray[np.float64]:
    """The frequencies that a name, a file or the numbers themselves give."""
    return checked_background(_look_up(background, alphabet, of_motifs), alphabet)


def checked_background(given: Any, alphabet: str) -> NDArray[np.float64]:
    letters = letters_of(alphabet)
    if isinstance(given, Mapping):
        spelling = str.maketrans("TU", letters[3] * 2) if len(letters) == 4 else {}
        by_letter = {str(key).upper().translate(spelling): value for key, value in given.items()}
        given = [by_letter.get(letter, np.nan) for letter in letters]
    try:
        values = np.asarray(given, float)
    except (TypeError, ValueError):
        values = np.empty(0)
    return _normalised(tuple(values.tolist() if values.ndim == 1 else ()), letters)


@lru_cache(16)  # every motif of a library brings the same one
def _normalised(frequencies: tuple[float, ...], letters: str) -> NDArray[np.float64]:
    if len(frequencies) != len(letters) or not all(share >= 0 for share in frequencies):
        raise InputError(f"a background needs a frequency for each of {letters}")
    if not abs((total := sum(frequencies)) - 1) < 0.02:
        raise InputError(f"a background must add up to 1, not {total:.4g}")
    # Left alone if it adds up already, so that checking twice changes no bit.
    shares: NDArray[np.float64] = np.array(frequencies) / (1 if abs(total - 1) < 1e-12 else total)
    shares.flags.writeable = False
    return shares


def _look_up(background: Any, alphabet: str, of_motifs: Sequence[Any]) -> Any:
    if not isinstance(background, str | os.PathLike):
        return background
    size = len(letters_of(alphabet))
    if background == "uniform":
        return np.full(size, 1 / size)
    if background == "fimo" and alphabet in _FIMO:
        return _FIMO[alphabet]
    if background in ("motif", "fimo"):
        if any(stated is None for stated in of_motifs):
            raise InputError(f"the background {background!r} needs a motif file that states one")
        if not all(np.array_equal(stated, of_motifs[0]) for stated in of_motifs):
            raise InputError("the motifs come with different backgrounds; give one explicitly")
        return of_motifs[0]
    if background == "sequences":
        raise InputError("there are no sequences here yet; pass estimate_background(sequences)")
    if not os.path.exists(background):
        raise InputError(
            "the background must be uniform, motif, fimo, sequences, letter frequencies or a file, "
            f"not {quoted(os.fspath(background), 200)}"
        )
    return _read_background(background, alphabet)


def _read_background(path: FilePath, alphabet: str) -> NDArray[np.float64]:
    """A MEME background file: a letter and its frequency on each line. Higher orders are unused."""
    frequencies = {}
    for number, fields in read_rows(path):
        if len(fields[0]) == 1 and fields[0] != "#":
            if len(fields) < 2 or not is_number(fields[1]):
                raise format_error(path, "expected a letter and its frequency", number)
            frequencies[fields[0]] = float(fields[1])
    try:
        return checked_background(frequencies, alphabet)
    except InputError as error:
        raise InputError(f"{name_of(path)}: {error}") from None


def estimate_background(
    sequences: SequencesLike,
    regions: RegionsLike | None = None,
    *,
    alphabet: str = "dna",
    mask_lowercase: bool = False,
) -> dict[str, float]:
    """The frequency of each letter among the known ones, with one added to each count."""
    with Source(sequences, regions) as source:
        return letter_frequencies([source], alphabet, mask_lowercase)


def letter_frequencies(
    sources: Sequence[Source], alphabet: str, mask_lowercase: bool
) -> dict[str, float]:
    encoding = encoding_of(alphabet, mask_lowercase)
    counts = np.ones(encoding.size)
    for batch in (batch for source in sources for batch in source.batches()):
        with batch.sequences.checking(alphabet):
            counts += _native.count_letters(_native.Text(batch.sequences.letters), encoding)
    return dict(zip(letters_of(alphabet), (counts / counts.sum()).tolist(), strict=True))
