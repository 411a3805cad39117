"""The other scanners, each given our matrices and its own fastest way in.

Each is made from log-odds as letters x positions lists. `scan` takes what `encode` made and returns
its own form of the hits on both strands, which `count` counts outside the timing.
"""

import lightmotif
import memelite
import MOODS.scan
import MOODS.tools
import numpy as np


class Lightmotif:
    def __init__(self, log_odds, pvalue):
        self.matrices = []
        for rows in log_odds:
            matrix = lightmotif.ScoringMatrix(dict(zip("ACGT", rows, strict=True)))
            threshold = matrix.score(pvalue)
            self.matrices += [(matrix, threshold), (matrix.reverse_complement(), threshold)]

    def encode(self, sequence):
        return lightmotif.stripe(sequence)

    def scan(self, striped):
        return [list(lightmotif.scan(m, striped, threshold=t)) for m, t in self.matrices]

    def count(self, hits):
        return sum(map(len, hits))


class Moods:
    def __init__(self, log_odds, pvalue):
        background, matrices = [0.25] * 4, list(log_odds)
        thresholds = [MOODS.tools.threshold_from_p(m, background, pvalue) for m in matrices]
        matrices += [MOODS.tools.reverse_complement(matrix) for matrix in matrices]
        self.scanner = MOODS.scan.Scanner(9 if len(log_odds) > 1 else 7)  # the length of its keys
        self.scanner.set_motifs(matrices, background, thresholds * 2)

    def encode(self, sequence):
        return sequence

    def scan(self, sequence):
        return self.scanner.scan(sequence)

    def count(self, hits):
        return sum(map(len, hits))


class Memelite:
    """It has no compiled form, so each call repeats its set-up."""

    def __init__(self, log_odds, pvalue):
        self.matrices = {str(at): 2 ** np.array(rows) / 4 for at, rows in enumerate(log_odds)}
        self.pvalue = pvalue

    def encode(self, sequence):
        letters = np.frombuffer(sequence.encode(), np.uint8)
        return (letters == np.frombuffer(b"ACGT", np.uint8)[:, None]).view(np.int8)[None]

    def scan(self, one_hot):
        options = {"eps": 1e-12, "threshold": self.pvalue, "return_counts": True}
        return memelite.fimo(self.matrices, one_hot, **options)

    def count(self, hits):
        return hits.sum()


PEERS = {"lightmotif": Lightmotif, "MOODS": Moods, "memelite": Memelite}
