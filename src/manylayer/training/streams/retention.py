"""Which of a stream's rows are kept.

Each row's number is hashed with the seed into a priority, and each group of rows keeps its lowest.
For the group of all rows that is a uniform reservoir. A smaller group adds rows only where the
reservoir holds too few of it, so what is rare stays in view and what is common is not inflated.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl

from manylayer.tables.column import Mask
from manylayer.tables.sampling import Draw, priorities_of
from manylayer.training.refinement.sample import FairDraw
from manylayer.training.streams.rows import TextRows

RESERVOIR, STATING = 4096, 1024
"""So many are kept of all the rows, and of those that state each column."""

PER_VALUE, MOST_VALUES = 16, 100
"""So many are kept of the rows that hold each value, in a column with at most so many values."""

MISSED = 32
"""So many of a rule's misses are kept: too few for wrong cells to make it look like no rule."""


def fair(rows: TextRows, seed: int) -> Mask:
    """The rows that are kept whatever their values, on which evidence can be measured."""
    known = {
        n: cells.is_not_null().to_numpy() for n, cells in rows.cells.items() if cells.has_nulls()
    }
    return FairDraw(list(known), seed, (RESERVOIR, STATING)).offer(rows.numbers, known)


def unusual(rows: TextRows, misses: Iterable[Mask], seed: int) -> Mask:
    """Some of the rows that each rule misses, and of those with each value of a column."""
    priorities = priorities_of(rows.numbers, seed)
    order, (keep, missed, rare) = np.argsort(priorities), np.zeros((3, len(rows)), np.bool_)
    for miss in misses:
        keep |= Draw(MISSED).offer(priorities, miss)
        missed |= miss
    for cells in rows.cells.values():
        if cells.head(8 * MOST_VALUES).n_unique() <= MOST_VALUES >= cells.n_unique():
            drawn = cells.gather(order).to_frame("value")
            ranks = drawn.select(pl.int_range(pl.len()).over("value")).to_series().to_numpy()
            rare[order[ranks < PER_VALUE]] = True
    # Wrong cells are often rare values too, and there is no end to those.
    return keep | (rare & ~missed) | Draw(MISSED).offer(priorities, rare & missed)
