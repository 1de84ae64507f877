"""What the readers of `.xlsx` and `.xls` give of a workbook."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import polars as pl

from manylayer.errors import InputError
from manylayer.tables.addresses import Area, NamedTable, SheetFormula

UNCALCULATED = "#UNCALCULATED!"
"""Stands for a formula that has no saved value, and is what such a cell is written back as."""

_MOMENT = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?")
_TRUTHS = {"True": True, "False": False}


class Sheet(NamedTuple):
    """A sheet's cells as text, from its first row. An error cell has its text, such as `#REF!`."""

    columns: list[pl.Series]
    margin: int
    """How many empty columns are left out before the first."""
    merges: list[Area]
    durations: list[int]
    """The columns that hold durations, which are given in days."""
    are_numbers: Callable[[], Iterable[pl.Series]]
    """For each column, which cells are true numbers and not text."""
    no_day: str
    """The day that a time without a date is given."""


class Book(ABC):
    """A workbook's sheets of cells. Only `.xlsx` tells of its formulas and names."""

    def __init__(self, names: list[str], tables: Sequence[NamedTable] = ()) -> None:
        self.names, self.tables = names, tables
        self._referred: dict[str, tuple[Sheet, list[pl.Series]]] = {}

    @abstractmethod
    def extent(self, name: str) -> int:
        """The lesser of a sheet's height and width. A hidden sheet has 0."""

    @abstractmethod
    def sheet(self, name: str) -> Sheet: ...

    def definition(self, name: str, sheet: str) -> str | None:
        return None

    def formulas(self, sheet: str) -> Mapping[int, Mapping[int, SheetFormula]]:
        return {}

    def values(self, sheet: str, area: Area) -> list[list[float | bool | str | datetime | None]]:
        if sheet not in self.names:
            return []
        if sheet not in self._referred:
            self._referred[sheet] = (cells := self.sheet(sheet)), list(cells.are_numbers())
        cells, are_numbers = self._referred[sheet]

        def value(row: int, place: int) -> float | bool | str | datetime | None:
            if not 0 <= place < len(cells.columns) or not (text := cells.columns[place][row]):
                return None
            if _MOMENT.fullmatch(text):
                with suppress(ValueError):
                    return datetime.fromisoformat(text)
            is_number = are_numbers[place][row] and text not in _TRUTHS
            return float(text) if is_number else _TRUTHS.get(text, text)

        rows = range(max(map(len, cells.columns), default=0))[area.top : area.bottom + 1]
        places = range(area.left - cells.margin, area.right + 1 - cells.margin)
        return [[value(row, place) for place in places] for row in rows]


def no_day(*, is_1904: bool) -> str:
    """The day 0 of a workbook's calendar."""
    return "1904-01-01" if is_1904 else "1899-12-31"


def damaged(file: str) -> InputError:
    return InputError(
        f"{file} is a damaged workbook, or has a password. Save it again without one."
    )
