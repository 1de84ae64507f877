"""Section 8: cards and two-clumps in one stream, where most inputs do not bear on a concept."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from manylayer.datasets import Dataset, cards, combined
from manylayer.online.constants import Constants
from manylayer.papers.experiment import Bench, Finding, Plot, Results
from manylayer.papers.plots import NetworkPlot
from manylayer.papers.utgoff import streams, trials

ROWS, QUICK_ROWS = 20_000, 400
CAP, QUICK_CAP = 200_000_000, 300_000
"""The most observations that a run may take."""
SEEDS = 3
"""The number of seeds, which is lower than elsewhere since each takes minutes."""


def run(bench: Bench) -> Results:
    rows, cap = (QUICK_ROWS, QUICK_CAP) if bench.quick else (ROWS, CAP)
    constants, trial = streams.constants_for(bench), partial(_stream, rows, cap)
    single = bench.repeat("One at a time", partial(trial, constants), SEEDS)
    several = bench.repeat(
        "Randomized", partial(trial, replace(constants, pruning="randomized")), SEEDS
    )
    frontier = bench.repeat(trials.FRONTIER, partial(_frontier, rows), SEEDS)
    parents = (
        {name: concept.parents for name, concept in run.graph.concepts.items()} for run in frontier
    )
    findings = {
        "STL": _findings(single, ("yes", "few", "8", "31,438,449", "112,964,516", "60,630")),
        "STL, randomized elimination": _findings(several),
        trials.FRONTIER: [*trials.frontier_findings(frontier), _strays(parents)],
    }
    history = {"one at a time": single[0], "randomized elimination": several[0]}
    plots: dict[str, Plot] = {
        "wiring": NetworkPlot("STL on the combined task", single[0].graph),
        "randomized-wiring": NetworkPlot("STL with randomized elimination", several[0].graph),
        "connections": streams.connection_chart("STL on the combined task", history),
    }
    return Results(findings, plots)


def _draws(rows: int, seed: int) -> tuple[Dataset, Dataset]:
    """Training rows, and as many fresh ones to test on."""
    return combined(rows, seed=seed), combined(rows, seed=seed + 1000)


def _stream(rows: int, cap: int, constants: Constants, seed: int) -> streams.StreamTrial:
    return streams.stream_trial(*_draws(rows, seed), constants, seed, cap)


def _frontier(rows: int, seed: int) -> trials.Trial:
    return trials.frontier_trial(*_draws(rows, seed), seed)


def _findings(
    runs: Sequence[streams.StreamTrial], paper: Sequence[str] = ("",) * 6
) -> list[Finding]:
    right, strays, layers, learned, pruned, seconds = paper
    sources = (
        {unit.feature.column: [source.column for source in unit.weights] for unit in run.units}
        for run in runs
    )
    return [
        trials.all_right(runs, right),
        streams.unlearned(runs),
        _strays(sources, strays),
        streams.connections(runs),
        trials.layers(runs, layers),
        streams.learned_at(runs, learned),
        streams.pruned_at(runs, pruned),
        trials.cpu(runs, seconds),
    ]


def _strays(wirings: Iterable[Mapping[str, Iterable[str]]], paper: str = "") -> Finding:
    """How often a concept of one domain reads a column of the other."""
    deck = set(cards(rows=1).table.columns)
    counts = [
        sum((name in deck) != (source in deck) for name in wiring for source in wiring[name])
        for wiring in wirings
    ]
    return Finding("connections across domains", counts, paper, ",.1f")
