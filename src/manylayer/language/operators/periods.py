"""Months, and the days, months and years between two dates."""

import math
from calendar import monthrange
from collections.abc import Callable
from datetime import date, timedelta

import numpy as np

from manylayer.language.operators.dates import (
    FIRST_DAY,
    LAST_DAY,
    Days,
    Whole,
    by_day,
    calendar_day,
    day_count,
    in_range,
    month_count,
    since_start,
)
from manylayer.language.operators.operator import DATE, NUMBER, Operator, Sql, SqlTerm, stepwise
from manylayer.tables.column import Floats

FIRST_MONTH, LAST_MONTH = 12 * (1 - 1970), 12 * (9999 - 1970) + 11


# Whole columns


def _day_of(months: Floats, *, last: bool = False) -> Floats:
    """The first or last day of the month that lies so many after January 1970."""
    is_sane = (months >= FIRST_MONTH) & (months <= LAST_MONTH)
    whole = np.where(is_sane, months + last, 0).astype(np.int64)
    return np.where(is_sane, whole.astype("M8[M]").astype("M8[D]").astype(np.int64) - last, np.nan)


def _date(year: Floats, month: Floats, day: Floats) -> Floats:
    """As in a spreadsheet, a month or a day that is too large runs on into the next."""
    months = 12 * (np.floor(year) - 1970) + np.floor(month) - 1
    return in_range(_day_of(months) + np.floor(day) - 1)


def _add_months(moments: Floats, count: Floats) -> Floats:
    """The same day of another month, or that month's last day if it is shorter."""
    months = by_day(month_count)(moments) + np.floor(count)
    same_day = _day_of(months) + by_day(lambda days: since_start(days, "M"))(moments)
    return np.minimum(same_day, _day_of(months, last=True))


def _whole_months(start: Days, end: Days) -> Whole:
    early, late = np.minimum(start, end), np.maximum(start, end)
    is_short = since_start(late, "M") < since_start(early, "M")
    return np.where(end < start, -1, 1) * (month_count(late) - month_count(early) - is_short)


def _whole_years(start: Days, end: Days) -> Whole:
    months = _whole_months(start, end)
    return np.where(months < 0, -(-months // 12), months // 12)


def _workdays(start: Days, end: Days) -> Whole:
    count = np.busday_count(np.minimum(start, end), np.maximum(start, end) + 1)
    return np.where(end < start, -count, count)


# One date, in plain Python


def make_date(year: float, month: float, day: float) -> date:
    """A month or a day that is too large runs on into the next."""
    years, months = divmod(int(12 * (year // 1 - 1970) + month // 1 - 1), 12)
    return date(1970 + years, months + 1, 1) + timedelta(math.floor(day) - 1)


def month_end(day: date) -> date:
    return day.replace(day=monthrange(day.year, day.month)[1])


def add_months(moment: float, count: float) -> float:
    start = calendar_day(moment)
    last = month_end(make_date(start.year, start.month + count // 1, 1))
    return day_count(last.replace(day=min(start.day, last.day)))


def whole_months(start: date, end: date) -> int:
    if end < start:
        return -whole_months(end, start)
    return 12 * (end.year - start.year) + end.month - start.month - (end.day < start.day)


def workdays(start: date, end: date) -> int:
    if end < start:
        return -workdays(end, start)
    weeks, rest = divmod((end - start).days + 1, 7)
    return 5 * weeks + sum((start.weekday() + k) % 7 < 5 for k in range(rest))


# SQL


def _month_count_sql(q: Sql, day: SqlTerm) -> SqlTerm:
    return 12 * (q.date_part("year", day) - 1970) + q.date_part("month", day) - 1


def _day_of_sql(q: Sql, months: SqlTerm, *, last: bool = False) -> SqlTerm:
    """Counts in years that start with March, so that a leap day ends its year."""
    since_march = q.within(months, FIRST_MONTH, LAST_MONTH) + (12 * 1970 - 2 + last)
    years = since_march // 12
    leap_days = years // 4 - years // 100 + years // 400
    return 365 * years + leap_days + (153 * (since_march % 12) + 2) // 5 - (719_468 + last)


def _date_sql(q: Sql, year: SqlTerm, month: SqlTerm, day: SqlTerm) -> SqlTerm:
    months = 12 * (year // 1 - 1970) + month // 1 - 1
    return q.within(_day_of_sql(q, months) + day // 1 - 1, FIRST_DAY, LAST_DAY)


def _add_months_sql(q: Sql, moment: SqlTerm, count: SqlTerm) -> SqlTerm:
    months = _month_count_sql(q, q("date_of", moment)) + count // 1
    same_day = _day_of_sql(q, months) + q("day", moment) - 1
    return q("min", same_day, _day_of_sql(q, months, last=True))


def _whole_months_sql(q: Sql, early: SqlTerm, late: SqlTerm) -> SqlTerm:
    is_short = q.date_part("day", late) < q.date_part("day", early)
    return _month_count_sql(q, late) - _month_count_sql(q, early) - is_short


def _workdays_sql(q: Sql, early: SqlTerm, late: SqlTerm) -> SqlTerm:
    def before(day: SqlTerm) -> SqlTerm:
        return 5 * ((day + 3) // 7) + q("min", (day + 3) % 7, 5)

    return before(late + 1) - before(early)


def _between(
    name: str,
    count: Callable[[Days, Days], Whole],
    bits: float,
    python: str,
    sql: Callable[[Sql, SqlTerm, SqlTerm], SqlTerm],
    excel: str,
) -> Operator:
    """A count from one calendar day to another. `python` calls the two `{days}`."""

    def signed(q: Sql, *moments: SqlTerm) -> SqlTerm:
        start, end = (q("date_of", moment) for moment in moments)
        size = sql(q, q("min", start, end), q("max", start, end))
        return q.when((end < start, -size), (end >= start, size))

    python = python.format(days="calendar_day({0}), calendar_day({1})")
    return stepwise(
        name, (DATE, DATE), NUMBER, by_day(count), bits=bits, python=python, sql=signed, excel=excel
    )


OPERATORS = [
    stepwise(
        "date",
        (NUMBER, NUMBER, NUMBER),
        DATE,
        _date,
        bits=4,
        python="day_count(make_date({all}))",
        sql=_date_sql,
        excel="DATE({all})",
    ),
    stepwise(
        "month_start",
        (DATE,),
        DATE,
        by_day(lambda days: days - since_start(days, "M")),
        bits=4,
        python="day_count(calendar_day({0}).replace(day=1))",
        sql=lambda q, moment: q("date_of", moment) - q("day", moment) + 1,
        excel="EOMONTH({0},-1)+1",
    ),
    stepwise(
        "month_end",
        (DATE,),
        DATE,
        lambda moments: _day_of(by_day(month_count)(moments), last=True),
        bits=4,
        python="day_count(month_end(calendar_day({0})))",
        sql=lambda q, moment: _day_of_sql(q, _month_count_sql(q, q("date_of", moment)), last=True),
        excel="EOMONTH({0},0)",
    ),
    stepwise(
        "add_months",
        (DATE, NUMBER),
        DATE,
        _add_months,
        bits=5,
        inverse=lambda y, start, count: [(0, _add_months(y, -np.floor(count)))],
        python="add_months({all})",
        sql=_add_months_sql,
        excel="EDATE({0},INT({1}))",
    ),
    Operator(
        "days",
        (NUMBER, NUMBER),
        NUMBER,
        lambda start, end: end - start,
        bits=2,
        slopes=lambda y, start, end: (-1.0, 1.0),
        inverse=lambda y, start, end: [(0, end - y), (1, start + y)],
        python="finite({1} - {0})",
        sql=lambda q, start, end: end - start,
        excel="{1}-{0}",
    ),
    _between(
        "workdays",
        _workdays,
        bits=6,
        python="workdays({days})",
        sql=_workdays_sql,
        excel="NETWORKDAYS(INT({0}),INT({1}))",
    ),
    _between(
        "months",
        _whole_months,
        bits=5,
        python="whole_months({days})",
        sql=_whole_months_sql,
        excel='SIGN({1}-{0})*DATEDIF(MIN({all}),MAX({all}),"m")',
    ),
    _between(
        "years",
        _whole_years,
        bits=5,
        python="int(whole_months({days}) / 12)",
        sql=lambda q, early, late: _whole_months_sql(q, early, late) // 12,
        excel='SIGN({1}-{0})*DATEDIF(MIN({all}),MAX({all}),"y")',
    ),
]
