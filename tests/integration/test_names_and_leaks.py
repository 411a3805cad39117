from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest

import genoml_fast as gf
from genoml_fast import integration
from genoml_fast.errors import InputWarning
from genoml_fast.evaluation import compare
from genoml_fast.integration import MLPK, Features, GeneKernel, MultipleKernelSVC, align
from genoml_fast.svm import SVC

GENES = [f"g{number:02}" for number in range(24)]


@pytest.fixture
def gram(rng):
    return pd.DataFrame(np.corrcoef(rng.normal(size=(24, 9))), GENES, GENES)


def test_frames_are_matched_by_name(gram):
    turned = gram.iloc[::-1, ::-1]
    assert (GeneKernel(GENES, turned).values == gram.values).all()
    assert (Features(GENES, gram[::-1]).values == gram.values).all()
    assert (align({"k": turned}).kernels()[..., 0] == gram.values).all()
    model = MultipleKernelSVC().fit([gram], np.arange(24) % 2)
    with pytest.raises(gf.InputError, match="in their order"):
        model.predict([turned])


def test_headings_are_no_genes(write):
    terms = integration.read_annotations(pl.DataFrame({"term": ["GO1", "GO2"], "gene": ["x", "y"]}))
    assert terms.genes == ["x", "y"]
    assert integration.read_graph(write("own", "from,to\nx,y\ny,z\n"), (0, 1)).genes == list("xyz")


def test_labels(gram):
    data = align({"k": gram})
    assert data.labels({"g00": True, "g01": False}).sum() == 1
    with pytest.warns(InputWarning, match="is 'G01' the same as 'g01'"):
        data.labels(["g00", "G01"])


def test_features_of_unlike_kinds_need_their_own_kernel(rng):
    y = np.arange(24) % 2
    features = Features(
        GENES, np.c_[rng.normal(5000, 9, 24), 5 * y + rng.random(24), rng.random(24)]
    )
    with pytest.raises(gf.InputError, match="rbf_kernel"):
        align({"own": features}).kernels()
    kernels = align({"own": integration.rbf_kernel(features)}).kernels()
    assert compare(MultipleKernelSVC(), kernels, y, cv=3).value("auroc") > 0.95


def test_compare_holds_out_genes(gram):
    pairs = np.array(list(combinations(GENES, 2)))
    model, y = SVC(MLPK(gram)), np.arange(len(pairs)) % 2
    expected = compare(model, pairs, y, cv=integration.gene_folds(pairs))
    assert compare(model, pairs, y).predictions().equals(expected.predictions())
    with pytest.warns(InputWarning, match="genes that it trained on"):
        compare(model, pairs, y, cv=np.arange(len(pairs)) % 3)
