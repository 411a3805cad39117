"""Tell true splice sites from decoys, given as aligned sequences of one length.

python examples/splice_sites.py TRAIN_POS TRAIN_NEG TEST_POS TEST_NEG
"""

import sys

from sklearn.metrics import average_precision_score, roc_auc_score

import genoml_fast as gf
from genoml_fast.kernels import Spectrum, WeightedDegree
from genoml_fast.svm import SVC

KERNELS = {
    "words anywhere": Spectrum(5),
    "letters by position": WeightedDegree(1),
    "words by position": WeightedDegree(20),
}


def labelled(positives: str, negatives: str) -> tuple[list[str], list[int]]:
    true, decoys = gf.read_sequences(positives), gf.read_sequences(negatives)
    return [*true, *decoys], [1] * len(true) + [0] * len(decoys)


def main(train_pos: str, train_neg: str, test_pos: str, test_neg: str) -> None:
    training, (sequences, truth) = labelled(train_pos, train_neg), labelled(test_pos, test_neg)
    print("kernel\tAUROC\tAUPRC")
    for name, kernel in KERNELS.items():
        scores = SVC(kernel).fit(*training).decision_function(sequences)
        auroc, auprc = roc_auc_score(truth, scores), average_precision_score(truth, scores)
        print(f"{name}\t{auroc:.4f}\t{auprc:.4f}")


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    main(*sys.argv[1:])
