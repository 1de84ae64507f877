"""Where training and test rows come from: one table, or a function that draws new ones."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from manylayer.errors import InputError

AnyArray = NDArray[Any]

TRAINING_SHARE = 0.8
"""The most of a table that a trial may learn from."""


class Examples(NamedTuple):
    """Inputs and targets, each in the form that its owner gave it."""

    X: Any
    y: Any

    @classmethod
    def of(cls, X: Any, y: Any) -> Self:
        """The rows that have at least one label."""
        if (inputs := _length(X, "X")) != (labels := _length(y, "y")):
            raise InputError(f"X has {inputs:,} rows and y has {labels:,}. Give one label a row.")
        labelled = np.any([is_known(cells) for cells in columns_of(y)], axis=0)
        return cls(X, y).take(np.flatnonzero(labelled))

    @property
    def rows(self) -> int:
        return _length(self.y, "y")

    def take(self, rows: NDArray[np.intp]) -> Self:
        return type(self)(_take(self.X, rows), _take(self.y, rows))

    def split(self, size: int, test_rows: int, seed: int) -> tuple[Self, Self]:
        """Rows to learn from and other rows to test on, both at random."""
        order = np.random.default_rng(seed).permutation(self.rows)
        return self.take(order[:size]), self.take(order[size : size + test_rows])


@dataclass(frozen=True)
class FromTable:
    """Examples from a table. Every trial divides the same rows anew, so none is independent."""

    table: Examples
    test_rows: int

    @property
    def population(self) -> float:
        return self.table.rows

    def sample(self, seed: int) -> Examples:
        return self.table

    def split(self, size: int, seed: int) -> tuple[Examples, Examples]:
        return self.table.split(size, self.test_rows, seed)


@dataclass(frozen=True)
class FromFunction:
    """Examples from `draw(rows, seed)`, which gives every trial rows of its own."""

    draw: Callable[[int, int], Any]
    test_rows: int
    population = float("inf")

    def __post_init__(self) -> None:
        try:
            with suppress(ValueError):  # Not every built-in function has a signature.
                inspect.signature(self.draw).bind(0, 0)
        except TypeError as error:
            raise InputError(
                f"The drawing function cannot be called as draw(rows, seed): {error}."
            ) from None

    def sample(self, seed: int) -> Examples:
        return self._drawn(2 * self.test_rows, seed)

    def split(self, size: int, seed: int) -> tuple[Examples, Examples]:
        # The seed differs from the drawing's, or the split could depend on the rows' values.
        return self._drawn(size + self.test_rows, seed).split(size, self.test_rows, seed + 1)

    def _drawn(self, rows: int, seed: int) -> Examples:
        drawn = self.draw(rows, seed)
        pair = (drawn.X, drawn.y) if hasattr(drawn, "X") else drawn
        if not (isinstance(pair, tuple | list) and len(pair) == 2):
            raise InputError("The drawing function must return a pair, X and y.")
        if (examples := Examples.of(*pair)).rows != rows:
            raise InputError(
                f"The drawing function gave {examples.rows:,} labelled rows when asked for "
                f"{rows:,}. It is called as draw(rows, seed)."
            )
        return examples


Source = FromTable | FromFunction


def columns_of(y: Any) -> list[AnyArray]:
    """Each column of targets or predictions, in its own type."""
    if nw.dependencies.is_into_dataframe(y):
        return [cells.to_numpy() for cells in nw.from_native(y, eager_only=True).iter_columns()]
    array = as_array(y)
    if array.ndim not in (1, 2):
        raise InputError("y must be one column, or a table of them. Give an array or a dataframe.")
    return [array] if array.ndim == 1 else list(array.T)


def as_array(y: Any) -> AnyArray:
    array = np.asarray(y.toarray() if hasattr(y, "toarray") else y)  # sparse, or dense
    if isinstance(y, Sequence) and array.dtype.kind == "U":
        return np.array(y, dtype=object)  # One text must not turn numbers and NaNs into text.
    return array


def is_known(cells: AnyArray) -> NDArray[np.bool_]:
    if cells.dtype != object:
        return np.asarray(cells == cells)
    return np.fromiter(map(_is_known, cells), dtype=bool, count=len(cells))


def _is_known(cell: object) -> bool:
    try:
        return cell is not None and bool(cell == cell)
    except TypeError:  # pandas's NA is neither true nor false
        return False


def _length(data: Any, name: str) -> int:
    if getattr(data, "shape", ()):
        return int(data.shape[0])
    if isinstance(data, str) or not (isinstance(data, Sequence) or hasattr(data, "take")):
        kind = type(data).__name__
        raise InputError(f"{name} must be an array, a list or a dataframe, not a {kind}.")
    return len(data)


def _take(data: Any, rows: NDArray[np.intp]) -> Any:
    if isinstance(data, Sequence):
        return [data[row] for row in rows]
    if hasattr(data, "tocsr"):
        return data.tocsr()[rows]
    if isinstance(data, np.ndarray) or not hasattr(data, "take"):
        return data[rows]
    return data.take(rows)  # pandas and Arrow
