"""A table file as successive parts. Its format is known by its content, whatever its name."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

import polars as pl

from manylayer.errors import InputError, quietly
from manylayer.tables import limits
from manylayer.tables.cells.notation import Columns, Notation
from manylayer.tables.formats import arff, json_rows, workbook
from manylayer.tables.formats.chunks import is_plain_file, is_replayable, read_chunks
from manylayer.tables.formats.decoding import as_utf8
from manylayer.tables.formats.delimited import Delimited
from manylayer.tables.formats.markup import refuse_markup
from manylayer.tables.formats.meter import Meter
from manylayer.tables.formats.parquet import PARQUET_MARK, read_parquet
from manylayer.tables.formats.workbook_checks import OLD_MARK, ZIP_MARK
from manylayer.tables.stored import Stored, cells_of
from manylayer.tables.table_file import TableFile, option

_START_BYTES = 1 << 20
_LAYOUT_OPTIONS = ("sheet", "range", "header_row", "separator", "encoding")


class NoRows(InputError):
    """A file is a table in all but having rows."""

    names: tuple[str, ...] = ()


Reader = Callable[..., Iterator[list[Stored]]]
"""A function that is called as `file_parts` is."""


def read_file(
    file: TableFile, cells: int, *, is_held: bool, reader: Reader | None = None, shown: str = ""
) -> tuple[Iterator[list[Stored]], bool]:
    """The columns of about `cells` cells at a time, and whether one part is all that there is.

    `is_held` says that the caller will keep every part. A table that is no file of its own brings
    its `reader`, which can read it again, and how it is `shown` in messages.
    """
    notation = Notation(file)
    rest = (reader or file_parts)(file, cells, notation, is_held=is_held)
    ahead = list(islice(rest, 2))
    if not (ahead and ahead[0]):
        raise NoRows(f"{file} is empty. A table needs a header and at least one row.")
    if ahead[0][0].cells.is_empty():
        error = NoRows(f"{shown or file} has a header but no rows. A table needs at least one.")
        error.names = tuple(column.name for column in ahead[0])
        raise error
    is_whole = len(ahead) == 1
    can_reread = not is_whole and (reader or is_replayable(Path(file)))
    again = partial(_again, reader or file_parts, file, cells)
    notation.open(cells_of(ahead[0]), again if can_reread else None)

    def parts() -> Iterator[list[Stored]]:
        rows = 0
        while part := ahead.pop(0) if ahead else next(rest, None):
            _check_limits(part, rows, file)
            rows += len(part[0].cells)
            yield [replace(column, notation=notation) for column in part]

    return parts(), is_whole


def _again(reader: Reader, file: TableFile, cells: int) -> Iterator[Columns]:
    """The parts once more, without what has been said of them already."""
    parts = reader(file, cells, Notation(), is_held=False)
    while True:
        with quietly():
            part = next(parts, None)
        if part is None:
            return
        yield cells_of(part)


def file_parts(
    file: TableFile, cells: int, notation: Notation, *, is_held: bool
) -> Iterator[list[Stored]]:
    """Each part has rows, unless the file has none."""
    path = Path(file)
    start, chunks = _peek(filter(None, read_chunks(path)))
    if start.startswith(PARQUET_MARK) and b"\0" in start:
        check_options(file, "Parquet")
        source = path.absolute() if is_plain_file(path) else _whole(chunks, file)
        yield from read_parquet(source, str(file), cells, is_held=is_held)
    elif start.startswith((ZIP_MARK, OLD_MARK)):
        check_options(file, "a workbook", "sheet", "range", "header_row")
        yield from workbook.read_workbook(_whole(chunks, file), file)
    else:
        yield from _text_parts(as_utf8(chunks, file), file, cells, notation)


def sheets_of(file: TableFile) -> list[str]:
    """The sheets of a workbook that hold tables."""
    return workbook.sheets_of(_whole(read_chunks(Path(file)), file), file)


def _text_parts(
    text: Iterator[bytes], file: TableFile, cells: int, notation: Notation
) -> Iterator[list[Stored]]:
    start, chunks = _peek(text)
    if not start:
        return iter(())
    refuse_markup(start, str(file))
    lines = Meter(chunks, str(file))
    if arff.OPENING.match(start):
        check_options(file, "ARFF", "encoding")
        return arff.read_arff(lines, cells)
    if not json_rows.OPENING.match(start):
        check_options(file, "delimited text", "header_row", "separator", "encoding")
        delimited = Delimited(lines, file)
        notation.separator = delimited.separator
        return delimited.parts(cells)
    check_options(file, "JSON", "encoding")
    notation.has_true_numbers = True
    if not json_rows.is_json_lines(start):
        return json_rows.read_json(_whole(chunks, file), str(file), cells)
    again = partial(_text, file) if is_replayable(Path(file)) else None
    return json_rows.read_json_lines(lines, again, cells)


def _text(file: TableFile) -> Iterator[bytes]:
    return as_utf8(read_chunks(Path(file)), file)


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first bytes, and still all the chunks."""
    first: list[bytes] = []
    while sum(map(len, first)) < _START_BYTES and (chunk := next(chunks, b"")):
        first.append(chunk)
    return b"".join(first), chain(first, chunks)


def _whole(chunks: Iterable[bytes], file: TableFile) -> bytes:
    """All the content. A file that can be read twice is measured before any of it is held."""
    if is_replayable(Path(file)):
        deque(_within_limit(read_chunks(Path(file)), file), maxlen=0)
    return b"".join(_within_limit(chunks, file))


def _within_limit(chunks: Iterable[bytes], file: TableFile) -> Iterator[bytes]:
    size = 0
    for chunk in chunks:
        if (size := size + len(chunk)) > limits.MOST_WHOLE_BYTES:
            raise InputError(
                f"{file} is over {limits.MOST_WHOLE_BYTES // 10**6} MB, the limit for what cannot "
                "be read in parts. Save it as CSV, JSON Lines or a plain Parquet file."
            )
        yield chunk


def check_options(file: TableFile, form: str, *fitting: str) -> None:
    for name in _LAYOUT_OPTIONS:
        if name not in fitting and getattr(file, name) is not None:
            noun = name.replace("_", " ")
            raise InputError(f"{file} is {form}, and takes no {noun}. Drop {option(file, name)}.")


def _check_limits(part: list[Stored], before: int, file: TableFile) -> None:
    limits.check_columns(len(part), str(file))
    for column in part:
        if (
            column.cells.estimated_size() > limits.MOST_CELL_BYTES
            and column.cells.dtype == pl.String
        ):
            is_long = column.cells.str.len_bytes() > limits.MOST_CELL_BYTES
            if is_long.any():
                raise InputError(
                    f"Column {column.name!r}, row {before + is_long.arg_true()[0] + 1} of {file} "
                    f"is over {limits.MOST_CELL_BYTES:,} bytes long, which is the limit. "
                    "Shorten it."
                )
