"""Reading cells as a field says, however they are spelled or typed."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from manylayer.errors import InputError
from manylayer.tables.cells.dates import (
    YEAR_LAST,
    counted_dates,
    days_of,
    parse_dates,
    year_first_dates,
)
from manylayer.tables.cells.flags import is_numeric, parse_flags
from manylayer.tables.cells.labels import by_meaning, meaning
from manylayer.tables.cells.notation import COMMA, DAY_FIRST
from manylayer.tables.cells.numbers import plain_numbers
from manylayer.tables.cells.texts import Cells
from manylayer.tables.cells.units import PERCENT, in_other_units, split_units, usual_unit
from manylayer.tables.column import Column, Field, Floats, Kind, Mask
from manylayer.tables.names import quoted, shown
from manylayer.tables.origin import UNKNOWN, Origin

_NOUNS = {
    Kind.FLAG: "yes or no",
    Kind.NUMBER: "a number",
    Kind.DATE: "a date such as 2024-12-31",
    Kind.CATEGORY: "a label",
}


class Doubt(NamedTuple):
    topic: str
    """The same for every doubt of its kind, so that a long file's are not repeated."""
    text: str


class Reading(NamedTuple):
    """A column, and what its owner should be told about how it was read."""

    column: Column
    doubts: tuple[Doubt, ...] = ()


def read_as(field: Field, series: pl.Series, origin: Origin = UNKNOWN) -> Reading:
    """Read the cells as the field's kind. One that cannot be read is blank, and a doubt."""
    if field.kind is Kind.DATE and series.dtype in (pl.Date, pl.Datetime):
        return Reading(Column(field, days_of(series)))
    if _takes_numbers(field) and (values := all_numbers(field.name, series, origin)) is not None:
        return Reading(Column(field, values))
    cells = Cells.of(series)
    if field.kind is Kind.CATEGORY:
        return _read_labels(field, cells, origin)
    if field.kind is Kind.DATE:
        return _read_dates(field, cells, origin)
    numbers, unit, doubts = numbers_of(field, cells, origin)
    if field.kind is Kind.FLAG:
        fits = ~np.isnan(numbers) if is_numeric(field) else np.isin(numbers, (0, 1))
        numbers = np.where(fits, numbers, parse_flags(cells.texts))
    else:
        field = replace(field, unit=unit)
    return reading_of(field, cells, numbers, origin, doubts)


def all_numbers(name: str, series: pl.Series, origin: Origin) -> Floats | None:
    """The values, if every cell is a plain number or a blank: the usual case, and a quick one."""
    if series.dtype == pl.Duration:
        return days_of(series)
    numbers = series
    if series.dtype == pl.String:
        if not origin.notation.is_plain(name) and series.str.contains(".", literal=True).any():
            return None
        numbers = series.cast(pl.Float64, strict=False)
        if (failed := numbers.null_count() - series.null_count()) and failed != series.eq("").sum():
            return None
    elif not (series.dtype.is_numeric() or series.dtype == pl.Boolean):
        return None
    return None if np.isinf(values := plain_numbers(numbers)).any() else values


def numbers_of(
    field: Field, cells: Cells, origin: Origin, *, words: bool = True
) -> tuple[Floats, str, list[Doubt]]:
    """Each text as a number, the column's unit, and the doubts that there are if it holds numbers.

    A number in another unit is NaN. Without `words`, so is one such as `36 months`.
    """
    name, (texts, units) = field.name, split_units(cells.texts)
    numbers, unsure = origin.notation.numbers(name, texts if words else cells.texts)
    read = ~np.isnan(numbers)
    unit = field.unit or origin.notation.unit(
        name, usual_unit(units.filter(read), cells.counts[read])
    )
    numbers = np.where(in_other_units(units, numbers, cells.counts, unit), np.nan, numbers)
    doubts = {}
    if unsure.any():
        first = int(unsure.argmax())
        is_comma = any(comma in texts[first] for comma in ",\uff0c")
        other = "commas mark its decimals" if is_comma else "the dot marks thousands"
        doubts["mark"] = (
            f"Column {name!r}: {texts[first]!r} is read as {numbers[first]:.15g}. "
            f"If {other}, {origin.notation.cure(COMMA)}."
        )
    return numbers, unit, [Doubt(*pair) for pair in doubts.items()]


def order_doubts(name: str, cells: Cells, days: Floats, origin: Origin) -> list[Doubt]:
    """Why dates that were read in one order may have been written in another."""
    texts, is_read = cells.texts, ~np.isnan(days)
    if not (ordered := texts.str.contains(YEAR_LAST).to_numpy()).any():
        return []
    if (ordered & ~is_read).any():
        no, yes = np.isnan(parse_dates(texts)), np.isnan(parse_dates(texts, True))
        if (no & ~yes).any() and (yes & ~no).any():
            both = quoted([texts[int((no & ~yes).argmax())], texts[int((yes & ~no).argmax())]])
            doubt = f"Column {name!r} mixes dates with the day and the month first: {both}."
            return [Doubt("mixed", f"{doubt} Write them all as 2024-12-31.")]
    if origin.notation.given(DAY_FIRST) is not None or not (ordered := ordered & is_read).any():
        return []
    text, read = texts[int(ordered.argmax())], days[ordered]
    other = year_first_dates(texts.filter(ordered))
    # Dashes often follow a year. Other marks seldom do, so there the dates must lie closer for it.
    if np.isnan(other).any() or not (text[2] == "-" or np.ptp(other) < np.ptp(read)):
        return []
    doubt = (
        f"Column {name!r}: {text!r} is read as {_day(read[0])}. "
        "If its year comes first, write the years with four digits."
    )
    return [Doubt("year", doubt)]


def unsure_dates(name: str, cells: Cells, unsure: Mask, origin: Origin) -> str:
    """What to say of dates whose order nothing settles."""
    return (
        f"Column {name!r} holds dates such as {cells.texts[int(unsure.argmax())]!r}, which may "
        f"have the day or the month first. To read them as dates, "
        f"{origin.notation.cure(DAY_FIRST)}."
    )


def reading_of(
    field: Field, cells: Cells, parsed: Floats, origin: Origin, doubts: Iterable[Doubt] = ()
) -> Reading:
    """The column whose distinct texts have these values, with a doubt if some have none."""
    doubts, parsed = list(doubts), np.where(np.isinf(parsed), np.nan, parsed)
    if (unread := cells.unread(parsed)).any():
        rows = np.flatnonzero(np.append(unread, False)[cells.positions])
        text = cells.texts[int(cells.positions[rows[0]])]
        extent = "In all," if origin.is_whole else "At least"
        others = f" {extent} {len(rows):,} such cells are read as blank." if len(rows) > 1 else ""
        noun = _NOUNS[field.kind] + (f" in {field.unit}" if field.unit else "")
        stray = (
            f"Column {field.name!r}, row {origin.row(rows[0])}: {shown(text)} is not "
            f"{noun}, so it is read as blank.{others}"
        )
        doubts.append(Doubt("stray", stray))
    return Reading(Column(field, cells.spread(parsed)), tuple(doubts))


def _day(days: float) -> np.datetime64:
    return np.datetime64(int(days // 1), "D")


def _takes_numbers(field: Field) -> bool:
    """Whether plain numbers can be taken as they are. Percentages may have lost their sign."""
    if field.kind is Kind.NUMBER:
        return field.unit != PERCENT
    return field.kind is Kind.FLAG and is_numeric(field)


def _read_dates(field: Field, cells: Cells, origin: Origin) -> Reading:
    """Dates that could be either way round are refused, lest a check pass for want of them."""
    days, unsure = origin.notation.dates(field.name, cells.texts)
    if origin.notation.parts and 2 * cells.counts[unsure].sum() > cells.counts[cells.meant].sum():
        raise InputError(unsure_dates(field.name, cells, unsure, origin))
    doubts = order_doubts(field.name, cells, days, origin)
    if (unread := cells.unread(days)).any():
        counted = counted_dates(origin.notation.numbers(field.name, cells.texts).values)
        if (is_counted := unread & ~np.isnan(counted)).any():
            days, first = np.where(is_counted, counted, days), int(is_counted.argmax())
            doubt = (
                f"Column {field.name!r} holds numbers where dates belong: {cells.texts[first]} is "
                f"read as {_day(days[first])}. If that is wrong, write them as 2024-12-31."
            )
            doubts.append(Doubt("counted", doubt))
    return reading_of(field, cells, days, origin, doubts)


def _read_labels(field: Field, cells: Cells, origin: Origin) -> Reading:
    """Match texts to labels exactly, else by meaning. The others become new labels."""
    exact = {label: position for position, label in enumerate(field.labels)}
    alike = None
    new: list[str] = []
    positions = np.full(len(cells.texts), np.nan)
    for i, text in enumerate(cells.texts):
        if cells.erred[i]:
            continue
        if (position := exact.get(text)) is None and not field.has_close_labels:
            alike = alike or by_meaning(field.labels)
            position = alike.get(meaning(text))
        if position is not None:
            positions[i] = position
        elif cells.meant[i] or field.has_na_label:
            positions[i] = len(field.labels) + len(new)
            new.append(text)
    return reading_of(replace(field, labels=(*field.labels, *new)), cells, positions, origin)
