"""Conditions that choose which column the target copies, as an address does in a multiplexer.

Such a condition tells nothing by itself. It shows by making other columns tell more on each side.
"""

from collections.abc import Iterator

import numpy as np

from manylayer.language.nodes import Const, Expr, op
from manylayer.learning.arrays import Floats, Ints
from manylayer.learning.task import Task
from manylayer.learning.terms import negated

SAMPLE = 8000
LEAST_SOURCES = 4
"""Among fewer columns, a lookup says it better."""

MOST_DEPTH = 6
LEAST_ROWS = 8
PURE = 0.97

LEAST_GAIN = 3.0
"""Standard deviations by which a split must beat chance."""


def fit_selector(task: Task) -> Iterator[Expr]:
    """A decision tree whose leaves are columns of the target's kind, or constants."""
    target, rows = task.target, task.rows(SAMPLE)
    sources = [v for v in task.columns if v.field.kind is target.field.kind]
    switches = np.flatnonzero(~task.terms.is_number)
    tests = [task.terms.exprs[at] for at in switches]
    holds = [task.terms.columns[at][rows] == 1 for at in switches]
    for key in (v for v in task.columns if v.is_number and v.has_classes):
        tests += [op("==", key.ref, level) for level in key.levels.tolist()]
        holds += [key.values[rows] == level for level in key.levels]
    if len(sources) < LEAST_SOURCES or not tests:
        return
    leaves: list[Expr] = [variable.ref for variable in sources]
    values = np.array([variable.values[rows] for variable in sources])
    agrees = [*(values == target.values[rows])]
    if target.is_flag:
        leaves += [*map(negated, leaves), Const(False), Const(True)]
        agrees += [*(~one for one in agrees), target.values[rows] == 0, target.values[rows] == 1]
    right, sides = np.array(agrees, np.float64), np.array(holds, np.float64)
    chance = float(((target.counts / target.counts.sum()) ** 2).sum())
    signs = (right[: len(sources)] - chance) / np.sqrt(chance * (1 - chance))

    def grown(own: Ints, depth: int) -> Expr | None:
        shares = right[:, own].mean(axis=1)
        if shares.max() >= PURE:
            return leaves[int(shares.argmax())]
        varying = signs[np.ptp(values[:, own], axis=1) != 0][:, own]
        at = _best_split(varying, sides[:, own]) if depth < MOST_DEPTH and len(varying) else None
        if at is None or (yes := grown(own[sides[at, own] == 1], depth + 1)) is None:
            return None
        no = grown(own[sides[at, own] == 0], depth + 1)
        return None if no is None else op("if", tests[at], yes, no)

    if (rule := grown(np.arange(len(rows)), 0)) is not None:
        yield rule


def _best_split(signs: Floats, sides: Floats) -> int | None:
    """The test on whose two sides the columns' agreement with the target differs most."""
    rows, inside = sides.shape[1], sides.sum(axis=1)
    centred = signs - signs.mean(axis=1, keepdims=True)
    spread = inside * (rows - inside) / rows
    is_large = np.minimum(inside, rows - inside) >= LEAST_ROWS
    squares = ((sides @ centred.T) ** 2).sum(axis=1) / np.where(is_large, spread, np.inf)
    gains = (squares - len(signs)) / np.sqrt(2 * len(signs))
    return int(gains.argmax()) if gains.max() > LEAST_GAIN else None
