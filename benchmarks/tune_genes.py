"""Chooses `genes.grammar.Balance` by five-fold cross-validation.

Usage: python benchmarks/tune_genes.py FASTA GFF3 [SWEEPS [DEGREE]]

Each sequence must be one locus. With 0 sweeps it only measures the present values.
"""

import sys
from dataclasses import replace
from itertools import accumulate

import genoml_fast as gf
from genoml_fast.genes import GeneModel, read_genes
from genoml_fast.genes.accuracy import accuracy_rows
from genoml_fast.genes.checks import checked
from genoml_fast.genes.codons import GeneticCode
from genoml_fast.genes.grammar import Balance
from genoml_fast.genes.loci import loci_of
from genoml_fast.genes.training import Learner
from genoml_fast.sequences.genome import open_genome

FOLDS = 5
LEAD = 0.055
# What loci cannot show is not tuned: UTRs, and genes cut short.
STEPS = {
    "coding": 0.04,
    "lengths": 0.12,
    "donor": 0.12,
    "acceptor": 0.12,
    "start": 0.15,
    "stop": 0.2,
    "per_intron": 0.5,
    "per_gene": 1.0,
    "per_coding_letter": 0.003,
}


def held_out_models(fasta, gff, degree=4):
    sequences, genes, code = gf.read_sequences(fasta), read_genes(gff), GeneticCode(1)
    with open_genome(sequences, ()) as genome:
        loci = loci_of(checked(genes, genome, code)[0], genes, genome)
    folds = []
    for fold in range(FOLDS):
        held_out = sequences.take(slice(fold, None, FOLDS))
        own = [locus for locus in loci if locus.gene.chrom not in held_out.names]
        folds.append(
            (GeneModel(Learner(code, False, 0, 1, degree).parts(own), 1, len(own)), held_out)
        )
    return folds, genes


def accuracy(folds, genes, balance):
    """Of the loci alone and joined end to end, where fusing two genes is a possible mistake."""
    predicted, known = [], list(genes)
    by_chrom = {gene.chrom: gene for gene in genes}
    for fold, (model, loci) in enumerate(folds):
        joined = gf.Sequences([*loci, "".join(loci)], [*loci.names, f"fold {fold}"])
        predicted += replace(model, balance=balance).predict(joined)
        for name, offset in zip(loci.names, accumulate(map(len, loci), initial=0), strict=False):
            cds = tuple((start + offset, end + offset) for start, end in by_chrom[name].cds)
            known.append(replace(by_chrom[name], chrom=f"fold {fold}", cds=cds, exons=()))
    return accuracy_rows(predicted, known)


def merit(folds, genes, balance):
    """Exon F1, with sensitivity kept ahead: a locus may have real genes that are not annotated."""
    exons = accuracy(folds, genes, balance)[1]
    return exons["f1"] - 0.2 * abs(exons["sensitivity"] - exons["precision"] - LEAD)


def tuned(folds, genes, sweeps):
    best = Balance()
    highest = merit(folds, genes, best)
    for _ in range(sweeps):
        for name, step in STEPS.items():
            for sign in (1, -1):
                while True:
                    tried = best._replace(**{name: round(getattr(best, name) + sign * step, 5)})
                    if (own := merit(folds, genes, tried)) <= highest + 3e-4:
                        break
                    best, highest = tried, own
    return best


if __name__ == "__main__":
    sweeps, *degree = list(map(int, sys.argv[3:])) or [3]
    folds, genes = held_out_models(*sys.argv[1:3], *degree)
    print(balance := tuned(folds, genes, sweeps))
    for row in accuracy(folds, genes, balance):
        print("{level}\t{sensitivity:.3f}\t{precision:.3f}\t{f1:.3f}".format_map(row))
