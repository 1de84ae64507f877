"""Checks that a field or a concept from a file makes sense."""

from collections.abc import Mapping

from manylayer.errors import InputError
from manylayer.language.nodes import Choice, Const, Expr, Op, Value
from manylayer.language.types import check_rule
from manylayer.model.concept import Concept, Odds
from manylayer.model.probability import compared
from manylayer.tables.column import Field, Kind

MOST_PLACES = 400
"""The most decimals or digits that a field may state. No float64 needs as many."""

MOST_ROWS = 2**60


def check_field(field: Field) -> None:
    """Raise `InputError` if a field contradicts itself."""
    if len(set(field.labels)) < len(field.labels):
        raise InputError("It lists a label twice.")
    if field.labels and not field.is_textual:
        raise InputError("Only a category has labels.")
    if field.kind is Kind.FLAG and not _spells_no_and_yes(field.spelling):
        raise InputError("It needs one spelling for no and another for yes.")
    if field.spelling and field.kind is not Kind.FLAG:
        raise InputError("Only a yes/no column has a spelling.")
    if field.resolution and not field.is_temporal:
        raise InputError("Only a date, a time or a duration has a resolution.")
    if field.is_local and field.kind is not Kind.DATE:
        raise InputError("Only a date can be local.")
    if not (0 <= field.decimals <= MOST_PLACES and 0 <= field.digits <= MOST_PLACES):
        raise InputError(f"Its decimals and digits must be from 0 to {MOST_PLACES}.")


def check_concept(concept: Concept, fields: Mapping[str, Field]) -> None:
    """Raise `InputError` unless the rule, classes, odds, fills and evidence fit the columns."""
    check_rule(concept.rule, concept.field, fields)
    if not all(_suits(value, concept.field) for value in concept.classes):
        raise InputError(f"Its classes must be {_held(concept.field)}.")
    if concept.field.kind is Kind.FLAG and not set(concept.classes) <= {False, True}:
        raise InputError("Its classes must be false and true.")
    if len(set(concept.classes)) < len(concept.classes):
        raise InputError("It lists a class twice.")
    if concept.odds and not _odds_fit(concept.rule, concept.classes, concept.odds):
        raise InputError("Its odds do not fit its rule and classes.")
    for tally in (concept.evidence, concept.closest):
        if tally and not 0 <= tally.exceptions <= tally.rows <= MOST_ROWS:
            raise InputError(f"It cannot have {tally.exceptions} exceptions in {tally.rows} rows.")
    if concept.unsure is not None:
        check_rule(concept.unsure, Field(concept.name, Kind.FLAG), fields)
    if min([concept.tolerance, *concept.rounded.values()]) < 0:
        raise InputError("Its tolerance cannot be negative.")
    if concept.noise < 0:
        raise InputError("Its noise cannot be negative.")
    reads = set(concept.parents)
    for name, value in concept.fills.items():
        if name not in reads:
            raise InputError(f"It has a fill for {name!r}, which its rule does not read.")
        if not _suits(value, fields[name]):
            wanted = _held(fields[name])
            raise InputError(f"Its fill for {name!r} must be one of the column's {wanted}.")


def _suits(value: Value, field: Field) -> bool:
    return value is not None and isinstance(value, str) == field.is_textual


def _held(field: Field) -> str:
    return "labels" if field.is_textual else "numbers"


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
