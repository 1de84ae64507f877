"""The schema in a Parquet footer, for the types that PyArrow reads but does not write.

PyArrow gives an INTERVAL as twelve plain bytes, a VARIANT as a plain struct and a time with a zone
as a plain time. It writes the same bytes back, so only the schema's annotation has to be restored.
The footer is in Thrift's compact protocol, and its schema lists each node before its children.
"""

import io
from collections.abc import Sequence
from pathlib import Path

import pyarrow.parquet as pq

from manylayer.tables.original import SchemaElement

_TYPE, _LENGTH, _CHILDREN, _CONVERTED, _LOGICAL = 1, 2, 5, 6, 10
"""The numbers of a schema element's fields."""
_SCHEMA = 2
"""The number of the footer's field."""
_INTERVAL, _TIME = 21, 7
"""A converted type, and a logical one."""
_BYTE, _I16, _I32, _I64, _BINARY, _STRUCT = 3, 4, 5, 6, 8, 12
_TAIL_BYTES = 8
"""The footer's length and the mark, which end a file."""


def column_elements(metadata: pq.FileMetaData) -> list[list[SchemaElement]]:
    """Each column's elements."""
    metadata.write_metadata_file(written := io.BytesIO())
    written.seek(4)
    return _columns(written)


def is_interval(element: SchemaElement) -> bool:
    return _number(element, _CONVERTED) == _INTERVAL


def restore_annotations(path: Path, sources: Sequence[Sequence[SchemaElement]]) -> None:
    """Give each column of a written file the annotations that it has lost since its source."""
    with path.open("r+b") as file:
        file.seek(-_TAIL_BYTES, io.SEEK_END)
        length, mark = int.from_bytes(file.read(4), "little"), file.read()
        start = file.seek(-_TAIL_BYTES - length, io.SEEK_END)
        written, spans = file.read(length), list[slice]()
        columns, pieces, done = _columns(io.BytesIO(written), spans), [], 0
        places = iter(spans)
        for column, source in zip(columns, sources, strict=True):
            olds = source if len(source) == len(column) else column
            for element, old, span in zip(column, olds, places, strict=False):
                if (restored := _restored(element, old)) != element:
                    pieces += [written[done : span.start], _encoded(restored)]
                    done = span.stop
        content = b"".join([*pieces, written[done:]])
        file.seek(start)
        file.write(content + len(content).to_bytes(4, "little") + mark)
        file.truncate()


def _restored(element: SchemaElement, old: SchemaElement) -> SchemaElement:
    annotation = {number: old[number] for number in (_CONVERTED, _LOGICAL) if number in old}
    is_time = _LOGICAL in old and _TIME in _struct(io.BytesIO(old[_LOGICAL][1]))
    is_bare = _CONVERTED not in element and _LOGICAL not in element
    shape = (_TYPE, _LENGTH, _CHILDREN)
    if (is_bare or is_time) and all(_number(element, n) == _number(old, n) for n in shape):
        return {n: field for n, field in element.items() if n != _CONVERTED} | annotation
    return element


def _columns(footer: io.BytesIO, spans: list[slice] | None = None) -> list[list[SchemaElement]]:
    """Each column's elements. Where each element lies in the footer is added to `spans`."""
    number, kind = _header(footer, 0)
    while number != _SCHEMA:
        _skip(footer, kind)
        number, kind = _header(footer, number)
    count, _ = _list_header(footer)
    _struct(footer)  # the root
    columns: list[list[SchemaElement]] = []
    awaited = 0
    for _ in range(count - 1):
        start, element = footer.tell(), _struct(footer)
        if spans is not None:
            spans.append(slice(start, footer.tell()))
        if not awaited:
            columns.append([])
        columns[-1].append(element)
        awaited = max(0, awaited - 1) + _number(element, _CHILDREN)
    return columns


def _number(element: SchemaElement, field: int) -> int:
    """The value of a field that holds a natural number, which is 0 if it is absent."""
    return _varint(io.BytesIO(element[field][1])) // 2 if field in element else 0


def _encoded(element: SchemaElement) -> bytes:
    fields = sorted(element.items())
    return b"".join(bytes([kind, 2 * number]) + value for number, (kind, value) in fields) + b"\0"


def _struct(stream: io.BytesIO) -> SchemaElement:
    fields = {}
    number, kind = _header(stream, 0)
    while kind:
        start = stream.tell()
        _skip(stream, kind)
        fields[number] = kind, bytes(stream.getbuffer()[start : stream.tell()])
        number, kind = _header(stream, number)
    return fields


def _header(stream: io.BytesIO, last: int) -> tuple[int, int]:
    """The next field's number and type. The type 0 ends a struct."""
    step, kind = divmod(stream.read(1)[0], 16)
    return last + step if step or not kind else _varint(stream) // 2, kind


def _list_header(stream: io.BytesIO) -> tuple[int, int]:
    count, kind = divmod(stream.read(1)[0], 16)
    return _varint(stream) if count == 15 else count, kind


def _skip(stream: io.BytesIO, kind: int) -> None:
    """Pass over a value. A boolean has none, since its field's type tells it."""
    if kind in (_I16, _I32, _I64):
        _varint(stream)
    elif kind == _BINARY:
        stream.read(_varint(stream))
    elif kind == _BYTE:
        stream.read(1)
    elif kind == _STRUCT:
        _struct(stream)


def _varint(stream: io.BytesIO) -> int:
    value = shift = 0
    while (byte := stream.read(1)[0]) > 127:
        value, shift = value | (byte & 127) << shift, shift + 7
    return value | byte << shift
