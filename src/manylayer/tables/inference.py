"""Deciding from its cells what kind of column this is.

A column is the first of these that its cells allow: a flag, a number, a date, a category. A few
cells that do not fit are strays, to be reported; they do not make categories of the rest.
"""

from dataclasses import replace
from unicodedata import normalize

import numpy as np
import polars as pl

from manylayer.errors import InputError
from manylayer.tables.cells.flags import is_numeric, parse_flags, spelling_of
from manylayer.tables.cells.labels import usual_spellings
from manylayer.tables.cells.notation import DAY_FIRST
from manylayer.tables.cells.numbers import DIGITS, are_codes, precision
from manylayer.tables.cells.texts import Cells
from manylayer.tables.column import EMPTY, IDENTIFIER, Column, Field, Floats, Kind, Skipped
from manylayer.tables.limits import MOST_LABELS
from manylayer.tables.names import shown
from manylayer.tables.origin import UNKNOWN, Origin
from manylayer.tables.reading import (
    Doubt,
    Reading,
    all_numbers,
    finite_column,
    numbers_of,
    read_as,
    reading_of,
    unsure_dates,
)
from manylayer.tables.spelling import spell
from manylayer.tables.stored import Stored

_UNSUPPORTED = Skipped("unsupported type")
_TOO_MANY = Skipped(f"over {MOST_LABELS:,} labels, which is the limit")
_FLOAT32_DIGITS = 7
_LEAST_MEASUREMENTS = 10
_MOST_FLAG_SPELLINGS = 100


def infer(
    name: str, series: pl.Series, origin: Origin = UNKNOWN, *, keep: bool = False
) -> Reading | Skipped:
    """Read a column as what it seems to be. With `keep`, an identifier is a category."""
    dtype = series.dtype
    if series.null_count() == len(series):
        return EMPTY
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        return _UNSUPPORTED
    if dtype == pl.Boolean:
        return read_as(Field(name, Kind.FLAG, spelling=(False, True)), series)
    if dtype in (pl.Date, pl.Datetime):
        return read_as(Field(name, Kind.DATE), series)
    if (values := all_numbers(name, series, origin)) is None:
        return _from_text(name, Cells.of(series), origin, keep)
    if np.isnan(values).all():
        return EMPTY
    field = _numeric_field(name, values, _digits(series))
    if field.kind is Kind.NUMBER and are_codes(series, values):
        return _category(name, Cells.of(series), origin, keep)
    return Reading(finite_column(field, values, origin))


def widen(field: Field, series: pl.Series, origin: Origin = UNKNOWN) -> Reading | Skipped:
    """Read a column of a known kind, making room in its field for what these cells add."""
    column, doubts = read_as(field, series, origin)
    values = column.values[column.known]
    if not len(values):
        if doubts:
            raise InputError(f"No cell of {field.name!r} suits a {field.kind} column. Check it.")
        return EMPTY
    if field.kind is Kind.CATEGORY:
        if len(labels := sorted(column.field.labels)) > MOST_LABELS:
            raise InputError(f"Column {field.name!r} has {_TOO_MANY.reason}. Leave it out.")
        places = np.argsort(np.argsort(np.array(column.field.labels, dtype=object)))
        positions = np.append(places, np.nan)[np.nan_to_num(column.values, nan=-1).astype(np.intp)]
        return Reading(Column(replace(field, labels=tuple(labels)), positions))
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
    return Reading(Column(field, column.values), doubts)


def typed(column: Stored) -> pl.Series:
    """A column's cells for a dataframe. A file's text gets a type if it can without loss."""
    if not column.untyped or column.field:
        return column.cells
    try:
        reading = infer(column.name, column.cells, Origin(notation=column.notation))
    except InputError:  # no model can use an infinite number, but a dataframe can hold it
        return column.cells.cast(pl.Float64, strict=False)
    if isinstance(reading, Skipped) or reading.doubts:
        return column.cells.replace("", None)
    if [str(word).lower() for word in reading.column.field.spelling] == ["false", "true"]:
        return pl.Series(reading.column.values, nan_to_null=True).cast(pl.Boolean)
    cells = spell(reading.column)
    # The digits that `spell` takes for noise are, in a file, the user's own.
    return pl.Series(reading.column.values, nan_to_null=True) if cells.dtype.is_float() else cells


def _digits(series: pl.Series) -> int:
    return _FLOAT32_DIGITS if series.dtype == pl.Float32 else DIGITS


def _from_text(name: str, cells: Cells, origin: Origin, keep: bool) -> Reading | Skipped:
    if not (usable := cells.meant & ~cells.erred).any():
        return EMPTY
    commonest_first = np.argsort(-cells.counts, kind="stable")
    words = cells.texts.gather(commonest_first[usable[commonest_first]])
    if spelling := spelling_of(words[:_MOST_FLAG_SPELLINGS].to_list()):
        field = Field(name, Kind.FLAG, spelling=spelling)
        return reading_of(field, cells, parse_flags(cells.texts), origin)
    if not words.str.contains(r"\d|[-–]").any():
        return _category(name, cells, origin, keep)
    # A few texts such as `36 months` are labels. Many are measurements.
    numbers, doubts = numbers_of(name, cells, origin, units=len(words) >= _LEAST_MEASUREMENTS)
    if _fits(cells, numbers) and not are_codes(cells.texts, numbers):
        return reading_of(_numeric_field(name, numbers), cells, numbers, origin, doubts)
    days, unsure = origin.notation.dates(name, cells.texts)
    if _fits(cells, days):
        return reading_of(Field(name, Kind.DATE), cells, days, origin)
    labels = _category(name, cells, origin, keep)
    if not _fits(cells, np.where(unsure, 0.0, days)):
        return labels
    if isinstance(labels, Skipped):
        cure = origin.notation.cure(DAY_FIRST)
        return Skipped(f"dates that may have the day or the month first; {cure}")
    return Reading(labels.column, (Doubt("order", unsure_dates(name, cells, unsure, origin)),))


def _fits(cells: Cells, parsed: Floats) -> bool:
    """Whether the texts that could not be parsed are strays, rather than labels among labels.

    They are if they are rare, or if the parsed texts are too varied to be labels themselves.
    """
    good, bad = cells.counts[np.isfinite(parsed)], cells.counts[cells.unread(parsed) & ~cells.erred]
    if not len(bad):
        return True
    if bad.max() == 1:  # no word recurs, as a label would
        return bool(len(good) >= 3 * len(bad) or good.sum() >= 20 * len(bad))
    is_rare = good.sum() >= 100 * bad.sum()
    return bool(is_rare or (len(good) >= 10 * len(bad) and good.sum() > bad.sum()))


def _numeric_field(name: str, values: Floats, most: int = DIGITS) -> Field:
    if ((values == 0) | (values == 1) | np.isnan(values)).all():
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
    texts = cells.texts.to_list()
    usual = usual_spellings(texts, cells.counts)
    kept = np.unique(usual[~cells.erred])
    positions = np.where(cells.erred, np.nan, np.searchsorted(kept, usual))
    doubts = [
        f"Column {name!r}: {shown(texts[i])} is read as {shown(texts[usual[i]])}, of which it "
        "seems another spelling. If they are two labels, rename one."
        for i in np.flatnonzero(usual != np.arange(count))
        if normalize("NFC", texts[i]) != normalize("NFC", texts[usual[i]])
    ]
    field = Field(name, Kind.CATEGORY, labels=tuple(texts[i] for i in kept))
    return reading_of(field, cells, positions, origin, [Doubt("case", text) for text in doubts[:1]])
