"""A lookup's cases laid out once as a grid, so that evaluating it is a matter of indexing."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manylayer.language.nodes import Lookup, Value

Positions = NDArray[np.integer[Any]]

DENSE_CELLS = 1 << 16
"""A lookup with more key combinations than this tries its cases in turn instead."""


class Grid:
    """Which answer each combination of keys gives.

    Attributes:
        axes: For each key, the place of every value that a pattern names. One more place, the
            last, stands for all other values.
        answers: The values that the lookup can give, the default first.
    """

    def __init__(self, lookup: Lookup) -> None:
        cases = lookup.cases[::-1]  # so that the first to match is the last to be written
        self.axes = [
            _numbered([value for case in lookup.cases for value in case.patterns[k]])
            for k in range(len(lookup.keys))
        ]
        self.answers = _numbered([lookup.default, *(case.value for case in cases)])
        self._shape = [len(axis) + 1 for axis in self.axes]
        self._cases = [(self._spans(patterns), self.answers[value]) for patterns, value in cases]
        self._cells = self._filled() if math.prod(self._shape) <= DENSE_CELLS else None

    def at(self, places: Sequence[Positions]) -> Positions:
        """The position of each row's answer, from its keys' places along the axes."""
        if self._cells is None:
            found = np.zeros(len(places[0]), np.intp)
            for spans, answer in self._cases:
                found[np.all(list(map(np.isin, places, spans)), axis=0)] = answer
            return found
        cell = places[0].astype(np.intp)
        for along, length in zip(places[1:], self._shape[1:], strict=True):
            cell *= length
            cell += along
        return self._cells.take(cell)

    def _spans(self, patterns: tuple[tuple[Value, ...], ...]) -> list[Sequence[int]]:
        return [
            [axis[value] for value in pattern] or range(len(axis) + 1)
            for axis, pattern in zip(self.axes, patterns, strict=True)
        ]

    def _filled(self) -> Positions:
        cells = np.zeros(self._shape, np.min_scalar_type(len(self.answers)))
        for spans, answer in self._cases:
            if math.prod(map(len, spans)) > 32:
                cells[np.ix_(*spans)] = answer
            else:  # most cases cover a cell or two, for which building an index costs far more
                for cell in product(*spans):
                    cells[cell] = answer
        return cells.ravel()


grid_of = lru_cache(maxsize=1024)(Grid)


def _numbered(values: list[Value]) -> dict[Value, int]:
    return {value: place for place, value in enumerate(dict.fromkeys(values))}
