"""Which motifs occur in more sequences of one set than of another."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

import numpy as np
from numpy.typing import NDArray

from genoml_fast.errors import InputError
from genoml_fast.io.columns import Column, Columns, take_rows
from genoml_fast.io.regions import RegionsLike
from genoml_fast.motifs.exact_test import fold_enrichment, log_fisher_pvalue
from genoml_fast.motifs.formats import MotifsLike, as_motifs
from genoml_fast.motifs.matrices import matrix_rows
from genoml_fast.motifs.options import Options, ScoringKeywords
from genoml_fast.motifs.preparation import search_for
from genoml_fast.motifs.scanner import table_of
from genoml_fast.motifs.search import Search
from genoml_fast.sequences.collection import Sequences
from genoml_fast.sequences.shuffling import shuffle
from genoml_fast.sequences.source import SequencesLike, Source, read_sequences, resolve

if TYPE_CHECKING:
    import polars as pl


def enrichment(
    motifs: MotifsLike,
    sequences: SequencesLike,
    controls: SequencesLike | None = None,
    *,
    regions: RegionsLike | None = None,
    control_regions: RegionsLike | None = None,
    pvalue: float | None = None,
    random_state: int | np.random.Generator | None = 0,
    **options: Unpack[ScoringKeywords],
) -> pl.DataFrame:
    """Test each motif for having a hit in a larger share of the sequences than of the controls.

    Without controls, each sequence's dinucleotide shuffle is used. A longer sequence holds more
    chance hits, so both sets are first cut, about their centres, to the same spread of lengths.
    `control_regions` are cut from `controls`, or without those from `sequences`.
    `pvalue` and the options define a hit, as for `scan`.

    Returns a row per motif, most significant first: motif, motif_name, with_hit, total,
    controls_with_hit, controls_total, fold, pvalue (Fisher's exact test, one-sided) and qvalue.
    """
    checked = Options.of(pvalue, options, ScoringKeywords)
    sets = read_sets(sequences, regions, controls, control_regions)
    search, columns = enrichment_columns(motifs, checked, *sets, random_state)
    return table_of(search, [columns])


def read_sets(
    sequences: SequencesLike,
    regions: RegionsLike | None,
    controls: SequencesLike | None,
    control_regions: RegionsLike | None,
) -> tuple[Sequences, Sequences | None]:
    if controls is None and control_regions is not None:
        if regions is None:
            raise InputError("control regions of the same genome need regions to compare them with")
        controls = sequences = resolve(sequences)
    primary = read_sequences(sequences, regions)
    return primary, None if controls is None else read_sequences(controls, control_regions)


def enrichment_columns(
    motifs: MotifsLike,
    options: Options,
    primary: Sequences,
    control: Sequences | None,
    random_state: int | np.random.Generator | None,
) -> tuple[Search, Columns]:
    from scipy.stats import false_discovery_control

    listed = as_motifs(motifs)
    if control is None:
        control = shuffle(
            primary,
            alphabet=listed[0].alphabet,
            mask_lowercase=options.mask_lowercase,
            random_state=random_state,
            n_jobs=options.n_jobs,
        )
    if not len(primary) or not len(control):
        raise InputError("enrichment needs at least one sequence and one control")
    primary, control = cut_to_match(primary, control), cut_to_match(control, primary)

    search = search_for(listed, options, [Source(primary), Source(control)])
    found, found_in_controls = _count_with_hit(search, primary), _count_with_hit(search, control)
    size, control_size = len(primary), len(control)
    pairs = zip(found.tolist(), found_in_controls.tolist(), strict=True)
    log_pvalues = [log_fisher_pvalue(own, size, others, control_size) for own, others in pairs]
    pvalues, order = np.exp(log_pvalues), np.argsort(log_pvalues, kind="stable")
    folds = fold_enrichment(found, size, found_in_controls, control_size)

    indexes = np.arange(len(listed), dtype=np.uint32)
    columns = {
        "motif": Column(indexes, search.ids),
        "motif_name": Column(indexes, search.names),
        "with_hit": Column(found),
        "total": Column(np.full(len(listed), size)),
        "controls_with_hit": Column(found_in_controls),
        "controls_total": Column(np.full(len(listed), control_size)),
        "fold": Column(folds),
        "pvalue": Column(pvalues),
        "qvalue": Column(false_discovery_control(pvalues)),
    }
    return search, take_rows(columns, order)


def cut_to_match(sequences: Sequences, others: Sequences) -> Sequences:
    """Cuts each sequence to the length at its own rank among the others, if that is shorter."""
    lengths = sequences.lengths
    ranks = lengths.argsort(kind="stable").argsort()
    matched = np.sort(others.lengths)[(2 * ranks + 1) * len(others) // (2 * len(sequences))]
    kept = np.minimum(lengths, matched)
    return sequences.cut((lengths - kept) // 2, kept)


def _count_with_hit(search: Search, sequences: Sequences) -> NDArray[np.int64]:
    found = np.zeros(len(search.motifs), np.int64)
    for rows in matrix_rows(search, Source(sequences), "count"):
        found += np.count_nonzero(rows.values, axis=0)
    return found
