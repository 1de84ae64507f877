"""Dates and their parts. A date is its days since 1970, and its time of day is the fraction.

The calendar is the Gregorian, for the years 1 to 9999. Outside them an operator gives a blank.
"""

import math
from collections.abc import Callable
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manylayer.language.operators.operator import (
    DATE,
    NUMBER,
    TEXT,
    Operator,
    Sql,
    SqlTerm,
    stepwise,
    textual,
)
from manylayer.tables.column import MILLISECONDS_A_DAY, Floats

Days = NDArray[np.datetime64]
Whole = NDArray[np.int64]

FIRST_DAY, LAST_DAY = -719_162, 2_932_896

MONTH_NAMES = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September",
    "October", "November", "December",
)  # fmt: skip
DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


# Whole columns


def milliseconds(days: Floats) -> Floats:
    """Dates are exact to the millisecond, so float noise never moves one across midnight."""
    return np.floor(days * MILLISECONDS_A_DAY + 0.5)


def in_range(days: Floats) -> Floats:
    return np.where((days >= FIRST_DAY) & (days <= LAST_DAY), days, np.nan)


def date_of(moments: Floats) -> Floats:
    return in_range(np.floor(milliseconds(moments) / MILLISECONDS_A_DAY))


def by_day(function: Callable[..., NDArray[Any]]) -> Callable[..., Floats]:
    """A function of calendar days as one of dates, whose times of day it does not see."""

    def meaning(*moments: Floats) -> Floats:
        days = [date_of(one) for one in moments]
        result = function(*(np.nan_to_num(one).astype(np.int64).astype("M8[D]") for one in days))
        return np.where(np.isnan(sum(days)), np.nan, result.astype(np.int64))

    return meaning


def since_start(days: Days, unit: str) -> Whole:
    """The days since the start of the month (`M`) or the year (`Y`)."""
    return np.asarray(days - days.astype(f"M8[{unit}]"), np.int64)


def month_count(days: Days) -> Whole:
    """The months since January 1970."""
    return days.astype("M8[M]").astype(np.int64)


def _weekday(days: Days) -> Whole:
    """The day of the week, from 0 for Monday."""
    return (days.astype(np.int64) + 3) % 7


def _iso_week(days: Days) -> Whole:
    thursday = days - _weekday(days) + 3
    return since_start(thursday, "Y") // 7 + 1


def _week_from_sunday(days: Days) -> Whole:
    earlier = since_start(days, "Y")
    return (earlier + (_weekday(days - earlier) + 1) % 7) // 7 + 1


# One date, in plain Python


def calendar_day(moment: float) -> date:
    """One date, without its time. Raises `ValueError` or `OverflowError` if there is none."""
    days = math.floor(math.floor(moment * MILLISECONDS_A_DAY + 0.5) / MILLISECONDS_A_DAY)
    return date.fromordinal(days - FIRST_DAY + 1)


def day_count(day: date) -> float:
    """The days since 1970."""
    return float(day.toordinal() + FIRST_DAY - 1)


def weeknum(day: date) -> int:
    new_year = day.replace(month=1, day=1)
    return ((day - new_year).days + new_year.isoweekday() % 7) // 7 + 1


def month_name(moment: float) -> str:
    return MONTH_NAMES[calendar_day(moment).month - 1]


def day_name(moment: float) -> str:
    return DAY_NAMES[calendar_day(moment).weekday()]


def date_text(moment: float) -> str:
    return calendar_day(moment).isoformat()


def to_date(text: str) -> float:
    if (day := date.fromisoformat(text)).isoformat() != text:
        raise ValueError(text)
    return day_count(day)


# SQL


def milliseconds_sql(days: SqlTerm) -> SqlTerm:
    return (days * MILLISECONDS_A_DAY + 0.5) // 1


def _date_of_sql(q: Sql, moment: SqlTerm) -> SqlTerm:
    days = moment if moment.span.is_whole else milliseconds_sql(moment) // MILLISECONDS_A_DAY
    return q.within(days, FIRST_DAY, LAST_DAY)


def _iso_week_sql(q: Sql, day: SqlTerm) -> SqlTerm:
    thursday = day - (day + 3) % 7 + 3
    return (q.date_part("doy", thursday) + 6) // 7


def _week_from_sunday_sql(q: Sql, day: SqlTerm) -> SqlTerm:
    earlier = q.date_part("doy", day) - 1
    return (earlier + (day - earlier + 4) % 7) // 7 + 1


def _name_sql(part: str, names: tuple[str, ...]) -> Callable[[Sql, SqlTerm], SqlTerm]:
    def sql(q: Sql, moment: SqlTerm) -> SqlTerm:
        number = q(part, moment)
        return q.when(*((number == k, name) for k, name in enumerate(names, 1)))

    return sql


# Excel, whose own formats for dates depend on its language

_DATE_TEXT_EXCEL = 'YEAR({0})&"-"&TEXT(MONTH({0}),"00")&"-"&TEXT(DAY({0}),"00")'
_TO_DATE_EXCEL = "IF(" + _DATE_TEXT_EXCEL.format("DATEVALUE({0})") + "={0},DATEVALUE({0}),NA())"


def _name_excel(number: str, names: tuple[str, ...]) -> str:
    return f"CHOOSE({number}," + ",".join(f'"{name}"' for name in names) + ")"


def _part(
    name: str,
    meaning: Callable[[Days], NDArray[Any]],
    bits: float,
    python: str,
    sql: Callable[[Sql, SqlTerm], SqlTerm],
    excel: str,
) -> Operator:
    """A number that follows from a calendar day, which `python` calls `{day}`."""
    return stepwise(
        name,
        (DATE,),
        NUMBER,
        by_day(meaning),
        bits=bits,
        python=python.format(day="calendar_day({0})"),
        sql=lambda q, moment: sql(q, q("date_of", moment)),
        excel=excel,
    )


OPERATORS = [
    _part(
        "year",
        lambda days: month_count(days) // 12 + 1970,
        bits=3,
        python="{day}.year",
        sql=lambda q, day: q.date_part("year", day),
        excel="YEAR({0})",
    ),
    _part(
        "quarter",
        lambda days: month_count(days) % 12 // 3 + 1,
        bits=4,
        python="({day}.month + 2) // 3",
        sql=lambda q, day: (q.date_part("month", day) + 2) // 3,
        excel="INT((MONTH({0})+2)/3)",
    ),
    _part(
        "month",
        lambda days: month_count(days) % 12 + 1,
        bits=3,
        python="{day}.month",
        sql=lambda q, day: q.date_part("month", day),
        excel="MONTH({0})",
    ),
    _part(
        "day",
        lambda days: since_start(days, "M") + 1,
        bits=3,
        python="{day}.day",
        sql=lambda q, day: q.date_part("day", day),
        excel="DAY({0})",
    ),
    _part(
        "day_of_year",
        lambda days: since_start(days, "Y") + 1,
        bits=6,
        python="{day}.timetuple().tm_yday",
        sql=lambda q, day: q.date_part("doy", day),
        excel="INT({0})-DATE(YEAR({0}),1,0)",
    ),
    _part(
        "weekday",
        lambda days: _weekday(days) + 1,
        bits=4,
        python="{day}.isoweekday()",
        sql=lambda q, day: (day + 3) % 7 + 1,
        excel="WEEKDAY({0},2)",
    ),
    _part(
        "week",
        _iso_week,
        bits=5,
        python="{day}.isocalendar().week",
        sql=_iso_week_sql,
        excel="_xlfn.ISOWEEKNUM({0})",
    ),
    _part(
        "weeknum",
        _week_from_sunday,
        bits=6,
        python="weeknum({day})",
        sql=_week_from_sunday_sql,
        excel="WEEKNUM({0})",
    ),
    stepwise(
        "date_of",
        (DATE,),
        DATE,
        date_of,
        bits=4,
        python="day_count(calendar_day({0}))",
        sql=_date_of_sql,
        excel="INT({0})",
    ),
    textual(
        "month_name",
        (DATE,),
        TEXT,
        month_name,
        bits=4,
        sql=_name_sql("month", MONTH_NAMES),
        excel=_name_excel("MONTH({0})", MONTH_NAMES),
    ),
    textual(
        "day_name",
        (DATE,),
        TEXT,
        day_name,
        bits=4,
        sql=_name_sql("weekday", DAY_NAMES),
        excel=_name_excel("WEEKDAY({0},2)", DAY_NAMES),
    ),
    textual(
        "date_text",
        (DATE,),
        TEXT,
        date_text,
        bits=4,
        sql=lambda q, moment: q.date_text(q("date_of", moment)),
        excel=_DATE_TEXT_EXCEL,
    ),
    textual(
        "to_date",
        (TEXT,),
        DATE,
        to_date,
        bits=4,
        sql=lambda q, text: q.parse_day(text),
        excel=_TO_DATE_EXCEL,
    ),
]
