"""The Fisher kernel, which turns a generative model into a similarity."""

from __future__ import annotations

import os
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_number
from genoml_fast.kernels.base import Blocks, Kernel, check_flag, check_strands
from genoml_fast.kernels.inputs import Needs

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from genoml_fast.hmm import HMM
    from genoml_fast.kernels.fisher_hmm import HmmScorer
    from genoml_fast.kernels.fisher_motifs import MotifScorer
    from genoml_fast.motifs import PSFM
    from genoml_fast.motifs.background import BackgroundLike

_LETTERS_AT_ONCE = 1 << 17


@dataclass(eq=False)
class Fisher(Kernel):
    """The inner product of the gradients of a model's log-likelihood (Jaakkola and Haussler 1999).

    `model` is a PSFM, a list of them, or a fitted HMM whose one categorical track is the letters.
    It stays as it is: training an SVM does not fit it again. To a motif, a sequence is `background`
    that holds one site with the probability `site_prior`; `pseudocount` is as in a scan. With
    `scale`, each gradient is divided by the root of its Fisher information plus `ridge`.
    `both_strands` is by default true for DNA motifs only.
    """

    model: PSFM | Sequence[PSFM] | HMM
    _: KW_ONLY
    site_prior: float = 0.5
    background: BackgroundLike = "uniform"
    pseudocount: float = 0.1
    scale: bool = True
    ridge: float = 0.01
    both_strands: bool | None = None
    normalize: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.background, str | os.PathLike) and os.path.isfile(self.background):
            # Read once, so that a trained model does not depend on the file.
            self.background = self.describe()["background"]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fisher) and self.describe() == other.describe()

    def __sklearn_clone__(self) -> Self:
        return deepcopy(self)  # the usual clone would forget what the HMM has learned

    def set_params(self, **parameters: Any) -> Self:
        if any(name.startswith("model__") for name in parameters):
            raise InputError("a Fisher kernel does not fit its model again; give it another model")
        return super().set_params(**parameters)

    def needs(self) -> Needs:
        check_flag("scale", self.scale)
        check_flag("normalize", self.normalize)
        check_number("ridge", self.ridge, 0, above=True)
        scorer = self._scorer()
        check_strands(scorer.alphabet, scorer.both_strands)
        return Needs(scorer.alphabet, scorer.word_length)

    def reads_both_strands(self) -> bool:
        return self._scorer().both_strands

    def vectors(self, x: _native.Text, threads: int) -> Floats:
        """The feature map as a dense matrix."""
        scorer = self._scorer()
        batches = np.cumsum(x.lengths()) // _LETTERS_AT_ONCE
        parts = np.split(np.arange(len(x)), np.flatnonzero(np.diff(batches)) + 1)
        vectors = np.vstack(
            [scorer.scores(x.take(rows), self.scale, self.ridge, threads) for rows in parts]
        )
        if self.normalize:
            norms = np.linalg.norm(vectors, axis=1, keepdims=True)
            np.divide(vectors, norms, out=vectors, where=norms > 0)
        return vectors

    def gram(self, x: _native.Text, y: _native.Text, threads: int) -> Floats:
        rows = self.vectors(x, threads)
        return inner_products(rows, rows if y is x else self.vectors(y, threads))

    def blocks(self, x: _native.Text, threads: int) -> Blocks:
        vectors = self.vectors(x, threads)
        return lambda rows, columns: inner_products(vectors[rows], vectors[columns])

    def diagonal(self, x: _native.Text, threads: int) -> Floats:
        squares: Floats = np.square(self.vectors(x, threads)).sum(axis=1)
        return squares

    def feature_map(self, x: _native.Text) -> csr_array:
        from scipy.sparse import csr_array

        return csr_array(self.vectors(x, 1))

    def describe(self) -> dict[str, Any]:
        return super().describe() | self._scorer().describe()

    @classmethod
    def from_described(cls, parameters: dict[str, Any]) -> Kernel:
        from genoml_fast.kernels.fisher_hmm import described_hmm
        from genoml_fast.kernels.fisher_motifs import described_motifs

        model = parameters.pop("model")
        read = described_hmm(model) if isinstance(model, dict) else described_motifs(model)
        return cls(read, **parameters)

    def _scorer(self) -> HmmScorer | MotifScorer:
        # Imported here, so that the other kernels load without these engines.
        from genoml_fast.hmm import HMM
        from genoml_fast.kernels.fisher_hmm import HmmScorer
        from genoml_fast.kernels.fisher_motifs import MotifScorer

        if not isinstance(self.model, HMM):
            return MotifScorer(
                self.model, self.both_strands, self.site_prior, self.background, self.pseudocount
            )
        for name in ("site_prior", "background", "pseudocount"):
            if not np.array_equal(getattr(self, name), getattr(Fisher, name)):
                raise InputError(f"{name} is for motifs, and the model is an HMM")
        return HmmScorer(self.model, self.both_strands)


def inner_products(rows: Floats, columns: Floats) -> Floats:
    # Not by BLAS, whose sums depend on its own number of threads.
    products: Floats = np.einsum("rf,cf->rc", rows, columns)
    return products
