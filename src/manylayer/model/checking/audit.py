"""A table checked against a graph, a part at a time. Only counts stay behind."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, SupportsFloat

from manylayer.errors import InputError, quietly
from manylayer.language.printing import name_text
from manylayer.model.checking.accepting import Accepted
from manylayer.model.checking.clues import Clues
from manylayer.model.checking.faults import Account, Cause, Fault
from manylayer.model.checking.inspection import Inspection
from manylayer.model.checking.lines import ADDRESS, Lines
from manylayer.model.checking.odd_cells import OddCell, odd_cells
from manylayer.model.graph import Graph
from manylayer.model.passes import Parts, parts_of
from manylayer.model.prediction import needed_whole
from manylayer.tables.column import Column, Part, joined
from manylayer.tables.keys import Repeats
from manylayer.tables.names import match, quoted, suggestion
from manylayer.tables.table import Table


class FaultBatch(NamedTuple):
    """Some faults, whose rows count from the first of their part, and a line for each."""

    part: Table
    faults: list[Fault]
    lines: Table
    accepted: list[bool]


class Audit:
    """One check of one table. Its counts are of the batches that have been given so far.

    Attributes:
        ignored: The columns that are passed over.
        keys: Which of the lines' columns are keys.
        addresses: Which of them say where in a workbook a cell is.
        odd: A workbook's cells that lack their column's formula. They are not wrong for that.
        accounts: For each rule that was run, what became of it.
        skipped: Why each other concept was not.
        wrong, accepted: How many cells of each column are wrong, and of those, accepted.
        suspected: How many wrong cells of a column may be the fault of another.
        suspect_cells, suspect_rows: How many new faults have a suspect, and on how many rows.
    """

    def __init__(
        self,
        graph: Graph,
        keys: Iterable[str] = (),
        tolerance: float = 0.0,
        accept: object = None,
        ignore: Iterable[str] = (),
    ) -> None:
        """`accept` holds the lines of an earlier check."""
        if not (isinstance(tolerance, SupportsFloat) and 0 <= tolerance < math.inf):
            raise InputError(f"The tolerance is {tolerance!r}. Give a finite number, 0 or more.")
        self.graph, self._patterns, self._tolerance, self._accept = graph, keys, tolerance, accept
        known = [*graph.fields, *graph.skipped]
        self.ignored = set(match(map(graph.own_name, ignore), known, owner="model"))
        self.keys: list[str] = []
        self.addresses: tuple[str, ...] = ()
        self.odd: list[OddCell] = []
        self.rows = self.suspect_cells = self.suspect_rows = 0
        self.accounts = defaultdict[str, Account](Account)
        self.skipped: dict[str, str] = {}
        self.wrong, self.accepted = Counter[str](), Counter[str]()
        self.suspected = Counter[tuple[str, str]]()
        self.clues = Clues(graph)

    @property
    def new(self) -> int:
        """How many wrong cells are not accepted."""
        return self.wrong.total() - self.accepted.total()

    @property
    def wrong_columns(self) -> list[str]:
        """The columns that have wrong cells, lowest layer first."""
        return sorted(self.wrong, key=lambda name: self.graph.layers.get(name, 0))

    def batches(self, source: object) -> Iterator[FaultBatch]:
        """The faults of a file or dataframe. The first batch comes even if it is empty.

        A check that could not be made is refused, lest it seem to pass.
        """
        if not any(concept.is_rule for concept in self.graph.concepts.values()):
            raise InputError(
                "The model has no rule to check. Learn it from a table that has a computed "
                "column, or write a rule in the settings."
            )
        yield from self.attempt(*self._passes(source))
        if not self.accounts:
            raise InputError("Every rule is ignored, so there is nothing to check. Ignore fewer.")
        if not self.wrong and not any(account.checked for account in self.accounts.values()):
            raise InputError(
                "No rule has a value on any row, so nothing was checked: the cells that they need "
                "are blank, or hold labels that they never saw. Check that it is the right table."
            )

    def attempt(self, parts: Iterable[Table], whole: Table | None = None) -> Iterator[FaultBatch]:
        """The faults that are shown by whichever rules can be run.

        Rules that read other rows need all the rows in one part, or their columns `whole`.
        """
        with quietly():  # The parts hold the same cells.
            across = self._inspection(self.graph.up_to(self.graph.across), whole) if whole else None
        for number, part in enumerate(parts):
            if not number:
                keys = part.match(self._patterns)
                is_sheet = any(part.stored(name).site for name in part.names)
                lines = Lines(self.graph, keys, has_addresses=is_sheet)
                repeats = self._repeats(keys)
                self.keys, self.addresses = lines.headers, ADDRESS * is_sheet
                earlier = None if self._accept is None else Accepted(self._accept, self.keys)
            for faults in self._inspect(part, across).faults(self._other_faults(part, repeats)):
                if faults or not number:
                    self.clues.add(part, faults)
                    table, accepted = lines.of(part, faults, self.rows, earlier)
                    self._count(faults, accepted)
                    yield FaultBatch(part, faults, table, accepted)
            self.rows += part.rows
            self.odd += odd_cells(part, self.ignored)

    def _other_faults(self, part: Table, repeats: Repeats | None) -> list[Fault]:
        """The faults that no rule of the graph shows, such as a repeated key."""
        return repeated(repeats, part) if repeats else []

    def _passes(self, source: object) -> tuple[Iterable[Table], Table | None]:
        graph = self.graph
        if not graph.across:
            return map(self._with_every_column, parts_of(source, graph=graph)), None
        parts = Parts(source, graph)
        whole = parts.columns(needed_whole(graph))
        return map(self._with_every_column, parts), whole

    def _with_every_column(self, part: Table) -> Table:
        graph, ignored = self.graph, self.ignored
        rules = {name: c for name, c in graph.concepts.items() if c.is_rule}
        unread = ignored - rules.keys()
        kept = (c for n, c in rules.items() if n not in ignored and unread.isdisjoint(c.parents))
        needed = dict.fromkeys(name for rule in kept for name in (*rule.parents, rule.name))
        if lost := [name for name in needed if name not in {*part.names, *ignored}]:
            noun, pronoun = ("columns", "them") if lost[1:] else ("column", "it")
            hint = suggestion(lost[0], {*part.names} - graph.fields.keys())
            raise InputError(
                f"The table has no {noun} {quoted(lost)}. {f'{hint} ' if hint else ''}"
                f"Add {pronoun}, or pass over {pronoun} on purpose with --ignore."
            )
        return part

    def _repeats(self, keys: list[str]) -> Repeats | None:
        """Keys are watched if they told the rows apart when the graph was learned."""
        is_unique = any(map(set(keys).issuperset, self.graph.profile.keys))
        return Repeats(keys) if is_unique and self.ignored.isdisjoint(keys) else None

    def _inspection(self, graph: Graph, part: Table, whole: Inspection | None = None) -> Inspection:
        columns = self._columns(part)
        return Inspection(
            graph,
            part.rows,
            columns,
            part.garbled(columns.values()),
            tolerance=self._tolerance,
            ignored=self.ignored,
            whole=whole,
            start=self.rows if whole else 0,
        )

    def _inspect(self, part: Table, whole: Inspection | None) -> Inspection:
        inspection = self._inspection(self.graph, part, whole)
        for name, account in inspection.accounts.items():
            self.accounts[name] += account
        self.skipped = inspection.skipped
        self.clues.see(part)
        return inspection

    def _columns(self, part: Table) -> dict[str, Column]:
        """The columns that the concepts read or give. An ignored rule's may still be read."""
        graph, ignored = self.graph, self.ignored
        concepts = [one for name, one in graph.concepts.items() if name not in ignored]
        used = {name for one in concepts for name in (one.name, *one.parents)}
        used |= {n for n in graph.upstream(used & ignored - {*part.names}) if n not in ignored}
        used -= {n for n in ignored if not (n in graph.concepts and graph.concepts[n].is_rule)}
        used.intersection_update(part.names)
        return {name: part.read_as(field) for name, field in graph.fields.items() if name in used}

    def _count(self, faults: list[Fault], accepted: list[bool]) -> None:
        pairs = list(zip(faults, accepted, strict=True))
        self.wrong.update(fault.column for fault in faults)
        self.accepted.update(fault.column for fault, known in pairs if known)
        self.suspected.update((f.column, one.column) for f in faults for one in f.suspects)
        rows = [fault.row for fault, known in pairs if fault.suspects and not known]
        self.suspect_cells += len(rows)
        self.suspect_rows += len(set(rows))


def repeated(repeats: Repeats, part: Table) -> list[Fault]:
    rule = f"unique({', '.join(map(name_text, repeats.names))})"
    name, (rows, firsts) = repeats.names[0], repeats.among(part)
    pairs = zip((rows + 1).tolist(), (firsts + 1).tolist(), strict=True)
    return [Fault(row, name, None, first, rule, cause=Cause.REPEATED) for row, first in pairs]


def count_faults(graph: Graph, parts: Callable[[], Iterable[Part]]) -> int:
    """The wrong cells of the table that the graph was learned from. `parts` starts a pass."""
    total, start, whole = 0, 0, None
    if graph.across:
        whole = Inspection(graph.up_to(graph.across), *joined(parts(), needed_whole(graph)))
    for part in parts():
        total += Inspection(graph, *part, whole=whole, start=start).count()
        start += part.rows
    return total
