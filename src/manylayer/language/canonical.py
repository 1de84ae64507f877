"""One tree for each way of writing a rule.

Some different trees read alike: `2*a` may be a product or a weighted term, and the `3` of `a + 3`
a term or a bias. Printing, parsing and counting all settle on the same one of them, so a rule
survives the trip through its text. No rewrite here changes a value on any row, even in its last
bit.
"""

import math
from typing import TypeGuard

import numpy as np

from manylayer.language.nodes import Clock, Const, Day, Expr, Op, Sum, Term, Value, op, rebuilt
from manylayer.language.operators import OPERATORS
from manylayer.tables.column import SECONDS_A_DAY

LITERALS = {"date": Day, "time": Clock}
"""The calls that are constants if their arguments are plain numbers."""


def is_number(value: Value) -> TypeGuard[float]:
    """Whether a value is written in digits."""
    return not isinstance(value, bool | str | None)


def is_plain(value: Value) -> TypeGuard[float]:
    """Whether a value is a number that is not written as a date or a time."""
    return is_number(value) and not isinstance(value, Day | Clock)


def clock_seconds(days: float) -> int | None:
    """The seconds of a time that can be written as `time(1, 15, 0)`."""
    if 0 <= days < 1e6 and (seconds := round(days * SECONDS_A_DAY)) / SECONDS_A_DAY == days:
        return seconds
    return None


def written_days(call: Op) -> float:
    """The days that a date or time of plain numbers stands for. For any other, NaN."""
    numbers = [arg.value for arg in call.args if isinstance(arg, Const) and is_number(arg.value)]
    if len(numbers) < len(call.args):
        return math.nan
    with np.errstate(all="ignore"):
        return float(OPERATORS[call.operator].apply(*np.array(numbers, np.float64)))


def canonical(expr: Expr) -> Expr:
    """The tree that the expression's text stands for."""
    match node := rebuilt(expr, canonical):
        case Sum(terms, bias):
            return _sum([_term(*term) for term in terms], bias)
        case Op("*", (Const(weight), of)) if is_plain(weight):
            return _sum([_term(weight, of)], 0.0)
        case Op(name) if name in LITERALS and not math.isnan(days := written_days(node)):
            is_printable = LITERALS[name] is Day or clock_seconds(days) is not None
            return Const(LITERALS[name](days)) if is_printable else node
        case Op("if", (*arms, Op("if", rest))):
            return Op("if", (*arms, *rest))
        case Op("and" | "or", (only,)):
            return op("!=", only, 0.0)
        case Op("and", (Op("<" | "<=", (x, _)) as upper, Op(">" | ">=", (y, _)) as lower)):
            return op("and", lower, upper) if x == y else node
    return node


def _term(weight: float, of: Expr) -> Term:
    """A term with its signs gathered into its weight, or its weight into its number."""
    match of:
        case Const(value) if is_plain(value) and math.isfinite(weight * value):
            return Term(1.0, Const(weight * value))
        case Sum((Term(inner, within),), 0) if 1 in (abs(weight), abs(inner)):
            return _term(weight * inner, within)
    return Term(weight, of)


def _sum(terms: list[Term], bias: float) -> Expr:
    """A sum whose bias is a number that was added last, or to a single term."""
    while not bias:
        match terms:
            case [*rest, Term(1, Const(value))] if is_plain(value):
                terms, bias = rest, value
            case [Term(1, Const(value)), other] if is_plain(value):
                terms, bias = [other], value
            case [Term(1, only)]:
                return only
            case _:
                break
    return Sum(tuple(terms), bias) if terms else Const(bias)
