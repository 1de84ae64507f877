"""Whatever a table holds, the learner gives a model that saves, loads and does what it claims."""

import os

import numpy as np
import pytest

import manylayer
from manylayer.learning.numbers import number_bits, simplest

pytestmark = pytest.mark.long

SEEDS = range(int(os.environ.get("MANYLAYER_ODD_TABLES", "25")))


def odd_column(rng, rows, earlier):
    numbers = [v for v in earlier.values() if v.dtype.kind == "f"] or [np.arange(rows, dtype=float)]
    a, b = (numbers[i] for i in rng.integers(len(numbers), size=2))
    makers = [
        lambda: rng.integers(0, rng.choice([1, 2, 3, 8, 1000]), rows).astype(float),
        lambda: rng.normal(size=rows).round(rng.integers(4)),
        lambda: rng.lognormal(0, 3, rows) * 10.0 ** rng.choice([-200, -12, 12, 200]),
        lambda: (rng.random(rows) < 0.05) * rng.uniform(1, 9, rows).round(2),
        lambda: rng.choice(list("abcdefgh")[: rng.integers(1, 9)], rows).astype(object),
        lambda: np.where(a > b, "over", "under").astype(object),
        lambda: a + b,
        lambda: a * b,
        lambda: a / b,
        lambda: np.floor(a / 3),
        lambda: np.maximum(a, b),
        lambda: (a >= np.sort(a)[rows // 2]).astype(float),
    ]
    with np.errstate(all="ignore"):
        values = makers[rng.integers(len(makers))]()
    blank = rng.random(rows) < rng.choice([0, 0, 0.05, 0.7])
    blank[0] = False
    if values.dtype.kind == "O":
        return np.where(blank, None, values)
    return np.where(blank, np.nan, np.where(np.isfinite(values), values, 0.0))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_saved_model_breaks_its_rules_only_where_it_said(seed, tmp_path):
    rng = np.random.default_rng(seed)
    rows, table = rng.choice([1, 2, 5, 12, 40, 150]), {}
    for i in range(rng.integers(2, 8)):
        table[f"x_{i}"] = odd_column(rng, rows, table)
    network = manylayer.learn(table, [] if seed % 3 == 0 else ["x_[1357]"])
    network.save(tmp_path / "model.json")
    loaded = manylayer.load(tmp_path / "model.json")
    assert loaded.concepts == network.concepts
    assert len(loaded.predict(table)) == rows
    if {concept["status"] for concept in network.concepts.values()} == {"exact"}:
        assert len(loaded.check(table)) == 0


@pytest.mark.parametrize("end", [1.7e308, np.inf])
def test_the_largest_numbers_have_a_price_and_a_roundest(end):
    assert simplest(end / 2, end) >= end / 2
    assert number_bits(end) > number_bits(17.0)
