"""Reading a workbook. A sheet becomes the text that a CSV of it would hold, at full precision."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import polars as pl

from manylayer.errors import InputError, warn
from manylayer.tables.cells.amounts import parse_numbers
from manylayer.tables.cells.dates import days_of
from manylayer.tables.cells.numbers import denoised
from manylayer.tables.formats.footing import Rows, data_rows
from manylayer.tables.formats.heading import SAMPLED_ROWS, Row, find_heading
from manylayer.tables.formats.merges import filled_down, names_lowered
from manylayer.tables.formats.workbook_checks import ErrorCell, damaged, inspect_sheets
from manylayer.tables.names import quoted
from manylayer.tables.spelling import as_text
from manylayer.tables.stored import Stored, store
from manylayer.tables.table_file import TableFile, option

if TYPE_CHECKING:
    from fastexcel import ExcelReader

# Without a handler, the library's guesses at types would be printed among our warnings.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())

_NO_DAY = "1899-12-31 "
"""The day that a time without a date is given."""


class _Texts(NamedTuple):
    frame: pl.DataFrame
    margin: int
    """How many empty columns the library has left out before the first."""
    durations: list[int]
    """The columns that hold durations."""


def read_workbook(content: bytes, file: TableFile) -> Iterator[list[Stored]]:
    """The one part that a sheet is."""
    import fastexcel

    if not (findings := inspect_sheets(content, str(file))):
        raise InputError(f"{file} has no sheet of cells. Give a workbook that holds the table.")
    try:
        book = fastexcel.read_excel(content)
        sheet = _sheet(book, list(findings), file)
        frame, margin, durations = _texts(book, sheet, file)
    except (fastexcel.FastExcelError, pl.exceptions.PolarsError) as error:
        raise damaged(str(file)) from error
    lines = np.arange(1, frame.height + 1)
    errors, merges, uncalculated = findings[sheet]
    if uncalculated:
        others = f" and {len(uncalculated) - 1:,} more" if uncalculated[1:] else ""
        warn(
            f"{file} has no saved value for the formula in cell {uncalculated[0]}{others}, so such "
            "cells are read as blank or 0. Open it in a spreadsheet, recalculate, and save it."
        )
    merges = [one._replace(left=one.left - margin, right=one.right - margin) for one in merges]
    head = frame.head(4 * SAMPLED_ROWS + (file.header_row or 0)).fill_null("").rows()
    first = [Row(line, cells) for line, cells in enumerate(names_lowered(head, merges), 1)]
    header, start = find_heading(first, file)
    frame = filled_down(frame, merges, start)
    if durations:
        names = quoted([header[place] for place in durations])
        warn(f"The durations under {names} in {file} are read as days, so 36:00 is 1.5.")
    frame = _with_errors(frame, errors, margin)
    body = Rows(frame[start:], lines[start:], np.full(frame.height - start, frame.width))
    for rows in data_rows([body], str(file)):
        columns = zip(header, map(_without_idle_halves, rows.frame), strict=True)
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


def _texts(book: "ExcelReader", sheet: str, file: TableFile) -> _Texts:
    """The library reads a sheet as one type at a time, and each reading tells something."""

    def read(kind: Literal["float", "boolean", "duration"]) -> pl.DataFrame:
        return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars()

    loaded = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string")
    columns = list(map(_exact, loaded.to_polars(), read("float")))
    margin = loaded.selected_columns[0].absolute_index if columns else 0
    has_commas = file.decimal == "," or (not file.decimal and any(map(_shows_commas, columns)))
    durations = [
        place for place, texts in enumerate(columns) if _holds_durations(book, sheet, place, texts)
    ]
    lengths = read("duration")[:, durations] if durations else ()
    for place, cells in zip(durations, lengths, strict=True):
        days = as_text(pl.Series(denoised(days_of(cells))))
        days = days.str.replace(".", ",", literal=True) if has_commas else days
        columns[place] = columns[place].zip_with(days.is_null(), days)
    if has_commas:
        # True numbers join those typed as text in one notation. Only they can be read as booleans.
        columns = [
            texts.zip_with(truths.is_null(), texts.str.replace(".", ",", literal=True))
            for texts, truths in zip(columns, read("boolean"), strict=True)
        ]
    return _Texts(pl.DataFrame(columns), margin, durations)


def _with_errors(frame: pl.DataFrame, errors: list[ErrorCell], margin: int) -> pl.DataFrame:
    """The library blanks a failed formula, which would then pass every check in silence."""
    by_column = defaultdict(list)
    for cell in errors:
        if 0 <= cell.row < frame.height and 0 <= cell.column - margin < frame.width:
            by_column[frame.columns[cell.column - margin]].append(cell)
    return frame.with_columns(
        frame[name].clone().scatter([c.row for c in cells], [c.text or "#VALUE!" for c in cells])
        for name, cells in by_column.items()
    )


def _holds_durations(book: "ExcelReader", sheet: str, place: int, texts: pl.Series) -> bool:
    """Whether a column holds durations, whose texts are moments as the calendar begins."""
    if (early := texts.str.contains(r"^(?:1899|190\d)-\d\d-\d\d \d\d:").arg_true()).is_empty():
        return False
    cell = book.load_sheet(sheet, header_row=None, skip_rows=early[0], n_rows=1)
    return cell.selected_columns[place].dtype == "duration"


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
