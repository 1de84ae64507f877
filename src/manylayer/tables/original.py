"""A column as Arrow holds it, kept beside its Polars cells since Polars lacks some of its types."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import polars as pl

from manylayer.tables.column import Places

if TYPE_CHECKING:
    import pyarrow as pa

SchemaElement = Mapping[int, tuple[int, bytes]]
"""One node of a Parquet schema: each Thrift field's type and encoded value, by its number."""


@dataclass(frozen=True, slots=True, eq=False)
class Original:
    """An Arrow column, and what its source says of it."""

    cells: pl.Series
    """The Polars cells that stand for it."""
    array: "pa.ChunkedArray"
    field: "pa.Field"
    metadata: Mapping[bytes, bytes]
    """The whole table's, in which pandas names its index and GeoParquet its geometry."""
    elements: Sequence[SchemaElement] = ()
    """The column's part of a Parquet file's schema."""

    def take(self, rows: Places, cells: pl.Series) -> "Original | None":
        """The original of the cells at these positions, unless Arrow cannot pick from its type."""
        try:
            return replace(self, cells=cells, array=self.array.take(rows))
        except NotImplementedError:
            return None

    def slice(self, start: int, cells: pl.Series) -> "Original":
        """The original of the cells from this position on."""
        return replace(self, cells=cells, array=self.array.slice(start, len(cells)))

    @staticmethod
    def join(pieces: Sequence["Original"], cells: pl.Series) -> "Original":
        """The original of cells that were joined from these pieces."""
        import pyarrow as pa

        chunks = [chunk for piece in pieces for chunk in piece.array.chunks]
        return replace(pieces[0], cells=cells, array=pa.chunked_array(chunks, pieces[0].array.type))
