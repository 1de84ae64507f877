"""Cells that no rule vouches for, and that the rules which read them testify against.

Such a cell is an input's, or a concept's that has no rule on that row. It is suspected when several
rules that read it break, and one new value mends them all without breaking another. The values
to try come from solving each broken rule for the cell.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Expr, Lookup, Op, Ref, Sum, parents
from manylayer.language.operators import OPERATORS
from manylayer.model.checking.blame import nearest, slack_of, supposing
from manylayer.model.concept import Concept, Status, disagree
from manylayer.model.values import agree, rounded, to_resolution
from manylayer.tables.column import Field, Floats, Kind, Mask

WITNESSES = 2
"""One broken rule is as well explained by its own cell."""

MOST_SOLUTIONS = 256
"""The most values tried for one column, so that one with many readers takes linear time."""

TRUSTED_SCORE = 0.9
"""A statistical unit that scores this well is a witness on its own concept's cells."""

CLOSER = 4.0
"""A statistical unit favours a value so many times nearer to its prediction than the cell."""


def mending_values(
    field: Field,
    own: Concept | None,
    readers: Sequence[Concept],
    broken: Mapping[str, Mask],
    scope: Scope,
) -> Floats:
    """On each row where the column's cell is suspected, the value that mends it; else NaN.

    `own` is the column's concept if it has one, and `readers` are the rules that read it.
    """
    name, cells = field.name, scope.values[field.name]
    found = np.full(scope.rows, np.nan)
    # A rule that may as well run the other way counts against this cell twice over.
    against = np.sum([broken[r.name] * (1 + (name in r.reversible)) for r in readers], axis=0)
    unvouched, guess = ~np.isnan(cells), found.copy()
    own = own if own and scope.values.keys() >= set(own.parents) else None
    if own and own.is_rule:
        unvouched &= np.isnan(scope.evaluate(own.formula))
    elif own and own.status is Status.STATISTICAL and own.evidence.score >= TRUSTED_SCORE:
        guess = scope.evaluate(own.formula)
    if not (unvouched & (against > 0) & (against + ~np.isnan(guess) >= WITNESSES)).any():
        return found
    for value in _candidates(field, readers, scope):
        witnesses = against + _favours(field, guess, value, cells)
        mends = unvouched & np.isnan(found) & (against > 0) & (witnesses >= WITNESSES)
        for reader in readers:
            if not mends.any():
                break
            actual, expected = scope.values[reader.name], supposing(reader, scope, name, value)
            expected = nearest(actual, expected, slack_of(reader, scope))
            holds = agree(actual, expected, reader.allowance)
            mends &= holds | ~(broken[reader.name] | disagree(actual, expected, reader.allowance))
        found[mends] = value[mends]
    return found


def _favours(field: Field, guess: Floats, value: Floats, cells: Floats) -> Mask:
    """The rows on which a statistical unit's guess sides with a new value against the cell."""
    if field.is_textual:
        return np.equal(guess, value)
    with np.errstate(over="ignore"):
        return CLOSER * np.abs(guess - value) < np.abs(guess - cells)


def _candidates(field: Field, readers: Sequence[Concept], scope: Scope) -> list[Floats]:
    """The values to try on each row, those that the column could have written first."""
    if field.kind is Kind.FLAG or field.labels:
        return [np.broadcast_to(code, scope.rows) for code in scope.codes(field.labels or (0, 1))]
    with np.errstate(all="ignore"):
        every = (
            np.where(np.isfinite(solution), solution, np.nan)
            for reader in readers
            for solution in solved(reader.formula, field.name, scope.values[reader.name], scope)
        )
        solutions = list(islice(every, MOST_SOLUTIONS))
    if field.is_textual:  # no text operator has an inverse, so these are copies and labels
        return solutions
    if field.is_temporal:
        return [to_resolution(field, solution) for solution in solutions]
    return [rounded(solution, field.decimals) for solution in solutions] + solutions


def solved(expr: Expr, name: str, goal: Floats, scope: Scope) -> Iterator[Floats]:
    """Values of a column that may bring an expression to the goal. Some will not."""
    if expr == Ref(name):
        yield goal
    elif name in parents(expr):
        for child, subgoal in _subgoals(expr, goal, scope):
            yield from solved(child, name, subgoal, scope)


def _subgoals(expr: Expr, goal: Floats, scope: Scope) -> Iterator[tuple[Expr, Floats]]:
    """What each child would have to be, the others staying as they are.

    A threshold gives nothing, since it pins no value down.
    """
    match expr:
        case Sum(terms):
            gap = goal - scope.evaluate(expr)
            yield from ((of, scope.evaluate(of) + gap / weight) for weight, of in terms)
        case Op(operator, args) if inverse := OPERATORS[operator].inverse:
            wanted = inverse(goal, *map(scope.evaluate, args))
            yield from ((args[position], values) for position, values in wanted)
        case Lookup(keys, cases):
            for k, key in enumerate(keys):
                named = dict.fromkeys(value for case in cases for value in case.patterns[k])
                yield from ((key, np.full(scope.rows, code)) for code in scope.codes(named))
