"""Drives the core over batches of sequences. `Scanner` gives its results their public shapes."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.errors import InputError, UnreachableThresholdWarning, check_choice, some_of, warn
from genoml_fast.executors import Blueprint, Workers
from genoml_fast.io.columns import Labels
from genoml_fast.motifs.background import resolve_background, stated_background
from genoml_fast.motifs.formats import MotifsLike, as_motifs
from genoml_fast.motifs.options import Options
from genoml_fast.motifs.priors import Priors
from genoml_fast.motifs.psfm import compile_library, with_distinct_ids
from genoml_fast.motifs.stretches import Hits, Stretch, best_scores, build_scanner, build_scorer
from genoml_fast.parallel import Progress, thread_count
from genoml_fast.sequences.collection import Sequences
from genoml_fast.sequences.source import Batch, Source

HITS_PER_STEP = 1 << 18
MOST_LETTERS_PER_STEP = 1 << 23

_ROWS_PER_TASK = 4096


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


_Placed = tuple[Batch, _native.Text, NDArray[np.bool_] | None, Stretch]


class Search:
    """Compiled motifs. `expected_letters` says how much set-up will pay off."""

    def __init__(
        self, motifs: MotifsLike, options: Options, expected_letters: float = math.inf
    ) -> None:
        self.motifs = with_distinct_ids(as_motifs(motifs))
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

        # As numbers, so that a pickled scanner does not depend on a file that may change.
        of_motifs = [motif.background for motif in self.motifs]
        stated = stated_background(options.background, self.alphabet, of_motifs)
        self.options = replace(options, background=stated)
        self._background = resolve_background(stated, self.alphabet, (), self.both_strands)
        self._compile = partial(
            compile_library,
            self.motifs,
            self._background,
            options.pseudocount,
            *options.threshold,
            mask_lowercase=bool(options.mask_lowercase),
            keep_unknown=options.unknown == "average",
            priors=self.priors.distribution if self.priors else None,
        )
        self.library = self._compile(threads=self.threads)
        self.workers = Workers.of(options.executor)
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

    def best_scorer(self, both_strands: bool) -> _native.BestScorer:
        if self.priors:
            raise InputError("best scores take no priors; scan for the best hit only instead")
        if both_strands not in self._scorers:
            self._scorers[both_strands] = _native.BestScorer(
                self.library, both_strands, self.threads
            )
        return self._scorers[both_strands]

    def steps(
        self, batches: Iterable[Batch], wanted: frozenset[str], progress: Progress | None = None
    ) -> Iterator[Step]:
        """At least one step for each batch, each with a bounded number of hits."""
        stretches = self._stretches(batches, wanted)
        for (batch, text, minus, stretch), found in self._scanned(stretches):
            begin = stretch.begin
            if progress and begin == 0:
                report = batch.reporter(progress)
            for end, hits in found:
                if minus is not None:
                    hits = take(hits, hits["minus"] == minus[hits["sequence"]])
                yield Step(batch, text, begin, end, hits)
                if progress:
                    report(end / max(1, _stop_of(batch, text)))
                begin = end

    def _stretches(self, batches: Iterable[Batch], wanted: frozenset[str]) -> Iterator[_Placed]:
        most_hits = HITS_PER_STEP // (1 + self.max_width // 64 * ("match" in wanted))
        for batch in batches:
            sequences = batch.sequences
            minus = self._minus_of(sequences)
            scanner = self.scanner(self.both_strands or minus is not None)
            columns = wanted if minus is None else wanted | {"sequence", "minus"}
            stride = int(min(MOST_LETTERS_PER_STEP, 1 + most_hits / (scanner.hit_rate + 1e-9)))
            text = _native.Text(sequences.letters)
            stop = _stop_of(batch, text)
            for begin in range(0, max(1, stop), stride):
                end = min(stop, begin + stride)
                priors = self.priors.along(sequences, text, begin, end) if self.priors else None
                stretch = Stretch(
                    sequences, self.alphabet, begin, end, priors, columns, 2 * most_hits
                )
                yield batch, text, minus, stretch

    def _scanned(
        self, stretches: Iterator[_Placed]
    ) -> Iterator[tuple[_Placed, Iterable[tuple[int, Hits]]]]:
        if self.workers is None:
            for placed in stretches:
                _, text, minus, stretch = placed
                scanner = self._scanners[self.both_strands or minus is not None]
                yield placed, stretch.scan(scanner, text, self.threads)
            return
        blueprint = cache(partial(Blueprint, build_scanner, self._compile))

        def task_for(placed: _Placed) -> Any:
            _, text, minus, stretch = placed
            scanner = blueprint(self.both_strands or minus is not None)
            return placed, stretch.as_task(scanner, text, self.max_width - 1), ()

        for placed, found in self.workers.map(map(task_for, stretches)):
            # Dask's arrays look into the message that brought them, at any offset.
            yield (
                placed,
                [(end, {name: own.copy() for name, own in hits.items()}) for end, hits in found],
            )

    def best_of_each(self, batches: Iterable[Batch]) -> Iterator[tuple[Batch, NDArray[np.float32]]]:
        if self.workers is None or self.priors:
            return ((batch, self.best(batch.sequences)) for batch in batches)
        blueprint = cache(partial(Blueprint, build_scorer, self._compile))

        def task_for(batch: Batch) -> Any:
            minus = self._minus_of(batch.sequences)
            scorer = blueprint(self.both_strands or minus is not None)
            return batch, partial(best_scores, scorer, batch.sequences, self.alphabet, minus), ()

        parts = (part for batch in batches for part in batch.split(_ROWS_PER_TASK))
        return self.workers.map(map(task_for, parts))

    def best(
        self, sequences: Sequences, spans: NDArray[np.int64] | None = None
    ) -> NDArray[np.float32]:
        """Sequences x motifs; with `spans`, over the windows that overlap each one's span."""
        minus = self._minus_of(sequences)
        scorer = self.best_scorer(self.both_strands or minus is not None)
        with sequences.checking(self.alphabet):
            return scorer.score(_native.Text(sequences.letters), minus, spans, self.threads)

    def batches(self, source: Source) -> Iterable[Batch]:
        longest = source.longest_region()
        if longest is not None and all(longest < motif.width for motif in self.motifs):
            warn(f"no motif fits in any region, since the longest has {longest} bases")
        return source.batches(self.max_width - 1, self.threads)

    def _minus_of(self, sequences: Sequences) -> NDArray[np.bool_] | None:
        """Which sequences to read on the minus strand alone, if any."""
        minus = None if self.both_strands or self.alphabet == "protein" else sequences.minus
        return minus if minus is not None and minus.any() else None


def take(hits: Hits, rows: slice | NDArray[Any]) -> Hits:
    return {name: values[rows] for name, values in hits.items()}


def _stop_of(batch: Batch, text: _native.Text) -> int:
    """Where the windows begin that belong to the next batch."""
    return text.length - (0 if batch.repeated is None else batch.repeated + 1)
