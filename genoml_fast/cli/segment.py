"""The subcommands for chromatin states."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from genoml_fast.cli.common import (
    closing_line,
    flag,
    prepare,
    scheduler_option,
    status_bar,
    threads_option,
    together,
    verbose_option,
)

if TYPE_CHECKING:
    from genoml_fast.cli.common import Status
    from genoml_fast.io.regions import Regions
    from genoml_fast.segmentation.model import StateModel
    from genoml_fast.segmentation.results_folder import ResultsFolder
    from genoml_fast.segmentation.selection import Selection
    from genoml_fast.segmentation.tracks import Tracks

_RECIPE = (
    "shift",
    "pvalue",
    "strict",
    "counts",
    "downsample",
    "signal_threshold",
    "transform",
    "gaps",
)


def _optional_flag(name: str, help: str) -> Callable[..., Any]:
    return click.option(name, is_flag=True, default=None, help=help)


def _state_counts(_: click.Context, __: click.Parameter, text: str) -> list[int]:
    counts = set[int]()
    for part in text.split(","):
        found = re.fullmatch(r"(\d{1,4})(?:-(\d{1,4}))?", part.strip())
        if not found or not 0 < int(found[1]) <= int(found[2] or found[1]):
            raise click.BadParameter(
                f"expected 15, or several as in 10,15,20 or 8-12, not {text!r}"
            )
        counts.update(range(int(found[1]), int(found[2] or found[1]) + 1))
    return sorted(counts)


_input_options = together(
    click.argument("source", metavar="INPUT"),
    click.option("-o", "--output", required=True, metavar="FOLDER"),
    click.option(
        "--sizes",
        metavar="FILE",
        help="Chromosome lengths: chrom.sizes, .fai, FASTA or 2bit.  [default: from BAM or bigWig]",
    ),
    click.option("-b", "--bin-size", type=int, help="[default: the data's or model's, or 200]"),
    click.option("--folder", help="Where the table's files are.  [default: beside it]"),
    click.option("--blacklist", metavar="BED", help="Regions whose bins are missing."),
    flag("--stacked", "One annotation from all samples' marks, instead of one for each."),
    click.option(
        "--shift", type=int, help="From a read's 5' end to where it counts.  [default: 100]"
    ),
    click.option("-p", "--pvalue", type=float, help="Of the Poisson test.  [default: 1e-4]"),
    _optional_flag("--strict", "Call a bin only if its own tail is below the p-value."),
    click.option("--downsample", type=int, metavar="N", help="At most N reads of a sample's mark."),
    click.option("--signal-threshold", type=float, help="Call signal from this mean up."),
    click.option(
        "--gaps",
        type=click.Choice(["missing", "zero"]),
        help="What bases without signal are.  [default: missing]",
    ),
    click.option(
        "--seed", type=click.IntRange(0), help="For downsampling and restarts.  [default: 0]"
    ),
    threads_option,
    verbose_option,
)
_result_options = together(
    click.option(
        "--features",
        multiple=True,
        metavar="FILE",
        help="BED, a folder of them, or GFF3 or GTF, for enrichment; repeatable.",
    ),
    click.option("--anchors", metavar="FILE", help="For neighbourhoods.  [default: a GFF's TSSs]"),
    flag("--viterbi", "Take the likeliest path, instead of each bin's likeliest state."),
    click.option(
        "--min-length", type=click.IntRange(1), metavar="BP", help="Of a segment; by Viterbi."
    ),
    flag("--posteriors", "Also write each bin's probabilities."),
)


@click.group()
def segment() -> None:
    """Learn chromatin states, and annotate genomes with them.

    INPUT is a sample table, with rows of a sample, a mark, a file and perhaps a control; or a
    folder of ChromHMM's binary files.
    """


@segment.command()
@_input_options
@flag("--gzip", "Compress the files.")
def binarize(gzip: bool, **given: Any) -> str | None:
    """Turn the reads, peaks or signal of INPUT into ChromHMM's binary files."""
    folder = _folder(given)
    from genoml_fast.io.table_writer import write_tsv
    from genoml_fast.segmentation.binary_files import write_binary

    with status_bar() as status:
        tracks = _read(given, status)
        status("writing", None, None)
        paths = write_binary(tracks, folder, compress=gzip)
    if tracks.notes:
        write_tsv(tracks.summary_columns(), folder / "tracks.tsv")
    return closing_line(len(paths), "binary files", str(folder), _stated(tracks))


@segment.command()
@_input_options
@click.option(
    "-s",
    "--states",
    required=True,
    callback=_state_counts,
    metavar="N",
    help="Of several, as in 10,15,20 or 8-12, the fewest that do as well on held-out data.",
)
@_optional_flag("--counts", "Model reads as negative binomial counts, instead of calling them.")
@click.option(
    "--transform", type=click.Choice(["asinh", "none"]), help="Of signal.  [default: asinh]"
)
@click.option("--components", default=1, show_default=True, help="Gaussians for a state's signal.")
@click.option(
    "--labels", metavar="BED", help="Regions named by their allowed states, as in 2 or 1-3."
)
@click.option("--max-iter", default=200, show_default=True)
@click.option("--tol", default=1e-3, show_default=True, help="Stop at a smaller gain.")
@click.option(
    "--restarts", default=1, show_default=True, help="The best of this many fits is kept."
)
@scheduler_option
@_result_options
def train(states: list[int], labels: str | None, **given: Any) -> str | None:
    """Learn states from INPUT, and write the model, BED files and a report.

    If it is interrupted, the same command goes on from where it was.
    """
    if labels and len(states) > 1:
        raise click.UsageError("--labels names states, so it needs one number of them")
    folder = _folder(given)
    from genoml_fast.hmm.model import check_states
    from genoml_fast.segmentation import model
    from genoml_fast.segmentation.results_folder import ResultsFolder
    from genoml_fast.segmentation.selection import select_states

    check_states(states[-1])
    names = {
        "max_iter": "max_iter",
        "tol": "tol",
        "n_init": "restarts",
        "n_mix": "components",
    }
    settings = {name: given[option] for name, option in names.items()}
    settings |= {
        "random_state": given["seed"] or 0,
        "n_jobs": given["n_jobs"],
        "executor": given["executor"],
    }
    with status_bar() as status:
        features = _features(given)
        tracks = _read(given, status)
        _check_features(features, tracks)

        def progress(restart: int, iteration: int, likelihood: float) -> None:
            done = (restart - 1) * given["max_iter"] + iteration
            status(f"training: {likelihood:,.1f}", done, given["restarts"] * given["max_iter"])

        settings |= {"progress": progress, "checkpoint": folder / "checkpoints"}
        settings["checkpoint"].mkdir(parents=True, exist_ok=True)
        selection = select_states(tracks, states, **settings) if states[1:] else None
        count = selection.best if selection else states[0]
        fitted = model.train(tracks, count, labels=labels, **settings)
        results = ResultsFolder(folder, fitted, is_trained=True)
        _annotate(results, fitted, tracks, features, selection, given, status)
    fit = {"iterations": fitted.hmm.n_iter_, "log-likelihood": f"{fitted.hmm.log_likelihood_:.1f}"}
    fit |= {"chosen by": f"selection_{count}.tsv"} if selection else {}
    return closing_line(count, "states", str(folder), _stated(tracks) | fit)


@segment.command()
@click.argument("model")
@_input_options
@click.option(
    "--relabel",
    metavar="FILE",
    help="Rows of a state, its name and its colour, in a new order: an edited states_N.tsv.",
)
@_result_options
def annotate(model: str, relabel: str | None, **given: Any) -> str | None:
    """Annotate INPUT with MODEL, ours or ChromHMM's, and write BED files and a report."""
    folder = _folder(given)
    from genoml_fast.segmentation.model import read_model
    from genoml_fast.segmentation.reading import binary_paths
    from genoml_fast.segmentation.relabelling import relabelled
    from genoml_fast.segmentation.results_folder import ResultsFolder

    if relabel and Path(model).resolve().parent == folder.resolve():
        raise click.UsageError("--relabel would replace MODEL; choose another folder")
    fitted = read_model(model, given["bin_size"])
    fitted = relabelled(fitted, relabel) if relabel else fitted
    results = ResultsFolder(folder, fitted, is_trained=False)
    given["bin_size"] = fitted.bin_size
    if binary_paths(given["source"]) is None:
        given |= {name: own for name, own in fitted.recipe.items() if given.get(name) is None}
    with status_bar() as status:
        features = _features(given)
        tracks = _read(given, status)
        _check_features(features, tracks)
        _annotate(results, fitted, tracks, features, None, given, status)
    return closing_line(len(tracks.samples), "samples annotated", str(folder), _stated(tracks))


def _folder(given: dict[str, Any]) -> Path:
    prepare("-", [])
    if given["output"] == "-" or (
        (folder := Path(given["output"])).exists() and not folder.is_dir()
    ):
        raise click.UsageError(f"{given['output']}: the output must be a folder")
    return folder


def _read(given: dict[str, Any], status: Status) -> Tracks:
    from genoml_fast.segmentation.reading import read_tracks

    options = {
        name: given[name] for name in ("bin_size", "folder", "blacklist", "stacked", "n_jobs")
    }
    options |= {name: given[name] for name in _RECIPE if given.get(name) is not None}
    options |= {"seed": given["seed"] or 0} if "downsample" in options else {}
    status("reading", None, None)
    return read_tracks(
        given["source"],
        given["sizes"],
        progress=lambda *counts: status("reading", *counts),
        **options,
    )


def _features(given: dict[str, Any]) -> tuple[dict[str, Regions], Regions | None]:
    from genoml_fast.segmentation.enrichment import read_anchors, read_features

    return read_features(given["features"]), given["anchors"] and read_anchors(given["anchors"])


def _check_features(features: tuple[dict[str, Regions], Regions | None], tracks: Tracks) -> None:
    from genoml_fast.segmentation.tracks import check_chromosomes

    for regions in filter(None, [*features[0].values(), features[1]]):
        check_chromosomes(regions, [chain.chrom for chain in tracks.chains])


def _annotate(
    folder: ResultsFolder,
    model: StateModel,
    tracks: Tracks,
    features: tuple[dict[str, Regions], Regions | None],
    selection: Selection | None,
    given: dict[str, Any],
    status: Status,
) -> None:
    from genoml_fast.segmentation import results

    model.hmm.n_jobs = given["n_jobs"]
    if given["min_length"]:
        model.hmm.min_length = -(-given["min_length"] // (model.bin_size or tracks.bin_size))
    annotation = model.annotate(
        tracks,
        algorithm="viterbi" if given["viterbi"] else None,
        progress=lambda *counts: status("annotating", *counts),
    )
    status("writing", None, None)
    with folder.replacing() as place:
        if not folder.has_model:
            results.write_model_files(place, model)
        results.write_annotation_files(place, model, annotation, tracks, *features, selection)
        if given["posteriors"]:
            results.write_posteriors(place, model, tracks)


def _stated(tracks: Tracks) -> dict[str, Any]:
    size = f"{tracks.bin_size}{' (assumed)' if tracks.is_bin_size_assumed else ''}"
    return {"samples": len(tracks.samples), "marks": len(tracks.marks), "bin size": size}
