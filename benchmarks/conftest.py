"""Inputs, timing and the closing table. Each row fails if it is on the wrong side of its floor."""

import gzip
import os
import platform
import subprocess
import sys
import time
import tomllib
from pathlib import Path

os.environ["NUMBA_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pytest

import genoml_fast as gf
from genoml_fast import _native

FLOORS = tomllib.loads((Path(__file__).parent / "floors.toml").read_text())
ROWS, WIDTHS = [], []


def pytest_addoption(parser):
    parser.addoption("--genome", help="FASTA file; by default, 40 Mb of seeded random DNA")
    parser.addoption("--motifs", default="vertebrates", help="motif file, or a JASPAR 2024 group")


@pytest.fixture(scope="session")
def genome_file(request, tmp_path_factory):
    if given := request.config.getoption("--genome"):
        return Path(given)
    letters = np.random.default_rng(0).choice(list(b"ACGT"), (800_000, 51), p=[0.3, 0.2, 0.2, 0.3])
    letters[:, -1] = ord("\n")
    path = tmp_path_factory.mktemp("inputs") / "seeded.fa.gz"
    path.write_bytes(gzip.compress(b">seeded\n" + letters.astype(np.uint8).tobytes(), 1))
    return path


@pytest.fixture(scope="session")
def chromosome(genome_file):
    """The genome's longest sequence."""
    return max(gf.read_sequences(genome_file), key=len).upper()


@pytest.fixture(scope="session")
def motif_file(request, tmp_path_factory):
    given = request.config.getoption("--motifs")
    if os.path.exists(given):
        return Path(given)
    from pyjaspar import jaspardb

    records = jaspardb(release="JASPAR2024").fetch_motifs(collection="CORE", tax_group=[given])
    path = tmp_path_factory.mktemp("inputs") / f"{given}.meme"
    gf.write_motifs([gf.PSFM.from_counts(r.counts, r.matrix_id, r.name) for r in records], path)
    return path


@pytest.fixture(scope="session")
def seconds():
    def shortest(work, rounds=3, setup=lambda: None):
        times = []
        for _ in range(rounds):
            setup()
            began = time.perf_counter()
            result = work()
            times.append(time.perf_counter() - began)
            del result  # freeing is not part of the work
            if sum(times) > 20:  # long work varies little
                break
        return min(times)

    return shortest


@pytest.fixture
def our_seconds(benchmark):
    def shortest(work, rounds=3, setup=None):
        results = []

        def before():
            results.clear()  # freeing is not part of the work
            if setup:
                setup()

        benchmark.pedantic(lambda: results.append(work()), setup=before, rounds=rounds)
        return benchmark.stats.stats.min

    return shortest


@pytest.fixture(scope="session")
def command():
    def run(*arguments, through=()):
        line = [*through, Path(sys.executable).with_name("genoml-fast"), *map(str, arguments)]
        return subprocess.run(line, check=True, capture_output=True).stdout

    return run


@pytest.fixture(scope="session")
def peak_megabytes(command):
    # A child's peak starts from its parent's size, so a small process stands between.
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    unit = 1e6 if sys.platform == "darwin" else 1e6 / 1024
    return lambda *line: int(command(*line, through=(sys.executable, "-c", launcher))) / unit


@pytest.fixture
def compare():
    missed = []

    def record(work, ours, others, unit="s"):
        """`others` has what each peer needs for the same work, in the unit of `ours`."""
        ratio, floor = min(others.values()) / ours, FLOORS[work]
        listed = ", ".join(f"{name} {value:.3g}" for name, value in others.items())
        ROWS.append((work, f"{ours:.3g} {unit}", listed, f"{ratio:.3g}x", f"{floor:g}x"))
        missed.extend([work] * bool(ratio < floor))

    yield record
    assert not missed


@pytest.fixture
def widths():
    return WIDTHS


def pytest_terminal_summary(terminalreporter):
    for heading, body in (
        (("Job", "Tiny (ms)", "Usual", "Tenfold", "Growth"), WIDTHS),
        (("Work", "genoml-fast", "Against", "Ratio", "Floor"), ROWS),
    ):
        terminalreporter.section(f"{platform.machine()}, {_native.instruction_set()}")
        widths = [max(map(len, column)) for column in zip(heading, *body, strict=True)]
        for row in (heading, *body):
            terminalreporter.line("  ".join(map(str.ljust, row, widths)))
