"""The string kernels and their SVM's explanations, written straight from the definitions."""

from itertools import product
from math import exp, floor, log

import numpy as np

DNA, PROTEIN = "ACGT", "ACDEFGHIKLMNPQRSTVWY"


def letters_of(kernel):
    return PROTEIN if kernel.alphabet == "protein" else DNA


def other_strand(sequence):
    return sequence.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def random_sequences(rng, count, shortest, longest, letters=DNA):
    """Related enough to share words: pieces of one template, mutated, with a repeat in it."""
    template = "".join(rng.choice(list(letters), 2 * longest))
    template = template[: longest // 2] + letters[:2] * (longest // 8) + template[longest // 2 :]
    sequences = []
    for _ in range(count):
        start = rng.integers(longest)
        piece = np.array(list(template[start : start + rng.integers(shortest, longest + 1)]))
        changed = rng.random(len(piece)) < 0.2
        piece[changed] = rng.choice(list(letters), changed.sum())
        sequences.append("".join(piece))
    return sequences


def words(kernel, sequence, both_strands):
    """Each word's offset, codes and weight."""
    length, (peak, half_life) = kernel.word_length, kernel.centre_weights()
    count, letters = len(sequence) - length + 1, letters_of(kernel)
    found = []
    for at in range(count):
        word = sequence[at : at + length]
        weight = min(peak, floor(peak * 2 ** (-abs(count // 2 - at) / half_life)) + 1)
        if set(word) <= set(letters):
            for strand in [word, other_strand(word)][: 1 + both_strands]:
                found.append((at, [letters.index(letter) for letter in strand], weight))
    return [np.array(column) for column in zip(*found, strict=True)]


def word_similarity(kernel, x, y):
    _, x_words, x_weights = words(kernel, x, False)
    _, y_words, y_weights = words(kernel, y, kernel.both_strands)
    worths = np.pad(kernel.worths(), (0, kernel.word_length))
    return x_weights @ worths[(x_words[:, None] != y_words).sum(axis=2)] @ y_weights


def mismatch_features(sequence, k, m, letters):
    present = [sequence[at : at + k] for at in range(len(sequence) - k + 1)]
    return [
        sum(sum(a != b for a, b in zip(word, own, strict=True)) <= m for own in present)
        for word in product(letters, repeat=k)
    ]


def weighted_degree(kernel, x, y):
    total, degree = 0, kernel.degree
    for k in range(1, degree + 1):
        for i, j in product(range(len(x) - k + 1), repeat=2):
            if abs(i - j) <= kernel.shift and x[i : i + k] == y[j : j + k]:
                share = 1 if i == j else 1 / (2 * (abs(i - j) + 1))
                is_known = set(x[i : i + k]) <= set(letters_of(kernel))
                total += is_known * share * 2 * (degree + 1 - k) / (degree * (degree + 1))
    return total


def local_alignment(kernel, x, y, score):
    """Sums over every increasing series of paired positions, in logarithms."""

    def gap(letters):
        return letters and kernel.gap_open + (letters - 1) * kernel.gap_extend

    ending = {}
    for i, j in product(range(len(x)), range(len(y))):
        before = [
            value - kernel.beta * (gap(i - a - 1) + gap(j - b - 1))
            for (a, b), value in ending.items()
            if a < i and b < j
        ]
        ending[i, j] = kernel.beta * score(x[i], y[j]) + np.logaddexp.reduce([0, *before])
    return np.logaddexp.reduce([0, *ending.values()]) / kernel.beta


def on_strands(similarity):
    def both(kernel, x, y):
        strands = [x, other_strand(x)][: 1 + kernel.both_strands]
        return sum(similarity(kernel, strand, y) for strand in strands)

    return both


def gram(similarity, kernel, xs, ys):
    values = np.array([[similarity(kernel, x, y) for y in ys] for x in xs], float)
    if kernel.normalize:
        rows, columns = ([similarity(kernel, own, own) for own in side] for side in (xs, ys))
        values /= np.sqrt(np.outer(rows, columns))
    return np.exp(kernel.rbf_gamma() * (values - 1)) if kernel.rbf_gamma() else values


def hypothetical_importance(kernel, support, coefficients, x):
    length, worths, gamma = kernel.word_length, kernel.worths(), kernel.rbf_gamma()
    values = np.zeros((len(letters_of(kernel)), len(x)))
    for y, factor in zip(support, coefficients, strict=True):
        if kernel.normalize:
            factor /= (word_similarity(kernel, x, x) * word_similarity(kernel, y, y)) ** 0.5
        if gamma:
            value = gram(word_similarity, kernel, [x], [y])[0, 0]
            linear = 1 + log(value) / gamma
            factor *= (value - exp(-gamma)) / linear if linear > 1e-14 else 0
        _, y_words, y_weights = words(kernel, y, kernel.both_strands)
        for at, word, weight in zip(*words(kernel, x, False), strict=True):
            for row in np.flatnonzero((y_words != word).sum(axis=1) < len(worths)):
                differs = y_words[row] != word
                for offset, letter in enumerate(y_words[row]):
                    others = differs.sum() - differs[offset]
                    share = worths[others] / (length - others)
                    values[letter, at + offset] += factor * weight * y_weights[row] * share
    return values


def mutagenesis(score, x, letters):
    changes = np.zeros((len(letters), len(x)))
    cells = [(row, at) for row, at in np.ndindex(changes.shape) if x[at] in letters]
    scores = score([x, *(x[:at] + letters[row] + x[at + 1 :] for row, at in cells)])
    changes[tuple(zip(*cells, strict=True))] = scores[1:] - scores[0]
    return changes


def largest_violation(matrix, signs, costs, coefficients):
    """LIBSVM's stopping rule, from the whole kernel matrix."""
    residuals = signs - matrix @ coefficients
    can_rise = coefficients < np.maximum(signs * costs, 0)
    can_fall = coefficients > np.minimum(signs * costs, 0)
    return residuals[can_rise].max() - residuals[can_fall].min()
