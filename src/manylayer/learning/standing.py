"""How good a search's best rule is so far, which decides how much more work it is worth."""

from manylayer.language.nodes import Bands, Expr, Lookup, Ref, Sum, uses, walk
from manylayer.learning.score import PLAIN_BITS, Candidate, is_proven, unexplained_bits
from manylayer.learning.solvers.branches.pieces import (
    LEAST_ROWS,
)
from manylayer.learning.solvers.logic.chains import MOST_BRANCHES
from manylayer.learning.spelling import spelling_bits
from manylayer.learning.task import Task
from manylayer.learning.tolerance import Rounding
from manylayer.learning.validation import FEW_EXCEPTIONS, have_a_pattern
from manylayer.learning.variable import Variable
from manylayer.model.concept import Status

CONSTANT_BITS = 3.0
"""What a column that never varies costs."""

CLOSE_SHARE = 0.25
"""A candidate is close if it costs at most this share of its column's bits."""

LEAST_TELLING = 40
"""So many exceptions without a pattern show that no other column would mend them."""


def is_close(candidate: Candidate, target: Variable) -> bool:
    """Whether a candidate costs little beside the column that it explains."""
    return candidate.bits <= max(CLOSE_SHARE * unexplained_bits(target), CONSTANT_BITS)


def is_sure(task: Task) -> bool:
    """Whether the best rule has the right parents: it is cheap, and errs at random if at all."""
    best = task.best
    if not best.is_rule or not is_close(best, task.target):
        return False
    if best.exceptions >= LEAST_TELLING and best.rule not in task.findings.patterned:
        task.findings.patterned[best.rule] = have_a_pattern(best, task)
    is_few = best.exceptions < LEAST_ROWS and not task.target.has_classes
    return is_few or not best.exceptions or not task.findings.patterned.get(best.rule, True)


def weighs(candidate: Candidate, task: Task) -> bool:
    """Whether a candidate reads a number with too many values to be a class."""
    return any(not task.study.variables[name].has_classes for name in candidate.parents)


def is_settled(task: Task) -> bool:
    """Whether the best rule is a short formula that errs seldom, with no table or branch in it."""
    best = task.best
    has_cases = has_table(best.rule) or uses(best.rule, "if")
    is_formula = not task.target.has_classes or isinstance(best.rule, Sum)
    is_exact = best.exceptions <= FEW_EXCEPTIONS * best.rows and best.rounding < Rounding.PARENTS
    rounds = uses(best.rule, "round", "round_down", "round_up")
    is_brief = not (rounds or best.rounding) or best.written < PLAIN_BITS / 2
    return (
        is_exact
        and is_formula
        and is_brief
        and not has_cases
        and best.is_rule
        and is_close(best, task.target)
    )


def is_plain(task: Task) -> bool:
    """Whether the best rule is exact over a few columns, and too short to invent for."""
    best = task.best
    is_exact = best.status is Status.EXACT and not best.rounding and len(best.parents) <= 3
    return is_exact and spelling_bits(best.rule) < PLAIN_BITS / 3 and is_close(best, task.target)


def is_final(task: Task) -> bool:
    """Whether a rule is proven, reads each column once, and lists no values of a formula."""
    best, target = task.best, task.target
    kinds = (Bands, Lookup) if target.is_number else Lookup
    lists_values = any(isinstance(node, kinds) for node in walk(best.rule))
    repeats = sum(isinstance(node, Ref) for node in walk(best.rule)) > len(best.parents)
    return is_proven(best, target) and not (best.rounding or lists_values or repeats)


def has_table(rule: Expr) -> bool:
    return any(isinstance(node, Bands | Lookup) for node in walk(rule))


def share_left(task: Task) -> float:
    """The share of a target's bits, or of its spread, that the best try so far leaves."""
    target = task.target
    # A few amounts that recur are those of a few things, which any column tells apart.
    if target.is_sparse and target.has_classes and len(target.levels) > 2 * MOST_BRANCHES:
        return 0.0 if task.best.is_rule else 1.0
    return min(task.best.bits / max(unexplained_bits(task.target), 1), task.findings.spread)
