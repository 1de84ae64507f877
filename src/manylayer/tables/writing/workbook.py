"""Writing a workbook, in which text is always text and never a formula or a link."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from functools import cache
from itertools import chain, islice, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import polars as pl

from manylayer.errors import InputError
from manylayer.tables.addresses import SHEET_COLUMNS, SHEET_ROWS
from manylayer.tables.cells.casting import as_text
from manylayer.tables.cells.numbers import plain_numbers
from manylayer.tables.stored import Stored
from manylayer.tables.writing.natural import typed
from manylayer.words import clipped, printable

_CELL_LETTERS, _NOTE_LETTERS = 32_767, 1000
_SHEET_DIGITS = 15
_SHEET_YEARS = 1901, 9999
_SHEET_NANOSECONDS = 1_000_000
"""The finest time that a sheet keeps."""
_FORMATS: dict[type, str] = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
_GLANCED_ROWS, _NARROWEST, _WIDEST = 200, 9, 50


class Cell(NamedTuple):
    """A cell that has more than a value. The value of a formula is the one that is saved."""

    value: object
    formula: str = ""
    form: str = ""
    """Its number format, if not the usual one for its value."""
    colour: str = ""
    note: str = ""


class Worksheet(NamedTuple):
    """A sheet to write. Each of its cells is a plain value or a `Cell`."""

    name: str | None
    rows: Iterable[Sequence[object]]
    header: int = 0
    """Which of the rows holds the names."""


class _EmptyText(str):
    """XlsxWriter takes a saved value that equals the empty text for none at all."""

    __slots__ = ()
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return self is other


def write_workbook(
    parts: Iterable[Sequence[Stored]], path: Path, name: str, more: Iterable[Worksheet] = ()
) -> None:
    """A table as the first sheet. Any `more` are asked for once that has been gone through."""
    with TemporaryDirectory(prefix=".draft-", dir=path.parent) as folder:
        write_sheets(chain([Worksheet(None, _sheet_rows(parts, name, Path(folder)))], more), path)


def write_sheets(sheets: Iterable[Worksheet], path: Path) -> None:
    import xlsxwriter

    with TemporaryDirectory(prefix=".draft-", dir=path.parent) as folder:
        book = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": folder})
        try:
            for sheet in sheets:
                _write_sheet(book, sheet)
        finally:
            try:
                book.close()
            except xlsxwriter.exceptions.FileCreateError as error:
                raise error.args[0] from None


def _write_sheet(book: Any, content: Worksheet) -> None:
    @cache
    def style(form: str, colour: str, heading: str) -> Any:
        own = {"num_format": form, "bg_color": colour, "bold": bool(heading), "align": heading}
        return book.add_format({k: v for k, v in own.items() if v}) if any(own.values()) else None

    sheet, rest = book.add_worksheet(content.name), iter(content.rows)
    first = list(islice(rest, content.header + _GLANCED_ROWS))
    sides = []
    for place, column in enumerate(zip_longest(*first, fillvalue="")):
        values = [cell.value if isinstance(cell, Cell) else cell for cell in column]
        sides.append("left" if isinstance(values[-1], str | None) else "right")
        sheet.set_column(place, place, min(max(_NARROWEST, *map(_width, values)), _WIDEST))
    sheet.freeze_panes(content.header + 1 if 0 <= content.header < 10 else 0, 0)
    for row, cells in enumerate(chain(first, rest)):
        for place, cell in enumerate(cells):
            value, formula, form, colour, note = cell if isinstance(cell, Cell) else Cell(cell)
            heading = sides[place] if row == content.header else ""
            look = style(form or _FORMATS.get(type(value), ""), colour, heading)
            if formula:
                sheet.write_formula(row, place, formula, look, _saved(value))
            elif isinstance(value, str):
                sheet.write_string(row, place, value, look)
            elif value is not None or look:
                sheet.write(row, place, _saved(value) if value is not None else None, look)
            if note:
                lines = [printable(line) for line in clipped(note, _NOTE_LETTERS).split("\n")]
                height = 20 + 18 * sum(1 + len(line) // 45 for line in lines)
                sheet.write_comment(row, place, "\n".join(lines), {"width": 320, "height": height})


def _saved(value: object) -> object:
    """A value as a sheet saves it, in which a date is its days since the end of 1899."""
    match value:
        case datetime():
            return (value - datetime(1899, 12, 30)) / timedelta(1)
        case date():
            return (value - date(1899, 12, 30)).days
        case time():
            return (datetime.combine(date.min, value) - datetime.min) / timedelta(1)
        case timedelta():
            return value / timedelta(1)
        case str() if not value.isprintable():  # XML has no way to hold some of them
            return "".join(c if c >= " " or c in "\t\n" else f"_x{ord(c):04X}_" for c in value)
    return _EmptyText() if value is None else value


def _width(value: object) -> int:
    return 2 + len(f"{value:.10g}" if isinstance(value, float) else str(value))


def sheet_columns(part: Sequence[Stored], rows: int) -> list[pl.Series] | None:
    """The cells as a sheet of so many rows would hold them, or `None` if it cannot."""
    if rows > SHEET_ROWS or len(part) > SHEET_COLUMNS:
        return None
    columns, headers = list(map(_held, part)), pl.Series([column.header for column in part])
    texts = (cells for cells in [headers, *columns] if cells.dtype == pl.String)
    return None if any((c.str.len_chars() > _CELL_LETTERS).any() for c in texts) else columns


def too_large(name: str, cure: str) -> InputError:
    return InputError(
        f"Cannot write {name}: a sheet holds {SHEET_ROWS:,} rows, {SHEET_COLUMNS:,} "
        f"columns and {_CELL_LETTERS:,} characters in a cell. {cure}"
    )


def _sheet_rows(
    parts: Iterable[Sequence[Stored]], name: str, folder: Path
) -> Iterator[Sequence[object]]:
    """The header and the rows. A sheet is slow to write, so all wait on disk until they fit."""
    rows, headers, waiting = 1, [], list[Path]()
    for part in parts:
        headers, rows = [column.header for column in part], rows + len(part[0].cells)
        if (columns := sheet_columns(part, rows)) is None:
            raise too_large(name, "Write .csv or .parquet.")
        frame = pl.DataFrame({str(i): cells for i, cells in enumerate(columns)})
        waiting.append(folder / f"{len(waiting)}.arrow")
        waiting[-1].write_bytes(frame.write_ipc(None, compression="lz4").getbuffer())
    frames = (pl.read_ipc(file.read_bytes()) for file in waiting)
    return chain([headers], chain.from_iterable(frame.iter_rows() for frame in frames))


def _held(column: Stored) -> pl.Series:
    """The cells in a type that a sheet holds without loss, which at worst is text."""
    cells = typed(column)
    dtype = cells.dtype
    if dtype.is_float():
        numbers = pl.Series(plain_numbers(cells), nan_to_null=True)
        return numbers if numbers.is_finite().all() else as_text(cells)
    if dtype.is_numeric():
        digits = as_text(cells).str.replace(r"(\.\d*?)0*$", "${1}").str.count_matches(r"\d")
        fits = not (digits > _SHEET_DIGITS).any()
        return pl.Series(plain_numbers(cells), nan_to_null=True) if fits else as_text(cells)
    if isinstance(dtype, pl.Datetime) and (
        dtype.time_zone or (cells.dt.nanosecond() % _SHEET_NANOSECONDS != 0).any()
    ):
        return as_text(cells)
    if dtype in (pl.Time, pl.Duration):  # a sheet shows a negative one as `####`
        fits = not as_text(cells).str.contains(r"^-|\.\d{3}0*[1-9]").any()
        return cells if fits else as_text(cells)
    if dtype in (pl.Date, pl.Datetime):
        return cells if cells.dt.year().is_between(*_SHEET_YEARS).all() else as_text(cells)
    return cells if dtype == pl.Boolean else as_text(cells)
