"""The second paper's protocol, and a quick run of each experiment that uses it."""

from itertools import product

import numpy as np
import pytest

from manylayer.papers.catalogue import select
from manylayer.papers.experiment import Bench
from manylayer.papers.phillips import protocol
from manylayer.papers.phillips.protocol import TupleTask, TupleTrial
from manylayer.papers.plots import Chart
from manylayer.papers.saving import save
from manylayer.papers.scaling import Growth, growth_curve, growth_findings

pytestmark = pytest.mark.long


@pytest.fixture
def quickly(tmp_path):
    """Gives the mean of each finding by subject and measure, and the plots, once they are saved."""

    def quickly(name):
        (experiment,) = select(name)
        results = experiment.run(Bench(quick=True))
        assert len(save(tmp_path, experiment, results, quick=True)) == 1 + len(results.plots)
        means = {
            subject: {f.measure: None if None in f.values else np.mean(f.values) for f in findings}
            for subject, findings in results.findings.items()
        }
        return means, results.plots

    return quickly


def test_a_tuple_is_right_only_if_every_output_is():
    task, pairs = TupleTask(order=2), protocol.distinct_tuples(2, 10, 1000, seed=0)
    assert sorted(map(tuple, pairs)) == list(product(range(10), repeat=2))
    network = task.untrained(0).fit(*task.patterns(pairs))
    assert task.right(network, pairs).all()
    network.net.biases[-1] = -1000  # The last unit belongs to the blocks of 5 to 9.
    assert np.array_equal(task.right(network, pairs), pairs[:, 1] < 5)


def test_tuples_that_were_trained_on_are_kept_out_of_the_unseen_accuracy():
    few, plenty = (protocol.trial(TupleTask(order=2), rows, seed=0) for rows in (15, 1500))
    assert few.loaded
    assert few.unseen_accuracy < few.accuracy - 0.05
    assert (plenty.accuracy, plenty.unseen_accuracy) == (1, None)


@pytest.mark.parametrize(
    ("accuracy", "needed"),
    [
        (lambda rows, seed: 1 - 10 / rows, 202),
        (lambda rows, seed: 0.94, None),
        (lambda rows, seed: 0.96 + 0.04 * np.sin(seed) * (rows < 600), 635),
    ],
    ids=["rising", "level", "above the goal but unsure"],
)
def test_the_search_finds_a_planted_size(monkeypatch, accuracy, needed):
    monkeypatch.setattr(
        protocol, "trial", lambda _, *draw: TupleTrial(accuracy(*draw), None, True, 0)
    )
    found = protocol.requirement(Bench(quick=True), "Planted", TupleTask(order=2))
    assert (found.rows, len(found.trials)) == (needed, 10 if needed else 0)


def test_an_exponent_says_which_needs_were_never_met():
    needs = {2: 10, 4: 40, 8: None}
    *_, unmet, slope = growth_findings("N = {}", needs)
    assert (unmet.ours, slope.measure, slope.ours) == ("never", "exponent without 8", "2.00")
    (line,) = Growth(Chart("Title", "x", "y", growth_curve("ours", needs))).draw().axes[0].lines
    assert line.get_label() == "ours (exponent 2.00 without 8)"
    assert line.get_xydata().tolist() == [[2, 10], [4, 40]]


def test_memories(quickly):
    found, _ = quickly("tuples-memories")
    for subject in ("Generalisations", "Virtual memories"):
        assert found[subject]["N = 4"] > 10 * found[subject]["N = 2"] > 0
    names = ("generalised", "with virtual memories", "with harmful ones too")
    right, harmless, harmful = (found[f"Share {name}"] for name in names)
    assert right["N = 4"] < right["N = 2"] / 2
    assert right["N = 4"] < harmless["N = 4"] < harmful["N = 4"] <= 1


def test_bound(quickly):
    found, _ = quickly("tuples-bound")
    assert found["Where the tuples outnumber them"] == {"N": 7, "examples": 6_305_242}
    assert found["The encoder, set by construction"] == {"tuples checked": 8100, "tuples wrong": 0}


def test_orders(quickly):
    found, plots = quickly("tuples")
    needed = found["Examples needed (Figure 2)"]
    assert 50 < needed["N = 2"] < needed["N = 3"] < 400
    assert found["Accuracy on unseen tuples"]["N = 3"] > 0.95
    assert found["Updates, one a pattern (Figure 3)"]["N = 3"] > 10 * needed["N = 3"]
    assert len(plots["updates"].data()["deviations"]) == 2


def test_codes(quickly):
    found, _ = quickly("tuples-codes")
    block, local = found["N = 2, block code"], found["N = 2, local code"]
    assert block["epochs to load, of 200"] < 100
    assert local["epochs to load, of 200"] is None
    assert block["test accuracy"] > 0.95 > 0.5 > local["test accuracy"]


def test_values(quickly):
    found, _ = quickly("tuples-values")
    assert 0.5 < found["Examples needed, N = 2"]["exponent"] < found["The bound"]["exponent"]


def test_clumps_growth(quickly):
    found, plots = quickly("clumps-growth")
    needed = {name: subject["8 bits"] for name, subject in found.items()}
    assert needed["Flat network"] > max(needed["STL"], needed["Curriculum"])
    assert needed["Flat network, told edges"] > 2 * needed["FrontierLearner"]
    assert len(plots["examples"].chart.curves) == len(found) == 6
