"""Comparisons, logic, branches and blanks."""

from collections.abc import Iterator
from functools import reduce
from operator import and_, or_
from typing import Any

import numpy as np

from manylayer.language.operators.operator import (
    ALIKE,
    FLAG,
    NUMBER,
    Operator,
    Type,
    blank_with,
    passed_on,
    stepwise,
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


def _if_python(*args: Any) -> str:
    arms = zip(args[:-1:2], args[1::2], strict=True)
    return "".join(f"{value} if {test} else " for test, value in arms) + f"{args[-1]}"


def _comparison(sign: str, meaning: np.ufunc, takes: Type) -> Operator:
    return stepwise(
        sign,
        (takes, takes),
        FLAG,
        meaning,
        bits=1,
        level=Level.COMPARISON,
        inverse=_equal_to_others if takes is ALIKE else None,
        python=f"{{0}} {sign} {{1}}",
        sql=lambda q, a, b: q.compare(sign, a, b),
        excel=lambda q, a, b: (
            q.equal(a, b, negated=sign == "!=") if takes is ALIKE else q.joined(sign, [a, b])
        ),
    )


def _connective(name: str, join: Any, level: Level, function: str) -> Operator:
    return stepwise(
        name,
        (FLAG,),
        FLAG,
        lambda *args: reduce(join, [arg != 0 for arg in args]),
        bits=1,
        level=level,
        repeats=True,
        inverse=passed_on,
        python=function + "([{all}])",  # Python's own `and` and `or` may stop before a blank
        sql=lambda q, *args: q.connected(name, args),
        excel=name.upper() + "({all})",
    )


OPERATORS = [
    _comparison("==", np.equal, ALIKE),
    _comparison("!=", np.not_equal, ALIKE),
    _comparison("<", np.less, NUMBER),
    _comparison("<=", np.less_equal, NUMBER),
    _comparison(">", np.greater, NUMBER),
    _comparison(">=", np.greater_equal, NUMBER),
    stepwise(
        "in",
        (ALIKE, ALIKE),
        FLAG,
        _is_among,
        bits=2,
        level=Level.COMPARISON,
        repeats=True,
        inverse=_equal_to_others,
        python="{0} in [{rest}]",
        sql=lambda q, x, *others: q.among(x, others),
        excel=lambda q, x, *others: q.among(x, others),
    ),
    _connective("and", and_, Level.AND, "all"),
    _connective("or", or_, Level.OR, "any"),
    stepwise(
        "not",
        (FLAG,),
        FLAG,
        lambda x: x == 0,
        bits=0.5,
        level=Level.NOT,
        inverse=lambda y, x: [(0, 1 - y)],
        python="not {0}",
        sql=lambda q, x: ~x,
        excel="NOT({0})",
    ),
    stepwise(
        "count",
        (FLAG,),
        NUMBER,
        lambda *args: sum([arg != 0 for arg in args], np.array(0)),
        bits=2,
        repeats=True,
        python="sum(map(bool, [{all}]))",
        sql=lambda q, *args: q.total([(1, q.truth(arg)) for arg in args]),
        excel=lambda q, *args: q.joined("+", args, each="N({0})"),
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
        python=_if_python,
        sql=lambda q, *args: q.branch(zip(args[:-1:2], args[1::2], strict=True), args[-1]),
        excel=lambda q, *args: q.branch(*args),
    ),
    stepwise(
        "is blank",
        (ALIKE,),
        FLAG,
        np.isnan,
        bits=4,
        level=Level.COMPARISON,
        sees_blanks=True,
        python="is_blank({0:maybe})",
        sql=lambda q, x: q.is_blank(x),
        excel=lambda q, x: q.is_blank(x),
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
        python="fill({0:maybe}, {1:maybe})",
        sql=lambda q, x, filler: q.coalesce(x, filler),
        excel=lambda q, x, filler: q.fill(x, filler),
    ),
]
