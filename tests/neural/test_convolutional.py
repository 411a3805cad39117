import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV

import genoml_fast as gf
from genoml_fast import neural
from genoml_fast.errors import InputWarning
from genoml_fast.evaluation import Search, compare
from genoml_fast.model_files import reading_model, write_model
from genoml_fast.sequences.alphabet import reverse_complement

torch = pytest.importorskip("torch")

RELEASED = Path(__file__).parent / "released" / "format_1.model"
EXAMPLE = Path(__file__).parents[2] / "examples" / "nanog_convolutional.py"
GATA, CCAAT = "AGATAAGC", "CCAATCGG"
SMALL = {
    "n_filters": 8,
    "filter_width": 10,
    "hidden_units": 16,
    "learning_rate": 0.02,
    "max_epochs": 12,
    "validation_fraction": 0,
}


def flipped(sequence):
    return reverse_complement(sequence).decode()


def planted(count, seed):
    """Sequences of 30 to 44 bases, and whether each has either motif, on a random strand."""
    rng = np.random.default_rng(seed)
    has = rng.integers(2, size=(count, 2))
    sequences = []
    for row in has:
        letters = rng.choice(list("ACGT"), rng.integers(30, 45))
        for motif, is_there, start in zip((GATA, CCAAT), row, (1, 16), strict=True):
            start += rng.integers(6)
            if is_there:
                letters[start : start + len(motif)] = list(motif)
        sequence = "".join(letters)
        sequences.append(flipped(sequence) if rng.integers(2) else sequence)
    return sequences, has


X, HAS = planted(600, 0)
X_NEW, HAS_NEW = planted(200, 1)


def classifier(**changes):
    return neural.ConvClassifier(**SMALL | changes)


def barely_trained(**changes):
    return classifier(max_epochs=1, **changes).fit(X[:64], HAS[:64, 0])


@pytest.fixture(scope="module")
def binary():
    return classifier().fit(X, np.where(HAS[:, 0], "site", "none"))


@pytest.fixture(scope="module")
def multi_label():
    return classifier().fit(X, pl.DataFrame(HAS, ["gata", "ccaat"]))


@pytest.fixture(scope="module")
def multi_class():
    return classifier().fit(X, HAS @ [1, 2])


@pytest.fixture(scope="module")
def regressor():
    return neural.ConvRegressor(**SMALL).fit(X, HAS * [1000, 0.01] + [5000, -3])


def test_two_classes(binary):
    assert binary.classes_.tolist() == ["none", "site"]
    assert binary.score(X_NEW, np.where(HAS_NEW[:, 0], "site", "none")) > 0.95
    assert roc_auc_score(HAS_NEW[:, 0], binary.predict_proba(X_NEW)[:, 1]) > 0.98
    assert binary.predict([]).shape == (0,)


def test_several_labels(multi_label):
    assert multi_label.outputs_ == ["gata", "ccaat"]
    assert multi_label.score(X_NEW, HAS_NEW) > 0.9


def test_several_classes(multi_class):
    assert multi_class.score(X_NEW, HAS_NEW @ [1, 2]) > 0.9
    np.testing.assert_allclose(multi_class.predict_proba(X_NEW).sum(axis=1), 1)


def test_targets_keep_their_units(regressor):
    assert r2_score(HAS_NEW * [1000, 0.01] + [5000, -3], regressor.predict(X_NEW)) > 0.8


def test_the_recurrent_layer_learns():
    model = classifier(recurrent_units=8).fit(X, HAS[:, 0])
    assert model.score(X_NEW, HAS_NEW[:, 0]) > 0.9


@pytest.mark.parametrize("layers", [{}, {"n_layers": 3}, {"recurrent_units": 4, "hidden_units": 0}])
def test_a_score_depends_on_neither_strand_nor_batch(layers):
    model, sequences = barely_trained(**layers), [*X_NEW[:8], "A", "acg", X[0] * 5]
    scores = model.decision_function(sequences)
    assert np.ptp(scores) > 1e-3
    alone = [model.decision_function([flipped(own)])[0] for own in sequences]
    np.testing.assert_allclose(scores, alone, atol=1e-5)


def test_one_strand_tells_a_motif_from_its_reverse_complement():
    forward = [own for own in X if GATA in own]
    sequences, labels = [*forward, *map(flipped, forward)], np.repeat([1, 0], len(forward))
    assert classifier(both_strands=False).fit(sequences, labels).score(sequences, labels) > 0.95


def test_proteins(rng):
    rows = rng.choice(list("ACDEFGHIKLMNPQRSTVWY"), (300, 20))
    rows[::2, 8:12] = list("WHKC")
    sequences, labels = ["".join(row) for row in rows], [1, 0] * 150
    model = classifier(alphabet="protein").fit(sequences[:200], labels[:200])
    assert model.score(sequences[200:], labels[200:]) > 0.9
    assert model.mutagenesis(sequences[:1]).shape == (1, 20, 20)


def test_early_stopping_keeps_the_best_epoch(rng):
    noise = rng.integers(2, size=100)
    model = classifier(validation_fraction=0.3, patience=2, max_epochs=50).fit(X[:100], noise)
    best, losses = model.history_.best_epoch, model.history_.validation
    assert best == np.argmin(losses) + 1 == len(losses) - 2
    with pytest.warns(ConvergenceWarning, match="max_epochs"):
        stopped = clone(model).set_params(max_epochs=best).fit(X[:100], noise)
    np.testing.assert_array_equal(stopped.decision_function(X), model.decision_function(X))


def test_sample_weights():
    labels = np.r_[HAS[:, 0], 1 - HAS[:, 0]]
    model = classifier(max_epochs=8).fit(X + X, labels, np.repeat([0.01, 1], len(X)))
    assert model.score(X_NEW, 1 - HAS_NEW[:, 0]) > 0.9


def test_seeds_repeat_and_leave_pytorch_alone():
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    first, again, other = (
        barely_trained(random_state=seed, recurrent_units=2).decision_function(X_NEW)
        for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert torch.equal(state, torch.get_rng_state())
    assert torch.get_num_threads() == threads


def test_grid_search():
    search = GridSearchCV(classifier(), {"learning_rate": [1e-7, 0.02]}, cv=2, scoring="roc_auc")
    assert search.fit(X[:300], HAS[:300, 0]).best_params_ == {"learning_rate": 0.02}


def test_a_filter_is_the_planted_motif(binary):
    words = [motif.consensus for motif in binary.filters(X)]
    assert any(GATA[1:7] in word or GATA[1:7] in flipped(word) for word in words)
    assert binary.filters(["ACGT"]) == []


def test_a_scan_scores_each_window_as_a_sequence(binary, tmp_path):
    genome = {"chr1": "".join(X_NEW[:5]) + "N" + X_NEW[5]}
    table = binary.scan(genome, window=30, step=7)
    windows = [genome["chr1"][start : start + 30] for start in table["start"]]
    np.testing.assert_allclose(table["score"], binary.decision_function(windows), atol=1e-4)
    assert binary.write_scan(genome, tmp_path / "scores.bw", window=30, step=7) == len(table)
    with ThreadPoolExecutor(1) as executor:
        assert binary.scan(genome, window=30, step=7, executor=executor).equals(table)


def test_variants_and_mutagenesis_agree_with_scoring_mutants(binary, write):
    sequence = "TCCTGTCCGT" + GATA + "TTGCGCTGCACGT"
    mutant = sequence[:12] + "C" + sequence[13:]
    change = np.diff(binary.decision_function([sequence, mutant]))[0]
    assert change < -1
    assert binary.mutagenesis([sequence])[0, 1, 12] == pytest.approx(change, abs=1e-4)
    assert 10 <= binary.explain([sequence]).importance[0].sum(axis=0).argmax() < 18
    header = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    vcf = write("one.vcf", header + "chr1\t13\t.\tA\tC\t.\t.\t.\n")
    effects = binary.variants({"chr1": sequence}, vcf, window=60)
    assert effects["difference"].to_list() == pytest.approx([change], abs=1e-4)


@pytest.mark.parametrize(("name", "output"), [("multi_label", "ccaat"), ("multi_class", 1)])
def test_one_of_several_outputs(request, name, output):
    model = request.getfixturevalue(name)
    score = model.output(output).scan(X[:1], window=len(X[0]))["score"][0]
    assert score == pytest.approx(model.decision_function(X[:1])[0, 1], abs=1e-4)
    with pytest.raises(gf.InputError, match=r"model\.output\("):
        model.scan(X)
    with pytest.raises(gf.InputError, match="is not one of"):
        model.output("other")


@pytest.mark.parametrize("name", ["binary", "multi_label", "multi_class", "regressor"])
def test_saving(request, name, tmp_path):
    model = request.getfixturevalue(name)
    model.save(tmp_path / "model")
    for copy in (gf.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert (copy.get_params(), copy.outputs_) == (model.get_params(), model.outputs_)
        np.testing.assert_array_equal(copy.predict(X_NEW), model.predict(X_NEW))


def test_a_released_file_still_opens():
    scores = gf.load(RELEASED).decision_function(["TCCTGTCCGT" + GATA + "TTGCGC", "ACGT" * 8])
    np.testing.assert_allclose(scores, [1.5775, -2.5119], atol=1e-3)


def test_a_file_with_wrong_shapes(tmp_path):
    with reading_model(RELEASED) as saved:
        saved.description["architecture"]["n_filters"] += 1
    write_model(saved, tmp_path / "model")
    with pytest.raises(gf.FormatError, match="damaged"):
        gf.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("changes", "y", "message"),
    [
        ({"n_filters": 0}, [0, 1, 0, 1], "n_filters must be"),
        ({"dropout": 1}, [0, 1, 0, 1], "dropout must be"),
        ({"validation_fraction": 0.1}, [0, 1, 0, 1], "too few to hold out"),
        ({"alphabet": "protein", "both_strands": True}, [0, 1, 0, 1], "one strand"),
        ({}, [0, 1, 0], "each of the 4 sequences"),
        ({}, None, "each of the 4 sequences"),
        ({}, [1, 1, 1, 1], "one class"),
        ({}, [0, 1, 0, np.nan], "missing"),
        ({}, [0, 1, 0, 0.5], "ConvRegressor"),
        ({}, [[0, 2]] * 4, "only 0 and 1"),
    ],
)
def test_bad_input(changes, y, message):
    with pytest.raises(gf.InputError, match=message):
        classifier(**changes).fit(X[:4], y)


def test_an_unfitted_model():
    with pytest.raises(NotFittedError):
        classifier().predict(X)


def test_without_pytorch_the_error_names_the_extra():
    script = (
        "import sys; from genoml_fast.neural import GatedMLP; assert 'torch' not in sys.modules;"
        "sys.modules['torch'] = None; from genoml_fast.neural import ConvClassifier"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "[neural]" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize("kind", ["dict", "Series", "Sequences"])
def test_labels_are_matched_to_sequences_by_name(kind):
    pd = pytest.importorskip("pandas")
    names = [f"peak{row}" for row in range(40)]
    make = {"dict": dict, "Series": pd.Series, "Sequences": gf.Sequences}[kind]
    sequences, y = make(dict(zip(names, X[:40], strict=True))), HAS[:40, 0]
    shuffled = pd.Series(y, names).sample(frac=1, random_state=0)
    model = classifier(max_epochs=2)
    expected = clone(model).fit(X[:40], y).decision_function(X_NEW)
    for fitted in (model.fit(sequences, shuffled), Search(model, cv=2).fit(sequences, shuffled)):
        np.testing.assert_array_equal(fitted.decision_function(X_NEW), expected)
        assert fitted.score(sequences, shuffled) == model.score(X[:40], y)
    by_name, by_position = (compare(model, sequences, own, cv=2) for own in (shuffled, y))
    assert by_name.value("auroc") == by_position.value("auroc")


def test_score_matches_outputs_by_name(multi_label):
    table = pl.DataFrame(HAS_NEW, ["gata", "ccaat"])
    for model in (multi_label, neural.ConvRegressor(**SMALL).fit(X_NEW, table)):
        expected = pytest.approx(model.score(X_NEW, HAS_NEW))
        assert model.score(X_NEW, table["ccaat", "gata"]) == expected
        with pytest.raises(gf.InputError, match="must have the columns"):
            model.score(X_NEW, table.rename({"gata": "other"}))


def test_a_single_label_keeps_its_name():
    model = classifier(max_epochs=1).fit(X[:20], pl.DataFrame({"gata": HAS[:20, 0]}))
    assert (model.outputs_, model.classes_.tolist()) == (["gata"], [0, 1])


def test_what_is_not_two_or_more_classes_is_refused():
    with pytest.raises(gf.InputError, match="only one has a sample_weight"):
        classifier().fit(X, HAS[:, 0], HAS[:, 0])
    with pytest.raises(gf.InputError, match="20 classes for 20 sequences"):
        classifier().fit(X[:20], X[20:40])
    with pytest.raises(gf.InputError, match="for counts, use ConvRegressor"):
        classifier().fit(X, np.arange(len(X)) % 30)


def test_a_small_class_is_held_out_too(rng):
    from genoml_fast.neural.training import validation_rows

    strata = np.repeat([0, 1, 2], [100, 5, 1])
    held_out = strata[validation_rows(strata, 0.1, rng)]
    assert np.bincount(held_out, minlength=3).tolist() == [10, 1, 0]


def test_a_protein_model_warns_of_a_genome():
    model = classifier(alphabet="protein", max_epochs=1).fit(["WHKC" * 5, "MLPE" * 5], [0, 1])
    with pytest.warns(InputWarning, match="look like DNA"):
        model.scan({"chr1": "".join(X[:5])})
    assert len(model.scan({"protein": "WHKC" * 25})) == 17


def test_a_sequence_too_long_for_memory(binary, monkeypatch):
    monkeypatch.setattr("genoml_fast.memory.usable_bytes", lambda: 10**7)
    with pytest.raises(gf.InputError, match=r"100,000 letters.*scan"):
        binary.predict(["ACGT" * 25_000])
    assert len(binary.scan(["ACGT" * 25_000], window=100, step=100)) == 1000


def test_mutants_are_scored_in_slices(binary, monkeypatch):
    expected = binary.mutagenesis(X[:2])
    monkeypatch.setattr("genoml_fast.svm.scorer.MUTANT_LETTERS_AT_ONCE", 300)
    np.testing.assert_allclose(binary.mutagenesis(X[:2]), expected, atol=1e-4)


@pytest.mark.parametrize(("letters", "cause"), [("", "is empty"), ("NN", "only unknown letters")])
def test_a_sequence_without_known_letters(binary, letters, cause):
    with pytest.raises(gf.InputError, match=f"{cause}$"):
        binary.predict([letters])


@pytest.mark.slow
def test_nanog(data):
    output = subprocess.check_output([sys.executable, EXAMPLE, data / "sequences"], text=True)
    print(output)
    found = dict(line.split("\t") for line in output.splitlines())
    assert float(found["network AUROC"]) >= 0.8
    assert float(found["SVM AUROC"]) == pytest.approx(0.8306, abs=1e-3)
    assert float(found["correlation"]) > 0.8
