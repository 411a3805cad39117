"""Work on a real Dask scheduler with two worker processes, on loopback."""

import json
import pickle
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count
from multiprocessing import get_context

import numpy as np
import plain
import plain_hmm
import pytest
from distributed import Client
from numpy.testing import assert_allclose, assert_array_equal

import genoml_fast as gf
from genoml_fast import segmentation as seg
from genoml_fast.hmm import HMM
from genoml_fast.hmm.shares import Share
from genoml_fast.kernels import GappedKmer, Spectrum, WeightedDegree
from genoml_fast.svm import SVC

LOOPBACK = "--host", "127.0.0.1", "--no-dashboard"


@contextmanager
def dask_process(*arguments):
    line = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


class Cluster:
    def __init__(self, folder, stack):
        self.file, self._folder, self._stack = folder / "scheduler.json", folder, stack
        places = "--port", 0, "--dashboard-address", "127.0.0.1:0", "--scheduler-file", self.file
        self.scheduler = stack.enter_context(dask_process("scheduler", *places))
        self._workers = [self._start_worker(), self._start_worker()]
        self.client = Client(scheduler_file=self.file, timeout=100, set_as_default=False)
        stack.enter_context(self.client).wait_for_workers(2, timeout=100)

    def _start_worker(self):
        options = "--no-nanny", "--nthreads", 1, "--local-directory", self._folder
        return self._stack.enter_context(
            dask_process("worker", "--scheduler-file", self.file, *options)
        )

    @contextmanager
    def losing_a_worker(self, at_call):
        """Gives a progress callback that kills one."""
        calls, victim = count(1), self._workers.pop(0)
        yield lambda *_: next(calls) == at_call and victim.kill()
        assert victim.wait(10) != 0
        self._workers.append(self._start_worker())
        while len(self.client.nthreads()) != 2:
            time.sleep(0.05)

    def add_worker(self):
        self._start_worker()
        self.client.wait_for_workers(3, timeout=100)

    def tasks_done(self):
        return self.client.run(lambda dask_worker: dask_worker.state.executed_count)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


@pytest.fixture(autouse=True)
def small_tasks(monkeypatch):
    monkeypatch.setattr("genoml_fast.motifs.search.MOST_LETTERS_PER_STEP", 9001)
    monkeypatch.setattr("genoml_fast.svm.scanning.WINDOWS_AT_ONCE", 320)
    monkeypatch.setattr("genoml_fast.hmm.shares.LEAST_SHARE_BINS", 1000)


def test_scan(cluster, example_motifs, example_genome):
    expected, before = gf.scan(example_motifs, example_genome, 1e-3), cluster.tasks_done()
    found = gf.scan(example_motifs, example_genome, 1e-3, executor=cluster.client.get_executor())
    assert found.equals(expected)
    assert all(done > before[worker] for worker, done in cluster.tasks_done().items())
    with cluster.losing_a_worker(at_call=3) as progress:
        found = gf.scan(
            example_motifs, example_genome, 1e-3, executor=cluster.client, progress=progress
        )
    assert found.equals(expected)


@pytest.mark.parametrize(
    "options",
    [
        {"merge": True},
        {"best_only": True, "matches": True},
        {"qvalues": True},
        {"strands": "forward"},
        {"priors": True},
    ],
    ids=str,
)
def test_scan_options(options, cluster, example_motifs, example_genome):
    if "priors" in options:
        options = {
            "priors": gf.Priors(
                example_genome.with_name("signal.bedGraph"), example_genome, expected_sites=20
            )
        }
    (chrom,) = gf.read_sequences(example_genome).names
    regions = [
        (chrom, at, at + size, ".", 0, "+-"[at % 2])
        for at, size in [(0, 0), (1, 9000), (20_000, 3), (30_001, 30_000)]
    ]
    here, there = (
        gf.Scanner(example_motifs, 1e-3, executor=own, **options) for own in (None, cluster.client)
    )
    assert there.scan(example_genome, regions).equals(here.scan(example_genome, regions))
    assert_array_equal(there.count(example_genome, regions), here.count(example_genome, regions))
    if "priors" not in options:
        assert_array_equal(there.best(example_genome, regions), here.best(example_genome, regions))
        assert pickle.loads(pickle.dumps(there)).scan([]).equals(there.scan([]))


def test_cuts_anywhere_lose_no_hit(rng, monkeypatch, small_batches, write):
    motifs = plain.random_motifs(rng, [1, 5, 30])
    sequences = plain.awkward_sequences(rng, motifs, 2000)
    with ThreadPoolExecutor(2) as pool:
        for given in (sequences, write("own.fa", plain.fasta(sequences))):
            assert gf.scan(motifs, given, 0.3, executor=pool).equals(gf.scan(motifs, given, 0.3))


def test_an_error_on_a_worker_names_its_cause(cluster, example_motifs):
    with pytest.raises(gf.InputError, match=r"sequence 'b' has '\?' at position 20001"):
        gf.scan(example_motifs, {"a": "ACGT", "b": "A" * 20_000 + "?"}, executor=cluster.client)


def svm_for(kernel, rng):
    X = list(map("".join, rng.choice(list("ACGT"), (40, 100))))
    return SVC(kernel).fit(X, np.arange(40) % 2)


@pytest.mark.parametrize(
    ("kernel", "strand"),
    [(GappedKmer(8, 5, 3), None), (Spectrum(4), "-"), (WeightedDegree(3), "-")],
)
def test_svm_scan(kernel, strand, cluster, rng):
    model = svm_for(kernel, rng)
    sequences = [
        "".join(rng.choice(list("ACGT"), size)) + "N" + "ACG" * 50 for size in (9000, 10, 500)
    ]
    options = {"step": 30, "strand": strand}
    assert model.scan(sequences, executor=cluster.client, **options).equals(
        model.scan(sequences, **options)
    )


def test_svm_scan_outlives_a_worker(cluster, rng, example_genome):
    model = svm_for(GappedKmer(8, 5, 3), rng)
    with cluster.losing_a_worker(at_call=3) as progress:
        found = model.scan(example_genome, executor=cluster.client, progress=progress)
    assert found.equals(model.scan(example_genome))


def test_hmm(cluster, rng, monkeypatch):
    truth = plain_hmm.random_model(rng, 3, ["gaussian", "poisson", "bernoulli"])
    chains = [truth.sample(size, rng)[0] for size in (30_000, 10, 20_000, 20_000, 30_000)]

    def fit(**options):
        return HMM(3, truth.emission, max_iter=12, tol=None).fit(chains, **options)

    sent, reduce = [], Share.__reduce_ex__
    monkeypatch.setattr(Share, "__reduce_ex__", lambda *given: sent.append(1) or reduce(*given))
    here, there = fit(), fit(executor=cluster.client.get_executor())
    assert 4 <= len(sent) < 4 * 6  # of four shares, for 13 passes
    assert_allclose(there.history_, here.history_, rtol=1e-12)
    assert_allclose(there.means_, here.means_, rtol=1e-9)
    with cluster.losing_a_worker(at_call=4) as progress:
        assert fit(executor=cluster.client, progress=progress).history_ == there.history_
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        assert fit(executor=pool).history_ == there.history_


def test_a_worker_that_joins_gets_a_share(cluster, rng):
    def progress(_, iteration, __):
        if iteration == 2:
            cluster.add_worker()

    before = cluster.tasks_done()
    chains = list(rng.random((6, 2000, 3)) < 0.5)
    HMM(2, max_iter=6, tol=None).fit(chains, executor=cluster.client, progress=progress)
    (newcomer,) = (done := cluster.tasks_done()).keys() - before
    cluster.client.retire_workers([newcomer])
    assert done[newcomer] >= 5


def test_an_executors_options_hold(cluster, example_motifs, example_genome):
    chosen, other = before = cluster.tasks_done()
    gf.scan(example_motifs, example_genome, executor=cluster.client.get_executor(workers=[chosen]))
    assert cluster.tasks_done()[other] == before[other]


def test_an_impossible_bin_on_a_worker_is_named(cluster):
    chains, labels = [np.arange(2000) % 2] * 3, [None, None, np.arange(2000) == 7]
    with pytest.raises(gf.InputError, match="no path reaches bin 7 of chain 2"):
        HMM(2, forbidden=[(0, 1)]).fit(chains, labels, executor=cluster.client)


def test_commands(cluster, command, example_motifs, example_genome, rng, tmp_path):
    address = json.loads(cluster.file.read_text())["address"]
    svm_for(Spectrum(4), rng).save(tmp_path / "svm")
    for line in [("scan", example_motifs, example_genome), ("svm", "scan", "svm", example_genome)]:
        assert command(*line, "--scheduler", address).stdout == command(*line).stdout

    X = np.repeat(rng.random((2, 3000, 3)) < 0.3, 25, axis=1)
    seg.write_binary(
        seg.Tracks.from_arrays({("a", "1"): X[0], ("a", "2"): X[1]}, "xyz", 200), tmp_path / "in"
    )
    before = sum(cluster.tasks_done().values())
    command("segment", "train", "in", "-s", 3, "-o", "there", "--scheduler", cluster.file)
    command("segment", "train", "in", "-s", 3, "-o", "here")
    here, there = ((tmp_path / side / "a_3_segments.bed").read_text() for side in ("here", "there"))
    assert here == there
    assert sum(cluster.tasks_done().values()) > before


def test_a_wrong_scheduler_file_is_one_line(command, write, example_motifs, example_genome):
    for name in (write("empty.json", "{}"), "absent.json"):
        result = command("scan", example_motifs, example_genome, "--scheduler", name, check=False)
        assert "scheduler file" in result.stderr
        assert result.stderr.count("\n") == 1


def test_losing_the_scheduler(tmp_path, example_motifs, example_genome):
    with ExitStack() as stack:
        own = Cluster(tmp_path, stack)
        with pytest.raises(ConnectionError):
            gf.scan(
                example_motifs,
                example_genome,
                executor=own.client,
                progress=lambda *_: own.scheduler.terminate(),
            )
