"""Where a table starts, in a file or sheet that people laid out for people.

Titles and export details may stand above the header, and units below it. The header itself may
take two rows. Each is known by its shape, and is never passed over in silence.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise, zip_longest
from statistics import median
from typing import NamedTuple

from manylayer.errors import InputError, warn
from manylayer.tables.formats.likeness import is_data, is_figure, is_word
from manylayer.tables.names import quoted
from manylayer.tables.table_file import TableFile, option, remembered

SAMPLED_ROWS = 50

_RULER = re.compile(r":?[-=]{3,}:?")
"""A cell of the line that a printed table has under its header."""


class Row(NamedTuple):
    line: int
    """The row's line in the file, or its number in the sheet, from 1."""
    cells: Sequence[str]

    @property
    def texts(self) -> list[str]:
        return [cell.strip() for cell in self.cells]

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.texts))


def find_heading(rows: Sequence[Row], file: TableFile) -> tuple[list[str], int]:
    """The headers and the position of the first row of data, among a table's first rows."""
    used = [row for row in rows if row.filled]
    if not used:
        raise InputError(f"{file} is empty. A table needs a header and at least one row.")
    line = file.header_row
    if line is None:
        line = _recalled(used, remembered(file).header_row)
    if line == 0:
        [(width, _)] = Counter(len(row.cells) for row in used).most_common(1)
        return _stand_ins(width), 0
    if line:
        last = next((i for i, row in enumerate(used) if row.line == line), -1)
        if last < 0:
            raise InputError(
                f"Line {line} of {file} holds no header. Give another {option(file, 'header_row')}."
            )
        headers = list(used[last].cells)
    else:
        headers, last = _guess_header(used, file)
    below = used[last + 1 :]
    cure = f"If those are the columns' names, give {option(file, 'header_row')}."
    if below and all(map(_RULER.fullmatch, below[0].filled)):
        last += 1
    elif len(below) > 2 and _is_units(below):
        units, last = quoted(list(dict.fromkeys(below[0].filled))), last + 1
        warn(
            f"Line {below[0].line} of {file} is skipped, since it holds only units: {units}. {cure}"
        )
    elif len(below) > 3 and len(_words_over_figures(below)) > 1 and not line:
        warn(
            f"Line {below[0].line} of {file} is read as data, but has words over columns of "
            f"figures. {cure}"
        )
    return headers, rows.index(used[last]) + 1


def _stand_ins(width: int) -> list[str]:
    return [f"column_{number}" for number in range(1, width + 1)]


def _recalled(rows: Sequence[Row], line: int | None) -> int | None:
    """A remembered header row, unless these rows show that their header is elsewhere."""
    if line is None:
        return None
    at = _titles(rows)
    has_names = bool(_named_figures(rows[at:]))
    if not line:
        return None if has_names or rows[0].texts[:1] == _stand_ins(1) else 0
    place = next((i for i, row in enumerate(rows) if row.line == line), None)
    if place is None:
        return None
    if place == at or (_named_figures(rows[place:]) and not _is_units(rows[place:])):
        return line
    is_fullest = all(len(row.filled) < len(rows[place].filled) for row in rows[:place])
    return line if is_fullest and place and not has_names else None


def _guess_header(rows: Sequence[Row], file: TableFile) -> tuple[list[str], int]:
    """The headers, and the position of the last row that they take."""
    at, cure = _titles(rows), f"If that is wrong, give {option(file, 'header_row')}."
    for top in range(max(at - 1, 0), at + 1):
        headers = _joined(rows[top:])
        if headers and (top == at or headers != rows[at].texts):
            skipped = " What stands above them is skipped." if top else ""
            warn(
                f"Lines {rows[top].line} and {rows[top + 1].line} of {file} are read as one "
                f"header: {quoted([text for text in headers if text])}.{skipped} {cure}"
            )
            return headers, top + 1
    if not _named_figures(rows[at:]) and is_data([row.texts for row in rows[at:]]):
        line = rows[at].line
        raise InputError(
            f"{file} seems to have no header: line {line} looks like the rows below it. Give "
            f"{option(file, 'header_row', 0)} to read it as data, or "
            f"{option(file, 'header_row', line)} if it holds the names."
        )
    if at:
        warn(
            f"The header of {file} is taken from line {rows[at].line}, and what stands above it "
            f"is skipped. {cure}"
        )
    return list(rows[at].cells), at


def _joined(rows: Sequence[Row]) -> list[str] | None:
    """The headers, if the first row names groups of columns and the second the columns in them.

    A group's name is repeated over its columns, or stands over the first. It fills in for a name
    that is missing, and goes before one that another group has too.
    """
    if len(rows) < 2 or len(rows[0].filled) < 2 or rows[1].line > rows[0].line + 1:
        return None
    tops, names = zip(*zip_longest(rows[0].texts, rows[1].texts, fillvalue=""), strict=True)
    groups: list[str] = list(accumulate(tops, lambda before, top: top or before))
    pairs = zip(pairwise(groups), names[1:], strict=True)
    has_group = any(group and group == before and name for (before, group), name in pairs)
    if not (has_group and _words_over_figures(rows[1:])):
        return None
    uses = Counter(names)
    return [
        f"{group} {name}".strip() if name and uses[name] > 1 else name or top
        for top, group, name in zip(tops, groups, names, strict=True)
    ]


def _words_over_figures(rows: Sequence[Row]) -> set[int]:
    """The columns in which the first row, which has no figures, has a word and the rest figures."""
    return set() if len(rows) < 3 or _has_figures(rows[0]) else _named_figures(rows, word_share=0)


def _named_figures(rows: Sequence[Row], word_share: float = 0.2) -> set[int]:
    """The columns with a word in the first row, and below it figures but for a share of words."""
    places = set()
    for place, text in enumerate(rows[0].texts):
        if is_word(text):
            cells = (row.cells[place].strip() for row in rows[1:] if place < len(row.cells))
            under = list(filter(None, cells))
            if under and sum(not is_figure(cell) for cell in under) <= word_share * len(under):
                places.add(place)
    return places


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
    return any(map(is_figure, row.filled))


def _is_units(rows: Sequence[Row]) -> bool:
    """Whether the first row has words over columns of figures, and at most a dash anywhere else."""
    first = rows[0]
    words = {place for place, text in enumerate(first.texts) if text not in ("", "-")}
    has_more = len(first.filled) > 1 or (first.filled != ["-"] and len(first.cells) > 1)
    is_garbled = any(first.texts[place][0].isdigit() for place in words)
    return has_more and not is_garbled and words <= _words_over_figures(rows)
