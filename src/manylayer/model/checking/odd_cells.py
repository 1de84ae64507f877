"""The cells of a workbook that lack their column's formula.

Such a cell may hold the right value today, and so is no fault, but it will not follow its inputs.
"""

from collections.abc import Container, Iterator
from typing import NamedTuple

from manylayer.tables.addresses import SheetFormula, Site, usual_formula
from manylayer.tables.table import Table


class OddCell(NamedTuple):
    """A constant that was typed over a formula, or a formula unlike its neighbours."""

    place: int
    """Its row of the table, from 0."""
    column: str
    site: Site
    own: SheetFormula | None
    usual: SheetFormula

    @property
    def address(self) -> str:
        return self.site.address(self.place)

    @property
    def formulas(self) -> tuple[str | None, str]:
        """The cell's own formula, and the usual one as it would be written here."""
        row = int(self.site.rows[self.place])
        return self.own.in_row(row) if self.own else None, self.usual.in_row(row)

    @property
    def note(self) -> str:
        """What is odd about it, as a sentence that lacks its subject."""
        own, usual = self.formulas
        if own is None:
            return f"is a constant typed over {usual}"
        return f"has {own}, where its neighbours have {usual}"


def odd_cells(part: Table, ignored: Container[str] = ()) -> list[OddCell]:
    """The cells that lack their column's formula, by row and then by column."""
    names = (name for name in part.names if name not in ignored)
    return sorted((cell for name in names for cell in _odd(part, name)), key=lambda c: c.place)


def _odd(part: Table, name: str) -> Iterator[OddCell]:
    site, cells = part.stored(name).site, part.stored(name).cells
    if not (site and (usual := usual_formula(formulas := site.formulas()))):
        return
    # A formula that reads the row above must start in some other way.
    inner = range(-min([0, *usual.offsets]), len(formulas) - max([0, *usual.offsets]))
    for place, is_blank in zip(part.places.tolist(), cells.is_null(), strict=True):
        own = formulas[place]
        if place in inner and (own.pattern != usual.pattern if own else not is_blank):
            yield OddCell(place, name, site, own, usual)
