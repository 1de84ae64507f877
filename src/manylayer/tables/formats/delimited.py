"""Delimited text of any length, as a header and parts of untouched text."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from manylayer.errors import InputError, warn
from manylayer.tables import limits
from manylayer.tables.formats.footing import FileRows, data_rows
from manylayer.tables.formats.heading import SAMPLED_ROWS, Row, find_heading
from manylayer.tables.formats.meter import Meter
from manylayer.tables.formats.quotes import joins_rows
from manylayer.tables.formats.separators import SEPARATOR_LINE, find_separator
from manylayer.tables.formats.splitting import (
    DelimitedRecord,
    SplitError,
    SplitProblem,
    records,
    split_records,
)
from manylayer.tables.stored import Stored, store
from manylayer.tables.table_file import TableFile, option, remembered

_HEAD_BYTES = 1 << 16
_MOST_PART_BYTES = 4 * limits.MOST_ROW_BYTES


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

    def __init__(self, text: Meter, file: TableFile) -> None:
        self._lines, self._file = _Lines(text), file
        self._above = max(file.header_row or 0, remembered(file).header_row or 0)
        head = self._head()
        self.separator = find_separator(head, file)
        if declared := SEPARATOR_LINE.match(head):
            self._lines.use(declared.end(), 1)
            head = head[declared.end() :]
        sample = self._sample(head)
        rows = [Row(self._lines.line + record.line, record.fields) for record in sample]
        self._header, start = find_heading(rows, file)
        if _all_end_in_separator(sample[start:], len(self._header)):
            self._header.append("")
        self.width = len(self._header)
        text.expect(self.width)
        above = sample[start - 1] if start else DelimitedRecord(0, [], 0, 0)
        self._lines.use(above.end, above.next_line)
        self._row_bytes = max(1, (sample[-1].end - above.end) / max(1, len(sample) - start))

    def parts(self, cells: int) -> Iterator[list[Stored]]:
        """The rows, about so many cells at a time."""
        width, first_short, short = self.width, "", 0
        splits = self._splits(max(1, cells // width))
        for rows in data_rows(splits, self._file, self._header):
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
        size, wanted = _HEAD_BYTES, self._above + 10
        while True:
            head = self._lines.peek(size)
            if self._lines.is_last or _count_lines(head.strip()) >= wanted:
                return head
            if size > limits.MOST_ROW_BYTES:
                if not head:
                    raise limits.long_row(str(self._file))
                return head
            size *= 4

    def _sample(self, head: bytes) -> list[DelimitedRecord]:
        """The first records."""
        sample: list[DelimitedRecord] = []
        try:
            filled = (record for record in records(head, self.separator) if record.fields)
            sample.extend(islice(filled, SAMPLED_ROWS + self._above))
            if not sample and head.strip():
                raise SplitError(SplitProblem.STRAY_QUOTE, 0)
            for width, _ in Counter(len(record.fields) for record in sample).most_common(1):
                for line, fields, _, next_line in sample:
                    if next_line > line + 1 and joins_rows(fields, self.separator, width):
                        raise SplitError(SplitProblem.JOINED_ROWS, line, next_line - 1)
        except SplitError as error:
            raise refusal(error, self._lines.line, str(self._file)) from error
        return sample

    def _splits(self, rows: int) -> Iterator[FileRows]:
        """About so many records at a time, with their lines counted from the start."""
        lines = self._lines
        size = usual = min(int(rows * self._row_bytes) + 1, _MOST_PART_BYTES)
        while True:
            content = lines.peek(size)
            # Each line is padded to the full width, so short ones must come fewer at a time.
            if size == usual > 1 and _count_lines(content) > 2 * rows + SAMPLED_ROWS:
                size = usual = usual // 2
                continue
            split = split_records(content, self.separator, self.width, is_last=lines.is_last)
            if split.error:
                raise refusal(split.error, lines.line, str(self._file))
            is_open = lines.is_last and not content.endswith((b"\n", b"\r"))
            found = FileRows(split.frame, split.lines + lines.line, split.widths, is_open)
            lines.use(split.size, split.next_line)
            if not (split.size or lines.is_last) and size > limits.MOST_ROW_BYTES:
                raise limits.long_row(str(self._file))
            size, content = usual if split.size else 2 * size, b""
            yield found
            if lines.is_last:
                return


def refusal(error: SplitError, first_line: int, file: str) -> InputError:
    """The message for a faulty record, in content that starts on this line."""
    line = first_line + error.line
    match error.fault:
        case SplitProblem.MANY_FIELDS:
            return limits.many_columns(file)
        case SplitProblem.LONG_CELL:
            return InputError(
                f"A cell on line {line} of {file} is over {limits.MOST_CELL_BYTES:,} bytes long, "
                "which is the limit. Shorten it, or close its quotes."
            )
        case SplitProblem.JOINED_ROWS:
            return InputError(
                f"Stray quotes join lines {line} to {first_line + error.last_line} of {file} into "
                'one cell, though each is a row. Delete the quotes, or write 5" as "5""".'
            )
        case SplitProblem.STRAY_QUOTE:
            return InputError(
                f"Cannot read line {line} of {file}: a quote is stray or left open. "
                "Check its quotes."
            )


def _all_end_in_separator(sample: list[DelimitedRecord], width: int) -> bool:
    """Some programs end every row with one, but not the header."""
    return len(sample) > 1 and all(record.fields[width:] == [""] for record in sample)


def _count_lines(content: bytes) -> int:
    return max(content.count(b"\n"), content.count(b"\r") if b"\r" in content else 0)
