"""Reading a workbook. A sheet becomes the text that a CSV of it would hold, at full precision."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from manylayer.errors import InputError
from manylayer.tables.addresses import Area, Site, address
from manylayer.tables.cells.amounts import parse_numbers
from manylayer.tables.cells.numbers import plain_numbers
from manylayer.tables.cells.times import duration_texts, durations_of
from manylayer.tables.column import MILLISECONDS_A_DAY, Field, Kind
from manylayer.tables.formats.footing import FileRows, data_rows
from manylayer.tables.formats.heading import SAMPLED_ROWS, Row, find_heading
from manylayer.tables.formats.merges import filled_down, names_lowered
from manylayer.tables.formats.workbook_areas import SheetGrid, find_table, table_called
from manylayer.tables.formats.workbook_checks import OLD_MARK
from manylayer.tables.formats.workbook_sheet import UNCALCULATED, Book, Sheet
from manylayer.tables.names import quoted
from manylayer.tables.stored import Stored, store
from manylayer.tables.table_file import PlainFile, TableFile, option, remembered


def read_workbook(content: bytes, file: TableFile) -> Iterator[list[Stored]]:
    """Read the chosen sheet, as a table in a single part."""
    book = _opened(content, str(file))
    sheet = book.sheet(name := _chosen(book, file))
    frame = pl.DataFrame({str(place): cells for place, cells in enumerate(_texts(sheet, file))})
    grid = SheetGrid(frame, sheet.margin)
    area, table = find_table(grid, [one for one in book.tables if one.sheet == name], file)
    if table and file.header_row is None:
        file = replace(file, header_row=area.top + 1 if table.has_header else 0)
    frame, (top, _, left, _) = grid.cells(area), area
    merges = [Area(t - top, b - top, x - left, r - left) for t, b, x, r in sheet.merges]
    head = _as_figures(frame.head(4 * SAMPLED_ROWS + (file.header_row or 0))).fill_null("").rows()
    first = [Row(line, cells) for line, cells in enumerate(names_lowered(head, merges), top + 1)]
    header, start = find_heading(first, file)
    if start and UNCALCULATED in (names := frame.row(start - 1)):
        cell = address(top + start - 1, left + names.index(UNCALCULATED))
        raise InputError(_uncalculated(file, cell, "header"))
    frame, lines = filled_down(frame, merges, start), top + np.arange(start, frame.height) + 1
    body = FileRows(_as_figures(frame[start:]), lines, np.full(len(lines), frame.width))
    for rows in data_rows([body], file, header):
        data = frame[rows.lines - 1 - top].get_columns()
        used = [place for place, cells in enumerate(data) if header[place].strip() or cells.count()]
        shown = (_without_idle_halves(data[place], sheet.no_day) for place in used)
        columns = store((header[place] for place in used), shown, untyped=True)
        for i, (place, column) in enumerate(zip(used, columns, strict=True)):
            site = Site(book, name, left + place, top + start - 1, rows.lines - 1)
            if site.column - sheet.margin in sheet.durations:
                column = _as_durations(column)
            if len(at := column.cells.eq_missing(UNCALCULATED).arg_true()):
                refusal = _uncalculated(file, site.address(at[0]), f"column {column.name!r}")
                column = replace(column, refusal=refusal)
            columns[i] = replace(column, site=site)
        yield columns


def _opened(content: bytes, file: str) -> Book:
    """Each format's library is imported only for a workbook of its own."""
    if content.startswith(OLD_MARK):
        from manylayer.tables.formats.workbook_xls import XlsBook

        return XlsBook(content, file)
    from manylayer.tables.formats.workbook_xlsx import XlsxBook

    return XlsxBook(content, file)


def _chosen(book: Book, file: TableFile) -> str:
    """The sheet asked for, else the only one that holds more than notes, else the model's own."""
    if not (names := book.names):
        raise InputError(f"{file} has no sheet of cells. Give a workbook that holds the table.")
    if file.sheet is not None:
        if name := _named(file.sheet, names):
            return name
        raise InputError(f"{file} has no sheet {file.sheet!r}. Its sheets are {quoted(names, 20)}.")
    if table := table_called(file.range or "", book.tables):
        return table.sheet
    if len(names) == 1 or isinstance(file, PlainFile):
        return names[0]
    if len(tables := _with_tables(book)) == 1:
        return tables[0]
    if (name := _named(remembered(file).sheet or 0, names)) in tables:
        return name
    if table := table_called(remembered(file).range or "", book.tables):
        return table.sheet
    raise InputError(
        f"{file} has tables on the sheets {quoted(tables, 20)}. "
        f"Choose one with {option(file, 'sheet')}."
    )


def sheets_of(content: bytes, file: TableFile) -> list[str]:
    return _with_tables(_opened(content, str(file)))


def _with_tables(book: Book) -> list[str]:
    """The sheets that hold more than notes, or failing that, anything."""
    if len(names := list(book.names)) <= 1:
        return names
    extents = {name: extent for name in names if (extent := book.extent(name))}
    return [name for name, extent in extents.items() if extent > 1] or list(extents) or names[:1]


def _named(sheet: str | int, names: list[str]) -> str:
    """The sheet of this name or number, or the empty text."""
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    known = numbered | {name.strip().casefold(): name for name in names}
    return (numbered if isinstance(sheet, int) else known).get(str(sheet).strip().casefold(), "")


def _texts(sheet: Sheet, file: TableFile) -> list[pl.Series]:
    """The columns, in which true numbers have the notation of those that were typed as text."""
    used = (texts for texts in sheet.columns if texts.count())
    if file.decimal == "." or not (file.decimal or any(map(_shows_commas, used))):
        return sheet.columns
    return [
        texts.zip_with(~are_numbers, texts.str.replace(".", ",", literal=True))
        for texts, are_numbers in zip(sheet.columns, sheet.are_numbers(), strict=True)
    ]


def _as_durations(column: Stored) -> Stored:
    """Durations were days while totals were sought. A sheet keeps them to the millisecond."""
    days = plain_numbers(column.cells.str.replace(",", ".", literal=True))
    texts = duration_texts(durations_of(np.rint(days * MILLISECONDS_A_DAY) / MILLISECONDS_A_DAY))
    cells = texts.zip_with(texts.is_not_null(), column.cells)
    return replace(column, cells=cells, field=Field(column.name, Kind.DURATION))


def _as_figures(frame: pl.DataFrame) -> pl.DataFrame:
    """For finding the header and the totals, an uncalculated formula counts as a figure."""
    return frame.select(pl.all().replace(UNCALCULATED, "0"))


def _uncalculated(file: TableFile, cell: str, where: str) -> str:
    return (
        f"{file} has no saved value for the formula in cell {cell} ({where}). "
        "Open it in a spreadsheet, recalculate, and save it."
    )


def _shows_commas(texts: pl.Series) -> bool:
    texts = texts.filter(texts.str.contains(r"\d,\d")).str.strip_chars()
    return bool((np.isnan(parse_numbers(texts)) & ~np.isnan(parse_numbers(texts, True))).any())


def _without_idle_halves(cells: pl.Series, no_day: str) -> pl.Series:
    """Every date comes with a time and every time with a date, which the sheet does not show."""
    moments = cells.filter(cells.str.contains(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"))
    if moments.is_empty():
        return cells
    if moments.str.starts_with(f"{no_day} ").all():
        return cells.str.strip_prefix(f"{no_day} ")
    return (
        cells.str.strip_suffix(" 00:00:00") if moments.str.ends_with(" 00:00:00").all() else cells
    )
