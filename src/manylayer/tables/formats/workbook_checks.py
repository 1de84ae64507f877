"""A look inside a workbook, before the library reads it.

The library unpacks whatever it is given, and makes room for every cell between a sheet's first and
its last, so a small file could take all the memory there is. It also blanks errors in silence,
tells nothing of merged cells or of formulas that were never calculated, and panics at an `.xls`
file that is cut short.
"""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple
from xml.etree import ElementTree

import polars as pl

from manylayer.errors import InputError
from manylayer.tables import limits
from manylayer.tables.formats.merges import Merge

ZIP_MARK, OLD_MARK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

_CHUNK_BYTES = 1 << 22
_MOST_INDEX_BYTES = 1 << 24
_PLACE = r"""\sr\s*=\s*["'][A-Za-z]*\d+["'][^<>/]*>"""
"""Of a row or a cell that is not empty."""
_ERROR = re.compile(
    r'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"[^<>]* t="e"[^<>]*>'
    r"(?:(?:<(?:\w+:)?f\b[^<]*(?:</(?:\w+:)?f>)?)?<(?:\w+:)?v>(#[^<]{1,20})<)?"
)
_MERGE = re.compile(r'<(?:\w+:)?mergeCell ref="([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})"')
_FORMULA = re.compile(
    r'<(?:\w+:)?c r="(\w+)"([^<>]*)><(?:\w+:)?f\b[^<]*(?:</(?:\w+:)?f>)?'
    r"(?:<(?:\w+:)?v\b[^<>]*>(?:([^<]*)</(?:\w+:)?v>)?)?</(?:\w+:)?c>"
)
"""A formula's cell, that cell's other attributes, and its saved value."""
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    ElementTree.ParseError,
    RuntimeError,
    ValueError,
)


class ErrorCell(NamedTuple):
    """Its row and column count from 0."""

    row: int
    column: int
    text: str


class Findings(NamedTuple):
    errors: list[ErrorCell]
    merges: list[Merge]
    uncalculated: list[str]
    """The cells whose formula has no saved value."""


def inspect_sheets(content: bytes, file: str) -> dict[str, Findings]:
    """What the library does not tell of each sheet. A workbook that is too large is refused."""
    if content.startswith(OLD_MARK):
        return _inspect_old(content, file)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
            if size > limits.MOST_WHOLE_BYTES or limits.is_overpacked(size, len(content)):
                raise InputError(
                    f"{file} unpacks to {size / 1e6:,.0f} MB, which is over the limit for a "
                    "workbook of its size. Save the sheet as CSV."
                )
            sheets = dict(_sheets(archive))
            for entry in set(archive.namelist()) - set(sheets.values()):
                for _ in _pieces(archive, entry):
                    pass  # an entry that understates its size fails its checksum
            settings = _elements(archive, "xl/workbook.xml", "calcPr")
            is_stale = any(one.get("fullCalcOnLoad") in ("1", "true") for one in settings)
            return {
                name: _inspect(archive, entry, name, file, is_stale=is_stale)
                for name, entry in sheets.items()
            }
    except InputError:
        raise
    except KeyError as error:
        raise InputError(
            f"{file} is a zip archive but no Excel workbook. Unpack it, or save it as .xlsx or CSV."
        ) from error
    except _DAMAGE as error:
        raise damaged(file) from error


def damaged(file: str) -> InputError:
    return InputError(
        f"{file} is a damaged workbook, or has a password. Save it again without one."
    )


def _inspect_old(content: bytes, file: str) -> dict[str, Findings]:
    """The `.xls` format itself keeps a sheet within the limits."""
    import xlrd

    options = {"formatting_info": True, "ragged_rows": True, "ignore_workbook_corruption": True}
    try:
        book = xlrd.open_workbook(file_contents=content, logfile=io.StringIO(), **options)
    except Exception as error:  # xlrd has no one error for what it cannot read
        raise damaged(file) from error
    findings = {}
    for sheet in book.sheets():
        errors = [
            ErrorCell(row, place, xlrd.error_text_from_code.get(sheet.cell_value(row, place), ""))
            for row in range(sheet.nrows)
            for place, kind in enumerate(sheet.row_types(row))
            if kind == xlrd.XL_CELL_ERROR
        ]
        blocks = sheet.merged_cells
        merges = [Merge(top, below - 1, left, past - 1) for top, below, left, past in blocks]
        findings[sheet.name] = Findings(errors, merges, [])
    return findings


def _elements(archive: zipfile.ZipFile, entry: str, tag: str) -> list[ElementTree.Element]:
    with archive.open(entry) as index:
        return ElementTree.fromstring(index.read(_MOST_INDEX_BYTES)).findall(f".//{{*}}{tag}")


def _sheets(archive: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    """The name and entry of each sheet of cells."""
    links = _elements(archive, "xl/_rels/workbook.xml.rels", "Relationship")
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    entries = {name.lower(): name for name in archive.namelist()}
    for sheet in _elements(archive, "xl/workbook.xml", "sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        target = targets[link].lower().removeprefix("/").removeprefix("xl/")
        if not target.startswith("chartsheets/"):
            yield sheet.get("name", ""), entries[f"xl/{target}"]


def _inspect(
    archive: zipfile.ZipFile, entry: str, name: str, file: str, *, is_stale: bool
) -> Findings:
    """A stale workbook asks to be calculated on opening. If it has only zeros, they stand in."""
    rows, columns, errors, merges = 0, 1, [], []
    blanks, zeros = [], []
    for text in _pieces(archive, entry):
        for left, top, right, bottom in _MERGE.findall(text) if "mergeCell" in text else []:
            edges = int(top), int(bottom), _column_number(left), _column_number(right)
            merges.append(Merge(*(edge - 1 for edge in edges)))
        for letters, row, shown in _ERROR.findall(text) if ' t="e"' in text else []:
            errors.append(ErrorCell(int(row) - 1, _column_number(letters) - 1, shown))
        for cell, attributes, value in _FORMULA.findall(text) if "f>" in text else []:
            if not value and ' t="str"' not in attributes:
                blanks.append(cell)
            elif is_stale := is_stale and value == "0":
                zeros.append(cell)
        places = pl.Series([text]).str.extract_all(_PLACE).explode().drop_nulls()
        numbers = places.str.extract(r"(\d+)").cast(pl.Float64, strict=False).fill_null(0)
        rows = max(rows, numbers.to_numpy().max(initial=0))
        letters = places.str.extract(r"""["']([A-Za-z]*)""").unique()
        columns = max([columns, *map(_column_number, letters)])
        if columns > limits.MOST_SHEET_CELLS or rows * columns > limits.MOST_SHEET_CELLS:
            raise InputError(
                f"Sheet {name!r} of {file} spans over {limits.MOST_SHEET_CELLS:,} cells, which is "
                "the limit. Delete any cells far from the table, or save it as CSV."
            )
    return Findings(errors, merges, blanks + zeros if is_stale else blanks)


def _pieces(archive: zipfile.ZipFile, entry: str) -> Iterator[str]:
    """An entry's text, cut only before a tag."""
    held = ""
    with archive.open(entry) as source:
        for chunk in iter(partial(source.read, _CHUNK_BYTES), b""):
            whole, mark, rest = (held + chunk.decode("latin-1")).rpartition("<")
            held = mark + rest[:_CHUNK_BYTES]
            yield whole
    yield held


def _column_number(letters: str) -> int:
    return sum(26**i * (ord(letter) - 64) for i, letter in enumerate(letters[:9].upper()[::-1]))
