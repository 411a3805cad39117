"""The other scanners, each given our matrices and its own fastest way in.

`scan` takes what `encode` made and returns the number of hits, on both strands.
"""

import lightmotif
import memelite
import MOODS.scan
import MOODS.tools
import numpy as np


class Lightmotif:
    def __init__(self, motifs, pvalue):
        self.matrices = []
        for motif in motifs:
            matrix = lightmotif.ScoringMatrix(
                dict(zip("ACGT", motif.log_odds().T.tolist(), strict=True))
            )
            threshold = matrix.score(pvalue)
            self.matrices += [(matrix, threshold), (matrix.reverse_complement(), threshold)]

    def encode(self, sequence):
        return lightmotif.stripe(sequence)

    def scan(self, striped):
        return sum(len(list(lightmotif.scan(m, striped, threshold=t))) for m, t in self.matrices)


class Moods:
    def __init__(self, motifs, pvalue):
        background = [0.25] * 4
        matrices = [motif.log_odds().T.tolist() for motif in motifs]
        thresholds = [MOODS.tools.threshold_from_p(m, background, pvalue) for m in matrices]
        matrices += [MOODS.tools.reverse_complement(matrix) for matrix in matrices]
        self.scanner = MOODS.scan.Scanner(9 if len(motifs) > 1 else 7)  # the length of its keys
        self.scanner.set_motifs(matrices, background, thresholds * 2)

    def encode(self, sequence):
        return sequence

    def scan(self, sequence):
        return sum(map(len, self.scanner.scan(sequence)))


class Memelite:
    """It has no compiled form, so each call repeats its set-up."""

    def __init__(self, motifs, pvalue):
        self.matrices = {motif.id: motif.probabilities().T.copy() for motif in motifs}
        self.pvalue = pvalue

    def encode(self, sequence):
        letters = np.frombuffer(sequence.encode(), np.uint8)
        return (letters == np.frombuffer(b"ACGT", np.uint8)[:, None]).view(np.int8)[None]

    def scan(self, one_hot):
        options = {"eps": 1e-12, "threshold": self.pvalue, "return_counts": True}
        return memelite.fimo(self.matrices, one_hot, **options).sum()


PEERS = {"lightmotif": Lightmotif, "MOODS": Moods, "memelite": Memelite}
