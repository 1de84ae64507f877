"""What the faults of a table have in common, gathered as its parts go by."""

from collections import Counter, defaultdict
from functools import cache

import numpy as np

from manylayer.model.checking.faults import Cause, Fault
from manylayer.model.checking.patterns import Pattern, Slips, shared
from manylayer.model.graph import Graph
from manylayer.tables.column import Mask, Places
from manylayer.tables.keys import Hashes, hashes
from manylayer.tables.reservoir import Reservoir
from manylayer.tables.sampling import Draw, priorities_of
from manylayer.tables.table import Table

SAMPLED_CELLS, LEAST_ROWS = 500_000, 1000
"""The size of the sample that tells how common a value is."""


class Clues:
    """Any column of the table may hold the clue, so each is kept until a wrong row rules it out.

    Attributes:
        causes: For each column that has wrong cells, how many have each cause.
    """

    def __init__(self, graph: Graph) -> None:
        self.causes: dict[str, Counter[Cause]] = {}
        self._slips = {name: Slips(concept) for name, concept in graph.concepts.items()}
        self._firsts: list[Table] = []
        """Joined, they hold each column's first wrong row, in the order of `causes`."""
        self._marks: dict[str, Hashes] = {}
        """For each column, the hash that all of another's wrong rows hold there, else 0."""
        self._draw: Draw | None = None
        self._sample = Reservoir(self._is_drawn)

    def see(self, part: Table) -> None:
        """Take every part, with or without faults."""
        self._draw = self._draw or Draw(max(SAMPLED_CELLS // len(part.names), LEAST_ROWS))
        self._sample.add(part, self._draw.offer(priorities_of(part.places, 0)))

    def add(self, part: Table, faults: list[Fault]) -> None:
        """Take the next of a part's faults, whose rows count from its first."""
        by_column = defaultdict(list)
        for fault in faults:
            by_column[fault.column].append(fault)
        if not by_column:
            return
        if new := [own[0].row - 1 for name, own in by_column.items() if name not in self.causes]:
            self._firsts.append(part.take(new))
        rows = np.unique([fault.row - 1 for fault in faults])
        names = self._firsts[0].names
        marks = np.column_stack([hashes(part.stored(name).cells.gather(rows)) for name in names])
        for name, own in by_column.items():
            held = marks[np.searchsorted(rows, [fault.row - 1 for fault in own])]
            self.causes.setdefault(name, Counter()).update(fault.cause for fault in own)
            if broken := [fault for fault in own if fault.cause is Cause.BROKEN]:
                self._slips[name].add(broken)
            alike = self._marks.get(name, held[0])
            self._marks[name] = alike * (held == alike).all(axis=0)

    def patterns(self) -> dict[str, list[Pattern]]:
        """For each column that has wrong cells, their causes, slips and shared values."""
        found = {
            name: [
                *(Pattern(cause, n) for cause, n in causes.items() if cause is not Cause.BROKEN),
                *(self._slips[name].common() if causes[Cause.BROKEN] else ()),
            ]
            for name, causes in self.causes.items()
        }
        if not found:
            return found
        sample = self._sample.table()
        table, names = Table.join([sample, *self._firsts]), self._firsts[0].names
        read = cache(table.glance)
        for row, (name, causes) in enumerate(self.causes.items(), start=sample.rows):
            if causes.total() > 1:
                alike = (names[at] for at in np.flatnonzero(self._marks[name]) if names[at] != name)
                held = (
                    (column.take(slice(sample.rows)), float(column.values[row]))
                    for column in filter(None, map(read, alike))
                )
                found[name] += shared(causes.total(), held, len(names) - 1)
        return found

    def _is_drawn(self, places: Places) -> Mask:
        return np.isin(priorities_of(places, 0), self._draw.priorities if self._draw else ())
