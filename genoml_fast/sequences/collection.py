"""Named sequences in memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.errors import InputError, quoted
from genoml_fast.sequences.alphabet import reverse_complement

_STRING_TYPES = frozenset((str, bytes))
_ALPHABET_NAMES = {"dna": "DNA", "rna": "RNA", "protein": "protein"}


class Sequences:
    """Sequences with their names, and their places if they were cut from a genome.

    Takes a list of `str` or `bytes`, a dict of name to sequence, or Biopython records. The letters
    are not copied. Without names, a sequence is called by its index.
    """

    chroms: list[str] | None = None
    starts: NDArray[np.int64] | None = None
    minus: NDArray[np.bool_] | None = None
    origin: str | None = None

    def __init__(self, sequences: Iterable[Any], names: Sequence[str] | None = None) -> None:
        if type(sequences) is not list:
            if isinstance(sequences, str | bytes) or not isinstance(sequences, Iterable):
                found = type(sequences).__name__
                raise InputError(f"expected a path, a list or a dict of sequences, not {found}")
            if isinstance(sequences, Mapping):
                sequences, names = sequences.values(), names or list(map(str, sequences))
            elif hasattr(sequences, "columns"):
                raise InputError("expected sequences, but got a table: pass one of its columns")
            elif hasattr(sequences, "reverse_complement"):
                sequences = [sequences]  # one Biopython record, which iterates over its letters
        self.letters: list[str | bytes] = list(sequences)
        if not _STRING_TYPES.issuperset(map(type, self.letters)):
            names = names or [str(getattr(item, "id", i)) for i, item in enumerate(self.letters)]
            self.letters = [_letters_of(item, i) for i, item in enumerate(self.letters)]
        if names is not None and len(names) != len(self.letters):
            raise InputError(f"there are {len(names)} names for {len(self.letters)} sequences")
        self._names = None if names is None else list(names)

    @property
    def names(self) -> list[str]:
        if self._names is None:
            self._names = list(map(str, range(len(self))))
        return self._names

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.fromiter(map(len, self.letters), np.int64, len(self))

    def __len__(self) -> int:
        return len(self.letters)

    def __getitem__(self, index: int) -> str:
        letters = self.letters[index]
        return letters if isinstance(letters, str) else letters.decode()

    def __iter__(self) -> Iterator[str]:
        return map(self.__getitem__, range(len(self)))

    def __add__(self, other: Sequences) -> Sequences:
        """Both, with their names, and their places if both have them."""
        if not isinstance(other, Sequences):
            return NotImplemented
        both = Sequences(self.letters + other.letters, self.names + other.names)
        if self.chroms is not None and other.chroms is not None:
            both.chroms, both.starts = self.chroms + other.chroms, np.r_[self.starts, other.starts]
        strands = (
            np.zeros(len(own), bool) if own.minus is None else own.minus for own in (self, other)
        )
        both.minus = np.concatenate(list(strands))
        return both

    def __repr__(self) -> str:
        return f"<Sequences: {len(self)} with {self.lengths.sum()} letters>"

    def take(self, rows: slice) -> Sequences:
        """Some of the sequences, with their names and places."""
        part = Sequences(self.letters[rows], self.names[rows])
        part.origin = self.origin
        for name in ("chroms", "starts", "minus"):
            if (values := getattr(self, name)) is not None:
                setattr(part, name, values[rows])
        return part

    def cut(self, offsets: NDArray[np.int64], lengths: NDArray[np.int64]) -> Sequences:
        """A stretch of each sequence, which keeps its coordinates."""
        stretches = self.take(slice(None))
        bounds = zip(self.letters, offsets.tolist(), (offsets + lengths).tolist(), strict=True)
        stretches.letters = [letters[begin:end] for letters, begin, end in bounds]
        stretches.starts = offsets if self.starts is None else self.starts + offsets
        return stretches

    def stranded_letters(self) -> list[str | bytes]:
        """The letters, with regions on the minus strand reverse-complemented."""
        if self.minus is None or not self.minus.any():
            return self.letters
        pairs = zip(self.letters, self.minus.tolist(), strict=True)
        return [reverse_complement(letters) if minus else letters for letters, minus in pairs]

    def place(self, index: int) -> tuple[str, int]:
        """The name that coordinates in a sequence refer to, and that of its first letter."""
        start = 0 if self.starts is None else int(self.starts[index])
        return (self.chroms or self.names)[index], start

    @contextmanager
    def checking(self, alphabet: str, advice: str = "") -> Iterator[None]:
        """Around a call to the core: puts its complaint about a character in the user's terms."""
        try:
            yield
        except _native.ForeignLetter as found:
            index, offset, byte = found.args
            name, start = self.place(index)
            letter = repr(chr(byte)) if byte < 128 else f"the byte {byte:#x}"
            raise InputError(
                f"{f'{self.origin}: ' if self.origin else ''}sequence {quoted(name)} has {letter} "
                f"at position {start + offset + 1}, which is not {_ALPHABET_NAMES[alphabet]}"
                + (advice if letter[1].isalpha() and byte < 128 else "")
            ) from None


def _letters_of(item: Any, index: int) -> str | bytes:
    item = getattr(item, "seq", item)
    if isinstance(item, str | bytes):
        return item
    if isinstance(item, bytearray | memoryview) or hasattr(item, "reverse_complement"):
        return bytes(item)
    raise InputError(f"sequence {index} is {type(item).__name__}; expected str, bytes or a record")
