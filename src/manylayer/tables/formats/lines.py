"""For the formats that Python must parse: text as lines, and rows of values as parts."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import polars as pl

from manylayer.tables import limits

_BATCH_CELLS = 250_000


def numbered_lines(chunks: Iterable[bytes], file: str) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, trimmed, with its number from 1."""
    held, number = b"", 0
    for chunk in chunks:
        *lines, held = (held + chunk).splitlines(keepends=True)
        if len(held) > limits.MOST_ROW_BYTES:
            raise limits.long_row(file)
        for line in lines:
            number += 1
            if text := line.decode().strip():
                yield number, text
    if text := held.decode().strip():
        yield number + 1, text


def in_parts(
    rows: Iterable[Sequence[str | None]], width: int, cells: int
) -> Iterator[list[pl.Series]]:
    """The columns of about so many cells at a time. Few rows are Python objects at any moment."""
    rest, wanted = iter(rows), max(1, cells // width)
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    while True:
        frames, left = [], wanted
        while batch := list(islice(rest, min(left, _BATCH_CELLS // width + 1))):
            frames.append(pl.DataFrame(batch, schema=schema, orient="row"))
            left -= len(batch)
        if not frames:
            return
        yield pl.concat(frames, rechunk=True).get_columns()
