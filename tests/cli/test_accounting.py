"""A check passes nothing that it did not check."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import manylayer
from manylayer import InputError
from manylayer.cli import main
from manylayer.model import passes
from manylayer.training.refinement import sample

pytestmark = pytest.mark.filterwarnings("ignore::manylayer.InputWarning")


def orders(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    units, cost, tip = (
        rng.integers(1, 20, rows),
        rng.integers(5, 900, rows),
        rng.integers(9, size=rows),
    )
    table = {"ref": [f"R-{seed}-{row}" for row in range(rows)], "units": units, "cost": cost}
    table |= {"tip": tip, "goods": units * cost, "due": units * cost + tip}
    return pl.DataFrame(table).cast(pl.String)


def spoilt(table, name, rows, cell):
    return table.with_columns(table[name].clone().scatter(rows, cell))


def cells(faults):
    return faults.select("row", "column").rows()


@pytest.fixture(scope="module")
def network():
    return manylayer.learn(spoilt(orders(), "tip", [7], None), ["goods", "due"])


@pytest.fixture
def run(network, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    network.save("model.json")

    def run(table, *options):
        table.write_csv("data.csv")
        return main(["check", "model.json", "data.csv", *options]), *capsys.readouterr()

    return run


@pytest.mark.parametrize("name", ["units", "goods", "due"])
@pytest.mark.parametrize("cell", ["#REF!", "1O", "inf", None, "pending"])
def test_a_cell_that_keeps_a_rule_from_being_checked_is_listed(network, run, name, cell):
    table = spoilt(orders(seed=1), name, [4], cell)
    assert cells(network.check(table)) == [(5, name)]
    assert run(table)[0] == 1


def test_a_blank_is_no_fault_where_there_were_blanks_but_a_garbled_cell_is(network, run):
    assert run(spoilt(orders(seed=1), "tip", [1, 2], None))[0] == 0
    assert cells(network.check(spoilt(orders(seed=1), "tip", [1], "#N/A!x"))) == [(2, "tip")]


def test_a_garbled_cell_is_no_blank_to_a_rule_that_has_a_value_for_blanks():
    table = {"a": ["1", None, "3"], "b": [1, 0, 3]}
    network = manylayer.learn(table, settings={"b": {"rule": "fill(a, 0)"}})
    assert cells(network.check({"a": ["1", "#REF!", "2x"], "b": [1, 0, 2]})) == [(2, "a"), (3, "a")]


def test_garbled_cells_do_not_make_a_column_one_that_has_blanks():
    network = manylayer.learn(spoilt(orders(), "due", [3], "#DIV/0!"), ["goods", "due"])
    assert cells(network.check(spoilt(orders(), "due", [8], None))) == [(9, "due")]


def test_every_rule_is_accounted_for_on_every_row(run):
    table = spoilt(spoilt(orders(seed=1), "tip", [0, 1], None), "units", [2, 3, 4], "x7")
    status, out, _ = run(spoilt(table, "due", [9], "1"), "--json")
    summary = json.loads(out)
    assert (status, summary["passed"], summary["rows"], summary["wrong"]) == (1, False, 200, 4)
    assert summary["rules"] == [
        {"name": "goods", "held": 197, "broke": 0, "no_value": 0, "unchecked": 3},
        {"name": "due", "held": 197, "broke": 1, "no_value": 2, "unchecked": 0},
    ]
    assert [(c["name"], c["garbled"], c["broken"]) for c in summary["columns"]] == [
        ("units", 3, 0),
        ("due", 0, 1),
    ]


def test_a_fault_on_hundreds_of_rows_is_one_line_and_hides_no_other(run):
    table = spoilt(spoilt(orders(seed=1), "due", range(1, 199), None), "due", [199], "1")
    status, out, _ = run(table)
    assert status == 1
    assert "  198 are blank, as none was when learned\n" in out
    assert [line.split()[0] for line in out.splitlines() if "  due  " in line] == [
        "2",
        "3",
        "4",
        "200",
    ]
    assert "195 more cells repeat these faults." in out
    assert "due      1      1         0          198\n" in out
    run(table, "-o", "all.csv")
    assert len(pl.read_csv("all.csv")) == 199


def test_a_lost_column_is_bad_input_unless_it_is_ignored(network, run):
    renamed = orders(seed=1).rename({"due": "amount_due"})
    status, _, err = run(renamed, "-o", "out.csv")
    assert (status, Path("out.csv").exists()) == (2, False)
    assert "The table has no column 'due'." in err
    assert "--ignore" in err
    assert run(renamed, "--ignore", "d*")[:2] == (
        0,
        "Not checked (ignored): due.\nChecked 1 rule on 200 rows: no wrong cells.\n",
    )
    wrong = spoilt(orders(seed=1), "due", [5], "1")
    assert cells(network.check(wrong.drop("goods"), ignore="goods")) == [(6, "due")]
    assert cells(network.check(wrong.drop("cost"), ignore="cost")) == [(6, "due")]
    assert cells(network.check(wrong, ignore="due")) == []


def test_a_check_of_nothing_is_bad_input(network):
    with pytest.raises(InputError, match="Every rule is ignored"):
        network.check(orders(), ignore="*")
    with pytest.raises(InputError, match="No rule has a value on any row"):
        network.check(spoilt(orders(), "tip", range(200), None), ignore="goods")
    with pytest.raises(InputError, match="The model has no rule to check"):
        manylayer.learn(table := orders().select("units", "cost")).check(table)


@pytest.mark.parametrize("share", [0.15, 0.9])
def test_a_rule_that_the_user_wrote_is_always_enforced(share, tmp_path):
    table = spoilt(orders(), "goods", range(int(200 * share)), "-1").drop("due")
    network = manylayer.learn(table, settings={"goods": {"rule": "units * cost"}})
    network.save(tmp_path / "model.json")
    assert len(manylayer.load(tmp_path / "model.json").check(table)) == int(200 * share)
    assert "goods = units * cost  given" in str(network)
    assert "goods" in network.to_sql(checks=True)


def test_a_key_that_was_unique_must_not_repeat(network, monkeypatch):
    monkeypatch.setattr(passes, "CELLS", 300)
    twice = pl.concat([table := orders(seed=1), table[10:13]])
    faults = network.check(twice, keys="ref")
    assert faults.select("row", "column", "rule", "suspect").rows() == [
        (201 + k, "ref", "unique(ref)", f"row {11 + k}") for k in range(3)
    ]
    assert network.check(twice, keys="tip").is_empty()
    assert network.check(twice, keys="ref", accept=faults)["accepted"].all()


@pytest.mark.parametrize("sampled", [100, 1000])
def test_a_key_may_be_several_columns_and_is_known_from_all_the_rows(sampled, monkeypatch):
    monkeypatch.setattr(sample, "ROWS", sampled)
    row = np.arange(400)
    table = pl.DataFrame({"order": row // 3, "line": row % 3, "code": row % 399})
    table = pl.DataFrame(
        {**table.to_dict(), **orders(400).select("units", "cost", "goods").to_dict()}
    )
    network = manylayer.learn(table, "goods")
    assert cells(network.check(pl.concat([table, table[:1]]), keys=["order", "line"])) == [
        (401, "order")
    ]
    assert network.check(table, keys="code").is_empty()


def fees(labels, special):
    zone = np.repeat([f"zone {k}" for k in range(labels)], 12)
    return {"zone": zone, "fee": np.repeat(np.where(np.arange(labels) < special, 9, 5), 12)}


@pytest.mark.parametrize(("labels", "special"), [(2, 1), (4, 1), (60, 25)])
def test_a_rule_has_no_value_for_a_label_that_it_never_saw(labels, special, tmp_path):
    manylayer.learn(fees(labels, special), "fee").save(tmp_path / "model.json")
    network = manylayer.load(tmp_path / "model.json")
    table = {"zone": ["zone 0", "moon", f"ZONE {labels - 1}", "moon"], "fee": [9, 12, 7, None]}
    assert cells(network.check(table)) == [(3, "fee")]
    assert network.predict(table)["fee"].to_list() == [9, None, 5, None]
    assert "new label of zone" in network.explain(table, 2)["note"][0]


def test_a_default_that_many_labels_share_serves_a_new_one():
    network = manylayer.learn(fees(20, 2), "fee")
    assert cells(network.check({"zone": ["moon", "mars"], "fee": [5, 12]})) == [(2, "fee")]


def test_the_reports_badges_describe_the_table_in_hand(network):
    def badges(table):
        html = network.report(table).html
        return [part.split("<")[0] for part in html.split('<li class="status">')[1:]]

    assert badges(None) == ["exact", "exact"]
    assert badges(spoilt(orders(), "due", [3], "1")) == ["holds", "broken"]
    assert badges(spoilt(orders(), "cost", [3], "#REF!")) == ["unchecked", "holds"]
    assert badges(orders().drop("due")) == ["holds", "unchecked"]
