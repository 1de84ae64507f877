"""What the faults of a table have in common, gathered as its parts go by."""

from collections import defaultdict
from contextlib import suppress
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from manylayer.api.parts.reservoir import Reservoir
from manylayer.errors import InputError, quietly
from manylayer.graph.checking.inspection import Fault
from manylayer.graph.checking.patterns import Pattern, Slips, shared
from manylayer.graph.graph import Graph
from manylayer.tables.column import Column, Mask, Places
from manylayer.tables.lots import Draw, lots_of
from manylayer.tables.table import Table

SAMPLED_CELLS, LEAST_ROWS = 500_000, 1000
"""The size of the sample that tells how common a value is."""


class Clues:
    """Any column of the table may hold the clue, so each is kept until a wrong row rules it out."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._slips: dict[str, Slips] = {}
        self._firsts: list[Table] = []
        """Joined, they hold each concept's first wrong row, in the order of `_slips`."""
        self._marks: dict[str, NDArray[np.uint64]] = {}
        """For each column, the mark that all of a concept's wrong rows hold there, else 0."""
        self._draw: Draw | None = None
        self._sample = Reservoir(self._is_drawn)

    def see(self, part: Table) -> None:
        """Take every part, with or without faults."""
        self._draw = self._draw or Draw(max(SAMPLED_CELLS // len(part.names), LEAST_ROWS))
        self._sample.add(part, self._draw.offer(lots_of(part.places, 0)))

    def add(self, part: Table, faults: list[Fault]) -> None:
        """Take the next of a part's faults, whose rows count from its first."""
        by_column = defaultdict(list)
        for fault in faults:
            by_column[fault.column].append(fault)
        if not by_column:
            return
        if new := [own[0].row - 1 for name, own in by_column.items() if name not in self._slips]:
            self._firsts.append(part.take(new))
        rows = np.unique([fault.row - 1 for fault in faults])
        names = self._firsts[0].names
        marks = np.column_stack([_marks(part.stored(name).cells.gather(rows)) for name in names])
        for name, own in by_column.items():
            held = marks[np.searchsorted(rows, [fault.row - 1 for fault in own])]
            if name not in self._slips:
                self._slips[name], self._marks[name] = Slips(self._graph.concepts[name]), held[0]
            self._slips[name].add(own)
            self._marks[name] = self._marks[name] * (held == self._marks[name]).all(axis=0)

    def patterns(self) -> dict[str, list[Pattern]]:
        """The patterns of each concept that has faults."""
        found = {name: slips.common() for name, slips in self._slips.items()}
        if not any(slips.cells > 1 for slips in self._slips.values()):
            return found
        sample = self._sample.table()
        table, names = Table.join([sample, *self._firsts]), self._firsts[0].names
        read = cache(lambda other: _inferred(table, other))
        for row, (name, slips) in enumerate(self._slips.items(), start=sample.rows):
            if slips.cells > 1:
                alike = (names[at] for at in np.flatnonzero(self._marks[name]) if names[at] != name)
                held = (
                    (column.take(slice(sample.rows)), float(column.values[row]))
                    for column in filter(None, map(read, alike))
                )
                found[name] += shared(slips.cells, held, len(names) - 1)
        return found

    def _is_drawn(self, places: Places) -> Mask:
        return np.isin(lots_of(places, 0), self._draw.lots if self._draw else ())


def fault_patterns(graph: Graph, table: Table, faults: list[Fault]) -> dict[str, list[Pattern]]:
    """The patterns in a table that is held whole."""
    clues = Clues(graph)
    clues.see(table)
    clues.add(table, faults)
    return clues.patterns()


def _marks(cells: pl.Series) -> NDArray[np.uint64]:
    """Numbers that are equal where the cells are. A blank, which is like no other, is 0."""
    if cells.dtype.is_nested() or cells.dtype == pl.Object:
        return np.zeros(len(cells), np.uint64)
    hashes = (cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum) else cells).hash()
    return np.where(cells.is_null().to_numpy(), np.uint64(0), hashes.to_numpy() | np.uint64(1))


def _inferred(table: Table, name: str) -> Column | None:
    """Nobody asked for this column to be read, so its oddities are no news."""
    with quietly(), suppress(InputError):
        if isinstance(column := table.infer(name), Column):
            return column
    return None
