from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_MOTIF_WIDTH: int
MAX_MOTIFS: int

def instruction_set() -> str: ...
def supported_instruction_sets() -> list[str]: ...

class ForeignLetter(ValueError): ...

class Alphabet:
    __members__: ClassVar[Mapping[str, Alphabet]]
    @property
    def letters(self) -> str: ...

class Encoding:
    def __init__(self, alphabet: Alphabet, mask_lowercase: bool, /) -> None: ...
    @property
    def size(self) -> int: ...
    @property
    def codes(self) -> bytes: ...

class Text:
    def __init__(self, sequences: Iterable[str | bytes], /) -> None: ...
    @property
    def length(self) -> int: ...
    def begin(self, index: int, /) -> int: ...
    def sequence_at(self, position: int, /) -> int: ...

def count_letters(text: Text, encoding: Encoding, /) -> list[int]: ...
def shuffle_doublets(text: Text, encoding: Encoding, seed: int, threads: int, /) -> list[str]: ...

class Labels:
    def __init__(self, labels: Sequence[str], /) -> None: ...

class RowText:
    def write(
        self,
        fields: Sequence[tuple[NDArray[Any], Labels | None, str, int, int, bool]],
        rows: int,
        threads: int,
        write: Callable[[memoryview], object],
        /,
    ) -> None: ...

def parquet_pages(
    columns: Sequence[tuple[str, NDArray[Any], Labels | None]], rows: int, threads: int, /
) -> list[tuple[bytes, int, bytes, tuple[bytes, bytes] | None]]: ...
def arrow_capsules(
    columns: Sequence[tuple[str, NDArray[Any], Labels | None]], rows: int, threads: int, /
) -> tuple[object, object]: ...

class ThresholdKind:
    __members__: ClassVar[Mapping[str, ThresholdKind]]

class Library:
    def __init__(
        self,
        log_odds: NDArray[np.float64],
        widths: Sequence[int],
        background: Sequence[float],
        encoding: Encoding,
        keep_unknown: bool,
        kind: ThresholdKind,
        threshold: float,
        priors: tuple[list[float], list[float], float, float] | None,
        threads: int,
        /,
    ) -> None: ...
    def thresholds(self) -> NDArray[np.float64]: ...
    def smallest_pvalues(self) -> NDArray[np.float64]: ...
    def level_counts(self) -> NDArray[np.int64]: ...
    def level_pvalues(self) -> NDArray[np.float64]: ...
    def pvalues(
        self, motifs: ArrayLike, bits: ArrayLike, threads: int, /
    ) -> NDArray[np.float64]: ...
    def count_windows(self, text: Text, begin: int, end: int, threads: int, /) -> list[int]: ...

class Scanner:
    def __init__(
        self, library: Library, both_strands: bool, expected_letters: float, threads: int, /
    ) -> None: ...
    @property
    def has_index(self) -> bool: ...
    @property
    def hit_rate(self) -> float: ...
    def scan(
        self,
        text: Text,
        begin: int,
        end: int,
        priors: NDArray[np.float64] | None,
        origins: NDArray[np.int64] | None,
        hit_limit: int,
        wanted: frozenset[str],
        threads: int,
        /,
    ) -> tuple[int, dict[str, NDArray[Any]]]: ...

class BestScorer:
    def __init__(self, library: Library, both_strands: bool, threads: int, /) -> None: ...
    def score(
        self,
        text: Text,
        strands: NDArray[Any] | None,
        spans: NDArray[np.int64] | None,
        threads: int,
        /,
    ) -> NDArray[np.float32]: ...
    def locate(
        self, text: Text, spans: ArrayLike, sequences: ArrayLike, motifs: ArrayLike, threads: int, /
    ) -> tuple[NDArray[np.int64], NDArray[np.uint32]]: ...
