"""Rules that read other rows, with the grouping and the order found from the values."""

import numpy as np
import polars as pl
import pytest

import manylayer

X, SHOP = pl.col("x"), {"partition_by": "shop"}
IN_ORDER = SHOP | {"order_by": "day"}

PLANTED = {
    "x - previous(x, by=shop, order=day)": X.diff().over(**IN_ORDER),
    "x / previous(x, 7, by=shop, order=day) - 1": X.pct_change(7).over(**IN_ORDER),
    "running_sum(x, by=shop, order=day)": X.cum_sum().over(**IN_ORDER),
    "running_max(x, by=shop, order=day)": X.cum_max().over(**IN_ORDER),
    "round(moving_mean(x, 7, by=shop, order=day), 1)": (
        X.rolling_mean(7).over(**IN_ORDER) + 1e-9
    ).round(1),
    "100*x / group_sum(x, by=shop)": 100 * X / X.sum().over(**SHOP),
    "group_max(x, by=day)": X.max().over("day"),
    "rank(x, by=day)": X.rank("min", descending=True).over("day"),
}


def sales(seed=0):
    """Five shops on 60 days, in no order."""
    rng = np.random.default_rng(seed)
    table = {
        "shop": np.repeat([*"vwxyz"], 60),
        "day": np.tile(np.datetime64("2024-01-01") + np.arange(60), 5),
        "x": rng.integers(1, 900, 300) + np.tile(np.arange(60) * 9, 5),
        "other": rng.uniform(1, 50, 300).round(2),
    }
    return pl.DataFrame(table).sample(fraction=1, shuffle=True, seed=seed)


@pytest.mark.parametrize("text", PLANTED)
def test_a_planted_rule_comes_back_as_written(text):
    concept = manylayer.learn(sales().with_columns(y=PLANTED[text]), "y").concepts["y"]
    assert (concept["rule"], concept["status"]) == (text, "exact")


def test_a_ledger_is_found_with_no_target():
    paid, drawn = np.random.default_rng(0).uniform(0, 300, (2, 150)).round(2)
    table = {"paid": paid, "drawn": drawn, "balance": (5000 + np.cumsum(paid - drawn)).round(2)}
    rules = {name: one["rule"] for name, one in manylayer.learn(table).concepts.items()}
    assert rules == {"balance": "previous(balance) + paid - drawn"}


@pytest.mark.parametrize("seed", range(3))
def test_a_smooth_series_is_no_rule(seed):
    rng, day = np.random.default_rng(seed), np.arange(200)
    table = {
        "walk": (100 + rng.normal(size=200).cumsum()).round(1),
        "season": (20 + 10 * np.sin(day / 30) + rng.normal(0, 0.3, 200)).round(),
        "growth": (50 * np.cumprod(1 + rng.normal(0.01, 0.002, 200))).round(),
    }
    assert manylayer.learn(table).concepts == {}
