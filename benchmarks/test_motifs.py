"""Motif scanning beside lightmotif, MOODS and memelite. One thread, unless a row says otherwise."""

import os
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from motif_peers import PEERS, Lightmotif, Memelite

import genoml_fast as gf
from genoml_fast import _native
from genoml_fast.parallel import usable_cores

needs_two_cores = pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")


@pytest.fixture(scope="module")
def motifs(motif_file):
    return gf.read_motifs(motif_file)


@pytest.fixture(scope="module")
def known(chromosome):
    """Without N, on which memelite reports millions of hits."""
    return chromosome.replace("N", "")


@pytest.fixture(scope="module")
def stretch(known):
    return known[len(known) // 2 :][:5_000_000]


@pytest.fixture(scope="module")
def peaks(known):
    starts = np.random.default_rng(0).integers(len(known) - 200, size=10_000)
    return [known[start : start + 200] for start in starts]


def log_odds(motifs):
    return [motif.log_odds().T.tolist() for motif in motifs]


def compile_peers(motifs, pvalue):
    """Without the motifs that cannot reach the threshold, which we skip and some peers do not."""
    unreachable = gf.Scanner(motifs, pvalue).unreachable
    matrices = log_odds(motif for motif in motifs if motif.id not in unreachable)
    return {name: peer(matrices, pvalue) for name, peer in PEERS.items()}


@pytest.fixture(scope="module")
def peers(motifs):
    return cache(lambda pvalue: compile_peers(motifs, pvalue))


@pytest.fixture(scope="module")
def scan_alone(seconds):
    def measure(peer, sequence, rounds=3, with_encoding=False):
        """A peer's time without set-up, compilation or, unless asked, encoding."""
        tiny, encoded = peer.encode(sequence[:64]), peer.encode(sequence)
        set_up = seconds(lambda: peer.scan(tiny))
        whole = seconds(
            lambda: peer.scan(peer.encode(sequence) if with_encoding else encoded), rounds
        )
        return whole - set_up * isinstance(peer, Memelite)

    return measure


@pytest.fixture(scope="module")
def library_times(peers, stretch, scan_alone):
    return cache(lambda pvalue: {n: scan_alone(peer, stretch) for n, peer in peers(pvalue).items()})


@pytest.mark.parametrize(("pvalue", "forced"), [("1e-4", ""), ("1e-4", "avx2"), ("1e-5", "")])
def test_library(
    motifs, stretch, peers, library_times, our_seconds, compare, monkeypatch, pvalue, forced
):
    if forced:
        if forced not in _native.supported_instruction_sets():
            pytest.skip(f"needs {forced}")
        monkeypatch.setenv("GENOML_FAST_SIMD", forced)
    scanner, theirs = gf.Scanner(motifs, float(pvalue), n_jobs=1), library_times(float(pvalue))
    work = f"Library, p = {pvalue}" + f", {forced}" * bool(forced)
    compare(work, our_seconds(lambda: scanner.scan([stretch])), theirs)

    # The same job: the peers round scores differently, so their hits differ a little.
    ours = len(scanner.scan([stretch[:500_000]]))
    for peer in peers(float(pvalue)).values():
        assert peer.count(peer.scan(peer.encode(stretch[:500_000]))) == pytest.approx(ours, rel=0.2)


@pytest.fixture(scope="module")
def one_motif(motifs):
    """CTCF, or else the first motif as wide."""
    return [min(motifs, key=lambda motif: (motif.id != "MA0139.2", abs(motif.width - 15)))]


def test_one_motif(one_motif, chromosome, scan_alone, our_seconds, compare):
    compiled = compile_peers(one_motif, 1e-4)
    theirs = {n: scan_alone(peer, chromosome, with_encoding=True) for n, peer in compiled.items()}
    scanner = gf.Scanner(one_motif, n_jobs=1)
    compare("One motif, with encoding", our_seconds(lambda: scanner.scan([chromosome])), theirs)


def test_count_matrix(motifs, peaks, peers, scan_alone, our_seconds, compare):
    # Peers are fastest on the peaks joined, and are spared sorting their hits into a matrix.
    theirs = {name: scan_alone(peer, "N".join(peaks)) for name, peer in peers(1e-4).items()}
    scanner = gf.Scanner(motifs, n_jobs=1)
    compare("10,000 peaks, count matrix", our_seconds(lambda: scanner.count(peaks)), theirs)


@pytest.fixture(scope="module")
def whole_genome_time(genome_file, peers, library_times, scan_alone):
    fastest = min(library_times(1e-4), key=library_times(1e-4).get)
    letters = "".join(gf.read_sequences(genome_file)).upper().replace("N", "")
    return {fastest: scan_alone(peers(1e-4)[fastest], letters, rounds=1)}


@pytest.fixture
def scan_to_file(command, motif_file, genome_file, tmp_path):
    def run(format, threads):
        command(
            "scan", motif_file, genome_file, "--threads", threads, "-o", tmp_path / f"a.{format}"
        )

    return run


@pytest.fixture
def clear_output(tmp_path):
    """Freeing or flushing the last run's file must not be charged to the next."""

    def clear():
        for path in tmp_path.iterdir():
            path.unlink()
        os.sync()

    yield clear
    clear()


@pytest.mark.parametrize("format", ["bed", "parquet"])
def test_command(scan_to_file, clear_output, whole_genome_time, our_seconds, compare, format):
    ours = our_seconds(lambda: scan_to_file(format, 1), 1, clear_output)
    compare(f"Command, to {format}", ours, whole_genome_time)


def test_compiling(motifs, seconds, our_seconds, compare):
    matrices = log_odds(motifs)
    theirs = {"lightmotif": seconds(lambda: Lightmotif(matrices, 1e-4))}
    compare("Compiling the library", our_seconds(lambda: gf.Scanner(motifs, n_jobs=1)), theirs)


@pytest.mark.parametrize("size", ["library", "one motif"])
def test_one_short_string(motifs, one_motif, peaks, peers, seconds, our_seconds, compare, size):
    chosen = motifs if size == "library" else one_motif
    compiled = peers(1e-4) if size == "library" else compile_peers(chosen, 1e-4)
    theirs = {}
    for name, peer in compiled.items():
        some = peaks[: 3 if isinstance(peer, Memelite) else 200]
        taken = seconds(lambda peer=peer, some=some: [peer.scan(peer.encode(s)) for s in some])
        theirs[name] = taken / len(some) * 1e6
    scanner = gf.Scanner(chosen, n_jobs=1)
    ours = our_seconds(lambda: [scanner.scan([peak]) for peak in peaks[:200]]) / 200 * 1e6
    compare(f"One 200 bp string, {size}", ours, theirs, "us")


def test_help(command, seconds, our_seconds, compare):
    # The suite limits BLAS to one thread, which only makes this import faster.
    numpy = seconds(lambda: subprocess.run([sys.executable, "-c", "import numpy"], check=True), 7)
    compare("--help", our_seconds(lambda: command("--help"), 7), {"import numpy": numpy})


@needs_two_cores
def test_two_threads(motifs, known, seconds, our_seconds, compare):
    one, two = (gf.Scanner(motifs, n_jobs=threads) for threads in (1, 2))
    sequences = [known[:20_000_000]]
    theirs = {"one thread": seconds(lambda: one.scan(sequences), 7)}
    compare("Two threads", our_seconds(lambda: two.scan(sequences), 7), theirs)


@needs_two_cores
@pytest.mark.parametrize("format", ["bed", "parquet"])
def test_two_threads_command(scan_to_file, clear_output, seconds, our_seconds, compare, format):
    theirs = {"one thread": seconds(lambda: scan_to_file(format, 1), 5, clear_output)}
    ours = our_seconds(lambda: scan_to_file(format, 2), 5, clear_output)
    compare(f"Two threads, command to {format}", ours, theirs)


@pytest.mark.parametrize("pvalue", ["1e-4", "1e-3"])
@pytest.mark.parametrize("copies", [1, 10])
def test_memory(peak_megabytes, motif_file, genome_file, tmp_path, compare, copies, pvalue):
    (tmp_path / "genome").write_bytes(genome_file.read_bytes() * copies)
    line = "scan", motif_file, tmp_path / "genome", "-p", pvalue, "-o", os.devnull
    peak = max(peak_megabytes(*line, "--format", format) for format in ("bed", "parquet"))
    compare(f"Memory, {copies} x genome, p = {pvalue}", peak, {"limit": 500}, "MB")
