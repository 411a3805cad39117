"""The sites that variants create, destroy or change."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Unpack

import numpy as np

from genoml_fast import _native
from genoml_fast.errors import InputError
from genoml_fast.io.columns import Column, Columns, Labels
from genoml_fast.io.files import FilePath
from genoml_fast.motifs.formats import MotifsLike, as_motifs
from genoml_fast.motifs.hits import STRANDS
from genoml_fast.motifs.options import Options, ScoringKeywords
from genoml_fast.motifs.preparation import single_use
from genoml_fast.motifs.scanner import table_of
from genoml_fast.motifs.search import Search
from genoml_fast.sequences.alleles import Alleles, describe_variants, read_alleles
from genoml_fast.sequences.source import SequencesLike, resolve

if TYPE_CHECKING:
    import polars as pl

_CHANGES = Labels(["loss", "gain", "kept"])
_SCORES_AT_ONCE = 1 << 23


def variant_effects(
    motifs: MotifsLike,
    genome: SequencesLike,
    vcf: FilePath,
    *,
    pvalue: float | None = None,
    skip_mismatches: bool = False,
    **options: Unpack[ScoringKeywords],
) -> pl.DataFrame:
    """Compare each motif's best window over a variant between its two alleles.

    A variant whose REF is not in the genome is an error, unless `skip_mismatches` is set.
    `pvalue` and the options define a hit, as for `scan`.

    Returns a row per alternative allele and motif for which either allele has a hit: chrom, start,
    end, id, ref, alt, motif, motif_name, offset and strand (of the better allele's site), change
    ("gain", "loss" or "kept"), effect (alt_score minus ref_score), ref_score, alt_score,
    ref_pvalue and alt_pvalue.
    """
    checked = Options.of(pvalue, options, ScoringKeywords)
    return table_of(*variant_columns(motifs, checked, genome, vcf, skip_mismatches))


def variant_columns(
    motifs: MotifsLike,
    options: Options,
    genome: SequencesLike,
    vcf: FilePath,
    skip_mismatches: bool,
) -> tuple[Search, Iterator[Columns]]:
    listed, genome = as_motifs(motifs), resolve(genome)
    if listed[0].alphabet == "protein":
        raise InputError("variants are scored with DNA or RNA motifs, not protein ones")
    if options.estimates_background:
        with single_use(listed, options, genome, None) as (search, _):
            pass
    else:
        search = Search(listed, options)
    search.warn_of_unreachable()
    batches = read_alleles(
        vcf,
        genome,
        flank=search.max_width - 1,
        batch_size=min(1 << 16, max(1, _SCORES_AT_ONCE // len(listed) // 2)),
        skip_mismatches=skip_mismatches,
    )
    return search, (_effects(search, alleles) for alleles in batches)


def _effects(search: Search, alleles: Alleles) -> Columns:
    best = search.best(alleles.sequences, alleles.spans)
    # Scores are single precision, so the thresholds are rounded alike.
    is_hit = best >= search.library.thresholds().astype(np.float32)
    rows, motifs = np.divmod(np.flatnonzero(is_hit[::2] | is_hit[1::2]), len(search.motifs))
    ref, alt = (best[2 * rows + allele, motifs].astype(float) for allele in (0, 1))
    changes = is_hit[2 * rows, motifs] + 2 * is_hit[2 * rows + 1, motifs] - 1
    pvalues = search.library.pvalues(np.r_[motifs, motifs], np.r_[ref, alt], search.threads)

    rows, motifs = rows.astype(np.uint32), motifs.astype(np.uint32)
    described = describe_variants(alleles.variants, rows)

    better = 2 * rows + ((alt > ref) | np.isnan(ref))
    offsets, minus = search.best_scorer(search.both_strands).locate(
        _native.Text(alleles.sequences.letters), alleles.spans, better, motifs, search.threads
    )
    offsets += np.asarray(alleles.sequences.starts)[better] - described["start"].values

    return described | {
        "motif": Column(motifs, search.ids),
        "motif_name": Column(motifs, search.names),
        "offset": Column(offsets),
        "strand": Column(minus, STRANDS),
        "change": Column(changes.astype(np.uint32), _CHANGES),
        "effect": Column(alt - ref),
        "ref_score": Column(ref),
        "alt_score": Column(alt),
        "ref_pvalue": Column(pvalues[: len(rows)]),
        "alt_pvalue": Column(pvalues[len(rows) :]),
    }
