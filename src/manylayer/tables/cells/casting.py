"""Cells from one type to another: as text, or in a type that also holds some others."""

from collections.abc import Collection

import polars as pl

from manylayer.tables.cells.numbers import plain_numbers
from manylayer.tables.cells.times import duration_texts
from manylayer.tables.column import Mask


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
