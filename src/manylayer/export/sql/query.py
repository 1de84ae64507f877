"""The whole query: a step that reads the table, a step for each layer, and the result."""

import re
import uuid
from collections.abc import Iterable, Iterator
from functools import partial

import sqlglot

from manylayer.errors import InputError
from manylayer.export.program import Definition, Program, checking, predicting
from manylayer.export.sql import cells
from manylayer.export.sql.dialects import Dialect, dialect_named
from manylayer.export.sql.expressions import Writer
from manylayer.export.sql.pieces import BREAK, NULL, Piece, Type, indented, settled
from manylayer.export.sql.steps import Item, Names, Steps, comment, select, worth_keeping
from manylayer.model.graph import Graph
from manylayer.tables import names
from manylayer.tables.column import Kind

MOST_STEPS = 900
"""DuckDB refuses about a thousand, and the other engines take many minutes to plan as many."""

_HEADINGS = ("column", "actual", "expected")
_KEYWORDS = ("true", "false")  # SQLite renames a step's column that has one of these names

_PREDICTS = ["Computes each concept from the inputs. Written by manylayer for {}."]
_CHECKS = [
    "Returns a row for each cell that breaks its rule. Written by manylayer for {}.",
    "A wrong cell is mended before later rules read it, so that it alone is blamed.",
    "x_by_rule is x's rule on the mended cells, and x_unmended on the cells as they are.",
]
_NOT_RUN = "NOT RUN on {}: SQLGlot translated this. Compare it with manylayer before relying on it."


def to_sql(
    graph: Graph,
    table: str,
    dialect: str = "duckdb",
    *,
    checks: bool = False,
    keys: Iterable[str] = (),
    guard_overflow: bool = False,
) -> str:
    """One SELECT, with no semicolon, so that it can stand in a view or a dbt model."""
    engine = dialect_named(dialect)
    program = checking(graph) if checks else predicting(graph)
    is_template = bool(re.fullmatch(r"\{\{.+\}\}", table))
    source = f"t{uuid.uuid4().hex}" if is_template else engine.table(table)
    query = _Query(graph, program, engine, _carried(graph, program, keys), guard_overflow)
    body = query.text(source).replace(BREAK, "\n")
    header = _CHECKS if checks else _PREDICTS
    if engine.translation:
        header = [*header, _NOT_RUN]
        body = _translated(body, engine.translation)
    if is_template:
        # Jinja reads the whole file, and would run whatever a name or a label holds.
        body = re.sub(r"\{(?=[{%#])", "{{ '{' }}", body).replace(source, table)
    return "\n".join([*(comment(line.format(engine.title)) for line in header), body, ""])


def _translated(sql: str, dialect: str) -> str:
    query = sqlglot.parse_one(sql, read="duckdb")
    # SQLGlot hangs a comment on the word that follows it, and would print it inside the rule.
    for column in query.find_all(sqlglot.exp.Alias):
        notes = [note for node in column.walk() for note in node.pop_comments()]
        # Its older releases would let a name open or close a block comment.
        column.add_comments([re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)", " ", note) for note in notes])
    # They would also indent the second line of a name.
    mark = uuid.uuid4().hex
    for name in query.find_all(sqlglot.exp.Identifier):
        name.set("this", name.this.replace("\n", mark))
    newline = sqlglot.exp.to_identifier("\n", quoted=True).sql(dialect)[1:-1]
    return query.sql(dialect, pretty=True).replace(mark, newline)


def _carried(graph: Graph, program: Program, keys: Iterable[str]) -> list[str]:
    """The columns that pass through untouched. Not every engine can say "all but the concepts"."""
    if wanted := list(map(graph.own_name, keys)):
        known = [*graph.layers, *graph.skipped]
        return list(dict.fromkeys(names.find(key, known, owner="model") for key in wanted))
    return [name for name in (*graph.skipped, *graph.inputs) if name not in graph.concepts]


class _Query:
    def __init__(
        self, graph: Graph, program: Program, dialect: Dialect, carried: list[str], guarded: bool
    ) -> None:
        self._graph, self._program, self._dialect = graph, program, dialect
        self._names, self._steps = Names(dialect, _KEYWORDS), Steps()
        self._columns: dict[str, Piece] = {}
        self._hoisted: dict[str, Piece] = {}
        self._known: set[Piece] = set()
        self._guarded = guarded
        _refuse_twins([*program.reads, *carried], dialect)

        # Names go to what the reader knows before they go to what the query makes up.
        defined = [definition.name for definition in program.definitions]
        self._aliases = {name: self._names.fresh(name) for name in (*program.reads, *defined)}
        self._carried = {
            name: self._names.fresh(name + "_raw" * (name in self._aliases)) for name in carried
        }
        self._inputs = [Item(dialect.name(name), alias) for name, alias in self._carried.items()]
        for name, field in program.reads.items():
            piece, alias = cells.read(field, dialect), self._aliases[name]
            note = "" if self._columns else "The cells as the rules read them. A blank is NULL."
            self._inputs.append(Item(piece.text, alias, note))
            self._columns[name] = self._column(alias, piece)
        for definition in program.definitions:
            self._define(definition)

    def text(self, source: str) -> str:
        tables = Names(self._dialect, [source.strip(self._dialect.quote)])
        previous = tables.fresh("inputs")
        blocks = [_block(previous, select(self._inputs, source))]
        concepts = [] if self._program.verdicts else list(self._graph.concepts)
        steps = dict(self._steps.in_order([self._aliases[name] for name in concepts]))
        self._refuse_too_large(list(steps.values()))
        for wish, is_kept in zip(steps, worth_keeping(list(steps.values())), strict=True):
            name, items = tables.fresh(wish), steps[wish]
            once = is_kept and not self._dialect.translation
            blocks.append(_block(name, select([Item("*"), *items], previous), materialized=once))
            previous = name
        result = list(self._result())
        if self._program.verdicts:
            name, headings = tables.fresh("faults"), list(map(self._names.fresh, _HEADINGS))
            blocks.append(
                _block(name, f"{BREAK}UNION ALL{BREAK}".join(self._faults(previous, headings)))
            )
            result += map(Item, headings, map(self._dialect.name, _HEADINGS))
            previous = name
        return "WITH " + f",{BREAK * 2}".join(blocks) + BREAK * 2 + select(result, previous)

    def _refuse_too_large(self, steps: list[list[Item]]) -> None:
        dialect, checks = self._dialect, len(self._program.verdicts)
        columns = len(self._inputs) + sum(map(len, steps)) + len(_HEADINGS) * bool(checks)
        dialect.check_size(len(steps), "steps", MOST_STEPS)
        dialect.check_size(columns, "columns", dialect.most_columns)
        dialect.check_size(checks, "checks", dialect.most_unions)

    def _define(self, definition: Definition) -> None:
        hoist = partial(self._hoist, definition)
        writer = Writer(self._dialect, self._columns, hoist, self._guarded)
        piece = writer.piece(definition.expr)
        concept = self._graph.concepts.get(definition.name)
        kind = concept and concept.field.kind
        piece = settled(writer.flag(piece) if kind is Kind.FLAG else piece)
        if piece.type is Type.EXACT or (piece.type is Type.TRUTH and kind not in (None, Kind.FLAG)):
            piece = writer.numbers.double(piece)
        alias = self._aliases[definition.name]
        self._steps.add(definition.layer, Item(piece.text, alias, definition.note))
        self._columns[definition.name] = self._column(alias, piece)

    def _hoist(self, user: Definition, piece: Piece) -> Piece:
        """A column that holds the piece. Rules that share a helper share its column."""
        if piece in self._known:
            return piece
        if piece.text not in self._hoisted:
            alias = self._names.fresh(f"{user.name}_term")
            self._steps.add(user.layer, Item(piece.text, alias))
            self._hoisted[piece.text] = self._column(alias, piece)
        return self._hoisted[piece.text]

    def _column(self, alias: str, piece: Piece) -> Piece:
        """How later steps read a piece. One that is always NULL has no type to be read by."""
        column = Piece(alias, piece.type, causes=() if piece.causes == () else (alias,))
        self._known.add(column := NULL if piece.type is Type.NULL else column)
        return column

    def _result(self) -> Iterator[Item]:
        """The carried columns, and the concepts if they were computed."""
        dialect = self._dialect
        if self._program.verdicts:
            headings = Names(dialect, _HEADINGS)
            yield from (Item(alias, headings.fresh(name)) for name, alias in self._carried.items())
            return
        yield from (Item(alias, dialect.name(name)) for name, alias in self._carried.items())
        for name, concept in self._graph.concepts.items():
            yield Item(
                cells.spelled(concept.field, self._columns[name], dialect), dialect.name(name)
            )

    def _faults(self, source: str, headings: list[str]) -> Iterator[str]:
        for name, is_wrong, expected in self._program.verdicts:
            field, dialect = self._program.reads[name], self._dialect
            both = (cells.as_text(field, self._columns[one], dialect) for one in (name, expected))
            items = [Item("*"), *map(Item, [dialect.label(name), *both], headings)]
            yield f"{select(items, source)} WHERE {self._columns[is_wrong].text}"


def _block(name: str, body: str, *, materialized: bool = False) -> str:
    return indented(f"{name} AS {'MATERIALIZED ' * materialized}({BREAK}{body}") + BREAK + ")"


def _refuse_twins(columns: Iterable[str], dialect: Dialect) -> None:
    """The engine would quietly read one of two such columns for both."""
    seen: dict[bytes, str] = {}
    for name in columns:
        if (twin := seen.setdefault(dialect.identity(name), name)) != name:
            raise InputError(
                f"{dialect.title} cannot tell the columns {twin!r} and {name!r} apart. "
                "Rename one, and learn the model again."
            )
