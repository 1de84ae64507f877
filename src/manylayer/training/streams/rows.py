"""A stream's rows, held as text.

Text is what lets a column's kind widen: each fit types the rows that are kept afresh, through the
gate that every table passes, so a 2 among 0s and 1s or a word among numbers needs no special case.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Self

import numpy as np
import polars as pl
from msgspec import Meta
from numpy.typing import NDArray

from manylayer.errors import InputError
from manylayer.model.validation import MOST_ROWS
from manylayer.tables.cells.amounts import HAS_MARK
from manylayer.tables.cells.casting import as_text
from manylayer.tables.cells.notation import COMMA, Notation
from manylayer.tables.column import EMPTY, IDENTIFIER, Kind, Mask, Skipped
from manylayer.tables.typed import inference
from manylayer.tables.typed.origin import Origin
from manylayer.tables.typed.reading import Reading, read_as

Ints = NDArray[np.int64]

Count = Annotated[int, Meta(ge=0, le=MOST_ROWS)]
"""A number of rows, checked when it comes from a checkpoint."""

STAND_IN = "\0withheld "
"""The prefix of the numbered stand-in for a cell that was left out of a checkpoint."""


@dataclass(frozen=True, slots=True, eq=False)
class TextRows:
    """Rows in the order of the stream. A blank cell is null."""

    numbers: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """Each row's place in the stream, from 1."""
    cells: dict[str, pl.Series] = field(default_factory=dict)

    @classmethod
    def arriving(cls, first: int, count: int, cells: Mapping[str, pl.Series]) -> Self:
        """Rows of any type, numbered from `first`."""
        return cls(np.arange(first, first + count), {n: _text(c) for n, c in cells.items()})

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, span: slice) -> "TextRows":
        return TextRows(
            self.numbers[span], {name: cells[span] for name, cells in self.cells.items()}
        )

    def __add__(self, later: "TextRows") -> "TextRows":
        names = later.cells if later.cells.keys() >= self.cells.keys() else self.cells | later.cells
        cells = {n: self.column(n).clone().append(later.column(n)) for n in names}
        return TextRows(np.concatenate([self.numbers, later.numbers]), cells)

    def column(self, name: str) -> pl.Series:
        """A column's cells, which are all blank if it has not appeared."""
        if name in self.cells:
            return self.cells[name]
        return pl.Series(dtype=pl.String).clear(len(self))

    def readable(self, name: str) -> pl.Series:
        """A column's cells, with blanks for its stand-ins."""
        cells = self.column(name)
        return cells.set(_is_stand_in(cells), None) if self.has_stand_ins(name) else cells

    def has_stand_ins(self, name: str) -> bool:
        return bool(_is_stand_in(self.column(name)).any())

    def restored(self, found: "TextRows") -> "TextRows":
        """These rows, with their stand-ins replaced by the true cells that `found` holds."""
        places, cells = np.searchsorted(self.numbers, found.numbers), dict(self.cells)
        for name, own in found.cells.items():
            if len(own):
                cells[name] = cells[name].clone().scatter(places, own)
        return TextRows(self.numbers, cells)

    def where(self, mask: Mask) -> "TextRows":
        """A copy of some rows. A mere filter would keep alive the buffers that they came in."""
        keep = pl.Series(mask)
        cells = {
            name: pl.Series(cells.filter(keep).to_list(), dtype=pl.String)
            for name, cells in self.cells.items()
        }
        return TextRows(self.numbers[mask], cells)

    def stated(self) -> "TextRows":
        """These rows without the columns that are blank throughout."""
        return TextRows(self.numbers, {n: c for n, c in self.cells.items() if c.count()})

    def forgetting(self, name: str, before: int) -> "TextRows":
        """These rows, with one column blanked before a given row of the stream."""
        cells = self.cells[name].set(pl.Series(self.numbers < before), None)
        return TextRows(self.numbers, self.cells | {name: cells})

    def infer(self, name: str, *, is_target: bool) -> Reading | Skipped:
        """Type a column by these rows."""
        keep, cells = is_target, self.readable(name)
        if is_withheld := self.has_stand_ins(name):
            # Whether it is an identifier shows in all its cells, and not in those that are left.
            keep |= inference.infer(name, self.cells[name]) != IDENTIFIER
        reading = inference.infer(name, cells, keep=keep)
        if is_withheld and (reading == EMPTY or (not keep and _has_labels(reading))):
            return IDENTIFIER
        return reading

    def all_warnings(self, targets: Collection[str], notation: Notation | None) -> Iterator[str]:
        """What to warn of in any column."""
        notation = notation and notation.among(self.cells)
        for name in self.cells:
            if isinstance(reading := self.infer(name, is_target=name in targets), Reading):
                yield from self.warnings(reading, notation)

    def warnings(self, reading: Reading, notation: Notation | None) -> list[str]:
        """What to warn of in a column. Only the file's notation shows that `1.019` is ambiguous."""
        column, found = reading
        cells = self.readable(column.name)
        if notation and column.field.kind is Kind.NUMBER and cells.str.contains(HAS_MARK).any():
            again = read_as(column.field, cells, Origin(notation=notation))
            if marks := [one for one in again.warnings if one.topic == "mark"]:
                _check_mark(column.name, cells, notation)
                found = (*marks, *(one for one in found if one.topic != "mark"))
        return [self._renumbered(one.text) for one in found]

    def _renumbered(self, warning: str) -> str:
        """A warning about these rows, with the row numbers of the whole stream."""
        warning = re.sub(r" In all, [\d,]+ such cells are read as blank\.$", "", warning)
        return re.sub(
            r", row (\d+): ", lambda m: f", row {self.numbers[int(m[1]) - 1]}: ", warning, count=1
        )


def _text(cells: pl.Series) -> pl.Series:
    """Cells of any type as trimmed text, with null for a blank."""
    texts = as_text(cells).str.strip_chars()
    blank = (texts.str.len_bytes() == 0).fill_null(False)
    return texts.set(blank, None) if blank.any() else texts


def _is_stand_in(cells: pl.Series) -> pl.Series:
    return cells.str.starts_with(STAND_IN).fill_null(False)


def _has_labels(reading: Reading | Skipped) -> bool:
    return isinstance(reading, Reading) and reading.column.field.kind is Kind.CATEGORY


def _check_mark(name: str, cells: pl.Series, notation: Notation) -> None:
    """Refuse numbers that may be a thousand times what they are read as."""
    if notation.is_contested(marked := cells.filter(cells.str.contains(HAS_MARK))):
        comma, point = (notation.cure(COMMA._replace(value=mark)) for mark in ",.")
        raise InputError(
            f"Column {name!r}: no cell settles whether its marks, as in {marked[0]!r}, group "
            f"thousands. If commas mark its decimals, {comma}; if points do, {point}."
        )
