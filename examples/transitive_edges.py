"""A simulated chain A -> B -> C, after Libbrecht and Noble's Figure 6.

A and C are correlated only through B, which a method can see only if it takes all three together.
The forest sees little of that: among twelve other genes, most splits cannot choose between B and A.
"""

import numpy as np

from genoml_fast.networks import infer_network

rng = np.random.default_rng(0)
a = rng.normal(size=500)
b = a + 0.5 * rng.normal(size=500)
c = b + 0.5 * rng.normal(size=500)

others = rng.normal(size=(500, 12))

print("method\tA - B\tB - C\tA - C")
for method in ("correlation", "partial", "glasso", "bayesian", "forest"):
    scores = infer_network(np.c_[a, b, c, others], method)
    print(method, *(f"{scores[pair]:.2f}" for pair in ((0, 1), (1, 2), (0, 2))), sep="\t")
