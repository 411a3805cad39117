"""Genes as GFF3, as proteins and as a table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from genoml_fast.errors import InputError, quoted
from genoml_fast.genes.reading import GenesLike, as_genes, by_locus
from genoml_fast.genes.structure import Gene, Span
from genoml_fast.io.columns import Column, text_column, to_frame
from genoml_fast.io.files import FilePath, open_output
from genoml_fast.io.gff import HEADER, escape_seqid, escape_value

if TYPE_CHECKING:
    import polars as pl

_LINE_WIDTH = 60


def write_gff(genes: GenesLike, path: FilePath) -> None:
    """GFF3 with gene, mRNA, exon, CDS and UTR features. The CDS includes the stop codon."""
    loci = by_locus(_distinct(as_genes(genes)))
    with open_output(path) as file:
        file.write(HEADER.encode())
        file.writelines(map(gff_record, loci))


def write_proteins(genes: GenesLike, path: FilePath) -> None:
    """FASTA of predicted genes' proteins, under their transcripts' names."""
    listed = _distinct(as_genes(genes))
    with open_output(path) as file:
        file.writelines(map(protein_record, listed))


def gene_table(genes: GenesLike) -> pl.DataFrame:
    """name, chrom, start, end, strand, exons, coding_length, score, complete and protein."""
    listed = as_genes(genes)
    columns = {
        name: text_column([getattr(gene, name) for gene in listed])
        for name in ("name", "chrom", "strand", "protein")
    }
    columns |= {
        name: Column(np.array([getattr(gene, name) for gene in listed], np.int64))
        for name in ("start", "end", "coding_length")
    }
    columns["exons"] = Column(np.array([len(gene.exons) for gene in listed], np.int64))
    columns["score"] = Column(np.array([gene.score for gene in listed], float))
    columns["complete"] = Column(
        np.array([gene.has_start and gene.has_stop for gene in listed], np.int64)
    )
    order = [
        "name",
        "chrom",
        "start",
        "end",
        "strand",
        "exons",
        "coding_length",
        "score",
        "complete",
        "protein",
    ]
    return to_frame({name: columns[name] for name in order})


def _distinct(genes: list[Gene]) -> list[Gene]:
    """Each prediction numbers its genes from 1, and a file's IDs must differ."""
    seen, renamed = Counter[str](), []
    for gene in genes:
        seen[gene.name] += 1
        suffix = f"_{seen[gene.name]}" * (seen[gene.name] > 1)
        renamed.append(
            replace(gene, name=gene.name + suffix, locus=gene.locus and gene.locus + suffix)
        )
    return renamed


def protein_record(gene: Gene) -> bytes:
    if not gene.protein:
        raise InputError(f"{quoted(gene.name)} has no protein, as it was not predicted")
    lines = (gene.protein[at : at + _LINE_WIDTH] for at in range(0, len(gene.protein), _LINE_WIDTH))
    title = " ".join(f"{gene.name} {gene.chrom}:{gene.start + 1}-{gene.end}({gene.strand})".split())
    return "\n".join([f">{title}", *lines, ""]).encode()


def gff_record(transcripts: list[Gene]) -> bytes:
    """Of one locus."""
    first = transcripts[0]
    has_own_name = first.locus and all(gene.name != first.locus for gene in transcripts)
    locus = escape_value(first.locus if has_own_name else f"{first.name}.gene")
    span = min(gene.start for gene in transcripts), max(gene.end for gene in transcripts)
    lines = [_line(first, "gene", span, f"ID={locus}", has_score=True)]
    for gene in transcripts:
        lines += _transcript_lines(gene, locus)
    return "".join([*lines, "###\n"]).encode()


def _transcript_lines(gene: Gene, locus: str) -> Iterator[str]:
    name = escape_value(gene.name)
    lacks = [end for end, has in (("5'", gene.has_start), ("3'", gene.has_stop)) if not has]
    note = f";partial={','.join(lacks)}" if lacks else ""
    note += ";spans_gap=true" * gene.spans_gap
    yield _line(
        gene, "mRNA", (gene.start, gene.end), f"ID={name};Parent={locus}{note}", has_score=True
    )
    for kind, spans in zip(
        ("exon", "five_prime_UTR", "three_prime_UTR"), (gene.exons, *gene.utrs), strict=True
    ):
        yield from (_line(gene, kind, span, f"Parent={name}") for span in spans)
    for span, phase in sorted(_with_phases(gene)):
        yield _line(gene, "CDS", span, f"ID={name}.cds;Parent={name}", phase=str(phase))


def _with_phases(gene: Gene) -> Iterable[tuple[Span, int]]:
    phase = gene.phase
    for start, end in gene.cds[:: -1 if gene.strand == "-" else 1]:
        yield (start, end), phase
        phase = (phase - (end - start)) % 3


def _line(
    gene: Gene, kind: str, span: Span, attributes: str, has_score: bool = False, phase: str = "."
) -> str:
    score = f"{gene.score:.1f}" if has_score and gene.score is not None else "."
    place = f"{escape_seqid(gene.chrom)}\tgenoml-fast\t{kind}\t{span[0] + 1}\t{span[1]}"
    return f"{place}\t{score}\t{gene.strand}\t{phase}\t{attributes}\n"
