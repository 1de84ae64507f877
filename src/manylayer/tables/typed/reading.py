"""Reading cells as a field says, however they are spelled or typed."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from manylayer.errors import InputError
from manylayer.tables.cells.amounts import parse_numbers
from manylayer.tables.cells.dates import (
    YEAR_LAST,
    counted_dates,
    days_of,
    parse_dates,
    without_zones,
    year_first_dates,
)
from manylayer.tables.cells.flags import is_numeric, parse_flags
from manylayer.tables.cells.labels import by_meaning, meaning, usual_spellings
from manylayer.tables.cells.notation import COMMA, DAY_FIRST
from manylayer.tables.cells.numbers import DIGITS, denoised, plain_numbers
from manylayer.tables.cells.texts import Cells, unguarded
from manylayer.tables.cells.times import native_times, parse_times
from manylayer.tables.cells.units import PERCENT, in_other_units, split_units, usual_unit
from manylayer.tables.cells.unreadable import RARITY
from manylayer.tables.column import Column, Field, Floats, Kind, Mask, Places
from manylayer.tables.names import quoted, shown
from manylayer.tables.typed.origin import UNKNOWN, Origin

_NOUNS = {
    Kind.FLAG: "yes or no",
    Kind.NUMBER: "a number",
    Kind.DATE: "a date such as 2024-12-31",
    Kind.TIME: "a time such as 14:05",
    Kind.DURATION: "a duration such as 36:00:00",
    Kind.CATEGORY: "a label",
    Kind.TEXT: "text",
}


class Diagnostic(NamedTuple):
    """A warning about how a column was read."""

    topic: str
    """What the warning is about, so that a long file gives each only once."""
    text: str
    is_fatal: bool = False
    """The column may be read wrongly throughout, so it is not read at all."""


class Reading(NamedTuple):
    """A column, and what its owner should be told about how it was read."""

    column: Column
    warnings: tuple[Diagnostic, ...] = ()


def read_as(
    field: Field, series: pl.Series, origin: Origin = UNKNOWN, *, as_typed: bool = False
) -> Reading:
    """Read the cells as the field's kind. One that cannot be read is blank, with a warning.

    New labels that differ only in spelling are one label, unless they are to be kept `as_typed`.
    """
    if field.kind is Kind.CATEGORY:
        return _read_labels(field, Cells.of(series), origin, as_typed or field.has_close_labels)
    if field.kind is Kind.TEXT:
        return read_text(field, Cells.of(series), origin)
    if field.kind in (Kind.TIME, Kind.DURATION):
        return _read_times(field, series, origin)
    origin = replace(origin, notation=origin.notation.recalling(field))
    series = without_zones(series) if field.is_local else series
    return noted(_read_values(field, series, origin), origin)


def read_text(field: Field, cells: Cells, origin: Origin) -> Reading:
    """Each distinct text is a label of its own, whatever labels the field had."""
    texts = unguarded(cells.texts).set(pl.Series(cells.erred), None)
    positions = texts.rank("dense").cast(pl.Float64).to_numpy() - 1
    labels = tuple(texts.drop_nulls().unique().sort().to_list())
    return reading_of(replace(field, labels=labels), cells, positions, origin)


def noted(reading: Reading, origin: Origin) -> Reading:
    """The reading, whose field remembers the decimal mark or the order of dates that it took."""
    column = reading.column
    return reading._replace(column=Column(origin.notation.noted(column.field), column.values))


def _read_values(field: Field, series: pl.Series, origin: Origin) -> Reading:
    if field.kind is Kind.DATE and series.dtype in (pl.Date, pl.Datetime):
        return Reading(Column(field, days_of(series)))
    if _takes_numbers(field) and (values := all_numbers(field.name, series, origin)) is not None:
        return Reading(Column(field, values))
    cells = Cells.of(series)
    if field.kind is Kind.DATE:
        return _read_dates(field, cells, origin)
    numbers, unit, warnings = numbers_of(field, cells, origin)
    if field.kind is Kind.FLAG:
        fits = ~np.isnan(numbers) if is_numeric(field) else np.isin(numbers, (0, 1))
        numbers = np.where(fits, numbers, parse_flags(cells.texts))
    else:
        field = replace(field, unit=unit)
        if origin.has_durations:
            numbers = np.where(np.isnan(numbers), denoised(parse_times(cells.texts)), numbers)
    return reading_of(field, cells, numbers, origin, warnings)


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
) -> tuple[Floats, str, list[Diagnostic]]:
    """Each text as a number, the column's unit, and the warnings to give if it holds numbers.

    A number in another unit is NaN. Without `words`, so is one such as `36 months`.
    """
    name, (texts, units) = field.name, split_units(cells.texts)
    numbers, unsure = origin.notation.numbers(name, texts if words else cells.texts)
    read = ~np.isnan(numbers)
    unit = field.unit or origin.notation.unit(
        name, usual_unit(units.filter(read), cells.counts[read])
    )
    if unit == PERCENT and _were_whole(field):
        unit = ""  # a rule that was learned from `19` would be given 0.19
    numbers = np.where(in_other_units(units, numbers, cells.counts, unit), np.nan, numbers)
    return numbers, unit, _mark_warnings(name, texts.filter(unsure), origin)


def dates_in(name: str, cells: Cells, origin: Origin) -> tuple[Floats, Mask, list[Diagnostic]]:
    """Each text as a date, a mask of those whose order nothing settles, and other warnings."""
    texts, (days, unsure) = cells.texts, origin.notation.dates(name, cells.texts)
    if not (ordered := texts.str.contains(YEAR_LAST).to_numpy()).any():
        return days, unsure, []
    if (ordered & np.isnan(days)).any():
        no, yes = parse_dates(texts), parse_dates(texts, True)
        sides = [np.isnan(no) & ~np.isnan(yes), np.isnan(yes) & ~np.isnan(no)]
        few, many = sorted(cells.counts[side].sum() for side in sides)
        if few > 1 and RARITY * few > many:  # no mere slip, so `01/02/2024` may be either
            days = np.where(np.abs(no - yes) > 0, np.nan, days)
        if few:
            both = quoted([texts[int(side.argmax())] for side in sides])
            warning = f"Column {name!r} mixes dates with the day and the month first: {both}."
            return days, unsure, [Diagnostic("mixed", f"{warning} Write them all as 2024-12-31.")]
    ordered = ordered & ~np.isnan(days)
    return days, unsure, _year_warnings(name, texts.filter(ordered), days[ordered], origin)


def labels_among(cells: Cells, among: Mask) -> tuple[list[str], Places]:
    """The labels that some of the texts spell, sorted, and the position of each text's."""
    texts = cells.texts.filter(among).to_list()
    kept, positions = np.unique(usual_spellings(texts, cells.counts[among]), return_inverse=True)
    return [texts[i] for i in kept], positions


def unsure_dates(name: str, cells: Cells, unsure: Mask, origin: Origin) -> str:
    """What to say of dates whose order nothing settles."""
    return (
        f"Column {name!r} holds dates such as {cells.texts[int(unsure.argmax())]!r}, which may "
        f"have the day or the month first. To read them as dates, "
        f"{origin.notation.cure(DAY_FIRST)}."
    )


def reading_of(
    field: Field, cells: Cells, parsed: Floats, origin: Origin, warnings: Iterable[Diagnostic] = ()
) -> Reading:
    """The column whose distinct texts have these values, with a warning if some have none."""
    warnings, parsed = list(warnings), np.where(np.isinf(parsed), np.nan, parsed)
    if fatal := [warning for warning in warnings if warning.is_fatal]:
        raise InputError(fatal[0].text)
    if (unread := cells.unread(parsed)).any():
        rows = np.flatnonzero(np.append(unread, False)[cells.positions])
        text = cells.texts[int(cells.positions[rows[0]])]
        extent = "In all," if origin.is_whole else "At least"
        others = f" {extent} {len(rows):,} such cells are read as blank." if len(rows) > 1 else ""
        noun = _NOUNS[field.kind] + (f" in {field.unit}" if field.unit else "")
        unreadable = (
            f"Column {field.name!r}, row {origin.row(rows[0])}: {shown(text)} is not "
            f"{noun}, so it is read as blank.{others}"
        )
        warnings.append(Diagnostic("unreadable", unreadable))
    return Reading(Column(field, cells.spread(parsed)), tuple(warnings))


def _mark_warnings(name: str, unsure: pl.Series, origin: Origin) -> list[Diagnostic]:
    """A mark changes a number a thousandfold, and with it every rule and result that reads it."""
    if unsure.is_empty():
        return []
    notation, text = origin.notation, unsure[0]
    point, comma = (f"{parse_numbers(unsure[:1], mark)[0]:.15g}" for mark in (False, True))
    if (is_contested := notation.is_contested(unsure)) and notation.parts:
        warning = f"Column {name!r}: {text!r} may be {point} or {comma}, and no cell settles which."
        cures = (notation.cure(COMMA._replace(value=mark)) for mark in ",.")
        either = "If commas mark its decimals, {}; if points do, {}".format(*cures)
        cure = either if notation.file else f"To settle it, {COMMA.rewriting}"
        return [Diagnostic("mark", f"{warning} {cure}.", is_fatal=True)]
    if not is_contested and "." in text:
        return []
    other = "the dot marks thousands" if "." in text else "commas mark its decimals"
    warning = f"Column {name!r}: {text!r} is read as {point}. If {other}, {notation.cure(COMMA)}."
    return [Diagnostic("mark", warning)]


def _year_warnings(name: str, texts: pl.Series, days: Floats, origin: Origin) -> list[Diagnostic]:
    """Dates such as `24-01-30` may have the year first, if they then lie closer together."""
    if texts.is_empty() or origin.notation.is_told(DAY_FIRST):
        return []
    other = year_first_dates(texts)
    # Dashes often follow a year. Other marks seldom do, so there a tie is not enough.
    slack = 0.5 if texts[0][2] == "-" else 0
    if not np.ptp(other) < np.ptp(days) + slack:
        return []
    warning = (
        f"Column {name!r}: {texts[0]!r} may be {_day(days[0])} or {_day(other[0])}. If its year "
        f"comes first, write the years with four digits; if not, {origin.notation.cure(DAY_FIRST)}."
    )
    return [Diagnostic("year", warning, is_fatal=origin.notation.parts is not None)]


def _day(days: float) -> np.datetime64:
    return np.datetime64(int(days // 1), "D")


def _were_whole(field: Field) -> bool:
    """Whether a field was measured on bare integers, rather than declared."""
    return not (field.unit or field.decimals) and field.digits < DIGITS


def _takes_numbers(field: Field) -> bool:
    """Whether plain numbers can be taken as they are. Percentages may have lost their sign."""
    if field.kind is Kind.NUMBER:
        return field.unit != PERCENT
    return field.kind is Kind.FLAG and is_numeric(field)


def _read_times(field: Field, series: pl.Series, origin: Origin) -> Reading:
    """A column of times of day takes durations, and the reverse."""
    if series.dtype in (pl.Time, pl.Duration):
        return Reading(Column(field, native_times(series)))
    cells = Cells.of(series)
    return reading_of(field, cells, parse_times(cells.texts), origin)


def _read_dates(field: Field, cells: Cells, origin: Origin) -> Reading:
    """Dates that could be either way round are refused, lest a check pass for want of them."""
    days, unsure, warnings = dates_in(field.name, cells, origin)
    if origin.notation.parts and 2 * cells.counts[unsure].sum() > cells.counts[cells.meant].sum():
        raise InputError(unsure_dates(field.name, cells, unsure, origin))
    if (unread := cells.unread(days)).any():
        counted = counted_dates(origin.notation.numbers(field.name, cells.texts).values)
        if (is_counted := unread & ~np.isnan(counted)).any():
            days, first = np.where(is_counted, counted, days), int(is_counted.argmax())
            warning = (
                f"Column {field.name!r} holds numbers where dates belong: {cells.texts[first]} is "
                f"read as {_day(days[first])}. If that is wrong, write them as 2024-12-31."
            )
            warnings.append(Diagnostic("counted", warning))
    return reading_of(field, cells, days, origin, warnings)


def _read_labels(field: Field, cells: Cells, origin: Origin, as_typed: bool) -> Reading:
    """Match texts to labels exactly, else by meaning. The others become new labels."""
    exact = {label: position for position, label in enumerate(field.labels)}
    alike = None
    positions = np.full(len(cells.texts), np.nan)
    for i, text in enumerate(cells.texts):
        if cells.erred[i]:
            continue
        if (position := exact.get(text)) is None and not field.has_close_labels:
            alike = alike or by_meaning(field.labels)
            position = alike.get(meaning(text))
        if position is not None:
            positions[i] = position
    is_new = np.isnan(positions) & ~cells.erred & (cells.meant | field.has_na_label)
    typed = cells.texts.filter(is_new).to_list(), np.arange(is_new.sum())
    new, own = typed if as_typed else labels_among(cells, is_new)
    positions[is_new] = len(field.labels) + own
    return reading_of(replace(field, labels=(*field.labels, *new)), cells, positions, origin)
