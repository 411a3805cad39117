"""Multiple alignments, and the weighted counts of their columns."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_choice, check_number, quoted
from genoml_fast.sequences.alphabet import as_bytes, encoding_of, letters_of
from genoml_fast.sequences.collection import Sequences
from genoml_fast.sequences.source import SequencesLike, read_sequences

WEIGHTINGS = ("position", "none")
_GAPS = bytes.maketrans(b"._~", b"---")
_LEAST_NUCLEOTIDE_SHARE = 0.9
_LEAST_SHARE_AMONG_IUPAC = 0.6  # the codes for ambiguous nucleotides are all amino acids too
_CLUSTER_IDENTITY = 0.9
_MOST_CLUSTERS = 500  # each costs a pass over the rows, and by then a prior has little say


class Alignment:
    """Sequences of one length, with `-`, `.`, `_` or `~` for a gap.

    Attributes:
        sequences: The rows, in upper case and with `-` for every gap.
        id: What its profile is called.
        name: A second name. It is the id unless given.
        alphabet: "dna", "rna" or "protein"; told from the letters unless given.
    """

    def __init__(
        self,
        sequences: SequencesLike,
        id: str = "profile",
        name: str = "",
        *,
        alphabet: str | None = None,
    ) -> None:
        given = read_sequences(sequences)
        rows = [as_bytes(row).upper().translate(_GAPS) for row in given.letters]
        self.sequences = Sequences(rows, given.names)
        self.id, self.name = id, name or id
        if not any(rows):
            raise InputError("an alignment needs at least one sequence with at least one letter")
        for own, row in zip(given.names, rows, strict=True):
            if len(row) != len(rows[0]):
                raise InputError(
                    f"sequence {quoted(own)} has {len(row)} columns, but the first has "
                    f"{len(rows[0])}; are the sequences aligned, and is the file whole?"
                )
        self._characters = np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), -1)
        self.alphabet = alphabet or _likely_alphabet(self._characters.tobytes())
        with self.sequences.checking(self.alphabet):
            _native.count_letters(_native.Text(rows), encoding_of(self.alphabet))

    def __len__(self) -> int:
        return len(self.sequences)

    def __repr__(self) -> str:
        return f"<Alignment {self.id}: {len(self)} x {self.width}, {self.alphabet}>"

    @property
    def width(self) -> int:
        return int(self._characters.shape[1])

    def weights(self, weighting: str = "position") -> Floats:
        """How much each sequence counts.

        With "position", each column's vote is split evenly among its letters, and a letter's part
        among the sequences that have it. A sequence's weight follows its mean part, and all add up
        to the number of clusters of sequences that are 90% identical.
        """
        check_choice("weighting", weighting, WEIGHTINGS)
        if weighting == "none":
            return np.ones(len(self))
        size = len(letters_of(self.alphabet))
        votes, voted = np.zeros(len(self)), np.zeros(len(self))
        for column in self._codes().T:
            counts = np.bincount(column, minlength=size + 1)[:size]
            if 2 * counts.sum() >= len(self):  # an insertion would favour the few that have it
                parts = (counts > 0) / (np.count_nonzero(counts) * counts.clip(1))
                votes += np.append(parts, 0)[column]
                voted += column < size
        means = votes / voted.clip(1)
        means[voted == 0] = means[voted > 0].mean() if voted.any() else 1
        return np.asarray(means * _count_clusters(self._codes(), size) / means.sum())

    def columns(self, weighting: str = "position", max_gaps: float = 0.5) -> NDArray[np.intp]:
        """Those in which gaps have at most the share `max_gaps` of the weight, and not all."""
        return self._kept(self.weights(weighting), max_gaps)

    def counts(self, weighting: str = "position", max_gaps: float = 0.5) -> Floats:
        """Weighted counts, as `columns` x letters. An unknown letter counts for nothing."""
        weights, size = self.weights(weighting), len(letters_of(self.alphabet))
        kept = self._kept(weights, max_gaps)
        if not len(kept):
            raise InputError(f"every column of {self.id} has more gaps than max_gaps={max_gaps}")
        codes = self._codes().T[kept]
        return np.array([np.bincount(column, weights, size + 1)[:size] for column in codes])

    def _kept(self, weights: Floats, max_gaps: float) -> NDArray[np.intp]:
        check_number("max_gaps", max_gaps, 0, 1)
        is_gap = self._characters == ord("-")
        shares = np.einsum("s,sc->c", weights, is_gap) / weights.sum()
        return np.flatnonzero((shares <= max_gaps + 1e-9) & ~is_gap.all(axis=0))

    def _codes(self) -> NDArray[np.uint8]:
        return np.frombuffer(encoding_of(self.alphabet).codes, np.uint8)[self._characters]


def _count_clusters(codes: NDArray[np.uint8], size: int) -> int:
    """The fullest row left takes those that agree with it in nearly all their known letters."""
    distinct = sorted({row.tobytes() for row in np.minimum(codes, size)})
    rows = np.frombuffer(b"".join(distinct), np.uint8).reshape(len(distinct), -1)
    known = np.count_nonzero(rows < size, axis=1)
    order = np.argsort(-known, kind="stable")
    rows, known, clusters = rows[order], known[order], 0
    while len(rows) and clusters < _MOST_CLUSTERS:
        leader = np.where(rows[0] < size, rows[0], size + 1).astype(np.uint8)  # gaps match nothing
        is_apart = np.count_nonzero(rows == leader, axis=1) < _CLUSTER_IDENTITY * known
        rows, known, clusters = rows[is_apart], known[is_apart], clusters + 1
    return clusters + len(rows)


def _likely_alphabet(text: bytes) -> str:
    letters = text.replace(b"-", b"")
    others = letters.translate(None, b"ACGTUN")
    is_iupac = not others.translate(None, b"RYSWKMBDHV")
    least = _LEAST_SHARE_AMONG_IUPAC if is_iupac else _LEAST_NUCLEOTIDE_SHARE
    if len(letters) - len(others) < least * len(letters):
        return "protein"
    return "rna" if b"U" in letters and b"T" not in letters else "dna"
