"""What each spreadsheet function and operator is in the rule language.

Each takes a translator and its arguments' trees, and raises `OtherForm` for a form that the
language cannot say. None need be right in every corner: a translation becomes a rule only if it
gives the values that the sheet has saved.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from manylayer.language.canonical import is_plain
from manylayer.language.nodes import (
    Bands,
    Const,
    Day,
    Expr,
    Lookup,
    Op,
    Ref,
    Sum,
    Value,
    op,
    weighted,
)
from manylayer.language.operators.operator import DATE, FLAG, TEXT
from manylayer.tables.column import SHEET_EPOCH, Field, Kind
from manylayer.training.formulas.ranges import RANGE_FUNCTIONS, spelled
from manylayer.training.formulas.syntax import Node, OtherForm, SheetCall

if TYPE_CHECKING:
    from manylayer.training.formulas.translation import Translator

_ZERO, _ONE = Const(0.0), Const(1.0)

_SAME = {
    "/": "/", "^": "^", "POWER": "^", "MOD": "mod", "SQRT": "sqrt", "EXP": "exp", "LN": "log",
    "LOG": "log10", "LOG10": "log10", "SIN": "sin", "COS": "cos", "PI": "pi", "ABS": "abs",
    "SIGN": "sign", "INT": "floor", "ROUND": "round", "ROUNDUP": "round_up",
    "ROUNDDOWN": "round_down", "AND": "and", "OR": "or", "NOT": "not", "YEAR": "year",
    "MONTH": "month", "DAY": "day", "ISOWEEKNUM": "week", "WEEKNUM": "weeknum", "DATE": "date",
    "EDATE": "add_months", "NETWORKDAYS": "workdays", "HOUR": "hour", "MINUTE": "minute",
    "SECOND": "second", "TIME": "time", "UPPER": "upper", "LOWER": "lower", "PROPER": "proper",
    "TRIM": "trim", "MID": "mid", "LEN": "length", "SUBSTITUTE": "replace", "VALUE": "number",
    "CONCATENATE": "concat", "CONCAT": "concat", "TEXTBEFORE": "before", "TEXTAFTER": "after",
}  # fmt: skip
"""Those that are one operator, with the same arguments."""

_DATE_TEXTS = {"mmmm": "month_name", "dddd": "day_name", "yyyy-mm-dd": "date_text"}


def as_cell(rule: Expr, field: Field) -> Expr:
    """A formula's results as its column holds them: empty text is a blank, and `Yes` is true."""
    flags = {str(word).casefold(): bool(k) for k, word in enumerate(field.spelling)}

    def held(value: Value) -> Value:
        if field.kind is Kind.FLAG and value is not None:
            value = flags.get(value.casefold(), value) if isinstance(value, str) else bool(value)
        return (value.strip() or None) if isinstance(value, str) else value

    match rule:
        case Const(value):
            return Const(held(value))
        case Lookup(keys, cases, default):
            return Lookup(
                keys, tuple(c._replace(value=held(c.value)) for c in cases), held(default)
            )
        case Bands(of, bands, top):
            return Bands(of, tuple(b._replace(value=held(b.value)) for b in bands), held(top))
        case Op("fill", args):
            found, filler = (as_cell(arg, field) for arg in args)
            return found if filler == Const(None) else op("fill", found, filler)
        case Op("if", (test, *values)):
            match [as_cell(value, field) for value in values]:
                case [Const(True), Const(False)]:
                    return test
                case arms:
                    return op("if", test, *arms)
    return rule


def _added(sign: float, t: Translator, left: Node, right: Node) -> Expr:
    a, b = t.number(left), t.number(right)
    terms, bias = ([*a.terms], a.bias) if isinstance(a, Sum) else ([(1.0, a)], 0.0)
    if isinstance(a, Const) and is_plain(a.value):
        terms, bias = [], a.value
    if isinstance(b, Const) and is_plain(b.value):
        return weighted(terms, _tidy(bias + sign * b.value))
    return weighted([*terms, (sign, b)], bias)


def _times(t: Translator, left: Node, right: Node) -> Expr:
    a, b = t.number(left), t.number(right)
    return op("*", b, a) if isinstance(b, Const) else op("*", a, b)


def _percent(t: Translator, node: Node) -> Expr:
    value = t.number(node)
    if isinstance(value, Const) and is_plain(value.value):
        return Const(_tidy(value.value / 100))
    return op("/", value, 100.0)


def _tidy(number: float) -> float:
    return float(f"{number:.15g}")


def _joined(t: Translator, left: Node, right: Node) -> Expr:
    first = t.text(left)
    earlier = first.args if isinstance(first, Op) and first.operator == "concat" else [first]
    return op("concat", *earlier, t.text(right))


def _compared(sign: str, t: Translator, left: Node, right: Node) -> Expr:
    a, b = t.value(left), t.value(right)
    if isinstance(a, Const) and sign in ("==", "!="):
        a, b = b, a
    if isinstance(b, Const) and sign in ("==", "!="):
        b = Const(spelled(t, b.value, a))
        is_blank = b.value == "" and (isinstance(a, Ref) or t.type(a) is not TEXT)
        if is_blank or (t.type(a) is FLAG and b.value in (0, 1)):
            test = op("is blank", a) if is_blank else t.filled(a, False)
            return test if (sign == "==") == (is_blank or b.value == 1) else op("not", test)
    if isinstance(b, Const) and is_plain(b.value) and t.type(a) is DATE:
        b = Const(Day(b.value - SHEET_EPOCH))
    filler = "" if t.type(a) is TEXT else 0.0
    return op(sign, t.filled(a, filler), t.filled(b, filler))


def _if(t: Translator, test: Node, value: Node, otherwise: Node | None = None) -> Expr:
    return op("if", t.number(test), t.value(value), t.value(otherwise or Const(False)))


def _ifs(t: Translator, test: Node, value: Node, *rest: Node) -> Expr:
    if t.value(test) == Const(True):
        return t.value(value)
    return op("if", t.number(test), t.value(value), _ifs(t, *rest) if rest[1:] else None)


def _switch(t: Translator, key: Node, one: Node, value: Node, *rest: Node) -> Expr:
    otherwise = _switch(t, key, *rest) if rest[1:] else t.value(rest[0]) if rest else None
    return op("if", _compared("==", t, key, one), t.value(value), otherwise)


def _choose(t: Translator, place: Node, *values: Node) -> Expr:
    return _switch(t, place, *(one for k, v in enumerate(values, 1) for one in (Const(1.0 * k), v)))


def _is_number(t: Translator, node: Node) -> Expr:
    match node:
        case SheetCall("FIND", (part, text)):
            return t.call("contains", text, part)
        case SheetCall("SEARCH", (part, text)):
            return op("contains", t.call("lower", text), t.call("lower", part))
    if t.type(value := t.value(node)) is TEXT:
        raise OtherForm
    return op("not", op("is blank", value))


def _to_multiple(operator: str, t: Translator, value: Node, step: Node = _ONE) -> Expr:
    size, places = t.number(step), [0.0] * (operator == "round")
    if size == _ONE:
        return op(operator, t.number(value), *places)
    return op("*", size, op(operator, t.call("/", value, step), *places))


def _weekday(t: Translator, day: Node, kind: Node = _ONE) -> Expr:
    from_monday = t.call("weekday", day)
    if kind not in (_ONE, Const(2.0)):
        raise OtherForm
    return weighted([(1, op("mod", from_monday, 7.0))], 1) if kind == _ONE else from_monday


def _month_end(t: Translator, day: Node, months: Node) -> Expr:
    return op("month_end", t.number(day) if months == _ZERO else t.call("add_months", day, months))


def _date_difference(t: Translator, start: Node, end: Node, unit: Node) -> Expr:
    letter = unit.value if isinstance(unit, Const) else None
    if not (name := {"d": "days", "m": "months", "y": "years"}.get(str(letter).lower())):
        raise OtherForm
    return t.call(name, start, end)


def _formatted(t: Translator, value: Node, form: Node) -> Expr:
    match form:
        case Const(str(text)) if text.lower() in _DATE_TEXTS:
            return t.call(_DATE_TEXTS[text.lower()], value)
        case Const(str(text)) if set(text) == {"0"}:
            return op("pad", op("text", t.call("round", value, _ZERO)), float(len(text)))
    raise OtherForm


def _payment(t: Translator, rate: Node, periods: Node, loan: Node) -> Expr:
    discount = op("^", _added(1, t, rate, _ONE), _added(-1, t, _ZERO, periods))
    return op("/", _times(t, loan, rate), weighted([(1, discount)], -1))


def _same(operator: str, t: Translator, *args: Node) -> Expr:
    return t.call(operator, *args)


FUNCTIONS: dict[str, Callable[..., Expr]] = {
    **{name: partial(_same, operator) for name, operator in _SAME.items()},
    **{sign: partial(_compared, sign) for sign in ("<", "<=", ">", ">=")},
    **RANGE_FUNCTIONS,
    "=": partial(_compared, "=="),
    "<>": partial(_compared, "!="),
    "+": partial(_added, 1.0),
    "-": partial(_added, -1.0),
    "*": _times,
    "%": _percent,
    "&": _joined,
    "TRUE": lambda t: Const(True),
    "FALSE": lambda t: Const(False),
    "NA": lambda t: Const(None),
    "N": lambda t, x: t.number(x),
    "IF": _if,
    "IFS": _ifs,
    "SWITCH": _switch,
    "CHOOSE": _choose,
    **dict.fromkeys(("IFERROR", "IFNA"), lambda t, x, y: op("fill", t.value(x), t.value(y))),
    **dict.fromkeys(("ISBLANK", "ISERROR", "ISNA"), lambda t, x: op("is blank", t.value(x))),
    "ISNUMBER": _is_number,
    "EXACT": lambda t, a, b: op("==", t.text(a), t.text(b)),
    "TRUNC": lambda t, x, places=_ZERO: t.call("round_down", x, places),
    "MROUND": partial(_to_multiple, "round"),
    **dict.fromkeys(("FLOOR", "FLOOR.MATH"), partial(_to_multiple, "floor")),
    **dict.fromkeys(("CEILING", "CEILING.MATH"), partial(_to_multiple, "ceil")),
    "PMT": _payment,
    "WEEKDAY": _weekday,
    "EOMONTH": _month_end,
    "DAYS": lambda t, end, start: t.call("days", start, end),
    "DATEDIF": _date_difference,
    "LEFT": lambda t, text, length=_ONE: t.call("left", text, length),
    "RIGHT": lambda t, text, length=_ONE: t.call("right", text, length),
    "FIND": lambda t, part, text: t.call("find", text, part),
    "TEXT": _formatted,
}
