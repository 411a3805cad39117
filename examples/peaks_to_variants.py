"""From ChIP-seq peaks to a model, and on to the variants that it expects to matter.

python examples/peaks_to_variants.py [PEAKS.bed GENOME.fa VARIANTS.vcf]
"""

import sys
from pathlib import Path

import genoml_fast as gf
from genoml_fast.kernels import GappedKmer
from genoml_fast.svm import SVC, cross_validate

DATA = Path(__file__).parent / "data"


def main(peaks: Path, genome: Path, vcf: Path) -> None:
    positives = gf.read_sequences(genome, peaks)
    negatives = gf.read_sequences(genome, gf.matched_regions(peaks, genome))
    sequences = positives + negatives
    labels = [1] * len(positives) + [0] * len(negatives)

    model = SVC(GappedKmer())
    # With peaks on many chromosomes, also pass groups=sequences.chroms.
    print(f"Cross-validated AUROC: {cross_validate(model, sequences, labels)['auroc'].mean():.2f}")

    model.fit(sequences, labels)
    print(model.kmer_weights(top=5))
    effects = model.variants(genome, vcf).sort("delta_svm")
    print(effects.select("id", "ref", "alt", "difference", "delta_svm"))


if __name__ == "__main__":
    defaults = [DATA / name for name in ("peaks.bed", "chr20_excerpt.fa.gz", "variants.vcf")]
    main(*(list(map(Path, sys.argv[1:])) or defaults))
