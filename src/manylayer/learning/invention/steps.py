"""Whole steps of a number, and what they leave over: `floor(x / 15)` and `x mod 7`."""

from collections.abc import Iterator

import numpy as np

from manylayer.language.nodes import Expr, op
from manylayer.learning.arrays import Floats
from manylayer.learning.fitters.products import promising_pairs
from manylayer.learning.fitters.pursuit import standardised
from manylayer.learning.fitters.sums import written_sum
from manylayer.learning.numbers import significant, simplest
from manylayer.learning.task import Task

SAMPLE = 1000
LEAST_CORRELATION = 0.85


def fit_floor(task: Task) -> Iterator[Expr]:
    """Fitted on the rows between the end values, which may be caps."""
    target = task.target
    rows = task.sample(SAMPLE, (target.codes > 0) & (target.codes < len(target.levels) - 1))
    if len(target.levels) < 4 or not task.terms.is_number.any():
        return
    pairs = promising_pairs(task, rows)[:2] if not target.has_classes else []
    numbers = task.with_helpers(pairs).terms.numbers()
    rise = significant(np.median(np.diff(target.levels)), 6)
    z = np.nan_to_num(standardised(numbers.on(rows))[0])
    correlations = z @ standardised(target.values[rows])[0] / len(rows)
    for i in np.argsort(-correlations, kind="stable")[:2]:
        known = rows[~np.isnan(numbers.columns[i][rows])]
        if correlations[i] < LEAST_CORRELATION:
            return
        x, steps = numbers.columns[i][known], np.rint(target.values[known] / rise)
        run = _run(x, steps)
        for width in dict.fromkeys(
            simplest(run * (1 - e), run * (1 + e)) for e in (0.15, 0.05, 0.01, 1e-3, 1e-4)
        ):
            # floor((x + shift) / width) is right where width*steps - x <= shift < that + width.
            needs = np.sort(width * steps - x)
            spare = len(needs) // 100
            low, high = needs[-1 - spare], needs[spare] + width * (1 - 1e-9)
            if width > 0 and low <= high:
                whole = float(np.floor(high / width))
                shift = simplest(low - whole * width, high - whole * width)
                quotient = written_sum([1.0], [numbers.exprs[i]], shift)
                floor = quotient if width == 1 else op("/", quotient, width)
                if width != 1 or (x % 1).any():
                    floor = op("floor", floor)
                yield from _capped(
                    written_sum([rise], [floor], significant(whole * rise, 12)), task
                )


def _run(x: Floats, steps: Floats) -> float:
    """How far `x` goes for one step, by a fit that leaves out the rows furthest from it."""
    kept = np.ones(len(x), dtype=bool)
    for _ in range(3):
        design = np.column_stack([steps, np.ones(len(x))])
        line = np.linalg.lstsq(design[kept], x[kept])[0]
        misses = np.abs(x - design @ line)
        kept = misses <= 3 * np.median(misses)
    return float(line[0])


def _capped(rule: Expr, task: Task) -> Iterator[Expr]:
    """The rule held within the target's range, where it would leave it.

    Grades that have a floor have a ceiling too, although no row may reach past it.
    """
    values, (least, greatest) = task.scope.evaluate(rule), task.target.levels[[0, -1]].tolist()
    yield rule
    if has_floor := (values < least).any():
        rule = op("max", rule, least)
    has_ceiling = (values > greatest).any() or (has_floor and task.target.has_classes)
    yield op("min", rule, greatest) if has_ceiling else rule


def fit_remainder(task: Task) -> Iterator[Expr]:
    target, numbers, rows = task.target, task.terms.numbers(), task.sample(SAMPLE // 5)
    if target.field.decimals or not numbers.exprs or np.abs(target.levels).max() > 1e15:
        return
    first = float(target.levels[0] == 1)
    span = target.levels[-1] - first + 1
    for modulus in dict.fromkeys([span, simplest(span, 1.1 * span)]) if span > 1 else ():
        shifts = (target.values[rows] - first - numbers.on(rows)) % modulus
        usual = np.sort(shifts, axis=1)[:, len(rows) // 2]
        for i in np.flatnonzero(np.mean(shifts == usual[:, None], axis=1) > 0.85):
            shift = float(usual[i] - modulus * (usual[i] > modulus / 2))
            remainder = op("mod", written_sum([1.0], [numbers.exprs[i]], shift), float(modulus))
            yield written_sum([1.0], [remainder], first)
