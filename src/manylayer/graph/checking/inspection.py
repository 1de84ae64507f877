"""The cells of a table that break a graph's rules, each reported once, on the cell at fault.

What is found on a row depends on that row alone, so a table may be checked in pieces.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from manylayer.graph.checking.blame import blame
from manylayer.graph.checking.suspects import mending_values
from manylayer.graph.concept import Concept, disagree
from manylayer.graph.evaluation import Scope
from manylayer.graph.expression import Value
from manylayer.graph.graph import Graph
from manylayer.graph.prediction import cells
from manylayer.graph.values import as_written, values_of
from manylayer.tables.column import Column, Field, Floats, Kind, Mask

BATCH = 50_000
"""About how many faults are held at once."""


class Suspect(NamedTuple):
    """Another cell of the row, and a value for it that would mend several rules at once."""

    column: str
    value: Value


class Fault(NamedTuple):
    """A wrong cell. `values.cell_text` writes its values as their column does."""

    row: int
    """Counted from 1."""
    column: str
    actual: Value
    """`None` if the cell is garbled."""
    expected: Value
    rule_of: str
    """The concept whose rule shows it: its own, or for a cell without one, a rule that reads it."""
    suspects: tuple[Suspect, ...] = ()


@dataclass(frozen=True, slots=True)
class Findings:
    """What a check found."""

    faults: list[Fault]
    """By row, and within a row by layer."""
    checked: dict[str, int]
    """For each rule that was checked, the rows on which both it and its cell have a value."""
    unchecked: dict[str, str]
    """Why each other concept was not."""


class Inspection:
    """Every exact or near rule compared with its cells. A blank on either side is no fault.

    But a cell that is blank because it is `garbled` is one, wherever its rule has a value. A rule's
    column that the table lacks is computed, for the rules that read it. `checked` and `unchecked`
    are those of `Findings`.
    """

    def __init__(
        self,
        graph: Graph,
        rows: int,
        columns: Mapping[str, Column],
        garbled: Mapping[str, Mask] | None = None,
    ) -> None:
        self._graph, self._scope = graph, (scope := Scope(rows))
        self._garbled = garbled or {}
        for name, field in graph.fields.items():
            if name in columns:
                scope.values[name] = cells(scope, field, columns)
        self.checked: dict[str, int] = {}
        self.unchecked: dict[str, str] = {}
        self._rules: list[Concept] = []
        self._breaks = np.zeros(rows, np.int32)
        for name, concept in graph.concepts.items():
            if obstacle := _obstacle(concept, scope):
                self.unchecked[name] = obstacle
                continue
            self._rules.append(concept)
            expected = scope.evaluate(concept.formula)
            if name in columns:
                actual = scope.values[name]
                unread = self._garbled.get(name, False) & ~np.isnan(expected)
                blank = (np.isnan(actual) | np.isnan(expected)) & ~unread
                self.checked[name] = rows - int(np.count_nonzero(blank))
                self._breaks += disagree(actual, expected, concept.allowance) | unread
            else:
                scope.values[name] = as_written(concept, expected)
                self.unchecked[name] = "not in the table"
        self._computed = scope.values.keys() - columns.keys()

    def faults(self, tolerance: float = 0.0) -> Iterator[list[Fault]]:
        """The faults of a few whole rows at a time, in order. There is at least one batch.

        A number within `tolerance` of what it should be is not reported.
        """
        graph, fields = self._graph, self._graph.fields
        for rows, few, mends in self._blamed():
            found = _faults(graph, mends, few, self._computed, rows)
            if tolerance:
                found = [one for one in found if not _is_within(tolerance, fields[one.column], one)]
            yield sorted(found, key=lambda fault: (fault.row, graph.layers[fault.column]))

    def count(self) -> int:
        """How many faults there are. Only a suspect that is a concept makes one of several."""
        graph, total = self._graph, 0
        for rows, few, mends in self._blamed():
            if _suspects(graph, mends, few, self._computed | graph.inputs.keys()):
                total += len(_faults(graph, mends, few, self._computed, rows))
            else:
                total += sum(int(np.count_nonzero(~np.isnan(mend))) for mend in mends.values())
        return total

    def _blamed(self) -> Iterator[tuple[list[int], Scope, dict[str, Floats]]]:
        """Batches of the rows that break some rule, with their numbers and their mends."""
        broken = np.flatnonzero(self._breaks)
        batches = self._breaks[broken].cumsum() // BATCH
        for at in np.split(broken, np.flatnonzero(np.diff(batches)) + 1):
            values = {name: column[at] for name, column in self._scope.values.items()}
            few = self._scope.holding(len(at), values)
            garbled = {name: mask[at] for name, mask in self._garbled.items()}
            mends = blame(self._rules, few, self._computed, garbled) if len(at) else {}
            yield (at + 1).tolist(), few, mends


def check(
    graph: Graph,
    rows: int,
    columns: Mapping[str, Column],
    tolerance: float = 0.0,
    garbled: Mapping[str, Mask] | None = None,
) -> Findings:
    """All that an inspection finds, at once."""
    inspection = Inspection(graph, rows, columns, garbled)
    faults = [fault for batch in inspection.faults(tolerance) for fault in batch]
    return Findings(faults, inspection.checked, inspection.unchecked)


def _obstacle(concept: Concept, scope: Scope) -> str | None:
    """A parent that could only be guessed is one, since a guess convicts no cell."""
    if not concept.status.is_rule:
        return "no rule"
    missing = [parent for parent in concept.parents if parent not in scope.values]
    return f"needs {missing[0]!r}" if missing else None


def _faults(
    graph: Graph, mends: dict[str, Floats], scope: Scope, computed: set[str], rows: list[int]
) -> list[Fault]:
    """The faults, under the number that `rows` gives each position in the scope."""
    fields = graph.fields
    suspects = _suspects(graph, mends, scope, computed)
    faults: dict[tuple[int, str], Fault] = {}
    for name, mend in mends.items():
        labelled = fields[name].kind is Kind.CATEGORY
        held = values_of(scope, scope.values[name][~np.isnan(mend)], labelled=labelled)
        for (row, expected), actual in zip(_known(scope, fields[name], mend), held, strict=True):
            fault = Fault(
                rows[row], name, actual, expected, name, (*suspects.get((row, name), ()),)
            )
            if len(fault.suspects) == 1 and fault.suspects[0].column in graph.concepts:
                # Unlike an input, a concept is the model's to correct.
                column, value = fault.suspects[0]
                [(_, cell)] = _known(scope, fields[column], scope.values[column][row : row + 1])
                fault = Fault(fault.row, column, cell, value, name)
            faults.setdefault((row, fault.column), fault)
    return list(faults.values())


def _suspects(
    graph: Graph, mends: dict[str, Floats], scope: Scope, computed: set[str]
) -> dict[tuple[int, str], list[Suspect]]:
    """For each wrong cell's row and column, the other cells that could be at fault instead."""
    broken = {name: ~np.isnan(mend) for name, mend in mends.items()}
    readers = defaultdict(list)
    for name in mends:
        for parent in graph.concepts[name].parents:
            readers[parent].append(graph.concepts[name])
    suspects = defaultdict(list)
    for name, field in graph.fields.items():
        if name in readers and name not in computed:
            values = mending_values(field, graph.concepts.get(name), readers[name], broken, scope)
            for row, value in _known(scope, field, values):
                for reader in readers[name]:
                    suspects[row, reader.name].append(Suspect(name, value))
    return suspects


def _known(scope: Scope, field: Field, numbers: Floats) -> list[tuple[int, Value]]:
    """The positions that are not blank, with their values."""
    at = np.flatnonzero(~np.isnan(numbers))
    values = values_of(scope, numbers[at], labelled=field.kind is Kind.CATEGORY)
    return list(zip(at.tolist(), values, strict=True))


def _is_within(tolerance: float, field: Field, fault: Fault) -> bool:
    if field.kind is not Kind.NUMBER or fault.actual is None:
        return False
    return not disagree(np.array(fault.actual), np.array(fault.expected), tolerance)
