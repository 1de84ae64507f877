"""How a table holds a column before anyone asks what it means."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from manylayer.tables.cells.notation import UNSETTLED, Columns, Notation
from manylayer.tables.column import Field, Places
from manylayer.tables.names import names_of


@dataclass(frozen=True, slots=True, eq=False)
class Stored:
    """A column's header and cells, just as they came."""

    name: str
    header: str
    cells: pl.Series
    untyped: bool = False
    """The cells are text only because their file has no types."""
    edited: bool = False
    """The cells are not the source's."""
    field: Field | None = None
    """What its file declares it to be."""
    notation: Notation = UNSETTLED
    refusal: str | None = None
    """Why its cells cannot be read, with the cure. It matters only if they are asked for."""


Restore = Callable[[Sequence[Stored], Places], Any]
"""Builds the kind of thing that a table came from. The source's columns come first, in order."""


def cells_of(columns: Iterable[Stored]) -> Columns:
    return {column.name: column.cells for column in columns}


def store(
    headers: Iterable[object], columns: Iterable[pl.Series], *, untyped: bool = False
) -> list[Stored]:
    """Pair headers with their cells, and name them."""
    texts = [str(header) for header in headers]
    return [
        Stored(name, header, cells, untyped)
        for name, header, cells in zip(names_of(texts), texts, columns, strict=True)
    ]
