"""Turning a typed column's values back into cells, each kind in its natural type."""

from collections.abc import Collection

import numpy as np
import polars as pl

from manylayer.tables.cells.dates import dates_of
from manylayer.tables.cells.flags import is_numeric
from manylayer.tables.cells.numbers import EXACT, denoised, plain_numbers
from manylayer.tables.cells.times import duration_texts, durations_of, times_of
from manylayer.tables.column import Column, Floats, Kind, Mask, Resolution


def spell(column: Column) -> pl.Series:
    """A column's cells as its field writes them, in their natural type. Blanks are null."""
    field, values = column.field, np.asarray(column.values, dtype=np.float64)
    if field.kind is Kind.DATE:
        return dates_of(values, timed=field.resolution not in (None, Resolution.DAY))
    if field.is_temporal:
        return times_of(values) if field.kind is Kind.TIME else durations_of(values)
    if field.is_textual:
        return _pick(pl.Series(field.labels, dtype=pl.String), values)
    if field.kind is Kind.FLAG and not is_numeric(field):
        return _pick(pl.Series(field.spelling), values)
    values = denoised(values)
    cells = pl.Series(values, nan_to_null=True)
    are_integers = not ((values > np.floor(values)) | (np.abs(values) >= EXACT)).any()
    return cells.cast(pl.Int64) if are_integers and not field.decimals else cells


def as_text(cells: pl.Series) -> pl.Series:
    """Cells of any type as a file would hold them. Blanks are null."""
    if cells.dtype == pl.String:
        return cells
    if cells.dtype == pl.Boolean:
        return pl.Series(["False", "True"]).gather(cells.cast(pl.UInt32))
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Datetime:
        return cells.cast(pl.String).str.replace(r"\.0+($|[-+])", "${1}")
    if cells.dtype == pl.Time:
        return cells.dt.to_string("%H:%M:%S%.f")
    if cells.dtype == pl.Duration:
        return duration_texts(cells)
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        texts = [None if cell is None else str(cell) for cell in cells.to_list()]
        return pl.Series(texts, dtype=pl.String)
    return cells.cast(pl.String)


def with_commas(numbers: pl.Series) -> pl.Series:
    """Numbers as text in which commas mark the decimals."""
    return as_text(numbers).str.replace(".", ",", literal=True)


def merge(old: pl.Series, new: pl.Series, keep: Mask) -> pl.Series:
    """The old cells where `keep` is true and the new ones elsewhere, in a type that holds both."""
    if new.filter(~keep).is_null().all():
        new = old.clear(len(old))
    elif old.filter(keep).is_null().all():
        old = new.clear(len(new))
    elif old.dtype != new.dtype:
        old, new = alike(old, new)
    return old.zip_with(pl.Series(keep), new)


def alike(*columns: pl.Series) -> list[pl.Series]:
    """The columns in one type that holds them all. One that is blank throughout has no say."""
    dtype = common_type({cells.dtype for cells in columns if cells.count()} or {columns[0].dtype})
    return [cells if cells.dtype == dtype else _cast(cells, dtype) for cells in columns]


def common_type(dtypes: Collection[pl.DataType]) -> pl.DataType:
    """The narrowest type that holds cells of all these. Text holds any."""
    if len(dtypes) == 1:
        return next(iter(dtypes))
    if all(dtype.is_integer() or dtype == pl.Boolean for dtype in dtypes):
        return pl.Int64()
    if all(dtype.is_numeric() or dtype == pl.Boolean for dtype in dtypes):
        return pl.Float64()
    if all(dtype in (pl.Date, pl.Datetime) for dtype in dtypes):
        return max((dtype for dtype in dtypes if dtype == pl.Datetime), key=str)
    if all(dtype in (pl.Time, pl.Duration) for dtype in dtypes):
        return pl.Duration("us")
    return pl.String()


def _cast(cells: pl.Series, dtype: pl.DataType) -> pl.Series:
    if not cells.count():
        return pl.Series(dtype=dtype).clear(len(cells))
    if dtype == pl.Float64:
        return pl.Series(plain_numbers(cells), nan_to_null=True)
    return as_text(cells) if dtype == pl.String else cells.cast(dtype)


def _pick(choices: pl.Series, positions: Floats) -> pl.Series:
    return choices.gather(pl.Series(positions, nan_to_null=True).cast(pl.UInt32))
