"""Position-specific frequency matrices: making them, and scanning sequences with them."""

from genoml_fast.motifs.alignments import Alignment
from genoml_fast.motifs.background import estimate_background
from genoml_fast.motifs.dirichlet import DirichletMixture
from genoml_fast.motifs.discovery import Discovery, discover
from genoml_fast.motifs.enriched import enrichment
from genoml_fast.motifs.formats import read_motifs, write_motifs
from genoml_fast.motifs.formats.alignments import read_alignment, read_alignments
from genoml_fast.motifs.formats.mixtures import read_dirichlet
from genoml_fast.motifs.hit_files import write_hits
from genoml_fast.motifs.priors import Priors
from genoml_fast.motifs.profiles import profile
from genoml_fast.motifs.psfm import PSFM
from genoml_fast.motifs.scanner import Scanner, scan
from genoml_fast.motifs.variants import variant_effects

__all__ = [
    "PSFM",
    "Alignment",
    "DirichletMixture",
    "Discovery",
    "Priors",
    "Scanner",
    "discover",
    "enrichment",
    "estimate_background",
    "profile",
    "read_alignment",
    "read_alignments",
    "read_dirichlet",
    "read_motifs",
    "scan",
    "variant_effects",
    "write_hits",
    "write_motifs",
]
