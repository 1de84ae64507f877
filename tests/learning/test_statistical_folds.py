"""Held-out scores that are split by a group or by time."""

import numpy as np
import pytest

import manylayer
from manylayer.errors import InputError
from manylayer.learning.statistical.folds import Split, deal

pytestmark = pytest.mark.long

SHUFFLED = np.random.default_rng(0).permutation(120)


def patients():
    """Thirty patients, whose traits tell them apart but say nothing about anyone else."""
    rng = np.random.default_rng(0)
    who = rng.permutation(np.arange(300) % 30)
    traits = {f"x{i}": (rng.normal(size=30)[who] + rng.normal(0, 0.1, 300)) for i in range(25)}
    y = rng.normal(size=30)[who] + rng.normal(0, 0.2, 300)
    return traits, y, np.array([f"P{k}" for k in who])


def test_each_fold_gets_its_share_of_a_rare_label():
    tests = deal(SHUFFLED, [np.arange(120) % 2, (np.arange(120) < 10).astype(int)]).tests
    assert tests[:, :10].sum(axis=1).tolist() == [2] * 5
    assert (tests.sum(axis=0) == 1).all()


@pytest.mark.parametrize("keys", [np.arange(120) % 17, np.arange(120) < 3])
def test_no_group_is_on_both_sides(keys):
    folds = deal(SHUFFLED, [], Split(keys.astype(float), is_time=False))
    assert folds.scored.all()
    for train, test in zip(*folds, strict=True):
        assert train.any()
        assert not set(keys[train]) & set(keys[test])


def test_a_time_is_predicted_only_from_earlier_times():
    times = np.where(SHUFFLED < 5, np.nan, SHUFFLED // 3)
    folds = deal(SHUFFLED, [], Split(times, is_time=True))
    assert folds.scored.sum() == pytest.approx(100, abs=3)
    for train, test in zip(*folds, strict=True):
        assert np.nanmax(times[train]) < times[test].min()


def test_knowing_the_patient_earns_nothing_on_new_patients():
    traits, y, who = patients()
    assert manylayer.learn(traits | {"y": y}, "y").concepts["y"]["score"] > 0.6
    by_name = manylayer.learn(traits | {"y": y, "who": who}, "y", group="who")
    assert "who" not in by_name.inputs
    assert by_name.concepts["y"]["score"] < 0.2
    model = manylayer.FrontierLearner().fit(np.column_stack(list(traits.values())), y, groups=who)
    assert model.network_.concepts["y"]["score"] == by_name.concepts["y"]["score"]


def test_a_drift_that_has_ended_earns_nothing_going_forward():
    rng = np.random.default_rng(0)
    x, step = rng.normal(size=360), np.arange(360)
    y = np.where(step < 60, 10, 0) * x + rng.normal(size=360)
    table = {"day": (np.datetime64("2020-01-01") + step).astype(str), "x": x, "y": y}
    assert manylayer.learn(table, "y").concepts["y"]["score"] > 0.05
    forward = manylayer.learn(table, "y", time="day").concepts["y"]
    assert (forward["status"], forward["rows"]) == ("unlearned", 300)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "x", "time": "x"}, "by a group or by a time, not both. Choose one."),
        ({"time": "same"}, "Column 'same' cannot split the rows, as it has fewer than two values."),
        ({"group": "y"}, r"Column 'y' cannot be learned \(the group column\)."),
        ({"group": "absent"}, "no column 'absent'"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        manylayer.learn({"x": [1, 2, 3], "same": [5, 5, 5], "y": [2, 4, 7]}, "y", **options)


@pytest.mark.parametrize("times", [["Jan", "Feb", "Mar"], ["Q4 2023", "Q1 2024", "Q2 2024"]])
def test_times_that_do_not_sort_are_refused(times):
    with pytest.raises(InputError, match="order in time is not known"):
        manylayer.learn({"when": times, "y": [2, 4, 7]}, "y", time="when")


def test_periods_that_sort_are_times():
    table = {"when": ["2023-Q4", "2024-Q1", "2024-Q2"], "y": [2, 4, 7]}
    assert list(manylayer.learn(table, "y", time="when").concepts) == ["y"]
