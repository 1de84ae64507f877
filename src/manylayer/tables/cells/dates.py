"""Dates and times as days since 1970-01-01. One with a time zone counts as its instant in UTC."""

import re

import numpy as np
import polars as pl

from manylayer.tables.column import MILLISECONDS_A_DAY, SHEET_EPOCH, Floats, Mask

YEAR_LAST = r"^(?:\p{L}+\.?,? )?\d\d?[-/.]\d\d?[-/.]\d\d"
"""Matches every date that reads differently with its day first."""
VERSION = r"^(?:[1-9]?\d|\d{4})\.[1-9]?\d\.[1-9]?\d$"
"""Dotted and unpadded, as `3.11.10` and `2024.1.3` are. Some dates are written so too."""

_LEAST_DAYS = 10
_DAY_COUNTS = range(20_000, 80_000)
_DATE_NAME = re.compile(r"(?i:(?<![a-z])(?:date|datum|fecha|day)(?![a-z])|[_ ](?:on|at)$)|Date")
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:letters]: f"{number:02}"
    for number, name in enumerate(_MONTHS.split(), 1)
    for letters in (9, 4, 3)
}
_DAY, _YEAR = r"(\d\d?)(?:st|nd|rd|th|\.)?", r"(\d{4}|\d\d)"
_MONTH = rf"({'|'.join(_MONTH_NUMBERS)})\.?"
_TIME = r"([0-9]{1,2})(:\d\d(?::\d\d(?:\.\d+)?)?)(?: ?([ap])\.?m\.?)?(?: ?(z|utc|gmt|[-+][\d:]+))?"
_DATE_LIKE = rf"{YEAR_LAST}|^\d{{4}}[-/.年]\d\d?[-/.月]\d|(?i){_MONTH}[-/, ]*\d"
_SHORT = r"^\d\d[-/.]\d\d[-/.]\d\d(?:$|[ T])"
_ANY_MONTH = r"^\d\d?\.?[- ](?:de )?\p{L}{3,}\.?[-, ]+(?:de )?(?:19|20)?\d\d(?:$|,? \d\d?:)"
_ZONED = r"(?i)(\d:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]\.?m\.?)?) ?(?:z|utc|gmt|[-+][\d:]+)\s*$"
_GLANCED_CELLS = 100
_ISO_START = r"^\d{4}-\d\d-\d\d"
_ISO_FORMATS = [
    "%Y-%m-%d",
    *(f"%Y-%m-%d {clock}{zone}" for clock in ("%H:%M:%S%.f", "%H:%M") for zone in ("", "%#z")),
]


def days_of(cells: pl.Series) -> Floats:
    """Native dates, datetimes or durations, in days."""
    is_duration = cells.dtype == pl.Duration
    microseconds = cells.dt.total_microseconds() if is_duration else cells.dt.epoch("us")
    return np.asarray(microseconds.to_numpy(), dtype=np.float64) / (1000 * MILLISECONDS_A_DAY)


def has_zones(cells: pl.Series) -> bool:
    """Whether the cells' type has a time zone, or one of their first texts ends in one."""
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return bool(getattr(cells.dtype, "time_zone", None))
    texts = cells.cast(pl.String)
    return bool(texts.filter(texts != "").head(_GLANCED_CELLS).str.contains(_ZONED).any())


def without_zones(cells: pl.Series) -> pl.Series:
    """The cells as their local clocks show them."""
    if cells.dtype in (pl.String, pl.Categorical, pl.Enum):
        return cells.cast(pl.String).str.replace(_ZONED, "${1}")
    return cells.dt.replace_time_zone(None) if cells.dtype == pl.Datetime else cells


def in_zone(cells: pl.Series, zone: str) -> pl.Series:
    """Dates or datetimes as the clocks of a zone show them. One that those skip is blank."""
    moments = cells.cast(pl.Datetime("us"))
    return moments.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")


def parse_dates(texts: pl.Series, day_first: bool = False) -> Floats:
    """Read trimmed texts, each a date and perhaps a time. What is not a date is NaN."""
    days = _from_iso(texts)
    rest = np.flatnonzero(np.isnan(days) & texts.str.contains(_DATE_LIKE).to_numpy())
    if len(rest):
        days[rest] = _from_iso(_to_iso(texts.gather(rest), day_first))
    return days


def year_first_dates(texts: pl.Series) -> Floats:
    """Read `24-01-30` as a day of 2024. What is not so written is NaN."""
    days = np.full(len(texts), np.nan)
    if len(short := np.flatnonzero(texts.str.contains(_SHORT).to_numpy())):
        days[short] = parse_dates("20" + texts.gather(short))
    return days


def seem_dates(texts: pl.Series) -> Mask:
    """Which texts are dates in some order, or have the shape of one in any language."""
    seem: Mask = texts.str.contains(_ANY_MONTH).to_numpy(writable=True)
    if texts.str.contains(_DATE_LIKE).any():
        for days in (parse_dates(texts), parse_dates(texts, True), year_first_dates(texts)):
            seem |= ~np.isnan(days)
    return seem


def seem_versions(dates: pl.Series) -> bool:
    """Whether these could as well be version numbers, as they fall on few days of the month."""
    if dates.is_empty() or not dates.str.contains(VERSION).all():
        return False
    return dates.str.extract(r"^(?:\d{4}\.\d+\.)?(\d+)").n_unique() < _LEAST_DAYS


def seem_day_counts(name: str, numbers: Floats) -> bool:
    """Whether a column is named like a date, and its numbers are all a spreadsheet's days."""
    if not _DATE_NAME.search(name):
        return False
    return not ((numbers < _DAY_COUNTS.start) | (numbers >= _DAY_COUNTS.stop)).any()


def counted_dates(numbers: Floats) -> Floats:
    """Read numbers as 20241231, or as a spreadsheet's count of days from 1954 to 2119."""
    is_count = (numbers >= _DAY_COUNTS.start) & (numbers < _DAY_COUNTS.stop)
    days = np.where(is_count, numbers - SHEET_EPOCH, np.nan)
    packed = np.flatnonzero((numbers >= 1e7) & (numbers < 3e7) & (numbers == np.floor(numbers)))
    texts = pl.Series(numbers[packed].astype(np.int64)).cast(pl.String)
    days[packed] = days_of(texts.str.to_date("%Y%m%d", strict=False))
    return days


def dates_of(days: Floats, *, timed: bool = False) -> pl.Series:
    """Dates, or datetimes to the millisecond if they are `timed` or any has a time of day."""
    with np.errstate(over="ignore"):
        milliseconds = pl.Series(np.rint(days * MILLISECONDS_A_DAY)).cast(pl.Int64, strict=False)
    moments = milliseconds.cast(pl.Datetime("ms"))
    return moments if timed or (days > np.floor(days)).any() else moments.cast(pl.Date)


def _from_iso(texts: pl.Series) -> Floats:
    days = np.full(len(texts), np.nan)
    left = np.flatnonzero(texts.str.contains(_ISO_START).to_numpy())
    for form in _ISO_FORMATS:
        if len(left):
            spaced = texts.gather(left).str.replace("T", " ", literal=True)
            days[left] = days_of(spaced.str.to_datetime(form, time_unit="us", strict=False))
            left = left[np.isnan(days[left])]
    return days


def _to_iso(texts: pl.Series, day_first: bool) -> pl.Series:
    """Rewrite each text, a step at a time. One that is no date comes out as no ISO date."""
    in_order = "${3}-${2}-${1}" if day_first else "${3}-${1}-${2}"
    dates = (
        texts.str.to_lowercase()
        .str.replace_all(r"\s+", " ")
        .str.replace(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", "")
        .str.replace(r"^(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?", "${1}_${2}_${3}")
        .str.replace(rf"^(\d\d?)\.(\d\d?)\.{_YEAR}", "${1}/${2}/${3}")
        .str.replace(rf"^(\d\d?)[-/](\d\d?)[-/]{_YEAR}", in_order)
        .str.replace(rf"^{_DAY}[-/ ]?{_MONTH}[-/, ]*{_YEAR}", "${3}-${2}-${1}")
        .str.replace(rf"^{_MONTH}[- ]{_DAY}[-, ]+{_YEAR}", "${3}-${1}-${2}")
        .str.replace_many(_MONTH_NUMBERS | {"_": "-"}, leftmost=True)
        .str.replace(r"^(69|[7-9]\d)-", "19${1}-")
        .str.replace(r"^(\d\d)-", "20${1}-")
        .str.replace(r"^(\d{4})-(\d)-", "${1}-0${2}-")
        .str.replace(r"^(\d{4}-\d\d)-(\d)\b", "${1}-0${2}")
    )
    pieces = dates.str.extract_groups(rf"^(\d{{4}}-\d\d-\d\d)(?:(?:,? |t| at ){_TIME})?$")
    date, hour, rest, half, zone = pieces.struct.unnest().get_columns()
    hours = hour.cast(pl.Int64, strict=False)
    hours = (hours % 12 + 12 * (half == "p").cast(pl.Int64)).zip_with(
        half.is_not_null() & (hours <= 12), hours
    )
    clock = " " + hours.cast(pl.String).str.zfill(2) + rest
    offset = zone.replace(["utc", "gmt", "z"], "Z").fill_null("")
    return (date + (clock + offset).fill_null("")).fill_null("")
