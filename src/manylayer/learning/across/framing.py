"""The ways in which a table's rows may be grouped and ordered, found from its values."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from manylayer.language.frame import Frame
from manylayer.language.nodes import Across, Expr
from manylayer.learning.variable import Variable
from manylayer.tables.column import Kind

MOST_KEYS, MOST_PAIRED, MOST_DATES = 10, 5, 2

REGULAR_SHARE = 0.6
"""Of a counter's steps, so many are the commonest one."""


class Framing(NamedTuple):
    by: tuple[Variable, ...]
    order: tuple[Variable, ...]
    frame: Frame

    def call(self, function: str, *args: Expr, span: int = 1) -> Across:
        by, order = (tuple(key.ref for key in keys) for keys in (self.by, self.order))
        return Across(function, args, span, by, order)

    @property
    def keys(self) -> set[str]:
        return {key.name for key in (*self.by, *self.order)}


def groupings(columns: Sequence[Variable], rows: int) -> Iterator[Framing]:
    """The whole table, and its groups by one key or two, each way of parting it once."""
    keys = [
        v
        for v in columns
        if 1 < len(v.levels) <= 0.9 * v.size and not v.field.decimals and 2 * v.size > rows
    ]
    # Labels before numbers, and of numbers those that stand first, as keys do.
    keys = sorted(keys, key=lambda v: v.field.kind is Kind.NUMBER and columns.index(v) > 3)[
        :MOST_KEYS
    ]
    seen = set[bytes]()
    for by in [(), *((key,) for key in keys), *combinations(keys[:MOST_PAIRED], 2)]:
        frame = Frame(rows, [key.values for key in by])
        firsts = frame.restored(frame.rows[frame.starts[frame.groups]].astype(np.float64))
        if len(frame.starts) <= 0.9 * len(frame.rows) and firsts.tobytes() not in seen:
            seen.add(firsts.tobytes())
            yield Framing(by, (), frame)


def orderings(grouping: Framing, columns: Sequence[Variable]) -> Iterator[Framing]:
    """A grouping in the order of each date or counter, and as it stands if that differs."""
    frame, is_covered = grouping.frame, False
    dates = [v for v in columns if v.field.kind is Kind.DATE][:MOST_DATES]
    wholes = [v for v in columns if v.field.kind is Kind.NUMBER and not v.field.decimals]
    for column in (v for v in [*dates, *wholes] if v not in grouping.by and not v.has_blanks):
        steps = np.diff(column.values[frame.rows])[frame.places[1:] > 0]
        is_date, is_rising = column in dates, (steps >= 0).all()
        is_sorted = steps.any() and (is_rising or (steps < 0).all())
        if is_covered and (is_sorted or not is_date):
            continue
        if steps.any() and (is_date or (is_sorted and _is_regular(steps))):
            by = [key.values for key in grouping.by]
            yield Framing(grouping.by, (column,), Frame(len(column.values), by, [column.values]))
            is_covered |= is_sorted
    if not is_covered:
        yield grouping


def _is_regular(steps: np.ndarray) -> bool:
    return bool(steps.all() and np.mean(steps == np.median(steps)) > REGULAR_SHARE)
