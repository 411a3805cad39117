"""Unlike kinds of data about the same genes, combined as vectors, kernels or probabilities."""

from genoml_fast.integration.alignment import Aligned, align
from genoml_fast.integration.evidence import EvidenceNetwork
from genoml_fast.integration.graphs import read_graph
from genoml_fast.integration.kernels import correlation_kernel, diffusion_kernel, rbf_kernel
from genoml_fast.integration.multiple_kernels import MultipleKernelSVC
from genoml_fast.integration.pairs import MLPK, TPPK, gene_folds
from genoml_fast.integration.sources import Features, GeneKernel, Graph
from genoml_fast.integration.vectors import read_annotations, shortest_paths

__all__ = [
    "MLPK",
    "TPPK",
    "Aligned",
    "EvidenceNetwork",
    "Features",
    "GeneKernel",
    "Graph",
    "MultipleKernelSVC",
    "align",
    "correlation_kernel",
    "diffusion_kernel",
    "gene_folds",
    "rbf_kernel",
    "read_annotations",
    "read_graph",
    "shortest_paths",
]
