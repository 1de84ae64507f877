"""One column of Python, NumPy or pandas values to a Polars series and back."""

import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

_DTYPES: dict[tuple[type, ...], type[pl.DataType]] = {
    (str,): pl.String,
    (bool,): pl.Boolean,
    (int,): pl.Int64,
    (int, float): pl.Float64,
    (datetime,): pl.Datetime,
    (time,): pl.Time,
    (timedelta,): pl.Duration,
}


def is_instance(value: object, module: str, kind: str) -> bool:
    """Whether this is of a library's class, found out without importing the library."""
    return isinstance(value, getattr(sys.modules.get(module), kind, ()))


def is_pandas(value: object, kind: str) -> bool:
    """Whether this is a pandas `DataFrame` or `Series`."""
    return is_instance(value, "pandas", kind)


def to_series(values: Any) -> pl.Series:
    """The cells of a series, a one-dimensional array or any other iterable."""
    if isinstance(values, pl.Series):
        return values
    if is_pandas(values, "Series"):
        return _from_pandas(values)
    if is_instance(values, "pyarrow", "Array") or is_instance(values, "pyarrow", "ChunkedArray"):
        return _from_arrow(values)
    if np.ma.isMaskedArray(values):
        return _from_masked(values)
    if hasattr(values, "__array__"):
        return _from_array(np.asarray(values))
    return _from_objects(values)


def to_pandas(cells: pl.Series) -> Any:
    """An array that a pandas frame takes as a column, nullable only if it has to be."""
    pandas = sys.modules["pandas"]
    if cells.has_nulls() and (cells.dtype == pl.Boolean or cells.dtype.is_integer()):
        return pandas.array(cells.to_list(), "boolean" if cells.dtype == pl.Boolean else "Int64")
    return cells.to_numpy(writable=True)


def _from_arrow(array: Any) -> pl.Series:
    import pyarrow as pa

    from manylayer.tables.arrow import from_arrow

    return from_arrow(pa.table({"cells": array}))[0].cells


def _from_masked(array: Any) -> pl.Series:
    """What lies under the mask is blank, and has no say in the type."""
    if array.ndim != 1 or array.dtype.kind not in "biufmM":
        return _from_objects(array.tolist())
    return _from_array(array.data).scatter(np.flatnonzero(np.ma.getmaskarray(array)), None)


def _from_pandas(column: Any) -> pl.Series:
    if is_instance(column.dtype, "pandas", "ArrowDtype"):
        return _from_arrow(column.array.__arrow_array__())
    if zone := getattr(column.dtype, "tz", None):
        instants = _from_array(column.dt.tz_convert(None).to_numpy()).dt.replace_time_zone("UTC")
        with suppress(pl.exceptions.ComputeError):  # a zone that Polars does not know
            name = getattr(zone, "key", None) or getattr(zone, "zone", None)  # zoneinfo or pytz
            return instants.dt.convert_time_zone(name or "UTC")
        return instants
    if isinstance(column.dtype, np.dtype) or column.dtype.kind == "f":
        return _from_array(column.to_numpy())
    if column.dtype.type is str:  # each distinct text is converted once
        codes, texts = column.factorize()
        return pl.Series([*texts, None], dtype=pl.String).gather(codes)
    return _from_objects(column.astype(object))


def _from_array(array: NDArray[Any]) -> pl.Series:
    if array.ndim != 1:
        return _from_objects(array.tolist())
    if array.dtype.kind in "mM":
        return pl.Series(array.astype(f"{array.dtype.kind}8[us]"))
    if array.dtype.kind == "f":
        return pl.Series(array.astype(np.float32 if array.itemsize <= 4 else np.float64))
    if array.dtype.kind in "biu":
        return pl.Series(array.astype(array.dtype.newbyteorder("=")))
    return _from_objects(array.astype(str) if array.dtype.kind == "S" else array)


def _from_objects(objects: Iterable[Any]) -> pl.Series:
    """The narrowest type that holds every value. Other scalars are text, as they are in a file."""
    values = [value if type(value) is str else _plain(value) for value in objects]
    types = set(map(type, values)) - {type(None)}
    if any(issubclass(kind, Collection | complex) and not issubclass(kind, str) for kind in types):
        return pl.Series(values, dtype=pl.Object)
    dtype = next(
        (d for held, d in _DTYPES.items() if all(issubclass(t, held) for t in types)), None
    )
    if dtype is not None:
        with suppress(TypeError, OverflowError, UnicodeError):  # such as an integer beyond 64 bits
            return pl.Series(values, dtype=dtype)
    texts = [None if value is None else _text(value) for value in values]
    return pl.Series(texts, dtype=pl.Date if types == {date} else pl.String)


def _text(value: object) -> str:
    """Half a surrogate pair, which Python's text may hold and UTF-8 may not, is escaped."""
    return str(value).encode(errors="backslashreplace").decode()


def _plain(value: Any) -> Any:
    """A built-in value, with `None` for every library's blank."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]")
    if isinstance(value, np.generic):
        value = float(str(value)) if isinstance(value, np.floating) else value.item()
    if type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return None
    if isinstance(value, float | Decimal):
        is_blank = value.is_nan() if isinstance(value, Decimal) else np.isnan(value)
        return None if is_blank else float(value)
    if isinstance(value, time) and value.tzinfo:
        return str(value)
    if isinstance(value, datetime) and value.tzinfo:
        if value.tzinfo is not UTC and not value.strftime("%z")[len("+0100") :]:
            return str(value)  # only text holds an offset for each cell
        with suppress(OverflowError):  # in UTC, the year would be past 9999
            return value.astimezone(UTC).replace(tzinfo=None)
        return datetime.max if value.year > 1 else datetime.min
    return value
