"""Accuracy against training size for a generative and a discriminative model of binding sites.

python examples/psfm_against_svm.py [SIMULATIONS]

After Figure 3 of Libbrecht and Noble, Nat Rev Genet 16:321 (2015). Sites of width 19 are drawn from
a PSFM, and non-sites from a uniform background. The paper does not give its PSFM, so each
simulation draws one, with columns from a flat Dirichlet distribution.
"""

import sys

import numpy as np
from numpy.typing import NDArray

import genoml_fast as gf
from genoml_fast.kernels import WeightedDegree
from genoml_fast.svm import SVC

WIDTH = 19
SIZES = (1, 2, 4, 8, 16, 32, 64)  # sites to train on, and as many non-sites
TEST_SIZE = 100


def draw(frequencies: NDArray[np.float64], count: int, random: np.random.Generator) -> list[str]:
    """`count` sites, and then as many non-sites."""
    sites = random.multinomial(1, frequencies, (count, WIDTH)).argmax(axis=2)
    codes = np.vstack([sites, random.integers(4, size=sites.shape)])
    return ["".join(row) for row in np.array(list("ACGT"))[codes]]


def psfm_calls(sites: list[str], sequences: list[str], pseudocount: float) -> NDArray[np.bool_]:
    """Whether the likelihood ratio against the background is above 1."""
    motif = gf.PSFM.from_sites(sites)
    scanner = gf.Scanner(motif, bits=0, strands="forward", pseudocount=pseudocount, n_jobs=1)
    return scanner.best(sequences)[:, 0] > 0


def simulate(random: np.random.Generator) -> list[list[float]]:
    frequencies = random.dirichlet(np.ones(4), WIDTH)
    tests, truth = draw(frequencies, TEST_SIZE, random), np.repeat([True, False], TEST_SIZE)
    accuracies = []
    for size in SIZES:
        training = draw(frequencies, size, random)
        # Unnormalised, degree 1 is the linear kernel on one-hot letters.
        svm = SVC(WeightedDegree(1, normalize=False), n_jobs=1)
        calls = [psfm_calls(training[:size], tests, pseudocount) for pseudocount in (0.4, 4)]
        calls.append(svm.fit(training, np.repeat([True, False], size)).predict(tests))
        accuracies.append([np.mean(own == truth) for own in calls])
    return accuracies


def main(simulations: int = 500) -> None:
    random = np.random.default_rng(0)
    results = np.array([simulate(random) for _ in range(simulations)])
    means, margins = results.mean(axis=0), 1.96 * results.std(axis=0) / simulations**0.5
    print("sites\tPSFM, 0.1 a letter\tPSFM, 1 a letter\tSVM")
    for size, *row in zip(SIZES, means, margins, strict=True):
        print(size, *map("{:.3f} ± {:.3f}".format, *row), sep="\t")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
