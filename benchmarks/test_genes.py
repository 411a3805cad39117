"""The gene finder against SNAP, both trained on the fly loci; and what self-training gains."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import plain
import pytest

import genoml_fast as gf
from genoml_fast import genes

CHR2R = Path("/usr/share/doc/augustus/tutorial/data/chr2R.fa")  # Debian's augustus-doc
OFFSET = 2_000_000  # of the loci's names

pytestmark = pytest.mark.skipif(
    not (shutil.which("snap-hmm") and CHR2R.exists() and "GENOML_FAST_DATA" in os.environ),
    reason="needs GENOML_FAST_DATA, and Debian's snap and augustus-doc",
)


def fly(name):
    folder = Path(os.environ["GENOML_FAST_DATA"], "genes")
    return gf.read_sequences(folder / f"{name}.fa.gz"), genes.read_genes(folder / f"{name}.gff3.gz")


def write_fasta(sequences, path):
    path.write_text(plain.fasta(dict(zip(sequences.names, sequences, strict=True))))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, (loci, known) = tmp_path_factory.mktemp("genes"), fly("fly_train")
    genes.train(loci, known).save(folder / "model")
    write_fasta(loci, folder / "train.fa")
    write_fasta(fly("fly_test")[0], folder / "loci.fa")
    write_fasta(gf.read_sequences(CHR2R, [("chr2R", 8_000_000, 13_000_000)]), folder / "5Mb.fa")
    with open(folder / "train.zff", "w") as file:
        for gene in known:
            print(f">{gene.chrom}", file=file)
            for start, end in gene.cds:
                print(
                    "Exon",
                    *(start + 1, end)[:: 1 if gene.strand == "+" else -1],
                    gene.name,
                    file=file,
                )
    script = (
        "fathom train.zff train.fa -categorize 1000; fathom uni.ann uni.dna -export 1000 -plus; "
        "forge export.ann export.dna; hmm-assembler.pl fly . > fly.hmm"
    )
    subprocess.run(["bash", "-ec", script], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.mark.parametrize("name", ["5 Mb", "loci"])
def test_prediction(name, folder, command, seconds, our_seconds, compare):
    path = folder / f"{name}.fa".replace(" ", "")  # SNAP splits its arguments at spaces
    line = ["snap-hmm", "-gff", "-quiet", folder / "fly.hmm", path]
    snap = seconds(lambda: subprocess.run(line, check=True, capture_output=True))
    ours = our_seconds(lambda: command("genes", "predict", folder / "model", path, "-t1"))
    compare(f"Command, genes in {name}", ours, {"SNAP": snap})


def test_two_threads(folder, seconds, our_seconds, compare):
    model, chromosome = gf.load(folder / "model"), gf.read_sequences(CHR2R)
    one = seconds(lambda: model.predict(chromosome, n_jobs=1))
    compare(
        "Two threads, genes", our_seconds(lambda: model.predict(chromosome, n_jobs=2)), {"one": one}
    )


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_self_training(seed, compare):
    (loci, known), (test_loci, truth) = fly("fly_train"), fly("fly_test")
    chromosome = bytearray(gf.read_sequences(CHR2R)[0].encode())
    for name in test_loci.names:
        first, last = (OFFSET + int(own) for own in name.split("_")[1].split("-"))
        chromosome[first - 1 : last] = b"N" * (last - first + 1)
    few = [known[at] for at in np.random.default_rng(seed).permutation(len(known))[:30]]
    alone, helped = (
        genes.evaluate(genes.train(loci, few, unlabelled=own).predict(test_loci), truth)["f1"][1]
        for own in (None, [bytes(chromosome)])
    )
    compare("Self-training, 1 - exon F1", 1 - helped, {"30 genes alone": 1 - alone}, "")
