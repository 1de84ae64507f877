"""Telling a real cell of several lines from rows that two stray quotes have joined.

Both are valid CSV. But joined rows, once their quotes are ignored, are rows again: each line has
the table's width, and its figures stand under those of the others.
"""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from manylayer.tables.column import Mask
from manylayer.tables.formats.likeness import is_figure

_LINE_END = re.compile(r"\r\n?|\n")


def suspect_records(frame: pl.DataFrame, is_tall: Mask, separator: str) -> list[int]:
    """The records that may span lines, and have a cell with both line ends and separators."""
    if frame.width == 1 or not len(tall := np.flatnonzero(is_tall)):
        return []
    cells = pl.all().str
    holds = cells.contains(r"[\r\n]") & cells.contains(separator[0], literal=True)
    is_suspect = frame[tall].select(pl.any_horizontal(holds).fill_null(False)).to_series()
    return [int(row) for row in tall[is_suspect.to_numpy()]]


def joins_rows(fields: Sequence[str], separator: str, width: int) -> int:
    """How many lines a record takes, if they are really rows of a table so wide, and else 0."""
    rows: list[list[str]] = [[]]
    is_prose = len(separator) == 1
    for field in fields:
        first, *others = lines = _LINE_END.split(field)
        if not others:
            rows[-1].append(field)
            continue
        rows[-1] += first.split(separator[0])
        rows += [line.split(separator[0]) for line in others]
        is_prose &= all(line.count(separator) == line.count(f"{separator} ") for line in lines)
    full = [row for row in rows if len(row) == width]
    if is_prose or len(full) < 2 or 3 * len(full) <= 2 * sum(row != [""] for row in rows):
        return 0
    kinds = [
        {is_figure(text) for cell in column if (text := cell.strip())}
        for column in zip(*full, strict=True)
    ]
    figures, mixed = kinds.count({True}), kinds.count({True, False})
    are_many = len(full) > 2 and width > 2
    return len(rows) if figures > mixed or (are_many and (figures or not mixed)) else 0
