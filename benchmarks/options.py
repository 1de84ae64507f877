"""What every part is told, and the tables that it gives back."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


class Skipped(Exception):
    """A part cannot run. The message says why."""


@dataclass(frozen=True)
class Options:
    data: Path
    """The folder of public tables."""
    out: Path
    """The folder for plots."""
    scratch: Path
    """An empty folder, which is removed after the part."""
    jobs: int
    quick: bool = False
    cases: Sequence[str] = ()
    contenders: Sequence[str] = ()
    seed: int = 0
    """Of the planted networks that are learned."""


def chosen(wanted: Sequence[str], names: Iterable[str]) -> list[str]:
    """The names that are wanted, or all of them if nothing is asked for."""
    names = list(names)
    if picked := [name for name in names if not wanted or name in wanted]:
        return picked
    raise Skipped(f"It has none of {', '.join(wanted)}. Choose among {', '.join(names)}.")


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def __str__(self) -> str:
        """In Markdown."""
        header, *rows = (f"| {' | '.join(map(cell, row))} |" for row in [self.header, *self.rows])
        return "\n".join([header, "|---" * len(self.header) + "|", *rows])


def cell(value: object) -> str:
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "**no**"
        case float() if abs(value) < 100:
            return f"{value:#.3g}".removesuffix(".")
        case int() | float():
            return f"{value:,.0f}"
    return str(value)


class Bar(NamedTuple):
    """A figure beside the goal that the project has set for it."""

    what: str
    value: float
    most: float | None = None
    least: float | None = None

    def row(self) -> list[object]:
        if self.most is not None:
            return [self.what, self.value, f"at most {self.most:,g}", bool(self.value <= self.most)]
        return [self.what, self.value, f"at least {self.least:,g}", bool(self.value >= self.least)]


def judged(bars: Iterable[Bar], options: Options) -> list[Table]:
    """The table of bars, if there are any. They say nothing about a quick run's small sizes."""
    rows = [] if options.quick else [bar.row() for bar in bars]
    return [Table(["Bar", "Measured", "Goal", "Met"], rows)] if rows else []


def tell(line: str) -> None:
    sys.stderr.write(line + "\n")
