"""A column as its distinct texts, so that each is parsed once however many rows hold it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from manylayer.tables.column import Floats, Mask
from manylayer.tables.spelling import as_text

BLANK_WORDS = ("na", "n/a", "#n/a", "<na>", "nan", "nat", "null")
"""What other programs write for a blank, in lower case. Among labels they are labels."""
_ERROR = r"^#(?:DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|CALC!|WERT!|BEZUG!|VALEUR!|#{3,})$"


@dataclass(frozen=True, slots=True, eq=False)
class Cells:
    """Distinct trimmed texts in sorted order, and each row's position among them."""

    texts: pl.Series
    positions: NDArray[np.intp]
    """Shaped `(rows,)`. An empty cell is one past the last text."""
    counts: NDArray[np.intp]
    """How many rows hold each text."""
    meant: Mask
    """Which texts are not a word for a blank."""
    erred: Mask
    """Which are what a spreadsheet shows for a failed formula. Those are strays in any column."""

    @classmethod
    def of(cls, cells: pl.Series) -> Self:
        trimmed = as_text(cells).str.strip_chars()
        texts = trimmed.unique().drop_nulls().sort()
        if len(texts) and not texts[0]:
            texts = texts.slice(1)
        codes = trimmed.cast(pl.Enum(texts), strict=False).to_physical().cast(pl.Float64).to_numpy()
        positions = np.where(np.isnan(codes), len(texts), codes).astype(np.intp)
        counts = np.bincount(positions, minlength=len(texts) + 1)[:-1]
        meant = ~texts.str.to_lowercase().is_in(BLANK_WORDS).to_numpy()
        return cls(texts, positions, counts, meant, texts.str.contains(_ERROR).to_numpy())

    def spread(self, values: Floats) -> Floats:
        """From one value for each text to one for each row."""
        return np.append(values, np.nan)[self.positions]

    def unread(self, values: Floats) -> Mask:
        """Which texts mean something, yet were given no value."""
        return self.meant & np.isnan(values)


def is_stated(cells: pl.Series) -> Mask:
    """Which cells hold something, whether or not it can be read."""
    if cells.dtype != pl.String:
        return (cells.fill_nan(None) if cells.dtype.is_float() else cells).is_not_null().to_numpy()
    is_blank = cells.str.strip_chars().str.to_lowercase().is_in(["", *BLANK_WORDS])
    return ~is_blank.fill_null(True).to_numpy()


def is_garbled(cells: pl.Series) -> Mask:
    """Which of some unreadable cells were meant to have a value, unlike `pending`, `?` or `<5`."""
    texts = as_text(cells).str.strip_chars()
    return texts.str.contains(rf"{_ERROR}|^[^<>≤≥]*\d").fill_null(False).to_numpy()
