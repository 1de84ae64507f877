"""Deciding from its cells what kind of column this is.

A column is the first of these that its cells allow: a flag, a number, a time or a duration, a date,
a category. A few cells that do not fit are reported; they do not make labels of the rest.
"""

from collections.abc import Iterable
from dataclasses import replace
from unicodedata import normalize

import numpy as np
import polars as pl

from manylayer.errors import InputError
from manylayer.tables.cells.codes import are_codes, may_be_codes, padding_slip
from manylayer.tables.cells.dates import seem_dates, seem_day_counts, seem_versions
from manylayer.tables.cells.flags import is_numeric, parse_flags, spelling_of
from manylayer.tables.cells.labels import by_meaning
from manylayer.tables.cells.notation import DAY_FIRST, THOUSAND
from manylayer.tables.cells.numbers import DIGITS, precision
from manylayer.tables.cells.texts import BLANK_WORDS, Cells
from manylayer.tables.cells.times import kind_of_times, parse_times, resolution_of
from manylayer.tables.cells.units import split_units
from manylayer.tables.cells.unreadable import fits, has_few_words
from manylayer.tables.column import EMPTY, IDENTIFIER, Column, Field, Floats, Kind, Skipped
from manylayer.tables.limits import MOST_LABELS
from manylayer.tables.names import shown
from manylayer.tables.typed.origin import UNKNOWN, Origin
from manylayer.tables.typed.reading import (
    Diagnostic,
    Reading,
    all_numbers,
    dates_in,
    labels_among,
    noted,
    numbers_of,
    read_as,
    read_text,
    reading_of,
    unsure_dates,
)

_UNSUPPORTED = Skipped("unsupported type")
_TOO_MANY = Skipped(f"over {MOST_LABELS:,} labels, which is the limit")
_MIXED_UNITS = Skipped("numbers in several units or currencies; write them all in one")
_FLOAT32_DIGITS = 7
_LEAST_MEASUREMENTS = 10
_MOST_FLAG_SPELLINGS = 100
_NATIVE_KINDS = {
    pl.Date: Kind.DATE,
    pl.Datetime: Kind.DATE,
    pl.Time: Kind.TIME,
    pl.Duration: Kind.DURATION,
}
_GLANCED_TEXTS = 20
_NEARLY_ALL = 0.9


def infer(
    name: str,
    series: pl.Series,
    origin: Origin = UNKNOWN,
    *,
    keep: bool = False,
    text: bool = False,
) -> Reading | Skipped:
    """Read a column as what it seems to be.

    An identifier or free text is skipped. With `keep` it is a category, or else with `text`, text.
    """
    dtype = series.dtype
    if series.null_count() == len(series):
        return EMPTY
    if not is_supported(series):
        return _UNSUPPORTED
    if dtype == pl.Boolean:
        return read_as(Field(name, Kind.FLAG, spelling=(False, True)), series)
    if kind := _NATIVE_KINDS.get(dtype.base_type()):
        return _with_resolution(read_as(Field(name, kind), series))
    if (values := all_numbers(name, series, origin)) is None or may_be_codes(series, values):
        reading = _from_text(name, cells := Cells.of(series), origin, keep, _digits(series))
        if text and reading == IDENTIFIER:
            # Most text is read by no rule, so its failed formulas are no reason to warn.
            return Reading(read_text(Field(name, Kind.TEXT), cells, origin).column)
        return reading if isinstance(reading, Skipped) else _with_resolution(noted(reading, origin))
    if np.isnan(values).all():
        return EMPTY
    column = Column(_numeric_field(name, values, _digits(series)), values)
    return noted(Reading(column, tuple(_day_count_warnings(name, values))), origin)


def is_supported(series: pl.Series) -> bool:
    """Whether cells of this type can be read as any kind of column."""
    return not (series.dtype.is_nested() or series.dtype in (pl.Object, pl.Binary))


def widen(field: Field, series: pl.Series, origin: Origin = UNKNOWN) -> Reading | Skipped:
    """Read a column of a known kind, making room in its field for what these cells add."""
    column, warnings = read_as(field, series, origin, as_typed=True)
    values, field = column.values[column.known], replace(column.field, labels=field.labels)
    if not len(values):
        if warnings:
            raise InputError(f"No cell of {field.name!r} suits a {field.kind} column. Check it.")
        return EMPTY
    if field.is_temporal or field.kind is Kind.TEXT:
        return _with_resolution(Reading(column, warnings))
    if field.kind is Kind.CATEGORY:
        if len(labels := sorted(column.field.labels)) > MOST_LABELS:
            raise InputError(f"Column {field.name!r} has {_TOO_MANY.reason}. Leave it out.")
        places = np.argsort(np.argsort(np.array(column.field.labels, dtype=object)))
        positions = np.append(places, np.nan)[np.nan_to_num(column.values, nan=-1).astype(np.intp)]
        return Reading(Column(with_labels(field, labels), positions))
    if field.kind is Kind.FLAG and is_numeric(field) and not np.isin(values, (0, 1)).all():
        if not field.spelling:
            raise InputError(f"Column {field.name!r} holds numbers other than 0 and 1. Check it.")
        field = Field(field.name, Kind.NUMBER)
    if field.kind is Kind.NUMBER:
        decimals, digits = precision(values, _digits(series))
        field = replace(field, decimals=max(decimals, field.decimals), digits=digits)
    elif field.kind is Kind.FLAG and not field.spelling:
        own = infer(field.name, series, origin)
        spelling = () if isinstance(own, Skipped) else own.column.field.spelling
        field = replace(field, spelling=spelling or (0, 1))
    return Reading(Column(field, column.values), warnings)


def with_labels(field: Field, labels: Iterable[str]) -> Field:
    """A category with these labels. What they tell of reading it outlasts the labels themselves."""
    labels = tuple(labels)
    return replace(
        field,
        labels=labels,
        has_na_label=field.has_na_label or any(label.lower() in BLANK_WORDS for label in labels),
        has_close_labels=field.has_close_labels or len(by_meaning(labels)) < len(labels),
    )


def joined(field: Field, other: Field) -> Field:
    """The field of one column that has room for two parts' values, though not for their labels."""
    if other.kind is Kind.NUMBER and field.kind is Kind.FLAG:
        return other
    if other.kind is not Kind.NUMBER and not other.is_temporal:
        return field
    measured = [one.resolution for one in (field, other) if one.resolution]
    return replace(
        other,
        decimals=max(field.decimals, other.decimals),
        digits=max(field.digits, other.digits),
        resolution=min(measured, key=lambda unit: unit.milliseconds, default=None),
    )


def _with_resolution(reading: Reading) -> Reading:
    """The reading, whose field notes how finely its dates, times or durations are written."""
    field, values = reading.column.field, reading.column.values
    if not field.is_temporal:
        return reading
    seen = replace(field, resolution=resolution_of(field.kind, values))
    if field.kind is Kind.DURATION:
        seen = replace(seen, decimals=precision(values[~np.isnan(values)])[0])
    return reading._replace(column=Column(joined(field, seen), values))


def _digits(series: pl.Series) -> int:
    return _FLOAT32_DIGITS if series.dtype == pl.Float32 else DIGITS


def _from_text(
    name: str, cells: Cells, origin: Origin, keep: bool, digits: int
) -> Reading | Skipped:
    if not (usable := cells.meant & ~cells.erred).any():
        return EMPTY
    commonest_first = np.argsort(-cells.counts, kind="stable")
    words = cells.texts.gather(commonest_first[usable[commonest_first]])
    if flags := _flags(name, cells, words, origin):
        return flags
    if not words.str.contains(r"\d|[-–]").any():
        return _category(name, cells, origin, keep)
    # A few texts such as `36 months` are labels. Many are measurements.
    are_many = len(words) >= _LEAST_MEASUREMENTS
    numbers, unit, warnings = numbers_of(Field(name, Kind.NUMBER), cells, origin, words=are_many)
    if not fits(cells, numbers):
        if times := _times(name, cells, origin):
            return times
        if unit and are_many:
            texts = split_units(cells.texts)[0]
            if fits(cells, origin.notation.numbers(name, texts).values):
                labels = _category(name, cells, origin, keep)
                return _MIXED_UNITS if isinstance(labels, Skipped) else labels
        return _dates_or_labels(name, cells, words, numbers, origin, keep)
    if are_codes(cells, numbers):
        return _category(name, cells, origin, keep)
    if slip := padding_slip(cells):
        cure = f"If these are codes, {_declare(Kind.CATEGORY)}."
        warnings.append(
            Diagnostic("padded", f"Column {name!r}: {slip!r} is read as a number. {cure}")
        )
    sized = cells.texts.filter(np.abs(numbers) > 0)
    if is_assumed := any(one.is_fatal for one in warnings) and origin.notation.suggests_commas(
        sized
    ):
        numbers, warnings = numbers / THOUSAND, [one for one in warnings if not one.is_fatal]
    warnings += _day_count_warnings(name, numbers)
    if (field := _numeric_field(name, numbers, digits)).kind is Kind.NUMBER:
        comma = is_assumed or None
        field = replace(field, unit=unit, decimal_comma=comma, is_mark_assumed=is_assumed)
    return reading_of(field, cells, numbers, origin, warnings)


def _times(name: str, cells: Cells, origin: Origin) -> Reading | None:
    """The column as times of day or as durations, if nearly all of its cells are those."""
    days = parse_times(cells.texts)
    if (kind := kind_of_times(cells.texts.filter(~np.isnan(days)))) and fits(cells, days):
        return reading_of(Field(name, kind), cells, days, origin)
    return None


def _dates_or_labels(
    name: str, cells: Cells, words: pl.Series, numbers: Floats, origin: Origin, keep: bool
) -> Reading | Skipped:
    """A column that is neither flags nor numbers. Labels that nearly are something else say so."""
    days, unsure, warnings = dates_in(name, cells, origin)
    cure = origin.notation.cure(DAY_FIRST)
    if fits(cells, days):
        if fatal := [warning.text for warning in warnings if warning.is_fatal]:
            reason = "dates that may have the year first; write the years with four digits"
            return _with_warning(_category(name, cells, origin, keep), reason, fatal[0])
        if seem_versions(dates := cells.texts.filter(~np.isnan(days))):
            both = f"Column {name!r} holds dates or version numbers, such as {dates[0]!r}."
            if origin.notation.given(DAY_FIRST) is None:
                warning = f"{both} They are read as labels. If they are dates, {cure}."
                reason = f"version numbers; if they are dates, {cure}"
                return _with_warning(_category(name, cells, origin, keep), reason, warning)
            warning = f"{both} They are read as dates. If they are not, {_declare(Kind.CATEGORY)}."
            warnings.append(Diagnostic("kind", warning))
        return reading_of(Field(name, Kind.DATE), cells, days, origin, warnings)
    labels = _category(name, cells, origin, keep)
    if fits(cells, np.where(unsure, 0.0, days)):
        reason = f"dates that may have the day or the month first; {cure}"
        return _with_warning(labels, reason, unsure_dates(name, cells, unsure, origin))
    if not seem_dates(words[:_GLANCED_TEXTS]).any() and np.isnan(numbers).all():
        return labels
    if mixed := [one for one in warnings if one.topic == "mixed"]:
        reason = "dates with both the day and the month first; write them as 2024-12-31"
        return _with_warning(labels, reason, mixed[0].text)
    return _near_miss(name, cells, labels, numbers, days)


def _flags(name: str, cells: Cells, words: pl.Series, origin: Origin) -> Reading | None:
    """The column as yes and no, if its words, commonest first, are nearly all those."""
    if not spelling_of([words[0]]):
        return None
    values, words = parse_flags(cells.texts), words[:_MOST_FLAG_SPELLINGS]
    is_flag = ~np.isnan(parse_flags(words))
    if not (spelling := spelling_of(words.filter(is_flag).to_list())):
        return None
    # Beside other words, an `F` or an `N` is a flag only if its opposite is there too.
    if not is_flag.all() and not (np.isin((0, 1), values).all() and fits(cells, values)):
        return None
    field = Field(name, Kind.FLAG, spelling=spelling)
    return reading_of(field, cells, values, origin)


def _day_count_warnings(name: str, values: Floats) -> list[Diagnostic]:
    if not seem_day_counts(name, values):
        return []
    warning = (
        f"Column {name!r} is read as numbers, such as {np.nanmin(values):.15g}. If those are a "
        f"spreadsheet's dates, {_declare(Kind.DATE)}."
    )
    return [Diagnostic("counted", warning)]


def _near_miss(
    name: str, cells: Cells, labels: Reading | Skipped, numbers: Floats, days: Floats
) -> Reading | Skipped:
    """The labels, and why they are no numbers or dates if all but a few of them look it."""
    most = _NEARLY_ALL * cells.counts[cells.meant].sum()
    if cells.counts[~np.isnan(numbers)].sum() >= most or has_few_words(cells, numbers):
        kind, unread = "numbers", cells.unread(numbers)
        cure = f"blank such cells, or {_declare(Kind.NUMBER)}"
    elif cells.counts[seem := seem_dates(cells.texts)].sum() >= most:
        kind, unread, cure = "dates", cells.unread(days), "write them as 2024-12-31"
        unread = unread & seem if (unread & seem).any() else unread
    else:
        return labels
    text = shown(cells.texts[int(unread.argmax())])
    warning = (
        f"Column {name!r} is read as labels, since {text} cannot be read like the other cells."
    )
    reason = f"{kind} that cannot all be read in one way, such as {text}; {cure}"
    return _with_warning(labels, reason, f"{warning} If they are {kind}, {cure}.")


def _with_warning(labels: Reading | Skipped, reason: str, warning: str) -> Reading | Skipped:
    """Labels that may have been meant as something else, or the reason why there are none."""
    if isinstance(labels, Skipped):
        return Skipped(reason)
    return Reading(labels.column, (*labels.warnings, Diagnostic("kind", warning)))


def _declare(kind: Kind) -> str:
    return f'give the column kind = "{kind}" in the settings'


def _numeric_field(name: str, values: Floats, most: int) -> Field:
    if ((values == 0) | (values == 1) | ~np.isfinite(values)).all():
        return Field(name, Kind.FLAG, spelling=(0, 1))
    decimals, digits = precision(values[np.isfinite(values)], most)
    return Field(name, Kind.NUMBER, decimals=decimals, digits=digits)


def _category(name: str, cells: Cells, origin: Origin, keep: bool) -> Reading | Skipped:
    count = len(cells.texts)
    # In a handful of rows, even true labels may all differ.
    if not keep and count >= 8 and count >= 0.9 * cells.counts.sum():
        return IDENTIFIER
    if count > MOST_LABELS:
        return _TOO_MANY
    positions = np.full(count, np.nan)
    labels, own = labels_among(cells, ~cells.erred)
    positions[~cells.erred] = own
    warnings = [
        f"Column {name!r}: {shown(text)} is read as {shown(labels[at])}, of which it "
        "seems another spelling. If they are two labels, rename one."
        for text, at in zip(cells.texts.filter(~cells.erred), own, strict=True)
        if normalize("NFC", text) != normalize("NFC", labels[at])
    ]
    field = with_labels(Field(name, Kind.CATEGORY), labels)
    return reading_of(
        field, cells, positions, origin, [Diagnostic("case", text) for text in warnings[:1]]
    )
