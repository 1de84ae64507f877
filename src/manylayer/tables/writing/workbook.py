"""Writing a workbook."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time, timedelta
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from manylayer.errors import InputError
from manylayer.tables.cells.casting import as_text
from manylayer.tables.cells.numbers import plain_numbers
from manylayer.tables.stored import Stored
from manylayer.tables.writing.natural import typed

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LETTERS = 1_048_576, 16_384, 32_767
_SHEET_DIGITS = 15
_SHEET_YEARS = 1901, 9999
_SHEET_NANOSECONDS = 1_000_000
"""The finest time that a sheet keeps."""
_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}


def write_workbook(parts: Iterable[Sequence[Stored]], path: Path, name: str) -> None:
    """One sheet, in which text is always text and never a formula or a link."""
    import xlsxwriter

    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd"}
    with TemporaryDirectory(prefix=".draft-", dir=path.parent) as folder:
        rows = _sheet_rows(parts, name, Path(folder))
        book = xlsxwriter.Workbook(path, options | {"tmpdir": folder})
        sheet = book.add_worksheet()
        formats = {kind: book.add_format({"num_format": form}) for kind, form in _FORMATS.items()}
        try:
            for row, cells in enumerate(rows):
                for place, cell in enumerate(cells):
                    if isinstance(cell, str):
                        sheet.write_string(row, place, cell)
                    elif cell is not None:
                        value = cell / timedelta(days=1) if isinstance(cell, timedelta) else cell
                        sheet.write(row, place, value, formats.get(type(cell)))
        finally:
            try:
                book.close()
            except xlsxwriter.exceptions.FileCreateError as error:
                raise error.args[0] from None


def _sheet_rows(
    parts: Iterable[Sequence[Stored]], name: str, folder: Path
) -> Iterator[Sequence[object]]:
    """The header and the rows. A sheet is slow to write, so all wait on disk until they fit."""
    rows, headers, waiting = 1, [], list[Path]()
    for part in parts:
        headers, rows = [column.header for column in part], rows + len(part[0].cells)
        fits = rows <= _SHEET_ROWS and len(part) <= _SHEET_COLUMNS
        columns = [_held(column) for column in part] if fits else []
        texts = (cells for cells in [pl.Series(headers), *columns] if cells.dtype == pl.String)
        if not fits or any((cells.str.len_chars() > _CELL_LETTERS).any() for cells in texts):
            raise InputError(
                f"Cannot write {name}: a sheet holds {_SHEET_ROWS:,} rows, {_SHEET_COLUMNS:,} "
                f"columns and {_CELL_LETTERS:,} characters in a cell. Write .csv or .parquet."
            )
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
