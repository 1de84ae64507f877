"""A table's path, with whatever must be said about how to read it."""

import codecs
import os
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import KW_ONLY, asdict, dataclass, fields
from pathlib import Path
from typing import TypeVar

from manylayer.errors import InputError
from manylayer.files import StrPath
from manylayer.files.urls import Url, located

_SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " "}
_FLAGS = {"day_first": "--day-first or --month-first", "tables": "--from"}

Source = TypeVar("Source")


@dataclass(frozen=True)
class Layout:
    """The options that say where a file's table is and how its text is split."""

    sheet: str | int | None = None
    header_row: int | None = None
    separator: str | None = None
    encoding: str | None = None
    tables: tuple[str, ...] | None = None
    range: str | None = None


@dataclass(frozen=True)
class TableFile:
    """A file and its reading options, to give wherever the path of a table is taken.

    A plain path nearly always does. Where a file is ambiguous, a message names the option to set.

    Args:
        path: A CSV, Excel, Parquet, JSON, JSON Lines or ARFF file, which may be gzipped. Or a
            folder, a SQLite or DuckDB file, or a database's URL.
        sheet: A workbook's sheet, by name or by number from 1.
        range: The cells of the sheet that hold the table, such as `"A1:F200"` or `"A:F"`, or
            the name of an Excel table.
        header_row: The line or sheet row that holds the column names, from 1. With 0 there is
            no header, and the columns are called `column_1`, `column_2` and so on.
        separator: The character between fields, or `"tab"`.
        encoding: The text's encoding, such as `"cp1251"` or `"shift_jis"`.
        decimal: The decimal mark, `"."` or `","`.
        day_first: Whether 01/02/2024 is the first of February, rather than the second of January.
        tables: Which tables to read of a folder, a workbook or a database. By default, all.

    >>> import manylayer
    >>> orders = manylayer.TableFile("orders.xlsx", sheet="2024", day_first=True)
    >>> network = manylayer.learn(orders, targets="total")  # doctest: +SKIP
    """

    path: StrPath
    _: KW_ONLY
    sheet: str | int | None = None
    range: str | None = None
    header_row: int | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    tables: Sequence[str] | None = None

    _remembered = Layout()

    def __post_init__(self) -> None:
        if isinstance(self.path, str):
            object.__setattr__(self, "path", located(self.path))
        if self.tables is not None:
            given = self.tables if isinstance(self.tables, list | tuple) else [self.tables]
            object.__setattr__(self, "tables", tuple(str(one).strip() for one in given) or None)
        if self.separator in _SEPARATOR_NAMES:
            object.__setattr__(self, "separator", _SEPARATOR_NAMES[self.separator])
        if self.separator is not None and not _is_separator(self.separator):
            raise self._unusable("separator", "one ASCII character other than a quote, or 'tab'")
        if self.decimal not in (None, ".", ","):
            raise self._unusable("decimal", "'.' or ','")
        if self.day_first not in (None, False, True):
            raise self._unusable("day_first", "True or False")
        row = self.header_row
        if row is not None and not (isinstance(row, int) and row >= 0):
            raise self._unusable("header_row", "a line's number, or 0 if there is no header")
        if not isinstance(self.range, str | None):
            raise self._unusable("range", "one such as 'A1:F200', or an Excel table's name")
        if self.encoding is not None and not _is_encoding(self.encoding):
            raise self._unusable("encoding", "one such as 'utf-8', 'cp1252' or 'shift_jis'")

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return os.fspath(self.path)

    @property
    def name(self) -> str:
        """The file's name, without its folder; or a database's, without its server."""
        if isinstance(self.path, Url):
            return Path(str(self).partition("?")[0]).name.rpartition("@")[2]
        return Path(os.path.normpath(Path(self).absolute())).name

    def _unusable(self, name: str, wanted: str) -> InputError:
        given = getattr(self, name)
        return InputError(f"The {name.replace('_', ' ')} cannot be {given!r}. Give {wanted}.")


class TableArgument(TableFile):
    """A file that was named on the command line, where its options are flags."""

    def words(self) -> list[str]:
        """The arguments that would name it, and read it the same way, in another command."""
        words = [str(self)]
        for field in fields(self)[1:]:
            if isinstance(value := getattr(self, field.name), bool):
                words.append("--day-first" if value else "--month-first")
            elif isinstance(value, tuple):
                words += [word for table in value for word in ("--from", table)]
            elif value is not None:
                words += [option(self, field.name), "tab" if value == "\t" else str(value)]
        return words


class PlainFile(TableFile):
    """A file that manylayer wrote, in which no row is a total or a note, however it looks."""


def as_file(path: StrPath) -> TableFile:
    return path if isinstance(path, TableFile) else TableFile(path)


def layout_of(source: object) -> Layout:
    """The layout options that the user gave with a table. A plain path or a frame has none."""
    if not isinstance(source, TableFile):
        return Layout()
    return Layout(**{one.name: getattr(source, one.name) for one in fields(Layout)})


def remembering(source: Source, layout: Layout) -> Source | TableFile:
    """The same table, with a model's layout to fall back on if it is a file.

    Unlike a given option, a remembered one counts only where the file leaves the matter open, and
    is never a reason to refuse it.
    """
    if layout == Layout() or not isinstance(source, str | os.PathLike):
        return source
    file = copy(source) if isinstance(source, TableFile) else TableFile(source)
    with suppress(InputError):  # such as an encoding that this Python lacks
        object.__setattr__(file, "_remembered", layout_of(TableFile("", **asdict(layout))))
    return file


def remembered(file: TableFile) -> Layout:
    """The layout that `remembering` attached to a file."""
    return file._remembered


def option(file: TableFile, name: str, value: str | int | None = None) -> str:
    """An option as a message about this file should name it, with its value if that is known."""
    written = f'"{value}"' if isinstance(value, str) else "" if value is None else str(value)
    if not isinstance(file, TableArgument):
        return f"TableFile(path, {name}={written or '...'})"
    flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
    return f"{flag} {written}" if written else flag


def _is_separator(text: object) -> bool:
    return isinstance(text, str) and len(text) == 1 and text.isascii() and text not in '"\r\n\0'


def _is_encoding(name: str) -> bool:
    try:
        "a".encode(name)  # refuses codecs that are not for text
        return bool(codecs.getincrementaldecoder(name))
    except (LookupError, ValueError, TypeError):
        return False
