"""A quick run of each of the paper's experiments, read back from the files that it writes."""

import json

import pytest

from manylayer import datasets
from manylayer.cli import main
from manylayer.online.features import Feature, LinearUnit
from manylayer.papers.utgoff.trials import unit_errors

pytestmark = pytest.mark.long


@pytest.fixture
def reproduce(tmp_path):
    """Gives the one seed's value by subject and measure, and the plots' data."""

    def reproduce(name):
        assert main(["reproduce", name, "--quick", "--out", str(tmp_path)]) == 0
        record, found = json.loads((tmp_path / f"{name}.json").read_text()), {}
        for finding in record["findings"]:
            (found.setdefault(finding["subject"], {})[finding["measure"]],) = finding["values"]
        assert len(list(tmp_path.glob("*.png"))) == len(record["plots"]) > 0
        return found, record["plots"]

    return reproduce


def test_a_units_errors_pass_up_to_its_readers():
    c1, low, rank = Feature("c1"), Feature("less13_c1"), Feature("rank_c1")
    units = [
        LinearUnit(Feature("spade_c1"), {low: 1.0}, -0.5),
        LinearUnit(low, {c1: -1.0}, 14.5),  # two cards too many
        LinearUnit(rank, {c1: 1.0}, 0.4),  # right, once rounded, for the spades
    ]
    errors = unit_errors(units, datasets.cards())
    assert errors == {"less13_c1": 2 * 52, "spade_c1": 2 * 52, "rank_c1": 39 * 52}


def test_curriculum(reproduce):
    found, plots = reproduce("curriculum")
    assert all(subject["every concept right"] for subject in found.values())
    assert found["Perfect connectivity"]["connections"] == 97
    assert found["Complete connectivity"]["connections"] == 527
    assert max(concept["layer"] for concept in plots["wiring"]["concepts"]) == 6


def test_backprop(reproduce):
    found, plots = reproduce("backprop")
    assert found["Always saying no"]["wrong answers"] == 96 + 48
    assert found["FrontierLearner, targets only"]["wrong answers"] < 144
    for name in ("2/16/12/2", "Figure 1's wiring"):
        curve, last = plots["errors"]["curves"][name], found[f"{name}, 100 epochs"]
        assert (curve["x"][-1], curve["y"][-1]) == (100, last["wrong answers"])
        assert not last["both targets right"]


def test_regions(reproduce):
    found, plots = reproduce("regions")
    built = found["2/16/12/2, set by construction"]
    assert (built["boundaries"], built["regions"], built["wrong answers"]) == (16, 12, 0)
    assert [46, 34] in plots["matrix"]["pairs"]["column_stackable"]
    assert len(plots["matrix"]["pairs"]["bank_stackable"]) == 48


def test_reuse(reproduce):
    found, _ = reproduce("reuse")
    assert found["Curriculum"]["every concept right"]
    assert found["Curriculum"]["units trained anew"] == 6
    assert found["FrontierLearner, the new six"]["every concept right"]
    assert found["Backprop on Figure 2's boundaries"]["bank_stackable wrong"] == 0
    assert found["Backprop on column's boundaries"]["bank_stackable wrong"] > 0


@pytest.mark.parametrize(
    ("name", "concepts"),
    [("stl-cards", 33), pytest.param("stl-reduced", 27, marks=pytest.mark.slow)],
)
def test_stl_on_cards(reproduce, name, concepts):
    found, plots = reproduce(name)
    pruned, unpruned = found["STL"], found["STL, no pruning"]
    for subject in (pruned, unpruned, found["FrontierLearner"]):
        assert subject["every concept right"]
    assert not found["STL, step 0.1 uncapped"]["every concept right"]
    assert pruned["connections"] < unpruned["connections"] / 2
    assert len(plots["wiring"]["concepts"]) == concepts
    curve = plots["connections"]["curves"]["pruning"]
    assert curve["event"] == pruned["observations to learn"] < pruned["observations in all"]
    assert max(curve["y"]) > curve["y"][-1] == pruned["connections"]


def test_clumps(reproduce):
    found, _ = reproduce("clumps")
    assert all(subject["every edge exact"] for subject in found.values())
    randomized = found["STL, randomized elimination"]
    assert 101 <= randomized["connections"] <= found["STL"]["connections"] <= 105
    assert randomized["times fewer observations"] > 2


def test_clumps_accuracy(reproduce):
    found, plots = reproduce("clumps-accuracy")
    accuracy = {name: subject["200 examples"] for name, subject in found.items()}
    assert accuracy["FrontierLearner"] > accuracy["STL"] > accuracy["Tiling, no edges"] > 0.5
    assert accuracy["STL"] > found["STL"]["50 examples"]
    assert plots["curves"]["curves"]["STL"]["y"][-1] == pytest.approx(100 * accuracy["STL"])
    assert "FrontierLearner, no edges" in accuracy


def test_ordered(reproduce):
    found, _ = reproduce("ordered")
    assert all(subject["every concept right"] for subject in found.values())
    ordered, unordered = found["STL, a layer at a time"], found["STL, all at once"]
    assert ordered["failed attempts"] < unordered["failed attempts"] / 4


@pytest.mark.slow
def test_combined(reproduce):
    found, plots = reproduce("combined")
    assert found["FrontierLearner"]["every concept right"]
    assert found["FrontierLearner"]["connections across domains"] == 0
    single, randomized = found["STL"], found["STL, randomized elimination"]
    # The quick cap comes after the edges are learned, and long before the cards are.
    assert 0 < single["concepts unlearned"] <= 33
    assert single["observations in all"] is None
    assert randomized["connections across domains"] < single["connections across domains"]
    assert len(plots["wiring"]["concepts"]) == 59
