"""Parquet files, read a part at a time. PyArrow is imported when the first is met."""

from collections.abc import Iterator
from pathlib import Path

from manylayer.tables.stored import Stored

PARQUET_MARK = b"PAR1"


def read_parquet(
    source: Path | bytes, file: str, cells: int, *, is_held: bool
) -> Iterator[list[Stored]]:
    """The columns of about `cells` cells at a time. `is_held` says that all will be kept."""
    from manylayer.tables.formats.parquet_reading import read_parts

    return read_parts(source, file, cells, is_held=is_held)
