"""What the readers of `.xlsx` and `.xls` give of a workbook."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

import polars as pl

from manylayer.errors import InputError
from manylayer.tables.formats.merges import Merge

UNCALCULATED = "#UNCALCULATED!"
"""Stands for a formula that has no saved value, and is what such a cell is written back as."""


class Sheet(NamedTuple):
    """A sheet's cells as text, from its first row. An error cell has its text, such as `#REF!`."""

    columns: list[pl.Series]
    margin: int
    """How many empty columns are left out before the first."""
    merges: list[Merge]
    durations: list[int]
    """The columns that hold durations, which are given in days."""
    are_numbers: Callable[[], Iterable[pl.Series]]
    """For each column, which cells are true numbers and not text."""
    no_day: str
    """The day that a time without a date is given."""


class Book(Protocol):
    """A workbook's sheets of cells."""

    names: list[str]

    def extent(self, name: str) -> int:
        """The lesser of a sheet's height and width. A hidden sheet has 0."""

    def sheet(self, name: str) -> Sheet: ...


def no_day(*, is_1904: bool) -> str:
    """The day 0 of a workbook's calendar."""
    return "1904-01-01" if is_1904 else "1899-12-31"


def damaged(file: str) -> InputError:
    return InputError(
        f"{file} is a damaged workbook, or has a password. Save it again without one."
    )
