"""Section 5.5: how much of what was learned for `column_stackable` serves `bank_stackable`?

The paper argues that a layered network needs only six more units, while a shallow one's boundaries
may be of no use. It reports no run.
"""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from manylayer.api.network import Network
from manylayer.datasets import Dataset, cards
from manylayer.datasets.dataset import side_by_side
from manylayer.datasets.stackability import SUITS
from manylayer.online.layers import plan_of
from manylayer.papers.baselines import Backprop, Wiring, region_network
from manylayer.papers.experiment import Bench, Finding, Results
from manylayer.papers.plots import NetworkPlot
from manylayer.papers.utgoff import backprop, trials
from manylayer.papers.utgoff.curriculum import CourseTrial, course_trial

COLUMN, BANK = trials.STACKABLE
NEW = (*(f"both_{suit}" for suit in SUITS), "suits_identical", BANK)
"""The concepts that only `bank_stackable` needs."""


def run(bench: Bench) -> Results:
    deck, epochs = cards(), backprop.QUICK_EPOCHS if bench.quick else backprop.EPOCHS
    old = trials.only(deck, (name for name in deck.targets if name not in NEW))
    before, after = zip(*bench.repeat("Curriculum", partial(_courses, deck, old)), strict=True)
    learned = bench.repeat("Learned boundaries", partial(_on_learned_boundaries, deck, epochs))
    built = bench.repeat("Figure 2's boundaries", partial(_on_built_boundaries, deck, epochs))
    frontier = bench.repeat(trials.FRONTIER, partial(_frontier, deck, old))
    new_units = [
        sum(unit not in first.course.units for unit in second.course.units)
        for first, second in zip(before, after, strict=True)
    ]
    findings = {
        "Curriculum": [
            trials.all_right(after, "yes"),
            Finding("units trained anew", new_units, "6"),
            Finding("epochs for the old layers", [sum(run.course.epochs) for run in before]),
            Finding("epochs for the new units", [sum(run.course.epochs) for run in after]),
        ],
        "Backprop on column's boundaries": [
            Finding(f"{COLUMN} wrong", [column for column, _ in learned]),
            Finding(f"{BANK} wrong", [bank for _, bank in learned], "may be many"),
        ],
        "Backprop on Figure 2's boundaries": [Finding(f"{BANK} wrong", built, "can be 0")],
        f"{trials.FRONTIER}, the new six": trials.frontier_findings(frontier),
    }
    wiring = NetworkPlot(f"Before {BANK}: the network for {COLUMN}", before[0].graph)
    return Results(findings, {"wiring": wiring})


def _courses(deck: Dataset, old: Dataset, seed: int) -> tuple[CourseTrial, CourseTrial]:
    plan = plan_of(deck.curriculum)
    lopped = [{name: reads for name, reads in layer.items() if name not in NEW} for layer in plan]
    first = course_trial(old, lopped, seed)
    return first, course_trial(deck, plan, seed, first.course.units)


def _on_learned_boundaries(deck: Dataset, epochs: int, seed: int) -> tuple[int, int]:
    """Each target's errors, when the first layer is trained for one and then held for the other."""
    X, network = backprop.scaled_cards(deck), Wiring.layered(2, 16, 12, 1)
    trained = backprop.untrained(network, epochs, seed)
    return _errors(trained, X, deck, COLUMN), _bank_errors(trained, X, deck, epochs, seed)


def _on_built_boundaries(deck: Dataset, epochs: int, seed: int) -> int:
    return _bank_errors(region_network(), deck.X, deck, epochs, seed)


def _bank_errors(source: Backprop, X: ArrayLike, deck: Dataset, epochs: int, seed: int) -> int:
    """Train new regions and a new output on the first hidden layer of `source`."""
    _, start, stop, *_ = source.wiring.layer_bounds
    upper = backprop.untrained(Wiring.layered(stop - start, 12, 1), epochs, seed)
    return _errors(upper, source.activations(X)[:, start:stop], deck, BANK)


def _errors(network: Backprop, X: ArrayLike, deck: Dataset, target: str) -> int:
    """Train the network, and count the pairs that it leaves wrong."""
    truth = deck.table.select(target).to_numpy()
    return int(np.sum(network.fit(X, truth).predict(X) != truth))


def _frontier(deck: Dataset, old: Dataset, seed: int) -> trials.Trial:
    """Learn the new concepts, with what the old network computes as further inputs."""
    known = Network(trials.frontier_trial(old, old, seed).graph).predict(deck.X)
    new = side_by_side(known.to_dict(), deck.table.select(NEW).to_dict())
    return trials.frontier_trial(new, new, seed)
