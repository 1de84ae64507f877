"""Delimited text of any length, as a header and parts of untouched text."""

import codecs
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from manylayer.errors import InputError, InputWarning
from manylayer.tables.formats.splitting import (
    QuoteError,
    Record,
    Split,
    records,
    split_quickly,
    split_slowly,
)
from manylayer.tables.stored import Stored, store

SEPARATORS = ",;\t|"
_SAMPLED_ROWS = 20
_HEAD_BYTES = 1 << 20


class _Lines:
    """The bytes of a file that are not yet used, handed out in whole lines."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks, self._held = iter(chunks), b""
        self.line = 1
        self.is_last = False

    def peek(self, size: int) -> bytes:
        """About so many bytes, or all that are left if those are not many more."""
        pieces, held = [self._held], len(self._held)
        while held <= size * 5 // 4 and (chunk := next(self._chunks, b"")):
            pieces.append(chunk)
            held += len(chunk)
        self._held, self.is_last = b"".join(pieces), held <= size * 5 // 4
        if self.is_last:
            return self._held
        end = self._held.rfind(b"\n", 0, size) + 1 or self._held.rfind(b"\r", 0, size - 1) + 1
        return self._held[:end]

    def use(self, size: int) -> None:
        self.line += self._held.count(b"\n", 0, size) or self._held.count(b"\r", 0, size)
        self._held = self._held[size:]


def read_delimited(chunks: Iterable[bytes], file: str, cells: int) -> Iterator[list[Stored]]:
    """Split a file's content into parts. `file` names it in messages."""
    lines = _Lines(chunks)
    if lines.peek(_HEAD_BYTES).startswith(codecs.BOM_UTF8):
        lines.use(len(codecs.BOM_UTF8))
    head = _utf8(lines.peek(_HEAD_BYTES), lines.line, file)
    separator = max(SEPARATORS, key=lambda candidate: _fit(head, candidate))
    if not (sample := _sample(head, separator)):
        if head.strip():
            raise _misquoted(1, file)
        raise InputError(f"{file} is empty. A table needs a header and at least one row.")
    header, short = sample[0].fields, []
    lines.use(sample[0].end)
    size = cells * len(head) // ((head.count(b"\n") + head.count(b"\r") + 1) * len(header)) + 1
    for split in _splits(lines, separator, len(header), size, file):
        short.append(_short_lines(split, file))
        yield store(header, split.frame.rechunk().get_columns(), untyped=True)
    if len(found := np.concatenate(short)):
        others = f" In all, {len(found):,} lines are short." if len(found) > 1 else ""
        warnings.warn(
            f"Line {found[0, 0]} of {file} has {found[0, 1]} of {len(header)} fields; "
            f"the rest are read as blank.{others}",
            InputWarning,
            stacklevel=2,
        )


def _splits(lines: _Lines, separator: str, width: int, size: int, file: str) -> Iterator[Split]:
    """The records in about `size` bytes at a time, with their lines counted from the start."""
    while True:
        content = _utf8(lines.peek(size), lines.line, file)
        try:
            split = split_quickly(content, separator, width)
            split = split or split_slowly(content, separator, width)
        except QuoteError as error:
            raise _misquoted(lines.line + error.args[0], file) from error
        split = split._replace(lines=split.lines + lines.line)
        lines.use(split.size)
        if lines.is_last and split.size < len(content):
            raise _misquoted(lines.line, file)
        del content
        yield split
        if lines.is_last:
            return
        size *= 1 if split.size else 2


def _utf8(content: bytes, line: int, file: str) -> bytes:
    if b"\0" in content:
        raise InputError(f"{file} is not UTF-8 text. Save it as UTF-8 CSV or as Parquet.")
    try:
        content.decode()
    except UnicodeDecodeError as error:
        line += content.count(b"\n", 0, error.start)
        raise InputError(f"Line {line} of {file} is not UTF-8 text. Save it as UTF-8.") from error
    return content


def _misquoted(line: int, file: str) -> InputError:
    return InputError(f"Cannot read line {line} of {file}: a quote is stray. Check its quotes.")


def _sample(content: bytes, separator: str) -> list[Record]:
    sample: list[Record] = []
    with suppress(QuoteError):
        sample.extend(islice((r for r in records(content, separator) if r.fields), _SAMPLED_ROWS))
    return sample


def _fit(content: bytes, separator: str) -> tuple[int, int]:
    """How many of the first records a separator splits as it does the header, and how finely."""
    widths = [len(record.fields) for record in _sample(content, separator)]
    return (widths.count(widths[0]), widths[0]) if widths and widths[0] > 1 else (0, 0)


def _short_lines(split: Split, file: str) -> np.ndarray:
    """The line and width of each record with too few fields. One with too many is refused."""
    lines, widths, width = split.lines, split.widths, split.frame.width
    if len(long := np.flatnonzero(widths > width)):
        raise InputError(
            f"Line {lines[long[0]]} of {file} has {widths[long[0]]} fields but the header has "
            f"{width}. Put quotes around a cell that holds the separator."
        )
    return np.column_stack([lines, widths])[widths < width]
