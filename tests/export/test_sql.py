"""The query as its user meets it: tables of every type, awkward names, and what it reads like."""

import csv
from dataclasses import replace
from datetime import date, datetime

import jinja2
import pytest
import sqlglot
from engines import also_in_spark, by_column, module, predicted, rows_of
from graphs import column, concept

import manylayer
from manylayer.errors import InputError
from manylayer.export.python import to_python
from manylayer.export.sql.dialects import DIALECTS
from manylayer.export.sql.query import to_sql
from manylayer.language.nodes import Ref, op
from manylayer.model.graph import Graph
from manylayer.tables.column import Field, Kind

TEXTS = [
    "it's", 'a "b"', "a`b", "a\\", "x'); DROP TABLE data; --", "*/ x /*", "two\nlines", "a\rb",
    "\x1b[31mred", "{{ 6*7 }}", "{% x %}{#", "100%s", "?", "東京", '"""', "<script>", "=1+1",
    "${x}", "a__SQLGLOT__LB__b", "character_number",
]  # fmt: skip


def numbers(*names):
    return [Field(name, Kind.NUMBER) for name in names]


def answers(engine, graph, rows, **types):
    engine.load(rows, types=types)
    found = engine.query(to_sql(graph, "data", engine.dialect))
    return [[row[name] for name in graph.concepts] for row in found]


def test_the_demo_keeps_its_columns_and_replaces_its_concepts(engine, orders_model, orders_csv):
    network = manylayer.load(orders_model)
    with orders_csv.open() as file:
        rows = list(csv.DictReader(file))
    engine.load(rows)
    found = engine.query(network.to_sql(dialect=engine.dialect))
    assert sorted(found[0]) == sorted(rows[0])
    expected = network.predict(orders_csv)
    for name in rows[0]:
        wanted = expected[name].to_list() if name in network.concepts else [r[name] for r in rows]
        wanted = wanted if isinstance(wanted[0], str) else pytest.approx(wanted, rel=1e-14)
        assert [row[name] for row in found] == wanted


def test_a_query_reads_as_its_rules_do():
    rules = [concept("net", "a - b"), concept("tax", "round(0.08*net, 2)", exceptions=1)]
    rules.append(concept("big", "min(net, a) > 0 and (tax > 9 or net > 90)", (False, True)))
    sql = to_sql(Graph(numbers("a", "b"), rules), "orders")
    net = "CASE WHEN isfinite(a - b) THEN a - b END AS net"
    assert f"    -- net = a - b: exact, held on all 98 rows\n    {net}\n" in sql
    assert "-- tax = round(0.08*net, 2): near, held on 97 of 98 rows" in sql
    assert "ELSE least(net, a) > 0 AND (tax > 9 OR net > 90)" in sql
    layers = sql[sql.index("layer_1 AS") :]
    assert (layers.count("::"), layers.count("isfinite"), layers.count("THEN NULL")) == (0, 2, 1)
    plain = to_sql(Graph(numbers("a", "b"), rules), "orders", guard_overflow=False)
    assert "    a - b AS net\n" in plain
    steps = [step.alias for step in sqlglot.parse_one(plain, "duckdb").ctes]
    assert steps == ["cells", "inputs", "layer_1", "layer_2", "layer_3"]


def test_arithmetic_that_cannot_overflow_has_no_guard():
    rule = "2.5*(a > 0) + 30 * bands(b: 1 below 0, else 2) + 0.19*a / 4 + 5"
    sql = to_sql(Graph(numbers("a", "b"), [concept("y", rule)]), "orders")
    assert "isfinite" not in sql[sql.index("layer_1") :].split("FROM cells")[1]


@also_in_spark
def test_integers_neither_truncate_nor_overflow_and_pass_through_whole(engine):
    big = 2**63 - 1
    graph = Graph(numbers("a", "b"), map(concept, "qps", ["a / b", "a * b", "a + b"]))
    found = answers(engine, graph, [{"a": 7, "b": 2}, {"a": big, "b": big}, {"a": 1, "b": 0}])
    assert found == [[3.5, 14, 9], [1, 2.0**126, 2.0**64], [None, 0, 1]]
    assert engine.query(to_sql(graph, "data", engine.dialect))[1]["a"] == big


@also_in_spark
def test_decimals_are_computed_with_as_floats(engine):
    graph = Graph(numbers("a", "b"), [concept("over", "a + b > 0.3")])
    types = dict.fromkeys("ab", "decimal(9, 2)")
    assert answers(engine, graph, [{"a": 0.1, "b": 0.2}], **types) == [[1]]


@also_in_spark
def test_loaders_blanks_and_types_are_understood(engine):
    flag, code = Field("f", Kind.FLAG, spelling=("No", "Yes")), column("code", "1", "2").field
    rules = map(concept, "pqr", ["not f", 'code == "2"', "fill(x, 5)"])
    graph = Graph([flag, code, *numbers("x")], rules)
    blank = "" if engine.dialect == "sqlite" else float("nan")
    assert answers(engine, graph, [{"f": True, "code": 2, "x": blank}]) == [[0, 1, 5]]
    rows = [{"f": " NO ", "code": "", "x": 1}, {"f": "maybe", "code": " 2", "x": 2}]
    assert answers(engine, graph, rows) == [[1, None, 1], [None, 1, 2]]


@also_in_spark
def test_dates_go_in_and_come_out(engine):
    start, end, due = (Field(name, Kind.DATE) for name in ("start", "end", "due"))
    rules = [concept("took", "days(start, end)"), replace(concept("due", "start + 1.5"), field=due)]
    graph, rows = Graph([start, end], rules), [{"start": date(1969, 12, 30)}]
    rows[0]["end"] = datetime(2024, 2, 29, 8, 1, 2, 345_000)
    took = manylayer.Network(graph).predict({key: [cell] for key, cell in rows[0].items()})["took"]
    by_python = module(to_python(graph))["predict"](rows[0])
    ((days, moment),) = answers(engine, graph, rows)
    assert days == by_python["took"] == pytest.approx(took[0], rel=1e-14)
    assert datetime.fromisoformat(str(moment)) == by_python["due"] == datetime(1969, 12, 31, 12)


def test_a_flag_whose_rule_gives_another_number_is_blank(engine):
    graph = Graph(numbers("x"), [concept("f", "x - 1", (False, True)), concept("y", "f + 1")])
    rows = [{"x": 1}, {"x": 2}, {"x": 3}]
    assert answers(engine, graph, rows) == [[False, 1], [True, 2], [None, None]]
    assert [module(to_python(graph))["predict"](row)["y"] for row in rows] == [1, 2, None]


def hostile():
    """Each text as an input's name, a concept's name and a label."""
    columns = [column(text, text, "plain", None) for text in TEXTS]
    rules = (op("if", op("==", Ref(text), text), "plain", text) for text in TEXTS)
    concepts = [
        concept(f"{text}!", rule, (text, "plain")) for text, rule in zip(TEXTS, rules, strict=True)
    ]
    return Graph([one.field for one in columns], concepts, {"id": ""}), columns


@pytest.mark.parametrize("table", ["data", "{{ ref('data') }}"])
def test_text_stays_text_in_sql_and_in_a_dbt_model(engine, table):
    graph, columns = hostile()
    engine.load(rows_of(columns))
    sql = to_sql(graph, table, engine.dialect)
    sql = sql if table == "data" else jinja2.Template(sql).render(ref=str)
    assert by_column(engine.query(sql), graph.concepts) == predicted(graph, columns)


def test_text_stays_text_in_python():
    graph, columns = hostile()
    source = to_python(graph)
    assert all(line.isprintable() for line in source.split("\n"))
    found = map(module(source)["predict"], rows_of(columns))
    assert by_column(found, graph.concepts) == predicted(graph, columns)


@pytest.mark.parametrize("dialect", ["spark", "bigquery", "snowflake"])
def test_text_stays_text_in_translations(dialect):
    graph, rename = hostile()[0], {"${x}": "x", "${x}!": "y"}
    sql = to_sql(graph, "data", dialect, rename=rename)
    (query,) = sqlglot.parse(sql, dialect)
    names = [rename.get(name, name) for name in ("id", *graph.inputs, *graph.concepts)]
    assert query.named_selects == names


def test_spark_gets_nothing_to_substitute():
    graph, rename = hostile()[0], {"${x}": "x", "${x}!": "y"}
    assert "${" not in to_sql(graph, "data", "spark", rename=rename)
    with pytest.raises(
        InputError, match="Spark cannot read the name '\\${x}'. Change it with --re"
    ):
        to_sql(graph, "data", "spark")


def test_snowflake_gets_exact_names_and_bigquery_a_name_for_the_table():
    graph = Graph(numbers("sample", "orders"), [concept("start", "sample + orders")])
    query = sqlglot.parse_one(sql := to_sql(graph, "shop.row", "snowflake"), "snowflake")
    assert all(name.quoted for name in query.find_all(sqlglot.exp.Identifier))
    assert 'FROM "SHOP"."ROW" AS "source"' in sql
    sql = to_sql(graph, "orders", "bigquery")
    assert "source.orders AS orders_cell\n  FROM orders AS source" in sql


def test_keywords_can_name_columns(engine, engines):
    listed = engines["duckdb"].query("SELECT keyword_name AS word FROM duckdb_keywords()")
    words = {row["word"] for row in listed} | {"autoincrement", "indexed", "raise", "regexp"}
    if engine.dialect == "postgres":
        words |= {row["word"] for row in engine.query("SELECT word FROM pg_get_keywords()")}
    engine.load([dict.fromkeys(words, 7)])
    spelled = (DIALECTS[engine.dialect]().identifier(word).sql(engine.dialect) for word in words)
    names = ", ".join(f"{name} + 1 AS {name}" for name in spelled)
    assert engine.query(f"SELECT {names} FROM data") == [dict.fromkeys(words, 8)]


@also_in_spark
def test_names_that_an_engine_confuses_stay_apart(engine):
    long = "é" * 31
    names = ["X", "x_raw", "x_2", long + "a"]
    rules = [
        concept(name, f"round(x * x * x * x * x * x * x + {k}, 0)") for k, name in enumerate(names)
    ]
    graph = Graph(numbers("x"), [*rules, concept("all", f"X + x + x_raw + x_2 + {long}a")])
    assert answers(engine, graph, [{"x": 2}]) == [[128, 129, 130, 131, 520]]


def test_inputs_that_differ_only_in_case_need_postgres(engine):
    graph = Graph(numbers("a", "A"), [concept("d", "a - A")])
    if engine.dialect == "postgres":
        assert answers(engine, graph, [{"a": 5, "A": 3}]) == [[2]]
    else:
        with pytest.raises(InputError, match="cannot tell the columns 'a' and 'A' apart. Rename"):
            to_sql(graph, "data", engine.dialect)


@pytest.mark.parametrize("name", ["inputs", "layer_1", "order", "my table; --", "a.b"])
def test_a_table_may_have_any_name(engine, name):
    engine.load([{"x": 1}], name)
    graph = Graph(numbers("x"), [concept("y", "x + 1")])
    schema = "pg_temp" if engine.dialect == "postgres" else "temp"
    name = f'"{name}"' if "." in name else name
    for table in (name, f"{schema}.{name}"):
        assert engine.query(to_sql(graph, table, engine.dialect)) == [{"x": 1, "y": 2}]


def test_a_missing_column_is_an_error_and_keys_narrow_what_is_needed(engine):
    engine.load([{"x": 1}])
    graph = Graph(numbers("x", "Not Read"), [concept("y", "x + 1")])
    with pytest.raises(Exception, match="Not Read"):
        engine.query(to_sql(graph, "data", engine.dialect))
    assert engine.query(to_sql(graph, "data", engine.dialect, keys=["x"])) == [{"x": 1, "y": 2}]


def test_sqlite_makes_no_number_of_a_word_and_reads_day_counts(engines):
    inputs = [Field("x", Kind.NUMBER), Field("a", Kind.DATE), Field("b", Kind.DATE)]
    graph = Graph(inputs, [concept("y", "x * (a - b)")])
    cells = ["2.5", " 2 ", "9007199254740993", "-", "1,200", ""]
    engines["sqlite"].load([{"x": x, "a": "45322", "b": "2024-01-30"} for x in cells])
    rows = engines["sqlite"].query(to_sql(graph, "data", "sqlite"))
    assert [row["y"] for row in rows] == [2.5, 2, 2**53, None, None, None]
