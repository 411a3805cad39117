"""`genoml-fast svm train`."""

from __future__ import annotations

import os
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import click

from genoml_fast.cli.common import (
    closing_line,
    flag,
    prepare,
    progress_bar,
    table_format,
    together,
    verbose_option,
)

if TYPE_CHECKING:
    from genoml_fast.kernels.base import Kernel
    from genoml_fast.svm.solvers import SolverSettings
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


def _refuse_ambiguous(_: click.Context, __: click.Parameter, value: str | None) -> None:
    if value is not None:
        raise click.UsageError(
            "-t is the kernel in LS-GKM and threads here; use --type or --threads"
        )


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
        "--both-strands/--one-strand",
        " /-R",
        default=None,
        help="[default: both for gkm on DNA, else one]",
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
    click.option("--save-negatives", metavar="FASTA", help="Also write the negatives."),
)
_validation_options = together(
    click.option(
        "-x", "--cv", type=click.IntRange(2), metavar="N", help="Cross-validate in N folds."
    ),
    flag("--by-chromosome", "Keep each chromosome in one fold."),
    click.option("--folds", metavar="FILE", help="Or: rows of a name or chromosome, and its fold."),
    click.option(
        "--report", default="-", metavar="FILE", help="For AUROC and AUPRC.  [default: stdout]"
    ),
)
_solver_options = together(
    click.option(
        "-C",
        "-c",
        "costs",
        default="1",
        metavar="C[,C...]",
        callback=_numbers,
        show_default=True,
        help="The cost of errors. Of several, the one with the best mean AUROC is trained.",
    ),
    click.option(
        "-w", "--weight", default=1.0, show_default=True, help="Multiplies the positives' C."
    ),
    click.option("-e", "--tol", default=1e-3, show_default=True, help="The solver's tolerance."),
    click.option(
        "--memory", type=float, metavar="MB", help="For kernel values.  [default: a quarter]"
    ),
    click.option(
        "-T", "--threads", type=click.IntRange(1), metavar="N", help="[default: the usable cores]"
    ),
    click.option("-t", hidden=True, expose_value=False, callback=_refuse_ambiguous),
)


@dataclass(frozen=True)
class _Job:
    """The arguments, but for the kernel's."""

    pos: str
    neg: str | None
    output: str | None
    lsgkm: bool
    genome: str | None
    clip: bool
    shuffle: bool
    ratio: int
    seed: int
    save_negatives: str | None
    costs: list[float]
    weight: float
    tol: float
    memory: float | None
    threads: int | None
    cv: int | None
    by_chromosome: bool
    folds: str | None
    report: str

    @property
    def validates(self) -> bool:
        asks_for_folds = self.cv or self.by_chromosome or self.folds
        return bool(asks_for_folds or len(self.costs) > 1 or self.report != "-")

    def outputs(self) -> list[str]:
        return list(
            filter(
                None, [self.output, self.report if self.validates else None, self.save_negatives]
            )
        )


@click.command()
@click.argument("pos")
@click.argument("neg", required=False)
@click.option("-o", "--output", metavar="MODEL", help="Needed unless you only cross-validate.")
@flag("--lsgkm", "Write the model in LS-GKM's format.")
@_example_options
@_kernel_options
@_solver_options
@_validation_options
@verbose_option
def train(**given: Any) -> str | None:
    """Train a classifier of POS against NEG, each FASTA or, with --genome, BED.

    Without NEG, negatives are drawn from the genome to match in length, GC and repeats.
    """
    job = _Job(**{field.name: given.pop(field.name) for field in fields(_Job)})
    _check(job)
    from genoml_fast.kernels.inputs import Checker
    from genoml_fast.svm import lsgkm
    from genoml_fast.svm.solvers import SolverSettings
    from genoml_fast.svm.training_sets import read_training_set

    kernel = _kernel(given)
    settings = SolverSettings(job.tol, cache_size=job.memory, n_jobs=job.threads)
    if job.lsgkm:
        lsgkm.check_kernel(kernel)
    with progress_bar(""):
        examples = read_training_set(
            job.pos,
            job.neg,
            job.genome,
            alphabet=kernel.needs().alphabet,
            shuffled=job.shuffle,
            ratio=job.ratio,
            seed=job.seed,
            clip=job.clip,
        )
        with Checker(kernel.needs(), settings.threads) as checker:
            letters = [own for part in examples for own in checker.text_of(part).letters()]
        if job.lsgkm:
            lsgkm.checked_letters(letters)
        if job.save_negatives:
            examples.write_negatives(job.save_negatives)

        stated: dict[str, Any] = {"kernel": _name(kernel), "positives": len(examples[0])}
        stated["negatives"] = len(examples[1])
        if job.neg is None and not job.shuffle and all(map(bytes.isupper, letters)):
            stated["repeats"] = "not matched (no lower case)"
        means = _validate(job, kernel, letters, examples) if job.validates else {}
        stated |= {f"AUROC at C = {cost:g}": round(mean, 4) for cost, mean in means.items()}
        if job.output is None:
            return closing_line(len(means), "values of C tested", job.report, stated)
        stated["C"] = max(means, key=means.__getitem__, default=job.costs[0])
        count = _train(job, kernel, letters, examples, stated["C"], settings)
    return closing_line(count, "support vectors", job.output, stated)


def _check(job: _Job) -> None:
    """Whatever can be found wrong before the work."""
    if job.output is None and not job.validates:
        raise click.UsageError("Missing option '-o' / '--output'.")
    if job.cv and job.folds:
        raise click.UsageError("--cv makes folds and --folds gives them; use one")
    if len(set(map(os.path.realpath, job.outputs()))) < len(job.outputs()):
        raise click.UsageError("each output needs a file of its own")
    for path in job.outputs():
        prepare(path, [job.pos, job.neg, job.genome, job.folds])
    from genoml_fast.errors import check_number
    from genoml_fast.io.files import check_writable

    table_format(job.report, None)
    for name, value in (*(("C", cost) for cost in job.costs), ("the weight", job.weight)):
        check_number(name, value, 0, above=True)
    for path in job.outputs():
        check_writable(path)


def _kernel(options: dict[str, Any]) -> Kernel:
    from genoml_fast import kernels
    from genoml_fast.kernels.words import CENTRED_TYPES, RBF_TYPES

    name = options.pop("kernel")
    kind = getattr(kernels, _KERNELS[name])
    given = {key: value for key, value in options.items() if value is not None}
    of_other_types = {"gamma"} if given.get("kernel_type") not in RBF_TYPES else set()
    of_other_types |= {"M", "H"} if given.get("kernel_type") not in CENTRED_TYPES else set()
    for option in train.params:
        if option.name in given and option.name not in kind().get_params():
            raise click.UsageError(f"{option.opts[-1]} does not apply to --kernel {name}")
        if option.name in given and option.name in of_other_types:
            raise click.UsageError(f"{option.opts[-1]} does not apply to this --type")
    if given.get("alphabet", "dna") != "dna":
        given.setdefault("both_strands", False)
    kernel: Kernel = kind(**given)
    return kernel


def _name(kernel: Kernel) -> str:
    """With the parameters that are not its defaults."""
    defaults = type(kernel)().get_params()
    own = (f"{key}={value}" for key, value in kernel.get_params().items() if value != defaults[key])
    return f"{type(kernel).__name__}({', '.join(own)})"


def _validate(
    job: _Job, kernel: Kernel, letters: list[bytes], examples: TrainingSet
) -> dict[float, float]:
    """Writes the report, and returns each C's mean AUROC."""
    from genoml_fast.io.table_writer import TABLE_FORMATS, write_table
    from genoml_fast.svm.estimators import SVC
    from genoml_fast.svm.validation import validation_columns

    model = SVC(kernel, class_weight={1: job.weight}, tol=job.tol, cache_size=job.memory)
    model.set_params(random_state=job.seed, n_jobs=job.threads)
    groups = examples.chromosomes() if job.by_chromosome else None
    folds = (
        examples.folds(job.folds) if job.folds else job.cv or min(5, len(set(groups or range(5))))
    )
    columns = validation_columns(model, letters, examples.labels(), job.costs, folds, groups)
    write_table([columns], job.report, TABLE_FORMATS[table_format(job.report, None)], {}, 1)
    costs, auroc = columns["C"].values, columns["auroc"].values
    return {cost: float(auroc[costs == cost].mean()) for cost in sorted(job.costs)}


def _train(
    job: _Job,
    kernel: Kernel,
    letters: list[bytes],
    examples: TrainingSet,
    cost: float,
    settings: SolverSettings,
) -> int:
    """As `SVC.fit` and `save`, but without importing scikit-learn, which can take longer."""
    import numpy as np

    from genoml_fast.model_files import write_model
    from genoml_fast.svm.examples import SequenceExamples
    from genoml_fast.svm.lsgkm import write_machine
    from genoml_fast.svm.training import train_classifier

    assert job.output is not None
    labels, weights = examples.labels(), np.array([1, job.weight])
    machine = train_classifier(
        SequenceExamples(kernel, letters),
        labels,
        np.array([-1, 1]),
        cost * weights[labels],
        settings,
    )
    class_weight = None if job.weight == 1 else [[1, job.weight]]
    machine.parameters = {"C": cost, "tol": job.tol, "class_weight": class_weight}
    machine.attributes = {"class_weight_": weights}
    if job.lsgkm:
        write_machine(machine, job.output)
    else:
        write_model(machine.to_saved(), job.output)
    return len(machine.support)
