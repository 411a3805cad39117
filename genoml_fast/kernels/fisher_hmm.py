"""The Fisher scores of sequences under an HMM of letters."""

from typing import Any

import numpy as np

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError
from genoml_fast.hmm import HMM, Categorical
from genoml_fast.hmm.chains import Chains
from genoml_fast.hmm.fisher import fisher_scores
from genoml_fast.hmm.letters import letter_chain
from genoml_fast.hmm.observations import Observations
from genoml_fast.sequences.alphabet import reverse_complement

_ALPHABET_BY_SIZE = {4: "dna", 20: "protein"}


class HmmScorer:
    word_length = 1

    def __init__(self, hmm: HMM, both_strands: bool | None) -> None:
        if not hmm.__sklearn_is_fitted__():
            raise InputError(
                "a Fisher kernel needs a fitted HMM. A grid search clones a bare HMM without its "
                'fit, so list whole kernels: {"kernel": [Fisher(first), Fisher(second)]}'
            )
        self._model = hmm.distributions()
        letters, *others = self._model.emissions
        if others or not isinstance(letters, Categorical):
            raise InputError(
                "a Fisher kernel on sequences needs an HMM with one categorical track; for other "
                "chains, give the HMM's fisher_scores to an SVM as vectors"
            )
        self._emissions = letters.probabilities
        if (size := self._emissions.shape[1]) not in _ALPHABET_BY_SIZE:
            raise InputError(f"the HMM emits {size} letters, but DNA has 4 and protein 20")
        self.alphabet = _ALPHABET_BY_SIZE[size]
        self.both_strands = False if both_strands is None else both_strands

    def scores(self, text: _native.Text, scale: bool, ridge: float, threads: int) -> Floats:
        letters = text.letters()
        scores = self._strand_scores(letters, scale, ridge, threads)
        if self.both_strands:
            other_strand = list(map(reverse_complement, letters))
            scores += self._strand_scores(other_strand, scale, ridge, threads)
            scores *= 0.5**0.5  # as each pair of strands comes twice in a product
        return scores

    def describe(self) -> dict[str, Any]:
        model = {
            "start": self._model.start.tolist(),
            "transitions": self._model.transitions.tolist(),
            "emissions": self._emissions.tolist(),
        }
        return {"model": model}

    def _strand_scores(
        self, letters: list[bytes], scale: bool, ridge: float, threads: int
    ) -> Floats:
        data = Observations(_LetterChains(letters, self.alphabet), [Categorical])
        return fisher_scores(self._model, data, scale, ridge, threads)


class _LetterChains(Chains):
    def __init__(self, letters: list[bytes], alphabet: str) -> None:
        super().__init__([letter_chain(own, alphabet)[:, None] for own in letters], ["letters"])
        self._letters = letters

    def describe(self, chain: int, bin: int) -> str:
        # A kernel sees batches without names, so the letters identify the sequence.
        return f"letter {bin} of the sequence that begins {self._letters[chain][:20].decode()}"


def described_hmm(model: dict[str, Any]) -> HMM:
    emission = Categorical(np.array(model["emissions"]))
    return HMM.from_parameters(model["start"], model["transitions"], [emission])
