"""Which of a table's related columns is the calculated one, and which of two true rules is kept."""

from datetime import date, timedelta
from graphlib import CycleError, TopologicalSorter
from itertools import product

import numpy as np
import pytest
from planting import inputs, learned

import manylayer
from manylayer.learning.layers.acyclic import MANY, ParentSet, best_acyclic


def rules(table):
    return {name: concept["rule"] for name, concept in manylayer.learn(table).concepts.items()}


def random_options(rng, count):
    names = [f"c{k}" for k in range(count)]

    def option(name):
        others = rng.choice([other for other in names if other != name], rng.integers(1, 3), False)
        return ParentSet(tuple(others.tolist()), float(rng.integers(1, 100)))

    return {name: [option(name) for _ in range(rng.integers(1, 3))] for name in names}


def gain(options, chosen):
    """None if the choice has a cycle."""
    try:
        TopologicalSorter({n: options[n][at].parents for n, at in chosen.items()}).prepare()
    except CycleError:
        return None
    return sum(options[name][at].gain for name, at in chosen.items())


@pytest.mark.parametrize("seed", range(10))
def test_no_arrangement_gains_more(seed):
    options = random_options(np.random.default_rng(seed), 6)
    places = product(*([None, *range(len(own))] for own in options.values()))
    every = (
        {n: at for n, at in zip(options, one, strict=True) if at is not None} for one in places
    )
    assert gain(options, best_acyclic(options, set())) == max(
        gain(options, one) or 0 for one in every
    )


def test_a_long_cycle_among_many_concepts_loses_its_weakest_rule():
    count = 2 * MANY
    options = {f"c{k}": [ParentSet((f"c{(k + 1) % count}",), 9.0 - (k == 7))] for k in range(count)}
    assert options.keys() - best_acyclic(options, set()).keys() == {"c7"}


def test_a_chain_of_sums_hangs_from_the_one_column_with_another_rule():
    t = inputs(1000)
    first = np.where(t["p"], t["a"], t["b"])
    second = first + 20 * t["q"] + t["c"]
    concepts = learned(t, third=second - t["weight"], second=second, first=first)
    assert [concepts[name]["layer"] for name in ("first", "second", "third")] == [1, 2, 3]


def test_a_fee_is_not_guessed_from_the_total_that_holds_it():
    t = inputs(1000)
    sign = np.where(t["a"] < 5, -1, 1)  # refunds
    fare, tip, fee = sign * t["price"], sign * t["c"], sign * 0.3
    found = rules({"fare": fare, "tip": tip, "fee": fee, "paid": (fare + tip + fee).round(2)})
    assert found["paid"] == "fare + tip + fee"


def test_a_column_is_not_made_from_one_that_is_mostly_blank():
    t = inputs(90)
    net, fee = t["price"] + t["a"], np.where(t["c"] < 10, 0.005 * (t["price"] + t["a"]), np.nan)
    table = {"cost": t["price"], "sale": net.round(2), "gain": t["a"], "fee": fee.round(5)}
    assert rules(table)["fee"] == "0.005*sale"


def ledger(opening, seed):
    amounts = np.random.default_rng(seed).uniform(1, 400, 150).round(2)
    return {
        "n": np.arange(1, 151),
        "amount": amounts,
        "held": (opening + amounts.cumsum()).round(2),
    }


def test_a_balance_holds_in_the_next_file_whatever_it_opens_with():
    assert manylayer.learn(ledger(500, 0)).check(ledger(31_250.75, 1)).is_empty()


def test_one_wrong_amount_does_not_hide_a_rising_total():
    table = ledger(0, 0)
    table["amount"][9] += 5
    assert rules(table) == {"held": "previous(held, order=n) + amount"}


def test_a_text_formula_beats_a_lookup_of_its_few_results():
    days = [date(2024, 1, 1) + timedelta(2 * k) for k in range(200)]
    zones = inputs(200)["zone"].tolist()
    codes = [f"{zone[:2].upper()}-{day.year}" for zone, day in zip(zones, days, strict=True)]
    network = manylayer.learn({"zone": zones, "day": days, "code": codes}, "code")
    assert network.predict({"zone": ["east"], "day": [date(2031, 5, 1)]})["code"][0] == "EA-2031"


def test_a_year_is_told_from_a_few_dates_that_recur():
    days = [date(2019 + k % 15 // 12, k % 15 % 12 + 1, 1) for k in range(300)]
    assert rules({"day": days, "y": [day.year for day in days]}) == {"y": "year(day)"}


def test_the_tree_search_ends_although_it_has_nothing_left_to_expand():
    t = inputs(1000)
    score = 3.78 * np.log(t["c"]) + 11.2 * np.log(t["weight"]) + 9.57 * np.log(t["price"]) + 6.43
    assert learned(t, y=score.round(1))["y"]["status"] == "exact"


@pytest.mark.parametrize("is_joined", [True, False])
def test_a_whole_name_is_joined_or_cut_up_as_the_columns_stand(is_joined):
    rng = np.random.default_rng(0)
    first, last = (["".join(rng.choice([*"aeiklmn"], k % 4 + 3)) for k in range(80)] for _ in "fl")
    parts, whole = {"p": first, "q": last}, {"w": list(map("{} {}".format, first, last))}
    found = manylayer.learn(parts | whole if is_joined else whole | parts).concepts
    assert set(found) == set(whole if is_joined else parts)


def test_a_rate_by_bands_is_found_unasked_although_its_cuts_are_not_round():
    table = {name: inputs(200)[name] for name in ("price", "weight")}
    table["y"] = table["price"] * np.select([table["weight"] < 63, table["weight"] < 97], [1, 2], 5)
    assert manylayer.learn(table).concepts["y"]["status"] == "exact"


def test_the_end_of_a_dates_year_is_a_date():
    days = [date(2015, 1, 1) + timedelta(29 * k) for k in range(90)]
    ends = [date(day.year, 12, 31) for day in days]
    assert learned({"d": days}, y=ends)["y"]["rule"] == "date(year(d), 12, 31)"


def test_a_row_of_zeros_gets_a_branch_and_no_tiny_constant():
    a, b = np.random.default_rng(0).integers([[900], [90]], size=(2, 1500))
    a[5] = b[5] = 0
    concept = learned({"a": a, "b": b}, y=(b / np.maximum(a + b, 1)).round(9))["y"]
    assert concept["rule"] == "if a + b == 0 then 0 else b / (a + b)"


def test_a_price_is_not_the_least_amount_paid_for_its_product():
    rng = np.random.default_rng(0)
    item, units = rng.integers([[0], [1]], [[8], [41]], (2, 3000))
    price = rng.uniform(2, 90, 8).round(2)[item]
    table = {"item": np.array([*"abcdefgh"])[item], "units": units, "price": price}
    found = rules(table | {"paid": (units * price).round(2)})
    assert (found["paid"], found["price"][:11]) == ("units * price", "lookup(item")


def test_whole_weights_stay_whole_so_that_predictions_do():
    table = {name: inputs()[name] for name in "abc"}
    y = 3 * table["a"] + 5 * table["b"] - 20 * table["c"] + 15
    assert learned(table, y=y)["y"]["rule"] == "3*a + 5*b - 20*c + 15"
