"""A table file as successive parts. Its format is known by its content, whatever its name."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from manylayer.errors import InputError
from manylayer.files import StrPath
from manylayer.tables.formats.chunks import read_chunks
from manylayer.tables.formats.delimited import read_delimited
from manylayer.tables.formats.parquet import read_parquet
from manylayer.tables.stored import Stored

_PARQUET_MARK = b"PAR1"


def read_file(path: StrPath, cells: int) -> Iterator[list[Stored]]:
    """The columns of about `cells` cells at a time. Every part has rows, and there is a part."""
    chunks = filter(None, read_chunks(Path(path)))
    start = next(chunks, b"")
    if start.startswith(_PARQUET_MARK) and b"\0" in start:
        parts = read_parquet(Path(path), chain([start], chunks), cells)
    else:
        parts = read_delimited(chain([start], chunks), str(path), cells)
    filled = (part for part in parts if part and len(part[0].cells))
    if (first := next(filled, None)) is None:
        raise InputError(f"{path} has a header but no rows. A table needs at least one.")
    yield first
    del first
    yield from filled
