"""Concepts whose rules have one shape pool their rows, whatever they are called."""

import numpy as np

import manylayer
from manylayer.datasets import clumps


def rules(table, targets, **options):
    network = manylayer.learn(table, targets, **options)
    return {name: c["rule"] for name, c in network.concepts.items() if c["status"] == "exact"}


def test_a_ring_without_names_is_learned_from_rows_too_few_for_one_edge():
    train, test = clumps(50, bits=12, seed=0), clumps(500, bits=12, seed=1)
    rng, letters = np.random.default_rng(0), list("bcdfghjklmnpqrstvwxz")
    names = {str(n): "".join(rng.choice(letters, 6)) for n in rng.permutation(train.table.columns)}
    table, targets = train.table[[*names]].rename(names), [names[name] for name in train.targets]
    truth = test.table.rename(names)

    def right(share):
        answers = manylayer.learn(table, targets, share=share).predict(truth.drop(targets))
        return sum(answers[name].equals(truth[name]) for name in targets)

    assert right(share=True) == 13
    assert right(share=False) < 13


def matches(rows=200):
    rng = np.random.default_rng(0)
    sides, counts = ("home", "away"), ("tries", "kicks")
    return {f"{side}_{count}": rng.integers(0, 9, rows) for side in sides for count in counts}


def test_a_concept_with_few_labels_takes_the_function_of_another():
    table = matches()
    table["ours"] = 5.0 * table["home_tries"] + 3 * table["home_kicks"]
    table["theirs"] = 5.0 * table["away_tries"] + 3 * table["away_kicks"]
    table["theirs"][4:] = np.nan
    assert rules(table, ["ours", "theirs"])["theirs"] == "5*away_tries + 3*away_kicks"
    assert "theirs" not in rules(table, ["ours", "theirs"], share=False)


def test_concepts_that_follow_different_rules_keep_their_own():
    table = matches()
    table["home_points"] = 5 * table["home_tries"] + 3 * table["home_kicks"]
    table["away_points"] = 4 * table["away_tries"] + 2 * table["away_kicks"]
    assert rules(table, "*_points") == {
        "home_points": "5*home_tries + 3*home_kicks",
        "away_points": "4*away_tries + 2*away_kicks",
    }


def test_random_columns_do_not_join_a_family():
    rng = np.random.default_rng(0)
    table = {f"{name}_{k}": rng.random(60) < 0.5 for name in ("p", "q", "y") for k in range(8)}
    for k in range(4):
        table[f"y_{k}"] = table[f"p_{k}"] & table[f"q_{k}"]
    table["y_7"] = np.arange(60) == 7
    assert rules(table, "y_*") == {f"y_{k}": f"p_{k} and q_{k}" for k in range(4)}
