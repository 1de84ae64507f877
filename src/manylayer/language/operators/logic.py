"""Comparisons, logic, branches and blanks."""

from collections.abc import Iterator
from functools import reduce
from operator import and_, or_

import numpy as np

from manylayer.language.operators.operator import (
    ALIKE,
    FLAG,
    NUMBER,
    Operator,
    blank_with,
    passed_on,
)
from manylayer.language.tokens import Level
from manylayer.tables.column import Floats, Mask

FEW = 12
"""Comparing a column with so many numbers in turn is quicker than a binary search on each row."""


def _is_among(value: Floats, *among: Floats) -> Mask:
    if len(among) > FEW and not any(one.ndim for one in among):
        return np.isin(value, among)
    return np.asarray(reduce(or_, [value == one for one in among]))


def _equal_to_others(goal: Floats, value: Floats, *others: Floats) -> list[tuple[int, Floats]]:
    return [(0, other) for other in others]


def _first_that_holds(*args: Floats) -> Floats:
    """Takes `test, value, ..., otherwise`, so that a long `else if` chain is not a deep tree."""
    *arms, out = args
    for test, value in zip(arms[-2::-2], arms[::-2], strict=True):
        out = blank_with(np.where(test != 0, value, out), test)
    return out


def _taken(value: Floats, *args: Floats) -> Iterator[Mask | float]:
    """For each part of an `if`, the rows on which it gives the value."""
    reached = np.ones(value.shape, np.bool_)
    for test in args[:-1:2]:
        yield from (0.0, reached & (test != 0))
        reached = reached & (test == 0)
    yield reached


def _ordering(name: str, meaning: np.ufunc) -> Operator:
    return Operator(name, (NUMBER, NUMBER), FLAG, meaning, bits=1, level=Level.COMPARISON)


def _equality(name: str, meaning: np.ufunc) -> Operator:
    return Operator(
        name,
        (ALIKE, ALIKE),
        FLAG,
        meaning,
        bits=1,
        level=Level.COMPARISON,
        inverse=_equal_to_others,
    )


OPERATORS = [
    _equality("==", np.equal),
    _equality("!=", np.not_equal),
    _ordering("<", np.less),
    _ordering("<=", np.less_equal),
    _ordering(">", np.greater),
    _ordering(">=", np.greater_equal),
    Operator(
        "in",
        (ALIKE, ALIKE),
        FLAG,
        _is_among,
        bits=2,
        level=Level.COMPARISON,
        repeats=True,
        inverse=_equal_to_others,
    ),
    Operator(
        "and",
        (FLAG,),
        FLAG,
        lambda *args: reduce(and_, [arg != 0 for arg in args]),
        bits=1,
        level=Level.AND,
        repeats=True,
        inverse=passed_on,
    ),
    Operator(
        "or",
        (FLAG,),
        FLAG,
        lambda *args: reduce(or_, [arg != 0 for arg in args]),
        bits=1,
        level=Level.OR,
        repeats=True,
        inverse=passed_on,
    ),
    Operator("not", (FLAG,), FLAG, lambda x: x == 0, bits=0.5, level=Level.NOT, inverse=passed_on),
    Operator(
        "count",
        (FLAG,),
        NUMBER,
        lambda *args: sum([arg != 0 for arg in args], np.array(0)),
        bits=2,
        repeats=True,
    ),
    Operator(
        "if",
        (FLAG, ALIKE, ALIKE),
        ALIKE,
        _first_that_holds,
        bits=4,
        level=Level.IF,
        repeats=True,
        sees_blanks=True,
        slopes=lambda *parts: list(_taken(*parts)),
        inverse=passed_on,
    ),
    Operator(
        "is blank", (ALIKE,), FLAG, np.isnan, bits=4, level=Level.COMPARISON, sees_blanks=True
    ),
    Operator(
        "fill",
        (ALIKE, ALIKE),
        ALIKE,
        lambda x, filler: np.where(np.isnan(x), filler, x),
        bits=4,
        sees_blanks=True,
        slopes=lambda y, x, filler: (~np.isnan(x), np.isnan(x)),
        inverse=passed_on,
    ),
]
