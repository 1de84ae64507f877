"""A table checked against a graph: the faults, as lines that a file or a dataframe can hold.

The table comes a part at a time and the lines go a batch at a time. Only counts stay behind.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import SupportsFloat

import polars as pl

from manylayer.api.checking.accepting import Accepted
from manylayer.api.checking.clues import Clues
from manylayer.api.parts.passes import parts_of
from manylayer.errors import InputError
from manylayer.files import StrPath
from manylayer.graph.checking.inspection import Fault, Inspection
from manylayer.graph.concept import Status
from manylayer.graph.graph import Graph
from manylayer.graph.tallies import Part
from manylayer.graph.text import name_text, rule_text
from manylayer.graph.values import cell_text
from manylayer.tables import names
from manylayer.tables.column import Kind
from manylayer.tables.formats.formulas import inert
from manylayer.tables.stored import Stored, store
from manylayer.tables.table import Table, write_parts

_OWN_COLUMNS = ("row", "column", "actual", "expected", "rule", "suspect", "accepted")


class Audit:
    """One check of one table. Its counts are of the lines that have been given so far.

    Attributes:
        keys: Which of the lines' columns are keys.
        checked: For each rule that was checked, the rows on which it and its cell have a value.
        unchecked: Why each other concept was not.
        wrong, accepted: How many cells of each column are wrong, and of those, accepted.
        suspected: How many wrong cells of a column may be the fault of another.
        doubted_cells, doubted_rows: How many new faults have a suspect, and on how many rows.
    """

    def __init__(
        self, graph: Graph, keys: Iterable[str] = (), tolerance: float = 0.0, accept: object = None
    ) -> None:
        """`accept` holds the lines of an earlier check."""
        if not (isinstance(tolerance, SupportsFloat) and 0 <= tolerance < math.inf):
            raise InputError(f"The tolerance is {tolerance!r}. Give a finite number, 0 or more.")
        self.graph, self._patterns, self._tolerance, self._accept = graph, keys, tolerance, accept
        self.keys: list[str] = []
        self.rows = self.doubted_cells = self.doubted_rows = 0
        self.checked, self.wrong, self.accepted = Counter[str](), Counter[str](), Counter[str]()
        self.unchecked: dict[str, str] = {}
        self.suspected = Counter[tuple[str, str]]()
        self.clues = Clues(graph)
        self._rule = cache(partial(_rule_text, graph))

    @property
    def new(self) -> int:
        """How many wrong cells are not accepted."""
        return self.wrong.total() - self.accepted.total()

    def lines(self, source: object) -> Iterator[Table]:
        """A line for each fault of a file or dataframe. The first batch comes even if empty."""
        keys, earlier = [], None
        for number, part in enumerate(parts_of(source, graph=self.graph)):
            if not number:
                keys = part.match(self._patterns)
                self.keys = [f"key_{key}" if key in _OWN_COLUMNS else key for key in keys]
                earlier = None if self._accept is None else Accepted(self._accept, self.keys)
            for faults in self._inspect(part).faults(self._tolerance):
                if faults or not number:
                    self.clues.add(part, faults)
                    yield self._batch(part, faults, keys, earlier)
            self.rows += part.rows

    def _inspect(self, part: Table) -> Inspection:
        """A table on which the rules cannot run is refused, lest it seem to pass."""
        graph = self.graph
        rules = [concept for concept in graph.concepts.values() if concept.status.is_rule]
        needed = {parent for rule in rules for parent in rule.parents if parent in graph.inputs}
        useful = {name for one in graph.concepts.values() for name in (one.name, *one.parents)}
        wanted = needed | useful.intersection(part.names)
        columns = {n: part.read_as(field) for n, field in graph.fields.items() if n in wanted}
        inspection = Inspection(graph, part.rows, columns, part.garbled(columns.values()))
        if rules and not inspection.checked:
            lacking = [name for name in graph.concepts if name not in columns]
            raise InputError(f"No rule can be checked on this table. Add {names.quoted(lacking)}.")
        self.checked.update(inspection.checked)
        self.unchecked = inspection.unchecked
        self.clues.see(part)
        return inspection

    def _batch(
        self, part: Table, faults: list[Fault], keys: list[str], earlier: Accepted | None
    ) -> Table:
        rows = pl.Series([fault.row for fault in faults], dtype=pl.Int64)
        lines = {"row": Stored("row", "row", rows + self.rows)}
        for name, key in zip(self.keys, map(part.stored, keys), strict=True):
            # The cells are as they came, since a key must not be tidied.
            lines[name] = replace(key, name=name, header=name, cells=key.cells.gather(rows - 1))
        lines |= {column.name: column for column in self._described(faults)}
        accepted = earlier.among(lines) if earlier else [False] * len(faults)
        if earlier:
            lines["accepted"] = Stored(
                "accepted", "accepted", pl.Series(accepted, dtype=pl.Boolean)
            )
        self._count(faults, accepted)
        return Table(lines.values())

    def _count(self, faults: list[Fault], accepted: list[bool]) -> None:
        pairs = list(zip(faults, accepted, strict=True))
        self.wrong.update(fault.column for fault in faults)
        self.accepted.update(fault.column for fault, known in pairs if known)
        self.suspected.update((f.column, one.column) for f in faults for one in f.suspects)
        doubted = [fault.row for fault, known in pairs if fault.suspects and not known]
        self.doubted_cells += len(doubted)
        self.doubted_rows += len(set(doubted))

    def _described(self, faults: list[Fault]) -> list[Stored]:
        """The values are numbers if every concept's are, so no fault changes a column's type."""
        fields = self.graph.fields
        text = cache(lambda name, value: cell_text(fields[name], value))
        mend = cache(lambda suspect: f"{name_text(suspect.column)} = {text(*suspect)}")
        cells = (
            [fault.column for fault in faults],
            [text(fault.column, fault.actual) or None for fault in faults],
            [text(fault.column, fault.expected) for fault in faults],
            [self._rule(fault.column, fault.rule_of) for fault in faults],
            [" or ".join(map(mend, f.suspects)) if f.suspects else None for f in faults],
        )
        frame = pl.DataFrame(cells, dict.fromkeys(_OWN_COLUMNS[1:-1], pl.String), orient="col")
        if all(concept.field.kind is Kind.NUMBER for concept in self.graph.concepts.values()):
            frame = frame.cast({"actual": pl.Float64, "expected": pl.Float64})
        return store(frame.columns, frame.get_columns())


def write_lines(batches: Iterable[Table], path: StrPath) -> None:
    """Text files get opened in spreadsheets, so their lines can run nothing."""

    def fit(batch: Table) -> Table:
        columns = [replace(batch.stored(name), untyped=False) for name in batch.names]
        is_delimited = str(path).lower().removesuffix(".gz").endswith((".csv", ".tsv"))
        return Table(map(inert, columns) if is_delimited else columns)

    write_parts(map(fit, batches), path)


def count_faults(graph: Graph, parts: Iterable[Part]) -> int:
    """The wrong cells of the table that the graph was learned from."""
    if all(concept.status is not Status.NEAR for concept in graph.concepts.values()):
        return 0
    return sum(Inspection(graph, *part).count() for part in parts)


def _rule_text(graph: Graph, column: str, rule_of: str) -> str:
    text = rule_text(graph.concepts[rule_of].rule)
    return text if rule_of == column else f"{name_text(rule_of)} = {text}"
