"""What an exported module may need beside its rules and operators. It gets what it names.

Reading a blank raises, so a rule is plain Python that gives no value unless it had all it needed.
"""

import math
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import Any

from manylayer.tables.cells.labels import by_meaning, folded, meaning
from manylayer.tables.cells.texts import BLANK_WORDS, FORMULA_LIKE, NO_VALUE

EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)
FLAG_WORDS = ("no", "n", "false", "f"), ("yes", "y", "true", "t")
ERROR = (
    "#[¡¿]?[A-ZÀ-Я][A-ZÀ-Я/0_. ]+[!?]|#N/A( .*)?|#(N/[BD]|NV|\u041d/\u0414|GETTING_DATA|###+)"
    "|Err:[0-9]{3}"
)
"""What a spreadsheet shows for a failed formula, in a form that Python and every engine take."""
DURATION = r"(?:(-?\d{1,7}) days?,? ?)?(?:([-+])?(\d{1,8}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)?"

Rules = Mapping[str, Callable[[Any], Any]]


def compute(
    row: Mapping[str, Any], readers: Rules, garbled: Mapping[str, str], rules: Rules
) -> Any:
    """The cells' values, which are garbled, and the rules' values. A blank is left out."""
    values = {name: value for name in readers if (value := readers[name](row[name])) is not None}
    for name, flag in garbled.items():
        values[flag] = name not in values and is_garbled(row[name])
    for name, rule in rules.items():
        if (value := maybe(rule, values)) is not None:
            values[name] = value
    return values


def warn_of_garbled(row: Mapping[str, Any], names: Iterable[str]) -> None:
    for name in names:
        if is_garbled(cell := row[name]):
            warnings.warn(f"Cannot read {cell!r} in column {name!r}, so it is blank.", stacklevel=3)


# Cells. What cannot be read is None.


def cell_text(cell: Any) -> str:
    """A dataframe may have turned the label "2" into 2.0, and a blank into NaN."""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    return "" if cell is None or (text := str(cell).strip()) == r"\N" else text


def is_garbled(cell: Any) -> bool:
    """Whether a cell that has no value was meant to, unlike `NA`, `pending`, `?` or `<5`."""
    text = cell_text(cell)
    is_mark = text.lower() in ("", *BLANK_WORDS) or re.search(NO_VALUE, text)
    return not is_mark or bool(re.fullmatch(ERROR, text))


def read_number(cell: Any, unit: str = "") -> float | None:
    text = cell_text(int(cell) if isinstance(cell, bool) else cell)
    if unit:
        text = text.replace(" " + unit, unit).replace(unit, "e-2" if unit == "%" else "")
    with suppress(ValueError, OverflowError):
        return None if "_" in text else float(finite(float(text)))
    return None


def read_flag(cell: Any, *, any_number: bool = False) -> float | None:
    no, yes = FLAG_WORDS
    if (word := folded(cell_text(cell))) in no + yes:
        return float(word in yes)
    return number if (number := read_number(cell)) in (0, 1) or any_number else None


def read_text(cell: Any) -> str | None:
    text = cell_text(cell)
    if not text or re.fullmatch(ERROR, text):
        return None
    return text[1:] if text[0] == "'" and re.match(FORMULA_LIKE, text[1:]) else text


def read_label(
    cell: Any, labels: tuple[str, ...], *, exact: bool = False, has_na: bool = False
) -> str | None:
    """Unless it must be `exact`, a label is known in any case, spacing or Unicode form."""
    text = cell_text(cell)
    if not text or re.fullmatch(ERROR, text):
        return None
    if text in labels:
        return text
    if not exact and (position := meanings(labels).get(meaning(text))) is not None:
        return labels[position]
    return text if has_na or text.lower() not in BLANK_WORDS else None


@cache
def meanings(labels: tuple[str, ...]) -> Mapping[Any, int]:
    return by_meaning(labels)


def read_date(cell: Any, *, local: bool = False) -> float | None:
    """Days since 1970. A time zone gives the instant in UTC, unless the date is `local`."""
    if (count := read_number(cell)) and 20_000 <= count < 80_000:
        return count - 25_569  # a spreadsheet's count of days
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(cell_text(cell).removesuffix(" UTC"))
        offset = timedelta() if local else moment.utcoffset() or timedelta()
        return (moment.replace(tzinfo=None) - EPOCH - offset) // MICROSECOND / 86400e6
    return None


def read_time(cell: Any) -> float | None:
    """A time of day or a duration, in days."""
    if not (text := cell_text(cell)) or not (found := re.fullmatch(DURATION, text)):
        return None
    days, hours, minutes, seconds = (float(found[k] or 0) for k in (1, 3, 4, 5))
    past = (3600 * hours + 60 * minutes + seconds) * (-1 if found[2] == "-" else 1)
    return round((86400 * days + past) * 1e6) / 1e6 / 86400


def write_flag(value: float, no: Any, yes: Any) -> Any:
    return {0.0: no, 1.0: yes}.get(value, value)


def write_date(days: float, *, timed: bool = False) -> date | float:
    with suppress(OverflowError):
        moment = EPOCH + timedelta(milliseconds=round(days * 86_400_000))
        return moment if timed or days % 1 else moment.date()
    return days


def write_time(days: float, *, of_day: bool = False) -> time | timedelta | float:
    with suppress(OverflowError):
        duration = timedelta(milliseconds=round(days * 86_400_000))
        return (EPOCH + duration).time() if of_day and not duration.days else duration
    return days


# Rules


def maybe(rule: Callable[[dict[str, Any]], Any], values: dict[str, Any]) -> Any:
    """The rule's value, or None if it reads a blank, is undefined or overflows."""
    try:
        return finite(rule(values))
    except (KeyError, ValueError, ArithmeticError):
        return None


def known(value: Any) -> Any:
    if value is None:
        raise ValueError("blank")
    return value


def finite(value: Any) -> Any:
    """Text as it is, and any number as a float."""
    if isinstance(value, str):
        return value
    if not math.isfinite(value):
        raise OverflowError
    return value + 0.0


def yes_or_no(value: float) -> Any:
    return known(value if value in (0, 1) else None)


def is_blank(value: Any) -> bool:
    return value is None


def fill(*values: Any) -> Any:
    return known(next((value for value in values if value is not None), None))


def bands(number: float, rising: Iterable[tuple[Any, str, float]], top: Any) -> Any:
    for value, limit, cut in rising:
        if number < cut or (limit == "up to" and number == cut):
            return known(value)
    return known(top)


def lookup(keys: list[Any], cases: Iterable[tuple[Any, ...]], default: Any) -> Any:
    """Each case has some values for each key, where none means "any", and then an answer."""
    for case in cases:
        for k, key in enumerate(keys):
            if case[k] and key not in case[k]:
                break
        else:
            return known(case[-1])
    return known(default)


def highest(*options: tuple[Any, float]) -> Any:
    return known(max(options, key=lambda option: option[1])[0])
