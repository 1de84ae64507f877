"""`manylayer report`: a model as one HTML page."""

from os.path import realpath
from pathlib import Path
from typing import Annotated

import typer

from manylayer.cli.arguments import Model, output_option
from manylayer.cli.reading import reading_options
from manylayer.cli.terminal import say
from manylayer.errors import InputError
from manylayer.files import StrPath, check_destination
from manylayer.tables.table_file import TableArgument


@reading_options()
def report(
    model: Model,
    output: Annotated[Path, output_option("HTML", "Where to save the page.")],
    data: Annotated[
        TableArgument | None,
        typer.Argument(metavar="DATA", parser=TableArgument, help="A table to check and to plot."),
    ] = None,
) -> None:
    """Write one HTML page that works offline.

    It draws the network and gives each rule with its evidence. With a table, it also lists the
    wrong cells and plots the statistical concepts.
    """
    from manylayer.api.applying.reporting import Report, compose
    from manylayer.graph.model_file import load
    from manylayer.tables.table import read_table

    check_page(output, model, data)
    graph = load(model)
    Report(compose(graph, read_table(data) if data else None, (data or model).name)).save(output)
    say(f"Saved the report to {output}")


def check_page(path: Path, *taken: StrPath | None) -> None:
    """Refuse a path that cannot be written, is taken, or would not open in a browser."""
    check_destination(path)
    if any(other and realpath(other) == realpath(path) for other in taken):
        raise InputError(f"Cannot write {path}: it is the model or the table. Choose another name.")
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write {path}: a report is a web page. End its name in .html.")
