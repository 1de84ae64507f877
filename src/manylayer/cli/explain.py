"""`manylayer explain`: the rules behind one row, with their values."""

from typing import Annotated

import typer

from manylayer.cli.arguments import Data, Model, split_assignment
from manylayer.cli.reading import reading_options
from manylayer.cli.terminal import console, say, say_lines


@reading_options()
def explain(
    model: Model,
    data: Data,
    row: Annotated[int, typer.Option(metavar="N", help="The row, counted from 1.")],
    targets: Annotated[
        list[str] | None,
        typer.Option(
            "-t", "--target", metavar="COL", help="A concept to explain. By default, all of them."
        ),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="COL=VALUE", help="Ask what if a cell held this value. Repeatable."
        ),
    ] = None,
) -> None:
    """Show the tree of rules behind one row, with its values.

    Values are computed from the inputs. Where the table's own cell differs, it is shown as
    recorded. A statistical unit's terms come with their shares, the largest first.
    """
    from manylayer.listings.steps import step_listing
    from manylayer.model.linked.predicting import explain_source
    from manylayer.model.model_file import load

    graph = load(model)
    changes = dict(
        split_assignment("--set COL=VALUE", one, graph.layers) for one in assignments or ()
    )
    steps = explain_source(graph, data, row, targets or (), changes)
    if not steps:
        say("The model has no concepts.")
        return
    say_lines(step_listing(steps, console().width, what_if=bool(changes)))
