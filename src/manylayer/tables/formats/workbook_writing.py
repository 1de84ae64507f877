"""Writing a workbook."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from manylayer.errors import InputError
from manylayer.tables.inference import typed
from manylayer.tables.spelling import as_text
from manylayer.tables.stored import Stored

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LETTERS = 1_048_576, 16_384, 32_767
_SHEET_DIGITS = 15


def write_workbook(parts: Iterable[Sequence[Stored]], path: Path, name: str) -> None:
    """One sheet, in which text is always text and never a formula or a link."""
    import xlsxwriter

    options = {
        "constant_memory": True,
        "remove_timezone": True,
        "default_date_format": "yyyy-mm-dd",
    }
    with TemporaryDirectory(prefix=".draft-", dir=path.parent) as folder:
        book = xlsxwriter.Workbook(path, options | {"tmpdir": folder})
        sheet, timed = book.add_worksheet(), book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        try:
            for row, cells in enumerate(_sheet_rows(parts, name)):
                for place, cell in enumerate(cells):
                    if isinstance(cell, str):
                        sheet.write_string(row, place, cell)
                    elif cell is not None:
                        sheet.write(row, place, cell, timed if isinstance(cell, datetime) else None)
        finally:
            try:
                book.close()
            except xlsxwriter.exceptions.FileCreateError as error:
                raise error.args[0] from None


def _sheet_rows(parts: Iterable[Sequence[Stored]], name: str) -> Iterator[Sequence[object]]:
    """The header and the rows, unless a sheet would cut them short."""
    rows = 1
    for number, part in enumerate(parts):
        columns, rows = [_held(column) for column in part], rows + len(part[0].cells)
        texts = (cells.str.len_chars() for cells in columns if cells.dtype == pl.String)
        if (
            rows > _SHEET_ROWS
            or len(columns) > _SHEET_COLUMNS
            or any((letters > _CELL_LETTERS).any() for letters in texts)
        ):
            raise InputError(
                f"Cannot write {name}: a sheet holds {_SHEET_ROWS:,} rows, {_SHEET_COLUMNS:,} "
                f"columns and {_CELL_LETTERS:,} characters in a cell. Write .csv or .parquet."
            )
        if not number:
            yield [column.header for column in part]
        yield from pl.DataFrame({str(i): cells for i, cells in enumerate(columns)}).iter_rows()


def _held(column: Stored) -> pl.Series:
    """The cells in a type that a sheet holds without loss, which at worst is text."""
    cells = typed(column)
    cells = cells.fill_nan(None) if cells.dtype.is_float() else cells
    if cells.dtype.is_integer():
        fits = not (cells.cast(pl.Float64).abs() >= 10**_SHEET_DIGITS).any()
    elif cells.dtype in (pl.Date, pl.Datetime):
        fits = not (cells.dt.year() < 1901).any()
    else:
        fits = cells.dtype == pl.Boolean or (cells.dtype.is_float() and cells.is_finite().all())
    return cells if fits else as_text(cells)
