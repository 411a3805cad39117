"""Which motifs occur in more sequences of one set than of another."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Unpack

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.errors import InputError, UnreachableThresholdWarning
from genoml_fast.io.columns import Column, Columns, take_rows
from genoml_fast.io.regions import RegionsLike
from genoml_fast.motifs.comparison import KnownRuns, read_sets
from genoml_fast.motifs.exact_test import fold_enrichment, log_fisher_pvalue
from genoml_fast.motifs.formats import MotifsLike, as_motifs
from genoml_fast.motifs.matrices import matrix_rows
from genoml_fast.motifs.options import Options, ScoringKeywords
from genoml_fast.motifs.preparation import search_for
from genoml_fast.motifs.scanner import table_of
from genoml_fast.motifs.search import Search
from genoml_fast.sequences.alphabet import encoding_of
from genoml_fast.sequences.collection import Sequences
from genoml_fast.sequences.shuffling import shuffle
from genoml_fast.sequences.source import SequencesLike, Source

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
    chance hits, so both sets are first cut, about their centres, to the same spread of windows
    without an unknown letter. A sequence that has no such window is not counted.
    `control_regions` are cut from `controls`, or without those from `sequences`.
    `pvalue` and the options define a hit, as for `scan`.

    Returns a row per motif, most significant first: motif, motif_name, with_hit, total,
    controls_with_hit, controls_total, fold, pvalue (Fisher's exact test, one-sided) and qvalue.
    """
    checked = Options.of(pvalue, options, ScoringKeywords)
    sets = read_sets(sequences, regions, controls, control_regions)
    search, columns = enrichment_columns(motifs, checked, *sets, random_state)
    return table_of(search, [columns])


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
    alphabet = listed[0].alphabet
    encoding = encoding_of(alphabet, options.mask_lowercase)
    for given in (primary, control):
        with given.checking(alphabet):  # while a foreign letter still has its name and place
            _native.count_letters(_native.Text(given.letters), encoding)
    own, controls = KnownRuns(primary, encoding), KnownRuns(control, encoding)

    matched = own.cut_to_match(controls, 1), controls.cut_to_match(own, 1)
    search = search_for(listed, options, [Source(part) for part in matched])
    search.warn_of_unreachable()  # once, and not again for each width and set
    with warnings.catch_warnings(action="ignore", category=UnreachableThresholdWarning):
        counts = _matched_counts(search, own, controls)
    found, sizes, found_in_controls, control_sizes = counts
    log_pvalues = [log_fisher_pvalue(*of_motif) for of_motif in counts.T.tolist()]
    pvalues, order = np.exp(log_pvalues), np.argsort(log_pvalues, kind="stable")
    folds = fold_enrichment(found, sizes.clip(1), found_in_controls, control_sizes.clip(1))

    indexes = np.arange(len(listed), dtype=np.uint32)
    columns = {
        "motif": Column(indexes, search.ids),
        "motif_name": Column(indexes, search.names),
        "with_hit": Column(found),
        "total": Column(sizes),
        "controls_with_hit": Column(found_in_controls),
        "controls_total": Column(control_sizes),
        "fold": Column(folds),
        "pvalue": Column(pvalues),
        "qvalue": Column(false_discovery_control(pvalues)),
    }
    return search, take_rows(columns, order)


def _matched_counts(search: Search, own: KnownRuns, controls: KnownRuns) -> NDArray[np.int64]:
    """Rows of with_hit, total, controls_with_hit and controls_total, with a column per motif."""
    widths = np.array([motif.width for motif in search.motifs])
    if own.is_unbroken(search.max_width) and controls.is_unbroken(search.max_width):
        widths[:] = 1  # every width then gives the same cut, so one scan serves
    counts = np.zeros((4, len(widths)), np.int64)
    for width in np.unique(widths).tolist():
        chosen = np.flatnonzero(widths == width)
        parts = own.cut_to_match(controls, width), controls.cut_to_match(own, width)
        if len(parts[0]):
            narrowed = _narrowed(search, chosen, int(sum(part.lengths.sum() for part in parts)))
            counts[::2, chosen] = [_count_with_hit(narrowed, part) for part in parts]
            counts[1::2, chosen] = [[len(part)] for part in parts]
    return counts


def _narrowed(search: Search, chosen: NDArray[np.intp], letters: int) -> Search:
    if len(chosen) == len(search.motifs):
        return search
    return Search([search.motifs[index] for index in chosen], search.options, letters)


def _count_with_hit(search: Search, sequences: Sequences) -> NDArray[np.int64]:
    found = np.zeros(len(search.motifs), np.int64)
    for rows in matrix_rows(search, Source(sequences), "count"):
        found += np.count_nonzero(rows.values, axis=0)
    return found
