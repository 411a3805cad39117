"""The subcommands of the gene finder."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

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
    status_bar,
    table_format,
    threads_option,
    verbose_option,
)


@click.group()
def genes() -> None:
    """Train a gene finder, and predict protein-coding genes."""


@genes.command()
@click.argument("genome")
@click.argument("annotation")
@click.option("-o", "--output", required=True, metavar="MODEL")
@click.option(
    "--unlabelled", metavar="FASTA", help="Also learn from the genes predicted here; may be GENOME."
)
@flag("--mask-lowercase", "With --unlabelled: no CDS in soft-masked repeats.")
@click.option("--genetic-code", type=int, default=1, show_default=True, help="NCBI's number.")
@click.option("--utrs/--no-utrs", default=None, help="[default: if 30 genes have them]")
@click.option("--max-rounds", type=int, default=10, show_default=True, help="Of --unlabelled.")
@click.option(
    "--skipped", metavar="FILE", help="List the transcripts that could not be used, and why."
)
@click.option("--seed", "random_state", type=click.IntRange(0), default=0, show_default=True)
@threads_option
@verbose_option
def train(
    genome: str, annotation: str, output: str, skipped: str | None, **options: Any
) -> str | None:
    """Learn from the genes of a GFF3 or GTF ANNOTATION on a FASTA or 2bit GENOME."""
    for path in filter(None, (output, skipped)):
        prepare(path, [genome, annotation, options["unlabelled"]])
    if skipped and Path(skipped).resolve() == Path(output).resolve():
        raise click.UsageError("the model and the skipped transcripts need a file each")
    from genoml_fast.genes import training
    from genoml_fast.io.files import check_writable
    from genoml_fast.io.table_writer import write_tsv

    for path in filter(None, (output, skipped)):
        check_writable(path)
    with status_bar() as status:
        status("training", None, None)
        model = training.train(
            genome,
            annotation,
            on_round=lambda number, count: status(f"round {number}: {count} genes", None, None),
            **options,
        )
    model.save(output)
    if skipped:
        write_tsv(model.skipped_columns(), skipped)
    if is_verbose():
        for name, reason in model.faults:
            click.echo(f"genoml-fast: skipped {name!r}: {reason}", err=True)
    settings: dict[str, Any] = {
        "skipped": len(model.faults),
        "UTRs": "yes" if model.has_utrs else "no",
    }
    if model.rounds:
        settings |= {"predicted genes": model.rounds[-1], "rounds": len(model.rounds)}
    return closing_line(model.n_genes, "known genes", output, settings)


@genes.command()
@click.argument("model")
@click.argument("genome", metavar="SEQUENCES")
@click.option("-o", "--output", default="-", metavar="GFF3", help="[default: stdout]")
@click.option("--proteins", metavar="FASTA", help="Also write the proteins.")
@click.option("--prefix", default="g", show_default=True, help="Of the genes' names.")
@flag("--complete", "No genes that the end of a sequence cuts short.")
@flag("--mask-lowercase", "No CDS in soft-masked repeats.")
@region_options
@threads_option
@verbose_option
def predict(
    model: str,
    genome: str,
    output: str,
    proteins: str | None,
    complete: bool,
    regions: str | None,
    clip: bool,
    **options: Any,
) -> str | None:
    """Predict the genes on both strands of SEQUENCES, as GFF3."""
    for path in filter(None, (output, proteins)):
        prepare(path, [model, genome, regions])
    if proteins and Path(proteins).resolve() == Path(output).resolve():
        raise click.UsageError("the genes and the proteins need a file each")
    from genoml_fast.genes.model import GeneModel
    from genoml_fast.genes.writing import gff_record, protein_record
    from genoml_fast.io.files import open_output
    from genoml_fast.io.gff import HEADER, escape_seqid
    from genoml_fast.model_files import reading_model

    with reading_model(model, "genes", "a model from genes train") as saved:
        finder = GeneModel.from_saved(saved)
    count = 0
    with ExitStack() as stack:
        gff = stack.enter_context(open_output(output))
        fasta = stack.enter_context(open_output(proteins)) if proteins else None
        options |= {"partial": not complete, "progress": stack.enter_context(progress_bar(output))}
        gff.write(HEADER.encode())
        for chrom, length, found in finder.by_sequence(
            genome, given_regions(regions, clip), **options
        ):
            if length and found:
                gff.write(f"##sequence-region {escape_seqid(chrom)} 1 {length}\n".encode())
            gff.writelines(gff_record([gene]) for gene in found)
            if fasta:
                fasta.writelines(map(protein_record, found))
            count += len(found)
    return closing_line(count, "genes", output, {"genetic code": finder.genetic_code})


@genes.command()
@click.argument("predicted")
@click.argument("reference")
@click.option("--regions", metavar="BED", help="Count only here, where REFERENCE is complete.")
@output_options(*TABLES)
@verbose_option
def evaluate(
    predicted: str, reference: str, regions: str | None, output: str, format: str | None
) -> str | None:
    """Compare PREDICTED genes with a REFERENCE, both GFF3 or GTF, by base, exon and gene."""
    prepare(output, [predicted, reference, regions])
    from genoml_fast.genes.accuracy import accuracy_rows
    from genoml_fast.genes.reading import read_genes
    from genoml_fast.io.columns import columns_of
    from genoml_fast.io.table_writer import TABLE_FORMATS, write_table

    layout = TABLE_FORMATS[table_format(output, format)]
    rows = accuracy_rows(read_genes(predicted), read_genes(reference), regions)
    return closing_line(write_table([columns_of(rows)], output, layout, {}, 1), "rows", output, {})
