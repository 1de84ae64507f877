"""What the faults of a table have in common, gathered as its parts go by."""

import warnings
from collections import defaultdict
from contextlib import suppress
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from manylayer.api.parts.reservoir import Reservoir
from manylayer.errors import InputError, InputWarning
from manylayer.graph.checking.inspection import Fault
from manylayer.graph.checking.patterns import Pattern, Slips, shared
from manylayer.graph.graph import Graph
from manylayer.graph.lots import Draw, lots_of
from manylayer.tables.column import Column
from manylayer.tables.stored import Places
from manylayer.tables.table import Table

SAMPLED_CELLS, LEAST_ROWS = 500_000, 1000
"""The size of the sample that tells how common a value is."""


class Clues:
    """Any column of the table may hold the clue, so each is kept until a wrong row rules it out."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._slips: dict[str, Slips] = {}
        self._firsts: dict[str, Table] = {}
        """Each concept's first wrong row."""
        self._alike: dict[str, list[str]] = {}
        """The columns in which all its other wrong rows hold the same."""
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
        for name, own in by_column.items():
            rows = pl.Series([fault.row - 1 for fault in own], dtype=pl.UInt32)
            if name not in self._slips:
                self._slips[name] = Slips(self._graph.concepts[name])
                self._firsts[name] = part.take([rows[0]])
                self._alike[name] = [other for other in part.names if other != name]
            self._slips[name].add(own)
            self._alike[name] = [
                other
                for other in self._alike[name]
                if _all_are(part.stored(other).cells.gather(rows), self._firsts[name], other)
            ]

    def patterns(self) -> dict[str, list[Pattern]]:
        """The patterns of each concept that has faults."""
        found = {name: slips.common() for name, slips in self._slips.items()}
        names = [name for name, slips in self._slips.items() if slips.cells > 1]
        if not any(self._alike[name] for name in names):
            return found
        sample = self._sample.table()
        table = Table.join([sample, *(self._firsts[name] for name in names)])
        read = cache(lambda other: _quietly(table, other))
        for row, name in enumerate(names, start=sample.rows):
            held = (
                (Column(column.field, column.values[: sample.rows]), float(column.values[row]))
                for column in filter(None, map(read, self._alike[name]))
            )
            found[name] += shared(self._slips[name].cells, held, len(table.names) - 1)
        return found

    def _is_drawn(self, places: Places) -> NDArray[np.bool_]:
        return np.isin(lots_of(places, 0), self._draw.lots if self._draw else ())


def fault_patterns(graph: Graph, table: Table, faults: list[Fault]) -> dict[str, list[Pattern]]:
    """The patterns in a table that is held whole."""
    clues = Clues(graph)
    clues.see(table)
    clues.add(table, faults)
    return clues.patterns()


def _all_are(cells: pl.Series, first: Table, name: str) -> bool:
    if cells.dtype.is_nested() or cells.dtype == pl.Object or cells.has_nulls():
        return False
    return cells.n_unique() == 1 and bool(cells[0] == first.stored(name).cells[0])


def _quietly(table: Table, name: str) -> Column | None:
    """Nobody asked for this column to be read, so its oddities are no news."""
    with warnings.catch_warnings(action="ignore", category=InputWarning), suppress(InputError):
        if isinstance(column := table.infer(name), Column):
            return column
    return None
