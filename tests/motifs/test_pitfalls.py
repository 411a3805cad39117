"""What users of other scanners trip over, one test each."""

import json
import tracemalloc

import numpy as np
import plain
import polars as pl
import pytest

import genoml_fast as gf
from genoml_fast.errors import InputWarning, UnreachableThresholdWarning

SITE = "GATTACAGGC"
MOTIF = gf.PSFM.from_sites([SITE] * 20, "site")
PALINDROME = gf.PSFM.from_sites(["TGACGTCA"] * 20, "cre")
PAD = "C" * 20


def places(hits):
    return hits.select("chrom", "start", "end", "strand").rows()


def test_01_hits_do_not_depend_on_other_sequences(rng, example_motifs, tmp_path):
    peak = plain.random_letters(rng, 3000)
    alone = gf.scan(example_motifs, {"peak": peak})
    together = gf.scan(example_motifs, {"at": "AT" * 9000, "peak": peak, "g": "G" * 99})
    assert len(alone)
    assert together.filter(chrom="peak").equals(alone)
    assert alone.settings["background"] == dict.fromkeys("ACGT", 0.25)
    assert alone.settings["pseudocount"] == 0.1
    gf.write_hits(alone, tmp_path / "hits.parquet")
    recorded = pl.read_parquet_metadata(tmp_path / "hits.parquet")["genoml_fast"]
    assert json.loads(recorded) == alone.settings


def test_02_background_drives_scores_and_pvalues(write):
    rich = {"A": 0.4, "C": 0.1, "G": 0.1, "T": 0.4}
    sequences = [SITE + "A" * 1996 + "T" * 1997 + "C" * 497 + "G" * 496]
    stated = gf.PSFM(MOTIF.frequencies, background=rich)
    file = write("bg.txt", "# order 0\nA 0.4\nC 0.1\nG 0.1\nT 0.4\n# order 1\nAA 0.16\n")
    for background in (rich, [0.4, 0.1, 0.1, 0.4], "motif", "sequences", file):
        hit = gf.scan(stated, sequences, fraction=1, background=background).row(0, named=True)
        assert hit["pvalue"] == pytest.approx(0.4**5 * 0.1**5, rel=0.01)
        assert hit["score"] == pytest.approx(-np.log2(0.4**5 * 0.1**5), abs=0.15)
    assert gf.scan(stated, sequences, fraction=1)["pvalue"][0] == pytest.approx(0.25**10)


def test_03_reverse_complement_mirrors_under_a_skewed_background(rng, example_motifs):
    sequence = plain.random_letters(rng, 5000)
    scanner = gf.Scanner(example_motifs, 1e-3, background=[0.5, 0.1, 0.3, 0.1])
    forward, backward = scanner.scan([sequence]), scanner.scan([plain.reverse_complement(sequence)])
    mirrored = {(5000 - e, m, s, "+-"[t == "+"], p) for _, _, e, m, s, t, p, _ in backward.rows()}
    assert len(forward) > 100
    assert mirrored == {(b, m, s, t, p) for _, b, _, m, s, t, p, _ in forward.rows()}


@pytest.mark.parametrize("strands", ["both", "forward"])
def test_04_qvalues_are_benjamini_hochberg_per_motif(rng, strands, write, small_batches):
    motifs = plain.random_motifs(rng, [7, 12])
    sequences = plain.awkward_sequences(rng, motifs, 3000)
    path = write("in.fa", plain.fasta(sequences))
    hits = gf.scan(motifs, path, 0.01, qvalues=True, strands=strands)
    for motif in motifs:
        matrix, read = plain.Matrix(motif), "+-" if strands == "both" else "+"
        tests = sum(len(matrix.windows(sequence, read)) for sequence in sequences.values())
        own = hits.filter(motif=motif.id).sort("pvalue")
        rates = own["pvalue"].to_numpy() * tests / np.arange(1, len(own) + 1)
        np.testing.assert_allclose(
            own["qvalue"], np.minimum.accumulate(rates[::-1])[::-1].clip(0, 1)
        )


def test_05_unreachable_threshold_gives_no_hits_and_one_warning():
    short = gf.PSFM.from_sites(["GATA"] * 9, "short")
    with pytest.warns(UnreachableThresholdWarning, match=r"short \(smallest p 0.00391\)") as caught:
        hits = gf.scan([short, MOTIF], ["GATA" * 5 + SITE])
    assert len(caught) == 1
    assert caught[0].filename == __file__
    assert hits["motif"].to_list() == ["site"]


def test_06_significant_hit_with_a_negative_score_is_kept():
    strict = gf.PSFM.from_counts(np.eye(4)[[0, 1, 2, 3] * 4] * 10_000)
    (hit,) = gf.scan(strict, ["ACGTAGGTACCTACGA"], strands="forward").rows(named=True)
    assert hit["score"] < 0
    assert hit["pvalue"] < 1e-4


def test_07_unknown_letters_and_lower_case():
    sequence = f"{'N' * 5000}{SITE}NNN{SITE.lower()}R{SITE[:4]}W{SITE[5:]}"
    assert gf.scan(MOTIF, [sequence])["start"].to_list() == [5000, 5013]
    assert gf.scan(MOTIF, [sequence], mask_lowercase=True)["start"].to_list() == [5000]
    averaged = gf.scan(MOTIF, [sequence], unknown="average")
    assert averaged["start"].to_list() == [5000, 5013, 5024]
    assert averaged["score"][2] == pytest.approx(0.9 * averaged["score"][0], abs=0.02)
    assert gf.scan(MOTIF, ["N" * 50_000], 1, unknown="average").is_empty()


def test_08_dense_hits_stream_in_bounded_memory_and_none_is_dropped():
    # Far more hits than the threshold leads one to expect.
    motifs = [gf.PSFM.from_sites(["A" * 10] * 9, f"a{copy}") for copy in range(20)]
    sequences = ["A" * 400_000]
    tracemalloc.start()
    sizes = [len(table) for table in gf.Scanner(motifs).iter_scan(sequences)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sum(sizes) == 20 * (400_000 - 9)
    assert max(sizes) < 2_000_000
    assert peak < 200e6


def test_09_minus_strand_has_forward_coordinates(tmp_path):
    hits = gf.scan(MOTIF, {"s": "CC" + plain.reverse_complement(SITE) + "C"}, matches=True)
    assert places(hits) == [("s", 2, 12, "-")]
    gf.write_hits(hits, tmp_path / "out.tsv", "fimo")
    fields = (tmp_path / "out.tsv").read_text().splitlines()[1].split("\t")
    assert fields[2:6] + fields[9:] == ["s", "3", "12", "-", SITE]


def test_10_regions_give_genomic_coordinates_and_headers_do_not(write):
    genome = write("g.fa", f">chr1\n{PAD}{SITE}{PAD}\n")
    hits = gf.scan(MOTIF, genome, regions=write("p.bed", "chr1\t15\t35\tpeak\n"))
    assert places(hits) == [("chr1", 20, 30, "+")]
    assert hits["region"].to_list() == ["peak"]
    cut = write("cut.fa", f">chr1:15-35\nCCCCC{SITE}CCCCC\n")
    assert places(gf.scan(MOTIF, cut)) == [("chr1:15-35", 5, 15, "+")]


def test_11_regions_that_do_not_fit():
    genome, scanner = {"chr1": PAD + SITE}, gf.Scanner(MOTIF)
    with pytest.raises(gf.InputError, match="no sequence '1', but it has 'chr1'"):
        scanner.scan(genome, [("1", 0, 30)])
    with pytest.raises(gf.InputError, match="no sequence '1'"):
        scanner.scan(genome, gf.read_regions([("1", 0, 30)], clip=True))
    with pytest.raises(gf.InputError, match=r"chr1:10-31 runs past an end of chr1 \(0-30\)"):
        scanner.scan(genome, [("chr1", 10, 31)])
    rows = [("scaffold", 5, 30), ("chr1", 10, 99), ("chr1", 40, 50), ("chr1", -9, 30)]
    with pytest.warns(InputWarning, match="cut 4 of 4 regions"):
        counts = scanner.count(genome, gf.read_regions(rows, clip=True))
    assert counts[:, 0].tolist() == [0, 1, 0, 1]


def test_12_matrices_keep_the_input_order():
    sequences = {"z": SITE + PAD + SITE, "a": "", "m": "TGACGTCA" + PAD}
    scanner = gf.Scanner([MOTIF, PALINDROME])
    assert scanner.count(sequences).tolist() == [[2, 0], [0, 0], [0, 2]]
    presence = scanner.table(sequences, value="presence")
    assert presence.columns == ["sequence", "site", "cre"]
    assert presence.rows() == [("z", 1, 0), ("a", 0, 0), ("m", 0, 1)]
    best = scanner.best(sequences)
    assert best[0, 0] == pytest.approx(scanner.scan(sequences)["score"][0])
    assert np.isnan(best[1]).all()
    assert best[2, 0] < 0


def test_13_best_hit_per_sequence_is_the_first_of_equals():
    weaker = "T" + SITE[1:]
    sequences = {"s": PAD.join([weaker, plain.reverse_complement(SITE), SITE]), "t": weaker}
    assert len(gf.scan(MOTIF, sequences)) == 4
    assert places(gf.scan(MOTIF, sequences, best_only=True)) == [
        ("s", 30, 40, "-"),
        ("t", 0, 10, "+"),
    ]


def test_14_palindromes_and_runs():
    assert len(gf.scan(PALINDROME, ["TGACGTCA"])) == 2
    assert places(gf.scan(PALINDROME, ["TGACGTCA"], strands="best")) == [("0", 0, 8, "+")]
    run = gf.PSFM.from_sites(["G" * 8] * 9)
    sequence = "G" * 30 + "AT" + "G" * 8
    assert len(gf.scan(run, [sequence])) == 24
    assert places(gf.scan(run, [sequence], merge=True)) == [("0", 0, 30, "+"), ("0", 32, 40, "+")]


def test_15_forward_follows_the_region_and_u_equals_t():
    genome = {"g": SITE + PAD + plain.reverse_complement(SITE)}
    regions = [("g", 0, 40, "plus", 0, "+"), ("g", 0, 40, "minus", 0, "-"), ("g", 0, 40)]
    rna = gf.PSFM(MOTIF.frequencies, alphabet="rna")
    expected = [("g", 0, 10, "+"), ("g", 30, 40, "-"), ("g", 0, 10, "+")]
    assert places(gf.scan(rna, genome, regions=regions)) == expected
    assert places(gf.scan(MOTIF, genome, regions=regions, strands="forward")) == expected
    best = gf.Scanner(rna).best(genome, [("g", 0, 20, "x", 0, "-"), ("g", 20, 40, "y", 0, "-")])
    assert best[0, 0] < 0 < best[1, 0]
    assert places(gf.scan(MOTIF, [SITE.replace("T", "U")])) == [("0", 0, 10, "+")]


def test_16_wrong_matrices_are_detected(write, example_motifs):
    with pytest.raises(gf.InputError, match="transposed"):
        gf.PSFM(MOTIF.frequencies.T)
    with pytest.raises(gf.InputError, match="look like counts or frequencies"):
        gf.PSFM.from_log_odds(MOTIF.frequencies)
    with pytest.raises(gf.InputError, match="negative entries mean scores"):
        gf.PSFM.from_counts(MOTIF.log_odds())
    cut = write("cut.meme", "".join(example_motifs.read_text().splitlines(True)[:14]))
    with pytest.raises(gf.FormatError, match=r"cut.meme, line 11: .*expected 5 rows.*truncated"):
        gf.read_motifs(cut)


def test_17_variants_report_both_alleles(write):
    genome = {"g": PAD + SITE + PAD + SITE[:5] + "TT" + SITE[5:] + PAD}
    lines = ["g\t23\tsnp\tT\tG,TAA\n", "g\t55\tdeletion\tATT\tA\n", "g\t5\tfar\tC\tA\n"]
    effects = gf.variant_effects(MOTIF, genome, write("v.vcf", "".join(lines)), pvalue=1e-6)
    assert effects.select("id", "alt", "change").rows() == [
        ("snp", "G", "loss"),
        ("snp", "TAA", "loss"),
        ("deletion", "A", "gain"),
    ]
    assert effects["alt_pvalue"][0] == pytest.approx(31 / 4**10)
    assert effects["effect"].equals(effects["alt_score"] - effects["ref_score"], check_names=False)


def test_18_short_sequences_no_hits_and_the_last_window():
    found = gf.scan(MOTIF, [PAD + SITE])
    assert places(found) == [("0", 20, 30, "+")]
    for sequences in ([], [""], ["ACG"], [PAD]):
        none = gf.scan(MOTIF, sequences)
        assert none.is_empty()
        assert none.schema == found.schema
    assert gf.Scanner(MOTIF).count([]).shape == gf.Scanner(MOTIF).best([]).shape == (0, 1)


def test_19_wide_motifs_and_every_kind_of_threshold(rng):
    motif = gf.PSFM.from_counts(rng.multinomial(9, [0.8, 0.1, 0.05, 0.05], 45))
    sequences = motif.sample(300, rng)
    everything = gf.scan(motif, sequences, 1)
    top = gf.scan(motif, [motif.consensus], 1)["score"].max()
    cuts = {
        "pvalue": (1e-15, pl.col("pvalue") <= 1e-15),
        "bits": (0.6 * top, pl.col("score") >= 0.6 * top),
        "fraction": (0.6, pl.col("score") >= 0.6 * top),
    }
    for kind, (value, condition) in cuts.items():
        hits = gf.scan(motif, sequences, **{kind: value})
        assert 0 < len(hits) < len(everything)
        assert hits.equals(everything.filter(condition))
