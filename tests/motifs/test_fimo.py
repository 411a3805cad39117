"""Against the saved output of FIMO 5.4.1."""

import hashlib
import os
from unittest import mock

import numpy as np
import polars as pl
import pytest

import genoml_fast as gf

KEYS = ["motif_id", "start", "strand"]


def compare(ours, path):
    theirs = pl.read_csv(path, separator="\t").sort(KEYS)
    ours = ours.sort(KEYS)
    exact = [name for name in theirs.columns if name not in ("score", "p-value", "q-value")]
    assert ours.select(exact).equals(theirs.select(exact))
    np.testing.assert_allclose(ours["score"], theirs["score"], rtol=0, atol=1e-4)
    np.testing.assert_allclose(ours["p-value"], theirs["p-value"], rtol=0.005)
    return ours, theirs


@pytest.fixture(params=[1, 3], ids="{} threads".format)
def run(request, instruction_set, example_motifs, example_genome, tmp_path):
    def scan(**options):
        hits = gf.scan(
            example_motifs, example_genome, matches=True, n_jobs=request.param, **options
        )
        gf.write_hits(hits, tmp_path / "fimo.tsv", "fimo")
        return pl.read_csv(tmp_path / "fimo.tsv", separator="\t")

    return scan


def test_uniform_background_with_qvalues(run, data):
    ours, theirs = compare(run(pvalue=1e-3, qvalues=True), data / "motifs/fimo_reference.tsv.gz")
    ratios = theirs["q-value"] / ours["q-value"]  # FIMO's estimate of the share of null tests
    assert ratios.is_between(0.955, 1.011).all()


def test_default_background(run, data):
    compare(run(background="fimo"), data / "motifs/fimo_default_background.tsv.gz")


def test_priors(run, data):
    hits = run(priors=data / "motifs/synthetic_signal.wig", expected_sites=100)
    compare(hits, data / "motifs/fimo_priors.tsv.gz")


@pytest.mark.parametrize(("pvalue", "unreachable"), [(1e-4, 98), (1e-5, 322)])
def test_whole_library(data, example_genome, instruction_set, pvalue, unreachable):
    motifs = gf.read_motifs(data / "motifs/jaspar2024_vertebrates.meme")
    scanner = gf.Scanner(motifs, pvalue, n_jobs=3)
    assert len(scanner.unreachable) == unreachable
    with mock.patch.dict(os.environ, GENOML_FAST_SIMD=""):
        alone = pl.concat(gf.scan(motif, example_genome, pvalue, n_jobs=1) for motif in motifs)
    assert scanner.scan(example_genome).equals(alone.sort("start", maintain_order=True))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"pvalue": 1e-3}, (11301, "98bc16fdf8717c40")),
        ({"background": "fimo"}, (1629, "92dd552aa94e1f67")),
    ],
)
def test_digest_of_the_same_references(run, options, expected):
    """FIMO's sites, in a form that needs no reference data."""
    rows = sorted(run(**options).select(KEYS).rows())
    assert (len(rows), hashlib.sha256(repr(rows).encode()).hexdigest()[:16]) == expected
