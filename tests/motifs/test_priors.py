import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import plain
import pybigtools
import pytest

import genoml_fast as gf
from genoml_fast.io import track_summary
from genoml_fast.io.tracks import open_track

BEDGRAPH = "a\t0\t100\t1\na\t100\t200\t9\na\t300\t500\t0\nb\t0\t150\t1\n"
LENGTHS = {"a": 500, "b": 300, "c": 200}


@pytest.fixture
def priors(write):
    return gf.Priors(write("signal.bg", BEDGRAPH), LENGTHS, expected_sites=5)


def test_priors_follow_the_formula(priors):
    signal = np.ones(1000)  # the median fills the gaps
    signal[100:200], signal[300:500] = 9, 0
    weights = 4 / 999 + (1 - 4 / 999) * signal / 9
    expected = 5 * weights / weights.sum()
    found = np.concatenate([priors.log_odds(name, 0, size) for name, size in LENGTHS.items()])
    np.testing.assert_allclose(found, np.log2(expected / (1 - expected)))


def test_scores_gain_the_prior_at_their_start(rng, priors, write, instruction_set, small_batches):
    motifs = plain.random_motifs(rng, [6, 15])
    genome = {name: plain.random_letters(rng, size) for name, size in LENGTHS.items()}
    everything = gf.scan(motifs, write("g.fa", plain.fasta(genome)), 1, priors=priors)
    added = [
        priors.log_odds(chrom, at, at + 1)[0] for chrom, at in everything["chrom", "start"].rows()
    ]
    np.testing.assert_allclose(
        everything["score"], gf.scan(motifs, genome, 1)["score"].to_numpy() + added, atol=0.15
    )

    scanner = pickle.loads(pickle.dumps(gf.Scanner(motifs, 0.02, priors=priors)))
    hits = scanner.scan(genome)
    assert len(hits) > 20
    assert hits.equals(everything.filter(everything["pvalue"] <= 0.02))
    inside = hits.filter(hits["start"] >= 90, hits["end"] <= 400, chrom="a")
    assert scanner.scan(genome, [("a", 90, 400)]).drop("region").equals(inside)


@pytest.mark.parametrize(
    ("track", "sites", "message"),
    [
        (BEDGRAPH, 10_000, "too many"),
        ("chra\t0\t9\t1\n", 5, "the track has chra, but the sequences are a, b, c"),
        ("a\t0\t9\t-1\na\t9\t19\t2\n", 5, "nowhere negative"),
        ("a\t0\t9\t0\n", 5, "somewhere positive"),
    ],
)
def test_unusable_signal(write, track, sites, message):
    with pytest.raises(gf.InputError, match=message):
        gf.Priors(write("signal.bg", track), LENGTHS, expected_sites=sites)


def test_other_sequences_and_best_scores_are_refused(priors):
    scanner = gf.Scanner(gf.PSFM.from_sites(["ACGT"]), priors=priors)
    with pytest.raises(gf.InputError, match="outside the genome that the priors are for"):
        scanner.scan({"z": "ACGT"})
    with pytest.raises(gf.InputError, match="no priors"):
        scanner.best({"a": "ACGT"})


@pytest.fixture
def noisy_track(rng, tmp_path):
    values = rng.gamma(0.5, size=200_000).astype(np.float32)
    intervals = (("a", at, at + 1, value) for at, value in enumerate(values.tolist()))
    pybigtools.open(str(tmp_path / "a.bw"), "w").write({"a": 250_000}, intervals)
    return tmp_path / "a.bw", values.astype(float)


@pytest.mark.parametrize("kept", [0, 1 << 22])
def test_summary_of_many_distinct_values(noisy_track, monkeypatch, kept):
    monkeypatch.setattr(track_summary, "_MOST_VALUES_KEPT", kept)
    monkeypatch.setattr(track_summary, "_BASES_AT_ONCE", 30_000)
    path, values = noisy_track
    summary = track_summary.summarize(open_track(path), {"a": 250_000}, 100)
    median = np.quantile(values, 0.5, method="lower")
    filled = np.r_[values, np.full(50_000, median)]
    assert summary[:4] == (values.min(), values.max(), median, pytest.approx(filled.mean()))
    steps = np.rint((filled - values.min()) / np.ptp(values) * 99).astype(int)
    np.testing.assert_allclose(summary.shares, np.bincount(steps) / len(filled))


def test_threads_share_a_bigwig(noisy_track):
    priors = gf.Priors(noisy_track[0], {"a": 250_000}, expected_sites=5)
    expected = priors.log_odds("a", 0, 250_000)
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(lambda _: priors.log_odds("a", 0, 250_000), range(12)):
            np.testing.assert_array_equal(found, expected)
