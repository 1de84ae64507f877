"""Rules that need a building block which nobody labelled."""

import itertools

import numpy as np
import pytest
from planting import inputs, learned, spoilt

import manylayer
from manylayer import datasets


def by(labels, **values):
    return np.array([values[label] for label in labels], dtype=float)


PLANTED = {
    "max(b, 0)": lambda t: np.maximum(t["b"], 0),
    "max(price - 50, 0)": lambda t: np.maximum(t["price"] - 50, 0),
    "max(100 - weight, 0)": lambda t: np.maximum(100 - t["weight"], 0).round(1),
    "round(a / 8, 2)": lambda t: np.floor(t["a"] / 8 * 100 + 0.5) / 100,
    "min(a, b)": lambda t: np.minimum(t["a"], t["b"]),
    "min(a, 0.5*price)": lambda t: np.minimum(0.5 * t["price"], t["a"]),
    "max(a + b, 4*c)": lambda t: np.maximum(t["a"] + t["b"], 4 * t["c"]),
    "price * max(c, 1.5*c - 10)": (
        lambda t: t["price"] * (t["c"] + 0.5 * np.maximum(t["c"] - 20, 0))
    ),
    "price + abs(b)": lambda t: t["price"] + np.abs(t["b"]),
    "log(price + 1)": lambda t: np.log1p(t["price"]),
    "abs(a - b)": lambda t: np.abs(t["a"] - t["b"]),
    "min(max(0.1*price, 2), 15)": lambda t: np.clip(0.1 * t["price"], 2, 15),
    "floor(price / 5)": lambda t: t["price"] // 5,
    "floor(price * weight / 200)": lambda t: t["price"] * t["weight"] // 200,
    "floor(price / 13)": lambda t: t["price"] // 13,
    "min(floor(weight / 3), 35)": lambda t: np.minimum(t["weight"] // 3, 35),
    "0.25*ceil(4*price)": lambda t: np.ceil(4 * t["price"]) / 4,
    "round(c * price, -1)": lambda t: (t["c"] * t["price"] + 5.000001) // 10 * 10,
    "a mod 7": lambda t: t["a"] % 7,
    "log(price)": lambda t: np.log(t["price"]),
    "c * price * weight": lambda t: t["c"] * t["price"] * t["weight"],
    "weight / c ^ 2": lambda t: t["weight"] / t["c"] ** 2,
    "price * (a + c)": lambda t: t["price"] * (t["a"] + t["c"]),
    "(a + b) / c": lambda t: (t["a"] + t["b"]) / t["c"],
    "a / (a + c)": lambda t: t["a"] / (t["a"] + t["c"]),
    "100*(price - weight) / price": lambda t: 100 * (t["price"] - t["weight"]) / t["price"],
    "(a + b) / (c + weight)": lambda t: (t["a"] + t["b"]) / (t["c"] + t["weight"]),
    "round(c / 9, 2)": lambda t: (t["c"] / 9).round(2),
    "round(2.20462*price, 2)": lambda t: (t["price"] * 2.20462).round(2),
    'price * lookup(size: "L" -> 0.2, "M" -> 0.15, "S" -> 0.05, "XL" -> 0.3, else blank)': (
        lambda t: t["price"] * by(t["size"], S=0.05, M=0.15, L=0.2, XL=0.3)
    ),
    "price + bands(c: 3 below 10, 8 below 20, else 25)": (
        lambda t: t["price"] + np.select([t["c"] < 10, t["c"] < 20], [3, 8], 25)
    ),
    'if zone == "east" then 2*price else weight + 10': (
        lambda t: np.where(t["zone"] == "east", 2 * t["price"], t["weight"] + 10)
    ),
    "price * p": lambda t: t["price"] * t["p"],
    "price * weight >= 8000": lambda t: t["price"] * t["weight"] >= 8000,
    "price / weight >= 1.5 and p": lambda t: (t["price"] / t["weight"] >= 1.5) & t["p"],
    "a mod 2 == 0": lambda t: t["a"] % 2 == 0,
    "p != q": lambda t: t["p"] != t["q"],
    'r or (p and (a > 70 or zone == "east"))': (
        lambda t: t["r"] | (t["p"] & ((t["a"] > 70) | (t["zone"] == "east")))
    ),
    'a >= lookup(zone: "east" -> 20, "north" -> 50, "south" -> 70, else blank)': (
        lambda t: t["a"] >= by(t["zone"], east=20, north=50, south=70)
    ),
}


@pytest.mark.parametrize("wrong", [0, 5])
@pytest.mark.parametrize("text", PLANTED)
def test_a_planted_formula_comes_back_as_written(text, wrong):
    table = inputs(1000)
    concept = learned(table, y=spoilt(PLANTED[text](table), wrong))["y"]
    assert (concept["rule"], concept["exceptions"]) == (text, wrong)


def cents(values):
    return np.floor(values * 100 + 0.5 + 1e-7) / 100


UNASKED = {
    "round(c * price * weight / 12, 2)": lambda t: cents(t["c"] * t["price"] * t["weight"] / 12),
    "round(a * price / weight - b, 2)": lambda t: cents(t["a"] * t["price"] / t["weight"] - t["b"]),
    "c * round(0.85*price, 2)": lambda t: (t["c"] * cents(0.85 * t["price"])).round(2),
    "price * max(a - b, 0)": lambda t: (t["price"] * np.maximum(t["a"] - t["b"], 0)).round(2),
    "round(price * max(a, 1.5*a - 20), 2)": (
        lambda t: cents(t["price"] * (t["a"] + np.maximum(t["a"] - 40, 0) / 2))
    ),
    "round(10000*price / weight ^ 2, 2)": lambda t: cents(1e4 * t["price"] / t["weight"] ** 2),
    "ceil(max(price, weight))": lambda t: np.ceil(np.maximum(t["price"], t["weight"])),
    "0.3*a + 0.4*b + 0.3*c": lambda t: (0.3 * t["a"] + 0.4 * t["b"] + 0.3 * t["c"]).round(1),
    "max(a, b, c) - min(a, b, c)": lambda t: np.ptp([t["a"], t["b"], t["c"]], axis=0),
    "round(sqrt(price / weight) - 1, 4)": lambda t: (np.sqrt(t["price"] / t["weight"]) - 1).round(
        4
    ),
}


@pytest.mark.long
@pytest.mark.parametrize("text", UNASKED)
def test_a_formula_is_found_with_no_target_named(text):
    table = inputs(300)
    concepts = manylayer.learn(table | {"y": UNASKED[text](table)}).concepts
    assert {name: concept["rule"] for name, concept in concepts.items()} == {"y": text}


@pytest.mark.parametrize("seed", range(3))
def test_a_share_is_found_among_counts_that_rise_together(seed):
    rng = np.random.default_rng(seed)
    counts = np.ceil(rng.lognormal(8, 1.5, 170) * rng.lognormal(0, 0.5, (14, 170)))
    table = dict(zip("abcdefghijklmn", counts, strict=True))
    share = spoilt((table["e"] / (table["e"] + table["k"])).round(9), 2, seed)
    assert learned(table, y=share)["y"]["rule"] == "e / (e + k)"


def test_a_number_is_cut_out_of_a_text():
    table = inputs()
    table["pack"] = [f"{count:.0f} x 330 ml" for count in table.pop("c")]
    cans = [int(pack.split()[0]) * a for pack, a in zip(table["pack"], table["a"], strict=True)]
    assert learned(table, y=cans)["y"]["rule"] == 'a * number(before(pack, " "))'


def test_months_of_the_calendar_are_counted():
    rng = np.random.default_rng(0)
    start = np.datetime64("2020-01-01") + rng.integers(0, 900, 200)
    end = start + rng.integers(1, 2000, 200)
    months = (end.astype("datetime64[M]") - start.astype("datetime64[M]")).astype(int)
    rule = learned({"start": start, "end": end}, y=months)["y"]["rule"]
    assert rule == "months(month_start(start), month_start(end))"


def test_dates_in_a_lookup_are_written_as_dates(tmp_path):
    rng = np.random.default_rng(0)
    batches = rng.integers(0, 9, 400)
    due = (np.datetime64("2021-03-09") + np.append(0, rng.integers(1, 900, 8)))[batches]
    table = {"batch": np.array([*"abcdefghi"])[batches]}
    manylayer.learn(table | {"due": due}, targets="due").save(tmp_path / "model.json")
    network = manylayer.load(tmp_path / "model.json")
    assert '"a" -> date(2021, 3, 9)' in network.concepts["due"]["rule"]
    assert (network.predict(table)["due"].to_numpy() == due).all()


def test_a_column_that_is_seldom_the_least_is_in_the_minimum():
    rng = np.random.default_rng(0)
    table = {"a": rng.integers(0, 10, 3000), "b": rng.integers(-90, 400, 3000)}
    table["c"] = rng.integers(3, 150, 3000)
    assert learned(table, y=np.min([*table.values()], axis=0))["y"]["rule"] == "min(a, b, c)"


SHAPES = [
    lambda x, y, z, k: x * y + k * z,
    lambda x, y, z, k: k * x / (y + z),
    lambda x, y, z, k: x * (y - z),
    lambda x, y, z, k: np.maximum(x - y, 0) * k,
    lambda x, y, z, k: np.where(x > y, z, k * z),
    lambda x, y, z, k: x * y / z,
]


@pytest.mark.parametrize("seed", range(12))
def test_formulas_over_random_columns_hold_on_fresh_rows(seed):
    rng = np.random.default_rng(seed)
    scales, chosen = 10 ** rng.uniform(1.5, 2, 12), rng.choice(12, 3, replace=False)
    factor = rng.choice([2, 0.5, 12])

    def sample(rows):
        x = (rng.uniform(0.05, 1, (12, rows)) * scales[:, None]).round(2)
        y = SHAPES[seed % len(SHAPES)](*x[chosen], factor)
        return dict(zip("abcdefghijkl", x, strict=True)), y

    (table, y), (fresh, truth) = sample(300), sample(300)
    network = manylayer.learn(table | {"y": y}, targets="y")
    assert network.concepts["y"]["status"] == "exact"
    assert np.mean(np.isclose(network.predict(fresh)["y"].to_numpy(), truth)) >= 0.99


@pytest.mark.parametrize(
    ("hinge", "rule"),
    [
        (lambda hours: np.maximum(hours - 40, 0), "max(hours - 40, 0)"),
        (lambda hours: np.minimum(hours, 42), "min(hours, 42)"),
    ],
)
def test_a_hinge_with_few_values_is_no_set_of_bands(hinge, rule):
    hours = np.random.default_rng(0).choice([32, 35, 38, 40, 42, 45, 48, 50], 120)
    assert learned({"hours": hours}, y=hinge(hours))["y"]["rule"] == rule


def test_a_remainder_is_not_spelled_out_as_a_sum_of_steps():
    day = np.arange(420) % 21
    table = {"day": day, "second": day >= 7, "third": day >= 14}
    assert learned(table, y=day % 7)["y"]["rule"] == "day mod 7"


def test_a_total_that_drops_the_lowest_of_a_family():
    marks = np.random.default_rng(0).integers(0, 101, (3, 500))
    table = dict(zip(["quiz1", "quiz2", "quiz3"], marks, strict=True))
    rule = learned(table, y=marks.sum(axis=0) - marks.min(axis=0))["y"]["rule"]
    assert rule == "quiz1 + quiz2 + quiz3 - min(quiz1, quiz2, quiz3)"


@pytest.mark.parametrize("wrong", [0, 5])
@pytest.mark.parametrize(
    ("convert", "places", "start"),
    [(lambda kg: kg / 0.45359237, 1, "round(2.204622"), (np.log10, 4, "round(log10(kg), 4)")],
)
def test_a_long_constant_makes_no_false_exceptions(convert, places, start, wrong):
    kg = np.random.default_rng(0).integers(1, 3000, 3000)
    concept = learned({"kg": kg}, y=spoilt(convert(kg).round(places), wrong))["y"]
    assert concept["exceptions"] == wrong
    assert concept["rule"].startswith(start)
    assert not {"+", "-"} & set(concept["rule"])


def test_the_days_between_two_dates():
    rng = np.random.default_rng(0)
    start = np.datetime64("2024-01-01") + rng.integers(0, 365, 300)
    nights = rng.integers(1, 40, 300)
    concepts = learned({"arrives": start, "leaves": start + nights}, nights=nights)
    assert concepts["nights"]["rule"] == "days(arrives, leaves)"


def test_a_count_of_conditions():
    cells = np.array(list(itertools.product(range(1, 4), repeat=6)))[::2]
    table = dict(zip("uvwxyz", cells.T, strict=True))
    concept = learned(table, odd=(cells[:, :5] == 1).sum(axis=1) == 2)["odd"]
    assert concept["rule"] == "exactly 2 of (u == 1, v == 1, w == 1, x == 1, y == 1)"


def test_a_large_lookup_is_decomposed_and_fills_in_its_unseen_cells():
    rng = np.random.default_rng(0)
    cells = rng.permutation(list(itertools.product(range(5), repeat=4)))
    left, right, top = (
        (rng.permutation(25) % 3).reshape(5, 5),
        rng.integers(0, 3, (5, 5)),
        np.array([[0, 1, 2], [2, 0, 1], [1, 2, 0]]),
    )
    truth = np.array(["x", "y", "z"])[top[left[*cells.T[:2]], right[*cells.T[2:]]]]
    table = dict(zip("abcd", np.array(list("pqrst"))[cells.T], strict=True)) | {"y": truth}
    network = manylayer.learn({name: values[:450] for name, values in table.items()}, targets="y")
    assert network.concepts["y"]["rule"].count("lookup(") == 3
    assert np.mean(network.predict(table)["y"].to_numpy()[450:] == truth[450:]) == 1


def test_a_helper_found_for_one_concept_serves_another():
    table = inputs(1000)
    items = table["a"] * table["c"]
    concepts = learned(table, bulk=(items >= 1000) & table["p"], loose=items % 12)
    assert concepts["bulk"]["rule"] == "a * c >= 1000 and p"
    assert concepts["loose"]["rule"] == "a * c mod 12"


def test_two_clumps_without_edge_labels():
    rings, fresh = datasets.clumps(800), datasets.clumps(2000, seed=99)
    network = manylayer.learn(rings.table, targets="two_clumps", ignore="edge_*")
    assert (network.predict(fresh.X)["two_clumps"] == fresh.table["two_clumps"]).mean() >= 0.97


def test_cards_from_the_two_stackability_labels_alone():
    targets = ["column_stackable", "bank_stackable"]
    pairs = (
        datasets.cards().table.select("c1", "c2", *targets).sample(fraction=1, shuffle=True, seed=0)
    )
    network = manylayer.learn(pairs[:2028], targets)
    assert network.evaluate(pairs[2028:])["f1"].mean() >= 0.9


@pytest.mark.parametrize("wrong", [0, 50])
def test_a_rare_branch_is_not_taken_for_wrong_cells(wrong):
    table = inputs(2000) | {"staff": np.random.default_rng(1).random(2000) < 0.04}
    paid = spoilt(np.where(table["staff"], 0, table["a"] + table["c"]), wrong)
    found = learned(table, paid=paid)["paid"]
    assert (found["rule"], found["exceptions"]) == ("if staff then 0 else a + c", wrong)
