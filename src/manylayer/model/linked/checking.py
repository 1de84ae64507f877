"""`check` for a graph of several tables, each of which has an audit of its own.

A link is read both as the other table records it and as that table's wrong cells would be mended.
So a wrong line is reported once, and its order's total is not.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from manylayer.errors import InputError, quietly
from manylayer.language.hidden import as_joined, hidden_name, is_hidden, mended_name
from manylayer.language.nodes import Across, Expr, parents
from manylayer.language.printing import name_text, rule_text
from manylayer.model.checking.accepting import is_clean_output
from manylayer.model.checking.audit import Audit, FaultBatch, repeated
from manylayer.model.checking.faults import Cause, Fault
from manylayer.model.graph import Graph
from manylayer.model.linked.joining import Joiner, stored_values
from manylayer.model.linked.splitting import SplitGraph, key_text, links_in, matches
from manylayer.tables.cells.casting import as_text
from manylayer.tables.column import Column, Kind
from manylayer.tables.database import Database
from manylayer.tables.keys import Repeats
from manylayer.tables.links import ForeignKey
from manylayer.tables.names import match
from manylayer.tables.stored import Stored
from manylayer.tables.table import LazyTable, Table, read_table
from manylayer.tables.table_file import PlainFile, TableFile


class TableAudit(Audit):
    """The audit of one table with its links joined, which also watches what links rely on.

    Attributes:
        needed: The columns that links read, each with a rule that needs it.
        foreign: The table's keys that must point to a row.
        pointed: Those of its keys that are pointed to, and so must not repeat.
    """

    needed: Mapping[str, str] = {}
    foreign: Collection[ForeignKey] = ()
    pointed: Sequence[Repeats] = ()

    def run(self, source: LazyTable) -> Iterator[FaultBatch]:
        return self.attempt(*self._passes(source))

    def mended(self, source: LazyTable, names: Collection[str]) -> Iterator[Table]:
        """Each part, with these columns once more as later rules would read them."""
        parts, whole = self._passes(source)
        below = self.graph.up_to(self.graph.across)
        across = self._inspection(below, whole) if whole else None
        for part in parts:
            columns = self._inspection(self.graph, part, across).mended(names)
            yield part.updated(Table(stored_values(mended_name(c.name), c) for c in columns))
            self.rows += part.rows

    def _columns(self, part: Table) -> dict[str, Column]:
        columns, fields = super()._columns(part), self.graph.fields
        twins = (twin for twin in map(mended_name, columns) if twin in part.names)
        return columns | {twin: part.read_as(fields[twin]) for twin in twins}

    def _other_faults(self, part: Table, repeats: Repeats | None) -> list[Fault]:
        watched = {tuple(one.names): one for one in (*self.pointed, repeats) if one}
        faults = [fault for one in watched.values() for fault in repeated(one, part)]
        faults += (fault for name in self.needed for fault in self._lost(part, name))
        faults += (fault for key in self.foreign for fault in self._dangling(part, key))
        # One column may lead two keys.
        return list({fault[:2]: fault for fault in reversed(faults)}.values())[::-1]

    def _lost(self, part: Table, name: str) -> Iterator[Fault]:
        column = part.read_as(self.graph.fields[name])
        garbled = part.garbled([column]).get(name, np.zeros(part.rows, np.bool_))
        lost = ~column.known if name in self.graph.profile.complete else garbled
        for row in np.flatnonzero(lost).tolist():
            cause = Cause.GARBLED if garbled[row] else Cause.MISSING
            yield Fault(row + 1, name, None, None, self.needed[name], cause=cause)

    def _dangling(self, part: Table, key: ForeignKey) -> Iterator[Fault]:
        counts = part.read_as(self.graph.fields[hidden_name(matches(key))]).values
        rows, name = np.flatnonzero(counts == 0), key.columns[0]
        texts = as_text(part.stored(name).cells.gather(rows))
        for row, text in zip(rows.tolist(), texts, strict=True):
            yield Fault(row + 1, name, text, None, key_text(key), cause=Cause.DANGLING)


class DatabaseAudit(Joiner):
    """One check of several tables.

    Attributes:
        audits: That of each table which has something to check.
    """

    def __init__(
        self,
        graph: Graph,
        database: Database,
        keys: Iterable[str] = (),
        tolerance: float = 0.0,
        accept: object = None,
        ignore: Iterable[str] = (),
    ) -> None:
        super().__init__(SplitGraph(graph), database)
        known, owner = [*graph.fields, *graph.skipped], self.split.owner
        self._keys = match(map(graph.own_name, keys), known, owner="model")
        self._ignored = set(match(map(graph.own_name, ignore), known, owner="model"))
        self._rules = {name: one for name, one in graph.concepts.items() if one.is_rule}
        unread = self._ignored - self._rules.keys()
        self._ignored |= {n for n, link in self.split.links.items() if unread & {*parents(link)}}
        rules = {n: one for n, one in self._rules.items() if n not in self._ignored}
        rules = {n: one for n, one in rules.items() if unread.isdisjoint(one.parents)}
        foreign = [k for k in graph.profile.foreign_keys if unread.isdisjoint(k.columns + k.key)]
        needed = {name: key_text(key) for key in foreign for name in key.columns + key.key}
        for name, concept in rules.items():
            text = f"{name_text(name)} = {rule_text(concept.rule)}"
            needed |= {n: text for link in links_in([concept.rule]) for n in parents(link)}
        self.audits: dict[str, TableAudit] = {}
        earlier = _earlier_lines(accept)
        for table in database.wanted(self.split.tables_of([*rules, *needed])):
            own = [key for key in self._keys if owner(key) == table]
            lines = accept if earlier is None else _lines_of(table, earlier, own)
            audit = self.audits[table] = self._audit(self.split.local(table), own, tolerance, lines)
            audit.needed = {n: r for n, r in needed.items() if owner(n) == table and n not in rules}
            audit.foreign = [key for key in foreign if owner(key.columns[0]) == table]
            pointed = dict.fromkeys(key.key for key in foreign if owner(key.key[0]) == table)
            audit.pointed = [*map(Repeats, pointed)]
        if not (self.audits and (rules or foreign)):
            raise InputError(
                "There is no rule or key to check in these tables. Ignore fewer, or learn from "
                "tables that have a computed column."
            )

    @property
    def new(self) -> int:
        """How many wrong cells are not accepted."""
        return sum(audit.new for audit in self.audits.values())

    @property
    def wrong(self) -> int:
        return sum(audit.wrong.total() for audit in self.audits.values())

    def batches(self, table: str) -> Iterator[FaultBatch]:
        """A table's faults. A check that could not be made is refused, lest it seem to pass."""
        audit = self.audits[table]
        links = [*self._links_of(audit.graph), *map(matches, audit.foreign)]
        yield from audit.run(self.joined(table, links))
        accounts = audit.accounts.values()
        if accounts and not self.wrong and not any(account.checked for account in accounts):
            raise InputError(
                f"No rule of the table {table!r} has a value on any row, so it was not checked. "
                "See that it is the right table, or pass over its rules with --ignore."
            )

    def lines(self) -> Iterator[Table]:
        """The lines of every table, under the same headings."""
        graph = self.split.graph
        keys = (key.columns[0] for key in graph.profile.foreign_keys)
        is_numeric = all(graph.fields[n].kind is Kind.NUMBER for n in (*graph.concepts, *keys))
        for table in self.audits:
            for batch in self.batches(table):
                yield _headed(table, batch.lines, self._keys, is_numeric=is_numeric)

    def holding(self, table: str, exprs: Sequence[Expr]) -> LazyTable:
        return self.joined(table, links_in(exprs))

    def mending(self, table: str, exprs: Sequence[Expr]) -> LazyTable:
        reads = {name for expr in exprs for name in parents(as_joined(expr))}
        if not (names := reads & self._rules.keys() - self._ignored):
            return self.holding(table, exprs)
        local = self.split.local(table).up_to(names)
        source = self.joined(table, [*self._links_of(local), *links_in(exprs)])
        return LazyTable(lambda _: self._audit(local).mended(source, names))

    def _links_of(self, local: Graph) -> list[Across]:
        rules = (one for n, one in local.concepts.items() if one.is_rule and n not in self._ignored)
        names = dict.fromkeys(name for one in rules for name in one.parents if is_hidden(name))
        return [self.split.links[name] for name in names if name not in self._ignored]

    def _audit(
        self, local: Graph, keys: Iterable[str] = (), tolerance: float = 0.0, accept: object = None
    ) -> TableAudit:
        audit = TableAudit(local, keys, tolerance, accept)
        audit.ignored = self._ignored
        return audit


def count_joint_faults(graph: Graph, database: Database) -> int:
    """The wrong cells of the tables that the graph was learned from, if a rule had exceptions."""
    if not any(one.is_rule and one.evidence.exceptions for one in graph.concepts.values()):
        return 0
    with quietly():
        return sum(lines.rows for lines in DatabaseAudit(graph, database).lines())


def _headed(table: str, lines: Table, keys: Sequence[str], *, is_numeric: bool) -> Table:
    """One table's lines with its name, and with a blank for each other table's keys."""

    def column(name: str, cells: pl.Series) -> Stored:
        return Stored(name, name, cells)

    blank = pl.Series([None], dtype=pl.String).new_from_index(0, lines.rows)
    own = {name: lines.stored(name).cells for name in lines.names}
    cells = {"table": blank.fill_null(table), "row": own.pop("row")}
    cells |= {key: as_text(own.pop(key, blank)) for key in keys}
    cells |= own | {"column": own["column"].str.strip_prefix(f"{table}.")}
    for name in ("actual", "expected"):
        cells[name] = own[name].cast(pl.Float64) if is_numeric else as_text(own[name])
    return Table(column(name, one) for name, one in cells.items())


def _earlier_lines(accept: object) -> Table | None:
    if accept is None or is_clean_output(accept):
        return None
    is_path = isinstance(accept, str | os.PathLike) and not isinstance(accept, TableFile)
    lines = read_table(PlainFile(accept) if is_path else accept)  # type: ignore[arg-type]
    if not {"table", "row", "column"} <= {*lines.names}:
        raise InputError(
            "The accepted cells do not name their tables. Give the output of an earlier check."
        )
    return lines


def _lines_of(table: str, lines: Table, keys: Collection[str]) -> Table:
    """The inverse of `_headed`."""
    own = lines.take((as_text(lines.stored("table").cells) == table).fill_null(False).to_numpy())
    column = own.stored("column")
    named = Table([replace(column, cells=f"{table}." + as_text(column.cells))])
    return own.narrowed({"row", *keys, "column", "actual"}).updated(named)
