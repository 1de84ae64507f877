"""What only Spark has. The other files' tests run in it too, where they are marked to."""

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from engines import by_column, predicted, rows_of
from graphs import column, concept
from pages import blocks

import manylayer
from manylayer.export.sql.query import to_sql
from manylayer.export.sql.spark import Spark
from manylayer.language.nodes import Ref, op
from manylayer.model.graph import Graph
from manylayer.tables.column import Field, Kind

pytestmark = pytest.mark.warehouse

START = datetime(2024, 11, 3, 4, 30, tzinfo=UTC)
"""Soon after this the session's clocks go back, and show one hour twice."""


def test_its_own_types_are_read_whatever_the_sessions_zone(spark):
    cells = {
        "instant": (Kind.DATE, "TIMESTAMP '1970-01-01 18:00:00Z'", 0.75),
        "clock": (Kind.DATE, "TIMESTAMP_NTZ '2024-03-10 02:15:00'", 19_792.09375),
        "day": (Kind.DATE, "DATE '0001-01-01'", -719_162),
        "took": (Kind.DURATION, "-INTERVAL '1 12:00:00' DAY TO SECOND", -1.5),
        "stayed": (Kind.DURATION, "DATE '2024-03-11' - DATE '2024-03-08'", 3),
        "single": (Kind.NUMBER, "0.1F", 0.1),
        "money": (Kind.NUMBER, "12345678901.23BD", 12_345_678_901.23),
        "tiny": (Kind.NUMBER, "127Y", 127),
        "nan": (Kind.NUMBER, "double('NaN')", None),
        "endless": (Kind.NUMBER, "double('-Infinity')", None),
        "misfit": (Kind.DATE, "true", None),
        "void": (Kind.DATE, "NULL", None),
    }
    row = ", ".join(f"{cell} AS {name}" for name, (_, cell, _) in cells.items())
    spark.session.sql(f"SELECT {row}").createOrReplaceTempView("typed")
    fields = [Field(name, kind) for name, (kind, _, _) in cells.items()]
    concepts = [concept(f"{name}_next", f"{name} + 1") for name in cells]
    graph = Graph(fields, concepts)
    [found] = spark.query(to_sql(graph, "typed", "spark", keys=["tiny"]))
    wanted = {f"{name}_next": value and value + 1 for name, (_, _, value) in cells.items()}
    assert found == {"tiny": 127} | wanted


def test_instants_agree_with_check_across_a_change_of_the_sessions_clocks(spark):
    times = [START + timedelta(minutes=45 * k) for k in range(6)]
    rows = [
        {"id": k, "start": START, "end": end, "days": k / 32, "hour": end.hour + (k == 2)}
        for k, end in enumerate(times)
    ]
    rules = concept("days", "end - start"), concept("hour", "hour(end)")
    inputs = [Field(name, Kind.DATE) for name in ("start", "end")]
    model = manylayer.Network(Graph(inputs, rules, {"id": ""}))
    spark.load(rows)
    faults = spark.query(model.to_sql(dialect="spark", checks=True))
    assert [(fault["id"] + 1, fault["column"]) for fault in faults] == [(3, "hour")]
    assert model.check(pl.DataFrame(rows)).select("row", "column").rows() == [(3, "hour")]


def test_text_stays_text(spark):
    names = ["it's", 'a "b"', "a`b", "a\\", "*/ x /*", "two\nlines", "?", ":x", "{x}", "a.b", "É"]
    labels = [*names, "${spark.master}", "$${x}", "\\u0041", "\\%", "\x1b", "\u2028x", "👩"]
    cases = [op("==", Ref("label"), label) for label in labels]
    echo = op("if", *(part for pair in zip(cases, labels, strict=True) for part in pair), None)
    columns = [column("label", *labels), *(column(name, *range(len(labels))) for name in names)]
    concepts = [concept(f"{name}!", op("abs", Ref(name))) for name in names]
    concepts += [concept("echo", echo, tuple(labels)), concept("é", "`É` + 1")]
    graph = Graph([one.field for one in columns], concepts, {"id": ""})
    spark.load(rows_of(columns), "my `table`")
    found = spark.query(to_sql(graph, '"my `table`"', "spark"))
    assert by_column(found, graph.concepts) == predicted(graph, columns)


def test_keywords_can_name_columns(spark):
    words = [row["keyword"].lower() for row in spark.query("SELECT * FROM sql_keywords()")]
    spark.load([dict.fromkeys(words, 7)])
    spelled = (Spark().identifier(word).sql("spark") for word in words)
    assert spark.query(f"SELECT {', '.join(spelled)} FROM data") == [dict.fromkeys(words, 7)]


def test_a_chain_of_roundings_is_checked_in_one_pass_over_the_table(spark):
    rules = [concept(f"c{k + 1}", f"round(1.07*c{k}, 2)") for k in range(7)]
    model = manylayer.Network(Graph([Field("c0", Kind.NUMBER)], rules, {"id": ""}))
    table = model.predict({"id": [1, 2, 3], "c0": [1.005, 250.0, -7.5]})
    table[1, "c4"] = 0.0
    spark.load(table.to_dicts())
    faults = spark.session.sql(model.to_sql(dialect="spark", checks=True))
    assert [(fault["id"], fault["column"]) for fault in faults.collect()] == [(2, "c4")]
    assert faults._jdf.queryExecution().optimizedPlan().toString().count("] parquet") == 1


def test_the_manual_learns_on_a_sample_and_checks_the_whole(spark):
    spark.session.range(100_000).selectExpr(
        "id AS order_id", "1 + id % 7 AS quantity", "(100 + id * 7919 % 9973) / 100 AS unit_price"
    ).selectExpr(
        "*", "round(quantity * unit_price, 2) + if(order_id % 40000 = 7, 5, 0) AS subtotal"
    ).createOrReplaceTempView("orders")
    [example] = [block.text for block in blocks("docs/export.md") if "spark.sql(" in block.text]
    exec(example, names := {"spark": spark.session, "manylayer": manylayer})
    assert names["sample"].num_rows < 6000
    assert sorted(row["order_id"] for row in names["wrong"].collect()) == [7, 40_007, 80_007]
