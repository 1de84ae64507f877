"""The type of an expression. Evaluation sees only numbers, and would accept anything."""

from collections.abc import Iterable, Mapping

from manylayer.errors import InputError
from manylayer.language.nodes import (
    Across,
    Bands,
    Call,
    Choice,
    Clock,
    Const,
    Day,
    Expr,
    Lookup,
    Op,
    Ref,
    Sum,
    Value,
    children,
)
from manylayer.language.operators import OPERATORS
from manylayer.language.operators.across import ROW_FUNCTIONS
from manylayer.language.operators.operator import ALIKE, DATE, FLAG, NUMBER, TEXT, TIME, Type
from manylayer.language.printing import rule_text
from manylayer.tables.column import Field, Kind
from manylayer.words import clipped

TYPES = {
    Kind.NUMBER: NUMBER,
    Kind.FLAG: FLAG,
    Kind.DATE: DATE,
    Kind.TIME: TIME,
    Kind.DURATION: TIME,
    Kind.CATEGORY: TEXT,
    Kind.TEXT: TEXT,
}

_VALUE_TYPES = {str: TEXT, bool: FLAG, Day: DATE, Clock: TIME}
_PICKING = ("min", "max", "mean", "floor", "ceil")
"""Of dates these give a date, and of times a time."""


def check_rule(rule: Expr, field: Field, fields: Mapping[str, Field]) -> None:
    """Raise `InputError` unless a rule fits the columns that it reads and the one that it gives."""
    gives, holds = type_of(rule, fields), TYPES[field.kind]
    if gives and (gives is TEXT) != (holds is TEXT):
        raise InputError(f"It holds {holds.value}, but its rule gives {gives.value}.")


def value_type(value: Value) -> Type | None:
    """A constant's type. A blank goes with any."""
    return None if value is None else _VALUE_TYPES.get(type(value), NUMBER)


def type_of(expr: Expr, fields: Mapping[str, Field]) -> Type | None:
    """What an expression yields, or None if it is always blank. Everything inside is checked."""
    inner = [type_of(child, fields) for child in children(expr)]
    match expr:
        case Ref(name):
            return TYPES[fields[name].kind]
        case Const(value):
            return value_type(value)
        case Op():
            return _result(expr, inner)
        case Call():
            return type_of(expr.body, fields)
        case Across():
            return _across(expr, inner)
        case Lookup(_, cases, default):
            for k, key in enumerate(inner):
                patterns = (value for case in cases for value in case.patterns[k])
                _common(expr, [key, *map(value_type, patterns)])
            return _common(expr, map(value_type, [*(case.value for case in cases), default]))
    _common(expr, [NUMBER, *inner])
    match expr:
        case Bands(_, bands, top):
            return _common(expr, map(value_type, [*(band.value for band in bands), top]))
        case Choice(options):
            return _common(expr, (value_type(option.value) for option in options))
        case Sum(terms):
            weights = [(term.weight, one) for term, one in zip(terms, inner, strict=True)]
            if sum(weight for weight, one in weights if one is DATE) == 1:
                return DATE
            return TIME if {*inner} == {TIME} else NUMBER


def _result(expr: Op, given: list[Type | None]) -> Type | None:
    operator, alike = OPERATORS[expr.operator], []
    for arg, found, wanted in zip(expr.args, given, operator.signature(len(given)), strict=True):
        if wanted is ALIKE:
            alike.append(found)
        elif found and not _serves(found, wanted):
            raise InputError(
                f"In {_excerpt(expr)}, {_excerpt(arg)} is {found.value} where {wanted.value} is "
                "needed."
            )
    common = _common(expr, given if expr.operator in _PICKING else alike)
    is_kept = operator.gives is ALIKE or (expr.operator in _PICKING and common in (DATE, TIME))
    return common if is_kept else operator.gives


def _across(expr: Across, inner: list[Type | None]) -> Type | None:
    types = iter(inner)
    args, by, order, on = (
        [next(types) for _ in own] for own in (expr.args, expr.by, expr.order, expr.on)
    )
    for pair in zip(by, on, strict=False):
        _common(expr, pair)
    _common(expr, [NUMBER, *order])  # Labels have no order.
    if not expr.function.endswith(("previous", "next", "usual", "linked", "count")):
        _common(expr, [NUMBER, *args])
    gives = ROW_FUNCTIONS[expr.function].gives
    return args[0] if gives is ALIKE else gives


def _serves(found: Type, wanted: Type) -> bool:
    """Whether a value of one type may stand where another is wanted."""
    return found is wanted if {found, wanted} & {TEXT} or wanted is DATE else True


def _common(expr: Expr, types: Iterable[Type | None]) -> Type | None:
    """The one type of some parts of an expression, which must be alike."""
    found = {one for one in types if one}
    if TEXT in found and len(found) > 1:
        raise InputError(f"Its rule mixes labels with numbers in {_excerpt(expr)}.")
    return NUMBER if len(found) > 1 else next(iter(found), None)


def _excerpt(expr: Expr) -> str:
    return f"'{clipped(rule_text(expr), 60)}'"
