"""Rules that read other rows: which cell is blamed, and how a row is explained and scored."""

import numpy as np
import polars as pl
import pytest
from ledgers import CASES, graph_of, ledger, spoilt

from manylayer.api.network import Network
from manylayer.cli import main
from manylayer.model import model_file, passes
from manylayer.model.binding import bind


def network_of(**rules):
    return Network(graph_of(rules))


@pytest.mark.parametrize("cells", [passes.CELLS, 150])
@pytest.mark.parametrize("case", CASES)
def test_one_fault_is_reported_once(case, cells, monkeypatch):
    monkeypatch.setattr(passes, "CELLS", cells)
    graph, table, expected = spoilt(case)
    assert Network(graph).check(table).select("row", "column").rows() == expected


def test_a_mistyped_cell_is_given_its_right_value():
    for rule in (CASES["recurrence, mistyped"].rules, CASES["running sum, mistyped"].rules):
        table = ledger(graph := graph_of(rule))
        table["balance"][30:] += 7
        right = table["balance"][[45, 48]].round(2).tolist()
        table["balance"][[45, 48]] = 1
        assert Network(graph).check(table)["expected"].to_list()[-2:] == right


def test_a_mistyped_start_is_the_suspect_of_the_row_after_it():
    table = ledger(graph := graph_of(CASES["recurrence, mistyped"].rules))
    table["balance"][1] = 5
    faults = Network(graph).check(table).select("row", "suspect").rows()
    assert faults == [(5, "balance = 100 in row 2")]


@pytest.mark.parametrize(
    "rule",
    [
        "moving_sum(amount, 4, by=account, order=day)",
        "amount - previous(amount, by=account)",
        "next(amount) - amount",
        "round(10000 * amount / group_sum(amount, by=account), 2)",
        "round(running_sum(amount) / row_number(), 2)",
        "rank(amount, by=account)",
    ],
)
def test_one_wrong_input_is_the_suspect_of_every_cell_that_it_breaks(rule):
    table = ledger(graph := graph_of({"y": rule}))
    table["amount"][20] += 500
    faults = Network(graph).check(table)
    (suspect,) = set(faults["suspect"])
    assert len(faults) > 1
    assert suspect.startswith("amount = ")
    assert suspect.endswith(" in row 21")
    table["amount"][20] = float(suspect.split()[2])
    assert Network(graph).check(table, tolerance=0.01).is_empty()


def test_the_terminal_gives_one_line_to_the_cells_of_one_suspect(tmp_path, capsys):
    table = ledger(graph := graph_of({"y": "moving_sum(amount, 4)"}))
    table["amount"][20] += 500
    model_file.save(graph, model := tmp_path / "model.json")
    pl.DataFrame(table).write_csv(data := tmp_path / "data.csv")
    assert main(["check", str(model), str(data)]) == 1
    said = capsys.readouterr().out
    assert said.count("in row 21") == 1
    assert "3 more cells repeat" in said


def test_the_odd_cell_of_a_group_is_wrong_and_a_tie_is_no_verdict():
    network = network_of(name="usual(name, by=account)")
    names = {"x": ["Ann", "Anm", "Ann", "Ann"], "y": ["Bo", "Bob"], "z": ["Cy"]}
    table = {"account": [k for k, own in names.items() for _ in own]}
    faults = network.check(table | {"name": [name for own in names.values() for name in own]})
    assert faults.select("row", "actual", "expected").rows() == [(2, "Anm", "Ann")]
    assert "account determines name" in str(network)


def test_an_explanation_shows_the_other_rows_as_they_are_recorded():
    graph = graph_of(CASES["recurrence, mistyped"].rules | {"total": "group_sum(amount)"})
    table = ledger(graph)
    steps = Network(graph).explain(table, 31, changes={"amount": table["amount"][30] + 1})
    values = dict(steps.select("step", "value").rows())
    assert float(values["balance in row 28"]) == table["balance"][27]
    assert float(values["balance"]) == pytest.approx(table["balance"][30] + 1)
    assert float(values["total"]) == pytest.approx(table["total"][0] + 1)
    assert "reads 60 rows" in steps["note"].to_list()


def test_scores_do_not_depend_on_parts(monkeypatch):
    graph = graph_of(CASES["two columns"].rules | {"total": "running_sum(amount)"})
    whole = Network(graph).evaluate(table := ledger(graph))
    monkeypatch.setattr(passes, "CELLS", 50)
    assert Network(graph).evaluate(table).equals(whole)
    assert whole["exceptions"].to_list() == [0, 0, 0]
    np.testing.assert_allclose(whole["given_parents"], 1)
    assert dict(whole.select("name", "blanks").rows()) == {"opening": 60, "balance": 60, "total": 0}


def test_the_report_draws_a_recurrence():
    graph, table, _ = spoilt("two columns")
    assert "opening" in Network(graph).report(table).html


def test_a_copy_of_a_recurrence_reads_its_own_earlier_rows():
    graph = bind(graph_of(CASES["two columns"].rules), "balance", "other", {"amount": "fee"})
    assert graph.recurrences["other"] == {"other", "opening_fee"}
    assert graph.recurrences["balance"] == {"balance", "opening"}
