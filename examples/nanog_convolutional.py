"""A convolutional network beside a gapped k-mer SVM, on NANOG's binding sites in H1 cells.

python examples/nanog_convolutional.py FOLDER

The folder has nanog_{train,test}_{pos,neg}.fa.gz and nanog_lsgkm_t2.model.txt.gz: the sequences
and the LS-GKM model of Shrikumar et al., Bioinformatics 35:i173 (2019). NANOG binds beside OCT4
and SOX2, so a filter should learn their joint motif.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import genoml_fast as gf
from genoml_fast.neural import ConvClassifier
from genoml_fast.svm import read_lsgkm

KNOWN_MOTIFS = Path(__file__).parent / "data" / "reference_motifs.meme"
OCT4_SOX2 = "MA0142.1"


def read_set(folder: Path, part: str) -> tuple[gf.Sequences, list[int]]:
    bound, unbound = (
        gf.read_sequences(folder / f"nanog_{part}_{label}.fa.gz") for label in ("pos", "neg")
    )
    return bound + unbound, [1] * len(bound) + [0] * len(unbound)


def similarity(found: gf.PSFM, known: gf.PSFM) -> float:
    """The best correlation of their frequencies over all of `known`, at any offset and strand."""
    margin = np.full((known.width // 2, 4), 0.25)
    correlations = []
    for strand in (found, found.reverse_complement()):
        padded = np.vstack([margin, strand.frequencies, margin])
        for start in range(len(padded) - known.width + 1):
            window = padded[start : start + known.width]
            correlations.append(np.corrcoef(window.ravel(), known.frequencies.ravel())[0, 1])
    return float(max(correlations))


def main(folder: Path) -> None:
    training, test = read_set(folder, "train"), read_set(folder, "test")
    network = ConvClassifier().fit(*training)
    svm = read_lsgkm(folder / "nanog_lsgkm_t2.model.txt.gz", n_jobs=1)
    for name, model in {"network": network, "SVM": svm}.items():
        print(f"{name} AUROC\t{roc_auc_score(test[1], model.decision_function(test[0])):.4f}")

    known = next(motif for motif in gf.read_motifs(KNOWN_MOTIFS) if motif.id == OCT4_SOX2)
    best = max(network.filters(training[0]), key=lambda found: similarity(found, known))
    print(f"{known.name}\t{known.consensus}")
    print(f"{best.id}\t{best.consensus}")
    print(f"correlation\t{similarity(best, known):.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
