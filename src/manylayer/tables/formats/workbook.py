"""Reading a workbook. A sheet becomes the text that a CSV of it would hold, at full precision."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

import numpy as np
import polars as pl

from manylayer.errors import InputError, warn
from manylayer.tables.cells.amounts import parse_numbers
from manylayer.tables.cells.numbers import denoised
from manylayer.tables.formats.footing import Rows, data_rows
from manylayer.tables.formats.heading import SAMPLED_ROWS, Row, find_heading
from manylayer.tables.formats.workbook_checks import inspect_sheets
from manylayer.tables.names import quoted
from manylayer.tables.spelling import as_text
from manylayer.tables.stored import Stored, store
from manylayer.tables.table_file import TableFile, option

if TYPE_CHECKING:
    from fastexcel import ExcelReader

ZIP_MARK, OLD_MARK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_NO_DAY = "1899-12-31 "
"""The day that a time without a date is given."""


def read_workbook(content: bytes, file: TableFile) -> Iterator[list[Stored]]:
    """The one part that a sheet is."""
    import fastexcel

    errors = inspect_sheets(content, str(file)) if content.startswith(ZIP_MARK) else {}
    try:
        book = fastexcel.read_excel(content)
        sheet = _sheet(book, list(errors) or book.sheet_names, file)
        frame = _texts(book, sheet, file)
    except (fastexcel.FastExcelError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"{file} is a damaged workbook, or has a password. Save it again without one."
        ) from error
    lines = np.arange(1, frame.height + 1)
    first = frame.head(4 * SAMPLED_ROWS + (file.header_row or 0)).fill_null("").rows()
    header, start = find_heading([Row(line, cells) for line, cells in enumerate(first, 1)], file)
    if cells := errors.get(sheet):
        others = f" So are {len(cells) - 1:,} more." if cells[1:] else ""
        doubt = f"Cell {cells[0]} of {file} shows an error, so it is read as blank.{others}"
        warn(doubt)
    body = Rows(frame[start:], lines[start:], np.full(frame.height - start, frame.width))
    for rows in data_rows([body], str(file)):
        columns = zip(first[header], map(_without_idle_halves, rows.frame), strict=True)
        used = [(name, cells) for name, cells in columns if name.strip() or cells.count()]
        yield store((name for name, _ in used), (cells for _, cells in used), untyped=True)


def _sheet(book: "ExcelReader", names: list[str], file: TableFile) -> str:
    """The sheet that was asked for, or else the only one that holds more than notes."""
    if file.sheet is not None:
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        known = numbered | {name.strip().casefold(): name for name in names}
        wanted = str(file.sheet).strip().casefold()
        if name := (numbered if isinstance(file.sheet, int) else known).get(wanted):
            return name
        raise InputError(f"{file} has no sheet {file.sheet!r}. Its sheets are {quoted(names, 20)}.")
    if len(names) == 1:
        return names[0]
    sizes = {}
    for name in names:
        sheet = book.load_sheet(name, header_row=None, dtypes="string")
        if sheet.visible == "visible" and sheet.height:
            sizes[name] = min(sheet.width, sheet.height)
    tables = [name for name, size in sizes.items() if size > 1] or list(sizes) or names[:1]
    if len(tables) != 1:
        raise InputError(
            f"{file} has tables on the sheets {quoted(tables, 20)}. "
            f"Choose one with {option(file, 'sheet')}."
        )
    return tables[0]


def _texts(book: "ExcelReader", sheet: str, file: TableFile) -> pl.DataFrame:
    """The library reads a sheet as one type at a time, and each reading tells something."""

    def read(kind: Literal["string", "float", "boolean"]) -> pl.DataFrame:
        return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars()

    columns = list(map(_exact, read("string"), read("float")))
    if file.decimal == "," or (not file.decimal and any(map(_shows_commas, columns))):
        # True numbers join those typed as text in one notation. Only they can be read as booleans.
        columns = [
            texts.zip_with(truths.is_null(), texts.str.replace(".", ",", literal=True))
            for texts, truths in zip(columns, read("boolean"), strict=True)
        ]
    return pl.DataFrame(columns)


def _exact(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """The library's text stops at nine decimals, and has booleans in lower case."""
    is_cut = (numbers != texts.cast(pl.Float64, strict=False)).fill_null(False)
    if is_cut.any():
        texts = texts.zip_with(~is_cut, as_text(pl.Series(denoised(numbers.to_numpy()))))
    is_truth = numbers.is_not_null() & texts.is_in(["true", "false"])
    return texts.zip_with(~is_truth, texts.str.to_titlecase()) if is_truth.any() else texts


def _shows_commas(texts: pl.Series) -> bool:
    texts = texts.filter(texts.str.contains(r"\d,\d")).str.strip_chars()
    return bool((np.isnan(parse_numbers(texts)) & ~np.isnan(parse_numbers(texts, True))).any())


def _without_idle_halves(cells: pl.Series) -> pl.Series:
    """Every date comes with a time and every time with a date, which the sheet does not show."""
    moments = cells.filter(cells.str.contains(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"))
    if moments.is_empty():
        return cells
    if moments.str.starts_with(_NO_DAY).all():
        return cells.str.strip_prefix(_NO_DAY)
    return (
        cells.str.strip_suffix(" 00:00:00") if moments.str.ends_with(" 00:00:00").all() else cells
    )
