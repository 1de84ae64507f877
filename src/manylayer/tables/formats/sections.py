"""Headers in the body of a table: its own again, as on each printed page, or another table's."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from manylayer.errors import InputError
from manylayer.tables.column import Mask
from manylayer.tables.formats.likeness import is_figure, is_word
from manylayer.tables.names import quoted

_GLANCED_ROWS = 20
_TITLE_ROWS = 2
_MOST_GAPS = 100


def repeated_headers(
    frame: pl.DataFrame, lines: NDArray[np.intp], header: Sequence[str], file: str
) -> Mask:
    """Which rows are the header again. One that has its names in another order is refused."""
    found, names = np.zeros(frame.height, bool), [name.strip() for name in header]
    if len(named := [name for name in names if name]) < 2 or not any(map(is_word, named)):
        return found
    rows = np.arange(frame.height)
    for place in [place for place, name in enumerate(names) if name][:3]:
        cells = frame[:, place] if len(rows) == frame.height else frame[:, place].gather(rows)
        is_name = cells.str.strip_chars(" \t\ufeff").is_in(named).fill_null(False)
        rows = rows[is_name.to_numpy()]
    for row in map(int, rows):
        texts = _texts(frame, row)
        found[row] = texts == names
        if not found[row] and sorted(filter(None, texts)) == sorted(named):
            raise _second_table(lines[row], texts, file)
    return found


def refuse_second_table(
    frame: pl.DataFrame, lines: NDArray[np.intp], is_repeat: Mask, file: str
) -> None:
    """Refuse a row of names that follows a gap, and perhaps a title, where figures belong."""
    for _, row, texts in second_headers(frame, lines):
        if not is_repeat[row]:
            raise _second_table(lines[row], texts, file)


def second_headers(
    frame: pl.DataFrame, lines: NDArray[np.intp]
) -> Iterator[tuple[int, int, list[str]]]:
    """For each header in the body: the first row after its gap, its own row, and its names."""
    gaps = np.flatnonzero(np.diff(lines) > 1) + 1
    if 2 * len(gaps) > len(lines):  # the text is double-spaced
        return
    for gap in map(int, gaps[-_MOST_GAPS:]):
        for row in range(gap, min(gap + _TITLE_ROWS + 1, frame.height - 1)):
            if sum(map(bool, _texts(frame, row))) > 1:
                if _is_header(frame, row, gap):
                    yield gap, row, _texts(frame, row)
                break


def _is_header(frame: pl.DataFrame, row: int, gap: int) -> bool:
    texts = _texts(frame, row)
    names = list(filter(None, texts))
    if len(set(names)) < len(names) or not is_word(names[0]) or names[0].endswith(":"):
        return False
    if any(map(is_figure, names)) or any("\n" in text for text in _texts(frame, gap - 1)):
        return False
    above = [_texts(frame, other) for other in range(max(0, gap - _GLANCED_ROWS), gap)]
    return sum(map(bool, _texts(frame, row + 1))) > 1 and any(
        is_word(text) and any(cells) and all(map(is_figure, filter(None, cells)))
        for text, *cells in zip(texts, *above, strict=True)
    )


def _texts(frame: pl.DataFrame, row: int) -> list[str]:
    return [(cell or "").strip(" \t\ufeff") for cell in frame.row(row)]


def _second_table(line: int, texts: Sequence[str], file: str) -> InputError:
    return InputError(
        f"Line {line} of {file} is the header of a second table, with "
        f"{quoted(list(filter(None, texts)), 3)}. Put each table in a file or sheet of its own."
    )
