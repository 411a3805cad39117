import numpy as np
import plain_genes
import pytest
from Bio.Data import CodonTable
from Bio.Seq import Seq

import genoml_fast as gf
from genoml_fast import genes
from genoml_fast.genes import GeneModel, codons, decoding, lengths, signals
from genoml_fast.genes.grammar import WINDOWS, Balance, Parts, Signal
from genoml_fast.kernels import WeightedDegree

UNWEIGHTED = Balance(1, 1, 1, 1, 1, 1, 0, 0, 0, least_site=0.5, cut=1)


def random_model(rng, number):
    """Its scores favour nothing, so that its genes are as awkward as the grammar allows."""
    code, sites = codons.GeneticCode(number), {}
    for kind in ("start", "donor", "acceptor", "stop"):
        offset, cores = signals._cores(kind, code)
        odds = signals._core_odds(np.zeros((0, 3), np.uint8), offset, cores, np.ones(4096))
        weights = rng.normal(0, 0.5, (sum(WINDOWS[kind]) - 3, 256))
        sites[kind] = Signal(np.where(odds > -1e9, kind[0] == "s", odds), weights, WINDOWS[kind][0])
    spans = rng.normal(-1, 1, (13, lengths.SIZE))
    spans[:, :3], spans[:, -5:], spans[:, -1] = lengths.IMPOSSIBLE, spans[:, -5:] + 3, 0.01
    parts = Parts(rng.normal(0.02, 0.1, (5, 4096)), spans[1:].reshape(3, 2, 2, -1), spans[0], sites)
    return GeneModel(parts, number, 0, balance=UNWEIGHTED)


def dna(rng, length, shares=None):
    return "".join(rng.choice(list("ACGT"), length, p=shares))


@pytest.mark.parametrize("number", [1, 2, 6, 11])
@pytest.mark.parametrize("shares", [None, [0.1, 0.4, 0.4, 0.1]])
def test_the_parse_is_the_best(number, shares, rng):
    model, sequence = random_model(rng, number), dna(rng, 600, shares)
    expected = plain_genes.best_total(sequence, model.parts, codons.GeneticCode(number).stops, 0.5)
    assert expected > 0
    assert sum(gene.score for gene in model.predict([sequence], partial=False)) == pytest.approx(
        expected, abs=1e-3
    )


@pytest.mark.parametrize("number", [1, 2, 6, 11, 22])
def test_no_gene_has_a_stop_or_an_unknown_letter(number, rng):
    sequences = [
        dna(rng, rng.integers(0, 400)) + "N" * rng.integers(3) + dna(rng, 50) for _ in range(300)
    ] + ["", "A", "NNNN", "ATGTAA"]
    found = random_model(rng, number).predict(sequences)
    assert {(g.strand, g.has_start, g.has_stop) for g in found} >= {
        (s, a, b) for s in "+-" for a, b in [(0, 1), (1, 0), (1, 1)]
    }
    for gene in found:
        text = Seq("".join(sequences[int(gene.chrom)][a:b] for a, b in gene.cds))
        text = (text if gene.strand == "+" else text.reverse_complement())[gene.phase :]
        protein = str(text[: len(text) // 3 * 3].translate(number))
        assert "N" not in text
        assert "*" not in gene.protein
        assert protein[1:] == gene.protein[1:] + "*" * gene.has_stop
        assert not gene.has_start or text[:3] in codons.GeneticCode(number).starts
        assert not gene.has_stop or len(text) % 3 == 0


def test_genetic_codes_are_ncbis():
    every = np.array([codons.number_of(letter) for letter in "".join(codons.CODONS)], np.uint8)
    for number in codons._CHANGES:
        table = CodonTable.unambiguous_dna_by_id[number].forward_table
        assert codons.GeneticCode(number).translate(every) == "".join(
            table.get(own, "*") for own in codons.CODONS
        )


@pytest.mark.parametrize(("degree", "shift"), [(1, 0), (4, 0), (4, 2)])
def test_a_table_is_its_svm(degree, shift, rng):
    kernel, windows, weights = (
        WeightedDegree(degree, shift, normalize=False),
        rng.integers(4, size=(40, 11), dtype=np.uint8),
        rng.normal(size=40),
    )
    table = signals.folded(kernel, windows, weights)
    found = table[np.arange(8), codons.words_in(windows, 4)].sum(axis=1)
    np.testing.assert_allclose(found, kernel(list(map(codons.as_text, windows))) @ weights)


@pytest.mark.parametrize(("chunk", "margin"), [(20_000, 5000), (3000, 2000), (1500, 1400)])
@pytest.mark.parametrize("kind", ["model", "utr_model"])
def test_chunks_and_threads_change_no_cds(kind, chunk, margin, request, invented, monkeypatch):
    model = request.getfixturevalue(kind)
    whole = model.predict(invented / "new.fa", n_jobs=1)
    monkeypatch.setattr("genoml_fast.genes.decoding.CHUNK", chunk)
    monkeypatch.setattr("genoml_fast.genes.decoding.MARGIN", margin)
    cut = model.predict(invented / "new.fa", n_jobs=3)
    assert [(g.cds, g.has_start, g.has_stop) for g in cut] == [
        (g.cds, g.has_start, g.has_stop) for g in whole
    ]


def test_genes_do_not_fuse_across_deserts(model, invented, rng):
    (text,) = gf.read_sequences(invented / "new.fa")
    truth = genes.read_genes(invented / "truth.gff3")[:20]
    desert = dna(rng, 200_000, [0.3, 0.2, 0.2, 0.3])
    found = model.predict([desert.join(text[gene.start - 100 : gene.end + 100] for gene in truth)])
    assert max(gene.end - gene.start for gene in found) < 50_000


@pytest.mark.parametrize("offset", [0, 1, -1, -2])
def test_no_splice_site_has_an_unknown_letter(offset, model, invented):
    (text,) = gf.read_sequences(invented / "new.fa")
    introns, letters = {own for gene in model.predict([text]) for own in gene.introns}, list(text)
    for span in introns:
        letters[span[offset < 0] + offset] = "N"
    found = model.predict(["".join(letters)])
    assert introns.isdisjoint(own for gene in found for own in gene.introns)
    assert all(
        gene.spans_gap == any("N" in letters[a:b] for a, b in gene.introns) for gene in found
    )


def test_a_cut_utr_costs_no_protein(utr_model, invented):
    (text,) = gf.read_sequences(invented / "new.fa")
    truth = genes.read_genes(invented / "truth.gff3")
    found = utr_model.predict(
        [text[g.cds[0][0] - 20 : g.cds[-1][1] + 20] for g in truth], partial=False
    )
    assert sum(gene.cds[0][0] == 20 for gene in found) >= 55


def test_both_strands_are_alike(model, invented):
    (text,) = gf.read_sequences(invented / "new.fa")
    forward, reverse = (
        model.predict([own]) for own in (text, str(Seq(text).reverse_complement()).lower())
    )
    assert [gene.protein for gene in forward] == [gene.protein for gene in reverse][::-1]


def test_genes_cut_by_the_end_of_a_region(model, invented):
    truth = [gene for gene in model.predict(invented / "new.fa") if len(gene.cds) == 1][:6]
    regions = [("chr2", gene.start + 100, gene.end + 150) for gene in truth]
    cut = model.predict(invented / "new.fa", regions)
    assert len(cut) == len(truth)
    for own, whole in zip(cut, truth, strict=True):
        assert own.start == whole.start + 100
        assert whole.protein[50:70] in own.protein
        assert not (own.has_start if own.strand == "+" else own.has_stop)
    assert sum(own.end == whole.end for own, whole in zip(cut, truth, strict=True)) >= 5
    assert all(
        g.has_start and g.has_stop
        for g in model.predict(invented / "new.fa", regions, partial=False)
    )


def test_masking_and_bad_letters(model, invented):
    (text,) = gf.read_sequences(invented / "new.fa")
    assert (
        min(
            gene.cds[0][0]
            for gene in model.predict([text[:9000].lower() + text[9000:]], mask_lowercase=True)
        )
        >= 9000
    )
    with pytest.raises(gf.InputError, match="'x' has 'E' at position 5"):
        model.predict({"x": "ACGTEACGT"})
    with pytest.raises(gf.InputError, match="repeats 'x'"):
        model.predict(gf.Sequences(["ACGT"] * 2, ["x"] * 2))


def test_a_repeat_without_stops_is_decoded_at_most_twice(rng, monkeypatch):
    model, decode, sizes = random_model(rng, 1), decoding.Decoding._decode, []
    model.parts.content[:] = 1
    for name, value in {"CHUNK": 2000, "MARGIN": 200, "LONGEST_GENE": 9000}.items():
        monkeypatch.setattr(decoding, name, value)

    def counting(self, sequences, pieces, *rest):
        sizes.extend(piece.end - piece.start for piece in pieces)
        return decode(self, sequences, pieces, *rest)

    monkeypatch.setattr(decoding.Decoding, "_decode", counting)
    model.predict(["CAG" * 20_000])
    assert 9000 < max(sizes) < 12_000
    assert sum(sizes) < 2.3 * 60_000
