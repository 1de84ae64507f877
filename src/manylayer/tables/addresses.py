"""Where a table's cells stand in a workbook. Rows and columns count from 0."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Protocol, SupportsIndex

from manylayer.tables.column import Places

SHEET_ROWS, SHEET_COLUMNS = 1_048_576, 16_384

_CORNER = r"\$?([A-Za-z]{1,3})(?:\$?([1-9][0-9]{0,6}))?"
_AREA = re.compile(f"{_CORNER}:{_CORNER}")


class Area(NamedTuple):
    """A block of cells, by its first and last row and column."""

    top: int
    bottom: int
    left: int
    right: int

    @classmethod
    def parse(cls, text: str) -> "Area | None":
        """The area that is written like `A1:F200`, `A:F`, or `A5:F` for all the rows from 5."""
        if not (match := _AREA.fullmatch(text.strip())):
            return None
        top, bottom = sorted([int(match[2] or 1) - 1, int(match[4] or SHEET_ROWS) - 1])
        left, right = sorted([column_number(match[1]) - 1, column_number(match[3]) - 1])
        return cls(top, bottom, left, right)

    def holds(self, row: int, column: int) -> bool:
        return self.top <= row <= self.bottom and self.left <= column <= self.right

    def __str__(self) -> str:
        first, last = address(self.top, self.left), address(self.bottom, self.right)
        return first if first == last else f"{first}:{last}"


class NamedTable(NamedTuple):
    """What Excel calls a table: a block of cells with a name, and names for its columns."""

    name: str
    sheet: str
    area: Area
    """With its header, and without its row of totals."""
    columns: tuple[str, ...]
    has_header: bool
    has_totals: bool


class SheetFormula(NamedTuple):
    """A formula as it is written in some row of its column, without the equals sign."""

    text: str
    row: int
    pattern: str
    """The same for all that filling down makes of it. `C<-1>` is column C, a row above."""

    @property
    def offsets(self) -> list[int]:
        """How many rows below its own lies each cell that it reads, of those that move with it."""
        return [int(offset) for offset in re.findall(r"[A-Z]<(-?[0-9]+)>", self.pattern)]

    def in_row(self, row: int) -> str:
        """What a spreadsheet shows for its copy in another row."""
        return f"={moved(self.text, rows=row - self.row)}"


class WorkbookCells(Protocol):
    """All of a workbook that a formula may refer to."""

    @property
    def tables(self) -> Sequence[NamedTable]: ...

    def definition(self, name: str, sheet: str) -> str | None:
        """What a defined name stands for on a sheet, as a formula."""

    def formulas(self, sheet: str) -> Mapping[int, Mapping[int, SheetFormula]]:
        """A sheet's formulas, by column and then by row."""

    def values(self, sheet: str, area: Area) -> list[list[float | bool | str | datetime | None]]:
        """The saved values of an area, by row, down to the sheet's last row that is in use."""


@dataclass(frozen=True, slots=True, eq=False)
class Site:
    """Where one column of a table stands."""

    book: WorkbookCells
    sheet: str
    column: int
    header: int
    """The row of its name, or the one above its first if it has none."""
    rows: Places
    """The sheet's row for each of the table's."""

    def address(self, place: SupportsIndex) -> str:
        """The address of the column's cell in one of the table's rows."""
        return address(int(self.rows[int(place)]), self.column)

    def formulas(self) -> list[SheetFormula | None]:
        """The formula in each of the table's rows. If the column has none, the list is empty."""
        own = self.book.formulas(self.sheet).get(self.column)
        return list(map(own.get, self.rows.tolist())) if own else []


def usual_formula(formulas: Sequence[SheetFormula | None]) -> SheetFormula | None:
    """The formula that most of a column's cells hold, as it is written in the last of them."""
    counts = Counter(formula.pattern for formula in formulas if formula)
    for pattern, count in counts.most_common(1):
        if count > 1 and 2 * count > len(formulas):
            return next(one for one in reversed(formulas) if one and one.pattern == pattern)
    return None


def moved(formula: str, *, rows: int = 0, columns: int = 0) -> str:
    """A formula's copy so many rows further down, and columns to the right."""
    if not (rows or columns):
        return formula
    from openpyxl.formula.tokenizer import TokenizerError  # openpyxl is slow to import
    from openpyxl.formula.translate import Translator, TranslatorError

    try:
        return str(Translator(f"={formula}", "A1").translate_formula(None, rows, columns))[1:]
    except (TokenizerError, TranslatorError, IndexError):
        return "#REF!"


def address(row: int, column: int) -> str:
    return f"{column_letters(column + 1)}{row + 1}"


def column_number(letters: str) -> int:
    """The number, from 1, of the column with these letters."""
    return sum(26**i * (ord(letter) - 64) for i, letter in enumerate(letters[:9].upper()[::-1]))


def column_letters(number: int) -> str:
    """The letters of a column, which counts from 1."""
    return column_letters((number - 1) // 26) + chr(65 + (number - 1) % 26) if number else ""
