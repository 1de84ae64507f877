"""`manylayer check`: the cells of a table that break a rule."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.text import Text

from manylayer.cli.arguments import Data, Keys, Model, output_option, protect
from manylayer.cli.reading import reading_options
from manylayer.cli.terminal import console, say, say_lines

FOUND = 1


@reading_options()
def check(
    model: Model,
    data: Data,
    output: Annotated[
        Path | None,
        output_option(
            "FILE",
            "Write the wrong cells here, in the extension's format, instead of printing them. "
            "An .xlsx file also gets the table, with them marked.",
        ),
    ] = None,
    keys: Keys = None,
    tolerance: Annotated[
        float, typer.Option(metavar="X", help="Also pass a number that is off by at most X.")
    ] = 0.0,
    accept: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An earlier output, whose cells no longer fail the run."),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="Pass over a column: a name or glob. Repeatable."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
) -> None:
    """Find the cells that break a rule, or that keep one from being checked.

    Each fault is reported once, on the cell that is wrong and not on those computed from it. The
    exit status is 1 if there is a wrong cell that was not accepted.
    """
    from manylayer.listings.faults import CellLines, summary_data, summary_lines, verdict_lines
    from manylayer.model.checking.audit import Audit
    from manylayer.model.checking.lines import write_lines
    from manylayer.model.checking.marked_sheet import write_marked
    from manylayer.model.model_file import load
    from manylayer.tables.spool import spooling
    from manylayer.tables.table import check_writable
    from manylayer.words import counted

    check_writable(output)
    protect(model, data, accept, output=output)
    audit, out = Audit(load(model), keys or (), tolerance, accept, ignore or ()), console()
    with spooling() as spool:
        cells = CellLines(audit, spool)
        if output and output.suffix.lower() == ".xlsx":
            write_marked(audit, audit.batches(data), output)
        elif output:
            write_lines((batch.lines for batch in audit.batches(data)), output)
        else:
            for batch in audit.batches(data):
                if not as_json:
                    cells.add(batch)
        if as_json:
            typer.echo(json.dumps(summary_data(audit), indent=2))
            raise typer.Exit(FOUND if audit.new else 0)
        if summary := summary_lines(audit, out.width):
            say_lines(summary)
            out.line()
        _print_cells(out, iter(cells))
    if cells.hidden:
        say(f"{cells.hidden:,} more cells repeat these faults. Give -o FILE to list them all.")
        out.line()
    for line in verdict_lines(audit, out.width):
        out.print(line, soft_wrap=True)
    if output:
        say(f"Wrote {counted(audit.wrong.total(), 'cell')} to {output}")
    if audit.new:
        raise typer.Exit(FOUND)


def _print_cells(out: Console, batches: Iterator[list[str]]) -> None:
    """Print the wrong cells. Only the header goes through Rich, which is slow on many lines."""
    if header := next(batches, None):
        out.print(Text(header[0], "layer"), soft_wrap=True)
        for batch in batches:
            out.file.write("\n".join(batch) + "\n")
        out.line()
