"""The local-alignment kernel."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_number
from genoml_fast.kernels.base import CoreKernel
from genoml_fast.kernels.inputs import Needs
from genoml_fast.sequences.alphabet import LETTERS

# Henikoff and Henikoff (1992): the lower triangle, in the order ACDEFGHIKLMNPQRSTVWY.
_BLOSUM62 = """
 4
 0  9
-2 -3  6
-1 -4  2  5
-2 -2 -3 -3  6
 0 -3 -1 -2 -3  6
-2 -3 -1  0 -1 -2  8
-1 -1 -3 -3  0 -4 -3  4
-1 -3 -1  1 -3 -2 -1 -3  5
-1 -1 -4 -3  0 -4 -3  2 -2  4
-1 -1 -3 -2  0 -3 -2  1 -1  2  5
-2 -3  1  0 -3  0  1 -3  0 -3 -2  6
-1 -3 -1 -1 -4 -2 -2 -3 -1 -3 -2 -2  7
-1 -3  0  2 -3 -2  0 -3  1 -2  0  0 -1  5
-1 -3 -2  0 -3 -2  0 -3  2 -2 -1  0 -2  1  5
 1 -1  0  0 -2  0 -1 -2  0 -2 -1  1 -1  0 -1  4
 0 -1 -1 -1 -2 -2 -2 -1 -1 -1 -1  0 -1 -1 -1  1  5
 0 -1 -3 -2 -1 -3 -3  3 -2  1  1 -3 -2 -2 -3 -2  0  4
-3 -2 -4 -3  1 -2 -2 -3 -3 -2 -1 -4 -4 -2 -3 -3 -2 -3 11
-2 -2 -3 -2  3 -3  2 -1 -2 -1 -1 -2 -3 -1 -2 -2 -2 -1  2  7
"""
_MATCH, _MISMATCH, _UNKNOWN = 2.0, -5.0, -1.0


@dataclass(eq=False)
class LocalAlignment(CoreKernel):
    """log(sum of exp(beta * score) over all local alignments) / beta (Saigo et al. 2004).

    A gap of n letters costs `gap_open` + (n - 1) `gap_extend`. `scores` is a symmetric matrix in
    the alphabet's order; the default is BLOSUM62, or for nucleotides 2 for a match and -5
    otherwise. An unknown letter scores -1. The logarithm makes the kernel slightly indefinite.
    """

    beta: float = 0.5
    gap_open: float = 11.0
    gap_extend: float = 1.0
    scores: ArrayLike | None = field(default=None, kw_only=True)
    alphabet: str = field(default="protein", kw_only=True)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LocalAlignment) and self.describe() == other.describe()

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"scores": np.asarray(self.scores).tolist()}

    def needs(self) -> Needs:
        needs = super().needs()
        check_number("beta", self.beta, 0, above=True)
        check_number("gap_open", self.gap_open, 0)
        check_number("gap_extend", self.gap_extend, 0)
        self._substitutions()
        return needs

    def native(self) -> _native.StringKernel:
        scores = np.pad(self._substitutions(), (0, 1), constant_values=_UNKNOWN).ravel().tolist()
        return _native.LocalAlignmentKernel(
            self._settings(), scores, self.gap_open, self.gap_extend, self.beta
        )

    def _substitutions(self) -> Floats:
        letters = LETTERS[self.alphabet]
        size = len(letters)
        if self.scores is None and self.alphabet != "protein":
            return np.where(np.eye(size, dtype=bool), _MATCH, _MISMATCH)
        if self.scores is None:
            lower = np.zeros((size, size))
            lower[np.tril_indices(size)] = _BLOSUM62.split()
            return lower + np.tril(lower, -1).T
        scores = np.asarray(self.scores, float)
        if (
            scores.shape != (size, size)
            or not np.isfinite(scores).all()
            or (scores != scores.T).any()
        ):
            raise InputError(f"scores must be a symmetric {size} x {size} matrix, for {letters}")
        return scores
