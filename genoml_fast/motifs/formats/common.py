"""What the motif formats share."""

from genoml_fast.motifs.psfm import MANY_SITES, PSFM

FOUND_SEQUENCES = "expected motifs, but found sequences; are the files swapped?"


def title_of(motif: PSFM) -> str:
    """The id and the name, each as one word."""
    words = dict.fromkeys("_".join(text.split()) or "motif" for text in (motif.id, motif.name))
    return " ".join(words)


def finite_sites(motif: PSFM) -> float:
    return min(motif.sites, MANY_SITES)
