"""Printing. Whatever a name or a label holds, it reaches the terminal as text and nothing else."""

import io
import sys
from collections.abc import Container, Iterable
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text
from rich.theme import Theme

from manylayer.words import printable

if TYPE_CHECKING:
    from manylayer.model.graph import Graph

_ROLES = {
    "layer": "blue",
    "name": "bold",
    "evidence": "dim",
    "cut": "dim italic",
    "exact": "green",
    "near": "yellow",
    "statistical": "cyan",
    "unlearned": "red",
}


def console(*, stderr: bool = False) -> Console:
    """A console that reads no markup, and escapes the letters that its encoding lacks."""
    stream = sys.stderr if stderr else sys.stdout
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")
    return Console(stderr=stderr, theme=Theme(_ROLES), markup=False, emoji=False, highlight=False)


def say(line: str) -> None:
    """Print one line of a result."""
    console().print(printable(line), soft_wrap=True)


def say_lines(lines: Iterable[Iterable[tuple[str, str]]]) -> None:
    """Print a listing, whose lines are already printable, each span in the colour of its role."""
    console().print(Text("\n").join(Text.assemble(*line) for line in lines), soft_wrap=True)


def print_rules(graph: "Graph", *, brief: bool = False, only: Container[str] | None = None) -> None:
    """Print the listing in colour, at the terminal's width."""
    from manylayer.listings.rules import listing

    say_lines(listing(graph, console().width, brief=brief, only=only))


def tell(line: str) -> None:
    """Print one line that is not part of the result."""
    sys.stderr.write(printable(line) + "\n")
