"""A typed column: what a table's cells mean, and their values as one float64 array."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Places = NDArray[np.intp]
"""Where each of some rows stands in its source, from 0."""

SECONDS_A_DAY = 86_400
MILLISECONDS_A_DAY = 86_400_000
EPOCH = datetime(1970, 1, 1)
SHEET_EPOCH = 25_569
"""The number that a spreadsheet has for 1 January 1970."""


class Kind(StrEnum):
    """What a column holds, and so what its values stand for."""

    FLAG = "yes/no"  # 0 or 1
    NUMBER = "number"
    CATEGORY = "category"  # a position in `Field.labels`
    DATE = "date"  # days since 1970-01-01; the time of day is the fraction
    TIME = "time"  # a time of day, as a fraction of a day
    DURATION = "duration"  # days
    TEXT = "text"  # a position in `Field.labels`, which are taken as typed and never saved


class Resolution(StrEnum):
    """The smallest unit that a column of dates, times or durations shows."""

    DAY = "day"
    MINUTE = "minute"
    SECOND = "second"
    MILLISECOND = "millisecond"

    @property
    def milliseconds(self) -> int:
        return {"day": MILLISECONDS_A_DAY, "minute": 60_000, "second": 1000}.get(self, 1)


@dataclass(frozen=True, slots=True)
class Field:
    """A column without its rows. A model keeps one for every column that it knows."""

    name: str
    kind: Kind
    labels: tuple[str, ...] = ()
    """A category's labels, or the distinct texts among some rows, sorted."""
    spelling: tuple[str | bool | int, ...] = ()
    """How a flag writes no and yes, such as `("No", "Yes")`, `(False, True)` or `(0, 1)`."""
    decimals: int = 0
    """The most decimal places that any of a number's cells needs."""
    digits: int = 15
    """The most significant digits that any of a number's cells needs, up to 15."""
    unit: str = ""
    """A number's currency, unit or percent sign. A cell in another cannot be read."""
    decimal_comma: bool | None = None
    """Whether commas marked a number's decimals, for a table that does not settle it."""
    is_mark_assumed: bool = False
    """Only the semicolons between its table's fields spoke for a decimal comma."""
    day_first: bool | None = None
    """Whether a date's day came before its month, for a table that does not settle it."""
    has_na_label: bool = False
    """A word such as `NA` was one of a category's labels, so such words are not blanks."""
    has_close_labels: bool = False
    """Two labels differed only as `Aa` and `AA` do, so a label is known only as it is spelled."""
    resolution: Resolution | None = None
    """How finely dates, times or durations are written. If it is not known, to the millisecond."""
    is_local: bool = False
    """A date with a time zone counts as its own clock shows it, and not as its instant in UTC."""

    @property
    def is_temporal(self) -> bool:
        """Whether its values are days: dates, times of day or durations."""
        return self.kind in (Kind.DATE, Kind.TIME, Kind.DURATION)

    @property
    def tick(self) -> int:
        """The milliseconds between two neighbouring values of a temporal column."""
        return (self.resolution or Resolution.MILLISECOND).milliseconds

    @property
    def is_textual(self) -> bool:
        """Whether its values are positions among its labels."""
        return self.kind in (Kind.CATEGORY, Kind.TEXT)


@dataclass(frozen=True, slots=True, eq=False)
class Column:
    """A field and its values, shaped `(rows,)`. NaN is a blank; no value is infinite."""

    field: Field
    values: Floats

    @property
    def name(self) -> str:
        return self.field.name

    @property
    def known(self) -> Mask:
        """Which rows are not blank."""
        return ~np.isnan(self.values)

    def take(self, rows: Places | Mask | slice) -> "Column":
        return Column(self.field, self.values[rows])


class Part(NamedTuple):
    """Some rows of a table, as typed columns by name."""

    rows: int
    columns: Mapping[str, Column]
    garbled: Mapping[str, Mask] = {}
    """For some columns, the blanks that are cells which could not be read."""

    def beside(self, whole: "Part", start: int) -> "Part":
        """The part, with its own rows of some whole columns. It comes after `start` rows."""
        if not whole.columns:
            return self
        own = slice(start, start + self.rows)
        columns = {name: column.take(own) for name, column in whole.columns.items()}
        garbled = {name: mask[own] for name, mask in whole.garbled.items()}
        return Part(self.rows, {**self.columns, **columns}, {**self.garbled, **garbled})


def joined(parts: Iterable[Part], names: Container[str]) -> Part:
    """Some columns of one part or more, end to end."""
    kept = [
        Part(rows, {n: column for n, column in columns.items() if n in names}, garbled)
        for rows, columns, garbled in parts
    ]
    columns = {name: _joined([part.columns[name] for part in kept]) for name in kept[0].columns}
    garbled = {
        name: np.concatenate([p.garbled.get(name, np.zeros(p.rows, np.bool_)) for p in kept])
        for name in columns
        if any(name in part.garbled for part in kept)
    }
    return Part(sum(part.rows for part in kept), columns, garbled)


def _joined(columns: list[Column]) -> Column:
    """Each may list other labels."""
    codes: dict[str, int] = {}

    def recoded(column: Column) -> Floats:
        if not column.field.is_textual:
            return column.values
        own = [codes.setdefault(label, len(codes)) for label in column.field.labels]
        return np.array([*own, np.nan])[np.fmax(column.values, -1).astype(np.intp)]

    values = np.concatenate([*map(recoded, columns)])
    return Column(replace(columns[0].field, labels=tuple(codes)), values)


@dataclass(frozen=True, slots=True)
class Skipped:
    """Stands for a column from which nothing can be learned."""

    reason: str


EMPTY = Skipped("empty column")
IDENTIFIER = Skipped("identifier or free text")
IGNORED = Skipped("ignored")
