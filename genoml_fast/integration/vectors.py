"""Graphs and annotations as vectors of a fixed length."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse.csgraph import dijkstra

from genoml_fast.errors import InputError, check_number
from genoml_fast.integration.sources import Features, Genes, Graph, as_names
from genoml_fast.integration.tables import ANNOTATION_HEADINGS, Column, Links
from genoml_fast.memory import check_fits


def shortest_paths(graph: Graph, to: Iterable[str] | None = None, *, longest: int = 6) -> Features:
    """The number of edges from each gene to each of `to`, by default all.

    Genes more than `longest` edges apart, or not connected, are `longest + 1` apart.
    """
    check_number("longest", longest, 1, whole=True)
    targets = graph.genes if to is None else as_names(to)
    check_fits(16 * len(graph) * len(targets), "the table of paths", "name fewer genes in to=")
    lengths = dijkstra(graph.adjacency > 0, indices=graph.places(targets), limit=longest)
    return Features(graph.genes, np.minimum(lengths, longest + 1, out=lengths).T, targets)


def read_annotations(
    annotations: Any,
    columns: Sequence[Column] | None = None,
    *,
    where: Mapping[Column, Any] | None = None,
    least_genes: int = 1,
) -> Features:
    """A column of 0 and 1 for each term, such as a domain, that has at least `least_genes`.

    `annotations` has a row for each gene and term, and is read as `read_graph` reads a table. It
    may also be a dict from each gene to its terms.
    """
    check_number("least_genes", least_genes, 1, whole=True)
    listed: list[str] = []
    if isinstance(annotations, Mapping):
        listed = as_names(annotations)
        annotations = [(gene, term) for gene, own in annotations.items() for term in as_names(own)]
    links = Links(annotations, columns, where, ANNOTATION_HEADINGS)
    genes = Genes(sorted({*listed, *links.first}))
    terms, term_places = np.unique(links.second, return_inverse=True)
    check_fits(16 * len(genes) * len(terms), "the table of annotations", "keep fewer terms")
    values = np.zeros((len(genes), len(terms)))
    values[genes.places(links.first), term_places] = 1
    is_common = values.sum(axis=0) >= least_genes
    if not is_common.any():
        raise InputError(f"no term has {least_genes} genes; lower least_genes")
    return Features(genes.genes, values[:, is_common], terms[is_common])
