import subprocess
import sys
from pathlib import Path

import numpy as np
import pysam
import pytest

from genoml_fast import segmentation as seg


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The folder that the example writes."""
    folder = tmp_path_factory.mktemp("demo")
    script = Path(__file__).parents[2] / "examples/simulate_chromatin.py"
    subprocess.run([sys.executable, script, folder], check=True)
    return folder


@pytest.fixture(scope="session")
def demo_tracks(demo):
    return seg.read_tracks(demo / "samples.tsv", demo / "chrom.sizes")


@pytest.fixture(scope="session")
def demo_model(demo_tracks):
    return seg.train(demo_tracks, 5)


@pytest.fixture
def reads_file(write):
    def write_reads(name, counts, chrom="chr1", bin_size=200):
        """Forward reads that are counted in the middle of their bins."""
        starts = np.repeat(np.arange(len(counts)), counts) * bin_size + bin_size // 2 - 100
        return write(name, "".join(f"{chrom}\t{at}\t{at + 36}\t.\t0\t+\n" for at in starts))

    return write_reads


@pytest.fixture
def bam_file(tmp_path):
    def write_bam(name, sizes, records):
        """Each record is a flag, a chromosome's index, a start, a CIGAR and a template length."""
        header = {"reference_names": list(sizes), "reference_lengths": list(sizes.values())}
        with pysam.AlignmentFile(tmp_path / name, "wb", **header) as file:
            for number, (flag, chrom, start, cigar, span) in enumerate(records):
                own = pysam.AlignedSegment(file.header)
                own.query_name, own.flag, own.cigarstring = f"read{number}", flag, cigar
                own.reference_id, own.reference_start, own.template_length = chrom, start, span
                file.write(own)
        return tmp_path / name

    return write_bam


@pytest.fixture
def read_one(write):
    def read(path, sizes=None, kind="", **options):
        """The tracks of a table that lists only this file."""
        table = write("one.tsv", f"sample\tmark\tfile\tkind\ncell\tmark\t{path}\t{kind}\n")
        return seg.read_tracks(table, sizes, **options)

    return read
