"""An estimator's `y`: typed columns on the way in, and its own shape and labels on the way out.

A network knows a column by what its cells mean, so it would answer 1 for `"1"`, and text for a
pandas category. scikit-learn's metrics need to get back exactly what they gave.
"""

import sys
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from manylayer.errors import InputError
from manylayer.model.graph import Graph
from manylayer.model.prediction import predict
from manylayer.samples.examples import as_array, columns_of
from manylayer.tables.cells.casting import as_text
from manylayer.tables.cells.dates import in_zone
from manylayer.tables.column import Column, Kind
from manylayer.tables.frames.series import is_pandas, to_series
from manylayer.tables.names import names_of
from manylayer.tables.table import Table
from manylayer.tables.typed.spelling import spell
from manylayer.training.training_set import read_target

MOST_NUMERIC_LABELS = 256
"""A column with more distinct numbers than this is a quantity, whose values are not kept."""

MOST_BIAS = 0.1
"""The share of a whole-numbered target's total that rounding its estimates may add or lose."""


@dataclass(frozen=True, slots=True, eq=False)
class Target:
    """How one of `y`'s columns writes its values."""

    labels: dict[Any, Any]
    """The object that `y` holds for each cell, by the network's spelling of the cell."""
    is_whole: bool
    """The column's numbers are whole, and its type has no room for fractions."""
    dtype: pl.DataType | None = None
    """For dates, times and durations, the type that holds them."""

    @classmethod
    def of(cls, column: Column, given: Any) -> Self:
        field, dtype = column.field, to_series(given).dtype
        if field.is_temporal:
            return cls({}, is_whole=False, dtype=dtype)
        if dtype == pl.Duration:
            raise InputError(f"Target {field.name!r} holds durations. Give them as numbers.")
        _, rows = np.unique(column.values, return_index=True)
        rows = rows[column.known[rows]]
        labels = {}
        if field.labels or len(rows) <= MOST_NUMERIC_LABELS:
            own = np.asarray(given, dtype=object)[rows]
            labels = dict(zip(spell(column).gather(rows), own, strict=True))
        return cls(labels, field.kind is Kind.NUMBER and not (field.decimals or dtype.is_float()))

    def rounded(self, column: Column) -> Column:
        """The nearest values that the column's type can hold."""
        return replace(column, values=np.round(column.values)) if self.is_whole else column

    def cells(self, column: Column) -> list[Any]:
        """Values in the column's own labels, with None for a blank."""
        cells = spell(self.rounded(column))
        if self.dtype == pl.String:
            cells = as_text(cells)
        elif zone := getattr(self.dtype, "time_zone", None):
            cells = in_zone(cells, zone if column.field.is_local else "UTC")
        return [self.labels.get(cell, cell) for cell in cells.to_list()]


@dataclass(frozen=True, slots=True, eq=False)
class TargetForm:
    """What a `y` looks like, without its rows."""

    targets: dict[str, Target]
    empty: Any
    """An array or a dataframe with no rows, which keeps the kind, the headers and the types."""

    @property
    def is_flat(self) -> bool:
        return len(self.empty.shape) == 1

    def suiting(self, graph: Graph, columns: Sequence[Column]) -> Self:
        """The form in which an estimate keeps its fractions if rounding would change its total."""
        estimates = (c for c in graph.concepts.values() if not c.is_rule and not c.classes)
        if not (whole := [c.name for c in estimates if self.targets[c.name].is_whole]):
            return self
        found = predict(graph, len(columns[0].values), {c.name: c for c in columns}).columns
        targets = dict(self.targets)
        for name in whole:
            values = found[name].values
            if abs(np.nansum(np.round(values) - values)) > MOST_BIAS * np.nansum(np.abs(values)):
                targets[name] = replace(targets[name], is_whole=False)
        return replace(self, targets=targets)

    def filled(self, columns: Mapping[str, Column], index: object = None) -> Any:
        """The columns as the kind of thing that `y` was. `index` labels a pandas frame's rows."""
        cells = [target.cells(columns[name]) for name, target in self.targets.items()]
        empty = self.empty
        if isinstance(empty, np.ndarray):
            return _as_numpy(cells[0] if self.is_flat else cells, empty.dtype).T
        if is_pandas(empty, "DataFrame"):
            arrays = dict(enumerate(map(_as_pandas, cells, empty.dtypes)))
            return type(empty)(arrays, index=index).set_axis(empty.columns, axis=1)
        frame = nw.from_native(empty, eager_only=True)
        result = pl.DataFrame(list(map(_as_polars, cells, frame.to_polars())))
        if isinstance(empty, pl.DataFrame):
            return result
        return nw.from_arrow(result.to_arrow(), backend=frame.implementation).to_native()


def read_y(table: Table, named: Mapping[str, Any], empty: Any) -> tuple[TargetForm, list[Column]]:
    """Type `y`'s columns, as `name_y` gave them, in a table that holds them."""
    columns = [read_target(table, name, keep=True) for name in named]
    targets = {column.name: Target.of(column, named[column.name]) for column in columns}
    return TargetForm(targets, empty), columns


def name_y(y: Any, inputs: Collection[str]) -> tuple[dict[str, Any], Any]:
    """`y`'s columns as they are, under names that the inputs lack, and `y` without its rows."""
    columns, frame = split(y), _frame(y)
    headers = [getattr(y, "name", None)] * len(columns) if frame is None else frame.columns
    empty = as_array(y)[:0].copy() if frame is None else frame.head(0).clone().to_native()
    return dict(zip(_names(headers, inputs), columns, strict=True)), empty


def matched(y: Any, form: TargetForm) -> list[Any]:
    """The columns of `y` in the order of a form's: by name if both have names, else as they are."""
    columns, frame, fitted = split(y), _frame(y), _frame(form.empty)
    if len(columns) != len(form.targets):
        raise InputError(f"y has {len(columns)} columns, but had {len(form.targets)} in fit.")
    if frame is None or fitted is None or not set(frame.columns) & set(fitted.columns):
        return columns
    if lost := [name for name in fitted.columns if name not in frame.columns]:
        raise InputError(f"y has no column {lost[0]!r}, which it had in fit.")
    return [columns[frame.columns.index(name)] for name in fitted.columns]


def split(y: Any) -> list[Any]:
    """The columns of `y`, each in its own type."""
    if (frame := _frame(y)) is not None:
        return [column.to_native() for column in frame.iter_columns()]
    return [y] if nw.dependencies.is_into_series(y) else columns_of(y)


def _frame(y: Any) -> nw.DataFrame[Any] | None:
    return nw.from_native(y, eager_only=True) if nw.dependencies.is_into_dataframe(y) else None


def _names(headers: Sequence[object], inputs: Collection[str]) -> list[str]:
    """The headers if they are text, else `y`, or `y0`, `y1` and so on."""
    if all(isinstance(header, str) and header for header in headers):
        names = names_of(headers)
        if shared := [name for name in names if name in inputs]:
            raise InputError(f"Column {shared[0]!r} is in both X and y. Drop or rename one.")
        return names
    names = ["y"] if len(headers) == 1 else [f"y{i}" for i in range(len(headers))]
    while any(name in inputs for name in names):
        names = [f"{name}_" for name in names]
    return names


# Each of these gives `y`'s own type if that can hold the cells, and else a wider one.


def _has_fractions(cells: list[Any]) -> bool:
    return any(isinstance(cell, float) and not cell.is_integer() for cell in cells)


def _as_numpy(cells: list[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    objects = np.array(cells, dtype=object)
    if dtype.kind in "bUS" and None in objects.ravel().tolist():
        return objects
    if dtype.kind in "iu" and _has_fractions(objects.ravel().tolist()):
        return objects.astype(np.float64)
    with suppress(TypeError, OverflowError):
        return objects.astype(dtype.kind if dtype.kind in "US" else dtype)
    return objects.astype(np.float64)


def _as_pandas(cells: list[Any], dtype: Any) -> Any:
    pandas = sys.modules["pandas"]
    if isinstance(dtype, pandas.CategoricalDtype):
        fits = set(cells) <= {None, *dtype.categories}
    else:
        fits = not (isinstance(dtype, np.dtype) and dtype.kind in "biu" and None in cells)
    with suppress(TypeError, OverflowError):
        if fits and not (dtype.kind in "iu" and _has_fractions(cells)):
            return pandas.Series(cells, dtype=dtype).array
    return pandas.array(cells)


def _as_polars(cells: list[Any], empty: pl.Series) -> pl.Series:
    series = pl.Series(values=cells, strict=False)  # Polars takes a name like `^a$` for a pattern
    with suppress(pl.exceptions.InvalidOperationError):
        if not (empty.dtype.is_integer() and _has_fractions(cells)):
            series = series.cast(empty.dtype)
    return series.alias(empty.name)
