"""A column as Arrow holds it, kept beside its Polars cells since Polars lacks some of its types."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from manylayer.tables.column import Places

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, slots=True, eq=False)
class Original:
    """An Arrow column, and what its table says of it."""

    field: "pa.Field"
    array: "pa.ChunkedArray"
    metadata: Mapping[bytes, bytes]
    """The whole table's, in which pandas names its index and GeoParquet its geometry."""

    def take(self, rows: Places) -> "Original | None":
        """The cells at these positions, unless Arrow cannot pick from their type."""
        try:
            return replace(self, array=self.array.take(rows))
        except NotImplementedError:
            return None

    def slice(self, start: int, length: int) -> "Original":
        return replace(self, array=self.array.slice(start, length))

    @staticmethod
    def join(pieces: Sequence["Original"]) -> "Original":
        import pyarrow as pa

        chunks = [chunk for piece in pieces for chunk in piece.array.chunks]
        return replace(pieces[0], array=pa.chunked_array(chunks, pieces[0].array.type))
