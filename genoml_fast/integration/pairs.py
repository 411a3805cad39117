"""Kernels between unordered pairs of genes, and folds that test them on new genes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np

from genoml_fast.arrays import Floats, Rows
from genoml_fast.errors import InputError, check_choice, check_number, warn
from genoml_fast.integration.sources import GeneKernel, as_matrix, as_pairs
from genoml_fast.memory import check_fits

_ENTRIES_AT_ONCE = 1 << 17  # so that the four terms stay in the cache


class PairKernel(ABC):
    """`base` is a `GeneKernel`, for pairs of names, or a Gram matrix, for pairs of its indices."""

    def __init__(self, base: Any) -> None:
        if not isinstance(base, GeneKernel):
            matrix = as_matrix(base, "the base kernel")
            base = GeneKernel(base.index if hasattr(base, "iloc") else range(len(matrix)), matrix)
        self.base: GeneKernel = base

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base!r})"

    def __call__(self, X: Any, Y: Any = None) -> Floats:
        """The Gram matrix between two lists of pairs."""
        left = self._places(X)
        right = left if Y is None else self._places(Y)
        what = f"the kernel between {len(left):,} and {len(right):,} pairs"
        check_fits(8 * len(left) * len(right), what, "sample the negatives, or predict in parts")
        gram = np.empty((len(left), len(right)))
        c, d = np.ascontiguousarray(right.T)
        step = max(1, _ENTRIES_AT_ONCE // max(len(right), len(self.base)))
        for begin in range(0, len(left), step):
            from_a, from_b = self.base.values[left[begin : begin + step].T]
            gram[begin : begin + step] = self._lift(from_a, from_b, c, d)
        return gram

    def folds_for(self, pairs: Any, count: int | None, random_state: Any) -> Any:
        """What `evaluation.compare` takes in place of random folds, which would leak."""
        return gene_folds(pairs, count or 3, random_state=random_state)

    def check_folds(self, pairs: Any, folds: Iterable[tuple[Rows, Rows]]) -> None:
        ends = self._places(pairs)
        if any(np.isin(ends[test], ends[train]).all(axis=1).any() for train, test in folds):
            warn("a fold tests pairs of genes that it trained on, which flatters; see gene_folds")

    @abstractmethod
    def _lift(self, from_a: Floats, from_b: Floats, c: Rows, d: Rows) -> Floats:
        """Between the pairs (a, b), given by their rows of the base kernel, and (c, d)."""

    def _places(self, pairs: Any) -> Rows:
        return self.base.places(as_pairs(pairs).ravel().tolist()).reshape(-1, 2)


class TPPK(PairKernel):
    """The tensor product pairwise kernel, K(a, c) K(b, d) + K(a, d) K(b, c).

    Two pairs are alike if their genes are.
    """

    def _lift(self, from_a: Floats, from_b: Floats, c: Rows, d: Rows) -> Floats:
        return from_a.take(c, 1) * from_b.take(d, 1) + from_a.take(d, 1) * from_b.take(c, 1)


class MLPK(PairKernel):
    """The metric learning pairwise kernel, (K(a, c) - K(a, d) - K(b, c) + K(b, d))^2.

    Two pairs are alike if the differences within them are.
    """

    def _lift(self, from_a: Floats, from_b: Floats, c: Rows, d: Rows) -> Floats:
        difference = from_a - from_b
        return np.square(difference.take(c, 1) - difference.take(d, 1))


def gene_folds(
    pairs: Any, n_folds: int = 3, *, unseen: str = "both", random_state: Any = 0
) -> list[tuple[Rows, Rows]]:
    """Training and test rows, for `cv=`, from a random split of the genes.

    No training pair has a held-out gene. A test pair has two, or with `unseen="one"` exactly one.
    """
    check_choice("unseen", unseen, ("both", "one"))
    pairs = as_pairs(pairs)
    genes, ends = np.unique(pairs.astype(str), return_inverse=True)
    check_number("n_folds", n_folds, 2, len(genes), whole=True)
    fold_of_gene = np.random.default_rng(random_state).permutation(len(genes)) % n_folds
    folds_of_ends = fold_of_gene[ends.reshape(pairs.shape)]
    folds = []
    for fold in range(n_folds):
        held_out = (folds_of_ends == fold).sum(axis=1)
        train = np.flatnonzero(held_out == 0)
        test = np.flatnonzero(held_out == (2 if unseen == "both" else 1))
        if not len(train) or not len(test):
            lacking = "test" if len(train) else "training"
            raise InputError(f"fold {fold} has no {lacking} pair; change n_folds or add pairs")
        folds.append((train, test))
    return folds
