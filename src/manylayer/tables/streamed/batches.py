"""CSV or JSON Lines of any length, as batches that each know how far the reading has come."""

import codecs
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import polars as pl

from manylayer.errors import InputError
from manylayer.tables import limits
from manylayer.tables.cells.amounts import HAS_MARK, parse_numbers
from manylayer.tables.cells.casting import as_text
from manylayer.tables.cells.dates import YEAR_LAST, dates_of, parse_dates
from manylayer.tables.cells.notation import Notation
from manylayer.tables.formats.chunks import name_of, read_chunks
from manylayer.tables.formats.decoding import Recoder
from manylayer.tables.formats.markup import refuse_markup
from manylayer.tables.formats.parquet import PARQUET_MARK
from manylayer.tables.formats.separators import SEPARATOR_LINE
from manylayer.tables.formats.workbook_checks import OLD_MARK, ZIP_MARK
from manylayer.tables.streamed.records import DelimitedLines, JsonLines
from manylayer.tables.table_file import TableFile

_OPENING = re.compile(rb'(?:[ \t]*+[\r\n])*+(?:\s*+(\{)|((?:"[^"]*"|[^\r\n])*+(?:\r\n?|\n)?))')
"""Empty lines, then the brace of a first object, or a header whose names may span lines."""
_OTHER_FORMATS = {
    ZIP_MARK: "a workbook or a zip archive",
    OLD_MARK: "a workbook",
    PARQUET_MARK: "Parquet",
}


@dataclass(frozen=True, slots=True)
class Position:
    """The bytes that have been read: enough to find the place again, and to know the file."""

    offset: int = 0
    lines: int = 0
    checksum: int = 0

    def after(self, content: bytes) -> "Position":
        lines = self.lines + content.count(b"\n")
        if b"\r" in content:
            lines += content.count(b"\r") - content.count(b"\r\n")
        return Position(self.offset + len(content), lines, zlib.crc32(content, self.checksum))


class Batch(NamedTuple):
    """Some rows as text, or one malformed line, or nothing while a pipe is silent."""

    rows: int
    cells: dict[str, pl.Series]
    end: Position
    problem: str | None = None
    is_header: bool = False
    """The batch names all the columns that the stream will have."""
    is_old: bool = False
    """The reading has not yet come to its start."""


def batches_of(
    path: Path | None,
    options: TableFile,
    start: Position,
    notation: Notation,
    chunks: Iterable[bytes] | None = None,
    *,
    replay: bool = False,
) -> Iterator[Batch]:
    """A file's batches, or standard input's, as they would be if it needed none of its options.

    `notation` is told what the format hints at. `chunks` are the bytes, if they are open already.
    With `replay`, the rows before `start` are given too, as old ones.
    """
    file = replace(options, path=name_of(path))
    chunks = Recoder(file).recoded(_only_text(iter(chunks or read_chunks(path)), file))
    # Rows are kept as they were read, so the options that change cells count as part of the file.
    said = [given for given in (options.decimal, options.day_first) if given is not None]
    origin = Position(checksum=zlib.crc32("".join(map(str, said)).encode()))
    for batch in read_batches(chunks, file, start, notation, origin, replay=replay):
        cells = {n: _in_plain_notation(one, options, notation) for n, one in batch.cells.items()}
        yield batch._replace(cells=cells)


def read_batches(
    chunks: Iterable[bytes],
    file: TableFile,
    start: Position,
    notation: Notation | None = None,
    origin: Position | None = None,
    *,
    replay: bool = False,
) -> Iterator[Batch]:
    """The batches after `start`, which must be a place in these very bytes."""
    form: DelimitedLines | JsonLines | None = None
    held, position, is_behind = b"", origin or Position(), start.offset > 0
    for chunk in chain(chunks, [None]):
        is_last, used = chunk is None, 0
        held += chunk or b""
        whole = held if is_last else held[: max(held.rfind(b"\n"), held.rfind(b"\r", 0, -1)) + 1]
        if len(held) > limits.MOST_ROW_BYTES:
            raise limits.long_row(str(file))
        if form is None and (opening := _opening(whole, file, is_last=is_last)):
            form, used = opening
            position = position.after(whole[:used])
            if notation:
                notation.has_true_numbers = isinstance(form, JsonLines)
                notation.separator = form.separator if isinstance(form, DelimitedLines) else ""
            if isinstance(form, DelimitedLines) and not is_behind:
                empty = dict.fromkeys(form.names, pl.Series(dtype=pl.String))
                yield Batch(0, empty, position, is_header=True)
        if form and is_behind:
            seen = held[used : used + max(start.offset - position.offset, 0)]
            if replay:
                is_all = is_last or position.offset + len(seen) >= start.offset
                old, size = seen if is_all else whole[used:], 0
                for piece in form.pieces(old, is_last=is_all) if old else ():
                    size += piece.size
                    yield Batch(piece.rows, piece.cells, start, is_old=True)
                seen = seen if is_all else seen[:size]
            position, used = position.after(seen), used + len(seen)
            if (position.offset, position.checksum) == (start.offset, start.checksum):
                position, is_behind = start, False
        if is_behind and (is_last or position.offset >= start.offset):
            raise InputError(
                f"{file} does not begin with the {start.lines:,} lines that the checkpoint has "
                "read, or is read with another decimal mark or order of dates. Start a new "
                "checkpoint, or to add other rows to this one, give only those on standard input."
            )
        if is_behind:
            yield Batch(0, {}, start, is_old=True)
        elif form and chunk != b"" and used < len(whole):
            for piece in form.pieces(whole[used:], is_last=is_last):
                problem = piece.problem and f"Line {position.lines + 1} of {file} {piece.problem}."
                position, used = position.after(whole[used : used + piece.size]), used + piece.size
                yield Batch(piece.rows, piece.cells, position, problem)
        else:
            yield Batch(0, {}, position)
        held = held[used:]


def _only_text(chunks: Iterator[bytes], file: TableFile) -> Iterator[bytes]:
    for chunk in chunks:
        if (form := _OTHER_FORMATS.get(chunk[:4])) and (b"\0" in chunk or not chunk.isascii()):
            raise InputError(
                f"{file} is {form}, but a stream is CSV or JSON Lines. "
                "Use `manylayer learn`, or save the table as CSV."
            )
        yield chunk
        if chunk:
            yield from chunks


def _in_plain_notation(cells: pl.Series, options: TableFile, notation: Notation) -> pl.Series:
    """A stream types its rows again and again, so what was said of them is applied as they come."""
    if options.decimal is None and options.day_first is None:
        return cells
    texts = cells.fill_null("").str.strip_chars()
    if options.decimal is not None:
        numbers = as_text(pl.Series(parse_numbers(texts, options.decimal == ",")))
        is_marked = numbers.is_not_null() & texts.str.contains(HAS_MARK)
        if notation.has_true_numbers:
            is_marked &= texts.cast(pl.Float64, strict=False).is_null()
        cells = numbers.zip_with(is_marked, cells)
    if options.day_first is not None:
        dates = as_text(dates_of(parse_dates(texts, options.day_first)))
        cells = dates.zip_with(dates.is_not_null() & texts.str.contains(YEAR_LAST), cells)
    return cells


def _opening(
    content: bytes, file: TableFile, *, is_last: bool
) -> tuple[DelimitedLines | JsonLines, int] | None:
    """The format and where its records start, once there are bytes enough to tell."""
    start = len(codecs.BOM_UTF8) * content.startswith(codecs.BOM_UTF8)
    refuse_markup(content[start:], str(file))
    declared = SEPARATOR_LINE.match(content, start)
    match = _OPENING.match(content, declared.end() if declared else start)
    if match and match[1]:
        return JsonLines(), start
    if not match or not match[2].strip():
        return None
    if match[2].count(b'"') % 2 and match.end() == len(content) and not is_last:
        return None
    return DelimitedLines((declared[0] if declared else b"") + match[2], file), match.end()
