"""The SQL of a model of several tables.

Each table has a chain of steps of its own. A link is a LEFT JOIN to a subquery, which groups the
other table's rows by their key after as many of that table's steps as it needs.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import reduce
from typing import NamedTuple

from sqlglot import exp

from manylayer.errors import InputError
from manylayer.export.audit import checking
from manylayer.export.program import Definition, Program, predicting
from manylayer.export.sql.builder import Builder
from manylayer.export.sql.dialects import dialect_named
from manylayer.export.sql.printing import printed
from manylayer.export.sql.query import HEADINGS, Plan, with_header
from manylayer.export.sql.steps import Item
from manylayer.export.sql.terms import Sort, Span, SqlTerm
from manylayer.export.sql.trees import Tree, binary, call, case, digits, select, union_all
from manylayer.export.sql.windows import SUMMED, require_order
from manylayer.language.nodes import Across, parents
from manylayer.model.graph import Graph
from manylayer.model.privacy import without_hidden_labels
from manylayer.tables.links import owner_among
from manylayer.tables.names import find, quoted

ANY_TABLE = "data"
"""The default name of the table to read, which here says that none was chosen."""

_AGGREGATES = {"linked": "max", "group_mean": "avg"}


def joined_sql(
    graph: Graph,
    table: str,
    dialect: str = "duckdb",
    *,
    checks: bool = False,
    keys: Iterable[str] = (),
    order: Iterable[str] = (),
    guard_overflow: bool = True,
    rename: Mapping[str, str] | None = None,
) -> str:
    """One table with its concepts; or the wrong cells of that table, or with none, of all."""
    q, graph = dialect_named(dialect)(guard_overflow=guard_overflow), without_hidden_labels(graph)
    tables, owner = graph.profile.tables, owner_among(graph.profile.tables)
    known = [*graph.layers, *graph.skipped]
    keys, order = (
        [find(graph.own_name(n), known, owner="model") for n in own] for own in (keys, order)
    )
    spelled = {
        find(old, [*tables, *known], owner="model"): new for old, new in (rename or {}).items()
    }
    program = checking(graph) if checks else predicting(graph)
    ordered = set(map(owner, order))
    unordered = (c for n, c in graph.concepts.items() if owner(n) not in ordered)
    require_order(graph, [concept for concept in unordered if concept.is_rule or not checks])
    plans: dict[str, _TablePlan] = {}
    for name, primary in tables.items():
        unread = [n for n in (*graph.skipped, *graph.inputs) if owner(n) == name]
        carried = [key for key in keys if owner(key) == name] or ([*primary] if checks else unread)
        own_order = [column for column in order if owner(column) == name]
        plans[name] = _TablePlan(q, graph, program, name, carried, own_order, spelled, plans)
    for definition in program.definitions:
        for plan in plans.values():
            plan.offer(definition)
    wanted = [name for name, plan in plans.items() if plan.has_results]
    if table != ANY_TABLE or table in tables:
        wanted = [find(table, wanted, owner="model", noun="table")]
    if checks:
        query = reduce(union_all, (plans[name].faults() for name in wanted))
    elif wanted[1:]:
        raise InputError(f"A query gives one table. Name one of {quoted(wanted)} with --table.")
    else:
        query = plans[wanted[0]].tree(())
    return with_header(printed(query.copy(), q), q, checks=checks)


class _Join(NamedTuple):
    """The links that read one table by the same keys."""

    source: "_TablePlan"
    by: Sequence[str]
    on: Sequence[str]
    values: dict[str, Across]
    """By the names that the subquery gives them."""


class _TablePlan(Plan):
    """One table's share of a program."""

    def __init__(
        self,
        q: Builder,
        graph: Graph,
        program: Program,
        table: str,
        carried: list[str],
        order: list[str],
        spelled: Mapping[str, str],
        plans: Mapping[str, "_TablePlan"],
    ) -> None:
        self._table, self._spelled, self._plans = table, spelled, plans
        owner, own = owner_among(graph.profile.tables), copy(program)
        own.reads = {n: field for n, field in program.reads.items() if owner(n) == table}
        own.garbled = {n: flag for n, flag in program.garbled.items() if owner(n) == table}
        own.verdicts = [one for one in program.verdicts if owner(one.column) == table]
        if table in spelled:
            source = q.table(spelled[table])
        else:  # A dot follows the name of a schema.
            parts = map(q.identifier, table.split(".", 1))
            source = exp.Table(this=reduce(lambda a, b: binary(exp.Dot, a, b), parts))
        super().__init__(q, graph, own, carried, source, order)
        self._concepts = {n: one for n, one in graph.concepts.items() if owner(n) == table}
        self._taken += [*graph.profile.tables, *(one.strip('"`') for one in spelled.values())]
        self._joins: dict[str, _Join] = {}
        self.has_results = bool(own.verdicts if program.verdicts else self._concepts)

    def offer(self, definition: Definition) -> None:
        """Take a definition if it reads this table's columns. One that reads none is any's."""
        name, expr, layer, _ = definition
        link = expr if isinstance(expr, Across) and expr.on else None
        if self._columns.keys() >= {
            n for own in (link.on if link else [expr]) for n in parents(own)
        }:
            if link:
                self._link(name, link, f"layer_{layer}")
            else:
                self.define(definition)

    def faults(self) -> Tree:
        """This table's wrong cells, under the headings that all the tables share."""
        query = exp.Subquery(this=self.tree(self._program.verdicts), alias=self._alias("found"))
        return select([exp.Star()], query)

    def _own_name(self, name: str) -> str:
        return self._spelled.get(name, name.removeprefix(f"{self._table}."))

    def _results(self, headings: list[str]) -> Iterator[Tree]:
        if not headings:
            yield from super()._results(headings)
            return
        q = self._q
        texts = [q.coalesce(q.as_text(self._cells[name]), "") for name in self._carried]
        parts = [part for text in texts for part in (q.literal(", "), text)][1:] or [q.literal("")]
        yield self._shown(q.literal(self._table), "table")
        yield self._shown(q.concat(*parts) if parts[1:] else parts[0], "key")
        yield from map(self._entry, map(Item, map(self._steps.column, headings), HEADINGS))

    def _link(self, name: str, link: Across, stage: str) -> None:
        q, (by, on) = (
            self._q,
            ([n for key in own for n in parents(key)] for own in (link.by, link.on)),
        )
        source = next(plan for plan in self._plans.values() if by[0] in plan._columns)
        values = [source._columns[n] for arg in link.args for n in parents(arg)]
        keys = [*map(self._columns.__getitem__, on), *map(source._columns.__getitem__, by)]
        if any(term.sort is Sort.NULL for term in (*keys, *values)):
            self._columns[name] = q.literal(None)
            return
        found = (alias for alias, join in self._joins.items() if join[:3] == (source, by, on))
        alias = next(found, None) or self._names.fresh(f"link_{source._table}")
        column = self._names.fresh(f"{link.function}_value")
        self._joins.setdefault(alias, _Join(source, by, on, {})).values[column] = link
        tree = exp.Column(this=q.identifier(column), table=q.identifier(alias))
        if link.function == "group_count":
            tree = q.double(SqlTerm(q, call("coalesce", tree, digits(0)), Sort.INTEGER)).tree
        # The keys are named here, so that the step which joins comes after theirs.
        blanks = (binary(exp.Is, key.tree.copy(), exp.Null()) for key in keys[: len(on)])
        tree = case([(blank, exp.Null()) for blank in blanks], tree)
        self._steps.add(stage, Item(tree, self._aliases[name]))
        is_text = link.function == "linked" and values[0].sort is Sort.TEXT
        sort = Sort.TEXT if is_text else Sort.DOUBLE
        self._columns[name] = SqlTerm(
            q, self._steps.column(self._aliases[name]), sort, Span()
        ).unsure()

    def _step(self, kept: Sequence[Tree], items: Sequence[Item], source: Tree) -> Tree:
        q, used = self._q, defaultdict[str, list[str]](list)
        for column in (column for item in items for column in item.tree.find_all(exp.Column)):
            if column.table in self._joins:
                used[column.table].append(column.name)
        if used and kept and isinstance(kept[0], exp.Star):
            kept = [exp.Column(this=exp.Star(), table=source.this.copy())]
        step = super()._step(kept, items, source)
        for alias, columns in used.items():
            other, by, on, values = self._joins[alias]
            keys = [self._names.fresh("link_key") for _ in by]
            query = other._grouped(
                dict(zip(keys, by, strict=True)), {n: values[n] for n in columns}
            )
            pairs = (
                binary(
                    exp.EQ,
                    self._value(own),
                    exp.Column(this=q.identifier(key), table=q.identifier(alias)),
                )
                for own, key in zip(on, keys, strict=True)
            )
            test = reduce(lambda a, b: binary(exp.And, a, b), pairs)
            subquery = exp.Subquery(this=query, alias=self._alias(alias))
            step.append("joins", exp.Join(this=subquery, side="LEFT", on=test))
        return step

    def _grouped(self, keys: Mapping[str, str], links: Mapping[str, Across]) -> Tree:
        """A row for each key, with the value of each link."""
        entries = [self._entry(Item(self._value(own), key)) for key, own in keys.items()]
        entries += (self._entry(Item(self._aggregate(link), name)) for name, link in links.items())
        query = self.query(entries)
        query.set("group", exp.Group(expressions=[*map(self._value, keys.values())]))
        return query

    def _aggregate(self, link: Across) -> Tree:
        names = [name for arg in link.args for name in parents(arg)]
        function = _AGGREGATES.get(link.function, link.function.removeprefix("group_"))
        if names and function in ("sum", "avg"):
            q, term = self._q, self._columns[names[0]]
            term = q.settled(q.double(q.within(q.double(term), -SUMMED, SUMMED)))
            return call(function, self._steps.prepared("results", term.tree, names[0]))
        value = call(function, self._value(names[0]) if names else exp.Star())
        is_alone = binary(exp.EQ, call("count", exp.Star()), digits(1))
        return case([(is_alone, value)]) if link.function == "linked" else value

    def _value(self, name: str) -> Tree:
        """A column as text or a double, which every engine can compare, group and aggregate."""
        term = self._columns[name]
        return (term if term.sort is Sort.TEXT else self._q.double(term)).tree.copy()

    def _alias(self, name: str) -> Tree:
        return exp.TableAlias(this=self._q.identifier(name))
