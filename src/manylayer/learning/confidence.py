"""How far a unit can be trusted, which settles how much more searching it calls for."""

from manylayer.learning.task import Task
from manylayer.learning.unit import WRONG_CELLS_SHARE, Unit, unexplained_bits
from manylayer.learning.variable import Variable
from manylayer.model.concept import Status

CONSTANT_BITS = 3.0
"""What a column that never varies costs: more than following a rule that many siblings share."""

CLOSE_SHARE = 0.25
"""Of the bits that a column costs without a rule."""

LONG_SHARE = 0.25
"""Of a column's bits: a rule that takes more to write is long."""


def is_close(unit: Unit, target: Variable) -> bool:
    """Whether a unit costs little beside the column that it explains."""
    return unit.bits <= max(CLOSE_SHARE * unexplained_bits(target), CONSTANT_BITS)


def is_crisp(unit: Unit, target: Variable) -> bool:
    """Whether a rule errs no more than wrong cells would make it. A formula is never luck."""
    is_clean = unit.exceptions <= WRONG_CELLS_SHARE * unit.rows
    return unit.is_rule and (not target.has_classes or is_clean)


def is_sure(unit: Unit, task: Task) -> bool:
    """Whether a rule must have the right parents: it is cheap, and errs at random if at all."""
    if not unit.is_rule or not is_close(unit, task.target):
        return False
    return unit.status is Status.EXACT or task.errs_at_random(unit)


def is_patchwork(unit: Unit, target: Variable, errors: float, *, on_estimates: bool) -> bool:
    """Whether a rule that errs on this share of rows is two of: long, often wrong, on estimates.

    Such a rule can often be pieced together from correlated labels, or along a noisy boundary. It
    is no use for checking, and it may still become the statistical unit if it predicts best.
    """
    is_long = unit.written > LONG_SHARE * target.whole_bits
    faults = is_long + (errors > WRONG_CELLS_SHARE) + on_estimates
    return bool(target.has_classes and errors and faults >= 2)


def weighs(unit: Unit, task: Task) -> bool:
    """Whether a unit reads a number with too many values to be a class."""
    return any(not task.study.variables[name].has_classes for name in unit.parents)
