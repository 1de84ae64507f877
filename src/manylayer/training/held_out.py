"""The column by which held-out rows are split off: a group, or a time."""

import re

import numpy as np

from manylayer.errors import InputError
from manylayer.learning.statistical.folds import Split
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
    if is_time and column.field.kind is Kind.CATEGORY and not _sort_by_time(column.field.labels):
        raise InputError(
            f"Column {name!r} holds labels such as {column.field.labels[0]!r}, whose order in time "
            "is not known. Name a column of dates or numbers, or of periods such as 2024-Q1."
        )
    return Split(column.values, is_time)


def _sort_by_time(labels: tuple[str, ...]) -> bool:
    """Whether labels differ only in digits of fixed width, with the largest unit first."""
    shapes = {re.sub(r"\d", "0", label) for label in labels}
    widths = [len(digits) for digits in re.findall("0+", min(shapes))]
    return len(shapes) == 1 and widths[0] == max(widths)
