"""`manylayer report`: a model as one HTML page."""

from pathlib import Path
from typing import Annotated

import typer

from manylayer.cli.arguments import Keys, Model, check_report_path, output_option
from manylayer.cli.reading import reading_options
from manylayer.cli.terminal import say
from manylayer.tables.table_file import TableArgument


@reading_options()
def report(
    model: Model,
    output: Annotated[Path, output_option("HTML", "Where to save the page.")],
    data: Annotated[
        TableArgument | None,
        typer.Argument(metavar="DATA", parser=TableArgument, help="A table to check and to plot."),
    ] = None,
    keys: Keys = None,
) -> None:
    """Write one HTML page that works offline.

    It draws the network and gives each rule with its evidence. With a table, it also lists the
    wrong cells and plots the statistical concepts.
    """
    from manylayer.model.model_file import load
    from manylayer.report.composing import Report, compose_for

    check_report_path(output, model, data)
    Report(compose_for(load(model), data, (data or model).name, keys=keys or ())).save(output)
    say(f"Saved the report to {output}")
