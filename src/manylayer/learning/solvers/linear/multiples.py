"""Values that are all multiples: of a unit such as 0.05 or 500, or of another column.

Digits seldom divide by chance, so the other solvers are asked for the quotient. That finds a
formula which was rounded to a multiple, and one which was rounded before it was multiplied.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from manylayer.language.nodes import Const, Expr, Op, op, weighted
from manylayer.language.operators.operator import finite
from manylayer.learning.algebra import opened
from manylayer.learning.arrays import Ints, highest
from manylayer.learning.numbers import denoised
from manylayer.learning.score import MOST_EXCEPTIONS, Candidate
from manylayer.learning.spelling import written_sum
from manylayer.learning.task import Task
from manylayer.learning.variable import Variable
from manylayer.tables.column import Kind

GROUP = 8
"""So many values seldom share a divisor by chance, and seldom include a wrong cell."""

LEAST_BITS, MOST_FACTORS = 40.0, 2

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


def factors(task: Task, search: Callable[[Task], Candidate]) -> Iterator[Expr]:
    """A column that divides the target's digits, times a formula for what is left."""
    target, rows = task.target, task.varied_rows()
    if task.is_part or target.field.kind is not Kind.NUMBER or not len(rows):
        return
    numbers = [v for v in task.columns if v.field.kind is Kind.NUMBER and len(v.levels) > GROUP]
    told = [_dividing_bits(number, target, rows) for number in numbers]
    for at in highest(np.where(np.greater(told, LEAST_BITS), told, -np.inf), MOST_FACTORS):
        factor = numbers[at]
        places = max(target.field.decimals - factor.field.decimals, 0)
        field = replace(target.field, name="", decimals=places, digits=15)
        quotient = Variable(field, finite(target.values / factor.values).round(places), {})
        if (found := search(task.giving(quotient))).is_rule:
            yield op("*", factor.ref, found.rule)


def _dividing_bits(factor: Variable, target: Variable, rows: Ints) -> float:
    """How unlikely it is that a column's digits divide nearly all of the target's, as they do."""
    y, x = (np.rint(np.abs(v.values[rows]) * 10.0**v.field.decimals) for v in (target, factor))
    is_telling = (x > 1) & (y > 0) & (y < 1e14) & (x != y)
    divides = y[is_telling] % x[is_telling] == 0
    if divides.sum() < (1 - MOST_EXCEPTIONS / 2) * len(divides) or len(divides) < 2 * GROUP:
        return 0.0
    # A divisor that all the target's values share says nothing about any one row.
    shared = np.gcd.reduce(y[is_telling].astype(np.int64))
    own = x[is_telling][divides].astype(np.int64)
    return float(np.log2(own / np.gcd(own, shared)).sum())


def _unit(task: Task) -> float | None:
    """The greatest common divisor of most of the target's values, unless it is their last place."""
    rows, scale = task.varied_rows(), 10.0**task.target.field.decimals
    steps = np.rint(task.target.values[rows[: len(rows) // GROUP * GROUP]] * scale)
    if not len(steps) or np.abs(steps).max() > 1e12:
        return None
    divisors = np.gcd.reduce(steps.astype(np.int64).reshape(GROUP, -1))
    usual = int(np.quantile(divisors, 0.5, method="higher"))
    return denoised(usual / scale) if usual > 1 else None
