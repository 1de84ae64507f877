"""Siblings pool their rows for one rule, and only when they do follow one."""

import numpy as np
import pytest

import manylayer
from manylayer.datasets import clumps
from manylayer.language.parser import parse_rule
from manylayer.language.printing import rule_text
from manylayer.model.siblings import Siblings


def rules(table, targets, **options):
    network = manylayer.learn(table, targets, **options)
    return {name: c["rule"] for name, c in network.concepts.items() if c["status"] == "exact"}


@pytest.mark.parametrize(
    ("rule", "source", "target", "carried"),
    [
        ("bit_0 and not bit_1", "edge_0", "edge_2", "bit_2 and not bit_0"),
        ("home_goals > away_goals", "home_won", "away_won", "away_goals > home_goals"),
        ("home_goals + bonus", "home_won", "away_won", "away_goals + bonus"),
    ],
)
def test_a_rule_is_carried_by_the_change_in_its_name(rule, source, target, carried):
    columns = ["bit_0", "bit_1", "bit_2", "home_goals", "away_goals", "bonus", source, target]
    assert rule_text(Siblings(columns).carried(parse_rule(rule), source, target)) == carried


def test_a_ring_of_edges_is_learned_from_rows_too_few_for_one():
    train, test = clumps(30, bits=16, seed=0), clumps(500, bits=16, seed=1)
    edges = [name for name in train.targets if name.startswith("edge")]

    def right(share):
        model = manylayer.FrontierLearner(share=share).fit(train.X, train.table[edges])
        answers = model.predict(test.X)
        return sum(answers[name].equals(test.table[name]) for name in edges)

    assert right(share=True) == 16
    assert right(share=False) < 12


def matches(rows=200):
    rng = np.random.default_rng(0)
    sides, counts = ("home", "away"), ("tries", "kicks")
    return {f"{side}_{count}": rng.integers(0, 9, rows) for side in sides for count in counts}


def test_a_side_with_few_labels_takes_the_other_sides_rule():
    table = matches()
    for side in ("home", "away"):
        table[f"{side}_points"] = 5.0 * table[f"{side}_tries"] + 3 * table[f"{side}_kicks"]
    table["away_points"][4:] = np.nan
    assert rules(table, "*_points")["away_points"] == "5*away_tries + 3*away_kicks"
    assert "away_points" not in rules(table, "*_points", share=False)


def test_siblings_that_follow_different_rules_keep_their_own():
    table = matches()
    table["home_points"] = 5 * table["home_tries"] + 3 * table["home_kicks"]
    table["away_points"] = 4 * table["away_tries"] + 2 * table["away_kicks"]
    assert rules(table, "*_points") == {
        "home_points": "5*home_tries + 3*home_kicks",
        "away_points": "4*away_tries + 2*away_kicks",
    }


def test_random_siblings_do_not_take_a_rule_from_one_that_has_it():
    rng = np.random.default_rng(0)
    table = {f"{name}_{k}": rng.random(60) < 0.5 for name in ("p", "q", "y") for k in range(8)}
    table["y_0"] = table["p_0"] & table["q_0"]
    assert rules(table, "y_*") == {"y_0": "p_0 and q_0"}
