"""Which rows are data: not totals, repeated headers or empty rows, nor the notes at the foot."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from manylayer.errors import warn
from manylayer.tables.cells.numbers import DIGITS, precision
from manylayer.tables.column import Floats, Mask
from manylayer.tables.formats.sections import refuse_second_table, repeated_headers
from manylayer.tables.formats.subtotals import COLUMNS_ADDED, TOTAL_WORDS, Subtotals, numbers_in
from manylayer.tables.names import shown
from manylayer.tables.table_file import PlainFile, TableFile

_FOOT_ROWS = 20
_ROWS_COMPARED = 10
_LEAST_NOTE_WORDS = 3
_TOTAL = re.compile(
    rf"(?:{TOTAL_WORDS}|total général|average|mean)"
    r"(?: (?:19|20)\d\d| ?\(.{1,20}\)| (?:ttc|ht|eur|usd|gbp|chf|netto?|brutto|gross))*\W*",
    re.IGNORECASE,
)
_ENDS_IN_TOTAL = re.compile(rf"\s{_TOTAL.pattern}$", re.IGNORECASE)
_NOTE = re.compile(
    r"[*†©\x1a]|# |```|\(\d+ rows?\b|(?:sources?|notes?|quelle)\b ?:"
    r"|(?:generated|exported|printed)(?::| (?:on|at|by|from|with|\d))",
    re.IGNORECASE,
)


class FileRows(NamedTuple):
    """Some of a table's rows, as text."""

    frame: pl.DataFrame
    lines: NDArray[np.intp]
    """Each one's line in the file or row in the sheet, from 1."""
    widths: NDArray[np.intp]
    """How many fields each row came with."""
    is_open: bool = False
    """The file ends in the middle of the last one's line."""

    def where(self, keep: Mask) -> "FileRows":
        if keep.all():
            return self
        return FileRows(
            self.frame.filter(keep),
            self.lines[keep],
            self.widths[keep],
            self.is_open and bool(keep[-1]),
        )

    def then(self, later: "FileRows") -> "FileRows":
        frame = pl.concat([self.frame, later.frame], rechunk=True)
        return FileRows(
            frame,
            np.append(self.lines, later.lines),
            np.append(self.widths, later.widths),
            later.is_open,
        )


def data_rows(
    parts: Iterable[FileRows], source: TableFile, header: Sequence[str] = ()
) -> Iterator[FileRows]:
    """The parts with only their data. An empty part is given only if there is no other."""
    if isinstance(source, PlainFile):
        yield from map(_without_empty, parts)
        return
    file = str(source)
    subtotals, totals, headers = Subtotals(), list[int](), list[int]()

    def sifted(rows: FileRows) -> FileRows:
        rows = _without_empty(rows)
        is_header = repeated_headers(rows.frame, rows.lines, header, file)
        headers.extend(rows.lines[is_header])
        refuse_second_table(rows.frame, rows.lines, is_header, file)
        rows = rows.where(~is_header)
        is_total = subtotals.find(rows.frame)
        totals.extend(rows.lines[is_total])
        return rows.where(~is_total)

    rest = map(sifted, parts)
    held, is_whole = next(rest), True
    for rows in rest:
        if not len(rows.lines):
            continue
        # Should these rows be the last, the foot must be seen with some rows above it.
        lent = 2 * _FOOT_ROWS if len(rows.lines) < 2 * _FOOT_ROWS else 0
        is_done = np.arange(len(held.lines)) < len(held.lines) - lent
        if is_done.any():
            is_whole = False
            yield held.where(is_done)
        held = rows if is_done.all() else held.where(~is_done).then(rows)
    latest = totals[-1] if totals else 0
    closing = latest if subtotals.is_closed else None
    # What is left of a row that was cut short may look like a note, but it follows no gap.
    is_cut = held.is_open and any(
        line - 1 in (latest, *headers[-1:], *held.lines[-2:]) for line in held.lines[-1:]
    )
    end, last_totals = _data_end(held._replace(is_open=is_cut), file, is_whole, closing)
    _tell_skipped(sorted(totals + last_totals), "holds totals", file)
    _tell_skipped(headers, "repeats the header", file)
    yield held.where(np.arange(len(held.lines)) < end)


def _tell_skipped(lines: Sequence[int], reason: str, file: str) -> None:
    if lines:
        others = f" Nor are {len(lines) - 1:,} more such lines." if len(lines) > 2 else ""
        others = f" Nor is line {lines[1]}." if len(lines) == 2 else others
        warn(
            f"Line {lines[0]} of {file} {reason}, so it is no row: it is not checked, numbered or "
            f"written out.{others}"
        )


def _without_empty(rows: FileRows) -> FileRows:
    """Drop the empty rows, except in a lone column, where each is a blank cell."""
    if rows.frame.width == 1:
        return rows
    empty = np.arange(len(rows.lines))
    for cells in rows.frame.iter_columns():
        blank = cells.gather(empty).str.strip_chars().fill_null("") == ""
        if not len(empty := empty[blank.to_numpy()]):
            return rows
    return rows.where(~np.isin(np.arange(len(rows.lines)), empty))


def _data_end(
    rows: FileRows, file: str, is_whole: bool, closing: int | None
) -> tuple[int, list[int]]:
    """How many of the last part's rows are data, and the lines of the totals under them.

    `closing` is the line of a total of the whole table, which has been taken out already.
    """
    frame, lines, height = rows.frame, rows.lines, len(rows.lines)
    if frame.width == 1 or height < 2:
        return height, []
    lone = height  # from here on, each row has one cell
    while lone > max(1, height - _FOOT_ROWS) and len(_filled(frame, lone - 1)) == 1:
        lone -= 1
    totals = lone
    while totals > max(2, lone - 3) and (_label(frame, totals - 1) or _ends_so(frame, totals - 1)):
        totals -= 1
    for start in range(totals, lone) if totals < lone else [lone - 1]:
        if _is_totals(frame[: start + 1], is_whole):
            return start, lines[start:lone].tolist()
    if called := [row for row in range(totals, lone) if _label(frame, row)]:
        warn(
            f"Line {lines[called[0]]} of {file} is called {_label(frame, called[0])!r} but "
            "is no sum of the rows above, so it is read as data. If it is none, delete it."
        )
    for start in range(lone, height):
        if closing and lines[start - 1] < closing < lines[start]:
            return start, []
        if _is_note(frame, start, is_cut=rows.is_open and start == height - 1):
            note = shown("".join(_filled(frame, start).values()))
            warn(f"Line {lines[start]} of {file} is a note, {note}, so the table ends above it.")
            return start, []
    return height, []


def _filled(frame: pl.DataFrame, row: int) -> dict[int, str]:
    return {i: text for i, cell in enumerate(frame.row(row)) if (text := (cell or "").strip())}


def _label(frame: pl.DataFrame, row: int) -> str | None:
    """The word for totals that opens a row, unless it is a label like any other in its column."""
    place, text = next(iter(_filled(frame, row).items()))
    if not _TOTAL.fullmatch(text) or (frame[:row, place].str.strip_chars() == text).any():
        return None
    return text


def _ends_so(frame: pl.DataFrame, row: int) -> bool:
    """Whether a row opens with a label such as `Class average`, unlike most above it."""
    place, text = next(iter(_filled(frame, row).items()))
    if not _ENDS_IN_TOTAL.search(text):
        return False
    above = frame[:row, place].drop_nulls().tail(1000).str.strip_chars()
    return 2 * sum(bool(_ENDS_IN_TOTAL.search(cell)) for cell in above) <= len(above)


def _is_note(frame: pl.DataFrame, row: int, is_cut: bool) -> bool:
    """Whether a row's one cell is marked as a note, or is far wordier than those above it."""
    [(place, text)] = _filled(frame, row).items()
    above = frame[:row, place].drop_nulls().tail(1000).str.strip_chars()
    words = max((len(cell.split()) for cell in above), default=0)
    if _NOTE.match(text):
        return not any(map(_NOTE.match, above)) and not (is_cut and text[0] in "*#")
    return not is_cut and place == 0 and len(text.split()) > max(2 * words, _LEAST_NOTE_WORDS - 1)


def _is_totals(frame: pl.DataFrame, is_whole: bool) -> bool:
    """Whether the last row sums up the others. Unless its label says so, most of it must."""
    label = _label(frame, frame.height - 1)
    last = _filled(frame, frame.height - 1)
    opens_so = bool(_TOTAL.fullmatch(next(iter(last.values())).split()[0]))
    ends_so = _ends_so(frame, frame.height - 1)
    is_hinted = frame.height >= 6 and (opens_so or ends_so or _stands_out(frame))
    if frame.height < 3 or not (label or is_hinted):
        return False
    columns = [numbers_in(frame[:, place]) for place in list(last)[:COLUMNS_ADDED]]
    figures = [values for values in columns if np.isfinite(values[-1])]
    sums = sum(_adds_up(values, is_whole) for values in figures)
    if ends_so or label:
        matches = (_adds_up(values, is_whole) or _averages(values, is_whole) for values in figures)
        if figures and all(matches):
            return True
    if not label:
        if opens_so and 0 < sums == len(figures):  # `Total for March`, unlike `Total Recall`
            return True
        return sums >= 2 and 2 * sums > len(figures) >= len(columns) - 1
    # Averages and weighted totals add up to nothing, but leave the other labels blank.
    lacks_labels = len(last) < min(len(_filled(frame, row)) for row in range(frame.height - 1)[-9:])
    ends_figures = np.isfinite(columns[0][:-1]).mean() > 0.9
    return bool(
        figures and (sums or ends_figures or (lacks_labels and len(figures) >= len(columns) - 1))
    )


def _stands_out(frame: pl.DataFrame) -> bool:
    """A quick look at whether a good part of the last row outweighs the rows just above it."""
    columns = frame[-_ROWS_COMPARED:, : 4 * COLUMNS_ADDED].iter_columns()
    sizes = [[_whole_part(cell or "") for cell in cells.to_list()] for cells in columns]
    verdicts = [last >= sum(above) and last > max(above) for *above, last in sizes if last]
    return sum(verdicts) >= max(2, len(verdicts) / 3)


def _whole_part(text: str) -> int:
    """Near enough, in any notation. A text without digits has 0."""
    return int(re.sub(r"[.,](?:\d\d?|\d{4,})\D*$|\D", "", text[:40]) or 0)


def _adds_up(values: Floats, is_whole: bool) -> bool:
    """Whether the last value is the total. Of a long file's last part, it need only be no less."""
    above, last = values[:-1][np.isfinite(values[:-1])], float(values[-1])
    if np.count_nonzero(above) < 2 or not last:
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        total = float(above.sum())
    if not is_whole:
        return bool((above >= 0).all() and last >= total)
    return abs(last - total) <= 1e-3 * abs(last)


def _averages(values: Floats, is_whole: bool) -> bool:
    """Whether the last is the others' mean, rounded. A long file's last part only estimates it."""
    if len(above := values[:-1][np.isfinite(values[:-1])]) < 2:
        return False
    decimals, _ = precision(values[-1:], DIGITS)
    with np.errstate(over="ignore", invalid="ignore"):
        leeway = 1e-3 * abs(values[-1]) if is_whole else 4 * above.std() / len(above) ** 0.5
        return bool(abs(values[-1] - above.mean()) <= 0.5 * 10.0**-decimals + leeway)
