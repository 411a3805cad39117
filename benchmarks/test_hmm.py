"""HMMs beside hmmlearn and ChromHMM. One thread, unless a row says otherwise.

The rows against ChromHMM need its command, and GENOML_FAST_DATA for its sample.
"""

import gzip
import os
import re
import shutil
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pysam
import pytest
from hmmlearn.hmm import GaussianHMM

import genoml_fast as gf
from genoml_fast import segmentation as seg
from genoml_fast.hmm import HMM, Gaussian
from genoml_fast.parallel import usable_cores

QUIET = "-nobrowser", "-noautoopen", "-noenrich", "-noimage"
HUMAN = {f"chr{number}": 250_000_000 - 10_800_000 * number for number in range(23)}


def chromhmm(*arguments):
    """Its lines of output, each with the time at which it came."""
    if not (program := shutil.which("ChromHMM")):
        pytest.skip("ChromHMM is not installed")
    with subprocess.Popen(
        [program, *map(str, arguments)], stdout=subprocess.PIPE, text=True
    ) as run:
        lines = [(time.perf_counter(), line) for line in run.stdout]
    assert run.returncode == 0
    return lines


@pytest.fixture(scope="module")
def sample():
    if "GENOML_FAST_DATA" not in os.environ:
        pytest.skip("GENOML_FAST_DATA is not set")
    return Path(os.environ["GENOML_FAST_DATA"], "chromatin/binary")


@pytest.fixture(scope="module")
def tracks(sample):
    return seg.read_tracks(sample)


def iteration_seconds(model, X):
    times = []
    model.fit(X, progress=lambda *_: times.append(time.perf_counter()))
    return np.median(np.diff(times))


@pytest.mark.parametrize("states", [10, 15, 25])
def test_iteration(states, sample, tracks, compare, tmp_path):
    lines = chromhmm("LearnModel", *QUIET, "-nobed", "-r", 12, sample, tmp_path, states, "hg18")
    times = [at for at, line in lines if re.match(r"\s*\d+\s+-\d", line)]
    ours = iteration_seconds(HMM(states, max_iter=12, tol=None, accelerate=False, n_jobs=1), tracks)
    compare(f"EM iteration, {states} states", ours, {"ChromHMM": np.median(np.diff(times))})


def test_training_command(sample, tracks, our_seconds, seconds, command, compare, tmp_path):
    peer = seconds(lambda: chromhmm("LearnModel", *QUIET, sample, tmp_path, 15, "hg18"), 1)
    line = "segment", "train", sample, "--states", 15, "--threads", 1, "-o", tmp_path / "ours"
    taken = our_seconds(
        lambda: command(*line), setup=lambda: shutil.rmtree(line[-1], ignore_errors=True)
    )
    theirs = seg.read_model(tmp_path / "model_15.txt").hmm.score(tracks)
    assert gf.load(tmp_path / "ours/model_15.npz").hmm.score(tracks) >= theirs
    compare("Command, train 15 states", taken, {"ChromHMM": peer})


def gaussian_case(states, chains):
    random = np.random.default_rng(states)
    means, variances = random.normal(size=(states, 10)), random.uniform(0.5, 2, (states, 10))
    start = np.full(states, 1 / states)
    transitions = 0.9 * np.eye(states) + 0.1 * random.dirichlet(np.ones(states), states)
    model = HMM.from_parameters(start, transitions, list(map(Gaussian, means.T, variances.T)))
    peer = GaussianHMM(states, tol=-np.inf, init_params="", implementation="scaling")
    peer.startprob_, peer.transmat_, peer.means_, peer.covars_ = (
        start,
        transitions,
        means,
        variances,
    )
    X, _ = model.sample(1_000_000, random)
    model.set_params(warm_start=True, max_iter=8, tol=None, accelerate=False, n_jobs=1)
    return model, peer, X, np.split(X, chains)


@pytest.mark.parametrize(("states", "chains"), [(15, 1), (2, 1), (50, 1), (15, 10_000)])
def test_gaussian(states, chains, seconds, compare):
    model, peer, X, parts = gaussian_case(states, chains)
    lengths, rounds = list(map(len, parts)), 1 if states == 50 else 2
    np.testing.assert_allclose(model.score(parts[0][:9999]), peer.score(parts[0][:9999]))
    rows = {
        work: (
            seconds(lambda own=ours: own(parts), 5),
            seconds(lambda own=theirs: own(X, lengths), rounds),
        )
        for work, ours, theirs in [
            ("Viterbi", model.predict, peer.predict),
            ("posteriors", model.predict_proba, peer.predict_proba),
        ]
    }
    times, report = [], peer.monitor_.report
    peer.monitor_.report = lambda likelihood: (
        times.append(time.perf_counter()),
        report(likelihood),
    )
    peer.monitor_.n_iter = peer.n_iter = rounds + 1
    peer.fit(X, lengths)
    rows["EM iteration"] = iteration_seconds(model, parts), np.median(np.diff(times))
    case = f"{states} states" if chains == 1 else f"{chains:,} chains"
    for work, (ours, theirs) in rows.items():
        compare(f"Gaussian {work}, {case}", ours, {"hmmlearn": theirs})


@pytest.fixture(scope="module")
def reads(tmp_path_factory):
    """Two marks of 5 million sorted reads on three chromosomes, in each format."""
    folder, random = tmp_path_factory.mktemp("reads"), np.random.default_rng(0)
    sizes = dict(list(HUMAN.items())[:3])
    (folder / "sizes").write_text("".join(f"{chrom}\t{size}\n" for chrom, size in sizes.items()))
    for mark in "ab":
        starts = random.integers(min(sizes.values()) - 2000, size=5_000_000)
        starts[::3] = starts[::3] // 100_000 * 100_000 + starts[::3] % 1000
        columns = {"chrom": np.array(list(sizes))[starts % 3], "start": starts, "end": starts + 50}
        frame = pl.DataFrame(columns).sort("chrom", "start")
        strands = pl.Series(random.choice(list("+-"), len(frame)))
        frame = frame.with_columns(name=pl.lit("N"), score=1000, strand=strands)
        frame.write_csv(plain := folder / f"{mark}.bed", separator="\t", include_header=False)
        (folder / f"{mark}.bed.gz").write_bytes(gzip.compress(plain.read_bytes(), 1))
        flags = pl.when(pl.col("strand") == "-").then(16).otherwise(0)
        fixed = [
            pl.lit(own).alias(f"field{at}")
            for at, own in enumerate([60, "50M", "*", 0, 0, "ACGTT" * 10, "F" * 50])
        ]
        with open(sam := folder / "reads.sam", "wb") as file:
            file.write("".join(f"@SQ\tSN:{c}\tLN:{size}\n" for c, size in sizes.items()).encode())
            records = frame.select("name", flags, "chrom", pl.col("start") + 1, *fixed)
            records.write_csv(file, separator="\t", include_header=False)
        pysam.view("-1", "-o", str(folder / f"{mark}.bam"), str(sam), catch_stdout=False)
        sam.unlink()
    return folder


@pytest.mark.parametrize("suffix", ["bed", "bed.gz", "bam"])
def test_binarizing(suffix, reads, our_seconds, seconds, command, compare, tmp_path):
    table = tmp_path / "table"
    table.write_text("".join(f"cell\t{mark}\t{mark}.{suffix}\n" for mark in "ab"))
    tool = "BinarizeBam" if suffix == "bam" else "BinarizeBed"
    peer = seconds(lambda: chromhmm(tool, reads / "sizes", reads, table, tmp_path / "theirs"), 2)
    options = "--sizes", reads / "sizes", "--folder", reads, "--threads", 1, "-o", tmp_path / "ours"
    taken = our_seconds(lambda: command("segment", "binarize", table, *options), 2)
    ours, theirs = (tmp_path / side / "cell_chr1_binary.txt" for side in ("ours", "theirs"))
    assert ours.read_bytes() == theirs.read_bytes()
    compare(f"Command, binarize {suffix}", taken, {"ChromHMM": peer})


@pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")
@pytest.mark.parametrize("kind", ["binary", "Gaussian"])
def test_two_threads(kind, request, compare):
    if kind == "binary":
        both = request.getfixturevalue("tracks")
        model, X = (
            HMM(15, max_iter=200, tol=None, accelerate=False),
            replace(both, chains=both.chains[:1]),
        )
    else:
        model, _, X, _ = gaussian_case(15, 1)
    one, two = (
        min(iteration_seconds(model.set_params(n_jobs=n), X) for _ in range(3)) for n in (1, 2)
    )
    compare(f"Two threads, {kind} EM iteration", two, {"one": one})


def test_ten_epigenomes(tracks, our_seconds, peak_megabytes, compare, tmp_path):
    """The sample's rows, repeated and shifted to fill 150 million bins."""
    rows = np.concatenate(list(tracks.matrices()))
    for cell in range(10):
        arrays = {
            (f"cell{cell}", chrom): np.resize(
                np.roll(rows, size // (cell + 7), 0), (size // 200, 10)
            )
            for chrom, size in HUMAN.items()
        }
        whole = seg.Tracks.from_arrays(arrays, tracks.marks, 200)
        for path in seg.write_binary(whole, tmp_path / "new", compress=True):
            path.rename(tmp_path / path.name)
    (blacklist := tmp_path / "blacklist").write_text("".join(f"{c}\t0\t50000\n" for c in HUMAN))
    line = (
        "segment",
        "train",
        tmp_path,
        "--states",
        15,
        "--blacklist",
        blacklist,
        "-o",
        tmp_path / "out",
    )
    peaks = []
    taken = our_seconds(lambda: peaks.append(peak_megabytes(*line)), 1)
    compare("Memory, ten epigenomes", peaks[0], {"the limit": 2000}, "MB")
    compare("Command, ten epigenomes, all threads", taken, {"ten minutes": 600})
