"""The sheets of an `.xls` workbook. The format itself keeps a sheet within the limits."""

import io
import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
import xlrd

from manylayer.tables.addresses import Area
from manylayer.tables.cells.casting import as_text
from manylayer.tables.cells.numbers import denoised
from manylayer.tables.formats.workbook_sheet import UNCALCULATED, Book, Sheet, damaged, no_day

_FORMULA, _END, _SHEET, _CALCULATION, _START = 0x06, 0x0A, 0x85, 0x1C1, 0x809
"""The numbers of the kinds of record that are read here."""
_ELAPSED = re.compile(r"\[(?:h+|m+|s+)\]", re.IGNORECASE)
"""What marks a format, such as `[h]:mm`, as one of durations."""


class XlsBook(Book):
    """An `.xls` workbook, read by xlrd."""

    def __init__(self, content: bytes, file: str) -> None:
        try:
            self._book = xlrd.open_workbook(
                file_contents=content,
                logfile=io.StringIO(),
                formatting_info=True,
                on_demand=True,
                ragged_rows=True,
                ignore_workbook_corruption=True,
            )
            self._sheets = {sheet.name: sheet for sheet in self._book.sheets()}
            self._uncalculated = _uncalculated(self._book)
        except MemoryError:
            raise
        except Exception as error:  # xlrd has no one error for what it cannot read
            raise damaged(file) from error
        super().__init__(list(self._sheets))
        self._no_day = no_day(is_1904=self._book.datemode == 1)
        self._elapsed = {
            place
            for place, style in enumerate(self._book.xf_list)
            if (form := self._book.format_map.get(style.format_key))
            and _ELAPSED.search(form.format_str or "")
        }

    def extent(self, name: str) -> int:
        sheet = self._sheets[name]
        places = [] if sheet.visibility else list(_filled(sheet))
        return min(len({row for row, _ in places}), len({column for _, column in places}))

    def sheet(self, name: str) -> Sheet:
        sheet, durations = self._sheets[name], set()
        texts: dict[int, dict[int, str]] = defaultdict(dict)
        numbers: dict[int, dict[int, float]] = defaultdict(dict)
        uncalculated = self._uncalculated.get(sheet.number, set())
        for row, column in _filled(sheet):
            cell = sheet.cell(row, column)
            if (row, column) in uncalculated:
                texts[column][row] = UNCALCULATED
            elif (text := self._text(cell)) is not None:
                texts[column][row] = text
            else:
                numbers[column][row] = cell.value
                durations |= {column} if cell.xf_index in self._elapsed else set()
        used = texts.keys() | numbers.keys()
        places = range(min(used, default=0), max(used, default=-1) + 1)
        blank, columns, are_numbers = pl.Series(dtype=pl.String).clear(sheet.nrows), [], []
        for place in places:
            figures = as_text(pl.Series(denoised(np.fromiter(numbers[place].values(), float))))
            cells = _put(blank, list(numbers[place]), figures)
            are_numbers.append(cells.is_not_null())
            columns.append(_put(cells, list(texts[place]), pl.Series(texts[place].values())))
        blocks = sheet.merged_cells
        merges = [Area(top, below - 1, left, past - 1) for top, below, left, past in blocks]
        timed = [column - places.start for column in sorted(durations)]
        return Sheet(columns, places.start, merges, timed, lambda: are_numbers, self._no_day)

    def _text(self, cell: Any) -> str | None:
        """The text of any cell but a number."""
        if cell.ctype == xlrd.XL_CELL_TEXT:
            return str(cell.value)
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return str(bool(cell.value))
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return str(xlrd.error_text_from_code.get(cell.value, "#VALUE!"))
        if cell.ctype == xlrd.XL_CELL_DATE and cell.xf_index not in self._elapsed:
            with suppress(OverflowError, ValueError):  # a number that no date can be
                moment = xlrd.xldate_as_datetime(cell.value, self._book.datemode)
                return str(moment.isoformat(" ", "milliseconds")).removesuffix(".000")
        return None


def _put(cells: pl.Series, rows: list[int], texts: pl.Series) -> pl.Series:
    return cells.clone().scatter(rows, texts) if rows else cells


def _filled(sheet: Any) -> Iterator[tuple[int, int]]:
    """The row and column of each cell that holds something."""
    for row in range(sheet.nrows):
        for column, kind in enumerate(sheet.row_types(row)):
            if kind not in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                yield row, column


def _uncalculated(book: Any) -> dict[int, set[tuple[int, int]]]:
    """The formulas of each sheet, by its number, if no spreadsheet has calculated the workbook.

    The format has no way to leave a value out, so a program saves 0 or an empty text for every
    formula. Excel notes that it has calculated, and LibreOffice signs as `Calc`.
    """
    if book.biff_version < 50 or book.user_name == "Calc":
        return {}
    starts, formulas = [], defaultdict(set)
    for code, data in _records(book.mem, book.base):
        if code == _CALCULATION:
            return {}
        if code == _SHEET and data[5] == 0:  # of cells, not a chart or macros
            starts.append(book.base + int.from_bytes(data[:4], "little"))
    for number, start in enumerate(starts):
        for code, data in _records(book.mem, start):
            if code == _FORMULA:
                row, column, _, value = struct.unpack_from("<HHH8s", data)
                if any(value) and (value[0], value[6:]) != (3, b"\xff\xff"):
                    return {}
                formulas[number].add((row, column))
    return formulas


def _records(stream: bytes, at: int) -> Iterator[tuple[int, bytes]]:
    """The number and data of each record of the workbook's head, or of one sheet."""
    depth = 0
    while at + 4 <= len(stream):
        code, length = struct.unpack_from("<HH", stream, at)
        yield code, stream[at + 4 : (at := at + 4 + length)]
        if not (depth := depth + (code == _START) - (code == _END)):
            return
