"""Exported code gives manylayer's own answers, to the last bit, on every row."""

import math
import os
import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import sqlglot
from engines import also_in_spark, by_column, cells, module, predicted, rows_of
from graphs import column, concept
from strategies import FIELDS, INEXACT, LABELS, NUMBERS, VALUES, Rules, table

from manylayer.errors import InputError
from manylayer.export.python import to_python
from manylayer.export.sql.query import to_sql
from manylayer.language.nodes import Const, Op
from manylayer.language.operators import OPERATORS
from manylayer.language.operators.operator import ALIKE, DATE, FLAG, NUMBER, TEXT, TIME
from manylayer.language.parser import parse_rule
from manylayer.language.printing import rule_text
from manylayer.language.types import TYPES, check_rule, type_of
from manylayer.model.graph import Graph
from manylayer.tables.column import Column, Field, Kind, Resolution

NETWORKS = int(os.environ.get("MANYLAYER_NETWORKS", "16"))
NAMES = ["order", "it's", 'Say "X"', "X", "inputs", "net", "two\nlines", "true"]
SPELLINGS = [(False, True), (0, 1), ("No", "Yes")]
KINDS = {NUMBER: Kind.NUMBER, FLAG: Kind.FLAG, DATE: Kind.DATE, TIME: Kind.TIME, TEXT: Kind.TEXT}
MAX = sys.float_info.max
EXTREMES = [0, 1, -2.5, 0.5, 2.0**53 + 2, 2.0**512, -1e200, MAX / 2, MAX, -MAX, 1e-200, 5e-324]


def network(seed):
    """Concepts of every kind, each of which may read earlier ones."""
    rules, concepts = Rules(seed), []
    for name in NAMES:
        kind = rules.choice([Kind.NUMBER, Kind.NUMBER, Kind.FLAG, *Kind])
        rule = rules.expression(TYPES[kind], rules.choice([1, 2, 2, 3]))
        spelling = rules.choice(SPELLINGS) if kind is Kind.FLAG else ()
        field = Field(name, kind, LABELS if kind is Kind.CATEGORY else (), spelling)
        field = replace(field, resolution=rules.choice([None, *Resolution]))
        known = {one.name: one for one in rules.fields}
        check_rule(rule, field, known)
        one = replace(concept(name, rule), field=field)
        filled = one.parents * (rules.random() < 0.3)
        fills = {parent: rules.choice(VALUES[TYPES[known[parent].kind]]) for parent in filled}
        concepts.append(replace(one, fills=fills))
        rules.fields += [field] * 2
    return Graph(FIELDS, concepts, {"id": "an identifier"})


@pytest.fixture(scope="module")
def graphs():
    return list(map(network, range(NETWORKS)))


def awkward(extreme=False, rows=80):
    """The shared table, in which the empty label is a blank, as it is in any table that is read."""
    columns, rng = [], np.random.default_rng(0)
    for one in table(rows):
        values = one.values
        if one.field.labels[:1] == ("",):
            values = np.where(values == 0, np.nan, values)
        if extreme and one.field.kind is Kind.NUMBER:
            values = rng.choice([*EXTREMES, np.nan], len(values))
        columns.append(Column(one.field, values))
    return columns


def assert_sql_agrees(engine, graphs, *tables, **options):
    """The tables are loaded as one, since a query takes longer to plan than to run."""
    columns = [
        Column(parts[0].field, np.concatenate([part.values for part in parts]))
        for parts in zip(*tables, strict=True)
    ]
    engine.load(rows_of(columns))
    for graph in graphs:
        sql = to_sql(graph, "data", engine.dialect, keys=["id"], **options)
        # Java has a logarithm of its own, where the others share the C library's.
        inexact = INEXACT if engine.dialect == "spark" else INEXACT - {"log"}
        assert_same(engine.query(sql), graph, columns, inexact)


def assert_same(rows, graph, columns, inexact=INEXACT - {"log"}):
    """A failure shows the first row on which each rule differs."""
    found, wanted = by_column(rows, graph.concepts), predicted(graph, columns)
    read, differences = {one.name: cells(one) for one in columns} | wanted, {}
    for name, one in graph.concepts.items():
        is_inexact = isinstance(one.rule, Op) and one.rule.operator in inexact
        for row, (a, b) in enumerate(zip(found[name], wanted[name], strict=True)):
            if a != b and not (is_inexact and a and b and math.isclose(a, b, rel_tol=1e-15)):
                parents = [read[parent][row] for parent in one.parents]
                differences.setdefault(
                    name, f"{rule_text(one.rule)} of {parents}: {a!r}, not {b!r}"
                )
    assert not differences, "\n".join(differences.values())


def assert_python_agrees(graphs, columns):
    rows = rows_of(columns)
    for graph in graphs:
        assert_same(map(module(to_python(graph))["predict"], rows), graph, columns)


@pytest.mark.long
def test_sql_on_random_networks(engine, graphs):
    assert_sql_agrees(engine, graphs[::4], awkward(), guard_overflow=False)
    assert_sql_agrees(engine, graphs, awkward(), awkward(extreme=True))


@pytest.mark.warehouse
def test_spark_on_random_networks(spark, graphs):
    assert_sql_agrees(spark, graphs[::8], awkward(), awkward(extreme=True))


@pytest.mark.parametrize("extreme", [False, True], ids=["plain", "overflowing"])
@pytest.mark.long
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


def every_operator(among=OPERATORS):
    """For each operator and type that it takes, a concept of columns and one with constants."""
    rules, fields, concepts = Rules(0), {field.name: field for field in FIELDS}, []

    def mixed(type_):
        return rules.choice([rules.ref(type_), Const(rules.choice(VALUES[type_]))])

    for operator in map(OPERATORS.get, among):
        types = VALUES if ALIKE in operator.takes else [None]
        for alike, argument in product(types, [rules.ref, mixed]):
            rule = rules.call(operator, alike, argument)
            if operator.name.startswith("round"):
                rule = Op(rule.operator, (rule.args[0], Const(rules.choice([-1.0, 0.0, 2.0]))))
            kind = KINDS[type_of(rule, fields)]
            field = Field(f"c{len(concepts)}", kind, spelling=(False, True) * (kind is Kind.FLAG))
            concepts.append(replace(concept(field.name, rule), field=field))
    return Graph(FIELDS, concepts, {"id": ""})


@also_in_spark
def test_every_operator_in_sql(engine):
    assert_sql_agrees(engine, [every_operator()], awkward(rows=200), awkward(extreme=True))


def test_every_operator_in_python():
    for columns in (awkward(rows=200), awkward(extreme=True)):
        assert_python_agrees([every_operator()], columns)


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
def test_untested_dialects_parse_and_say_that_they_were_not_run(dialect):
    graph = every_operator([name for name in OPERATORS if name != "proper"])
    sql = to_sql(graph, "data", dialect, keys=["id"])
    assert sql.splitlines()[1].startswith("-- NOT RUN on ")
    (query,) = sqlglot.parse(sql, dialect)
    assert query.named_selects == ["id", *graph.concepts]


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
def test_an_operator_that_a_dialect_cannot_express_is_refused(dialect):
    with pytest.raises(
        InputError, match="'s SQL cannot express proper. Export the model to Python"
    ):
        to_sql(every_operator(["proper"]), "data", dialect)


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
    *("highest(1: a, 2: b, 3: a - b)", "a ^ b", "exp(a)", "floor(log10(a))", "mean(a, b, a)"),
    *("round_up(a, 2)", "round_down(a, 2)", "length(text(a / b))", "number(text(a))"),
]


def every_operation(numbers):
    """A concept for each rule, and a row for each pair of numbers."""
    columns = list(map(column, "ab", *product([*numbers, None], repeat=2)))
    concepts = [concept(f"c{k}", rule) for k, rule in enumerate(RULES)]
    return [Graph([one.field for one in columns], concepts, {"id": ""})], columns


HALVES = (1000.0, 0.5, 2.5, -1.005, 2.675, 25.0, 1234567890.125, 2.0**63)


@also_in_spark
def test_sql_for_every_operation(engine):
    assert_sql_agrees(engine, *every_operation([*NUMBERS, *HALVES]), every_operation(EXTREMES)[1])


def test_python_for_every_operation():
    assert_python_agrees(*every_operation([*NUMBERS, *HALVES]))
    assert_python_agrees(*every_operation(EXTREMES))


@also_in_spark
def test_every_literal_is_read_exactly_by_a_long_lookup(engine):
    rng = np.random.default_rng(0)
    sizes = rng.normal(size=600) * 10.0 ** rng.integers(-9, 17, 600)
    numbers = [float(f"{size:.{rng.choice([3, 9, 17])}g}") for size in sizes]
    cases = ", ".join(f"{key!r} -> {numbers[k - 1]!r}" for k, key in enumerate(numbers))
    x = column("x", *numbers)
    graph = Graph([x.field], [concept("y", f"lookup(x: {cases}, else 0)")], {"id": ""})
    assert_sql_agrees(engine, [graph], [x])
    assert_python_agrees([graph], [x])


@also_in_spark
def test_a_long_sum_is_as_exact_as_a_short_one(engine):
    a, b = column("a", 0.1, -7, 1e200, 0, MAX, None), column("b", 0.3, 2, 1e-200, 0, -MAX, 1)
    graph = Graph([a.field, b.field], [concept("y", " + ".join(["a - 0.3*b"] * 170))], {"id": ""})
    assert_sql_agrees(engine, [graph], [a, b])


@pytest.mark.parametrize("dialect", ["spark", "bigquery", "snowflake"])
def test_the_longest_sum_is_written_for_every_dialect(dialect):
    graph = Graph(FIELDS, [concept("y", " + ".join(["x - `max`"] * 450))])
    assert to_sql(graph, "data", dialect).count(" - ") >= 300


@also_in_spark
def test_a_deep_network_does_not_blow_up_the_planner(engine):
    x = column("c0", 0.1, 7, None)
    rules = (f"min(c{k}, 3) * 0.5 + max(c{k}, 1) / (c{k} + 1)" for k in range(40))
    concepts = [concept(f"c{k}", rule) for k, rule in enumerate(rules, 1)]
    assert_sql_agrees(engine, [Graph([x.field], concepts, {"id": ""})], [x])
