"""`manylayer predict`: a table with its concepts filled in."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from manylayer.cli.arguments import Data, Model, output_option, protect
from manylayer.cli.reading import reading_options
from manylayer.cli.terminal import say, tell
from manylayer.tables.table_file import TableArgument

if TYPE_CHECKING:
    from manylayer.model.graph import Graph
    from manylayer.model.predicting import Predictions


@reading_options()
def predict(
    model: Model,
    data: Data,
    targets: Annotated[
        list[str] | None,
        typer.Option(
            "-t",
            "--target",
            metavar="COL",
            help="Compute only this concept, and need only its inputs: a name or glob. Repeatable.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        output_option(
            "FILE",
            "Where to write, in the extension's format; for several tables, a folder. "
            "By default, CSV is printed.",
        ),
    ] = None,
    given: Annotated[
        bool,
        typer.Option(
            "--given", help="Keep non-blank concept cells, and let them feed later layers."
        ),
    ] = False,
    proba: Annotated[
        bool, typer.Option("--proba", help="Add each class's probability, as P(concept=label).")
    ] = False,
) -> None:
    """Compute every concept from a table's inputs.

    The result has the same rows and columns, with absent concepts appended.
    """
    from manylayer.model.model_file import load
    from manylayer.model.predicting import Predictions
    from manylayer.tables.table import check_writable, write_parts

    if (graph := load(model)).profile.tables:
        _predict_tables(graph, data, targets or (), output, given=given, proba=proba)
        return
    check_writable(output)
    protect(model, data, output=output)
    filled = Predictions(graph, data, targets or (), given=given, proba=proba)
    write_parts(filled, output)
    _tell_of(filled, output)


def _predict_tables(
    graph: "Graph",
    data: TableArgument,
    targets: Iterable[str],
    output: Path | None,
    *,
    given: bool,
    proba: bool,
) -> None:
    """One table may go to a file or be printed. Several go to a folder."""
    from manylayer.model.linked.predicting import Predictor, database_for, plain
    from manylayer.tables.table import write_parts
    from manylayer.tables.writing.files import paths_for

    with database_for(graph, data) as database:
        predictor = Predictor(graph, database, targets, given=given)
        for table, path in paths_for(list(predictor.targets), output, data).items():
            filled = predictor.predictions(table, proba=proba)
            write_parts((plain(table, part) for part in filled), path)
            _tell_of(filled, path)


def _tell_of(filled: "Predictions", output: Path | None) -> None:
    from manylayer.listings.wording import blanks_text
    from manylayer.words import counted

    for name, why in filled.blanks.items():
        if why.rows:
            tell(blanks_text(name, why, filled.rows))
    if output:
        say(f"Wrote {counted(filled.rows, 'row')} to {output}")
