"""Kernels between genes, from a graph or from their profiles."""

import numpy as np
from scipy.linalg import eigh
from sklearn.metrics import pairwise

from genoml_fast.arrays import Floats
from genoml_fast.errors import check_choice, check_number
from genoml_fast.integration.sources import Features, GeneKernel, Graph, check_square_fits


def diffusion_kernel(graph: Graph, beta: float = 3.0, laplacian: str = "normalized") -> GeneKernel:
    """exp(-beta L). A larger `beta` reaches further.

    L is I - D^-1/2 A D^-1/2, or for the "plain" Laplacian D - A, with the degrees in D.
    """
    check_number("beta", beta, 0, above=True)
    check_choice("laplacian", laplacian, ("normalized", "plain"))
    check_square_fits(len(graph), 4, "the diffusion kernel")
    matrix = -graph.adjacency.toarray()
    degrees = -matrix.sum(axis=1)
    if laplacian == "normalized":
        scales = np.where(degrees > 0, degrees, 1) ** -0.5
        matrix *= scales
        matrix *= scales[:, None]
    matrix[np.diag_indices(len(graph))] += 1 if laplacian == "normalized" else degrees
    rates, modes = eigh(matrix.T, overwrite_a=True, driver="evd")
    modes *= np.exp(-beta * rates / 2)
    return GeneKernel(graph.genes, modes @ modes.T)


def correlation_kernel(features: Features, gamma: float = 1.0) -> GeneKernel:
    """exp(gamma (r - 1)), where r is Pearson's correlation between two genes' profiles.

    A missing value counts as its gene's mean, and a constant gene correlates with no other.
    """
    check_number("gamma", gamma, 0, above=True)
    check_square_fits(len(features), 2, "the correlation kernel")
    profiles = unit_profiles(features)
    values = profiles @ profiles.T
    np.fill_diagonal(values, 1)
    values -= 1
    values *= gamma
    return GeneKernel(features.genes, np.exp(values, out=values))


def rbf_kernel(features: Features, gamma: float = 1.0) -> GeneKernel:
    """exp(-gamma d), where d is the mean squared difference of the standardised features.

    It suits features of unlike kinds, such as length and GC content. A gap counts as the mean.
    """
    check_number("gamma", gamma, 0, above=True)
    check_square_fits(len(features), 3, "the RBF kernel")
    values = np.ma.masked_invalid(features.values)
    scaled = ((values - values.mean(axis=0)) / values.std(axis=0)).filled(0)
    return GeneKernel(features.genes, pairwise.rbf_kernel(scaled, gamma=gamma / scaled.shape[1]))


def unit_profiles(features: Features) -> Floats:
    """Rows whose products are correlations."""
    values = np.ma.masked_invalid(features.values)
    centred: Floats = (values - values.mean(axis=1, keepdims=True)).filled(0)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    rounding = 1e-12 * abs(values.filled(0)).max(axis=1, keepdims=True)
    profiles: Floats = centred / np.where(lengths > rounding, lengths, np.inf)
    return profiles
