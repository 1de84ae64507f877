"""A number that is a copy of one column on some rows, and of another on the rest."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from manylayer.language.nodes import Expr, op
from manylayer.learning.packing import Rows, pack
from manylayer.learning.task import Task
from manylayer.learning.unit import NEAR_QUANTITY_SHARE

MOST_COPIED = 4
MOST_CANDIDATES = 12
MOST_COVERS = 4

LEAST_SHARE = 0.005
"""A column that equals the target on fewer rows than this does so by chance."""


def fit_extreme(task: Task) -> Iterator[Expr]:
    """The least or the greatest of some columns."""
    y, copies = task.target.values, _copies(task)
    spare = NEAR_QUANTITY_SHARE * len(task.target.order)
    sides: dict[str, np.ufunc] = {"min": np.less, "max": np.greater}
    for operator, passes in sides.items():
        bounds = {
            column: rows
            for column, rows in copies.items()
            if np.count_nonzero(passes(task.scope.evaluate(column), y)) <= spare / 2
        }
        yield from (op(operator, *columns) for columns in _covers(bounds, task))


def copied(task: Task) -> list[tuple[Expr, ...]]:
    """Small sets of columns of which one or another equals the target on nearly every row."""
    return _covers(_copies(task), task)


def _copies(task: Task) -> dict[Expr, Rows]:
    """The numbers that equal the target on some rows but not on nearly all, the likest first."""
    rows = len(task.target.order)
    equal = ((v.ref, pack(v.values == task.target.values)) for v in task.columns if v.is_number)
    some = [pair for pair in equal if LEAST_SHARE <= pair[1].bit_count() / rows <= 1 - LEAST_SHARE]
    return dict(sorted(some, key=lambda pair: -pair[1].bit_count()))


def _covers(copies: Mapping[Expr, Rows], task: Task) -> list[tuple[Expr, ...]]:
    """The sets that leave the fewest rows, where a further column must pay for itself."""
    columns, rows = list(copies)[:MOST_CANDIDATES], len(task.target.order)
    prices: dict[tuple[Expr, ...], float] = {}
    for size in range(2, MOST_COPIED + 1):
        for chosen in combinations(columns, size):
            covered = 0
            for column in chosen:
                covered |= copies[column]
            if (left := rows - covered.bit_count()) <= NEAR_QUANTITY_SHARE * rows:
                prices[chosen] = left + 3 * size
    return sorted(prices, key=prices.__getitem__)[:MOST_COVERS]
