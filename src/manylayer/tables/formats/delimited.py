"""Delimited text of any length, as a header and parts of untouched text."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from manylayer.errors import InputError, warn
from manylayer.tables import limits
from manylayer.tables.formats.footing import Rows, data_rows
from manylayer.tables.formats.heading import SAMPLED_ROWS, Row, find_heading
from manylayer.tables.formats.splitting import (
    Record,
    SplitError,
    records,
    split_quickly,
    split_slowly,
)
from manylayer.tables.stored import Stored, store
from manylayer.tables.table_file import TableFile, option

SEPARATORS = ",;\t|"
_HEAD_BYTES = 1 << 16
_MOST_PART_BYTES = 4 * limits.MOST_ROW_BYTES
_SEPARATOR_LINE = re.compile(rb'"?sep=([^"\r\n\x80-\xff])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)


class _Lines:
    """The bytes of a file that are not yet used, handed out in whole lines."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks, self._held = iter(chunks), b""
        self.line = 1
        self.is_last = False

    def peek(self, size: int) -> bytes:
        """About so many bytes, or all that are left if those are not many more."""
        pieces, held, enough = [self._held], len(self._held), size * 5 // 4 + 1
        while held <= enough and (chunk := next(self._chunks, b"")):
            pieces.append(chunk)
            held += len(chunk)
        self._held, self.is_last = b"".join(pieces), held <= enough
        if self.is_last:
            return self._held
        end = self._held.rfind(b"\n", 0, size) + 1 or self._held.rfind(b"\r", 0, size - 1) + 1
        return self._held[:end]

    def use(self, size: int, lines: int) -> None:
        self._held, self.line = self._held[size:], self.line + lines


class Delimited:
    """A file whose header has been found, and whose rows are still to be read."""

    def __init__(self, chunks: Iterable[bytes], file: TableFile) -> None:
        self._lines, self._file = _Lines(chunks), file
        head = self._head()
        if told := _SEPARATOR_LINE.match(head):
            self._lines.use(told.end(), 1)
            head = head[told.end() :]
        self.separator = file.separator or (told[1].decode() if told else _separator(head))
        sample = self._sample(head)
        rows = [Row(self._lines.line + record.line, record.fields) for record in sample]
        self._header, start = find_heading(rows, file)
        limits.check_columns(len(self._header), str(file))
        if _all_end_in_separator(sample[start:], len(self._header)):
            self._header.append("")
        self._lines.use(sample[start - 1].end, sample[start - 1].next_line)
        self._row_bytes = max(
            1, (sample[-1].end - sample[start - 1].end) / max(1, len(sample) - start)
        )

    def parts(self, cells: int) -> Iterator[list[Stored]]:
        """The rows, about so many cells at a time."""
        width, first_short, short = len(self._header), "", 0
        for rows in data_rows(self._splits(max(1, cells // width)), str(self._file)):
            if len(long := np.flatnonzero(rows.widths > width)):
                raise InputError(
                    f"Line {rows.lines[long[0]]} of {self._file} has {rows.widths[long[0]]} fields "
                    f"but the header has {width}. Put quotes around a cell that holds "
                    f"{self.separator[0]!r}, or give another {option(self._file, 'separator')}."
                )
            if len(at := np.flatnonzero(rows.widths < width)):
                line = f"Line {rows.lines[at[0]]} of {self._file} has {rows.widths[at[0]]}"
                first_short, short = first_short or line, short + len(at)
            yield store(self._header, rows.frame.get_columns(), untyped=True)
        if short:
            others = f" In all, {short:,} lines are short." if short > 1 else ""
            warn(f"{first_short} of {width} fields; the rest are read as blank.{others}")

    def _head(self) -> bytes:
        """Enough lines to find the header among."""
        size, wanted = _HEAD_BYTES, (self._file.header_row or 0) + 10
        while True:
            head = self._lines.peek(size)
            if self._lines.is_last or _count_lines(head.strip()) >= wanted:
                return head
            if size > limits.MOST_ROW_BYTES:
                if not head:
                    raise limits.long_row(str(self._file))
                return head
            size *= 4

    def _sample(self, head: bytes) -> list[Record]:
        """The first records. Spaces that align columns or precede quotes join the separator."""
        first = head[:_HEAD_BYTES]
        is_spaced = f'{self.separator} "'.encode() in first
        if self.separator == " " or (is_spaced and f'{self.separator}"'.encode() not in first):
            self.separator += " "
        sample: list[Record] = []
        try:
            filled = (record for record in records(head, self.separator) if record.fields)
            sample.extend(islice(filled, SAMPLED_ROWS + (self._file.header_row or 0)))
        except SplitError as error:
            raise self._unsplit(error) from error
        if not sample and head.strip():
            raise self._unsplit(SplitError(0))
        return sample

    def _splits(self, rows: int) -> Iterator[Rows]:
        """About so many records at a time, with their lines counted from the start."""
        lines, width = self._lines, len(self._header)
        size = usual = min(int(rows * self._row_bytes) + 1, _MOST_PART_BYTES)
        while True:
            content = lines.peek(size)
            # Each line is padded to the full width, so short ones must come fewer at a time.
            if size == usual > 1 and _count_lines(content) > 2 * rows + SAMPLED_ROWS:
                size = usual = usual // 2
                continue
            try:
                split = split_quickly(content, self.separator, width)
                split = split or split_slowly(content, self.separator, width)
            except SplitError as error:
                raise self._unsplit(error) from error
            found = Rows(split.frame, split.lines + lines.line, split.widths)
            lines.use(split.size, split.next_line)
            if lines.is_last and split.size < len(content):
                raise self._unsplit(SplitError(0))
            if not (split.size or lines.is_last) and size > limits.MOST_ROW_BYTES:
                raise limits.long_row(str(self._file))
            size, content = usual if split.size else 2 * size, b""
            yield found
            if lines.is_last:
                return

    def _unsplit(self, error: SplitError) -> InputError:
        where = f"line {self._lines.line + error.line} of {self._file}"
        if error.is_long:
            return InputError(
                f"A cell on {where} is over {limits.MOST_CELL_BYTES:,} bytes long, which is the "
                "limit. Shorten it, or close its quotes."
            )
        return InputError(f"Cannot read {where}: a quote is stray or left open. Check its quotes.")


def _separator(head: bytes) -> str:
    """The one that splits most of the first records alike, and then most finely."""

    def fit(separator: str) -> tuple[int, int]:
        widths = Counter[int]()
        with suppress(SplitError):
            spaced = records(head, separator + " ") if separator.encode() in head else ()
            for record in islice((record for record in spaced if record.fields), SAMPLED_ROWS):
                widths[len(record.fields)] += 1
        return max(((uses, width) for width, uses in widths.items() if width > 1), default=(0, 0))

    return max(SEPARATORS, key=fit)


def _all_end_in_separator(sample: list[Record], width: int) -> bool:
    """Some programs end every row with one, but not the header."""
    return len(sample) > 1 and all(record.fields[width:] == [""] for record in sample)


def _count_lines(content: bytes) -> int:
    return max(content.count(b"\n"), content.count(b"\r") if b"\r" in content else 0)
