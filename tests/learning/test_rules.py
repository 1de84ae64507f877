"""Each kind of unit is recovered from where it is planted, as a person would write it."""

import numpy as np
import pytest
from planting import inputs, learned, spoilt

import manylayer
from manylayer.language.parser import parse_rule
from manylayer.learning.knowledge import Knowledge
from manylayer.learning.score import judge
from manylayer.learning.study import Study
from manylayer.tables.column import Column, Field, Kind

PLANTED = {
    "a + b - c": lambda t: t["a"] + t["b"] - t["c"],
    "3*a + 0.25*b - 7": lambda t: 3 * t["a"] + 0.25 * t["b"] - 7,
    "mean(a, b, c)": lambda t: (t["a"] + t["b"] + t["c"]) / 3,
    "price + 5*p": lambda t: t["price"] + 5 * t["p"],
    "c * price": lambda t: t["c"] * t["price"],
    "price / c": lambda t: t["price"] / t["c"],
    "c * price - b": lambda t: t["c"] * t["price"] - t["b"],
    "round(0.08*price, 2)": lambda t: (0.08 * t["price"]).round(2),
    "a >= 50": lambda t: t["a"] >= 50,
    "a - b >= 10": lambda t: t["a"] - t["b"] >= 10,
    "a + 1.5*b >= 75": lambda t: t["a"] + 1.5 * t["b"] >= 75,
    "10 <= c <= 20": lambda t: (t["c"] >= 10) & (t["c"] <= 20),
    "p and not q": lambda t: t["p"] & ~t["q"],
    "at least 2 of (p, q, r)": lambda t: t["p"] * 1 + t["q"] + t["r"] >= 2,
    'zone == "south"': lambda t: t["zone"] == "south",
    'price >= 100 and zone == "east"': lambda t: (t["price"] >= 100) & (t["zone"] == "east"),
    'if a >= 50 then "accept" else "reject"': lambda t: np.where(t["a"] >= 50, "accept", "reject"),
    'bands(c: "low" below 5, "mid" below 20, else "high")': lambda t: np.select(
        [t["c"] < 5, t["c"] < 20], ["low", "mid"], "high"
    ),
    'lookup(zone: "east" -> 7.5, "north" -> 3, "south" -> 12, else blank)': lambda t: np.select(
        [t["zone"] == "east", t["zone"] == "north"], [7.5, 3], 12
    ),
}


@pytest.mark.parametrize("text", PLANTED)
def test_a_planted_rule_comes_back_as_written(text):
    table = inputs(1000)
    concept = learned(table, y=PLANTED[text](table))["y"]
    assert (concept["rule"], concept["status"]) == (text, "exact")


@pytest.mark.parametrize("text", PLANTED)
def test_a_few_wrong_cells_leave_the_rule_and_are_counted(text):
    table = inputs(1000)
    concept = learned(table, y=spoilt(PLANTED[text](table), 5))["y"]
    assert (concept["rule"], concept["status"], concept["exceptions"]) == (text, "near", 5)


def test_the_order_of_labels_is_inferred():
    table = inputs()
    result = np.select([table["a"] > table["b"] + 30, table["a"] > table["b"]], ["b", "c"], "a")
    assert learned(table, y=result)["y"]["rule"] == (
        'bands(a - b: "a" up to 0, "c" up to 30, else "b")'
    )


def test_unordered_classes_become_a_choice():
    rng = np.random.default_rng(0)
    votes = {
        name: rng.uniform(0, 1000, 400).round(3) for name in ("red", "green", "blue", "turnout")
    }
    winner = np.array(["R", "G", "B"])[np.argmax(list(votes.values())[:3], axis=0)]
    assert learned(votes, y=winner)["y"]["rule"] == 'highest("B": blue, "G": green, "R": red)'


def test_a_term_that_is_idle_on_most_rows_is_found():
    table = inputs(2000)
    table["toll"] = np.where(np.arange(2000) % 200 == 0, table["c"], 0.0)
    assert learned(table, y=table["price"] + table["toll"])["y"]["rule"] == "price + toll"


def test_rounded_parts_make_an_exact_sum_with_a_tolerance():
    left, right = np.random.default_rng(0).uniform(0, 12, (2, 500))
    concept = learned({"l": left.round(1), "r": right.round(1)}, y=(left + right).round(1))["y"]
    assert (concept["rule"], concept["status"], concept["tolerance"]) == ("l + r", "exact", 0.15)


def test_a_sum_of_whole_scores_has_no_tolerance():
    table = inputs(1000)
    total = table["a"] + table["b"]
    total[:8] += 1
    concept = learned(table, y=total)["y"]
    assert (concept["status"], concept["exceptions"], concept["tolerance"]) == ("near", 8, 0)


def test_a_zero_divisor_gives_the_value_that_the_data_shows():
    table = inputs(1000)
    ratio = np.divide(table["price"], table["b"], out=np.zeros(1000), where=table["b"] != 0)
    assert learned(table, y=ratio)["y"]["rule"] == "if b == 0 then 0 else price / b"


def test_blanks_in_parents_and_labels_are_neither_zero_nor_exceptions():
    table, rng = inputs(), np.random.default_rng(1)
    total = table["a"] + table["b"]
    for values in (table["a"], table["b"], table["c"], table["price"], total):
        values[rng.random(400) < 0.15] = np.nan
    concept = learned(table, y=total)["y"]
    usable = np.count_nonzero(~np.isnan(total + table["a"] + table["b"]))
    assert (concept["rule"], concept["status"], concept["rows"]) == ("a + b", "exact", usable)


def test_a_blank_that_counts_as_zero_is_part_of_the_rule():
    table = inputs()
    table["tip"] = np.where(table["p"], table["weight"], np.nan)
    total = table["price"] + np.nan_to_num(table["tip"])
    del table["p"], table["weight"]
    assert learned(table, y=total)["y"]["rule"] == "price + fill(tip, 0)"


def test_constant_and_huge_columns():
    x = np.arange(1.0, 41)
    concepts = learned(
        {"year": np.full(40, 2020), "x": x * 1e305}, y=3 * x * 1e305, same=np.full(40, -2.5)
    )
    assert concepts["y"]["rule"] == "3*x"
    assert (concepts["same"]["rule"], concepts["same"]["status"]) == ("-2.5", "exact")


def test_an_unseen_cell_of_a_monotone_table_is_guessed_from_its_neighbours():
    names = np.array(["poor", "fair", "good", "best"])
    cells = np.array([(i, j) for i in range(4) for j in range(4) if (i, j) != (2, 1)] * 20)
    table = {"x": names[cells[:, 0]], "z": names[cells[:, 1]], "y": names[cells.min(axis=1)]}
    network = manylayer.learn(table, targets="y")
    assert network.predict({"x": ["good"], "z": ["fair"]})["y"].to_list() == ["fair"]


def test_a_small_difference_of_large_amounts():
    table, rng = inputs(), np.random.default_rng(1)
    table["opening"] = rng.uniform(1e7, 2e7, 400).round(2)
    change = rng.uniform(-10, 10, 400).round(2)
    table["closing"] = (table["opening"] + change).round(2)
    assert learned(table, y=change)["y"]["rule"] == "closing - opening"


def test_a_rounded_child_does_not_hide_the_real_parents():
    table = inputs(1000)
    table["voucher"] = np.where(table["c"] > 20, 5.0, 0.0) + 10 * table["q"]
    net = table["price"] - table["voucher"]
    assert learned(table, tax=(0.08 * net).round(2), net=net)["net"]["rule"] == "price - voucher"


def test_a_half_that_stands_in_for_a_flag_is_no_rounding():
    table = inputs()
    columns = {"a": table["a"], "c": table["c"], "y": table["a"] + table["p"]}
    study = Study.of(
        [Column(Field(n, Kind.NUMBER), x) for n, x in columns.items()], 0, Knowledge(), False
    )
    assert not judge(parse_rule("a + 0.00000000001*c + 0.5"), study.variables["y"], study).is_rule
