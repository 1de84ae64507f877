"""The one score: what a rule costs, plus what it gets wrong, in bits; and its status."""

import math
from dataclasses import dataclass, field

import numpy as np

from manylayer.language.nodes import Expr, Lookup, parents
from manylayer.language.noise import float_noise
from manylayer.learning.arrays import Floats, Mask
from manylayer.learning.cost import rule_bits
from manylayer.learning.rounding import tolerance
from manylayer.learning.study import Study
from manylayer.learning.variable import Variable, log2_factorial
from manylayer.model.concept import Allowance, Status, disagree

MARGIN_BITS = 3.0
BRIEF_BITS = 200.0

NEAR_BITS_SHARE = 0.5
"""A rule leaves at most this share of its column's bits to exceptions and rounding."""

NEAR_CLASS_SHARE, NEAR_QUANTITY_SHARE = 0.05, 0.1
"""The largest share of rows that counts as isolated. A quantity is never right by luck."""

WRONG_CELLS_SHARE = 0.02
"""Up to this share of exceptions is put down to wrong cells, however long the rule."""

LEAST_COVER = 0.2
"""A rule must give a value on this share of the rows that have one."""

ROW_BITS = 5.0
"""The most that an unexplained cell costs. Without a cap, which of two columns is derived from
the other would be settled by their spread and not by their rules."""

BLANK_BITS = 0.1
"""What a rule pays for a row on which a parent is blank: enough to prefer the rule that covers
more, too little to prefer a stand-in that errs."""

ROUNDING_ROWS, WHOLE_ROUNDING_ROWS = 14, 100
"""Rounding is paid on so many rows: enough that a tighter rule wins, and for whole numbers that
a tolerance cannot stand in for a small missing term."""

EXPLORED_NEAR_SHARE = 0.025
"""Exceptions must be rarer still in a rule that nobody asked for."""

BACKWARD_BITS = 0.4
"""Breaks ties: a derived column tends to stand to the right of its parents."""


@dataclass(frozen=True, slots=True)
class Unit:
    """A rule for one concept, and how it fares on the table."""

    rule: Expr
    parents: tuple[str, ...]
    status: Status
    """`STATISTICAL` is any expression that falls short of a rule but saves bits."""
    bits: float
    written: float
    """The part of `bits` that goes on the rule itself."""
    rows: int
    exceptions: int
    tolerance: float
    wrong: Mask = field(repr=False, compare=False)
    is_approximate: bool = False
    """It would be a near rule, were its exceptions not gathered where it oversimplifies."""

    @property
    def is_rule(self) -> bool:
        return self.status.is_rule

    @property
    def rank(self) -> tuple[bool, float]:
        """Sorts rules first, then by bits."""
        return not self.is_rule, self.bits

    def beats(self, other: "Unit") -> bool:
        """As `rank` says, but that no near rule is believed while an approximation does better."""
        if all(unit.is_approximate or unit.status is Status.NEAR for unit in (self, other)):
            return self.bits < other.bits
        return self.rank < other.rank


def judge(rule: Expr, target: Variable, study: Study, price: float | None = None) -> Unit:
    """Score a rule for a target, on the rows where no cell that it touches is under suspicion.

    A rule that comes with a `price` is vouched for from elsewhere, so it need not rule out chance.
    """
    reads = parents(rule)
    trusted = target.known & study.trusted([target.name, *reads])
    expected = study.scope.evaluate(rule)
    covered, uncovered = trusted & ~np.isnan(expected), trusted & np.isnan(expected)
    noise = float_noise(rule, study.scope) if target.is_number else 0.0
    allowed = tolerance(rule, expected, study, target, noise)
    wrong = covered & disagree(target.values, expected, Allowance.of(target.field, allowed, noise))
    rows, exceptions = int(covered.sum()), int(wrong.sum())

    written = _written_bits(rule, reads, target, study) if price is None else price
    mistakes = _exception_bits(target, expected, covered, wrong)
    rounding = math.log2(1 + 2 * allowed / np.median(target.step[covered])) if allowed else 0.0
    exactly = Allowance.of(target.field, 0.0, noise)
    rounded = np.count_nonzero(disagree(target.values, expected, exactly)) if allowed else 0
    without, left = target.bits(covered), mistakes + rounding * min(rows, 2 * rounded)

    saves = bool(reads) and without - left - written >= margin_bits(study)
    is_credible = price is not None or (saves and _is_brief(rule, written, without, study))
    if (
        is_credible
        and exceptions <= _isolated_share(target, study) * rows
        and left <= NEAR_BITS_SHARE * without
        and _covers_enough(target, covered, uncovered)
        and study.knowledge.allows(target.name, set(reads))
    ):
        status = Status.NEAR if exceptions else Status.EXACT
        paid = ROUNDING_ROWS if target.field.decimals else WHOLE_ROUNDING_ROWS
        undefined = np.all([uncovered, *(study.variables[name].known for name in reads)], axis=0)
        bits = written + mistakes + rounding * (1 + paid * min(2 * rounded / max(rows, 1), 1))
        bits += BLANK_BITS * uncovered.sum() + _stated_bits(target, undefined)
    else:
        status = Status.STATISTICAL if saves else Status.UNLEARNED
        bits = min(written + left + _stated_bits(target, uncovered), unexplained_bits(target) + 1)
        bits += _source_bits(target)
    return Unit(rule, reads, status, float(bits), written, rows, exceptions, allowed, wrong)


def _written_bits(rule: Expr, reads: tuple[str, ...], target: Variable, study: Study) -> float:
    here = study.positions.get(target.name, len(study.positions))
    return rule_bits(rule, study) + BACKWARD_BITS * sum(study.positions[p] > here for p in reads)


def _isolated_share(target: Variable, study: Study) -> float:
    if not target.has_classes:
        return NEAR_QUANTITY_SHARE
    return EXPLORED_NEAR_SHARE if study.is_exploratory else NEAR_CLASS_SHARE


def unexplained_bits(target: Variable) -> float:
    """What a concept costs with no rule at all."""
    return min(target.whole_bits, ROW_BITS * len(target.order))


def _source_bits(target: Variable) -> float:
    """Settles which of several related columns is the one without a rule.

    Arithmetic adds digits, so it is the one with fewer. Blanks are to be no reason either way, so
    they are paid for as if they were not.
    """
    rows = max(len(target.order), 1)
    digits = target.whole_bits / rows + min(target.field.decimals, 6)
    per_row = max(unexplained_bits(target) / rows - BLANK_BITS, 0)
    return digits + per_row * (len(target.values) - rows)


def margin_bits(study: Study) -> float:
    """What a rule must save, after paying for itself, before chance is ruled out.

    When every column is a candidate, chance has as many tries.
    """
    return MARGIN_BITS + study.is_exploratory * (math.log2(len(study.variables)) + MARGIN_BITS)


def _is_brief(rule: Expr, written: float, without: float, study: Study) -> bool:
    """Whether a rule that nobody asked for tells more than the column that it restates."""
    names_codes = isinstance(rule, Lookup) and len(rule.keys) == 1
    most = without / 3 if names_codes else min(without / 3, max(BRIEF_BITS, without / 10))
    return not study.is_exploratory or written <= most


def _covers_enough(target: Variable, covered: Mask, uncovered: Mask) -> bool:
    """A rule that is blank on most rows, or on all of a common class, does not define a column."""
    shown = np.bincount(target.codes[covered], minlength=len(target.levels))
    lost = np.bincount(target.codes[uncovered], minlength=len(target.levels))[shown == 0]
    enough = shown.sum() >= LEAST_COVER * target.counts.sum()
    return bool(enough and lost.max(initial=0) < NEAR_QUANTITY_SHARE * target.counts.sum())


def _stated_bits(target: Variable, rows: Mask) -> float:
    return float(np.minimum(target.surprise[target.codes[rows]], ROW_BITS).sum())


def _exception_bits(target: Variable, expected: Floats, covered: Mask, wrong: Mask) -> float:
    """Which rows are wrong, and what they hold instead."""
    if not wrong.any():
        return 0.0
    # Exceptions to a rare answer and to a common one are counted apart, each at its own rate.
    answers = np.zeros(len(expected), dtype=np.intp)
    if target.has_classes:
        answers = np.searchsorted(target.levels, expected)
    rows = np.bincount(answers[covered])
    errors = np.bincount(answers[wrong], minlength=len(rows))
    which = log2_factorial(rows) - log2_factorial(errors) - log2_factorial(rows - errors)
    what = _stated_bits(target, wrong) if len(target.levels) > 2 else 0.0
    return float((which + 2 * np.log2(1 + errors)).sum()) + what
