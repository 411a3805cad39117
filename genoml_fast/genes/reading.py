"""Protein-coding transcripts from GFF3 or GTF."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import unquote

from genoml_fast.errors import InputError
from genoml_fast.genes.structure import Gene, Span, gaps_between, merged
from genoml_fast.io.files import FilePath, format_error
from genoml_fast.io.gff import read_features
from genoml_fast.io.rows import is_number

GenesLike = FilePath | Iterable[Gene]

_GFF3_PAIR = re.compile(r"(?:^|;)\s*(ID|Parent|partial|pseudo)=([^;]*)", re.IGNORECASE)
_GTF_PAIR = re.compile(r'(?:^|;)\s*(gene_id|transcript_id|pseudo)\s+"*([^";]*)', re.IGNORECASE)
_OWNERS = ("transcript_id", "parent", "id", "gene_id")
_UTR = re.compile(r"((five|three)_prime_|[35]'?[-_]?)?utr")


@dataclass
class _Parts:
    name: str
    chrom: str
    locus: str = ""
    partial: str = ""
    score: float | None = None
    is_pseudo: bool = False
    strands: set[str] = field(default_factory=set)
    cds: dict[Span, str] = field(default_factory=dict)  # with their phases
    stop: list[Span] = field(default_factory=list)
    exons: list[Span] = field(default_factory=list)

    def gene(self) -> Gene:
        pieces, strand = sorted(self.cds), min(self.strands)
        is_sound = len(self.strands) == 1 and all(a <= b for a, b in gaps_between(pieces))
        phase = self.cds[pieces[-1 if strand == "-" else 0]]
        return Gene(
            self.name,
            self.chrom,
            strand if is_sound and strand in "+-" else "?",
            merged([*pieces, *self.stop]),
            tuple(self.exons),
            int(phase) if phase in ("1", "2") else 0,
            self.locus or self.name,
            self.score,
            has_start="5" not in self.partial,
            has_stop="3" not in self.partial,
        )


def read_genes(path: FilePath) -> list[Gene]:
    """Each transcript that has a CDS, but for pseudogenes. A `stop_codon` is part of the CDS.

    One whose pieces overlap or disagree on their strand has the strand "?".
    """
    # A name may recur on another chromosome, as in UCSC's files, or be defined again, as in files
    # that were joined.
    transcripts: dict[tuple[str, str, int], _Parts] = {}
    definitions = Counter[tuple[str, str]]()

    def parts_of(name: str, chrom: str) -> _Parts:
        key = name, chrom, max(1, definitions[name, chrom])
        return transcripts.setdefault(key, _Parts(name, chrom))

    for feature in read_features(path):
        pairs = _GTF_PAIR.findall(feature.attributes) or _GFF3_PAIR.findall(feature.attributes)
        tags, chrom = {key.lower(): value.strip() for key, value in pairs}, feature.chrom
        kind = "exon" if _UTR.fullmatch(feature.kind) else feature.kind
        if kind not in ("cds", "exon", "stop_codon"):
            if name := unquote(tags.get("id", "")):
                definitions[name, chrom] += 1
                parts, parent = parts_of(name, chrom), unquote(tags.get("parent", ""))
                copy = definitions[parent, chrom]
                parts.locus, parts.partial = (
                    f"{parent}_{copy}" if copy > 1 else parent,
                    tags.get("partial", ""),
                )
                parts.score = float(feature.score) if is_number(feature.score) else None
            continue
        owners = next(filter(None, map(tags.get, _OWNERS)), feature.attributes)
        if owners in ("", "."):
            raise format_error(
                path, f"this {kind} has no Parent, ID or transcript_id", feature.line
            )
        for name in map(unquote, owners.split(",")):
            parts, span = parts_of(name, chrom), (feature.start, feature.end)
            parts.locus = parts.locus or tags.get("gene_id", "")
            parts.is_pseudo |= tags.get("pseudo") == "true"
            parts.strands.add(feature.strand)
            if kind == "cds":
                parts.cds[span] = feature.phase
            else:
                (parts.exons if kind == "exon" else parts.stop).append(span)
    return [parts.gene() for parts in transcripts.values() if parts.cds and not parts.is_pseudo]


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
    """Transcripts that name no gene belong to one if they share a piece of CDS."""
    loci, owners = defaultdict(list), dict[tuple[str, str, Span], str]()
    for gene in genes:
        locus = gene.locus or gene.name
        if locus == gene.name:
            pieces = [(gene.chrom, gene.strand, span) for span in gene.cds]
            locus = next(filter(None, map(owners.get, pieces)), locus)
            owners |= dict.fromkeys(pieces, locus)
        loci[gene.chrom, locus].append(gene)
    return list(loci.values())
