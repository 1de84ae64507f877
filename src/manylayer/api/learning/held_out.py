"""The column by which held-out rows are split off: a group, or a time."""

import numpy as np

from manylayer.errors import InputError, warn
from manylayer.frontier.statistical.folds import Split
from manylayer.tables.column import Kind, Skipped
from manylayer.tables.table import Table


def read_split(table: Table, group: str | None = None, time: str | None = None) -> Split | None:
    """The split by whichever of the two columns is named. It may be an identifier or a date."""
    if group is not None and time is not None:
        raise InputError("Held-out rows are split by a group or by a time, not both. Choose one.")
    if group is None and time is None:
        return None
    name, is_time = table.find(time if group is None else group), group is None
    column = table.infer(name, keep=True)
    if isinstance(column, Skipped) or len(np.unique(column.values[column.known])) < 2:
        raise InputError(
            f"Column {name!r} cannot split the rows, as it has fewer than two values. Name another."
        )
    if is_time and column.field.kind is Kind.CATEGORY:
        warn(
            f"Column {name!r} holds neither dates nor numbers, so its times are taken in "
            "alphabetical order."
        )
    return Split(column.values, is_time)
