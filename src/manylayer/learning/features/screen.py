"""Rank many candidate helpers at once by what each tells about a concept's class."""

from collections.abc import Iterable
from math import log2

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.learning.arrays import Floats, Ints, distinct, highest
from manylayer.learning.screens.cells import Prior, ranked_bits, split_bits
from manylayer.learning.task import Task
from manylayer.learning.variable import Variable

SAMPLE = 480
WINDOW = 50
BINS = 20
IMPURITY = 0.6

LEAST_SHARE = 0.05
"""A helper that tells less of the classes than this refines a guess, and is no part of a rule."""

MOST_TOGETHER, RUNNERS = 6, 3
MOST_LEFT = 0.7
"""Helpers that between them leave more of the classes than this are not worth a search."""


class Screen:
    """A sample of rows in which a rare class is well represented, and so are its near misses."""

    def __init__(self, task: Task, size: int = SAMPLE) -> None:
        rows = np.union1d(task.sample(size), _hard_rows(task))
        self.rows = rows[np.argsort(task.target.codes[rows], kind="stable")]
        self.classes = task.target.codes[self.rows]
        counts = np.maximum(np.bincount(self.classes), 1)
        self._prior = Prior.of(np.log2(len(rows) / counts), len(rows), IMPURITY)
        self.whole = float(counts @ np.log2(len(rows) / counts))
        self.price = max(log2(len(task.pool) + 1) + 6, LEAST_SHARE * self.whole)
        """What a helper must save, over the blocks that it is made of, to be worth trying."""

    def by_level(self, levels: Ints, cells: Ints | None = None) -> Floats:
        """The classes' bits given each of some discrete candidates, shaped `(candidates, rows)`.

        Other features may have parted the rows into `cells` already.
        """
        codes = np.minimum(levels, len(self.rows)).T.astype(np.uint16, order="C")
        starts = np.append(0, np.cumsum(codes.max(axis=0) + 1, dtype=np.intp))
        cells = np.zeros(len(self.rows), np.intp) if cells is None else cells
        rows = np.argsort(cells, kind="stable")
        own = cells[rows].astype(np.uint16)
        return split_bits(codes, starts, rows, own, self.classes[rows], self._prior)

    def together(self, levels: Ints) -> list[int]:
        """The candidates that tell most between them, chosen in turn, each with its runners-up."""
        chosen, cells = list[int](), np.zeros(len(self.rows), np.intp)
        left = whole = self.by_level(cells[None])[0]
        for _ in range(MOST_TOGETHER if len(levels) else 0):
            bits = self.by_level(levels, cells)
            gains = left - bits - log2(len(levels)) / 2
            if not len(best := highest(np.where(gains > 0, gains, -np.inf), RUNNERS)):
                break
            chosen, left = [*chosen, *best.tolist()], bits[best[0]]
            cells = distinct(cells * (levels[best[0]].max() + 1) + levels[best[0]])[1]
        return list(dict.fromkeys(chosen)) if left < MOST_LEFT * whole else []

    def scope(self, task: Task, columns: Iterable[Variable]) -> Scope:
        """Some columns on these rows alone."""
        return task.scope.holding(len(self.rows), {v.name: v.values[self.rows] for v in columns})

    def by_value(self, values: Floats) -> Floats:
        """The same for numbers: once cut into bins of equal count, and once value by value."""
        bins = min(BINS, len(self.rows) // 8 + 2)
        return ranked_bits(values, np.argsort(values, axis=1), self.classes, bins, self._prior)


def _hard_rows(task: Task) -> Ints:
    """Rows of the commonest class that lie among other classes, along the most telling number.

    Far from a boundary one column parts the classes as well as the formula that draws it.
    """
    target, best, most = task.target, np.zeros(0, dtype=np.intp), 0.0
    is_rare = target.known & (target.codes != target.counts.argmax())
    if target.size <= 2 * SAMPLE or is_rare.sum() > target.size / 5:
        return best
    for variable in (v for v in task.pool if v.is_number and not v.has_classes):
        if not len(rows := variable.order[target.known[variable.order]]):
            continue
        nearby = np.convolve(is_rare[rows], np.ones(WINDOW))[WINDOW // 2 :][: len(rows)]
        if (crowding := float(nearby @ is_rare[rows])) > most:
            best, most = (
                rows[highest(np.where(is_rare[rows], -np.inf, nearby), SAMPLE // 3)],
                crowding,
            )
    return best
