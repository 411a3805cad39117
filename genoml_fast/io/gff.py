"""GFF3 and GTF: their rows, their escapes, and the parts of genes as regions."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from genoml_fast.errors import quoted
from genoml_fast.io.files import FilePath, format_error, name_of
from genoml_fast.io.regions import Regions
from genoml_fast.io.rows import (
    MOST_TITLE_LINES,
    is_remark,
    may_be_heading,
    parse_interval,
    read_rows,
)

HEADER = "##gff-version 3\n"
PROMOTER_REACH = 2000

_RESERVED = re.compile(r"[\x00-\x1f\x7f%;=&,]")
_SEQID_RESERVED = re.compile(r"[^a-zA-Z0-9.:^*$@!+_?|-]")
_Stretch = tuple[str, int, int, bool]


class Feature(NamedTuple):
    line: int
    chrom: str
    kind: str  # in lower case
    start: int
    end: int
    score: str
    strand: str
    phase: str
    attributes: str


def read_features(path: FilePath) -> Iterator[Feature]:
    has_begun = False
    for number, fields in read_rows(path):
        if fields[0].startswith("##FASTA"):
            break
        if fields[0].startswith(">"):
            raise format_error(
                path, "expected GFF3 or GTF, but found FASTA; are the files swapped?"
            )
        is_title = (
            not has_begun and number <= MOST_TITLE_LINES and may_be_heading(fields, slice(3, 5))
        )
        if is_remark(fields) or is_title:
            continue
        try:
            if len(fields) < 7 or fields[6] not in ("+", "-", ".", "?"):
                raise ValueError(
                    f"expected the columns of GFF, but found {quoted(' '.join(fields))}"
                )
            chrom, first, last = parse_interval([fields[0], *fields[3:5]])
        except ValueError as error:
            raise format_error(path, str(error), number) from None
        has_begun, kind, (score, strand) = True, fields[2].lower(), fields[5:7]
        phase, attributes = "".join(fields[7:8]), " ".join(fields[8:]).strip()
        yield Feature(
            number, unquote(chrom), kind, first - 1, last, score, strand, phase, attributes
        )


def escape_seqid(text: str) -> str:
    return _SEQID_RESERVED.sub(_percent_encoded, text)


def escape_value(text: str) -> str:
    return _RESERVED.sub(_percent_encoded, text)


def _percent_encoded(found: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in found[0].encode())


def read_gene_sets(path: FilePath) -> dict[str, Regions]:
    """TSS, TSS2kb, exon, gene and TES. Starts and ends are the transcripts', or else the genes'."""
    found: dict[str, set[_Stretch]] = {"gene": set(), "transcript": set(), "exon": set()}
    for _, chrom, kind, start, end, _, strand, _, _ in read_features(path):
        if kind.endswith(("gene", "rna", "transcript")):
            kind = "gene" if kind.endswith("gene") else "transcript"
        if kind in found:
            found[kind].add((chrom, start, end, strand == "-"))
    genes, transcripts = found["gene"] or found["transcript"], found["transcript"] or found["gene"]
    if not genes:
        raise format_error(path, "expected GFF3 or GTF with genes or transcripts, but found none")

    def ends(is_start: bool, reach: int = 0) -> set[_Stretch]:
        points = (
            (c, start if minus != is_start else end - 1, minus)
            for c, start, end, minus in transcripts
        )
        return {(chrom, max(0, at - reach), at + reach + 1, minus) for chrom, at, minus in points}

    sets = {"TSS": ends(True), "TSS2kb": ends(True, PROMOTER_REACH), "exon": found["exon"]}
    sets |= {"gene": genes, "TES": ends(False)}
    return {name: _as_regions(own, name_of(path)) for name, own in sets.items() if own}


def _as_regions(features: set[_Stretch], origin: str) -> Regions:
    chroms, starts, ends, minus = zip(*sorted(features), strict=True)
    return Regions(
        list(chroms), np.array(starts), np.array(ends), ["."] * len(chroms), np.array(minus), origin
    )
