"""The Fisher scores of sequences under motifs.

To each motif, a sequence is background that with the probability q holds one site, in any of its n
windows on either strand. With R a window's likelihood ratio,

    P(sequence) = P(sequence | background) (1 - q + q sum(R) / n).

The parameters are the log-odds of q and the logarithms of the motif's weights. The ratios are
computed here because the scanner rounds its scores, and a gradient needs those of every window.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_number
from genoml_fast.hmm.families import share_gradient, share_information
from genoml_fast.hmm.fisher import scaled
from genoml_fast.kernels.features import Occurrences, words_in
from genoml_fast.motifs.background import BackgroundLike, resolve_background, stated_background
from genoml_fast.motifs.psfm import PSFM


class MotifScorer:
    def __init__(
        self,
        model: object,
        both_strands: bool | None,
        site_prior: float,
        background: BackgroundLike,
        pseudocount: float,
    ) -> None:
        self._motifs = _checked_motifs(model)
        self.alphabet = self._motifs[0].alphabet
        self.word_length = max(motif.width for motif in self._motifs)
        self.both_strands = self.alphabet == "dna" if both_strands is None else both_strands
        check_number("site_prior", site_prior, 0, 1, above=True)
        check_number("pseudocount", pseudocount, 0)
        self._site_prior = site_prior

        of_motifs = [motif.background for motif in self._motifs]
        self._stated = stated_background(background, self.alphabet, of_motifs)
        is_symmetric = bool(self.both_strands) and self.alphabet != "protein"
        self._background = resolve_background(self._stated, self.alphabet, [], is_symmetric)
        self._matrices = [own.probabilities(self._background, pseudocount) for own in self._motifs]
        for motif, matrix in zip(self._motifs, self._matrices, strict=True):
            if not matrix.all():
                raise InputError(
                    f"motif {motif.id} has a frequency of 0, so it needs a pseudocount"
                )

    def scores(self, text: _native.Text, scale: bool, ridge: float, threads: int) -> Floats:
        """For each motif, a column for the site's presence, and then positions by letters."""
        blocks = []
        for matrix in self._matrices:
            windows = words_in(text, len(matrix), self.alphabet, self.both_strands)
            scores = self._gradients(matrix, windows, len(text))
            blocks.append(scaled(scores, self._information(matrix), ridge) if scale else scores)
        return np.hstack(blocks)

    def describe(self) -> dict[str, Any]:
        motifs = [
            {
                "frequencies": motif.frequencies.tolist(),
                "id": motif.id,
                "name": motif.name,
                "alphabet": motif.alphabet,
                "sites": motif.sites if math.isfinite(motif.sites) else None,  # JSON has no inf
            }
            for motif in self._motifs
        ]
        return {"model": motifs, "background": self._stated.tolist()}

    def _gradients(self, matrix: Floats, windows: Occurrences, count: int) -> Floats:
        width, size = matrix.shape
        posteriors = self._site_posteriors(matrix, windows, count)
        letter_counts, first_cells = np.empty((count, width, size)), windows.sequences * size
        for position, codes in enumerate(windows.codes.T):
            cells = np.bincount(first_cells + codes, posteriors, count * size)
            letter_counts[:, position] = cells.reshape(count, size)
        presence = letter_counts[:, 0].sum(axis=1) - self._site_prior
        letters = share_gradient(letter_counts, matrix).reshape(count, matrix.size)
        return np.column_stack([presence, letters])

    def _site_posteriors(self, matrix: Floats, windows: Occurrences, count: int) -> Floats:
        """The probability that each window is its sequence's site."""
        rows = windows.sequences
        logs = np.log(self._site_prior / np.bincount(rows, minlength=count).clip(1))[rows]
        for log_odds, codes in zip(np.log(matrix / self._background), windows.codes.T, strict=True):
            logs += log_odds.take(codes)
        no_site = math.log1p(-self._site_prior) if self._site_prior < 1 else -math.inf
        largest = np.full(count, no_site)  # taken out, or a wide motif's ratio would overflow
        np.maximum.at(largest, rows, logs)
        weights = np.exp(logs - largest[rows])
        totals = np.bincount(rows, weights, count) + np.exp(no_site - largest)
        posteriors: Floats = weights / totals[rows]
        return posteriors

    def _information(self, matrix: Floats) -> Floats:
        """As it would be if the site were known."""
        presence = share_information(np.array([self._site_prior]))
        return np.append(presence, self._site_prior * share_information(matrix))


def described_motifs(motifs: list[dict[str, Any]]) -> list[PSFM]:
    return [PSFM(sites=own.pop("sites") or math.inf, **own) for own in map(dict, motifs)]


def _checked_motifs(model: object) -> list[PSFM]:
    motifs: list[Any] = list(model) if isinstance(model, Sequence) else [model]
    if not motifs or not all(isinstance(motif, PSFM) for motif in motifs):
        raise InputError(
            "a Fisher kernel's model is a PSFM, a list of them (as from read_motifs) or an HMM, "
            f"not {repr(model)[:60]}"
        )
    if len({motif.alphabet for motif in motifs}) > 1:
        raise InputError("the motifs of a Fisher kernel must share one alphabet")
    return motifs
