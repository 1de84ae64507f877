"""Section 9: STL should waste far less effort if its stream is ordered as a curriculum.

The paper predicts this and reports no run. Here a teacher states the first layer's concepts, and
adds the next layer's whenever all so far are learned. STL is told nothing of the wiring.
"""

from collections.abc import Sequence
from functools import partial

from manylayer.api.learning.stl import cycle
from manylayer.datasets import Dataset, cards
from manylayer.experiments.experiment import Bench, Finding, Plot, Results
from manylayer.experiments.plots import Diagram
from manylayer.experiments.utgoff import streams, trials
from manylayer.graph.graph import Graph
from manylayer.online.settings import Settings
from manylayer.online.stl import Stream


def run(bench: Bench) -> Results:
    deck, settings = cards(), streams.settings_for(bench)
    ordered = bench.repeat("Ordered", partial(_ordered_trial, deck, settings))
    unordered = bench.repeat("Unordered", partial(streams.stream_trial, deck, deck, settings))
    frontier = bench.repeat(trials.FRONTIER, trials.frontier_on_cards)
    findings = {
        "STL, a layer at a time": _findings(ordered, "far fewer"),
        "STL, all at once": _findings(unordered),
        f"{trials.FRONTIER}, all at once": trials.frontier_findings(frontier),
    }
    history = {"a layer at a time": ordered[0], "all at once": unordered[0]}
    plots: dict[str, Plot] = {
        "wiring": Diagram("STL on a stream ordered as a curriculum", ordered[0].graph),
        "connections": streams.connection_chart("STL on ordered and unordered cards", history),
    }
    return Results(findings, plots)


def _ordered_trial(deck: Dataset, settings: Settings, seed: int) -> streams.StreamTrial:
    stream, lesson = Stream.start(settings, seed), trials.lesson_of(trials.shuffled(deck, seed))

    def teach() -> Graph:
        stated = list(deck.inputs)
        for layer in deck.curriculum:
            stated += layer
            columns = [column for column in lesson.columns if column.name in stated]
            stream.observe(columns, lesson.targets)
            while stream.unlearned and not stream.is_settled:
                stream.observe(columns, lesson.targets)
        return cycle(stream, lesson, shuffle=False)

    return streams.StreamTrial.of(stream, *trials.timed(teach), deck)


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
