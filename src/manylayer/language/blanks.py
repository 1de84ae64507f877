"""How blanks spread through a rule."""

from manylayer.language.nodes import Across, Const, Expr, Lookup, Op, Ref, children
from manylayer.language.operators import OPERATORS


def blanking(expr: Expr) -> set[str]:
    """Columns whose being blank is sure to make an expression blank."""
    match expr:
        case Ref(name):
            return {name}
        case Op("if", (first, *rest)):
            values = [blanking(one) for one in (*rest[::2], rest[-1]) if one != Const(None)]
            return blanking(first) | (set.intersection(*values) if values else set())
        case Op(operator) if OPERATORS[operator].sees_blanks:
            return set()
        case Across(by=by, order=order, on=on):
            return {name for key in on or (*by, *order) for name in blanking(key)}
        case Lookup(keys):
            return {
                n for k, key in enumerate(keys) if not expr.takes_blank(k) for n in blanking(key)
            }
    return {name for child in children(expr) for name in blanking(child)}


def unguarded(rule: Expr) -> Expr:
    """A rule without an opening test for blanks that would make it blank in any case."""
    match rule:
        case Op("if", (test, Const(None), value)) if _blank_if(test, True) <= blanking(value):
            return unguarded(value)
        case Op("if", (test, value, Const(None))) if _blank_if(test, False) <= blanking(value):
            return unguarded(value)
    return rule


def _blank_if(test: Expr, outcome: bool) -> set[str | None]:
    """Columns of which one is blank if a test has this outcome. `None` stands for other causes."""
    match test, outcome:
        case Op("is blank", (Ref(name),)), True:
            return {name}
        case Op("not", (inner,)), _:
            return _blank_if(inner, not outcome)
        case (Op("or", parts), True) | (Op("and", parts), False):
            return {name for part in parts for name in _blank_if(part, outcome)}
        case Op(sign, (Op("count", parts), Const(count))), _ if count == len(parts):
            if sign == ("<" if outcome else "=="):
                return _blank_if(Op("and", parts), False)
    return {None}
