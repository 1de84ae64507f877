"""Times of day, durations and Unix time. A time or a duration is a number of days."""

import math

import numpy as np

from manylayer.language.operators.dates import (
    calendar_day,
    date_of,
    day_count,
    milliseconds,
    milliseconds_sql,
)
from manylayer.language.operators.operator import (
    DATE,
    NUMBER,
    TIME,
    Operator,
    Sql,
    SqlTerm,
    stepwise,
)
from manylayer.tables.column import MILLISECONDS_A_DAY, SECONDS_A_DAY, Floats


def clock(moment: float) -> float:
    """The milliseconds since midnight."""
    midnight = day_count(calendar_day(moment)) * MILLISECONDS_A_DAY
    return math.floor(moment * MILLISECONDS_A_DAY + 0.5) - midnight


def _clock(moments: Floats) -> Floats:
    return milliseconds(moments) - date_of(moments) * MILLISECONDS_A_DAY


def _clock_sql(q: Sql, moment: SqlTerm) -> SqlTerm:
    return milliseconds_sql(moment) - q("date_of", moment) * MILLISECONDS_A_DAY


def _clock_part(name: str, length: int, per_turn: int, bits: float) -> Operator:
    """What a hand of the clock shows, whose unit is so many milliseconds long."""
    return stepwise(
        name,
        (TIME,),
        NUMBER,
        lambda moments: np.floor(_clock(moments) / length) % per_turn,
        bits=bits,
        python=f"clock({{0}}) // {length:_} % {per_turn}",
        sql=lambda q, moment: _clock_sql(q, moment) // length % per_turn,
        # HOUR and its kin round to the second, and fail on a negative duration.
        excel=f"MOD(INT(ROUND({{0}}*86400,3)/{length // 1000}),{per_turn})",
    )


OPERATORS = [
    _clock_part("hour", 3_600_000, 24, bits=3),
    _clock_part("minute", 60_000, 60, bits=4),
    _clock_part("second", 1000, 60, bits=5),
    stepwise(
        "time_of",
        (TIME,),
        TIME,
        lambda moments: _clock(moments) / MILLISECONDS_A_DAY,
        bits=4,
        python="clock({0}) / MILLISECONDS_A_DAY",
        sql=lambda q, moment: _clock_sql(q, moment) / MILLISECONDS_A_DAY,
        excel="MOD(ROUND({0}*86400,3),86400)/86400",
    ),
    Operator(
        "time",
        (NUMBER, NUMBER, NUMBER),
        TIME,
        lambda hours, minutes, seconds: (3600 * hours + 60 * minutes + seconds) / SECONDS_A_DAY,
        bits=4,
        slopes=lambda y, hours, minutes, seconds: (1 / 24, 1 / 1440, 1 / SECONDS_A_DAY),
        inverse=None,
        python="finite((3600 * {0} + 60 * {1} + {2}) / SECONDS_A_DAY)",
        sql=lambda q, hours, minutes, seconds: (
            (3600 * hours + 60 * minutes + seconds) / SECONDS_A_DAY
        ),
        excel="(3600*{0}+60*{1}+{2})/86400",
    ),
    Operator(
        "unix_time",
        (DATE,),
        NUMBER,
        lambda moments: milliseconds(moments) / 1000,
        bits=6,
        slopes=lambda y, moments: (SECONDS_A_DAY,),
        inverse=lambda y, moments: [(0, y / SECONDS_A_DAY)],
        python="math.floor({0} * MILLISECONDS_A_DAY + 0.5) / 1000",
        sql=lambda q, moment: milliseconds_sql(moment) / 1000,
        excel="ROUND(({0}-DATE(1970,1,1))*86400,3)",
    ),
    Operator(
        "from_unix_time",
        (NUMBER,),
        DATE,
        lambda seconds: seconds / SECONDS_A_DAY,
        bits=6,
        slopes=lambda y, seconds: (1 / SECONDS_A_DAY,),
        inverse=lambda y, seconds: [(0, y * SECONDS_A_DAY)],
        python="{0} / SECONDS_A_DAY",
        sql=lambda q, seconds: seconds / SECONDS_A_DAY,
        excel="{0}/86400+DATE(1970,1,1)",
    ),
]
