"""A look inside a workbook, before the library reads it.

The library unpacks whatever it is given, and makes room for every cell between a sheet's first and
its last, so a small file could take all the memory there is. It also blanks errors in silence,
and tells nothing of merged cells.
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

from manylayer.errors import InputError, warn
from manylayer.tables import limits
from manylayer.tables.formats.merges import Merge

ZIP_MARK, OLD_MARK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

_CHUNK_BYTES = 1 << 22
_MOST_INDEX_BYTES = 1 << 24
_PLACE = r"""\sr\s*=\s*["'][A-Za-z]*\d+["'][^<>/]*>"""
"""Of a row or a cell that is not empty."""
_ERROR = re.compile(r'<(?:\w+:)?c r="(\w+)"[^<>]* t="e"')
_MERGE = re.compile(r'<(?:\w+:)?mergeCell ref="([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})"')
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    ElementTree.ParseError,
    RuntimeError,
    ValueError,
)


class Findings(NamedTuple):
    errors: list[str]
    """The cells that show one."""
    merges: list[Merge]


def inspect_sheets(content: bytes, file: str) -> dict[str, Findings]:
    """What the library does not tell of each sheet. A workbook that is too large is refused."""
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
            return {name: _inspect(archive, entry, name, file) for name, entry in sheets.items()}
    except InputError:
        raise
    except KeyError as error:
        raise InputError(
            f"{file} is a zip archive but no Excel workbook. Unpack it, or save it as .xlsx or CSV."
        ) from error
    except _DAMAGE as error:
        raise InputError(f"{file} is a damaged workbook. Fetch or save it again.") from error


def inspect_old_sheet(content: bytes, sheet: str, file: str) -> Findings:
    """The same for a sheet of an `.xls` workbook, whose format keeps it within the limits."""
    import xlrd

    options = {"formatting_info": True, "on_demand": True, "ragged_rows": True}
    try:
        with xlrd.open_workbook(file_contents=content, logfile=io.StringIO(), **options) as book:
            cells = book.sheet_by_name(sheet)
    except Exception:  # xlrd has no one error for what it cannot read
        warn(f"Any merged cells of {file} are blank but for their first. Save it as .xlsx.")
        return Findings([], [])
    errors = [
        xlrd.cellname(row, place)
        for row in range(cells.nrows)
        for place, kind in enumerate(cells.row_types(row))
        if kind == xlrd.XL_CELL_ERROR
    ]
    blocks = cells.merged_cells
    return Findings(
        errors, [Merge(top, end - 1, left, past - 1) for top, end, left, past in blocks]
    )


def _sheets(archive: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    """The name and entry of each sheet of cells."""

    def elements(entry: str, tag: str) -> list[ElementTree.Element]:
        with archive.open(entry) as index:
            return ElementTree.fromstring(index.read(_MOST_INDEX_BYTES)).findall(f".//{{*}}{tag}")

    links = elements("xl/_rels/workbook.xml.rels", "Relationship")
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    entries = {name.lower(): name for name in archive.namelist()}
    for sheet in elements("xl/workbook.xml", "sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        target = targets[link].lower().removeprefix("/").removeprefix("xl/")
        if not target.startswith("chartsheets/"):
            yield sheet.get("name", ""), entries[f"xl/{target}"]


def _inspect(archive: zipfile.ZipFile, entry: str, name: str, file: str) -> Findings:
    rows, columns, errors, merges = 0, 1, [], []
    for text in _pieces(archive, entry):
        for left, top, right, bottom in _MERGE.findall(text) if "mergeCell" in text else []:
            edges = int(top), int(bottom), _column_number(left), _column_number(right)
            merges.append(Merge(*(edge - 1 for edge in edges)))
        errors += _ERROR.findall(text) if ' t="e"' in text else []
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
    return Findings(errors, merges)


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
