import pickle
from itertools import combinations, product

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone

from genoml_fast.errors import InputError
from genoml_fast.evaluation import compare
from genoml_fast.integration import MLPK, TPPK, EvidenceNetwork, GeneKernel, gene_folds
from genoml_fast.svm import SVC

KINDS = {"physical": ["two_hybrid", "pull_down", "binding"], "expression": ["correlation"]}
KIND_TABLES = {"physical": [[0.9, 0.1], [0.3, 0.7]], "expression": [[0.8, 0.2], [0.4, 0.6]]}
ASSAY_TABLES = {
    "two_hybrid": [[0.95, 0.05], [0.4, 0.6]],
    "pull_down": [[0.9, 0.1], [0.2, 0.8]],
    "binding": [[0.8, 0.2], [0.1, 0.9]],
    "correlation": [[0.6, 0.3, 0.1], [0.1, 0.3, 0.6]],
}


def test_pair_kernels_against_their_formulas(rng, monkeypatch):
    monkeypatch.setattr("genoml_fast.integration.pairs._ENTRIES_AT_ONCE", 30)
    K = np.corrcoef(rng.normal(size=(9, 5)))
    X, Y = rng.integers(9, size=(20, 2)), rng.integers(9, size=(7, 2))
    tppk = [[K[a, c] * K[b, d] + K[a, d] * K[b, c] for c, d in Y] for a, b in X]
    mlpk = [[(K[a, c] - K[a, d] - K[b, c] + K[b, d]) ** 2 for c, d in Y] for a, b in X]
    names = np.array(list("ihgfedcba"))
    for lift, expected in (TPPK, tppk), (MLPK, mlpk):
        assert np.allclose(lift(K)(X, Y), expected)
        assert np.allclose(lift(GeneKernel(names, K))(names[X[:, ::-1]], names[Y]), expected)
    with pytest.raises(InputError, match="lacks '-1'"):
        TPPK(K)([(0, -1)])
    with pytest.raises(InputError, match="GB"):
        TPPK(K)(np.zeros((400_000, 2), int))


@pytest.mark.parametrize(("unseen", "new_genes"), [("both", 2), ("one", 1)])
def test_folds_hold_out_genes(unseen, new_genes):
    pairs = np.array(list(combinations("abcdefghijkl", 2)))
    for train, test in gene_folds(pairs, 3, unseen=unseen):
        assert len(train) == 8 * 7 // 2
        assert set(np.isin(pairs[test], pairs[train], invert=True).sum(axis=1)) == {new_genes}
    with pytest.raises(InputError, match="no test pair"):
        gene_folds(pairs, 12)


@pytest.mark.parametrize("lift", [TPPK, MLPK])
def test_pairs_of_new_genes_are_classified(rng, lift):
    complexes = np.arange(45) % 3
    points = np.eye(3)[complexes] + rng.normal(0, 0.1, (45, 3))
    pairs = np.array(list(combinations(range(45), 2)))
    y = np.equal(*complexes[pairs].T)
    model = SVC(lift(GeneKernel(range(45), points @ points.T)))
    assert compare(model, pairs.astype(str), y, cv=gene_folds(pairs)).value("auroc") > 0.9


def enumerated(prior, seen):
    """P(related | seen), from every state of the whole network."""
    totals = [0, 0]
    for related, *states in product([0, 1], [0, 1], [0, 1], [0, 1], [0, 1], [0, 1], [0, 1, 2]):
        hidden = dict(zip(KINDS, states[:2], strict=True))
        levels = dict(zip(ASSAY_TABLES, states[2:], strict=True))
        chance = prior if related else 1 - prior
        for kind, assays in KINDS.items():
            chance *= KIND_TABLES[kind][related][hidden[kind]]
            chance *= np.prod([ASSAY_TABLES[own][hidden[kind]][levels[own]] for own in assays])
        if all(np.isnan(value) or value == levels[own] for own, value in seen.items()):
            totals[related] += chance
    return totals[1] / sum(totals)


def simulated(rng, count):
    related, columns = (rng.random(count) < 0.3).astype(int), {}
    for kind, assays in KINDS.items():
        hidden = (rng.random(count) < np.array(KIND_TABLES[kind])[related, 1]).astype(int)
        for assay in assays:
            bounds = np.cumsum(ASSAY_TABLES[assay], axis=1)[hidden]
            levels = (rng.random((count, 1)) > bounds).sum(axis=1)
            columns[assay] = np.where(rng.random(count) < 0.3, np.nan, levels)
    return pl.DataFrame(columns), related


def test_given_tables_against_enumeration(rng):
    X, _ = simulated(rng, 30)
    network = EvidenceNetwork.from_tables(0.3, KINDS, KIND_TABLES, ASSAY_TABLES)
    expected = [enumerated(0.3, row) for row in X.iter_rows(named=True)]
    assert network.predict_proba(X[X.columns[::-1]])[:, 1] == pytest.approx(expected)
    nothing = {assay: [np.nan] for assay in ASSAY_TABLES}
    assert network.predict_proba(nothing)[0, 1] == pytest.approx(0.3)


def test_tables_are_learned(rng):
    X, y = simulated(rng, 40_000)
    network = pickle.loads(pickle.dumps(clone(EvidenceNetwork(KINDS)).fit(X, y)))
    assert np.allclose(network.kind_tables_["physical"], KIND_TABLES["physical"], atol=0.03)
    truth = EvidenceNetwork.from_tables(0.3, KINDS, KIND_TABLES, ASSAY_TABLES)
    assert abs(network.predict_proba(X) - truth.predict_proba(X)).mean() < 0.01


def test_a_repeated_assay_counts_once_within_its_kind(rng):
    y = rng.random(5000) < 0.3
    assay = (rng.random(5000) < np.where(y, 0.8, 0.2)).astype(float)
    X = np.column_stack([assay] * 3)
    once = EvidenceNetwork().fit(X[:, :1], y).contributions(X)
    grouped = EvidenceNetwork({"same": [0, 1, 2]}).fit(X, y).contributions(X)
    assert np.allclose(grouped, once, atol=0.05)


def test_continuous_evidence_in_compare(rng):
    y = rng.random(2000) < 0.1
    X = pl.DataFrame({"score": rng.normal(2 * y), "never": np.full(2000, np.nan)})
    assert compare(EvidenceNetwork(), X, y, cv=3).value("auroc") > 0.87


def test_bad_evidence():
    given = EvidenceNetwork.from_tables(0.3, KINDS, KIND_TABLES, ASSAY_TABLES)
    with pytest.raises(InputError, match="lacks the assays 'pull_down'"):
        given.predict({"two_hybrid": [1]})
    with pytest.raises(InputError, match="a level from 0 to 1"):
        given.predict({assay: [0.5] for assay in ASSAY_TABLES})
    with pytest.raises(InputError, match="sum to 1"):
        EvidenceNetwork.from_tables(0.3, KINDS, KIND_TABLES | {"physical": np.ones((2, 2))}, {})
    with pytest.raises(InputError, match="listed twice"):
        EvidenceNetwork({"a": [0], "b": [0]}).fit(np.eye(2), [0, 1])
