import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import genoml_fast as gf
from genoml_fast import genes
from genoml_fast.errors import InputWarning
from genoml_fast.genes import Gene
from genoml_fast.genes.checks import checked
from genoml_fast.genes.codons import GeneticCode
from genoml_fast.genes.structure import gaps_between
from genoml_fast.sequences.genome import open_genome

RELEASED = Path(__file__).parent / "released"


def exon_row(*arguments):
    return genes.evaluate(*arguments).row(1, named=True)


def test_fly(data):
    fly = data / "genes"
    model = genes.train(fly / "fly_train.fa.gz", fly / "fly_train.gff3.gz")
    found = exon_row(model.predict(fly / "fly_test.fa.gz"), fly / "fly_test.gff3.gz")
    assert (model.n_genes, found["reference"]) == (486, 472)
    assert found["sensitivity"] >= 0.84
    assert found["precision"] >= 0.78


def test_utrs(utr_model, model, invented):
    found, truth = utr_model.predict(invented / "new.fa"), genes.read_genes(invented / "truth.gff3")
    assert (
        exon_row(found, truth)["f1"]
        > 0.9
        < exon_row(model.predict(invented / "new.fa"), truth)["f1"]
    )
    ends = {(gene.strand, at) for gene in truth for at in (gene.start, gene.end)}
    assert np.mean([(g.strand, at) in ends for g in found for at in (g.start, g.end)]) > 0.7
    spliced = {own for gene in truth for own in gaps_between(gene.utrs[0])}
    assert len(spliced & {own for gene in found for own in gene.introns}) > 0.7 * len(spliced) > 5


def test_self_training_settles(invented):
    few = genes.read_genes(invented / "known.gff3")[:10]
    model = genes.train(invented / "genome.fa", few, unlabelled=invented / "new.fa")
    assert len(model.rounds) < 10
    assert 55 <= model.rounds[-1] <= 65
    again = genes.train(invented / "genome.fa", few, unlabelled=invented / "genome.fa")
    assert 105 <= again.rounds[-1] <= 113  # of 120, without the known ones
    with pytest.warns(InputWarning, match="no confident gene"):
        genes.train(invented / "genome.fa", few, unlabelled=["ACGT" * 100])


def test_self_training_helps(data):
    loci = gf.read_sequences(data / "genes/fly_train.fa.gz")
    known = genes.read_genes(data / "genes/fly_train.gff3.gz")
    others = loci.take(slice(300, None))
    truth = [gene for gene in known if gene.chrom in others.names]
    alone, helped = (genes.train(loci, known[:15], unlabelled=own) for own in (None, others))
    assert (
        exon_row(helped.predict(others), truth)["f1"]
        > exon_row(alone.predict(others), truth)["f1"] + 0.02
    )


def test_genes_without_introns(invented):
    single = [gene for gene in genes.read_genes(invented / "known.gff3") if len(gene.cds) == 1]
    found = genes.train(invented / "genome.fa", single, genetic_code=11).predict(
        invented / "new.fa"
    )
    assert {len(gene.cds) for gene in found} == {1}


def test_unsound_genes_are_counted_and_named(invented):
    known = genes.read_genes(invented / "known.gff3")[:18]
    for at, (cut_left, cut_right) in enumerate([(1, 0), (1, -1), (9, 9)]):
        (first, _), (_, last) = known[at].cds[0], known[at].cds[-1]
        edges = np.ravel(known[at].cds).clip(first + cut_left, last - cut_right)
        edges[-1] += cut_right < 0
        known[at] = replace(known[at], cds=tuple(map(tuple, edges.reshape(-1, 2).tolist())))
    known[3], known[4] = replace(known[3], chrom="1"), replace(known[4], cds=((10**7, 10**7 + 9),))
    with pytest.warns(InputWarning, match=r"skipped 5 of 18 .*'chr1.0'.*prefixes differ"):
        model = genes.train(invented / "genome.fa", known)
    assert model.n_genes == 13
    assert model.skipped["transcript"].to_list() == [f"chr1.{at}" for at in range(5)]
    for reason, word in zip(
        model.skipped["reason"],
        ["whole codons", "stop codon inside", "start", "contig is not", "past the end"],
        strict=True,
    ):
        assert word in reason
    with pytest.raises(gf.InputError, match=r"needs 10 genes.*there are 3; skipped 5"):
        genes.train(invented / "genome.fa", known[:8])


GENOME = gf.Sequences({"c 1": "CCATGAAAGTAAGTTTTTAGCCCTAAGG"})
ROWS = {
    "gff3": [
        "gene 1 28 . ID=g",
        "mRNA 1 28 . ID=t%3B1;Parent=g",
        "CDS 21 26 0 Parent=t%3B1",
        "CDS 3 8 0 ID=x;Parent=t%3B1",
    ],
    "without the stop": ["CDS 3 8 0 ID=t%3B1", "CDS 21 23 0 ID=t%3B1"],
    "gtf": [
        f'{own} gene_id "g"; transcript_id "t%3B1";'
        for own in ("CDS 3 8 0", "CDS 21 23 0", "stop_codon 24 26 0")
    ],
    "isoforms": [
        "mRNA 1 9 . ID=t%3B1;Parent=g",
        "mRNA 1 9 . ID=u;Parent=g",
        "cds 3 8 0 Parent=t%3B1,u",
        "cds 21 26 0 Parent=t%3B1",
        "cds 24 26 0 Parent=u",
    ],
}


@pytest.mark.parametrize("form", ROWS)
@pytest.mark.parametrize("end", ["\n", "\r\n\r\n"])
def test_forms_of_annotation(form, end, write):
    rows = (own.split(" ", 4) for own in ROWS[form])
    lines = ["\t".join(["c%201", "x", *own[:3], ".", "+", *own[3:]]) for own in rows]
    with open_genome(GENOME, ()) as genome:
        (gene,), faults = checked(
            genes.read_genes(write("own", end.join(["\ufeff##gff", *lines]))),
            genome,
            GeneticCode(1),
        )
    assert (gene.name, gene.cds, faults) == ("t;1", ((2, 8), (20, 26)), [])


def test_gff_reads_back_and_is_valid(utr_model, invented, tmp_path):
    (text,) = gf.read_sequences(invented / "new.fa")
    found = utr_model.predict({f"a;b>{at}": text[at : at + 5000] for at in range(0, 10**5, 5000)})
    genes.write_gff(found, tmp_path / "own.gff3")
    back = genes.read_genes(tmp_path / "own.gff3")
    assert any(gene.phase for gene in back)
    assert [replace(g, score=round(g.score, 1), protein="") for g in found] == back
    assert genes.gene_table(found)["protein"].to_list() == [gene.protein for gene in found]
    if shutil.which("gt"):
        subprocess.run(
            ["gt", "gff3validator", "-typecheck", "so", tmp_path / "own.gff3"],
            check=True,
            capture_output=True,
        )


def test_joined_predictions_keep_their_genes_apart(model, invented, tmp_path):
    halves = [model.predict(invented / "new.fa", [("chr2", at, at + 40_000)]) for at in (0, 50_000)]
    genes.write_gff(halves[0] + halves[1], tmp_path / "both")
    for number, half in enumerate(halves):
        genes.write_gff(half, tmp_path / str(number))
    (tmp_path / "joined").write_text((tmp_path / "0").read_text() + (tmp_path / "1").read_text())
    assert len({gene.name for gene in genes.read_genes(tmp_path / "both")}) == sum(map(len, halves))
    row = genes.evaluate(tmp_path / "joined", tmp_path / "both").row(2, named=True)
    assert row["found"] == row["predicted"] == row["reference"] == sum(map(len, halves))


def test_isoforms_without_a_gene_and_pseudogenes(write):
    rows = [(1, 9, "a", ""), (21, 29, "a", ""), (1, 9, "b", ""), (41, 49, "c", 'pseudo "true";')]
    lines = [
        f'c\tx\tCDS\t{a}\t{b}\t.\t+\t0\tgene_id "{name}"; transcript_id "{name}"; {more}\n'
        for a, b, name, more in rows
    ]
    path = write("own.gtf", "".join(lines))
    assert genes.evaluate(path, path)["reference"].to_list() == [18, 2, 1]


def test_measures():
    reference = [
        Gene("a1", "c", "+", ((0, 30), (60, 90)), locus="a"),
        Gene("a2", "c", "+", ((0, 30), (69, 90)), locus="a"),
        Gene("b", "c", "-", ((200, 260),)),
    ]
    predicted = [Gene("x", "c", "+", ((0, 30), (69, 90))), Gene("y", "c", "+", ((200, 260),))]
    counts = ["found", "reference", "predicted"]
    assert genes.evaluate(predicted, reference)[counts].rows() == [
        (51, 120, 111),
        (2, 4, 3),
        (1, 2, 2),
    ]
    assert genes.evaluate(predicted, reference, [("c", 20, 200)])[counts].row(2) == (1, 1, 1)
    with pytest.warns(InputWarning, match="reference genes leave out their stop"):
        assert genes.evaluate(predicted[1:], [Gene("b", "c", "+", ((200, 257),))])["f1"].min() == 1


def test_commands(invented, model, command, tmp_path):
    trained = command(
        "genes",
        "train",
        invented / "genome.fa",
        invented / "known.gff3",
        "--no-utrs",
        "-o",
        "model",
    )
    assert "60 known genes" in trained.stderr
    command(
        "genes",
        "predict",
        "model",
        invented / "new.fa",
        "-o",
        "own.gff3.gz",
        "--proteins",
        "own.faa",
    )
    expected = model.predict(invented / "new.fa")
    assert gf.load(tmp_path / "model").predict(invented / "new.fa") == expected
    assert list(gf.read_sequences(tmp_path / "own.faa")) == [gene.protein for gene in expected]
    table = command("genes", "evaluate", "own.gff3.gz", invented / "truth.gff3").stdout
    assert float(table.splitlines()[2].split()[3]) == pytest.approx(
        exon_row(expected, invented / "truth.gff3")["f1"], abs=1e-5
    )
    swapped = command(
        "genes", "train", invented / "known.gff3", invented / "genome.fa", "-o", "x", check=False
    )
    assert "swapped" in swapped.stderr


def test_the_released_model_opens():
    found = gf.load(RELEASED / "genes.npz.gz").predict(RELEASED / "contig.fa")
    assert [gene.cds for gene in found] == [
        gene.cds for gene in genes.read_genes(RELEASED / "contig.gff3")
    ]
