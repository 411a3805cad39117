import multiprocessing
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import plain
import polars as pl
import pytest

import genoml_fast as gf
from genoml_fast.errors import InputWarning


@pytest.fixture
def motifs(rng):
    return plain.random_motifs(rng, [4, 9, 21])


@pytest.fixture
def sequences(rng, motifs):
    return plain.awkward_sequences(rng, motifs, 2000)


def test_columns(motifs, sequences):
    assert dict(gf.scan(motifs, sequences).schema) == {
        "chrom": pl.String,
        "start": pl.Int64,
        "end": pl.Int64,
        "motif": pl.String,
        "score": pl.Float64,
        "strand": pl.String,
        "pvalue": pl.Float64,
        "motif_name": pl.String,
    }


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    "options",
    [{}, {"merge": True}, {"best_only": True}, {"strands": "best"}, {"unknown": "average"}],
    ids=str,
)
def test_splitting_the_input_changes_nothing(motifs, sequences, write, request, options, n_jobs):
    scanner = gf.Scanner(motifs, 0.05, matches=True, qvalues=True, n_jobs=n_jobs, **options)
    whole = scanner.scan(sequences), scanner.count(sequences), scanner.best(sequences)
    regions = [(name, 0, len(letters)) for name, letters in sequences.items()]
    request.getfixturevalue("small_batches")
    for source in ((write("in.fa", plain.fasta(sequences)),), (sequences,), (sequences, regions)):
        assert scanner.scan(*source).drop("region", strict=False).equals(whole[0])
        np.testing.assert_array_equal(scanner.count(*source), whole[1])
        np.testing.assert_array_equal(scanner.best(*source), whole[2])
        for value, expected in (("count", whole[1]), ("best", whole[2])):
            table = scanner.table(*source, value=value)
            np.testing.assert_array_equal(table.drop("sequence").to_numpy(), expected)
    rows = [[len(whole[0].filter(chrom=name, motif=m.id)) for m in motifs] for name in sequences]
    assert whole[1].tolist() == rows


def test_thinning_against_the_full_table(motifs, sequences):
    hits = gf.scan(motifs, sequences, 0.2)
    indexed = hits.with_row_index()

    def best_of(table, *keys):
        ranked = table.sort("score", descending=True, maintain_order=True)
        return ranked.unique(keys, keep="first").sort("index").select(hits.columns)

    one_strand = gf.scan(motifs, sequences, 0.2, strands="best")
    assert len(one_strand) < len(hits)
    assert one_strand.equals(best_of(indexed, "chrom", "start", "motif"))
    assert gf.scan(motifs, sequences, 0.2, best_only=True).equals(
        best_of(indexed, "chrom", "motif")
    )

    keys = "chrom", "motif"
    is_new = (pl.col("start") >= pl.col("end").shift(fill_value=0)).cum_sum().over(keys)
    clusters = indexed.with_columns(cluster=is_new).with_columns(
        pl.col("start", "index").min().over(*keys, "cluster"),
        pl.col("end").max().over(*keys, "cluster"),
    )
    assert gf.scan(motifs, sequences, 0.2, merge=True).equals(best_of(clusters, *keys, "cluster"))


def test_tables_of_iter_scan_do_not_depend_on_threads():
    run = gf.PSFM.from_sites(["A" * 9])
    tables = [gf.Scanner(run, n_jobs=n).iter_scan(["A" * 1_500_000]) for n in (1, 4)]
    sizes = [list(map(len, parts)) for parts in tables]
    assert len(sizes[0]) > 1
    assert sizes[0] == sizes[1]


def test_progress_counts_letters(motifs, sequences, write, small_batches):
    total = sum(map(len, sequences.values()))
    for source in (sequences, write("in.fa", plain.fasta(sequences))):
        calls = []
        gf.scan(motifs, source, progress=lambda *state, calls=calls: calls.append(state))
        assert [done for done, _ in calls] == sorted(done for done, _ in calls)
        assert calls[-1] == (total, total)


def test_regions_too_short_for_any_motif(motifs):
    with pytest.warns(InputWarning, match="the longest has 1 bases"):
        assert gf.scan(motifs, {"a": "ACGTACGT"}, regions=[("a", 3, 4)]).is_empty()


def test_pickled_and_shared_between_threads(motifs, sequences, write):
    background = write("background", "A 0.3\nC 0.2\nG 0.2\nT 0.31\n")
    scanner = gf.Scanner(motifs, 0.01, background=background, merge=True)
    background.unlink()
    expected = scanner.scan(sequences)
    assert pickle.loads(pickle.dumps(scanner)).scan(sequences).equals(expected)
    with ThreadPoolExecutor(4) as pool:
        assert all(hits.equals(expected) for hits in pool.map(scanner.scan, [sequences] * 16))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_works_in_a_fork_after_use(rng, motifs):
    scanner, sequences = gf.Scanner(motifs, 0.3, n_jobs=2), [plain.random_letters(rng, 400_000)]
    expected = len(scanner.scan(sequences))
    context = multiprocessing.get_context("fork")
    found = context.Value("q")
    child = context.Process(target=lambda: setattr(found, "value", len(scanner.scan(sequences))))
    child.start()
    child.join(60)
    child.kill()
    assert found.value == expected


def test_a_signal_cancels_a_kernel(rng):
    scanner = gf.Scanner(plain.random_motifs(rng, [900] * 8), fraction=1, n_jobs=2)
    scanner.best(["A"])
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            scanner.best(["ACGT" * 2**24] * 1000)  # would run for hours
    finally:
        signal.signal(signal.SIGALRM, previous)


def test_repeated_ids_are_told_apart(motifs):
    named = [gf.PSFM(motifs[1].frequencies, id) for id in ("a", "a", "a_2", "a")]
    with pytest.warns(InputWarning, match="repeat an id"):
        assert [motif.id for motif in gf.Scanner(named).motifs] == ["a", "a_3", "a_2", "a_4"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pvalue": 0}, "pvalue must be above 0"),
        ({"fraction": 80}, "at most 1"),
        ({"bits": float("nan")}, "bits must be a number"),
        ({"pvalue": 0.1, "bits": 3}, "one threshold"),
        ({"strands": "+"}, "strands must be one of"),
        ({"unknown": "zero"}, "unknown must be one of"),
        ({"pseudocount": -1}, "pseudocount"),
        ({"pseudocount": 0}, "needs a pseudocount"),
        ({"background": [0.5, 0.5]}, "each of ACGT"),
        ({"background": [1, 1, 1, 1]}, "add up to 1"),
        ({"background": "unifrom"}, "must be uniform, motif"),
        ({"background": "motif"}, "states one"),
        ({"background": "sequences"}, "estimate_background"),
        ({"priors": "track.bw"}, r"Priors\(track, genome\)"),
        ({"merge": True, "best_only": True}, "either"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
    ids=str,
)
def test_bad_options(options, message):
    with pytest.raises(gf.InputError, match=message):
        gf.Scanner(gf.PSFM.from_sites(["ACGT"]), **options)


def test_bad_motifs_and_instruction_set(rng, motifs, monkeypatch):
    protein = plain.random_motifs(rng, [3], "protein")
    for given, options in (([], {}), (["ACGT"], {}), (motifs + protein, {})):
        with pytest.raises(gf.InputError):
            gf.Scanner(given, **options)
    with pytest.raises(gf.InputError, match="strands must be one of forward"):
        gf.Scanner(protein, strands="both")
    with pytest.raises(TypeError, match="'threshold' is not among the options"):
        gf.Scanner(motifs, threshold=1)
    monkeypatch.setenv("GENOML_FAST_SIMD", "mmx")
    with pytest.raises(ValueError, match=r"GENOML_FAST_SIMD must name .*baseline"):
        gf.Scanner(motifs)
