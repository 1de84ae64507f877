"""The whole query: steps that read the table, a step for each layer, and the result."""

import re
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sqlglot import exp

from manylayer.errors import InputError
from manylayer.export.audit import checking
from manylayer.export.program import Definition, Program, Verdict, predicting
from manylayer.export.renaming import new_names, renamed
from manylayer.export.sql import cells
from manylayer.export.sql.builder import Builder
from manylayer.export.sql.dialects import dialect_named
from manylayer.export.sql.expressions import term_of
from manylayer.export.sql.printing import printed
from manylayer.export.sql.steps import Item, Names, Steps
from manylayer.export.sql.terms import Sort, SqlTerm
from manylayer.export.sql.trees import LOCALS, Tree, cast, select
from manylayer.export.sql.windows import require_order, window_term
from manylayer.language.nodes import Across
from manylayer.model.graph import Graph
from manylayer.model.privacy import without_hidden_labels
from manylayer.tables import names
from manylayer.tables.column import Kind

MOST_STEPS = 900
"""DuckDB refuses about a thousand, and the other engines take many minutes to plan as many."""

HEADINGS = ("column", "actual", "expected")
_KEYWORDS = ("true", "false")  # SQLite renames a step's column that has one of these names

_PREDICTS = ["Computes each concept from the inputs. Written by manylayer for {}."]
_CHECKS = [
    "Returns a row for each cell that is wrong. Written by manylayer for {}.",
    "A wrong cell is mended before later rules read it, so that it alone is blamed.",
    "x_by_rule is x's rule on the mended cells, and x_unmended on the cells as they are.",
]
_GUIDE = "The steps up to inputs read the cells, of whatever type. The rules start at layer_1."
_NOT_RUN = "NOT RUN on {}: compare its results with manylayer's before relying on it."


def to_sql(graph: Graph, table: str, dialect: str = "duckdb", **options: Any) -> str:
    """One SELECT, with no semicolon, so that it can stand in a view or a dbt model."""
    query = Query(graph, table, dialect, **options)
    return query.text(query.verdicts)


def is_template(table: str) -> bool:
    """Whether a table is given as Jinja, such as `{{ ref('orders') }}`."""
    return bool(re.fullmatch(r"\{\{.+\}\}", table))


class Query:
    """A model's SQL for one table. Its checks can be written all together, or a few at a time."""

    def __init__(
        self,
        graph: Graph,
        table: str,
        dialect: str = "duckdb",
        *,
        checks: bool = False,
        keys: Iterable[str] = (),
        order: Iterable[str] = (),
        guard_overflow: bool = True,
        rename: Mapping[str, str] | None = None,
    ) -> None:
        """The columns in `order` sort the rows as a file would hold them."""
        graph.check_one_table("This export")
        self.engine = q = dialect_named(dialect)(guard_overflow=guard_overflow)
        changes = new_names(graph, rename or {})
        keys, order = (
            [k if k in changes.values() else changes.get(graph.own_name(k), k) for k in own]
            for own in (keys, order)
        )
        graph = renamed(without_hidden_labels(graph), changes)
        program = checking(graph) if checks else predicting(graph)
        if not order:
            require_order(graph, [c for c in graph.concepts.values() if c.is_rule or not checks])
        self.verdicts, self._table = program.verdicts, table
        self._stand_in = stand_in = f"t{uuid.uuid4().hex}" if is_template(table) else ""
        source = exp.Table(this=exp.Var(this=stand_in)) if stand_in else q.table(table)
        self._plan = Plan(
            q, graph, program, _carried(graph, keys), source, [*map(graph.own_name, order)]
        )
        for definition in program.definitions:
            self._plan.define(definition)

    def text(self, verdicts: Sequence[Verdict]) -> str:
        """The query for the cells that these verdicts find wrong, or with none, the concepts."""
        q = self.engine
        body = printed(self._plan.tree(verdicts).copy(), q)
        if self._stand_in:
            # Jinja would run whatever a name or a label holds, and change its line ends.
            body = re.sub(r"\{(?=[{%#])|\r", lambda found: f"{{{{ {found[0]!r} }}}}", body)
            body = body.replace(self._stand_in, self._table)
        return with_header(body, q, checks=bool(verdicts))


def with_header(body: str, q: Builder, *, checks: bool) -> str:
    first, *rest = _CHECKS if checks else _PREDICTS
    header = [first, *[_NOT_RUN] * (not q.is_tested), _GUIDE, *rest]
    return "\n".join([*(q.comment(line.format(q.title)) for line in header), body, ""])


def _carried(graph: Graph, keys: Iterable[str]) -> list[str]:
    """The columns that pass through untouched. Not every engine can say "all but the concepts"."""
    if wanted := list(map(graph.own_name, keys)):
        known = [*graph.layers, *graph.skipped]
        return list(dict.fromkeys(names.find(key, known, owner="model") for key in wanted))
    return [name for name in (*graph.skipped, *graph.inputs) if name not in graph.concepts]


class Plan:
    """Every column that a program's query may need, from which `tree` takes some."""

    def __init__(
        self,
        q: Builder,
        graph: Graph,
        program: Program,
        carried: list[str],
        source: Tree,
        order: list[str],
    ) -> None:
        self._q, self._graph, self._program, self._carried = q, graph, program, carried
        self._concepts, held = (
            graph.concepts,
            list(dict.fromkeys([*carried, *program.reads, *order])),
        )
        _refuse_twins(map(self._own_name, held), q)
        # BigQuery would take a column that is named like its table for the whole row.
        own = [part.name for part in source.find_all(exp.Identifier)]
        self._taken = [*own, *graph.layers, *graph.skipped]
        self._names = Names(q, [*_KEYWORDS, *LOCALS])
        self._steps = Steps(q, self._names)
        # Names go to what the reader knows before they go to what the query makes up.
        defined = [*program.reads, *(one.name for one in program.definitions)]
        self._aliases = {n: self._names.fresh(n) for n in (*defined, *program.garbled.values())}
        self._source = source
        self._taken.append(alias := Names(q, self._taken).fresh("source"))
        source.set("alias", exp.TableAlias(this=q.identifier(alias)))
        self._cells = {name: self._cell(name) for name in held}
        self._columns: dict[str, SqlTerm] = {}
        for name, field in program.reads.items():
            self._add("inputs", name, cells.read(q, field, self._cells[name]))
        for name, flag in program.garbled.items():
            field, cell = program.reads[name], self._cells[name]
            self._add("inputs", flag, cells.is_garbled(q, field, cell, self._columns[name]))
        self._order = list(map(self._sort_key, order))
        self._headings = list(map(self._names.fresh, HEADINGS)) if program.verdicts else []

    def tree(self, verdicts: Sequence[Verdict]) -> Tree:
        """A query, which shares its nodes with the plan."""
        results = list(self._results(self._headings))
        return self.query(results, list(self._faults(verdicts, self._headings)))

    def query(self, results: Sequence[Tree], faults: Sequence[Tree] = ()) -> Tree:
        """A SELECT of some results, after the steps that they need."""
        q, source, headings = self._q, self._source, self._headings
        tables = Names(q, self._taken)
        steps = list(self._steps.leading_to([*results, *faults], tidy="inputs"))
        q.check_size(len(steps), "steps", MOST_STEPS)
        q.check_size(
            max((s.width for s in steps), default=0) + len(headings), "columns", q.most_columns
        )
        q.check_size(len(faults), "checks", q.most_unions)
        chain: list[Tree] = []

        def added(name: str, body: Tree, *, materialized: bool = False) -> Tree:
            alias = exp.TableAlias(this=q.identifier(tables.fresh(name)))
            chain.append(exp.CTE(this=body, alias=alias, materialized=materialized or None))
            return exp.Table(this=alias.this.copy())

        for name, passed, items, _, is_worth_keeping in steps:
            kept = [exp.Star()] if passed is None else [*map(self._steps.column, passed)]
            body = self._step(kept, items, source)
            source = added(name, body, materialized=is_worth_keeping and q.can_materialize)
        if faults:
            source = added("faults", q.stacked(faults, source))
        return q.chained(chain, select(results, source))

    def _step(self, kept: Sequence[Tree], items: Sequence[Item], source: Tree) -> Tree:
        return select([*kept, *map(self._entry, items)], source)

    def _own_name(self, name: str) -> str:
        """What a column is called in its table."""
        return name

    def _cell(self, name: str) -> SqlTerm:
        """A column of the table. Without the table's name, SQLite takes a lost one for a string."""
        alias = self._names.fresh(name + "_cell" * (name in self._aliases))
        own = self._q.identifier(self._own_name(name))
        tree = exp.Column(this=own, table=self._source.args["alias"].this)
        self._steps.add("cells", Item(tree, alias))
        return SqlTerm(self._q, self._steps.column(alias), Sort.UNKNOWN).unsure()

    def _sort_key(self, name: str) -> SqlTerm:
        """Numbers and dates are sorted as such, though the table may hold them as text."""
        field = self._graph.fields.get(name)
        if not field or field.is_textual:
            return self._cells[name]
        if name not in self._columns:
            self._aliases[name] = self._aliases.get(name) or self._names.fresh(f"{name}_value")
            self._add("inputs", name, cells.read(self._q, field, self._cells[name]))
        return self._columns[name]

    def define(self, definition: Definition) -> None:
        q, (name, expr, layer, note) = self._q, definition
        if isinstance(expr, Across):
            term = window_term(expr, q, self._columns, self._order).finite
        else:
            term = term_of(expr, q, self._columns).finite
        if name in self._columns:  # It was read, and from here on stands for what is computed.
            self._aliases[name] = self._names.fresh(f"{name}_computed")
        if concept := self._graph.concepts.get(name):
            if concept.field.kind is Kind.FLAG and term.sort is not Sort.TRUTH:
                term = q.blank_with(q.when((term == 0, False), (term == 1, True)), term)
            elif concept.field.kind is not Kind.FLAG and not concept.field.is_textual:
                term = q.double(term)
        self._add(f"layer_{layer}" if layer else "inputs", name, term, note)

    def _add(self, stage: str, name: str, term: SqlTerm, note: str = "") -> None:
        """Give a term a column. One that is always NULL would have no type to be read by."""
        if (term := self._q.settled(term)).sort is not Sort.NULL:
            self._steps.add(stage, Item(term.tree, self._aliases[name], note))
            column = SqlTerm(self._q, self._steps.column(self._aliases[name]), term.sort, term.span)
            term = column.unsure() if term.causes else column
        self._columns[name] = term

    def _entry(self, item: Item) -> Tree:
        tree, name, note = item
        if isinstance(tree, exp.Column) and tree.name == name:
            return tree
        entry = exp.Alias(this=tree, alias=self._q.identifier(name))
        entry.meta.update({"note": note} if note else {})
        return entry

    def _shown(self, term: SqlTerm, name: str) -> Tree:
        tree = self._steps.prepared("results", self._q.settled(term).tree, name)
        return self._entry(Item(tree, name))

    def _results(self, headings: list[str]) -> Iterator[Tree]:
        """The carried columns, and then the concepts or what is said of a wrong cell."""
        if headings:
            free = Names(self._q, HEADINGS)
            yield from (self._shown(self._cells[name], free.fresh(name)) for name in self._carried)
            yield from map(self._entry, map(Item, map(self._steps.column, headings), HEADINGS))
            return
        yield from (self._shown(self._cells[n], self._own_name(n)) for n in self._carried)
        for name, concept in self._concepts.items():
            value = cells.written(self._q, concept.field, self._columns[name])
            yield self._shown(value, self._own_name(name))

    def _faults(self, verdicts: Sequence[Verdict], headings: list[str]) -> Iterator[Tree]:
        """For each verdict, a SELECT that still lacks its FROM."""
        q = self._q
        blank = SqlTerm(q, cast(exp.Null(), "TEXT"), Sort.TEXT)
        for name, is_wrong, mend in verdicts:
            field = self._program.reads[name]
            actual, expected = q.nullif(q.as_text(self._cells[name]), ""), blank
            if mend:
                actual = q.coalesce(cells.as_text(q, field, self._columns[name]), actual)
                expected = cells.as_text(q, field, self._columns[mend])
            expected = blank if expected.sort is Sort.NULL else expected
            line = q.literal(self._own_name(name)), actual, expected
            entries = [exp.Star(), *map(self._shown, line, headings)]
            yield select(entries, where=self._columns[is_wrong].tree.copy())


def _refuse_twins(columns: Iterable[str], q: Builder) -> None:
    """The engine would quietly read one of two such columns for both."""
    seen: dict[bytes, str] = {}
    for name in columns:
        if (twin := seen.setdefault(q.identity(name), name)) != name:
            raise InputError(
                f"{q.title} cannot tell the columns {twin!r} and {name!r} apart. "
                "Rename one in the table, and give its new name with --rename."
            )
