"""Finding one motif by expectation-maximisation, with zero or one site in each sequence.

The core does the E step. It counts the letters beside the sites too, so that the M step can move
the motif's ends. Among the fits from several seeds, the one that best tells the searched sequences
from their controls is kept.
"""

from typing import NamedTuple

import numpy as np

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.motifs.dirichlet import DirichletMixture
from genoml_fast.motifs.discovery_options import DiscoveryOptions
from genoml_fast.motifs.discovery_sets import Contrast
from genoml_fast.motifs.exact_test import separation
from genoml_fast.motifs.seed_words import Word, seed_words
from genoml_fast.parallel import thread_count

_SEED_CERTAINTY = 0.7
_FIRST_SHARE = 0.3
_FEWEST_SITES = 2
_SHARES = 1e-4, 0.999
_TRIAL_ROUNDS, _TRIAL_SEQUENCES = 4, 1500
_FINALISTS, _MOST_ROUNDS, _TOLERANCE = 2, 30, 2e-3
_FLANK = 6  # far enough to reach the second half of a motif across a spacer
_COST_PER_SITE = 0.05  # nats; with many sites, any slight bias would otherwise earn a position
_COST_PER_POSITION = 0.1  # so that the motif does not grow past the ends of short sequences
_LEAST_COVERED, _PROHIBITIVE_COST = 0.1, 1e7
_MERIT_PER_POSITION = 1  # nats; a wider motif fits the searched sequences better by chance alone


class Fit(NamedTuple):
    frequencies: Floats
    share: float  # of the sequences that have a site
    sites: float = 0


class Candidate(NamedTuple):
    fit: Fit
    threshold: float  # a site scores above it
    merit: float  # how well that separates the sequences from the controls, less its width's cost


def _letter_shares(sequences: _native.SiteSet) -> Floats:
    counts = sequences.count_words(1, False) + 1
    return np.asarray(counts / counts.sum())


def markov_surprises(sequences: _native.SiteSet, size: int, order: int) -> list[list[float]]:
    """For each length of context up to `order`: minus the log-probability of the next letter."""
    surprises = []
    for length in range(1, order + 2):
        counts = sequences.count_words(length, False).reshape(-1, size) + 1
        surprises.append(np.log(counts.sum(axis=1, keepdims=True) / counts).ravel().tolist())
    return surprises


class MotifFinder:
    """It is given the searched sequences alone, so held-out ones cannot sway it."""

    def __init__(
        self, searched: Contrast, prior: DirichletMixture, options: DiscoveryOptions
    ) -> None:
        self._searched, self._prior, self._options = searched, prior, options
        self._threads = thread_count(options.n_jobs)
        self.background = _letter_shares(searched.sequences)
        letters = searched.sequences.count_words(1, False).sum()
        self._windows_per_sequence = max(1, letters / len(searched.sequences))

    def find(self) -> Candidate | None:
        """The best motif among the letters not yet erased, or None if no word is left."""
        starts = list(map(self._start, seed_words(self._searched, self._options)))
        trials = [self._refined(fit, _TRIAL_ROUNDS, _TRIAL_SEQUENCES) for fit in starts]
        trials = [own for own in trials if own.fit.sites]
        trials.sort(key=lambda own: -own.merit)
        finalists = [own.fit for own in trials[:_FINALISTS]]
        finalists += [self._widened(fit) for fit in finalists]
        everything = len(self._searched.sequences)
        finals = [self._refined(fit, _MOST_ROUNDS, everything) for fit in finalists]
        # In noise EM can lose every site; a seed word is then still something to test.
        kept = [own for own in finals if own.fit.sites] or map(self._judged, starts)
        return max(kept, key=lambda own: own.merit, default=None)

    def erasing_threshold(self, candidate: Candidate) -> float:
        """Low enough to take the windows that EM believes in, or it would find them again."""
        share = min(candidate.fit.share, 0.5)
        even_odds = np.log(self._windows_per_sequence * (1 - share) / share)
        return min(candidate.threshold, float(even_odds))

    def _start(self, word: Word) -> Fit:
        width = max(len(word), self._options.min_width)
        frequencies = np.tile(self.background, (width, 1))
        rows = np.arange(len(word)) + (width - len(word)) // 2
        frequencies[rows] *= 1 - _SEED_CERTAINTY
        frequencies[rows, word] += _SEED_CERTAINTY
        return Fit(frequencies, _FIRST_SHARE)

    def _widened(self, fit: Fit) -> Fit:
        """After a few rounds with its flanks forced in.

        Half of a composite motif can stand alone, and its sites then show too little of the other
        half for that to earn its place.
        """
        width = min(len(fit.frequencies) + 2 * _FLANK, self._options.max_width)
        for _ in range(_TRIAL_ROUNDS):
            fit = self._improved(fit, _TRIAL_SEQUENCES, width)
        return fit

    def _refined(self, fit: Fit, rounds: int, sequences: int) -> Candidate:
        for _ in range(rounds):
            before, fit = fit.frequencies, self._improved(fit, sequences, self._options.min_width)
            after = fit.frequencies
            if before.shape == after.shape and np.abs(after - before).max() < _TOLERANCE:
                break
        return self._judged(fit)

    def _improved(self, fit: Fit, sequences: int, min_width: int) -> Fit:
        counts, sites, with_room = self._searched.sequences.expect(
            fit.frequencies, fit.share, _FLANK, sequences, self._threads
        )
        if sites < _FEWEST_SITES:  # the M step would return the bare prior, which fits anywhere
            return fit._replace(sites=0)
        share = float(np.clip(sites / max(with_room, 1), *_SHARES))
        kept = counts[self._best_span(counts, min_width)]
        return Fit(self._prior.posterior_mean(kept), share, sites)

    def _best_span(self, counts: Floats, min_width: int) -> slice:
        """The run of positions that the prior explains best, against the background."""
        evidence = self._prior.log_likelihood(counts) - counts @ np.log(self.background)
        costs = _COST_PER_SITE * counts.sum(axis=1) + _COST_PER_POSITION
        # Beyond the sequences' ends nothing is counted, so the bare prior would cost least there.
        costs[counts.sum(axis=1) < _LEAST_COVERED * counts.sum(axis=1).max()] = _PROHIBITIVE_COST
        totals = np.append(0, (evidence - costs).cumsum())
        begins, ends = np.triu_indices(len(totals), min_width)
        is_allowed = ends - begins <= self._options.max_width
        best = np.where(is_allowed, totals[ends] - totals[begins], -np.inf).argmax()
        return slice(begins[best], ends[best])

    def _judged(self, fit: Fit) -> Candidate:
        """With the threshold that separates the sequences from the controls best."""
        own, controls = (
            np.sort(part.best_scores(fit.frequencies, self._threads)) for part in self._searched
        )
        # Only a score above 0 speaks for a site.
        thresholds = np.unique(np.append(controls[controls > 0], np.float32(0)))
        found, in_controls = (
            len(scores) - np.searchsorted(scores, thresholds, "right") for scores in (own, controls)
        )
        separations = separation(found, len(own), in_controls, len(controls))
        best = separations.argmax()
        merit = separations[best] - _MERIT_PER_POSITION * len(fit.frequencies)
        return Candidate(fit, float(thresholds[best]), float(merit))
