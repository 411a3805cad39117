"""Tracks from the files of a sample table, one sample at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from genoml_fast.errors import InputError, some_of, warn
from genoml_fast.io.regions import Regions
from genoml_fast.memory import check_fits
from genoml_fast.segmentation.binning import Bins, read_sizes
from genoml_fast.segmentation.recipe import Binned, Recipe, Summary
from genoml_fast.segmentation.sample_table import Entry, Source
from genoml_fast.segmentation.tracks import (
    Chain,
    Tracks,
    bins_touched,
    check_names,
    spans_by_chromosome,
)

_UNEQUAL_DEPTH = 3
_MOST_EMPTY = 0.05  # of the genome
_WORK_PER_BIN = 17  # bytes: a mask, and masked counts, controls and weights
_WORK_PER_BIN_OF_LONGEST = 16  # bytes: what averaging a chromosome's signal needs besides


def sizes_within(entries: Iterable[Entry]) -> dict[str, int]:
    sources = [source for entry in entries for source in entry.files]
    if bams := [source for source in sources if source.kind == "bam"]:
        return read_sizes(bams[0].path)
    # A bigWig may list only the chromosomes on which it has values.
    lengths = [read_sizes(source.path) for source in sources if source.kind == "bigwig"]
    if not lengths:
        raise InputError("these files do not state the chromosomes' lengths; give the sizes")
    for source, own in zip((s for s in sources if s.kind == "bigwig"), lengths, strict=True):
        check_names(str(source.path), own, lengths[0])
    return {chrom: length for own in lengths for chrom, length in own.items()}


def tracks_from_table(
    entries: dict[tuple[str, str], Entry],
    bins: Bins,
    recipe: Recipe,
    blacklist: Regions | None,
    threads: int,
    progress: Callable[[int, int], None] | None,
) -> Tracks:
    if short := len(bins.lengths) - len(bins.counts):
        warn(f"skipped {short:,} sequences that are shorter than a bin")
    emissions = _families(entries, recipe)
    _check_memory(entries, emissions, bins)
    spans = {} if blacklist is None else spans_by_chromosome(blacklist)
    masks = {
        c: bins_touched(spans[c], bins.counts[c], bins.size) for c in bins.counts.keys() & spans
    }

    def read(sources: tuple[Source, ...]) -> Binned:
        if sources[0].holds == "reads":
            return bins.count_reads(sources, recipe.shift)
        if sources[0].holds == "peaks":
            return bins.mark_peaks(sources)
        return bins.average_signal(list(sources), recipe.gaps == "zero")

    chains, summaries = list[Chain](), list[Summary]()
    with ThreadPoolExecutor(threads) as pool:
        for sample in dict.fromkeys(sample for sample, _ in entries):
            own = {mark: entries[sample, mark] for mark in emissions if (sample, mark) in entries}
            # Marks often share a control, which is read once.
            groups = dict.fromkeys(tuple(part) for entry in own.values() for part in entry if part)
            found = {}
            for sources, values in zip(groups, pool.map(read, groups), strict=True):
                found[sources] = values
                if progress:
                    progress(len(summaries) + len(own) * len(found) // len(groups), len(entries))
            present = {chrom for entry in own.values() for chrom in found[tuple(entry.files)]}
            if not (counts := {c: count for c, count in bins.counts.items() if c in present}):
                raise InputError(f"{sample} has no data on a chromosome that is as long as a bin")
            _warn_of_empty_chromosomes(own, found, counts)
            marks = {}
            for mark, (files, controls) in own.items():
                summaries.append(summary := Summary(sample, mark, files[0].holds))
                marks[mark] = recipe.values(
                    found[tuple(files)], found.get(tuple(controls)), counts, masks, summary
                )
            for chrom, count in counts.items():
                chains.append(Chain(sample, chrom, count, {m: marks[m][chrom] for m in marks}))
    _warn_of_depths([own for own in summaries if own.kind == "reads"])
    return Tracks(chains, emissions, bins.size, list(map(vars, summaries)), vars(recipe))


def _families(entries: dict[tuple[str, str], Entry], recipe: Recipe) -> dict[str, str]:
    families: dict[str, str] = {}
    for (_, mark), entry in entries.items():
        family = recipe.family(entry)
        if (other := families.setdefault(mark, family)) != family:
            raise InputError(f"{mark} would be {family} in one sample and {other} in another")
    return dict(sorted(families.items()))


def _check_memory(
    entries: dict[tuple[str, str], Entry], emissions: dict[str, str], bins: Bins
) -> None:
    """The result and one sample's files are held at once, beside working copies."""
    held: dict[str, dict[tuple[Source, ...], int]] = {}
    for (sample, _), entry in entries.items():
        sizes = {tuple(part): 1 if part[0].holds == "peaks" else 4 for part in entry if part}
        held.setdefault(sample, {}).update(sizes)
    kept = sum(1 / 8 if emissions[mark] == "bernoulli" else 4 for _, mark in entries)
    per_bin = kept + max(sum(own.values()) for own in held.values()) + _WORK_PER_BIN
    total, longest = sum(bins.counts.values()), max(bins.counts.values())
    size = per_bin * total + _WORK_PER_BIN_OF_LONGEST * longest
    check_fits(size, f"reading {total:,} bins", "check the sizes, or use wider bins")


def _warn_of_empty_chromosomes(
    entries: dict[str, Entry], found: dict[tuple[Source, ...], Binned], counts: dict[str, int]
) -> None:
    for files, _ in entries.values():
        empty = [chrom for chrom in counts if chrom not in found[tuple(files)]]
        share = sum(counts[chrom] for chrom in empty) / sum(counts.values())
        if files[0].holds == "reads" and share > _MOST_EMPTY:
            warn(
                f"{files[0].path} has no reads on {some_of(empty)}, unlike the sample's other files"
            )


def _warn_of_depths(summaries: list[Summary]) -> None:
    if shallow := [f"{own.sample} {own.mark}" for own in summaries if own.threshold == 1]:
        warn(
            f"so few reads that every bin with one is called, in {some_of(shallow, 9)}; "
            "use wider bins"
        )
    depths: dict[str, list[int]] = {}
    for summary in summaries:
        depths.setdefault(summary.mark, []).append(summary.reads_used)
    if uneven := [mark for mark, own in depths.items() if max(own) > _UNEQUAL_DEPTH * min(own)]:
        warn(
            f"the samples' depths differ over {_UNEQUAL_DEPTH}-fold for {some_of(uneven, 9)}; "
            "consider downsampling"
        )
