"""Whole lines of delimited UTF-8 in, records of untouched text out.

Polars is fast, but pads short rows in silence and knows no line numbers, so the records are
measured beside it. Text that it might misread, such as a bare inch mark, goes to the `csv` module
instead. Either way, a last record whose quote is still open is left for the next call, so what a
line comes to never depends on where the bytes were cut. Files and streams are both read here.
"""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from manylayer.tables.formats.quotes import joins_rows, suspect_records
from manylayer.tables.limits import MOST_CELL_BYTES, MOST_COLUMNS

_BATCH_CELLS = 500_000


class DelimitedRecord(NamedTuple):
    line: int
    """The line on which the record starts, from 0."""
    fields: list[str]
    end: int
    """How many bytes have been read, up to the record's end."""
    next_line: int


class SplitProblem(Enum):
    """Why a record cannot be split, worded to follow "Line 7"."""

    STRAY_QUOTE = "has a stray quote"
    JOINED_ROWS = "opens a quote that takes in the rows below it"
    LONG_CELL = f"has a cell of over {MOST_CELL_BYTES:,} bytes"
    MANY_FIELDS = f"has over {MOST_COLUMNS:,} fields"


class SplitError(Exception):
    """A faulty record, with its first and last line from 0, as far as they are known."""

    def __init__(self, fault: SplitProblem, line: int, last_line: int = 0) -> None:
        self.fault, self.line, self.last_line = fault, line, max(line, last_line)


class SplitText(NamedTuple):
    """Some text split into records, without its blank lines."""

    frame: pl.DataFrame
    """The records' cells, padded or cut to one width."""
    lines: NDArray[np.intp]
    """The line on which each record starts, from 0."""
    widths: NDArray[np.intp]
    size: int
    """How many bytes the records take."""
    next_line: int
    error: SplitError | None = None
    """What is wrong with the record that follows them."""


def split_records(content: bytes, separator: str, width: int, *, is_last: bool) -> SplitText:
    """The records before the first faulty one. `is_last` says that no more content will come."""
    split = split_quickly(content, separator, width) or split_slowly(content, separator, width)
    is_tall = np.diff(split.lines, append=split.next_line) > 1
    for row in suspect_records(split.frame, is_tall, separator):
        fields = [cell or "" for cell in split.frame.row(row)[: split.widths[row]]]
        if lines := joins_rows(fields, separator, width):
            line = int(split.lines[row])
            size = sum(map(len, content.splitlines(keepends=True)[:line]))
            error = SplitError(SplitProblem.JOINED_ROWS, line, line + lines - 1)
            before = split.frame[:row], split.lines[:row], split.widths[:row]
            return SplitText(*before, size, line, error)
    if is_last and split.size < len(content) and not split.error:
        return split._replace(error=SplitError(SplitProblem.STRAY_QUOTE, split.next_line))
    return split


def records(content: bytes, separator: str) -> Iterator[DelimitedRecord]:
    """The records one at a time. A blank line has no fields.

    A separator that ends in a space, such as `", "`, takes in any spaces after it.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MOST_CELL_BYTES))
    line, start, end, latest = 0, 0, 0, b""

    def lines() -> Iterator[str]:
        nonlocal end, latest
        counted = 0
        for text in io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline=""):
            latest = text.encode()
            end += len(latest)
            # A long record's fields are counted before any is made, whenever it has doubled.
            if end - start > max(MOST_COLUMNS, 2 * (counted - start)):
                counted = end
                if _count_fields(content[start:end], separator[0]) > MOST_COLUMNS:
                    raise SplitError(SplitProblem.MANY_FIELDS, line)
            yield text

    is_spaced = len(separator) > 1
    reader = csv.reader(lines(), delimiter=separator[0], skipinitialspace=is_spaced, strict=True)
    try:
        for fields in reader:
            # Only the raw line tells a line of spaces from a lone quoted cell of spaces.
            is_blank = len(fields) <= 1 and latest.isspace()
            yield DelimitedRecord(line, [] if is_blank else fields, end, reader.line_num)
            line, start = reader.line_num, end
    except csv.Error as error:
        if "end of data" not in str(error):
            fault = (
                SplitProblem.LONG_CELL if "field limit" in str(error) else SplitProblem.STRAY_QUOTE
            )
            raise SplitError(fault, line) from error


def split_slowly(content: bytes, separator: str, width: int) -> SplitText:
    error = None

    def sound() -> Iterator[DelimitedRecord]:
        nonlocal error
        try:
            yield from records(content, separator)
        except SplitError as found:
            error = found

    rest, padding, last = sound(), [""] * width, DelimitedRecord(0, [], 0, 0)
    frames, shapes = [pl.DataFrame(schema=_schema(width))], []
    while batch := list(islice(rest, _BATCH_CELLS // width + 1)):
        shapes += [(line, len(fields)) for line, fields, *_ in batch if fields]
        rows = [(fields + padding)[:width] for _, fields, *_ in batch if fields]
        frames.append(pl.DataFrame(rows, schema=_schema(width), orient="row"))
        last = batch[-1]
    lines, widths = np.array(shapes, dtype=np.intp).reshape(-1, 2).T
    return SplitText(pl.concat(frames), lines, widths, last.end, last.next_line, error)


def split_quickly(content: bytes, separator: str, width: int) -> SplitText | None:
    """The same as `split_slowly`, or `None` if the text is not plain enough to be sure of that."""
    if len(separator) > 1 or (b"\r" in content and content.count(b"\r") != content.count(b"\r\n")):
        return None
    chars = np.frombuffer(content if content.endswith(b"\n") else content + b"\n", np.uint8)
    breaks, is_separator = np.flatnonzero(chars == ord("\n")), chars == ord(separator)
    last_lines = np.arange(len(breaks))
    if b'"' in content:
        quotes = np.flatnonzero(chars == ord('"'))
        beside_quotes = chars[np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])]
        unquoted = ~np.logical_xor.accumulate(chars == ord('"'))
        last_lines, is_separator = np.flatnonzero(unquoted[breaks]), is_separator & unquoted
        if (
            not len(last_lines)
            or not np.isin(beside_quotes, list(f'{separator}"\r\n'.encode())).all()
        ):
            return None
    ends = breaks[last_lines] + 1
    widths = np.diff(np.searchsorted(np.flatnonzero(is_separator), ends), prepend=0) + 1
    lines, starts = np.append(0, last_lines[:-1] + 1), np.append(0, ends[:-1])
    filled = widths > 1
    for record in np.flatnonzero(~filled):
        filled[record] = bool(content[starts[record] : ends[record]].strip())
    whole = content[: ends[-1]]
    if (widths > width).any():
        return None
    with suppress(pl.exceptions.PolarsError):
        # A first line of full width, since Polars takes the width from it and drops a BOM there.
        text = separator.join("x" * width).encode() + b"\n" + whole
        frame = pl.read_csv(text, separator=separator, schema=_schema(width), has_header=False)[1:]
        if frame.height == len(ends):
            frame = frame if filled.all() else frame.filter(filled)
            return SplitText(
                frame, lines[filled], widths[filled], len(whole), int(last_lines[-1]) + 1
            )
    return None


def _count_fields(record: bytes, separator: str) -> int:
    chars = np.frombuffer(record, np.uint8)
    parts = (chars == ord(separator)) & ~np.logical_xor.accumulate(chars == ord('"'))
    if separator == " ":
        parts[1:] &= chars[:-1] != ord(" ")
    return int(np.count_nonzero(parts)) + 1


@lru_cache(maxsize=1)
def _schema(width: int) -> pl.Schema:
    return pl.Schema(dict.fromkeys(map(str, range(width)), pl.String()))
