"""`genoml-fast svm train`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import click

from genoml_fast.cli.common import (
    closing_line,
    flag,
    prepare,
    progress_bar,
    table_format,
    threads_option,
    together,
    verbose_option,
)

if TYPE_CHECKING:
    from genoml_fast.kernels.base import Kernel
    from genoml_fast.svm.training_sets import TrainingSet

_KERNELS = {
    "gkm": "GappedKmer",
    "spectrum": "Spectrum",
    "mismatch": "Mismatch",
    "wd": "WeightedDegree",
    "alignment": "LocalAlignment",
}


def _numbers(_: click.Context, __: click.Parameter, text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"expected numbers such as 0.1,1,10, not {text!r}") from None


# Each is a parameter of the kernel's class, which also has the default.
_kernel_options = together(
    click.option("--kernel", type=click.Choice(list(_KERNELS)), default="gkm", show_default=True),
    click.option(
        "--type", "kernel_type", type=int, help="gkm: LS-GKM's kernel type, 0 to 6.  [default: 2]"
    ),
    click.option("-l", "l", type=int, help="gkm: word length.  [default: 11]"),
    click.option(
        "-k",
        type=int,
        help="gkm: informative letters; spectrum, mismatch: word length.  [default: 7; 6, 5]",
    ),
    click.option("-d", type=int, help="gkm: most mismatches.  [default: 3]"),
    click.option("-g", "--gamma", type=float, help="gkm types 3, 5 and 6.  [default: 1]"),
    click.option("-M", "M", type=int, help="gkm types 4, 5: centre weight.  [default: 50]"),
    click.option("-H", "H", type=float, help="gkm types 4, 5: its half-life.  [default: 50]"),
    click.option(
        "--compatible", is_flag=True, default=None, help="gkm: read N as A and cut at 2,047 bases."
    ),
    click.option("--mismatches", "m", type=int, help="mismatch: how many.  [default: 1]"),
    click.option("--degree", type=int, help="wd: longest word.  [default: 20]"),
    click.option("--shift", type=int, help="wd: largest shift.  [default: 0]"),
    click.option(
        "--alphabet",
        type=click.Choice(["dna", "rna", "protein"], case_sensitive=False),
        help="[default: dna; protein for alignment]",
    ),
    click.option(
        "--both-strands/--one-strand", default=None, help="[default: both for gkm on DNA, else one]"
    ),
)
_example_options = together(
    click.option("--genome", metavar="FILE", help="FASTA or 2bit, for BED and to draw negatives."),
    flag("--clip", "Cut regions that do not fit the genome, instead of failing."),
    flag("--shuffle", "Take dinucleotide shuffles of the positives as negatives."),
    click.option(
        "--ratio",
        type=click.IntRange(1, 1000),
        default=1,
        show_default=True,
        help="Negatives to make for each positive.",
    ),
    click.option(
        "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="For negatives and folds."
    ),
)
_validation_options = together(
    click.option("--cv", type=click.IntRange(2), metavar="N", help="Cross-validate in N folds."),
    flag("--by-chromosome", "Keep each chromosome in one fold."),
    click.option("--folds", metavar="FILE", help="Or: rows of a name or chromosome, and its fold."),
    click.option(
        "--report", default="-", metavar="FILE", help="For AUROC and AUPRC.  [default: stdout]"
    ),
)


@click.command()
@click.argument("pos")
@click.argument("neg", required=False)
@click.option("-o", "--output", metavar="MODEL", help="Needed unless you only cross-validate.")
@flag("--lsgkm", "Write the model in LS-GKM's format.")
@_example_options
@_kernel_options
@click.option(
    "-C",
    "-c",
    "costs",
    default="1",
    metavar="C[,C...]",
    callback=_numbers,
    show_default=True,
    help="The cost of errors. Of several, the one with the best mean AUROC is trained.",
)
@click.option("-w", "--weight", default=1.0, show_default=True, help="Multiplies the positives' C.")
@click.option("--tol", default=1e-3, show_default=True, help="The solver's tolerance.")
@click.option("--memory", type=float, metavar="MB", help="For kernel values.  [default: a quarter]")
@_validation_options
@threads_option
@verbose_option
def train(
    pos: str,
    neg: str | None,
    output: str | None,
    lsgkm: bool,
    genome: str | None,
    clip: bool,
    shuffle: bool,
    ratio: int,
    seed: int,
    costs: list[float],
    weight: float,
    tol: float,
    memory: float | None,
    cv: int | None,
    by_chromosome: bool,
    folds: str | None,
    report: str,
    n_jobs: int | None,
    **kernel_options: Any,
) -> str | None:
    """Train a classifier of POS against NEG, each FASTA or, with --genome, BED.

    Without NEG, negatives are drawn from the genome to match in length, GC and repeats.
    """
    validates = bool(cv or by_chromosome or folds or len(costs) > 1 or report != "-")
    if output is None and not validates:
        raise click.UsageError("Missing option '-o' / '--output'.")
    if cv and folds:
        raise click.UsageError("--cv makes folds and --folds gives them; use one")
    if validates and output is not None and os.path.realpath(output) == os.path.realpath(report):
        raise click.UsageError("the model and the report need different files")
    for path in filter(None, (output, report)):
        prepare(path, [pos, neg, genome, folds])
    import numpy as np

    from genoml_fast import _native
    from genoml_fast.errors import check_number
    from genoml_fast.io.files import check_writable
    from genoml_fast.kernels.inputs import Checker
    from genoml_fast.model_files import write_model
    from genoml_fast.svm import lsgkm as lsgkm_files
    from genoml_fast.svm.examples import SequenceExamples
    from genoml_fast.svm.solvers import SolverSettings
    from genoml_fast.svm.training import train_classifier
    from genoml_fast.svm.training_sets import read_training_set

    kernel, report_format = _kernel(kernel_options), table_format(report, None)
    for name, value in (*(("C", cost) for cost in costs), ("the weight", weight)):
        check_number(name, value, 0, above=True)
    settings = SolverSettings(tol, cache_size=memory, n_jobs=n_jobs)
    if lsgkm:
        lsgkm_files.check_writable(kernel)
    for path in filter(None, (output, report)):
        check_writable(path)

    with progress_bar("") as _:
        needs = kernel.needs()
        given = read_training_set(
            pos,
            neg,
            genome,
            alphabet=needs.alphabet,
            shuffled=shuffle,
            ratio=ratio,
            seed=seed,
            clip=clip,
        )
        with Checker(needs, settings.threads) as checker:
            letters = [own for part in given for own in checker.text_of(part).letters()]
        labels, classes = given.labels(), np.array([-1, 1])
        parameters = {"C": costs[0], "tol": tol}
        stated: dict[str, Any] = {"positives": len(given[0]), "negatives": len(given[1])}
        if validates:
            choice = given.folds(folds) if folds else cv
            parameters["C"], stated["AUROC"] = _validate(
                kernel,
                letters,
                given,
                costs,
                weight,
                settings,
                choice,
                by_chromosome,
                seed,
                report,
                report_format,
            )
        stated["C"] = parameters["C"]
        if output is None:
            return closing_line(len(costs), "values of C tested", report, stated)

        examples = SequenceExamples(kernel, _native.Text(letters))
        own_costs = parameters["C"] * np.where(labels == 1, weight, 1)
        machine = train_classifier(examples, labels, classes, own_costs, settings)
    machine.parameters = {**parameters, "class_weight": None if weight == 1 else [[1, weight]]}
    if lsgkm:
        lsgkm_files.write_machine(machine, output)
    else:
        write_model(machine.to_saved(), output)
    return closing_line(len(machine.support), "support vectors", output, stated)


def _kernel(options: dict[str, Any]) -> Kernel:
    from genoml_fast import kernels

    name = options.pop("kernel")
    kind = getattr(kernels, _KERNELS[name])
    given = {key: value for key, value in options.items() if value is not None}
    of_other_types = {"gamma"} if given.get("kernel_type") not in (3, 5, 6) else set()
    of_other_types |= {"M", "H"} if given.get("kernel_type") not in (4, 5) else set()
    for option in train.params:
        if option.name in given and option.name not in kind().get_params():
            raise click.UsageError(f"{option.opts[-1]} does not apply to --kernel {name}")
        if option.name in given and option.name in of_other_types:
            raise click.UsageError(f"{option.opts[-1]} does not apply to this --type")
    if given.get("alphabet", "dna") != "dna":
        given.setdefault("both_strands", False)
    kernel: Kernel = kind(**given)
    return kernel


def _validate(
    kernel: Kernel,
    letters: list[bytes],
    given: TrainingSet,
    costs: list[float],
    weight: float,
    settings: Any,
    folds: list[str] | int | None,
    by_chromosome: bool,
    seed: int,
    report: str,
    format: str,
) -> tuple[float, float]:
    """Writes the report, and returns the best C with its mean AUROC."""
    from genoml_fast.io.table_writer import TABLE_FORMATS, write_table
    from genoml_fast.svm.estimators import SVC
    from genoml_fast.svm.validation import validation_columns

    model = SVC(
        kernel,
        class_weight={1: weight},
        tol=settings.tol,
        cache_size=settings.cache_size,
        random_state=seed,
        n_jobs=settings.n_jobs,
    )
    groups = given.chromosomes() if by_chromosome else None
    folds = folds or (5 if groups is None else min(5, max(2, len(set(groups)))))
    columns = validation_columns(model, letters, given.labels(), costs, folds, groups)
    write_table([columns], report, TABLE_FORMATS[format], {}, 1)
    means = {
        cost: columns["auroc"].values[columns["C"].values == cost].mean() for cost in sorted(costs)
    }
    best = max(means, key=means.__getitem__)
    return best, round(float(means[best]), 4)
