"""Dates, times, durations and text, through everything that a network does."""

from datetime import date, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest

import manylayer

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
