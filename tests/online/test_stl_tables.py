"""Ordinary tables and streams: mixed kinds, blanks, concepts beyond reach, and bad input."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import manylayer
from manylayer import InputError, InputWarning, StreamToLayers

RNG = np.random.default_rng(0)
ROWS = 400
A, B = RNG.integers(20, size=(2, ROWS))
PRICE = RNG.integers(100, 5000, size=ROWS) / 100
ZONE = RNG.choice(["near", "far", "abroad"], size=ROWS)
X = pl.DataFrame({"a": A, "b": B, "price": PRICE, "zone": ZONE})


def fitted(concepts, inputs=X, **settings):
    settings = {"linear_c": 4} | settings  # The paper waits millions of rows for a number.
    return StreamToLayers(**settings).fit(inputs, pl.DataFrame(concepts))


def test_rules_come_back_in_the_columns_own_units(tmp_path):
    y = {
        "net": 3 * A - B + 7,
        "cost": np.round(PRICE + 2.5 * (A >= 12), 2),
        "many": A >= 12,
        "few": B <= 4,
        "either": (A >= 12) | (B <= 4),
        "is_far": ZONE == "far",
    }
    model = fitted(y)
    concepts = model.network_.concepts
    assert concepts["net"]["rule"] == "3*a - b + 7"
    assert concepts["cost"]["rule"] == "price + 2.5*many"
    assert (concepts["many"]["rule"], concepts["few"]["rule"]) == ("a >= 12", "b <= 4")
    assert concepts["either"]["layer"] > 1
    assert {concept["status"] for concept in concepts.values()} == {"exact"}
    model.network_.save(tmp_path / "model.json")
    assert (
        manylayer.load(tmp_path / "model.json")
        .predict(X)
        .drop(X.columns)
        .equals(model.network_.predict(X).drop(X.columns))
    )


def test_a_rounded_fraction_is_exact_as_rounded():
    concept = fitted({"tax": np.round(PRICE * 0.173, 2)}).network_.concepts["tax"]
    assert (concept["status"], concept["parents"]) == ("exact", ["price"])


def test_a_category_is_learned_and_built_upon():
    band = np.array(["low", "middle", "high"])[(A >= 6).astype(int) + (A >= 14)]
    y = {"band": band, "extreme": band != "middle"}
    model = fitted(y)
    assert model.unlearned_ == []
    assert model.predict(X).equals(pl.DataFrame(y))
    assert "band" in model.network_.concepts["extreme"]["parents"]


def test_blanks_are_not_stated():
    row = pl.int_range(ROWS)
    gappy = X.with_columns(pl.when(row % 5 > 0).then("a"), pl.when(row % 7 > 0).then("zone"))
    total = pl.DataFrame({"total": A + B}).select(pl.when(row % 3 > 0).then("total"))
    concept = fitted(total, gappy).network_.concepts["total"]
    assert (concept["rule"], concept["status"]) == ("a + b", "exact")
    assert concept["rows"] == sum(i % 5 > 0 and i % 3 > 0 for i in range(ROWS))


def test_inputs_that_are_never_stated_together_starve_nobody():
    first = pl.int_range(ROWS) % 2 == 0
    apart = X.select(pl.when(first).then("a"), pl.when(~first).then("b"))
    concepts = fitted(apart.select(p=pl.col("a") >= 5, q=pl.col("b") >= 9), apart).network_.concepts
    assert [(c["rule"], c["rows"]) for c in concepts.values()] == [("a >= 5", 200), ("b >= 9", 200)]


def test_what_cannot_be_learned_is_named_and_not_called_a_rule():
    noise = np.random.default_rng(1).normal(size=(3, ROWS))
    y = {"many": A >= 12, "coin": noise[0] > 0, "rough": A + 3 * noise[1], "high": B + noise[2] > 9}
    with pytest.warns(InputWarning, match="STL has not learned 'coin', 'rough', 'high'."):
        model = fitted(y)
    concepts = model.network_.concepts
    statuses = [concepts[name]["status"] for name in y]
    assert statuses == ["exact", "unlearned", "statistical", "statistical"]
    assert concepts["rough"]["score"] == pytest.approx(A.var() / (A.var() + 9), abs=0.05)
    assert model.n_observations_ < 2_000_000


def test_a_rare_exception_that_the_streak_missed_is_counted():
    a = np.random.default_rng(2).integers(20, size=(20_000, 1))
    y = (a[:, 0] >= 12) ^ (np.arange(20_000) == 19_999)
    model = StreamToLayers(pruning=None, shuffle=False).fit(a, y)
    concept = model.network_.concepts["y"]
    assert (model.unlearned_, concept["status"], concept["exceptions"]) == ([], "near", 1)


def test_fit_takes_no_more_than_it_is_allowed_and_partial_fit_goes_on():
    with pytest.warns(InputWarning, match="After 50 observations"):
        model = fitted({"many": A >= 12}, max_observations=50)
    model.partial_fit(X, pl.DataFrame({"few": B <= 4, "never": [None] * ROWS}))
    assert model.n_observations_ == 50 + ROWS
    assert set(model.network_.concepts) == {"many", "few", "never"}
    assert model.predict(X)["never"].is_null().all()
    assert model.network_.concepts["many"]["rows"] == 50


def test_a_late_label_never_reads_what_rests_on_its_own_column():
    model = StreamToLayers(streak_factor=50, threshold_epsilon=0.1)
    for most in (2, 3):
        p, q = np.random.default_rng(most).integers([[most], [2]], size=(2, 8000))
        y = pl.DataFrame({"kind": np.array(["u", "v", "w"])[np.where(p == 2, 2, p & q)]})
        model.partial_fit(pl.DataFrame({"p": p % 2, "q": q}), y.with_columns(odd=p % 2 ^ q))
    assert "kind" in model.network_.concepts["odd"]["parents"]
    assert "odd" not in model.network_.concepts["kind"]["parents"]


def test_dates_and_crowds_of_labels_are_skipped():
    wide = X.with_columns(
        day=pl.date(2024, 1, pl.col("a") + 1), code=pl.format("c{}", pl.int_range(ROWS) % 250)
    )
    text = str(fitted({"many": A >= 12}, wide).network_)
    assert "Skipped (a date): day." in text
    assert "Skipped (too many labels): code." in text


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pruning": "all"}, "pruning must be 'single', 'randomized' or None, not 'all'."),
        ({"linear_step": 0}, "linear_step must be a number above 0, not 0."),
        ({"delta": 2}, "delta must be a number between 0 and 1, not 2."),
        ({"max_observations": 0}, "max_observations must be a whole number, 1 or more, not 0."),
        ({"max_observations": 1e5}, "must be a whole number, 1 or more, not 100000.0."),
        ({"random_state": -1}, "seed must be at least 0, not -1."),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        fitted({"many": A >= 12}, **settings)


@pytest.mark.parametrize(
    ("inputs", "concepts", "message"),
    [
        ({"b": 1}, {"a": True}, "'a' was an input, and cannot now be a concept. Rename it."),
        ({"many": 1}, {}, "'many' was a concept, and cannot now be an input. Rename it."),
        ({"c": 1}, {"c": True}, "'c' is both an input and a concept. Rename one."),
        ([3], {}, "learn_one takes two dicts"),
        ({"a": [3, 4]}, {}, "learn_one takes one value for 'a', not a list. Give several rows to"),
        ({"a": 3}, {"new": (True,)}, "learn_one takes one value for 'new', not a tuple."),
    ],
)
def test_a_bad_observation_is_refused_whole(inputs, concepts, message):
    model = StreamToLayers().learn_one({"a": 3}, {"many": False})
    with pytest.raises(InputError, match=message):
        model.learn_one(inputs, concepts)
    assert (model.n_observations_, model.network_.inputs) == (1, ("a",))


def test_a_stream_refuses_endless_labels():
    names = pl.DataFrame({"name": [f"n{i}" for i in range(ROWS)]})
    with pytest.raises(InputError, match="'name' has more than 200 labels. Group them"):
        StreamToLayers().partial_fit(names, A >= 12)


def test_the_command(tmp_path):
    X.with_columns(many=A >= 12, coin=RNG.random(ROWS) < 0.5).write_csv(tmp_path / "t.csv")
    command = [sys.executable, "-m", "manylayer", "learn", "t.csv", "--learner", "stl"]
    done = subprocess.run(
        [*command, "-t", "many", "-t", "coin"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0
    assert "many = a >= 12" in done.stdout
    assert "STL has not learned 'coin'." in done.stderr
    assert len(json.loads((tmp_path / "t.model.json").read_text())["concepts"]) == 2
