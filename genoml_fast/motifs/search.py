"""Drives the core over batches of sequences. `Scanner` gives its results their public shapes."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.errors import InputError, UnreachableThresholdWarning, check_choice, some_of, warn
from genoml_fast.io.columns import Labels
from genoml_fast.io.regions import RegionsLike
from genoml_fast.motifs.background import letter_frequencies, resolve_background
from genoml_fast.motifs.formats import MotifsLike, as_motifs
from genoml_fast.motifs.options import Options
from genoml_fast.motifs.priors import DEFAULT_EXPECTED_SITES, Priors
from genoml_fast.motifs.psfm import PSFM, compile_library
from genoml_fast.parallel import Progress, thread_count
from genoml_fast.sequences.collection import Sequences
from genoml_fast.sequences.source import Batch, SequencesLike, Source

Hits = dict[str, NDArray[Any]]
"""Some of the core's columns: sequence, start, end, motif, minus, score, pvalue, level, match."""

HITS_PER_STEP = 1 << 18
MOST_LETTERS_PER_STEP = 1 << 23


class Step(NamedTuple):
    """The hits of the windows that start in [begin, end) of a batch's text."""

    batch: Batch
    text: _native.Text
    begin: int
    end: int
    hits: Hits

    @property
    def ends_batch(self) -> bool:
        return self.end == _stop_of(self.batch, self.text)


class Search:
    """Compiled motifs. `expected_letters` says how much set-up will pay off."""

    def __init__(
        self, motifs: MotifsLike, options: Options, expected_letters: float = math.inf
    ) -> None:
        self.motifs, self.options = _with_distinct_ids(as_motifs(motifs)), options
        self.ids = Labels([motif.id for motif in self.motifs])
        self.names = Labels([motif.name for motif in self.motifs])
        self.alphabet = self.motifs[0].alphabet
        self.max_width = max(motif.width for motif in self.motifs)
        self.threads = thread_count(options.n_jobs)

        self.strands = options.strands or ("both" if self.alphabet == "dna" else "forward")
        with_minus = () if self.alphabet == "protein" else ("both", "best")
        check_choice("strands", self.strands, (*with_minus, "forward"))
        self.both_strands = self.strands != "forward"
        if not isinstance(options.priors, Priors | None):
            raise InputError("there are no sequences here yet; pass Priors(track, genome)")
        self.priors = options.priors

        stated = [motif.background for motif in self.motifs]
        self._background = resolve_background(
            options.background, self.alphabet, stated, self.both_strands
        )
        self.library = compile_library(
            self.motifs,
            self._background,
            options.pseudocount,
            *options.threshold,
            mask_lowercase=bool(options.mask_lowercase),
            keep_unknown=options.unknown == "average",
            priors=self.priors.distribution if self.priors else None,
            threads=self.threads,
        )
        self._expected_letters = max(1.0, expected_letters)
        self._scanners: dict[bool, _native.Scanner] = {}
        self._scorers: dict[bool, _native.BestScorer] = {}

    @cached_property
    def settings(self) -> dict[str, Any]:
        """What a result depends on, besides the motifs and the sequences."""
        options, frequencies = self.options, self._background.round(9).tolist()
        switches = ("mask_lowercase", "merge", "best_only")
        return {
            options.threshold[0]: options.threshold[1],
            "background": dict(zip(self.motifs[0].letters, frequencies, strict=True)),
            "pseudocount": float(options.pseudocount),
            "strands": self.strands,
            "unknown": options.unknown,
            **{name: True for name in switches if getattr(options, name)},
            **({"priors": self.priors.settings} if self.priors else {}),
        }

    @cached_property
    def unreachable(self) -> dict[str, float]:
        levels, pvalues = self.library.level_counts(), self.library.smallest_pvalues()
        return {self.motifs[at].id: float(pvalues[at]) for at in np.flatnonzero(levels == 0)}

    def warn_of_unreachable(self) -> None:
        if self.unreachable:
            listed = [f"{id} (smallest p {pvalue:.3g})" for id, pvalue in self.unreachable.items()]
            counted = f"{len(listed)} of {len(self.motifs)} motifs"
            message = f"{counted} cannot reach the threshold and get no hits: {some_of(listed)}"
            warn(message, UnreachableThresholdWarning)

    def scanner(self, both_strands: bool) -> _native.Scanner:
        if both_strands not in self._scanners:
            if not self._scanners:
                self.warn_of_unreachable()
            self._scanners[both_strands] = _native.Scanner(
                self.library, both_strands, self._expected_letters, self.threads
            )
        return self._scanners[both_strands]

    def steps(
        self, source: Source, wanted: frozenset[str], progress: Progress | None = None
    ) -> Iterator[Step]:
        """At least one step for each batch, each with a bounded number of hits."""
        most_hits = HITS_PER_STEP // (1 + self.max_width // 64 * ("match" in wanted))
        for batch in source.batches(self.max_width - 1, self.threads):
            sequences = batch.sequences
            minus = self._minus_of(sequences)
            scanner = self.scanner(self.both_strands or minus is not None)
            columns = wanted if minus is None else wanted | {"sequence", "minus"}
            stride = int(min(MOST_LETTERS_PER_STEP, 1 + most_hits / (scanner.hit_rate + 1e-9)))
            text = _native.Text(sequences.letters)
            stop = _stop_of(batch, text)
            begin, end = 0, -1
            while end < stop:
                end = min(stop, begin + stride)
                priors = _priors_between(self.priors, sequences, text, begin, end)
                limits = priors, sequences.starts, 2 * most_hits
                try:
                    end, hits = scanner.scan(text, begin, end, *limits, columns, self.threads)
                except _native.ForeignLetter as found:
                    raise sequences.foreign_letter(found, self.alphabet) from None
                if minus is not None:
                    hits = take(hits, hits["minus"] == minus[hits["sequence"]])
                yield Step(batch, text, begin, end, hits)
                if progress:
                    progress(*batch.letters_done(end / max(1, stop)))
                begin = end

    def best(
        self, sequences: Sequences, spans: NDArray[np.int64] | None = None
    ) -> NDArray[np.float32]:
        """Sequences x motifs; with `spans`, over the windows that overlap each one's span."""
        if self.priors:
            raise InputError("best scores take no priors; scan for the best hit only instead")
        minus = self._minus_of(sequences)
        both = self.both_strands or minus is not None
        if both not in self._scorers:
            self._scorers[both] = _native.BestScorer(self.library, both, self.threads)
        try:
            text = _native.Text(sequences.letters)
            return self._scorers[both].score(text, minus, spans, self.threads)
        except _native.ForeignLetter as found:
            raise sequences.foreign_letter(found, self.alphabet) from None

    def _minus_of(self, sequences: Sequences) -> NDArray[np.bool_] | None:
        """Which sequences to read on the minus strand alone, if any."""
        minus = None if self.both_strands or self.alphabet == "protein" else sequences.minus
        return minus if minus is not None and minus.any() else None


def source_for(options: Options, sequences: SequencesLike, regions: RegionsLike | None) -> Source:
    reread = options.qvalues or options.learns_from_sequences
    return Source(sequences, regions, reread=reread)


def search_for(motifs: Sequence[PSFM], options: Options, sources: Sequence[Source]) -> Search:
    """Compile for the given sequences alone, taking from them what the options ask for."""
    if options.estimates_background:
        estimate = letter_frequencies(sources, motifs[0].alphabet, options.mask_lowercase)
        options = replace(options, background=estimate)
    if not isinstance(options.priors, Priors | None):
        sites = DEFAULT_EXPECTED_SITES if options.expected_sites is None else options.expected_sites
        priors = Priors(options.priors, sources[0].genome_lengths(), expected_sites=sites)
        options = replace(options, priors=priors, expected_sites=None)
    return Search(motifs, options, sum(source.rough_size() for source in sources))


@contextmanager
def single_use(
    motifs: MotifsLike, options: Options, sequences: SequencesLike, regions: RegionsLike | None
) -> Iterator[tuple[Search, Source]]:
    listed = as_motifs(motifs)
    with source_for(options, sequences, regions) as source:
        yield search_for(listed, options, [source]), source


def take(hits: Hits, rows: slice | NDArray[Any]) -> Hits:
    return {name: values[rows] for name, values in hits.items()}


def _stop_of(batch: Batch, text: _native.Text) -> int:
    """Where the windows begin that belong to the next batch."""
    return text.length - (0 if batch.repeated is None else batch.repeated + 1)


def _with_distinct_ids(motifs: list[PSFM]) -> list[PSFM]:
    if len(motifs) > _native.MAX_MOTIFS:
        raise InputError(f"a scan takes at most {_native.MAX_MOTIFS} motifs, not {len(motifs)}")
    taken = {motif.id for motif in motifs}
    copies: dict[str, int] = {}
    distinct = []
    for motif in motifs:
        id = motif.id
        copies[id] = copies.get(id, 0) + 1
        if copies[id] > 1:
            while f"{id}_{copies[id]}" in taken:
                copies[id] += 1
            motif = replace(motif, id=f"{id}_{copies[id]}")
        distinct.append(motif)
    if repeated := [id for id, count in copies.items() if count > 1]:
        warn(f"motifs that repeat an id get _2, _3 and so on after it: {some_of(repeated)}")
    return distinct


def _priors_between(
    priors: Priors | None, sequences: Sequences, text: _native.Text, begin: int, end: int
) -> NDArray[np.float64] | None:
    if priors is None:
        return None
    lowest = priors.distribution[2]
    log_odds = np.full(end - begin, lowest)  # stays at the boundaries
    for index in range(text.sequence_at(begin), text.sequence_at(end - 1) + 1 if end else 0):
        chrom, start = sequences.place(index)
        shift = start - text.begin(index)
        first, last = max(begin, text.begin(index)), min(end, text.begin(index + 1) - 1)
        log_odds[first - begin : last - begin] = priors.log_odds(chrom, first + shift, last + shift)
    return log_odds
