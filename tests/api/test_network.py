import pickle
import runpy

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import manylayer
from manylayer import InputError, InputWarning


@pytest.fixture(scope="module")
def network(orders_model):
    return manylayer.load(orders_model)


@pytest.fixture
def orders(orders_csv):
    return pl.read_csv(orders_csv)


@pytest.fixture
def parts():
    a, b = np.random.default_rng(0).integers(100, size=(2, 60))
    ids = [f"id{i}" for i in range(60)]
    return {"id": ids, "a": a, "b": b, "out_sum": a + b, "out_gap": a - b, "out_none": [None] * 60}


def test_every_public_name_resolves():
    assert all(getattr(manylayer, name) for name in dir(manylayer))
    assert not hasattr(manylayer, "Graph")


def test_the_example_table_is_what_its_generator_writes(orders_csv):
    generator = runpy.run_path(orders_csv.with_name("make_orders.py"))
    assert generator["make_orders"]() == orders_csv.read_text("utf-8")


def test_the_example_tables_layers_are_recovered(network):
    found = {n: (c["layer"], c["status"], set(c["parents"])) for n, c in network.concepts.items()}
    assert found.pop("delivery_days")[1] == "statistical"
    assert found == {
        "subtotal": (1, "exact", {"quantity", "unit_price"}),
        "shipping": (1, "near", {"zone", "service"}),
        "net": (2, "exact", {"subtotal", "discount"}),
        "tax": (3, "near", {"net"}),
        "tier": (3, "exact", {"net"}),
        "review": (3, "exact", {"net", "new_customer"}),
        "total": (4, "near", {"net", "tax", "shipping"}),
    }
    assert "order_id" not in network.inputs
    assert repr(network).startswith("<Network: 7 columns are calculated by rules; 1 ")


def test_predictions_differ_from_the_table_only_in_its_wrong_cells(network, orders):
    predicted = network.predict(orders.drop(network.concepts))
    assert predicted["tier"].equals(orders["tier"])
    assert predicted["review"].equals(orders["review"])
    assert list(np.flatnonzero(abs(predicted["total"] - orders["total"]) > 1e-6)) == [136, 411, 802]


def test_given_cells_are_kept_and_feed_later_layers(network, orders):
    rows = orders.head(2).drop("tax", "tier").with_columns(net=pl.Series([1000.0, None]))
    assert network.predict(rows)["net"].to_list() == orders["net"][:2].to_list()
    given = network.predict(rows, given=True)
    assert given["net"].to_list() == [1000, orders["net"][1]]
    assert (given["tax"][0], given["tier"][0]) == (80, "large")


def test_probabilities_are_named_by_label_and_favour_the_prediction(network, orders):
    predicted = network.predict(orders, proba=True)
    labels = np.array(["small", "medium", "large"])
    chances = predicted.select(f"P(tier={label})" for label in labels).to_numpy()
    assert chances.sum(axis=1) == pytest.approx(1)
    assert list(labels[chances.argmax(axis=1)]) == predicted["tier"].to_list()
    assert {"P(review=no)", "P(review=yes)"} < set(predicted.columns)


@pytest.mark.parametrize("kind", [pl.DataFrame, pd.DataFrame, pa.table])
def test_the_kind_of_table_that_comes_in_goes_out(network, orders, kind):
    table = kind(orders.drop("total").to_dict(as_series=False))
    assert type(network.predict(table)) is type(table)
    scores = network.evaluate(table)
    assert type(scores) is type(table)
    assert len(scores) == 7


def test_evaluation_reports_both_scores_beside_the_baseline(network, orders):
    doubled = orders.with_columns(unit_price=2 * pl.col("unit_price"))
    tier = network.evaluate(doubled).filter(name="tier").row(0, named=True)
    assert tier["from_inputs"] < tier["given_parents"] == 1
    assert tier["baseline"] == orders["tier"].value_counts()["count"].max() / 1000


def test_columns_are_matched_by_name_and_only_needed_ones_are_missed(network, orders):
    shuffled = orders.select(reversed(orders.columns)).drop("order_id").with_columns(extra=1)
    assert network.predict(shuffled).columns == shuffled.columns
    with pytest.raises(InputError, match="no columns 'quantity', 'discount', which the model's"):
        network.predict(orders.drop("discount", "quantity"))
    with pytest.raises(InputError, match="no true values to score against"):
        network.evaluate(orders.drop(network.concepts))


def test_pickling_changes_nothing(network, orders):
    assert pickle.loads(pickle.dumps(network)).predict(orders).equals(network.predict(orders))


def test_a_glob_passes_over_what_cannot_be_learned_or_is_ignored(parts):
    network = manylayer.learn(parts, "out_*", ignore="out_gap")
    assert (network.inputs, list(network.concepts)) == (("a", "b"), ["out_sum"])
    assert "Skipped (ignored): out_gap." in str(network)
    assert "Skipped (empty column): out_none." in str(network)


def test_a_target_named_in_full_prevails_over_an_ignoring_glob(parts):
    assert list(manylayer.learn(parts, "out_sum", ignore="out_*").concepts) == ["out_sum"]


def test_a_column_may_be_named_by_an_integer(parts):
    table = pd.DataFrame({0: parts["a"], 1: 3 * parts["a"]})
    assert manylayer.learn(table, 1).concepts["1"]["rule"] == "3*`0`"


@pytest.mark.parametrize(
    ("targets", "options", "message"),
    [
        (None, {"ignore": "*"}, "so there is nothing to learn"),
        ("out_sum", {"seed": None}, "seed must be a whole number, not None"),
        ("out_sun", {}, "no column 'out_sun'. Did you mean 'out_sum'"),
        (["out_sum", "out_none"], {}, r"'out_none' cannot be learned \(empty column\)"),
        ("out_n*", {}, r"'out_none' cannot be learned \(empty column\)"),
        ("out_sum", {"ignore": ["out_sum"]}, "both a target and ignored"),
        ("out_sum", {"seed": -1}, "seed must be at least 0"),
    ],
)
def test_an_impossible_request_is_refused(parts, targets, options, message):
    with pytest.raises(InputError, match=message):
        manylayer.learn(parts, targets, **options)


def test_a_warning_points_at_the_line_that_called(tmp_path):
    rows = "".join(f"{a},{2 * a}\n" for a in range(30))
    (path := tmp_path / "titled.csv").write_text(f"Sales\n\na,b\n{rows}oops,4\n")
    with pytest.warns(InputWarning) as doubts:
        manylayer.learn(path, "b").predict(path)
    assert [doubt.filename for doubt in doubts] == [__file__] * 4


def test_an_argument_of_the_wrong_type_is_named(network, orders):
    with pytest.raises(InputError, match="to_sql takes the name of a database table, such as"):
        network.to_sql(orders)
    with pytest.raises(InputError, match="The changes must be a dict of values, such as"):
        network.explain(orders, 1, changes=[("net", 1)])
    with pytest.raises(InputError, match="The tolerance is None. Give a finite number"):
        network.check(orders, tolerance=None)
    with pytest.raises(InputError, match="more than 0 seconds, not '3'"):
        manylayer.learn(orders, time_limit="3")


def test_none_names_no_keys(network, orders):
    assert network.check(orders, keys=None).equals(network.check(orders))
    assert network.to_sql(keys=None) == network.to_sql()


def test_scores_keep_their_types_where_they_are_blank_throughout(network, orders):
    scores = network.evaluate(orders.select(*network.inputs, "delivery_days"))
    assert scores.select("exceptions", "f1").rows() == [(None, None)]
    assert scores.schema == network.evaluate(orders).schema
