"""The cells of a table that break a graph's rules, each reported once, on the cell at fault.

What is found on a row depends on that row alone, so a table may be checked in pieces. The rules
that read other rows are settled first, on whole columns, and each piece is told the result.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from manylayer.language.evaluation import Scope
from manylayer.language.hidden import is_hidden
from manylayer.language.nodes import Across, Value
from manylayer.model.checking.across import blame_across
from manylayer.model.checking.blame import Blame, Ruling, blame, nearest, reads_lost, slack_of
from manylayer.model.checking.distant import distant_suspects
from manylayer.model.checking.faults import Account, Cause, Fault, Suspect
from manylayer.model.checking.suspects import mending_values
from manylayer.model.concept import Concept, disagree
from manylayer.model.graph import Graph
from manylayer.model.prediction import add_hidden, as_column, cells, needed_whole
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
        whole: "Inspection | None" = None,
        start: int = 0,
    ) -> None:
        """A number within `tolerance` of what it should be passes.

        If the rows are only those of a table from `start` on, `whole` has inspected all of it for
        the rules that read other rows.
        """
        graph, self._start = graph.for_checking(), start
        self._graph = graph.within_row
        scope: Scope = whole._scope.forked(rows) if whole else Scope(rows)
        self._scope: Scope = scope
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
        self._rules: dict[str, Concept] = {}
        self._outcomes: dict[str, NDArray[np.int8]] = {}
        """For each rule that reads other rows, where in its account each row counts."""
        self._rulings: dict[str, Ruling] = {}
        self._distant: dict[str, dict[int, Suspect]] = {}
        self._counts = np.zeros(rows, np.int32)
        """At most how many faults each row has."""
        self._needed_by: dict[str, str] = {}
        if whole:
            self._take(whole, slice(start, start + rows))
        for name, concept in graph.concepts.items():
            if obstacle := _obstacle(concept, scope):
                self.skipped[name] = obstacle
            elif name in columns and name in ignored:
                self.skipped[name] = "ignored"
            else:
                self._use(concept)
                add_hidden({} if whole else concept.hidden, scope, self._lost)
                (self._compare if name in columns else self._compute)(concept)
        self.skipped |= {name: "ignored" for name in self.skipped if name in ignored}
        self._computed = scope.values.keys() - columns.keys()
        own = {name for name in columns if not is_hidden(name)}
        self._listed = [n for n in self._lost if n in self._needed_by and n in own]
        for name in self._listed:
            self._counts += self._lost[name]
        if graph.across and not whole:
            self._blame_across(graph)
        for ruling in self._rulings.values():
            self._counts += ruling.is_wrong

    def faults(self, others: Sequence[Fault] = ()) -> Iterator[list[Fault]]:
        """The faults of a few whole rows at a time, with some `others` among them.

        They come by row, and within a row by layer. There is at least one batch.
        """
        graph, fields, by_row = self._graph, self._graph.fields, defaultdict(list)
        for fault in others:
            by_row[fault.row].append(fault)
        for at, few, mends in self._blamed([row - 1 for row in by_row]):
            rows = (at + 1).tolist()
            found = {
                (fault.row, fault.column): self._with_distant(fault)
                for fault in _faults(graph, mends, few, self._computed, rows)
                if not _is_within(self._tolerance, fields[fault.column], fault)
            }
            for lost in self._lost_cells(at):
                known = found.get(place := (lost.row, lost.column), lost)
                found[place] = known._replace(cause=lost.cause)
            more = (fault for row in rows for fault in by_row.get(row, ()))
            faults = [f for f in more if f.cause is Cause.REPEATED or f[:2] not in found]
            faults += found.values()
            yield sorted(faults, key=lambda fault: (fault.row, graph.layers.get(fault.column, 0)))

    def mended(self, names: Iterable[str]) -> list[Column]:
        """Some columns as later rules read them, with the rule's value in each cell that breaks."""
        graph, table = self._graph, Blame(self._scope, self._computed, self._lost)
        for name in self._rules:
            table.accept(name, self._rulings.get(name) or table.judge(graph.concepts[name]))
        return [as_column(graph.fields[n], table.mended.values[n], self._scope) for n in names]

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

    def _take(self, whole: "Inspection", rows: slice) -> None:
        """Take these rows' share of what was found on whole columns."""
        hidden = [name for name in whole._scope.values if is_hidden(name)]
        self._scope.values |= {name: whole._scope.values[name][rows] for name in hidden}
        self._lost |= {
            n: whole._lost[n][rows] for n in (*hidden, *whole._outcomes) if n in whole._lost
        }
        self._outcomes = {name: column[rows] for name, column in whole._outcomes.items()}
        self._rulings = {name: ruling.take(rows) for name, ruling in whole._rulings.items()}
        self._distant = whole._distant

    def _blame_across(self, graph: Graph) -> None:
        if not self._counts.any():
            run = filter(self._rules.__contains__, graph.across)
            self._rulings = {name: Ruling.acquitting(self._scope.values[name]) for name in run}
            return
        below = needed_whole(graph)
        rules = {name: concept for name, concept in self._rules.items() if name in below}
        self._rulings = blame_across(graph, rules, Blame(self._scope, self._computed, self._lost))
        self._distant = {
            name: distant_suspects(graph, rules[name], ruling.is_wrong, self._scope)
            for name, ruling in self._rulings.items()
        }

    def _with_distant(self, fault: Fault) -> Fault:
        suspect = self._distant.get(fault.column, {}).get(self._start + fault.row - 1)
        return fault._replace(suspects=(suspect,)) if suspect and not fault.suspects else fault

    def _compute(self, concept: Concept) -> None:
        name, scope = concept.name, self._scope
        scope.values[name] = as_written(concept, scope.evaluate(concept.within_row().formula))
        if np.any(lost := reads_lost(concept, self._lost)):
            self._lost[name] = np.asarray(lost)
        self.skipped[name] = "not in the table"

    def _compare(self, concept: Concept) -> None:
        name = concept.name
        self._needed_by[name] = name
        outcomes = self._outcomes[name] if name in self._outcomes else self._compared(concept)
        if concept.hidden:
            self._outcomes[name] = outcomes
        self.accounts[name] = Account(*np.bincount(outcomes, minlength=4).tolist())

    def _compared(self, concept: Concept) -> NDArray[np.int8]:
        """For each row, the place in an `Account` of the count that it adds to."""
        name, scope = concept.name, self._scope
        actual, expected = scope.values[name], scope.evaluate(concept.within_row().formula)
        unchecked = np.zeros(scope.rows, np.bool_) | reads_lost(concept, self._lost)
        if name in self._lost:
            # A blank is right where the rule gives one.
            is_right = np.isnan(expected) & ~unchecked & np.logical_not(self._garbled.get(name, 0))
            is_right &= not concept.is_dependency
            self._lost[name] = self._lost[name] & ~is_right
            unchecked |= self._lost[name]
        no_value = (np.isnan(actual) | np.isnan(expected)) & ~unchecked
        if concept.is_dependency and isinstance(rule := concept.rule, Across):
            # A cell that is alone in its group has nothing to be compared with.
            no_value |= (scope.evaluate(replace(rule, function="group_count")) < 2) & ~unchecked
        near = nearest(actual, expected, slack_of(concept, scope))
        broke = disagree(actual, near, concept.allowance) & ~unchecked
        self._counts += broke
        if self._tolerance and concept.field.kind is Kind.NUMBER:
            broke &= disagree(actual, expected, self._tolerance)
        return broke.view(np.int8) + 2 * no_value.view(np.int8) + 3 * unchecked.view(np.int8)

    def _use(self, concept: Concept) -> None:
        self._rules[concept.name] = concept
        for parent in concept.parents:
            self._needed_by.setdefault(parent, concept.name)

    def _blamed(
        self, also: Sequence[int] = ()
    ) -> Iterator[tuple[Places, Scope, dict[str, Floats]]]:
        """Batches of the rows that have some fault, with their values and their mends."""
        counts = self._counts + np.bincount(np.array(also, np.intp), minlength=self._scope.rows)
        faulty = np.flatnonzero(counts)
        rules = [self._graph.concepts[name] for name in self._rules]
        batches = counts[faulty].cumsum() // BATCH
        for at in np.split(faulty, np.flatnonzero(np.diff(batches)) + 1):
            values = {name: column[at] for name, column in self._scope.values.items()}
            few = self._scope.holding(len(at), values)
            lost = {name: mask[at] for name, mask in self._lost.items()}
            known = {name: ruling.take(at) for name, ruling in self._rulings.items()}
            yield at, few, blame(rules, few, self._computed, lost, known) if len(at) else {}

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
                column, value, _ = fault.suspects[0]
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
