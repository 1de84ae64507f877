"""Of several ways to write the same rule, the one that a person would choose."""

import itertools
import math
from functools import partial, reduce

import numpy as np

from manylayer.language.nodes import (
    OPPOSITE,
    Band,
    Bands,
    Clock,
    Const,
    Day,
    Expr,
    Lookup,
    Op,
    Ref,
    Sum,
    Term,
    Value,
    op,
    parents,
    rebuilt,
    walk,
    weighted,
)
from manylayer.language.operators import OPERATORS
from manylayer.language.operators.operator import DATE, NUMBER, TIME, Type
from manylayer.language.types import type_of
from manylayer.learning.algebra import Factors, given, opened, shortest
from manylayer.learning.numbers import SHORT_BITS, denoised, weight_bits
from manylayer.learning.phrasing import joined
from manylayer.learning.spelling import plain_sum, product, spelling_bits
from manylayer.learning.study import Study
from manylayer.learning.terms import negated
from manylayer.model.values import significant

_MOMENTS: dict[Type | None, type[float]] = {DATE: Day, TIME: Clock}

LEAST_LISTED = 4
"""Fewer entries of a table may lie on a line by chance."""

UNFITTED = 0.002
"""A slope that was fitted on a sample may put this share of all rows on the wrong step."""


def simplified(expr: Expr, study: Study) -> Expr:
    def place(part: Expr) -> list[float]:
        return [study.positions[name] for name in parents(part)] or [math.inf]

    match expr := rebuilt(expr, partial(simplified, study=study)):
        case Op(operator, (Sum(((1, a), (-1, b)), 0), Const(0))) if operator in OPPOSITE:
            return op(operator, a, b)
        case Op(operator, (Op("count", tests), Const(float(cut)))) if operator in OPPOSITE:
            return _counted(expr, tests, cut, study)
        case Op(operator, (Lookup((Ref(name),), cases), Const())) if (
            operator in OPPOSITE and name in study.knowledge.orders
        ):
            return _labels(
                expr, name, [label for case in cases for label in case.patterns[0]], study
            )
        case Op("==" | "!=" | "in" as operator, (Ref(name), Const(), *_)) if (
            name in study.knowledge.orders
        ):
            test = _with_unseen(name, [c.value for c in walk(expr) if isinstance(c, Const)], study)
            return negated(test) if operator == "!=" else test
        case Op("<=" | ">" as operator, (Op("mod") as remainder, Const(0))):
            return op("==" if operator == "<=" else "!=", remainder, 0.0)
        case Op("not", (Op(operator) as test,)) if operator in OPPOSITE:
            return negated(test)
        case Op("if", (Op("!=" | "not") as test, yes, no)):
            return simplified(op("if", negated(test), no, yes), study)
        case Op("if", (test, yes, no)):
            return op("if", test, given(yes, test, holds=True), given(no, test, holds=False))
        case Op("mean", args):
            return Op("mean", tuple(sorted(args, key=place)))
        case Op("min" | "max") if (factored := _factored(expr, study)) is not None:
            return simplified(factored, study)
        case Op("min" | "max" as operator, args):
            nested = (a.args if isinstance(a, Op) and a.operator == operator else [a] for a in args)
            sides = sorted((one for own in nested for one in own), key=spelling_bits)
            return Op(operator, tuple(sorted(sides, key=place)))
        case Op("^", (Op("/", (a, b)), Const(float(power)))) if power < 0:
            return simplified(op("^", op("/", b, a), -power), study)
        case Op("^", (base, Const(float(power)))) if power > 0:
            return op("^", base, product(power, []))
        case Op("*", (a, Op("^", (base, Const(float(power)))))) if power < 0:
            return simplified(op("/", a, op("^", base, -power)), study)
        case Op("*", (a, b)) if a == b:
            return op("^", a, 2.0)
        case Op("<" | "<=" | ">" | ">=" | "==" | "!=" as how, (of, Const(float(cut)))) if (
            moment := _MOMENTS.get(type_of(of, study.fields))
        ):
            tidy, cut = _tidy_moment(how, of, cut, study)
            return op(tidy, of, moment(cut))
        case Bands(of, bands, top) if moment := _MOMENTS.get(type_of(of, study.fields)):
            cuts = (_tidy_moment("<=" if b.inclusive else "<", of, b.cut, study) for b in bands)
            typed = zip(bands, cuts, strict=True)
            return Bands(of, tuple(Band(b.value, moment(c), t == "<=") for b, (t, c) in typed), top)
        case Bands(of) | Lookup((of,)) if (line := _as_line(expr, of, study)) is not None:
            return line
        case Sum(((-1, of),), bias) if bias and type_of(of, study.fields) is DATE:
            return op("days", of, Day(bias))
        case Sum(((1, end), (-1, start)), 0) if {
            type_of(o, study.fields) for o in (start, end)
        } == {DATE}:
            return op("days", start, end)
        case Op("floor" | "ceil" as rounding, (Op("min" | "max" as how, (of, Const(float(cap)))),)):
            whole = float(math.floor(cap) if rounding == "floor" else math.ceil(cap))
            return simplified(op(how, op(rounding, of), whole), study)
        case Op("floor" | "ceil", (inner,)) if quotient := _as_quotient(expr, inner, study):
            return quotient
        case Sum(((-1, Op("if", (test, Const(0), other))),), 0):
            return op("if", test, 0.0, simplified(plain_sum(*opened(other, -1)), study))
        case Op("*") | Sum((_,), 0) if (branch := _as_branch(expr, study)) is not None:
            return branch
        case Sum() | Op("*" | "/") if (shorter := shortest(expr)) != expr:
            return simplified(shorter, study)
        case Sum(terms, bias):
            are_columns = all(isinstance(of, Ref) for _, of in terms)
            return plain_sum(
                sorted(terms, key=lambda t: place(t.of)) if are_columns else terms, bias
            )
        case Op("*", (_, Sum((_,), 0)) | (Op("/", (_, Ref())), Ref())):
            return Factors.of(expr).written()
        case Op("*", (Sum((_, _, *_)) as total, Ref() as column)):
            return op("*", column, total)
        case Op("*") if all(isinstance(factor, Ref) for factor in _factors(expr)):
            return reduce(partial(op, "*"), sorted(_factors(expr), key=place))
    return expr


def _as_quotient(staircase: Op, inner: Expr, study: Study) -> Expr | None:
    """A staircase as a division by a whole number, if the rows can hardly tell the two apart.

    A fit gives `floor(0.00274*days)` for `floor(days / 365)`, and even `0.005*x` may fall just
    short where `x / 200` is exact.
    """
    terms, bias = (inner.terms, inner.bias) if isinstance(inner, Sum) else ([Term(1.0, inner)], 0)
    scale, above, below = factors = Factors.of(weighted(terms))
    if below or not above or not 1e-12 < scale < 1:
        return None
    dividend, divisor = factors._replace(scale=1.0).written(), denoised(1 / scale)
    if divisor.is_integer() and not bias:
        return op(staircase.operator, op("/", dividend, divisor))
    if divisor.is_integer() or weight_bits(scale) < SHORT_BITS:
        return None
    values = study.scope.evaluate(staircase)
    near = dict.fromkeys([round(significant(divisor, 2)), round(divisor)])
    for whole, rounding in itertools.product(
        near, dict.fromkeys([staircase.operator, "floor", "ceil"])
    ):
        quotient = op(rounding, op("/", dividend, float(whole)))
        shifts = (values - study.scope.evaluate(quotient))[~np.isnan(values)]
        if len(shifts) and np.mean(shifts != (shift := np.median(shifts))) <= UNFITTED:
            return weighted([(1, quotient)], float(shift))
    return None


def _as_line(table: Bands | Lookup, of: Expr, study: Study) -> Expr | None:
    """A table of numbers as a multiple of its key, if that is all that it lists."""
    entries = table.bands if isinstance(table, Bands) else table.cases
    if len(entries) < LEAST_LISTED or {type_of(e, study.fields) for e in (table, of)} != {NUMBER}:
        return None
    x, y = study.scope.evaluate(of), study.scope.evaluate(table)
    x, y = x[known := ~np.isnan(x + y)], y[known]
    if not (len(x) and np.ptp(x)):
        return None
    slope = significant((y[x.argmax()] - y[x.argmin()]) / np.ptp(x), 12)
    line = weighted([(slope, of)], round(significant(y[0] - slope * x[0], 12), 10))
    return line if np.allclose(study.scope.evaluate(line)[known], y, 1e-10, 0) else None


def _factored(extreme: Op, study: Study) -> Expr | None:
    """`min(a*p, b*p)` is `p * min(a, b)`, if `p` is never negative."""
    sides = {arg: Factors.of(arg) for arg in extreme.args if arg != Const(0.0)}
    products = [side.above for side in sides.values() if side.above[1:]]
    for factor in products[0] if products else ():
        is_shared = all(factor in side.above for side in sides.values())
        if is_shared and not (study.scope.evaluate(factor) < 0).any():
            rest = {
                arg: side.times(Factors(1.0, (), (factor,))).written()
                for arg, side in sides.items()
            }
            return op("*", factor, op(extreme.operator, *(rest.get(a, a) for a in extreme.args)))
    return None


def _as_branch(expr: Expr, study: Study) -> Expr | None:
    """`x * (1 - flag)` is `if flag then 0 else x`, and so is `x * (if flag then 0 else 1)`."""
    factors = Factors.of(expr)
    for factor in factors.above if factors.above[1:] else ():
        match factor:
            case Sum(((weight, Ref(name) as flag),), bias) if (
                study.variables[name].is_flag and bias == -weight
            ):
                rest = factors.times(Factors(bias, (), (factor,)))
                return op("if", flag, 0.0, rest.written())
            case Op("if", (test, Const(float(yes)), Const(float(no)))) if not yes * no:
                rest = factors.times(Factors(yes + no, (), (factor,)))
                return op("if", test, *(rest.written() if side else 0.0 for side in (yes, no)))
    return None


def as_moment(value: float, of: Expr, study: Study) -> float:
    """A number that is written as a date or a time, if the expression gives those."""
    return _MOMENTS.get(type_of(of, study.fields), float)(value)


def _tidy_moment(test: str, of: Expr, cut: float, study: Study) -> tuple[str, float]:
    """The same cut through dates or times, at the start of the largest unit that fits."""
    values = study.scope.evaluate(of)
    upper = values > cut if test in ("<=", ">") else values >= cut
    low, high = values[~upper & ~np.isnan(values)], values[upper]
    if test in ("==", "!=") or not (len(low) and len(high)):
        return test, cut
    low, high = low.max(), np.array(high.min())
    starts = [np.floor(high * parts + 1e-6) / parts for parts in (1, 24, 96, 1440, 86_400)]
    if type_of(of, study.fields) is DATE:
        first = OPERATORS["month_start"].apply(high)
        starts[:0] = [first - OPERATORS["day_of_year"].apply(first) + 1, first]
    ends = (
        [low] if type_of(of, study.fields) is TIME and abs(low * 96 % 1 - 0.5) > 0.5 - 1e-6 else []
    )
    below, above = test in ("<", "<="), next((s for s in starts if low < s <= high), high)
    if ends and abs(above * 96 % 1 - 0.5) < 0.5 - 1e-6:
        return "<=" if below else ">", float(low)
    return "<" if below else ">=", float(above)


def _labels(test: Expr, name: str, labels: list[Value], study: Study) -> Expr:
    """A test of a label's place in its order, as the labels that pass it."""
    passes = study.scope.holding(len(labels), {name: study.scope.codes(labels)}).evaluate(test)
    passing = [label for label, holds in zip(labels, passes, strict=True) if holds == 1]
    return op("in" if len(passing) > 1 else "==", Ref(name), *passing) if passing else test


def _with_unseen(name: str, passing: list[Value], study: Study) -> Expr:
    """A test for ordered labels. One that no row holds passes if its nearest neighbours do."""
    order, variable = study.knowledge.orders[name], study.variables[name]
    seen = sorted(order.index(variable.value(level)) for level in range(len(variable.levels)))

    def passes(at: int) -> bool:
        nearest = [*[i for i in seen if i <= at][-1:], *[i for i in seen if i >= at][:1]]
        return order[at] in passing or all(order[i] in passing for i in nearest)

    labels = [label for at, label in enumerate(order) if passes(at)] or passing
    return op("in" if len(labels) > 1 else "==", Ref(name), *labels)


def _factors(expr: Expr) -> list[Expr]:
    if isinstance(expr, Op) and expr.operator == "*":
        return [factor for arg in expr.args for factor in _factors(arg)]
    return [expr]


def _counted(comparison: Op, tests: tuple[Expr, ...], cut: float, study: Study) -> Expr:
    """A count is "at least" or "at most" a whole number; and at least one is an `or`."""
    whole: dict[str, tuple[str, float]] = {
        ">": (">=", math.floor(cut) + 1),
        ">=": (">=", math.ceil(cut)),
        "<": ("<=", math.ceil(cut) - 1),
        "<=": ("<=", math.floor(cut)),
    }
    operator, cut = whole.get(comparison.operator, (comparison.operator, cut))
    if (operator, cut) in ((">=", 1), ("!=", 0)):
        return joined("or", tests, study)
    if (operator, cut) in (("<=", 0), ("==", 0)):
        return joined("and", [negated(test) for test in tests], study)
    if operator in (">=", "==") and cut == len(tests):
        return joined("and", tests, study)
    return Op(operator, (Op("count", tests), Const(float(cut))))
