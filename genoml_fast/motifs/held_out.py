"""Testing a discovered motif on the sequences that its search never saw."""

import math
from typing import Any

from genoml_fast.arrays import Floats
from genoml_fast.errors import warn
from genoml_fast.motifs.comparison import KnownRuns
from genoml_fast.motifs.discovery_options import DiscoveryOptions
from genoml_fast.motifs.discovery_sets import Part, site_set
from genoml_fast.motifs.exact_test import fold_enrichment, log_fisher_pvalue
from genoml_fast.parallel import thread_count
from genoml_fast.sequences.collection import Sequences

_MUCH_CUT = 0.25


class HeldOutTest:
    """The two sets are matched anew for each motif, in their windows of its width."""

    def __init__(
        self, unseen: Part, surprises: list[list[float]], options: DiscoveryOptions
    ) -> None:
        self._unseen, self._surprises, self._options = unseen, surprises, options
        self._threads = thread_count(options.n_jobs)
        self._erased: list[tuple[Floats, float]] = []
        self._fewest = len(unseen.sequences.sequences), len(unseen.controls.sequences)
        self._share_cut = 0.0

    def erase(self, frequencies: Floats, threshold: float) -> None:
        self._erased.append((frequencies, threshold))

    def run(self, frequencies: Floats, threshold: float) -> dict[str, Any]:
        """The test's columns of the table."""
        width, own = len(frequencies), self._unseen.sequences
        controls = self._unseen.controls.joined_to_match(own, width)
        tested, against = own.cut_to_match(controls, width), controls.cut_to_match(own, width)
        size, control_size = len(tested), len(against)
        log_pvalue, fold, found, in_controls = 0.0, 1.0, 0, 0
        if size:
            found, in_controls = (
                self._with_hit(part, frequencies, threshold) for part in (tested, against)
            )
            log_pvalue = log_fisher_pvalue(found, size, in_controls, control_size)
            fold = fold_enrichment(found, size, in_controls, control_size)
        if windows := own.windows(width).sum():
            kept = KnownRuns(tested, own.encoding).windows(width).sum()
            self._share_cut = max(self._share_cut, 1 - kept / windows)
        self._fewest = min(self._fewest, (size, control_size), key=min)
        return {
            "with_hit": found,
            "total": size,
            "controls_with_hit": in_controls,
            "controls_total": control_size,
            "fold": fold,
            "pvalue": math.exp(log_pvalue),
            "log10_pvalue": log_pvalue / math.log(10),
            "evalue": self._options.n_motifs * math.exp(log_pvalue),
        }

    def warn_of_lost_power(self) -> None:
        if self._share_cut > _MUCH_CUT:
            warn(
                f"the controls have fewer known letters, so a test left out {self._share_cut:.0%} "
                "of the held-out sequences' windows and may miss motifs away from their centres; "
                "give controls as long as the sequences"
            )
        size, control_size = self._fewest
        least = math.exp(log_fisher_pvalue(size, size, 0, control_size))
        if self._options.n_motifs * least > self._options.evalue:
            warn(
                f"with {size} of the sequences and {control_size} of the controls held out, no "
                "motif can be significant; give more, hold out more, or seek fewer motifs"
            )

    def _with_hit(self, part: Sequences, frequencies: Floats, threshold: float) -> int:
        sites = site_set(part, self._options)
        sites.set_background(self._surprises)
        for earlier in self._erased:
            sites.erase(*earlier, self._threads)
        return int((sites.best_scores(frequencies, self._threads) > threshold).sum())
