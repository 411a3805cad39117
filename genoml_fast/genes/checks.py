"""Which annotated transcripts are fit to learn from."""

from collections.abc import Sequence
from dataclasses import replace

from genoml_fast.genes.codons import GeneticCode, as_text
from genoml_fast.genes.loci import spliced
from genoml_fast.genes.reading import by_locus
from genoml_fast.genes.structure import LONGEST_GENE, Gene, merged
from genoml_fast.sequences.genome import Genome

SHORTEST_INTRON = 10  # annotations have shorter ones where a frame shifts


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
    if not (gene.has_start and gene.has_stop):
        raise _Fault("it is marked as partial")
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
