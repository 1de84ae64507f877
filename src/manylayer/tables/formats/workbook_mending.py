"""Turning a sheet's error cells and uncalculated formulas into text, before the library reads it.

The library blanks the errors that it knows and fails on the others. It reads a formula that no
spreadsheet has calculated as a blank, or as the 0 that its writer saved in place of a value.
"""

import polars as pl

from manylayer.tables.addresses import Area
from manylayer.tables.formats.workbook_sheet import UNCALCULATED
from manylayer.tables.formats.workbook_xml import PREFIX, attribute, blocks, found

_TYPE = attribute("t", "([A-Za-z]*)")
_OPENING = rf"<{PREFIX}c(?:\s[^<>]*)?>\s*"
_FORMULA = rf"<{PREFIX}f(?:\s[^<>]*)?(?:/>|>[^<]*</{PREFIX}f>)\s*"
_VALUE = rf"<{PREFIX}v(?:\s[^<>]*)?(?:/>|>([^<]*)</{PREFIX}v>)\s*"
_COMPUTED = rf"{_OPENING}{_FORMULA}(?:{_VALUE})?</{PREFIX}c>"
_ERROR = rf"<{PREFIX}c(?:\s[^<>]*)?{attribute('t', 'e')}(?:[^<>]*[^<>/])?>\s*"
_FAILED = rf"{_ERROR}(?:{_FORMULA})?(?:{_VALUE})?</{PREFIX}c>"


class Mender:
    """Goes through a sheet twice: to see what its formulas hold, and then to rewrite it.

    A stale workbook asks to be calculated on opening. There, a column whose formulas all come to 0
    or to an empty text has only stand-ins.
    """

    def __init__(self, *, is_stale: bool) -> None:
        self._is_stale, self._has_faults = is_stale, False
        self.has_formulas = False
        self._idle: set[str] = set()
        self._valued: set[str] = set()
        self.arrays: list[Area] = []
        """The blocks that uncalculated array formulas would fill."""

    @property
    def is_needed(self) -> bool:
        return self._has_faults or bool(self._idle - self._valued)

    def survey(self, text: pl.Series) -> None:
        """Take note of what a piece of the sheet holds."""
        cells = _formulas(text)
        self.has_formulas |= not cells.is_empty()
        self._has_faults |= cells["is_absent"].any() or text.str.contains(_ERROR).any()
        if self._is_stale:
            self._idle.update(cells.filter("is_idle")["column"].unique())
            self._valued.update(cells.filter(~pl.col("is_idle"))["column"].unique())

    def mended(self, piece: str) -> str:
        """A piece of the sheet, with text in place of its errors and uncalculated formulas."""
        is_stand_in = pl.col("is_idle") & pl.col("column").is_in(list(self._idle - self._valued))
        marked = _formulas(pl.Series([piece])).filter(pl.col("is_absent") | is_stand_in)["xml"]
        self.arrays += blocks(marked.filter(marked.str.contains(attribute("t", "array"))))
        piece = _replaced(piece, marked, UNCALCULATED)
        failed = found(pl.Series([piece]), _FAILED)
        shown = failed.str.extract(_VALUE).replace("", None).fill_null("#VALUE!")
        return _replaced(piece, failed, shown)


def _formulas(text: pl.Series) -> pl.DataFrame:
    """Each formula's cell and column, and whether its value is absent or could be a stand-in."""
    xml = pl.col("xml")
    opening, value = xml.str.extract("^([^>]*)"), xml.str.extract(_VALUE).str.strip_chars()
    kind = opening.str.extract(_TYPE).fill_null("n")
    of_text = pl.when(kind == "str").then(~xml.str.contains(_VALUE))
    is_absent = of_text.otherwise(value.fill_null("") == "")
    is_zero = (kind == "n") & (value.cast(pl.Float64, strict=False) == 0)
    cells = pl.LazyFrame({"xml": found(text, _COMPUTED)}).with_columns(
        column=opening.str.extract(attribute("r", "([A-Za-z]*)[0-9]*")).fill_null(""),
        is_absent=is_absent,
        is_idle=(is_zero | (value == "")).fill_null(True),
    )
    return cells.collect()


def _replaced(xml: str, cells: pl.Series, texts: pl.Series | str) -> str:
    """The XML in which these cells, listed in their order, hold these texts."""
    prefix = cells.str.extract(f"^<({PREFIX})c")
    opening = cells.str.extract("^([^>]*)").str.replace(_TYPE, "")
    news = opening + ' t="str"><' + prefix + "v>" + texts + "</" + prefix + "v></" + prefix + "c>"
    parts, done = [], 0
    for old, new in zip(cells, news, strict=True):
        start = xml.index(old, done)
        parts += [xml[done:start], new]
        done = start + len(old)
    return "".join([*parts, xml[done:]])
