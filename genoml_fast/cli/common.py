"""What the subcommands share: options, the progress bar and the closing line."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from genoml_fast.io.regions import Regions
    from genoml_fast.parallel import Progress

Function = Callable[..., Any]
Status = Callable[[str, int | None, int | None], None]
"""Takes a text, the work done and its total."""

TABLES = ("tsv", "csv", "parquet")

_STARTED = time.monotonic()


def together(*decorators: Callable[[Function], Function]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def output_options(*formats: str) -> Callable[[Function], Function]:
    return together(
        click.option("-o", "--output", default="-", metavar="FILE", help="[default: stdout]"),
        click.option(
            "--format",
            type=click.Choice(formats, case_sensitive=False),
            help=f"[default: from the extension, or {formats[0]}]",
        ),
    )


verbose_option = click.option(
    "-v",
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=lambda context, _, value: context.meta.update(verbose=value),
    help="State the settings even in a pipe, and list what warnings only count.",
)
threads_option = click.option(
    "-t",
    "--threads",
    "n_jobs",
    type=click.IntRange(1),
    metavar="N",
    help="[default: the usable cores]",
)


def _connect(context: click.Context, _: click.Parameter, scheduler: str | None) -> Any:
    if scheduler is None:
        return None
    import json
    from pathlib import Path

    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise click.UsageError("--scheduler needs Dask: install the extra 'dask'") from None
    is_file = os.path.isfile(scheduler)
    if not is_file and ":" not in scheduler:
        raise click.UsageError(f"{scheduler} is neither a scheduler file nor a host:port")
    try:
        address = json.loads(Path(scheduler).read_bytes())["address"] if is_file else scheduler
    except (ValueError, LookupError, TypeError):
        raise click.UsageError(f"{scheduler} is not a Dask scheduler file") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise click.UsageError(f"no Dask scheduler answers at {scheduler} ({error})") from None
    return context.with_resource(client)


scheduler_option = click.option(
    "--scheduler",
    "executor",
    callback=_connect,
    metavar="ADDRESS",
    help="Work on this Dask cluster: its address, or its scheduler file.",
)


def flag(name: str, help: str) -> Callable[[Function], Function]:
    return click.option(name, is_flag=True, help=help)


region_options = together(
    click.option("--regions", metavar="BED", help="Only these regions of SEQUENCES."),
    flag("--clip", "Cut regions that do not fit the genome, instead of failing."),
)
skip_mismatches_option = flag(
    "--skip-mismatches", "Leave out variants whose REF is not in GENOME, instead of failing."
)


def given_regions(path: str | None, clip: bool) -> Regions | None:
    from genoml_fast.io.regions import read_regions

    return None if path is None else read_regions(path, clip=clip)


def table_format(output: str, format: str | None) -> str:
    from genoml_fast.io.table_writer import TABLE_FORMATS, choose_format

    return choose_format(output, format, TABLE_FORMATS)


def prepare(output: str, inputs: list[Any]) -> None:
    """Check the paths, and set up for NumPy's import."""
    paths = [path for path in inputs if isinstance(path, str)]
    if paths.count("-") > 1:
        raise click.UsageError("only one file can be read from standard input")
    for path in paths:
        if os.path.isfile(path) and os.path.isfile(output) and os.path.samefile(path, output):
            raise click.UsageError(f"{output}: the output would overwrite an input")
    # Starting BLAS threads is a third of NumPy's import, and nothing here uses them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@contextmanager
def progress_bar(output: str) -> Iterator[Progress | None]:
    """For work that is counted in letters."""
    with status_bar(output) as status:
        shows = status is not _ignore
        yield (lambda done, total: status(f"{done / 1e6:.0f} Mb", done, total)) if shows else None


def _ignore(text: str, done: int | None, total: int | None) -> None:
    pass


@contextmanager
def status_bar(output: str = "") -> Iterator[Status]:
    """A bar on a terminal, unless the table goes there too."""
    if not sys.stderr.isatty() or (output == "-" and sys.stdout.isatty()):
        yield _ignore
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.description}"),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("", total=None)  # pulses until there is a total
        yield lambda text, done, total: bar.update(
            task, completed=done, total=total, description=text
        )


def is_verbose() -> bool:
    return bool(click.get_current_context().meta.get("verbose"))


def closing_line(rows: int, unit: str, output: str, settings: Mapping[str, Any]) -> str | None:
    """What was written and with which settings. A command in a pipe stays quiet."""
    if output == "-" and not sys.stderr.isatty() and not is_verbose():
        return None
    place = "" if output == "-" else f" in {output}"
    cost = f"{time.monotonic() - _STARTED:.1f} s"
    details = "; ".join(filter(None, [_describe(settings, ", "), cost]))
    return f"{rows:,} {unit}{place} ({details})"


def _describe(value: Any, separator: str = " ") -> str:
    if isinstance(value, Mapping):
        return separator.join(f"{name} {_describe(item)}" for name, item in value.items())
    return f"{value:g}" if isinstance(value, float) else str(value)
