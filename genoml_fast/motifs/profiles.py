"""From alignments to profiles."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from genoml_fast.errors import InputError, check_number
from genoml_fast.motifs.alignments import Alignment
from genoml_fast.motifs.formats.alignments import AlignmentLike, as_alignment, read_alignments
from genoml_fast.motifs.formats.mixtures import PriorLike, as_prior
from genoml_fast.motifs.psfm import PSFM


def profile(
    alignment: AlignmentLike,
    prior: PriorLike | None = None,
    *,
    weighting: str = "position",
    max_gaps: float = 0.5,
    max_sequences: float | None = None,
) -> PSFM:
    """The PSFM of an alignment: the posterior mean of each column's weighted counts.

    Args:
        alignment: An `Alignment`, its file, or a list or dict of aligned sequences.
        prior: A `DirichletMixture` or its file. The default is `DirichletMixture.generic`.
        weighting: "position" lets similar sequences share their weight; "none" counts each once.
        max_gaps: A column is left out if gaps have more than this share of its weight.
        max_sequences: Scale the counts down to this many sequences, which suits remote homologues.

    The profile's `background` is the prior's mean, which `background="motif"` scans with.
    """
    aligned = as_alignment(alignment)
    mixture = as_prior(prior, aligned.alphabet)
    counts = aligned.counts(weighting, max_gaps)
    if max_sequences is not None:
        check_number("max_sequences", max_sequences, 0, above=True)
        counts *= min(1, max_sequences / aligned.weights(weighting).sum())
    try:
        motif = PSFM.from_counts(
            counts, aligned.id, aligned.name, alphabet=aligned.alphabet, prior=mixture
        )
    except InputError as error:
        raise InputError(f"alignment {aligned.id}: {error}") from None
    return replace(motif, background=mixture.mean)


def counts_to_fit(columns: Any) -> tuple[Any, str]:
    """The counts of any alignments, with their alphabet; anything else as it is."""
    sources = columns if isinstance(columns, list | tuple) else [columns]
    if not sources or not all(isinstance(own, Alignment | str | os.PathLike) for own in sources):
        return columns, ""
    alignments: list[Alignment] = []
    for source in sources:
        alignments += [source] if isinstance(source, Alignment) else read_alignments(source)
    if len(alphabets := sorted({own.alphabet for own in alignments})) > 1:
        raise InputError(f"the alignments must share an alphabet, not {' and '.join(alphabets)}")
    return np.concatenate([own.counts() for own in alignments]), alphabets[0]
