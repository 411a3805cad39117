"""Each reader on seeded damage to a file of our own: it must read it, or refuse it as bad input.

GENOML_FAST_FUZZ_SECONDS makes each run that long, where otherwise it tries a few dozen files.
"""

import gzip
import json
import os
import re
import time
import tracemalloc
import warnings
from itertools import count
from pathlib import Path

import numpy as np
import plain
import plain_hmm
import pysam
import pytest
from scipy.sparse import csr_array

import genoml_fast as gf
from genoml_fast import expression, genes, integration, memory
from genoml_fast import segmentation as seg
from genoml_fast.errors import ConvergenceWarning, InputWarning
from genoml_fast.genes.checks import checked
from genoml_fast.genes.codons import GeneticCode
from genoml_fast.genes.loci import loci_of
from genoml_fast.hmm import HMM
from genoml_fast.kernels import GappedKmer, Spectrum, WeightedDegree
from genoml_fast.model_files import write_arrays
from genoml_fast.segmentation.relabelling import relabelled
from genoml_fast.sequences.genome import open_genome
from genoml_fast.svm import SVC, read_kmer_weights, read_lsgkm

SECONDS = float(os.environ.get("GENOML_FAST_FUZZ_SECONDS", "0"))
WORDS = [
    b"",
    b"0",
    b"-1",
    b"1e999",
    b"1e-320",
    b"1e300",
    b"nan",
    b"9999999999999",
    b"9" * 30,
    b"4294967296",
    b"NA",
    b"x",
]
WORDS += [
    b"\0",
    b"\xff\xff\xff\xff",
    b"\xc2\xb2",
    b"\xd9\xa3",
    b"\r",
    b"\n",
    b"\t",
    b'"',
    b",",
    b">",
    b"#",
    b"." * 300,
]
VALUES = [None, -1, 0, 2**40, 1e300, float("nan"), "", "x", True, [], [0], [[0]], {}]
DNA = {"chr1": "ACGTTGCAAGGCTNNacgtGGATCCATTAGACCA" * 30, "chr2": "GGATTACA" * 60}
SIZES = {name: len(own) for name, own in DNA.items()}
X = [DNA["chr2"][at : at + 20] for at in range(6)]


def damaged(content, rng):
    for _ in range(rng.geometric(0.5)):
        pattern = rng.choice([rb"[\w.+-]+|\W", rb"[^\n]*\n?", rb"(?s)."], p=[0.5, 0.25, 0.25])
        parts = re.findall(bytes(pattern), content) or [b""]
        at, other = rng.integers(len(parts), size=2)
        word = WORDS[rng.integers(len(WORDS))]
        parts[at] = [word, word, parts[at] + word, parts[other], parts[at] * 2, rng.bytes(1)][
            rng.integers(6)
        ]
        content = b"".join(parts[: at + 1] if rng.random() < 0.05 else parts)
    return content


def write_damaged_model(source, path, rng):
    """Inside the archive, since its checksums catch any damage outside."""
    with np.load(source) as archive:
        arrays = dict(archive)
    description = json.loads(arrays.pop("description").tobytes())
    name = rng.choice(list(arrays))
    own = arrays[name]
    if rng.random() < 0.5:
        place, key = [description], 0
        while (
            isinstance(inner := place[key], dict | list)
            and inner
            and (inner is description or rng.random() < 0.8)
        ):
            place, key = (
                inner,
                list(inner if isinstance(inner, dict) else range(len(inner)))[
                    rng.integers(len(inner))
                ],
            )
        place[key] = VALUES[rng.integers(len(VALUES))]
    elif own.size and own.dtype.kind in "iuf" and rng.random() < 0.5:
        values = (
            [0, -1, np.finfo(own.dtype).max / 1e8, np.nan, np.inf]
            if own.dtype.kind == "f"
            else [0, 1, np.iinfo(own.dtype).max, np.iinfo(own.dtype).min]
        )
        own.flat[rng.integers(own.size)] = values[rng.integers(len(values))]
    else:
        changes = [
            own[:-1],
            own[:0],
            own[None],
            own.T,
            own.astype(str),
            np.array(3),
            np.concatenate([own, own]),
        ]
        arrays[name] = changes[rng.integers(len(changes))]
    write_arrays(
        {"description": np.frombuffer(json.dumps(description).encode(), np.uint8), **arrays}, path
    )


def rows(*lines):
    return "".join(line.replace(" ", "\t") + "\n" for line in lines)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """For each reader, a sound file and a use of it."""
    folder, rng = tmp_path_factory.mktemp("seeds"), np.random.default_rng(0)
    motifs, y = plain.random_motifs(rng, [5, 6]), np.arange(6) % 2
    svm = SVC(GappedKmer(4, 2, 1)).fit(X, y)
    tracks = seg.Tracks.from_arrays({("a", "chr1"): rng.random((5, 2)) < 0.5}, "xy", 200)
    states = seg.StateModel.of(
        plain_hmm.random_model(rng, 2, ["bernoulli"] * 2, track_names="xy"), 200, {"shift": 3}
    )
    annotation = states.annotate(tracks)
    hmm = plain_hmm.random_model(rng, 2, ["mixture", "poisson", "categorical", "negative_binomial"])
    bins = hmm.sample(30, 0)[0]

    def file(name, content):
        if callable(content):
            content(folder / name)
        else:
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return folder / name

    def scan(path):
        return gf.scan(path, DNA, 0.01)

    def use_prior(path):
        return gf.scan(gf.profile(X, path), DNA, 0.01)

    def through_a_table(path):
        return seg.read_tracks(file("one.tsv", f"cell\tmark\t{path}\n"), SIZES)

    def use_svm(path):
        model = gf.load(path)
        return (
            model.decision_function(X),
            model.predict(X),
            model.probability and model.predict_proba(X),
        )

    def bam(path):
        with pysam.AlignmentFile(
            path, "wb", reference_names=list(SIZES), reference_lengths=list(SIZES.values())
        ) as own:
            for flag in (0, 16, 99, 147):
                own.write(
                    pysam.AlignedSegment.fromstring(
                        f"r\t{flag}\tchr1\t200\t9\t3M2D1M\t=\t9\t99\tACGT\t*", own.header
                    )
                )
        path.write_bytes(gzip.decompress(path.read_bytes()))

    reads = file("reads.bed", rows("chr1 5 41 r 0 +", "chr1 300 336 r 0 -", "chr2 9 45 r 0 +"))
    table = file(
        "table.tsv",
        rows("sample mark file control kind", f"a x {reads} {reads} reads", f"a y {reads}"),
    )
    vcf = file(
        "a.vcf",
        rows("##fileformat=VCFv4.2", "#CHROM POS ID REF ALT", "chr2 9 a G T,GA", "chr2 20 . TT T"),
    )
    xml = (
        "<STREME><model><alphabet>"
        + "".join(f'<letter id="{letter}" symbol="{letter}"/>' for letter in "ACGT")
        + '</alphabet><background A="0.3" C="0.2" G="0.2" T="0.3"/></model><motifs>'
        + '<motif id="m" nsites="9"><pos A="0.7" C="0.1" G="0.1" T="0.1"/></motif>'
        + "</motifs></STREME>"
    )
    vectors = rng.normal(size=(6, 3)) * (rng.random((6, 3)) < 0.6)
    matrix = file("matrix.csv", 'gene,about,a,b\ng,"x, y",1.5,NA\nh,z,-2e-3,7\ni,z,3,4\n')
    samples = file("samples.csv", "sample,age,kind\nb,7,u\na,9,v\n")
    study = expression.Expression(rng.normal(8, 1, (3, 10)), "abc", [f"g{at}" for at in range(10)])
    finder = Path(__file__).parent / "genes/released"

    def sound_genes(path):
        with open_genome(finder / "contig.fa", ["contig"]) as genome:
            known = genes.read_genes(path)
            return loci_of(checked(known, genome, GeneticCode(1))[0], known, genome)

    signatures = Path(__file__).parent / "expression/released"

    return {
        "meme": (file("a.meme", lambda path: gf.write_motifs(motifs, path)), scan),
        "meme xml": (file("a.xml", xml), scan),
        "jaspar": (file("a.jaspar", lambda path: gf.write_motifs(motifs, path)), scan),
        "transfac": (
            file(
                "a.transfac",
                rows("AC m1", "XX", "P0 A C G T", "01 1 2 3 4 T", "02 9 1 0 0 A", "//"),
            ),
            scan,
        ),
        "homer": (
            file("a.motif", rows(">AT name 5.1", "0.7 0.1 0.1 0.1", "0.1 0.1 0.1 0.7")),
            scan,
        ),
        "sites": (file("a.sites", rows(">a", "ccTGACtt", ">b", "aaTGAGcc")), scan),
        "stockholm": (
            file(
                "a.sto",
                "# STOCKHOLM 1.0\n#=GF ID one\na LI.D\nb LVeD\n\na KW\nb R-\n#=GC RF xx\n//\n"
                "# STOCKHOLM 1.0\na ACGT\n//\n",
            ),
            lambda path: [gf.profile(own) for own in gf.read_alignments(path)],
        ),
        "a2m": (file("a.a2m", rows(">a", "LI.DK-", ">b", "LVeDRW")), gf.profile),
        "dirichlet table": (file("prior.tsv", gf.DirichletMixture.generic().write), use_prior),
        "dirichlet easel": (file("a.pri", "4 2\n0.4 1 2 3 4\n0.6 0.1 0.1 0.1 9\n"), use_prior),
        "background": (
            file("a.bg", rows("# order 0", "A 0.3", "C 0.2", "G 0.2", "T 0.3")),
            lambda path: gf.scan(motifs, DNA, 0.01, background=path),
        ),
        "fasta": (
            file("a.fa", plain.fasta({"a b": "ACGTN" * 9, "c": "acgt"}, 20)),
            lambda path: gf.scan(motifs, path, 0.1),
        ),
        "2bit": (
            file("a.2bit", plain.two_bit({"a": "ACNNgt" * 5, "b": "TTG"})),
            lambda path: gf.scan(motifs, path, 0.1),
        ),
        "bed": (
            file("a.bed", rows("track name=a", "chr1 5 41 p 0 +", "chr2 9 45 q 0 -")),
            lambda path: gf.scan(motifs, DNA, 0.1, regions=path),
        ),
        "vcf": (
            vcf,
            lambda path: (
                gf.variant_effects(motifs, DNA, path, pvalue=0.1),
                svm.variants(DNA, path),
            ),
        ),
        "wiggle": (
            file(
                "a.wig",
                rows(
                    "fixedStep chrom=chr1 start=3 step=5 span=2",
                    "1.5",
                    "0",
                    "variableStep chrom=chr2",
                    "7 2",
                ),
            ),
            lambda path: gf.scan(motifs, DNA, 0.1, priors=path, expected_sites=2),
        ),
        "bedgraph": (
            file("a.bedGraph", rows("chr1 0 300 1.5", "chr1 300 900 0", "chr2 5 99 -2")),
            through_a_table,
        ),
        "lsgkm": (
            file("a.txt", svm.write_lsgkm),
            lambda path: read_lsgkm(path).decision_function(X),
        ),
        "weights": (
            file("w.txt", rows(*(f"{a}{b} 0.5" for a in "ACGT" for b in "ACGT"))),
            lambda path: read_kmer_weights(path).variants(DNA, vcf),
        ),
        "reads": (reads, through_a_table),
        "bam": (file("a.bam", bam), through_a_table),
        "table": (table, lambda path: seg.read_tracks(path, SIZES)),
        "sizes": (
            file("a.sizes", rows("chr1 1020", "chr2 480")),
            lambda path: seg.read_tracks(table, path),
        ),
        "binary": (
            seg.write_binary(tracks, folder / "binary")[0],
            lambda path: states.annotate(seg.read_tracks([path])),
        ),
        "chromhmm": (
            file("model.txt", states.write_chromhmm),
            lambda path: seg.read_model(path).annotate(tracks),
        ),
        "segments": (
            file("dense.bed", lambda path: annotation.write_bed(path, dense=True)),
            lambda path: seg.overlap_enrichment(seg.read_segments(path), reads),
        ),
        "relabel": (
            file("states.tsv", rows("state name color", "2 on #ff0000", "1 off 1,2,3")),
            lambda path: relabelled(states, path),
        ),
        "anchors": (
            file("anchors.txt", rows("chr1 500 +", "chr1 700 -")),
            lambda path: seg.neighborhood_enrichment(annotation, path),
        ),
        "gff": (
            file(
                "a.gff3",
                rows(
                    "##gff-version 3",
                    "chr1 . gene 9 500 . - . ID=g",
                    "chr1 . exon 9 50 . - . Parent=g",
                ),
            ),
            lambda path: seg.overlap_enrichment(annotation, path),
        ),
        "svm model": (
            file("svm.npz", SVC(GappedKmer(4, 2, 1), probability=True).fit(X, y).save),
            use_svm,
        ),
        "svm model of classes": (
            file(
                "classes.npz",
                SVC(Spectrum(2) + 2 * WeightedDegree(2), probability=True)
                .fit(X, list("abcabc"))
                .save,
            ),
            use_svm,
        ),
        "svm model of vectors": (
            file("vectors.npz", SVC().fit(csr_array(vectors), y).save),
            lambda path: gf.load(path).predict(vectors),
        ),
        "hmm model": (
            file("hmm.npz", hmm.save),
            lambda path: (gf.load(path).predict(bins), gf.load(path).score(bins)),
        ),
        "states model": (
            file("states.npz", states.save),
            lambda path: seg.write_report(
                folder / "r.html", own := seg.read_model(path), own.annotate(tracks)
            ),
        ),
        "checkpoint": (
            file(
                "fit.npz",
                lambda path: HMM(2, "gaussian", max_iter=2, tol=None).fit(bins, checkpoint=path),
            ),
            lambda path: HMM(2, "gaussian", max_iter=4, tol=None).fit(bins, checkpoint=path),
        ),
        "matrix": (matrix, lambda path: expression.read_expression(path, samples)),
        "gct": (
            file("a.gct", rows("#1.3", "1 2 1 1", "id x a b", "k na u v", "g 7 1,5 -2e3")),
            expression.read_expression,
        ),
        "geo": (
            file(
                "geo.txt",
                rows(
                    "!Series_title t",
                    '!Sample_characteristics_ch1 "k:u" "k:v"',
                    "!series_matrix_table_begin",
                    "ID_REF a b",
                    "g 1 null",
                    "!series_matrix_table_end",
                ),
            ),
            expression.read_expression,
        ),
        "samples": (samples, lambda path: expression.read_expression(matrix, path).samples),
        "gmt": (file("a.gmt", rows("A url g h", "B url h")), expression.read_gene_lists),
        "genes": (
            file("genes.gff3", (finder / "contig.gff3").read_bytes()),
            lambda path: (genes.evaluate(path, path), sound_genes(path)),
        ),
        "gene model": (
            file("genes.npz", gzip.decompress((finder / "genes.npz.gz").read_bytes())),
            lambda path: gf.load(path).predict(finder / "contig.fa"),
        ),
        "signature": (signatures / "svm.npz", lambda path: gf.load(path).predict(study)),
        "signature of neighbours": (
            signatures / "knn.npz",
            lambda path: gf.load(path).predict(study),
        ),
        "graph": (
            file("graph.tsv", rows("from to weight", "a b 1", "b c 0.5", "c a 2", "c d 1")),
            lambda path: integration.diffusion_kernel(
                integration.read_graph(path, weight="weight")
            ),
        ),
        "annotations": (
            file("terms.tsv", rows("gene term", "a x", "b x", "b y")),
            integration.read_annotations,
        ),
        "neural model": (
            file(
                "neural.npz",
                (Path(__file__).parent / "neural/released/format_1.model").read_bytes(),
            ),
            lambda path: (pytest.importorskip("torch"), gf.load(path).predict(X)),
        ),
    }


READERS = [
    "meme",
    "meme xml",
    "jaspar",
    "transfac",
    "homer",
    "sites",
    "stockholm",
    "a2m",
    "dirichlet table",
    "dirichlet easel",
    "background",
    "fasta",
    "2bit",
    "bed",
    "vcf",
    "wiggle",
    "bedgraph",
    "lsgkm",
    "weights",
    "reads",
    "bam",
    "table",
    "sizes",
    "binary",
    "chromhmm",
    "segments",
    "relabel",
    "anchors",
    "gff",
    "svm model",
    "svm model of classes",
    "svm model of vectors",
    "hmm model",
    "states model",
    "checkpoint",
    "matrix",
    "gct",
    "geo",
    "samples",
    "gmt",
    "genes",
    "gene model",
    "signature",
    "signature of neighbours",
    "graph",
    "annotations",
    "neural model",
]


@pytest.mark.parametrize("reader", READERS)
def test_damage_is_read_or_refused(reader, cases, rng, tmp_path):
    assert list(cases) == READERS
    source, use = cases[reader]
    path, deadline, refused = tmp_path / source.name, time.monotonic() + SECONDS, 0
    warnings.simplefilter("ignore", InputWarning)
    warnings.simplefilter("ignore", ConvergenceWarning)
    path.write_bytes(source.read_bytes())
    use(path)
    for tried in count(1):
        if source.suffix == ".npz":
            write_damaged_model(source, path, rng)
        else:
            path.write_bytes(damaged(source.read_bytes(), rng))
        try:
            use(path)
        except (gf.InputError, OSError):
            refused += 1
        if tried >= 60 and time.monotonic() > deadline:
            break
    assert refused > 0


@pytest.mark.parametrize(
    ("reader", "name", "change"),
    [
        ("svm model of vectors", "features", lambda own: own + 10**6),
        ("svm model", "sigmoids", lambda own: own[:, :1]),
        ("svm model of classes", "counts", lambda own: own + 1),
        ("svm model", "coefficients", lambda own: own * np.nan),
        ("states model", "families", lambda own: own[:-1]),
    ],
)
def test_arrays_that_do_not_fit_are_refused(reader, name, change, cases, tmp_path):
    with np.load(cases[reader][0]) as arrays:
        write_arrays({**arrays, name: change(arrays[name])}, tmp_path / "model")
    with pytest.raises(gf.FormatError, match="damaged"):
        gf.load(tmp_path / "model")


def test_sizes_and_segments_that_cannot_be(cases, write):
    with pytest.raises(gf.InputError, match="bins needs"):
        cases["sizes"][1](write("sizes", f"chr1\t{10**14}\n"))
    with pytest.raises(gf.FormatError, match="a segment is empty"):
        seg.read_segments(write("own.bed", "chr1\t0\t0\tE1\n"))


@pytest.mark.parametrize("blacklist", [None, [("chr1", 1000, 2000)]])
@pytest.mark.parametrize(
    "files", ["r.bed  reads", "r.bed r.bed reads", "r.bed  peaks", "s.bedGraph"]
)
@pytest.mark.parametrize("chromosomes", [1, 20])
def test_bins_are_refused_where_their_peak_would_not_fit(
    chromosomes, files, blacklist, write, monkeypatch
):
    sizes = {f"chr{at + 1}": 4 * 10**8 // chromosomes for at in range(chromosomes)}
    write("r.bed", rows(*(f"{chrom} 5 41 r 0 +" for chrom in sizes)))
    write("s.bedGraph", rows(*(f"{chrom} 0 300 1.5" for chrom in sizes)))
    table = write("table.tsv", rows("sample mark file control kind", f"a x {files}"))
    warnings.simplefilter("ignore", InputWarning)
    tracemalloc.start()
    seg.read_tracks(table, sizes, blacklist=blacklist)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    monkeypatch.setattr(memory, "usable_bytes", lambda: peak)
    with pytest.raises(gf.InputError, match="reading 2,000,000 bins needs"):
        seg.read_tracks(table, sizes, blacklist=blacklist)
