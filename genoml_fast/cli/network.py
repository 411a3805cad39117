"""The subcommand that infers a network."""

from __future__ import annotations

from typing import Any

import click

from genoml_fast.cli.common import (
    TABLES,
    closing_line,
    flag,
    output_options,
    prepare,
    status_bar,
    threads_option,
    verbose_option,
)
from genoml_fast.cli.expression import announced_transform, samples_in_option, transform_option

EDGES_PER_GENE = 5


@click.command()
@click.argument("matrix")
@click.option(
    "-m",
    "--method",
    type=click.Choice(
        ["forest", "correlation", "partial", "glasso", "bayesian"], case_sensitive=False
    ),
    default="forest",
    show_default=True,
)
@flag("--directed", "From regulator to target; for forest and bayesian.")
@click.option(
    "--top", type=click.IntRange(1), metavar="N", help="Edges to write.  [default: 5 for each gene]"
)
@click.option("--least", type=float, metavar="SCORE", help="Write all edges from this score up.")
@click.option("--genes", metavar="FILE", help="Only the genes of this list or GMT file.")
@click.option(
    "--most-variable", type=click.IntRange(2), metavar="N", help="Only these, and any regulators."
)
@click.option("--regulators", metavar="FILE", help="For forest: only these genes explain others.")
@click.option("--trees", "n_trees", type=int, help="For forest.  [default: 300]")
@click.option("--alpha", type=float, help="For glasso.  [default: by cross-validation]")
@click.option("--bootstraps", "n_bootstraps", type=int, help="For bayesian.  [default: 200]")
@click.option(
    "--feature",
    type=click.Choice(["edge", "markov", "order"]),
    help="For bayesian.  [default: edge]",
)
@click.option(
    "--model",
    type=click.Choice(["gaussian", "discrete"]),
    help="For bayesian.  [default: gaussian]",
)
@click.option("--plot", metavar="FILE", help="Draw the best 100 edges, as PNG, SVG or PDF.")
@transform_option
@samples_in_option
@click.option("--seed", "random_state", type=click.IntRange(0), default=0, show_default=True)
@output_options(*TABLES, "graphml")
@threads_option
@verbose_option
def network(
    matrix: str,
    output: str,
    format: str | None,
    top: int | None,
    least: float | None,
    plot: str | None,
    samples_in: str | None,
    transform: str,
    genes: str | None,
    most_variable: int | None,
    **options: Any,
) -> str | None:
    """Infer which genes of an expression MATRIX are linked. The best edges come first."""
    prepare(output, [matrix, genes, options["regulators"]])
    from genoml_fast.expression.gene_lists import read_listed_genes
    from genoml_fast.io.files import check_writable
    from genoml_fast.io.table_writer import choose_format
    from genoml_fast.networks.edges import NETWORK_FORMATS, Edges
    from genoml_fast.networks.inference import infer_network

    format = choose_format(output, format, NETWORK_FORMATS)
    if plot:
        from genoml_fast.plot import picture_format, save_network

        picture_format(plot)
    for path in filter(None, (output, plot)):
        check_writable(path)
    options["regulators"] = options["regulators"] and read_listed_genes(options["regulators"])
    data = _read(matrix, samples_in, transform, genes, most_variable, options["regulators"] or [])
    given = {name: value for name, value in options.items() if value is not None}
    with status_bar(output) as status:
        scores = infer_network(data, progress=lambda done, total: status("", done, total), **given)
    top = top or (EDGES_PER_GENE * len(data.genes) if least is None else None)
    edges = Edges.of(scores, data, top, least or 0, options["directed"])
    edges.write(output, format)
    if plot:
        save_network(scores, data, plot, top=min(top or 100, 100), least=least or 0)
    settings = {
        "method": options["method"],
        "genes": str(len(data.genes)),
        "samples": str(len(data)),
    }
    return closing_line(len(edges.scores), "edges", output, settings)


def _read(
    matrix: str,
    samples_in: str | None,
    transform: str,
    genes: str | None,
    most: int | None,
    kept: list[str],
) -> Any:
    from genoml_fast.expression.gene_lists import read_listed_genes
    from genoml_fast.expression.reading import read_expression

    listed = read_listed_genes(genes) if genes else []
    data = read_expression(matrix, samples_in=samples_in, expected_genes=listed)
    data = data.transformed(announced_transform(data, transform))
    data = (data.take_genes(listed) if listed else data).averaged()
    if most:
        from genoml_fast.expression.selectors import GeneFilter

        is_variable = GeneFilter(most_variable=most).fit(data).get_support()
        data = data.take_genes(is_variable | [gene in kept for gene in data.genes])
    return data
