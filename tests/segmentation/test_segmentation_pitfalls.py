"""What goes wrong for users of other segmenters, one test for each."""

import gzip
import tracemalloc

import numpy as np
import plain_hmm as plain
import polars as pl
import pybigtools
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import genoml_fast as gf
from genoml_fast import segmentation as seg
from genoml_fast.errors import ConvergenceWarning, InputWarning
from genoml_fast.hmm import HMM, Bernoulli, Gaussian
from genoml_fast.segmentation.labels import Labels

STICKY = [[0.9, 0.1], [0.1, 0.9]]


def binary_text(rows, marks="ab", sample="cell", chrom="chr1"):
    return "\n".join("\t".join(map(str, row)) for row in [(sample, chrom), marks, *rows]) + "\n"


def test_01_the_bin_size_travels_with_data_and_model(demo, demo_model, tmp_path):
    wide = seg.read_tracks(demo / "samples.tsv", demo / "chrom.sizes", bin_size=1000)
    paths = seg.write_binary(wide, tmp_path)
    seg.train(seg.read_tracks(tmp_path), 2).save(tmp_path / "model")
    model = gf.load(tmp_path / "model")
    assert model.bin_size == 1000
    segments = model.annotate(wide).segments("treated").filter(chrom="chr1")
    assert segments["end"].max() == 1000 * len(wide["treated", "chr1"])
    assert (segments["start"] < segments["end"]).all()
    with pytest.raises(gf.InputError, match="the model has bins of 200, but the data have 1000"):
        demo_model.annotate(wide)

    (tmp_path / "settings.json").unlink()  # as ChromHMM leaves them
    assert seg.read_tracks(paths, demo / "chrom.sizes").bin_size == 1000
    with pytest.raises(gf.InputError, match="was it binned at 1000 bp"):
        seg.read_tracks(paths, demo / "chrom.sizes", bin_size=200)


def test_02_chromosomes_spelt_two_ways(reads_file, read_one, demo_tracks, demo_model):
    with pytest.raises(gf.InputError, match="no sequence '22', but it has 'chr22'"):
        read_one(reads_file("reads.bed", [1, 2], "22"), {"chr22": 1000})
    regions, annotation = [("1", 0, 500)], demo_model.annotate(demo_tracks)
    with pytest.raises(gf.InputError, match="'chr' prefixes differ"):
        demo_tracks.without(regions)
    with pytest.raises(gf.InputError, match="'chr' prefixes differ"):
        seg.overlap_enrichment(annotation, {"own": regions}, "treated")


def test_03_marks_are_matched_by_name(write, tmp_path):
    write("one_binary.txt", binary_text([(1, 0), (1, 0)], "ab", "one"))
    write("two_binary.txt", binary_text([(0, 1), (0, 1)], "ba", "two"))
    tracks = seg.read_tracks(tmp_path)
    assert tracks["one", "chr1"].tolist() == tracks["two", "chr1"].tolist() == [[1, 0], [1, 0]]


def test_04_what_is_missing_is_marginalised(write, tmp_path):
    write("one_binary.txt", binary_text([(1, 2), (1, 0), (0, 1), (1, 1)], "ab", "one"))
    write("two_binary.txt", binary_text([(0,), (1,), (0,), (1,)], "a", "two"))
    with pytest.warns(InputWarning, match="no data for two b"):
        tracks = seg.read_tracks(tmp_path, blacklist=[("chr1", 790, 800)])
    nan = np.nan
    assert_array_equal(tracks["one", "chr1"], [[1, nan], [1, 0], [0, 1], [nan, nan]])
    assert_array_equal(tracks["two", "chr1"], [[0, nan], [1, nan], [0, nan], [nan, nan]])
    assert_allclose(seg.train(tracks, 1).hmm.means_, [[0.5, 0.5]])

    emissions = [Bernoulli([0.1, 0.9]), Bernoulli([0.3, 0.6])]
    both = HMM.from_parameters([0.5, 0.5], STICKY, emissions, "ab")
    alone = HMM.from_parameters([0.5, 0.5], STICKY, emissions[:1], "a")
    fewer = seg.read_tracks(tmp_path / "two_binary.txt")
    with pytest.warns(InputWarning, match="the data lack b, taken as missing"):
        ((_, _, found),) = seg.StateModel.of(both, 200).posteriors(fewer)
    assert_allclose(found, alone.predict_proba(fewer)[0])


def test_05_a_shallow_library_is_reported(reads_file, read_one):
    counts = (np.arange(5000) % 100 == 0).astype(int)
    with pytest.warns(InputWarning, match="every bin with one is called"):
        (row,) = read_one(reads_file("reads.bed", counts), {"chr1": 10**6}).summary().to_dicts()
    assert (row["threshold"], row["called"]) == (1, 0.01)
    assert_allclose(row["tail"], stats.poisson.sf(0, 0.01))


def test_06_unequal_depths(reads_file, write, rng):
    deep, shallow = rng.poisson(10, 500), rng.poisson(2, 500)
    reads_file("deep.bed", deep), reads_file("shallow.bed", shallow)
    table, sizes = write("table.txt", "a\tm\tdeep.bed\nb\tm\tshallow.bed\n"), {"chr1": 100_000}
    with pytest.warns(InputWarning, match="depths differ over 3-fold for m"):
        assert seg.read_tracks(table, sizes).summary()["reads"].to_list() == [
            sum(deep),
            sum(shallow),
        ]
    first, again, other = (
        seg.read_tracks(table, sizes, counts=True, downsample=800, seed=seed)["a", "chr1"][:, 0]
        for seed in (1, 1, 2)
    )
    assert first.sum() == 800
    assert (first <= deep).all()
    assert first.tolist() == again.tolist() != other.tolist()


def test_07_pairs_count_once_and_peaks_are_noticed(bam_file, read_one, write):
    pair = [(99, 0, 350, "50M", 300), (147, 0, 600, "50M", -300)]
    improper = [(65, 0, 10, "50M", 900), (129, 0, 860, "50M", -900)]
    first_on_the_right = [(163, 0, 100, "50M", 200), (83, 0, 250, "50M", -200)]
    path = bam_file("pairs.bam", {"chr1": 1000}, pair + improper + first_on_the_right)
    with pytest.warns(InputWarning, match="left out 1 of 3 pairs"):
        assert read_one(path, counts=True)["cell", "chr1"][:, 0].tolist() == [1, 0, 1, 0, 0]
    with pytest.warns(InputWarning, match="taken as peaks.* about 451 bp wide"):
        found = read_one(write("wide.bed", "chr1\t150\t601\n"), {"chr1": 1000})
    assert found["cell", "chr1"][:, 0].tolist() == [1, 1, 1, 1, 0]
    with pytest.raises(gf.FormatError, match="may be reads or peaks"):
        read_one(write("stranded.bed", "chr1\t150\t701\t.\t0\t+\n"), {"chr1": 1000})


@pytest.mark.parametrize("suffix", ["bedGraph", "bw"])
def test_08_signal_is_not_tested_as_counts(suffix, read_one, write, tmp_path):
    rows = [("chr1", 0, 50, 0.25), ("chr1", 50, 300, 0.75), ("chr1", 610, 612, 1.0)]
    path = tmp_path / f"methylation.{suffix}"
    if suffix == "bw":
        pybigtools.open(str(path), "w").write({"chr1": 800}, iter(rows))
    else:
        write(path.name, "".join("\t".join(map(str, row)) + "\n" for row in rows))

    def values(**options):
        return read_one(path, {"chr1": 800}, **options)["cell", "chr1"][:, 0]

    assert read_one(path, {"chr1": 800}).emissions == {"mark": "gaussian"}
    assert_allclose(values(transform="none"), [0.625, 0.75, np.nan, 1])
    assert_allclose(values(), np.arcsinh([0.625, 0.75, np.nan, 1]), rtol=1e-6)
    assert_allclose(values(transform="none", gaps="zero"), [0.625, 0.375, 0, 0.01], rtol=1e-6)
    assert_array_equal(values(signal_threshold=0.7), [0, 1, np.nan, 1])


def test_09_tails_are_dropped_and_short_contigs_counted(reads_file, read_one):
    with pytest.warns(InputWarning, match="skipped 1 sequence"):
        tracks = read_one(
            reads_file("reads.bed", [1, 2, 3]), {"tiny": 150, "chr1": 599}, counts=True
        )
    assert [chain.chrom for chain in tracks.chains] == ["chr1"]
    assert tracks["cell", "chr1"][:, 0].tolist() == [1, 2]


def test_10_more_states_than_the_marks_can_split(rng):
    X, model = rng.random((2000, 2)) < 0.5, HMM(10, max_iter=5, tol=None)
    with pytest.warns(InputWarning, match="only 4 groups, so 10 states start from a seeded"):
        first, again = (model.fit(X).means_ for _ in range(2))
    assert_array_equal(first, again)
    assert len(np.unique(first, axis=0)) == 10


@pytest.mark.filterwarnings("ignore::genoml_fast.errors.ConvergenceWarning")
def test_11_the_number_of_states(demo_tracks):
    selection = seg.select_states(demo_tracks, [2, 3, 5])
    table = selection.table
    assert selection.best == 5
    assert table["held_out"].is_sorted()
    assert table["bic"].is_sorted(descending=True)
    assert table["mean_correlation"][0] < 0.9 < 0.999 < table["least_correlation"][2]


def test_12_plateaus(demo_tracks):
    assert HMM().tol == 1e-3  # of the whole likelihood, not a share of it
    with pytest.warns(ConvergenceWarning, match="limit of 2 iterations, still gaining"):
        assert not HMM(5, max_iter=2).fit(demo_tracks).converged_
    ends = {}
    model = HMM(4, n_init=4, max_iter=30, tol=None)
    model.fit(demo_tracks, progress=lambda restart, _, value: ends.update({restart: value}))
    assert list(ends) == [1, 2, 3, 4]
    assert model.log_likelihood_ > max(ends.values()) - 1e-6


@pytest.mark.parametrize(
    "kind", ["bernoulli", "gaussian", "mixture", "poisson", "negative_binomial", "categorical"]
)
def test_13_an_empty_state_gives_no_nan(kind, rng):
    priors = dict.fromkeys(("start_prior", "transition_prior", "emission_prior"), 0)
    model = plain.random_model(rng, 3, [kind], warm_start=True, max_iter=20, tol=None, **priors)
    X, _ = model.sample(300, rng)
    model.fit(X, np.tile([True, True, False], (300, 1)))
    assert all(np.isfinite(own).all() for own in (model.transmat_, *model.emissions_[0].arrays()))
    assert np.isfinite(model.score(X))


def test_14_constant_and_empty_tracks_are_named(rng):
    signal = np.r_[np.zeros(200), rng.normal(5e-6, 1e-6, 200)]
    with pytest.raises(gf.InputError, match="every value is missing in the track empty"):
        HMM(2, "gaussian").fit(pl.DataFrame({"signal": signal, "empty": signal * np.nan}))
    with pytest.warns(InputWarning, match="the track flat is constant"):
        model = HMM(2, "gaussian").fit(pl.DataFrame({"signal": signal, "flat": signal * 0 + 3}))
    variances = np.sort(model.emissions_[0].variances[:, 0])
    assert 1e-4 < variances[0] / signal[200:].var() < 1e-2
    assert_allclose(variances[1], signal[200:].var(), rtol=0.01)


@pytest.mark.parametrize(
    "kinds", [["gaussian"], ["bernoulli"] * 2000], ids=["outlier", "many marks"]
)
def test_15_emissions_do_not_underflow(kinds, rng):
    model = plain.random_model(rng, 3, kinds)
    X, _ = model.sample(50, rng)
    X[20] += 100 * (kinds == ["gaussian"])
    emitted = plain.emission_logs(model, X)
    assert emitted[20].max() < -750
    total, posteriors, _ = plain.forward_backward(model, emitted)
    assert_allclose(model.score(X), total)
    assert_allclose(model.predict_proba(X), posteriors, atol=1e-9)


def test_16_both_decodings_and_least_lengths(demo_tracks, demo_model):
    transitions = [[0.5, 0.25, 0.25, 0], [0, 0, 0, 1], [0, 0, 0, 1], [0, 0, 0, 1]]
    model = HMM.from_parameters([0.4, 0.3, 0.3, 0], transitions, [Gaussian([0] * 4, [1] * 4)])
    assert model.predict(np.zeros(2), algorithm="posterior").tolist() == [0, 3]  # which cannot be
    assert model.predict(np.zeros(2)).tolist() == [1, 3]

    lengths = {}
    for least in (1, 9):
        own = demo_model.relabel()
        own.hmm.min_length = least
        segments = own.annotate(demo_tracks).segments("treated")
        lengths[least] = (segments["end"] - segments["start"]).min()
    assert lengths[1] < lengths[9] == 9 * 200


def test_17_partly_labelled_data(demo, demo_tracks):
    truth = gf.read_regions(demo / "untreated_truth.bed")
    numbers = {"polycomb": "1", "promoter": "2", "transcribed": "3", "quiescent": "4-5"}
    rows = zip(truth.chroms, truth.starts + 30, truth.ends - 30, truth.names, strict=True)
    labels = [(*place, numbers[name]) for *place, name in list(rows)[:28] if name in numbers]
    model = seg.train(demo_tracks, 5, labels=labels)
    strongest = [model.marks[own] for own in model.hmm.means_.argmax(axis=1)]
    assert strongest[:3] == ["H3K27me3", "H3K4me3", "H3K36me3"]

    with pytest.raises(gf.InputError, match="chr1:250-500 overlaps a label"):
        seg.train(demo_tracks, 2, labels=[("chr1", 0, 300, 1), ("chr1", 250, 500, 2)])
    abutting = pl.DataFrame({"chrom": "chr1", "start": [300, 0], "end": [600, 300], "name": [2, 1]})
    assert next(iter(Labels(abutting, demo_tracks, 3)))[:4].tolist() == [
        [1, 0, 0],
        [1, 1, 0],
        [0, 1, 0],
        [1, 1, 1],
    ]
    assert seg.train(demo_tracks, 2, labels=abutting).hmm.startprob_[0] > 0.4
    labels = [("chr1", 0, 400, 1), ("chr1", 400, 600, 2)]
    with pytest.raises(gf.InputError, match="no path reaches chr1:400-600 of untreated"):
        seg.train(demo_tracks, 2, labels=labels, forbidden=[(0, 1)])


def test_18_whole_genomes_take_little_memory(rng):
    """Threads and resuming are tested with the engine."""
    X = np.repeat(rng.random((5000, 10)) < 0.1, 20, axis=0)
    arrays = {(f"cell{at}", "chr1"): X for at in range(40)}
    tracks = seg.Tracks.from_arrays(arrays, "abcdefghij", 200)
    tracemalloc.start()
    seg.train(tracks, 10, max_iter=2, tol=None).annotate(tracks)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * sum(tracks.lengths())


def test_19_relabelling_is_one_operation(demo_tracks, demo_model, tmp_path):
    suggested = demo_model.suggest_names()
    roles = {"Active_promoter", "Active_enhancer", "Transcribed", "Polycomb", "Quiescent"}
    assert {name.partition("_")[2] for name in suggested} == roles
    named = demo_model.relabel(names=suggested)
    moved = named.relabel(order=[5, 3, 1, 2, 4], colors={suggested[4]: "#010203"})
    moved.save(tmp_path / "model")
    moved = gf.load(tmp_path / "model")
    assert moved.emissions().equals(named.emissions()[[4, 2, 0, 1, 3]])
    before, after = (own.annotate(demo_tracks) for own in (named, moved))
    assert before.segments("treated").equals(after.segments("treated"))
    assert after.changes()["other_state"][:5].to_list() == moved.names
    after.write_bed(tmp_path / "dense.bed", "treated", dense=True)
    legend = seg.read_segments(tmp_path / "dense.bed").legend
    assert dict(zip(*legend, strict=True))[suggested[4]] == (1, 2, 3)


def test_20_any_genome(write, reads_file, read_one, demo, demo_tracks, demo_model):
    fasta = write("genome.fa", ">chr1 of our own\n" + "ACGT" * 150 + "\n")
    assert read_one(reads_file("reads.bed", [1, 2]), fasta, counts=True).lengths() == [3]
    annotation = demo_model.relabel(names=demo_model.suggest_names()).annotate(demo_tracks)
    table = seg.overlap_enrichment(annotation, demo / "genes.gtf", "treated")
    assert table["state"][table["TSS"].arg_max()].endswith("Active_promoter")
    assert table["state"][table["TES"].arg_max()].endswith("Transcribed")


def test_21_treated_against_untreated(demo_tracks, demo_model):
    roles = [name.partition("_")[2] for name in demo_model.suggest_names()]
    changes = demo_model.relabel(names=roles).annotate(demo_tracks).changes("untreated", "treated")
    (lost,) = changes.filter(state="Active_enhancer", other_state="Quiescent")["share"]
    assert 0.25 < lost < 0.55
    same = dict(changes.filter(pl.col("state") == pl.col("other_state"))["state", "jaccard"].rows())
    assert same.pop("Active_enhancer") < 0.75 < 0.9 < min(same.values())


def test_22_wrong_files_and_stray_spaces(write, reads_file, read_one):
    reads, sizes = reads_file("reads.bed", [3, 1]), {"chr1": 400}
    tracks = seg.read_tracks(
        write("spaced.txt", "cell \t mark\treads.bed  \n\n"), sizes, counts=True
    )
    assert (tracks.samples, tracks.marks) == (["cell"], ["mark"])
    with pytest.raises(gf.FormatError, match=r"reads.bed, line 1: expected a sample table"):
        seg.read_tracks(reads, sizes)
    with pytest.raises(gf.FormatError, match=r"reads.fq: this is FASTA or FASTQ"):
        read_one(write("reads.fq", "@read\nACGT\n+\nIIII\n"), sizes)
    with pytest.raises(gf.FormatError, match=r"cut.bed.gz: the compressed file is truncated"):
        read_one(write("cut.bed.gz", gzip.compress(reads.read_bytes())[:-9]), sizes)
    with pytest.raises(gf.FormatError, match=r"bad_binary.txt, line 4: expected 2 values"):
        seg.read_tracks(write("bad_binary.txt", binary_text([(0, 1), (0, 7)])))


def test_blacklisted_reads_do_not_raise_the_threshold(reads_file, write, rng):
    counts, control, sizes = (
        rng.poisson(rng.choice([1, 8], 1000)),
        rng.poisson(2, 1000),
        {"chr1": 200_000},
    )
    table, found = write("table.txt", "cell\tm\treads.bed\tcontrol.bed\n"), []
    for pile in (0, 5000):
        counts[3] = control[3] = pile
        reads_file("reads.bed", counts), reads_file("control.bed", control)
        found.append(seg.read_tracks(table, sizes, blacklist=[("chr1", 600, 800)])["cell", "chr1"])
    assert_array_equal(*found)
    assert np.nansum(found[0]) > 5


def test_data_binned_another_way_are_noticed(demo, demo_model, write, read_one, tmp_path):
    seg.write_binary(
        seg.read_tracks(demo / "samples.tsv", demo / "chrom.sizes", pvalue=0.01), tmp_path / "b"
    )
    with pytest.warns(InputWarning, match="had pvalue=0.0001, and these 0.01"):
        demo_model.annotate(seg.read_tracks(tmp_path / "b"))
    path = write("signal.bg", "chr1\t0\t200\t5\nchr1\t200\t400\t9\n")
    model = seg.train(read_one(path, {"chr1": 400}, transform="none"), 1)
    with pytest.raises(gf.InputError, match="had transform=none, and these asinh"):
        model.annotate(read_one(path, {"chr1": 400}))
    with pytest.warns(InputWarning, match="no zeros, and 50% of its bins are missing"):
        read_one(path, {"chr1": 800})


def test_a_stacked_model_stacks_its_data(demo_tracks):
    assert seg.train(demo_tracks.stacked(), 3).annotate(demo_tracks).samples == ["genome"]
