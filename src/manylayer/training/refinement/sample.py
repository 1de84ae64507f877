"""Drawing the rows that the learner searches first."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from manylayer.model import passes
from manylayer.tables.column import Column, Mask, Part, Places
from manylayer.tables.sampling import Draw, priorities_of

ROWS = 20_000
"""A table with no more rows is learned whole. Of a longer one, so many are drawn uniformly."""

LEAST_STATED, MOST_STATED = 32, 1024
"""The sample has so many of the rows that state a column: the more columns, the fewer for each."""


class Population(NamedTuple):
    """All the rows behind a sample."""

    parts: Callable[[], Iterable[Part]]
    """A function that starts a pass over all the rows."""
    rows: int
    sampled: Places

    @classmethod
    def of(cls, columns: Sequence[Column], is_sampled: Mask) -> "Population":
        """The rows of columns that are in memory."""
        rows, step = len(is_sampled), max(passes.CELLS // len(columns), 1)
        spans = (slice(start, start + step) for start in range(0, rows, step))
        parts = [Part(len(is_sampled[at]), {c.name: c.take(at) for c in columns}) for at in spans]
        return cls(lambda: parts, rows, np.flatnonzero(is_sampled))


class FairDraw:
    """A uniform sample, plus some of the rows that state each sparse column.

    It looks at no value, so scores can be measured on it.
    """

    def __init__(
        self, names: Sequence[str], seed: int, sizes: tuple[int, int] | None = None
    ) -> None:
        """`sizes` are those of the uniform sample and of each column's, if not a long table's."""
        share = 2 * ROWS // max(len(names), 1)
        uniform, stated = sizes or (ROWS, min(max(share, LEAST_STATED), MOST_STATED))
        self._seed, self._uniform = seed, Draw(uniform)
        self._stating = {name: Draw(stated) for name in names}

    def offer(self, places: Places, known: Mapping[str, Mask]) -> Mask:
        """Take one more part, and say which of its rows are in the sample for now."""
        priorities = priorities_of(places, self._seed)
        drawn = self._uniform.offer(priorities)
        for name, stated in known.items():
            drawn |= self._stating[name].offer(priorities, stated)
        return drawn

    def holds(self, places: Places) -> Mask:
        """Which of these rows are in the sample."""
        drawn = [draw.priorities for draw in (self._uniform, *self._stating.values())]
        return np.isin(priorities_of(places, self._seed), np.concatenate(drawn))


def fair_sample(columns: Sequence[Column], seed: int) -> Mask:
    """The sample of a long table that is in memory."""
    known = {column.name: column.known for column in columns}
    return FairDraw(list(known), seed).offer(np.arange(len(columns[0].values)), known)
