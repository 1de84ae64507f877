"""Times of day and durations, in days. Each is exactly its seconds divided by 86,400."""

import numpy as np
import polars as pl

from manylayer.tables.column import MILLISECONDS_A_DAY, SECONDS_A_DAY, Floats, Kind, Resolution

_SECONDS = {"weeks": 7 * SECONDS_A_DAY, "days": SECONDS_A_DAY, "hours": 3600, "minutes": 60}
_SECONDS |= {"seconds": 1}
_TICK_DIGITS = {"ms": 3, "us": 6, "ns": 9}

_AMOUNT = r"-?[0-9]{1,9}(?:\.[0-9]+)?"
_PAST_THE_HOUR = r":(?P<minutes>[0-5][0-9])(?::(?P<seconds>[0-5][0-9](?:\.[0-9]+)?))?"
_CLOCK = rf"(?P<sign>[-+−])?(?P<hours>[0-9]{{1,8}}){_PAST_THE_HOUR}"
_WORDS = {unit: rf"(?:(?P<{unit}>{_AMOUNT}) {unit}?(?:,? |$))?" for unit in _SECONDS}
_LETTERS = {unit: rf"(?:(?P<{unit}>{_AMOUNT}){unit[0].upper()})?" for unit in _SECONDS}
_FORMS = (
    rf"^{_WORDS['days']}{_CLOCK}$",
    rf"^(?P<hours>0?[0-9]|1[0-2])(?:{_PAST_THE_HOUR})?\s?(?P<half>[AaPp])\.?[Mm]\.?$",
    "^(?P<negated>-)?P{weeks}{days}(?:T{hours}{minutes}{seconds})?$".format(**_LETTERS),
    f"^{''.join(_WORDS.values())}$",
)
"""`1 day, 2:00:00` or `14:05`; `2:05 PM`; ISO 8601's `P1DT2H`; and `1 day 2 hours`."""
_TIME_LIKE = r"^[-+−]?[0-9]+(?::|\s?[AaPp]|[.0-9]* [wdhms])|^-?PT?-?[0-9]"
_TIME_OF_DAY = r"^(?:[01]?[0-9]|2[0-3]):|[AaPp]\.?[Mm]\.?$"
_ONE_WORD = rf"^{_AMOUNT} [a-z]{{3,}}$"


def parse_times(texts: pl.Series) -> Floats:
    """Read trimmed texts, each a time of day or a duration. What is neither is NaN."""
    seconds = np.full(len(texts), np.nan)
    left = np.flatnonzero(texts.str.contains(_TIME_LIKE).to_numpy())
    for form in _FORMS:
        if len(left):
            seconds[left] = _seconds(texts.gather(left).str.extract_groups(form).struct.unnest())
            left = left[np.isnan(seconds[left])]
    return np.asarray(np.rint(seconds * 1e6) / 1e6 / SECONDS_A_DAY + 0.0)


def kind_of_times(texts: pl.Series) -> Kind | None:
    """What texts that `parse_times` reads are. `30 days` alone is a number with a unit."""
    if texts.str.contains(_ONE_WORD).all():
        return None
    return Kind.TIME if texts.str.contains(_TIME_OF_DAY).all() else Kind.DURATION


def native_times(cells: pl.Series) -> Floats:
    """Cells of Polars's `Time` or `Duration` type, in days."""
    microseconds = cells.cast(pl.Duration("us")).to_physical().cast(pl.Float64)
    return np.asarray(microseconds.to_numpy() / 1e6 / SECONDS_A_DAY)


def durations_of(days: Floats) -> pl.Series:
    """Native durations, to the microsecond."""
    with np.errstate(over="ignore"):
        microseconds = pl.Series(np.rint(days * SECONDS_A_DAY * 1e6))
    return microseconds.cast(pl.Int64, strict=False).cast(pl.Duration("us"))


def times_of(days: Floats) -> pl.Series:
    """Native times of day, or durations if any lies outside a day."""
    microseconds = (durations := durations_of(days)).to_physical()
    if not microseconds.is_between(0, 1000 * MILLISECONDS_A_DAY, closed="left").all():
        return durations
    return (1000 * microseconds).cast(pl.Time)


def duration_texts(cells: pl.Series) -> pl.Series:
    """Native durations as a spreadsheet writes them, such as `36:00:00` and `-01:30:00.5`."""
    digits, ticks = _TICK_DIGITS[getattr(cells.dtype, "time_unit", "us")], cells.to_physical()
    seconds, fraction = ticks.abs() // 10**digits, ticks.abs() % 10**digits
    hh, mm, ss = (
        part.cast(pl.String).str.zfill(2)
        for part in (seconds // 3600, seconds // 60 % 60, seconds % 60)
    )
    decimals = ("." + fraction.cast(pl.String).str.zfill(digits)).str.replace(r"\.?0*$", "")
    texts: pl.Series = hh + ":" + mm + ":" + ss + decimals
    return texts.zip_with(ticks >= 0, "-" + texts)


def resolution_of(kind: Kind, days: Floats) -> Resolution:
    """The largest unit of which all the dates, times or durations are whole numbers."""
    milliseconds = np.rint(days[~np.isnan(days)] * MILLISECONDS_A_DAY)
    units = (unit for unit in Resolution if unit is not Resolution.DAY or kind is not Kind.TIME)
    return next(unit for unit in units if not (milliseconds % unit.milliseconds).any())


def _seconds(groups: pl.DataFrame) -> Floats:
    """The seconds that one form's groups add up to. The sign before a clock spares the days."""
    amounts = {
        unit: size * groups[unit].cast(pl.Float64).to_numpy()
        for unit, size in _SECONDS.items()
        if unit in groups
    }
    if "half" in groups:
        is_pm = groups["half"].is_in(["p", "P"]).fill_null(False).to_numpy()
        amounts["hours"] = amounts["hours"] % (12 * 3600) + 12 * 3600 * is_pm
    if "sign" in groups:
        signs = np.where(groups["sign"].fill_null("+") == "+", 1, -1)
        amounts |= {unit: signs * one for unit, one in amounts.items() if unit != "days"}
    parts = np.array(list(amounts.values()))
    total = np.where(np.isnan(parts).all(axis=0), np.nan, np.nansum(parts, axis=0))
    return np.where(groups["negated"].is_null(), total, -total) if "negated" in groups else total
