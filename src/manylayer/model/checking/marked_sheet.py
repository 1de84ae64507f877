"""A check's result as a workbook: the list of wrong cells, then the table with them marked."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from manylayer.errors import warn
from manylayer.files import StrPath, replacing
from manylayer.model.checking.audit import Audit, FaultBatch
from manylayer.model.checking.faults import Cause
from manylayer.tables.cells.casting import as_text
from manylayer.tables.stored import Stored
from manylayer.tables.table import Table
from manylayer.tables.writing.workbook import Cell, Worksheet, sheet_columns, write_workbook

WRONG, ODD, ACCEPTED = "#FFC7CE", "#FFEB9C", "#D9D9D9"
"""Red, yellow and grey."""

MOST_MARKS = 20_000
"""A spreadsheet is slow to open more notes than this."""

_TROUBLES = {
    Cause.GARBLED: "Cannot be read.",
    Cause.MISSING: "Is blank, as no cell of this column was when it was learned.",
    Cause.REPEATED: "Repeats the key of an earlier row.",
}


def write_marked(audit: Audit, batches: Iterable[FaultBatch], path: StrPath) -> None:
    """Write the marked workbook. A table too long to hold whole shows only its marked rows."""
    marks = _Marks(audit)
    with replacing(path) as draft:
        write_workbook(map(marks.add, batches), draft, str(path), marks.sheets())


class _Marks:
    def __init__(self, audit: Audit) -> None:
        self._audit, self._first, self._faulty = audit, list[Table](), list[Table]()
        self._colours: dict[tuple[int, str], str] = {}
        self._notes = defaultdict[tuple[int, str], list[str]](list)

    def add(self, batch: FaultBatch) -> list[Stored]:
        """Take note of some faults, and give their lines for the list."""
        self._first = self._first or [batch.part]
        faults = batch.faults[: MOST_MARKS - len(self._colours)]
        texts = (as_text(batch.lines.stored(n).cells) for n in ("expected", "rule", "suspect"))
        for fault, is_accepted, expected, rule, suspect in zip(
            faults, batch.accepted, *texts, strict=False
        ):
            cell = int(batch.part.places[fault.row - 1]), fault.column
            notes = [
                _TROUBLES.get(fault.cause),
                expected and f"Expected {expected}",
                f"Rule: {rule}",
                suspect and f"Suspect: {suspect}",
            ]
            self._colours[cell] = ACCEPTED if is_accepted else WRONG
            self._notes[cell] += filter(None, notes)
        if faults:
            self._faulty.append(batch.part.take(np.unique([fault.row - 1 for fault in faults])))
        return [replace(batch.lines.stored(name), untyped=False) for name in batch.lines.names]

    def sheets(self) -> Iterator[Worksheet]:
        """The marked table, once all the faults have been added. With no mark there is none."""
        for odd in self._audit.odd[: MOST_MARKS - len(self._colours)]:
            self._colours.setdefault((odd.place, odd.column), ODD)
            self._notes[odd.place, odd.column].append(f"This cell {odd.note}")
        if not self._colours:
            return
        if self._audit.wrong.total() + len(self._audit.odd) > MOST_MARKS:
            warn(f"Only the first {MOST_MARKS:,} cells are marked. The list has every wrong one.")
        is_whole = self._first[0].rows == self._audit.rows
        table = self._first[0] if is_whole else Table.join(self._faulty)
        columns = list(map(table.stored, table.names))
        if not is_whole:
            columns.insert(0, Stored("", "row", pl.Series(table.places + 1)))
        site = columns[0].site
        header, rows = (site.header, site.rows) if site else (0, np.arange(table.rows) + 1)
        if (cells := sheet_columns(columns, rows[-1] + 1)) is None:
            warn("The table does not fit on a sheet, so only the list of wrong cells is written.")
            return
        lines = self._marked(table.places.tolist(), [column.name for column in columns], cells)
        by_row = zip(
            [header, *rows.tolist()], chain([[c.header for c in columns]], lines), strict=True
        )
        places = [column.site.column if column.site else k for k, column in enumerate(columns)]
        yield Worksheet("marked", _placed(by_row, places), header)

    def _marked(
        self, places: list[int], names: list[str], columns: list[pl.Series]
    ) -> Iterator[Sequence[object]]:
        for place, values in zip(places, zip(*columns, strict=True), strict=True):
            yield [
                Cell(value, colour=self._colours[at], note="\n".join(self._notes[at]))
                if (at := (place, name)) in self._colours
                else value
                for name, value in zip(names, values, strict=True)
            ]


def _placed(
    rows: Iterable[tuple[int, Sequence[object]]], places: list[int]
) -> Iterator[Sequence[object]]:
    """Rows and columns where they stood in their own sheet, so that addresses stay true."""
    done = 0
    for row, cells in rows:
        if row >= 0:
            yield from [()] * (row - done)
            yield [*map(dict(zip(places, cells, strict=True)).get, range(places[-1] + 1))]
            done = row + 1
