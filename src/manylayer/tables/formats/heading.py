"""Where a table starts, in a file or sheet that people laid out for people.

Titles, export details and group names may stand above the header, and units below it. Each is
known by its shape, and is never passed over in silence.
"""

import re
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from manylayer.errors import InputError, warn
from manylayer.tables.cells.texts import BLANK_WORDS
from manylayer.tables.names import quoted
from manylayer.tables.table_file import TableFile, option

SAMPLED_ROWS = 50

_FIGURE = re.compile(r"[-+−(]?[$€£¥₹]? ?\.?\d[\d.,:/' -]*(?:[eE][-+]?\d+)?[%)]?")
_UNIT = re.compile(r"[^\W\d]|[$€£¥₹%°]")


class Row(NamedTuple):
    line: int
    """Its line in the file or its row in the sheet, from 1."""
    cells: Sequence[str]

    @property
    def filled(self) -> list[str]:
        return [text for cell in self.cells if (text := cell.strip())]


def find_heading(rows: Sequence[Row], file: TableFile) -> tuple[int, int]:
    """The positions of the header and of the first row of data, among a table's first rows."""
    places = [place for place, row in enumerate(rows) if any(map(str.strip, row.cells))]
    if not places:
        raise InputError(f"{file} is empty. A table needs a header and at least one row.")
    if file.header_row:
        places = [place for place in places if rows[place].line >= file.header_row]
        if not places or rows[places[0]].line != file.header_row:
            raise InputError(
                f"Line {file.header_row} of {file} holds no header. "
                f"Give another {option(file, 'header_row')}."
            )
    elif titles := _titles([rows[place] for place in places]):
        places = places[titles:]
        warn(
            f"The header of {file} is taken from line {rows[places[0]].line}, and what stands "
            f"above it is skipped. If that is wrong, give {option(file, 'header_row')}."
        )
    elif _is_data(rows[places[0]]):
        warn(
            f"The first line of {file} is read as its header, but looks like data. "
            f"Add a header, or if it is one, give {option(file, 'header_row')}."
        )
    below = [rows[place] for place in places[1:]]
    if len(below) > 2 and _is_units(below[0], below[1:]):
        units = quoted(list(dict.fromkeys(below[0].filled)))
        warn(f"Line {below[0].line} of {file} is skipped, since it holds only units: {units}.")
        return places[0], places[1] + 1
    return places[0], places[0] + 1


def _titles(rows: Sequence[Row]) -> int:
    """How many of these rows, none of them empty, stand above the header."""
    first = rows[0]
    if len(first.filled) == len(first.cells) >= max(len(row.cells) for row in rows):
        return 0
    counts = [len(row.filled) for row in rows]
    for place in range(1, len(rows) - 1):
        above, row = max(counts[:place]), rows[place]
        if 2 * counts[place] <= max(counts) or counts[place] <= above:
            continue
        if median(len(other.cells) for other in rows[place + 1 :]) < counts[place]:
            continue  # a row with too many fields
        follows_gap, is_far_fuller = row.line > rows[place - 1].line + 1, counts[place] > 2 * above
        if _has_figures(row):
            # A header may hold figures, such as years, if what is above it cannot be one.
            if (above == 1) + follows_gap + is_far_fuller >= 2:
                return place
        elif follows_gap or is_far_fuller or _is_under_groups(rows[place - 1 : place + 2]):
            return place
    return 0


def _is_under_groups(rows: Sequence[Row]) -> bool:
    """Whether the middle row, of words, is the last before the figures start.

    A row that lacks its first cell is no row of group names, but the header of a frame's index.
    """
    above, row, below = rows
    return bool(above.cells[0].strip()) and len(row.filled) > 2 and _has_figures(below)


def _has_figures(row: Row) -> bool:
    return any(map(_FIGURE.fullmatch, row.filled))


def _is_data(row: Row) -> bool:
    """Names may be figures, such as years or wavelengths, but those rise from left to right."""
    figures = [float(text) for text in row.filled if re.fullmatch(r"-?\d+\.\d+", text)]
    return len(figures) > 1 and figures not in (sorted(figures), sorted(figures, reverse=True))


def _is_units(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row has words over columns of figures, and at most a dash anywhere else."""
    for place, cell in enumerate(row.cells):
        if (text := cell.strip()) in ("", "-"):
            continue
        if _FIGURE.fullmatch(text) or not _UNIT.search(text) or text.lower() in BLANK_WORDS:
            return False
        under = [other.cells[place].strip() for other in below if place < len(other.cells)]
        if not any(under) or not all(map(_FIGURE.fullmatch, filter(None, under))):
            return False
    return len(row.filled) > 1 or (row.filled != ["-"] and len(row.cells) > 1)
