"""Opening the sequences of a search, and learning from them what its options ask for."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from genoml_fast.io.regions import RegionsLike
from genoml_fast.motifs.background import letter_frequencies
from genoml_fast.motifs.formats import MotifsLike, as_motifs
from genoml_fast.motifs.options import Options
from genoml_fast.motifs.priors import DEFAULT_EXPECTED_SITES, Priors
from genoml_fast.motifs.psfm import PSFM
from genoml_fast.motifs.search import Search
from genoml_fast.sequences.source import SequencesLike, Source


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
