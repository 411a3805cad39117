import subprocess
import sys
from pathlib import Path

from plain import fasta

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
