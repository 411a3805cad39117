"""Segments membrane proteins into helices and inside and outside loops, in three ways.

python examples/membrane_segments.py TABLE

TABLE is tab-separated, with the columns fold, kind, sequence and labels. The rows of kind "helical"
are used. A residue's label is H or h (helix), 1 (inside) or 2 (outside); any other is left out of
training and scoring. Each fold is predicted from the others, which also decide all that is tuned.

The n-gram method is after Cheng, Carbonell and Klein-Seetharaman (ISMIS 2005), with our own choice
of six basic models. As there, it is told the order of the segments: the number of helices and the
side on which the protein begins. The HMM and the logistic regression get the sequence alone.
"""

import re
import sys
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder

from genoml_fast.hmm import HMM, letter_chains

Integers, Floats = NDArray[np.int64], NDArray[np.float64]

INSIDE, OUTSIDE, HELIX, UNSCORED = 0, 1, 2, -1
CLASSES = {"1": INSIDE, "2": OUTSIDE, "H": HELIX, "h": HELIX}
UNKNOWN = 20  # the code of an unknown residue, and of those beyond the ends
SYMBOLS = UNKNOWN + 1

# How far back each n-gram model looks; 3 and 4 are a turn of a helix. The sixth model is uniform.
CONTEXTS = [(), (1,), (1, 2), (3,), (4,)]
WIDTHS = (5, 9, 13, 17, 21)  # of the running mean
LOOK_AHEADS = (1, 4, 8, 12)
KINDS, PLACES = 4, 30  # of the HMM's states; the last place stands for all later ones
LOGISTIC_WINDOW = 19


class Protein(NamedTuple):
    fold: int
    chain: NDArray[np.float32]
    classes: Integers
    helices: list[tuple[int, int]]

    def windows(self, before: int, after: int) -> Integers:
        codes = np.nan_to_num(self.chain, nan=UNKNOWN).astype(int)
        padded = np.pad(codes, (before, after), constant_values=UNKNOWN)
        return sliding_window_view(padded, before + 1 + after)

    def segment_order(self) -> list[int]:
        first_loop = int(np.isin(self.classes, (INSIDE, OUTSIDE)).argmax())
        crossings = sum(end <= first_loop for _, end in self.helices)
        side = (self.classes[first_loop] + crossings) % 2
        order = [side]
        for _ in self.helices:
            side = 1 - side
            order += [HELIX, side]
        return order


def read_proteins(path: str) -> list[Protein]:
    table = pl.read_csv(path, separator="\t", infer_schema=False).filter(kind="helical")
    chains = letter_chains(table["sequence"].to_list(), "protein")
    proteins = []
    for fold, chain, labels in zip(table["fold"], chains, table["labels"], strict=True):
        classes = np.array([CLASSES.get(label, UNSCORED) for label in labels])
        helices = [run.span() for run in re.finditer("H+|h+", labels)]
        proteins.append(Protein(int(fold), chain, classes, helices))
    return proteins


def runs(mask: NDArray[np.bool_]) -> Integers:
    """The start and end of each run of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def ngrams(proteins: list[Protein]) -> Integers:
    """For each residue, itself and then the four before it."""
    return np.vstack([protein.windows(4, 0)[:, ::-1] for protein in proteins])


def all_classes(proteins: list[Protein]) -> Integers:
    return np.concatenate([protein.classes for protein in proteins])


def basic_probabilities(train: list[Protein], test: list[Protein]) -> Floats:
    """Residues of `test` x classes x the six basic models."""
    seen, asked, classes = ngrams(train), ngrams(test), all_classes(train)
    seen, classes = seen[classes != UNSCORED], classes[classes != UNSCORED]
    models = [np.full((len(asked), 3), 1 / SYMBOLS)]
    for context in CONTEXTS:
        columns = [0, *context]
        counts = np.full([SYMBOLS] * len(columns) + [3], 1e-6)  # so an unseen context is uniform
        np.add.at(counts, (*seen[:, columns].T, classes), 1)
        models.append((counts / counts.sum(axis=0))[tuple(asked[:, columns].T)])
    return np.stack(models, axis=2)


def interpolation_weights(probabilities: Floats) -> Floats:
    """The mixture of the columns that makes the rows likeliest, by EM."""
    weights = np.full(probabilities.shape[1], 1 / probabilities.shape[1])
    for _ in range(100):
        weights *= (1 / (probabilities @ weights)) @ probabilities / len(probabilities)
    return weights


def walk(logs: Floats, order: list[int], width: int, look_ahead: int) -> Integers:
    """Move on where the next segment's running mean beats this one's throughout a look-ahead."""
    means = uniform_filter1d(logs, width, axis=0)
    path, position = np.full(len(logs), order[0]), 0
    for current, following in pairwise(order):
        leads = runs(means[position:, following] > means[position:, current])
        lasting = leads[leads[:, 1] - leads[:, 0] >= look_ahead]
        if not len(lasting):
            break
        position += lasting[0, 0]
        path[position:] = following
        position += look_ahead
    return path


def walk_all(
    proteins: list[Protein], basic: Floats, weights: Floats, width: int, look_ahead: int
) -> list[Integers]:
    logs = np.log((basic * weights).sum(axis=2))
    ends = np.cumsum([len(protein.chain) for protein in proteins])
    return [
        walk(own, protein.segment_order(), width, look_ahead)
        for protein, own in zip(proteins, np.split(logs, ends[:-1]), strict=True)
    ]


def by_ngrams(train: list[Protein], test: list[Protein]) -> list[Integers]:
    # One of the training folds is set aside to choose the weights and the walk's settings.
    tuning = [protein for protein in train if protein.fold == train[0].fold]
    counted = [protein for protein in train if protein.fold != train[0].fold]
    basic, classes = basic_probabilities(counted, tuning), all_classes(tuning)
    weights = np.array([interpolation_weights(basic[classes == own, own]) for own in range(3)])

    def correct_residues(settings: tuple[int, int]) -> int:
        paths = walk_all(tuning, basic, weights, *settings)
        return np.count_nonzero(np.concatenate(paths) == classes)

    settings = max(product(WIDTHS, LOOK_AHEADS), key=correct_residues)
    return walk_all(test, basic_probabilities(train, test), weights, *settings)


def hmm_states(protein: Protein) -> Integers:
    """A state is a kind of segment and a place in it, so that the HMM learns segments' lengths.

    Helices that lead out and in are two kinds, so that the loops change sides.
    """
    kinds = protein.classes.copy()
    for (start, end), side in zip(protein.helices, protein.segment_order()[::2], strict=False):
        kinds[start:end] = HELIX + side
    states = np.full(len(kinds), UNSCORED)
    for kind in range(KINDS):
        for start, end in runs(kinds == kind):
            states[start:end] = kind * PLACES + np.minimum(np.arange(end - start), PLACES - 1)
    return states


def by_hmm(train: list[Protein], test: list[Protein]) -> list[Integers]:
    """Each residue gets the class whose states are likeliest together."""
    chains, labels = [], []
    for protein in train:
        states = hmm_states(protein)
        for start, end in runs(states != UNSCORED):
            chains.append(protein.chain[start:end])
            labels.append(states[start:end])
    # With every state given, one round of counting is the whole fit.
    hmm = HMM(KINDS * PLACES, "categorical", emission_prior=20, max_iter=1, tol=None)
    hmm.fit(chains, labels)
    membership = np.eye(3)[np.repeat([INSIDE, OUTSIDE, HELIX, HELIX], PLACES)]
    posteriors = hmm.predict_proba([protein.chain for protein in test])
    return [(own @ membership).argmax(axis=1) for own in posteriors]


def by_logistic(train: list[Protein], test: list[Protein]) -> list[Integers]:
    """Helix or not; it calls every loop inside."""
    reach, classes = LOGISTIC_WINDOW // 2, all_classes(train)
    windows = np.vstack([protein.windows(reach, reach) for protein in train])
    one_hot = OneHotEncoder(handle_unknown="ignore").fit(windows)
    scored = classes != UNSCORED
    model = LogisticRegression(C=1, max_iter=1000)
    model.fit(one_hot.transform(windows[scored]), classes[scored] == HELIX)
    calls = [model.predict(one_hot.transform(own.windows(reach, reach))) for own in test]
    return [np.where(is_helix, HELIX, INSIDE) for is_helix in calls]


def boundary_offsets(protein: Protein, path: Integers) -> Integers:
    """From each helix's start and end to the nearest predicted start and end, in residues."""
    true, found = np.reshape(protein.helices, (-1, 2)), runs(path == HELIX)
    return abs(true[:, None] - found).min(axis=1, initial=len(path)).ravel()


def report(name: str, proteins: list[Protein], paths: list[Integers], has_sides: bool) -> None:
    classes = all_classes(proteins)
    truth, called = classes[classes != UNSCORED], np.concatenate(paths)[classes != UNSCORED]
    offsets = np.concatenate(list(map(boundary_offsets, proteins, paths)))
    helices = sum(len(runs(path == HELIX)) for path in paths)
    print(
        name,
        f"{np.mean((truth == HELIX) == (called == HELIX)):.3f}",
        f"{np.mean(truth == called):.3f}" if has_sides else "-",
        f"{offsets.mean():.1f}",
        f"{np.median(offsets):.1f}",
        helices,
        sep="\t",
    )


def main(path: str) -> None:
    proteins = sorted(read_proteins(path), key=lambda protein: protein.fold)
    folds = sorted({protein.fold for protein in proteins})
    if len(folds) < 3:
        sys.exit(f"{path} needs helical proteins in three folds or more: to count, tune and test")
    residues = np.count_nonzero(all_classes(proteins) != UNSCORED)
    helices = sum(len(protein.helices) for protein in proteins)
    print(f"{len(proteins)} proteins, {residues} scored residues, {helices} helices")
    print("method\thelix accuracy\t3-class accuracy\tmean offset\tmedian offset\thelices called")
    methods = {
        "n-grams, told the order of segments": by_ngrams,
        "HMM, from the sequence alone": by_hmm,
        "logistic window, from the sequence alone": by_logistic,
    }
    for name, method in methods.items():
        paths = []
        for fold in folds:
            train = [protein for protein in proteins if protein.fold != fold]
            paths += method(train, [protein for protein in proteins if protein.fold == fold])
        report(name, proteins, paths, has_sides=method is not by_logistic)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
