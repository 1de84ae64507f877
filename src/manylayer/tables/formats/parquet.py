"""Parquet files, read and written a part at a time. PyArrow is imported when the first is met."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from manylayer.tables.stored import Stored

PARQUET_MARK = b"PAR1"


def read_parquet(
    source: Path | bytes, file: str, cells: int, *, is_held: bool
) -> Iterator[list[Stored]]:
    """The columns of about `cells` cells at a time. `is_held` says that all will be kept."""
    from manylayer.tables.formats.parquet_reading import read_parts

    return read_parts(source, file, cells, is_held=is_held)


def write_parquet(parts: Iterator[Sequence[Stored]], path: Path) -> None:
    """Write the parts as one file. A column that came from Parquet keeps its type."""
    from manylayer.tables.formats.parquet_writing import write_parts

    write_parts(parts, path)
