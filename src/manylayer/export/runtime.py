"""What an exported module needs beside its rules. All but this docstring is copied into it.

Reading a blank raises, so a rule is plain Python that gives no value unless it had all it needed.
"""

import math
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

EPOCH = datetime(1970, 1, 1)
NO, YES = ("no", "n", "false", "f"), ("yes", "y", "true", "t")
BLANKS = ("na", "n/a", "#n/a", "<na>", "nan", "nat", "null")


def read(cell: Any, kind: str, words: list[Any]) -> Any:
    """A cell as a label or a float. A date is days since 1970. What cannot be read is None."""
    text = "" if cell is None else str(cell).strip()
    if text and text in words and kind == "category":
        return text
    if (
        text
        and kind == "category"
        and len(alike := [w for w in words if fold(w) == fold(text)]) == 1
    ):
        return alike[0]
    if not text or text.lower() in BLANKS:
        return None
    if kind == "category":  # a dataframe may have turned the label "2" into 2.0
        return text.removesuffix(".0") if isinstance(cell, float) else text
    if kind == "yes/no" and fold(text) in NO + YES:
        return float(fold(text) in YES)
    with suppress(ValueError, ArithmeticError):
        if kind == "date" and text.replace(".", "", 1).isdigit() and 20_000 <= float(text) < 80_000:
            return float(text) - 25_569  # a spreadsheet's count of days
        if kind == "date":
            moment = datetime.fromisoformat(text)
            since = moment.replace(tzinfo=None) - (moment.utcoffset() or timedelta()) - EPOCH
            return float(since // timedelta(microseconds=1)) / 86400e6
        number = finite(float(cell))
        is_worded = kind == "yes/no" and isinstance(words[0], (str, bool))
        return None if is_worded and number not in (0, 1) else number
    return None


def fold(text: str) -> str:
    """A text without its case, spacing, Unicode form, leading apostrophe and last period."""
    words = unicodedata.normalize("NFKC", text).casefold().split()
    return " ".join(words).removeprefix("'").removesuffix(".") or text


def spell(value: Any, kind: str, words: list[Any]) -> Any:
    """A value as its column writes it."""
    if value is None or kind == "category":
        return value
    if kind == "yes/no" and value in (0, 1):
        return words[int(value)]
    if kind == "date":
        with suppress(OverflowError):
            moment = EPOCH + timedelta(milliseconds=round(value * 86_400_000))
            return moment if value % 1 else moment.date()
    return value + 0.0


def compute(
    row: Mapping[str, Any],
    columns: Mapping[str, tuple[Any, ...]],
    rules: Mapping[str, Callable[[dict[str, Any]], Any]],
) -> dict[str, Any]:
    """The cells that are read and the rules' values. A blank is left out."""
    values = {}
    for name in (name for name in columns if name not in rules):
        if (value := read(cell := row[name], *columns[name])) is not None:
            values[name] = value
        elif cell is not None and str(cell).strip().lower() not in ("", *BLANKS):
            warnings.warn(f"Cannot read {cell!r} in column {name!r}, so it is blank.", stacklevel=3)
    for name, rule in rules.items():
        value = maybe(rule, values)
        is_flag = name in columns and columns[name][0] == "yes/no"
        if value in (0, 1) if is_flag else value is not None:
            values[name] = value
    return values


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
    if isinstance(value, float) and not math.isfinite(value):
        raise OverflowError
    return value


def fill(*values: Any) -> Any:
    return known(next((value for value in values if value is not None), None))


def floor(number: float) -> float:
    return float(math.floor(number))


def mod(a: float, b: float) -> float:
    return a - b * floor(a / b)


def rounded(number: float, decimals: float) -> float:
    """As a spreadsheet rounds: 1.005 goes up, although a float holds it as 1.00499..."""
    scale: float = 10.0**decimals
    steps = abs(number) * scale
    return math.copysign(floor(steps + (0.5 + 1e-9 + min(steps * 1e-15, 1e-3))), number) / scale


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
