"""What PyArrow does not safely tell of a Parquet footer, or write into one.

It reads an INTERVAL as twelve plain bytes, a VARIANT as a plain struct and a time with a zone as a
plain time. It writes the same bytes back, so only the schema's annotation has to be restored. And
its own account of a column chunk ends the process if that is damaged.
"""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from manylayer.tables.formats.thrift import Decoder, encode
from manylayer.tables.original import SchemaElement

_SCHEMA, _ROW_GROUPS = 2, 4
"""The numbers of the footer's fields."""
_TYPE, _LENGTH, _CHILDREN, _CONVERTED, _LOGICAL = 1, 2, 5, 6, 10
"""The numbers of a schema element's fields."""
_INTERVAL, _TIME = 21, 7
"""The codes of the converted type for intervals, and of the logical type for times."""
_DICTIONARY, _PREFIXED = {2, 8}, {6, 7}
"""The codes of the dictionary encodings, and of the delta encodings of byte arrays."""
_TAIL_BYTES = 8
"""The footer's length and the mark, which end a file."""


class Chunk(NamedTuple):
    """The values of one leaf of the schema in one row group."""

    values: int
    unpacked_bytes: int
    has_dictionary: bool
    has_deltas: bool


def read_footer(file: BinaryIO) -> bytes:
    """Read a Parquet file's footer, and leave the file at the footer's start."""
    file.seek(-_TAIL_BYTES, io.SEEK_END)
    length = int.from_bytes(file.read(4), "little")
    start = file.seek(-_TAIL_BYTES - length, io.SEEK_END)
    footer = file.read(length)
    file.seek(start)
    return footer


def tail(footer: bytes) -> bytes:
    """A footer as it ends a file."""
    return footer + len(footer).to_bytes(4, "little") + b"PAR1"


def column_count(footer: bytes) -> int:
    return int(_field(_list(footer, _SCHEMA)[0].encoded_fields(), _CHILDREN) or 0)


def column_elements(footer: bytes) -> list[list[SchemaElement]]:
    """Each column's part of the schema."""
    return [[element for element, _ in column] for column in _columns(footer)]


def row_groups(footer: bytes) -> Iterator[tuple[int, list[Chunk]]]:
    """Each row group's number of rows, and its chunks."""
    decoder, count = _list(footer, _ROW_GROUPS)
    for _ in range(count):
        group = decoder.value()
        chunks = [
            Chunk(own[5], own[6], bool(_DICTIONARY & {*own[2]}), bool(_PREFIXED & {*own[2]}))
            for own in (column[3] for column in group[1])
        ]
        yield group[3], chunks


def is_interval(element: SchemaElement) -> bool:
    return bool(_field(element, _CONVERTED) == _INTERVAL)


def restore_annotations(path: Path, sources: Sequence[Sequence[SchemaElement]]) -> None:
    """Give each column of a written file the annotations that it has lost since its source."""
    with path.open("r+b") as file:
        footer, pieces, done = read_footer(file), [], 0
        for column, source in zip(_columns(footer), sources, strict=True):
            pairs = zip(column, source, strict=True) if len(source) == len(column) else ()
            for (element, span), old in pairs:
                if (restored := _restored(element, old)) != element:
                    pieces += [footer[done : span.start], encode(restored)]
                    done = span.stop
        file.write(tail(b"".join([*pieces, footer[done:]])))
        file.truncate()


def _restored(element: SchemaElement, old: SchemaElement) -> SchemaElement:
    annotation = {number: old[number] for number in (_CONVERTED, _LOGICAL) if number in old}
    is_time = _TIME in (_field(old, _LOGICAL) or {})
    is_bare = _CONVERTED not in element and _LOGICAL not in element
    shape = (_TYPE, _LENGTH, _CHILDREN)
    if (is_bare or is_time) and all(
        (_field(element, n) or 0) == (_field(old, n) or 0) for n in shape
    ):
        return {n: field for n, field in element.items() if n != _CONVERTED} | annotation
    return element


def _columns(footer: bytes) -> list[list[tuple[SchemaElement, slice]]]:
    """Each column's elements and where they lie. The schema lists a node before its children."""
    decoder, count = _list(footer, _SCHEMA)
    decoder.value()  # the root
    columns: list[list[tuple[SchemaElement, slice]]] = []
    awaited = 0
    for _ in range(count - 1):
        start, element = decoder.at, decoder.encoded_fields()
        if not awaited:
            columns.append([])
        columns[-1].append((element, slice(start, decoder.at)))
        awaited = max(0, awaited - 1) + (_field(element, _CHILDREN) or 0)
    return columns


def _list(footer: bytes, wanted: int) -> tuple[Decoder, int]:
    """A decoder that stands at the first item of one of the footer's lists, and their number."""
    decoder = Decoder(footer)
    for number, kind in decoder.fields():
        if number == wanted:
            return decoder, decoder.items()[0]
        decoder.value(kind)
    raise KeyError(wanted)


def _field(element: SchemaElement, number: int) -> Any:
    return Decoder(element[number][1]).value(element[number][0]) if number in element else None
