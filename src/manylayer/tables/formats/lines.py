"""For the formats that Python must parse: text as lines, and rows of values as parts."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import polars as pl

_BATCH_CELLS = 250_000


class Malformed(Exception):
    """What is wrong with a row, worded to follow "Line 7"."""


def numbered_lines(chunks: Iterable[bytes]) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, trimmed, with its number from 1."""
    texts = (line.decode().strip() for line in _lines(chunks))
    return ((number, text) for number, text in enumerate(texts, 1) if text)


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


def _lines(chunks: Iterable[bytes]) -> Iterator[bytearray]:
    held = bytearray()
    for chunk in chunks:
        held += chunk
        if b"\n" in chunk or b"\r" in chunk:
            *lines, held = held.splitlines(keepends=True)
            yield from lines
    yield from held.splitlines()
