"""A look inside an `.xlsx` workbook, before the library reads it.

The library unpacks whatever it is given, so a small file could take all the memory there is. It
also tells nothing of merged cells, of errors, or of formulas that were never calculated.
"""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from xml.etree import ElementTree

import polars as pl

from manylayer.errors import InputError
from manylayer.tables import limits
from manylayer.tables.addresses import Area, NamedTable
from manylayer.tables.formats.workbook_mending import Mender
from manylayer.tables.formats.workbook_sheet import damaged
from manylayer.tables.formats.workbook_span import spans
from manylayer.tables.formats.workbook_xml import PREFIX, blocks, found, pieces

ZIP_MARK, OLD_MARK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

_MOST_INDEX_BYTES = 1 << 24
_YES, _NO = ("1", "true"), ("0", "false")
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    ElementTree.ParseError,
    RuntimeError,
    ValueError,
)


class Blocks(NamedTuple):
    """A sheet's merged blocks, and those that uncalculated array formulas would fill."""

    merges: list[Area]
    arrays: list[Area]


class WorkbookFindings(NamedTuple):
    """What the library does not tell, and the workbook as the library should be given it."""

    content: bytes
    sheets: dict[str, Blocks]
    is_1904: bool
    tables: list[NamedTable]
    definitions: dict[tuple[str, str], str]
    """What each defined name stands for, by any sheet that owns it and the name in lower case."""
    computed: dict[str, str]
    """The entry of each sheet that has formulas."""


def inspect(content: bytes, file: str) -> WorkbookFindings:
    """Look through a workbook, and refuse one that is too large."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            index, sheets = _index(archive, len(content), file)
            for name, entry in sheets.items():
                _check_span(archive, entry, name, file)
            for entry in set(archive.namelist()) - set(sheets.values()):
                for _ in pieces(archive, entry):
                    pass  # an entry that understates its size fails its checksum
            return _findings(archive, index, sheets, content)
    except InputError:
        raise
    except KeyError as error:
        raise InputError(
            f"{file} is a zip archive but no Excel workbook. Unpack it, or save it as .xlsx or CSV."
        ) from error
    except _DAMAGE as error:
        raise damaged(file) from error


def _index(
    archive: zipfile.ZipFile, packed: int, file: str
) -> tuple[ElementTree.Element, dict[str, str]]:
    """The workbook's index, and the entry of each sheet of cells."""
    size = sum(entry.file_size for entry in archive.infolist())
    if size > limits.MOST_WHOLE_BYTES or limits.is_overpacked(size, packed):
        raise InputError(
            f"{file} unpacks to {size / 1e6:,.0f} MB, which is over the limit for a "
            "workbook of its size. Save the sheet as CSV."
        )
    entries = _entries(archive)
    mains = {kind: target for _, kind, target in _links(archive, entries, "")}
    if not (main := mains["officeDocument"]).endswith(".xml"):
        raise KeyError(main)
    index = _parsed(archive, entries[main])
    if not index.tag.endswith("workbook"):
        raise KeyError(main)
    links = {key: (kind, target) for key, kind, target in _links(archive, entries, main)}
    sheets = {}
    for sheet in index.findall(".//{*}sheet"):
        kind, target = links[next((v for key, v in sheet.items() if key.endswith("}id")), "")]
        if kind != "chartsheet":
            sheets[sheet.get("name", "")] = entries[target]
    return index, sheets


def _entries(archive: zipfile.ZipFile) -> dict[str, str]:
    """Each entry by its plain path, as a link gives it."""
    return {name.lower().replace("\\", "/"): name for name in archive.namelist()}


def _links(
    archive: zipfile.ZipFile, entries: dict[str, str], part: str
) -> Iterator[tuple[str, str, str]]:
    """The key, kind and target of each link from a part, or from the archive itself."""
    folder, name = posixpath.split(part)
    links = _parsed(archive, entries[posixpath.join(folder, "_rels", f"{name}.rels")])
    for link in links.findall(".//{*}Relationship"):
        target = link.get("Target", "").lower()
        path = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
        kind = posixpath.basename(link.get("Type", ""))
        yield link.get("Id", ""), kind, path if path in entries else target


def _parsed(archive: zipfile.ZipFile, entry: str) -> ElementTree.Element:
    with archive.open(entry) as source:
        return ElementTree.fromstring(source.read(_MOST_INDEX_BYTES))


def _check_span(archive: zipfile.ZipFile, entry: str, name: str, file: str) -> None:
    for rows, columns in spans(pieces(archive, entry)):
        limits.check_columns(columns, file)
        if rows * columns > limits.MOST_SHEET_CELLS:
            raise InputError(
                f"Sheet {name!r} of {file} spans over {limits.MOST_SHEET_CELLS:,} cells, which is "
                "the limit. Delete any cells far from the table, or save it as CSV."
            )


def _findings(
    archive: zipfile.ZipFile, index: ElementTree.Element, sheets: dict[str, str], content: bytes
) -> WorkbookFindings:
    settings = {
        key: value
        for tag in ("calcPr", "workbookPr")
        for element in index.findall(f"{{*}}{tag}")
        for key, value in element.items()
    }
    is_stale = settings.get("fullCalcOnLoad") in _YES or settings.get("calcOnSave") in _NO
    menders = {entry: Mender(is_stale=is_stale) for entry in sheets.values()}
    merges: dict[str, list[Area]] = {entry: [] for entry in menders}
    for entry, mender in menders.items():
        for text in (pl.Series([piece]) for piece in pieces(archive, entry)):
            mender.survey(text)
            merges[entry] += blocks(found(text, rf"<{PREFIX}mergeCell\s[^<>]*>"))
    if needed := {entry: mender for entry, mender in menders.items() if mender.is_needed}:
        content = _mended(archive, needed)
    by_name = {name: Blocks(merges[entry], menders[entry].arrays) for name, entry in sheets.items()}
    computed = {name: entry for name, entry in sheets.items() if menders[entry].has_formulas}
    names = list(_tables(archive, sheets)), _definitions(index)
    return WorkbookFindings(content, by_name, settings.get("date1904") in _YES, *names, computed)


def _tables(archive: zipfile.ZipFile, sheets: dict[str, str]) -> Iterator[NamedTable]:
    entries = _entries(archive)
    for path, sheet in ((p, n) for p, e in entries.items() for n in sheets if sheets[n] == e):
        with suppress(KeyError):  # it has no links
            for _, kind, target in _links(archive, entries, path):
                table = _parsed(archive, entries[target]) if kind == "table" else None
                if table is not None and (area := Area.parse(table.get("ref", ""))):
                    has_header = table.get("headerRowCount") != "0"
                    has_totals = table.get("totalsRowCount") == "1"
                    area = area._replace(bottom=area.bottom - has_totals)
                    names = tuple(c.get("name", "") for c in table.findall(".//{*}tableColumn"))
                    name = table.get("displayName", "")
                    yield NamedTable(name, sheet, area, names, has_header, has_totals)


def _definitions(index: ElementTree.Element) -> dict[tuple[str, str], str]:
    sheets = {str(k): one.get("name", "") for k, one in enumerate(index.findall(".//{*}sheet"))}
    return {
        (sheets.get(one.get("localSheetId", ""), ""), one.get("name", "").lower()): one.text or ""
        for one in index.findall(".//{*}definedName")
    }


def _mended(archive: zipfile.ZipFile, menders: dict[str, Mender]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
        for entry in dict.fromkeys(archive.namelist()):
            mender = menders.get(entry)
            with copy.open(entry, "w") as target:
                for piece in pieces(archive, entry):
                    target.write((mender.mended(piece) if mender else piece).encode("latin-1"))
    return content.getvalue()
