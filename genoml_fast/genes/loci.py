"""Known genes with their sequence."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from genoml_fast.arrays import Mask
from genoml_fast.errors import InputError, quoted
from genoml_fast.genes.codons import UNKNOWN, Codes, reverse_complement
from genoml_fast.genes.structure import Gene, Span, merged
from genoml_fast.sequences.alphabet import encode, encoding_of
from genoml_fast.sequences.genome import Genome

FLANK = 1000


@dataclass(frozen=True)
class Locus:
    """A gene with its flanks, turned so that it is on the forward strand."""

    gene: Gene  # in coordinates of `codes`
    codes: Codes
    is_coding: Mask  # in any known gene

    @property
    def ending(self) -> bytes:
        """The letters up to the stop, which tell a gene from others whatever its coordinates."""
        stop = self.gene.cds[-1][1]
        return self.codes[max(0, stop - 30) : stop].tobytes()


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
