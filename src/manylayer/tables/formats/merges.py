"""Merged cells. A sheet keeps a block's value in its first cell, and shows it beside every row."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from manylayer.tables.addresses import Area


def names_lowered(rows: Sequence[Sequence[str]], merges: Sequence[Area]) -> list[list[str]]:
    """The first rows, in which a tall name beside a group's has moved down to the other names."""
    lowered = [list(row) for row in rows]
    groups = {merge.top for merge in merges if merge.right > merge.left}
    for top, bottom, left, _ in merges:
        if top in groups and 0 <= top < bottom < len(rows) and 0 <= left < len(rows[top]):
            lowered[top][left], lowered[bottom][left] = "", rows[top][left]
    return lowered


def filled_down(frame: pl.DataFrame, merges: Iterable[Area], start: int) -> pl.DataFrame:
    """The sheet, in which each block from row `start` on has its value in all its rows."""
    blocks = defaultdict(list)
    for top, bottom, left, _ in merges:
        if start <= top < min(bottom, frame.height) and 0 <= left < frame.width:
            blocks[left].append((top, bottom))
    rows = np.arange(frame.height)
    for place, spans in blocks.items():
        tops, bottoms = np.array(sorted(spans)).T
        last = np.searchsorted(tops, rows, "right") - 1
        sources = np.where((last >= 0) & (rows <= bottoms[last]), tops[last], rows)
        frame = frame.with_columns(frame[:, place].gather(sources))
    return frame
