"""Every public job at a tiny, a usual and a tenfold size, on inputs that nothing was tuned to.

A job fails if ten times the input takes far more than ten times as long, or a hundred times where
its output is a square. The times are listed at the end.
"""

import shutil
from dataclasses import replace
from functools import cached_property

import numpy as np
import plain
import plain_hmm
import polars as pl
import pytest
from sklearn.naive_bayes import GaussianNB

import genoml_fast as gf
from genoml_fast import evaluation, expression, preprocessing
from genoml_fast import segmentation as seg
from genoml_fast.hmm import HMM
from genoml_fast.kernels import GappedKmer, LocalAlignment, Mismatch, Spectrum, WeightedDegree
from genoml_fast.svm import SVC, SVR, OneClassSVM, cross_validate, read_kmer_weights, read_lsgkm

SCALES = (0.02, 1, 10)


class Inputs:
    """Usually 5 Mb, 1,000 peaks, 5,000 variants, 250,000 bins or reads, and 100 motifs."""

    def __init__(self, scale, folder):
        self.scale, self.folder, self.rng = scale, folder, np.random.default_rng(7)
        self.motifs = plain.random_motifs(self.rng, self.rng.integers(8, 25, 100))
        self.library = plain.random_motifs(self.rng, self.rng.integers(8, 25, self.count(200)))
        codes = self.rng.choice(list(b"ACGTacgt"), (5, self.count(1_000_000))).astype(np.uint8)
        self.dna = {f"chr{at}": row.tobytes().decode() for at, row in enumerate(codes)}
        self.sizes = {name: len(own) for name, own in self.dna.items()}
        self.genome = self.write("genome.fa", plain.fasta(self.dna))
        self.peaks = self.table("peaks.bed", self.places(1000, 250))
        self.X = list(gf.read_sequences(self.dna, self.peaks))
        self.y = np.array(["GATAA" in own.upper() for own in self.X]) | (
            np.arange(len(self.X)) % 4 == 0
        )
        self.vectors = self.rng.normal(size=(len(self.X), 40)) + 0.3 * self.y[:, None]
        rows = self.places(5000, 1).rows()
        lines = (f"{c}\t{end}\t.\t{self.dna[c][start].upper()}\tAC\n" for c, start, end in rows)
        self.vcf = self.write("own.vcf", "#CHROM\tPOS\tID\tREF\tALT\n" + "".join(lines))
        self.svm = SVC(GappedKmer(10, 6, 3), n_jobs=1).fit(self.X, self.y)
        self.svm.save(folder / "svm")
        self.svm.write_lsgkm(folder / "svm.txt")
        gf.write_motifs(self.motifs, folder / "motifs.meme")
        gf.write_motifs(self.library, folder / "library.meme")
        self.scanner = gf.Scanner(self.motifs, n_jobs=1)
        self.hits = self.scanner.scan(self.dna)

        self.hmm = plain_hmm.random_model(
            self.rng, 8, ["gaussian", "poisson", "bernoulli"] * 2, n_jobs=1
        )
        self.bins = self.hmm.sample(self.count(250_000), 0)[0]
        marks = plain_hmm.random_model(self.rng, 8, ["rare"] * 6, track_names="abcdef", n_jobs=1)
        arrays = {
            (s, c): marks.sample(size // 40, self.rng)[0]
            for s in "xy"
            for c, size in self.sizes.items()
        }
        self.tracks = seg.Tracks.from_arrays(arrays, "abcdef", 40)
        self.states = seg.StateModel.of(marks, 40)
        self.annotation = self.states.annotate(self.tracks)
        self.states.save(folder / "states")
        self.annotation.write_bed(folder / "segments.bed", "x")
        seg.write_binary(self.tracks, folder / "binary")
        reads = self.places(250_000, 36).with_columns(name=pl.lit("."), score=0, strand=pl.lit("+"))
        self.table("reads.bed", reads)
        self.table(
            "signal.bedGraph",
            self.places(250_000, 1).unique().sort("*").with_columns(value=pl.col("end") % 9),
        )
        self.table(
            "own.gtf",
            self.places(5000, 900)
            .select(
                "chrom",
                source=0,
                kind=pl.lit("exon"),
                a=pl.col("start") + 1,
                b="end",
                c=0,
                d=pl.lit("+"),
            )
            .with_columns(kind=pl.lit("gene")),
        )
        self.reads, self.signal = (
            self.write(f"{n}.tsv", f"a\tm\t{n}\n") for n in ("reads.bed", "signal.bedGraph")
        )
        self.write("sizes", "".join(f"{name}\t{size}\n" for name, size in self.sizes.items()))
        self.add_study()
        self.add_alignment()

    def add_study(self):
        """Usually 100 samples of 10,000 genes. The tenfold one has more samples."""
        size = max(24, self.count(100)), min(10_000, self.count(10_000))
        self.labels = np.arange(size[0]) % 2
        X = self.rng.uniform(3, 12, size[1]) + self.rng.normal(size=size)
        X[:, :20] += self.labels[:, None]
        self.study = expression.Expression(
            X.round(4),
            range(size[0]),
            [f"g{at}" for at in range(size[1])],
            {"y": list(map(str, self.labels))},
        )
        self.study.write(self.folder / "matrix.tsv")
        self.study.samples.write_csv(self.folder / "samples.csv")
        self.gappy = replace(
            self.study, X=np.where(self.rng.random(size) < 0.03, np.nan, self.study.X)
        )
        self.gappy.write(self.folder / "gaps.tsv")
        expression.classify(self.study, "y", n_genes=20, cv=2).signature.save(
            self.folder / "signature"
        )

    def add_alignment(self):
        """Usually 1,000 proteins of 200 residues, and 1,000 columns of counts."""
        (family,) = plain.random_motifs(self.rng, [200], "protein")
        members = family.sample(self.count(1000), self.rng)
        lines = "".join(f"s{at} {own}\n" for at, own in enumerate(members))
        self.alignment = gf.read_alignment(self.write("own.sto", f"# STOCKHOLM 1.0\n{lines}//\n"))
        shares = self.rng.dirichlet(np.full(20, 0.3), self.count(1000))
        self.columns = self.rng.multinomial(30, shares)

    def count(self, usual):
        return round(usual * self.scale)

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def table(self, name, frame):
        return self.write(name, frame.write_csv(separator="\t", include_header=False))

    def places(self, usual, width):
        starts = self.rng.integers(100, self.sizes["chr0"] - width - 100, self.count(usual))
        chroms = self.rng.choice(list(self.sizes), len(starts))
        return pl.DataFrame({"chrom": chroms, "start": starts, "end": starts + width})

    @cached_property
    def weights(self):
        return self.table("weights.tsv", self.svm.kmer_weights())


FEW = {"max_iter": 10, "tol": None, "n_jobs": 1}
JOBS = {
    "read_motifs": lambda i: gf.read_motifs("library.meme"),
    "write_motifs": lambda i: gf.write_motifs(i.library, "out.jaspar"),
    "Scanner": lambda i: gf.Scanner(i.library, n_jobs=1),
    "read_sequences": lambda i: gf.read_sequences(i.genome),
    "read_sequences, regions": lambda i: gf.read_sequences(i.genome, i.peaks),
    "read_regions": lambda i: gf.read_regions("reads.bed"),
    "estimate_background": lambda i: gf.estimate_background(i.genome),
    "shuffle": lambda i: gf.shuffle(i.X),
    "matched_regions": lambda i: gf.matched_regions(i.peaks, i.genome),
    "scan": lambda i: gf.scan(i.motifs, i.genome, n_jobs=1),
    "scan, merged q-values": lambda i: gf.scan(i.motifs, i.dna, merge=True, qvalues=True, n_jobs=1),
    "scan, priors": lambda i: gf.scan(
        i.motifs, i.dna, priors="signal.bedGraph", expected_sites=9, n_jobs=1
    ),
    "Scanner.count": lambda i: i.scanner.count(i.X),
    "Scanner.best": lambda i: i.scanner.best(i.X),
    "Scanner.table": lambda i: i.scanner.table(i.X),
    "write_hits": lambda i: gf.write_hits(i.hits, "out.gff3"),
    "enrichment": lambda i: gf.enrichment(i.motifs, i.X, n_jobs=1),
    "discover": lambda i: gf.discover(i.X, n_jobs=1),
    "read_alignment": lambda i: gf.read_alignment("own.sto"),
    "profile": lambda i: gf.profile(i.alignment),
    "DirichletMixture.fit": lambda i: gf.DirichletMixture.fit(i.columns, max_iter=20, tol=0),
    "variant_effects": lambda i: gf.variant_effects(i.motifs, i.genome, i.vcf, n_jobs=1),
    "Spectrum, square": lambda i: Spectrum(7)(i.X, n_jobs=1),
    "Mismatch, square": lambda i: Mismatch(7, 1)(i.X, n_jobs=1),
    "GappedKmer, 100 columns": lambda i: GappedKmer(10, 6, 3)(i.X, i.X[:10] * 10, n_jobs=1),
    "WeightedDegree, square": lambda i: WeightedDegree(8, 1)(i.X, n_jobs=1),
    "LocalAlignment, 8 columns": lambda i: LocalAlignment(alphabet="dna")(i.X, i.X[:8], n_jobs=1),
    "features": lambda i: Mismatch(6, 1).features(i.X),
    "SVC.fit, words": lambda i: SVC(i.svm.kernel, n_jobs=1).fit(i.X, i.y),
    "SVC.fit, vectors, square": lambda i: SVC(probability=True, n_jobs=1).fit(i.vectors, i.y),
    "SVR.fit, square": lambda i: SVR(n_jobs=1).fit(i.vectors, i.vectors[:, 0]),
    "OneClassSVM.fit, square": lambda i: OneClassSVM(n_jobs=1).fit(i.vectors),
    "cross_validate": lambda i: cross_validate(i.svm, i.X, i.y, cv=3),
    "decision_function": lambda i: i.svm.decision_function(i.X),
    "SVC.scan": lambda i: i.svm.scan(i.genome),
    "SVC.write_scan": lambda i: i.svm.write_scan(i.genome, "out.bw"),
    "SVC.variants": lambda i: i.svm.variants(i.genome, i.vcf),
    "explain": lambda i: i.svm.explain(i.X),
    "mutagenesis": lambda i: i.svm.mutagenesis(i.X),
    "kmer_weights": lambda i: i.svm.kmer_weights(),
    "read_kmer_weights": lambda i: read_kmer_weights(i.weights).variants(i.genome, i.vcf),
    "save, load": lambda i: (i.svm.save("out"), gf.load("out")),
    "write_lsgkm, read_lsgkm": lambda i: (i.svm.write_lsgkm("out"), read_lsgkm("out")),
    "HMM.fit": lambda i: HMM(8, i.hmm.emission, **FEW).fit(i.bins),
    "HMM.fit, counts": lambda i: HMM(8, "negative_binomial", **FEW).fit(i.bins[:, 1::3]),
    "HMM.fit, mixtures": lambda i: HMM(8, "gaussian", n_mix=2, **FEW).fit(i.bins[:, ::3]),
    "HMM.fit, short chains": lambda i: HMM(8, i.hmm.emission, **FEW).fit(
        np.split(i.bins, len(i.bins) // 50)
    ),
    "HMM.predict": lambda i: i.hmm.predict(i.bins),
    "HMM.predict_proba": lambda i: i.hmm.predict_proba(i.bins),
    "HMM.sample": lambda i: i.hmm.sample(len(i.bins), 0),
    "read_tracks, reads": lambda i: seg.read_tracks(i.reads, i.sizes),
    "read_tracks, signal": lambda i: seg.read_tracks(i.signal, i.sizes),
    "read_tracks, binary": lambda i: seg.read_tracks("binary", n_jobs=1),
    "write_binary": lambda i: seg.write_binary(i.tracks, "out_binary", compress=True),
    "select_states": lambda i: seg.select_states(i.tracks, [4, 8], **FEW),
    "annotate": lambda i: i.states.annotate(i.tracks),
    "changes": lambda i: i.annotation.changes(),
    "read_segments": lambda i: seg.read_segments("segments.bed"),
    "overlap_enrichment": lambda i: seg.overlap_enrichment(
        i.annotation, ["own.gtf", "reads.bed"], "x"
    ),
    "write_report": lambda i: seg.write_report(
        "out.html", i.states, i.annotation, features="own.gtf"
    ),
    "read_expression": lambda i: expression.read_expression("matrix.tsv", "samples.csv"),
    "moderated_t": lambda i: expression.moderated_t(i.study, "y"),
    "moderated_t, gaps": lambda i: expression.moderated_t(i.gappy, "y"),
    "ShrunkenCentroids": lambda i: expression.ShrunkenCentroids().fit(i.study, i.labels),
    "LVQ, square": lambda i: expression.LVQ().fit(i.study.X[:, :500], i.labels),
    "classify_distributions": lambda i: expression.classify_distributions(i.study),
    "KNNImputer, square": lambda i: preprocessing.KNNImputer(n_jobs=1).fit_transform(i.gappy),
    "Sphering": lambda i: preprocessing.Sphering().fit_transform(i.vectors),
    "compare": lambda i: (
        evaluation.compare(GaussianNB(), i.vectors, i.y, importance=True, n_jobs=1).metrics
    ),
    "split": lambda i: evaluation.split(i.y, groups=np.arange(len(i.y)) // 2),
    **dict.fromkeys(
        [
            "scan motifs.meme genome.fa -t1 -o out.tsv",
            "matrix motifs.meme genome.fa --regions peaks.bed -t1 -o out.tsv",
            "enrich motifs.meme genome.fa --regions peaks.bed -t1 -o out.tsv",
            "variants motifs.meme genome.fa own.vcf -t1 -o out.tsv",
            "discover genome.fa --regions peaks.bed -t1 -o out.meme",
            "profile own.sto -o out.meme",
            "fit-prior own.sto -n 3 --max-iter 50 -o out.tsv",
            "convert library.meme -o out.jaspar",
            "logo motifs.meme -m m0 -o out.png",
            "svm train peaks.bed --genome genome.fa -T1 -o out",
            "svm predict svm genome.fa --regions peaks.bed -t1 -o out.tsv",
            "svm scan svm genome.fa -t1 -o out.bedGraph",
            "svm variants svm.txt genome.fa own.vcf -t1 -o out.tsv",
            "svm explain svm genome.fa --regions peaks.bed -t1 -o out.tsv",
            "svm kmers svm -t1 -o out.tsv",
            "segment binarize reads.bed.tsv --sizes sizes -t1 -o results",
            "segment train binary -s 8 --max-iter 30 -t1 -o results",
            "segment annotate states binary --posteriors -t1 -o results",
            "expression test matrix.tsv samples.csv y -o out.tsv",
            "expression classify matrix.tsv samples.csv y -t1 -o results",
            "expression predict signature matrix.tsv -o out.tsv",
            "expression impute gaps.tsv -t1 -o out.tsv",
        ]
    ),
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return [Inputs(scale, tmp_path_factory.mktemp("width")) for scale in SCALES]


@pytest.mark.parametrize("name", JOBS)
def test_width(name, inputs, seconds, command, widths, monkeypatch):
    job, times = JOBS[name] or (lambda _: command(*name.split())), []
    for own in inputs:
        monkeypatch.chdir(own.folder)
        times.append(
            seconds(
                lambda own=own: job(own), 2, lambda: shutil.rmtree("results", ignore_errors=True)
            )
        )
    label = (
        name
        if JOBS[name]
        else " ".join(
            ["genoml-fast", *name.split()[: 1 + name.startswith(("svm", "segment", "expression"))]]
        )
    )
    widths.append(
        (
            label,
            *(f"{1000 * own:.3g}" if own < 1 else f"{1000 * own:.0f}" for own in times),
            f"{times[2] / times[1]:.1f}x",
        )
    )
    assert times[2] < 2 * (100 if name.endswith("square") else 10) * times[1] + 0.02
