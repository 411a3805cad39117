"""Protein-coding transcripts from GFF3 or GTF."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import unquote

from genoml_fast.errors import InputError
from genoml_fast.genes.structure import Gene, Span, gaps_between, merged
from genoml_fast.io.files import FilePath, format_error
from genoml_fast.io.gff import read_features

GenesLike = FilePath | Iterable[Gene]

_GFF3_PAIR = re.compile(r"(?:^|;)\s*(ID|Parent)=([^;]*)", re.IGNORECASE)
_GTF_PAIR = re.compile(r'(?:^|;)\s*(gene_id|transcript_id)\s+"*([^";]*)', re.IGNORECASE)
_UTR = re.compile(r"((five|three)_prime_|[35]'?[-_]?)?utr")


@dataclass
class _Parts:
    locus: str
    places: set[tuple[str, str]] = field(default_factory=set)  # chromosomes and strands
    cds: dict[Span, str] = field(default_factory=dict)  # with their phases
    stop: list[Span] = field(default_factory=list)
    exons: list[Span] = field(default_factory=list)


def read_genes(path: FilePath) -> list[Gene]:
    """Each transcript that has a CDS. A `stop_codon` feature is counted as part of that.

    One whose pieces disagree on their strand or chromosome has the strand "?".
    """
    transcripts: dict[tuple[str, str], _Parts] = {}
    parents = dict[str, str]()
    for feature in read_features(path):
        tags = {
            key.lower(): value.strip()
            for key, value in _GTF_PAIR.findall(feature.attributes)
            or _GFF3_PAIR.findall(feature.attributes)
        }
        kind = "exon" if _UTR.fullmatch(feature.kind) else feature.kind
        if kind not in ("cds", "exon", "stop_codon"):
            parents[unquote(tags.get("id", ""))] = unquote(tags.get("parent", ""))
            continue
        owners = (
            tags.get("transcript_id")
            or tags.get("parent")
            or tags.get("id")
            or tags.get("gene_id")
            or feature.attributes
        )
        if owners in ("", "."):
            raise format_error(
                path, f"this {kind} has no Parent, ID or transcript_id", feature.line
            )
        for name in map(unquote, owners.split(",")):
            # UCSC gives one name to the copies of a transcript on several chromosomes.
            parts = transcripts.setdefault((name, feature.chrom), _Parts(tags.get("gene_id", "")))
            parts.places.add((feature.chrom, feature.strand))
            span = feature.start, feature.end
            if kind == "cds":
                parts.cds[span] = feature.phase
            else:
                (parts.exons if kind == "exon" else parts.stop).append(span)
    return [
        _gene(name, parts, parents.get(name, ""))
        for (name, _), parts in transcripts.items()
        if parts.cds
    ]


def _gene(name: str, parts: _Parts, parent: str) -> Gene:
    chrom, strand = min(parts.places)
    pieces = sorted(parts.cds)
    is_sound = len(parts.places) == 1 and all(start <= end for start, end in gaps_between(pieces))
    phase = parts.cds[pieces[-1 if strand == "-" else 0]]
    return Gene(
        name,
        chrom,
        strand if is_sound and strand in "+-" else "?",
        merged([*pieces, *parts.stop]),
        tuple(parts.exons),
        int(phase) if phase in ("1", "2") else 0,
        locus=parts.locus or parent or name,
    )


def as_genes(genes: GenesLike) -> list[Gene]:
    if isinstance(genes, str | os.PathLike):
        return read_genes(genes)
    listed = list(genes) if isinstance(genes, Iterable) else [genes]
    if others := [own for own in listed if not isinstance(own, Gene)]:
        raise InputError(
            f"expected a GFF3 or GTF file, or a list of Gene, not {type(others[0]).__name__}"
        )
    return listed


def by_locus(genes: Iterable[Gene]) -> list[list[Gene]]:
    loci = defaultdict(list)
    for gene in genes:
        loci[gene.chrom, gene.locus or gene.name].append(gene)
    return list(loci.values())
