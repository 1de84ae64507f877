"""How a table holds a column before anyone asks what it means."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from manylayer.tables.addresses import Site
from manylayer.tables.cells.casting import alike
from manylayer.tables.cells.notation import UNSETTLED, Columns, Notation
from manylayer.tables.column import Field, Places
from manylayer.tables.names import names_of
from manylayer.tables.original import Original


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
    original: Original | None = None
    """The cells in their source's Arrow type, which is what goes back. Other cells drop it."""
    site: Site | None = None
    """Where its source's column stands, if that is in a workbook."""

    def __post_init__(self) -> None:
        if self.original and self.original.cells is not self.cells:
            object.__setattr__(self, "original", None)

    def take(self, rows: Places) -> "Stored":
        """A copy of the cells at these positions."""
        cells = self.cells.gather(pl.Series(rows, dtype=pl.UInt32))
        # Picked texts point into the buffers that they came in, and would keep those alive.
        cells = cells + "" if cells.dtype == pl.String else cells
        return replace(
            self, cells=cells, original=self.original and self.original.take(rows, cells)
        )

    def slice(self, start: int, length: int) -> "Stored":
        """A view of some consecutive cells."""
        cells = self.cells.slice(start, length)
        original = self.original and self.original.slice(start, cells)
        return replace(self, cells=cells, original=original)

    @staticmethod
    def join(pieces: Sequence["Stored"]) -> "Stored":
        """Pieces of one column, end to end."""
        cells = pl.concat(alike(*(piece.cells for piece in pieces)))
        originals = [piece.original for piece in pieces if piece.original]
        return replace(
            pieces[0],
            cells=cells,
            edited=any(piece.edited for piece in pieces),
            original=Original.join(originals, cells) if len(originals) == len(pieces) else None,
        )


Restore = Callable[[Sequence[Stored], Places], Any]
"""Builds the kind of thing that a table came from. The source's columns come first, in order."""


def cells_of(columns: Iterable[Stored]) -> Columns:
    return {column.name: column.cells for column in columns}


def store(
    headers: Iterable[object], columns: Iterable[pl.Series], *, untyped: bool = False
) -> list[Stored]:
    """Pair headers with their cells, and name them.

    The cells themselves get no name, since Polars takes one such as `^a.*$` or `*` for a pattern.
    """
    texts = [str(header) for header in headers]
    return [
        Stored(name, header, cells.alias(""), untyped)
        for name, header, cells in zip(names_of(texts), texts, columns, strict=True)
    ]
