"""A status says what the data supports and no more."""

import numpy as np
import pytest
from planting import inputs, learned, spoilt
from scipy.special import expit

import manylayer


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


def test_a_rare_flag_is_shown_with_its_f1():
    table = inputs(2000)
    rare = np.random.default_rng(1).random(2000) < expit((table["price"] - 220) / 20)
    network = manylayer.learn(table | {"y": rare}, targets="y")
    assert 0.1 < network.concepts["y"]["f1"] < 0.7
    assert f"F1 {network.concepts['y']['f1']:.2f}" in str(network)
