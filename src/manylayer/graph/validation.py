"""Checks that a concept makes sense: evaluation sees only numbers, and would accept anything.

An expression yields numbers or labels, never both. Flags and dates are numbers, and a blank goes
with either.
"""

from collections.abc import Iterable, Mapping
from typing import Literal, TypeAlias

from manylayer.errors import InputError
from manylayer.graph.concept import Concept, Odds
from manylayer.graph.expression import Bands, Choice, Const, Expr, Lookup, Op, Ref, Value, children
from manylayer.graph.probability import compared
from manylayer.graph.text import rule_text
from manylayer.tables.column import Field, Kind

Yield: TypeAlias = Literal["numbers", "labels"] | None
"""None for what is always blank."""

MOST_PLACES = 400
"""No float64 needs as many."""

MOST_ROWS = 2**60


def check_field(field: Field) -> None:
    """Raise `InputError` if a field contradicts itself."""
    if len(set(field.labels)) < len(field.labels):
        raise InputError("It lists a label twice.")
    if field.labels and field.kind is not Kind.CATEGORY:
        raise InputError("Only a category has labels.")
    if field.kind is Kind.FLAG and not _spells_no_and_yes(field.spelling):
        raise InputError("It needs one spelling for no and another for yes.")
    if field.spelling and field.kind is not Kind.FLAG:
        raise InputError("Only a yes/no column has a spelling.")
    if not (0 <= field.decimals <= MOST_PLACES and 0 <= field.digits <= MOST_PLACES):
        raise InputError(f"Its decimals and digits must be from 0 to {MOST_PLACES}.")


def check_rule(rule: Expr, field: Field, fields: Mapping[str, Field]) -> None:
    """Raise `InputError` unless a rule fits the columns that it reads and the one that it gives."""
    if (gives := _yield(rule, fields)) not in (_holds(field), None):
        raise InputError(f"It holds {_holds(field)}, but its rule gives {gives}.")


def check_concept(concept: Concept, fields: Mapping[str, Field]) -> None:
    """Raise `InputError` unless the rule, classes, odds, fills and evidence fit the columns."""
    check_rule(concept.rule, concept.field, fields)
    holds = _holds(concept.field)
    if any(_sort(value) != holds for value in concept.classes):
        raise InputError(f"Its classes must be {holds}.")
    if concept.field.kind is Kind.FLAG and not set(concept.classes) <= {False, True}:
        raise InputError("Its classes must be false and true.")
    if len(set(concept.classes)) < len(concept.classes):
        raise InputError("It lists a class twice.")
    if concept.odds and not _odds_fit(concept.rule, concept.classes, concept.odds):
        raise InputError("Its odds do not fit its rule and classes.")
    for tally in (concept.evidence, concept.closest):
        if tally and not 0 <= tally.exceptions <= tally.rows <= MOST_ROWS:
            raise InputError(f"It cannot have {tally.exceptions} exceptions in {tally.rows} rows.")
    if concept.tolerance < 0:
        raise InputError("Its tolerance cannot be negative.")
    if concept.noise < 0:
        raise InputError("Its noise cannot be negative.")
    reads = set(concept.parents)
    for name, value in concept.fills.items():
        if name not in reads:
            raise InputError(f"It has a fill for {name!r}, which its rule does not read.")
        if _sort(value) != (wanted := _holds(fields[name])):
            raise InputError(f"Its fill for {name!r} must be one of the column's {wanted}.")


def _spells_no_and_yes(spelling: tuple[object, ...]) -> bool:
    match spelling:
        case (str(no), str(yes)):
            return no != yes
        case (no, yes):
            return (no, yes) == (0, 1) and type(no) is type(yes)
    return False


def _odds_fit(rule: Expr, classes: tuple[Value, ...], odds: Odds) -> bool:
    if not classes or len(odds.offsets) != len(classes):
        return False
    if odds.by_answer:
        return True
    match rule:
        case Choice(options):
            return classes == tuple(option.value for option in options)
        case Op("if", (_, Const(yes), Const(no))) if compared(rule):
            return classes == (no, yes)
    return not compared(rule) or classes == (False, True)


def _holds(field: Field) -> Yield:
    return "labels" if field.kind is Kind.CATEGORY else "numbers"


def _sort(value: Value) -> Yield:
    if value is None:
        return None
    return "labels" if isinstance(value, str) else "numbers"


def _yield(expr: Expr, fields: Mapping[str, Field]) -> Yield:
    """What an expression yields, having checked everything inside it."""
    inner = [_yield(child, fields) for child in children(expr)]
    match expr:
        case Ref(name):
            return _holds(fields[name])
        case Const(value):
            return _sort(value)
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
                    expr, [key, *(_sort(value) for case in cases for value in case.patterns[k])]
                )
            return _common(expr, map(_sort, [*(case.value for case in cases), default]))
    _common(expr, ["numbers", *inner])
    match expr:
        case Bands(_, bands, top):
            return _common(expr, map(_sort, [*(band.value for band in bands), top]))
        case Choice(options):
            return _common(expr, (_sort(option.value) for option in options))
    return "numbers"


def _common(expr: Expr, yields: Iterable[Yield]) -> Yield:
    """What some parts of an expression, which must be alike, all yield."""
    found = set(yields) - {None}
    if len(found) > 1:
        text = rule_text(expr)
        excerpt = text if len(text) <= 60 else text[:57] + "..."
        raise InputError(f"Its rule mixes labels with numbers in '{excerpt}'.")
    return found.pop() if found else None
