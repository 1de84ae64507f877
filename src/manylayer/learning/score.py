"""The one score: the description length of a column under a rule, in bits.

It is the bits that write the rule, and those that state what the rule gets wrong or leaves open.
"""

from dataclasses import dataclass, field

import numpy as np

from manylayer.language.nodes import Expr, parents
from manylayer.language.noise import float_noise
from manylayer.learning.arrays import Floats, Mask
from manylayer.learning.cost import rule_bits
from manylayer.learning.study import Study
from manylayer.learning.tolerance import Misses, Rounding, misses_of
from manylayer.learning.variable import Variable, log2_factorial
from manylayer.model.concept import Status
from manylayer.tables.column import Kind

MOST_EXCEPTIONS = 0.2
"""A candidate that errs on a larger share of its rows is not worth validating."""

PLAIN_BITS = 80.0
"""A rule this short is not beaten by one with a slow solver's work inside it."""

AMPLE = 30
"""A rule is proven if its column holds so many times its bits."""

ROW_BITS = 5.0
"""The most that an unexplained cell costs. Without a cap, which of two columns is derived from
the other would be settled by their spread and not by their rules."""

BLANK_BITS = 0.1
"""What a rule pays for a row on which a parent is blank: enough to prefer the rule that covers
more, too little to prefer a stand-in that errs."""

ROUNDING_BITS = {Rounding.NONE: 0.0, Rounding.OWN: 8.0, Rounding.PARENTS: 12.0}

TIGHT_BITS = 25.0

BACKWARD_BITS = 0.4
"""Breaks ties: a derived column tends to stand to the right of its parents."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """A rule for one concept, and how it fares on the table.

    Attributes:
        status: `STATISTICAL` is any expression that falls short of a rule but saves bits. Until it
            has been validated, `EXACT` and `NEAR` say only that it might be a rule.
        written: The part of `bits` that goes on the rule itself.
        tolerance: The most that its rounding allows on any row.
        is_approximate: It falls short of a rule in one way only: its exceptions are gathered in one
            place, or its cuts are arbitrary.
        reversible: Parents that could as well be computed from the concept.
    """

    rule: Expr
    parents: tuple[str, ...]
    status: Status
    bits: float
    written: float
    rows: int
    exceptions: int
    rounding: Rounding
    tolerance: float
    wrong: Mask = field(repr=False, compare=False)
    is_approximate: bool = False
    reversible: tuple[str, ...] = ()

    @property
    def is_rule(self) -> bool:
        return self.status.is_rule

    @property
    def rank(self) -> tuple[bool, float]:
        """Sorts rules first, then by bits."""
        return not self.is_rule, self.bits

    def beats(self, other: "Candidate") -> bool:
        """As `rank` says, but that no near rule is believed while an approximation does better."""
        if all(one.is_approximate or one.status is Status.NEAR for one in (self, other)):
            return self.bits < other.bits
        return self.rank < other.rank


def judge(rule: Expr, target: Variable, study: Study, price: float | None = None) -> Candidate:
    """Score a rule for a target, on the rows where no cell that it touches is under suspicion.

    A rule that comes with a `price` is paid for elsewhere, so it need not save bits here.
    """
    reads = parents(rule)
    trusted = target.known & study.trusted([target.name, *reads])
    expected = study.scope.evaluate(rule)
    covered, uncovered = trusted & ~np.isnan(expected), trusted & np.isnan(expected)
    noise = float_noise(rule, study.scope) if target.is_number and reads else 0.0
    misses = misses_of(rule, expected, covered, target, study, noise)
    rows, exceptions = int(covered.sum()), int(misses.wrong.sum())

    written = _written_bits(rule, reads, target, study) if price is None else price
    left = exception_bits(target, expected, covered, misses.wrong) + _blur_bits(
        target, misses, rows
    )
    saves = bool(reads) and target.bits(covered) > left + written
    if (saves or price is not None) and exceptions <= MOST_EXCEPTIONS * rows:
        status = Status.NEAR if exceptions else Status.EXACT
        undefined = np.all([uncovered, *(study.variables[name].known for name in reads)], axis=0)
        bits = written + left + BLANK_BITS * uncovered.sum() + _stated_bits(target, undefined)
    else:
        status = Status.STATISTICAL if saves else Status.UNLEARNED
        bits = min(written + left + _stated_bits(target, uncovered), unexplained_bits(target) + 1)
    tolerance = float(misses.allowed[covered].max(initial=0))
    counts = rows, exceptions, misses.rounding, tolerance
    return Candidate(rule, reads, status, float(bits), written, *counts, misses.wrong)


def is_proven(candidate: Candidate, target: Variable) -> bool:
    """Whether a rule has no exception, on far too many rows for another to fit them by chance."""
    is_exact = candidate.is_rule and not candidate.exceptions and bool(candidate.parents)
    return is_exact and target.whole_bits > AMPLE * candidate.written


def unexplained_bits(target: Variable) -> float:
    """What a concept costs with no rule at all."""
    return min(target.whole_bits, ROW_BITS * target.size)


def choice_bits(rows: Floats | float, chosen: Floats | float) -> Floats:
    """The bits that single out some rows among others."""
    return log2_factorial(rows) - log2_factorial(chosen) - log2_factorial(np.subtract(rows, chosen))


def exception_bits(target: Variable, expected: Floats, covered: Mask, wrong: Mask) -> float:
    """Which rows are wrong, and what they hold instead."""
    if not wrong.any():
        return 0.0
    # Exceptions to a rare answer and to a common one are counted apart, each at its own rate.
    answers = np.zeros(len(expected), dtype=np.intp)
    is_chosen = target.has_classes and np.isin(expected[wrong], target.levels).all()
    if is_chosen:
        answers = np.searchsorted(target.levels, expected)
    rows = np.bincount(answers[covered]).astype(np.float64)
    errors = np.bincount(answers[wrong], minlength=len(rows)).astype(np.float64)
    what = _stated_bits(target, wrong) if len(target.levels) > 2 else 0.0
    if target.field.kind is Kind.NUMBER and not is_chosen:
        # Where only the exceptions call for values that the column cannot show, a parent is wrong.
        is_odd = np.abs((expected / target.step + 0.5) % 1 - 0.5) > 1e-3
        what += ROW_BITS * is_odd[wrong].sum() * (not is_odd[covered & ~wrong].any())
    return float((choice_bits(rows, errors) + 2 * np.log2(1 + errors)).sum()) + what


def _written_bits(rule: Expr, reads: tuple[str, ...], target: Variable, study: Study) -> float:
    here = study.positions.get(target.name, len(study.positions))
    return rule_bits(rule, study) + BACKWARD_BITS * sum(study.positions[p] > here for p in reads)


def _blur_bits(target: Variable, misses: Misses, rows: int) -> float:
    """Which cells the parents' rounding has moved, and by how much, up to the cap on a cell."""
    blurred = misses.blurred
    if not blurred.any():
        return ROUNDING_BITS[misses.rounding] + TIGHT_BITS * misses.is_tight
    widths = np.log2(np.maximum(2 * misses.allowed[blurred] / target.step[blurred] - 1, 1))
    moved = float(choice_bits(rows, blurred.sum()) + np.minimum(widths, ROW_BITS / 2).sum())
    # The same hidden digits are in every rule over those parents, so the amount counts for little.
    return ROUNDING_BITS[misses.rounding] + TIGHT_BITS + rows / 4 + moved / max(10, rows / 12)


def _stated_bits(target: Variable, rows: Mask) -> float:
    return float(np.minimum(target.surprise[target.codes[rows]], ROW_BITS).sum())
