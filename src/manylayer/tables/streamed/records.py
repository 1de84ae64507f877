"""Whole lines of CSV or JSON Lines in, runs of good records and single malformed ones out.

Cells stay text, for the gate to type. What a line comes to never depends on where the bytes were
cut, so a record that may still be incomplete is left for the next call.
"""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import polars as pl

from manylayer.errors import InputError, warn
from manylayer.tables import limits
from manylayer.tables.formats.delimited import SEPARATORS
from manylayer.tables.formats.json_rows import Record, record_of
from manylayer.tables.formats.lines import Malformed
from manylayer.tables.formats.parquet import PARQUET_MARK
from manylayer.tables.formats.splitting import split_quickly
from manylayer.tables.formats.workbook_checks import OLD_MARK, ZIP_MARK
from manylayer.tables.names import names_of

NOT_TEXT = "is not UTF-8 text"
_OTHER_FORMATS = {
    ZIP_MARK: "a workbook or a zip archive",
    OLD_MARK: "a workbook",
    PARQUET_MARK: "Parquet",
}


class Piece(NamedTuple):
    """What some bytes hold: rows, or else one malformed record."""

    size: int
    rows: int
    cells: dict[str, pl.Series]
    problem: str | None = None
    """What is wrong, worded to follow "Line 7"."""


class JsonLines:
    """One object to a line. A key that a line lacks is a blank."""

    def pieces(self, content: bytes, *, is_last: bool) -> Iterator[Piece]:
        return _runs((len(line), self._record(line)) for line in _lines(content))

    def _record(self, line: bytes) -> Record | str | None:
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

    def __init__(self, header: bytes, file: str, separator: str | None) -> None:
        if not _is_text(header):
            if form := _OTHER_FORMATS.get(header[:4]):
                raise InputError(
                    f"{file} is {form}, but a stream is CSV or JSON Lines. "
                    "Use `manylayer learn`, or save the table as CSV."
                )
            raise InputError(
                f"{file} is not UTF-8 text. A stream is CSV or JSON Lines; "
                "for another encoding, give --encoding."
            )
        lines = [line.decode() for line in _lines(header)]
        try:
            splits = {s: next(csv.reader(lines, delimiter=s)) for s in separator or SEPARATORS}
        except csv.Error as error:
            raise InputError(f"Cannot read the header of {file}. End it with a newline.") from error
        self.separator = max(splits, key=lambda candidate: len(splits[candidate]))
        self.names, self.file = names_of(splits[self.separator]), file
        limits.check_columns(len(self.names), file)

    def pieces(self, content: bytes, *, is_last: bool) -> Iterator[Piece]:
        width = len(self.names)
        split = split_quickly(content, self.separator, width) if _is_text(content) else None
        if split is None or split.size < len(content) or (split.widths != width).any():
            return _runs(self._records(_lines(content), is_last))
        cells = dict(zip(self.names, split.frame.get_columns(), strict=True))
        return iter([Piece(len(content), split.frame.height, cells)])

    def _records(
        self, lines: Sequence[bytes], is_last: bool
    ) -> Iterator[tuple[int, Record | str | None]]:
        start = 0
        while start < len(lines):
            texts = (lines[i].decode(errors="replace") for i in range(start, len(lines)))
            reader = csv.reader(texts, delimiter=self.separator, strict=True)
            try:
                fields = next(reader)
            except csv.Error as error:
                if "end of data" in str(error) and not is_last:
                    return
                # Only the line that opened the quote is lost, not those that it swallowed.
                yield len(lines[start]), "has a stray quote or carriage return"
                start += 1
            else:
                raw = b"".join(lines[start : start + reader.line_num])
                yield len(raw), self._record(raw, fields)
                start += reader.line_num

    def _record(self, raw: bytes, fields: list[str]) -> Record | str | None:
        width = len(self.names)
        if raw.isspace() and len(fields) <= 1:
            return None
        if not _is_text(raw):
            return NOT_TEXT
        if len(fields) < width and not raw.endswith(b"\n"):
            doubt = f"The last line of {self.file} has {len(fields)} of {width} fields"
            warn(f"{doubt}; the rest are read as blank.")
        elif len(fields) != width:
            return f"has {len(fields)} field{'s' * (len(fields) > 1)} but the header has {width}"
        return dict.fromkeys(self.names) | dict(zip(self.names, fields, strict=False))


def _runs(records: Iterable[tuple[int, Record | str | None]]) -> Iterator[Piece]:
    """Gather sizes and records, among which a text is a problem and `None` an empty line."""
    for is_malformed, group in groupby(records, key=lambda pair: isinstance(pair[1], str)):
        run = list(group)
        if is_malformed:
            yield from (Piece(size, 0, {}, str(problem)) for size, problem in run)
            continue
        rows = [record for _, record in run if isinstance(record, dict)]
        names = dict.fromkeys(name for row in rows for name in row)
        cells = {n: pl.Series([row.get(n) for row in rows], dtype=pl.String) for n in names}
        yield Piece(sum(size for size, _ in run), len(rows), cells)


def _lines(content: bytes) -> list[bytes]:
    *whole, last = content.split(b"\n")
    return [line + b"\n" for line in whole] + [last] * bool(last)


def _is_text(content: bytes) -> bool:
    try:
        return "\0" not in content.decode()
    except UnicodeDecodeError:
        return False
