"""A column as its distinct texts, so that each is parsed once however many rows hold it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from manylayer.tables.cells.casting import as_text
from manylayer.tables.column import Floats, Mask

BLANK_WORDS = ("na", "n/a", "#n/a", "<na>", "nan", "nat", "null", r"\n")
"""What other programs write for a blank, in lower case. Among labels they are labels."""
PLACEHOLDER = r"^[-–—−_.…?/*]+$"
FORMULA_LIKE = r"(?s)\s*(?:[=@\uff1d\uff20].*\w|[-+\uff0d\uff0b].*[(|!])"
"""What a spreadsheet would run, and not merely fail to: `=A1` or `-f(x)`, but not `-5 to 0`."""
_EMPTY = ("", r"\N")
"""Blank even among labels. The second is how MySQL and PostgreSQL write a null."""
_ERROR = (
    r"^(?:#[¡¿]?\p{Lu}[\p{Lu}/0_. ]+[!?]|#N/A(?: .*)?|#(?:N/[BD]|NV|\u041d/\u0414|GETTING_DATA)"
    r"|#{4,}|Err:\d{3})$"
)
"""What a spreadsheet shows for a failed formula, in any of its languages."""
NO_VALUE = (
    rf"(?i){PLACEHOLDER}|^[<>≤≥]|^\D*\bnot\b\D*$|^[(\[]?(?:no \D+|n[./]? ?[adk]\.?|tb[acd]|none|nil"
    r"|blank|empty|missing|never|pending|unknown|unavailable|undefined|unspecified)[)\]]?$"
)
"""What people write to say that there is no value, or only a bound on it."""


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
    """Which texts show a spreadsheet's failed formula. No kind of column can read those."""

    @classmethod
    def of(cls, cells: pl.Series) -> Self:
        trimmed = as_text(cells).str.strip_chars()
        texts = trimmed.unique().drop_nulls().sort()
        texts = texts.filter(~texts.is_in(_EMPTY))
        codes = trimmed.cast(pl.Enum(texts), strict=False).to_physical().cast(pl.Float64).to_numpy()
        positions = np.where(np.isnan(codes), len(texts), codes).astype(np.intp)
        counts = np.bincount(positions, minlength=len(texts) + 1)[:-1]
        erred = texts.str.contains(_ERROR).to_numpy()
        meant = erred | ~texts.str.to_lowercase().is_in(BLANK_WORDS).to_numpy()
        return cls(texts, positions, counts, meant, erred)

    def spread(self, values: Floats) -> Floats:
        """Turn one value for each distinct text into one for each row."""
        return np.append(values, np.nan)[self.positions]

    def unread(self, values: Floats) -> Mask:
        """Which texts mean something, yet were given no value."""
        return self.meant & np.isnan(values)


def unguarded(texts: pl.Series) -> pl.Series:
    """Texts without the apostrophe that keeps a spreadsheet from running them."""
    return texts.str.slice(1).zip_with(texts.str.contains(f"^'{FORMULA_LIKE}"), texts)


def is_stated(cells: pl.Series) -> Mask:
    """Which cells hold something, whether or not it can be read."""
    if cells.dtype != pl.String:
        return (cells.fill_nan(None) if cells.dtype.is_float() else cells).is_not_null().to_numpy()
    is_blank = cells.str.strip_chars().str.to_lowercase().is_in(["", *BLANK_WORDS])
    return ~is_blank.fill_null(True).to_numpy()


def is_error(cells: pl.Series) -> Mask:
    """Which cells show a failed formula."""
    return as_text(cells).str.strip_chars().str.contains(_ERROR).fill_null(False).to_numpy()


def is_garbled(cells: pl.Series) -> Mask:
    """Which of some unreadable cells were meant to have a value, unlike `pending`, `?` or `<5`."""
    texts = as_text(cells).str.strip_chars()
    is_mark = texts.str.contains(NO_VALUE).fill_null(True).to_numpy()
    return np.where(is_stated(texts) & ~is_mark, True, is_error(texts))
