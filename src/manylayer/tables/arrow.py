"""Arrow columns as Polars cells. A value that Polars cannot hold or print becomes its usual text.

PyArrow is slow to import, so this module is imported only when Arrow data is at hand.
"""

import json
import re
import struct
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from functools import partial
from typing import Any
from uuid import UUID
from zoneinfo import available_timezones

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from manylayer.tables.original import Original
from manylayer.tables.stored import Stored, store

_ZONES = available_timezones()
_OFFSET = re.compile(r"[-+]\d\d:\d\d")
_MOST_DECIMAL_DIGITS = 38
_POLARS_DAYS, _PYTHON_DAYS = range(-95_000_000, 95_000_000), range(-719_161, 2_932_897)
"""The days from 1970 that each can print. The values within a list are printed by Python."""
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_PERIOD_UNITS = {unit: unit for unit in ("Y", "M", "D", "h", *_TICKS_A_SECOND)}
_PERIOD_UNITS |= {"A": "Y", "H": "h", "T": "m", "min": "m", "S": "s"}
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")


def from_arrow(table: pa.Table, intervals: Container[int] = ()) -> list[Stored]:
    """The columns, each with its original. At the places `intervals` are Parquet's intervals."""
    cells = (
        cells_from(field, array, has_intervals=place in intervals)
        for place, (field, array) in enumerate(zip(table.schema, table.columns, strict=True))
    )
    columns, metadata = store(table.column_names, cells), table.schema.metadata or {}
    return [
        replace(column, original=Original(column.cells, array, field, metadata))
        for column, array, field in zip(columns, table.columns, table.schema, strict=True)
    ]


def to_arrow(columns: Sequence[Stored]) -> pa.Table:
    """A table in which each column that has an original is that."""
    arrays = [c.original.array if c.original else c.cells.to_arrow() for c in columns]
    fields = [
        c.original.field.with_name(c.header) if c.original else pa.field(c.header, array.type)
        for c, array in zip(columns, arrays, strict=True)
    ]
    return pa.table(arrays, schema=pa.schema(fields, table_metadata(columns)))


def table_metadata(columns: Sequence[Stored]) -> dict[bytes, bytes]:
    """What the source says of itself, as far as it still holds."""
    metadata = dict(next((c.original.metadata for c in columns if c.original), {}))
    if described := pandas_metadata(metadata):
        kept = {column.header for column in columns if column.original}
        for entry in described["columns"]:
            if entry.get("field_name") not in kept:  # pandas would cast it to its old type
                entry |= {"pandas_type": "object", "numpy_type": "object", "metadata": None}
        metadata[b"pandas"] = json.dumps(described).encode()
    return metadata


def pandas_metadata(metadata: dict[bytes, bytes] | None) -> dict[str, Any] | None:
    """What pandas has noted of a table's index and types, if anything well formed."""
    try:
        described = json.loads((metadata or {})[b"pandas"])
    except (KeyError, ValueError, RecursionError):
        return None
    match described:
        case {"columns": [*entries], "index_columns": [*_]}:
            return dict(described) if all(isinstance(one, dict) for one in entries) else None
    return None


def cells_from(field: pa.Field, array: pa.ChunkedArray, *, has_intervals: bool) -> pl.Series:
    """One Arrow column as Polars cells."""
    whole = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    readable = _readable(whole, field, has_intervals, _POLARS_DAYS)
    # Polars knows its own enumerations by their metadata.
    notes = {key: note for key, note in (field.metadata or {}).items() if key.startswith(b"_PL_")}
    schema = pa.schema([pa.field("cells", readable.type, metadata=notes)])
    return pl.DataFrame(pa.table([readable], schema=schema)).to_series()


def _readable(array: pa.Array, field: pa.Field | None, intervals: bool, days: range) -> pa.Array:
    kind, types = array.type, pa.types
    name, details = _extension(kind, field)
    if isinstance(array, pa.ExtensionArray):
        array, kind = array.storage, kind.storage_type
    if name == "arrow.uuid":
        return _texts(array, lambda cell: str(UUID(bytes=cell)))
    if name == "arrow.bool8":
        return array.cast(pa.bool_())
    if name == "pandas.period":
        return _texts(array, partial(_period, json.loads(details)["freq"]))
    if types.is_dictionary(kind):
        values = _readable(array.dictionary, None, intervals, days)
        if values.type in (pa.string(), pa.large_string()):
            return pa.DictionaryArray.from_arrays(array.indices, values)
        return values.take(array.indices)
    if types.is_run_end_encoded(kind):
        return _readable(pc.run_end_decode(array), None, intervals, days)
    if types.is_nested(kind):
        return _nested(array, partial(_readable, intervals=intervals, days=_PYTHON_DAYS))
    if types.is_timestamp(kind) or types.is_date32(kind):
        return _moments(array, days)
    if types.is_time(kind) or types.is_duration(kind):
        return _lengths(array)
    if types.is_decimal(kind):
        if 0 <= kind.scale <= kind.precision <= _MOST_DECIMAL_DIGITS:
            return array.cast(pa.decimal128(kind.precision, kind.scale))
        return _texts(array, "{:f}".format)
    if types.is_interval(kind):
        return _texts(array, lambda cell: _interval(cell, 10**9))
    if intervals and kind == pa.binary(12):
        return _texts(array, lambda cell: _interval(struct.unpack("<iiI", cell), 10**3))
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        array.validate(full=True)  # Polars trusts Arrow's text to be UTF-8
    return array


def _extension(kind: pa.DataType, field: pa.Field | None) -> tuple[str, bytes]:
    """An extension type's name and details. One that nobody registered is known by metadata."""
    if isinstance(kind, pa.BaseExtensionType):
        is_python = isinstance(kind, pa.ExtensionType)
        return kind.extension_name, kind.__arrow_ext_serialize__() if is_python else b""
    notes = (field.metadata if field is not None else None) or {}
    name = notes.get(b"ARROW:extension:name", b"").decode()
    return name, notes.get(b"ARROW:extension:metadata", b"")


def _nested(array: pa.Array, readable: Callable[[pa.Array, pa.Field], pa.Array]) -> pa.Array:
    """A struct or any kind of list, with readable values. A union becomes text."""
    kind, blank = array.type, array.is_null()
    if pa.types.is_union(kind):
        return _texts(array, str)
    if pa.types.is_struct(kind):
        children = list(map(readable, array.flatten(), kind))
        names = [field.name for field in kind]
        if not names or len(set(names)) < len(names):
            return pa.array([str(cell) if cell.is_valid else None for cell in array], pa.string())
        return pa.StructArray.from_arrays(children, names, mask=blank)
    lists = array.cast(pa.list_(kind.field(0))) if pa.types.is_map(kind) else array
    values = readable(flat := lists.flatten(), kind.field(0))
    if values.type == flat.type and pa.types.is_fixed_size_list(kind):
        return array
    ends = np.cumsum(pc.list_value_length(lists).fill_null(0).to_numpy(), dtype=np.int64)
    return pa.LargeListArray.from_arrays(np.append(0, ends), values, mask=blank)


def _moments(array: pa.Array, days: range) -> pa.Array:
    """Dates or timestamps. Polars has no zone that is a bare offset, so those become text."""
    kind = array.type
    is_date = pa.types.is_date32(kind)
    unit, zone = ("D", None) if is_date else (kind.unit, kind.tz)
    counts = array.view(pa.int32() if is_date else pa.int64())
    infinite = 2 ** (kind.bit_width - 1) - 1  # as DuckDB and PostgreSQL mark it
    a_day = 1 if is_date else 86_400 * _TICKS_A_SECOND[unit]
    ends = [end or 0 for end in pc.min_max(counts).as_py().values()]
    if all(abs(end) < infinite and end // a_day in days for end in ends):
        if zone is None or zone in _ZONES:
            return array
        if not _OFFSET.fullmatch(zone) or zone[1:] == "00:00":
            return array.view(pa.timestamp(unit, "UTC"))
        local = pc.local_timestamp(array).cast(pa.string())
        return pc.replace_substring_regex(local, r"^(.*?)(?:\.0+)?$", rf"\1{zone}")

    def text(count: int) -> str:
        if abs(count) >= infinite:
            return "infinity" if count > 0 else "-infinity"
        return _moment(count, unit) + ("+00:00" if zone else "")

    return _texts(counts, text)


def _lengths(array: pa.Array) -> pa.Array:
    """Times or durations. Polars has no time 24:00, and Python no duration of a million years."""
    kind, ticks = array.type, _TICKS_A_SECOND[array.type.unit]
    counts = array.view(pa.int32() if kind.bit_width == 32 else pa.int64())
    most = 86_400 * ticks * (1 if pa.types.is_time(kind) else _POLARS_DAYS.stop)
    if all(abs(end or 0) < most for end in pc.min_max(counts).as_py().values()):
        return array

    def text(count: int) -> str:
        hours, rest = divmod(abs(count), 3600 * ticks)
        return f"{'-' * (count < 0)}{hours:02}:{_moment(rest, kind.unit).partition(':')[2]}"

    return _texts(counts, text)


def _texts(array: pa.Array, text: Callable[[Any], str]) -> pa.Array:
    cells = [None if cell is None else text(cell) for cell in array.to_pylist()]
    return pa.array(cells, pa.large_string())


def _moment(count: int, unit: Any) -> str:
    whole, _, fraction = str(np.datetime64(count, unit)).replace("T", " ").partition(".")
    return f"{whole}.{fraction}" if fraction.strip("0") else whole


def _period(frequency: str, number: int) -> str:
    """A period as pandas prints it. It is numbered from 1970."""
    unit, _, anchor = frequency.lstrip("0123456789").partition("-")
    if unit == "Q":
        return f"{1970 + number // 4}Q{number % 4 + 1}"
    if unit == "W":
        last = 7 * number - 4 + _WEEKDAYS.index(anchor)
        return f"{_moment(last - 6, 'D')}/{_moment(last, 'D')}"
    if unit == "B":
        return _moment((number + 3) // 5 * 7 + (number + 3) % 5 - 3, "D")
    return _moment(number, _PERIOD_UNITS[unit]) if unit in _PERIOD_UNITS else str(number)


def _interval(counts: Sequence[int], ticks: int) -> str:
    """An interval as SQL reads it, such as `1 month 3 days 4.5 seconds`."""
    months, days, time = counts
    seconds, rest = divmod(abs(time), ticks)
    clock = f"{'-' * (time < 0)}{seconds}.{rest * 10**9 // ticks:09}".rstrip("0").rstrip(".")
    parts = {"month": str(months), "day": str(days), "second": clock}
    words = [f"{n} {unit}{'s' * (n != '1')}" for unit, n in parts.items() if n != "0"]
    return " ".join(words) or "0 days"
