"""The best edges of a matrix of scores: as a table, a networkx graph or a file."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from xml.sax.saxutils import quoteattr

import numpy as np

from genoml_fast.arrays import Floats, Rows
from genoml_fast.errors import InputError, check_number
from genoml_fast.expression.names import repeated
from genoml_fast.io.columns import Column, Columns, Labels, to_frame
from genoml_fast.io.files import FilePath, open_output
from genoml_fast.io.table_writer import TABLE_FORMATS, choose_format, write_table
from genoml_fast.labels import feature_names, named

if TYPE_CHECKING:
    import polars as pl

NETWORK_FORMATS = {**TABLE_FORMATS, "graphml": None}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass
class Edges:
    """From the best down."""

    genes: list[str]
    sources: Rows
    targets: Rows
    scores: Floats
    is_directed: bool

    @staticmethod
    def of(scores: Any, genes: Any, top: int | None, least: float, directed: bool = False) -> Edges:
        """Scores that are not symmetric are directed in any case."""
        genes = scores if genes is None and hasattr(scores, "columns") else genes
        own_names, scores = feature_names(scores), np.asarray(scores, float)
        if scores.ndim != 2 or len(scores) != scores.shape[1] or not np.isfinite(scores).all():
            raise InputError("expected a square matrix of scores, as infer_network returns")
        names = feature_names(genes) or list(
            map(str, range(len(scores)) if genes is None else genes)
        )
        if len(names) != len(scores):
            raise InputError(f"there are {len(names)} names for {len(scores)} genes")
        if own_names not in (None, names):
            raise InputError("the scores name other genes, or in another order; leave out genes")
        if twice := repeated(names):
            raise InputError(f"more than one gene is named {named(twice)}; see Expression.averaged")
        check_number("least", least, 0)
        is_directed = directed or not np.allclose(scores, scores.T, rtol=1e-9, atol=0)
        is_edge = (scores > 0) & (scores >= least)
        is_edge &= (
            ~np.eye(len(scores), dtype=bool) if is_directed else ~np.tri(len(scores), dtype=bool)
        )
        if top is not None:
            check_number("top", top, 1, whole=True)
            if top < np.count_nonzero(is_edge):
                is_edge &= scores >= np.partition(scores[is_edge], -top)[-top]
        sources, targets = np.nonzero(is_edge)
        order = np.argsort(-scores[is_edge], kind="stable")[:top]
        return Edges(names, sources[order], targets[order], scores[is_edge][order], is_directed)

    def columns(self) -> Columns:
        labels = Labels(self.genes)
        ends = (Column(own.astype(np.uint32), labels) for own in (self.sources, self.targets))
        return dict(zip(("source", "target"), ends, strict=True)) | {"score": Column(self.scores)}

    def rows(self, names: list[str]) -> list[tuple[str, str, float]]:
        parts = (own.tolist() for own in (self.sources, self.targets, self.scores))
        return [
            (names[source], names[target], score)
            for source, target, score in zip(*parts, strict=True)
        ]

    def write(self, path: FilePath, format: str | None) -> None:
        if (format := choose_format(path, format, NETWORK_FORMATS)) != "graphml":
            write_table([self.columns()], path, TABLE_FORMATS[format], {}, 1)
            return
        names = [quoteattr(_NOT_XML.sub("\ufffd", gene)) for gene in self.genes]
        lines = [
            '<?xml version="1.0" encoding="UTF-8"?>',
            '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
            '<key id="weight" for="edge" attr.name="weight" attr.type="double"/>',
            f'<graph edgedefault="{"directed" if self.is_directed else "undirected"}">',
            *(f"<node id={name}/>" for name in names),
            *(
                f'<edge source={a} target={b}><data key="weight">{score:.6g}</data></edge>'
                for a, b, score in self.rows(names)
            ),
            "</graph></graphml>\n",
        ]
        with open_output(path) as file:
            file.write("\n".join(lines).encode())


def edge_table(
    scores: Any, genes: Any = None, *, top: int | None = None, least: float = 0
) -> pl.DataFrame:
    """source, target and score of the `top` edges from `least` up, the best first.

    `genes` is their names, or the X that has them. Of symmetric scores, each pair comes once.
    """
    return to_frame(Edges.of(scores, genes, top, least).columns())


def write_network(
    scores: Any,
    genes: Any,
    path: FilePath,
    *,
    top: int | None = None,
    least: float = 0,
    format: str | None = None,
) -> None:
    """The edges of `edge_table` as TSV, CSV, Parquet or GraphML."""
    Edges.of(scores, genes, top, least).write(path, format)


def to_networkx(scores: Any, genes: Any = None, *, top: int | None = None, least: float = 0) -> Any:
    """A `Graph` or `DiGraph` of all genes and the edges of `edge_table`, weighted by score."""
    import networkx

    edges = Edges.of(scores, genes, top, least)
    graph = networkx.DiGraph() if edges.is_directed else networkx.Graph()
    graph.add_nodes_from(edges.genes)
    graph.add_weighted_edges_from(edges.rows(edges.genes))
    return graph
