"""Graphs from edge files, frames and networkx."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import coo_array

from genoml_fast.errors import InputError, quoted
from genoml_fast.integration.sources import Genes, Graph
from genoml_fast.integration.tables import EDGE_HEADINGS, Column, Links


def read_graph(
    edges: Any,
    columns: Sequence[Column] | None = None,
    *,
    weight: Column | None = None,
    where: Mapping[Column, Any] | None = None,
) -> Graph:
    """An undirected graph from a delimited file, a frame, pairs of names or a networkx graph.

    `columns` are the headings of the two ends, or their positions in a file without a header.
    `weight` is a column or an attribute of the edges; without it, each edge has the weight 1.
    `where` keeps the rows with some values. Loops are dropped, and an edge that is listed more
    than once, in either direction, has its largest weight.
    """
    nodes: list[str] = []
    if hasattr(edges, "is_directed"):
        if columns or where:
            raise InputError("columns and where are for tables, not for a networkx graph")
        nodes = Genes(edges.nodes).genes
        if not edges.number_of_edges():
            return Graph(sorted(nodes), (len(nodes), len(nodes)))
        rows = [(first, second, own.get(weight)) for first, second, own in edges.edges(data=True)]
        edges, columns, weight = rows, (0, 1), None if weight is None else 2
    links = Links(edges, columns, where, EDGE_HEADINGS)
    weights = [1.0] * len(links.first) if weight is None else _weights(links, weight)
    genes = Genes(sorted({*nodes, *links.first, *links.second}))

    strongest: dict[tuple[int, int], float] = {}
    firsts, seconds = genes.places(links.first).tolist(), genes.places(links.second).tolist()
    for first, second, own in zip(firsts, seconds, weights, strict=True):
        edge = min(first, second), max(first, second)
        if first != second and own > strongest.get(edge, 0):
            strongest[edge] = own
    ends = np.array(list(strongest), np.int32).reshape(-1, 2).T
    upper = coo_array((list(strongest.values()), tuple(ends)), shape=(len(genes), len(genes)))
    return Graph(genes.genes, upper + upper.T)


def _weights(links: Links, column: Column) -> list[float]:
    weights = []
    for number, cell in links.cells(column).items():
        # A comma before exactly three digits could as well mark thousands.
        whole, _, decimals = cell.partition(",")
        is_decimal_comma = len(decimals) != 3 or whole == "0"
        try:
            value = float(cell.replace(",", ".") if is_decimal_comma else cell)
        except ValueError:
            value = math.nan
        if not 0 <= value < math.inf:
            problem = f"expected a weight of 0 or more, as in 1234.5, but found {quoted(cell)}"
            raise links.error(problem, number)
        weights.append(value)
    return weights
