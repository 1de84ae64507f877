"""The sheets of an `.xlsx` workbook, at full precision."""

import io
import logging
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import fastexcel
import polars as pl

from manylayer.tables.addresses import Area, SheetFormula
from manylayer.tables.cells.casting import as_text
from manylayer.tables.cells.dates import days_of
from manylayer.tables.cells.numbers import denoised
from manylayer.tables.formats.workbook_checks import inspect
from manylayer.tables.formats.workbook_formulas import read_formulas
from manylayer.tables.formats.workbook_sheet import UNCALCULATED, Book, Sheet, damaged, no_day
from manylayer.tables.formats.workbook_xml import pieces

# Without a handler, the library's guesses at types would be printed among our warnings.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


class XlsxBook(Book):
    """An `.xlsx` workbook, read by fastexcel once it has been inspected."""

    def __init__(self, content: bytes, file: str) -> None:
        self._file, self._found = file, inspect(content, file)
        super().__init__(list(self._found.sheets), self._found.tables)
        self._content, self._formulas = content, dict[str, dict[int, dict[int, SheetFormula]]]()
        with self._reading():
            self._book = fastexcel.read_excel(self._found.content)

    def extent(self, name: str) -> int:
        with self._reading():
            sheet = self._book.load_sheet(name, header_row=None, dtypes="string")
        return min(sheet.width, sheet.height) if sheet.visible == "visible" else 0

    def sheet(self, name: str) -> Sheet:
        """The library reads a sheet as one type at a time, and each reading tells something."""
        with self._reading():
            loaded = self._book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            columns = list(map(_exact, loaded.to_polars(), self._as(name, "float")))
            margin = loaded.selected_columns[0].absolute_index if columns else 0
            timed = [i for i, texts in enumerate(columns) if self._has_durations(name, i, texts)]
            lengths = dict(
                zip(timed, self._as(name, "duration")[:, timed] if timed else (), strict=True)
            )
        for place, cells in lengths.items():
            days = as_text(pl.Series(denoised(days_of(cells))))
            columns[place] = columns[place].zip_with(days.is_null(), days)
        merges, arrays = self._found.sheets[name]
        for block in arrays:
            _mark(columns, block, margin)

        def are_numbers() -> Iterator[pl.Series]:
            for place, truths in enumerate(self._as(name, "boolean")):  # text cannot be read so
                yield truths.is_not_null() | lengths.get(place, truths).is_not_null()

        return Sheet(
            columns, margin, merges, timed, are_numbers, no_day(is_1904=self._found.is_1904)
        )

    def definition(self, name: str, sheet: str) -> str | None:
        known = self._found.definitions
        return known.get((sheet, name.lower()), known.get(("", name.lower())))

    def formulas(self, sheet: str) -> dict[int, dict[int, SheetFormula]]:
        if sheet not in self._formulas and (entry := self._found.computed.get(sheet)):
            with zipfile.ZipFile(io.BytesIO(self._content)) as archive:
                self._formulas[sheet] = read_formulas(pieces(archive, entry))
        return self._formulas.get(sheet, {})

    def _as(self, name: str, kind: Literal["float", "boolean", "duration"]) -> pl.DataFrame:
        return self._book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()

    def _has_durations(self, name: str, place: int, texts: pl.Series) -> bool:
        """Whether a column holds durations, whose texts are moments as the calendar begins."""
        if not texts.count():
            return False
        if (early := texts.str.contains(r"^(?:1899|190\d)-\d\d-\d\d \d\d:").arg_true()).is_empty():
            return False
        cell = self._book.load_sheet(name, header_row=None, skip_rows=early[0], n_rows=1)
        return cell.selected_columns[place].dtype == "duration"

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (fastexcel.FastExcelError, pl.exceptions.PolarsError) as error:
            raise damaged(self._file) from error


def _exact(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """The library's text stops at nine decimals, and has booleans in lower case."""
    if not texts.count():
        return texts
    is_cut = (numbers != texts.cast(pl.Float64, strict=False)).fill_null(False)
    if is_cut.any():
        texts = texts.zip_with(~is_cut, as_text(pl.Series(denoised(numbers.to_numpy()))))
    is_truth = numbers.is_not_null() & texts.is_in(["true", "false"])
    return texts.zip_with(~is_truth, texts.str.to_titlecase()) if is_truth.any() else texts


def _mark(columns: list[pl.Series], block: Area, margin: int) -> None:
    """Mark the block that an uncalculated array formula would fill."""
    for place in range(max(0, block.left - margin), min(len(columns), block.right - margin + 1)):
        if rows := range(max(0, block.top), min(len(columns[place]), block.bottom + 1)):
            columns[place] = columns[place].clone().scatter(list(rows), UNCALCULATED)
