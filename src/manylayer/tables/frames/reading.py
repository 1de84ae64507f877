"""Tables held in memory: each kind gives its columns, and a way to build its own kind again."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any, TypeGuard

import numpy as np
import polars as pl
from numpy.typing import NDArray

from manylayer.errors import InputError
from manylayer.tables.column import Places
from manylayer.tables.frames.series import is_instance, is_pandas, to_pandas, to_series
from manylayer.tables.names import names_of
from manylayer.tables.stored import Restore, Stored, store


def read_frame(source: Any) -> tuple[list[Stored], Restore | None]:
    """Open a dataframe, series, mapping, array, list of rows or sparse matrix."""
    if is_pandas(source, "Series"):
        return _from_pandas(source.to_frame("x0" if source.name is None else source.name), [])
    if is_pandas(source, "DataFrame"):
        return _from_pandas(source, _named_levels(source))
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(source):
        return _from_array(source.toarray())
    if isinstance(source, Mapping):
        return _from_mapping(source), None
    if isinstance(source, list | tuple | range):
        if source and all(isinstance(row, Mapping) for row in source):
            return _from_records(source), None
        return _from_array(_from_rows(source))
    if isinstance(source, np.ndarray):
        if source.dtype.names and source.ndim == 1:
            return _from_mapping({name: source[name] for name in source.dtype.names}), None
        return _from_array(source if np.ma.isMaskedArray(source) else np.asarray(source))
    if is_arrow(source):
        return _from_arrow(source)
    return _from_narwhals(source)


def are_tables(source: object) -> TypeGuard[Mapping[Any, Any]]:
    """Whether this is a dict of dataframes, rather than of columns."""

    def is_frame(value: object) -> bool:
        if isinstance(value, Mapping):
            return bool(value) and all(isinstance(one, list | np.ndarray) for one in value.values())
        return hasattr(type(value), "columns") or is_arrow(value)

    return isinstance(source, Mapping) and len(source) > 0 and all(map(is_frame, source.values()))


def without_index(source: Any) -> Any:
    """The table with no named index, for callers to whom an index is no column."""
    return source.reset_index(drop=True) if is_pandas(source, "DataFrame") else source


def is_arrow(source: object) -> bool:
    """Whether this is a table of PyArrow's, or a DuckDB relation, which gives its rows as one."""
    kinds = ("Table", "RecordBatch", "RecordBatchReader")
    is_relation = is_instance(source, "duckdb", "DuckDBPyRelation")
    return is_relation or any(is_instance(source, "pyarrow", kind) for kind in kinds)


def arrow_like(source: object, table: Any) -> Any:
    """A PyArrow table, as one batch if the source is one."""
    if not is_instance(source, "pyarrow", "RecordBatch"):
        return table
    arrays = [column.combine_chunks() for column in table.columns]
    return sys.modules["pyarrow"].record_batch(arrays, schema=table.schema)


def _named_levels(frame: Any) -> list[int]:
    """The levels of the index that are columns: those with a name, unless a column repeats them."""

    def is_repeated(level: int, name: object) -> bool:
        values = frame.index.get_level_values(level)
        return any(values.equals(sys.modules["pandas"].Index(c)) for n, c in items if n == name)

    named = {level: name for level, name in enumerate(frame.index.names) if name is not None}
    items = list(frame.items()) if named else []
    return [level for level, name in named.items() if not is_repeated(level, name)]


def _from_pandas(frame: Any, levels: list[int]) -> tuple[list[Stored], Restore]:
    """The index's levels come first. Narwhals would drop them, and fail on mixed objects."""
    original, pandas = frame.copy(deep=False), sys.modules["pandas"]
    indexes = [frame.index.get_level_values(level).to_series() for level in levels]
    given = [*((cells.name, cells) for cells in indexes), *frame.items()]

    def restore(columns: Sequence[Stored], places: Places) -> Any:
        result = original.take(places)
        for level, column in zip(levels, columns, strict=False):
            if column.edited:
                arrays = list(map(result.index.get_level_values, range(result.index.nlevels)))
                arrays[level] = pandas.Index(to_pandas(column.cells), name=arrays[level].name)
                result.index = pandas.MultiIndex.from_arrays(arrays) if arrays[1:] else arrays[0]
        for position, column in enumerate(columns[len(levels) : len(given)]):
            if column.edited:
                result.isetitem(position, to_pandas(column.cells))
        if not (added := {c.name: to_pandas(c.cells) for c in columns[len(given) :]}):
            return result
        return pandas.concat([result, pandas.DataFrame(added, index=result.index)], axis=1)

    return store((name for name, _ in given), (to_series(cells) for _, cells in given)), restore


def _from_arrow(source: Any) -> tuple[list[Stored], Restore]:
    import pyarrow as pa

    from manylayer.tables.arrow import from_arrow, to_arrow

    if is_instance(source, "duckdb", "DuckDBPyRelation"):
        names_of(source.columns)  # DuckDB would number a name that is given twice
    return from_arrow(pa.table(source)), lambda columns, _: arrow_like(source, to_arrow(columns))


def _from_narwhals(source: Any) -> tuple[list[Stored], Restore]:
    import narwhals as nw

    try:
        given = nw.from_native(source, allow_series=True, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(" ".join(str(error).split())) from error
    if isinstance(given, nw.Series):
        given = given.alias(given.name or "x0").to_frame()
    if not isinstance(given, nw.DataFrame | nw.LazyFrame):
        if hasattr(source, "__array__"):
            return _from_array(np.asarray(source))
        raise InputError(
            f"Cannot read a table from {type(source).__name__}. "
            "Give a path, a dataframe, a dict of columns or an array."
        )
    eager = given.collect() if isinstance(given, nw.LazyFrame) else given
    backend = eager.implementation
    if not backend.is_polars() and is_arrow(native := eager.to_native()):
        return _from_arrow(native)

    def restore(columns: Sequence[Stored], places: Places) -> Any:
        result = pl.DataFrame({column.header: column.cells for column in columns})
        if backend is not nw.Implementation.POLARS:
            return nw.from_arrow(result.to_arrow(), backend=backend).to_native()
        return result.lazy() if isinstance(source, pl.LazyFrame) else result

    frame = eager.to_polars()
    return store(frame.columns, frame.get_columns()), restore


def _from_mapping(source: Mapping[Any, Any]) -> list[Stored]:
    for name, values in source.items():
        if isinstance(values, str | Mapping) or not np.iterable(values):
            raise InputError(f"Column {name!r} is not a list. Give one value for each row.")
    columns = store(source, map(to_series, source.values()))
    for column in columns[1:]:
        if len(column.cells) != len(columns[0].cells):
            raise InputError(
                f"Columns {columns[0].name!r} and {column.name!r} have {len(columns[0].cells)} and "
                f"{len(column.cells)} rows. Give every column the same number."
            )
    return columns


def _from_records(rows: Sequence[Any]) -> list[Stored]:
    """One dict to a row. A key that a row lacks is a blank."""
    names = dict.fromkeys(name for row in rows for name in row)
    return _from_mapping({name: [row.get(name) for row in rows] for name in names})


def _from_rows(rows: Sequence[Any]) -> NDArray[Any]:
    """An array of objects, so that one text does not turn every number into text."""
    if len({len(row) if isinstance(row, list | tuple | np.ndarray) else None for row in rows}) > 1:
        raise InputError("The rows differ in length. Give each one value for every column.")
    return np.array([r.tolist() if np.ma.isMaskedArray(r) else r for r in rows], dtype=object)


def _from_array(array: NDArray[Any]) -> tuple[list[Stored], Restore]:
    if array.ndim not in (1, 2):
        raise InputError(f"The array has {array.ndim} dimensions. A table has rows and columns.")
    columns = [array] if array.ndim == 1 else list(array.T)

    def restore(stored: Sequence[Stored], places: Places) -> NDArray[Any]:
        arrays = [
            column.cells.to_numpy() if column.edited else columns[i][places]
            for i, column in enumerate(stored)
        ]
        if not all(cells.dtype.kind in "biuf" for cells in arrays):
            arrays = [cells.astype(object) for cells in arrays]
        stacked: NDArray[Any] = (np.ma if np.ma.isMaskedArray(array) else np).column_stack(arrays)
        return stacked

    return store((f"x{i}" for i in range(len(columns))), map(to_series, columns)), restore
