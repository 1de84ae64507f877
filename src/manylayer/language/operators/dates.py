"""Dates and times. A date is its days since 1970, and a time or duration is a number of days.

The calendar is the Gregorian, for the years 1 to 9999. Outside them an operator gives a blank.
"""

import math
from collections.abc import Callable
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manylayer.language.operators.operator import DATE, NUMBER, TEXT, TIME, Operator, Type
from manylayer.tables.column import Floats

Days = NDArray[np.datetime64]
Whole = NDArray[np.int64]

SECONDS_A_DAY = 86_400
MILLISECONDS_A_DAY = 1000 * SECONDS_A_DAY
FIRST_DAY, LAST_DAY = -719_162, 2_932_896
MONTH_NAMES = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September",
    "October", "November", "December",
)  # fmt: skip
DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def _milliseconds(days: Floats) -> Floats:
    """Dates are exact to the millisecond, so float noise never moves one across midnight."""
    return np.floor(days * MILLISECONDS_A_DAY + 0.5)


def _in_range(days: Floats) -> Floats:
    return np.where((days >= FIRST_DAY) & (days <= LAST_DAY), days, np.nan)


def _date_of(moments: Floats) -> Floats:
    return _in_range(np.floor(_milliseconds(moments) / MILLISECONDS_A_DAY))


def _clock(moments: Floats) -> Floats:
    """The milliseconds since midnight."""
    return _milliseconds(moments) - _date_of(moments) * MILLISECONDS_A_DAY


def _by_day(function: Callable[..., NDArray[Any]]) -> Callable[..., Floats]:
    """A function of calendar days as one of dates, whose times of day it does not see."""

    def meaning(*moments: Floats) -> Floats:
        days = [_date_of(one) for one in moments]
        result = function(*(np.nan_to_num(one).astype(np.int64).astype("M8[D]") for one in days))
        return np.where(np.isnan(sum(days)), np.nan, result.astype(np.int64))

    return meaning


def _since_start(days: Days, unit: str) -> Whole:
    """The days since the start of the month (`M`) or the year (`Y`)."""
    return np.asarray(days - days.astype(f"M8[{unit}]"), np.int64)


def _month_count(days: Days) -> Whole:
    return days.astype("M8[M]").astype(np.int64)


def _weekday(days: Days) -> Whole:
    """From 0 for Monday."""
    return (days.astype(np.int64) + 3) % 7


def _iso_week(days: Days) -> Whole:
    thursday = days - _weekday(days) + 3
    return _since_start(thursday, "Y") // 7 + 1


def _week_from_sunday(days: Days) -> Whole:
    earlier = _since_start(days, "Y")
    return (earlier + (_weekday(days - earlier) + 1) % 7) // 7 + 1


def _whole_months(start: Days, end: Days) -> Whole:
    early, late = np.minimum(start, end), np.maximum(start, end)
    is_short = _since_start(late, "M") < _since_start(early, "M")
    return np.where(end < start, -1, 1) * (_month_count(late) - _month_count(early) - is_short)


def _whole_years(start: Days, end: Days) -> Whole:
    months = _whole_months(start, end)
    return np.where(months < 0, -(-months // 12), months // 12)


def _workdays(start: Days, end: Days) -> Whole:
    count = np.busday_count(np.minimum(start, end), np.maximum(start, end) + 1)
    return np.where(end < start, -count, count)


def _first_of(months: Floats) -> Floats:
    """The first day of the month that lies so many after January 1970."""
    is_sane = np.abs(months) < 1e6
    whole = np.where(is_sane, months, 0).astype(np.int64)
    return np.where(is_sane, whole.astype("M8[M]").astype("M8[D]").astype(np.int64), np.nan)


def _date(year: Floats, month: Floats, day: Floats) -> Floats:
    """As in a spreadsheet, a month or a day that is too large runs on into the next."""
    months = 12 * (np.floor(year) - 1970) + np.floor(month) - 1
    return _in_range(_first_of(months) + np.floor(day) - 1)


def _add_months(moments: Floats, count: Floats) -> Floats:
    """The same day of another month, or that month's last day if it is shorter."""
    months = _by_day(_month_count)(moments) + np.floor(count)
    same_day = _first_of(months) + _by_day(lambda days: _since_start(days, "M"))(moments)
    return _in_range(np.minimum(same_day, _first_of(months + 1) - 1))


def calendar_day(moment: float) -> date:
    """One date, without its time. Raises `ValueError` or `OverflowError` if there is none."""
    days = math.floor(math.floor(moment * MILLISECONDS_A_DAY + 0.5) / MILLISECONDS_A_DAY)
    return date.fromordinal(days - FIRST_DAY + 1)


def _from_text(text: str) -> float | None:
    day = date.fromisoformat(text)
    return day.toordinal() + FIRST_DAY - 1 if day.isoformat() == text else None


def _part(name: str, part: Callable[[Days], NDArray[Any]], bits: float) -> Operator:
    return Operator(name, (DATE,), NUMBER, _by_day(part), bits=bits)


def _between(name: str, count: Callable[[Days, Days], Whole], bits: float) -> Operator:
    return Operator(name, (DATE, DATE), NUMBER, _by_day(count), bits=bits)


def _clock_part(name: str, seconds: int, per_turn: int, bits: float) -> Operator:
    def meaning(moments: Floats) -> Floats:
        return np.floor(_clock(moments) / (1000 * seconds)) % per_turn

    return Operator(name, (TIME,), NUMBER, meaning, bits=bits)


def _named(name: str, takes: Type, gives: Type, meaning: Callable[..., Any]) -> Operator:
    return Operator(name, (takes,), gives, meaning, bits=4)


OPERATORS = [
    _part("year", lambda days: _month_count(days) // 12 + 1970, bits=3),
    _part("quarter", lambda days: _month_count(days) % 12 // 3 + 1, bits=4),
    _part("month", lambda days: _month_count(days) % 12 + 1, bits=3),
    _part("day", lambda days: _since_start(days, "M") + 1, bits=3),
    _part("day_of_year", lambda days: _since_start(days, "Y") + 1, bits=6),
    _part("weekday", lambda days: _weekday(days) + 1, bits=4),
    _part("week", _iso_week, bits=5),
    _part("weeknum", _week_from_sunday, bits=6),
    _clock_part("hour", 3600, 24, bits=3),
    _clock_part("minute", 60, 60, bits=4),
    _clock_part("second", 1, 60, bits=5),
    _named("date_of", DATE, DATE, _date_of),
    _named("time_of", TIME, TIME, lambda moments: _clock(moments) / MILLISECONDS_A_DAY),
    _named("month_start", DATE, DATE, _by_day(lambda days: days - _since_start(days, "M"))),
    _named("month_end", DATE, DATE, lambda d: _first_of(_by_day(_month_count)(d) + 1) - 1),
    Operator(
        "add_months",
        (DATE, NUMBER),
        DATE,
        _add_months,
        bits=5,
        inverse=lambda y, start, count: [(0, _add_months(y, -count))],
    ),
    Operator(
        "days",
        (NUMBER, NUMBER),
        NUMBER,
        lambda start, end: end - start,
        bits=2,
        slopes=lambda y, start, end: (-1.0, 1.0),
        inverse=lambda y, start, end: [(0, end - y), (1, start + y)],
    ),
    _between("workdays", _workdays, bits=6),
    _between("months", _whole_months, bits=5),
    _between("years", _whole_years, bits=5),
    Operator("date", (NUMBER, NUMBER, NUMBER), DATE, _date, bits=4),
    Operator(
        "time",
        (NUMBER, NUMBER, NUMBER),
        TIME,
        lambda hours, minutes, seconds: (3600 * hours + 60 * minutes + seconds) / SECONDS_A_DAY,
        bits=4,
        slopes=lambda y, hours, minutes, seconds: (1 / 24, 1 / 1440, 1 / SECONDS_A_DAY),
    ),
    Operator(
        "unix_time",
        (DATE,),
        NUMBER,
        lambda moments: _milliseconds(moments) / 1000,
        bits=6,
        slopes=lambda y, moments: (SECONDS_A_DAY,),
        inverse=lambda y, moments: [(0, y / SECONDS_A_DAY)],
    ),
    Operator(
        "from_unix_time",
        (NUMBER,),
        DATE,
        lambda seconds: seconds / SECONDS_A_DAY,
        bits=6,
        slopes=lambda y, seconds: (1 / SECONDS_A_DAY,),
        inverse=lambda y, seconds: [(0, y * SECONDS_A_DAY)],
    ),
    _named("month_name", DATE, TEXT, lambda moment: MONTH_NAMES[calendar_day(moment).month - 1]),
    _named("day_name", DATE, TEXT, lambda moment: DAY_NAMES[calendar_day(moment).weekday()]),
    _named("date_text", DATE, TEXT, lambda moment: calendar_day(moment).isoformat()),
    _named("to_date", TEXT, DATE, _from_text),
]
