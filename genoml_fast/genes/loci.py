"""Known genes with their sequence, checked before anything learns from them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from genoml_fast.arrays import Mask
from genoml_fast.errors import InputError, quoted
from genoml_fast.genes.codons import UNKNOWN, Codes, GeneticCode, as_text, reverse_complement
from genoml_fast.genes.reading import by_locus
from genoml_fast.genes.structure import Gene, Span, merged
from genoml_fast.sequences.alphabet import encode, encoding_of
from genoml_fast.sequences.genome import Genome

FLANK = 1000
SHORTEST_INTRON = 10  # annotators put shorter ones where a frame shifts
LONGEST_GENE = 10_000_000


@dataclass(frozen=True)
class Locus:
    """A gene with its flanks, turned so that it is on the forward strand."""

    gene: Gene  # in coordinates of `codes`
    codes: Codes
    is_coding: Mask  # in any known gene


class _Fault(Exception):
    pass


def checked(
    genes: Sequence[Gene], genome: Genome, code: GeneticCode
) -> tuple[list[Gene], list[tuple[str, str]]]:
    """Each locus's sound transcript with the longest CDS; and the others' faults."""
    sound, faults = [], []
    for transcripts in by_locus(genes):
        own = []
        for gene in transcripts:
            try:
                own.append(_completed(gene, genome, code))
            except _Fault as fault:
                faults.append((gene.name, str(fault)))
        sound += [max(own, key=lambda gene: gene.coding_length)] if own else []
    distinct = {(gene.chrom, gene.strand, gene.cds): gene for gene in reversed(sound)}
    return list(distinct.values())[::-1], faults


def _completed(gene: Gene, genome: Genome, code: GeneticCode) -> Gene:
    """With its stop codon, if the annotation leaves that out of the CDS."""
    if gene.chrom not in genome.lengths:
        raise _Fault("its contig is not in the genome")
    if gene.strand not in ("+", "-"):
        raise _Fault("its pieces overlap, or have no one strand")
    if (
        gene.start < 0
        or gene.end > genome.lengths[gene.chrom]
        or gene.end - gene.start > LONGEST_GENE
    ):
        raise _Fault("it runs past the end of its contig, or over 10 Mb")
    if gene.coding_length % 3 or gene.phase:
        raise _Fault("its frame is broken: the CDS is not whole codons")
    codes = spliced(gene, genome)
    if not code.translate(codes).endswith("*") and (longer := _with_next_codon(gene, genome)):
        gene, codes = longer, spliced(longer, genome)
    protein = code.translate(codes)
    for is_faulty, fault in (
        ("*" in protein[:-1], "its frame is broken: there is a stop codon inside"),
        ("X" in protein, "its CDS has unknown letters"),
        (as_text(codes[:3]) not in code.starts, "it has no start codon"),
        (not protein.endswith("*"), "it has no stop codon"),
        (
            any(end - start < SHORTEST_INTRON for start, end in gene.introns),
            f"it has an intron of under {SHORTEST_INTRON} letters",
        ),
    ):
        if is_faulty:
            raise _Fault(fault)
    return gene


def _with_next_codon(gene: Gene, genome: Genome) -> Gene | None:
    """The three letters after the CDS: the 3' UTR's, or else the genome's."""
    is_forward = gene.strand == "+"
    last = (gene.end, gene.end + 3) if is_forward else (gene.start - 3, gene.start)
    places = [at for start, end in merged([*gene.utrs[1], last]) for at in range(start, end)]
    added = [(at, at + 1) for at in (places[:3] if is_forward else places[-3:])]
    if added[0][0] < 0 or added[-1][1] > genome.lengths[gene.chrom]:
        return None
    return replace(gene, cds=merged([*gene.cds, *added]))


def fetch_codes(genome: Genome, chrom: str, span: Span) -> Codes:
    letters = genome.fetch(chrom, *span) if span[0] < span[1] else b""
    codes = encode(letters, encoding_of("dna"))
    if (foreign := np.flatnonzero(codes > UNKNOWN)).size:
        letter = quoted(chr(letters[foreign[0]]))
        raise InputError(
            f"{genome.name}: sequence {quoted(chrom)} has {letter} at position "
            f"{span[0] + foreign[0] + 1}, which is not DNA"
        )
    return codes


def spliced(gene: Gene, genome: Genome) -> Codes:
    """The CDS, from 5' to 3'."""
    codes = np.concatenate([fetch_codes(genome, gene.chrom, span) for span in gene.cds])
    return codes if gene.strand == "+" else reverse_complement(codes)


def loci_of(genes: Iterable[Gene], annotated: Iterable[Gene], genome: Genome) -> list[Locus]:
    """No CDS of the `annotated`, sound or not, is taken as noncoding."""
    pieces = defaultdict[str, list[Span]](list)
    for gene in annotated:
        pieces[gene.chrom] += gene.cds
    edges = {chrom: np.ravel(merged(own)) for chrom, own in pieces.items()}
    loci = []
    for gene in genes:
        begin, end = max(0, gene.start - FLANK), min(genome.lengths[gene.chrom], gene.end + FLANK)
        codes = fetch_codes(genome, gene.chrom, (begin, end))
        is_coding = edges[gene.chrom].searchsorted(np.arange(begin, end), "right") % 2 == 1
        if gene.strand == "+":
            cds, exons = (
                [(a - begin, b - begin) for a, b in own] for own in (gene.cds, gene.exons)
            )
        else:
            cds, exons = (
                [(end - b, end - a) for a, b in own[::-1]] for own in (gene.cds, gene.exons)
            )
            codes, is_coding = reverse_complement(codes), is_coding[::-1]
        loci.append(
            Locus(replace(gene, strand="+", cds=tuple(cds), exons=tuple(exons)), codes, is_coding)
        )
    return loci
