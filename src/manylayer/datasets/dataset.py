"""A generated table that knows which of its columns are given and which are to be learned."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import polars as pl
from numpy.typing import ArrayLike

from manylayer.errors import InputError

Layer = dict[str, list[str]]


@dataclass(frozen=True, slots=True, eq=False)
class Dataset:
    """A table in which yes is 1 and no is 0.

    Attributes:
        table: The inputs and the concepts.
        inputs: The names of the columns that are given.
        targets: The names of the concepts, each after those that define it.
        curriculum: The concepts by layer, each with its parents, as `Curriculum` takes them.
    """

    table: pl.DataFrame
    inputs: tuple[str, ...]
    targets: tuple[str, ...]
    curriculum: tuple[Layer, ...] = ()

    @property
    def X(self) -> pl.DataFrame:
        """The inputs' columns."""
        return self.table.select(self.inputs)

    @property
    def y(self) -> pl.DataFrame:
        """The concepts' columns."""
        return self.table.select(self.targets)


def side_by_side(
    inputs: Mapping[str, ArrayLike],
    targets: Mapping[str, ArrayLike],
    curriculum: Iterable[Layer] = (),
) -> Dataset:
    """A dataset of named arrays."""
    table = pl.DataFrame({**inputs, **targets}).cast(pl.Int64)
    return Dataset(table, tuple(inputs), tuple(targets), tuple(curriculum))


def require_at_least(least: int, **settings: int) -> None:
    """Refuse any setting that is too small."""
    for name, value in settings.items():
        if value < least:
            raise InputError(f"The value of {name} must be at least {least}, not {value}.")
