"""What a rule reads of other rows, as hidden columns beside which it reads one row alone.

A hidden column is computed on the whole table. After that, any rows may be taken by themselves.
"""

from collections.abc import Iterable, Iterator, Mapping

from manylayer.language.nodes import Across, Expr, Ref, children, op, rebuilt
from manylayer.language.operators.across import ROW_FUNCTIONS
from manylayer.language.printing import rule_text


def hidden_name(node: Expr) -> str:
    """A hidden column's name: its rule after a space, with which no real column's name starts."""
    return " " + rule_text(node)


def is_hidden(name: str) -> bool:
    return name.startswith(" ")


def outermost(expr: Expr) -> Iterator[Across]:
    """The functions across rows that stand inside no other, in reading order."""
    waiting = [expr]
    while waiting:
        if isinstance(node := waiting.pop(), Across):
            yield node
        else:
            waiting += children(node)[::-1]


def within_row(expr: Expr) -> Expr:
    """The expression, reading a hidden column in place of each function across rows."""
    return Ref(hidden_name(expr)) if isinstance(expr, Across) else rebuilt(expr, within_row)


def mended_name(name: str) -> str:
    """The hidden column that holds a link or a concept as it is once wrong cells are mended."""
    return f" {name} mended"


def links(expr: Expr) -> Iterator[Across]:
    """The functions that read another table, and stand inside no other such."""
    waiting = [expr]
    while waiting:
        if isinstance(node := waiting.pop(), Across) and node.on:
            yield node
        else:
            waiting += children(node)[::-1]


def as_joined(expr: Expr) -> Expr:
    """The expression, reading a hidden column in place of each link."""
    if isinstance(expr, Across) and expr.on:
        return Ref(hidden_name(expr))
    return rebuilt(expr, as_joined) if any(links(expr)) else expr


def reach(expr: Expr, marks: Mapping[str, Expr]) -> Expr | None:
    """A condition that holds where an expression reads a marked cell, or None if it never does.

    `marks` gives some columns a condition, which is never blank. A row whose key is marked may
    belong anywhere, so every row that could have read it counts.
    """
    if isinstance(expr, Ref):
        return marks.get(expr.name)
    if not isinstance(expr, Across):
        return either(reach(child, marks) for child in children(expr))
    args, by, order, on = (
        either(reach(one, marks) for one in own)
        for own in (expr.args, expr.by, expr.order, expr.on)
    )
    if not (function := ROW_FUNCTIONS[expr.function].reach):
        return by
    spread = [args and Across(function, (args,), expr.span, expr.by, expr.order, expr.on)]
    if not expr.on:
        spread += [order and Across("group_max", (order,), by=expr.by)]
        spread += [by and Across("group_max", (by,))]
    return either([on, *(op(">", op("fill", one, 0.0), 0.0) for one in spread if one)])


def either(conditions: Iterable[Expr | None]) -> Expr | None:
    found = list(dict.fromkeys(filter(None, conditions)))
    return op("or", *found) if found[1:] else next(iter(found), None)
