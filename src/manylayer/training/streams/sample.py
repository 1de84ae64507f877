"""Which rows are worth keeping.

Each row draws a lot from its number and the seed, and each group of rows keeps its lowest lots.
For the group of all rows that is a uniform reservoir. A smaller group adds rows only where the
reservoir holds too few of it, so what is rare stays in view and what is common is not inflated.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from manylayer.tables.column import Mask
from manylayer.tables.lots import lots_of
from manylayer.training.streams.rows import Ints, Rows

RESERVOIR = 4096

STATING = 1024
"""Of the rows that state a column."""

PER_VALUE, MOST_VALUES = 16, 100
"""Of the rows that hold a value, in a column with no more values than this."""

MISSED = 32
"""Of the rows that a rule gets wrong: too few for wrong cells to make a rule look like none."""


def fair(rows: Rows, seed: int) -> Mask:
    """The rows that are kept whatever their values, on which evidence can be measured."""
    order = _order(rows.numbers, seed)
    keep = _lowest(np.ones(len(rows), np.bool_), RESERVOIR, order)
    for cells in rows.cells.values():
        if cells.has_nulls():
            keep |= _lowest(cells.is_not_null().to_numpy(), STATING, order)
    return keep


def telling(rows: Rows, misses: Iterable[Mask], seed: int) -> Mask:
    """Some of the rows that each rule misses, and of those with each value of a column."""
    order = _order(rows.numbers, seed)
    keep, missed, rare = np.zeros((3, len(rows)), np.bool_)
    for miss in misses:
        keep |= _lowest(miss, MISSED, order)
        missed |= miss
    for cells in rows.cells.values():
        if cells.head(8 * MOST_VALUES).n_unique() <= MOST_VALUES >= cells.n_unique():
            drawn = cells.gather(order).to_frame("value")
            ranks = drawn.select(pl.int_range(pl.len()).over("value")).to_series().to_numpy()
            rare[order[ranks < PER_VALUE]] = True
    # Wrong cells are often rare values too, and there is no end to those.
    return keep | (rare & ~missed) | _lowest(rare & missed, MISSED, order)


def some(rows: Rows, group: Mask, count: int, seed: int) -> Mask:
    """At most so many of a group's rows, drawn uniformly."""
    return _lowest(group, count, _order(rows.numbers, seed))


def _lowest(group: Mask, count: int, order: NDArray[np.intp]) -> Mask:
    chosen = np.zeros(len(group), np.bool_)
    chosen[order[group[order]][:count]] = True
    return chosen


def _order(numbers: Ints, seed: int) -> NDArray[np.intp]:
    """The rows by their lots."""
    return np.argsort(lots_of(numbers, seed))
