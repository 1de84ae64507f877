"""Exported rules across rows give what `predict` and `check` give."""

import numpy as np
import polars as pl
import pytest
from engines import also_in_spark, module, predicted, rows_of
from graphs import column, concept
from ledgers import CASES, graph_of, spoilt

from manylayer.api.network import Network
from manylayer.errors import InputError
from manylayer.export.python import to_python
from manylayer.export.sql.query import to_sql
from manylayer.language.operators.across import ROW_FUNCTIONS
from manylayer.model.graph import Graph
from manylayer.model.profile import Profile

RULES = [
    "previous(x, 2, by=k, order=t)",
    "next(x > 2)",
    "row_number(by=k, order=-t)",
    *(f"running_{one}(x, by=k, order=t)" for one in ("sum", "count", "min", "max")),
    *(f"moving_{one}(x, 3, by=k)" for one in ("sum", "mean", "deviation")),
    *(f"group_{one}(x, by=k)" for one in ("sum", "count", "mean", "min", "max")),
    "group_count() + previous(running_sum(2*x))",
    "rank(x, t, by=k)",
    "usual(x, by=(k, t > 9))",
]


def every_function():
    rng = np.random.default_rng(0)
    numbers = np.where(
        rng.random((3, 90)) < 0.1, np.nan, rng.integers(0, [[6], [20], [4]], (3, 90))
    )
    labels = [None if np.isnan(k) else "ab'd"[int(k)] for k in numbers[2]]
    columns = [column("x", *numbers[0]), column("t", *numbers[1]), column("k", *labels)]
    concepts = [concept(f"y{k}", rule) for k, rule in enumerate(RULES)]
    graph = Graph([one.field for one in columns], concepts, {"id": ""})
    return graph, rows_of(columns), predicted(graph, columns)


def assert_same(rows, expected):
    rows = sorted(rows, key=lambda row: row["id"])
    for (name, cells), rule in zip(expected.items(), RULES, strict=True):
        assert any(cells)
        assert [row[name] for row in rows] == pytest.approx(cells, abs=1e-12), rule


def test_every_function_is_tried():
    assert {rule.partition("(")[0] for rule in RULES} | {"linked"} == set(ROW_FUNCTIONS)


@also_in_spark
def test_sql_computes_every_function(engine):
    graph, rows, expected = every_function()
    engine.load(rows[::-1])
    assert_same(engine.query(to_sql(graph, "data", engine.dialect, order=["id"])), expected)


def test_python_computes_every_function():
    graph, rows, expected = every_function()
    exported = module(to_python(graph))
    assert_same(exported["predict_rows"](rows), expected)
    with pytest.raises(TypeError, match="Give the whole table to predict_rows"):
        exported["predict"](rows[0])


def lines(faults, row="id"):
    found = ((f[row], f["column"], f["expected"] and float(f["expected"])) for f in faults)
    return sorted(found, key=lambda line: line[:2])


def all_faults(kind):
    """A ledger with the faults of several cases, a blank and a cell that cannot be read."""
    graph, table, _ = spoilt(f"{kind}, mistyped after a slip" if kind not in CASES else kind)
    last = [*graph.concepts][-1]
    table[last][[10, 13, 20]] += 4, 9, 2
    rows = pl.DataFrame(table).with_columns(pl.col("amount").cast(str)).to_dicts()
    rows[50][last], rows[55]["amount"] = None, "1O"
    graph = graph.changed(profile=Profile(complete=("account", "day", "amount", last)))
    wanted = lines(Network(graph).check(pl.DataFrame(rows)).to_dicts(), "row")
    assert len(wanted) >= 4
    return graph, rows, wanted


KINDS = ["recurrence", "running sum", "two columns", "a total that repeats"]


@pytest.mark.filterwarnings("ignore::manylayer.InputWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_exported_checks_blame_as_check_does(engines, kind):
    graph, rows, wanted = all_faults(kind)
    assert lines(module(to_python(graph, checks=True))["check_rows"](rows), "row") == wanted
    for engine in engines.values():
        engine.load(rows[::-1])
        query = to_sql(graph, "data", engine.dialect, checks=True, order=["id"])
        assert lines(engine.query(query)) == wanted, engine.dialect


@pytest.mark.warehouse
@pytest.mark.filterwarnings("ignore::manylayer.InputWarning")
def test_spark_blames_as_check_does(spark):
    graph, rows, wanted = all_faults("recurrence")
    spark.load(rows[::-1])
    assert lines(spark.query(to_sql(graph, "data", "spark", checks=True, order=["id"]))) == wanted


def test_a_dependency_is_checked_and_filled_in(engine):
    graph = graph_of({"name": "usual(name, by=day)", "y": "length(name)"})
    graph = graph.changed(profile=Profile(complete=("name",)))
    names = {1: ["Ann", "Anne", "Ann", None], 2: ["Bo", "Bob"], 3: [None]}
    pairs = enumerate(((day, name) for day, own in names.items() for name in own), 1)
    rows = [{"id": k, "day": day, "name": name, "y": 3.0} for k, (day, name) in pairs]
    engine.load(rows)
    faults = engine.query(to_sql(graph, "data", engine.dialect, checks=True, keys=["id"]))
    wanted = Network(graph).check(pl.DataFrame(rows)).select("row", "column").rows()
    assert sorted((f["id"], f["column"]) for f in faults) == wanted
    mends = {f["id"]: f["expected"] for f in faults if f["column"] == "name"}
    assert mends == {2: "Ann", 4: "Ann", 7: None}
    filled = engine.query(to_sql(graph, "data", engine.dialect, keys=["id"]))
    assert {row["id"]: row["y"] for row in filled} == {1: 3, 2: 4, 3: 3, 4: 3, 5: 2, 6: 3, 7: None}
    assert module(to_python(graph))["predict"](rows[1])["y"] == 4


def test_sql_refuses_what_rests_on_the_order_of_a_file():
    with pytest.raises(InputError, match="'y' reads rows in the order of the file.*--order"):
        to_sql(graph_of({"y": "running_sum(amount)"}), "data")
    graph = graph_of({"y": "running_sum(amount, by=account, order=day)"})
    with pytest.raises(InputError, match="'y' reads rows that tie"):
        to_sql(graph, "data")
    assert "OVER" in to_sql(graph.changed(profile=Profile(keys=(("day", "account"),))), "data")


@pytest.mark.parametrize("export", [to_python, lambda graph: to_sql(graph, "data", order=["id"])])
def test_a_recurrence_is_exported_only_as_a_check(export):
    with pytest.raises(InputError, match="can check but not compute"):
        export(graph_of(CASES["two columns"].rules))


@pytest.mark.parametrize("dialect", ["spark", "bigquery", "snowflake"])
def test_windows_are_translated(dialect):
    assert "OVER" in to_sql(every_function()[0], "data", dialect, order=["id"])
