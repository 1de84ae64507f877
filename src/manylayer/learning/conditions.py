"""The simple tests that a column offers to logic, each with the rows on which it holds."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import Expr, op
from manylayer.learning.arrays import Mask
from manylayer.learning.numbers import Cut, tidy_cut
from manylayer.learning.packing import Rows, Words, pack, words_of
from manylayer.learning.terms import above, common_levels, negated
from manylayer.learning.variable import Variable
from manylayer.tables.column import Kind

CUTS = 12
"""The cuts of a number that logic starts from. It moves those that it keeps."""


class Condition(NamedTuple):
    """A test of a blank does not hold."""

    expr: Expr
    rows: Rows
    number: Variable | None = None
    """What it compares with a cut, if it does."""
    is_upper: bool = False
    """Whether it holds above that cut."""


class Conditions(NamedTuple):
    each: list[Condition]
    words: Words  # (words, conditions)

    @classmethod
    def of(cls, variable: Variable) -> "Conditions":
        """Every simple test of one column, and its opposite."""
        each = list(_conditions(variable))
        return cls(each, words_of((c.rows for c in each), len(variable.values)).T)

    @classmethod
    def joined(cls, parts: Sequence["Conditions"]) -> "Conditions":
        words = np.ascontiguousarray(np.hstack([part.words for part in parts]))
        return cls([condition for part in parts for condition in part.each], words)


def sides(number: Variable, cut: Cut) -> tuple[Condition, Condition]:
    """The conditions that a number lies above a cut, and below it."""
    holds = number.values > cut.at if cut.inclusive else number.values >= cut.at
    upper, lower = _and_opposite(above(number.ref, cut), holds, number.known)
    return Condition(*upper[:2], number, is_upper=True), Condition(*lower[:2], number)


def _conditions(variable: Variable) -> Iterator[Condition]:
    count = 0 if variable.field.kind is Kind.TEXT else len(variable.levels)
    if count == 2 and not variable.is_flag:  # each label is the other's opposite
        yield from (Condition(test, pack(holds)) for test, holds in _labels(variable))
    if variable.has_blanks and variable.name:
        yield from _and_opposite(op("is blank", variable.ref), ~variable.known, np.True_)
    if count == 2 and variable.is_flag:
        yield from _and_opposite(variable.ref, variable.values == 1, variable.known)
    if count > 2 and (not variable.is_number or (count <= CUTS and not variable.is_opaque)):
        for test, holds in _labels(variable):
            yield from _and_opposite(test, holds, variable.known)
    if count > 2 and variable.is_number:
        for cut in _coarse_cuts(variable):
            yield from sides(variable, cut)


def _and_opposite(test: Expr, holds: Mask, known: Mask | np.bool_) -> tuple[Condition, Condition]:
    return Condition(test, pack(holds)), Condition(negated(test), pack(known & ~holds))


def _labels(variable: Variable) -> Iterator[tuple[Expr, Mask]]:
    for level in common_levels(variable):
        yield op("==", variable.ref, variable.value(level)), variable.codes == level


def _coarse_cuts(number: Variable) -> list[Cut]:
    """Cuts at evenly spaced ranks, or between all of a few values."""
    levels = number.levels.tolist()
    places = list(range(1, len(levels)))
    if len(levels) > CUTS:
        shares = np.concatenate([[0.01], np.arange(1, CUTS) / CUTS, [0.99]])
        ranks = (shares * number.counts.sum()).astype(int)
        upper = np.searchsorted(np.cumsum(number.counts), ranks, side="right")
        places = sorted(set(np.maximum(upper, 1).tolist()))
    return [tidy_cut(levels[i - 1], levels[i]) for i in places]
