import numpy as np
import plain
import pytest

import genoml_fast as gf
from genoml_fast.errors import InputWarning

HEADER = "##fileformat=VCFv4.3\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"


def vcf(variants):
    lines = (f"{c}\t{at + 1}\t.\t{ref}\t{alt}\t.\t.\t.\n" for c, at, ref, alt in variants)
    return HEADER + "".join(lines)


def test_substitutions_against_scanning_each_allele(rng, write, instruction_set):
    motifs = plain.random_motifs(rng, [5, 9, 18])
    matrices = [plain.Matrix(motif) for motif in motifs]
    genome = plain.random_letters(rng, 300)
    variants = [
        ("g", at, genome[at], "ACGT".replace(genome[at], "")[at % 3]) for at in range(0, 300, 13)
    ]
    expected = []
    for _, at, _, alt in variants:
        for matrix in matrices:
            ref_window, alt_window = (
                max(w[2:] for w in matrix.windows(allele) if at - matrix.motif.width < w[0] <= at)
                for allele in (genome, genome[:at] + alt + genome[at + 1 :])
            )
            if min(ref_window[1], alt_window[1]) <= 0.02:
                expected.append((at, *ref_window, *alt_window))
    found = gf.variant_effects(motifs, {"g": genome}, write("v.vcf", vcf(variants)), pvalue=0.02)
    columns = "start", "ref_score", "ref_pvalue", "alt_score", "alt_pvalue"
    np.testing.assert_allclose(found.select(columns).to_numpy(), expected, rtol=1e-6)
    for row in found.rows(named=True):
        at, matrix = row["start"], matrices[int(row["motif"][1:])]
        allele = genome[:at] + row["alt" if row["effect"] > 0 else "ref"] + genome[at + 1 :]
        site = allele[at + row["offset"] :][: matrix.motif.width]
        score = matrix.windows(site, row["strand"])[0][2]
        assert score == pytest.approx(max(row["ref_score"], row["alt_score"]))
    for change, ref, alt in found["change", "ref_pvalue", "alt_pvalue"].rows():
        assert change == ("gain" if ref > 0.02 else "loss" if alt > 0.02 else "kept")


def test_indel_in_a_repeat_gives_one_answer_wherever_it_is_written(write):
    genome = {"g": "GTGTGTGTGTC" + "A" * 8 + "TCTCTCTCTCTC"}
    motifs = [gf.PSFM.from_sites(["A" * size] * 9, f"a{size}") for size in (8, 9)]
    written = [("g", 10, "C", "CA"), ("g", 14, "A", "AA"), ("g", 18, "AT", "AAT")]
    effects = gf.variant_effects(motifs, genome, write("v.vcf", vcf(written)), fraction=1)
    assert effects["motif", "change"].rows() == [("a8", "kept"), ("a9", "gain")] * 3
    assert effects["effect"][::2].to_list() == [0, 0, 0]


def test_variants_that_do_not_match_the_genome(write):
    motif, genome = gf.PSFM.from_sites(["GATTACAG"] * 9), {"g": "GATTACAG"}
    variants = [("g", 2, "T", "C"), ("g", 3, "G", "C"), ("h", 0, "A", "C"), ("g", 8, "A", "C")]
    path = write("v.vcf", vcf(variants))
    with pytest.raises(gf.InputError, match=r"v.vcf, line 4: REF is 'G', but the genome has 'T'"):
        gf.variant_effects(motif, genome, path)
    with pytest.warns(InputWarning, match="skipped 3 of 4 variants"):
        effects = gf.variant_effects(motif, genome, path, skip_mismatches=True)
    assert effects["start", "end", "change"].rows() == [(2, 3, "loss")]
    with pytest.raises(gf.InputError, match="'chr' prefixes differ"):
        gf.variant_effects(motif, {"chrg": "GATTACAG"}, path, skip_mismatches=True)
    none = gf.variant_effects(motif, genome, write("none.vcf", HEADER))
    assert none.is_empty()
    assert none.schema == effects.schema
