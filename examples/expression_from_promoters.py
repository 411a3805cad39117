"""Predicts gene expression from promoter motif counts and histone signal.

The motifs are JASPAR's. The promoters, the histone signal and the expression are simulated: two
factors raise expression and one lowers it, the more so where the chromatin is open.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV

import genoml_fast as gf
from genoml_fast.evaluation import compare

GENES, EFFECTS = 1500, np.array([1.0, 0.7, -0.8])

rng = np.random.default_rng(0)
motifs = gf.read_motifs(Path(__file__).parent / "data/reference_motifs.meme")
factors = sorted(motifs, key=lambda motif: -motif.width)[: len(EFFECTS)]
sites, openness = rng.poisson(0.8, (GENES, len(factors))), rng.random(GENES)


def promoter(counts: np.ndarray) -> str:
    planted = "".join(motif.consensus * count for motif, count in zip(factors, counts, strict=True))
    return planted + "".join(rng.choice(list("ACGT"), 500 - len(planted)))


expression = 3 * openness + 2 * openness * (sites @ EFFECTS) + rng.normal(0, 0.5, GENES)
histones = pd.DataFrame(
    {"H3K4me3": rng.poisson(2 + 40 * openness), "H3K27me3": rng.poisson(22 - 20 * openness)}
)
found = gf.Scanner(motifs).count(list(map(promoter, sites)))
counts = pd.DataFrame(found, columns=[f"{motif.name} {motif.id}" for motif in motifs])

models = {"ridge": RidgeCV(), "boosting": HistGradientBoostingRegressor(max_iter=40, max_depth=4)}
print("held-out R squared", *models, sep="\t")
for name, X in (("motifs", counts), ("histones", histones), ("both", counts.join(histones))):
    result = compare(models, X, expression, cv=5)
    print(name, *(f"{result.value('r2', model):.2f}" for model in models), sep="\t")
