"""Deciding from its cells what kind of column this is.

A column is the first of these that its cells allow: a flag, a number, a date, a category. A few
cells that do not fit are strays, to be reported; they do not make categories of the rest.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from manylayer.errors import InputError
from manylayer.tables.cells import Cells
from manylayer.tables.column import Column, Field, Floats, Kind, Skipped
from manylayer.tables.dates import parse_dates
from manylayer.tables.flags import is_numeric, parse_flags, spelling_of
from manylayer.tables.numbers import DIGITS, are_codes, parse_numbers, precision
from manylayer.tables.origin import WHOLE, Origin
from manylayer.tables.reading import Reading, all_numbers, finite_column, read_as, reading_of
from manylayer.tables.spelling import spell
from manylayer.tables.stored import Stored

EMPTY = Skipped("empty column")
_IDENTIFIER = Skipped("identifier or free text")
_UNSUPPORTED = Skipped("unsupported type")
_FLOAT32_DIGITS = 7


def infer(
    name: str, series: pl.Series, origin: Origin = WHOLE, *, keep: bool = False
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
    if (values := all_numbers(series)) is None:
        return _from_text(name, Cells.of(series), origin, keep)
    if np.isnan(values).all():
        return EMPTY
    field = _numeric_field(name, values, _digits(series))
    if field.kind is Kind.NUMBER and are_codes(series, values):
        return _category(name, Cells.of(series), keep)
    return Reading(finite_column(field, values, origin))


def widen(field: Field, series: pl.Series, origin: Origin = WHOLE) -> Reading | Skipped:
    """Read a column of a known kind, making room in its field for what these cells add."""
    column, doubts = read_as(field, series, origin)
    values = column.values[column.known]
    if not len(values):
        if doubts:
            raise InputError(f"No cell of {field.name!r} suits a {field.kind} column. Check it.")
        return EMPTY
    if field.kind is Kind.CATEGORY:
        labels = sorted(column.field.labels)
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
        own = infer(field.name, series)
        spelling = () if isinstance(own, Skipped) else own.column.field.spelling
        field = replace(field, spelling=spelling or (0, 1))
    return Reading(Column(field, column.values), doubts)


def typed(column: Stored) -> pl.Series:
    """A column's cells for a dataframe. A file's text gets a type if it can without loss."""
    if not column.untyped:
        return column.cells
    try:
        reading = infer(column.name, column.cells)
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
    if not cells.meant.any():
        return EMPTY
    commonest_first = np.argsort(-cells.counts, kind="stable")
    words = cells.texts.gather(commonest_first[cells.meant[commonest_first]])
    if spelling := spelling_of(words.to_list()):
        return reading_of(
            Field(name, Kind.FLAG, spelling=spelling), cells, parse_flags(cells.texts), origin
        )
    numbers = parse_numbers(cells.texts)
    if _fits(cells, numbers) and not are_codes(cells.texts, numbers):
        return reading_of(_numeric_field(name, numbers), cells, numbers, origin)
    if _fits(cells, days := parse_dates(cells.texts)):
        return reading_of(Field(name, Kind.DATE), cells, days, origin)
    return _category(name, cells, keep)


def _fits(cells: Cells, parsed: Floats) -> bool:
    """Whether the texts that could not be parsed are strays, rather than labels among labels.

    They are if they are rare, or if the parsed texts are too varied to be labels themselves.
    """
    good, bad = cells.counts[np.isfinite(parsed)], cells.counts[cells.unread(parsed)]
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


def _category(name: str, cells: Cells, keep: bool) -> Reading | Skipped:
    labels = len(cells.texts)
    # In a handful of rows, even true labels may all differ.
    if not keep and labels >= 8 and labels >= 0.9 * cells.counts.sum():
        return _IDENTIFIER
    field = Field(name, Kind.CATEGORY, labels=tuple(cells.texts))
    return Reading(Column(field, cells.spread(np.arange(labels, dtype=np.float64))))
