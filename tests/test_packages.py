"""Each way of installing the last commit, into a new environment outside the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parent.parent


def run(*line, cwd):
    result = subprocess.run(list(map(str, line)), cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The sdist, and the wheel that `build` makes from it."""
    folder = tmp_path_factory.mktemp("built")
    run("git", "clone", ROOT, "clone", cwd=folder)
    run(sys.executable, "-m", "build", "--outdir", folder, "clone", cwd=folder)
    return folder


@pytest.mark.parametrize("kind", ["*.whl", "*.tar.gz", "git"])
def test_installing(kind, built, example_motifs, example_genome, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    package = f"git+file://{ROOT}" if kind == "git" else next(built.glob(kind))
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    python, command = tmp_path / "env/bin/python", tmp_path / "env/bin/genoml-fast"
    run(python, "-m", "pip", "install", "--no-cache-dir", package, cwd=tmp_path)
    scan = "scan", example_motifs, example_genome
    assert run(command, *scan, cwd=tmp_path) == run(
        sys.executable, "-m", "genoml_fast", *scan, cwd=ROOT
    )
    peaks = example_genome.with_name("peaks.bed")
    run(command, "svm", "train", peaks, "--genome", example_genome, "-o", "model", cwd=tmp_path)
    run(python, ROOT / "examples/simulate_chromatin.py", ".", cwd=tmp_path)
    run(
        command,
        "segment",
        "train",
        "samples.tsv",
        "--sizes",
        "chrom.sizes",
        "-s",
        5,
        "-o",
        "out",
        cwd=tmp_path,
    )

    script = "import genoml_fast as gf; print(gf.get_include(), gf.get_library_dir(), sep='\\n')"
    include, library = map(Path, run(python, "-c", script, cwd=tmp_path).splitlines())
    assert include.is_relative_to(tmp_path)
    assert all(
        (include.parent / name).exists()
        for name in ("py.typed", "_native.pyi", "include/genoml.pxd")
    )
    linking = f"-I{include}", f"-L{library}", f"-Wl,-rpath,{library}", "-lgenoml"
    run(
        "c++",
        "-std=c++17",
        ROOT / "examples/embedding/tour.cpp",
        *linking,
        "-o",
        "tour",
        cwd=tmp_path,
    )
    assert "path 0 0 1 1" in run(tmp_path / "tour", cwd=tmp_path)


def test_the_core_installs_without_python(tmp_path):
    cmake = Path(sys.executable).with_name("cmake")
    for source, name in ((ROOT / "csrc", "core"), (ROOT / "examples/embedding", "tour")):
        run(
            cmake,
            "-S",
            source,
            "-B",
            name,
            f"-DCMAKE_INSTALL_PREFIX={tmp_path}/prefix",
            cwd=tmp_path,
        )
        run(cmake, "--build", name, "--parallel", 2, cwd=tmp_path)
        run(cmake, "--install", name, cwd=tmp_path)
    assert "Python" not in (tmp_path / "core/CMakeCache.txt").read_text()
    assert "path 0 0 1 1" in run(tmp_path / "tour/tour", cwd=tmp_path)
