"""Sites such as a donor or a start codon, scored by weighted-degree SVMs.

That kernel is linear in the words at each position, so an SVM folds into one table of 4-mers.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from genoml_fast.arrays import Floats
from genoml_fast.genes.codons import UNKNOWN, Codes, GeneticCode, as_text, number_of, words_in
from genoml_fast.genes.grammar import WINDOWS, WORD, Signal
from genoml_fast.genes.lengths import IMPOSSIBLE
from genoml_fast.genes.loci import Locus
from genoml_fast.genes.structure import Gene
from genoml_fast.kernels import WeightedDegree
from genoml_fast.svm import SVC

LEAST_SITES = 5
MOST_SITES = 3000
_DECOYS_PER_SITE, _LEAST_DECOYS, _MOST_DECOYS = 5, 3000, 9000
_COST, _SHIFT = 0.5, 2
_RARE_DONORS = 0.01  # GC among the donors, before any is seen


def boundaries(gene: Gene, kind: str) -> list[int]:
    five, three = gene.utrs
    return {
        "transcript start": [gene.start] * bool(five),
        "start": [gene.cds[0][0]],
        "donor": [start for start, _ in gene.introns],
        "acceptor": [end for _, end in gene.introns],
        "stop": [gene.cds[-1][1]],
        "transcript end": [gene.end] * bool(three),
    }[kind]


def _cores(kind: str, code: GeneticCode) -> tuple[int, list[str]]:
    """The letters that a site must have, and where they begin from the boundary."""
    known = {
        "start": (0, code.starts),
        "donor": (0, ["GT", "GC"]),
        "acceptor": (-2, ["AG"]),
        "stop": (-3, code.stops),
    }
    return known.get(kind, (0, []))


def learn_signal(
    kind: str,
    loci: Sequence[Locus],
    code: GeneticCode,
    background: Floats,
    seed: int,
    threads: int,
    degree: int = WORD,
) -> Signal | None:
    """None if there are too few sites. `background` has the share of each hexamer."""
    before = WINDOWS[kind][0]
    offset, cores = _cores(kind, code)
    sites, decoys = _examples(kind, loci, offset, cores, seed)
    if len(sites) < LEAST_SITES or len(decoys) < LEAST_SITES:
        return None
    odds = _core_odds(sites[:, before + offset :], offset, cores, background)
    windows, is_site = np.r_[sites, decoys], np.arange(len(sites) + len(decoys)) < len(sites)
    # The core's letters are scored apart, so that a rare one borrows the usual one's context.
    core = slice(before + offset, before + offset + len(cores[0]) if cores else 0)
    kernel = WeightedDegree(degree, _SHIFT if degree > 1 else 0, normalize=False)
    weights, bias = _svm_table(kernel, windows, is_site, core, threads)
    return Signal(odds + bias - np.log(len(sites) / len(decoys)), weights, before)


def _examples(
    kind: str, loci: Sequence[Locus], offset: int, cores: list[str], seed: int
) -> tuple[Codes, Codes]:
    """Windows around true sites, and around others with the same core."""
    before, after = WINDOWS[kind]
    tried = _MOST_DECOYS * (100 if cores else 2) / sum(len(locus.codes) for locus in loci)
    drawn: tuple[list[tuple[Codes, Floats]], ...] = [], []
    for locus in loci:
        lots, true = _lots(locus, seed), np.array(boundaries(locus.gene, kind), np.intp)
        for own, places in zip(
            drawn, (true, np.setdiff1d(np.flatnonzero(lots < tried), true, True)), strict=True
        ):
            places = places[(places >= before) & (places <= len(locus.codes) - after)]
            if cores:
                found = words_in(
                    locus.codes[places[:, None] + offset + np.arange(len(cores[0]))], len(cores[0])
                )
                places = places[np.isin(found[:, 0], list(map(number_of, cores)))]
            own.append((locus.codes[places[:, None] + np.arange(-before, after)], lots[places]))
    sites = _luckiest(drawn[0], MOST_SITES)
    return sites, _luckiest(
        drawn[1], np.clip(_DECOYS_PER_SITE * len(sites), _LEAST_DECOYS, _MOST_DECOYS)
    )


def _lots(locus: Locus, seed: int) -> Floats:
    """A random number for each place, tied to the gene's stop.

    A gene thus gives the same examples in each round of self-training, which can then settle.
    """
    stop = locus.gene.cds[-1][1]
    key = [seed, *locus.ending]
    upstream, downstream = (np.random.default_rng([side, *key]) for side in (0, 1))
    return np.concatenate(
        [upstream.random(stop)[::-1], downstream.random(len(locus.codes) - stop + 1)]
    )


def _luckiest(drawn: list[tuple[Codes, Floats]], count: int) -> Codes:
    windows, lots = (np.concatenate(own) for own in zip(*drawn, strict=True))
    windows = windows[lots.argsort(kind="stable")]
    return np.asarray(windows[(windows < UNKNOWN).all(axis=1)][:count])


def _core_odds(letters: Codes, offset: int, cores: list[str], background: Floats) -> Floats:
    """By the hexamer around a boundary: how much likelier its core is at a site than elsewhere."""
    if not cores:
        return np.zeros(len(background))
    length, numbers = len(cores[0]), list(map(number_of, cores))
    core_of = np.arange(len(background)) >> 2 * (3 - offset - length) & 4**length - 1
    seen = np.bincount(words_in(letters[:, :length], length)[:, 0], minlength=4**length)[numbers]
    prior = [100 - 100 * _RARE_DONORS, 100 * _RARE_DONORS] if cores[-1] == "GC" else 1
    shares = (seen + prior) / (seen + prior).sum()
    odds = np.full(4**length, IMPOSSIBLE)
    odds[numbers] = np.log(shares / np.bincount(core_of, background)[numbers])
    return np.asarray(odds[core_of])


def _svm_table(
    kernel: WeightedDegree, windows: Codes, is_site: Any, core: slice, threads: int
) -> tuple[Floats, float]:
    """Positions x 4-mers, and the rest of the calibrated log-odds. `core` is read as all A."""
    windows = windows.copy()
    windows[:, core] = 0
    model = SVC(kernel, C=_COST / windows.shape[1], probability=True, n_jobs=threads).fit(
        list(map(as_text, windows)), is_site
    )
    slope, offset = np.asarray(model._fitted().sigmoids)[0]
    table = folded(kernel, windows[model.support_], slope * model.dual_coef_[0])
    letters = np.arange(4**WORD)[:, None] >> 2 * np.arange(WORD)[::-1] & 3
    is_kept = np.ones(windows.shape[1], bool)
    is_kept[core] = False
    blinded = [words_in(letters * is_kept[at : at + WORD], WORD)[:, 0] for at in range(len(table))]
    return np.take_along_axis(table, np.array(blinded), 1), float(
        slope * model.intercept_[0] + offset
    )


def folded(kernel: WeightedDegree, support: Codes, coefficients: Floats) -> Floats:
    """A table whose entries for a window's 4-mers sum to the weighted kernel with the support."""
    width, words = support.shape[1], np.arange(4**WORD)
    table = np.zeros((width - WORD + 1, len(words)))
    for length in range(1, kernel.degree + 1):
        found = words_in(support, length).T
        sums = np.array([np.bincount(own, coefficients, 4**length) for own in found])
        distances = abs(np.subtract.outer(range(len(sums)), range(len(sums))))
        nearness = np.where(distances == 0, 1, (distances <= kernel.shift) / (2 * distances + 2))
        for place, own in enumerate(kernel.worth(length) * nearness @ sums):
            row = min(place, len(table) - 1)  # the last 4-mer also holds the words after its start
            table[row] += own[words >> 2 * (WORD - length - (place - row)) & 4**length - 1]
    return table
