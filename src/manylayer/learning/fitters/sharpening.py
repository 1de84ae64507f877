"""Give a long constant, such as a conversion's, the digits that every row needs.

Least squares on a sample leaves a weight a little off, which tips a few rows over their rounding,
and they would pass for wrong cells. The fit whose worst miss is least tips none.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import linprog

from manylayer.learning.arrays import Floats, highest
from manylayer.learning.fitters.relations import Limits, Relation, tidied
from manylayer.learning.task import Task

HALF = 0.5 + 1e-7
TIPPED = 0.75
"""Misses are in steps of the last printed place. Up to this, one may be a weight's fault."""

MOST_TIPPED = 0.1
"""Of the rows. More are put down to the rounding of the parents."""


def sharpened(found: Sequence[Relation], task: Task) -> Iterator[Relation]:
    """Better weights for each set of terms whose relations are all a little off."""
    rows = task.target.order
    y, step = task.target.values[rows], task.target.step[rows]
    for support in dict.fromkeys(relation.support for relation in found):
        x = task.terms.pick(list(support)).on(rows)
        own = [relation for relation in found if relation.support == support]
        misses = [np.abs(y - (r.weights @ x + r.bias) / r.divisor) / step for r in own]
        near = max((miss <= TIPPED for miss in misses), key=np.count_nonzero)
        tipped = [np.count_nonzero(miss[near] > HALF) for miss in misses]
        # A constant below the last place only makes up for a weight's missing digits.
        is_shifted = [0 < abs(r.bias / r.divisor) < step.min() for r in own]
        if np.logical_or(tipped, is_shifted).all() and min(tipped) < MOST_TIPPED * near.sum():
            for may_shift in (False, True):
                limits = Limits(x[:, near], y[near], HALF * step[near], 0, may_shift)
                if (weights := _least_worst(limits)) is not None:
                    yield from tidied(support, weights, limits)
                    break


def _least_worst(limits: Limits) -> Floats | None:
    """The weights whose worst miss is least, if that is within the limits."""
    design = np.vstack([limits.x, np.ones((int(limits.may_shift), len(limits.y)))]) / limits.allowed
    scales = np.abs(design).max(axis=1) + 1e-300
    design, y = design.T / scales, limits.y / limits.allowed
    if not (np.isfinite(design).all() and np.isfinite(y).all()):
        return None
    start = np.linalg.lstsq(design, y)[0]
    misses = y - design @ start
    # The best fit is so near to this one that only its worst rows can bind.
    worst = highest(np.abs(misses), 10 * int(np.sqrt(len(y))))
    sides = np.vstack([design[worst], -design[worst]])
    best = linprog(
        np.append(np.zeros(len(start)), 1),
        A_ub=np.column_stack([sides, -np.ones(len(sides))]),
        b_ub=np.append(misses[worst], -misses[worst]),
        bounds=(None, None),
    )
    if best.x is None or best.x[-1] > 1:
        return None
    return np.asarray((start + best.x[:-1]) / scales)[: len(limits.x)]
