"""A rule as a person would write it.

The text is the model: read with the usual precedence, from left to right, it gives the tree's
values bit for bit. Brackets appear where the tree needs them, and round an `and` inside an `or`.
"""

from collections.abc import Iterable
from typing import NamedTuple

from manylayer.language.canonical import canonical, clock_seconds, is_number, is_plain
from manylayer.language.nodes import (
    Across,
    Bands,
    Call,
    Case,
    Choice,
    Clock,
    Const,
    Day,
    Expr,
    Function,
    Lookup,
    Op,
    Ref,
    Sum,
    Term,
    Value,
)
from manylayer.language.operators import OPERATORS
from manylayer.language.operators.across import ROW_FUNCTIONS
from manylayer.language.operators.dates import FIRST_DAY, LAST_DAY, calendar_day
from manylayer.language.tokens import QUANTIFIERS, RESERVED, Level, is_bare, quoted
from manylayer.language.wrapping import wrapped


class _Phrase(NamedTuple):
    text: str
    level: Level = Level.ATOM


def rule_text(expr: Expr) -> str:
    """The rule on one line."""
    return _text(canonical(expr))


def rule_lines(expr: Expr, width: int) -> list[str]:
    """The rule in lines of at most `width` terminal cells. Joined by newlines, they parse."""
    return wrapped(rule_text(expr), width)


def function_head(function: Function) -> str:
    """A function's name and parameters, as they stand before its body."""
    return f"{function.name}({', '.join(map(name_text, function.params))})"


def function_text(function: Function) -> str:
    """A function's definition on one line."""
    return f"{function_head(function)} = {rule_text(function.body)}"


def name_text(name: str) -> str:
    """A column's name: bare if it can be, else in backticks. A joined link is its own text."""
    if name.startswith((" linked(", " group_")) and ", on=" in name:
        return name[1:]
    bare = is_bare(name) and name.isprintable() and name not in RESERVED
    return name if bare else quoted(name, "`")


def value_text(value: Value) -> str:
    """A constant. A number gets the fewest digits that read back as the same float."""
    match value:
        case None:
            return "blank"
        case bool():
            return "true" if value else "false"
        case str():
            return quoted(value, '"')
        case Day() if value.is_integer() and FIRST_DAY <= value <= LAST_DAY:
            day = calendar_day(value)
            return f"date({day.year}, {day.month}, {day.day})"
        case Clock() if (total := clock_seconds(value)) is not None:
            minutes, seconds = divmod(total, 60)
            return f"time({minutes // 60}, {minutes % 60}, {seconds})"
    return repr(float(value) + 0.0).removesuffix(".0")


def _text(expr: Expr, level: Level = Level.IF) -> str:
    """An expression's text, in brackets unless it holds together at least as tightly as `level`."""
    phrase = _phrase(expr)
    return phrase.text if phrase.level >= level else f"({phrase.text})"


def _list(exprs: Iterable[Expr]) -> str:
    return ", ".join(map(_text, exprs))


def _phrase(expr: Expr) -> _Phrase:
    match expr:
        case Ref(name):
            return _Phrase(name_text(name))
        case Const(value):
            text = value_text(value)
            return _Phrase(text, Level.SIGN if text[0] == "-" else Level.ATOM)
        case Sum():
            return _sum(expr)
        case Op():
            return _idiom(expr) or _operation(expr)
        case Bands(of, bands, top):
            steps = [
                f"{value_text(value)} {'up to' if inclusive else 'below'} {value_text(cut)}"
                for value, cut, inclusive in bands
            ]
            return _table("bands", [of], steps, top)
        case Lookup(keys, cases, default):
            return _table("lookup", keys, map(_case, cases), default)
        case Choice(options):
            scores = (f"{value_text(value)}: {_text(score)}" for value, score in options)
            return _Phrase(f"highest({', '.join(scores)})")
        case Call(function, args):
            return _Phrase(f"{function.name}({_list(args)})")
        case Across():
            return _across(expr)


def _across(expr: Across) -> _Phrase:
    parts = [*map(_text, expr.args)]
    if expr.span != 1 or ROW_FUNCTIONS[expr.function].span == "required":
        parts.append(str(expr.span))
    for word, keys in (("by", expr.by), ("order", expr.order), ("on", expr.on)):
        text = _list(keys)
        parts += [f"{word}=({text})" if keys[1:] or text[:1] == "(" else f"{word}={text}"] * bool(
            keys
        )
    return _Phrase(f"{expr.function}({', '.join(parts)})")


def _sum(expr: Sum) -> _Phrase:
    terms = list(expr.terms)
    if expr.bias:
        # Two numbers add up alike in either order, so `1 - d` is as exact as `-d + 1`.
        leads = len(terms) == 1 and terms[0].weight < 0 < expr.bias
        terms.insert(0 if leads else len(terms), Term(1.0, Const(expr.bias)))
    (sign, first), *rest = (_term(term, leading=not i) for i, term in enumerate(terms))
    text = sign.strip("+") + first + "".join(f" {sign} {term}" for sign, term in rest)
    if rest:
        return _Phrase(text, Level.SUM)
    return _Phrase(text, Level.SIGN if terms[0].weight == -1 else Level.PRODUCT)


def _term(term: Term, *, leading: bool) -> tuple[str, str]:
    """A term's sign, and the rest of it."""
    weight, of = term
    if weight == 1 and isinstance(of, Const) and is_plain(of.value):
        return "-" if of.value < 0 else "+", value_text(abs(of.value))
    sign = "-" if weight < 0 else "+"
    if abs(weight) != 1:
        times = " * " if isinstance(of, Op) and of.operator == "^" else "*"
        return sign, value_text(abs(weight)) + times + _text(of, Level.SIGN)
    # A leading minus binds more tightly than a product; a subtraction does not.
    return sign, _text(of, Level.SIGN if leading and weight < 0 else Level.PRODUCT)


def _idiom(expr: Op) -> _Phrase | None:
    """The conditions that have a wording of their own."""
    match expr:
        case Op("is blank", (of,)):
            text = f"{_side(of)} is blank"
        case Op("not", (Op("is blank", (of,)),)):
            text = f"{_side(of)} is not blank"
        case Op("in", (of, *among)):
            text = f"{_side(of)} in ({_list(among)})"
        case Op("not", (Op("in", (of, *among)),)):
            text = f"{_side(of)} not in ({_list(among)})"
        case Op(">=" | "<=" | "==" as test, (Op("count", args), Const(n))) if _is_whole(n):
            text = f"{QUANTIFIERS[test]} {value_text(n)} of ({_list(args)})"
        case Op(
            "and", (Op(">" | ">=" as above, (of, low)), Op("<" | "<=" as below, (same, high)))
        ) if of == same:
            text = f"{_side(low)} {above.replace('>', '<')} {_side(of)} {below} {_side(high)}"
        case _:
            return None
    return _Phrase(text, Level.COMPARISON)


def _operation(expr: Op) -> _Phrase:
    operator, args = expr.operator, expr.args
    match level := OPERATORS[operator].level:
        case Level.ATOM:
            text = f"{operator}({_list(args)})"
        case Level.IF:
            arms = (
                f"if {_text(test, Level.OR)} then {_text(value, Level.OR)} else "
                for test, value in zip(args[:-1:2], args[1::2], strict=True)
            )
            text = "".join(arms) + _text(args[-1])
        case Level.AND | Level.OR:
            text = f" {operator} ".join(_text(arg, Level.NOT) for arg in args)
        case Level.NOT:
            text = f"not {_text(args[0], Level.NOT)}"
        case Level.PRODUCT | Level.POWER:
            left = _text(args[0], level if level is Level.PRODUCT else Level.ATOM)
            text = f"{left} {operator} {_text(args[1], Level.SIGN)}"
        case _:
            text = f" {operator} ".join(map(_side, args))
    return _Phrase(text, level)


def _side(expr: Expr) -> str:
    """One side of a comparison."""
    return _text(expr, Level.SUM)


def _is_whole(value: Value) -> bool:
    return is_number(value) and value >= 0 and float(value).is_integer()


def _table(name: str, keys: Iterable[Expr], rows: Iterable[str], otherwise: Value) -> _Phrase:
    body = ", ".join([*rows, f"else {value_text(otherwise)}"])
    return _Phrase(f"{name}({_list(keys)}: {body})")


def _case(case: Case) -> str:
    patterns = [" | ".join(map(value_text, pattern)) or "any" for pattern in case.patterns]
    matches = patterns[0] if len(patterns) == 1 else f"({', '.join(patterns)})"
    return f"{matches} -> {value_text(case.value)}"
