"""A file's text in the types that it stands for, for an output that has types."""

from collections.abc import Sequence

import polars as pl

from manylayer.errors import InputError
from manylayer.tables.cells.units import is_word
from manylayer.tables.column import Skipped
from manylayer.tables.stored import Stored
from manylayer.tables.typed.inference import infer, widen
from manylayer.tables.typed.origin import Origin
from manylayer.tables.typed.reading import Reading
from manylayer.tables.typed.spelling import spell

_UNDER_A_MILLISECOND = r":\d\d\.\d{3}0*[1-9]"


def to_polars(columns: Sequence[Stored]) -> pl.DataFrame:
    """A Polars frame under the trimmed names, with a file's text given its types."""
    return pl.DataFrame({column.name: typed(column) for column in columns})


def typed(column: Stored) -> pl.Series:
    """A column's cells for a dataframe. A file's text gets a type if it can without loss."""
    if not column.untyped or (column.field and not column.field.is_temporal):
        return column.cells
    field, cells, origin = column.field, column.cells, Origin(notation=column.notation)
    try:
        reading = widen(field, cells, origin) if field else infer(column.name, cells, origin)
    except InputError:
        return column.cells.replace("", None)
    if isinstance(reading, Skipped) or _loses_something(reading, cells):
        texts = column.cells.replace("", None)
        numbers = texts.cast(pl.Float64, strict=False)
        # No model can use an infinite number, but a dataframe can hold it.
        is_float = numbers.count() == texts.count() and texts.str.contains("(?i)inf").any()
        return numbers if is_float else texts
    if [str(word).lower() for word in reading.column.field.spelling] == ["false", "true"]:
        return pl.Series(reading.column.values, nan_to_null=True).cast(pl.Boolean)
    cells = spell(reading.column)
    # The digits that `spell` takes for noise are, in a file, the user's own.
    return pl.Series(reading.column.values, nan_to_null=True) if cells.dtype.is_float() else cells


def _loses_something(reading: Reading, cells: pl.Series) -> bool:
    field = reading.column.field
    if field.is_temporal and cells.str.contains(_UNDER_A_MILLISECOND).any():
        return True
    return is_word(field.unit) or any(warning.topic != "counted" for warning in reading.warnings)
