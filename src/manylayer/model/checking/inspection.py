"""The cells of a table that break a graph's rules, each reported once, on the cell at fault.

What is found on a row depends on that row alone, so a table may be checked in pieces.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Value
from manylayer.model.checking.blame import blame, nearest, reads_lost, slack_of
from manylayer.model.checking.faults import Account, Cause, Fault, Suspect
from manylayer.model.checking.suspects import mending_values
from manylayer.model.concept import Concept, disagree
from manylayer.model.graph import Graph
from manylayer.model.prediction import cells
from manylayer.model.values import as_written, values_of
from manylayer.tables.column import Column, Field, Floats, Kind, Mask, Places

BATCH = 50_000
"""About how many faults are held at once."""


class Inspection:
    """Every rule compared with its cells.

    A cell is *lost* if it is `garbled`, or blank in a column that had no blanks when learned. It is
    a fault, and no rule that needs it can be checked on its row. A rule's column that the table
    lacks is computed, for the rules that read it.

    Attributes:
        accounts: For each rule that was run, what became of it.
        skipped: Why each other concept was not.
    """

    def __init__(
        self,
        graph: Graph,
        rows: int,
        columns: Mapping[str, Column],
        garbled: Mapping[str, Mask] | None = None,
        *,
        tolerance: float = 0.0,
        ignored: Collection[str] = (),
    ) -> None:
        """A number within `tolerance` of what it should be passes."""
        self._graph, self._scope = (graph := graph.for_checking()), (scope := Scope(rows))
        self._garbled, self._tolerance = garbled or {}, tolerance
        self._lost: dict[str, Mask] = dict(self._garbled)
        complete = set(graph.profile.complete)
        for name, field in graph.fields.items():
            if name in columns:
                scope.values[name] = cells(scope, field, columns)
                if name in complete and (blank := np.isnan(scope.values[name])).any():
                    self._lost[name] = blank
        self.accounts: dict[str, Account] = {}
        self.skipped: dict[str, str] = {}
        self._rules: list[Concept] = []
        self._counts = np.zeros(rows, np.int32)
        """At most how many faults each row has."""
        self._needed_by: dict[str, str] = {}
        for name, concept in graph.concepts.items():
            if obstacle := _obstacle(concept, scope):
                self.skipped[name] = obstacle
            elif name not in columns:
                self._compute(concept)
            elif name in ignored:
                self.skipped[name] = "ignored"
            else:
                self._compare(concept)
        self.skipped |= {name: "ignored" for name in self.skipped if name in ignored}
        self._computed = scope.values.keys() - columns.keys()
        self._listed = [n for n in self._lost if n in self._needed_by and n in columns]
        for name in self._listed:
            self._counts += self._lost[name]

    def faults(self, others: Sequence[Fault] = ()) -> Iterator[list[Fault]]:
        """The faults of a few whole rows at a time, with some `others` among them.

        They come by row, and within a row by layer. There is at least one batch.
        """
        graph, fields, by_row = self._graph, self._graph.fields, {f.row: f for f in others}
        for at, few, mends in self._blamed([row - 1 for row in by_row]):
            rows = (at + 1).tolist()
            found = {
                (fault.row, fault.column): fault
                for fault in _faults(graph, mends, few, self._computed, rows)
                if not _is_within(self._tolerance, fields[fault.column], fault)
            }
            for lost in self._lost_cells(at):
                known = found.get(place := (lost.row, lost.column), lost)
                found[place] = known._replace(cause=lost.cause)
            faults = [*(by_row[row] for row in rows if row in by_row), *found.values()]
            yield sorted(faults, key=lambda fault: (fault.row, graph.layers.get(fault.column, 0)))

    def count(self) -> int:
        """How many faults there are. Only a suspect that is a concept makes one of several."""
        graph, total = self._graph, 0
        if self._listed or self._tolerance:
            return sum(map(len, self.faults()))
        for at, few, mends in self._blamed():
            if _suspects(graph, mends, few, self._computed | graph.inputs.keys()):
                total += len(_faults(graph, mends, few, self._computed, at.tolist()))
            else:
                total += sum(int(np.count_nonzero(~np.isnan(mend))) for mend in mends.values())
        return total

    def _compute(self, concept: Concept) -> None:
        name, scope = concept.name, self._scope
        self._use(concept)
        scope.values[name] = as_written(concept, scope.evaluate(concept.formula))
        if np.any(lost := reads_lost(concept, self._lost)):
            self._lost[name] = np.asarray(lost)
        self.skipped[name] = "not in the table"

    def _compare(self, concept: Concept) -> None:
        name, scope = concept.name, self._scope
        self._use(concept)
        self._needed_by[name] = name
        actual, expected = scope.values[name], scope.evaluate(concept.formula)
        unchecked = np.zeros(scope.rows, np.bool_) | reads_lost(concept, self._lost)
        if name in self._lost:
            # A blank is right where the rule gives one.
            is_right = np.isnan(expected) & ~unchecked & np.logical_not(self._garbled.get(name, 0))
            self._lost[name] = self._lost[name] & ~is_right
            unchecked |= self._lost[name]
        no_value = (np.isnan(actual) | np.isnan(expected)) & ~unchecked
        near = nearest(actual, expected, slack_of(concept, scope))
        broke = disagree(actual, near, concept.allowance) & ~unchecked
        self._counts += broke
        if self._tolerance and concept.field.kind is Kind.NUMBER:
            broke &= disagree(actual, expected, self._tolerance)
        counts = [int(np.count_nonzero(rows)) for rows in (broke, no_value, unchecked)]
        self.accounts[name] = Account(scope.rows - sum(counts), *counts)

    def _use(self, concept: Concept) -> None:
        self._rules.append(concept)
        for parent in concept.parents:
            self._needed_by.setdefault(parent, concept.name)

    def _blamed(
        self, also: Sequence[int] = ()
    ) -> Iterator[tuple[Places, Scope, dict[str, Floats]]]:
        """Batches of the rows that have some fault, with their values and their mends."""
        counts = self._counts + np.bincount(np.array(also, np.intp), minlength=self._scope.rows)
        faulty = np.flatnonzero(counts)
        batches = counts[faulty].cumsum() // BATCH
        for at in np.split(faulty, np.flatnonzero(np.diff(batches)) + 1):
            values = {name: column[at] for name, column in self._scope.values.items()}
            few = self._scope.holding(len(at), values)
            lost = {name: mask[at] for name, mask in self._lost.items()}
            yield at, few, blame(self._rules, few, self._computed, lost) if len(at) else {}

    def _lost_cells(self, at: Places) -> Iterator[Fault]:
        for name in self._listed:
            garbled = self._garbled.get(name)
            for row in at[self._lost[name][at]].tolist():
                cause = Cause.GARBLED if garbled is not None and garbled[row] else Cause.MISSING
                yield Fault(row + 1, name, None, None, self._needed_by[name], cause=cause)


def _obstacle(concept: Concept, scope: Scope) -> str | None:
    """Why a concept cannot be run. A parent that could only be guessed convicts no cell."""
    if not concept.is_rule:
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
        labelled = fields[name].is_textual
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
    values = values_of(scope, numbers[at], labelled=field.is_textual)
    return list(zip(at.tolist(), values, strict=True))


def _is_within(tolerance: float, field: Field, fault: Fault) -> bool:
    if not tolerance or field.kind is not Kind.NUMBER or fault.actual is None:
        return False
    return not disagree(np.array(fault.actual), np.array(fault.expected), tolerance)
