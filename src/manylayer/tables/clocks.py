"""Whether dates with a time zone are read by their local clock, or as instants in UTC.

From one midnight to the next is a day on the local clock, even if the clocks changed and 23 hours
passed. A flight's time is a difference of instants. So a column is local if it holds only
midnights, or if another column counts the calendar days to it. It is not if another holds the
time that really passed.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from manylayer.errors import quietly
from manylayer.tables.cells.dates import has_zones
from manylayer.tables.column import MILLISECONDS_A_DAY, Column, Field, Floats, Kind, Mask
from manylayer.tables.table import Table

COMPARED_ROWS = 200
LEAST_AGREEMENT = 0.8

_UNITS_A_DAY = (1, 24, 24 * 60, 24 * 3600, MILLISECONDS_A_DAY)


class _Moments(NamedTuple):
    """A column of dates in both readings."""

    name: str
    instants: Floats
    local: Floats


def local_fields(table: Table, names: Sequence[str]) -> list[Field]:
    """The fields of those among these columns that are best read by their local clock."""
    if not (zoned := {name for name in names if has_zones(table.stored(name).cells)}):
        return []
    columns = list(filter(None, map(table.glance, names)))
    rows = np.linspace(0, table.rows - 1, min(table.rows, COMPARED_ROWS), dtype=np.intp)
    spans = [
        c.take(rows) for c in columns if c.field.kind in (Kind.NUMBER, Kind.DURATION, Kind.TIME)
    ]
    fields = {c.name: replace(c.field, is_local=True) for c in columns if c.field.kind is Kind.DATE}
    local, elapsed = set[str](), set[str]()
    dates = [_Moments("", np.zeros(len(rows)), np.zeros(len(rows)))]  # Unix time counts from here
    for column in (column for column in columns if column.name in fields):
        with quietly():
            clock = table.read_as(fields[column.name]).values
        dates.append(_Moments(column.name, column.values[rows], clock[rows]))
        if not np.nansum(clock % 1):
            local.add(column.name)
    for start, end in combinations(dates, 2):
        if not zoned.isdisjoint(pair := (start.name, end.name)):
            days = np.abs(np.floor(end.local) - np.floor(start.local))
            passed = np.abs(end.instants - start.instants)
            for span in spans:
                by_days = _agreement(span, days, [np.abs(span.values) == days])
                if (by_time := _agreement(span, passed, _as_elapsed(span, passed))) > by_days:
                    elapsed.update(pair if by_time >= LEAST_AGREEMENT else ())
                elif by_days >= LEAST_AGREEMENT:
                    local.update(pair)
    return [replace(fields[n], resolution=None) for n in fields if n in zoned & local - elapsed]


def _as_elapsed(span: Column, days: Floats) -> Iterable[Mask]:
    """For each unit, the rows on which a column holds so many days. Whole days prove nothing."""
    field = span.field
    step = field.tick / MILLISECONDS_A_DAY if field.is_temporal else 10.0**-field.decimals
    units = (1,) if field.is_temporal else _UNITS_A_DAY
    return (np.abs(np.abs(span.values) - n * days) < step for n in units if step < n)


def _agreement(span: Column, days: Floats, tries: Iterable[Mask]) -> float:
    """The best share of rows that agree, among those with a span to speak of."""
    telling = (np.abs(span.values) > 0) & ~np.isnan(days)
    return max((int(rows[telling].sum()) for rows in tries), default=0) / max(int(telling.sum()), 1)
