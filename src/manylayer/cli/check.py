"""`manylayer check`: the cells of a table that break a rule."""

import json
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.text import Text

from manylayer.cli.arguments import Data, Keys, Model, output_option, protect
from manylayer.cli.reading import reading_options
from manylayer.cli.terminal import console, say, say_lines

if TYPE_CHECKING:
    from manylayer.model.checking.audit import Audit, FaultBatch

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
    from manylayer.listings.faults import joint_summary_data, summary_data
    from manylayer.model.checking.audit import Audit
    from manylayer.model.checking.lines import write_lines
    from manylayer.model.checking.marked_sheet import write_marked
    from manylayer.model.linked.checking import DatabaseAudit
    from manylayer.model.linked.predicting import database_for
    from manylayer.model.model_file import load
    from manylayer.tables.table import check_writable
    from manylayer.words import counted, printable

    check_writable(output)
    protect(model, data, accept, output=output)
    graph, options = load(model), (keys or (), tolerance, accept, ignore or ())
    if graph.profile.tables:
        with database_for(graph, data) as database:
            joint = DatabaseAudit(graph, database, *options)
            if output:
                write_lines(joint.lines(), output)
            for table, own in joint.audits.items():
                if not as_json:
                    console().print(Text(f"Table {printable(table)}", "layer"))
                _finish(own, () if output else joint.batches(table), is_printed=not as_json)
                if not as_json:
                    console().line()
        wrong, new, summary = joint.wrong, joint.new, partial(joint_summary_data, joint.audits)
        if not as_json:
            found = counted(new, "new wrong cell" if wrong > new else "wrong cell")
            say(f"In {counted(len(joint.audits), 'table')}: {found}.")
    else:
        audit = Audit(graph, *options)
        if output and output.suffix.lower() == ".xlsx":
            write_marked(audit, audit.batches(data), output)
        elif output:
            write_lines((batch.lines for batch in audit.batches(data)), output)
        _finish(audit, () if output else audit.batches(data), is_printed=not as_json)
        wrong, new, summary = audit.wrong.total(), audit.new, partial(summary_data, audit)
    if as_json:
        typer.echo(json.dumps(summary(), indent=2))
    elif output:
        say(f"Wrote {counted(wrong, 'cell')} to {output}")
    if new:
        raise typer.Exit(FOUND)


def _finish(audit: "Audit", batches: Iterable["FaultBatch"], *, is_printed: bool) -> None:
    """Go through the batches that are left, and print their cells beside what was found."""
    from manylayer.listings.faults import CellLines, summary_lines, verdict_lines
    from manylayer.tables.spool import spooling

    if not is_printed:
        deque(batches, maxlen=0)
        return
    out = console()
    with spooling() as spool:
        cells = CellLines(audit, spool)
        for batch in batches:
            cells.add(batch)
        if summary := summary_lines(audit, out.width):
            say_lines(summary)
            out.line()
        _print_cells(out, iter(cells))
    if cells.hidden:
        say(f"{cells.hidden:,} more cells repeat these faults. Give -o FILE to list them all.")
        out.line()
    for line in verdict_lines(audit, out.width):
        out.print(line, soft_wrap=True)


def _print_cells(out: Console, batches: Iterator[list[str]]) -> None:
    """Print the wrong cells. Only the header goes through Rich, which is slow on many lines."""
    if header := next(batches, None):
        out.print(Text(header[0], "layer"), soft_wrap=True)
        for batch in batches:
            out.file.write("\n".join(batch) + "\n")
        out.line()
