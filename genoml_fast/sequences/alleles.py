"""The one step from variants to the sequences of their two alleles."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genoml_fast.errors import InputError, quoted, warn
from genoml_fast.io.columns import Column, Columns, Labels
from genoml_fast.io.files import FilePath, name_of
from genoml_fast.io.vcf import Variant, read_vcf
from genoml_fast.sequences.collection import Sequences
from genoml_fast.sequences.genome import Genome, open_genome
from genoml_fast.sequences.source import SequencesLike, resolve

# How far an indel is followed through a repeat, in which it could have been written anywhere.
_REPEAT_REACH = 100


class Alleles(NamedTuple):
    variants: list[Variant]
    sequences: Sequences  # for each variant, the reference and then the alternative, with flanks
    spans: NDArray[np.int64]  # for each sequence, the offsets between which it differs


def read_alleles(
    vcf: FilePath,
    genome: SequencesLike,
    flank: int,
    batch_size: int,
    *,
    skip_mismatches: bool = False,
) -> Iterator[Alleles]:
    """At least one batch of alleles, with `flank` letters beside the span where there are any."""
    variants = read_vcf(vcf)
    problems: list[str] = []
    with open_genome(resolve(genome), {variant.chrom for variant in variants}) as opened:
        if variants and not any(variant.chrom in opened.lengths for variant in variants):
            raise InputError(f"{name_of(vcf)}: {opened.lacks(variants[0].chrom)}")
        for begin in range(0, max(1, len(variants)), batch_size):
            letters: list[bytes] = []
            starts: list[int] = []
            kept, spans = [], []
            for variant in variants[begin : begin + batch_size]:
                try:
                    start, ref, alt = _haplotypes(variant, opened, flank)
                except LookupError as problem:
                    problems.append(f"{name_of(vcf)}, line {variant.line}: {problem}")
                    if skip_mismatches:
                        continue
                    hint = "another assembly? To go on, use --skip-mismatches or skip_mismatches"
                    raise InputError(f"{problems[0]} ({hint})") from None
                kept.append(variant)
                letters += ref, alt
                starts += start, start
                spans += _differing_spans(ref.upper(), alt.upper(), variant, variant.start - start)
            sequences = Sequences(letters, [variant.chrom for variant in kept for _ in "ra"])
            sequences.origin, sequences.starts = opened.name, np.array(starts, np.int64)
            yield Alleles(kept, sequences, np.array(spans, np.int64))
    if problems:
        counted = f"{len(problems)} of {len(variants)} variants"
        warn(f"skipped {counted} that do not match the genome; the first: {problems[0]}")


def describe_variants(variants: list[Variant], rows: NDArray[np.uint32]) -> Columns:
    """chrom, start, end, id, ref and alt, for each of `rows`."""
    starts = np.array([variant.start for variant in variants], np.int64)
    lengths = np.array([len(variant.ref) for variant in variants], np.int64)

    def text(field: str) -> Column:
        return Column(rows, Labels([getattr(variant, field) for variant in variants]))

    return {
        "chrom": text("chrom"),
        "start": Column(starts[rows]),
        "end": Column((starts + lengths)[rows]),
        **{field: text(field) for field in ("id", "ref", "alt")},
    }


def _haplotypes(variant: Variant, genome: Genome, flank: int) -> tuple[int, bytes, bytes]:
    """Where the two sequences begin, and their letters. Raises LookupError if REF is not there."""
    chrom, position, _, ref, alt, _ = variant
    if chrom not in genome.lengths:
        raise LookupError(genome.lacks(chrom))
    if position + len(ref) > genome.lengths[chrom]:
        raise LookupError(f"the variant runs past the end of {chrom} ({genome.lengths[chrom]})")
    flank += _REPEAT_REACH if len(ref) != len(alt) else 0
    start = max(0, position - flank)
    letters = genome.fetch(chrom, start, min(genome.lengths[chrom], position + len(ref) + flank))
    begin, end = position - start, position - start + len(ref)
    found = letters[begin:end]
    if found.upper().replace(b"U", b"T") != ref.encode():
        shown = quoted(found.decode("latin-1"))
        raise LookupError(f"REF is {quoted(ref)}, but {genome.name} has {shown} there")
    # A masked stretch stays masked in the other allele.
    replacement = alt.lower() if found.islower() else alt
    return start, letters, letters[:begin] + replacement.encode() + letters[end:]


def _differing_spans(ref: bytes, alt: bytes, variant: Variant, at: int) -> list[tuple[int, int]]:
    """Where each sequence differs from the other, however the VCF aligned an indel."""
    if len(variant.ref) == len(variant.alt) == 1:
        return [(at, at + 1)] * 2
    shorter = min(len(ref), len(alt))
    prefix, suffix = _shared_prefix(ref, alt), _shared_prefix(ref[::-1], alt[::-1])
    begin, after = min(prefix, shorter - suffix), min(suffix, shorter - prefix)
    return [(begin, len(ref) - after), (begin, len(alt) - after)]


def _shared_prefix(first: bytes, second: bytes) -> int:
    size = min(len(first), len(second))
    difference = int.from_bytes(first[:size]) ^ int.from_bytes(second[:size])
    return size - (difference.bit_length() + 7) // 8
