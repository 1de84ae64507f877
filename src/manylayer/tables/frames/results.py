"""A result as the kind of dataframe that its user works with."""

import sys
from typing import Any

import narwhals as nw
import polars as pl

from manylayer.tables.frames.reading import are_tables, arrow_like, is_arrow
from manylayer.tables.frames.series import is_pandas, to_pandas


def like(source: object, result: pl.DataFrame) -> Any:
    """The result in the source's library, as `predict` gives it. Anything else gets Polars."""
    if are_tables(source):
        return like(next(iter(source.values())), result)
    if is_pandas(source, "DataFrame"):
        return sys.modules["pandas"].DataFrame({cells.name: to_pandas(cells) for cells in result})
    if isinstance(source, pl.LazyFrame):
        return result.lazy()
    if is_arrow(source):
        return arrow_like(source, result.to_arrow())
    frame = nw.from_native(source, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.head(0).collect()
    if isinstance(frame, nw.DataFrame) and not frame.implementation.is_polars():
        return nw.from_arrow(result.to_arrow(), backend=frame.implementation).to_native()
    return result
