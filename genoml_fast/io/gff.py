"""The parts of genes in a GFF3 or GTF file, as regions."""

import numpy as np

from genoml_fast.errors import quoted
from genoml_fast.io.files import FilePath, format_error, name_of
from genoml_fast.io.regions import Regions
from genoml_fast.io.rows import MOST_TITLE_LINES, may_be_heading, parse_interval, read_rows

PROMOTER_REACH = 2000

_Feature = tuple[str, int, int, bool]


def read_gene_sets(path: FilePath) -> dict[str, Regions]:
    """TSS, TSS2kb, exon, gene and TES. Starts and ends are the transcripts', or else the genes'."""
    found: dict[str, set[_Feature]] = {"gene": set(), "transcript": set(), "exon": set()}
    has_begun = False
    for number, fields in read_rows(path):
        if fields[0].startswith("##FASTA"):
            break
        is_title = (
            not has_begun and number <= MOST_TITLE_LINES and may_be_heading(fields, slice(3, 5))
        )
        if fields[0].startswith("#") or is_title:
            continue
        try:
            if len(fields) < 7 or fields[6] not in ("+", "-", ".", "?"):
                raise ValueError(
                    f"expected the columns of GFF, but found {quoted(' '.join(fields))}"
                )
            chrom, first, last = parse_interval([fields[0], *fields[3:5]])
        except ValueError as error:
            raise format_error(path, str(error), number) from None
        kind, has_begun = fields[2].lower(), True
        if kind.endswith(("gene", "rna", "transcript")):
            kind = "gene" if kind.endswith("gene") else "transcript"
        if kind in found:
            found[kind].add((chrom, first - 1, last, fields[6] == "-"))
    genes, transcripts = found["gene"] or found["transcript"], found["transcript"] or found["gene"]
    if not genes:
        raise format_error(path, "expected GFF3 or GTF with genes or transcripts, but found none")

    def ends(is_start: bool, reach: int = 0) -> set[_Feature]:
        points = (
            (c, start if minus != is_start else end - 1, minus)
            for c, start, end, minus in transcripts
        )
        return {(chrom, max(0, at - reach), at + reach + 1, minus) for chrom, at, minus in points}

    sets = {"TSS": ends(True), "TSS2kb": ends(True, PROMOTER_REACH), "exon": found["exon"]}
    sets |= {"gene": genes, "TES": ends(False)}
    return {name: _as_regions(own, name_of(path)) for name, own in sets.items() if own}


def _as_regions(features: set[_Feature], origin: str) -> Regions:
    chroms, starts, ends, minus = zip(*sorted(features), strict=True)
    return Regions(
        list(chroms), np.array(starts), np.array(ends), ["."] * len(chroms), np.array(minus), origin
    )
