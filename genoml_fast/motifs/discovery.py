"""Motif discovery, with a significance from sequences that the search never saw."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from genoml_fast.errors import InputError
from genoml_fast.io.columns import Columns, columns_of, to_frame
from genoml_fast.io.files import FilePath, open_output
from genoml_fast.io.regions import RegionsLike
from genoml_fast.motifs.comparison import read_sets
from genoml_fast.motifs.dirichlet import PriorLike, as_prior
from genoml_fast.motifs.discovery_options import DiscoveryOptions
from genoml_fast.motifs.discovery_sets import contrast_of, divide
from genoml_fast.motifs.formats import motif_format
from genoml_fast.motifs.formats.matrices import format_jaspar
from genoml_fast.motifs.formats.meme import format_meme
from genoml_fast.motifs.held_out import HeldOutTest
from genoml_fast.motifs.psfm import PSFM
from genoml_fast.motifs.site_em import Candidate, MotifFinder, markov_surprises
from genoml_fast.parallel import thread_count
from genoml_fast.sequences.source import SequencesLike

if TYPE_CHECKING:
    import polars as pl

_BACKGROUND_ORDERS = {4: 2, 20: 0}


class Discovery(Sequence[PSFM]):
    """The significant motifs, in the order found. It serves wherever a list of motifs does.

    Attributes:
        candidates: Every motif that was tried, significant or not.
    """

    def __init__(
        self, candidates: list[PSFM], rows: list[dict[str, Any]], options: DiscoveryOptions
    ) -> None:
        self.candidates, self._rows = candidates, rows
        self._both_strands = options.both_strands
        self._motifs = [
            motif
            for motif, row in zip(candidates, rows, strict=True)
            if row["evalue"] <= options.evalue
        ]

    def __len__(self) -> int:
        return len(self._motifs)

    @overload
    def __getitem__(self, index: int) -> PSFM: ...
    @overload
    def __getitem__(self, index: slice) -> list[PSFM]: ...
    def __getitem__(self, index: int | slice) -> PSFM | list[PSFM]:
        return self._motifs[index]

    def __repr__(self) -> str:
        tried = len(self.candidates)
        return f"<Discovery: {len(self)} significant of {tried} motif{'s' * (tried != 1)} tried>"

    @property
    def table(self) -> pl.DataFrame:
        """A row for each candidate: motif, consensus, width, sites and threshold, then its test.

        That is with_hit, total, controls_with_hit, controls_total, fold, pvalue, log10_pvalue
        and evalue, the p-value times the number of motifs sought.
        """
        return to_frame(self.columns())

    def columns(self) -> Columns:
        return columns_of(self._rows)

    def write(self, path: FilePath) -> None:
        """Write the significant motifs, in MEME format or as the extension says.

        If there is none, a MEME file has the header alone.
        """
        if motif_format(path) == "jaspar":
            text = format_jaspar(self._motifs)
        else:
            text = format_meme(self._motifs, self.candidates[0], self._both_strands)
        with open_output(path) as file:
            file.write(text.encode())


def discover(
    sequences: SequencesLike,
    controls: SequencesLike | None = None,
    *,
    regions: RegionsLike | None = None,
    control_regions: RegionsLike | None = None,
    n_motifs: int = 5,
    min_width: int = 6,
    max_width: int = 30,
    prior: PriorLike | None = None,
    alphabet: str = "dna",
    strands: str | None = None,
    mask_lowercase: bool = False,
    held_out: float = 0.3,
    evalue: float = 0.05,
    random_state: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Discovery:
    """Find motifs that more of the sequences have than of the controls.

    Args:
        controls: As for `enrichment`, like `regions` and `control_regions`. Without any, each
            sequence's dinucleotide shuffle is used, or for proteins a shuffle of single residues.
        n_motifs: How many are sought. Each one's sites are erased before the next.
        prior: A `DirichletMixture` or its file. The default is `DirichletMixture.generic`.
        strands: "both", the default for DNA, or "forward", which follows each region's strand.
        held_out: The share of each set that is kept from the search, to test its results.
        evalue: A motif is significant if its held-out p-value times `n_motifs` is at most this.
        progress: Called with the motifs found and the number sought.
    """
    options = DiscoveryOptions(
        n_motifs=n_motifs,
        min_width=min_width,
        max_width=max_width,
        alphabet=alphabet,
        strands=strands,
        mask_lowercase=mask_lowercase,
        held_out=held_out,
        evalue=evalue,
        n_jobs=n_jobs,
    )
    mixture, threads = as_prior(prior, alphabet), thread_count(n_jobs)
    sets = read_sets(sequences, regions, controls, control_regions)
    seen, unseen = divide(*sets, options, np.random.default_rng(random_state))
    searched = contrast_of(seen, options)
    size = len(mixture.letters)
    surprises = markov_surprises(searched.sequences, size, _BACKGROUND_ORDERS[size])
    for part in searched:
        part.set_background(surprises)

    widest = max(min_width, min(max_width, seen.sequences.longest))
    finder = MotifFinder(searched, mixture, replace(options, max_width=widest))
    tester = HeldOutTest(unseen, surprises, options)
    motifs: list[PSFM] = []
    rows = []
    while len(motifs) < n_motifs and (candidate := finder.find()):
        test = tester.run(candidate.fit.frequencies, candidate.threshold)
        motif = _motif_of(candidate, len(motifs) + 1, test, finder, alphabet)
        motifs.append(motif)
        about = {"motif": motif.id, "consensus": motif.consensus, "width": motif.width}
        bits = candidate.threshold / math.log(2)
        rows.append(about | {"sites": int(motif.sites), "threshold": bits} | test)
        erased = candidate.fit.frequencies, finder.erasing_threshold(candidate)
        for part in searched:
            part.erase(*erased, threads)
        # Held-out sites go too, or a shifted copy of this motif would pass its test by them.
        tester.erase(*erased)
        if progress:
            progress(len(motifs), n_motifs)
    if not motifs:
        raise InputError("the sequences have no run of known letters that could hold a motif")
    tester.warn_of_lost_power()
    return Discovery(motifs, rows, options)


def _motif_of(
    candidate: Candidate, number: int, test: dict[str, Any], finder: MotifFinder, alphabet: str
) -> PSFM:
    frequencies = candidate.fit.frequencies
    return PSFM(
        frequencies,
        f"motif_{number}",
        PSFM(frequencies, alphabet=alphabet).consensus,
        alphabet=alphabet,
        sites=max(1, round(candidate.fit.sites)),
        background=finder.background,
        evalue=test["evalue"],
    )
