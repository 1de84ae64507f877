"""Tables too wide to search whole, where a shortlist must still hold the parents."""

import numpy as np
import pytest
from planting import inputs, learned, spoilt

import manylayer
from manylayer import datasets

pytestmark = pytest.mark.long

ROWS = 2500
LETTERS = "defghijklmno"


@pytest.fixture(scope="module")
def wide():
    """The usual inputs among 144 that have no bearing, and two that nearly repeat `c`."""
    rng, table = np.random.default_rng(1), inputs(ROWS)
    names = [f"z{first}{second}" for first in LETTERS for second in LETTERS]
    idle = {name: rng.integers(0, (2, 50)[at % 2], ROWS) for at, name in enumerate(names)}
    echoes = {f"echo_{name}": 3 * table["c"] + rng.integers(0, 8, ROWS) for name in "xy"}
    return idle | table | echoes


PLANTED = {
    "a - p + 90*b": lambda t: 90 * t["b"] + t["a"] - t["p"],
    "a mod 7": lambda t: t["a"] % 7,
    "zdd != zdf": lambda t: t["zdd"] != t["zdf"],
    "price * weight": lambda t: t["price"] * t["weight"],
    "min(a, b, c)": lambda t: np.minimum.reduce([t["a"], t["b"], t["c"]]),
    "if q then a else c": lambda t: np.where(t["q"], t["a"], t["c"]),
    "4*a + 5*b + c >= 300": lambda t: 4 * t["a"] + 5 * t["b"] + t["c"] >= 300,
    'zone == "east" and p and not r': lambda t: (t["zone"] == "east") & t["p"] & ~t["r"],
}


@pytest.mark.parametrize("rule", PLANTED)
def test_a_rule_is_found_among_many_columns(wide, rule):
    found = learned(wide, y=PLANTED[rule](wide))["y"]
    assert found["status"] == "exact"
    assert sorted(found["rule"].split()) == sorted(rule.split())


def test_wrong_cells_do_not_hide_a_sum_among_many_columns(wide):
    found = learned(wide, y=spoilt(30 * wide["a"] + wide["b"] - wide["q"], 60))["y"]
    assert (found["status"], found["exceptions"]) == ("near", 60)
    assert set(found["parents"]) == {"a", "b", "q"}


@pytest.mark.parametrize("wrong", [0, 20])
def test_a_parity_of_three_is_found_though_no_two_tell_anything(wide, wrong):
    found = learned(wide, y=spoilt((wide["p"] ^ wide["r"]) == wide["zdd"], wrong))["y"]
    assert (set(found["parents"]), found["exceptions"]) == ({"p", "r", "zdd"}, wrong)


def test_one_wild_cell_does_not_hide_a_small_term(wide):
    net = wide["price"] * 100 - wide["c"]
    net[5] *= 1000
    found = learned(wide, net=net)["net"]
    assert (found["rule"], found["exceptions"]) == ("100*price - c", 1)


def test_a_short_sum_is_found_where_long_ones_abound():
    rng = np.random.default_rng(0)
    sums = rng.integers(-3, 4, (140, 30)) @ rng.integers(0, 20, (30, 600))
    table = {f"s{LETTERS[at // 12]}{LETTERS[at % 12]}": values for at, values in enumerate(sums)}
    found = learned(table, y=table["sde"] + table["sgg"] - table["skd"])["y"]
    assert found["rule"] == "sde + sgg - skd"


def test_a_planted_network_is_recovered_whole():
    planted = datasets.planted(4000, inputs=40, concepts=36, depth=9, seed=3)
    network = manylayer.learn(planted.table.head(3000), targets="y*")
    unseen = planted.table.tail(1000)
    predicted = network.predict(unseen.select(planted.inputs))
    assert {concept["status"] for concept in network.concepts.values()} == {"exact"}
    assert min((predicted[name] == unseen[name]).mean() for name in planted.targets) >= 0.995
    truth = {name: set(parents) for layer in planted.curriculum for name, parents in layer.items()}
    assert sum(set(network.concepts[name]["parents"]) == truth[name] for name in truth) >= 34


def test_many_concepts_that_can_be_told_from_their_children_come_out_the_right_way_round():
    rng = np.random.default_rng(0)
    table, rules = {}, {}
    for name in LETTERS[:7]:
        count, price, fee = (rng.integers(1, 40, 300) for _ in range(3))
        table |= {f"{name}count": count, f"{name}price": price, f"{name}fee": fee}
        table |= {f"{name}total": count * price + fee, f"{name}net": count * price}
        rules[f"{name}net"] = f"{name}count * {name}price"
        rules[f"{name}total"] = f"{name}fee + {name}net"
    concepts = manylayer.learn(table, targets=list(rules)).concepts
    assert {name: concept["rule"] for name, concept in concepts.items()} == rules
