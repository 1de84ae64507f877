"""Of several ways to write the same rule, the one that a person would choose."""

import math
from functools import partial, reduce

from manylayer.language.nodes import (
    OPPOSITE,
    Const,
    Expr,
    Lookup,
    Op,
    Ref,
    Sum,
    Value,
    op,
    parents,
    rebuilt,
    walk,
)
from manylayer.learning.blocks import negated
from manylayer.learning.fitters.phrasing import joined
from manylayer.learning.study import Study


def plainer(expr: Expr, study: Study) -> Expr:
    def place(part: Expr) -> list[float]:
        return [study.positions[name] for name in parents(part)] or [math.inf]

    match expr := rebuilt(expr, partial(plainer, study=study)):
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
            return op("if", negated(test), no, yes)
        case Op("min" | "max" as operator, args):
            return Op(operator, tuple(sorted(args, key=place)))
        case Op("*") if all(isinstance(factor, Ref) for factor in _factors(expr)):
            return reduce(partial(op, "*"), sorted(_factors(expr), key=place))
    return expr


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
