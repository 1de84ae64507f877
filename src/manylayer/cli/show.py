"""`manylayer show`: a saved model's rules, for people or for programs."""

import json
from typing import Annotated, Literal

import typer

from manylayer.cli.arguments import Model
from manylayer.cli.terminal import print_rules


def show(
    model: Model,
    form: Annotated[
        Literal["text", "json", "dot", "mermaid"],
        typer.Option("--format", help="For people, for programs, or as a diagram's source."),
    ] = "text",
) -> None:
    """Print a model's rules in full."""
    from manylayer.model.model_file import load

    graph = load(model)
    if form == "text":
        print_rules(graph)
    elif form == "json":
        from manylayer.model.summary import summarise

        typer.echo(json.dumps(summarise(graph), indent=2))
    else:
        from manylayer.export.diagrams import to_dot, to_mermaid

        typer.echo((to_dot if form == "dot" else to_mermaid)(graph).encode(), nl=False)
