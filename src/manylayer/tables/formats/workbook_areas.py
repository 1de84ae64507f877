"""Which of a sheet's cells are the table, where it holds more than one.

Tables are told apart by Excel's own names for them, by empty columns between blocks of unlike
shape, and by a new header after a gap. One that dwarfs the others is read, and they are named.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import polars as pl

from manylayer.errors import InputError, quietly, warn
from manylayer.tables.addresses import Area, NamedTable
from manylayer.tables.column import Mask
from manylayer.tables.formats.heading import SAMPLED_ROWS, Row, find_heading
from manylayer.tables.formats.likeness import is_word
from manylayer.tables.formats.sections import second_headers
from manylayer.tables.names import quoted
from manylayer.tables.table_file import TableFile, option, remembered

DWARFED = 3
"""The table is the block that has so many times the cells of any other."""

_MOST_NAMED = 5


class Found(NamedTuple):
    """A block of cells that may be the table."""

    area: Area
    table: NamedTable | None = None

    def __str__(self) -> str:
        return f"{self.area} ({quoted([self.table.name])})" if self.table else str(self.area)


class SheetGrid:
    """A sheet's cells as text, in a frame that leaves out a `margin` of empty columns."""

    def __init__(self, frame: pl.DataFrame, margin: int) -> None:
        self._frame, self._margin = frame, margin
        self.whole = Area(0, frame.height - 1, margin, margin + frame.width - 1)
        self._filled: Mask = frame.select(pl.all().is_not_null()).to_numpy().astype(bool)

    def cells(self, area: Area) -> pl.DataFrame:
        return self._frame[self._index(area)]

    def filled(self, area: Area) -> Mask:
        return self._filled[self._index(area)]

    def count(self, area: Area) -> int:
        return int(np.count_nonzero(self.filled(area)))

    def names(self, area: Area) -> list[str]:
        """The texts in an area's first row."""
        return [(cell or "").strip() for row in self.cells(area).head(1).rows() for cell in row]

    def tight(self, area: Area) -> Area | None:
        """The smallest area around the cells that this one holds, if it holds any."""
        rows, columns = (np.flatnonzero(self.filled(area).any(axis)).tolist() for axis in (1, 0))
        top, left = area.top, max(area.left, self._margin)
        if not rows:
            return None
        return Area(top + rows[0], top + rows[-1], left + columns[0], left + columns[-1])

    def pass_over(self, area: Area) -> None:
        """Take an area for empty when looking for more."""
        self._filled[self._index(area)] = False

    def _index(self, area: Area) -> tuple[slice, slice]:
        left, past = (max(0, edge - self._margin) for edge in (area.left, area.right + 1))
        return slice(area.top, area.bottom + 1), slice(left, past)


def find_table(grid: SheetGrid, tables: Sequence[NamedTable], file: TableFile) -> Found:
    """The table that was asked for, else the model's own, else the one that dwarfs the others."""
    if file.range is not None:
        return _asked(grid, tables, file, file.range)
    named = [Found(_grown(grid, table, tables), table) for table in tables]
    earlier = remembered(file).range or ""
    if found := next((one for one in named if _is_called(one.table, earlier)), None):
        return found
    if area := _recalled(grid, Area.parse(earlier), file):
        return Found(area)
    sizes = {one: grid.count(one.area) for one in named}
    for one in named:
        grid.pass_over(one.area)
    for block in _side_by_side(grid):
        sizes |= {Found(area): grid.count(area) for area in _stacked(grid, block, file)}
    if len(ranked := sorted(filter(sizes.get, sizes), key=lambda one: -sizes[one])) < 2:
        return ranked[0] if ranked and named else Found(grid.whole)
    largest, *others = ranked
    if sizes[largest] < DWARFED * sizes[others[0]]:
        raise InputError(
            f"{file} has tables in {_listed(ranked)}. Choose one with {option(file, 'range')}."
        )
    warn(
        f"The table in {largest} of {file} is read, and what stands in {_listed(others)} is "
        f"passed over. If that is wrong, give {option(file, 'range')}."
    )
    return largest


def table_called(name: str, tables: Sequence[NamedTable]) -> NamedTable | None:
    return next((table for table in tables if _is_called(table, name)), None)


def _is_called(table: NamedTable | None, name: str) -> bool:
    return table is not None and table.name.casefold() == name.strip().casefold()


def _asked(grid: SheetGrid, tables: Sequence[NamedTable], file: TableFile, wanted: str) -> Found:
    if table := table_called(wanted, tables):
        return Found(_grown(grid, table, tables), table)
    if not (area := Area.parse(wanted)):
        names = f", or one of the tables {quoted([one.name for one in tables])}" if tables else ""
        raise InputError(f"{file} has no range {wanted!r}. Give one such as A1:F200{names}.")
    if not (tight := grid.tight(area)):
        raise InputError(f"{wanted} is empty in {file}. Give another {option(file, 'range')}.")
    return Found(tight)


def _recalled(grid: SheetGrid, area: Area | None, file: TableFile) -> Area | None:
    """The table whose header is where a model's was. It may have gained rows and columns."""
    if not (area and (known := grid.tight(area))):
        return None
    names = grid.names(known._replace(right=grid.whole.right))
    own, more = names[: known.right - known.left + 1], names[known.right - known.left + 1 :]
    if not all(map(is_word, own)):
        return None
    right = known.right + len(list(takewhile(lambda name: name and name not in own, more)))
    return next(_stacked(grid, Area(known.top, grid.whole.bottom, known.left, right), file))


def _grown(grid: SheetGrid, table: NamedTable, tables: Sequence[NamedTable]) -> Area:
    """A named table, with the rows and columns that were typed against its edges."""
    top, bottom, left, right = table.area
    others = [one.area for one in tables if one is not table]

    def is_free(row: int, column: int) -> bool:
        is_taken = any(other.holds(row, column) for other in others)
        return not is_taken and bool(grid.count(Area(row, row, column, column)))

    while is_free(top, right + 1):
        right += 1
    while left and is_free(top, left - 1):
        left -= 1
    if not table.has_totals:
        below = [o.top for o in others if o.top > bottom and o.left <= right and left <= o.right]
        rest = Area(bottom + 1, min(below, default=grid.whole.bottom + 1) - 1, left, right)
        bottom += int(np.append(grid.filled(rest).any(axis=1), False).argmin())
    return Area(top, bottom, left, right)


def _side_by_side(grid: SheetGrid) -> list[Area]:
    """The blocks between empty columns. Those that share the largest one's rows are part of it."""
    is_used = np.pad(grid.filled(grid.whole).any(axis=0), 1)
    edges = (np.flatnonzero(np.diff(is_used)) + grid.whole.left).reshape(-1, 2).tolist()
    runs = (grid.tight(grid.whole._replace(left=left, right=past - 1)) for left, past in edges)
    if len(blocks := [block for block in runs if block]) < 2:
        return blocks
    main = max(blocks, key=grid.count)
    at, names = blocks.index(main), {*grid.names(main)} - {""}

    def belongs(block: Area) -> bool:
        is_short = 2 * (block.bottom - block.top) < main.bottom - main.top
        is_repeat = not names.isdisjoint(grid.names(block))
        return block.left == block.right or not (is_short or is_repeat)

    first = at - len(list(takewhile(belongs, blocks[:at][::-1])))
    past = at + 1 + len(list(takewhile(belongs, blocks[at + 1 :])))
    tops, bottoms, lefts, rights = zip(*blocks[first:past], strict=True)
    joined = Area(min(tops), max(bottoms), min(lefts), max(rights))
    return [*blocks[:first], joined, *blocks[past:]]


def _stacked(grid: SheetGrid, area: Area, file: TableFile) -> Iterator[Area]:
    """The tables in an area, each of which starts with a header of other names after a gap."""
    rows, tops = np.flatnonzero(grid.filled(area).any(axis=1)), [area.top]
    if (np.diff(rows) > 1).any():
        frame, lines = grid.cells(area)[rows], area.top + rows + 1
        head = frame.head(4 * SAMPLED_ROWS).fill_null("").rows()
        with quietly(), suppress(InputError):  # reading the table will say what is wrong
            header, start = find_heading(list(map(Row, lines.tolist(), head)), file)
            own = {name.strip() for name in header} - {""}
            for gap, _, names in second_headers(frame[start:], lines[start:]):
                tops += [int(lines[start + gap]) - 1] if {*names} - {""} != own else []
    for top, below in zip(tops, [*tops[1:], area.bottom + 1], strict=True):
        yield grid.tight(area._replace(top=top, bottom=below - 1)) or area


def _listed(found: Sequence[Found]) -> str:
    *names, last = map(str, found[:_MOST_NAMED])
    if more := found[_MOST_NAMED:]:
        names, last = [*names, last], f"{len(more):,} more"
    return f"{', '.join(names)} and {last}" if names else last
