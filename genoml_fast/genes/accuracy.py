"""Predicted genes against known ones, by Burset and Guigo's (1996) measures."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from genoml_fast.errors import InputError, warn
from genoml_fast.genes.reading import GenesLike, as_genes, by_locus
from genoml_fast.genes.structure import Gene, Span, merged
from genoml_fast.io.columns import columns_of, to_frame
from genoml_fast.io.regions import RegionsLike, read_regions
from genoml_fast.labels import named
from genoml_fast.sequences.genome import lacks_sequence

if TYPE_CHECKING:
    import polars as pl


def evaluate(
    predicted: GenesLike, reference: GenesLike, regions: RegionsLike | None = None
) -> pl.DataFrame:
    """Sensitivity, precision and F1 for coding bases, exons and genes.

    An exon needs both ends right, and a gene the whole CDS of one of its transcripts. With
    `regions`, only the pieces of CDS that touch them count, for a reference that is incomplete.
    """
    return to_frame(columns_of(accuracy_rows(as_genes(predicted), as_genes(reference), regions)))


def accuracy_rows(
    predicted: list[Gene], reference: list[Gene], regions: RegionsLike | None = None
) -> list[dict[str, Any]]:
    if not reference:
        raise InputError("the reference has no CDS")
    known = dict.fromkeys(gene.chrom for gene in reference)
    if predicted and not any(gene.chrom in known for gene in predicted):
        raise InputError(lacks_sequence("the reference", predicted[0].chrom, known))
    if regions is None and (others := {gene.chrom for gene in predicted} - known.keys()):
        warn(
            f"the reference has no gene on {named(sorted(others))}, so those predicted there "
            "count as wrong; see regions"
        )
    predicted, reference = _stranded(predicted, "predicted"), _stranded(reference, "reference")
    predicted = _with_stops(predicted, reference, "predicted")
    reference = _with_stops(reference, predicted, "reference")
    inside = _Inside(regions)
    sides = [[gene for gene in own if inside.pieces(gene)] for own in (predicted, reference)]
    if not sides[1]:
        raise InputError(
            f"no gene of the reference, on {named(known)}, has a strand and touches the regions"
        )
    ours, theirs = (
        {(g.chrom, g.strand, span) for g in own for span in inside.pieces(g)} for own in sides
    )
    bases = [_bases(own) for own in (ours, theirs, ours | theirs)]
    shared_bases = bases[0] + bases[1] - bases[2]
    if 2 * shared_bases > bases[1] and len(theirs) >= 20 and ours.isdisjoint(theirs):
        warn("bases agree but no exon does; does one file count from 0? GFF counts from 1")
    loci = [
        [{(g.chrom, g.strand, g.cds) for g in locus} for locus in by_locus(own)] for own in sides
    ]
    structures = [set().union(*own) for own in loci]
    right = [sum(not own.isdisjoint(structures[1 - side]) for own in loci[side]) for side in (0, 1)]
    return [
        _row("base", bases[0], bases[1], shared_bases, shared_bases),
        _row("exon", len(ours), len(theirs), len(ours & theirs), len(ours & theirs)),
        _row("gene", len(loci[0]), len(loci[1]), *right),
    ]


class _Inside:
    def __init__(self, regions: RegionsLike | None) -> None:
        self._edges: dict[str, list[int]] | None = None
        if regions is not None:
            own, self._edges = read_regions(regions).merged(), defaultdict(list)
            for chrom, start, end in zip(
                own.chroms, own.starts.tolist(), own.ends.tolist(), strict=True
            ):
                self._edges[chrom] += start, end

    def pieces(self, gene: Gene) -> list[Span]:
        if self._edges is None:
            return list(gene.cds)
        edges = self._edges[gene.chrom]
        passed = ((bisect_right(edges, a), bisect_right(edges, b - 1), (a, b)) for a, b in gene.cds)
        return [span for first, last, span in passed if first % 2 or last > first]


def _bases(exons: Iterable[tuple[str, str, Span]]) -> int:
    spans = defaultdict(list)
    for chrom, strand, span in exons:
        spans[chrom, strand].append(span)
    return sum(end - start for own in spans.values() for start, end in merged(own))


def _stranded(genes: list[Gene], role: str) -> list[Gene]:
    if unsound := [gene.name for gene in genes if gene.strand not in ("+", "-")]:
        warn(
            f"left out {len(unsound)} {role} transcripts whose pieces overlap or have no one "
            f"strand: {named(unsound)}"
        )
    return [gene for gene in genes if gene.strand in ("+", "-")]


def _with_stops(genes: list[Gene], others: list[Gene], role: str) -> list[Gene]:
    """Some files leave the stop codon out of the CDS, which shows against one that does not."""
    ends = {_end_of(gene) for gene in others}
    longer = [_extended(gene) for gene in genes]
    if sum(_end_of(gene) in ends for gene in longer) <= sum(
        _end_of(gene) in ends for gene in genes
    ):
        return genes
    warn(f"the CDS of the {role} genes leave out their stop codons, which were added")
    return longer


def _end_of(gene: Gene) -> tuple[str, str, int]:
    return gene.chrom, gene.strand, gene.cds[0][0] if gene.strand == "-" else gene.cds[-1][1]


def _extended(gene: Gene) -> Gene:
    end = _end_of(gene)[2]
    return replace(
        gene, cds=merged([*gene.cds, (end - 3, end) if gene.strand == "-" else (end, end + 3)])
    )


def _row(level: str, predicted: int, known: int, confirmed: int, found: int) -> dict[str, Any]:
    sensitivity, precision = found / known, confirmed / max(1, predicted)
    f1 = 2 * sensitivity * precision / (sensitivity + precision or 1)
    measures = {"sensitivity": sensitivity, "precision": precision, "f1": f1}
    return {"level": level, **measures, "reference": known, "predicted": predicted, "found": found}
