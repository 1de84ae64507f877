"""Statistical units on planted tables: what they read, and how they fare on fresh rows."""

import numpy as np
import pytest
from planting import inputs, learned, spoilt
from scipy.special import expit

import manylayer
from manylayer.errors import InputWarning


def noise(rows=400, seed=1):
    return np.random.default_rng(seed).normal(size=rows)


def normals(rows, seed, count=6):
    rng = np.random.default_rng(seed)
    return {f"x{i}": rng.normal(size=rows).round(2) for i in range(count)}, rng


def test_a_noisy_multiple_reads_only_the_column_and_not_its_other_multiples():
    table = inputs()
    c = table["c"]
    y = learned(table, triple=3 * c, half=c / 2, y=(2 * c + 3 * noise()).round(2))["y"]
    assert (y["status"], y["parents"], y["layer"]) == ("statistical", ["c"], 1)
    assert float(y["rule"].partition("*")[0]) == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize(
    ("shape", "sign"),
    [
        (lambda t: np.maximum(t["a"] - 60, 0) / 3, "(a, "),
        (lambda t: 6 * (t["price"] >= 50), "price >= 50"),
        (lambda t: t["b"] * t["c"] / 50, "b * c"),
        (lambda t: 7 * (t["p"] & ~t["q"]), "p and not q"),
        (lambda t: 5 * np.log(t["price"]), "log("),
        (lambda t: 6 * np.isin(t["c"], (3, 11, 12, 20, 27)), "lookup(c"),
    ],
    ids=["hinge", "step", "product", "conjunction", "log", "lookup"],
)
def test_a_planted_helper_is_found_and_leaves_only_the_noise(shape, sign):
    table = inputs(600)
    y = (shape(table) + noise(600)).round(2)
    concept = learned(table, y=y)["y"]
    assert sign in concept["rule"]
    assert concept["size"] <= 12
    assert concept["score"] == pytest.approx(1 - 1 / y.var(), abs=0.03)


def test_blanks_are_filled_and_may_themselves_tell(tmp_path):
    table = inputs()
    gone = table["weight"] > 100
    y = (table["a"] / 10 + table["b"] / 5 + 6 * gone + noise()).round(2)
    data = {"a": table["a"], "b": np.where(gone, np.nan, table["b"]), "y": y}
    manylayer.learn(data, "y").save(tmp_path / "model.json")
    network = manylayer.load(tmp_path / "model.json")
    concept = network.concepts["y"]
    assert "b is blank" in concept["rule"]
    assert "fill" not in concept["rule"]
    assert concept["fills"] == pytest.approx({"a": 52, "b": 20}, abs=3)
    rows = network.predict({"a": [None, concept["fills"]["a"], 50], "b": [1, 1, None]})["y"]
    assert rows[0] == rows[1]
    assert rows[2] == pytest.approx(5 + 4 + 6, abs=1)


def test_noisy_logic_is_its_own_unit():
    table = inputs(800)
    y = (table["p"] & table["q"]) | ~table["r"]
    network = manylayer.learn(table | {"y": spoilt(y, 100)}, "y")
    concept, answers = network.concepts["y"], network.predict(table, proba=True)
    assert (concept["status"], concept["closest"]) == ("statistical", None)
    assert concept["size"] <= 6
    assert answers["y"].to_list() == y.tolist()
    assert answers[:, -1].to_numpy() == pytest.approx(np.where(y, 7 / 8, 1 / 8), abs=0.04)


def test_a_lookup_with_flipped_labels_is_its_own_unit():
    table = inputs(800)
    cells = np.char.add(table["zone"], table["size"])
    y = np.array(list("ABCCABBCAACB"))[np.unique(cells, return_inverse=True)[1]]
    network = manylayer.learn(table | {"y": spoilt(y, 80)}, "y")
    assert network.concepts["y"]["status"] == "statistical"
    assert network.concepts["y"]["rule"].startswith("lookup(")
    assert network.predict(table)["y"].to_list() == y.tolist()


def test_what_came_closest_is_told_beside_a_better_unit():
    table = inputs()
    total = table["a"] + table["b"]
    y = np.where(table["weight"] > 100, total + 20 * np.abs(noise()), total).round()
    concept = learned({name: table[name] for name in "abc"}, y=y)["y"]
    assert concept["status"] == "statistical"
    assert concept["closest"] == {"rule": "a + b", "rows": 400, "exceptions": (y != total).sum()}


def test_a_rare_label_gets_a_low_cut_off_and_keeps_its_probabilities():
    def sample(rows, seed):
        table, rng = normals(rows, seed, 4)
        chance = expit(table["x0"] + table["x1"] - 3.5)
        return table | {"y": rng.random(rows) < chance}, chance

    network, (fresh, chance) = manylayer.learn(sample(2000, 0)[0], "y"), sample(5000, 1)
    answers = network.predict(fresh, proba=True)
    stated, said = answers[:, -1].to_numpy(), answers["y"].to_numpy()
    assert np.abs(stated - chance).mean() < 0.015
    assert 0.14 < stated[~said].max() <= stated[said].min() < 0.3


def test_a_lone_balanced_label_is_cut_at_a_half():
    table, rng = normals(600, 0)
    y = rng.random(600) < expit(table["x0"] - table["x1"])
    answers = manylayer.learn(table | {"y": y}, "y").predict(table, proba=True)
    assert answers[:, -1].filter(answers["y"]).min() == pytest.approx(0.5, abs=0.02)


def test_a_hopeless_label_does_not_flood_the_predictions():
    table, rng = normals(600, 0, 3)
    table["clear"] = rng.random(600) < expit(3 * table["x0"])
    table["hopeless"] = rng.random(600) < expit(0.5 * table["x1"] - 1.7)
    network = manylayer.learn(table, ["clear", "hopeless"])
    assert network.concepts["hopeless"]["status"] == "statistical"
    assert network.predict(table)["hopeless"].mean() < 0.05


def test_a_child_is_never_predicted_without_its_parent():
    table, rng = normals(600, 0, 3)
    table["animal"] = rng.random(600) < expit(2 * table["x0"])
    table["dog"] = table["animal"] & (rng.random(600) < expit(2 * table["x1"]))
    network = manylayer.learn(table, ["dog", "animal"])
    assert network.concepts["dog"]["rule"].startswith("animal and ")
    answers = network.predict(normals(3000, 1, 3)[0], proba=True)
    animal, dog = answers[:, -3], answers[:, -1]
    assert answers["dog"].any()
    assert not (answers["dog"] & ~answers["animal"]).any()
    assert (dog <= animal).all()
    assert dog.mean() == pytest.approx(0.25, abs=0.04)


def test_exactly_one_of_n_is_predicted():
    table, rng = normals(500, 0, 4)
    scores = 2 * np.array(list(table.values())).T + [2, 0, -1, -2] + rng.gumbel(size=(500, 4))
    labels = {f"is{k}": scores.argmax(axis=1) == k for k in range(4)}
    answers = manylayer.learn(table | labels, "is*").predict(normals(3000, 1, 4)[0])[list(labels)]
    assert (answers.sum_horizontal() == 1).all()
    assert answers.to_numpy().any(axis=0).all()


def test_small_counts_are_predicted_by_their_mean():
    table, rng = normals(400, 0, 3)
    concept = learned(table, y=rng.poisson(np.exp(table["x0"] / 2)))["y"]
    assert (concept["metric"], concept["parents"]) == ("r2", ["x0"])


def test_a_unit_is_still_fitted_when_time_is_up():
    table = inputs()
    with pytest.warns(InputWarning, match="cut short"):
        network = manylayer.learn(table | {"y": table["a"] + 5 * noise()}, "y", time_limit=1e-9)
    assert network.concepts["y"]["parents"] == ["a"]
    assert network.concepts["y"]["score"] > 0.95


def test_rows_that_come_out_blank_do_not_count_against_a_rule():
    table = inputs()
    total = table["a"] + table["b"]
    table["a"][:100] = np.nan
    concept = learned(table, y=total)["y"]
    assert (concept["rows"], concept["from_inputs"]) == (300, 1)


def test_float_noise_follows_the_size_of_the_terms():
    rng = np.random.default_rng(0)
    opening, change = rng.normal(1e7, 30, 300).round(2), rng.uniform(-9, 9, 300).round(2)
    large = learned({"opening": opening, "closing": (opening + change).round(2)}, y=change)["y"]
    assert (large["rule"], large["status"], large["tolerance"]) == ("closing - opening", "exact", 0)
    a, b = rng.integers(1, 999, (2, 300)) * 1e-16
    tiny = learned({"a": a, "b": b}, y=spoilt(a + b, 3))["y"]
    assert (tiny["rule"], tiny["exceptions"]) == ("a + b", 3)
