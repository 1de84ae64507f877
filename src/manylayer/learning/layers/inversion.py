"""A rule solved for one of its parents: `a = b + c` also gives `b = a - c`.

The ordering chooses among all the ways round, so it must know them, and algebra is cheaper than
another search.
"""

from collections.abc import Iterator, Mapping

from manylayer.language.nodes import Const, Expr, Op, Ref, Sum, op, parents, rebound, walk, weighted
from manylayer.learning.algebra import opened
from manylayer.learning.numbers import tidiest
from manylayer.learning.spelling import written_sum

_UNDONE = {"log": "exp", "exp": "log"}


def inversions(name: str, rule: Expr) -> Iterator[tuple[str, Expr]]:
    """Each parent that a rule can be solved for, with its rule."""
    mentions = [node.name for node in walk(rule) if isinstance(node, Ref)]
    for parent in (one for one in mentions if mentions.count(one) == 1):
        if (solved := _solved(rule, parent, Ref(name))) is not None:
            yield parent, solved


def flattenings(rule: Expr, others: Mapping[str, Expr]) -> Iterator[Expr]:
    """A sum with another sum written out in it, where both read the same few columns."""
    for name in parents(rule):
        other = others.get(name)
        if other and len({*parents(other)} & {*parents(rule)}) > 2:
            terms, bias = opened(rebound(rule, {name: other}))
            if all(isinstance(of, Ref) for _, of in terms):
                yield written_sum([(tidiest(weight), of) for weight, of in terms], bias)


def _solved(expr: Expr, name: str, goal: Expr) -> Expr | None:
    """What a column must be for an expression to come to the goal."""
    match expr:
        case Ref():
            return goal
        case Sum(terms, bias):
            [(weight, own)] = (term for term in terms if name in parents(term.of))
            rest = [(1.0, goal), *((-w, of) for w, of in terms if of != own)]
            return _solved(own, name, _divided(weighted(rest, -bias), weight))
        case Op("days", (start, end)):
            return _solved(weighted([(1, end), (-1, start)]), name, goal)
        case Op("*", (a, b)):
            own, other = (a, b) if name in parents(a) else (b, a)
            return _solved(own, name, op("/", goal, other))
        case Op("/", (a, Const(float(divisor)))):
            return _solved(a, name, _divided(goal, 1 / divisor))
        case Op("/", (a, b)):
            if name in parents(a):
                return _solved(a, name, op("*", goal, b))
            return _solved(b, name, op("/", a, goal))
        case Op("fill", (Ref(), Const(0))):
            return goal
        case Op("if", (Op("==", (_, Const(0))) as guard, Const(), inner)) if name not in parents(
            guard
        ):
            return _solved(inner, name, goal)
        case Op("round", (inner, _)):
            return _solved(inner, name, goal)
        case Op(function, (inner,)) if function in _UNDONE:
            return _solved(inner, name, op(_UNDONE[function], goal))
    return None


def _divided(expr: Expr, divisor: float) -> Expr:
    return written_sum(*opened(expr, 1 / divisor))
