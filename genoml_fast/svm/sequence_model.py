"""A weighted sum of a string kernel over support vectors, by the quickest way that applies."""

from __future__ import annotations

from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError
from genoml_fast.executors import Blueprint
from genoml_fast.kernels.base import Kernel, Normalized, Sum, Weighted
from genoml_fast.kernels.fisher import Fisher, inner_products
from genoml_fast.kernels.inputs import Checker
from genoml_fast.kernels.words import WordKernel
from genoml_fast.svm.scorer import Integers, Scorer

_CELLS_AT_ONCE = 1 << 24
_LETTERS_AT_ONCE = 1 << 22
_MOST_TABLE_BYTES = 512 << 20


class SequenceModel(Scorer):
    """`coefficients` is outputs x support vectors. All but `sums` is for a single output.

    A linear word kernel on DNA is folded into a table of all words, once, on first use.
    """

    def __init__(
        self, kernel: Kernel, support: _native.Text, coefficients: Floats, bias: float = 0.0
    ) -> None:
        self.kernel, self.support, self.coefficients, self.bias = (
            kernel,
            support,
            coefficients,
            bias,
        )
        self.needs = kernel.needs()
        self._words = kernel.native() if isinstance(kernel, WordKernel) else None
        self.is_linear_in_words = isinstance(kernel, WordKernel) and not kernel.rbf_gamma()
        self.is_of_words = all(isinstance(leaf, WordKernel) for leaf in kernel.leaves())
        self.reads_both_strands = kernel.reads_both_strands()
        self.has_table = bool(
            self._words and self.is_linear_in_words and _native.has_table(self._words)
        )
        self._score_tables: dict[int, Floats] = {}
        self._attribution_table: NDArray[np.float32] | None = None
        self._inner_model: SequenceModel | None = None
        self._feature_weights: Floats | None = None

    @cached_property
    def usual_length(self) -> int:
        lengths = self.support.lengths()
        return int(np.median(lengths)) if len(lengths) else self.needs.word_length

    def blueprint(self) -> Blueprint[Scorer]:
        return Blueprint(_model_of, self.kernel, self.support.letters(), self.coefficients)

    def checker(self, threads: int) -> Checker:
        return Checker.against(self.needs, self.support, threads)

    def sums(self, text: _native.Text, threads: int) -> Floats:
        if self.has_table and (self._keeps_tables or self._prefers_new_tables(text)):
            words, outputs = self._word_kernel("a table"), range(len(self.coefficients))
            tables = (self._score_table(output, threads) for output in outputs)
            columns = [_native.score_by_table(words, table, text, threads) for table in tables]
            return np.stack(columns, axis=1)
        if self._terms:
            return reduce(np.add, (term.sums(text, threads) for term in self._terms))
        if isinstance(self.kernel, Fisher):
            weights = self._folded(self.kernel, threads)
            return inner_products(self.kernel.vectors(text, threads), weights)
        if isinstance(self.kernel, Normalized):
            sums = self._unnormalised(self.kernel, threads).sums(text, threads)
            return sums * self.kernel.scales(text, threads)[:, None]

        sums = np.empty((len(text), len(self.coefficients)))
        step = max(1, _LETTERS_AT_ONCE * len(text) // max(1, text.length))
        if not self._prefers_masks(text):
            step = max(32, min(step, _CELLS_AT_ONCE // max(1, len(self.support))))
        for begin in range(0, len(text), step):
            part = text.take(np.arange(begin, min(len(text), begin + step)))
            sums[begin : begin + step] = self._sums_of_part(part, threads)
        return sums

    def window_sums(
        self, text: _native.Text, sequences: Integers, offsets: Integers, width: int, threads: int
    ) -> Floats:
        if self.has_table:
            words, table = self._word_kernel("a table"), self._score_table(0, threads)
            return _native.score_windows_by_table(
                words, table, text, sequences, offsets, width, threads
            )
        return super().window_sums(text, sequences, offsets, width, threads)

    def hypothetical_importance(self, text: _native.Text, threads: int) -> Floats:
        if self._terms:
            return reduce(
                np.add, (term.hypothetical_importance(text, threads) for term in self._terms)
            )
        words, weights = self._word_kernel("attributions"), self.coefficients[0]
        if not self.has_table:
            return _native.attribute_by_pairs(words, self.support, weights, text, threads)
        if self._attribution_table is None:
            self._attribution_table = _native.attribution_table(
                words, self.support, weights, threads
            )
        return _native.attribute_by_table(words, self._attribution_table, text, threads)

    def mutagenesis(self, text: _native.Text, threads: int) -> Floats:
        if self._terms:
            return reduce(np.add, (term.mutagenesis(text, threads) for term in self._terms))
        if self._words and self.has_table:
            return _native.mutate_by_table(
                self._words, self._score_table(0, threads), text, threads
            )
        if self._words:
            weights = self.coefficients[0]
            return _native.mutate_by_pairs(self._words, self.support, weights, text, threads)
        return super().mutagenesis(text, threads)

    def _word_kernel(self, purpose: str) -> _native.WordKernel:
        if self._words is None:
            raise InputError(
                f"{purpose} need a Spectrum, Mismatch or GappedKmer kernel, or a sum of such; "
                "mutagenesis takes any"
            )
        return self._words

    def _score_table(self, output: int, threads: int) -> Floats:
        if output in self._score_tables:
            return self._score_tables[output]
        weights = self.coefficients[output]
        table = _native.score_table(self._word_kernel("a table"), self.support, weights, threads)
        if self._keeps_tables:
            self._score_tables[output] = table
        return table

    @cached_property
    def _keeps_tables(self) -> bool:
        """Among n classes, each has a model with n - 1 outputs."""
        tables = len(self.coefficients) * (len(self.coefficients) + 1)
        return bool(tables * 8 * 4**self.needs.word_length <= _MOST_TABLE_BYTES)

    def _prefers_new_tables(self, text: _native.Text) -> bool:
        words = self._word_kernel("a table")
        one = 4 * _native.convolution_cost(words, self.support) + 25 * text.length
        return len(self.coefficients) * one < words.gram_cost(text, self.support)

    @cached_property
    def _terms(self) -> list[SequenceModel]:
        """The models that this one is the sum of, so that each can take its own quickest way."""
        kernel, support, coefficients = self.kernel, self.support, self.coefficients
        if isinstance(kernel, Weighted):
            return [SequenceModel(kernel.kernel, support, coefficients * kernel.weight)]
        parts = (kernel.first, kernel.second) if isinstance(kernel, Sum) else ()
        return [SequenceModel(part, support, coefficients) for part in parts]

    def _unnormalised(self, kernel: Normalized, threads: int) -> SequenceModel:
        if self._inner_model is None:
            coefficients = self.coefficients * kernel.scales(self.support, threads)
            self._inner_model = SequenceModel(kernel.kernel, self.support, coefficients)
        return self._inner_model

    def _folded(self, kernel: Fisher, threads: int) -> Floats:
        """Outputs x features: the support vectors summed, so that a query takes one product."""
        if self._feature_weights is None:
            vectors = kernel.vectors(self.support, threads)
            self._feature_weights = inner_products(self.coefficients, vectors.T)
        return self._feature_weights

    def _prefers_masks(self, text: _native.Text) -> bool:
        if self._words is None or not self.is_linear_in_words:
            return False
        per_letter = _native.mask_cost_per_letter(self._words) * len(self.coefficients)
        cost = per_letter * (text.length + self.support.length)
        return cost < self._words.gram_cost(text, self.support)

    def _sums_of_part(self, text: _native.Text, threads: int) -> Floats:
        if self._words and self._prefers_masks(text):
            words, support = self._words, self.support
            weights = self.coefficients * words.scales(support, threads)
            columns = [_native.product_by_masks(words, support, w, text, threads) for w in weights]
            return np.stack(columns, axis=1) * words.scales(text, threads)[:, None]
        # Not by BLAS, whose sums depend on its own number of threads.
        sums: Floats = np.einsum(
            "qs,os->qo", self.kernel.gram(text, self.support, threads), self.coefficients
        )
        return sums


def _model_of(kernel: Kernel, support: list[bytes], coefficients: Floats) -> SequenceModel:
    model, none = SequenceModel(kernel, _native.Text(support), coefficients), np.zeros(0, np.int64)
    model.window_sums(_native.Text([]), none, none, model.usual_length, 1)  # makes any table, once
    return model
