"""Keeping free text and identifiers that no rule reads out of whatever is saved.

Each such cell gives way to a stand-in, which tells only which other cells were the same. Learning
takes a stand-in for a blank. A resumed run gets the cells back if it reads the same rows again.
"""

from collections.abc import Collection

import polars as pl

from manylayer.tables.column import EMPTY, Kind, Skipped
from manylayer.training.streams.rows import STAND_IN, TextRows

FEW_LABELS = 24
"""A column with at most so many repeating labels holds classes, which name nobody."""

_NEARLY_ALL = 0.9
_LEAST_CELLS, _LONGEST_LABEL = 8, 10
"""Fewer cells than this may all differ and be classes even so, unless one has more letters."""
_SERIAL_NUMBER = r"^\d{6,}$"


def withheld(rows: TextRows, needed: Collection[str]) -> TextRows:
    """The rows with stand-ins in every column that is private and not needed."""
    private = (name for name in rows.cells if name not in needed and _is_private(rows, name))
    return TextRows(rows.numbers, rows.cells | {n: _stand_ins(rows.cells[n]) for n in private})


def _is_private(rows: TextRows, name: str) -> bool:
    if rows.has_stand_ins(name):
        return True
    cells = rows.cells[name].drop_nulls()
    is_telling = len(cells) >= _LEAST_CELLS or (cells.str.len_chars() > _LONGEST_LABEL).any()
    distinct = cells.n_unique()
    if distinct <= FEW_LABELS and not (is_telling and distinct >= _NEARLY_ALL * len(cells)):
        return False
    reading = rows.infer(name, is_target=False)
    if isinstance(reading, Skipped):
        return reading != EMPTY
    if reading.column.field.kind is Kind.NUMBER:
        return bool(cells.str.contains(_SERIAL_NUMBER).sum() >= _NEARLY_ALL * len(cells))
    return reading.column.field.kind is Kind.CATEGORY


def _stand_ins(cells: pl.Series) -> pl.Series:
    """Stand-ins numbered by first appearance: a digest could be guessed, and a rank gives order."""
    distinct = cells.drop_nulls().unique(maintain_order=True)
    numbers = cells.replace_strict(distinct, pl.int_range(len(distinct), eager=True))
    return STAND_IN + numbers.cast(pl.String)
