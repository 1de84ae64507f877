"""Exported code gives manylayer's own answers, to the last bit, on every row."""

import os
import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import sqlglot
from engines import by_column, module, predicted, rows_of
from graphs import column, concept
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from strategies import FIELDS, LABELS, NUMBERS, VALUES, table, yielding

from manylayer.export.python import to_python
from manylayer.export.sql.query import to_sql
from manylayer.language.evaluation import OPERATIONS
from manylayer.language.nodes import Op, Ref, rebuilt, walk
from manylayer.language.parser import parse_rule
from manylayer.language.printing import rule_text
from manylayer.model.graph import Graph
from manylayer.tables.column import Column, Field, Kind

NETWORKS = int(os.environ.get("MANYLAYER_NETWORKS", "40"))
NAMES = ["order", "it's", 'Say "X"', "X", "inputs", "net", "two\nlines", "true"]
SPELLINGS = [(False, True), (0, 1), ("No", "Yes")]
KINDS = {field.name: field.kind for field in FIELDS}
MAX = sys.float_info.max
EXTREMES = [0, 1, -2.5, 0.5, 2.0**53 + 2, 2.0**512, -1e200, MAX / 2, MAX, -MAX, 1e-200, 5e-324]


@st.composite
def networks(draw):
    """Concepts of every kind, each of which may read earlier ones in place of inputs."""
    concepts = []
    for name in NAMES:
        kind = draw(st.sampled_from([Kind.NUMBER, *VALUES]))
        swaps = {
            Ref(field.name): Ref(draw(st.sampled_from([field.name, *earlier])))
            for field in FIELDS
            if (earlier := [one.name for one in concepts if one.field.kind is field.kind])
        }
        rule = swapped(draw(yielding(kind, draw(st.sampled_from([2, 3, 1])))), swaps)
        spelling = draw(st.sampled_from(SPELLINGS)) if kind is Kind.FLAG else ()
        field = Field(name, kind, LABELS if kind is Kind.CATEGORY else (), spelling)
        one = replace(concept(name, rule), field=field)
        fillable = [parent for parent in one.parents if KINDS.get(parent) in VALUES]
        fills = {parent: draw(VALUES[KINDS[parent]]) for parent in fillable * draw(st.booleans())}
        concepts.append(replace(one, fills=fills))
    return Graph(FIELDS, concepts, {"id": "an identifier"})


def swapped(expr, swaps):
    return swaps.get(expr) or rebuilt(expr, lambda child: swapped(child, swaps))


@pytest.fixture(scope="module")
def graphs():
    """Drawn once, since drawing takes longer than any engine does."""
    drawn = []

    @settings(
        max_examples=NETWORKS,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(networks())
    def draw(graph):
        drawn.append(graph)

    draw()
    return drawn


def awkward(extreme=False):
    """The shared table, in which the empty label is a blank, as it is in any table that is read."""
    columns, rng = [], np.random.default_rng(0)
    for one in table(80):
        values = one.values
        if one.field.labels[:1] == ("",):
            values = np.where(values == 0, np.nan, values)
        if extreme and one.field.kind is Kind.NUMBER:
            values = rng.choice([*EXTREMES, np.nan], len(values))
        columns.append(Column(one.field, values))
    return columns


def assert_sql_agrees(engine, graphs, columns, **options):
    engine.load(rows_of(columns))
    for graph in graphs:
        sql = to_sql(graph, "data", engine.dialect, keys=["id"], **options)
        assert by_column(engine.query(sql), graph.concepts) == predicted(graph, columns), sql


def assert_python_agrees(graphs, columns):
    rows = rows_of(columns)
    for graph in graphs:
        source = to_python(graph)
        answers = map(module(source)["predict"], rows)
        assert by_column(answers, graph.concepts) == predicted(graph, columns), source


@pytest.mark.parametrize("extreme", [False, True], ids=["plain", "overflowing"])
def test_sql_on_random_networks(engine, graphs, extreme):
    some = graphs[::2] if extreme else graphs
    assert_sql_agrees(engine, some, awkward(extreme), guard_overflow=extreme)


@pytest.mark.parametrize("extreme", [False, True], ids=["plain", "overflowing"])
def test_python_and_rule_text_on_random_networks(graphs, extreme):
    columns = awkward(extreme)
    assert_python_agrees(graphs, columns)
    for graph in graphs:
        read = (replace(c, rule=parse_rule(rule_text(c.rule))) for c in graph.concepts.values())
        assert predicted(Graph(FIELDS, read), columns) == predicted(graph, columns)


def test_the_random_networks_are_deep_and_not_all_blank(graphs):
    answers = [cells for graph in graphs for cells in predicted(graph, awkward()).values()]
    assert sum(len(set(cells) - {None}) > 1 for cells in answers) > len(answers) / 3
    assert max(max(graph.layers.values()) for graph in graphs) >= 3


@pytest.mark.parametrize("dialect", ["spark", "bigquery", "snowflake"])
def test_translations_parse_and_say_that_they_were_not_run(graphs, dialect):
    for graph in graphs[-4:]:
        sql = to_sql(graph, "data", dialect, keys=["id"])
        assert sql.splitlines()[1].startswith("-- NOT RUN on ")
        (query,) = sqlglot.parse(sql, dialect)
        assert query.named_selects == ["id", *graph.concepts]


RULES = [
    *("a + b", "a - b", "-a", "0.1*a + 0.2*b - 0.3", "a * b", "a / b", "a mod b", "a / 0", "7 / 2"),
    *("min(a, b)", "max(a, b, 1)", "abs(a)", "log(a)", "floor(a)", "days(a, b)", "a / 2", "1 / a"),
    *(
        "round(a, 2)",
        "round(a, 0)",
        "round(a, -1)",
        "round(a * b, 2)",
        "round(a, min(floor(b), 3))",
    ),
    *(f"a {test} b" for test in ("==", "!=", "<", "<=", ">", ">=")),
    *("a and b", "a or b", "not a", "count(a, b) / count(a, a)", "a in (b, 1)", "a is blank"),
    *("if a > 0 then b else 1", "fill(a, 3) / fill(b, 2)", "fill(a * b, 1)", "1 / (a * b)"),
    *("a * b > 0", "min(a * b, 1)", "1e-300*a", "a / 1e300", "(a > 0) / (b > 0)"),
    "bands(a: 0.1 below 0.3, 0.2 up to 1.005, else blank) + 0.2",
    "lookup(a, b: (1, any) -> 1, (any, blank | 2) -> 0.1, else 123456789.123) / 3",
    "highest(1: a, 2: b, 3: a - b)",
]


def every_operation(numbers):
    """A concept for each rule, and a row for each pair of numbers."""
    columns = list(map(column, "ab", *product([*numbers, None], repeat=2)))
    concepts = [concept(f"c{k}", rule) for k, rule in enumerate(RULES)]
    return [Graph([one.field for one in columns], concepts, {"id": ""})], columns


def test_the_rules_cover_every_operation():
    nodes = (node for rule in RULES for node in walk(parse_rule(rule)))
    assert {node.operator for node in nodes if isinstance(node, Op)} == OPERATIONS.keys()


HALVES = (0.5, 2.5, -1.005, 2.675, 25.0, 1234567890.125, 2.0**63)


def test_sql_for_every_operation(engine):
    assert_sql_agrees(engine, *every_operation([*NUMBERS, *HALVES]))
    assert_sql_agrees(engine, *every_operation(EXTREMES), guard_overflow=True)


def test_python_for_every_operation():
    assert_python_agrees(*every_operation([*NUMBERS, *HALVES]))
    assert_python_agrees(*every_operation(EXTREMES))


def test_every_literal_is_read_exactly_by_a_long_lookup(engine):
    rng = np.random.default_rng(0)
    sizes = rng.normal(size=600) * 10.0 ** rng.integers(-9, 17, 600)
    numbers = [float(f"{size:.{rng.choice([3, 9, 17])}g}") for size in sizes]
    cases = ", ".join(f"{key!r} -> {numbers[k - 1]!r}" for k, key in enumerate(numbers))
    x = column("x", *numbers)
    graph = Graph([x.field], [concept("y", f"lookup(x: {cases}, else 0)")], {"id": ""})
    assert_sql_agrees(engine, [graph], [x])
    assert_python_agrees([graph], [x])


def test_a_deep_network_does_not_blow_up_the_planner(engine):
    x = column("c0", 0.1, 7, None)
    rules = (f"min(c{k}, 3) * 0.5 + max(c{k}, 1) / (c{k} + 1)" for k in range(40))
    concepts = [concept(f"c{k}", rule) for k, rule in enumerate(rules, 1)]
    assert_sql_agrees(engine, [Graph([x.field], concepts, {"id": ""})], [x])
