"""Against ChromHMM's saved output."""

import gzip

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from genoml_fast import segmentation as seg
from genoml_fast.hmm import HMM, read_chromhmm
from genoml_fast.hmm.chromhmm import similarity_order


@pytest.fixture(scope="module")
def folder(data):
    return data / "chromatin"


@pytest.fixture(scope="module")
def tracks(folder):
    return seg.read_tracks(folder / "binary")


def numbers(path):
    return pl.read_csv(path, separator="\t")[:15, 1:].to_numpy()


@pytest.mark.parametrize(
    ("states", "likelihoods", "paths"),
    [
        (10, [-349991.187649, -392612.929242], [-362328.188398, -405735.132366]),
        (15, [-337144.739469, -378343.372679], [-350585.065385, -392024.716747]),
    ],
)
def test_likelihoods(states, likelihoods, paths, instruction_set, folder, tracks):
    model = read_chromhmm(folder / f"models/model_{states}.txt")
    chains = [tracks[sample, "chr11"] for sample in tracks.samples]
    assert_allclose([model.score(X) for X in chains], likelihoods, rtol=1e-10)
    assert_allclose([model.decode(X)[0] for X in chains], paths, rtol=1e-10)
    assert similarity_order(model.means_).tolist() in (
        list(range(states)),
        list(range(states))[::-1],
    )


def test_segments(instruction_set, folder, tracks, tmp_path):
    annotation = seg.read_model(folder / "models/model_15.txt").annotate(tracks)
    for sample in tracks.samples:
        annotation.write_bed(tmp_path / "own.bed", sample)
        expected = gzip.decompress((folder / f"segments/{sample}_15_segments.bed.gz").read_bytes())
        assert (tmp_path / "own.bed").read_bytes() == expected
    annotation.write_bed(tmp_path / "dense.bed", "GM12878", dense=True)
    ours, theirs = (
        [line.split("\t")[:8] for line in path.read_text().splitlines()[1:20]]
        for path in (tmp_path / "dense.bed", folder / "segments/GM12878_15_dense_first20.bed")
    )
    assert ours == theirs


def test_batch_em(instruction_set, tracks):
    expected = [-934743.843838, -835487.792, -811323.289, -793195.035, -779133.410]
    expected += [-770451.822, -765336.121, -761923.318, -759342.220, -757226.927629]
    assert_allclose(
        HMM(10, max_iter=10, tol=None, accelerate=False).fit(tracks).history_, expected, rtol=2e-9
    )


@pytest.mark.filterwarnings("ignore::genoml_fast.errors.ConvergenceWarning")
@pytest.mark.parametrize(("states", "theirs"), [(10, -742604.117), (15, -715488.112)])
def test_training_is_as_good(states, theirs, tracks):
    assert seg.train(tracks, states).hmm.log_likelihood_ >= theirs


@pytest.mark.parametrize(
    ("name", "table", "options"),
    [
        ("default", "table", {}),
        ("strict", "table", {"strict": True}),
        ("control", "table_control", {}),
    ],
)
def test_binarisations(name, table, options, folder, tmp_path):
    own = folder / "binarize"
    (path,) = seg.write_binary(
        seg.read_tracks(own / f"{table}.txt", own / "chrom.sizes", **options), tmp_path
    )
    assert path.name == "cell_chr22_binary.txt"
    assert path.read_bytes() == gzip.decompress((own / f"expected_{name}.txt.gz").read_bytes())


def test_counts(folder):
    own = folder / "binarize"
    found = seg.read_tracks(own / "table.txt", own / "chrom.sizes", counts=True)["cell", "chr22"]
    assert_array_equal(found[:, 0], np.loadtxt(own / "expected_counts.txt.gz", skiprows=2))


def test_enrichments(folder):
    annotation, own = (
        seg.read_segments(folder / "segments/GM12878_15_segments.bed.gz"),
        folder / "enrichment",
    )
    assert annotation.samples == ["GM12878"]
    found = seg.overlap_enrichment(annotation, own / "coords")
    assert_allclose(found[:, 1:].to_numpy(), numbers(own / "GM12878_15_overlap.txt"), atol=6e-6)
    found = seg.neighborhood_enrichment(annotation, own / "RefSeqTSS.hg18.txt.gz")
    assert_allclose(
        found[:, 1:].to_numpy(), numbers(own / "GM12878_15_RefSeqTSS_neighborhood.txt"), atol=6e-6
    )


def test_model_comparison_and_writing(folder, tmp_path):
    small, large = (seg.read_model(folder / f"models/model_{n}.txt") for n in (10, 15))
    found = seg.compare_models(large, [small, large])
    assert_allclose(found[:, 1:].to_numpy(), numbers(folder / "models/compare_15.txt"), atol=6e-6)
    large.write_chromhmm(tmp_path / "model.txt")
    ours, theirs = (
        [line.split("\t") for line in path.read_text().splitlines()[1:]]
        for path in (tmp_path / "model.txt", folder / "models/model_15.txt")
    )
    assert [row[:-1] for row in ours] == [row[:-1] for row in theirs]
    assert_allclose(*([float(row[-1]) for row in rows] for rows in (ours, theirs)), atol=1e-12)
