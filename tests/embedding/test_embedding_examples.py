"""Builds the examples against the installed package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import cmake
import pytest

import genoml_fast as gf

CMAKE = Path(cmake.CMAKE_BIN_DIR, "cmake")


@pytest.fixture
def run(tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "examples/embedding", tmp_path, dirs_exist_ok=True)

    def run_here(*line):
        result = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run_here


def test_a_cxx_program(run):
    run(CMAKE, "-B", "build", f"-DCMAKE_PREFIX_PATH={Path(gf.get_library_dir()).parent}")
    run(CMAKE, "--build", "build")
    assert run("build/tour").splitlines() == [
        "hit 2 + 7.96",
        "hit 8 - 7.96",
        "kernel 0.354",
        "score 1.146",
        "path 0 0 1 1",
    ]


def test_the_header_is_c(run):
    flags = "-std=c99", "-Wall", "-Wpedantic", "-Werror", "-fsyntax-only"
    assert not run(os.environ.get("CC", "cc"), *flags, "-xc", Path(gf.get_include(), "genoml.h"))


def test_a_cython_extension(run, example_motifs, example_genome):
    run(sys.executable, "setup.py", "build_ext", "--inplace")
    script = (
        "import sys, sites, genoml_fast as gf; motif = gf.read_motifs(sys.argv[1])[-1]; "
        "letters = gf.read_sequences(sys.argv[2]).letters[0]; "
        "print(sites.count(motif.frequencies, motif.sites, letters))"
    )
    expected = len(gf.scan(gf.read_motifs(example_motifs)[-1], example_genome))
    assert int(run(sys.executable, "-c", script, example_motifs, example_genome)) == expected > 0
