"""Sections 6.2 and 6.3: STL finds the cards' layers for itself, from an unorganised stream."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from manylayer.datasets import Dataset, cards
from manylayer.papers.experiment import Bench, Finding, Plot, Results
from manylayer.papers.plots import NetworkPlot
from manylayer.papers.utgoff import streams, trials

RANKS = {"rank_c1", "rank_c2"}


class Published(NamedTuple):
    """The paper's figures for one set of concepts."""

    observations: int
    connections: str
    layers: str
    reads_rank: str
    seconds: str
    seconds_unpruned: str


def run_all(bench: Bench) -> Results:
    paper = Published(17_026_156, "132", "4", "no", "2,860", "532")
    frontier = bench.repeat(trials.FRONTIER, trials.frontier_on_cards)
    return _run(bench, cards(), paper, frontier)


def run_reduced(bench: Bench) -> Results:
    paper, deck = Published(13_232_552, "116", "6", "yes", "1,909", ""), cards()
    reduced = trials.only(deck, (name for name in deck.targets if not name.startswith("less")))
    frontier = bench.repeat(trials.FRONTIER, partial(trials.frontier_trial, reduced, reduced))
    return _run(bench, reduced, paper, frontier)


def _run(bench: Bench, deck: Dataset, paper: Published, frontier: list[trials.Trial]) -> Results:
    constants, trial = streams.constants_for(bench), partial(streams.stream_trial, deck, deck)
    limit = paper.observations // (100 if bench.quick else 1)
    pruned = bench.repeat("STL", partial(trial, constants))
    unpruned = bench.repeat("No pruning", partial(trial, replace(constants, pruning=None)))
    uncapped = bench.repeat(
        "Step 0.1", partial(trial, replace(constants, cap_step=False), limit=limit)
    )
    findings = {
        "STL": [
            trials.all_right(pruned, "yes"),
            streams.connections(pruned, paper.connections),
            trials.layers(pruned, paper.layers),
            Finding("some concept reads a rank", list(map(_reads_rank, pruned)), paper.reads_rank),
            streams.learned_at(pruned),
            streams.pruned_at(pruned, f"{paper.observations:,}"),
            trials.cpu(pruned, paper.seconds),
        ],
        "STL, no pruning": [
            trials.all_right(unpruned),
            streams.connections(unpruned),
            streams.learned_at(unpruned),
            trials.cpu(unpruned, paper.seconds_unpruned),
        ],
        "STL, step 0.1 uncapped": [
            trials.all_right(uncapped, "yes"),
            streams.unlearned(uncapped, "0"),
        ],
        trials.FRONTIER: trials.frontier_findings(frontier),
    }
    topic = f"{len(deck.targets)} card concepts"
    history = {"pruning": pruned[0], "no pruning": unpruned[0]}
    plots: dict[str, Plot] = {
        "wiring": NetworkPlot(f"STL on {topic}", pruned[0].graph),
        "frontier-wiring": NetworkPlot(f"{trials.FRONTIER} on {topic}", frontier[0].graph),
        "connections": streams.connection_chart(f"STL on {topic}", history),
    }
    return Results(findings, plots)


def _reads_rank(trial: trials.Trial) -> bool:
    return any(RANKS.intersection(concept.parents) for concept in trial.graph.concepts.values())
