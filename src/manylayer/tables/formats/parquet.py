"""Parquet files, read and written a part at a time."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from manylayer.errors import InputError
from manylayer.tables import limits
from manylayer.tables.inference import typed
from manylayer.tables.spelling import as_text, common_type
from manylayer.tables.stored import Stored, store

PARQUET_MARK = b"PAR1"
_CELL_BYTES = 8
"""What a cell takes once it is typed."""


def read_parquet(
    source: Path | bytes, file: str, cells: int, *, is_held: bool
) -> Iterator[list[Stored]]:
    """Each part is a query of its own, so that the pages of the last one are given back.

    A few bytes of Parquet can stand for any number of rows, so parts that will all be held at once
    are weighed: first by the number of their cells, and then as they come.
    """
    try:
        scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        schema, rows = scan.collect_schema(), scan.select(pl.len()).collect().item()
        limits.check_columns(len(schema), file)
        if is_held:
            _check_held(rows * len(schema) * _CELL_BYTES, file)
        packed = len(source) if isinstance(source, bytes) else source.stat().st_size
        step, held = max(1, cells // max(1, len(schema))), 0
        for start in range(0, rows or 1, step):
            part = scan.slice(start, step).collect().rechunk()
            size = int(part.estimated_size())
            if is_held:
                _check_held(held := held + size, file)
            elif size > limits.MOST_WHOLE_BYTES and limits.is_overpacked(size, packed):
                raise limits.overpacked(file, "Drop or shorten its long texts.")
            yield store(schema.names(), part.get_columns())
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{file} is a damaged Parquet file. Fetch or write it again.") from error


def _check_held(size: int, file: str) -> None:
    if size > limits.MOST_WHOLE_BYTES:
        raise InputError(
            f"{file} unpacks to over {limits.MOST_WHOLE_BYTES // 10**6} MB, the limit for Parquet "
            "that is read whole, as it must be here. Give a sample of its rows."
        )


def write_parquet(parts: Iterator[Sequence[Stored]], path: Path) -> None:
    """A column's type must suit every part, so the parts wait on disk until all have been seen.

    Each waits both typed and as text, for a later part may hold a word among numbers.
    """
    first = next(parts)
    labels = [column.header if column.header.strip() else column.name for column in first]
    with TemporaryDirectory(prefix=".draft-", dir=path.parent) as folder:
        waiting: list[Path] = []
        types: list[set[pl.DataType]] = [set() for _ in first]
        for part in chain([first], parts):
            both: dict[str, pl.Series] = {}
            for i, column in enumerate(part):
                cells = as_text(column.cells) if column.cells.dtype == pl.Object else typed(column)
                both |= {f"typed {i}": cells, f"text {i}": _text(column)}
                if cells.count():
                    types[i].add(cells.dtype)
            waiting.append(Path(folder, f"{len(waiting)}.parquet").absolute())
            pl.DataFrame(both).write_parquet(waiting[-1], compression="lz4", statistics=False)
        picks = [
            _pick(i, common_type(seen or {both[f"typed {i}"].dtype})).alias(label)
            for i, (seen, label) in enumerate(zip(types, labels, strict=True))
        ]
        scans = [pl.scan_parquet(file, glob=False).select(picks) for file in waiting]
        pl.concat(scans, parallel=False).sink_parquet(path)


def _text(column: Stored) -> pl.Series:
    return as_text(column.cells).replace("", None) if column.untyped else as_text(column.cells)


def _pick(position: int, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.String:
        return pl.col(f"text {position}")
    return pl.col(f"typed {position}").cast(dtype)
