"""What one table taught is a function on the next, and is shown, saved and explained as one."""

import json

import numpy as np
import pytest

import manylayer
from manylayer.cli import main
from manylayer.export.diagrams import to_dot
from manylayer.language.functions import abstracted, folded, inlined
from manylayer.language.parser import parse_function, parse_rule
from manylayer.language.printing import function_text, rule_text

TAX = "0.2*max(pay - 12000, 0) + 0.2*max(pay - 50000, 0)"


def tax(pay):
    return 0.2 * np.maximum(pay - 12000, 0) + 0.2 * np.maximum(pay - 50000, 0)


def payslips(rows, seed):
    rng = np.random.default_rng(seed)
    gross, pension = rng.integers(5000, 90000, rows), rng.integers(0, 4000, rows)
    return {"gross": gross, "pension": pension, "net": (gross - tax(gross - pension)).round(2)}


@pytest.fixture(scope="module")
def taxes():
    pay = np.random.default_rng(0).integers(1000, 90000, 50)
    return manylayer.learn({"pay": pay, "tax": tax(pay).round(2)}, settings={"tax": {"rule": TAX}})


@pytest.fixture(scope="module")
def network(taxes):
    return manylayer.learn(payslips(15, 1), "net", library=[taxes])


def test_a_library_function_is_bound_by_fit(network):
    assert network.concepts["net"]["rule"] == "gross - tax(gross - pension)"
    new = payslips(300, 2)
    truth = new.pop("net")
    np.testing.assert_allclose(network.predict(new)["net"], truth, atol=0.005)


def test_the_model_holds_the_function_once(network, tmp_path):
    network.save(path := tmp_path / "model.json")
    assert json.loads(path.read_text())["functions"] == [f"tax(pay) = {TAX}"]
    assert manylayer.load(path)._graph.concepts == network._graph.concepts


def test_a_function_is_shown_explained_and_drawn(network):
    assert f"tax(pay) = {TAX}" in str(network)
    assert f"Where tax(pay) = {TAX}" in network.report().html
    assert "f0 -> n2" in to_dot(network._graph)
    steps = network.explain({"gross": [23000], "pension": [1000]}, 1)
    assert ("tax(gross - pension)", "2000") in steps["step", "value"].rows()


def test_the_command_takes_a_library(taxes, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    taxes.save("taxes.json")
    table = payslips(15, 1)
    lines = [",".join(map(str, row)) for row in (table, *zip(*table.values(), strict=True))]
    (tmp_path / "pay.csv").write_text("\n".join(lines))
    assert main(["learn", "pay.csv", "-t", "net", "--library", "taxes.json", "--jobs", "1"]) == 0
    assert "gross - tax(gross - pension)" in capsys.readouterr().out


def test_a_library_of_no_use_changes_nothing(taxes, tmp_path):
    rng = np.random.default_rng(0)
    a, b = rng.integers(1000, 90000, (2, 60))
    table = {"a": a, "b": b, "total": a + 2 * b, "flag": a + rng.normal(0, 20000, 60) > b}
    for name, library in (("with", taxes), ("without", ())):
        manylayer.learn(table, ["total", "flag"], library=library).save(tmp_path / name)
    assert (tmp_path / "with").read_bytes() == (tmp_path / "without").read_bytes()


def test_update_offers_the_old_rules_as_functions(taxes):
    assert (
        taxes.update(payslips(15, 1), "net").concepts["net"]["rule"].startswith("gross - tax_of(")
    )


def test_a_library_holds_only_models():
    with pytest.raises(manylayer.InputError, match="networks or the paths of model files"):
        manylayer.learn(payslips(15, 1), "net", library=[3])


def test_a_long_shape_that_rules_repeat_becomes_a_function():
    rng = np.random.default_rng(0)
    table = {name: rng.integers(0, 100, 200) for name in "abc"}
    for name in "abc":
        table[f"fee_{name}"] = np.array([4.5, 7.25, 19.9])[np.searchsorted([19, 59], table[name])]
    network = manylayer.learn(table, "fee_*")
    assert [network.concepts[f"fee_{n}"]["rule"] for n in "abc"] == ["f1(a)", "f1(b)", "f1(c)"]


def test_rules_that_differ_in_columns_and_order_are_one_function():
    one, other, third = map(parse_rule, ["3*b + 5*a", "5*q + 3*p", "5*q + 4*p"])
    assert abstracted(one).function == abstracted(other).function != abstracted(third).function
    assert [*map(rule_text, abstracted(one).args)] == ["a", "b"]


def test_calls_survive_the_trip_through_text():
    function = parse_function(text := "fee(`a) = b`, n) = max(`a) = b`, 2) * n")
    rule = parse_rule("1 + fee(fee(x, y), x - 1)", {"fee": function})
    assert function_text(function) == text
    assert rule_text(inlined(rule)) == "max(max(x, 2) * y, 2) * (x - 1) + 1"
    assert folded(inlined(rule), [function]) == rule


@pytest.mark.parametrize(
    ("definition", "rule", "problem"),
    [
        ("f(x) = x + y", "a", "each of its parameters"),
        ("f(x, x) = x", "a", "each of its parameters"),
        ("sqrt(x) = x", "a", "cannot be named"),
        ("f = 3", "a", "is written like"),
        ("f(x) = f(x)", "a", "no such function"),
        ("f(x) = x", "f(a, b)", "takes 1 argument"),
        ("f(x) = x * x * x * x", "f(" * 15 + "a" + ")" * 15, "too many calls"),
    ],
)
def test_a_bad_function_is_refused(definition, rule, problem):
    with pytest.raises(manylayer.InputError, match=problem):
        parse_rule(rule, {"f": parse_function(definition)})
