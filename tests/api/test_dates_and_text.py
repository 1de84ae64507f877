"""Dates, times, durations and text, through everything that a network does."""

from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

import manylayer
from manylayer import InputError
from manylayer.cli import main
from manylayer.errors import quietly
from manylayer.tables.table import read_table

RULES = {
    "due": "add_months(opened, 1)",
    "end": "time_of(start + length)",
    "stamp": "opened + start",
    "twice": "2*length",
    "code": 'concat(upper(left(name, 3)), "-", region)',
    "month": "month_name(opened)",
    "letters": "length(name)",
}
SETTINGS = {name: {"rule": rule} for name, rule in RULES.items()}


def run(*words):
    return main(list(map(str, words)))


def visits(rows, seed=0):
    """A table whose derived columns are computed here, by Python's own dates and text."""
    rng, records = np.random.default_rng(seed), []
    for row in range(rows):
        opened = date(2023, int(rng.integers(1, 12)), int(rng.integers(1, 29)))
        start = time(int(rng.integers(24)), int(rng.integers(60)))
        length = timedelta(seconds=int(rng.integers(200_000)))
        name = "".join(rng.choice(list("abcdéfgh"), rng.integers(5, 12)))
        region = str(rng.choice(["North", "South"]))
        stamp = datetime.combine(opened, start)
        inputs = {"opened": opened, "start": start, "length": length, "name": name}
        records.append(
            inputs
            | {"region": region, "note": f"secret {row}", "twice": 2 * length, "stamp": stamp}
            | {"due": opened.replace(month=opened.month + 1), "end": (stamp + length).time()}
            | {"code": f"{name[:3].upper()}-{region}", "month": f"{opened:%B}"}
            | {"letters": len(name)}
        )
    return pl.DataFrame(records)


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    path = tmp_path_factory.mktemp("visits") / "model.json"
    manylayer.learn(visits(60), list(RULES), settings=SETTINGS).save(path)
    return manylayer.load(path)


def test_given_rules_hold_and_text_that_none_reads_is_skipped(network):
    assert {name: one["status"] for name, one in network.concepts.items()} == dict.fromkeys(
        RULES, "exact"
    )
    assert network.inputs == ("opened", "start", "length", "name", "region")
    assert "Skipped (identifier or free text): note." in str(network)


def test_predictions_have_their_natural_types(network):
    table = visits(20, seed=1)
    predicted = network.predict(table.drop(RULES))
    for name in RULES:
        assert predicted[name].dtype.base_type() == table[name].dtype.base_type()
        assert predicted[name].to_list() == table[name].to_list()


@pytest.mark.parametrize("target", ["opened", "start", "note"])
def test_a_target_that_follows_no_rule_is_unlearned_and_leaves_nothing(target, tmp_path):
    table = visits(40).select("opened", "start", "note", "letters")
    (network := manylayer.learn(table, target)).save(path := tmp_path / "model.json")
    concept = network.concepts[target]
    assert (concept["status"], concept["rule"]) == ("unlearned", "blank")
    assert "secret" not in path.read_text()


def spoilt(table, **changes):
    """The table with each expression in place of its column, on the first three rows."""
    first = pl.int_range(pl.len()) < 3
    return table.with_columns(
        pl.when(first).then(wrong).otherwise(name).alias(name) for name, wrong in changes.items()
    )


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_a_predicted_file_passes_its_check(network, tmp_path, extension):
    network.save(model := tmp_path / "model.json")
    read_table(visits(20, seed=2).drop(RULES)).write(inputs := tmp_path / "in.csv")
    output = tmp_path / f"out.{extension}"
    assert run("predict", model, inputs, "-o", output) == 0
    assert network.check(output).is_empty()
    assert network.evaluate(output)["from_inputs"].to_list() == [1.0] * len(RULES)


def test_the_baseline_of_text_and_dates_is_the_commonest_value(network):
    table = visits(40, seed=6)
    baselines = dict(network.evaluate(table).select("name", "baseline").rows())
    for name in ("month", "due"):
        assert baselines[name] == table[name].unique_counts().max() / 40


def test_a_cell_is_wrong_by_the_least_that_its_column_shows(network, tmp_path, capsys):
    table = spoilt(
        visits(30, seed=3),
        due=pl.col("due") + timedelta(days=1),
        stamp=pl.col("stamp") - timedelta(minutes=1),
        twice=pl.col("twice") + timedelta(seconds=1),
        code=pl.col("code").str.to_lowercase(),
    )
    faults = network.check(table).filter(row=1).select("column", "actual", "expected")
    right = visits(1, seed=3).row(0, named=True)
    assert {name: expected for name, _, expected in faults.rows()} == {
        "due": str(right["due"]),
        "stamp": str(right["stamp"]),
        "twice": "{:02}:{:02}:{:02}".format(*clock_parts(right["twice"])),
        "code": right["code"],
    }
    network.save(model := tmp_path / "model.json")
    table.write_parquet(path := tmp_path / "t.parquet")
    assert run("check", model, path) == 1
    said = capsys.readouterr().out
    for slip in ("1 day too late", "00:01:00 too early", "00:00:01 too long"):
        assert f"all 3 are {slip}" in said


def clock_parts(span):
    minutes, seconds = divmod(int(span.total_seconds()), 60)
    return *divmod(minutes, 60), seconds


def test_a_wrong_date_is_suspected_by_the_rules_that_read_it(network):
    table = visits(10, seed=4)
    faults = network.check(spoilt(table, opened=pl.col("opened") + timedelta(days=365)))
    suspects = faults.filter(row=1)["suspect"].drop_nulls()
    assert len(suspects) >= 2
    assert set(suspects) == {f"opened = {table['opened'][0]}"}


def test_a_date_shows_the_day_in_which_its_rules_value_lies():
    table = visits(30).select("stamp", later=pl.col("opened") + timedelta(days=30))
    network = manylayer.learn(table, settings={"later": {"rule": "stamp + 30"}})
    assert network.concepts["later"]["status"] == "exact"
    assert network.predict(table.drop("later")).equals(table)


def test_hours_between_dates_come_out_without_float_noise():
    hours = np.arange(30) % 9 / 2
    table = visits(30).select("stamp").with_columns(hours=hours)
    table = table.with_columns(end=pl.col("stamp") + pl.duration(minutes=60 * pl.col("hours")))
    network = manylayer.learn(table, settings={"hours": {"rule": "24*(end - stamp)"}})
    assert network.predict(table)["hours"].to_list() == hours.tolist()


def test_an_explanation_writes_each_step_in_its_type(network):
    changes = {"name": "zoë", "start": "11:30 pm", "length": "PT1H", "opened": "2024-01-31"}
    steps = network.explain(visits(3), 1, changes=changes)
    values = dict(steps.select("step", "value").rows())
    assert (values["left(name, 3)"], values["upper(left(name, 3))"]) == ("zoë", "ZOË")
    assert (values["start + length"], values["end"]) == ("24:30:00", "00:30:00")
    assert (values["due"], values["stamp"]) == ("2024-02-29", "2024-01-31 23:30:00")


def test_a_garbled_cell_is_no_blank_to_explain_and_evaluate():
    table = {"a": [*range(2, 30), None], "b": [*range(2, 30), 0], "c": [*range(3, 31), 1]}
    network = manylayer.learn(table, settings={"b": {"rule": "fill(a, 0)"}, "c": {"rule": "b + 1"}})
    new = {"a": ["1O", "", "4"], "b": [10, 0, 4], "c": [11, 1, 5]}
    with quietly():
        steps, scores = network.explain(new, 1), network.evaluate(new)
        mended = network.explain(new, 1, changes={"a": 10})
    assert steps["value"].to_list() == [""] * 3
    assert steps["note"][-1] == "cannot be read"
    assert mended["value"].to_list() == ["11", "10", "10"]
    assert scores.select("blanks", "exceptions").rows() == [(1, 0), (1, 0)]


def test_the_report_links_columns_and_not_functions(network):
    html = network.report(visits(10)).html
    assert '<span class="keyword">add_months</span>' in html
    assert "secret" not in html


def test_only_the_targets_are_predicted_and_only_their_inputs_needed():
    table = {"a": range(30), "c": [7 * n % 11 for n in range(30)]}
    table |= {"b": range(0, 60, 2), "top": range(1, 61, 2), "d": [-c for c in table["c"]]}
    rules = {"b": "2*a", "top": "b + 1", "d": "-c"}
    network = manylayer.learn(table, [*rules], settings={n: {"rule": r} for n, r in rules.items()})
    assert network.predict({"a": [5]}, targets="t*").rows(named=True) == [{"a": 5, "top": 11}]
    kept = network.predict({"a": [5], "b": [0], "d": [9]}, targets="top")
    assert kept.rows() == [(5, 0, 9, 11)]
    with pytest.raises(InputError, match="The model has no concept 'a'"):
        network.predict({"a": [5]}, targets="a")


def test_labels_that_a_rule_takes_apart_keep_their_spellings(tmp_path):
    zones = ["west", "West", "WEST", "NA", "East"] * 8
    table = {"zone": zones, "tag": [f"#{zone[:2]}" for zone in zones]}
    network = manylayer.learn(table, settings={"tag": {"rule": 'concat("#", left(zone, 2))'}})
    assert network.concepts["tag"]["status"] == "exact"
    assert network.check({"zone": ["wEST"] * 2, "tag": ["#wE", "#We"]})["row"].to_list() == [2]
    network.save(path := tmp_path / "model.json")
    assert "East" not in path.read_text()


def test_numbers_are_text_if_the_settings_say_so():
    table = {"zip": range(10_100, 40_100, 1000), "area": range(10, 40)}
    settings = {"area": {"rule": "left(zip, 2)"}}
    with pytest.raises(InputError, match="""To read 'area', 'zip' as text, set kind = "text"."""):
        manylayer.learn(table, settings=settings)
    settings = {"area": {"rule": "left(zip, 2)", "kind": "text"}, "zip": {"kind": "text"}}
    network = manylayer.learn(table, settings=settings)
    assert network.predict({"zip": ["01234"]})["area"].to_list() == ["01"]


def test_an_update_reads_text_that_was_skipped_and_a_drop_skips_it_again(network):
    table = visits(40, seed=5).with_columns(number=pl.col("note").str.slice(7).cast(int))
    settings = SETTINGS | {"number": {"rule": 'number(after(note, " "))'}}
    updated = network.update(table, settings=settings)
    assert (updated.concepts["number"]["status"], updated.inputs[-1]) == ("exact", "note")
    assert updated.check(table).is_empty()
    assert "note" not in updated.update(drop="number").inputs


@pytest.mark.parametrize("library", [pl.DataFrame, pd.DataFrame])
def test_an_estimator_answers_in_the_types_of_y(library):
    X, y, new_X, new_y = (
        library(part.to_dict(as_series=False))
        for table in (visits(40), visits(40, seed=1))
        for part in (table.drop(RULES), table.select(*RULES))
    )
    model = manylayer.FrontierLearner(settings=SETTINGS).fit(X, y)
    assert model.predict(new_X).equals(new_y)
    assert model.score(new_X, new_y) == 1


@pytest.mark.parametrize("library", [pl.DataFrame, pd.DataFrame])
@pytest.mark.parametrize("is_flat", [False, True])
def test_a_target_may_be_named_like_a_pattern(library, is_flat):
    frame = library({"^a.*$": 2 * (a := np.arange(30))})
    given = (
        (frame.to_series() if library is pl.DataFrame else frame.iloc[:, 0]) if is_flat else frame
    )
    model = manylayer.FrontierLearner().fit(pd.DataFrame({"a": a}), given)
    assert np.ravel(model.predict(pd.DataFrame({"a": [50]}))).tolist() == [100]
