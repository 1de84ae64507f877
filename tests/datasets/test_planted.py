"""Planted networks have the shape that was asked for, and their truth is true."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest

import manylayer
from manylayer import InputError
from manylayer.cli import main
from manylayer.datasets import planted, planting
from manylayer.model.siblings import words_of

SHAPE = {"inputs": 20, "concepts": 100, "depth": 20}


@pytest.fixture(scope="module")
def deep():
    return planted(5000, **SHAPE)


@pytest.fixture(scope="module")
def truth(deep, tmp_path_factory):
    path = tmp_path_factory.mktemp("planted") / "truth.json"
    deep.save_truth(path)
    return manylayer.load(path)


def test_the_saved_truth_gives_every_cell(deep, truth):
    assert truth.predict(deep.X).select(deep.targets).equals(deep.y)
    assert truth.check(deep.table).is_empty()


def test_each_concept_has_three_parents_and_the_layers_are_even(deep, truth):
    concepts = truth.concepts
    assert [len(layer) for layer in deep.curriculum] == [5] * 20
    for number, layer in enumerate(deep.curriculum, start=1):
        for name, parents in layer.items():
            assert (concepts[name]["layer"], len(set(parents))) == (number, 3)


def test_no_two_parents_are_enough(deep):
    for layer in deep.curriculum:
        for name, parents in layer.items():
            for pair in combinations(parents, 2):
                assert deep.table.n_unique([*pair, name]) > deep.table.n_unique(pair)


def test_concepts_stay_varied_and_modest(deep):
    for column in deep.y:
        assert column.value_counts(normalize=True)["proportion"].max() < 0.92
        if column.dtype.is_numeric():
            assert column.abs().max() < 400
            assert (column * 2 % 1 == 0).all()


def test_every_kind_of_unit_occurs(truth):
    rules = "\n".join(concept["rule"] for concept in truth.concepts.values())
    for mark in (" and ", " or ", "not ", "at least 2", " + ", " >= ", "bands(", "lookup(", "if "):
        assert mark in rules
    assert "min(" in rules or "max(" in rules


def test_names_and_order_give_nothing_away(deep):
    columns = deep.table.columns
    assert {len(words_of(name)) for name in columns} == {1}
    assert {name for name in columns if name.startswith("y")} == set(deep.targets)
    for order in (columns, sorted(deep.targets)):
        places = [order.index(name) for name in deep.targets]
        assert abs(np.corrcoef(places, range(len(places)))[0, 1]) < 0.3


def test_parts_and_more_rows_extend_the_same_table(monkeypatch):
    monkeypatch.setattr(planting, "PART_CELLS", 3500)
    spoilt = {"noise": 0.1, "blanks": 0.1, "seed": 3}
    parts = [part.to_native() for part in planting.Source(**spoilt).parts(150)]
    assert [part.height for part in parts] == [70, 70, 10]
    assert pl.concat(parts).equals(planted(400, **spoilt).table.head(150))
    assert planted(5, seed=4).table.columns != parts[0].columns


def test_noise_and_blanks_touch_their_share_and_nothing_else():
    clean, noisy, gappy = planted(), planted(noise=0.1), planted(blanks=0.2)
    assert noisy.X.equals(clean.X)
    assert (noisy.y != clean.y).mean().row(0) == pytest.approx([0.1] * 30, abs=0.02)
    assert gappy.table.null_count().row(0) == pytest.approx([1000] * 50, abs=120)
    assert (gappy.table != clean.table).sum_horizontal().sum() == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"inputs": 2}, "inputs must be at least 3, not 2"),
        ({"concepts": 4}, "5 layers need at least as many concepts, not 4"),
        ({"noise": 1}, "noise must be from 0 to below 1, not 1"),
        ({"blanks": float("nan")}, "blanks must be from 0 to below 1, not nan"),
        ({"inputs": 3, "concepts": 20, "depth": 20, "seed": 3}, "Give it more inputs"),
    ],
)
def test_impossible_shapes_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        planted(**settings)


def test_the_command_writes_the_table_and_a_truth_that_finds_its_noise(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    options = "--rows 300 --inputs 5 --concepts 4 --depth 2 --noise 0.01 --seed 2"
    assert main(f"dataset planted {options} -o net.csv.gz".split()) == 0
    assert capsys.readouterr().out.splitlines() == [
        "Wrote 300 rows to net.csv.gz, and the true rules to net.truth.json",
        "5 inputs and 4 concepts in 2 layers: manylayer learn net.csv.gz -t 'y*'",
    ]
    expected = planted(300, inputs=5, concepts=4, depth=2, noise=0.01, seed=2)
    assert pl.read_csv("net.csv.gz").equals(expected.table)
    assert main(["check", "net.truth.json", "net.csv.gz"]) == 1


def test_other_domains_refuse_a_planted_shape(tmp_path, capsys):
    assert main(["dataset", "cards", "--noise", "0.1", "-o", str(tmp_path / "cards.csv")]) == 2
    assert "They are for planted." in capsys.readouterr().err
