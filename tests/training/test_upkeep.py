"""A model that is kept for years loses nothing, and gives nothing away."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import manylayer
from manylayer import InputError
from manylayer.cli import main
from manylayer.export.python import to_python


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, learning_once):
    monkeypatch.chdir(tmp_path)


def sales(rates, seed=0, rows=400):
    rng = np.random.default_rng(seed)
    buyer, units, cost = rng.choice(list(rates), rows), *rng.integers(1, [[20], [90]], (2, rows))
    due = units * cost * np.array([rates[one] for one in buyer])
    return pl.DataFrame({"buyer": buyer, "units": units, "cost": cost, "due": due})


def reloaded(network):
    network.save("model.json")
    return manylayer.load("model.json")


MANY = {f"firm {k}": 1 for k in range(20)}


@pytest.mark.parametrize(
    ("before", "now"),
    [
        ({"a": 2, "b": 3, "c": 1, "d": 1}, {"c": 1, "d": 1, "n": 5}),
        ({"a": 2, "b": 3, "c": 1}, {"n": 5}),
        ({"a": 2, "b": 3, "c": 1}, {"c": 1}),
        ({"a": 2, "b": 3} | MANY, {"a": 2, "n": 5}),
    ],
)
def test_revising_keeps_the_labels_that_the_new_table_lacks(before, now):
    old, new = sales(before), sales(now, 1)
    network = reloaded(reloaded(manylayer.learn(old, "due")).update(new, revise="due"))
    for table in (old, new):
        assert network.predict(table)["due"].to_list() == table["due"].to_list()


def test_revising_changes_what_is_contradicted():
    network = manylayer.learn(sales({"a": 2, "b": 3, "c": 1, "d": 1, "e": 1}), "due")
    network = network.update(sales({"a": 4, "c": 7}, 1), revise="due")
    with pytest.warns(manylayer.InputWarning, match="holds 'd'"):
        got = network.predict({"buyer": [*"abcd"], "units": [1] * 4, "cost": [1] * 4})
    assert got["due"].to_list() == [4, 3, 7, None]


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        (
            lambda x: np.select([x < 100, x < 300], ["S", "M"], "L"),
            lambda x: np.where(x < 150, "S", "M"),
            ["S", "M", "L"],
        ),
        (lambda x: np.minimum(2 * x, 700), lambda x: 3 * x, [360, 600, 700]),
    ],
)
def test_revising_keeps_a_band_or_a_cap_that_no_new_row_reaches(before, now, expected):
    wide, narrow = np.arange(500), np.arange(250)
    network = manylayer.learn({"x": wide, "y": before(wide)}, "y")
    network = reloaded(network.update({"x": narrow, "y": now(narrow)}, revise="y"))
    assert network.predict({"x": [120, 200, 450]})["y"].to_list() == expected


def test_a_rule_written_by_hand_outlives_a_revision():
    table, rule = sales({"a": 1}), "min(units * cost, 99999)"
    network = reloaded(manylayer.learn(table, settings={"due": {"rule": rule}}))
    assert network.update(table, revise="due").concepts["due"]["rule"] == rule
    with pytest.warns(manylayer.InputWarning, match="contradicts"):
        assert network.update(sales({"a": 2}), revise="*").concepts == network.concepts


def test_a_dropped_rule_leaves_an_input_that_is_not_learned_again(capsys):
    table = sales({"a": 1}).with_columns(half=pl.col("due") / 2)
    manylayer.learn(table, ["due", "half"]).save("model.json")
    assert main(["update", "model.json", "--drop", "d*"]) == 0
    assert "Dropped due, which is now an input: it was units * cost" in capsys.readouterr().out
    network = manylayer.load("model.json")
    assert (list(network.update(table).concepts), "due" in network.inputs) == (["half"], True)
    with pytest.raises(InputError, match="Give a table"):
        network.update(revise="half")


def test_a_column_that_is_said_to_be_an_input_gets_no_rule():
    table = pl.DataFrame({"a": (a := np.arange(60) * 7 % 50), "b": a + 3})
    assert list(manylayer.learn(table).concepts) == ["b"]
    settings = {"b": {"input": True}}
    assert list(manylayer.learn(table, settings=settings).concepts) == ["a"]
    assert list(manylayer.learn(table, "*", settings=settings).concepts) == ["a"]
    with pytest.raises(InputError, match="both a target and an input"):
        manylayer.learn(table, "b", settings=settings)


def edit_by_hand():
    Path("t.model.json").write_text(
        Path("t.model.json").read_text().replace("units * cost", "cost")
    )


def write_a_rule():
    Path("s.toml").write_text('[due]\nrule = "cost * units"')
    main(["learn", "t.csv", "--settings", "s.toml"])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (edit_by_hand, "may hold changes"),
        (lambda: main(["update", "t.model.json", "--drop", "due"]), "may hold changes"),
        (write_a_rule, "written by hand"),
        (lambda: sales({"a": 1}).rename({"due": "paid"}).write_csv("t.csv"), "other columns"),
        (lambda: Path("t.model.json").write_text("{}"), "no model"),
    ],
)
def test_learn_replaces_no_work_under_its_default_name(change, reason, capsys):
    sales({"a": 1}).write_csv("t.csv")
    assert [main(["learn", "t.csv"]) for _ in range(2)] == [0, 0]
    change()
    before = Path("t.model.json").read_bytes()
    assert main(["learn", "t.csv"]) == 2
    assert reason in capsys.readouterr().err
    assert Path("t.model.json").read_bytes() == before
    assert main(["learn", "t.csv", "-o", "t.model.json"]) == 0


@pytest.mark.long
def test_two_updates_at_once_both_land():
    table = sales({"a": 1}).with_columns(x=pl.col("units") + 7, y=pl.col("cost") * 3)
    manylayer.learn(table.drop("x", "y"), "due").save("model.json")
    runs = []
    for name, other in ("xy", "yx"):
        table.drop(other).write_csv(f"{name}.csv")
        words = f"-m manylayer update model.json {name}.csv -t {name} --jobs 1".split()
        runs.append(subprocess.Popen([sys.executable, *words], stdout=subprocess.DEVNULL))
    assert [run.wait() for run in runs] == [0, 0]
    assert manylayer.load("model.json").concepts.keys() == {"due", "x", "y"}


def test_a_model_remembers_its_sheet():
    table = sales({"a": 1})
    with xlsxwriter.Workbook("book.xlsx") as book:
        pl.DataFrame({"p": [1, 2], "q": [3, 4]}).write_excel(book, "other")
        table.write_excel(book, "sales")
    network = reloaded(manylayer.learn(manylayer.TableFile("book.xlsx", sheet="sales"), "due"))
    network = reloaded(network.update("book.xlsx", revise="due"))
    table.write_csv("t.csv")
    for source in ("book.xlsx", "t.csv"):
        assert network.check(source).is_empty()
        assert (len(network.predict(source)), len(network.explain(source, 1))) == (400, 3)
        assert "no cell breaks a rule" in network.report(source).html


def outputs(network):
    saved = reloaded(network)
    texts = [Path("model.json").read_text(), saved.report().html]
    return [*texts, to_python(network._graph), network.to_sql()] if network.concepts else texts


def test_a_model_and_its_exports_hold_no_label_that_is_not_printed():
    table = sales(MANY | {"firm x": 2}).with_columns(payer=pl.col("buyer"))
    network = manylayer.learn(table, ["due", "payer"])
    assert "firm x" in str(network)
    for text in outputs(network):
        assert not [label for label in MANY if label in text]
    assert reloaded(network).predict(table.drop("payer")).equals(table)


def test_the_classes_of_a_statistical_unit_are_printed():
    rng = np.random.default_rng(0)
    network = manylayer.learn({"x": rng.random(90), "y": rng.choice(["p1", "p2", "p3"], 90)}, "y")
    assert all(label in str(network) for label in ("p1", "p2", "p3"))


def test_a_long_lookup_is_stored_only_for_a_named_target():
    code = np.arange(600) % 50
    table = {"code": code, "name": [f"Person {k * 7 % 50}" for k in code]}
    found = manylayer.learn(table, settings={"code": {"input": True}})
    for text in (str(found), *outputs(found)):
        assert "Person" not in text
    assert "code determines name (exact, 600 rows)" in str(reloaded(found))
    assert "code determines name" in found.report().html
    assert "Person 49" in str(named := found.update(table, "name"))
    assert "determines" not in str(named)
    new = {"code": [70, 70, 70, 71], "name": ["Ann", "ANN", "Ann", "Bo"]}
    assert reloaded(found).check(new).select("row", "expected").rows() == [(2, "Ann")]
