"""The variants of a VCF file, one per alternative allele."""

import re
from typing import NamedTuple

from genoml_fast.errors import quoted, warn
from genoml_fast.io.files import FilePath, check_path, format_error, name_of
from genoml_fast.io.rows import parse_coordinate, read_rows

_BASES = re.compile("[ACGTN]+")
# VCF 4.4, sections 1.6.1 and 5.4: none, an overlapping deletion, symbolic alleles and breakends.
_NO_SEQUENCE = re.compile(r"[.*]|.*[<\[\]].*|\.[A-Z]+|[A-Z]+\.")
_COLUMNS = ["CHROM", "POS", "ID", "REF", "ALT"]


class Variant(NamedTuple):
    chrom: str
    start: int  # of `ref`, 0-based
    id: str
    ref: str
    alt: str
    line: int


def read_vcf(path: FilePath) -> list[Variant]:
    check_path(path, "a VCF file")
    variants: list[Variant] = []
    width = skipped = 0
    for number, fields in read_rows(path):
        if [field.upper().lstrip("#") for field in fields[:5]] == _COLUMNS:
            width = min(len(fields), 8)
        elif fields[0].startswith(">"):
            raise format_error(path, "expected VCF, but found FASTA; are the files swapped?")
        elif not fields[0].startswith("#"):
            try:
                if len(fields) < (width := width or min(max(len(fields), 5), 8)):
                    found = quoted(" ".join(fields))
                    raise ValueError(f"expected {width} columns of VCF, but found {found}")
                alleles = _alleles(fields, number)
            except ValueError as error:
                raise format_error(path, str(error), number) from None
            variants += filter(None, alleles)
            skipped += alleles.count(None)
    if not width:
        raise format_error(path, "expected VCF, but found neither its header nor a variant")
    if skipped:
        warn(
            f"{name_of(path)}: skipped {skipped} alleles that give no sequence, such as <DEL> or *"
        )
    return variants


def _alleles(fields: list[str], line: int) -> list[Variant | None]:
    position, ref = parse_coordinate(fields[1]), fields[3].upper()
    alleles: list[Variant | None] = []
    for alt in fields[4].upper().split(","):
        if _BASES.fullmatch(ref) and _BASES.fullmatch(alt) and position > 0:
            alleles.append(Variant(fields[0], position - 1, fields[2], ref, alt, line))
        elif _NO_SEQUENCE.fullmatch(alt):
            alleles.append(None)
        else:
            found = f"{position}, {quoted(ref)} and {quoted(alt)}"
            raise ValueError(f"expected POS from 1, and REF and ALT as bases, but found {found}")
    return alleles
