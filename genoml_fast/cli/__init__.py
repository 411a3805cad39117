"""The `genoml-fast` command. Each subcommand imports what it needs only when it runs."""

import atexit
import gc
import os
import signal
import sys
import warnings

import click

from genoml_fast import __version__
from genoml_fast.cli import expression, genes, motifs, network, segment, svm
from genoml_fast.errors import InputError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="genoml-fast")
def commands() -> None:
    """Fast machine learning for genomics.

    Coordinates are 0-based and half-open, except in GFF3 and FIMO's table. Any file may be
    compressed, and - stands for standard input or output.
    """


@commands.command()
def info() -> None:
    """Show the version, instruction set and threads."""
    from genoml_fast import _native
    from genoml_fast.parallel import usable_cores

    supported = ", ".join(_native.supported_instruction_sets())
    click.echo(f"genoml-fast {__version__}")
    click.echo(f"instruction set: {_native.instruction_set()} (supported: {supported})")
    click.echo(f"threads: {usable_cores()}")


for command in (
    *motifs.COMMANDS,
    svm.svm,
    segment.segment,
    expression.expression,
    genes.genes,
    network.network,
):
    commands.add_command(command)


def main() -> None:
    # Collecting cycles while modules load, and again at exit, would be a fifth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Leaving by an exception, as after Ctrl-C, removes a half-written file.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) != signal.SIG_IGN:  # as under nohup
            signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        # Warnings wait for success, so that a failure is one line.
        with warnings.catch_warnings(record=True) as caught:
            status = commands.main(prog_name="genoml-fast", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        sys.exit(128 + signal.SIGINT)
    except OSError as error:
        _fail(f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else str(error))
    except (InputError, ModuleNotFoundError) as error:
        _fail(str(error))
    except MemoryError:
        _fail("out of memory")
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        click.echo(f"genoml-fast: warning: {message}", err=True)
    if isinstance(status, str):
        click.echo(f"genoml-fast: {status}", err=True)


def _fail(message: str, status: int = 1) -> None:
    click.echo(f"genoml-fast: error: {' '.join(message.splitlines())}", err=True)
    sys.exit(status)
