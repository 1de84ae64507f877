"""Turning a typed column's values back into cells, each kind in its natural type."""

import numpy as np
import polars as pl

from manylayer.tables.cells.dates import dates_of
from manylayer.tables.cells.flags import is_numeric
from manylayer.tables.cells.numbers import EXACT, denoised
from manylayer.tables.cells.times import durations_of, times_of
from manylayer.tables.column import Column, Floats, Kind, Resolution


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


def _pick(choices: pl.Series, positions: Floats) -> pl.Series:
    return choices.gather(pl.Series(positions, nan_to_null=True).cast(pl.UInt32))
