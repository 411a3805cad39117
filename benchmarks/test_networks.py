"""The search for a Bayesian network against pgmpy's hill climbing, by pgmpy's own scores."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pgmpy.base import DAG
from pgmpy.estimators import BDeu, BICGauss, HillClimbSearch

from genoml_fast.expression import Expression
from genoml_fast.networks import bayesian

MOST_PARENTS = 2  # pgmpy lists all paths to check a reversal, and with five does not end


@pytest.fixture(scope="module")
def cell_cycle():
    """Spellman's 800 periodic genes, or without the data, as many seeded ones."""
    if "GENOML_FAST_DATA" not in os.environ:
        rng = np.random.default_rng(0)
        X = 0.15 * rng.normal(size=(77, 8)) @ rng.normal(size=(8, 800))
        return X + rng.normal(0, 0.4, X.shape)
    table = pd.read_csv(
        Path(os.environ["GENOML_FAST_DATA"], "function/spellman_expression.tsv.gz"),
        sep="\t",
        index_col=0,
    )
    return table[table.pop("cell_cycle") == 1].to_numpy().T


@pytest.mark.parametrize("model", ["gaussian", "discrete"])
def test_search(model, cell_cycle, seconds, our_seconds, compare):
    X = cell_cycle[:, :100]
    X = np.nan_to_num(X - np.nanmean(X, axis=0))
    graphs = []
    frame = pd.DataFrame(X if model == "gaussian" else 1 * (X > 0.5) - (X < -0.5)).add_prefix("g")
    levels = {name: [-1, 0, 1] for name in frame}
    score = BICGauss(frame) if model == "gaussian" else BDeu(frame, 10, state_names=levels)

    def ours():
        return next(bayesian.networks(X, 0, model, MOST_PARENTS, 15))

    def theirs():
        search = HillClimbSearch(frame)
        graphs.append(search.estimate(score, max_indegree=MOST_PARENTS, show_progress=False))

    compare(f"Bayesian network, {model}", our_seconds(ours), {"pgmpy": seconds(theirs, 1)})
    found = DAG([(f"g{own}", f"g{gene}") for gene, parents in ours().items() for own in parents])
    found.add_nodes_from(frame)
    print(f"{model}: score {score.score(found):.1f}, and pgmpy's {score.score(graphs[0]):.1f}")
    assert score.score(found) >= score.score(graphs[0])


def test_memory(cell_cycle, peak_megabytes, compare, tmp_path):
    Expression(cell_cycle, range(77), [f"g{at}" for at in range(800)]).write(tmp_path / "own.tsv")
    peak = peak_megabytes(
        "network", tmp_path / "own.tsv", "-m", "bayesian", "-t1", "-o", tmp_path / "edges.tsv"
    )
    compare("Memory, 200 networks of 800 genes", peak, {"limit": 2000}, "MB")
