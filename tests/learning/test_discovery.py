"""With no target named, and with little time."""

import numpy as np
import pytest
from planting import inputs

import manylayer


def ledger(rows=400):
    table = {"row_id": np.arange(rows) + 1000} | inputs(rows)
    table["gross"] = (table["c"] * table["price"]).round(2)
    table["total"] = table["gross"] + table["weight"]
    table["early"] = table["row_id"] < 1200
    table["code"] = np.char.upper(table["zone"])
    table["note"] = np.array([f"remark {row}" for row in range(rows)])
    return table | {"year": np.full(rows, 2020)}


def test_each_relation_is_found_once_and_the_natural_way_round():
    network = manylayer.learn(ledger())
    rules = {name: concept["rule"] for name, concept in network.concepts.items()}
    assert rules.pop("code") == "upper(zone)"
    assert rules == {"gross": "c * price", "total": "weight + gross"}
    assert "Skipped (identifier or free text): note, row_id." in str(network)


def test_an_amount_that_is_mostly_zero_does_not_hide_the_flag_that_it_follows():
    rng = np.random.default_rng(0)
    stock, least = rng.integers(0, 700, 150), rng.integers(20, 300, 150)
    table = {"stock": stock, "least": least, "low": stock < least}
    concepts = manylayer.learn(table | {"order": (2 * least - stock) * table["low"]}).concepts
    assert set(concepts["low"]["parents"]) == {"stock", "least"}


def test_a_quotient_that_always_comes_out_short_is_a_factor():
    rng = np.random.default_rng(0)
    units, price = rng.integers(200, 9000, 300) / 2, rng.choice([7, 12, 15, 125, 300], 300)
    concepts = manylayer.learn({"x": units * price, "y": price, "z": units}).concepts
    assert {name: concept["rule"] for name, concept in concepts.items()} == {"x": "y * z"}


def test_formulas_are_listed_before_the_naming_of_codes():
    codes = {"north": "k7", "south": "b2", "east": "x9"}
    text = str(manylayer.learn(ledger() | {"code": [codes[zone] for zone in ledger()["zone"]]}))
    assert text.index("weight + gross") < text.index("lookup(zone")


@pytest.mark.parametrize("rows", [12, 40, 150, 600])
def test_independent_columns_give_an_empty_model(rows):
    rng = np.random.default_rng(rows)
    rare = {f"rare_{name}": rng.random(rows) < 0.03 for name in "xyz"}
    assert manylayer.learn(inputs(rows, seed=rows) | rare).concepts == {}


def test_a_time_limit_gives_a_whole_network_and_says_that_it_was_cut_short():
    with pytest.warns(manylayer.InputWarning, match="cut short at the time limit of 1e-09 s"):
        network = manylayer.learn(ledger(), targets=["gross", "total"], time_limit=1e-9)
    assert set(network.concepts) == {"gross", "total"}
    assert network.predict(ledger())["total"].null_count() == 0


def test_an_ample_time_limit_changes_nothing():
    limited, free = (manylayer.learn(ledger(), "total", time_limit=s) for s in (1e4, None))
    assert limited.concepts == free.concepts


def test_a_time_limit_must_be_positive():
    with pytest.raises(manylayer.InputError, match="must be more than 0 seconds, not 0"):
        manylayer.learn(ledger(), time_limit=0)


def test_a_rate_is_looked_up_by_its_keys_and_not_they_by_it():
    table = {name: inputs()[name] for name in ("zone", "size", "price")}
    rates = np.random.default_rng(0).permutation(90)[:12].reshape(3, 4) / 4
    keys = (np.unique(table[name], return_inverse=True)[1] for name in ("zone", "size"))
    table["rate"] = rates[tuple(keys)]
    concepts = manylayer.learn(table | {"total": table["price"] + table["rate"]}).concepts
    assert {name: set(concept["parents"]) for name, concept in concepts.items()} == {
        "rate": {"zone", "size"},
        "total": {"price", "rate"},
    }


def test_a_row_counter_is_known_in_a_sample_of_a_long_table():
    count = np.arange(60_000)
    network = manylayer.learn({"n": count, "early": count < 20_000, "a": inputs(60_000)["a"]})
    assert network.concepts == {}
