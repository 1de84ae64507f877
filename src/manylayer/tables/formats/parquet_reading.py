"""Reading Parquet through PyArrow, which holds every type that a file can."""

import io
import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from manylayer.errors import InputError
from manylayer.tables import limits
from manylayer.tables.arrow import from_arrow, pandas_metadata
from manylayer.tables.formats.parquet_footer import (
    column_count,
    column_elements,
    is_interval,
    read_footer,
    tail,
)
from manylayer.tables.formats.parquet_limits import Opener, check_size, check_sizes, leaf_batches
from manylayer.tables.stored import Stored

_BUFFER_BYTES = 1 << 16
_MOST_MILLISECONDS = 2**63 // 10**6 - 1
"""The most milliseconds from 1970, either way, that 64 bits of nanoseconds hold."""
_DAMAGE = (
    pa.ArrowException,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
    OSError,
    ValueError,
    LookupError,
    TypeError,
    RecursionError,
)


def read_parts(
    source: Path | bytes, file: str, cells: int, *, is_held: bool
) -> Iterator[list[Stored]]:
    """The file's columns, about so many cells at a time."""
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as stream:
            yield from _parts(stream, file, cells, is_held=is_held)
    except (InputError, MemoryError):
        raise
    except _DAMAGE as error:
        raise InputError(f"{file} is a damaged Parquet file. Fetch or write it again.") from error


def _parts(stream: BinaryIO, file: str, cells: int, *, is_held: bool) -> Iterator[list[Stored]]:
    """The file is weighed before any part is read, and again as they come."""
    footer, packed = read_footer(stream), stream.seek(0, io.SEEK_END)
    limits.check_columns(column_count(footer), file)
    elements, (metadata, wide) = column_elements(footer), _metadata(footer)
    intervals = {place for place, own in enumerate(elements) if any(map(is_interval, own))}
    options = {"metadata": metadata, "pre_buffer": False, "buffer_size": _BUFFER_BYTES}
    opened = partial(pq.ParquetFile, stream, **options)
    step, rows, size = max(1, cells // max(1, len(elements))), 0, 0
    check = partial(check_size, packed=packed, file=file, is_held=is_held)
    check_sizes(footer, opened, step, check, is_held=is_held)
    for table in _tables(opened(coerce_int96_timestamp_unit=_int96_unit(opened)), step):
        check(size := size * is_held + table.nbytes)
        table = _with_index(_with_digits(table, wide), rows, metadata.num_rows)
        rows += table.num_rows
        yield [
            replace(column, original=column.original and replace(column.original, elements=own))
            for column, own in zip(from_arrow(table, intervals), [*elements, ()], strict=False)
        ]


def _metadata(footer: bytes) -> tuple[pq.FileMetaData, dict[int, bool]]:
    """PyArrow's reading of the footer, and whether each column of 128-bit integers is signed.

    Polars alone has those, and PyArrow opens its file only if their type is hidden.
    """
    ending = b"PAR1" + tail(footer)
    try:
        return pq.read_metadata(io.BytesIO(ending)), {}
    except pa.ArrowNotImplementedError:
        dtypes = enumerate(pl.read_parquet_schema(io.BytesIO(ending)).values())
        wide = {i: dtype == pl.Int128 for i, dtype in dtypes if dtype in (pl.Int128, pl.UInt128)}
        return pq.read_metadata(io.BytesIO(ending.replace(b"ARROW:schema", b"hidden:types"))), wide


def _with_digits(table: pa.Table, wide: dict[int, bool]) -> pa.Table:
    """The table with its 128-bit integers as text."""
    for place, is_signed in wide.items():
        cells = table.column(place).to_pylist()
        texts = [cell and str(int.from_bytes(cell, "little", signed=is_signed)) for cell in cells]
        table = table.set_column(place, table.field(place).name, pa.array(texts, pa.string()))
    return table


def _tables(parquet: pq.ParquetFile, step: int) -> Iterator[pa.Table]:
    """The rows, `step` at a time. PyArrow's own batches fail across row groups for some types."""
    held, rows, is_first = [], 0, True
    for group in range(parquet.num_row_groups):
        for batch in parquet.iter_batches(step, [group]):
            held.append(batch)
            if (rows := rows + batch.num_rows) >= step:
                table = pa.Table.from_batches(held)
                yield table.slice(0, step)
                held, rows, is_first = table.slice(step).to_batches(), rows - step, False
    if rows or is_first:
        yield pa.Table.from_batches(held, None if held else parquet.schema_arrow)


def _int96_unit(opened: Opener) -> str:
    """INT96 timestamps count nanoseconds, unless one lies beyond the years that those can reach."""
    parquet = opened(coerce_int96_timestamp_unit="ms")
    for leaf, column in enumerate(parquet.schema):
        for group in range(parquet.num_row_groups if column.physical_type == "INT96" else 0):
            for values in leaf_batches(parquet, group, leaf, 1 << 16):
                if (pc.max(pc.abs(values.view(pa.int64()))).as_py() or 0) > _MOST_MILLISECONDS:
                    return "us"
    return "ns"


def _with_index(table: pa.Table, before: int, rows: int) -> pa.Table:
    """Add a named index that counts in even steps, which pandas stores only as a note."""
    described = pandas_metadata(table.schema.metadata) or {}
    match described.get("index_columns"):
        case [{"name": str(name), "start": int(start), "stop": int(stop), "step": int(step)}] if (
            name not in table.column_names
            and max(abs(start), abs(stop), abs(step)) < 2**62
            and step
            and len(range(start, stop, step)) == rows
        ):
            entry = {"name": name, "field_name": name, "metadata": None}
            described["columns"].append(entry | {"pandas_type": "int64", "numpy_type": "int64"})
            notes = {b"pandas": json.dumps(described | {"index_columns": [name]})}
            counts = start + step * np.arange(before, before + table.num_rows)
            table = table.append_column(name, pa.array(counts))
            return table.replace_schema_metadata(table.schema.metadata | notes)
    return table
