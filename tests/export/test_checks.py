"""Exported checks blame the cells that `check` blames."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from engines import also_in_spark, module, rows_of
from graphs import column, concept, faults_in

from manylayer.export.audit import checking
from manylayer.export.python import to_python
from manylayer.export.sql.query import to_sql
from manylayer.language.evaluation import Scope
from manylayer.model.checking.blame import blame
from manylayer.model.graph import Graph
from manylayer.model.model_file import load
from manylayer.model.prediction import predict
from manylayer.model.values import cell_text, rounded
from manylayer.tables.column import Column, Kind
from manylayer.tables.table import read_table


def cents(name, rule, **rest):
    one = concept(name, rule, **rest)
    return replace(one, field=replace(one.field, decimals=2))


def with_wrong_cells(graph, inputs, rng, errors):
    """A wrong cell in most rows, which half of the time the later cells were computed from."""
    rows = len(inputs[0].values)
    victims, spreads = rng.integers(0, len(graph.concepts) + 1, rows), rng.random(rows) < 0.5
    seen = {one.name: one for one in inputs}
    written = dict(seen)
    for k, (name, one) in enumerate(graph.concepts.items()):
        right = rounded(predict(graph, rows, seen, given=True).columns[name].values, 2)
        wrong = right + errors if one.field.kind is Kind.NUMBER else 1 - right
        written[name] = Column(one.field, np.where(victims == k, wrong, right))
        seen[name] = Column(one.field, np.where((victims == k) & spreads, wrong, right))
    return written


def spoilt():
    rng, rows = np.random.default_rng(0), 400
    price, actual = rng.uniform(10, 300, rows), rng.integers(1, 5, rows)
    inputs = [column("price", *price.round(3)), column("actual", *actual)]
    inputs[0].values[::23] = np.nan
    flag = concept("large", "gross >= 400", (False, True))
    concepts = [
        cents("net", "price * actual", tolerance=0.005),
        cents("tax", "0.19*net", tolerance=0.005),
        cents("gross", "net + tax"),
        replace(flag, field=replace(flag.field, spelling=(0, 1))),
        concept("band", 'bands(net: "low" below 200, else "it\'s high")', ("low", "it's high")),
        concept("column", 'large and band != "low"', (False, True)),
    ]
    graph = Graph([one.field for one in inputs], concepts, {"id": ""})
    written = with_wrong_cells(graph, inputs, rng, 250)
    written["tax"].values[::17] = np.nan
    return graph, written


def blamed(graph, columns):
    """What `check` finds: the row, the column, and both values as the column writes them."""
    faults, fields = (
        faults_in(graph, len(next(iter(columns.values())).values), columns),
        graph.fields,
    )
    return {
        (row, name, *(plain(cell_text(fields[name], value)) for value in (actual, expected)))
        for row, name, actual, expected, *_ in faults
    }


def plain(cell):
    """Each engine has its own way to write a number, and `check` stops at 15 digits."""
    try:
        return float(f"{float(str(cell)):.15g}")
    except ValueError:
        return str(cell)


def found(rows):
    return {(r["id"], r["column"], plain(r["actual"]), plain(r["expected"])) for r in rows}


@also_in_spark
def test_sql_blames_as_check_does(engine):
    graph, columns = spoilt()
    engine.load(rows_of(list(columns.values())))
    rows = engine.query(to_sql(graph, "data", engine.dialect, checks=True))
    assert list(rows[0]) == ["id", "price", "actual_2", "column", "actual", "expected"]
    assert found(rows) == blamed(graph, columns)
    assert len(rows) > 250
    assert {row["column"] for row in rows} == set(graph.concepts)


def test_python_blames_as_check_does():
    graph, columns = spoilt()
    wrong_cells = module(to_python(graph, checks=True))["check"]
    rows = rows_of(list(columns.values()))
    faults = (row | fault for row in rows for fault in wrong_cells(row))
    assert found(faults) == blamed(graph, columns)


@pytest.mark.parametrize("seed", range(12))
def test_the_two_accounts_of_blame_agree_on_random_networks(seed):
    """`blame` says it in arrays and `export.audit` in rules, so this holds them together.

    Each row has one wrong cell, by a little or a lot, and later cells follow all or none of it.
    """
    rng, rows = np.random.default_rng(seed), 150
    forms = ["0.37*{}", "{} + {}", "{} - 1.5*{}", "0.01*{} * {}", "max({}, {})", "{} >= {}"]
    inputs = [column(name, *rng.uniform(1, 90, rows).round(2)) for name in "ab"]
    names, concepts = ["a", "b"], []
    for name in "pqrstu":
        rule = rng.choice(forms).format(*rng.choice(names, 2, replace=False))
        if ">=" in rule:
            concepts.append(concept(name, rule, (False, True)))
        else:
            concepts.append(cents(name, rule, tolerance=0.005))
            names.append(name)
    graph = Graph([one.field for one in inputs], concepts)
    errors = rng.choice([0.01, 0.02, 40], rows)
    written = with_wrong_cells(graph, inputs, rng, errors)
    scope = Scope(rows, written.values())
    mends = blame(graph.concepts.values(), scope, computed=(), lost={})
    wanted = {
        (row + 1, name, round(mend[row], 6))
        for name, mend in mends.items()
        for row in np.flatnonzero(~np.isnan(mend))
    }
    wrong_cells = module(to_python(graph, checks=True))["check"]
    faults = [row | fault for row in rows_of([*written.values()]) for fault in wrong_cells(row)]
    assert {(f["id"], f["column"], round(f["expected"], 6)) for f in faults} == wanted
    assert len(wanted) > rows / 2


def test_python_warns_of_an_input_that_it_cannot_read(orders_model, orders_csv):
    predict = module(to_python(load(orders_model)))["predict"]
    with orders_csv.open() as file:
        row = next(csv.DictReader(file))
    assert predict(row | {"discount": "NA"})["net"] is None
    with pytest.warns(UserWarning, match="Cannot read '9,99 €' in column 'discount'"):
        assert predict(row | {"discount": "9,99 €"})["net"] is None


@also_in_spark
def test_the_demos_wrong_cells_are_found(engine, orders_model, orders_csv):
    graph, table = load(orders_model), read_table(orders_csv)
    columns = {name: table.read_as(field) for name, field in checking(graph).reads.items()}
    with orders_csv.open() as file:
        rows = list(csv.DictReader(file))
    engine.load([row | {"order_id": number} for number, row in enumerate(rows, 1)])
    faults = engine.query(to_sql(graph, "data", engine.dialect, checks=True, keys=["order_id"]))
    assert found(fault | {"id": fault["order_id"]} for fault in faults) == blamed(graph, columns)
    assert faults


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
def test_checks_are_translated(orders_model, dialect):
    assert (
        f"-- NOT RUN on {dialect}".lower()
        in to_sql(load(orders_model), "t", dialect, checks=True).lower()
    )
