"""Which cell is at fault, when one wrong cell breaks several rules.

The rules are run in layer order over a copy of the table in which each wrong cell is mended as
soon as it is found. A later cell is then sound if it follows from the mended values, and merely
downstream of the fault if it follows from the recorded ones. Only a cell that follows from
neither is blamed.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import reduce
from itertools import chain
from operator import or_
from typing import NamedTuple

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.hidden import mended_name
from manylayer.model.concept import Concept, disagree
from manylayer.model.values import agree, as_written
from manylayer.tables.column import Floats, Mask, Places


class Ruling(NamedTuple):
    """What is decided about each cell of a rule's column."""

    is_wrong: Mask
    written: Floats
    """What the cell should hold."""
    mended: Floats
    """What later rules read."""
    slack: Floats
    """How far rounding may put a mended cell from the true one."""

    @classmethod
    def acquitting(cls, actual: Floats) -> "Ruling":
        return cls(np.zeros(len(actual), np.bool_), actual, actual, np.zeros(len(actual)))

    def take(self, rows: Places | slice) -> "Ruling":
        return Ruling._make(column[rows] for column in self)


class Blame:
    """A table as it is recorded, and as it has been mended so far.

    The columns in `computed` were not in the table, so they carry values on but are never wrong.
    The rules that read a `lost` cell have no value there.
    """

    def __init__(
        self, recorded: Scope, computed: Collection[str], lost: Mapping[str, Mask]
    ) -> None:
        self.recorded, self._computed, self._lost = recorded, computed, lost
        # A link comes mended already, by the other table's check.
        values = {n: recorded.values.get(mended_name(n), own) for n, own in recorded.values.items()}
        self.mended = recorded.holding(recorded.rows, values)
        self._slack: dict[str, Floats] = {}

    def judge(self, concept: Concept) -> Ruling:
        recorded, mended = self.recorded, self.mended
        actual, unchecked = recorded.values[concept.name], reads_lost(concept, self._lost)
        expected = np.where(unchecked, np.nan, mended.evaluate(concept.formula))
        nudged = list(_nudged(concept, mended, self._slack))
        spread = _spread(concept, expected, nudged) + slack_of(concept, mended)
        written = as_written(concept, expected)
        if concept.name in self._computed:
            return Ruling(
                np.zeros(len(actual), np.bool_), written, written, concept.tolerance + spread
            )
        replaced = disagree(actual, nearest(actual, expected, spread), concept.allowance)
        wrong = replaced.copy()
        mixed = (nearest(actual, one, spread) for one in _mixed(concept, mended, recorded))
        for other in chain(mixed, *nudged) if wrong.any() else ():
            wrong &= ~agree(actual, other, concept.allowance)
        slack = np.where(replaced, concept.tolerance + spread, 0.0)
        return Ruling(wrong, written, np.where(replaced, written, actual), slack)

    def accept(self, name: str, ruling: Ruling) -> None:
        """Let later rules read a column as it is mended."""
        self.mended.values[name], self._slack[name] = ruling.mended, ruling.slack


def blame(
    rules: Iterable[Concept],
    recorded: Scope,
    computed: Collection[str],
    lost: Mapping[str, Mask],
    known: Mapping[str, Ruling] = {},
) -> dict[str, Floats]:
    """For each rule's column, what its wrong and lost cells should hold. Every other cell is NaN.

    Some columns' rulings may be `known` already.
    """
    table, mends = Blame(recorded, computed, lost), {}
    for concept in rules:
        name = concept.name
        table.accept(name, ruling := known.get(name) or table.judge(concept))
        if name not in computed:
            mends[name] = np.where(ruling.is_wrong | lost.get(name, False), ruling.written, np.nan)
    return mends


def reads_lost(concept: Concept, lost: Mapping[str, Mask]) -> Mask | bool:
    """The rows on which a rule cannot be checked, for want of a cell that it reads."""
    return reduce(or_, (lost[name] for name in concept.within_row().parents if name in lost), False)


def slack_of(concept: Concept, scope: Scope) -> Floats:
    """How far, on each row, the digits that its parents hide can move a rule's value."""
    return sum(map(scope.evaluate, concept.slack), np.zeros(scope.rows))


def supposing(concept: Concept, scope: Scope, name: str, values: Floats) -> Floats:
    """What the concept's rule would give if one column held other values."""
    return scope.holding(scope.rows, scope.values | {name: values}).evaluate(concept.formula)


def _nudged(concept: Concept, mended: Scope, slack: dict[str, Floats]) -> Iterator[list[Floats]]:
    """For each parent that has slack, the rule's values at both ends of it."""
    for name in concept.parents:
        if name in slack and slack[name].any():
            ends = (mended.values[name] + sign * slack[name] for sign in (-1, 1))
            yield [supposing(concept, mended, name, end) for end in ends]


def _spread(concept: Concept, expected: Floats, nudged: list[list[Floats]]) -> Floats:
    """How far the parents' slack can move a quantity. Nothing lies between two classes."""
    spread = np.zeros(len(expected))
    if not concept.is_classed:
        for low, high in nudged:
            spread += np.nan_to_num(np.fmax(np.abs(low - expected), np.abs(high - expected)))
    return spread


def _mixed(concept: Concept, mended: Scope, recorded: Scope) -> Iterator[Floats]:
    """The rule's values if all of its parents are as recorded, or only one, or all but one."""
    yield recorded.evaluate(concept.formula)
    for name in concept.parents:
        if not np.array_equal(mended.values[name], recorded.values[name], equal_nan=True):
            yield supposing(concept, mended, name, recorded.values[name])
            yield supposing(concept, recorded, name, mended.values[name])


def nearest(actual: Floats, expected: Floats, spread: Floats) -> Floats:
    """The value within the spread that is closest to the cell."""
    return np.clip(actual, expected - spread, expected + spread)
