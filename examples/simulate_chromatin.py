"""Write invented ChIP-seq reads of five marks in two samples, to try `genoml-fast segment` on.

    python examples/simulate_chromatin.py FOLDER

The folder gets the reads, samples.tsv, chrom.sizes, genes.gtf and the true states.
"""

import sys
from pathlib import Path

import numpy as np

BIN, READ, SHIFT = 200, 36, 100
MARKS = ["H3K4me3", "H3K27ac", "H3K4me1", "H3K36me3", "H3K27me3"]
READS_PER_BIN = {
    "quiescent": [0.4, 0.4, 0.4, 0.4, 0.4],
    "promoter": [14, 10, 2, 0.4, 0.4],
    "transcribed": [0.4, 0.4, 0.4, 8, 0.4],
    "enhancer": [0.4, 8, 10, 0.4, 0.4],
    "polycomb": [0.4, 0.4, 0.4, 0.4, 8],
}
# A locus is these states in turn, each with its mean length in bins.
LOCUS = [
    ("quiescent", 60),
    ("enhancer", 6),
    ("quiescent", 30),
    ("promoter", 7),
    ("transcribed", 30),
    ("quiescent", 60),
    ("polycomb", 20),
]

folder, random = Path(sys.argv[1]), np.random.default_rng(0)
folder.mkdir(parents=True, exist_ok=True)


def write(name: str, rows: list[tuple[object, ...]]) -> None:
    (folder / name).write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))


segments, sizes, genes = [], {}, []
for chrom, loci in (("chr1", 60), ("chr2", 30)):
    end = 0
    for state, length in LOCUS * loci:
        start, end = end, end + BIN * (2 + random.poisson(length - 2))
        segments.append((chrom, start, end, state))
        if state == "transcribed":
            name = f'gene_id "g{len(genes) + 1}";'
            genes.append((chrom, "invented", "gene", start - 3 * BIN, end, ".", "+", ".", name))
    sizes[chrom] = end
write("chrom.sizes", list(sizes.items()))
write("genes.gtf", genes)

table: list[tuple[object, ...]] = [("sample", "mark", "file")]
for sample, lost_enhancers in (("untreated", 0), ("treated", 0.4)):
    truth = [
        (*place, "quiescent" if state == "enhancer" and random.random() < lost_enhancers else state)
        for *place, state in segments
    ]
    write(f"{sample}_truth.bed", truth)
    for column, mark in enumerate(MARKS):
        reads: list[tuple[object, ...]] = []
        for chrom, start, end, state in truth:
            count = random.poisson(READS_PER_BIN[state][column] * (end - start) / BIN)
            for middle in random.integers(max(start, SHIFT), min(end, sizes[chrom] - SHIFT), count):
                strand = "+-"[middle % 2]
                first = middle - SHIFT if strand == "+" else middle + SHIFT + 1 - READ
                reads.append((chrom, first, first + READ, ".", 0, strand))
        write(f"{sample}_{mark}.bed", reads)
        table.append((sample, mark, f"{sample}_{mark}.bed"))
write("samples.tsv", table)
