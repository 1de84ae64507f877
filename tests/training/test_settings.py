"""Prior knowledge: what each key does, and how a mistake in it is told."""

import numpy as np
import polars as pl
import pytest
from planting import inputs
from sklearn.base import clone

import manylayer
from manylayer import InputError, InputWarning

GIVEN = inputs(200)
TABLE = {name: GIVEN[name] for name in ("a", "b", "c", "size")} | {
    "twice": 2 * GIVEN["a"],
    "total": GIVEN["a"] + GIVEN["b"],
    "over": GIVEN["a"] + GIVEN["b"] >= 70,
}


def concepts(targets, settings, table=TABLE):
    return manylayer.learn(table, targets, settings=settings).concepts


def test_a_kind_turns_codes_into_labels_and_labels_into_numbers():
    table = {"code": [1, 2, 3] * 10, "padded": ["01", "07", "12"] * 10, "fee": [5, 9, 2] * 10}
    network = manylayer.learn(
        table, "fee", ignore="padded", settings={"code": {"kind": "category"}}
    )
    assert network.concepts["fee"]["rule"].startswith('lookup(code: "1" -> 5')
    table["next"] = [2, 8, 13] * 10
    settings = {"padded": {"kind": "number"}}
    network = manylayer.learn(table, "next", ignore=["code", "fee"], settings=settings)
    assert network.concepts["next"]["rule"] == "padded + 1"


def test_an_order_decides_a_label_that_no_row_holds():
    table = {"size": GIVEN["size"], "big": np.isin(GIVEN["size"], ["L", "XL"])}
    settings = {"size": {"order": ["XS", "S", "M", "L", "XL", "XXL"]}}
    network = manylayer.learn(table, "big", settings=settings)
    assert network.predict({"size": ["XS", "XXL"]})["big"].to_list() == [False, True]


def test_a_forbidden_parent_is_not_read_and_a_required_one_is():
    assert concepts("total", {"total": {"forbidden": "a"}})["total"]["rule"] == "b + 0.5*twice"
    over = concepts("over", {"over": {"required": ["a", "b"]}})["over"]
    assert over["status"] == "exact"
    assert {"a", "b"} <= set(over["parents"])


def test_a_statistical_unit_keeps_off_forbidden_parents_too():
    noisy = GIVEN["a"] + GIVEN["b"] + np.random.default_rng(0).normal(0, 10, 200)
    settings = {"noisy": {"forbidden": ["t*", "over", "a"]}}
    concept = concepts("noisy", settings, TABLE | {"noisy": noisy})["noisy"]
    assert (concept["status"], list(concept["parents"])) == ("statistical", ["b"])


def test_a_required_parent_turns_a_relation_round():
    found = concepts(["a", "twice"], {"a": {"required": "twice"}}, TABLE | {"total": GIVEN["c"]})
    assert found["a"]["rule"] == "0.5*twice"
    assert "a" not in found["twice"]["parents"]


def test_a_required_parent_of_no_use_is_warned_of():
    with pytest.warns(InputWarning, match="'total' could not use its required parent 'size'"):
        concepts("total", {"total": {"required": "size"}})


@pytest.mark.parametrize("targets", ["over", None])
def test_a_hand_rule_makes_a_target_and_is_built_upon(targets):
    found = concepts(targets, {"total": {"rule": "b + twice - a"}})
    assert (found["total"]["rule"], found["total"]["status"]) == ("b + twice - a", "exact")
    assert found["over"]["rule"] == "total >= 70"


def test_a_hand_rule_that_fails_is_kept_with_a_count():
    holds = np.count_nonzero(GIVEN["b"] == GIVEN["c"])
    with pytest.warns(InputWarning, match=f"'total' holds on {holds} of 200 rows"):
        found = concepts("total", {"total": {"rule": "a + c"}})["total"]
    assert (found["rule"], found["status"]) == ("a + c", "statistical")


def test_a_file_says_the_same_as_a_dict(tmp_path):
    (path := tmp_path / "known.toml").write_text('[total]\nforbidden = ["a"]\n')
    assert concepts("total", path) == concepts("total", {"total": {"forbidden": ["a"]}})


def test_the_estimator_takes_settings_for_both_X_and_y():
    table = pl.DataFrame(TABLE)
    X, y = table.select("a", "b", "twice"), table.select("total", "over")
    settings = {"total": {"forbidden": "a"}, "over": {"rule": "total > 69"}}
    found = clone(manylayer.FrontierLearner(settings=settings)).fit(X, y).network_.concepts
    assert [found[name]["rule"] for name in y.columns] == ["b + 0.5*twice", "total > 69"]
    with pytest.raises(InputError, match="'twice' has a rule but is in X"):
        manylayer.FrontierLearner(settings={"twice": {"rule": "2*a"}}).fit(X, y)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["a"], "The settings cannot be a list"),
        ("absent.toml", "Cannot read absent.toml"),
        ({"a": "number"}, "Settings for 'a': Put keys under the column's name"),
        ({"a": {"requires": []}}, "no key 'requires'. Did you mean 'required'?"),
        ({"a": {"kind": "categorical"}}, "no kind 'categorical'. Did you mean 'category'?"),
        ({"totl": {}}, "no column 'totl'. Did you mean 'total'?"),
        ({"total": {"required": "twise"}}, "no column 'twise'. Did you mean 'twice'?"),
        ({"total": {"rule": "twise + b"}}, "no column 'twise'. Did you mean 'twice'?"),
        ({"total": {"required": {"a": 1}}}, "Its required must be a list"),
        ({"size": {"order": ["S", "M", "L"]}}, "Its order lacks 'XL'. List every label."),
        ({"size": {"order": ["S", "S"]}}, "lists a label twice"),
        ({"a": {"kind": "number", "order": [1, 2]}}, "Only a category has an order"),
        ({"size": {"kind": "number"}}, "No cell of 'size' suits a number column"),
        ({"a": {"kind": "yes/no"}}, "'a' holds numbers other than 0 and 1"),
        ({"total": {"rule": 3}}, "Its rule must be text"),
        ({"total": {"rule": "a +"}}, "Settings for 'total': The rule cannot be read"),
        ({"total": {"rule": "a + size"}}, "mixes labels with numbers in 'a + size'"),
        ({"total": {"rule": "size"}}, "It holds a number, but its rule gives text"),
        ({"total": {"rule": "c"}}, "'c' is ignored, skipped or absent"),
        ({"total": {"rule": "a", "forbidden": "a"}}, "reads 'a', which is forbidden"),
        ({"total": {"rule": "a", "required": "b"}}, "lacks 'b', which is required"),
        ({"total": {"required": "a", "forbidden": "*"}}, "'a' is both required and forbidden"),
        ({"total": {"rule": "total + 1"}}, "a cycle: 'total' reads 'total'"),
        ({"total": {"rule": "a + b"}, "a": {"required": "total"}}, "The settings form a cycle"),
    ],
)
def test_a_mistake_is_named(settings, message):
    with pytest.raises(InputError) as error:
        manylayer.learn(TABLE, "total", ignore="c", settings=settings)
    assert message in str(error.value)
