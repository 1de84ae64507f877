"""Single cells, between the numbers that expressions see and what a person reads."""

from contextlib import suppress
from datetime import timedelta

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Value
from manylayer.language.operators import OPERATORS
from manylayer.language.operators.dates import FIRST_DAY, LAST_DAY, milliseconds
from manylayer.model.concept import Allowance, Concept, disagree
from manylayer.tables.column import EPOCH, MILLISECONDS_A_DAY, Field, Floats, Kind, Mask, Resolution


def values_of(scope: Scope, numbers: Floats, *, labelled: bool) -> list[Value]:
    """The labels that the numbers stand for, or the numbers themselves. A blank is None."""
    if labelled:
        labels = {scope.code(label): label for label in scope.labels(numbers)}
        return [labels.get(number) for number in numbers.tolist()]
    return [None if number != number else number + 0.0 for number in numbers.tolist()]


def cell_text(field: Field, value: Value) -> str:
    """A value as its column writes it. A blank is empty."""
    if value is None or isinstance(value, str):
        return value or ""
    if field.kind is Kind.FLAG and value in (0, 1):
        return str(field.spelling[int(value)])
    if field.kind is Kind.DATE:
        with suppress(OverflowError):  # What lies outside the calendar is written as a number.
            moment = EPOCH + timedelta(milliseconds=round(value * MILLISECONDS_A_DAY))
            text = moment.isoformat(" ", "milliseconds").removesuffix(".000")
            is_day = field.resolution in (None, Resolution.DAY)
            return text.removesuffix(" 00:00:00") if is_day else text
    if field.kind in (Kind.TIME, Kind.DURATION) and abs(value) < LAST_DAY - FIRST_DAY:
        return time_text(value)
    return number_text(value)


def time_text(days: float) -> str:
    """A time of day or a duration, such as `09:30:00` or `-36:00:00.250`."""
    milliseconds = round(days * MILLISECONDS_A_DAY)
    minutes, rest = divmod(abs(milliseconds), 60_000)
    clock = f"{minutes // 60:02}:{minutes % 60:02}:{rest / 1000:06.3f}"
    return "-" * (milliseconds < 0) + clock.removesuffix(".000")


def number_text(number: float) -> str:
    """A number without the digits that are only float64's noise."""
    return f"{number:z.0f}" if abs(number) < 2**53 and number % 1 == 0 else f"{number:.15g}"


def significant(number: float, digits: int) -> float:
    """Round to so many significant digits."""
    return float(f"{number:.{digits - 1}e}")


def rounded(numbers: Floats, decimals: int) -> Floats:
    """Numbers rounded as a spreadsheet rounds them. One too large to round is left alone."""
    with np.errstate(all="ignore"):
        result = OPERATORS["round"].apply(numbers, np.full(len(numbers), float(decimals)))
    return np.where(np.isnan(result), numbers, result)


def to_resolution(field: Field, days: Floats) -> Floats:
    """Dates, times or durations, cut to the unit that their column shows, as a clock cuts them.

    What lies outside the calendar is blank.
    """
    days = np.where((days >= FIRST_DAY) & (days < LAST_DAY + 1), days, np.nan)
    ticks = milliseconds(days) / field.tick
    whole = np.floor(ticks) if field.kind is Kind.DATE else np.trunc(ticks)
    return np.asarray(whole * field.tick / MILLISECONDS_A_DAY)


def as_written(concept: Concept, numbers: Floats) -> Floats:
    """A rule's values, rounded as the concept's cells are wherever the rule allows that."""
    if concept.field.is_temporal:
        return np.where(np.isnan(cut := to_resolution(concept.field, numbers)), numbers, cut)
    tidy = rounded(numbers, concept.field.decimals)
    return np.where(disagree(tidy, numbers, concept.allowance), numbers, tidy)


def agree(actual: Floats, expected: Floats, allowance: Allowance | float) -> Mask:
    """The rows on which a rule holds. Unlike not disagreeing, this needs both sides."""
    return ~(disagree(actual, expected, allowance) | np.isnan(actual) | np.isnan(expected))
