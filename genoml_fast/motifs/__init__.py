"""Position-specific frequency matrices, and scanning sequences with them."""

from genoml_fast.motifs.background import estimate_background
from genoml_fast.motifs.enriched import enrichment
from genoml_fast.motifs.formats import read_motifs, write_motifs
from genoml_fast.motifs.hit_files import write_hits
from genoml_fast.motifs.priors import Priors
from genoml_fast.motifs.psfm import PSFM
from genoml_fast.motifs.scanner import Scanner, scan
from genoml_fast.motifs.variants import variant_effects

__all__ = [
    "PSFM",
    "Priors",
    "Scanner",
    "enrichment",
    "estimate_background",
    "read_motifs",
    "scan",
    "variant_effects",
    "write_hits",
    "write_motifs",
]
