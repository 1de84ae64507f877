"""A status says what the data supports and no more."""

import numpy as np
import pytest
from planting import inputs, learned, spoilt
from scipy.special import expit

import manylayer
from benchmarks.false_rules import KINDS, claims

pytestmark = pytest.mark.long


@pytest.mark.parametrize("seed", range(8))
def test_independent_columns_yield_no_rule(seed):
    rng = np.random.default_rng(100 + seed)
    rows = (30, 60, 200, 600)[seed % 4]
    concepts = learned(
        inputs(rows, seed),
        coin=rng.random(rows) < 0.5,
        rare=np.arange(rows) < 2,
        label=rng.choice(["x", "y", "z"], rows),
        score=rng.integers(1, 6, rows),
        amount=rng.uniform(0, 100, rows).round(2),
    )
    assert {concept["status"] for concept in concepts.values()} <= {"unlearned", "statistical"}


def test_a_rare_random_flag_is_unlearned_and_predicts_no():
    concept = learned(inputs(2000), y=np.random.default_rng(1).random(2000) < 0.004)["y"]
    assert (concept["status"], concept["rule"]) == ("unlearned", "false")


def test_errors_along_a_boundary_make_no_rule():
    table = inputs(2000)
    noisy = np.random.default_rng(1).random(2000) < expit((table["price"] - 100) / 4)
    concept = learned(table, y=noisy)["y"]
    assert concept["status"] == "statistical"
    assert concept["score"] > 0.95


def test_rounding_at_a_cut_leaves_the_rule_standing():
    true = np.random.default_rng(0).uniform(27, 33, 2000)
    concept = learned({"bmi": true.round(1)}, obese=true >= 30.02)["obese"]
    assert (concept["status"], concept["parents"]) == ("near", ["bmi"])


@pytest.mark.parametrize("kind", ["number", "flag", "label"])
def test_a_statistical_score_is_what_fresh_rows_get(kind):
    def sample(rows, seed):
        rng = np.random.default_rng(seed)
        table = {f"x{i}": rng.normal(size=rows).round(3) for i in range(60)}
        signal = table["x3"] - table["x7"] + rng.normal(size=rows)
        labels = np.select([signal > 1, signal < -1], ["up", "down"], "flat")
        return table | {"y": {"number": signal, "flag": signal > 0, "label": labels}[kind]}

    network = manylayer.learn(sample(400, 0), targets="y")
    concept, fresh = network.concepts["y"], network.evaluate(sample(4000, 1))
    assert concept["status"] == "statistical"
    assert {"x3", "x7"} <= set(concept["parents"])
    assert concept["score"] == pytest.approx(fresh["from_inputs"][0], abs=0.06)


def test_a_rule_pieced_together_along_a_noisy_boundary_gives_way():
    rng = np.random.default_rng(0)
    table = dict(zip("abc", rng.integers(10, size=(150, 3)).T[:, 50:], strict=True))
    concept = learned(table, y=table["a"] + rng.normal(size=150)[50:] > 4.5)["y"]
    assert (concept["status"], concept["parents"]) == ("statistical", ["a"])


def test_a_short_rule_with_wrong_cells_stands_on_a_parent_that_cannot_be_predicted():
    table, rng = inputs(), np.random.default_rng(1)
    parent = rng.random(400) < expit((table["a"] - 50) / 20)
    concept = learned(table, parent=parent, y=spoilt(parent & table["p"], 6))["y"]
    assert (concept["status"], set(concept["parents"])) == ("near", {"p", "parent"})


def test_a_sum_that_cancels_is_no_divisor():
    rng = np.random.default_rng(0)
    low, high = rng.normal(5, 8, (2, 400)).round(1)
    table = {"low": low, "high": high, "middle": ((low + high) / 2).round(1), "sum": low + high}
    assert learned(table, y=rng.uniform(1, 30, 400).round(1))["y"]["status"] == "unlearned"


def test_exceptions_that_recur_with_their_parents_make_no_rule():
    rng = np.random.default_rng(0)
    start, wait = rng.integers(360, 1200, 4000), rng.integers(1, 14, 4000)
    start_time, end_time = (minutes // 60 * 100 + minutes % 60 for minutes in (start, start + wait))
    table = {"start": start_time, "wait": wait, "end": end_time, "other": rng.random(4000)}
    assert all(one["status"] == "exact" for one in manylayer.learn(table).concepts.values())


def test_a_rare_flag_is_shown_with_its_f1():
    table = inputs(2000)
    rare = np.random.default_rng(1).random(2000) < expit((table["price"] - 220) / 20)
    network = manylayer.learn(table | {"y": rare}, targets="y")
    assert 0.1 < network.concepts["y"]["f1"] < 0.7
    assert f"F1 {network.concepts['y']['f1']:.2f}" in str(network)


@pytest.mark.parametrize("rows", [15, 60, 400, pytest.param(5000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", KINDS)
def test_nothing_is_claimed_where_there_is_no_rule(kind, rows):
    assert claims(kind, rows, seed=100) == {}


@pytest.mark.parametrize("share", [0.005, 0.02, 0.05])
@pytest.mark.parametrize(
    "rows", [500, *(pytest.param(n, marks=pytest.mark.slow) for n in (20_000, 500_000))]
)
def test_spoilt_cells_leave_a_chain_as_it_was(rows, share):
    table = {name: inputs(rows)[name] for name in ("c", "price", "weight")}
    net = (table["c"] * table["price"]).round(2)
    tax = np.floor(19 * net + 0.500001) / 100
    chain = {"net": net, "tax": tax, "total": (net + tax + table["weight"]).round(2)}
    for seed, (name, values) in enumerate(chain.items()):
        rng = np.random.default_rng(seed)
        table[name] = np.where(rng.random(rows) < share, rng.permutation(values), values)
    assert {name: one["rule"] for name, one in manylayer.learn(table).concepts.items()} == {
        "net": "c * price",
        "tax": "round(0.19*net, 2)",
        "total": "weight + net + tax",
    }


def test_bands_raise_no_alarm_where_they_saw_nothing():
    score = np.append(np.arange(0, 43.0), np.arange(58, 90.0))
    grade = np.select([score < 20, score < 53], ["C", "B"], "A")
    network = manylayer.learn({"score": score, "grade": grade}, "grade")
    later = {"score": [51.0, 97.0, 10.0], "grade": ["B", "A*", "A"]}
    assert network.check(later)["row"].to_list() == [3]
    assert "not checked, for want of rows, where 42 < score < 58" in str(network)


def test_a_tolerance_follows_the_row():
    part, whole = np.random.default_rng(0).uniform([[1], [2]], [[50], [400]], (2, 600))
    table = {"part": part.round(1), "whole": whole.round(1), "share": (100 * part / whole).round(2)}
    network = manylayer.learn(table, "share")
    assert network.concepts["share"]["rule"] == "100*part / whole"
    rows = {"part": [10.0, 10.0], "whole": [2.5, 250.0], "share": [403.0, 4.2]}
    assert network.check(rows)["row"].to_list() == [2]


def test_a_relation_that_could_run_either_way_says_so_and_names_both_cells():
    left = inputs()["price"]
    network = manylayer.learn({"high": left + 7, "low": left})
    [(name, concept)] = network.concepts.items()
    assert concept["reversible"] == concept["parents"]
    [fault] = network.check({"high": [20.5], "low": [10.5]}).rows(named=True)
    assert fault["column"] == name
    assert concept["parents"][0] in fault["suspect"]
