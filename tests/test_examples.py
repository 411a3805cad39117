import subprocess
import sys
from pathlib import Path

import pytest
from plain import fasta

from genoml_fast.expression import Expression

EXAMPLES = Path(__file__).parent.parent / "examples"


def run(name, *arguments):
    line = [sys.executable, EXAMPLES / name, *arguments]
    return subprocess.run(
        line, check=True, capture_output=True, encoding="utf-8"
    ).stdout.splitlines()


def test_peaks_to_variants():
    lines = run("peaks_to_variants.py")
    assert float(lines[0].split()[-1]) > 0.5
    assert [line.count(" -0.") + line.count(" -1.") for line in lines if "deletion" in line] == [2]


def test_splice_sites(rng, write):
    paths = []
    for number, site in enumerate(["TTTCAG", "AG"] * 2):
        rows = ["".join(row) for row in rng.choice(list("ACGT"), (60, 30))]
        records = {str(n): row[: 20 - len(site)] + site + row[20:] for n, row in enumerate(rows)}
        paths.append(write(f"{number}.fa", fasta(records)))
    assert float(run("splice_sites.py", *paths)[-1].split("\t")[1]) > 0.95


def test_psfm_against_svm():
    _, first, *_, last = (line.split("\t")[1:] for line in run("psfm_against_svm.py", "5"))
    for few, many in zip(first, last, strict=True):
        assert float(few.split()[0]) < 0.85 < float(many.split()[0])


def test_all_lab(data):
    lines = run(
        "all_lab.py",
        *(data / f"expression/all_{own}.tsv.gz" for own in ("expression", "phenotype")),
    )
    found = [line.split("\t")[1] for line in lines if "\t" in line]
    assert found[1:4] == ["1636_g_at", "[[12, 0], [4, 13]]", "[[35, 2], [5, 37]]"]
    assert found[6] == "[[34, 3], [6, 36]]"
    assert float(found[7]) < 0.55 < float(found[4])


def test_enhancer_skew():
    rows = [
        list(map(float, line.split("\t")[2:])) for line in run("enhancer_skew.py", "500000")[2:]
    ]
    _, enriched, *corrected = rows
    for sensitivity, precision in corrected:
        assert 0.6 < sensitivity < enriched[0]
        assert precision > enriched[1] + 0.15


def test_parzen_outliers(rng, tmp_path):
    X = rng.normal(size=(60, 200))
    X[17] += 3
    Expression(X, range(60), range(200)).write(tmp_path / "matrix.tsv")
    width, first, *others = (
        line.split("\t")[1] for line in run("parzen_outliers.py", tmp_path / "matrix.tsv")
    )
    assert 0.1 < float(width) < 3
    assert first == "17"
    assert len(others) < 3


def numbers_by_name(lines):
    return {name: list(map(float, own)) for name, *own in (line.split("\t") for line in lines[1:])}


def test_transitive_edges():
    scores = numbers_by_name(run("transitive_edges.py"))
    assert scores["correlation"][2] > 0.7
    assert scores["partial"][2] < min(scores["partial"][:2]) / 2
    assert all(scores[joint][2] < min(scores[joint][:2]) / 3 for joint in ("glasso", "bayesian"))


def test_expression_from_promoters():
    fits = numbers_by_name(run("expression_from_promoters.py"))
    assert fits["both"][1] > 0.75 > max(fits["motifs"] + fits["histones"])


def test_network_accuracy(data):
    found = numbers_by_name(run("network_accuracy.py", data / "networks", "correlation"))
    assert found["correlation"] == pytest.approx(
        [0.196, 0.272, 0.342, 0.305, 0.216, 0.266, 0.597], abs=0.0015
    )


@pytest.mark.slow
def test_the_default_network_method(data):
    assert (
        numbers_by_name(run("network_accuracy.py", data / "networks", "forest"))["forest"][5] >= 0.3
    )
