"""Whole lines of delimited UTF-8 in, records of untouched text out.

Polars is fast, but pads short rows in silence and knows no line numbers, so the records are
measured beside it. Text that it might misread, such as a bare inch mark, goes to the `csv` module
instead. Either way, a last record whose quote is still open is left for the next call.
"""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from manylayer.tables.limits import MOST_CELL_BYTES

_BATCH_CELLS = 500_000


class Record(NamedTuple):
    line: int
    """Where it starts, from 0."""
    fields: list[str]
    end: int
    """The bytes that have been read, with it."""
    next_line: int


class Split(NamedTuple):
    """Records, without the blank lines."""

    frame: pl.DataFrame
    """Their cells, padded or cut to one width."""
    lines: NDArray[np.intp]
    """Where each starts, from 0."""
    widths: NDArray[np.intp]
    size: int
    """The bytes that they take."""
    next_line: int


class SplitError(Exception):
    """The record on this line, from 0, has a stray quote or else too long a cell."""

    def __init__(self, line: int, *, is_long: bool = False) -> None:
        self.line, self.is_long = line, is_long


def records(content: bytes, separator: str) -> Iterator[Record]:
    """The records one at a time. A blank line has no fields.

    A separator that ends in a space, such as `", "`, takes in any spaces after it.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MOST_CELL_BYTES))
    end, latest = 0, b""

    def lines() -> Iterator[str]:
        nonlocal end, latest
        for text in io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline=""):
            latest = text.encode()
            end += len(latest)
            yield text

    is_spaced, line = len(separator) > 1, 0
    reader = csv.reader(lines(), delimiter=separator[0], skipinitialspace=is_spaced, strict=True)
    try:
        for fields in reader:
            # Only the raw line tells a line of spaces from a lone quoted cell of spaces.
            is_blank = len(fields) <= 1 and latest.isspace()
            yield Record(line, [] if is_blank else fields, end, reader.line_num)
            line = reader.line_num
    except csv.Error as error:
        if "end of data" not in str(error):
            raise SplitError(line, is_long="field limit" in str(error)) from error


def split_slowly(content: bytes, separator: str, width: int) -> Split:
    rest, padding, last = records(content, separator), [""] * width, Record(0, [], 0, 0)
    frames, shapes = [pl.DataFrame(schema=_schema(width))], []
    while batch := list(islice(rest, _BATCH_CELLS // width + 1)):
        shapes += [(line, len(fields)) for line, fields, *_ in batch if fields]
        rows = [(fields + padding)[:width] for _, fields, *_ in batch if fields]
        frames.append(pl.DataFrame(rows, schema=_schema(width), orient="row"))
        last = batch[-1]
    lines, widths = np.array(shapes, dtype=np.intp).reshape(-1, 2).T
    return Split(pl.concat(frames), lines, widths, last.end, last.next_line)


def split_quickly(content: bytes, separator: str, width: int) -> Split | None:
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
            return Split(frame, lines[filled], widths[filled], len(whole), int(last_lines[-1]) + 1)
    return None


@lru_cache(maxsize=1)
def _schema(width: int) -> pl.Schema:
    return pl.Schema(dict.fromkeys(map(str, range(width)), pl.String()))
