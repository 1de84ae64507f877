"""Small inputs of the kinds that break libraries like this one, through the public surface."""

import os
import pickle
import subprocess
import sys
from copy import deepcopy

import numpy as np
import pandas as pd
import polars as pl
import pytest
from engines import Engine
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import manylayer
from manylayer import FrontierLearner, InputError, InputWarning, StreamToLayers

X = np.tile(np.arange(10), 8)
OTHER = np.random.default_rng(0).integers(0, 50, len(X))
HIGH = X > 4


def rules(network):
    return {name: (one["rule"], one["status"]) for name, one in network.concepts.items()}


def in_sql(network, rows, dialect="duckdb", types=None):
    engine = Engine(dialect)
    engine.load(rows, types=types)
    try:
        return pl.DataFrame(engine.query(network.to_sql(dialect=dialect)))
    finally:
        engine.connection.close()


@pytest.fixture
def csv(tmp_path):
    def csv(text):
        (tmp_path / "t.csv").write_text(text, "utf-8")
        return tmp_path / "t.csv"

    return csv


def test_constant_targets_are_constants_and_the_others_are_learned():
    y = pd.DataFrame({"zero": 0, "same": -2.5, "high": HIGH})
    model = FrontierLearner().fit(pd.DataFrame({"x": X}), y)
    assert rules(model.network_) == {
        "zero": ("false", "exact"),
        "same": ("-2.5", "exact"),
        "high": ("x >= 5", "exact"),
    }
    chances = model.predict_proba(pd.DataFrame({"x": X}))
    assert [one.shape for one in chances] == [(80, len(classes)) for classes in model.classes_]
    assert_allclose(chances[0].sum(axis=1), 1)


def test_targets_that_are_never_known_together():
    x, is_odd = np.repeat(np.arange(10), 8), np.arange(80) % 2 == 1
    table = {"x": x, "p": np.where(is_odd, np.nan, x > 4), "q": np.where(is_odd, x > 2, np.nan)}
    network = manylayer.learn(table, ["p", "q"])
    assert rules(network) == {"p": ("x >= 5", "exact"), "q": ("x >= 3", "exact")}
    assert network.evaluate(table)["rows"].to_list() == [40, 40]
    assert network.check(table).is_empty()


def test_a_later_batch_brings_a_new_class_and_a_new_column():
    inputs = pd.DataFrame({"spent": X})
    y = pd.DataFrame(
        {"tier": np.select([X < 4, X < 8], ["basic", "silver"], "gold"), "vip": X >= 8}
    )
    model = FrontierLearner().partial_fit(inputs[X < 8], y.loc[X < 8, ["tier"]])
    assert model.classes_[0].tolist() == ["basic", "silver"]
    pd.testing.assert_frame_equal(model.partial_fit(inputs, y).predict(inputs), y)


@pytest.mark.parametrize("labels", [("reject", "accept"), (3, 7), ("No", "Yes")])
def test_answers_are_in_the_labels_that_were_taught(labels):
    network = manylayer.learn({"x": X, "y": [labels[high] for high in HIGH.tolist()]}, "y")
    rows = [{"x": 0}, {"x": 9}]
    assert network.predict(rows)["y"].to_list() == list(labels)
    assert network.explain(rows, row=2)["value"][0] == str(labels[1])
    assert in_sql(network, rows)["y"].to_list() == list(labels)


@pytest.mark.parametrize("dtype", [bool, "boolean", "Int64", "category", object])
def test_a_target_of_any_type_with_a_blank_has_the_same_rule(dtype):
    y = pd.Series(HIGH).astype(dtype)
    y = y if dtype is bool else y.mask(y.index == 3)
    network = manylayer.learn(pd.DataFrame({"x": X, "y": y}), "y")
    assert rules(network) == {"y": ("x >= 5", "exact")}


def test_a_blank_input_and_an_empty_one():
    x = np.where(np.arange(80) == 3, np.nan, X)
    network = manylayer.learn({"x": x, "empty": np.full(80, np.nan), "y": 3 * X}, "y")
    assert rules(network) == rules(manylayer.learn({"x": x, "y": 3 * X}, "y"))
    rows = [{"x": 2.0, "empty": None}, {"x": None, "empty": 1.0}]
    assert network.predict(rows)["y"].to_list() == [6, None]
    assert in_sql(network, rows)["y"].to_list() == [6, None]


def test_a_category_first_seen_when_predicting():
    zone = np.array(["north", "south", "east"])[X % 3]
    network = manylayer.learn({"zone": zone, "fee": np.array([5, 8, 13])[X % 3]}, "fee")
    with pytest.warns(InputWarning, match="Column 'zone' holds 'west', which the model has not"):
        result = network.predict({"zone": ["north", "west", "east", "south"]})
    assert result["zone"][1] == "west"
    assert result["fee"].gather([0, 2, 3]).to_list() == [5, 13, 8]
    is_east = manylayer.learn({"zone": zone, "y": zone == "east"}, "y")
    with pytest.warns(InputWarning, match="holds 'west'"):
        assert is_east.predict({"zone": ["west"]})["y"].to_list() == [None]


def test_columns_reordered_added_and_removed():
    network = manylayer.learn({"a": X, "b": OTHER, "y": X - OTHER}, "y")
    assert network.predict({"extra": ["kept"], "b": [1], "a": [5]}).row(0) == ("kept", 1, 5, 4)
    with pytest.raises(InputError, match="The table has no column 'b', which the model's rules"):
        network.predict({"a": [5]})


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
def test_sparse_input_gives_the_rules_of_dense_input(form):
    inputs, y = np.column_stack([X, OTHER]), np.column_stack([HIGH, OTHER >= 20]).astype(int)
    dense = rules(FrontierLearner().fit(inputs, y).network_)
    held = sparse.coo_matrix(inputs).asformat(form)
    model = FrontierLearner().fit(held, sparse.coo_array(y).asformat(form))
    assert rules(model.network_) == dense
    assert_array_equal(model.predict(held), y)


def test_constant_inputs_are_in_no_rule():
    network = manylayer.learn({"year": [2020] * 80, "pad": [0] * 80, "x": X, "y": 3 * X}, "y")
    assert rules(network) == {"y": ("3*x", "exact")}


def test_huge_and_infinite_inputs():
    x = (X + 1) * 1e306
    assert rules(manylayer.learn({"x": x, "y": 3 * x}, "y")) == {"y": ("3*x", "exact")}
    with pytest.warns(InputWarning, match="Column 'x', row 6: 'inf' is not a number"):
        manylayer.learn({"x": np.where(HIGH, np.inf, X), "y": X}, "y")


@pytest.mark.parametrize("name", ["vat %", "max", "and", "2024", "a+b", 0])
def test_an_odd_name_is_quoted(name):
    table = pd.DataFrame({name: X, "y": 3 * X})
    network = manylayer.learn(table, "y")
    assert rules(network) == {"y": (f"3*`{name}`", "exact")}
    assert_array_equal(network.predict(table[[name]])["y"], 3 * X)


def test_names_survive_any_locale(csv, tmp_path):
    table = csv(
        "größe,Δt,価格\n" + "".join(f"{x},{t},{x + t}\n" for x, t in zip(X, OTHER, strict=True))
    )
    manylayer.learn(table, "価格").save(tmp_path / "m.json")
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    def run(encoding, *arguments):
        env = os.environ | locale | {"PYTHONIOENCODING": encoding}
        return subprocess.check_output([sys.executable, "-m", "manylayer", *arguments], env=env)

    assert rb"\u4fa1\u683c = gr\xf6\xdfe" in run("ascii", "show", tmp_path / "m.json")
    assert b"\\u4fa1\\u683c = gr\xf6\xdfe" in run("cp1252", "show", tmp_path / "m.json")
    assert rb"\u4fa1\u683c" in run("ascii", "evaluate", tmp_path / "m.json", table)
    assert run("cp1252", "predict", tmp_path / "m.json", table) == table.read_bytes()


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
def test_sql_is_escaped(dialect):
    state = np.where(OTHER % 2, "won't ship", "sent")
    table = pl.DataFrame({"unit price": X, "order": state})
    answers = np.where(OTHER % 2, 0, 2 * X)
    network = manylayer.learn(table.with_columns(pl.Series('size "xl"', answers)), 'size "xl"')
    assert_array_equal(network.predict(table)['size "xl"'], answers)
    assert_array_equal(in_sql(network, table.to_dicts(), dialect)['size "xl"'], answers)


@pytest.mark.parametrize("learner", [FrontierLearner, StreamToLayers])
@pytest.mark.parametrize("copy", [deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_half_way_through_a_stream_changes_nothing(learner, copy):
    inputs = np.column_stack([X, OTHER])
    whole = learner().partial_fit(inputs, HIGH)
    resumed = copy(learner().partial_fit(inputs[:40], HIGH[:40])).partial_fit(
        inputs[40:], HIGH[40:]
    )
    assert resumed.network_.concepts == whole.network_.concepts


def test_a_repeated_header_is_refused(csv):
    with pytest.raises(InputError, match="2 columns named 'qty'"):
        manylayer.learn(csv("qty,qty,total\n1,2,3\n"))


@pytest.mark.parametrize(
    "labels", [("2", "4", "more"), ("18-22", "23-26"), ("Low", "High", "None")]
)
def test_labels_stay_as_they_were_typed(csv, labels):
    table = csv("x,y\n" + "".join(f"{x},{label}\n" for x, label in enumerate(labels)) * 20)
    network = manylayer.learn(table, "y")
    assert network.concepts["y"]["rows"] == 20 * len(labels)
    assert network.predict({"x": range(len(labels))})["y"].to_list() == list(labels)


def test_accountants_money_under_padded_headers(csv):
    table = csv(' Sales , Twice \n" $32,370.00 ",\n $-   ,\n" $(4,533.75)",\n')
    result = manylayer.learn({"Sales": X, "Twice": 2.5 * X}, "Twice").predict(table)
    assert result.columns == ["Sales", "Twice"]
    assert result["Sales"].to_list() == [32370, 0, -4533.75]


def test_a_row_with_too_few_or_too_many_fields(csv):
    network = manylayer.learn({"a": X, "b": OTHER, "y": X + OTHER}, "y")
    with pytest.warns(InputWarning, match="Line 3 of .* has 1 of 2 fields; the rest are read as"):
        assert network.predict(csv("a,b\n1,2\n3"))["y"].to_list() == [3, None]
    with pytest.raises(InputError, match="Line 3 of .* has 3 fields but the header has 2"):
        network.predict(csv("a,b\n1,2\n3,4,5\n"))


def test_an_id_is_never_a_key():
    rows = np.random.default_rng(0).permutation(80)
    texts = {"id": [f"A{i}" for i in rows], "note": [f"called {i} times, no reply" for i in rows]}
    table = texts | {"number": rows, "y": OTHER % 2}
    assert manylayer.learn(table).concepts["id"]["rule"] == 'concat("A", text(number))'
    assert "y" not in manylayer.learn(table).concepts
    network = manylayer.learn(table, "y")
    assert network.concepts["y"]["status"] == "unlearned"
    assert "Skipped (identifier or free text): id, note." in str(network)


@pytest.mark.parametrize(
    "estimator", [DecisionTreeClassifier(random_state=0), LogisticRegression()]
)
def test_sixty_sorted_rows_with_five_positive(estimator):
    needed = manylayer.samples_needed(estimator, np.arange(60.0)[:, None], np.arange(60) >= 55)
    assert needed.status != "measured"
    assert needed.status == "too little data" or needed.low < needed.high
    assert "91.7%" in str(needed)
