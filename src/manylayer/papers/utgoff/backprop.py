"""Section 5.4: networks that are told only the two targets, and must find the rest by gradient."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from manylayer.datasets import Dataset, cards
from manylayer.papers.baselines import Backprop, Wiring
from manylayer.papers.experiment import Bench, Finding, Results
from manylayer.papers.plots import Chart, Curve
from manylayer.papers.utgoff import trials
from manylayer.tables.column import Floats

EPOCHS = 5000
QUICK_EPOCHS = 100
STAGES = 20
"""How often the errors are counted on the way."""


def scaled_cards(deck: Dataset) -> Floats:
    """The card numbers from -1 to 1. Left as they are, they saturate the first layer."""
    numbers = deck.X.to_numpy()
    return np.asarray(2 * numbers / numbers.max() - 1)


def untrained(wiring: Wiring, epochs: int, seed: int) -> Backprop:
    """A new network. Smaller first weights than these would leave a deep one no slope."""
    return Backprop(wiring, rate=0.3, spread=1, max_epochs=epochs, seed=seed)


def run(bench: Bench) -> Results:
    deck, epochs = cards(), QUICK_EPOCHS if bench.quick else EPOCHS
    parents = {name: reads for layer in deck.curriculum for name, reads in layer.items()}
    rivals = {
        "2/16/12/2": (Wiring.layered(2, 16, 12, 2), "elusive"),
        "2/16/12/12/2": (Wiring.layered(2, 16, 12, 12, 2), "no"),
        "2/16/16/12/12/2": (Wiring.layered(2, 16, 16, 12, 12, 2), "no"),
        "Figure 1's wiring": (Wiring.named(deck.inputs, parents, len(trials.STACKABLE)), "no"),
    }
    findings, curves = {}, {}
    stages = [stage * epochs // STAGES for stage in range(1, STAGES + 1)]
    for name, (wiring, paper) in rivals.items():
        errors = bench.repeat(name, partial(_errors_by_stage, deck, wiring, epochs))
        findings[f"{name}, {epochs:,} epochs"] = _findings([run[-1] for run in errors], paper)
        curves[name] = Curve(stages, np.mean(errors, axis=0).tolist())
    targets = trials.only(deck, trials.STACKABLE)
    frontier = bench.repeat(trials.FRONTIER, partial(trials.frontier_trial, targets, deck))
    findings[f"{trials.FRONTIER}, targets only"] = _findings(
        [sum(trial.errors.values()) for trial in frontier]
    )
    stackable = int(targets.y.to_numpy().sum())
    findings["Always saying no"] = [Finding("wrong answers", [stackable])]
    curves["always saying no"] = Curve([0, epochs], [stackable] * 2, "dashed")
    chart = Chart("Backpropagation on the two targets", "epochs", "mean wrong answers", curves)
    return Results(findings, {"errors": chart})


def _errors_by_stage(deck: Dataset, wiring: Wiring, epochs: int, seed: int) -> list[int]:
    X, y = scaled_cards(deck), deck.table.select(trials.STACKABLE).to_numpy()
    network = untrained(wiring, epochs // STAGES, seed)
    return [int((network.fit(X, y).predict(X) != y).sum()) for _ in range(STAGES)]


def _findings(errors: Sequence[int], paper: str = "") -> list[Finding]:
    return [
        Finding("both targets right", [not count for count in errors], paper),
        Finding("wrong answers", errors),
    ]
