"""Weighing a Parquet file before it is unpacked.

A few bytes can stand for any number of values, and a text that is stored once for any number of
copies. The footer counts the values. Texts are measured in their dictionaries, without the copies.
"""

from collections import Counter
from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from manylayer.errors import InputError
from manylayer.tables import limits
from manylayer.tables.formats.parquet_footer import row_groups

Opener = Callable[..., pq.ParquetFile]
"""Opens one file, with any of PyArrow's options."""

_VALUE_BYTES = 8
"""The bytes that a value takes once it is typed."""
_PREFIXED_ROWS = 128
"""Texts that share prefixes have no dictionary, so they are unpacked, this many at a time."""


def check_size(size: int, *, packed: int, file: str, is_held: bool) -> None:
    """Refuse a file that needs so many bytes at once: for all its parts if held, else for one."""
    if size <= limits.MOST_WHOLE_BYTES:
        return
    if is_held:
        raise InputError(
            f"{file} unpacks to over {limits.MOST_WHOLE_BYTES // 10**6} MB, the limit for Parquet "
            "that is read whole, as it must be here. Give a sample of its rows."
        )
    if limits.is_overpacked(size, packed):
        raise limits.overpacked(file, "Drop or shorten its long texts and lists.")


def check_sizes(
    footer: bytes, opened: Opener, step: int, check: Callable[[int], None], *, is_held: bool
) -> None:
    """Pass `check` the growing size of the whole file if it is held, else of each part."""
    sizes: Counter[int] = Counter()
    for row, rows, size in _sizes(footer, opened, step):
        part = 0 if is_held else row // step
        sizes[part] += size if is_held or rows <= step else size * step // rows
        check(sizes[part])


def leaf_batches(parquet: pq.ParquetFile, group: int, leaf: int, rows: int) -> Iterator[pa.Array]:
    """The values of one leaf of the schema, out of their lists and structs."""
    for batch in parquet.reader.iter_batches(rows, [group], [leaf], use_threads=False):
        values = batch.column(0)
        while pa.types.is_nested(values.type) or isinstance(values, pa.ExtensionArray):
            if isinstance(values, pa.ExtensionArray):
                values = values.storage
            else:
                values = values.field(0) if pa.types.is_struct(values.type) else values.values
        yield values


def _sizes(footer: bytes, opened: Opener, step: int) -> Iterator[tuple[int, int, int]]:
    """A first row, a number of rows, and bytes that they need. What the footer tells is first."""
    plain, row, repeated = opened(), 0, []
    leaves = [(column.physical_type, column.length) for column in plain.schema]
    for group, (rows, chunks) in enumerate(row_groups(footer)):
        for leaf, (chunk, (kind, length)) in enumerate(zip(chunks, leaves, strict=True)):
            size = max(max(_VALUE_BYTES, length) * chunk.values, chunk.unpacked_bytes)
            yield row, rows, size
            if kind == "BYTE_ARRAY" and (chunk.has_dictionary or chunk.has_deltas):
                repeated.append((row, group, leaf, size, chunk.has_deltas))
        row += rows
    coded = opened(read_dictionary=sorted({leaf for _, _, leaf, _, _ in repeated}))
    for row, group, leaf, counted, has_deltas in repeated:
        parquet, rows = (plain, min(step, _PREFIXED_ROWS)) if has_deltas else (coded, step)
        for number, values in enumerate(leaf_batches(parquet, group, leaf, rows)):
            size = _text_bytes(values)
            yield row + number * rows, rows, max(0, size - counted)
            counted = max(0, counted - size)


def _text_bytes(values: pa.Array) -> int:
    if not pa.types.is_dictionary(values.type):
        return int(values.nbytes)
    return int(pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0)
