"""Writing Parquet. A column's type must suit every part, so the parts first wait on disk."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from manylayer.tables.arrow import cells_from, table_metadata
from manylayer.tables.cells.casting import as_text, common_type
from manylayer.tables.formats.parquet_footer import is_interval, restore_annotations
from manylayer.tables.stored import Stored
from manylayer.tables.writing.natural import typed


class _Column:
    """What the parts so far have shown of one column."""

    def __init__(self, first: Stored) -> None:
        self.first = first
        """The column's first part, which keeps its original only while every part has one."""
        self._types: set[pl.DataType] = set()
        self._last_type = first.cells.dtype

    def waiting(self, part: Stored) -> list[tuple[pa.Field, pa.Array]]:
        """A part both typed and as text, for a later part may hold a word among numbers."""
        cells = as_text(part.cells) if part.cells.dtype == pl.Object else typed(part)
        self._last_type = cells.dtype
        self._types |= {cells.dtype} if cells.count() else set()
        if part.original:
            field, array = part.original.field, part.original.array
        else:
            self.first = replace(self.first, original=None)
            field = pa.field("", (array := cells.to_arrow()).type)
        text = as_text(part.cells).replace("", None) if part.untyped else None
        texts = pa.nulls(len(cells)) if text is None else text.to_arrow()
        return [(field, array), (pa.field("", texts.type), texts)]

    def final(self, waited: pa.Table) -> tuple[pa.Field, pa.Array]:
        """A part that has waited, in the column's one type."""
        first, dtype = self.first, common_type(self._types or {self._last_type})
        label = first.header if first.header.strip() else first.name
        if first.original:
            return first.original.field.with_name(label), waited.column(0)
        place = int(dtype == pl.String and waited.field(1).type != pa.null())
        cells = cells_from(waited.field(place), waited.column(place), has_intervals=False)
        array = (as_text(cells) if dtype == pl.String else cells.cast(dtype)).to_arrow()
        return pa.field(label, array.type), array


def write_parquet(parts: Iterator[Sequence[Stored]], path: Path) -> None:
    """Write the parts as one file, a row group each. A column from Parquet keeps its type."""
    first = next(parts)
    columns, lengths = list(map(_Column, first)), []
    with TemporaryFile(prefix=".draft-", dir=path.parent) as spool:
        for part in chain([first], parts):
            table = _table([*chain(*map(_Column.waiting, columns, part))])
            options, buffer = pa.ipc.IpcWriteOptions(compression="lz4"), pa.BufferOutputStream()
            with pa.ipc.new_stream(buffer, table.schema, options=options) as stream:
                stream.write_table(table)
            lengths.append(spool.write(buffer.getvalue()))
        spool.seek(0)
        waited = (pa.ipc.open_stream(spool.read(length)).read_all() for length in lengths)
        tables = (
            _table([one.final(table.select([2 * i, 2 * i + 1])) for i, one in enumerate(columns)])
            for table in waited
        )
        _write(tables, [column.first for column in columns], path)


def _write(tables: Iterator[pa.Table], columns: Sequence[Stored], path: Path) -> None:
    first = next(tables)
    schema = first.schema.with_metadata(table_metadata(columns))
    sources = [column.original.elements if column.original else () for column in columns]
    # Intervals have no order, so they must have no least and greatest.
    names = zip(schema.names, sources, strict=True)
    ordered = [name for name, elements in names if not any(map(is_interval, elements))]
    with (
        path.open("wb") as file,
        pq.ParquetWriter(file, schema, compression="zstd", write_statistics=ordered) as writer,
    ):
        for table in chain([first], tables):
            writer.write_table(table)
    restore_annotations(path, sources)


def _table(columns: Sequence[tuple[pa.Field, pa.Array]]) -> pa.Table:
    fields, arrays = zip(*columns, strict=True)
    return pa.Table.from_arrays(list(arrays), schema=pa.schema(fields))
