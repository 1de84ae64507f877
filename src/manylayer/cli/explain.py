"""`manylayer explain`: the rules behind one row, with their values."""

from collections.abc import Collection
from typing import Annotated

import typer
from rich.text import Text

from manylayer.cli.arguments import Data, Model
from manylayer.cli.reading import reading_options
from manylayer.cli.terminal import console, say
from manylayer.errors import InputError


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
    settings: Annotated[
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
    from manylayer.api.applying.explaining import explain_row
    from manylayer.api.listings.steps import step_listing
    from manylayer.graph.model_file import load

    graph = load(model)
    changes = dict(_split(setting, graph.layers) for setting in settings or ())
    steps = explain_row(graph, data, row, targets or (), changes)
    if not steps:
        say("The model has no concepts.")
        return
    out = console()
    lines = step_listing(steps, out.width, what_if=bool(changes))
    out.print(Text("\n").join(Text.assemble(*line) for line in lines), soft_wrap=True)


def _split(setting: str, names: Collection[str]) -> tuple[str, str]:
    """A name and a value may both hold `=`, so the longest name that the model knows wins."""
    splits = [(setting[:at], setting[at + 1 :]) for at, char in enumerate(setting) if char == "="]
    if not splits:
        raise InputError(f"--set {setting!r} has no value. Write it as COL=VALUE.")
    return next((split for split in splits[::-1] if split[0].strip() in names), splits[0])
