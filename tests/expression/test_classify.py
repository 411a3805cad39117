import io
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import genoml_fast as gf
from genoml_fast.errors import InputWarning
from genoml_fast.evaluation import Search
from genoml_fast.expression import classify, methods, moderated_t, read_expression
from genoml_fast.expression.signature import METHODS

QUICK = {"n_genes": 10, "cv": 2}
RELEASED = Path(__file__).parent / "released"


def table_of(text):
    return pl.read_csv(io.StringIO(text), separator="\t", infer_schema=False)


@pytest.fixture
def files(study, tmp_path):
    study.write(tmp_path / "matrix.csv")
    study.samples.reverse().write_csv(tmp_path / "samples.csv")
    return "matrix.csv", "samples.csv"


@pytest.mark.parametrize("column", ["status", "kind"])
@pytest.mark.parametrize("method", METHODS)
def test_the_saved_model_is_the_one_that_was_tested(method, column, study, rng, tmp_path):
    study.X[:, 30], study.X[rng.random(study.shape) < 0.03] = 2, np.nan
    with pytest.warns(InputWarning, match="constant.*'g30'"):
        result = classify(study, column, method=method, **QUICK)
    assert result.comparison.value("auroc") > 0.9
    result.write(tmp_path)
    search = Search(methods.pipeline_for(study), methods.grid_for(method, [10], 30), metric="brier")
    new = replace(study, X=study.X + rng.normal(size=study.shape))
    expected = search.fit(study, study.labels(column)).predict_proba(new)
    found = gf.load(tmp_path / "model.npz").predict(new.take_genes(np.arange(80)[::-1]))
    np.testing.assert_allclose(found[:, 2:], expected, atol=1e-9)
    assert found["predicted"].to_list() == search.predict(new).tolist()


@pytest.mark.parametrize("method", METHODS)
def test_released_models_open(method, study):
    predicted = gf.load(RELEASED / f"{method}.npz").predict(study)
    expected = pl.read_csv(RELEASED / "probabilities.csv")[method]
    np.testing.assert_allclose(predicted["p_b"][: len(expected)], expected, atol=1e-7)


def test_new_samples_must_fit_the_model(study):
    model = classify(study, "status", **QUICK).signature
    for data, message in (
        (replace(study, genes=["1-Mar", *study.genes[1:]]), "lacks 1 .*'g0'.*made them '1-Mar'"),
        (replace(study, X=2**study.X), "another scale"),
        (replace(study, X=study.X * np.log(2)), "another scale"),
        (replace(study, X=study.X - 8).take_genes(model.genes), "another scale"),
        (replace(study, X=np.where(np.arange(30)[:, None] == 2, np.nan, study.X)), "samples '002'"),
    ):
        with pytest.raises(gf.InputError, match=message):
            model.predict(data)


def test_counts_are_compared_at_one_depth(study):
    counts = replace(study, X=(2**study.X).round())
    model = classify(counts, "status", genes=study.genes[:20], **QUICK).signature
    assert model.transform == "cpm"
    deeper = model.predict(replace(counts, X=7 * counts.X))["p_case"]
    np.testing.assert_allclose(deeper, model.predict(counts)["p_case"])
    with pytest.raises(gf.InputError, match="which had linear values"):
        model.predict(counts.transformed())
    with pytest.raises(gf.InputError, match="need all the genes"):
        model.predict(counts.take_genes(model.genes))


@pytest.mark.parametrize("has_table", [False, True])
def test_a_label_in_the_matrix_is_no_gene(has_table, study):
    y = (study.labels("status") == "case").astype(int)
    data = replace(study, X=np.c_[study.X, y], genes=[*study.genes, "relapse"])
    data = data.with_column("relapse", np.where(y, "yes", "no")) if has_table else data
    assert classify(data, "relapse", **QUICK).data.genes == study.genes


def test_copies_are_no_evidence(study, rng):
    rows = np.arange(30) // 3
    noise = replace(study, X=rng.normal(size=(10, 80))[rows]).with_column("patient", rows)
    with pytest.warns(InputWarning, match="same values.*'001 = 000'"):
        twins = classify(noise, rows % 2, n_genes=10)
    noise.X += rng.normal(0, 0.01, noise.shape)
    for result in (twins, classify(noise, rows % 2, groups="patient", n_genes=10)):
        assert result.comparison.value("accuracy") < 0.9
        assert result.genes["qvalue"].min() > 0.01


def test_a_filter_is_part_of_the_model(study):
    gene_filter = gf.expression.GeneFilter(most_variable=7)
    model = classify(study, "kind", gene_filter=gene_filter, method="centroids", **QUICK).signature
    assert model.genes == gene_filter.fit(study).get_feature_names_out().tolist()


def test_small_and_unknown_classes(study):
    study.notes["status"][:2] = "odd", "NA"
    with (
        pytest.warns(InputWarning, match="without 'status': '001'"),
        pytest.raises(gf.InputError, match="'odd' has 1"),
    ):
        classify(study, "status")
    smallest = study.take_samples([3, 4, 5, 6, 7, 8, 10, 13])
    assert classify(smallest, "status", method=METHODS, n_genes=5).comparison.value("auroc") > 0.7


def test_names_stay_text_in_the_report(study, tmp_path):
    attack = '<script x="1">&'
    study.notes[attack] = [attack + own for own in study.notes["kind"]]
    study = replace(
        study,
        genes=[attack + own for own in study.genes],
        sample_names=[attack + own for own in study.sample_names],
    )
    classify(study, attack, **QUICK).write(tmp_path)
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.feed((tmp_path / "report.html").read_text())
    assert "script" not in tags
    assert tags.count("svg") == 5


def test_classify_and_predict_commands(files, study, command, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/genes.tsv").write_text("mine")
    options = [
        "--n-genes",
        "5,20",
        "--cv",
        "3",
        "--groups",
        "patient",
        "--permutations",
        "3",
        "-o",
        "out",
    ]
    assert (
        "held-out accuracy" in command("expression", "classify", *files, "status", *options).stderr
    )
    assert (tmp_path / "out/genes.old1.tsv").read_text() == "mine"
    genes, metrics = (
        table_of((tmp_path / f"out/{name}.tsv").read_text()) for name in ("genes", "metrics")
    )
    assert set(genes["gene"][:5]) == set(study.genes[:5])
    assert metrics.filter(metric="auroc")["pvalue"].item() == "0.25"
    line = "out", *files, "--where", "kind=b,c", "--truth", "status", "-v"
    assert "right 20 of 20" in command("expression", "predict", *line).stderr
    one = "id," + ",".join(study.genes) + "\n007," + ",".join(map(str, study.X[7]))
    predicted = table_of(command("expression", "predict", "out", "-", stdin=one.encode()).stdout)
    assert predicted["sample", "predicted"].rows() == [("007", "case")]


def test_test_command(files, study, command):
    line = "kind", "--where", "kind=a,b", "--reference", "b", "--min-level", "9"
    found = table_of(command("expression", "test", *files, *line).stdout)
    own = study.where("kind", ["a", "b"])
    expected = moderated_t(
        own.take_genes((own.X > 9).mean(axis=0) >= 0.25), "kind", reference="b"
    ).sort("pvalue")
    assert found["gene"].equals(expected["gene"])
    np.testing.assert_allclose(found["t"].cast(float), expected["t"], rtol=1e-5)
    assert "name of its COLUMN" in command("expression", "test", *files, check=False).stderr


def test_impute_command(study, command, rng, tmp_path):
    gaps = rng.random(study.shape) < 0.05
    gaps[:, 3] = True
    study = replace(study, X=np.where(gaps, np.nan, study.X / 3), gene_notes={"about": ["=1"] * 80})
    study.write(tmp_path / "gaps.tsv")
    assert "not filled: 'g3'" in command("expression", "impute", "gaps.tsv", "-o", "out.csv").stderr
    filled = read_expression(tmp_path / "out.csv")
    assert (filled.X[~gaps] == study.X[~gaps]).all()
    assert filled.gene_notes["about"][0] == "'=1"
    expected = gf.preprocessing.KNNImputer(n_neighbors=10).fit_transform(np.delete(study.X.T, 3, 0))
    np.testing.assert_allclose(np.delete(filled.X, 3, 1), expected.T)


def test_only_classify_loads_scikit_learn():
    modules = "genoml_fast.expression.signature, genoml_fast.expression.differential"
    script = f"import sys, {modules}; assert not {{'sklearn', 'scipy.stats'}} & sys.modules.keys()"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
