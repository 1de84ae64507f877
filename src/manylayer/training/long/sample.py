"""The rows of a long table that the learner is shown first."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from manylayer.model import passes
from manylayer.tables.column import Column, Mask, Part, Places
from manylayer.tables.lots import Draw, lots_of

ROWS = 20_000
"""A table with no more is learned whole. Of a longer one, so many are drawn uniformly."""

LEAST_STATED, MOST_STATED = 32, 1024
"""The sample has so many of the rows that state a column: the more columns, the fewer for each."""


class LongTable(NamedTuple):
    """All the rows behind a sample."""

    parts: Callable[[], Iterable[Part]]
    """Starts a pass."""
    rows: int
    sampled: Places


class FairDraw:
    """A sample that looks at no value, so that scores can be measured on it."""

    def __init__(self, names: Sequence[str], seed: int) -> None:
        stated = min(max(2 * ROWS // max(len(names), 1), LEAST_STATED), MOST_STATED)
        self._seed, self._uniform = seed, Draw(ROWS)
        self._stating = {name: Draw(stated) for name in names}

    def offer(self, places: Places, known: Mapping[str, Mask]) -> Mask:
        """Take one more part, and say which of its rows are in the sample for now."""
        lots = lots_of(places, self._seed)
        drawn = self._uniform.offer(lots)
        for name, stated in known.items():
            drawn |= self._stating[name].offer(lots, stated)
        return drawn

    def holds(self, places: Places) -> Mask:
        drawn = [draw.lots for draw in (self._uniform, *self._stating.values())]
        return np.isin(lots_of(places, self._seed), np.concatenate(drawn))


def drawn_from(columns: Sequence[Column], seed: int) -> LongTable:
    """The sample of columns that are already in memory."""
    rows, step = len(columns[0].values), max(passes.CELLS // len(columns), 1)
    draw, places = FairDraw([column.name for column in columns], seed), np.arange(rows)
    draw.offer(places, {column.name: column.known for column in columns})
    slices = [
        Part(len(places[span]), {c.name: c.take(span) for c in columns})
        for span in (slice(start, start + step) for start in range(0, rows, step))
    ]
    return LongTable(lambda: slices, rows, np.flatnonzero(draw.holds(places)))
