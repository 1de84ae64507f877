"""Formulas that are rounded to a multiple: to the nearest 0.05, or up to the next 500.

If a column's values are multiples of more than its last printed place, the other solvers are asked
for how many of that unit each row holds, which is a whole number like any other.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from manylayer.language.nodes import Const, Expr, Op, op, weighted
from manylayer.learning.algebra import opened
from manylayer.learning.numbers import denoised
from manylayer.learning.score import Candidate
from manylayer.learning.spelling import written_sum
from manylayer.learning.task import Task
from manylayer.learning.variable import Variable
from manylayer.tables.column import Kind

GROUP = 8
"""So many values seldom share a divisor by chance, and seldom include a wrong cell."""

TO_PLACES = {"round": "round", "floor": "round_down", "ceil": "round_up"}


def multiples(task: Task, search: Callable[[Task], Candidate]) -> Iterator[Expr]:
    target = task.target
    if task.is_part or target.field.kind is not Kind.NUMBER or not (unit := _unit(task)):
        return
    field = replace(target.field, name="", decimals=0, digits=15)
    counts = Variable(field, (target.values / unit).round(6), {})
    match search(task.giving(counts)).rule:
        case Op("floor" | "ceil" as rounding, (inner,)) | Op(
            "round" as rounding, (inner, Const(0))
        ):
            amount = written_sum(*opened(inner, unit))
            if (places := -math.log10(unit)).is_integer():
                yield op(TO_PLACES[rounding], amount, places)
            units = op("/", amount, unit)
            whole = op(rounding, units, 0.0) if rounding == "round" else op(rounding, units)
            yield weighted([(unit, whole)])


def _unit(task: Task) -> float | None:
    """The greatest common divisor of most of the target's values, unless it is their last place."""
    rows, scale = task.varied_rows(), 10.0**task.target.field.decimals
    steps = np.rint(task.target.values[rows[: len(rows) // GROUP * GROUP]] * scale)
    if not len(steps) or np.abs(steps).max() > 1e12:
        return None
    divisors = np.gcd.reduce(steps.astype(np.int64).reshape(GROUP, -1))
    usual = int(np.quantile(divisors, 0.5, method="higher"))
    return denoised(usual / scale) if usual > 1 else None
