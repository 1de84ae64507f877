"""Cells that a spreadsheet shows and does not run.

A spreadsheet takes a cell that begins with `=`, `+`, `-` or `@` for a formula, quoted or not. An
apostrophe in front makes it text. A plain number is no formula, and is left a number.
"""

from dataclasses import replace

import polars as pl

from manylayer.tables.cells.casting import as_text
from manylayer.tables.cells.texts import FORMULA_LIKE
from manylayer.tables.stored import Stored

_FORMULA = r"^(?:[\t\r\n]|\s*[-=+@\uff0d\uff1d\uff0b\uff20])"  # full-width signs count too
_NUMBER = r"^ *[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)? *$"
_RUNS = f"^{FORMULA_LIKE}"


def inert(column: Stored) -> Stored:
    """The column, and its header, as text that runs nothing."""
    header = guarded(pl.Series([column.header])).item()
    return replace(column, header=header, cells=guarded(column.cells), original=None)


def guarded(cells: pl.Series) -> pl.Series:
    """The cells as text, with an apostrophe before each formula. Twice is the same as once."""
    texts = as_text(cells)
    return _marked(texts, texts.str.contains(_FORMULA) & ~texts.str.contains(_NUMBER))


def guarded_labels(cells: pl.Series) -> pl.Series:
    """A model's labels come from somebody else's table. Only those that would run are changed."""
    return _marked(cells, cells.str.contains(_RUNS)) if cells.dtype == pl.String else cells


def _marked(texts: pl.Series, where: pl.Series) -> pl.Series:
    return ("'" + texts).zip_with(where.fill_null(False), texts) if where.any() else texts
