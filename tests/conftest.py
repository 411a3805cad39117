import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from genoml_fast import _native

EXAMPLE = Path(__file__).parent.parent / "examples" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of reference data, which is not part of the project."""
    if "GENOML_FAST_DATA" not in os.environ:
        pytest.skip("GENOML_FAST_DATA is not set")
    return Path(os.environ["GENOML_FAST_DATA"]).resolve()


@pytest.fixture(scope="session")
def example_motifs():
    return EXAMPLE / "reference_motifs.meme"


@pytest.fixture(scope="session")
def example_genome():
    return EXAMPLE / "chr20_excerpt.fa.gz"


@pytest.fixture(params=_native.supported_instruction_sets())
def instruction_set(request, monkeypatch):
    monkeypatch.setenv("GENOML_FAST_SIMD", request.param)
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(int(os.environ.get("GENOML_FAST_SEED", "0")))


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def small_batches(monkeypatch):
    """Splits small inputs as a genome is split."""
    monkeypatch.setattr("genoml_fast.io.fasta.FRAGMENT_BYTES", 257)
    monkeypatch.setattr("genoml_fast.sequences.source.FRAGMENT_BYTES", 257)
    monkeypatch.setattr("genoml_fast.motifs.search.MOST_LETTERS_PER_STEP", 101)
    monkeypatch.setattr("genoml_fast.motifs.matrices.CELLS_AT_ONCE", 6)


@pytest.fixture
def command(tmp_path):
    def run(*arguments, stdin=b"", check=True):
        line = [sys.executable, "-m", "genoml_fast", *map(str, arguments)]
        result = subprocess.run(line, input=stdin, capture_output=True, cwd=tmp_path, timeout=120)
        result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
        assert not check or result.returncode == 0, result.stderr
        return result

    return run


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A shell's background job ignores SIGINT, and the tests of Ctrl-C would never end there."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
