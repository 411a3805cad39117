"""From alignments to profiles."""

from dataclasses import replace

from genoml_fast.errors import InputError, check_number
from genoml_fast.motifs.alignment_files import AlignmentLike, as_alignment
from genoml_fast.motifs.dirichlet import PriorLike, as_prior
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
