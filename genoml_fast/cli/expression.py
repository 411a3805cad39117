"""The subcommands for expression matrices."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from genoml_fast.cli.common import (
    TABLES,
    closing_line,
    flag,
    output_options,
    prepare,
    status_bar,
    table_format,
    threads_option,
    together,
    verbose_option,
)
from genoml_fast.errors import warn

if TYPE_CHECKING:
    from genoml_fast.expression.dataset import Expression
    from genoml_fast.io.columns import Columns


def _conditions(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> list[list[str]]:
    if bad := [text for text in texts if "=" not in text]:
        raise click.BadParameter(f"expected COLUMN=VALUE,VALUE, not {bad[0]!r}")
    return [text.split("=", 1) for text in texts]


def _counts(_: click.Context, __: click.Parameter, text: str) -> list[int]:
    if not re.fullmatch(r" *[0-9]{1,7}( *, *[0-9]{1,7})* *", text):
        raise click.BadParameter(f"expected 50, or several as in 10,50,100, not {text!r}")
    return list(map(int, text.split(",")))


def _folds(_: click.Context, __: click.Parameter, text: str | None) -> int | str | None:
    if text is not None and not re.fullmatch("[0-9]{1,7}|loo|bootstrap", text := text.lower()):
        raise click.BadParameter(f"expected a number, loo or bootstrap, not {text!r}")
    return int(text) if text and text.isdecimal() else text


samples_in_option = click.option(
    "--samples-in",
    type=click.Choice(["rows", "columns"], case_sensitive=False),
    help="Where MATRIX has its samples.  [default: worked out from the names]",
)
transform_option = click.option(
    "--transform",
    type=click.Choice(["auto", "none", "log", "cpm"], case_sensitive=False),
    default="auto",
    help="log2 of values or of counts per million.  [default: as the values suggest]",
)
_where_option = click.option(
    "--where",
    multiple=True,
    callback=_conditions,
    metavar="COLUMN=A,B",
    help="Only samples with one of these values, in which * is a wildcard; repeatable.",
)
_study_options = together(
    click.argument("matrix"),
    click.argument("rest", nargs=-1, metavar="[SAMPLES] COLUMN"),
    _where_option,
    click.option(
        "--merge",
        multiple=True,
        callback=_conditions,
        metavar="NEW=A,B",
        help="Join these classes of COLUMN, as in 'B=B*'; repeatable.",
    ),
    click.option("--genes", metavar="FILE", help="Only the genes of this list or GMT file."),
    transform_option,
    click.option(
        "--min-level",
        type=float,
        help="Only genes above this, after the transform, in a quarter of the samples.",
    ),
    samples_in_option,
    flag("--drop-unmatched", "Leave out samples that only one file has, instead of failing."),
    verbose_option,
)


@click.group()
def expression() -> None:
    """Test genes, and classify samples, from an expression matrix.

    MATRIX is CSV, TSV, GCT, a GEO series matrix, h5ad or Parquet. SAMPLES is a table with a row for
    each sample, joined by name; leave it out if MATRIX itself has the COLUMN.
    """


def _read_study(output: str, options: dict[str, Any]) -> tuple[Expression, str, list[str] | None]:
    """The samples that were asked for, the column's name, and any list of genes."""
    matrix, rest, listed = (options.pop(name) for name in ("matrix", "rest", "genes"))
    if len(rest) not in (1, 2) or (len(rest) == 1 and Path(rest[0]).is_file()):
        raise click.UsageError(
            "expected MATRIX, the sample table SAMPLES, and the name of its COLUMN"
        )
    prepare(output, [matrix, *rest[:-1], listed])
    from genoml_fast.expression.gene_lists import read_listed_genes
    from genoml_fast.expression.reading import read_expression

    genes = read_listed_genes(listed) if listed else None
    reading = {name: options.pop(name) for name in ("samples_in", "drop_unmatched")}
    data = _chosen(read_expression(matrix, *rest[:-1], **reading), options.pop("where"))
    if merges := options.pop("merge"):
        data = data.merged(rest[-1], {new: _values(data, rest[-1], old) for new, old in merges})
    return data, rest[-1], genes


def announced_transform(data: Expression, transform: str) -> str:
    """A command in a pipe prints no settings, but this choice must not pass unseen."""
    from genoml_fast.expression.scales import TRANSFORMS, usual_transform

    if transform == "auto" and (transform := usual_transform(data.X)) != "none":
        warn(f"the values are not logarithms, so {TRANSFORMS[transform]} is used; see --transform")
    return transform


def _chosen(data: Expression, conditions: list[list[str]]) -> Expression:
    for column, text in conditions:
        data = data.where(column, _values(data, column, text))
    return data


def _values(data: Expression, column: str, text: str) -> list[str]:
    """A value may itself have a comma."""
    return (
        [text]
        if "," not in text or text in data.with_known([column]).cells(column)
        else text.split(",")
    )


def _write(columns: Columns, output: str, format: str, settings: dict[str, Any]) -> int:
    from genoml_fast.io.table_writer import TABLE_FORMATS, write_table

    return write_table([columns], output, TABLE_FORMATS[format], settings, 1)


@expression.command()
@_study_options
@click.option(
    "--reference", metavar="CLASS", help="Subtracted in log_fc.  [default: the first by name]"
)
@flag("--slope", "COLUMN is a quantity, not classes.")
@click.option(
    "--covariate",
    "covariates",
    multiple=True,
    metavar="COLUMN",
    help="Adjust for a quantity; repeatable.",
)
@click.option(
    "--factor",
    "factors",
    multiple=True,
    metavar="COLUMN",
    help="Adjust for a batch, patient or other category; repeatable.",
)
@output_options(*TABLES)
def test(
    output: str, format: str | None, transform: str, min_level: float | None, **options: Any
) -> str | None:
    """Test each gene for a difference by COLUMN, with limma's moderated t. The best come first."""
    data, column, genes = _read_study(output, options)
    from genoml_fast.expression.differential import design_for, differential_columns
    from genoml_fast.expression.scales import TRANSFORMS, is_expressed
    from genoml_fast.io.columns import take_rows

    format = table_format(output, format)
    transform = announced_transform(data, transform)
    data, design = design_for(data.transformed(transform), column, **options)
    data = data.take_genes(genes) if genes else data
    if min_level is not None:
        data = data.take_genes(is_expressed(data.X, min_level))
    columns = differential_columns(data, design)
    settings = {"samples": len(data), "on": TRANSFORMS[transform], "testing": design.meaning}
    rows = _write(
        take_rows(columns, columns["pvalue"].values.argsort(kind="stable")),
        output,
        format,
        settings,
    )
    return closing_line(rows, "genes", output, settings)


@expression.command()
@_study_options
@click.option("-o", "--output", required=True, metavar="FOLDER")
@click.option(
    "-m",
    "--method",
    type=click.Choice(["logistic", "svm", "centroids", "knn"], case_sensitive=False),
    multiple=True,
    default=["logistic"],
    help="If repeated, inner folds choose.  [default: logistic]",
)
@click.option(
    "--n-genes",
    default="5,10,20,50,100,200",
    callback=_counts,
    show_default=True,
    metavar="N,N",
    help="Sizes of signature to try.",
)
@click.option(
    "--cv", callback=_folds, metavar="N|loo|bootstrap", help="The outer folds.  [default: 10]"
)
@click.option(
    "--most-variable", type=click.IntRange(1), metavar="N", help="Only these genes of each fold."
)
@click.option("--repeats", type=click.IntRange(1), help="Of the folds, or bootstrap draws.")
@click.option(
    "--groups", metavar="COLUMN", help="Samples that share it, such as a patient, stay in one fold."
)
@click.option("--positive", metavar="CLASS", help="[default: not the control, or the rarer]")
@click.option(
    "--permutations",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="Rerun on shuffled labels, for p-values.",
)
@click.option(
    "--seed", "random_state", type=click.IntRange(0), default=0, help="For the folds.  [default: 0]"
)
@threads_option
def classify(
    output: str, min_level: float | None, most_variable: int | None, **options: Any
) -> str | None:
    """Learn to predict COLUMN, with genes and settings chosen inside the folds that test it.

    FOLDER gets model.npz, genes.tsv, metrics.tsv, predictions.tsv and report.html.
    """
    data, column, genes = _read_study(output, options)
    if Path(output).is_file() or output == "-":
        raise click.UsageError(f"{output}: the output must be a folder")
    from genoml_fast.expression import classification
    from genoml_fast.expression.scales import TRANSFORMS
    from genoml_fast.expression.selectors import GeneFilter

    classification.results_in(output)
    if min_level is not None or most_variable:
        options["gene_filter"] = GeneFilter(level=min_level, most_variable=most_variable)
    with status_bar() as status:
        result = classification.classify(
            data,
            column,
            genes=genes,
            progress=lambda done, total: status("folds", done, total),
            **options,
        )
    result.write(output)
    model, rows = result.signature, result.comparison.metric_rows()
    found = {row["metric"]: "{value:.3f} [{low:.3f}, {high:.3f}]".format_map(row) for row in rows}
    settings = {f"held-out {name}": found[name] for name in ("accuracy", "auroc")}
    settings |= {"samples": str(len(result.data)), "on": TRANSFORMS[model.transform]}
    return closing_line(len(model.genes), f"genes, by {model.method},", output, settings)


@expression.command()
@click.argument("model")
@click.argument("matrix")
@click.argument("samples", required=False)
@_where_option
@click.option("--truth", metavar="COLUMN", help="Add the known classes, and count the right calls.")
@samples_in_option
@output_options(*TABLES)
@verbose_option
def predict(
    model: str,
    matrix: str,
    samples: str | None,
    where: list[list[str]],
    truth: str | None,
    samples_in: str | None,
    output: str,
    format: str | None,
) -> str | None:
    """Classify the samples of MATRIX with the MODEL, or the folder, that classify wrote."""
    model = str(Path(model, "model.npz")) if Path(model).is_dir() else model
    prepare(output, [model, matrix, samples])
    from genoml_fast.expression.reading import read_expression
    from genoml_fast.expression.signature import Signature
    from genoml_fast.io.columns import text_column
    from genoml_fast.model_files import reading_model

    format = table_format(output, format)
    with reading_model(model, "signature", "a model from expression classify") as saved:
        signature = Signature.from_saved(saved)
    settings = {"genes": len(signature.genes), "method": signature.method}
    data = read_expression(matrix, samples, samples_in=samples_in, expected_genes=signature.genes)
    columns = signature.prediction_columns(data := _chosen(data, where))
    if truth:
        known, called = data.cells(truth), columns["predicted"].values
        right = sum(own == signature.classes[at] for own, at in zip(known, called, strict=True))
        columns["truth"], settings["right"] = (
            text_column(known),
            f"{right} of {sum(map(bool, known))}",
        )
    rows = _write(columns, output, format, settings)
    return closing_line(rows, "samples", output, settings)


@expression.command()
@click.argument("matrix")
@click.option("-k", "--neighbors", type=click.IntRange(1), default=10, show_default=True)
@click.option(
    "--by",
    type=click.Choice(["genes", "samples"]),
    default="genes",
    show_default=True,
    help="What the neighbours are.",
)
@click.option(
    "--weights", type=click.Choice(["uniform", "distance"]), default="uniform", show_default=True
)
@samples_in_option
@output_options(*TABLES)
@threads_option
@verbose_option
def impute(
    matrix: str,
    neighbors: int,
    samples_in: str | None,
    output: str,
    format: str | None,
    **options: Any,
) -> str | None:
    """Fill the gaps of MATRIX from the nearest genes, exactly. Other values stay as they are."""
    prepare(output, [matrix])
    import numpy as np

    from genoml_fast.expression.reading import read_expression

    format, data = table_format(output, format), read_expression(matrix, samples_in=samples_in)
    filled = data.imputed(neighbors, **options)
    filled.write(output, format)
    count = int(np.isnan(data.X).sum() - np.isnan(filled.X).sum())
    settings = {
        "samples": len(data),
        "genes": len(data.genes),
        "neighbours": f"{neighbors} {options['by']}",
    }
    return closing_line(count, "gaps filled", output, settings)
