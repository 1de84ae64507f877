"""Learning on top of an old network, and applying its concepts to other columns."""

import numpy as np
import polars as pl
import pytest
from planting import inputs

import manylayer
from manylayer import InputError, InputWarning
from manylayer.datasets.poker import hands


def orders(seed, *names):
    table = inputs(200, seed)
    table["net"] = table["a"] * table["c"]
    table["total"] = table["net"] + table["b"]
    table["large"] = table["total"] >= 700
    table["fee"] = np.where(table["zone"] == "north", 5.0, 8.0)
    return {name: table[name] for name in names} if names else table


@pytest.fixture(scope="module")
def old():
    names = ["net", "total", "large", "fee"]
    return manylayer.learn(orders(0, "a", "b", "c", "zone", "weight", *names), names)


@pytest.fixture(scope="module")
def deck():
    cards = manylayer.datasets.cards()
    names = ["rank_c1", "rank_c2", "less13_c1", "spade_c1", "rank_successor"]
    table = cards.table.select("c1", "c2", *names)
    return manylayer.learn(table, names, settings={"spade_c1": {"rule": "less13_c1"}})


def assert_kept(old, new, but=()):
    for name in old.concepts.keys() - set(but):
        assert new._graph.concepts[name] is old._graph.concepts[name]


def test_a_new_concept_builds_on_one_that_the_table_lacks(old):
    rows = orders(1)
    table = orders(1, "a", "b", "c", "price") | {"due": rows["total"] + rows["price"]}
    new = old.update(table, "due")
    assert (new.concepts["due"]["rule"], new.concepts["due"]["layer"]) == ("total + price", 3)
    assert new.inputs == (*old.inputs, "price")
    assert_kept(old, new)
    assert "due" not in old.concepts


def test_an_old_concept_serves_without_its_inputs(old):
    table = orders(1, "total", "fee")
    new = old.update(table | {"due": table["total"] + table["fee"]}, "due")
    fresh = orders(2)
    assert new.predict(orders(2, "a", "b", "c", "zone"))["due"].to_list() == list(
        fresh["total"] + fresh["fee"]
    )


def test_with_nothing_named_only_new_columns_become_concepts(old):
    rows = orders(1)
    table = {"gross": rows["total"] + rows["weight"]} | orders(1, "a", "b", "c", "weight", "price")
    assert old.update(table).concepts.keys() - old.concepts.keys() == {"gross"}
    assert old.update(orders(1, "weight")).concepts == old.concepts


def test_an_old_input_becomes_a_concept_but_never_of_its_own_descendants(old):
    table = orders(1, "a", "b", "c", "net", "total")
    new = old.update(table | {"half": table["a"] / 2}, "a")
    assert (new.concepts["a"]["rule"], new.concepts["net"]["layer"]) == ("2*half", 2)
    with pytest.warns(InputWarning, match="Nothing predicts 'a' .* so it stays an input"):
        assert old.update(table, "a").concepts == old.concepts


def test_a_glob_picks_only_new_columns(old):
    table = orders(1, "a", "c", "net")
    new = old.update(table | {"half": table["a"] / 2}, "*")
    assert new.concepts.keys() - old.concepts.keys() == {"half"}


def test_no_cycle_forms_through_a_rule_that_the_table_cannot_compute(old):
    table = orders(1, "a", "net")
    table |= {"a": table["net"] + 1, "more": table["net"] * 2}
    new = old.update(table | {"less": table["net"] - 1}, ["a", "more"])
    assert new._graph.upstream(["a"])
    assert "net" not in new._graph.upstream(["a"])
    assert_kept(old, new)


def test_a_contradiction_is_told_and_only_revising_changes_the_rule(old):
    table = orders(1, "a", "b", "c")
    table["total"] = table["a"] * table["c"] - table["b"]
    wrong = np.count_nonzero(table["b"])
    with pytest.warns(InputWarning, match=f"contradicts the rule for 'total' in {wrong} of 200"):
        assert old.update(table).concepts == old.concepts
    new = old.update(table, revise="total")
    assert new.concepts["total"]["rule"] == "net - b"
    assert_kept(old, new, but=["total"])


def test_naming_an_old_concept_as_a_target_does_not_change_it(old):
    with pytest.warns(InputWarning, match="The model knows 'net' already"):
        assert_kept(old, old.update(orders(1, "a", "c", "net"), "net"))


def test_revising_without_the_old_parents_is_refused(old):
    with pytest.raises(InputError, match="'total' cannot be revised without 'net'"):
        old.update(orders(1, "b", "total"), revise="total")


def test_known_columns_keep_their_kinds_and_gain_labels_and_decimals(tmp_path):
    first = {"code": ["01", "02"] * 10, "x": list(range(20)), "y": list(range(1, 21))}
    old = manylayer.learn(first, "y")
    old.save(tmp_path / "model.json")
    x = np.arange(60) / 4 + 0.01
    table = {"code": [1, 2, 3] * 20, "x": x, "fee": [7, 4, 9] * 20, "z": 3 * x + 3}
    for network in (old, manylayer.load(tmp_path / "model.json")):
        new = network.update(table, ["fee", "z"])
        assert new.concepts["z"]["rule"] == "3*y"
        assert new.concepts["fee"]["rule"].startswith('lookup(code: "')
        assert new.predict({"code": ["03"], "x": [0]})["fee"].to_list() == [9]


def test_a_column_that_was_ignored_stays_ignored():
    old = manylayer.learn(orders(0, "a", "c", "net", "price"), "net", ignore="price")
    table = orders(1, "a", "price")
    assert "price" not in old.update(table | {"copy": table["price"]}, "copy").inputs


def test_one_settings_file_serves_every_round(old):
    settings = {"net": {"rule": "a * c", "required": "a"}, "due": {"rule": "total + 1"}}
    table = orders(1, "a", "b", "c") | {"due": orders(1)["total"] + 1}
    assert old.update(table, settings=settings).concepts["due"]["status"] == "exact"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"revise": "totl"}, "The model has no concept 'totl'. Did you mean 'total'?"),
        ({"revise": "large"}, "The table has no column 'large'"),
        ({"settings": {"net": {"rule": "a"}}}, "the model has another rule for it"),
        ({"settings": {"a": {"kind": "category"}}}, "the model knows it as a number column"),
        ({"settings": {"a": {"rule": "net / c"}}}, "The settings form a cycle"),
    ],
)
def test_a_mistake_is_named(old, options, message):
    with pytest.raises(InputError) as error:
        old.update(orders(1, "a", "b", "c"), **options)
    assert message in str(error.value)


@pytest.mark.long
def test_after_twenty_rounds_every_earlier_prediction_is_unchanged(tmp_path):
    def table(seed, rounds):
        """Each round's concept rests on the last one and a new input. Every fifth is noisy."""
        rng = np.random.default_rng(seed)
        columns = {f"x{k}": rng.integers(0, 50, 150) for k in range(rounds + 1)}
        level = columns["x0"]
        for k in range(1, rounds + 1):
            level = level + (k % 3 + 1) * columns[f"x{k}"]
        labels = {f"level{rounds}": level}
        if rounds % 5 == 0:
            labels[f"risk{rounds}"] = columns["x0"] + rng.normal(0, 10, 150) > 25
        return columns, labels

    probe, truth = table(99, 21)
    columns, labels = table(0, 1)
    network = manylayer.learn(columns | labels, list(labels))
    for rounds in range(2, 22):
        before, (columns, labels) = network.predict(probe, proba=True), table(rounds, rounds)
        network.update(columns | labels, list(labels)).save(tmp_path / "model.json")
        network = manylayer.load(tmp_path / "model.json")
        assert network.predict(probe, proba=True).select(before.columns).equals(before)
    assert network.predict(probe)["level21"].to_list() == truth["level21"].tolist()
    assert network.concepts["level21"]["layer"] > 10
    assert network.concepts["risk20"]["status"] == "statistical"


def test_old_concepts_are_carried_to_a_new_sibling_and_kept_only_if_read(deck):
    def table(seed):
        cards = hands(100, seed).X
        return cards.with_columns(ranks=pl.col("c1") % 13 + pl.col("c3") % 13)

    new = deck.update(table(0), "ranks")
    assert new.concepts.keys() - deck.concepts.keys() == {"rank_c3", "ranks"}
    assert new.predict(table(1).drop("ranks")).select(table(1).columns).equals(table(1))
    assert "rank_c3" not in deck.update(table(0), "ranks", share=False).concepts


def test_a_concept_of_two_columns_is_carried_to_other_pairs(deck):
    rank = {n: pl.col(f"c{n}") % 13 for n in (1, 2, 3)}
    up = (rank[1] + 1 == rank[2]) | (rank[2] + 1 == rank[3])
    new = deck.update(hands(200).X.with_columns(up=up), "up")
    assert set(new.concepts["up"]["parents"]) == {"rank_successor", "rank_successor_c2_c3"}


def test_a_target_that_is_just_a_copy_takes_its_rule(deck):
    new = deck.update(hands(30).X.with_columns(rank_c3=pl.col("c3") % 13), "rank_c3")
    assert new.concepts.keys() - deck.concepts.keys() == {"rank_c3"}
    assert new.concepts["rank_c3"]["rule"] == "c3 mod 13"


def test_binding_copies_what_lies_between_and_reuses_what_is_there(deck, tmp_path):
    bound = deck.bind("spade_c1", "spade_c3", {"c1": "c3"})
    bound = bound.bind("rank_successor", "follows", {"c1": "c2", "c2": "c3"})
    added = bound.concepts.keys() - deck.concepts.keys()
    assert added == {"less13_c3", "spade_c3", "rank_c3", "follows"}
    bound.save(tmp_path / "model.json")
    got = manylayer.load(tmp_path / "model.json").predict(hands(300).X)
    assert (got["spade_c3"] == (got["c3"] < 13)).all()
    assert (got["follows"] == (got["c2"] % 13 + 1 == got["c3"] % 13)).all()


def test_a_bound_statistical_concept_answers_as_the_original_does():
    table = orders(0, "a", "b")
    table["risk"] = table["a"] + np.random.default_rng(0).normal(0, 20, 200) > 50
    bound = manylayer.learn(table, "risk").bind("risk", "other", {"a": "z"})
    got = bound.predict({"a": [5, None, 90], "z": [5, None, 90], "b": [0, 0, 0]}, proba=True)
    assert got["P(other=True)"].to_list() == got["P(risk=True)"].to_list()
    assert got["other"][[0, 2]].to_list() == [False, True]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("totl", "x", {"a": "z"}), "The model has no concept 'totl'. Did you mean 'total'?"),
        (("net", "x", {"b": "z"}), "The rule for 'net' has no column 'b'"),
        (("net", "total", {"a": "z"}), "There is a column 'total' already"),
        (("net", "x", {"a": "zone"}), "'zone' is a category column and 'a' a number column"),
        (("net", "x", {}), "at least one column"),
    ],
)
def test_a_bad_binding_is_named(old, arguments, message):
    with pytest.raises(InputError) as error:
        old.bind(*arguments)
    assert message in str(error.value)


def test_a_binding_needs_a_dict_of_columns(deck):
    with pytest.raises(InputError, match="must be a dict from old to new"):
        deck.bind("spade_c1", "spade_c3", ["c3"])
