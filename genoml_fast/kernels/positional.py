"""The kernel for aligned sequences, in which position matters."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from genoml_fast import _native
from genoml_fast.errors import InputError, check_number
from genoml_fast.kernels import features
from genoml_fast.kernels.base import CoreKernel
from genoml_fast.kernels.inputs import Needs
from genoml_fast.sequences.alphabet import LETTERS

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass
class WeightedDegree(CoreKernel):
    """Counts the words of 1 to `degree` letters that two sequences have at the same position.

    A word of k letters is worth 2 (degree + 1 - k) / (degree (degree + 1)). Words up to `shift`
    positions apart count too, for 1 / (2 (s + 1)) of that at a distance of s (Raetsch et al. 2005).
    All sequences must have one length.
    """

    degree: int = 20
    shift: int = 0

    def needs(self) -> Needs:
        check_number("degree", self.degree, 1, 255, whole=True)
        check_number("shift", self.shift, 0, 1e6, whole=True)
        return super().needs()._replace(one_length=True)

    def native(self) -> _native.StringKernel:
        return _native.WeightedDegreeKernel(self._settings(), self.degree, self.shift)

    def worth(self, length: int) -> float:
        return 2 * (self.degree + 1 - length) / (self.degree * (self.degree + 1))

    def feature_map(self, x: _native.Text) -> csr_array:
        if self.shift:
            raise InputError("WeightedDegree has a sparse feature map only with shift=0")
        size, positions = len(LETTERS[self.alphabet]), int(x.lengths().max(initial=1))
        lengths = range(1, min(self.degree, positions) + 1)
        widths = {length: (positions - length + 1) * size**length for length in lengths}
        features.check_width(self, sum(widths.values()))
        blocks = []
        for length, width in widths.items():
            rows, offsets, codes = features.find_words(self, x, length)
            columns = offsets * size**length + features.word_numbers(codes, size)
            counts = features.count_matrix(rows, columns, (len(x), width))
            blocks.append(counts * self.worth(length) ** 0.5)
        return features.finish(self, x, blocks)
