from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, overload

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
    def __len__(self) -> int: ...
    def lengths(self) -> NDArray[np.int64]: ...
    def letters(self) -> list[bytes]: ...
    def take(self, indices: ArrayLike, /) -> Text: ...
    def windows(self, sequences: ArrayLike, offsets: ArrayLike, width: int, /) -> Text: ...
    def begin(self, index: int, /) -> int: ...
    def sequence_at(self, position: int, /) -> int: ...

def count_letters(text: Text, encoding: Encoding, /) -> list[int]: ...
def count_known_windows(
    text: Text, encoding: Encoding, width: int, threads: int, /
) -> NDArray[np.int64]: ...
def find_known_windows(
    text: Text,
    encoding: Encoding,
    firsts: ArrayLike,
    width: int,
    step: int,
    begin: int,
    end: int,
    /,
) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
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

def smoothed(
    frequencies: _Floats, sites: _Floats, background: _Floats, pseudocount: float, /
) -> _Floats: ...
def scoring_background(stated: Sequence[float], both_strands: bool, /) -> list[float]: ...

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

def log_gamma(values: ArrayLike, /) -> _Floats: ...

class SiteSet:
    def __init__(self, text: Text, encoding: Encoding, both_strands: bool, /) -> None: ...
    def __len__(self) -> int: ...
    def count_words(self, length: int, once: bool, /) -> NDArray[np.int64]: ...
    def set_background(self, surprises: Sequence[Sequence[float]], /) -> None: ...
    def expect(
        self, frequencies: _Floats, share: float, flank: int, sequences: int, threads: int, /
    ) -> tuple[_Floats, float, int]: ...
    def best_scores(self, frequencies: _Floats, threads: int, /) -> NDArray[np.float32]: ...
    def erase(self, frequencies: _Floats, threshold: float, threads: int, /) -> None: ...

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

_Floats = NDArray[np.float64]
_Solved = tuple[_Floats, _Floats, float, int, bool]

class KernelSettings:
    def __init__(
        self, encoding: Encoding, both_strands: bool, normalize: bool, gamma: float, /
    ) -> None: ...

class StringKernel:
    def gram(self, x: Text, y: Text, threads: int, /) -> _Floats: ...
    def self_similarities(self, x: Text, threads: int, /) -> _Floats: ...
    def scales(self, x: Text, threads: int, /) -> _Floats: ...

class GramMethod:
    __members__: ClassVar[Mapping[str, GramMethod]]

def mismatch_worths(length: int, mismatches: int, letters: int, /) -> list[float]: ...
def gapped_worths(
    length: int, informative: int, limit: int, type: int, letters: int, /
) -> list[float]: ...
def is_rbf_type(type: int, /) -> bool: ...
def is_centred_type(type: int, /) -> bool: ...

class WordKernel(StringKernel):
    def __init__(
        self,
        settings: KernelSettings,
        length: int,
        worths: Sequence[float],
        peak: int,
        half_life: float,
        method: GramMethod,
        /,
    ) -> None: ...
    def gram_cost(self, x: Text, y: Text, /) -> float: ...

class WeightedDegreeKernel(StringKernel):
    def __init__(self, settings: KernelSettings, degree: int, shift: int, /) -> None: ...

class LocalAlignmentKernel(StringKernel):
    def __init__(
        self,
        settings: KernelSettings,
        substitutions: Sequence[float],
        gap_open: float,
        gap_extend: float,
        beta: float,
        /,
    ) -> None: ...

class VectorFunction:
    __members__: ClassVar[Mapping[str, VectorFunction]]

class VectorKernel:
    def __init__(
        self, function: VectorFunction, gamma: float, coef0: float, degree: int, /
    ) -> None: ...

class Vectors:
    @overload
    def __init__(self, values: ArrayLike, /) -> None: ...
    @overload
    def __init__(
        self, values: ArrayLike, begins: ArrayLike, features: ArrayLike, width: int, /
    ) -> None: ...

class VectorSums:
    def __init__(self, kernel: VectorKernel, support: Vectors, /) -> None: ...
    def evaluate(self, x: Vectors, coefficients: _Floats, threads: int, /) -> _Floats: ...

class KernelSource:
    @staticmethod
    def from_matrix(matrix: _Floats, /) -> KernelSource: ...
    @staticmethod
    def from_vectors(kernel: VectorKernel, vectors: Vectors, /) -> KernelSource: ...
    @staticmethod
    def from_function(
        block: Callable[[NDArray[np.uint32], NDArray[np.uint32]], _Floats],
        size: int,
        entry_cost: float,
        /,
    ) -> KernelSource: ...

class Convolution:
    def __init__(self, kernel: WordKernel, text: Text, threads: int, /) -> None: ...

class Dual:
    def __init__(
        self, items: ArrayLike, targets: _Floats, lower: _Floats, upper: _Floats, total: float, /
    ) -> None: ...

def has_table(kernel: WordKernel, /) -> bool: ...
def convolution_cost(kernel: WordKernel, text: Text, /) -> float: ...
def mask_cost_per_letter(kernel: WordKernel, /) -> float: ...
def solve_by_smo(
    dual: Dual,
    source: KernelSource,
    start: _Floats,
    tolerance: float,
    most_iterations: int,
    cache_bytes: int,
    shrinking: bool,
    threads: int,
    /,
) -> _Solved: ...
def solve_by_gradients(
    dual: Dual,
    convolution: Convolution,
    start: _Floats,
    tolerance: float,
    most_iterations: int,
    threads: int,
    /,
) -> _Solved: ...
def score_table(
    kernel: WordKernel, support: Text, coefficients: _Floats, threads: int, /
) -> _Floats: ...
def attribution_table(
    kernel: WordKernel, support: Text, coefficients: _Floats, threads: int, /
) -> NDArray[np.float32]: ...
def score_by_table(kernel: WordKernel, table: _Floats, x: Text, threads: int, /) -> _Floats: ...
def score_windows_by_table(
    kernel: WordKernel,
    table: _Floats,
    x: Text,
    sequences: ArrayLike,
    offsets: ArrayLike,
    width: int,
    threads: int,
    /,
) -> _Floats: ...
def attribute_by_table(
    kernel: WordKernel, table: NDArray[np.float32], x: Text, threads: int, /
) -> _Floats: ...
def mutate_by_table(kernel: WordKernel, table: _Floats, x: Text, threads: int, /) -> _Floats: ...
def product_by_masks(
    kernel: WordKernel, support: Text, coefficients: _Floats, x: Text, threads: int, /
) -> _Floats: ...
def attribute_by_pairs(
    kernel: WordKernel, support: Text, coefficients: _Floats, x: Text, threads: int, /
) -> _Floats: ...
def mutate_by_pairs(
    kernel: WordKernel, support: Text, coefficients: _Floats, x: Text, threads: int, /
) -> _Floats: ...

MAX_STATES: int
_HmmResult = tuple[_Floats, tuple[int, int] | None, Any]

def gaussian_origin(means: _Floats, variances: _Floats, /) -> float: ...
def most_codes(tracks: int, bins: int, /) -> int: ...

class RowCoder:
    def __init__(self, tracks: Sequence[int], most_rows: int, /) -> None: ...
    def code(self, matrix: NDArray[Any], /) -> NDArray[np.uint32] | None: ...
    def rows(self) -> _Floats: ...
    def counts(self) -> NDArray[np.int64]: ...

class Observations:
    def __init__(
        self,
        lengths: Sequence[int],
        codes: Sequence[NDArray[np.uint16]],
        values: Sequence[NDArray[Any]],
        reals: Sequence[NDArray[Any]],
        real_tracks: Sequence[int],
        /,
    ) -> None: ...
    def find_jumps(self) -> None: ...
    def moments(self) -> tuple[list[float], list[float], list[float]]: ...

class HmmModel:
    def __init__(
        self,
        start: _Floats,
        transitions: _Floats,
        value_logs: _Floats,
        gaussians: Sequence[Sequence[_Floats]],
        /,
    ) -> None: ...

def forward_backward(
    model: HmmModel, observations: Observations, wanted: str, threads: int, /
) -> _HmmResult: ...
def viterbi(
    model: HmmModel, observations: Observations, least_lengths: Sequence[int], threads: int, /
) -> _HmmResult: ...

class Donors:
    def __init__(self, values: ArrayLike, /) -> None: ...
    def find(
        self, queries: ArrayLike, k: int, threads: int, /
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...

TABLED_LENGTHS: int
TAIL_SLOPES: list[float]

class GeneSignal:
    def __init__(
        self, cores: ArrayLike, weights: ArrayLike, first: int, least: float, /
    ) -> None: ...

class StrandGrammar:
    def __init__(
        self,
        signals: Sequence[GeneSignal | None],
        exons: ArrayLike,
        introns: ArrayLike,
        content: ArrayLike,
        is_reverse: bool,
        stops: int,
        /,
    ) -> None: ...

class GeneDecoder:
    def __init__(self, forward: StrandGrammar, reverse: StrandGrammar, /) -> None: ...
    def decode(
        self, text: Text, encoding: Encoding, cut_costs: ArrayLike, threads: int, /
    ) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...

MOST_PARENTS: int

def search_networks(
    values: ArrayLike,
    resamples: ArrayLike,
    seeds: ArrayLike,
    prior_samples: float,
    candidates: int,
    most_parents: int,
    most_rounds: int,
    threads: int,
    /,
) -> NDArray[np.int32]: ...
