"""`manylayer predict`: a table with its concepts filled in."""

from pathlib import Path
from typing import Annotated

import typer

from manylayer.cli.arguments import Data, Model, output_option, protect
from manylayer.cli.reading import reading_options
from manylayer.cli.terminal import say, tell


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
            "FILE", "Where to write, in the extension's format. By default, CSV is printed."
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
    from manylayer.listings.wording import blanks_text
    from manylayer.model.model_file import load
    from manylayer.model.predicting import Predictions
    from manylayer.tables.table import check_writable, write_parts
    from manylayer.words import counted

    check_writable(output)
    protect(model, data, output=output)
    filled = Predictions(load(model), data, targets or (), given=given, proba=proba)
    write_parts(filled, output)
    for name, why in filled.blanks.items():
        if why.rows:
            tell(blanks_text(name, why, filled.rows))
    if output:
        say(f"Wrote {counted(filled.rows, 'row')} to {output}")
