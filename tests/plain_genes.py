"""The best set of whole genes without UTRs, by trying every exon of every gene."""

from functools import cache

import numpy as np

from genoml_fast._native import TABLED_LENGTHS, TAIL_SLOPES

PAD = 70


def number(word):
    return int(word.translate(str.maketrans("ACGT", "0123")), 4)


def length_score(row, length):
    if length <= TABLED_LENGTHS:
        return row[length]
    return max(row[TABLED_LENGTHS + 1 : -1] - np.array(TAIL_SLOPES) * length)


def genes_on_strand(text, parts, stops, least):
    """The best score by start and end, with all weights 1. `text` has PAD letters on each side."""
    ends = range(PAD, len(text) - PAD + 1)

    def sites(kind):
        cores, weights, before = parts.signals[kind]
        scores = {
            at: cores[number(text[at - 3 : at + 3])]
            + sum(row[number(text[at - before + n :][:4])] for n, row in enumerate(weights))
            for at in ends
        }
        return {at: score for at, score in scores.items() if score >= least}

    starts, donors, acceptors, last = map(sites, ["start", "donor", "acceptor", "stop"])

    @cache
    def rest(begin, held, after_intron):
        """By the gene's end, the best score from an exon that begins with part of a codon held."""
        best, content, codon = {}, 0, held
        for end in range(begin + 1, ends[-1] + 1):
            content += parts.content[len(codon)][number(text[end - 6 : end])]
            codon += text[end - 1]
            lengths = [length_score(own, end - begin) for own in parts.exons[1, int(after_intron)]]
            if codon in stops:
                return best | (
                    {end: max(best.get(end, -np.inf), content + lengths[0] + last[end])}
                    if end in last
                    else {}
                )
            codon = codon[: len(codon) % 3]
            for acceptor in (own for own in acceptors if own > end and end in donors):
                intron = (
                    donors[end] + length_score(parts.introns, acceptor - end) + acceptors[acceptor]
                )
                for at, score in rest(acceptor, codon, True).items():
                    best[at] = max(best.get(at, -np.inf), content + lengths[1] + intron + score)
        return best

    return {
        (at - PAD, end - PAD): own + score
        for at, own in starts.items()
        for end, score in rest(at, "", False).items()
    }


def best_total(sequence, parts, stops, least):
    forward = "C" * PAD + sequence + "C" * PAD
    reverse = forward.translate(str.maketrans("ACGT", "TGCA"))[::-1]
    genes = list(genes_on_strand(forward, parts, stops, least).items())
    for (start, end), score in genes_on_strand(reverse, parts, stops, least).items():
        genes.append(((len(sequence) - end, len(sequence) - start), score))
    best = np.zeros(len(sequence) + 1)
    for (start, end), score in sorted(genes, key=lambda gene: gene[0][1]):
        best[end:] = max(best[end], best[start] + score)
    return best[-1]
