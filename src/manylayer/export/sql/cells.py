"""Between a table's cells and the values that rules work on.

In the layers a number, a date or a time is a double, a flag is a truth value and a label is text.
A cell may have any type, and none that cannot be read stops the query.
"""

import re
from collections.abc import Collection
from decimal import Decimal
from functools import cache
from unicodedata import category, normalize

from manylayer.export.runtime import ERROR, FLAG_WORDS
from manylayer.export.sql.builder import Builder
from manylayer.export.sql.terms import Operand, Sort, SqlTerm
from manylayer.language.operators.dates import FIRST_DAY, LAST_DAY, milliseconds_sql
from manylayer.tables.cells.flags import is_numeric
from manylayer.tables.cells.labels import by_meaning
from manylayer.tables.cells.numbers import DIGITS
from manylayer.tables.cells.texts import BLANK_WORDS
from manylayer.tables.cells.units import PERCENT
from manylayer.tables.column import SECONDS_A_DAY, Field, Kind, Resolution

_SPACES = " \xa0\u3000\t\n\r"
_ERRORS = ["#[A-Z¡-Я][A-Z/À-Я]*[!?]", "#N/A *", "####*", "Err:[0-9][0-9][0-9]"]
_ERRORS += ["#N/A", "#N/B", "#N/D", "#NV", "#\u041d/\u0414", "#GETTING_DATA"]
_NO_VALUE = (
    "na n/a n.a nd n/d n.d nk n/k n.k tba tbc tbd nan nat null none nil blank empty missing never "
    "pending unknown unavailable undefined unspecified"
)


def read(q: Builder, field: Field, cell: SqlTerm) -> SqlTerm:
    """A column's values, as `tables` reads them. A flag that is spelled 0 and 1 is a number."""
    match field.kind:
        case Kind.NUMBER:
            return _number(q, field, cell)
        case Kind.FLAG:
            return _flag(q, field, cell)
        case Kind.DATE:
            return q.read_date(cell, is_local=field.is_local)
        case Kind.CATEGORY:
            return _label(q, field, _text(q, field, cell))
        case Kind.TEXT:
            text = _text(q, field, cell)
            formulas = ["'[=@]*[0-9A-Za-z_]*", "'[-+]*[(|!]*"]
            is_guarded = q.matches(text, "'([=@].*[0-9A-Za-z_]|[-+].*[(|!]).*", like=formulas)
            arms = (_is_error(q, field, text), None), (is_guarded, q.string("substr", text, 2))
            return q.when(*arms, otherwise=text)
    days: SqlTerm = q.parse_time(q.string("trim", q.as_text(cell), " ")) / 1e6 / SECONDS_A_DAY
    return days


def is_garbled(q: Builder, field: Field, cell: SqlTerm, value: SqlTerm) -> SqlTerm:
    """Whether a cell has no value although it was meant to, unlike `NA`, `pending`, `?` or `<5`."""
    if field.is_textual:
        return q.coalesce(_is_error(q, field, _text(q, field, cell)), False)
    word = q.string("trim", q.string("lower", q.as_text(cell)), "()[]-–—−_.…?/* \t\r\n")
    words = ["", "\\n", *_NO_VALUE.split()]
    regex = "|".join(
        ["[<>≤≥].*", "no [^0-9]+", "([^0-9]* )?not( [^0-9]*)?", *map(re.escape, words)]
    )
    is_mark = q.matches(word, regex, like=["[<>≤≥]*", "no *", "not *", "* not *", *words])
    return q.when((~q.is_blank(value) | q.is_blank(cell), False), (is_mark, False), otherwise=True)


def _number(q: Builder, field: Field, cell: SqlTerm) -> SqlTerm:
    if not field.unit:
        return q.parse_number(cell)
    text = q.as_text(cell)
    for unit in (" " + field.unit, field.unit):
        text = q.string("replace", text, unit, "e-2" if field.unit == PERCENT else "")
    return q.coalesce(q.parse_number(cell), q.parse_number(text))


def _flag(q: Builder, field: Field, cell: SqlTerm) -> SqlTerm:
    """Loaders differ over whether a flag becomes a boolean, so every spelling is understood."""
    word = q.string("trim", q.string("lower", q.as_text(cell)), " .")
    no, yes = FLAG_WORDS
    if is_numeric(field):
        arms = (q.among(word, no), 0), (q.among(word, yes), 1)
        return q.when(*arms, otherwise=q.parse_number(cell))
    no_, yes_ = q.among(word, [*no, "0", "0.0"]), q.among(word, [*yes, "1", "1.0"])
    return q.when((no_, False), (yes_, True))


def _text(q: Builder, field: Field, cell: SqlTerm) -> SqlTerm:
    text = q.string("trim", q.as_text(cell), _SPACES)
    return q.apart(q.nullif(q.nullif(text, ""), "\\N"), f"{field.name}_text")


def _is_error(q: Builder, field: Field, text: SqlTerm) -> SqlTerm:
    return q.apart(q.matches(text, ERROR, like=_ERRORS), f"{field.name}_is_error")


def _label(q: Builder, field: Field, text: SqlTerm) -> SqlTerm:
    """The label that a text spells in any case, spacing or Unicode form, or else the text."""
    meanings = {} if field.has_close_labels else by_meaning(field.labels)
    labels = {meaning: field.labels[at] for meaning, at in meanings.items()}
    arms: list[tuple[SqlTerm, Operand]] = [(_is_error(q, field, text), None)]
    if keys := {key: _forms(key) for key in labels if isinstance(key, str)}:
        folded = _folded(q, text, [form for forms in keys.values() for form in forms], field.labels)
        folded = q.apart(folded, f"{field.name}_folded")
        arms += [(q.among(folded, forms), labels[key]) for key, forms in keys.items()]
    if numbers := [key for key in labels if isinstance(key, Decimal) and _fits_a_float(key)]:
        is_code = q.matches(
            text, ".*_.*|[0-9]+[eE][0-9]+", like=["[0-9]*[eE][0-9]*"], unlike=["*.*"]
        )
        number = q.apart(q.parse_number(q.only(text, ~is_code)), f"{field.name}_number")
        arms += [(number == float(key), labels[key]) for key in numbers]
    if not field.has_na_label:
        arms.append((q.among(q.string("lower", text), BLANK_WORDS), None))
    return q.when(*arms, otherwise=text)


def _forms(key: str) -> list[str]:
    """A text's composed and decomposed Unicode forms, since not every engine can normalize."""
    return list(dict.fromkeys([key, normalize("NFC", key), normalize("NFD", key)]))


def _fits_a_float(number: Decimal) -> bool:
    return len(number.as_tuple().digits) <= DIGITS and abs(number.adjusted()) < DIGITS


def _folded(q: Builder, text: SqlTerm, keys: Collection[str], labels: Collection[str]) -> SqlTerm:
    """`labels.folded`, for just those characters that could be part of one of the keys."""
    joined, own = "\n".join([*keys, " .'"]), set("".join(labels))
    changes = dict.fromkeys("\t\n\r", " ") | {
        old: new
        for old, new in _foldings().items()
        if new in joined and (len(new) == 1 or old in own or category(old).startswith("L"))
    }
    text = q("trim", q.recased(text, "lower", changes))
    text = q.when((q("left", text, 1) == "'", q.string("substr", text, 2)), otherwise=text)
    shorter = q.string("substr", text, 1, q("max", q("length", text) - 1, 0))
    return q.when((q("right", text, 1) == ".", shorter), otherwise=text)


@cache
def _foldings() -> dict[str, str]:
    """What folding makes of each character that it changes, among Unicode's first 65,536."""
    pairs = ((old, normalize("NFKC", old).casefold()) for old in map(chr, range(0x10000)))
    return {old: new for old, new in pairs if old != new}


def written(q: Builder, field: Field, value: SqlTerm) -> SqlTerm:
    """A computed value as its column writes it. A time or a duration is text."""
    if value.sort is Sort.NULL or field.is_textual:
        return value
    if field.kind is Kind.NUMBER:
        return q.double(value)
    if field.kind is Kind.FLAG:
        if is_numeric(field):
            return q.number(value)
        return value if field.spelling[1] is True else as_text(q, field, value)
    if field.kind is not Kind.DATE:
        return _clock(q, field, value)
    if field.resolution is Resolution.DAY:
        return q.date(q("date_of", value))
    return q.timestamp(milliseconds_sql(q.within(value, FIRST_DAY, LAST_DAY + 1)))


def as_text(q: Builder, field: Field, value: SqlTerm) -> SqlTerm:
    """A value as text, so that cells of any kind can stand under one heading."""
    if field.kind is Kind.FLAG and not is_numeric(field):
        no, yes = map(str, field.spelling)
        is_truth = value.sort is Sort.TRUTH
        return q.when((value if is_truth else value == 1, yes), (~value, no))
    return q.as_text(written(q, field, value))


def _clock(q: Builder, field: Field, days: SqlTerm) -> SqlTerm:
    """A time or a duration as text, such as `09:30:00` or `-36:00:00.25`."""
    milliseconds = milliseconds_sql(q.within(days, -LAST_DAY - 1, LAST_DAY + 1))
    size = abs(milliseconds)
    parts = size // 3_600_000, size // 60_000 % 60, size // 1000 % 60
    hours, minutes, seconds = (q("pad", q.digits(part), 2) for part in parts)
    sign = q.when((milliseconds < 0, "-"), otherwise="")
    fraction = q.concat(".", q.string("substr", q.digits(1000 + size % 1000), 2))
    ending = q.string("rtrim", q.string("rtrim", fraction, "0"), ".")
    return q.concat(sign, hours, ":", minutes, ":", seconds, *[ending] * (field.tick < 1000))
