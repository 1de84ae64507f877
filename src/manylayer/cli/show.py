"""`manylayer show`: a saved model's rules, for people or for programs."""

import json
from collections.abc import Container
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from manylayer.cli.arguments import Model
from manylayer.cli.terminal import console, say_lines

if TYPE_CHECKING:
    from manylayer.graph.graph import Graph


def show(
    model: Model,
    form: Annotated[
        Literal["text", "json", "dot", "mermaid"],
        typer.Option("--format", help="For people, for programs, or as a diagram's source."),
    ] = "text",
) -> None:
    """Print a model's rules in full."""
    from manylayer.graph.model_file import load

    graph = load(model)
    if form == "text":
        print_rules(graph)
    elif form == "json":
        from manylayer.graph.summary import summarise

        typer.echo(json.dumps(summarise(graph), indent=2))
    else:
        from manylayer.export.diagrams import to_dot, to_mermaid

        typer.echo((to_dot if form == "dot" else to_mermaid)(graph).encode(), nl=False)


def print_rules(graph: "Graph", *, brief: bool = False, only: Container[str] | None = None) -> None:
    """Print the listing in colour, at the terminal's width."""
    from manylayer.api.listings.rules import listing

    say_lines(listing(graph, console().width, brief=brief, only=only))
