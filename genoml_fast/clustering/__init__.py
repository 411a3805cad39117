"""Clustering methods that scikit-learn and SciPy lack, and stabilised discriminant analysis."""

from genoml_fast.clustering.associative import AssociativeClustering
from genoml_fast.clustering.bagged import BaggedClustering
from genoml_fast.clustering.bayes_factor import log_bayes_factor
from genoml_fast.clustering.discriminant import StabilizedLDA
from genoml_fast.clustering.divisive import DIANA
from genoml_fast.clustering.fuzzy import FANNY, CShell, FuzzyCMeans
from genoml_fast.clustering.kernel_kmeans import KernelKMeans
from genoml_fast.clustering.medoids import CLARA
from genoml_fast.clustering.negentropy import NegentropyClustering

__all__ = [
    "CLARA",
    "DIANA",
    "FANNY",
    "AssociativeClustering",
    "BaggedClustering",
    "CShell",
    "FuzzyCMeans",
    "KernelKMeans",
    "NegentropyClustering",
    "StabilizedLDA",
    "log_bayes_factor",
]
