"""The `manylayer` command. Each subcommand parses its arguments, calls the library and prints.

A subcommand imports the library inside its function, so that `--help` and `show` stay quick.
"""

import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import typer

from manylayer import InputWarning, __version__
from manylayer.cli import (
    check,
    curve,
    dataset,
    evaluate,
    explain,
    export,
    learn,
    predict,
    report,
    reproduce,
    show,
    stream,
    update,
)
from manylayer.cli.failures import is_closed_pipe, problem_in
from manylayer.cli.help import PlainHelp
from manylayer.cli.privacy import private
from manylayer.cli.terminal import tell
from manylayer.compiling import announcing
from manylayer.files.urls import without_passwords

BAD_INPUT = 2
CLOSED_PIPE = 141
"""The status for a closed pipe, as a shell reports it. 1 would say that `check` found faults."""

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    learn.learn,
    show.show,
    predict.predict,
    evaluate.evaluate,
    check.check,
    explain.explain,
    update.update,
    stream.stream,
    export.export,
    report.report,
    curve.curve,
    dataset.dataset,
    reproduce.reproduce,
):
    app.command(cls=PlainHelp)(private(command))


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"manylayer {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Learn a table's derived columns as short rules, layer upon layer."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and give its exit status. Only a fault of our own gets a traceback."""
    arguments = sys.argv[1:] if arguments is None else arguments
    with warnings.catch_warnings(action="default", category=InputWarning), announcing():
        warnings.showwarning = lambda message, *_, **__: _warn(f"warning: {message}")
        try:
            status = app(arguments or ["--help"], prog_name="manylayer", standalone_mode=False)
            sys.stdout.flush()
            return status or 0
        except BaseException as error:
            if is_closed_pipe(error):
                return CLOSED_PIPE
            if not (problem := problem_in(error)):
                raise
    _warn(f"error: {problem}")
    return BAD_INPUT


def _warn(line: str) -> None:
    """Print a line on standard error, unless that is itself closed or full."""
    with suppress(OSError):
        tell(without_passwords(line))
