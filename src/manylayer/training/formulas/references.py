"""What a formula's references mean to a table: cells of the same row, other rows, or constants."""

import re
from collections.abc import Container, Mapping
from typing import NamedTuple

from manylayer.tables.addresses import SHEET_ROWS, Area, Site, column_number
from manylayer.training.formulas.syntax import Untranslatable

_CORNER = r"\$?([A-Z]{1,3})(?:(\$?)([0-9]{1,7}))?"
_RANGE = re.compile(f"{_CORNER}(?::{_CORNER})?", re.IGNORECASE)
_ON_SHEET = re.compile(r"(?:'((?:[^']|'')+)'|([^'![\]]+))!(.+)")
_IN_TABLE = re.compile(r"([^[]+)\[(.*)\]")
_ITEM = re.compile(r"\[((?:'.|[^]'])*)\]")


class RowSpan(NamedTuple):
    """Some rows of some of the table's columns, counted from the formula's own row.

    An end that is `None` is the table's.
    """

    names: tuple[str, ...]
    first: int | None
    last: int | None


class Fixed(NamedTuple):
    """Cells outside the table, which are the same for every row."""

    sheet: str
    area: Area


class DefinedName(NamedTuple):
    """The formula that a defined name stands for."""

    text: str


class References:
    """Resolves references for the columns of one table."""

    def __init__(self, sites: Mapping[str, Site], unused: Container[str] = ()) -> None:
        """`unused` columns are the table's, but no rule may read them."""
        self._unused = unused
        self.site = next(iter(sites.values()))
        self._names = {site.column: name for name, site in sites.items()}
        self._first, self._last = int(self.site.rows[0]), int(self.site.rows[-1])

    def resolve(self, text: str, sheet: str, row: int | None) -> RowSpan | Fixed | DefinedName:
        """A reference that is written on a sheet, in a row of the table or else outside it."""
        if match := _ON_SHEET.fullmatch(text):
            sheet, text = (match[1] or match[2]).replace("''", "'"), match[3]
        if match := _IN_TABLE.fullmatch(text):
            return self._structured(match[1], match[2], row)
        if (match := _RANGE.fullmatch(text)) and (match[3] or match[4]):
            corners = match.groups()[:3], match.groups()[3:] if match[4] else match.groups()[:3]
            left, right = sorted(column_number(letters) - 1 for letters, _, _ in corners)
            (_, _, top), (_, _, bottom) = corners
            area = Area(int(top or 1) - 1, int(bottom or SHEET_ROWS) - 1, left, right)
            moves = [bool(number and not dollar) for _, dollar, number in corners]
            return self._placed(sheet, area, *(row if one else None for one in moves))
        if definition := self.site.book.definition(text, sheet):
            return DefinedName(definition)
        raise Untranslatable(text)

    def _structured(self, name: str, inside: str, row: int | None) -> RowSpan | Fixed:
        """A reference such as `Orders[[#This Row],[qty]]`, `Rates[rate]` or `Rates[]`."""
        items = [re.sub("'(.)", r"\1", item) for item in _ITEM.findall(inside) or [inside] if item]
        is_own_row, wanted = "#This Row" in items, {*items} - {"#This Row", "#Data"}
        for table in self.site.book.tables:
            if table.name == name and wanted <= {*table.columns}:
                top, bottom, left, _ = table.area
                places = [*map(table.columns.index, wanted or table.columns)] or [0]
                area = Area(top + table.has_header, bottom, left + min(places), left + max(places))
                if not is_own_row:
                    return self._placed(table.sheet, area, None, None)
                if row is not None:
                    return self._placed(table.sheet, area._replace(top=row, bottom=row), row, row)
        raise Untranslatable(f"{name}[{inside}]")

    def _placed(
        self, sheet: str, area: Area, top_from: int | None, bottom_from: int | None
    ) -> RowSpan | Fixed:
        """An end that moves with the formula is counted from the row that is given for it."""
        columns = range(area.left, area.right + 1)
        names = tuple(self._names[one] for one in columns if one in self._names)
        meets_rows = area.top <= self._last and area.bottom >= self._first
        is_fixed = top_from is None and bottom_from is None
        if is_fixed and not (sheet == self.site.sheet and names and meets_rows):
            return Fixed(sheet, area)
        if sheet != self.site.sheet or len(names) < len(columns):
            raise Untranslatable("cells outside the table that differ from row to row")
        if unused := [name for name in names if name in self._unused]:
            raise Untranslatable(f"the skipped column {unused[0]!r}")
        if (top_from is None and area.top > self._first) or (
            bottom_from is None and area.bottom < self._last
        ):
            raise Untranslatable(f"some fixed rows of the table, {area}")
        first = None if top_from is None else area.top - top_from
        return RowSpan(names, first, None if bottom_from is None else area.bottom - bottom_from)
