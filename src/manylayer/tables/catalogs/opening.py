"""Which kind of source a path or URL names. A file is known by its content."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from manylayer.errors import InputError
from manylayer.files.urls import Url
from manylayer.tables.catalogs.catalog import Catalog
from manylayer.tables.catalogs.folders import Folder, Sheets
from manylayer.tables.formats.reading import check_options, sheets_of
from manylayer.tables.formats.workbook_checks import OLD_MARK, ZIP_MARK
from manylayer.tables.names import quoted
from manylayer.tables.table_file import TableFile, option, remembered

_SQLITE_MARK, _DUCKDB_MARK = b"SQLite format 3\0", b"DUCK"


def open_catalog(file: TableFile, *, sheets: bool = False) -> Catalog | None:
    """The source's tables, or None if it is a file of one table. The caller closes it.

    A workbook counts if its tables are named, or with `sheets` if no one sheet is.
    """
    start = b"" if isinstance(file.path, Url) else _start(Path(file))
    if isinstance(file.path, Url) or start.startswith(_SQLITE_MARK):
        from manylayer.tables.catalogs.alchemy import SqlDatabase

        check_options(file, "a database")
        return SqlDatabase(file)
    if start[8:12] == _DUCKDB_MARK and b"\0" in start:
        check_options(file, "a database")
        if not find_spec("duckdb"):
            raise InputError(
                f"Cannot read {file}: DuckDB is not installed. Run pip install 'manylayer[duckdb]'."
            )
        from manylayer.tables.catalogs.duck import DuckDatabase

        return DuckDatabase(file)
    if _is_folder(file):
        return Folder(file)
    is_open = file.sheet is None and getattr(file, "range", None) is None
    if start.startswith((ZIP_MARK, OLD_MARK)) and is_open and (sheets or file.tables):
        return Sheets(file, sheets_of(file))
    if file.tables and start:
        raise InputError(f"{file} is read as one table. Drop {option(file, 'tables')}.")
    return None


def only_table(catalog: Catalog) -> str:
    """The table to read where one is wanted: the only one, or else the one that a model knows."""
    first, *rest = names = catalog.chosen()
    if not rest:
        return first
    if not catalog.file.tables and (known := remembered(catalog.file).tables):
        with suppress(InputError):
            return catalog.find(known[0])
    raise InputError(
        f"{catalog.file} holds the tables {quoted(names, 20)}, and one is needed here. "
        f"Choose it with {option(catalog.file, 'tables')}."
    )


def _is_folder(file: TableFile) -> bool:
    with suppress(OSError, ValueError):
        return bool(str(file)) and Path(file).is_dir()
    return False


def _start(path: Path) -> bytes:
    """A regular file's first bytes. Its reader has better words for whatever goes wrong."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as opened:
                return opened.read(len(_SQLITE_MARK))
    return b""
