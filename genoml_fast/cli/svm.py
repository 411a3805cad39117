"""The subcommands that use an SVM."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import click

from genoml_fast.cli.common import (
    TABLES,
    closing_line,
    flag,
    given_regions,
    output_options,
    prepare,
    progress_bar,
    region_options,
    scheduler_option,
    skip_mismatches_option,
    table_format,
    threads_option,
    together,
    verbose_option,
)
from genoml_fast.cli.svm_training import train

if TYPE_CHECKING:
    from genoml_fast.io.columns import Columns
    from genoml_fast.svm.machine import Machine

_model_options = together(
    click.argument("model"),
    flag("--compatible", "With an LS-GKM model: read N as A and cut at 2,047 bases, as it does."),
    threads_option,
    verbose_option,
)
_window_option = click.option(
    "--window", type=int, help="Letters scored together.  [default: the usual training length]"
)


@click.group(commands=[train])
def svm() -> None:
    """Train support vector machines on sequences, and use them.

    A MODEL is a file from `svm train`, from `save` in Python, or from LS-GKM.
    """


@svm.command()
@_model_options
@click.argument("sequences")
@flag("--skip-short", "Leave out sequences with no usable word, instead of failing.")
@output_options(*TABLES)
@region_options
def predict(
    sequences: str,
    skip_short: bool,
    output: str,
    format: str | None,
    regions: str | None,
    clip: bool,
    **given: Any,
) -> str | None:
    """Score each of SEQUENCES. A positive score means the positive class."""
    machine, threads = _load(given, output, sequences, regions)
    from genoml_fast.sequences.source import Source
    from genoml_fast.svm.predictions import prediction_columns

    with Source(sequences, given_regions(regions, clip)) as source:
        return _write(
            prediction_columns(machine, source, skip_short, threads), output, format, threads
        )


@svm.command()
@_model_options
@click.argument("sequences")
@_window_option
@click.option("--step", type=int, help="[default: a quarter of the window; 1 for wd]")
@click.option(
    "--threshold", type=float, help="Join the windows above it into peaks.  [default for BED: 0]"
)
@click.option(
    "--strand",
    type=click.Choice(["+", "-"]),
    help="For a model of one strand.  [default: each region's, or +]",
)
@output_options(*TABLES, "bigwig", "bedgraph", "bed")
@region_options
@scheduler_option
def scan(
    sequences: str,
    window: int | None,
    step: int | None,
    threshold: float | None,
    strand: str,
    output: str,
    format: str | None,
    regions: str | None,
    clip: bool,
    **given: Any,
) -> str | None:
    """Slide a window along SEQUENCES, into a table, a track or BED peaks."""
    machine, threads = _load(given, output, sequences, regions)
    from genoml_fast.svm.scanning import Scan, write_scan

    sliding = Scan.of(machine.sequence_model, window, step, strand, threads, given["executor"])
    with progress_bar(output) as progress:
        rows = write_scan(
            sliding, sequences, given_regions(regions, clip), output, format, threshold, progress
        )
    return closing_line(rows, "rows", output, sliding.settings)


@svm.command()
@_model_options
@click.argument("genome")
@click.argument("vcf")
@_window_option
@click.option("--background", metavar="VCF", help="Add each effect's quantile among these.")
@skip_mismatches_option
@output_options(*TABLES)
def variants(
    genome: str,
    vcf: str,
    window: int | None,
    background: str | None,
    skip_mismatches: bool,
    output: str,
    format: str | None,
    **given: Any,
) -> str | None:
    """Score the variants of VCF: the exact difference, and deltaSVM.

    MODEL may also be a deltaSVM file of k-mer weights.
    """
    prepare(output, [given["model"], genome, vcf, background])
    from genoml_fast.parallel import thread_count
    from genoml_fast.svm.opening import open_effects
    from genoml_fast.svm.variants import effect_columns

    threads = thread_count(given["n_jobs"])
    effects = open_effects(given["model"], given["compatible"], window, threads)
    chunks = effect_columns(effects, genome, vcf, background, skip_mismatches)
    return _write(chunks, output, format, threads)


@svm.command()
@_model_options
@click.argument("sequences")
@click.option(
    "--value",
    type=click.Choice(["hypothetical", "importance", "mutagenesis"]),
    default="hypothetical",
    show_default=True,
    help="gkmexplain's scores for all letters, or for the sequence's own; or each substitution's "
    "change of the score.",
)
@output_options(*TABLES, "npz")
@click.option("--one-hot", metavar="NPZ", help="Also write the sequences, as TF-MoDISco needs.")
@click.option("--logo", metavar="FILE", help="Also draw the first ten, as PNG, SVG or PDF.")
@region_options
def explain(
    sequences: str,
    value: str,
    output: str,
    format: str | None,
    one_hot: str | None,
    logo: str | None,
    regions: str | None,
    clip: bool,
    **given: Any,
) -> str | None:
    """Give each letter of SEQUENCES its share of the score.

    An .npz file holds one array of sequences x letters x positions.
    """
    inputs = [given["model"], sequences, regions]
    for extra in filter(None, (one_hot, logo)):
        prepare(extra, inputs)
    if one_hot == output or output == logo or (logo and logo == one_hot):
        raise click.UsageError("each output needs a file of its own")
    machine, threads = _load(given, output, sequences, regions)
    from genoml_fast.io.table_writer import TABLE_FORMATS, choose_format
    from genoml_fast.model_files import write_arrays
    from genoml_fast.sequences.source import read_sequences
    from genoml_fast.svm import attributions

    format = choose_format(output, format, dict.fromkeys([*TABLE_FORMATS, "npz"]))
    if logo:
        from genoml_fast import plot

        plot.picture_format(logo)
    model = machine.sequence_model
    with progress_bar(output):
        read = read_sequences(sequences, given_regions(regions, clip))
        text, alphabet = attributions.checked_text(model, read, threads), model.needs.alphabet
        if value == "mutagenesis":
            values = model.mutagenesis(text, threads)
            found = attributions.attributions_of(
                read.names, text, alphabet, attributions.centred(values)
            )
        else:
            found = attributions.explain(model, read.names, text, "gkmexplain", threads)
            values = getattr(found, value)
        if logo:
            plot.save_attribution_logos(found, logo)
        if one_hot:
            write_arrays({"arr_0": found.one_hot}, one_hot)
        if format == "npz":
            write_arrays({"arr_0": values}, output)
            return closing_line(len(read), "sequences", output, {"value": value})
    columns = attributions.letter_columns(read.names, text, alphabet, values)
    return _write([columns], output, format, threads, {"value": value})


@svm.command()
@_model_options
@click.option("--top", type=int, metavar="N", help="[default: all, which is a deltaSVM file]")
@click.option(
    "--length", type=int, help="Of the words of a wd model.  [default: its degree, up to 6]"
)
@output_options(*TABLES)
def kmers(
    top: int | None, length: int | None, output: str, format: str | None, **given: Any
) -> str | None:
    """List the k-mers with their weights, highest first."""
    machine, threads = _load(given, output)
    from genoml_fast.svm.kmers import kmer_columns

    return _write(
        [kmer_columns(machine.sequence_model, top, length, threads)], output, format, threads
    )


def _load(given: dict[str, Any], output: str, *inputs: str | None) -> tuple[Machine, int]:
    prepare(output, [given["model"], *inputs])
    from genoml_fast.parallel import thread_count
    from genoml_fast.svm.opening import open_machine

    return open_machine(given["model"], given["compatible"]), thread_count(given["n_jobs"])


def _write(
    chunks: Iterable[Columns],
    output: str,
    format: str | None,
    threads: int,
    settings: Mapping[str, Any] | None = None,
) -> str | None:
    from genoml_fast.io.table_writer import TABLE_FORMATS, write_table

    layout = TABLE_FORMATS[table_format(output, format)]
    with progress_bar(output):
        rows = write_table(chunks, output, layout, settings or {}, threads)
    return closing_line(rows, "rows", output, settings or {})
