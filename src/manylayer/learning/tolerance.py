"""How far rounding alone can put a right cell from its rule's value.

A tolerance is worked out from printed precision, row by row. The misses say only if it applies.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import Expr
from manylayer.language.noise import carried
from manylayer.learning.arrays import Floats, Mask
from manylayer.learning.study import Study
from manylayer.learning.variable import Variable
from manylayer.model.concept import Allowance, disagree
from manylayer.tables.column import Kind

ROUNDED_SHARE = 0.004
"""Rounding shows on many rows. A small miss on fewer than this share is a wrong cell."""


class Rounding(IntEnum):
    """Whose last printed places a rule's misses are put down to."""

    NONE = 0
    OWN = 1
    PARENTS = 2  # and its own


class Misses(NamedTuple):
    """Where a rule's values are off."""

    rounding: Rounding
    wrong: Mask
    """Further than the rounding allows."""
    blurred: Mask
    """Further than the target's own rounding allows, but within its parents'."""
    allowed: Floats
    is_tight: bool = False
    """They are far smaller than rounding would leave, as if a parent came from the target."""


def hidden_error(variable: Variable) -> Floats:
    """What a column's printing may hide. Whole numbers are taken as counts, and so as exact."""
    is_rounded = variable.field.kind is Kind.NUMBER and variable.field.decimals
    return variable.step * (0.5 if is_rounded else 0.0)


def carried_error(rule: Expr, study: Study) -> Floats:
    """The parents' hidden errors carried through a rule, on every row."""
    _, errors = carried(rule, study.scope, lambda name: hidden_error(study.variables[name]))
    return np.nan_to_num(errors, posinf=0.0) + np.zeros(study.scope.rows)


def misses_of(
    rule: Expr, expected: Floats, rows: Mask, target: Variable, study: Study, noise: float
) -> Misses:
    """The rule's misses among some rows, under the least rounding that the rows call for."""
    wrong = rows & disagree(target.values, expected, Allowance.of(target.field, 0.0, noise))
    misses = Misses(Rounding.NONE, wrong, np.zeros_like(wrong), np.zeros(len(wrong)))
    least = max(ROUNDED_SHARE * np.count_nonzero(rows), 2)
    if target.field.kind is not Kind.NUMBER:
        return misses
    sizes = np.abs(target.values - expected) - noise
    for rounding in (Rounding.OWN, Rounding.PARENTS):
        if np.count_nonzero(misses.wrong) <= least:
            break
        allowed = target.step / 2
        allowed = allowed if rounding is Rounding.OWN else allowed + carried_error(rule, study)
        excused = misses.wrong & (sizes <= allowed * (1 + 1e-6))
        # A miss that is the same on most rows is a wrong constant, and no rounding.
        dust = 2 * noise + 1e-6 * target.step.min(initial=np.inf)
        is_shift = excused.sum() > 0.9 * rows.sum() and np.ptp(sizes[excused]) <= dust
        if excused.sum() > least and not is_shift:
            blurred = excused & (sizes > target.step / 2 * (1 + 1e-6))
            is_tight = excused.sum() >= 20 and np.median((sizes / target.step)[excused]) < 0.12
            misses = Misses(rounding, misses.wrong & ~excused, blurred, allowed, bool(is_tight))
    return misses
