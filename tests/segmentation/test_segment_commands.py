from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import genoml_fast as gf
from genoml_fast import segmentation as seg
from genoml_fast.segmentation.relabelling import relabelled


@pytest.fixture
def table(demo):
    return demo / "samples.tsv", "--sizes", demo / "chrom.sizes"


def agreement(found, truth):
    """The share of bases whose state stands for their true one."""
    annotation = seg.read_segments({"found": found, "truth": truth})
    shared = annotation.shared_bases("found", "truth")
    return shared.max(axis=1).sum() / shared.sum()


@pytest.mark.parametrize(
    "options",
    [(), ("--counts",), ("--min-length", 600, "--downsample", 13_000, "--seed", 5)],
    ids=str,
)
def test_from_reads_to_report(options, command, table, demo, tmp_path):
    genes = "--features", demo / "genes.gtf"
    result = command("segment", "train", *table, "--states", 5, *genes, *options, "-o", "out")
    assert "5 states in out" in result.stderr
    out = tmp_path / "out"
    assert agreement(out / "treated_5_segments.bed", demo / "treated_truth.bed") > 0.98
    kinds = "segments.bed", "dense.bed", "overlap.tsv", "neighborhood.tsv"
    expected = {f"{sample}_5_{kind}" for sample in ("treated", "untreated") for kind in kinds}
    expected |= {f"{name}_5.tsv" for name in ("emissions", "transitions", "states", "changes")}
    expected |= {"model_5.npz", "report_5.html", "tracks_5.tsv", "checkpoints", ".results_5.json"}
    expected |= set() if "--counts" in options else {"model_5.txt"}
    assert {path.name for path in out.iterdir()} == expected

    # The model knows how its data were binned and decoded.
    command("segment", "annotate", "out/model_5.npz", *table, "-o", "again")
    name = "treated_5_dense.bed"
    assert (tmp_path / "again" / name).read_bytes() == (out / name).read_bytes()


def test_binary_files_give_the_same_model(command, table, demo_model, demo_tracks, tmp_path):
    command("segment", "binarize", *table, "-o", "binary")
    command("segment", "train", "binary", "--states", "2,5", "--posteriors", "-o", "out")
    assert_allclose(
        gf.load(tmp_path / "out/model_5.npz").hmm.means_, demo_model.hmm.means_, atol=1e-4
    )
    assert pl.read_csv(tmp_path / "out/selection_5.tsv", separator="\t")["states"].to_list() == [
        2,
        5,
    ]
    sample, chrom, expected = next(demo_model.posteriors(demo_tracks))
    found = pl.read_parquet(tmp_path / f"out/{sample}_5_{chrom}_posterior.parquet")
    assert_allclose(found.to_numpy(), expected, atol=1e-3)


def test_relabelling(command, table, demo_model, write, tmp_path):
    demo_model.write_chromhmm(tmp_path / "model.txt")
    rows = "".join(f"{state},s{state},#0000{state}0\n" for state in (5, 4, 3, 2, 1))
    edited = write("states.csv", "state,name,color\n" + rows)
    command("segment", "annotate", "model.txt", *table, "--relabel", edited, "-o", "out")
    model = gf.load(tmp_path / "out/model_5.npz")
    assert (model.names[0], model.colors[0]) == ("s5", (0, 0, 0x50))
    assert_allclose(model.hmm.means_, demo_model.hmm.means_[::-1])
    assert "\ts5\t" in (tmp_path / "out/treated_5_dense.bed").read_text()


@pytest.mark.parametrize(
    ("text", "order", "name", "color"),
    [
        ("2\t\t#ff0000\n1\n3\n4\n5\n", [1, 0, 2, 3, 4], "E1", (255, 0, 0)),
        (
            "Colour\tNotes\tState\n1,2,3\tx\t2\n\t\t1\n\t\t3\n\t\t4\n\t\t5\n",
            [1, 0, 2, 3, 4],
            "E1",
            (1, 2, 3),
        ),
        ("1,strong enhancer,1,2,3\n2\n3\n4\n5\n", [0, 1, 2, 3, 4], "strong_enhancer", (1, 2, 3)),
        ("1\t2\n2\t3\n3\t1\n4\t4\n5\t5\n", [2, 0, 1, 3, 4], "E1", None),
    ],
)
def test_relabelling_tables(text, order, name, color, demo_model, write):
    model = relabelled(demo_model, write("states.txt", text))
    assert_allclose(model.hmm.means_, demo_model.hmm.means_[order])
    assert (model.names[0], model.colors[0]) == (name, color or demo_model.colors[order[0]])


def test_a_second_run_leaves_nothing_stale_and_loses_nothing(command, table, tmp_path):
    out, train = tmp_path / "out", ("segment", "train", *table, "--states", 3, "-o", "out")
    command(*train)
    command("segment", "annotate", "out/model_3.npz", *table, "--posteriors", "-o", "out")
    assert (out / "model_3.txt").exists()
    (out / "states_3.tsv").write_text("3\n2\n1\n")
    relabel = (
        "segment",
        "annotate",
        "out/model_3.npz",
        *table,
        "--relabel",
        "out/states_3.tsv",
        "-o",
    )
    assert "would replace MODEL" in command(*relabel, "out", check=False).stderr
    command(*relabel, "named")
    refused = command("segment", "annotate", "named/model_3.npz", *table, "-o", "out", check=False)
    assert "holds another model" in refused.stderr

    assert "kept as states_3.old1.tsv" in command(*train, "--stacked", "--counts").stderr
    assert (out / "states_3.old1.tsv").read_text() == "3\n2\n1\n"
    assert not [*out.glob("*treated*"), *out.glob("changes*"), *out.glob("model_3.txt")]
    assert len(list((out / "checkpoints").iterdir())) == 2


def test_names_stay_text_and_files_stay_inside(command, write, rng, tmp_path):
    sample, mark = '../<b>"x', "<script>alert(1)</script>"
    rows = "".join(f"{a}\t{b}\n" for a, b in np.repeat(rng.integers(0, 2, (50, 2)), 9, axis=0))
    path = write("own_binary.txt", f"{sample}\tchr1\n{mark}\tother\n{rows}")
    command("segment", "train", path, "--states", 2, "-o", "out")
    assert {own.name for own in tmp_path.iterdir()} == {"out", path.name}

    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), texts.append
    parser.feed((tmp_path / "out/report_2.html").read_text())
    assert {sample, mark} <= set(texts)
    assert not {name for name, _ in tags} & {"script", "b", "link", "img"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("train", "--states", "x"), "expected 15, or several"),
        (("train", "--states", 2000), "up to 1024"),
        (("train", "--states", 3), "give the sizes"),
        (("binarize", "--sizes", "absent"), "absent: No such file"),
    ],
)
def test_mistakes_are_one_line(arguments, message, command, demo, tmp_path):
    result = command("segment", *arguments, demo / "samples.tsv", "-o", "out", check=False)
    assert result.returncode != 0
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_released_files_open():
    model = gf.load(Path(__file__).parent / "released/format_1.model")
    assert (model.names, model.bin_size, model.recipe["shift"]) == (["off", "on"], 100, 50)
    assert model.colors == [(1, 2, 3), (4, 5, 6)]
    assert_allclose(model.hmm.means_, [[0.1, 0.5, -1, 2, 4], [0.9, 0.75, 2.5, 3, 5]])
    assert_allclose(model.hmm.emissions_[4].sizes, [6, 7])
    assert_allclose(model.hmm.transmat_, [[0.9, 0.1], [0.2, 0.8]])
