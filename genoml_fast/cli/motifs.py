"""The subcommands for motifs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from genoml_fast.cli import discovery
from genoml_fast.cli.common import (
    TABLES,
    closing_line,
    flag,
    given_regions,
    is_verbose,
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

if TYPE_CHECKING:
    from genoml_fast.io.columns import Columns
    from genoml_fast.motifs.options import Options
    from genoml_fast.motifs.psfm import PSFM
    from genoml_fast.motifs.search import Search


def _parse_background(_: click.Context, __: click.Parameter, text: str) -> str | list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        return text


_motif_options = together(
    click.argument("motifs"),
    click.option(
        "-m",
        "--motif",
        "chosen",
        multiple=True,
        metavar="ID",
        help="Only this id or name; repeatable.",
    ),
    click.option(
        "--orientation",
        type=click.Choice(["positions", "letters"]),
        help="What the rows of a bare 4 x 4 matrix are.",
    ),
    click.option("--log-base", type=float, help="The base of a matrix of log-odds."),
)
_scoring_options = together(
    click.option("-p", "--pvalue", type=float, help="Largest p-value of a hit.  [default: 1e-4]"),
    click.option("--bits", type=float, help="Or: smallest score of a hit."),
    click.option("--fraction", type=float, help="Or: smallest fraction of the motif's best score."),
    click.option(
        "--background",
        default="uniform",
        show_default=True,
        metavar="B",
        callback=_parse_background,
        help="uniform, motif (the motif file's), fimo (FIMO's default), sequences (estimated), "
        "frequencies such as 0.3,0.2,0.2,0.3, or a MEME background file.",
    ),
    click.option("--pseudocount", default=0.1, show_default=True),
    click.option(
        "--strands",
        type=click.Choice(["both", "best", "forward"]),
        help="best keeps one strand of a window; forward follows each region's strand.  "
        "[default: both for DNA, else forward]",
    ),
    click.option(
        "--unknown",
        type=click.Choice(["skip", "average"]),
        default="skip",
        show_default=True,
        help="What to do with a window that has an N.",
    ),
    flag("--mask-lowercase", "Treat lower-case letters as unknown."),
    threads_option,
    verbose_option,
)
_hit_options = together(
    click.option(
        "--priors", metavar="TRACK", help="DNase or ATAC signal: bigWig, bedGraph or wig."
    ),
    click.option("--expected-sites", type=float, help="The sum of the priors.  [default: 10000]"),
    flag("--merge", "Join each motif's overlapping hits."),
    scheduler_option,
)


@click.command()
@_motif_options
@click.argument("sequences")
@output_options(*TABLES, "bed", "gff3", "fimo")
@region_options
@_scoring_options
@_hit_options
@flag("--best-only", "Keep each motif's best hit in each sequence.")
@flag("--qvalues", "Add q-values.")
@flag("--matches", "Add the matched letters.")
def scan(
    sequences: str, output: str, format: str | None, regions: str | None, clip: bool, **given: Any
) -> str | None:
    """Find the sites of MOTIFS in SEQUENCES (FASTA or 2bit)."""
    motifs, options = _load(given, output, sequences, regions)
    from genoml_fast.io.table_writer import choose_format
    from genoml_fast.motifs.hit_files import HIT_FORMATS
    from genoml_fast.motifs.hits import stream_hits
    from genoml_fast.motifs.preparation import single_use

    format = choose_format(output, format, HIT_FORMATS)
    with (
        progress_bar(output) as progress,
        single_use(motifs, options, sequences, given_regions(regions, clip)) as (search, source),
    ):
        rows = stream_hits(search, source, output, format, progress)
    return _summary(search, rows, "hits", output)


@click.command()
@_motif_options
@click.argument("sequences")
@click.option(
    "--value",
    type=click.Choice(["count", "presence", "best"]),
    default="count",
    show_default=True,
    help="The number of hits, whether there is one, or the best score.",
)
@output_options(*TABLES)
@region_options
@_scoring_options
@_hit_options
def matrix(
    sequences: str,
    value: str,
    output: str,
    format: str | None,
    regions: str | None,
    clip: bool,
    **given: Any,
) -> str | None:
    """Make a table of SEQUENCES, or regions of them, by MOTIFS."""
    motifs, options = _load(given, output, sequences, regions)
    from genoml_fast.motifs.matrices import matrix_columns
    from genoml_fast.motifs.preparation import single_use

    format = table_format(output, format)
    with (
        progress_bar(output) as progress,
        single_use(motifs, options, sequences, given_regions(regions, clip)) as (search, source),
    ):
        return _write(search, matrix_columns(search, source, value, progress), output, format)


@click.command()
@_motif_options
@click.argument("sequences")
@click.option("--controls", metavar="FASTA", help="[default: dinucleotide shuffles]")
@click.option("--control-regions", metavar="BED", help="Controls as regions of the same genome.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="For shuffles.")
@output_options(*TABLES)
@region_options
@_scoring_options
def enrich(
    sequences: str,
    controls: str | None,
    control_regions: str | None,
    seed: int,
    output: str,
    format: str | None,
    regions: str | None,
    clip: bool,
    **given: Any,
) -> str | None:
    """Rank MOTIFS by their enrichment in SEQUENCES over controls."""
    discovery.check_controls(controls)
    motifs, options = _load(given, output, sequences, regions, controls, control_regions)
    from genoml_fast.motifs.comparison import read_sets
    from genoml_fast.motifs.enriched import enrichment_columns

    format = table_format(output, format)
    with progress_bar(output):
        sets = read_sets(
            sequences, given_regions(regions, clip), controls, given_regions(control_regions, clip)
        )
        search, columns = enrichment_columns(motifs, options, *sets, seed)
    return _write(search, [columns], output, format)


@click.command()
@_motif_options
@click.argument("genome")
@click.argument("vcf")
@skip_mismatches_option
@output_options(*TABLES)
@_scoring_options
def variants(
    genome: str, vcf: str, skip_mismatches: bool, output: str, format: str | None, **given: Any
) -> str | None:
    """Find the sites of MOTIFS that the variants of VCF create or destroy."""
    motifs, options = _load(given, output, genome, vcf)
    from genoml_fast.motifs.variants import variant_columns

    format = table_format(output, format)
    with progress_bar(output):
        search, chunks = variant_columns(motifs, options, genome, vcf, skip_mismatches)
        return _write(search, chunks, output, format)


@click.command()
@_motif_options
@output_options("meme", "jaspar")
def convert(output: str, format: str | None, **given: Any) -> None:
    """Write MOTIFS in MEME or JASPAR format."""
    motifs, _ = _load(given, output)
    from genoml_fast.motifs.formats import write_motifs

    write_motifs(motifs, output, format)


@click.command()
@_motif_options
@click.option("-o", "--output", required=True, metavar="FILE", help="PNG, SVG or PDF.")
def logo(output: str, **given: Any) -> None:
    """Draw MOTIFS as sequence logos."""
    motifs, _ = _load(given, output)
    from genoml_fast.plot import save_logos

    save_logos(motifs, output)


COMMANDS = (scan, matrix, enrich, variants, convert, logo, *discovery.COMMANDS)


def _load(given: dict[str, Any], output: str, *inputs: str | None) -> tuple[list[PSFM], Options]:
    path, chosen = given.pop("motifs"), given.pop("chosen")
    hints = {name: given.pop(name) for name in ("orientation", "log_base")}
    files = [path, *inputs, given.get("priors"), given.get("background")]
    prepare(output, files)
    from genoml_fast.motifs.formats import read_motifs
    from genoml_fast.motifs.options import Options

    options = Options(**given)
    return read_motifs(path, select=chosen or None, **hints), options


def _write(search: Search, chunks: Iterable[Columns], output: str, format: str) -> str | None:
    from genoml_fast.io.table_writer import TABLE_FORMATS, write_table

    rows = write_table(chunks, output, TABLE_FORMATS[format], search.settings, search.threads)
    return _summary(search, rows, "rows", output)


def _summary(search: Search, rows: int, unit: str, output: str) -> str | None:
    for id, smallest in search.unreachable.items() if is_verbose() else ():
        click.echo(f"genoml-fast: {id} gets no hits; its smallest p is {smallest:.3g}", err=True)
    return closing_line(rows, unit, output, search.settings)
