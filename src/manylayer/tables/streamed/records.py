"""Whole lines of CSV or JSON Lines in, runs of good records and single malformed ones out.

Cells stay text, for the gate to type. What a line comes to never depends on where the bytes were
cut, so a record that may still be incomplete is left for the next call.
"""

from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from manylayer.errors import InputError
from manylayer.tables import limits
from manylayer.tables.formats.delimited import refusal
from manylayer.tables.formats.json_rows import JsonRecord, record_of
from manylayer.tables.formats.lines import Malformed
from manylayer.tables.formats.separators import SEPARATOR_LINE, find_separator
from manylayer.tables.formats.splitting import (
    SplitError,
    SplitProblem,
    SplitText,
    records,
    split_records,
)
from manylayer.tables.names import names_of
from manylayer.tables.table_file import TableFile, option

NOT_TEXT = "is not UTF-8 text"


class RecordRun(NamedTuple):
    """What some bytes hold: rows, or else one malformed record."""

    size: int
    rows: int
    cells: dict[str, pl.Series]
    problem: str | None = None
    """What is wrong, worded to follow "Line 7"."""


class JsonLines:
    """One object to a line. A key that a line lacks is a blank."""

    def pieces(self, content: bytes, *, is_last: bool) -> Iterator[RecordRun]:
        return _runs((len(line), self._record(line)) for line in content.splitlines(keepends=True))

    def _record(self, line: bytes) -> JsonRecord | str | None:
        if line.isspace():
            return None
        try:
            return record_of(line.decode())
        except UnicodeError:
            return NOT_TEXT
        except Malformed as problem:
            return str(problem)


class DelimitedLines:
    """The records under one header, each with as many fields as it has."""

    def __init__(self, header: bytes, file: TableFile) -> None:
        if _text_size(header) < len(header):
            raise InputError(
                f"{file} is not text. A stream is CSV or JSON Lines; "
                f"if it is one, give {option(file, 'encoding')}."
            )
        self.separator = find_separator(header, file)
        declared = SEPARATOR_LINE.match(header)
        try:
            record = next(
                records(header[declared.end() if declared else 0 :], self.separator), None
            )
            if not record:
                raise SplitError(SplitProblem.STRAY_QUOTE, 0)
        except SplitError as error:
            raise refusal(error, 1 + bool(declared), str(file)) from error
        limits.check_columns(len(record.fields), str(file))
        self.names = names_of(record.fields)

    def pieces(self, content: bytes, *, is_last: bool) -> Iterator[RecordRun]:
        while content:
            text = content[: _text_size(content)]
            is_all = len(text) == len(content)
            split = split_records(
                text, self.separator, len(self.names), is_last=is_last or not is_all
            )
            yield from self._by_width(split, text[: split.size])
            if is_all and not split.error:
                return
            # Only the line that opened a stray quote is lost, not those that it swallowed.
            size = len(content[split.size :].splitlines(keepends=True)[0])
            yield RecordRun(size, 0, {}, split.error.fault.value if split.error else NOT_TEXT)
            content = content[split.size + size :]

    def _by_width(self, split: SplitText, content: bytes) -> Iterator[RecordRun]:
        """The runs of records that have the header's width, and the others one by one."""
        width = len(self.names)
        odd = np.flatnonzero(split.widths != width).tolist()
        row = used = 0
        if odd:
            starts = [0, *accumulate(map(len, content.splitlines(keepends=True)))]
            for at in odd:
                start, fields = starts[split.lines[at]], split.widths[at]
                end = start + next(records(content[start:], self.separator)).end
                if start > used:
                    yield self._piece(start - used, split.frame[row:at])
                if fields < width and not content[:end].endswith((b"\n", b"\r")):
                    # It takes no bytes, so a file that is still being written resumes before it.
                    yield RecordRun(0, 0, {}, f"is cut short, at {fields} of {width} fields")
                    return
                problem = f"has {fields} field{'s' * bool(fields > 1)} but the header has {width}"
                yield RecordRun(end - start, 0, {}, problem)
                row, used = at + 1, end
        if used < len(content):
            yield self._piece(len(content) - used, split.frame[row:])

    def _piece(self, size: int, frame: pl.DataFrame) -> RecordRun:
        return RecordRun(
            size, frame.height, dict(zip(self.names, frame.get_columns(), strict=True))
        )


def _runs(records: Iterable[tuple[int, JsonRecord | str | None]]) -> Iterator[RecordRun]:
    """Gather sizes and records, among which a text is a problem and `None` an empty line."""
    for is_malformed, group in groupby(records, key=lambda pair: isinstance(pair[1], str)):
        run = list(group)
        if is_malformed:
            yield from (RecordRun(size, 0, {}, str(problem)) for size, problem in run)
            continue
        rows = [record for _, record in run if isinstance(record, dict)]
        names = dict.fromkeys(name for row in rows for name in row)
        cells = {n: pl.Series([row.get(n) for row in rows], dtype=pl.String) for n in names}
        yield RecordRun(sum(size for size, _ in run), len(rows), cells)


def _text_size(content: bytes) -> int:
    """The bytes that come before the first line that is no text."""
    end = len(text := content.partition(b"\0")[0])
    try:
        text.decode()
    except UnicodeDecodeError as error:
        end = error.start
    if end == len(content):
        return end
    return max(content.rfind(b"\n", 0, end), content.rfind(b"\r", 0, end)) + 1
