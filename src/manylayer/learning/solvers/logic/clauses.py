"""Cover a set of rows with clauses, each an `and` of a few conditions that lets in few others."""

from collections.abc import Iterable
from math import log2

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Op
from manylayer.learning.conditions import Condition, Conditions, sides
from manylayer.learning.numbers import number_bits, tidy_cut
from manylayer.learning.packing import Rows, pack, words_of
from manylayer.learning.solvers.logic.beam import NONE, Prices, best_gap, grow_clauses
from manylayer.learning.terms import above, negated
from manylayer.learning.validation import CLASS_EXCEPTIONS
from manylayer.learning.variable import Variable

Clause = tuple[Condition, ...]

EVERY_ROW: Rows = -1


def all_hold(clause: Clause) -> Rows:
    rows = EVERY_ROW
    for condition in clause:
        rows &= condition.rows
    return rows


def any_holds(clauses: Iterable[Clause]) -> Rows:
    rows = 0
    for clause in clauses:
        rows |= all_hold(clause)
    return rows


class Cover:
    """The search for clauses that hold on some `wanted` rows and not on the `unwanted` ones."""

    def __init__(self, conditions: Conditions, scope: Scope) -> None:
        self.conditions, self.scope = conditions, scope
        self._logs = np.log2(np.maximum(np.arange(scope.rows + 1), 1))
        self._cuts: dict[tuple[Variable, float, float, bool], tuple[Condition, Condition]] = {}

    def clauses(self, wanted: Rows, unwanted: Rows, most_conditions: float) -> list[Clause]:
        """Add clauses while they pay, then settle each again with all the others in place.

        Gives none as soon as the pace shows that so many conditions will not do.
        """
        clauses: list[Clause] = []

        def next_clause(*known: Clause) -> Clause:
            free = ~any_holds(clauses)
            return self.best_clause(wanted & free, unwanted & free, *known)

        left = wanted.bit_count()
        spare = CLASS_EXCEPTIONS * min(left + unwanted.bit_count(), 4 * left)
        while clause := next_clause():
            clauses.append(clause)
            before, left = left, (wanted & ~any_holds(clauses)).bit_count()
            still_needed = max(left - spare, 0) / (before - left) * len(clause)
            if sum(map(len, clauses)) + still_needed > most_conditions:
                return []
        if left > spare:
            return []
        for _ in range(len(clauses) if len(clauses) > 1 else 0):
            if clause := next_clause(clauses.pop(0)):
                clauses.append(clause)
        return clauses

    def best_clause(
        self, wanted: Rows, unwanted: Rows, *known: Clause, strictness: float = 1
    ) -> Clause:
        """The clause that saves most; empty if none saves anything.

        `strictness` raises the price of an intruder, for when no later clause can turn one out.
        """
        if not wanted:
            return ()
        each, words = self.conditions
        missed = max(log2(1 + unwanted.bit_count() / wanted.bit_count()) + 1, 2.5)
        prices = Prices(missed, strictness * max(missed, 6.0), log2(len(each)) + 1)

        def saving(clause: Clause) -> float:
            rows = all_hold(clause)
            hits, intruders = (rows & wanted).bit_count(), (rows & unwanted).bit_count()
            return hits * missed - intruders * prices.intruder - len(clause) * prices.condition

        def polished(clause: Clause) -> Clause:
            for _ in range(2):
                before = clause
                for at in reversed(range(len(clause))):
                    without = clause[:at] + clause[at + 1 :]
                    others = all_hold(without)
                    moved = self._moved(clause[at], wanted & others, unwanted & others, prices)
                    clause = (*clause[:at], moved, *clause[at + 1 :])
                    clause = max(without or clause, clause, key=saving)
                if clause == before:
                    break
            return clause

        rows = words_of((wanted, unwanted), self.scope.rows)
        leaders = dict.fromkeys(map(tuple, grow_clauses(words, rows, prices, self._logs).tolist()))
        grown = (tuple(each[i] for i in leader if i != NONE) for leader in leaders)
        best = max(map(polished, filter(None, [*known, *grown])), key=saving, default=())
        return best if saving(best) > 0 else ()

    def _moved(
        self, condition: Condition, wanted: Rows, unwanted: Rows, prices: Prices
    ) -> Condition:
        """A comparison with its cut where the rows that it lets in are worth most."""
        if (number := condition.number) is None:
            return condition
        rows = words_of((wanted, unwanted), self.scope.rows)
        low, high, least = best_gap(number.values, number.order, rows, prices, condition.is_upper)
        if low == high:
            return condition
        if (key := (number, low, high, least > 0)) not in self._cuts:
            self._cuts[key] = self._sides(*key)
        return self._cuts[key][not condition.is_upper]

    def _sides(
        self, number: Variable, low: float, high: float, is_positive: bool
    ) -> tuple[Condition, Condition]:
        """The tidiest tests that part two values. A ratio may be tidier the other way up."""
        cut, of = tidy_cut(low, high), number.ref
        if is_positive and isinstance(of, Op) and of.operator == "/":
            inverse = tidy_cut(1 / high, 1 / low)
            if number_bits(inverse.at) < number_bits(cut.at):
                lower = above(Op("/", of.args[::-1]), inverse)
                holds = self.scope.evaluate(lower)
                return (
                    Condition(negated(lower), pack(holds == 0), number, is_upper=True),
                    Condition(lower, pack(holds == 1), number),
                )
        return sides(number, cut)
