import subprocess
import sys
from pathlib import Path

import pytest

from genoml_fast import genes


@pytest.fixture(scope="session")
def invented(tmp_path_factory):
    folder, script = tmp_path_factory.mktemp("genes"), "examples/simulate_genes.py"
    subprocess.run([sys.executable, Path(__file__).parents[2] / script, folder], check=True)
    return folder


@pytest.fixture(scope="session")
def model(invented):
    return genes.train(invented / "genome.fa", invented / "known.gff3", utrs=False)


@pytest.fixture(scope="session")
def utr_model(invented):
    return genes.train(invented / "genome.fa", invented / "known.gff3")
