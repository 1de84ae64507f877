"""The learner finds the layers by itself, and the papers' domains come out small and right."""

import numpy as np
import pytest
from planting import inputs, learned, spoilt

import manylayer
from manylayer import datasets

pytestmark = pytest.mark.long


def invoice(table):
    gross = table["c"] * table["price"]
    net = gross - table["weight"]
    total = net + table["a"]
    return {"gross": gross, "net": net, "total": total, "large": total >= 2000}


RULES = {
    "gross": ("c * price", 1),
    "net": ("gross - weight", 2),
    "total": ("a + net", 3),
    "large": ("total >= 2000", 4),
}


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (2, 0, 3, 1)])
def test_the_order_of_the_columns_is_no_hint(order):
    table = inputs(1000)
    columns = list(invoice(table).items())
    concepts = learned(table, **dict(columns[i] for i in order))
    assert {name: (c["rule"], c["layer"]) for name, c in concepts.items()} == RULES


def test_wrong_cells_in_a_parent_do_not_flatten_its_children():
    table = inputs(1000)
    columns = {name: spoilt(v, 5, seed) for seed, (name, v) in enumerate(invoice(table).items())}
    concepts = learned(table, **columns)
    assert {name: (c["rule"], c["layer"]) for name, c in concepts.items()} == RULES


def test_a_wild_cell_in_a_small_table_does_not_turn_its_layers_round():
    rng = np.random.default_rng(0)
    table = {"hours": rng.integers(100, 200, 160), "rate": rng.uniform(12, 40, 160).round(2)}
    table["bonus"] = rng.choice([0, 80, 150], 160)
    gross = (table["hours"] * table["rate"]).round(2)
    net = gross + table["bonus"]
    gross[60] *= 10
    net[17] += 100
    concepts = learned(table, gross=gross, net=net)
    assert [concept["rule"] for concept in concepts.values()] == ["hours * rate", "bonus + gross"]


@pytest.mark.parametrize("seed", [2, 5])
def test_labels_that_can_each_be_told_from_the_others_are_put_in_some_order(seed):
    rng = np.random.default_rng(seed)
    shown = rng.random((150, 5)) < [0.8, 0.5, 0.5, 0.45, 0.3]
    main = np.array(list("abcde"))[(rng.random((150, 5)) * shown).argmax(axis=1)]
    table = {f"has_{name}": column for name, column in zip("abcde", shown.T, strict=True)}
    concepts = manylayer.learn(table | {"count": shown.sum(axis=1), "main": main}, "has_*").concepts
    assert [concept["status"] for concept in concepts.values()].count("exact") == 1


def test_of_three_columns_that_add_up_the_total_is_the_derived_one():
    table = inputs()
    part = np.random.default_rng(1).uniform(0, 500, 400).round(2)
    concepts = learned(table, total=part + table["price"], part=part)
    assert concepts["total"]["rule"] == "price + part"
    assert concepts["part"]["status"] == "unlearned"
    assert concepts["total"]["from_inputs"] < 0.5 < concepts["total"]["score"]


def test_the_same_seed_gives_the_same_model(tmp_path):
    table = inputs()
    table |= invoice(table) | {"noisy": table["a"] + np.random.default_rng(1).normal(0, 9, 400)}
    for name in ("one", "two"):
        manylayer.learn(table, targets=[*RULES, "noisy"], seed=3).save(tmp_path / name)
    assert (tmp_path / "one").read_bytes() == (tmp_path / "two").read_bytes()


def share_right(network, dataset, names):
    predicted = network.predict(dataset.X)
    return np.all([predicted[name] == dataset.table[name] for name in names], axis=0).mean()


def test_cards_are_exact_and_smaller_than_the_papers_network():
    cards = datasets.cards()
    network = manylayer.learn(cards.table, cards.targets)
    assert {concept["status"] for concept in network.concepts.values()} == {"exact"}
    assert sum(concept["size"] for concept in network.concepts.values()) <= 100
    assert share_right(network, cards, cards.targets) == 1


def test_cards_from_500_pairs():
    some = datasets.cards(500)
    network = manylayer.learn(some.table, some.targets)
    assert share_right(network, datasets.cards(), some.targets) >= 0.995


def test_two_clumps_from_200_rows():
    rings = datasets.clumps(200)
    network = manylayer.learn(rings.table, rings.targets)
    assert network.concepts["two_clumps"]["rule"].startswith("at least 2 of (edge_0, edge_1,")
    assert share_right(network, datasets.clumps(2000, seed=99), ["two_clumps"]) >= 0.99
