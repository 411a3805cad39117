"""String kernels. Call one on sequences for their Gram matrix, or give it to an SVM."""

from genoml_fast.kernels.alignment import LocalAlignment
from genoml_fast.kernels.base import Kernel, Normalized, Product, Sum, Weighted
from genoml_fast.kernels.fisher import Fisher
from genoml_fast.kernels.positional import WeightedDegree
from genoml_fast.kernels.words import GappedKmer, Mismatch, Spectrum

__all__ = [
    "Fisher",
    "GappedKmer",
    "Kernel",
    "LocalAlignment",
    "Mismatch",
    "Normalized",
    "Product",
    "Spectrum",
    "Sum",
    "Weighted",
    "WeightedDegree",
]
