"""Writes an invented genome with UTRs: genome.fa, known.gff3 for chr1 and truth.gff3 for chr2.

Usage: python examples/simulate_genes.py FOLDER
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np

from genoml_fast.genes import Gene, write_gff

rng = np.random.default_rng(0)
STOPS = ["TAA", "TAG", "TGA"]
CODONS = [codon for codon in map("".join, product("ACGT", repeat=3)) if codon not in STOPS]
USAGE = rng.dirichlet([2] * len(CODONS))


def letters(count: int, shares: tuple[float, ...] = (0.3, 0.2, 0.2, 0.3)) -> str:
    return "".join(rng.choice(list("ACGT"), count, p=shares))


def intron() -> str:
    middle = letters(40 + rng.geometric(1 / 60))
    return f"GTAAGT{middle}{letters(12, (0.1, 0.3, 0, 0.6))}CAG"


def transcript() -> list[tuple[str, str]]:
    """Its pieces from 5' to 3', each as a kind and letters."""
    cds = "ATG" + "".join(rng.choice(CODONS, rng.integers(120, 400), p=USAGE)) + rng.choice(STOPS)
    cuts = np.sort(rng.choice(np.arange(30, len(cds) - 30, 40), rng.integers(4), replace=False))
    pieces = [("utr", "TCAGTC" + letters(rng.integers(30, 60)))]
    pieces += [("intron", intron())] * (rng.random() < 0.3) + [("utr", letters(20) + "CAAA")]
    for start, end in zip([0, *cuts], [*cuts, len(cds)], strict=True):
        pieces += [("intron", intron())] * bool(start) + [("cds", cds[start:end])]
    return [*pieces, ("utr", letters(rng.integers(50, 200)) + "AATAAA" + letters(16) + "CA")]


def chromosome(name: str, count: int) -> tuple[str, list[Gene]]:
    text, genes = letters(500), []
    for number in range(count):
        strand, spans = rng.choice(["+", "-"]).item(), {"utr": [], "cds": [], "intron": []}
        for kind, own in transcript()[:: 1 if strand == "+" else -1]:
            spans[kind].append((len(text), len(text) + len(own)))
            text += own if strand == "+" else own.translate(str.maketrans("ACGT", "TGCA"))[::-1]
        genes.append(Gene(f"{name}.{number}", name, strand, (*spans["cds"],), (*spans["utr"],)))
        text += letters(200 + rng.geometric(1 / 800))
    return text, genes


folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
(first, known), (second, truth) = chromosome("chr1", 60), chromosome("chr2", 60)
(folder / "genome.fa").write_text(f">chr1\n{first}\n>chr2\n{second}\n")
(folder / "new.fa").write_text(f">chr2\n{second}\n")
write_gff(known, folder / "known.gff3")
write_gff(truth, folder / "truth.gff3")
