"""deltaSVM's files of k-mer weights, as published for many cell types."""

from __future__ import annotations

import math
import re
from array import array
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.errors import quoted
from genoml_fast.io.columns import stack_frames, to_frame
from genoml_fast.io.files import FilePath, check_path, format_error
from genoml_fast.io.rows import MOST_TITLE_LINES, Block, is_number, read_blocks
from genoml_fast.kernels.features import word_numbers
from genoml_fast.kernels.inputs import Needs
from genoml_fast.kernels.words import Spectrum
from genoml_fast.parallel import thread_count
from genoml_fast.sequences.alphabet import encode, encoding_of
from genoml_fast.sequences.source import SequencesLike
from genoml_fast.svm.scorer import Integers
from genoml_fast.svm.variants import Effects, delta_svm, effect_columns

if TYPE_CHECKING:
    import polars as pl

_WORD = re.compile("[ACGTUacgtu]+")
_LONGEST_WORD = 12


@dataclass(frozen=True, eq=False)
class KmerWeights:
    """A weight for every word of `length` bases, in alphabetical order."""

    length: int
    weights: Floats = field(repr=False)
    bias: float  # what the model added to every weight, as far as the file shows

    def variants(
        self,
        genome: SequencesLike,
        vcf: FilePath,
        *,
        background: FilePath | None = None,
        skip_mismatches: bool = False,
        n_jobs: int | None = None,
    ) -> pl.DataFrame:
        """As a model's `variants`, with delta_svm alone."""
        effects = self.effects(thread_count(n_jobs))
        chunks = effect_columns(effects, genome, vcf, background, skip_mismatches)
        return stack_frames(map(to_frame, chunks))

    def effects(self, threads: int) -> Effects:
        needs = Needs("dna", self.length)
        return Effects(
            self.length,
            lambda alleles: {"delta_svm": delta_svm(alleles, self._look_up, needs, threads)},
        )

    def _look_up(
        self, text: _native.Text, rows: Integers, offsets: Integers, length: int, threads: int
    ) -> Floats:
        counting = Spectrum(length, normalize=False).native()
        found = _native.score_windows_by_table(
            counting, self.weights, text, rows, offsets, length, threads
        )
        return found - self.bias


def read_kmer_weights(path: FilePath) -> KmerWeights:
    """Read rows of a k-mer and its weight, with or without a header.

    A k-mer that is not listed has its reverse complement's weight. The file does not state the
    model's bias, which indels must leave out, so the mean weight stands for it.
    """
    check_path(path, "k-mer weights")
    words: list[str] = []
    listed = array("d")
    for block in read_blocks(path):
        if not (words and _add_plain(block.columns(), words, listed)):
            _add_rows(path, block, words, listed)
    if not words:
        raise format_error(path, "expected rows of a k-mer and its weight, but found none")

    length, values = len(words[0]), np.frombuffer(listed)
    codes = encode("".join(words), encoding_of("dna")).reshape(-1, length)
    numbers = word_numbers(codes, 4)
    weights = np.full(4**length, np.nan)
    weights[numbers] = values
    others = word_numbers(3 - codes[:, ::-1], 4)
    # Where a k-mer and its reverse complement differ, the model has one strand and must list all.
    if not (abs(weights[others] - values) > 1e-4).any():
        weights[others] = np.where(np.isnan(weights[others]), values, weights[others])
    if (conflicts := np.flatnonzero(weights[numbers] != values)).size:
        raise format_error(path, f"{words[conflicts[0]]} is listed with two different weights")
    if missing := np.count_nonzero(np.isnan(weights)):
        problem = f"{missing:,} of the {4**length:,} {length}-mers have no weight"
        raise format_error(path, f"{problem}; is the file truncated, or only the top k-mers?")
    return KmerWeights(length, weights, float(weights.mean()))


def _add_plain(columns: list[list[str]], words: list[str], listed: array[float]) -> bool:
    """False, and nothing is added, if a row needs a closer look."""
    try:
        own, texts = columns
        weights = array("d", map(float, texts))
    except ValueError:
        return False
    is_alike = {*map(len, own)} == {len(words[0])} and _WORD.fullmatch("".join(own))
    if not (is_alike and math.isfinite(sum(weights))):
        return False
    words += own
    listed += weights
    return True


def _add_rows(path: FilePath, block: Block, words: list[str], listed: array[float]) -> None:
    for number, fields in block.rows():
        may_be_data = _WORD.fullmatch(fields[0]) or any(map(is_number, fields))
        if not words and not may_be_data and number <= MOST_TITLE_LINES:
            continue
        try:
            word, weight = filter(None, fields)
            listed.append(float(weight))
            if not _WORD.fullmatch(word) or not math.isfinite(listed[-1]):
                raise ValueError
        except ValueError:
            found = quoted(" ".join(fields))
            raise format_error(
                path, f"expected a k-mer and its weight, but found {found}", number
            ) from None
        words.append(word)
        if len(word) != len(words[0]) or len(word) > _LONGEST_WORD:
            problem = (
                f"k-mers must have one length, of at most {_LONGEST_WORD}, but found {quoted(word)}"
            )
            raise format_error(path, problem, number)
