"""Codes that look like numbers, but would lose something by being read as numbers."""

import numpy as np
import polars as pl

from manylayer.tables.cells.numbers import DIGITS, EXACT
from manylayer.tables.cells.texts import Cells
from manylayer.tables.cells.unreadable import RARITY
from manylayer.tables.column import Floats, Mask

_PADDED = r"^\s*0\d+\s*$"
_LONG = r"^\s*-?\d{16,}\s*$"
_LETTERED = r"^\s*\d+[eE]\d+\s*$"
_SCIENTIFIC = r"^\s*(?:[1-9][eE]\d\d?|[1-9]\d\d?[eE](?:[369]|1[258]))\s*$"
"""One digit before the exponent, or an engineer's multiple of three after it."""
_TENTH_SECTION = r"^\s*\d+\.10\s*$"


def may_be_codes(cells: pl.Series, values: Floats) -> bool:
    """A quick look that clears nearly every column of numbers."""
    if (np.abs(values) >= EXACT).any():
        return cells.dtype.is_integer() or cells.dtype == pl.String
    if cells.dtype != pl.String:
        return False
    if (values > np.floor(values)).any():
        return bool(cells.str.contains(_TENTH_SECTION).any() and _are_sections(cells))
    return bool(cells.str.contains(f"{_PADDED}|{_LETTERED}").any())


def are_codes(cells: Cells, numbers: Floats) -> bool:
    """Whether reading these texts as numbers would lose zeros or digits, or merge two of them."""
    texts = cells.texts
    if (numbers > np.floor(numbers)).any():
        return _are_sections(texts)
    if texts.str.contains(_PADDED).any() and not padding_slip(cells):
        return True
    is_long = texts.str.contains(_LONG).to_numpy() & (np.abs(numbers) >= EXACT)
    return _are_common(cells, is_long) or _are_lettered(cells, numbers)


def padding_slip(cells: Cells) -> str | None:
    """A text such as `07`, if those are rare and the integers have no one width, as codes would.

    Two digits are a width that plain integers often share, so there a lone one is a slip too.
    """
    padded = cells.texts.str.contains(_PADDED).to_numpy()
    count = cells.counts[padded].sum()
    if not count or cells.counts[~padded].sum() < RARITY * count:
        return None
    widths = cells.texts.str.extract(r"^-?(\d+)$").drop_nulls().str.len_chars().to_numpy()
    is_slip = widths.min() < widths.max() <= DIGITS or (count == 1 and widths.max() == 2)
    return str(cells.texts[int(padded.argmax())]) if is_slip else None


def _are_common(cells: Cells, odd: Mask) -> bool:
    """A rare cell among ordinary numbers is a slip."""
    return bool(RARITY * cells.counts[odd].sum() > cells.counts[~odd].sum())


def _are_lettered(cells: Cells, numbers: Floats) -> bool:
    """Whether texts such as `10E2` are not scientific notation as anyone writes it."""
    is_lettered = cells.texts.str.contains(_LETTERED).to_numpy()
    codes = cells.texts.filter(is_lettered).str.to_uppercase().n_unique()
    if codes < 2 or cells.texts.str.contains(r"\.\d+[eE]|[eE][-+]\d").any():
        return False
    is_odd = is_lettered & ~cells.texts.str.contains(_SCIENTIFIC).to_numpy()
    return codes > len(np.unique(numbers[is_lettered])) or _are_common(cells, is_odd)


def _are_sections(cells: pl.Series) -> bool:
    """Whether `1.10` comes after `1.9` and is not `1.1`, as in numbered sections and versions."""
    if cells.str.contains(r"\.0\d").any():
        return False
    pieces = cells.unique().str.extract_groups(r"^\s*(\d+)\.(\d+)\s*$").struct.unnest().drop_nulls()
    sections = {(major, int(minor[:DIGITS])) for major, minor in pieces.iter_rows()}
    in_sequence = all((major, minor - 1) in sections for major, minor in sections if minor >= 10)
    return in_sequence and any((major, 1) in sections for major, minor in sections if minor == 10)
