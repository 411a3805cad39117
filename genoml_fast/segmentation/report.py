"""One HTML page on a model and its annotation."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from html import escape
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from genoml_fast.errors import InputError
from genoml_fast.io.columns import Columns
from genoml_fast.io.files import FilePath
from genoml_fast.io.html import heat_map, plain_table, write_html
from genoml_fast.io.regions import Regions, RegionsLike
from genoml_fast.segmentation import enrichment
from genoml_fast.segmentation.annotation import Annotation, jaccard
from genoml_fast.segmentation.model import StateModel, levels_of
from genoml_fast.segmentation.selection import Selection
from genoml_fast.segmentation.tracks import Tracks

MOST_SHOWN = 10  # samples, and pairs of them

_SECTIONS = {
    "Emissions": "Each mark's probability in a state; for signal and counts, its mean.",
    "Transitions": "The probability that a bin in the row's state is followed by the column's.",
    "Coverage": "The percentage of each sample's genome in each state.",
    "Overlap with features": "Fold enrichment. Each column has its own colour scale.",
    "Around the anchors": "Fold enrichment by distance in bp, along the anchor's strand.",
    "Changes between samples": (
        "The share of a row's state in the first sample that has the column's state in the second. "
        "The last column is the bases in a state in both, over those in either. Between replicates "
        "that measures how well a state recurs, which posterior probabilities do not."
    ),
    "Number of states": (
        "Fitted on four fifths of the genome. A higher held-out log-likelihood per bin and a lower "
        "BIC are better, though on large data both favour many states. The correlations say how "
        "well the largest model's states are matched."
    ),
    "Input": (
        "The tail is the chance that the background reaches the threshold, and called is the share "
        "of bins with the mark."
    ),
}


class Enrichments(NamedTuple):
    """By sample."""

    overlaps: dict[str, Columns]
    neighborhoods: dict[str, Columns]

    @staticmethod
    def of(
        annotation: Annotation, sets: Mapping[str, Regions], anchors: Regions | None
    ) -> Enrichments:
        samples = annotation.samples
        anchors = anchors or sets.get("TSS")
        return Enrichments(
            {own: enrichment.overlap_columns(annotation, sets, own) for own in samples if sets},
            {
                own: enrichment.neighborhood_columns(annotation, anchors, own)
                for own in samples
                if anchors
            },
        )


def write_report(
    path: FilePath,
    model: StateModel,
    annotation: Annotation,
    *,
    features: enrichment.Features = (),
    anchors: RegionsLike | None = None,
    tracks: Tracks | None = None,
    selection: Selection | None = None,
) -> None:
    """Write one HTML page. `features` and `anchors` are as for the enrichments."""
    places = None if anchors is None else enrichment.read_anchors(anchors)
    enrichments = Enrichments.of(annotation, enrichment.read_features(features), places)
    write_page(path, model, annotation, enrichments, tracks, selection)


def write_page(
    path: FilePath,
    model: StateModel,
    annotation: Annotation,
    enrichments: Enrichments,
    tracks: Tracks | None,
    selection: Selection | None,
) -> None:
    sections = _Page(model, annotation).sections(enrichments, tracks, selection)
    write_html(path, f"{len(model.names)} chromatin states", sections)


class _Page:
    def __init__(self, model: StateModel, annotation: Annotation) -> None:
        if annotation.legend.names != model.names:
            raise InputError("the annotation's states are not the model's; annotate with it again")
        self._model, self._annotation, self._rows = model, annotation, list[str]()
        for index, role in enumerate(model.suggest_names()):
            name, guess = model.names[index], role.partition("_")[2].replace("_", " ")
            row = f'<i style="background:rgb{model.colors[index]}"></i>{escape(name)}'
            self._rows.append(f"{row} <small>{guess}?</small>" if name == f"E{index + 1}" else row)

    def sections(
        self, enrichments: Enrichments, tracks: Tracks | None, selection: Selection | None
    ) -> Iterator[str]:
        model, hmm, samples = self._model, self._model.hmm, self._annotation.samples
        yield from self._introduction()
        yield _heading("Emissions")
        yield heat_map(self._rows, model.marks, hmm.means_, levels_of(hmm))
        yield _heading("Transitions")
        yield heat_map(self._rows, model.names, hmm.transmat_, np.sqrt(hmm.transmat_))
        bases = np.transpose([self._annotation.bases(own) for own in samples])
        shares = bases / bases.sum(axis=0)
        yield _heading("Coverage")
        yield heat_map(self._rows, samples, 100 * shares, np.sqrt(shares))
        if enrichments.overlaps:
            yield _heading("Overlap with features")
            yield from self._by_sample(enrichments.overlaps, first=2, axis=0)
        if enrichments.neighborhoods:
            yield _heading("Around the anchors")
            yield from self._by_sample(enrichments.neighborhoods, first=1, axis=None)
        if len(samples) > 1:
            yield _heading("Changes between samples")
            yield from self._changes(samples)
        if selection:
            yield _heading("Number of states") + plain_table(selection.columns)
        if tracks and tracks.notes:
            yield _heading("Input") + plain_table(tracks.summary_columns())

    def _introduction(self) -> Iterator[str]:
        hmm, annotation = self._model.hmm, self._annotation
        yield f"<p>Marks: {len(self._model.marks)}. Samples: {len(annotation.samples)}."
        yield f"Bins: {annotation.bin_size:,} bp."
        if hasattr(hmm, "n_iter_"):
            yield f"Training {'converged' if hmm.converged_ else 'stopped, not yet converged,'}"
            yield f"after {hmm.n_iter_} iterations,"
            yield f"at a log-likelihood of {hmm.log_likelihood_:,.1f}."
        yield "A name with a question mark is a guess from the marks.</p>"

    def _by_sample(self, tables: dict[str, Columns], first: int, axis: int | None) -> Iterator[str]:
        for sample, columns in islice(tables.items(), MOST_SHOWN):
            headings = list(columns)[first:]
            values = np.transpose([columns[name].values for name in headings])
            known = np.nan_to_num(values)
            shades = known / np.maximum(known.max(axis=axis), 1e-300)
            yield f"<h3>{escape(sample)}</h3>" + heat_map(self._rows, headings, values, shades)
        yield _more(len(tables), "samples")

    def _changes(self, samples: list[str]) -> Iterator[str]:
        pairs, headings = list(combinations(samples, 2)), [*self._model.names, "Jaccard"]
        for first, second in pairs[:MOST_SHOWN]:
            shared = self._annotation.shared_bases(first, second)
            shares = shared / np.maximum(1, shared.sum(axis=1, keepdims=True))
            values = np.c_[shares, jaccard(shared)]
            yield f"<h3>{escape(first)} to {escape(second)}</h3>"
            yield heat_map(self._rows, headings, values, np.nan_to_num(values))
        yield _more(len(pairs), "pairs")


def _heading(title: str) -> str:
    return f"<h2>{title}</h2><p>{_SECTIONS[title]}</p>"


def _more(count: int, what: str) -> str:
    return f"<p>The first {MOST_SHOWN} of {count} {what} are shown.</p>" * (count > MOST_SHOWN)
