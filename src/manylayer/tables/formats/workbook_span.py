"""How many cells a sheet spans. The library makes room for all between its first and its last."""

from collections.abc import Iterable, Iterator
from string import ascii_uppercase, digits

import polars as pl

from manylayer.tables.addresses import column_letters, column_number
from manylayer.tables.formats.workbook_xml import PREFIX, attribute, found

_LETTERS, _DIGITS = "[A-Za-z]*", "[0-9]+"
_ENDS = 2000
"""The characters at the end of a piece in which its last place is sought."""


def spans(pieces: Iterable[str]) -> Iterator[tuple[int, int]]:
    """The rows and columns from A1 to the farthest cell so far, after each piece of a sheet's XML.

    Only the places beyond the farthest that is known are picked out, and those are few.
    """
    rows, columns, counted, unplaced = 0, 1, 0, 0
    for piece in pieces:
        text = pl.Series([piece])
        rows, columns = _farthest(pl.Series([piece[-_ENDS:]]), rows, columns)
        rows, columns = _farthest(text, rows, columns)
        # A row or a cell need not state its place. It then follows the one before.
        counted += text.str.count_matches(rf"<{PREFIX}row[\s>/]").item()
        if text.str.contains(rf"<{PREFIX}c(?:\s+(?:[^r\s<>]|r[^\s=])[^\s<>]*)*\s*/?>").item():
            lines = text.str.replace_all(rf"<{PREFIX}row[\s>/]", "\0").str.split("\0")[0]
            widths = lines.str.count_matches(rf"<{PREFIX}c[\s>/]").to_list()
            widths[0] += unplaced
            columns, unplaced = max(columns, *widths), widths[-1]
        yield max(rows, counted, 1), columns


def _farthest(text: pl.Series, rows: int, columns: int) -> tuple[int, int]:
    """The last row and column that hold something, if those are beyond the given ones."""
    right = f"(?i-u:{_after(column_letters(columns), ascii_uppercase)}){_DIGITS}"
    below = f"{_LETTERS}0*(?:{_after(str(rows), digits)})"
    places = found(text, attribute("r", f"(?:{right}|{below})") + "[^<>/]*>")
    numbers = places.str.extract(f"({_DIGITS})").str.strip_chars_start("0").str.head(15)
    letters = places.str.extract(f"""["']({_LETTERS})""").unique()
    last = numbers.cast(pl.Int64, strict=False).fill_null(0).to_numpy().max(initial=rows)
    return int(last), max([columns, *map(column_number, letters)])


def _after(word: str, alphabet: str) -> str:
    """The pattern of the words that come after this one in counting."""
    any_, last = f"[{alphabet[0]}-{alphabet[-1]}]", alphabet[-1]
    as_long = [
        f"{word[:i]}[{chr(ord(sign) + 1)}-{last}]{any_}{{{len(word) - i - 1}}}"
        for i, sign in enumerate(word)
        if sign != last
    ]
    return "|".join([f"{any_}{{{len(word) + 1},}}", *as_long])
