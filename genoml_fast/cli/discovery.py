"""The subcommands that make motifs: from unaligned sequences, and from alignments."""

import re
from typing import Any

import click

from genoml_fast.cli.common import (
    closing_line,
    flag,
    given_regions,
    output_options,
    prepare,
    region_options,
    status_bar,
    table_format,
    threads_option,
    verbose_option,
)

_ALPHABETS = click.Choice(["dna", "rna", "protein"], case_sensitive=False)
_prior_option = click.option(
    "--prior", metavar="FILE", help="A Dirichlet mixture.  [default: a generic one]"
)
_alphabet_option = click.option("--alphabet", type=_ALPHABETS, help="[default: from the letters]")
_seed_option = click.option(
    "--seed", "random_state", type=click.IntRange(0), default=0, show_default=True
)
_REGIONS_NAME = re.compile(r"\.(bed|narrowpeak|broadpeak)(\.(b?gz|bz2|xz|zst))?$", re.IGNORECASE)


def check_controls(controls: str | None) -> None:
    if controls and _REGIONS_NAME.search(controls):
        raise click.UsageError(f"--controls takes sequences; give {controls} as --control-regions")


def _noun(count: int, singular: str) -> str:
    return singular if count == 1 else f"{singular}s"


@click.command()
@click.argument("sequences")
@click.option("--controls", metavar="FASTA", help="[default: shuffles]")
@click.option("--control-regions", metavar="BED", help="Controls as regions of the same genome.")
@region_options
@click.option(
    "-o", "--output", default="-", metavar="FILE", help="MEME or JASPAR.  [default: stdout]"
)
@click.option("--table", metavar="FILE", help="Also write the test of every motif tried.")
@click.option("--logos", metavar="FILE", help="Also draw the motifs: PNG, SVG or PDF.")
@click.option("-n", "--motifs", "n_motifs", default=5, show_default=True, help="How many to seek.")
@click.option("--min-width", default=6, show_default=True)
@click.option("--max-width", default=30, show_default=True)
@_prior_option
@click.option("--alphabet", type=_ALPHABETS, default="dna", show_default=True)
@click.option(
    "--strands",
    type=click.Choice(["both", "forward"]),
    help="forward follows each region's strand.  [default: both for DNA, else forward]",
)
@flag("--mask-lowercase", "Treat lower-case letters as unknown.")
@click.option("--held-out", default=0.3, show_default=True, help="The share kept for the test.")
@click.option("--evalue", default=0.05, show_default=True, help="Largest E-value to report.")
@_seed_option
@threads_option
@verbose_option
def discover(
    sequences: str,
    controls: str | None,
    regions: str | None,
    control_regions: str | None,
    clip: bool,
    output: str,
    table: str | None,
    logos: str | None,
    **given: Any,
) -> str | None:
    """Find the motifs that are enriched in SEQUENCES, or in regions of them."""
    check_controls(controls)
    outputs = [path for path in (output, table, logos) if path is not None]
    if len(set(outputs)) < len(outputs):
        raise click.UsageError("the motifs, the table and the logos each need a file of their own")
    for path in outputs:
        prepare(path, [sequences, controls, regions, control_regions, given["prior"]])
    from genoml_fast.errors import warn
    from genoml_fast.io.table_writer import TABLE_FORMATS, write_table
    from genoml_fast.motifs import discovery
    from genoml_fast.motifs.formats import motif_format

    motif_format(output)
    _check_outputs(outputs, table, logos)
    with status_bar(output) as status:
        found = discovery.discover(
            sequences,
            controls,
            regions=given_regions(regions, clip),
            control_regions=given_regions(control_regions, clip),
            progress=lambda done, total: status(f"{done} of {total} motifs", done, total),
            **given,
        )
    found.write(output)
    shown = "n_motifs", "held_out", "evalue", "random_state"
    settings = {name: given[name] for name in shown}
    if table:
        write_table([found.columns()], table, TABLE_FORMATS[table_format(table, None)], settings, 1)
    best = min(found.candidates, key=lambda motif: motif.evalue or 0)
    about_best = f"the best is {best.consensus} with E = {best.evalue:.2g}"
    if not found:
        warn(f"no motif is significant; of {len(found.candidates)} tried, {about_best}")
    elif logos:
        from genoml_fast.plot import save_logos

        save_logos(found, logos)
    line = closing_line(len(found), _noun(len(found), "motif"), output, settings)
    return f"{line}; {about_best}" if line and found else line


def _check_outputs(outputs: list[str], table: str | None, logos: str | None) -> None:
    """Before the search, so that its result is not lost to a wrong name."""
    from genoml_fast.io.files import check_writable

    for path in outputs:
        check_writable(path)
    if table:
        table_format(table, None)
    if logos:
        from genoml_fast.plot import picture_format

        picture_format(logos)


@click.command()
@click.argument("alignments", nargs=-1, required=True)
@_prior_option
@click.option(
    "--weighting",
    type=click.Choice(["position", "none"]),
    default="position",
    show_default=True,
    help="position lets similar sequences share their weight.",
)
@click.option("--max-gaps", default=0.5, show_default=True, help="Largest share in a kept column.")
@click.option("--max-sequences", type=float, help="Scale the counts down to this many.")
@_alphabet_option
@output_options("meme", "jaspar")
@verbose_option
def profile(
    alignments: tuple[str, ...],
    prior: str | None,
    alphabet: str | None,
    output: str,
    format: str | None,
    **given: Any,
) -> str | None:
    """Make a profile of each of ALIGNMENTS (Stockholm, aligned FASTA, A2M or A3M)."""
    prepare(output, [*alignments, prior])
    from genoml_fast import motifs
    from genoml_fast.motifs.formats import motif_format

    mixture = None if prior is None else motifs.read_dirichlet(prior)
    profiles = [
        motifs.profile(alignment, mixture, **given)
        for path in alignments
        for alignment in motifs.read_alignments(path, alphabet=alphabet)
    ]
    motifs.write_motifs(profiles, output, format)
    settings = {"prior": prior or "generic", "weighting": given["weighting"]}
    line = closing_line(len(profiles), _noun(len(profiles), "profile"), output, settings)
    if line and any(own.alphabet == "protein" for own in profiles):
        # JASPAR's format has no place for the profile's own background.
        background = "motif" if motif_format(output, format) == "meme" else "fimo"
        line += f"; scan with --background {background}, or the uniform default gives false hits"
    return line


@click.command()
@click.argument("alignments", nargs=-1, required=True)
@click.option("-n", "--components", default=9, show_default=True)
@click.option("--max-iter", default=500, show_default=True)
@_alphabet_option
@_seed_option
@output_options("easel", "tsv")
@verbose_option
def fit_prior(
    alignments: tuple[str, ...],
    components: int,
    alphabet: str | None,
    output: str,
    format: str | None,
    **given: Any,
) -> str | None:
    """Fit a Dirichlet mixture to the columns of ALIGNMENTS."""
    prepare(output, list(alignments))
    from genoml_fast.io.files import check_writable
    from genoml_fast.motifs import DirichletMixture, read_alignments

    check_writable(output)
    read = [own for path in alignments for own in read_alignments(path, alphabet=alphabet)]
    DirichletMixture.fit(read, components, **given).write(output, format)
    return closing_line(
        components, _noun(components, "component"), output, {"alignments": len(read)}
    )


COMMANDS = (discover, profile, fit_prior)
