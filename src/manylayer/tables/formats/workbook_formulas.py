"""The text of a sheet's formulas. They are read, and never run."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import polars as pl

from manylayer.tables.addresses import SheetFormula, column_number, moved
from manylayer.tables.formats.workbook_xml import PREFIX, attribute, found

_CELL = rf"<{PREFIX}c\s[^<>]*[^<>/]>\s*<{PREFIX}f(?:\s[^<>]*)?(?:/>|>[^<]*)"
_PART = re.compile(
    r"""("[^"]*"|'[^']*'|\[[^][]*\])|\s+|(?<![\w.])\$?([A-Z]{1,3})(\$?)([0-9]{1,7})(?![\w.(!])"""
)
"""What is quoted, white space, or a reference to a cell."""


def read_formulas(pieces: Iterable[str]) -> dict[int, dict[int, SheetFormula]]:
    """The formulas in a sheet's XML, by column and then by row.

    Of a block that shares one formula, only the first cell holds its text.
    """
    formulas = defaultdict[int, dict[int, SheetFormula]](dict)
    shared = defaultdict[str | None, dict[int, SheetFormula]](dict)
    for row, column, key, text in _cells(pieces):
        if text:
            formulas[column][row] = _formula(text, row)
            shared[key] = {column: formulas[column][row]}
        elif key and (copies := shared[key]):
            if column not in copies:
                origin, first = next(iter(copies.items()))
                copies[column] = _formula(moved(first.text, columns=column - origin), first.row)
            formulas[column][row] = copies[column]
    return dict(formulas)


def _cells(pieces: Iterable[str]) -> Iterator[tuple[int, int, str | None, str]]:
    """Each formula's row and column, the key by which it is shared, and its text."""
    xml = pl.col("xml")
    for piece in pieces:
        cells = pl.DataFrame({"xml": found(pl.Series([piece]), _CELL)}).select(
            row=xml.str.extract(attribute("r", "[A-Za-z]{1,3}([0-9]{1,7})")).cast(pl.Int64),
            letters=xml.str.extract(attribute("r", "([A-Za-z]{1,3})[0-9]{1,7}")),
            key=xml.str.extract(attribute("si", "([0-9]+)")),
            text=xml.str.extract("^[^>]*>[^>]*>((?s).*)"),
        )
        for row, letters, key, text in cells.drop_nulls("row").iter_rows():
            yield row - 1, column_number(letters) - 1, key, _decoded(text)


def _decoded(text: str) -> str:
    return html.unescape(text.encode("latin-1").decode(errors="replace"))


def _formula(text: str, row: int) -> SheetFormula:
    def relative(part: re.Match[str]) -> str:
        quoted, letters, dollar, number = part.groups()
        if not letters:
            return quoted or ""
        return f"{letters}${number}" if dollar else f"{letters}<{int(number) - 1 - row}>"

    return SheetFormula(text, row, _PART.sub(relative, text))
