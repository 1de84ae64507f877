"""Section 9: STL should waste far less effort if its stream is ordered as a curriculum.

The paper predicts this and reports no run. Here a teacher states the first layer's concepts, and
adds the next layer's whenever all so far are learned. STL is told nothing of the wiring.
"""

from collections.abc import Sequence
from functools import partial

from manylayer.datasets import Dataset, cards
from manylayer.model.graph import Graph
from manylayer.online.constants import Constants
from manylayer.online.stl import Stl
from manylayer.papers.experiment import Bench, Finding, Plot, Results
from manylayer.papers.plots import NetworkPlot
from manylayer.papers.utgoff import streams, trials
from manylayer.training.stl import cycle


def run(bench: Bench) -> Results:
    deck, constants = cards(), streams.constants_for(bench)
    ordered = bench.repeat("Ordered", partial(_ordered_trial, deck, constants))
    unordered = bench.repeat("Unordered", partial(streams.stream_trial, deck, deck, constants))
    frontier = bench.repeat(trials.FRONTIER, trials.frontier_on_cards)
    findings = {
        "STL, a layer at a time": _findings(ordered, "far fewer"),
        "STL, all at once": _findings(unordered),
        f"{trials.FRONTIER}, all at once": trials.frontier_findings(frontier),
    }
    history = {"a layer at a time": ordered[0], "all at once": unordered[0]}
    plots: dict[str, Plot] = {
        "wiring": NetworkPlot("STL on a stream ordered as a curriculum", ordered[0].graph),
        "connections": streams.connection_chart("STL on ordered and unordered cards", history),
    }
    return Results(findings, plots)


def _ordered_trial(deck: Dataset, constants: Constants, seed: int) -> streams.StreamTrial:
    stl, training_set = (
        Stl.start(constants, seed),
        trials.training_set_of(trials.shuffled(deck, seed)),
    )

    def train() -> Graph:
        stated = list(deck.inputs)
        for layer in deck.curriculum:
            stated += layer
            columns = [column for column in training_set.columns if column.name in stated]
            stl.observe(columns, training_set.targets)
            while stl.unlearned and not stl.is_settled:
                stl.observe(columns, training_set.targets)
        return cycle(stl, training_set, shuffle=False)

    return streams.StreamTrial.of(stl, *trials.timed(train), deck)


def _findings(runs: Sequence[streams.StreamTrial], paper: str = "") -> list[Finding]:
    failures = [sum(event.kind == "failed" for event in run.events) for run in runs]
    return [
        trials.all_right(runs),
        Finding("failed attempts", failures, paper),
        streams.learned_at(runs),
        streams.pruned_at(runs),
        streams.connections(runs),
        trials.layers(runs),
    ]
