"""Checks that a concept makes sense: evaluation sees only numbers, and would accept anything.

An expression yields numbers or labels, never both. Flags and dates are numbers, and a blank goes
with either.
"""

from collections.abc import Iterable, Mapping
from typing import Literal, TypeAlias

from manylayer.errors import InputError
from manylayer.language.nodes import Bands, Choice, Const, Expr, Lookup, Op, Ref, Value, children
from manylayer.language.printing import rule_text
from manylayer.tables.column import Field, Kind

Yield: TypeAlias = Literal["numbers", "labels"] | None
"""None for what is always blank."""


def check_rule(rule: Expr, field: Field, fields: Mapping[str, Field]) -> None:
    """Raise `InputError` unless a rule fits the columns that it reads and the one that it gives."""
    if (gives := _yield(rule, fields)) not in (holds(field), None):
        raise InputError(f"It holds {holds(field)}, but its rule gives {gives}.")


def holds(field: Field) -> Yield:
    return "labels" if field.kind is Kind.CATEGORY else "numbers"


def sort_of(value: Value) -> Yield:
    if value is None:
        return None
    return "labels" if isinstance(value, str) else "numbers"


def _yield(expr: Expr, fields: Mapping[str, Field]) -> Yield:
    """What an expression yields, having checked everything inside it."""
    inner = [_yield(child, fields) for child in children(expr)]
    match expr:
        case Ref(name):
            return holds(fields[name])
        case Const(value):
            return sort_of(value)
        case Op("is blank"):
            return "numbers"
        case Op("==" | "!=" | "in"):
            _common(expr, inner)
            return "numbers"
        case Op("fill"):
            return _common(expr, inner)
        case Op("if"):
            _common(expr, ["numbers", *inner[:-1:2]])
            return _common(expr, [*inner[1::2], inner[-1]])
        case Lookup(_, cases, default):
            for k, key in enumerate(inner):
                _common(
                    expr, [key, *(sort_of(value) for case in cases for value in case.patterns[k])]
                )
            return _common(expr, map(sort_of, [*(case.value for case in cases), default]))
    _common(expr, ["numbers", *inner])
    match expr:
        case Bands(_, bands, top):
            return _common(expr, map(sort_of, [*(band.value for band in bands), top]))
        case Choice(options):
            return _common(expr, (sort_of(option.value) for option in options))
    return "numbers"


def _common(expr: Expr, yields: Iterable[Yield]) -> Yield:
    """What some parts of an expression, which must be alike, all yield."""
    found = set(yields) - {None}
    if len(found) > 1:
        text = rule_text(expr)
        excerpt = text if len(text) <= 60 else text[:57] + "..."
        raise InputError(f"Its rule mixes labels with numbers in '{excerpt}'.")
    return found.pop() if found else None
